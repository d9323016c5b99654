use tamis_mesh::Reject;
use tamis_mesh::clones::cluster::Head;
use tamis_mesh::clones::intruders::Server;
use tamis_mesh::clones::witness::{Claim, Keeper, Observation, Witness, verify_proof};

use crate::support::{identity, key, shape};

#[test]
fn heads_match_many_ids_and_accuse_only_the_clone() {
    let [mut east, mut west] = [1, 2].map(|id| Head::new(id, 60, 8, 0.2).unwrap());
    let (clone, traveller) = (500, 501);
    for now in [10, 20] {
        (0..50).chain([clone, traveller]).for_each(|member| east.hear(member, now).unwrap());
        (100..150).chain([clone]).for_each(|member| west.hear(member, now).unwrap());
        west.hear(traveller, now + 9).unwrap();
    }
    let matches = west.compare(&east.summary(&key(0)), &key(0)).unwrap();
    assert!((matches.len() - 33) / 20 > 5, "the filter alone would accuse the innocent");
    assert_eq!(east.confirm(&matches, &key(0), 0), Ok(vec![clone, traveller]), "west's clock is slow");
    assert_eq!(east.confirm(&matches, &key(0), 2), Ok(vec![clone]));
    assert_eq!(east.compare(&east.summary(&key(0)), &key(0)), Err(Reject::Replayed));
}

#[test]
fn a_head_s_memory_stays_bounded_as_members_come_and_go() {
    let (mut head, mut other) = (Head::new(1, 40, 8, 0.2).unwrap(), Head::new(2, 40, 8, 0.2).unwrap());
    for member in 0..2_000 {
        head.hear(member, 0).unwrap();
        head.leave(member.wrapping_sub(39)).unwrap();
        assert!(head.size_in_bytes() < 1_200);
    }
    (1_961..2_000).for_each(|member| other.hear(member, 0).unwrap());
    assert_eq!(other.compare(&head.summary(&key(0)), &key(0)).unwrap().len(), 33 + 39 * 20);
    assert!(head.hear(5_000, 0).is_ok() && head.hear(5_001, 0).is_err());
}

fn directory(id: u32) -> Option<tamis_mesh::PublicKey> {
    Some(identity(id.into()).public_key())
}

fn claim(id: u32, round: u64, x: i32) -> (Vec<u8>, Claim) {
    let packet = Claim::sign(&identity(id.into()), id, round, [x, 0]);
    let claim = Claim::verify(&packet, directory).unwrap();
    (packet, claim)
}

#[test]
fn lax_filters_see_conflicts_among_the_honest_and_only_a_clone_yields_a_proof() {
    let (mut witness, mut keeper) = (Witness::new(100, 0.5, 1, key(0)).unwrap(), Keeper::new(100, 1));
    let mut conflicts = 0;
    for (_, honest) in (0..100).map(|id| claim(id, 1, 0)) {
        conflicts += u32::from(witness.observe(&honest) == Ok(Observation::Conflict));
        keeper.keep(&honest).unwrap();
        assert_eq!(keeper.prove(&honest), None);
    }
    assert!(conflicts > 0);
    assert_eq!(verify_proof(&keeper.prove(&claim(7, 1, 50).1).unwrap(), directory), Ok(7));
    assert_eq!(keeper.keep(&claim(100, 1, 0).1), Err(Reject::Busy));
}

#[test]
fn a_node_that_moved_cannot_be_framed() {
    let proof = |first: &[u8], second: &[u8]| verify_proof(&[&[0x93], first, second].concat(), directory);
    let before = claim(7, 1, 0).0;
    assert_eq!(proof(&before, &claim(7, 1, 50).0), Ok(7));
    let made_up = Claim::sign(&identity(8), 7, 1, [50, 0]);
    for other in [claim(7, 2, 50).0, claim(8, 1, 50).0, before.clone(), made_up] {
        assert_eq!(proof(&before, &other), Err(Reject::Forged));
    }
    let mut witness = Witness::new(10, 1e-6, 1, key(0)).unwrap();
    assert_eq!(
        [0, 0].map(|x| witness.observe(&claim(7, 1, x).1)),
        [Ok(Observation::New), Ok(Observation::Repeated)]
    );
    witness.start_round(2);
    assert_eq!(
        [1, 2].map(|round| witness.observe(&claim(7, round, 50).1)),
        [Err(Reject::Untimely), Ok(Observation::New)]
    );
}

#[test]
fn an_intruder_moves_freely_until_listed_and_the_server_clears_the_innocent() {
    let mut server = Server::new(shape(20, 0.2), key(0));
    let mut node = server.node(1);
    (0..20).for_each(|intruder| server.add(intruder).unwrap());
    assert_eq!(node.suspect(7), None);
    node.update(&server.publish(1).unwrap()).unwrap();
    let suspects: Vec<_> = (0..500).filter_map(|id| Some((id, node.suspect(id)?))).collect();
    assert!(suspects.len() > 30);
    let confirmed =
        suspects.iter().filter(|(_, query)| node.confirm(query, &server.answer(query).unwrap()).unwrap());
    assert!(confirmed.map(|&(id, _)| id).eq(0..20));

    let acquittal = server.answer(&suspects[25].1).unwrap();
    assert_eq!(node.confirm(&suspects[7].1, &acquittal), Err(Reject::Forged));
}
