//! The Bloom filter that grows.

use super::parts::{Chain, Table};
use super::{Bloom, COLLISION_RATE, Filter, Insert, usable_rate};
use crate::file::{Reader, Stored, Writer};
use crate::hash::GROUP;
use crate::{Digest, Error, Hasher, Result, Seed};

/// Each filter's rate over that of the one before. Near 1, later and larger filters cost less.
const TIGHTENING: f64 = 0.85;
/// The part of the rate that is kept for the hash's floor, which grows while the series shrinks.
const FLOOR_SHARE: f64 = 0.25;
/// The least rate that a Bloom filter accepts, for each item.
const FLOOR_PER_ITEM: f64 = 2.0 * COLLISION_RATE;
/// Smaller first filters would save no memory worth the longer chain.
const LEAST_CAPACITY: u64 = 64;

/// A Bloom filter for a number of items that nobody knows. It cannot remove or merge.
///
/// When a filter is full, one of twice the capacity and a lower rate is added. The rates form a
/// geometric series, so their sum stays below the stated rate at every size (Almeida, Baquero,
/// Preguiça and Hutchison). A lookup reads each filter, so a good first guess makes it faster.
/// An item that already seems present takes no room.
///
/// ```
/// use tamis::filter::Scalable;
/// use tamis::prelude::*;
///
/// let mut filter = Scalable::new(100, 0.01)?;
/// (0..10_000).try_for_each(|item| filter.insert(item))?;
/// assert!(filter.contains(9_999) && filter.false_positive_rate() < 0.01);
/// # Ok::<(), tamis::Error>(())
/// ```
#[derive(Clone)]
pub struct Scalable {
    rate: f64,
    chain: Chain<Bloom>,
}

crate::brief_debug!(Scalable: rate);

impl Scalable {
    /// An empty filter with room for `capacity` items before it first grows, and a random seed.
    pub fn new(capacity: u64, rate: f64) -> Result<Self> {
        Self::with_seed(capacity, rate, Seed::random())
    }

    /// As [`Self::new`], with a given seed.
    pub fn with_seed(capacity: u64, rate: f64, seed: Seed) -> Result<Self> {
        usable_rate(capacity, rate)?;
        Self::with_exact_capacity(capacity.max(LEAST_CAPACITY), rate, seed)
    }

    /// As [`Self::with_seed`], but a small capacity is not rounded up.
    #[doc(hidden)]
    pub fn with_exact_capacity(capacity: u64, rate: f64, seed: Seed) -> Result<Self> {
        usable_rate(capacity, rate)?;
        Ok(Self { rate, chain: Chain::new(link(0, 0, capacity.max(1), rate, seed)?) })
    }

    /// Adds the item with this digest, and says whether it did not seem present. If a filter must
    /// be added, it has `factor` times the capacity of the last one, where `insert` doubles.
    #[inline]
    #[doc(hidden)]
    pub fn insert_digest_growing_by(&mut self, digest: Digest, factor: u64) -> Result<bool> {
        if self.chain.contains(digest) {
            return Ok(false);
        }
        let newest = self.chain.newest();
        if newest.len >= newest.table.capacity() {
            let capacity = newest.table.capacity().saturating_mul(factor.max(1));
            let next = link(self.filters(), self.capacity(), capacity, self.rate, self.hasher().seed())?;
            self.chain.push(next);
        }
        self.chain.newest().insert(digest);
        Ok(true)
    }

    /// The number of items that fit before it next grows.
    pub fn capacity(&self) -> u64 {
        self.chain.tables().fold(0, |sum, filter| sum.saturating_add(filter.capacity()))
    }

    /// The items that did not seem present when they were added.
    pub fn len(&self) -> u64 {
        self.chain.len()
    }

    /// Whether nothing has been added.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of Bloom filters that a lookup reads.
    pub fn filters(&self) -> usize {
        self.chain.links.len()
    }
}

/// The filter at `place` in a chain that has room for `before` items without it.
fn link(place: usize, before: u64, capacity: u64, rate: f64, seed: Seed) -> Result<Bloom> {
    let most = rate * FLOOR_SHARE / FLOOR_PER_ITEM;
    if before.saturating_add(capacity) as f64 > most {
        return Err(Error::InvalidSetting(format!(
            "at a rate of {rate:e} the hash allows a scalable filter room for {most:.0} items at most; \
             ask for a higher rate"
        )));
    }
    let first = rate * (1.0 - FLOOR_SHARE) * (1.0 - TIGHTENING);
    let of_series = (0..place).fold(first, |rate, _| rate * TIGHTENING);
    Bloom::with_seed(capacity, of_series + capacity as f64 * FLOOR_PER_ITEM, seed)
}

impl Filter for Scalable {
    fn hasher(&self) -> &Hasher {
        self.chain.links[0].table.hasher()
    }

    #[inline]
    fn contains_digest(&self, digest: Digest) -> bool {
        self.chain.contains(digest)
    }

    fn contains_digests(&self, digests: &[Digest], answers: &mut [bool]) {
        self.chain.contains_each(digests, answers);
    }

    fn size_in_bytes(&self) -> usize {
        self.chain.size_in_bytes()
    }

    fn false_positive_rate(&self) -> f64 {
        self.chain.rate()
    }
}

impl Insert for Scalable {
    /// Refuses only when a further filter would not fit in memory, or would take the capacity
    /// past the rate times 2^57, where the hash can no longer promise it.
    fn insert_digest(&mut self, digest: Digest) -> Result<()> {
        self.insert_digest_growing_by(digest, 2).map(drop)
    }

    fn insert_digests(&mut self, digests: &[Digest]) -> Result<()> {
        let mut known = [false; GROUP];
        for digests in digests.chunks(GROUP) {
            // This also brings every block that the inserts will read into the cache.
            self.chain.contains_each(digests, &mut known[..digests.len()]);
            let mut fresh = digests.iter().zip(&known).filter(|(_, known)| !**known);
            fresh.try_for_each(|(&digest, _)| self.insert_digest(digest))?;
        }
        Ok(())
    }
}

impl Stored for Scalable {
    const KIND: &'static str = "scalable";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.f64(self.rate);
        self.chain.write(writer);
    }

    fn read_fields(reader: &mut Reader<'_>) -> Result<Self> {
        let filter = Self { rate: reader.f64()?, chain: Chain::read(reader)? };
        // The next filter is sized from the last one's capacity, so that must fit its table.
        let is_possible =
            |link: &Bloom| (1..=64 * Filter::size_in_bytes(link) as u64).contains(&link.capacity());
        let is_sound = filter.rate > 0.0 && filter.rate < 1.0 && filter.chain.tables().all(is_possible);
        reader.check(is_sound, "the filter's rate or capacity is impossible")?;
        Ok(filter)
    }
}

impl Table for Bloom {
    #[inline]
    fn contains(&self, digest: Digest) -> bool {
        self.contains_digest(digest)
    }

    #[inline]
    fn insert(&mut self, digest: Digest) {
        self.insert_digest(digest).expect("a Bloom filter refuses nothing");
    }

    fn contains_each(&self, digests: &[Digest], answers: &mut [bool]) {
        self.contains_digests(digests, answers);
    }

    fn rate(&self) -> f64 {
        self.false_positive_rate()
    }

    fn size_in_bytes(&self) -> usize {
        Filter::size_in_bytes(self)
    }

    fn write(&self, writer: &mut Writer<'_>) {
        self.write_fields(writer);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self> {
        Self::read_fields(reader)
    }
}
