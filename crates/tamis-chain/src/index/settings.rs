use serde::{Deserialize, Serialize};
use tamis::Seed;
use tamis::filter::Ribbon;
use tamis::filter::variants::Zone;

use crate::Result;
use crate::error::possible;
use crate::ledger::Address;

const MOST_IN_UNIVERSE: usize = 1 << 20;

/// A kind of periodic summary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// Distinct addresses, by HyperLogLog.
    Distinct,
    /// The top senders and receivers by count and by value, by Space-Saving.
    Top,
    /// The accounts with the most partners.
    Degree,
    /// The entropy of senders and of receivers, by UnivMon.
    Entropy,
}

impl Kind {
    /// Every kind.
    #[doc(hidden)]
    pub const ALL: &[Self] = &[Self::Distinct, Self::Top, Self::Degree, Self::Entropy];

    /// The name in flags and reports.
    pub fn name(self) -> &'static str {
        ["distinct", "top", "degree", "entropy"][self as usize]
    }
}

pub(super) const KINDS: usize = Kind::ALL.len();

/// What is fixed when an index is made.
#[derive(Clone, PartialEq)]
#[must_use]
pub struct Settings {
    pub(super) shape: Shape,
    /// Sorted, so that an address's position is its number in the zone filters.
    pub(super) universe: Vec<Address>,
}

tamis::brief_debug!(Settings: shape);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Shape {
    seed: [u8; 16],
    pub(super) periods: [u64; KINDS],
    pub(super) rate: f64,
    pub(super) zone: u64,
}

impl std::fmt::Debug for Shape {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Shape")
            .field("periods", &self.periods)
            .field("rate", &self.rate)
            .finish_non_exhaustive()
    }
}

impl Shape {
    pub(super) fn seed(&self) -> Seed {
        Seed::from_bytes(self.seed)
    }
}

impl Default for Settings {
    /// A random seed, periods of 64, 128, 256 and 512 blocks, a rate of 0.001, and no zone.
    fn default() -> Self {
        let shape =
            Shape { seed: Seed::random().to_bytes(), periods: [64, 128, 256, 512], rate: 0.001, zone: 0 };
        Self { shape, universe: Vec::new() }
    }
}

impl Settings {
    /// A seed agreed in advance. Whoever knows it can choose addresses that upset the sketches.
    pub fn with_seed(mut self, seed: Seed) -> Self {
        self.shape.seed = seed.to_bytes();
        self
    }

    /// Keeps `kind` every `blocks` heights, and at each doubling of that. A shorter period makes
    /// queries faster and the file larger.
    pub fn with_period(mut self, kind: Kind, blocks: u64) -> Result<Self> {
        possible(blocks >= 2 && blocks.is_power_of_two(), "a period is 2, 4, 8 or a higher power of two")?;
        self.shape.periods[kind as usize] = blocks;
        Ok(self)
    }

    /// The chance that a block's filter passes an address that the block does not hold.
    pub fn with_rate(mut self, rate: f64) -> Result<Self> {
        const MOST_ADDRESSES: u64 = 1 << 26;
        Ribbon::estimated_size_in_bytes(MOST_ADDRESSES, rate)?;
        self.shape.rate = rate;
        Ok(self)
    }

    /// Gives each block a second filter, for the addresses of `universe` alone. It has no false
    /// positive in a block that holds at most `zone` of them.
    pub fn with_zone(mut self, mut universe: Vec<Address>, zone: u64) -> Result<Self> {
        universe.sort_unstable();
        universe.dedup();
        possible(
            (1..=MOST_IN_UNIVERSE).contains(&universe.len()),
            "a universe has 1 to 1,048,576 addresses",
        )?;
        Zone::new(universe.len() as u64, zone)?;
        (self.universe, self.shape.zone) = (universe, zone);
        Ok(self)
    }
}
