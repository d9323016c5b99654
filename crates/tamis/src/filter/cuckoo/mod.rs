//! The cuckoo filter of fixed capacity.

pub(super) mod table;

use self::table::Table;
use super::batch::Hashed;
use super::buckets::Buckets;
use super::{COLLISION_RATE, Filter, Insert, Remove, batch, packed, usable_rate};
use crate::arch::vectorized;
use crate::file::{Reader, Stored, Writer};
use crate::{Digest, Error, Hasher, Item, Result, Seed};

const BUCKET_SIZE: usize = 4;
const LOAD: f64 = 0.95;
/// Narrower fingerprints give an item too few second buckets for a large table to fill.
pub(super) const NARROWEST: u32 = 8;
/// The moves that an insert considers before it refuses.
pub(super) const MOST_MOVES: usize = 4096;

/// A filter of fixed capacity that can remove. Choose it when you know how many items it will hold.
///
/// An item is a fingerprint in one of two buckets of four (Fan, Andersen, Kaminsky and
/// Mitzenmacher). The table may have any size, and a large one is 95% full at its capacity, which
/// costs about (log2(1/rate) + 3) / 0.95 bits an item. The rate holds up to the capacity. A little
/// past it, inserts fail with [`Error::Full`] and the filter keeps what it had.
///
/// Each insert stores a copy and each removal takes one. Copies of an item share its eight slots,
/// so a ninth is refused, and many repeated items fill the filter early.
///
/// ```
/// use tamis::filter::Cuckoo;
/// use tamis::prelude::*;
///
/// let mut blocked = Cuckoo::new(1_000, 1e-9)?;
/// blocked.insert("bad.example")?;
/// assert!(blocked.contains("bad.example"));
/// assert!(blocked.remove("bad.example"));
/// assert!(!blocked.contains("bad.example"));
/// # Ok::<(), tamis::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Cuckoo {
    hasher: Hasher,
    capacity: u64,
    len: u64,
    table: Table,
}

impl Cuckoo {
    /// An empty filter that holds `capacity` items at `rate`, with a random seed.
    pub fn new(capacity: u64, rate: f64) -> Result<Self> {
        Self::with_seed(capacity, rate, Seed::random())
    }

    /// As [`Self::new`], with a seed that other filters may share.
    pub fn with_seed(capacity: u64, rate: f64, seed: Seed) -> Result<Self> {
        let (buckets, width) = shape(capacity.max(1) as f64, usable_rate(capacity, rate)?);
        let table = Table(Buckets::new(buckets, BUCKET_SIZE, width)?);
        Ok(Self::from_table(Hasher::new(seed), capacity, 0, table))
    }

    pub(super) fn from_table(hasher: Hasher, capacity: u64, len: u64, table: Table) -> Self {
        Self { hasher, capacity, len, table }
    }

    /// The number of items up to which the rate holds.
    pub fn capacity(&self) -> u64 {
        self.capacity
    }

    /// The number of items held, copies included.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Whether no item is held.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The slots of the table.
    #[doc(hidden)]
    pub fn slots(&self) -> u64 {
        self.table.0.layout.slots() as u64
    }

    /// The share of the table's slots that are in use.
    pub fn occupancy(&self) -> f64 {
        self.len as f64 / self.slots() as f64
    }

    /// Counts the slots in use, and takes that for the number of items. A stranger's file may state
    /// fewer, and so a lower [rate](Filter::false_positive_rate) than it has.
    #[doc(hidden)]
    pub fn recount(&mut self) {
        let Buckets { layout, bytes } = &self.table.0;
        self.len = (0..layout.slots())
            .filter(|slot| layout.entry(bytes, slot * layout.width as usize) != 0)
            .count() as u64;
    }

    #[inline(always)]
    fn prefetch(&self, digest: Digest) {
        self.table.view().fetch(digest);
    }
}

/// The buckets and fingerprint width of the smallest table for `items` at `rate`.
fn shape(items: f64, rate: f64) -> (usize, u32) {
    // Small tables fill less evenly, and need room to spare.
    let slots = (items / LOAD).max(items / 0.97 + 3.0 * items.sqrt() + 16.0);
    let buckets = |width| (slots / BUCKET_SIZE as f64).max(2.0 * items / rate / packed::mask(width) as f64);
    (NARROWEST..=packed::WIDEST)
        .map(|width| (buckets(width).ceil() as usize, width))
        .min_by_key(|&(buckets, width)| buckets as u128 * u128::from(width))
        .expect("there is at least one width")
}

impl Filter for Cuckoo {
    fn hasher(&self) -> &Hasher {
        &self.hasher
    }

    #[inline(always)]
    fn contains_digest(&self, digest: Digest) -> bool {
        self.table.view().contains(digest)
    }

    fn contains_digests(&self, digests: &[Digest], answers: &mut [bool]) {
        self.table.view().contains_each(digests, answers);
    }

    #[inline]
    fn contains(&self, item: impl Item) -> bool {
        vectorized(
            #[inline(always)]
            || self.contains_digest(self.hasher.digest(item)),
        )
    }

    fn contains_batch<I: Item>(&self, items: &[I], answers: &mut [bool]) {
        self.table.view().contains_each(&Hashed(&self.hasher, items), answers);
    }

    fn size_in_bytes(&self) -> usize {
        self.table.0.bytes.len()
    }

    fn false_positive_rate(&self) -> f64 {
        (self.table.rate(self.len) + self.len as f64 * COLLISION_RATE).min(1.0)
    }
}

impl Insert for Cuckoo {
    #[inline]
    fn insert_digest(&mut self, digest: Digest) -> Result<()> {
        if !self.table.insert(digest, MOST_MOVES) {
            return Err(Error::Full);
        }
        self.len += 1;
        Ok(())
    }

    fn insert_digests(&mut self, digests: &[Digest]) -> Result<()> {
        batch::try_change(self, digests, Self::prefetch, Self::insert_digest)
    }
}

impl Remove for Cuckoo {
    #[inline]
    fn remove_digest(&mut self, digest: Digest) -> bool {
        let was_found = self.table.remove(digest);
        self.len = self.len.saturating_sub(was_found.into());
        was_found
    }

    fn remove_digests(&mut self, digests: &[Digest], found: &mut [bool]) {
        batch::remove(self, digests, found, Self::prefetch, Self::remove_digest);
    }
}

impl Stored for Cuckoo {
    const KIND: &'static str = "cuckoo";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.seed(self.hasher.seed());
        writer.u64(self.capacity);
        writer.u64(self.len);
        self.table.0.write(writer);
    }

    fn read_fields(reader: &mut Reader<'_>) -> Result<Self> {
        let (hasher, capacity, len) = (Hasher::new(reader.seed()?), reader.u64()?, reader.u64()?);
        let table = Table(Buckets::read(reader)?);
        reader.check(len <= table.0.layout.slots() as u64, "it counts more items than it has slots")?;
        Ok(Self::from_table(hasher, capacity, len, table))
    }
}
