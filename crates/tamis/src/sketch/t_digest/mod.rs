mod quantiles;

pub use quantiles::Quantiles;

use std::borrow::Cow;
use std::f64::consts::TAU;
use std::ops::RangeInclusive;

use bytemuck::{Pod, Zeroable};

use super::parts::check_count;
use super::{Estimate, Sketch};
use crate::file::{Reader, Stored, Writer};
use crate::{Error, Merge, Result};

const COMPRESSIONS: RangeInclusive<usize> = 10..=100_000;
/// Values wait until there are this many for each unit of compression.
const PENDING_EACH: usize = 10;

/// Values that are near each other. Their least and greatest give bounds that are certain.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Centroid {
    mean: f64,
    weight: f64,
    least: f64,
    greatest: f64,
}

impl Centroid {
    fn is_one_value(&self) -> bool {
        self.least == self.greatest
    }

    fn absorb(&mut self, other: &Self) {
        self.weight += other.weight;
        self.least = self.least.min(other.least);
        self.greatest = self.greatest.max(other.greatest);
        self.mean = between(self.mean, other.mean, other.weight / self.weight);
    }
}

/// The point a `share` of the way from `from` to `to`, without overflow.
fn between(from: f64, to: f64, share: f64) -> f64 {
    (from * (1.0 - share) + to * share).clamp(from.min(to), from.max(to))
}

/// Gives the quantiles of a stream of numbers, most closely at its ends.
///
/// It keeps the means of runs of neighbouring values, with shorter runs towards the least and the
/// greatest (Dunning and Ertl's merging t-digest). It is exact below ten values for each unit of
/// compression. Past that, the error in rank is usually well under 1 / compression, though no
/// bound holds for every order of values. The bounds that come with each answer are certain. It
/// hashes nothing, so it has no seed, and any two merge.
///
/// ```
/// use tamis::sketch::TDigest;
///
/// let mut delays = TDigest::new(200)?;
/// delays.insert_batch(&[3.0, 1.0, 2.0, 100.0, 4.0])?;
/// assert_eq!(delays.quantile(0.5).unwrap().value, 3.0);
/// # Ok::<(), tamis::Error>(())
/// ```
#[derive(Clone)]
pub struct TDigest {
    compression: usize,
    /// In the order of their means.
    centroids: Vec<Centroid>,
    pending: Vec<f64>,
}

crate::brief_debug!(TDigest: compression);

impl TDigest {
    /// An empty sketch. `compression`, from 10 to 100,000, is about the number of means kept; each
    /// unit takes at most 150 bytes.
    pub fn new(compression: usize) -> Result<Self> {
        check_count("a compression", compression, COMPRESSIONS)?;
        Ok(Self { compression, centroids: Vec::new(), pending: Vec::new() })
    }

    /// The compression that it was made with.
    pub fn compression(&self) -> usize {
        self.compression
    }

    /// Adds `value`, which must be finite.
    #[inline]
    pub fn insert(&mut self, value: f64) -> Result<()> {
        self.insert_batch(&[value])
    }

    /// Adds each value, or none if one is not finite.
    #[inline]
    pub fn insert_batch(&mut self, values: &[f64]) -> Result<()> {
        if let Some(value) = values.iter().find(|value| !value.is_finite()) {
            return Err(Error::InvalidSetting(format!("a value must be finite, not {value}")));
        }
        for &value in values {
            self.pending.push(value);
            if self.pending.len() >= PENDING_EACH * self.compression {
                self.compress();
            }
        }
        Ok(())
    }

    /// The number of values.
    pub fn total(&self) -> u64 {
        (weight_of(&self.centroids) as u64).saturating_add(self.pending.len() as u64)
    }

    /// The number of means that it keeps.
    #[doc(hidden)]
    pub fn means(&self) -> usize {
        self.centroids.len()
    }

    /// The number of values that wait to be sorted in among the means.
    #[doc(hidden)]
    pub fn pending(&self) -> usize {
        self.pending.len()
    }

    /// The sketch, sorted once for many questions.
    pub fn quantiles(&self) -> Quantiles {
        Quantiles::new(&self.settled(), self.total())
    }

    /// One answer of [`Quantiles::quantile`].
    pub fn quantile(&self, share: f64) -> Option<Estimate> {
        self.quantiles().quantile(share)
    }

