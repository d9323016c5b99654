//! Delayed key disclosure: microTESLA in two levels, with its MACs in a filter.
//!
//! Time is cut into intervals, each with a key that the sender discloses a little later. A receiver
//! keeps a packet only if its key must still be secret, and checks it once the key is out. The keys
//! of an epoch form a hash chain, and the last keys of the epochs form another, so one anchor lasts
//! for years, and a receiver that missed any number of packets can catch up. That takes until the next
//! epoch, and of the packets before then it delivers only as many as it has slots.
//!
//! A packet has a MAC under each of the next few keys, as many as the shape has items. Near
//! receivers use the first, and far ones a later one that is not yet disclosed.
//!
//! ```
//! use tamis_mesh::broadcast::tesla::{Receiver, Schedule, Sender};
//! use tamis_mesh::{Key, Shape};
//!
//! let schedule = Schedule::new(0, 100, Shape::new(3, 1e-9)?);
//! let sender = Sender::new(schedule, &Key::from_bytes(rand::random()))?;
//! let mut receiver = Receiver::new(schedule, sender.anchor(), 16, Key::from_bytes(rand::random()))?;
//!
//! receiver.receive(&sender.send(b"wake up", 10)?, 15)?;
//! assert_eq!(receiver.poll(), None);
//! receiver.receive(&sender.beacon(210)?, 215)?;
//! assert_eq!(receiver.poll().as_deref(), Some(&b"wake up"[..]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod chain;
mod receiver;
mod sender;

pub use receiver::Receiver;
pub use sender::Sender;

use crate::error::require;
use crate::{Result, Shape};

/// What receivers must be given beforehand, by a way that they trust. It is no secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Anchor(pub [u8; 32]);

/// When each key is used and disclosed. The sender and every receiver have the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Schedule {
    /// When the first interval begins.
    pub start: u64,
    /// How long an interval lasts.
    pub interval: u64,
    /// The filter, with an item for each MAC of a packet.
    pub shape: Shape,
    /// The intervals in an epoch, at most 4,096; 64 by default. A packet costs up to this many hashes.
    pub intervals_per_epoch: u32,
    /// The epochs that the anchor lasts, at most 2^19; 1,024 by default.
    pub epochs: u32,
    /// The intervals from a key's use to its disclosure; 2 by default.
    pub delay: u32,
    /// How far a receiver's clock may lag the sender's; half an interval by default. A receiver that
    /// lags more accepts forgeries.
    pub clock_error: u64,
}

impl Schedule {
    /// A schedule with the defaults.
    pub fn new(start: u64, interval: u64, shape: Shape) -> Self {
        Self {
            start,
            interval,
            shape,
            intervals_per_epoch: 64,
            epochs: 1024,
            delay: 2,
            clock_error: interval / 2,
        }
    }

    fn check(&self) -> Result<()> {
        require(self.interval > 0 && self.delay > 0, "the interval and the delay are at least 1")?;
        require((1..=1 << 19).contains(&self.epochs), "there are 1 to 2^19 epochs")?;
        require(self.intervals_per_epoch <= 4096, "an epoch has at most 4,096 intervals")?;
        require(
            self.delay.saturating_add(self.macs()) <= self.intervals_per_epoch,
            "an epoch has at least as many intervals as the delay and the MACs of a packet together",
        )?;
        require(
            self.clock_error / self.interval < (self.delay + self.macs() - 1).into(),
            "with this clock error every packet would come too late; raise the delay or the interval",
        )
    }

    fn macs(&self) -> u32 {
        self.shape.items() as u32
    }

    fn intervals(&self) -> u32 {
        self.epochs * self.intervals_per_epoch
    }

    fn interval_at(&self, time: u64) -> Option<u32> {
        Some(u32::try_from(time.checked_sub(self.start)? / self.interval).unwrap_or(u32::MAX))
    }

    /// How many keys have been disclosed once `interval` has begun.
    fn disclosed_by(&self, interval: u32) -> u32 {
        interval.saturating_sub(self.delay - 1)
    }
}
