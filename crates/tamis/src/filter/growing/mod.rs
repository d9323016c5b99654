//! The cuckoo filter that grows without its items.

mod table;

use std::collections::BTreeMap;

use self::table::{BUCKET_SIZE, SHORTEST_TAIL, Table};
use super::batch::{Hashed, Source};
use super::cuckoo::NARROWEST;
use super::{COLLISION_RATE, Filter, Insert, MOST_GROWN, Remove, batch, growth_limit, packed};
use crate::arch::vectorized;
use crate::file::{Reader, Stored, Writer};
use crate::{Digest, Error, Hasher, Item, Result, Seed};

/// The occupancy at which the table doubles.
const LOAD: f64 = 0.9;
/// An item outside the table is stored as its digest's two words and its count.
type StoredSpill = [u64; 3];

/// A filter that grows and removes, and keeps no store of items. Choose it when you cannot know
/// how many will come and cannot afford the digests that [`Elastic`](super::Elastic) keeps.
///
/// It is one cuckoo table, so a lookup reads two buckets at any size. Each doubling spends one bit
/// of every old fingerprint and gives new items whole ones, as in InfiniFilter (Dayan, Bercea,
/// Reviriego and Pagh); a spent fingerprint is copied into both halves of its bucket, as in the
/// Aleph filter (Dayan, Bercea and Pagh). The rate holds through all the doublings up to 2^36
/// items, or `rate` × 2^59 if that is fewer, where inserts fail with [`Error::Full`].
///
/// A slot has about log2(1/rate) + 9 bits and the table is 45% to 90% full as it grows. It never
/// shrinks, and the insert that doubles it takes time in proportion to its size.
///
/// Each insert stores a copy and each removal takes one. Copies that an item's buckets have no
/// room for are counted beside the table, so no item is refused for being repeated.
///
/// ```
/// use tamis::filter::Growing;
/// use tamis::prelude::*;
///
/// let mut seen = Growing::new(10, 0.001)?;
/// for item in 0..10_000 {
///     seen.insert(item)?;
/// }
/// assert!(seen.false_positive_rate() < 0.001);
/// assert!(seen.remove(7));
/// # Ok::<(), tamis::Error>(())
/// ```
#[derive(Clone)]
pub struct Growing {
    hasher: Hasher,
    len: u64,
    most_items: u64,
    table: Table,
    /// The copies that found no room, by digest.
    spilled: BTreeMap<Digest, u64>,
}

crate::brief_debug!(Growing: len, most_items);

impl Growing {
    /// An empty filter that holds `capacity` items before it first grows, with a random seed.
    pub fn new(capacity: u64, rate: f64) -> Result<Self> {
        Self::with_seed(capacity, rate, Seed::random())
    }

    /// As [`Self::new`], with a seed that other filters may share.
    pub fn with_seed(capacity: u64, rate: f64, seed: Seed) -> Result<Self> {
        let (most_items, usable) = growth_limit(capacity, rate)?;
        let buckets =
            ((capacity as f64 / LOAD / BUCKET_SIZE as f64).ceil() as usize).max(2).next_power_of_two();
        // The items added at one size fill half of the table at most, or all of it at the first
        // size. What they add to the rate then stays as it is: they lose a bit as the table doubles.
        let doublings = (most_items as f64 / buckets as f64).log2().ceil().max(0.0);
        let matches_at_one_bit = (doublings + 2.0) * LOAD * BUCKET_SIZE as f64;
        let known_bits = (matches_at_one_bit / usable).log2().ceil() as u32;
        if known_bits >= packed::WIDEST {
            return Err(Error::InvalidSetting(format!(
                "a rate of {rate:e} is too low for a growing filter; ask for 2e-15 or more"
            )));
        }
        let table = Table::new(buckets, known_bits.max(NARROWEST + SHORTEST_TAIL))?;
        Ok(Self { hasher: Hasher::new(seed), len: 0, most_items, table, spilled: BTreeMap::new() })
    }

    /// About the number of items at which the table next doubles.
    pub fn capacity(&self) -> u64 {
        (self.table.slots() as f64 * LOAD) as u64
    }

    /// The number of items held, copies included.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Whether no item is held.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The copies of `item` that are held. False positives may add to it.
    pub fn count(&self, item: impl Item) -> u64 {
        let digest = self.hasher.digest(item);
        self.table.matches(digest).count() as u64 + self.spilled.get(&digest).unwrap_or(&0)
    }

