use std::collections::HashMap;

use super::parts::check_fraction;
use super::{Estimate, MinHash, Observe};
use crate::file::{Reader, Stored, Writer};
use crate::{Digest, Error, Merge, Result};

/// Finds the nearest of many sets without comparing with each.
///
/// Sketches are cut into bands, and only those that agree with the query in a whole band are
/// compared with it. The bands are as long as they can be while a set at the threshold is still
/// found 99 times in 100; nearer sets are found more surely. Memory grows with the sets held.
///
/// ```
/// use tamis::prelude::*;
/// use tamis::sketch::{MinHash, MinHashIndex};
///
/// let empty = MinHash::new(0.03)?;
/// let sketch_of = |items: std::ops::Range<u32>| {
///     let mut sketch = empty.clone();
///     items.for_each(|item| sketch.insert(item));
///     sketch
/// };
/// let mut pools = MinHashIndex::new(0.5)?;
/// pools.insert(sketch_of(0..1000))?;
/// let near = pools.insert(sketch_of(5000..6000))?;
/// assert_eq!(pools.nearest(&sketch_of(5050..6050), 1)?[0].0, near);
/// # Ok::<(), tamis::Error>(())
/// ```
#[derive(Clone)]
pub struct MinHashIndex {
    threshold: f64,
    sketches: Vec<MinHash>,
    /// The sets that have each band, by its number and digest.
    bands: HashMap<(usize, Digest), Vec<usize>>,
}

crate::brief_debug!(MinHashIndex: threshold);

impl MinHashIndex {
    /// An empty index that finds sets whose Jaccard index with a query is `threshold` or more.
    pub fn new(threshold: f64) -> Result<Self> {
        check_fraction("a threshold", threshold)?;
        Ok(Self { threshold, sketches: Vec::new(), bands: HashMap::new() })
    }

    /// The Jaccard index from which sets are found.
    pub fn threshold(&self) -> f64 {
        self.threshold
    }

    /// The sketches held, in the order of their numbers.
    pub fn sketches(&self) -> &[MinHash] {
        &self.sketches
    }

    /// Adds a set and returns its number, counted from 0. All must share one seed and size.
    pub fn insert(&mut self, sketch: MinHash) -> Result<usize> {
        let number = self.sketches.len();
        for band in self.bands_of(&sketch)? {
            self.bands.entry(band).or_default().push(number);
        }
        self.sketches.push(sketch);
        Ok(number)
    }

    /// The numbers of up to `k` sets near `query`, nearest first, with their Jaccard index. Some
    /// may be below the threshold.
    pub fn nearest(&self, query: &MinHash, k: usize) -> Result<Vec<(usize, Estimate)>> {
        let bands = self.bands_of(query)?;
        let mut numbers: Vec<usize> =
            bands.iter().filter_map(|band| self.bands.get(band)).flatten().copied().collect();
        numbers.sort_unstable();
        numbers.dedup();
        let compare = |number: usize| Ok((number, self.sketches[number].jaccard(query)?));
        let mut found = numbers.into_iter().map(compare).collect::<Result<Vec<_>>>()?;
        found.sort_by(|a, b| b.1.value.total_cmp(&a.1.value));
        found.truncate(k);
        Ok(found)
    }

    fn bands_of(&self, sketch: &MinHash) -> Result<Vec<(usize, Digest)>> {
        self.sketches.first().map_or(Ok(()), |first| first.check_comparable(sketch))?;
        let miss =
            |length: usize| (1.0 - self.threshold.powi(length as i32)).powi((sketch.bins() / length) as i32);
        let length = (2..=sketch.bins()).take_while(|&length| miss(length) <= 0.005).last().unwrap_or(1);
        let digest = |band: &[u64]| sketch.hasher().digest(bytemuck::cast_slice::<_, u8>(band));
        Ok(sketch.signature().chunks_exact(length).map(digest).enumerate().collect())
    }
}

impl Merge for MinHashIndex {
    /// Adds `other`'s sets, numbered after ours.
    fn merge(&mut self, other: &Self) -> Result<()> {
        if self.threshold != other.threshold {
            return Err(Error::ShapeMismatch);
        }
        // The sketches of an index are alike, so only the first can be refused.
        other.sketches.iter().try_for_each(|sketch| self.insert(sketch.clone()).map(drop))
    }
}

impl Stored for MinHashIndex {
    const KIND: &'static str = "minhash-index";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.f64(self.threshold);
        writer.usize(self.sketches.len());
        self.sketches.iter().for_each(|sketch| sketch.write_fields(writer));
    }

    fn read_fields(reader: &mut Reader<'_>) -> Result<Self> {
        let mut index =
            Self::new(reader.f64()?).map_err(|_| Error::Damaged("the threshold is impossible"))?;
        for _ in 0..reader.u64()? {
            let is_alike = index.insert(MinHash::read_fields(reader)?).is_ok();
            reader.check(is_alike, "the sketches differ in seed or shape")?;
        }
        Ok(index)
    }
}
