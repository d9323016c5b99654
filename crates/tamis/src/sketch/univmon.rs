use std::collections::HashMap;

use super::estimate::largest;
use super::parts::check_count;
use super::{CountSketch, Estimate, Heavy, Sketch, SpaceSaving, Track, Weigh};
use crate::file::{Reader, Stored, Writer};
use crate::merge::check_mergeable;
use crate::{Digest, Hasher, Merge, Result, Seed};

const MOST_LEVELS: usize = 64;
const DEPTH: usize = 5;
const COUNTERS_AN_ITEM: usize = 4;

/// Answers many questions from one summary: distinct items, entropy, moments, heavy items, and any
/// other sum over the items' counts. A sketch made for one question answers it better for its size.
///
/// Each level sees half of the items of the one above, and finds its heaviest with a
/// [`CountSketch`] (Liu, Manousis, Vorsanger, Sekar and Braverman); here a [`SpaceSaving`] names
/// the candidates and bounds their counts. Sums are unbiased while the distinct items are no more
/// than it was made for. Their standard error is about 1 / sqrt(capacity) of the sum; the bounds
/// come from the variance that the levels themselves show.
///
/// ```
/// use tamis::prelude::*;
/// use tamis::sketch::UnivMon;
///
/// let mut traffic = UnivMon::new(1000, 1_000_000)?;
/// traffic.insert_batch(&["a", "b", "a", "b"]);
/// assert_eq!(traffic.distinct().value, 2.0);
/// assert_eq!(traffic.entropy().value, 1.0);
/// assert_eq!(traffic.moment(2.0).value, 8.0);
/// # Ok::<(), tamis::Error>(())
/// ```
#[derive(Clone)]
pub struct UnivMon {
    levels: Vec<Level>,
}

crate::brief_debug!(UnivMon);

#[derive(Clone, Debug)]
struct Level {
    counts: CountSketch,
    candidates: SpaceSaving,
}

impl Level {
    fn heavy(&self) -> impl Iterator<Item = (Digest, Heavy<'_, u128>)> {
        self.candidates.held().map(|(digest, mut heavy)| {
            let count = self.counts.count_digest(digest).max(0) as u128;
            heavy.count.value = count.clamp(heavy.count.lower, heavy.count.upper);
            (digest, heavy)
        })
    }
}

/// The last level that sees this item, if there were no end to them.
#[inline]
fn deepest_level(digest: Digest) -> usize {
    digest.remix(1).high().leading_zeros() as usize
}

impl UnivMon {
    /// An empty sketch with a random seed, which keeps `capacity` items at each level, for streams
    /// of up to `most_distinct` distinct items.
    pub fn new(capacity: usize, most_distinct: u64) -> Result<Self> {
        Self::with_seed(capacity, most_distinct, Seed::random())
    }

    /// As [`Self::new`], with a seed that other sketches may share.
    pub fn with_seed(capacity: usize, most_distinct: u64, seed: Seed) -> Result<Self> {
        check_count("a capacity", capacity, 16..=1 << 20)?;
        let level = |_| {
            let counts = CountSketch::with_shape(COUNTERS_AN_ITEM * capacity, DEPTH, seed)?;
            Ok(Level { counts, candidates: SpaceSaving::with_seed(capacity, seed)? })
        };
        let halvings = most_distinct.div_ceil(capacity as u64).next_power_of_two().ilog2();
        Ok(Self { levels: (0..=halvings).map(level).collect::<Result<_>>()? })
    }

    /// The number of items that each level keeps at least.
    pub fn capacity(&self) -> usize {
        self.levels[0].candidates.capacity()
    }

    /// The sum of all weights.
    pub fn total(&self) -> u128 {
        self.levels[0].candidates.total()
    }

