use tamis::filter::Bloom;
use tamis::prelude::*;

use crate::error::{check, require};
use crate::{Key, Reject, Result};

/// The size of a [`Guard`], and the times that it accepts.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct GuardSettings {
    /// The packets that it remembers at least. Make it more than can come in `max_age`.
    pub capacity: u64,
    /// The chance that a fresh packet is taken for a replay.
    pub rate: f64,
    /// How old a packet may be.
    pub max_age: u64,
    /// How far in the future a packet may be dated; 0 by default.
    pub clock_error: u64,
    /// The earliest date accepted; 0 by default. After a restart set it past the present time and the
    /// clock error, since the filters are empty again.
    pub earliest: u64,
}

impl GuardSettings {
    /// Settings with the defaults.
    pub fn new(capacity: u64, rate: f64, max_age: u64) -> Self {
        Self { capacity, rate, max_age, clock_error: 0, earliest: 0 }
    }
}

/// Two rotating filters of the packets seen.
///
/// A full filter takes the place of the older one, so the rate holds however much traffic there is.
/// That alone would let a flood push a packet out and replay it. So the guard also refuses whatever
/// is dated no later than a packet that it forgot: a flood narrows the accepted ages, and no replay
/// ever passes. Give it only packets whose time has been authenticated.
///
/// ```
/// use tamis_mesh::replay::{Guard, GuardSettings};
/// use tamis_mesh::{Key, Reject};
///
/// let mut guard = Guard::new(GuardSettings::new(1_000, 1e-4, 60), &Key::from_bytes(rand::random()))?;
/// assert_eq!(guard.admit(b"open the valve", 100, 101), Ok(()));
/// assert_eq!(guard.admit(b"open the valve", 100, 130), Err(Reject::Replayed));
/// # Ok::<(), tamis_mesh::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Guard {
    settings: GuardSettings,
    key: Key,
    /// The newer one is first.
    generations: [Generation; 2],
    /// The latest date of any packet forgotten.
    forgotten: Option<u64>,
}

#[derive(Clone, Debug)]
struct Generation {
    filter: Bloom,
    len: u64,
    latest: Option<u64>,
}

impl Guard {
    /// An empty guard, with a secret of its own.
    pub fn new(settings: GuardSettings, secret: &Key) -> Result<Self> {
        require(settings.capacity > 0, "a guard remembers at least 1 packet")?;
        require(settings.rate < 1.0, "a rate must be above 0 and below 1")?;
        let filter = Bloom::with_seed(settings.capacity, settings.rate / 2.0, secret.seed("guard"))?;
        let empty = Generation { filter, len: 0, latest: None };
        Ok(Self {
            settings,
            key: secret.clone(),
            generations: [empty.clone(), empty],
            forgotten: settings.earliest.checked_sub(1),
        })
    }

    /// Accepts `message`, dated `sent`, once. Pass what was authenticated, not the packet: a filter in
    /// a packet can gain a bit and stay valid.
    pub fn admit(&mut self, message: &[u8], sent: u64, now: u64) -> Result<(), Reject> {
        self.check_date(sent, now)?;
        let digest = self.key.digest("guard", &[&sent.to_le_bytes(), message]);
        check(!self.generations.iter().any(|past| past.filter.contains_digest(digest)), Reject::Replayed)?;
        if self.generations[0].len == self.settings.capacity {
            self.generations.swap(0, 1);
            let oldest = &mut self.generations[0];
            self.forgotten = self.forgotten.max(oldest.latest.take());
            oldest.filter.clear();
            oldest.len = 0;
        }
        let newest = &mut self.generations[0];
        newest.filter.insert_digest(digest).or(Err(Reject::Busy))?;
        newest.len += 1;
        newest.latest = newest.latest.max(Some(sent));
        Ok(())
    }

    /// The chance, at the present load, that a fresh packet is taken for a replay.
    pub fn false_positive_rate(&self) -> f64 {
        1.0 - self.generations.iter().map(|past| 1.0 - past.filter.false_positive_rate()).product::<f64>()
    }

    /// The memory that the filters take.
    pub fn size_in_bytes(&self) -> usize {
        self.generations.iter().map(|past| past.filter.size_in_bytes()).sum()
    }

    pub(crate) fn check_date(&self, sent: u64, now: u64) -> Result<(), Reject> {
        let dates = now.saturating_sub(self.settings.max_age)..=now.saturating_add(self.settings.clock_error);
        check(dates.contains(&sent) && Some(sent) > self.forgotten, Reject::Untimely)
    }
}
