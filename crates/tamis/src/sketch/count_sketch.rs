use super::parts::{Grid, check_count, check_fraction};
use super::{Estimate, Observe, Sketch, Weigh};
use crate::file::{Reader, Stored, Writer};
use crate::merge::check_mergeable;
use crate::{Digest, Error, Hasher, Item, Merge, Result, Seed};

const MOST_ROWS: usize = Grid::<i64>::MOST_ROWS - 1;
/// A row errs by more than three of its standard deviations at most this often (Chebyshev).
const ROW_FAILURE: f64 = 1.0 / 9.0;

/// Counts each item without bias, and takes negative weights. Choose it over
/// [`CountMin`](super::CountMin) for differences between streams, or when many light items make
/// up most of the total.
///
/// An item adds to or takes from one counter in each row, and its count is their median (Charikar,
/// Chen and Farach-Colton). The error is in proportion to the stream's norm, the root of the sum
/// of the squared counts, rather than to its total. Counters have 64 bits and saturate.
///
/// ```
/// use tamis::prelude::*;
/// use tamis::sketch::CountSketch;
///
/// let mut open = CountSketch::new(0.05, 0.01)?;
/// open.add("192.0.2.7", 5);
/// open.add("192.0.2.7", -2);
/// assert_eq!(open.count("192.0.2.7"), 3);
/// # Ok::<(), tamis::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct CountSketch {
    hasher: Hasher,
    grid: Grid<i64>,
}

impl CountSketch {
    /// An empty sketch with a random seed. A count is off by more than `error` times the norm
    /// with probability at most `failure`.
    pub fn new(error: f64, failure: f64) -> Result<Self> {
        Self::with_seed(error, failure, Seed::random())
    }

    /// As [`Self::new`], with a seed that other sketches may share.
    pub fn with_seed(error: f64, failure: f64, seed: Seed) -> Result<Self> {
        check_fraction("an error", error)?;
        check_fraction("a chance of failure", failure)?;
        let depth = (1..=MOST_ROWS).step_by(2).find(|&depth| median_failure(depth) <= failure);
        let too_sure = || Error::InvalidSetting("a chance of failure must be 1e-14 or more".into());
        Self::with_shape(
            (1.0 / (ROW_FAILURE * error * error)).ceil() as usize,
            depth.ok_or_else(too_sure)?,
            seed,
        )
    }

    /// An empty sketch of `depth` rows of `width` counters. The depth is odd, and at most 63.
    pub fn with_shape(width: usize, depth: usize, seed: Seed) -> Result<Self> {
        check_count("a depth", depth, 1..=MOST_ROWS)?;
        if depth.is_multiple_of(2) {
            return Err(Error::InvalidSetting(format!("a median needs an odd depth, not {depth}")));
        }
        Ok(Self { hasher: Hasher::new(seed), grid: Grid::new(width, depth)? })
    }

    /// The counters in a row.
    pub fn width(&self) -> usize {
        self.grid.width()
    }

    /// The number of rows.
    pub fn depth(&self) -> usize {
        self.grid.depth()
    }

    /// The count of `item` without bounds, from one counter a row.
    pub fn count(&self, item: impl Item) -> i64 {
        self.count_digest(self.hasher.digest(item))
    }

    /// As [`Self::count`], for the item with this digest.
    pub(crate) fn count_digest(&self, digest: Digest) -> i64 {
        let mut votes = [0; MOST_ROWS];
        let votes = &mut votes[..self.depth()];
        for ((vote, counter), sign) in votes.iter_mut().zip(self.grid.of(digest)).zip(signs(digest)) {
            *vote = counter.saturating_mul(sign);
        }
        *votes.select_nth_unstable(votes.len() / 2).1
    }

    /// The count of `item`. Its bounds need the norm, which reads every counter, so ask for many
    /// items with [`Self::estimate_batch`].
    pub fn estimate(&self, item: impl Item) -> Estimate<i64> {
        let mut estimate = [Estimate::default()];
        self.estimate_batch(&[item], &mut estimate);
        estimate[0]
    }