    /// The `k` heaviest items, heaviest first, with bounds that are certain.
    pub fn top(&self, k: usize) -> Vec<Heavy<'_, u128>> {
        largest(self.levels[0].heavy().map(|(_, heavy)| heavy), k)
    }

    /// The number of distinct items.
    pub fn distinct(&self) -> Estimate {
        self.moment(0.0)
    }

    /// The sum of the counts, each raised to `power`. Powers above 2 need a skewed stream.
    pub fn moment(&self, power: f64) -> Estimate {
        self.sum(|count| count.powf(power)).map(|sum| sum.max(0.0))
    }

    /// The Shannon entropy of the items' shares, in bits.
    pub fn entropy(&self) -> Estimate {
        let total = self.total() as f64;
        // Written as log(total) less the mean log(count), so that items seen once, which are the
        // hardest to sample, add nothing to the sum.
        let mean = self.sum(|count| count / total * count.log2());
        let most = total.max(1.0).log2();
        Estimate { value: most - mean.value, lower: most - mean.upper, upper: most - mean.lower }
            .map(|bits| bits.max(0.0).min(most))
    }

    /// The sum of `term(count)` over the distinct items. If they are more than the sketch was made
    /// for, the sum is too low and its upper bound is infinite.
    pub fn sum(&self, term: impl Fn(f64) -> f64) -> Estimate {
        let first_exact = self.levels.iter().position(|level| level.candidates.exact_distinct().is_some());
        let levels = &self.levels[..first_exact.map_or(self.levels.len(), |level| level + 1)];
        // `unexplained` is the sum of the squares of what a level's terms leave out.
        let (mut sum, mut variance, mut unexplained) = (0.0, 0.0, 0.0);
        let mut below: Vec<(Digest, f64)> = Vec::new();
        for (depth, level) in levels.iter().enumerate().rev() {
            let counts = level.heavy().map(|(digest, heavy)| (digest, heavy.count.map(|count| count as f64)));
            let counts: Vec<_> = counts.filter(|(_, count)| count.value > 0.0).collect();
            let terms: Vec<_> = counts.iter().map(|&(digest, count)| (digest, term(count.value))).collect();
            // Doubling the level below counts twice the items that it sees, and the rest not at all.
            let is_seen_below = |digest| depth + 1 < levels.len() && deepest_level(digest) > depth;
            let signed = terms.iter().map(|&(digest, term)| if is_seen_below(digest) { -term } else { term });
            sum = 2.0 * sum + signed.sum::<f64>();

            let here: HashMap<_, _> = terms.iter().copied().collect();
            let surprises =
                below.iter().map(|(digest, term)| (term - here.get(digest).unwrap_or(&0.0)).powi(2));
            unexplained = 2.0 * (unexplained + surprises.sum::<f64>());
            // Too few items are this heavy for the level below to be a fair sample of their errors.
            let leaders = counts.iter().filter(|(_, count)| count.upper < 2.0 * count.lower);
            let doubts = leaders.map(|(_, count)| ((term(count.upper) - term(count.lower)) / 4.0).powi(2));
            variance = 4.0 * variance + unexplained + doubts.sum::<f64>();
            below = terms;
        }
        let estimate = Estimate::around(sum, f64::sqrt(variance));
        Estimate { upper: if first_exact.is_some() { estimate.upper } else { f64::INFINITY }, ..estimate }
    }

    fn shape(&self) -> (usize, usize) {
        (self.capacity(), self.levels.len())
    }
}

impl Sketch for UnivMon {
    fn clear(&mut self) {
        for level in &mut self.levels {
            level.counts.clear();
            level.candidates.clear();
        }
    }

    fn size_in_bytes(&self) -> usize {
        self.levels.iter().map(|level| level.counts.size_in_bytes() + level.candidates.size_in_bytes()).sum()
    }
}

impl Track for UnivMon {
    type Weight = u64;

    fn hasher(&self) -> &Hasher {
        self.levels[0].candidates.hasher()
    }

    fn add_digest(&mut self, digest: Digest, item: &[u8], weight: u64) {
        for level in self.levels.iter_mut().take(deepest_level(digest) + 1) {
            level.counts.add_digest(digest, weight.try_into().unwrap_or(i64::MAX));
            level.candidates.add_digest(digest, item, weight.into());
        }
    }
}

impl Merge for UnivMon {
    fn merge(&mut self, other: &Self) -> Result<()> {
        check_mergeable(self.hasher(), other.hasher(), self.shape() == other.shape())?;
        self.levels.iter_mut().zip(&other.levels).try_for_each(|(ours, theirs)| {
            ours.counts.merge(&theirs.counts)?;
            ours.candidates.merge(&theirs.candidates)
        })
    }
}

impl Stored for UnivMon {
    const KIND: &'static str = "univmon";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.usize(self.levels.len());
        for level in &self.levels {
            level.counts.write_fields(writer);
            level.candidates.write_fields(writer);
        }
    }

    fn read_fields(reader: &mut Reader<'_>) -> Result<Self> {
        let count = reader.usize()?;
        reader.check((1..=MOST_LEVELS).contains(&count), "the number of levels is impossible")?;
        let level = |_| {
            Ok(Level {
                counts: CountSketch::read_fields(reader)?,
                candidates: SpaceSaving::read_fields(reader)?,
            })
        };
        let sketch = Self { levels: (0..count).map(level).collect::<Result<_>>()? };
        let (seed, capacity) = (sketch.hasher().seed(), sketch.capacity());
        let is_alike = |Level { counts, candidates }: &Level| {
            (super::Observe::hasher(counts).seed(), candidates.hasher().seed()) == (seed, seed)
                && (counts.width(), counts.depth()) == (COUNTERS_AN_ITEM * capacity, DEPTH)
                && candidates.capacity() == capacity
        };
        reader.check(sketch.levels.iter().all(is_alike), "the levels differ in seed or shape")?;
        Ok(sketch)
    }
}
