use super::chain::{self, Link};
use super::{Anchor, Schedule};
use crate::error::{check, require};
use crate::filter::PacketFilter;
use crate::wire::{Kind, Reader};
use crate::{Key, Reject, Result};

/// Disclosures, MACs and commitments reach at most one epoch back and one ahead.
const LIVE_EPOCHS: usize = 3;

/// A receiver with a fixed number of slots for packets that await their key.
///
/// Until then a forgery looks like any packet. When the slots are full, those kept are a secret
/// random sample of all that came, so a flood thins the true packets and cannot choose among them.
#[derive(Clone)]
pub struct Receiver {
    schedule: Schedule,
    /// The epochs that are known to have ended, and the link that ends them.
    upper: (u32, Link),
    lower: [Option<Known>; LIVE_EPOCHS],
    held: Vec<Held>,
    slots: usize,
    lottery: Key,
    draws: u64,
    /// The latest interval that the sender may have reached. It stays if the clock steps back.
    horizon: u32,
}

tamis::brief_debug!(Receiver: slots, draws, horizon);

#[derive(Clone, Copy, Debug)]
struct Known {
    epoch: u32,
    place: u32,
    link: Link,
}

#[derive(Clone, Debug)]
struct Held {
    kind: Kind,
    interval: u32,
    payload: Vec<u8>,
    state: State,
}

#[derive(Clone, Debug)]
enum State {
    Waiting {
        key: u32,
        filter: PacketFilter,
        lot: u64,
    },
    Authentic,
    /// Kept while a copy could still pass under a later key.
    Delivered,
}

impl Held {
    fn is_copy_of(&self, other: &Self) -> bool {
        (self.kind, self.interval, &self.payload) == (other.kind, other.interval, &other.payload)
    }

    fn lot(&self) -> Option<u64> {
        if let State::Waiting { lot, .. } = self.state { Some(lot) } else { None }
    }
}

impl Receiver {
    /// A receiver with room for `slots` packets, up to 4,096, and a secret of its own to sample with.
    pub fn new(schedule: Schedule, anchor: Anchor, slots: usize, lottery: Key) -> Result<Self> {
        schedule.check()?;
        require((1..=4096).contains(&slots), "a receiver has 1 to 4,096 slots")?;
        let links = anchor.0.as_chunks().0;
        let lower = [Some(Known { epoch: 0, place: 0, link: links[1] }), None, None];
        Ok(Self {
            schedule,
            upper: (0, links[0]),
            lower,
            held: Vec::new(),
            slots,
            lottery,
            draws: 0,
            horizon: 0,
        })
    }

    /// Learns the keys that `packet` discloses, and keeps it until its own key is out. `Ok` means
    /// kept, not authentic. Even a packet that is refused may release others: call [`Self::poll`].
    pub fn receive(&mut self, packet: &[u8], now: u64) -> Result<(), Reject> {
        let kind = if Kind::TeslaBeacon.is_of(packet) { Kind::TeslaBeacon } else { Kind::TeslaData };
        let mut reader = kind.read(packet)?;
        let (interval, disclosed) = (reader.u32()?, reader.array()?);
        let (filter, payload) = (PacketFilter::read(self.schedule.shape, &mut reader)?, reader.payload()?);
        check(kind == Kind::TeslaData || payload.len() == 2 * size_of::<Link>(), Reject::Malformed)?;

        let reached = self.schedule.interval_at(now.saturating_add(self.schedule.clock_error));
        self.horizon = self.horizon.max(reached.ok_or(Reject::Untimely)?);
        check(interval <= self.horizon && interval < self.schedule.intervals(), Reject::Untimely)?;
        if kind == Kind::TeslaBeacon {
            let ended = self.schedule.disclosed_by(interval) / self.schedule.intervals_per_epoch;
            self.learn_upper(ended, Reader::bare(payload).array()?)?;
        }
        let learned =
            interval.checked_sub(self.schedule.delay).map_or(Ok(()), |due| self.learn(due, disclosed));
        self.release();
        learned?;

        let key = interval.max(self.schedule.disclosed_by(self.horizon));
        check(key < interval + self.schedule.macs() && self.key(key).is_none(), Reject::Untimely)?;
        self.draws += 1;
        let lot = u64::from_le_bytes(self.lottery.hash("lot", &[&self.draws.to_le_bytes()]));
        self.hold(Held {
            kind,
            interval,
            payload: payload.to_vec(),
            state: State::Waiting { key, filter, lot },
        })
    }

