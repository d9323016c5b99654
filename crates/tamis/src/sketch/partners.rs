use std::cmp::Reverse;

use super::estimate::largest;
use super::parts::{PRECISIONS, Registers, Roster, RosterValue};
use super::{Estimate, Heavy, Sketch};
use crate::file::{Reader, Stored, Writer};
use crate::hash::GROUP;
use crate::merge::check_mergeable;
use crate::{Digest, Hasher, Item, Merge, Result, Seed};

const FIRST_PRECISION: u32 = 14;
/// The counters share this many bytes for each unit of capacity, and [`SPARE_BYTES`] besides.
const COUNTER_BYTES_EACH: usize = 1024;
const SPARE_BYTES: usize = 4 << FIRST_PRECISION;
/// A threshold that lets every pair in.
const OPEN: u64 = u64::MAX;

/// Finds the items with the most distinct partners: the source that reaches many hosts, the
/// account that pays many others. Repeating a pair changes nothing.
///
/// Each pair draws a lot from its hash. The items with the lowest lots are held, and each counts
/// its partners in a HyperLogLog. Every item is held up to twice the capacity; past that, one with
/// `d` of the `D` distinct pairs is missed with probability at most about e^(-capacity d / D), and
/// its count omits the few partners that came before it was taken in. Counts are all but exact to
/// 4,096 and then have a standard error of 0.8%. If so many items have so many partners that
/// memory runs out, all counters coarsen, at worst to 4.6%.
///
/// ```
/// use tamis::sketch::Partners;
///
/// let mut reach = Partners::new(1000)?;
/// for port in 0..500 {
///     reach.insert("scanner", port);
///     reach.insert("browser", 443);
/// }
/// assert_eq!(reach.top(1)[0].item, b"scanner");
/// assert_eq!(reach.estimate("browser").value, 1.0);
/// # Ok::<(), tamis::Error>(())
/// ```
#[derive(Clone)]
pub struct Partners {
    hasher: Hasher,
    /// An item is taken in by a pair whose lot is below this.
    threshold: u64,
    precision: u32,
    counter_bytes: usize,
    roster: Roster<Degree>,
}

crate::brief_debug!(Partners: threshold, precision, counter_bytes);

#[derive(Clone, Debug)]
struct Degree {
    lowest_lot: u64,
    /// The threshold when the item was taken in. Every pair that was missed drew above it.
    threshold: u64,
    counter: Registers,
}

impl Degree {
    fn new(threshold: u64, precision: u32) -> Self {
        Self { lowest_lot: OPEN, threshold, counter: Registers::new(precision) }
    }

    fn insert(&mut self, pair: Digest) {
        self.lowest_lot = self.lowest_lot.min(pair.high());
        self.counter.insert(pair.low());
    }

    fn estimate(&self) -> Estimate {
        let seen = self.counter.estimate();
        // The longest run of losing lots that has one chance in 400.
        let missed = -6.0 / (-(self.threshold.max(1) as f64) / OPEN as f64).ln_1p();
        Estimate { upper: seen.upper + missed.floor(), ..seen }
    }
}

impl Partners {
    /// An empty sketch with a random seed, for a capacity of up to 2^22. Memory is taken as items come.
    pub fn new(capacity: usize) -> Result<Self> {
        Self::with_seed(capacity, Seed::random())
    }

    /// As [`Self::new`], with a seed that other sketches may share.
    pub fn with_seed(capacity: usize, seed: Seed) -> Result<Self> {
        let (hasher, roster) = (Hasher::new(seed), Roster::new(capacity)?);
        Ok(Self { hasher, threshold: OPEN, precision: FIRST_PRECISION, counter_bytes: 0, roster })
    }

    /// The largest capacity that stays within `bytes` whatever the items.
    #[doc(hidden)]
    pub fn capacity_within(bytes: usize) -> usize {
        bytes.saturating_sub(SPARE_BYTES) / (Roster::<Degree>::MOST_BYTES_EACH + COUNTER_BYTES_EACH)
    }

    /// The number of items that it keeps at least.
    pub fn capacity(&self) -> usize {
        self.roster.capacity()
    }

    /// The hash that makes this sketch's digests.
    pub fn hasher(&self) -> &Hasher {
        &self.hasher
    }

    /// Records that `item` met `partner`.
    pub fn insert(&mut self, item: impl AsRef<[u8]>, partner: impl Item) {
        self.insert_digest(self.hasher.digest(item.as_ref()), item.as_ref(), self.hasher.digest(partner));
    }

    /// Records that each item met its partner.
    ///
    /// # Panics
    /// If the slices differ in length.
    pub fn insert_batch<I: Item + AsRef<[u8]>, P: Item>(&mut self, items: &[I], partners: &[P]) {
        assert_eq!(items.len(), partners.len(), "one partner for each item");
        let mut of_partners = [Digest::default(); GROUP];
        self.hasher.clone().for_each_group(items, |offset, digests| {
            let of_partners = &mut of_partners[..digests.len()];
            self.hasher.digest_batch(&partners[offset..][..digests.len()], of_partners);
            for ((&digest, item), &partner) in digests.iter().zip(&items[offset..]).zip(&*of_partners) {
                self.insert_digest(digest, item.as_ref(), partner);
            }
        });
    }

