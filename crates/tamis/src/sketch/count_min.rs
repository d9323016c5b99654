use std::f64::consts::E;

use super::parts::{Columns, Grid, check_fraction};
use super::{Estimate, Observe, Sketch, Weigh};
use crate::arch::vectorized;
use crate::file::{Reader, Stored, Writer};
use crate::merge::check_mergeable;
use crate::{Digest, Error, Hasher, Item, Merge, Result, Seed};

/// Counts how often each item was seen, never too low. It cannot list items; for that, choose
/// [`SpaceSaving`](super::SpaceSaving).
///
/// An item adds to one counter in each row, and its count is the least of them (Cormode and
/// Muthukrishnan). That is too high by more than e / width of the total with probability at most
/// e^-depth. Counters have 64 bits and saturate.
///
/// ```
/// use tamis::prelude::*;
/// use tamis::sketch::CountMin;
///
/// let mut bytes = CountMin::new(0.001, 0.01)?.conservative();
/// bytes.add("192.0.2.7", 1500);
/// bytes.add("192.0.2.7", 40);
/// assert_eq!(bytes.estimate("192.0.2.7").value, 1540);
/// # Ok::<(), tamis::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct CountMin {
    hasher: Hasher,
    is_conservative: bool,
    /// No counter is above this.
    total: u64,
    grid: Grid<u64>,
}

impl CountMin {
    /// An empty sketch with a random seed. A count exceeds the truth by more than `error` times
    /// the total with probability at most `failure`.
    pub fn new(error: f64, failure: f64) -> Result<Self> {
        Self::with_seed(error, failure, Seed::random())
    }

    /// As [`Self::new`], with a seed that other sketches may share.
    pub fn with_seed(error: f64, failure: f64, seed: Seed) -> Result<Self> {
        check_fraction("an error", error)?;
        check_fraction("a chance of failure", failure)?;
        Self::with_shape((E / error).ceil() as usize, (-failure.ln()).ceil() as usize, seed)
    }

    /// An empty sketch of `depth` rows, at most 64, of `width` counters.
    pub fn with_shape(width: usize, depth: usize, seed: Seed) -> Result<Self> {
        Ok(Self {
            hasher: Hasher::new(seed),
            is_conservative: false,
            total: 0,
            grid: Grid::new(width, depth)?,
        })
    }

    /// Makes an item raise its counters only as far as its new count (Estan and Varghese). Counts
    /// are closer and still never too low; updates are slower, and depend on the order of items.
    #[must_use]
    pub fn conservative(self) -> Self {
        Self { is_conservative: true, ..self }
    }

    /// Whether updates are [conservative](Self::conservative).
    pub fn is_conservative(&self) -> bool {
        self.is_conservative
    }

    /// The counters in a row.
    pub fn width(&self) -> usize {
        self.grid.width()
    }

    /// The number of rows.
    pub fn depth(&self) -> usize {
        self.grid.depth()
    }

    /// The sum of all weights.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// The count of `item`. The upper bound is the count itself, and is certain.
    pub fn estimate(&self, item: impl Item) -> Estimate<u64> {
        self.estimate_digest(self.hasher.digest(item))
    }

    /// The count of the item with this digest.
    pub fn estimate_digest(&self, digest: Digest) -> Estimate<u64> {
        self.bounded(digest, self.slack())
    }

    /// The count of each item.
    ///
    /// # Panics
    /// If the slices differ in length.
    pub fn estimate_batch<I: Item>(&self, items: &[I], estimates: &mut [Estimate<u64>]) {
        assert_eq!(items.len(), estimates.len(), "one estimate for each item");
        let slack = self.slack();
        self.hasher.for_each_group(items, |offset, digests| {
            for (estimate, &digest) in estimates[offset..].iter_mut().zip(digests) {
                *estimate = self.bounded(digest, slack);
            }
        });
    }

    /// Merges `other` as if its stream had come `times` times.
    #[doc(hidden)]
    pub fn merge_times(&mut self, other: &Self, times: u64) -> Result<()> {
        let same_shape =
            (self.grid.shape(), self.is_conservative) == (other.grid.shape(), other.is_conservative);
        check_mergeable(&self.hasher, &other.hasher, same_shape)?;
        let sum = |ours: u64, theirs: u64| ours.saturating_add(theirs.saturating_mul(times));
        self.grid.combine(&other.grid, sum);
        self.total = sum(self.total, other.total);
        Ok(())
    }