    /// The mean of the values between two shares of their order, or `None` if there are none. From
    /// 0 to 1 it is the mean of all.
    pub fn trimmed_mean(&self, from: f64, to: f64) -> Option<f64> {
        let centroids = (from < to).then(|| self.settled())?;
        let total = weight_of(&centroids);
        let (from, to) = ((from * total).floor(), (to * total).ceil());
        let (mut start, mut taken, mut mean) = (0.0, 0.0, None);
        for centroid in centroids.iter() {
            let within = to.min(start + centroid.weight) - from.max(start);
            start += centroid.weight;
            if within > 0.0 {
                taken += within;
                mean = Some(between(mean.unwrap_or(centroid.mean), centroid.mean, within / taken));
            }
        }
        mean
    }

    /// The centroids with the pending values among them. Asking leaves the sketch as it was.
    fn settled(&self) -> Cow<'_, [Centroid]> {
        if self.pending.is_empty() {
            return Cow::Borrowed(&self.centroids);
        }
        let mut copy = self.clone();
        if self.centroids.is_empty() {
            copy.sort_in_pending()
        } else {
            copy.compress()
        }
        Cow::Owned(copy.centroids)
    }

    fn sort_in_pending(&mut self) {
        self.pending.sort_unstable_by(f64::total_cmp);
        let runs = self.pending.chunk_by(|a, b| a == b);
        self.centroids.extend(runs.map(|run| Centroid {
            mean: run[0],
            weight: run.len() as f64,
            least: run[0],
            greatest: run[0],
        }));
        self.pending.clear();
        self.centroids.sort_by(|a, b| a.mean.total_cmp(&b.mean));
    }

    fn compress(&mut self) {
        self.sort_in_pending();
        let (total, compression) = (weight_of(&self.centroids), self.compression as f64);
        let tail_factor = 4.0 * (total / compression).max(1.0).ln() + 24.0;
        let mut before = 0.0;
        self.centroids.dedup_by(|next, last| {
            let weight = last.weight + next.weight;
            let spread = |share: f64| share * (1.0 - share);
            let spread = spread(before / total).min(spread((before + weight) / total)).max(0.0);
            // The paper's first scale is the tighter in the middle, and its second at the ends.
            let fits = weight * compression <= total * (TAU * spread.sqrt()).min(tail_factor * spread);
            let joins = fits || (last.is_one_value() && next.is_one_value() && last.mean == next.mean);
            if joins {
                last.absorb(next);
            } else {
                before += last.weight;
            }
            joins
        });
        self.centroids.shrink_to_fit();
    }
}

fn weight_of(centroids: &[Centroid]) -> f64 {
    centroids.iter().map(|centroid| centroid.weight).sum()
}

impl Sketch for TDigest {
    fn clear(&mut self) {
        (self.centroids, self.pending) = (Vec::new(), Vec::new());
    }

    fn size_in_bytes(&self) -> usize {
        size_of_val(&self.centroids[..]) + size_of_val(&self.pending[..])
    }
}

impl Merge for TDigest {
    /// Takes in `other`'s values, and keeps our compression.
    fn merge(&mut self, other: &Self) -> Result<()> {
        if self.total().checked_add(other.total()).is_none() {
            return Err(Error::InvalidSetting("together they hold more than 2^64 values".into()));
        }
        self.insert_batch(&other.pending)?;
        if !other.centroids.is_empty() {
            self.centroids.extend(&other.centroids);
            self.compress();
        }
        Ok(())
    }
}

impl Stored for TDigest {
    const KIND: &'static str = "t-digest";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.usize(self.compression);
        writer.array(&self.centroids);
        writer.array(&self.pending);
    }

    fn read_fields(reader: &mut Reader<'_>) -> Result<Self> {
        let compression = reader.usize()?;
        let (centroids, pending) = (reader.array::<Centroid>()?.to_vec(), reader.array::<f64>()?.to_vec());
        let is_possible = |centroid: &Centroid| {
            [f64::MIN, centroid.least, centroid.mean, centroid.greatest, f64::MAX].is_sorted()
                && (1.0..=u64::MAX as f64).contains(&centroid.weight)
        };
        let is_sound = COMPRESSIONS.contains(&compression)
            && centroids.iter().all(is_possible)
            && centroids.is_sorted_by_key(|centroid| centroid.mean)
            && pending.iter().all(|value| value.is_finite());
        reader.check(is_sound, "the sketch's values are impossible")?;
        Ok(Self { compression, centroids, pending })
    }
}