    /// The share of the table's slots that are in use.
    pub fn occupancy(&self) -> f64 {
        self.table.occupied() as f64 / self.table.slots() as f64
    }

    #[inline(always)]
    fn prefetch(&self, digest: Digest) {
        self.table.prefetch(digest);
    }

    #[cold]
    fn double(&mut self) -> Result<()> {
        self.table = self.table.doubled()?;
        self.spilled.retain(|&digest, copies| *copies > 1 || !self.table.insert(digest));
        Ok(())
    }

    fn contains_each(&self, source: impl Source, answers: &mut [bool]) {
        if self.spilled.is_empty() {
            return self.table.contains_each(source, answers);
        }
        batch::look_up(
            source,
            answers,
            2,
            #[inline(always)]
            |digest| {
                self.prefetch(digest);
                digest
            },
            #[inline(always)]
            |digest| self.table.contains(digest) | self.spilled.contains_key(&digest),
        );
    }
}

impl Filter for Growing {
    fn hasher(&self) -> &Hasher {
        &self.hasher
    }

    #[inline]
    fn contains_digest(&self, digest: Digest) -> bool {
        let is_in_table = vectorized(
            #[inline(always)]
            || self.table.contains(digest),
        );
        is_in_table | self.spilled.contains_key(&digest)
    }

    fn contains_digests(&self, digests: &[Digest], answers: &mut [bool]) {
        self.contains_each(digests, answers);
    }

    fn contains_batch<I: Item>(&self, items: &[I], answers: &mut [bool]) {
        self.contains_each(&Hashed(&self.hasher, items), answers);
    }

    fn size_in_bytes(&self) -> usize {
        self.table.size_in_bytes() + self.spilled.len() * size_of::<StoredSpill>()
    }

    fn false_positive_rate(&self) -> f64 {
        (self.table.rate() + self.len as f64 * COLLISION_RATE).min(1.0)
    }
}

impl Insert for Growing {
    #[inline(always)]
    fn insert_digest(&mut self, digest: Digest) -> Result<()> {
        if self.len >= self.most_items {
            return Err(Error::Full);
        }
        if let Some(copies) = self.spilled.get_mut(&digest) {
            *copies += 1;
        } else {
            if (self.table.occupied() + self.spilled.len()) as u64 >= self.capacity() {
                self.double()?;
            }
            if !self.table.insert(digest) {
                self.spilled.insert(digest, 1);
            }
        }
        self.len += 1;
        Ok(())
    }

    fn insert_digests(&mut self, digests: &[Digest]) -> Result<()> {
        batch::try_change(self, digests, Self::prefetch, Self::insert_digest)
    }
}

impl Remove for Growing {
    fn remove_digest(&mut self, digest: Digest) -> bool {
        match self.spilled.get_mut(&digest) {
            Some(1) => drop(self.spilled.remove(&digest)),
            Some(copies) => *copies -= 1,
            None if self.table.remove(digest) => {}
            None => return false,
        }
        self.len = self.len.saturating_sub(1);
        if self.is_empty() {
            self.table.clear();
            self.spilled.clear();
        }
        true
    }

    fn remove_digests(&mut self, digests: &[Digest], found: &mut [bool]) {
        batch::remove(self, digests, found, Self::prefetch, Self::remove_digest);
    }
}

impl Stored for Growing {
    const KIND: &'static str = "growing";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.seed(self.hasher.seed());
        writer.u64(self.len);
        writer.u64(self.most_items);
        self.table.write(writer);
        let stored = |(digest, &copies): (&Digest, &u64)| [digest.low(), digest.high(), copies];
        writer.array::<StoredSpill>(&self.spilled.iter().map(stored).collect::<Vec<_>>());
    }

    fn read_fields(reader: &mut Reader<'_>) -> Result<Self> {
        let (hasher, len, most_items) = (Hasher::new(reader.seed()?), reader.u64()?, reader.u64()?);
        let (table, stored) = (Table::read(reader)?, reader.array::<StoredSpill>()?);
        let spill =
            |&[low, high, copies]: &StoredSpill| (bytemuck::cast::<_, u128>([low, high]).into(), copies);
        let spilled: BTreeMap<Digest, u64> = stored.iter().map(spill).collect();
        let is_sound = len <= most_items
            && most_items <= MOST_GROWN
            && spilled.values().all(|copies| (1..=most_items).contains(copies));
        reader.check(is_sound, "its counts are impossible")?;
        Ok(Self { hasher, len, most_items, table, spilled })
    }
}
