use tamis_mesh::Reject;
use tamis_mesh::reputation::{Authority, Standing, Vehicle};

use crate::support::{key, shape};

struct Town {
    authority: Authority,
    vehicles: Vec<Vehicle>,
}

impl Town {
    fn new(master: u64, quorum: u32) -> Self {
        let authority = Authority::new(key(master), 8, [shape(3, 0.05); 2], quorum).unwrap();
        let mut town =
            Self { vehicles: (0..8).map(|id| authority.vehicle(id).unwrap()).collect(), authority };
        town.next_epoch();
        town
    }

    fn next_epoch(&mut self) {
        let standings = self.authority.next_epoch().unwrap();
        for (id, vehicle) in (0..).zip(&mut self.vehicles) {
            vehicle.update(&standings).unwrap();
            vehicle.renew(&self.authority.certificate(id).unwrap()).unwrap();
        }
    }

    fn hear(&self, subject: usize) -> (tamis_mesh::PublicKey, Standing) {
        let packet = self.vehicles[subject].send(b"", 0).unwrap();
        self.vehicles[0].receive(&packet).map(|heard| (heard.pseudonym, heard.standing)).unwrap()
    }

    fn rate(&mut self, rater: usize, subject: usize, is_good: bool) -> Result<(), Reject> {
        self.authority.receive(&self.vehicles[rater].rate(self.hear(subject).0, is_good).unwrap())
    }
}

#[test]
fn a_new_pseudonym_escapes_a_neighbour_s_memory_and_not_the_filter() {
    let mut town = Town::new(0, 2);
    let remembered = town.hear(7).0;
    for rater in 0..3 {
        town.rate(rater, 7, false).unwrap();
        town.rate(rater, 6, true).unwrap();
    }
    let old_message = town.vehicles[7].send(b"", 0).unwrap();
    for _ in 0..3 {
        town.next_epoch();
        assert_ne!(town.hear(7).0, remembered);
        let standings = [5, 6, 7].map(|subject| town.hear(subject).1);
        assert_eq!(standings, [Standing::Unrated, Standing::Trusted, Standing::Dishonest]);
    }
    assert_eq!(town.vehicles[0].receive(&old_message), Err(Reject::Untimely));
    assert_eq!(town.rate(7, 6, false), Err(Reject::Unknown));
}

#[test]
fn one_slanderer_frames_a_vehicle_only_where_no_quorum_is_needed() {
    for (quorum, standing) in [(1, Standing::Dishonest), (2, Standing::Unrated)] {
        let mut town = Town::new(0, quorum);
        town.rate(1, 2, false).unwrap();
        assert_eq!(
            [town.rate(1, 2, false), town.rate(1, 1, true)],
            [Err(Reject::Replayed), Err(Reject::Unknown)]
        );
        town.next_epoch();
        assert_eq!(town.hear(2).1, standing);
    }
}

#[test]
fn a_pseudonym_of_one_s_own_making_is_refused() {
    let packet = Town::new(1, 1).vehicles[0].send(b"", 0).unwrap();
    assert_eq!(Town::new(0, 1).vehicles[0].receive(&packet), Err(Reject::Forged));
}

#[test]
fn ratings_that_overflow_a_filter_do_not_stop_the_epochs() {
    let mut town = Town::new(0, 1);
    (1..8).for_each(|subject| town.rate(0, subject, false).unwrap());
    town.next_epoch();
    let listed = (1..8).filter(|&subject| town.hear(subject).1 == Standing::Dishonest).count();
    assert!((3..7).contains(&listed), "{listed}");
}