    /// The count of each item.
    ///
    /// # Panics
    /// If the slices differ in length.
    pub fn estimate_batch<I: Item>(&self, items: &[I], estimates: &mut [Estimate<i64>]) {
        assert_eq!(items.len(), estimates.len(), "one estimate for each item");
        // The deviations within which the median of 1, 3, 5 or more rows falls 99 times in 100.
        let deviations = [10.0, 4.2, 3.1].get(self.depth() / 2).unwrap_or(&3.0);
        let slack = (deviations * (self.second_moment().value / self.width() as f64).sqrt()) as i64;
        self.hasher.for_each_group(items, |offset, digests| {
            for (estimate, &digest) in estimates[offset..].iter_mut().zip(digests) {
                let value = self.count_digest(digest);
                *estimate = Estimate {
                    value,
                    lower: value.saturating_sub(slack),
                    upper: value.saturating_add(slack),
                };
            }
        });
    }

    /// The sum of the squared counts (Alon, Matias and Szegedy). This reads every counter.
    pub fn second_moment(&self) -> Estimate {
        let of_row = |row: &[i64]| row.iter().map(|&counter| (counter as f64).powi(2)).sum();
        let mut rows: Vec<f64> = self.grid.cells.chunks(self.width()).map(of_row).collect();
        let value = *rows.select_nth_unstable_by(self.depth() / 2, f64::total_cmp).1;
        Estimate::around(value, value * (2.0 / self.width() as f64).sqrt()).map(|sum| sum.max(0.0))
    }

    /// Takes `other`'s stream away, leaving a sketch of each item's change.
    pub fn subtract(&mut self, other: &Self) -> Result<()> {
        self.combine(other, i64::saturating_sub)
    }

    fn combine(&mut self, other: &Self, combine: impl Fn(i64, i64) -> i64) -> Result<()> {
        check_mergeable(&self.hasher, &other.hasher, self.grid.shape() == other.grid.shape())?;
        self.grid.combine(&other.grid, combine);
        Ok(())
    }
}

/// An item's sign in each row.
#[inline(always)]
fn signs(digest: Digest) -> impl Iterator<Item = i64> {
    let bits = digest.remix(0).high();
    (0..).map(move |row| 1 - 2 * (bits >> (row & 63) & 1) as i64)
}

/// The chance that most of `depth` rows fail.
fn median_failure(depth: usize) -> f64 {
    let mut exactly = (1.0 - ROW_FAILURE).powi(depth as i32);
    let mut most = 0.0;
    for failed in 1..=depth {
        exactly *= (depth + 1 - failed) as f64 / failed as f64 * ROW_FAILURE / (1.0 - ROW_FAILURE);
        most += if 2 * failed > depth { exactly } else { 0.0 };
    }
    most
}

impl Sketch for CountSketch {
    fn clear(&mut self) {
        self.grid.cells.fill(0);
    }

    fn size_in_bytes(&self) -> usize {
        size_of_val(&*self.grid.cells)
    }
}

impl Observe for CountSketch {
    fn hasher(&self) -> &Hasher {
        &self.hasher
    }

    fn insert_digests(&mut self, digests: &[Digest]) {
        digests.iter().for_each(|&digest| self.add_digest(digest, 1));
    }
}

impl Weigh for CountSketch {
    type Weight = i64;

    #[inline]
    fn add_digest(&mut self, digest: Digest, weight: i64) {
        let weight = weight.max(-i64::MAX);
        for (counter, sign) in self.grid.of_mut(digest).zip(signs(digest)) {
            *counter = counter.saturating_add(sign * weight);
        }
    }
}

impl Merge for CountSketch {
    fn merge(&mut self, other: &Self) -> Result<()> {
        self.combine(other, i64::saturating_add)
    }
}

impl Stored for CountSketch {
    const KIND: &'static str = "count-sketch";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.seed(self.hasher.seed());
        self.grid.write(writer);
    }

    fn read_fields(reader: &mut Reader<'_>) -> Result<Self> {
        let sketch = Self { hasher: Hasher::new(reader.seed()?), grid: Grid::read(reader)? };
        reader.check(sketch.depth() % 2 == 1, "the sketch's depth is even")?;
        Ok(sketch)
    }
}