    /// The next payload that has proved authentic. Each comes once, and takes a slot until then.
    pub fn poll(&mut self) -> Option<Vec<u8>> {
        let held = self.held.iter_mut().find(|held| matches!(held.state, State::Authentic))?;
        held.state = State::Delivered;
        Some(held.payload.clone())
    }

    /// The memory that the packets now held take.
    pub fn size_in_bytes(&self) -> usize {
        let filter = |held: &Held| held.lot().map_or(0, |_| self.schedule.shape.bytes());
        self.held.iter().map(|held| size_of::<Held>() + held.payload.len() + filter(held)).sum()
    }

    fn hold(&mut self, new: Held) -> Result<(), Reject> {
        // A copy with another filter is kept too, or a spoilt one sent first would shut out the true one.
        let repeats = |old: &Held| match (&old.state, &new.state) {
            (State::Waiting { filter: ours, .. }, State::Waiting { filter, .. }) => ours == filter,
            _ => true,
        };
        check(!self.held.iter().any(|old| old.is_copy_of(&new) && repeats(old)), Reject::Replayed)?;
        if self.held.len() == self.slots {
            let loser = (0..self.slots).max_by_key(|&slot| self.held[slot].lot());
            self.held.remove(loser.filter(|&slot| self.held[slot].lot() > new.lot()).ok_or(Reject::Busy)?);
        }
        self.held.push(new);
        Ok(())
    }

    fn learn_upper(&mut self, ended: u32, link: Link) -> Result<(), Reject> {
        if ended > self.upper.0 {
            check(chain::upper(link, ended, self.upper.0) == self.upper.1, Reject::Forged)?;
            self.upper = (ended, link);
        }
        Ok(())
    }

    /// A key of an epoch whose commitment was missed cannot be checked, and is ignored.
    fn learn(&mut self, interval: u32, link: Link) -> Result<(), Reject> {
        let (epoch, place) = self.locate(interval);
        if place == self.schedule.intervals_per_epoch {
            return self.learn_upper(epoch + 1, link);
        }
        if let Some(known) = self.known(epoch).filter(|known| known.place < place) {
            check(chain::lower(link, epoch, place, known.place) == known.link, Reject::Forged)?;
            self.lower[epoch as usize % LIVE_EPOCHS] = Some(Known { epoch, place, link });
        }
        Ok(())
    }

    fn locate(&self, interval: u32) -> (u32, u32) {
        (interval / self.schedule.intervals_per_epoch, interval % self.schedule.intervals_per_epoch + 1)
    }

    fn known(&self, epoch: u32) -> Option<Known> {
        self.lower[epoch as usize % LIVE_EPOCHS].filter(|known| known.epoch == epoch)
    }

    fn key(&self, interval: u32) -> Option<Link> {
        let (epoch, place) = self.locate(interval);
        if epoch < self.upper.0 {
            let last = chain::upper(self.upper.1, self.upper.0, epoch + 1);
            return Some(chain::lower(last, epoch, self.schedule.intervals_per_epoch, place));
        }
        let known = self.known(epoch).filter(|known| known.place >= place)?;
        Some(chain::lower(known.link, epoch, known.place, place))
    }

    /// Judges every packet whose key is known, and forgets those that can no longer be replayed.
    fn release(&mut self) {
        let secret_from = self.schedule.disclosed_by(self.horizon);
        let mut kept: Vec<Held> = Vec::with_capacity(self.held.len());
        for mut held in std::mem::take(&mut self.held) {
            if let State::Waiting { key, filter, .. } = &held.state {
                // Copies wait under keys no earlier than the first one's, so they come after it here.
                if kept.iter().any(|other| other.lot().is_none() && other.is_copy_of(&held)) {
                    continue;
                }
                if let Some(link) = self.key(*key) {
                    if !filter.contains(&chain::mac(link, held.kind, held.interval, &held.payload)) {
                        continue;
                    }
                    held.state = self.accept(&held);
                }
            }
            kept.push(held);
        }
        let macs = self.schedule.macs();
        kept.retain(|held| !matches!(held.state, State::Delivered) || held.interval + macs > secret_from);
        self.held = kept;
    }

    fn accept(&mut self, held: &Held) -> State {
        let (Kind::TeslaBeacon, Some(&link)) = (held.kind, held.payload.last_chunk()) else {
            return State::Authentic;
        };
        let epoch = self.locate(held.interval).0 + 1;
        let slot = &mut self.lower[epoch as usize % LIVE_EPOCHS];
        if slot.is_none_or(|known| known.epoch < epoch) {
            *slot = Some(Known { epoch, place: 0, link });
        }
        State::Delivered
    }
}
