use crate::file::{Reader, Stored, Writer};
use crate::filter::parts::{Counters, probes, read_probes};
use crate::merge::check_mergeable;
use crate::sketch::check_fraction;
use crate::{Digest, Hasher, Item, Merge, Result, Seed};

const COUNTER_BITS: u32 = 4;
const MODULUS: u64 = 1 << COUNTER_BITS;

/// Reconciliation by counting Bloom filters (Guo and Li), in one message each way. It errs in both
/// directions and is large, so choose it only where a second message cannot be had.
///
/// Each side fills a filter, sends it, and subtracts the other's. Its own items whose counters are
/// all other than zero are taken to be the ones that the other lacks. A common item is wrongly
/// taken when differences cover its counters; a real one is missed when the other side's
/// differences cancel one of its counters. The counters have four bits and wrap, since subtraction
/// undoes that, so the size depends on the difference and not on the sets.
///
/// ```
/// use tamis::Seed;
/// use tamis::sync::CountingDifference;
///
/// let mut ours = CountingDifference::with_seed(10, 1e-6, 0.01, Seed::from_bytes([7; 16]))?;
/// let mut theirs = ours.clone();
/// ours.insert_batch(&["a", "b"]);
/// theirs.insert_batch(&["b", "c"]);
/// ours.subtract(&theirs)?;
/// assert!(ours.differs("a") && !ours.differs("b"));
/// # Ok::<(), tamis::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct CountingDifference {
    hasher: Hasher,
    probes: u64,
    counters: Counters,
}

impl CountingDifference {
    /// An empty filter with a random seed. While the sets differ in at most `difference` items, a
    /// common item is taken to differ at most at `rate`, and a differing one is missed with a
    /// chance of at most `miss`.
    pub fn new(difference: u64, rate: f64, miss: f64) -> Result<Self> {
        Self::with_seed(difference, rate, miss, Seed::random())
    }

    /// As [`Self::new`], with a seed that other filters may share.
    pub fn with_seed(difference: u64, rate: f64, miss: f64, seed: Seed) -> Result<Self> {
        check_fraction("a rate", rate)?;
        check_fraction("a chance of missing", miss)?;
        let shape = |probes: u64| {
            // Either error needs counters that other differences have touched: all, or any one.
            let most_load = rate.powf(1.0 / probes as f64).min(miss / probes as f64);
            ((difference.max(1) as f64 * probes as f64 / most_load).ceil() as u64, probes)
        };
        let (counters, probes) = (1..=32).map(shape).min().expect("there are shapes");
        Ok(Self { hasher: Hasher::new(seed), probes, counters: Counters::new(counters, COUNTER_BITS)? })
    }

    /// The counters that each item has.
    pub fn probes(&self) -> u64 {
        self.probes
    }

    /// The number of counters.
    #[doc(hidden)]
    pub fn counters(&self) -> usize {
        self.counters.len()
    }

    /// The memory that the counters take.
    pub fn size_in_bytes(&self) -> usize {
        self.counters.size_in_bytes()
    }

    /// Adds `item`, which must not be there already.
    pub fn insert(&mut self, item: impl Item) {
        self.insert_digest(self.hasher.digest(item));
    }

    /// Adds each item.
    pub fn insert_batch<I: Item>(&mut self, items: &[I]) {
        let hasher = self.hasher.clone();
        hasher.for_each_group(items, |_, digests| {
            digests.iter().for_each(|&digest| self.insert_digest(digest))
        });
    }

    /// Takes the other side's items away, leaving the difference.
    pub fn subtract(&mut self, other: &Self) -> Result<()> {
        self.combine(other, MODULUS - 1)
    }

    /// After [`Self::subtract`], whether one of our own items seems to be missing from the other side.
    pub fn differs(&self, item: impl Item) -> bool {
        probes(self.hasher.digest(item), self.probes, self.counters())
            .all(|index| self.counters.get(index) != 0)
    }

    /// After [`Self::subtract`], the chance that a common item is taken to differ.
    pub fn false_positive_rate(&self) -> f64 {
        self.counters.fill().powi(self.probes as i32)
    }

    fn insert_digest(&mut self, digest: Digest) {
        probes(digest, self.probes, self.counters()).for_each(|index| self.add(index, 1));
    }

    fn add(&mut self, index: usize, amount: u64) {
        self.counters.set(index, (self.counters.get(index) + amount) % MODULUS);
    }

    fn combine(&mut self, other: &Self, factor: u64) -> Result<()> {
        let same_shape = (self.probes, self.counters()) == (other.probes, other.counters());
        check_mergeable(&self.hasher, &other.hasher, same_shape)?;
        other.counters.iter().enumerate().for_each(|(index, count)| self.add(index, factor * count));
        Ok(())
    }
}

impl Merge for CountingDifference {
    /// Inserts every item of `other`. The two must have no item in common.
    fn merge(&mut self, other: &Self) -> Result<()> {
        self.combine(other, 1)
    }
}

impl Stored for CountingDifference {
    const KIND: &'static str = "counting-difference";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.seed(self.hasher.seed());
        writer.u64(self.probes);
        self.counters.write(writer);
    }

    fn read_fields(reader: &mut Reader<'_>) -> Result<Self> {
        let (hasher, probes, counters) =
            (Hasher::new(reader.seed()?), read_probes(reader)?, Counters::read(reader)?);
        reader.check(counters.width() == COUNTER_BITS, "the counters' width is impossible")?;
        Ok(Self { hasher, probes, counters })
    }
}
