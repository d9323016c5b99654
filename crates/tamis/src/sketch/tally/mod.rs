//! Several sketches of one stream, fed, saved and merged as one.

mod blocks;
mod shape;

pub use shape::{TallyParts, TallyShape};

use super::{Estimate, HyperLogLog, MinHash, Partners, SpaceSaving, TDigest};
use crate::Result;
use crate::file::{Reader, Writer};
use crate::merge::check_mergeable;
use crate::prelude::*;

/// A stream's distinct items and its leaders, and optionally quantiles, in fixed memory.
///
/// This is what `tamis count` keeps and saves. Choose it to ask several questions of one stream,
/// since each item is hashed once. The errors are those of [`HyperLogLog`], [`SpaceSaving`],
/// [`Partners`], [`MinHash`] and [`TDigest`]; while every item fits, the counts are exact.
///
/// ```
/// use tamis::sketch::{Tally, TallyParts, TallyShape};
///
/// let parts = TallyParts::default();
/// let mut tally = Tally::new(TallyShape::within(1 << 20, parts, tamis::Seed::random())?, parts)?;
/// for item in ["b", "a", "b"] {
///     tally.insert_row(item.as_bytes(), 1, None);
/// }
/// assert_eq!(tally.distinct().value, 2.0);
/// assert_eq!(tally.leaders().top(1)[0].item, b"b");
/// # Ok::<(), tamis::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Tally {
    rows: u64,
    missing: u64,
    is_weighted: bool,
    distinct: HyperLogLog,
    members: MinHash,
    top: SpaceSaving,
    partners: Option<Partners>,
    quantiles: Option<TDigest>,
}

/// How the distinct items of two [`Tally`]s relate.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Overlap {
    /// Those of the first.
    pub first: Estimate,
    /// Those of the second.
    pub second: Estimate,
    /// Those in both.
    pub common: Estimate,
    /// The share of all distinct items that are in both.
    pub jaccard: Estimate,
}

impl Tally {
    /// An empty tally.
    pub fn new(shape: TallyShape, parts: TallyParts) -> Result<Self> {
        let TallyShape { seed, .. } = shape;
        let partners = parts.partners.then(|| Partners::with_seed(shape.partner_capacity, seed));
        Ok(Self {
            rows: 0,
            missing: 0,
            is_weighted: parts.weight,
            distinct: HyperLogLog::with_precision(shape.precision, seed)?,
            members: MinHash::with_bins(shape.bins, seed)?,
            top: SpaceSaving::with_seed(shape.capacity, seed)?,
            partners: partners.transpose()?,
            quantiles: parts.quantiles.then(|| TDigest::new(shape.compression)).transpose()?,
        })
    }

    /// The shape with which to make others that merge with this.
    pub fn shape(&self) -> TallyShape {
        let capacity = self.top.capacity();
        TallyShape {
            seed: self.top.hasher().seed(),
            precision: self.distinct.precision(),
            bins: self.members.bins(),
            compression: self.quantiles.as_ref().map_or(1000, TDigest::compression),
            capacity,
            partner_capacity: self.partners.as_ref().map_or(capacity.div_ceil(3), Partners::capacity),
        }
    }

    /// The parts that it was made with.
    pub fn parts(&self) -> TallyParts {
        TallyParts {
            weight: self.is_weighted,
            partners: self.partners.is_some(),
            quantiles: self.quantiles.is_some(),
        }
    }

    /// What stands for one in weights: a billion if the tally has weights, so that fractions add up
    /// exactly in any order, and otherwise one.
    pub fn unit(&self) -> u128 {
        if self.is_weighted { 1_000_000_000 } else { 1 }
    }

    /// Counts a row's item, with a weight in [units](Self::unit).
    pub fn insert_row(&mut self, item: &[u8], weight: u128, partner: Option<&[u8]>) {
        let digest = self.top.hasher().digest(item);
        self.rows = self.rows.saturating_add(1);
        self.distinct.insert_digest(digest);
        self.members.insert_digest(digest);
        self.top.add_digest(digest, item, weight);
        if let (Some(partners), Some(partner)) = (&mut self.partners, partner) {
            partners.insert_digest(digest, item, self.top.hasher().digest(partner));
        }
    }

    /// Adds a finite value to the quantiles, if they are kept.
    pub fn insert_value(&mut self, value: f64) -> Result<()> {
        self.quantiles.iter_mut().try_for_each(|quantiles| quantiles.insert(value))
    }

