//! Lists compiled to filters alone, for browsers and small devices.

mod builder;
mod edition;
mod shapes;
mod shelter;
mod split;

pub use builder::{CompactBuilder, CompactReport};
pub(crate) use shapes::Shapes;

use tamis::file::{Reader, Stored, Writer};
use tamis_learn::{Learned, ModelKind};

use crate::list::{Ranges, read_counts};
use crate::{Counts, IndicatorType, List, Source};
use shapes::Class;

/// Stands for the first filter's mark in a file that has more than filters and ranges.
const HAS_MORE: u64 = 2;

/// A [`List`] without its indicators' text, at a few bytes or less for each.
///
/// It matches by the same rules and misses nothing, but its hits are only
/// [possible](crate::Certainty::Possible). Ranges stay exact, and so does whatever expires,
/// is set aside, is a pattern or has to do with an exception. A [`CompactBuilder`] makes one.
#[derive(Clone)]
pub struct CompactList {
    sources: Vec<Source>,
    indicators: Counts,
    rate: f64,
    pub(crate) ranges: Ranges,
    pub(crate) shapes: Shapes,
    /// The entries that a filter cannot stand for.
    pub(crate) exact: Option<List>,
    /// The [fingerprint](edition) of the keys in its filters. The first files have none.
    fingerprint: Option<u64>,
    /// By class; none for a class with no key.
    filters: [Option<Learned>; Class::ALL.len()],
}

tamis::brief_debug!(CompactList: rate);

/// One of the filters of a [`CompactList`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CompactPart {
    /// What it holds, in words.
    pub name: &'static str,
    /// How many of those.
    pub indicators: u64,
    /// Its size, model included.
    pub bytes: usize,
    /// Its model, if one paid for its own size.
    pub model: Option<ModelKind>,
}

impl CompactList {
    /// The lists that went into this one.
    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    /// The distinct indicators.
    pub fn indicators(&self) -> &Counts {
        &self.indicators
    }

    /// The chance that one unlisted indicator, with all its host and path expressions, is a hit.
    pub fn false_positive_rate(&self) -> f64 {
        self.rate
    }

    /// Its filters.
    pub fn parts(&self) -> impl Iterator<Item = CompactPart> {
        Class::ALL.iter().zip(&self.filters).filter_map(|(class, filter)| {
            let filter = filter.as_ref()?;
            let model = filter.model().map(tamis_learn::Model::kind);
            Some(CompactPart {
                name: class.name(),
                indicators: filter.len(),
                bytes: filter.size_in_bytes(),
                model,
            })
        })
    }

    pub(crate) fn may_hold(&self, key: &[u8]) -> bool {
        let filter = self.shapes.admit(key).and_then(|class| self.filters[class as usize].as_ref());
        filter.is_some_and(|filter| filter.contains(key))
    }

    /// A filter does not know which source an entry came from, only which could have had it.
    pub(crate) fn names_with(&self, indicator_type: IndicatorType) -> impl Iterator<Item = &str> {
        self.sources
            .iter()
            .filter(move |source| source.entries.get(indicator_type) > 0)
            .map(|source| source.name.as_str())
    }
}

impl Stored for CompactList {
    const KIND: &'static str = "compact-list";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        Source::write_all(&self.sources, writer);
        writer.array(&self.indicators.0);
        writer.f64(self.rate);
        self.ranges.write(writer);
        self.shapes.write(writer);
        if let Some(fingerprint) = self.fingerprint {
            writer.u64(HAS_MORE);
            writer.u64(fingerprint);
            writer.u64(self.exact.is_some().into());
            self.exact.iter().for_each(|exact| exact.write_fields(writer));
        }
        for filter in &self.filters {
            writer.u64(filter.is_some().into());
            filter.iter().for_each(|filter| filter.write_fields(writer));
        }
    }

    fn read_fields(reader: &mut Reader<'_>) -> tamis::Result<Self> {
        let mut list = Self {
            sources: Source::read_all(reader)?,
            indicators: read_counts(reader)?,
            rate: reader.f64()?,
            ranges: Ranges::read(reader)?,
            shapes: Shapes::read(reader)?,
            exact: None,
            fingerprint: None,
            filters: Default::default(),
        };
        let mut first_mark = Some(reader.u64()?);
        if first_mark.take_if(|mark| *mark == HAS_MORE).is_some() {
            list.fingerprint = Some(reader.u64()?);
            list.exact = (reader.u64()? != 0).then(|| List::read_fields(reader)).transpose()?;
        }
        for filter in &mut list.filters {
            let mark = first_mark.take().map_or_else(|| reader.u64(), Ok)?;
            *filter = (mark != 0).then(|| Learned::read_fields(reader)).transpose()?;
        }
        Ok(list)
    }
}
