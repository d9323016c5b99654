use super::{filter_of, require};
use crate::file::{Reader, Stored, Writer};
use crate::filter::parts::{BitTable, Chain, Shape};
use crate::filter::{Insert, usable_rate};
use crate::merge::check_mergeable;
use crate::{Digest, Hasher, Item, Result, Seed};

const MOST_LEVELS: usize = 255;

/// The attenuated Bloom filter: how many hops away the nearest copy of an item is.
///
/// Level i holds what lies i hops away, and a query is routed to the neighbour whose filter matches
/// at the lowest level. The distance is never too high; it is too low, with levels of rate f, for a
/// share 1 - (1 - f)^i of the items at distance i. (Rhea and Kubiatowicz.)
///
/// ```
/// use tamis::filter::variants::Attenuated;
/// use tamis::prelude::*;
///
/// let mut here = Attenuated::new(1_000, 1e-9, 3)?;
/// let mut neighbour = here.clone();
/// neighbour.insert("file")?;
/// here.absorb(&neighbour)?;
/// assert_eq!(here.distance("file"), Some(1));
/// # Ok::<(), tamis::Error>(())
/// ```
#[derive(Clone)]
pub struct Attenuated {
    hasher: Hasher,
    levels: Chain<BitTable>,
}

crate::brief_debug!(Attenuated);

impl Attenuated {
    /// An empty filter with `levels` levels of `capacity` items each, and `rate` over all of them.
    pub fn new(capacity: u64, rate: f64, levels: usize) -> Result<Self> {
        Self::with_seed(capacity, rate, levels, Seed::random())
    }

    /// As [`Self::new`], with a given seed in place of a random one.
    pub fn with_seed(capacity: u64, rate: f64, levels: usize, seed: Seed) -> Result<Self> {
        require((1..=MOST_LEVELS).contains(&levels), "an attenuated filter has 1 to 255 levels")?;
        let shape = Shape::new(capacity, usable_rate(capacity, rate)? / levels as f64);
        Ok(Self { hasher: Hasher::new(seed), levels: Chain::of(levels, shape)? })
    }

    /// Takes in all that `neighbour` knows, one hop further off. Its last level is out of reach.
    ///
    /// # Errors
    /// As [`Merge::merge`](crate::Merge::merge).
    pub fn absorb(&mut self, neighbour: &Self) -> Result<()> {
        let [ours, theirs] = [&*self, neighbour].map(|filter| filter.levels.tables().map(BitTable::shape));
        check_mergeable(&self.hasher, &neighbour.hasher, ours.eq(theirs))?;
        for (ours, theirs) in self.levels.links[1..].iter_mut().zip(neighbour.levels.tables()) {
            ours.table.bits.union(&theirs.bits);
        }
        Ok(())
    }

    /// The hops to the nearest copy of `item`: 0 if it was inserted here.
    pub fn distance(&self, item: impl Item) -> Option<usize> {
        self.levels.holders(self.hasher.digest(item)).next()
    }
}

filter_of!(Attenuated, levels);

impl Insert for Attenuated {
    fn insert_digest(&mut self, digest: Digest) -> Result<()> {
        self.levels.links[0].insert(digest);
        Ok(())
    }
}

impl Stored for Attenuated {
    const KIND: &'static str = "attenuated";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.seed(self.hasher.seed());
        self.levels.write(writer);
    }

    fn read_fields(reader: &mut Reader<'_>) -> Result<Self> {
        let hasher = Hasher::new(reader.seed()?);
        let levels = Chain::<BitTable>::read(reader)?;
        let shape = levels.links[0].table.shape();
        reader.check(levels.tables().all(|level| level.shape() == shape), "the levels differ in shape")?;
        Ok(Self { hasher, levels })
    }
}