    /// Takes away `other`'s stream `times` times. It must be part of this one: a counter that would
    /// fall below zero is refused, as are conservative sketches, whose counters are not sums.
    #[doc(hidden)]
    pub fn subtract_times(&mut self, other: &Self, times: u64) -> Result<()> {
        let are_sums = !self.is_conservative && !other.is_conservative;
        check_mergeable(&self.hasher, &other.hasher, are_sums && self.grid.shape() == other.grid.shape())?;
        let less = |ours: u64, theirs: u64| ours.checked_sub(theirs.checked_mul(times)?);
        let mut pairs = self.grid.cells.iter().zip(other.grid.cells.iter());
        let total = less(self.total, other.total)
            .filter(|&total| {
                pairs.all(|(&ours, &theirs)| less(ours, theirs).is_some_and(|left| left <= total))
            })
            .ok_or_else(|| Error::InvalidSetting("that would take away more than was counted".into()))?;
        self.grid.combine(&other.grid, |ours, theirs| ours - theirs * times);
        self.total = total;
        Ok(())
    }

    #[inline]
    fn least(&self, digest: Digest) -> u64 {
        self.grid.of(digest).fold(u64::MAX, u64::min)
    }

    fn bounded(&self, digest: Digest, slack: u64) -> Estimate<u64> {
        let value = self.least(digest);
        Estimate { value, lower: value.saturating_sub(slack), upper: value }
    }

    /// By Markov's inequality in each row. Fewer than five rows need more than e to reach 99%.
    fn slack(&self) -> u64 {
        let factor = [100.0, 10.0, 4.65, 3.17].get(self.depth() - 1).unwrap_or(&E);
        (factor * self.total as f64 / self.width() as f64) as u64
    }
}

/// Adds one for each digest. The rows, and four digests at a time, are unrolled.
#[inline(always)]
fn increment<const DEPTH: usize>(cells: &mut [u64], digests: &[Digest]) {
    let width = cells.len() / DEPTH;
    let mut rest = cells;
    let mut rows: [&mut [u64]; DEPTH] =
        std::array::from_fn(|_| rest.split_off_mut(..width).expect("the rows fill the cells"));
    let (fours, last) = digests.as_chunks::<4>();
    for four in fours {
        increment_rows(&mut rows, width, four);
    }
    increment_rows(&mut rows, width, last);
}

#[inline(always)]
fn increment_rows<const DEPTH: usize>(rows: &mut [&mut [u64]; DEPTH], width: usize, digests: &[Digest]) {
    for &digest in digests {
        let mut columns = Columns::of(digest);
        for row in &mut *rows {
            row[columns.next(width)] += 1;
        }
    }
}

impl Sketch for CountMin {
    fn clear(&mut self) {
        self.total = 0;
        self.grid.cells.fill(0);
    }

    fn size_in_bytes(&self) -> usize {
        size_of_val(&*self.grid.cells)
    }
}

impl Observe for CountMin {
    fn hasher(&self) -> &Hasher {
        &self.hasher
    }

    #[inline]
    fn insert_digest(&mut self, digest: Digest) {
        self.add_digest(digest, 1);
    }

    fn insert_digests(&mut self, digests: &[Digest]) {
        let depth = self.depth();
        // While the total fits, so does every counter.
        match self.total.checked_add(digests.len() as u64) {
            Some(total) if !self.is_conservative && (3..=7).contains(&depth) => {
                self.total = total;
                let cells = &mut *self.grid.cells;
                vectorized(
                    #[inline(always)]
                    move || match depth {
                        3 => increment::<3>(cells, digests),
                        4 => increment::<4>(cells, digests),
                        5 => increment::<5>(cells, digests),
                        6 => increment::<6>(cells, digests),
                        _ => increment::<7>(cells, digests),
                    },
                );
            }
            _ => digests.iter().for_each(|&digest| self.add_digest(digest, 1)),
        }
    }
}

impl Weigh for CountMin {
    type Weight = u64;

    #[inline]
    fn add_digest(&mut self, digest: Digest, weight: u64) {
        self.total = self.total.saturating_add(weight);
        if self.is_conservative {
            let count = self.least(digest).saturating_add(weight);
            self.grid.of_mut(digest).for_each(|counter| *counter = count.max(*counter));
        } else {
            self.grid.of_mut(digest).for_each(|counter| *counter = counter.saturating_add(weight));
        }
    }
}

impl Merge for CountMin {
    fn merge(&mut self, other: &Self) -> Result<()> {
        self.merge_times(other, 1)
    }
}

impl Stored for CountMin {
    const KIND: &'static str = "count-min";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.seed(self.hasher.seed());
        writer.u64(self.is_conservative.into());
        writer.u64(self.total);
        self.grid.write(writer);
    }

    fn read_fields(reader: &mut Reader<'_>) -> Result<Self> {
        let sketch = Self {
            hasher: Hasher::new(reader.seed()?),
            is_conservative: reader.u64()? != 0,
            total: reader.u64()?,
            grid: Grid::read(reader)?,
        };
        let is_sound = sketch.grid.cells.iter().all(|&counter| counter <= sketch.total);
        reader.check(is_sound, "a counter exceeds the total")?;
        Ok(sketch)
    }
}
