use super::{filter_of, require};
use crate::file::{Reader, Stored, Writer};
use crate::filter::counting::COUNTER_BITS;
use crate::filter::parts::{Chain, CounterTable, Shape};
use crate::filter::{Insert, Remove, usable_rate};
use crate::merge::check_mergeable;
use crate::{Digest, Hasher, Merge, Result, Seed};

/// The dynamic Bloom filter: equal counting filters, added as the set grows and joined as it shrinks.
///
/// With s full filters of rate f the rate is 1 - (1 - f)^s, so it climbs with the set; in return
/// any two can merge. An item that several filters claim cannot be removed safely, and stays. (Guo,
/// Wu, Chen and Luo.)
///
/// ```
/// use tamis::filter::variants::Dynamic;
/// use tamis::prelude::*;
///
/// let mut filter = Dynamic::new(100, 1e-9)?;
/// (0..250).try_for_each(|item| filter.insert(item))?;
/// assert_eq!(filter.filters(), 3);
/// assert!((0..200).all(|item| filter.remove(item)));
/// assert_eq!(filter.filters(), 1);
/// # Ok::<(), tamis::Error>(())
/// ```
#[derive(Clone)]
pub struct Dynamic {
    hasher: Hasher,
    capacity: u64,
    chain: Chain<CounterTable>,
}

crate::brief_debug!(Dynamic: capacity);

impl Dynamic {
    /// An empty set, each of whose filters holds `capacity` items at `rate`.
    pub fn new(capacity: u64, rate: f64) -> Result<Self> {
        Self::with_seed(capacity, rate, Seed::random())
    }

    /// As [`Self::new`], with a given seed in place of a random one.
    pub fn with_seed(capacity: u64, rate: f64, seed: Seed) -> Result<Self> {
        require(capacity > 0, "the capacity is at least 1")?;
        let first = CounterTable::new(Shape::new(capacity, usable_rate(capacity, rate)?), COUNTER_BITS)?;
        Ok(Self { hasher: Hasher::new(seed), capacity, chain: Chain::new(first) })
    }

    /// The number of filters that a lookup reads.
    pub fn filters(&self) -> usize {
        self.chain.links.len()
    }

    fn first(&self) -> &CounterTable {
        &self.chain.links[0].table
    }

    /// Adds the filter at `place` to another, if one has room for all its items.
    fn join(&mut self, place: usize) {
        let links = &mut self.chain.links;
        let has_room = |&other: &usize| links[other].len.saturating_add(links[place].len) <= self.capacity;
        if let Some(other) = (0..links.len()).filter(|&other| other != place).find(has_room) {
            let later = links.remove(place.max(other));
            let earlier = &mut links[place.min(other)];
            earlier.table.counters.add_all(&later.table.counters);
            earlier.len = earlier.len.saturating_add(later.len);
        }
    }
}

filter_of!(Dynamic, chain);

impl Insert for Dynamic {
    fn insert_digest(&mut self, digest: Digest) -> Result<()> {
        if let Some(link) = self.chain.links.iter_mut().rev().find(|link| link.len < self.capacity) {
            link.insert(digest);
        } else {
            self.chain.push(CounterTable::new(self.first().shape(), COUNTER_BITS)?);
            self.chain.newest().insert(digest);
        }
        Ok(())
    }
}

impl Remove for Dynamic {
    /// Gives false, and changes nothing, unless exactly one filter claims the item.
    fn remove_digest(&mut self, digest: Digest) -> bool {
        let [place] = self.chain.holders(digest).take(2).collect::<Vec<_>>()[..] else { return false };
        let link = &mut self.chain.links[place];
        link.table.remove(digest);
        link.len = link.len.saturating_sub(1);
        self.join(place);
        true
    }
}

impl Merge for Dynamic {
    fn merge(&mut self, other: &Self) -> Result<()> {
        check_mergeable(&self.hasher, &other.hasher, self.first().has_shape_of(other.first()))?;
        for link in &other.chain.links {
            self.chain.links.push(link.clone());
            self.join(self.filters() - 1);
        }
        Ok(())
    }
}

impl Stored for Dynamic {
    const KIND: &'static str = "dynamic";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.seed(self.hasher.seed());
        writer.u64(self.capacity);
        self.chain.write(writer);
    }

    fn read_fields(reader: &mut Reader<'_>) -> Result<Self> {
        let hasher = Hasher::new(reader.seed()?);
        let filter = Self { hasher, capacity: reader.u64()?, chain: Chain::read(reader)? };
        let is_sound = filter.capacity > 0
            && filter.first().counters.width() == COUNTER_BITS
            && filter.chain.tables().all(|table| table.has_shape_of(filter.first()));
        reader.check(is_sound, "the filter's shape is impossible")?;
        Ok(filter)
    }
}
