//! Which sketches a tally has, and how large each is.

use crate::sketch::{Partners, SpaceSaving};
use crate::{Error, Result, Seed};

const LEAST_MEMORY: usize = 256 << 10;
const USUAL_MEMORY: usize = 16 << 20;
const MOST_DOUBLINGS: u32 = 7;

/// What a [`Tally`](super::Tally) keeps beside its distinct and most frequent items.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TallyParts {
    /// Items are ranked by the sum of their weights.
    pub weight: bool,
    /// Items are ranked by their distinct partners.
    pub partners: bool,
    /// Values are kept for their quantiles.
    pub quantiles: bool,
}

/// The seed and the sizes that two tallies must share to merge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TallyShape {
    pub(super) seed: Seed,
    pub(super) precision: u32,
    pub(super) bins: usize,
    pub(super) compression: usize,
    pub(super) capacity: usize,
    pub(super) partner_capacity: usize,
}

impl TallyShape {
    /// The sizes that stay within `memory` bytes, which must be 256 KiB or more.
    pub fn within(memory: usize, parts: TallyParts, seed: Seed) -> Result<Self> {
        if memory < LEAST_MEMORY {
            return Err(Error::InvalidSetting(format!("a tally needs {LEAST_MEMORY} bytes, not {memory}")));
        }
        Ok(Self::dividing(memory, parts, seed))
    }

    /// The sizes for 16 MiB, doubled until they can list `items`, up to 2 GiB.
    pub fn listing(items: usize, parts: TallyParts, seed: Seed) -> Self {
        let shape = |doublings| Self::dividing(USUAL_MEMORY << doublings, parts, seed);
        let enough = (0..MOST_DOUBLINGS).map(shape).find(|shape| shape.longest_list(parts) >= items);
        enough.unwrap_or_else(|| shape(MOST_DOUBLINGS))
    }

    fn dividing(memory: usize, parts: TallyParts, seed: Seed) -> Self {
        let precision = (memory / 16).ilog2().min(if memory < 64 << 20 { 16 } else { 20 });
        let bins = (memory / 128).min(1 << 15);
        let compression = (memory / 4096).min(1000);
        let rest = memory - (1 << precision) - 8 * bins - 150 * compression;
        let for_items = if parts.partners { rest / 3 } else { rest };
        let capacity = SpaceSaving::capacity_within(for_items);
        let partner_capacity = Partners::capacity_within(rest / 3 * 2);
        Self { seed, precision, bins, compression, capacity, partner_capacity }
    }

    /// How many leaders a tally of this shape can list.
    #[doc(hidden)]
    pub fn longest_list(&self, parts: TallyParts) -> usize {
        if parts.partners { self.partner_capacity } else { self.capacity }
    }
}