    /// Notes rows that lacked something that was asked for.
    pub fn add_missing(&mut self, rows: u64) {
        self.missing = self.missing.saturating_add(rows);
    }

    /// The rows that had an item.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// The rows that were [noted](Self::add_missing) as incomplete.
    pub fn missing(&self) -> u64 {
        self.missing
    }

    /// How many distinct items there were.
    pub fn distinct(&self) -> Estimate {
        let exact = self.top.exact_distinct().map(|count| Estimate::exact(count as f64));
        exact.unwrap_or_else(|| self.distinct.estimate().map(|count| count.min(self.rows as f64)))
    }

    /// The items by their counts or weights, in [units](Self::unit).
    pub fn leaders(&self) -> &SpaceSaving {
        &self.top
    }

    /// The items by their distinct partners, if those are kept.
    pub fn partners(&self) -> Option<&Partners> {
        self.partners.as_ref()
    }

    /// The values, if they are kept.
    pub fn quantiles(&self) -> Option<&TDigest> {
        self.quantiles.as_ref()
    }

    /// Merges `other` into this, and says how the two overlapped.
    #[doc(hidden)]
    pub fn merge_and_compare(&mut self, other: &Self) -> Result<Overlap> {
        let (first, second) = (self.distinct(), other.distinct());
        let jaccard = self.members.jaccard(&other.members);
        self.merge(other)?;
        let union = self.distinct();
        if self.top.exact_distinct().is_some() && union.value > 0.0 {
            let common = Estimate::exact(first.value + second.value - union.value);
            return Ok(Overlap { first, second, common, jaccard: common.map(|common| common / union.value) });
        }
        let jaccard = jaccard?;
        let upper = (jaccard.upper * union.upper).min(first.upper).min(second.upper);
        let value = (jaccard.value * union.value).min(first.value).min(second.value);
        let common = Estimate { value, lower: (jaccard.lower * union.lower).min(value), upper };
        Ok(Overlap { first, second, common, jaccard })
    }
}

impl Merge for Tally {
    fn merge(&mut self, other: &Self) -> Result<()> {
        // Checked for all the sketches first, so that none is merged alone.
        let sizes = |shape: TallyShape| (shape.bins, shape.capacity, shape.partner_capacity);
        let is_alike = self.parts() == other.parts() && sizes(self.shape()) == sizes(other.shape());
        check_mergeable(self.top.hasher(), other.top.hasher(), is_alike)?;
        self.top.merge(&other.top)?;
        self.distinct.merge(&other.distinct)?;
        self.members.merge(&other.members)?;
        self.partners.iter_mut().zip(&other.partners).try_for_each(|(ours, theirs)| ours.merge(theirs))?;
        self.quantiles.iter_mut().zip(&other.quantiles).try_for_each(|(ours, theirs)| ours.merge(theirs))?;
        self.rows = self.rows.saturating_add(other.rows);
        self.add_missing(other.missing);
        Ok(())
    }
}

impl Stored for Tally {
    const KIND: &'static str = "count";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        let TallyParts { weight, partners, quantiles } = self.parts();
        [self.rows, self.missing, weight.into(), partners.into(), quantiles.into()]
            .into_iter()
            .for_each(|number| writer.u64(number));
        self.distinct.write_fields(writer);
        self.members.write_fields(writer);
        self.top.write_fields(writer);
        self.partners.iter().for_each(|partners| partners.write_fields(writer));
        self.quantiles.iter().for_each(|quantiles| quantiles.write_fields(writer));
    }

    fn read_fields(reader: &mut Reader<'_>) -> Result<Self> {
        let (rows, missing) = (reader.u64()?, reader.u64()?);
        let parts = TallyParts {
            weight: reader.u64()? != 0,
            partners: reader.u64()? != 0,
            quantiles: reader.u64()? != 0,
        };
        let tally = Self {
            rows,
            missing,
            is_weighted: parts.weight,
            distinct: HyperLogLog::read_fields(reader)?,
            members: MinHash::read_fields(reader)?,
            top: SpaceSaving::read_fields(reader)?,
            partners: parts.partners.then(|| Partners::read_fields(reader)).transpose()?,
            quantiles: parts.quantiles.then(|| TDigest::read_fields(reader)).transpose()?,
        };
        let hashers = [tally.distinct.hasher(), tally.members.hasher()];
        let is_alike = hashers
            .into_iter()
            .chain(tally.partners.as_ref().map(Partners::hasher))
            .all(|hasher| hasher.seed() == tally.top.hasher().seed());
        reader.check(is_alike, "its seeds differ")?;
        Ok(tally)
    }
}
