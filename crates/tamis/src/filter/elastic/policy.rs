//! The settings of an elastic filter.

use super::resize::OVERSHOOT;
use crate::file::{Reader, Writer};
use crate::filter::buckets::{BUCKET_SIZES, ENTRY_WIDTHS};
use crate::{Error, Result};

const MOST_DISPLACEMENTS: usize = 1 << 20;

/// How an [`Elastic`](super::Elastic) filter picks its next size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ElasticMode {
    /// Doubles above the maximum occupancy, and shrinks by a tenth below the minimum.
    #[default]
    Primitive,
    /// Grows to `1 + factor` times its size, and shrinks to `factor` times it or until it is as
    /// full as the upper marker. At each resize the factor moves by `gain` towards the ratio of
    /// the pace of change since a marker was crossed to the pace before the last resize.
    CongestionAware,
}

/// The settings of an [`Elastic`](super::Elastic) filter. Start from the default and change fields.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ElasticPolicy {
    /// How the next size is picked. Primitive by default.
    pub mode: ElasticMode,
    /// Slots in a bucket, from 2 to 8. The default is 4.
    pub bucket_size: usize,
    /// The width of a fingerprint, from 4 to 57. By default, the least that meets the rate.
    pub fingerprint_bits: Option<u32>,
    /// The moves that an insert considers to make room, at most 2^20. The default is 500. An item
    /// that finds none is kept beside the table, and the table grows if many are.
    pub max_displacements: usize,
    /// The capacity below which the table does not shrink. The default is 16.
    pub min_capacity: u64,
    /// The items past which inserts are refused. By default there is no such limit.
    pub max_capacity: u64,
    /// A removal that leaves the table emptier than this shrinks it. The default is 0.4.
    pub min_occupancy: f64,
    /// An insert that would leave the table fuller than this, from 0.05 to 1, grows it. The
    /// default is 0.85.
    pub max_occupancy: f64,
    /// Below this occupancy the congestion-aware mode times the changes. The default is 0.5.
    pub min_marker: f64,
    /// Above this occupancy the congestion-aware mode times the changes. The default is 0.75.
    pub max_marker: f64,
    /// The weight of the latest pace in the factor, from 0 to 1. The default is 1/16.
    pub gain: f64,
    /// The factor's first value and lower bound, at least 0.05. The default is 0.2.
    pub min_factor: f64,
    /// The factor's upper bound, at most 0.95. The default is 0.6.
    pub max_factor: f64,
}

impl Default for ElasticPolicy {
    fn default() -> Self {
        Self::new(ElasticMode::default())
    }
}

impl ElasticPolicy {
    /// The default settings in `mode`.
    pub fn new(mode: ElasticMode) -> Self {
        Self {
            mode,
            bucket_size: 4,
            fingerprint_bits: None,
            max_displacements: 500,
            min_capacity: 16,
            max_capacity: u64::MAX,
            min_occupancy: 0.4,
            max_occupancy: 0.85,
            min_marker: 0.5,
            max_marker: 0.75,
            gain: 1.0 / 16.0,
            min_factor: 0.2,
            max_factor: 0.6,
        }
    }

    /// A rate that fingerprints of [`Self::fingerprint_bits`] just meet, or zero if those are not set.
    #[doc(hidden)]
    pub fn lowest_rate(&self) -> f64 {
        // The margin is for the hash's floor.
        let rate = |bits| self.entries_met() / (f64::from(bits).exp2() - 1.0) * 1.001 + 1e-7;
        self.fingerprint_bits.map_or(0.0, rate)
    }

    /// The most fingerprints that a lookup meets, on average.
    pub(super) fn entries_met(&self) -> f64 {
        2.0 * self.bucket_size as f64 * self.max_occupancy * OVERSHOOT
    }

    pub(super) fn check(&self) -> Result<()> {
        let markers = [self.min_occupancy, self.min_marker, self.max_marker, self.max_occupancy];
        let rules = [
            (BUCKET_SIZES.contains(&self.bucket_size), "a bucket must have from 2 to 8 slots"),
            (
                self.fingerprint_bits.is_none_or(|bits| ENTRY_WIDTHS.contains(&bits)),
                "a fingerprint must have from 4 to 57 bits",
            ),
            (self.max_displacements <= MOST_DISPLACEMENTS, "the displacements must be at most 2^20"),
            (self.min_capacity <= self.max_capacity, "the minimum capacity must not be above the maximum"),
            ((0.05..=1.0).contains(&self.max_occupancy), "the maximum occupancy must be from 0.05 to 1"),
            (
                (0.0..self.max_occupancy).contains(&self.min_occupancy),
                "the minimum occupancy must be at least 0 and below the maximum",
            ),
            (
                self.mode == ElasticMode::Primitive || markers.is_sorted(),
                "the markers must lie in order between the minimum and maximum occupancy",
            ),
            ((0.0..=1.0).contains(&self.gain), "the gain must be from 0 to 1"),
            (
                [0.05, self.min_factor, self.max_factor, 0.95].is_sorted(),
                "the factor's bounds must lie in order between 0.05 and 0.95",
            ),
        ];
        match rules.into_iter().find(|&(holds, _)| !holds) {
            Some((_, rule)) => Err(Error::InvalidSetting(rule.into())),
            None => Ok(()),
        }
    }

    /// The items that a table of `slots` holds without passing the maximum occupancy.
    pub(super) fn capacity_of(&self, slots: usize) -> u64 {
        (slots as f64 * self.max_occupancy) as u64
    }

    /// The fewest buckets that hold `capacity` items.
    pub(super) fn buckets_for(&self, capacity: u64) -> usize {
        let buckets = (capacity as f64 / self.max_occupancy / self.bucket_size as f64) as usize;
        buckets.saturating_add(
            (self.capacity_of(buckets.saturating_mul(self.bucket_size)) < capacity.max(1)).into(),
        )
    }

    pub(super) fn write(&self, writer: &mut Writer<'_>) {
        writer.u64((self.mode == ElasticMode::CongestionAware).into());
        writer.usize(self.bucket_size);
        writer.u64(self.fingerprint_bits.unwrap_or(0).into());
        writer.usize(self.max_displacements);
        writer.u64(self.min_capacity);
        writer.u64(self.max_capacity);
        let Self {
            min_occupancy, max_occupancy, min_marker, max_marker, gain, min_factor, max_factor, ..
        } = *self;
        for value in [min_occupancy, max_occupancy, min_marker, max_marker, gain, min_factor, max_factor] {
            writer.f64(value);
        }
    }

    pub(super) fn read(reader: &mut Reader<'_>) -> Result<Self> {
        const FAULT: &str = "its policy is impossible";
        let policy = Self {
            mode: match reader.u64()? {
                0 => ElasticMode::Primitive,
                1 => ElasticMode::CongestionAware,
                _ => return Err(Error::Damaged(FAULT)),
            },
            bucket_size: reader.usize()?,
            fingerprint_bits: Some(reader.u64()?.try_into().unwrap_or(u32::MAX)).filter(|&bits| bits > 0),
            max_displacements: reader.usize()?,
            min_capacity: reader.u64()?,
            max_capacity: reader.u64()?,
            min_occupancy: reader.f64()?,
            max_occupancy: reader.f64()?,
            min_marker: reader.f64()?,
            max_marker: reader.f64()?,
            gain: reader.f64()?,
            min_factor: reader.f64()?,
            max_factor: reader.f64()?,
        };
        reader.check(policy.check().is_ok(), FAULT)?;
        Ok(policy)
    }
}
