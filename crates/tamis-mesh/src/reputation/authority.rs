use std::collections::BTreeMap;

use super::{LISTED, Standing, Vehicle, entry, pseudonym};
use crate::bulletin::Publisher;
use crate::error::{check, require, require_room};
use crate::filter::PacketFilter;
use crate::wire::Kind;
use crate::{Identity, Key, NodeId, PublicKey, Reject, Result, Shape};

/// How many others a vehicle may rate in one epoch.
const MOST_RATINGS: usize = 32;
/// How many salts are tried for filters that misjudge nobody.
const SALTS: u8 = 16;

/// Issues pseudonyms, counts ratings and publishes standings.
#[derive(Clone)]
pub struct Authority {
    master: Key,
    identity: Identity,
    publisher: Publisher,
    shapes: [Shape; 2],
    quorum: u32,
    epoch: u64,
    records: Vec<Record>,
    owners: BTreeMap<PublicKey, NodeId>,
}

tamis::brief_debug!(Authority: quorum, epoch);

#[derive(Clone, Debug)]
struct Record {
    standing: Standing,
    /// This epoch's good and bad ratings.
    votes: [u32; 2],
    has_rated: Vec<NodeId>,
}

impl Authority {
    /// An authority in epoch 0, for up to 65,535 `vehicles`, numbered from 0.
    ///
    /// `shapes` are those of the trusted and of the dishonest. A standing changes when, in one epoch,
    /// a majority of at least `quorum` vehicles says so; it takes that many to frame one.
    pub fn new(master: Key, vehicles: u16, shapes: [Shape; 2], quorum: u32) -> Result<Self> {
        require(quorum > 0, "a quorum is at least 1")?;
        let record = Record { standing: Standing::Unrated, votes: [0; 2], has_rated: Vec::new() };
        let (identity, records) = (Identity::new(&master), vec![record; vehicles.into()]);
        let (publisher, owners) =
            (Publisher::new(Kind::Standings, identity.clone()), owners(&master, records.len(), 0));
        Ok(Self { master, identity, publisher, shapes, quorum, epoch: 0, records, owners })
    }

    /// The vehicle `id`, which has yet to get a certificate.
    pub fn vehicle(&self, id: NodeId) -> Result<Vehicle> {
        Ok(Vehicle::new(self.vehicle_key(id)?, self.identity.public_key(), self.shapes))
    }

    /// The certificate of this epoch's pseudonym, encrypted for the vehicle `id`.
    pub fn certificate(&self, id: NodeId) -> Result<Vec<u8>> {
        let (key, epoch) = (self.vehicle_key(id)?, self.epoch.to_le_bytes());
        let signed = self
            .identity
            .sign(Kind::Certificate.packet(&[&epoch, &pseudonym(&key, self.epoch).public_key().0]));
        Ok(key.seal(Kind::Renewal.packet(&[]), &signed))
    }

    /// Counts a rating. A vehicle rates each other once in an epoch, 32 at most, and not itself. The
    /// ratings of the dishonest are not counted.
    pub fn receive(&mut self, rating: &[u8]) -> Result<(), Reject> {
        let mut reader = Kind::Rating.read(rating)?;
        let owner = |pseudonym| self.owners.get(&PublicKey(pseudonym)).copied().ok_or(Reject::Unknown);
        let (rater, subject, is_good) = (owner(reader.array()?)?, owner(reader.array()?)?, reader.bool()?);
        self.master.for_node(rater).verify(&mut reader, &[])?;
        reader.end()?;
        let record = &mut self.records[rater as usize];
        check(rater != subject && record.standing != Standing::Dishonest, Reject::Unknown)?;
        check(!record.has_rated.contains(&subject), Reject::Replayed)?;
        check(record.has_rated.len() < MOST_RATINGS, Reject::Busy)?;
        record.has_rated.push(subject);
        self.records[subject as usize].votes[usize::from(!is_good)] += 1;
        Ok(())
    }

    /// Ends the epoch, and gives the next one's standings to broadcast.
    ///
    /// The authority knows every pseudonym, so it tries a few salts for filters that misjudge none.
    /// Vehicles past a shape's room, others in each epoch, appear unrated.
    pub fn next_epoch(&mut self) -> Result<Vec<u8>> {
        let standings: Vec<Standing> = self.records.iter().map(|record| self.judge(record)).collect();
        let owners = owners(&self.master, self.records.len(), self.epoch + 1);
        let mut best = None;
        for salt in 0..SALTS {
            let (mut filters, mut errors) = (Vec::new(), 0);
            for (list, shape) in LISTED.into_iter().zip(self.shapes) {
                let marks = |is_listed| {
                    let standings = &standings;
                    let chosen =
                        owners.iter().filter(move |&(_, &id)| (standings[id as usize] == list) == is_listed);
                    chosen.map(move |(pseudonym, _)| entry(pseudonym, list, salt))
                };
                let filter = PacketFilter::of(shape, marks(true).take(shape.items()))?;
                errors += marks(false).filter(|mark| filter.contains(mark)).count();
                filters.push(filter);
            }
            if best.as_ref().is_none_or(|&(fewest, _, _)| errors < fewest) {
                best = Some((errors, salt, filters));
            }
            if errors == 0 {
                break;
            }
        }
        let (_, salt, filters) = best.expect("there is at least one salt");
        let packet = self.publisher.publish(
            self.epoch + 1,
            &filters[0],
            &[filters[1].to_bytes(), vec![salt]].concat(),
        )?;
        (self.epoch, self.owners) = (self.epoch + 1, owners);
        for (record, standing) in self.records.iter_mut().zip(standings) {
            *record = Record { standing, votes: [0; 2], has_rated: Vec::new() };
        }
        Ok(packet)
    }

    fn judge(&self, record: &Record) -> Standing {
        match record.votes {
            [good, bad] if bad > good && bad >= self.quorum => Standing::Dishonest,
            [good, bad] if good > bad && good >= self.quorum => Standing::Trusted,
            _ => record.standing,
        }
    }

    fn vehicle_key(&self, id: NodeId) -> Result<Key> {
        require_room((id as usize).saturating_add(1), self.records.len()).map(|()| self.master.for_node(id))
    }
}

fn owners(master: &Key, vehicles: usize, epoch: u64) -> BTreeMap<PublicKey, NodeId> {
    (0..vehicles as NodeId).map(|id| (pseudonym(&master.for_node(id), epoch).public_key(), id)).collect()
}