    /// Records that `item`, whose digest is already known, met the partner with that digest.
    pub fn insert_digest(&mut self, digest: Digest, item: &[u8], partner: Digest) {
        // Remixing one side keeps (a, b) apart from (b, a), and (a, a) from (b, b).
        let pair = Digest::from(u128::from(digest.remix(0)) ^ u128::from(partner)).remix(1);
        if let Some(degree) = self.roster.revisit(digest, item) {
            self.counter_bytes -= degree.counter.size_in_bytes();
            degree.insert(pair);
            self.counter_bytes += degree.counter.size_in_bytes();
        } else if pair.high() < self.threshold {
            let mut degree = Degree::new(self.threshold, self.precision);
            degree.insert(pair);
            self.counter_bytes += degree.counter.size_in_bytes();
            self.roster.push(digest, item, degree);
        }
        if self.roster.is_overfull() || self.counter_bytes > self.most_counter_bytes() {
            self.shrink();
        }
    }

    /// The number of distinct partners of `item`, whether or not it is held.
    pub fn estimate(&self, item: impl AsRef<[u8]>) -> Estimate {
        let unheld = Degree::new(self.threshold, self.precision);
        self.roster.get(self.hasher.digest(item.as_ref())).unwrap_or(&unheld).estimate()
    }

    /// The `k` items with the most partners, most first.
    pub fn top(&self, k: usize) -> Vec<Heavy<'_, f64>> {
        largest(self.roster.entries().iter().map(|entry| self.roster.heavy(entry, entry.value.estimate())), k)
    }

    fn most_counter_bytes(&self) -> usize {
        self.capacity().saturating_mul(COUNTER_BYTES_EACH).saturating_add(SPARE_BYTES)
    }

    /// Brings the items and their counters back within bounds.
    #[cold]
    fn shrink(&mut self) {
        if self.roster.is_overfull() {
            let Reverse(lot) = self.roster.drop_smallest(|degree| Reverse(degree.lowest_lot));
            self.threshold = self.threshold.min(lot);
        }
        loop {
            self.counter_bytes = 0;
            for degree in self.roster.values_mut() {
                degree.counter.lower_precision(self.precision);
                self.counter_bytes += degree.counter.size_in_bytes();
            }
            if self.counter_bytes <= self.most_counter_bytes() {
                return;
            }
            self.precision -= 1;
        }
    }
}

impl Sketch for Partners {
    fn clear(&mut self) {
        (self.threshold, self.precision, self.counter_bytes) = (OPEN, FIRST_PRECISION, 0);
        self.roster.clear();
    }

    fn size_in_bytes(&self) -> usize {
        self.roster.size_in_bytes() + self.counter_bytes
    }
}

impl Merge for Partners {
    fn merge(&mut self, other: &Self) -> Result<()> {
        check_mergeable(&self.hasher, &other.hasher, self.capacity() == other.capacity())?;
        self.precision = self.precision.min(other.precision);
        let unheld_here = Degree::new(self.threshold, self.precision);
        let unheld_there = Degree::new(other.threshold, self.precision);
        let join = |ours: &mut Degree, theirs: Option<&Degree>| {
            let theirs = theirs.unwrap_or(&unheld_there);
            ours.lowest_lot = ours.lowest_lot.min(theirs.lowest_lot);
            ours.threshold = ours.threshold.min(theirs.threshold);
            ours.counter.merge(&theirs.counter);
        };
        self.roster.merge(&other.roster, || unheld_here.clone(), join);
        self.threshold = self.threshold.min(other.threshold);
        self.shrink();
        Ok(())
    }
}

impl RosterValue for Degree {
    fn write(&self, writer: &mut Writer<'_>) {
        writer.u64(self.lowest_lot);
        writer.u64(self.threshold);
        self.counter.write(writer);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self> {
        Ok(Self { lowest_lot: reader.u64()?, threshold: reader.u64()?, counter: Registers::read(reader)? })
    }
}

impl Stored for Partners {
    const KIND: &'static str = "partners";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.seed(self.hasher.seed());
        writer.u64(self.threshold);
        writer.u64(self.precision.into());
        self.roster.write(writer);
    }

    fn read_fields(reader: &mut Reader<'_>) -> Result<Self> {
        let (hasher, threshold, precision) = (Hasher::new(reader.seed()?), reader.u64()?, reader.usize()?);
        let is_sound = (*PRECISIONS.start()..=FIRST_PRECISION as usize).contains(&precision);
        reader.check(is_sound, "a precision is impossible")?;
        let (precision, roster) = (precision as u32, Roster::read(reader)?);
        let mut sketch = Self { hasher, threshold, precision, counter_bytes: 0, roster };
        sketch.shrink();
        Ok(sketch)
    }
}
