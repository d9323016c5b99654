use std::fmt;

use super::chain::{self, Link};
use super::{Anchor, Schedule};
use crate::filter::PacketFilter;
use crate::wire::{Kind, bounded};
use crate::{Error, Key, Result};

/// The sender, who keeps 16 bytes for each epoch. A secret serves one schedule only.
#[derive(Clone)]
pub struct Sender {
    schedule: Schedule,
    /// Entry e ends e epochs.
    upper: Vec<Link>,
}

impl Sender {
    /// Computes the upper chain from `secret`.
    pub fn new(schedule: Schedule, secret: &Key) -> Result<Self> {
        schedule.check()?;
        let mut upper = vec![secret.hash("tesla chain", &[]); schedule.epochs as usize + 1];
        for epoch in (0..schedule.epochs).rev() {
            upper[epoch as usize] = chain::upper(upper[epoch as usize + 1], epoch + 1, epoch);
        }
        Ok(Self { schedule, upper })
    }

    /// What a receiver starts from.
    pub fn anchor(&self) -> Anchor {
        let mut bytes = [0; 32];
        bytes[..16].copy_from_slice(&self.upper[0]);
        bytes[16..].copy_from_slice(&self.link(0, 0));
        Anchor(bytes)
    }

    /// A packet with `payload`, which also discloses the key that is due. The same payload twice in
    /// one interval is one message.
    pub fn send(&self, payload: &[u8], now: u64) -> Result<Vec<u8>> {
        let interval = self.interval(now, self.schedule.delay + self.schedule.macs() - 1)?;
        self.packet(Kind::TeslaData, interval, bounded(payload)?)
    }

    /// A packet that discloses keys of both levels, and commits to the next epoch's chain. Send a few
    /// in each epoch, and one in any interval that owes a key and has no other packet.
    pub fn beacon(&self, now: u64) -> Result<Vec<u8>> {
        let (interval, length) = (self.interval(now, 0)?, self.schedule.intervals_per_epoch);
        let next = interval / length + 1;
        let commitment = if next < self.schedule.epochs { self.link(next, 0) } else { Link::default() };
        let ended = self.upper[(self.schedule.disclosed_by(interval) / length) as usize];
        self.packet(Kind::TeslaBeacon, interval, &[ended, commitment].concat())
    }

    /// The interval at `now`, if the schedule has `spare` more after it.
    fn interval(&self, now: u64, spare: u32) -> Result<u32> {
        let interval = self.schedule.interval_at(now);
        interval.filter(|interval| interval.saturating_add(spare) < self.schedule.intervals()).ok_or_else(
            || {
                Error::InvalidSetting(format!(
                    "time {now} is outside the schedule; start another with a new secret"
                ))
            },
        )
    }

    fn packet(&self, kind: Kind, interval: u32, payload: &[u8]) -> Result<Vec<u8>> {
        let keys = interval..self.schedule.intervals().min(interval + self.schedule.macs());
        let macs = keys.map(|later| chain::mac(self.key(later), kind, interval, payload));
        let filter = PacketFilter::of(self.schedule.shape, macs)?;
        let disclosed =
            interval.checked_sub(self.schedule.delay).map_or(Link::default(), |due| self.key(due));
        Ok(kind.packet(&[&interval.to_le_bytes(), &disclosed, &filter.to_bytes(), payload]))
    }

    fn key(&self, interval: u32) -> Link {
        let length = self.schedule.intervals_per_epoch;
        self.link(interval / length, interval % length + 1)
    }

    fn link(&self, epoch: u32, place: u32) -> Link {
        chain::lower(self.upper[epoch as usize + 1], epoch, self.schedule.intervals_per_epoch, place)
    }
}

impl fmt::Debug for Sender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sender").field("schedule", &self.schedule).finish_non_exhaustive()
    }
}
