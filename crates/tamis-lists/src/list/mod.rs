//! The compiled list: filters that screen, and the real bytes that confirm.

mod builder;
mod comparison;
mod entries;
mod gate;
mod label;
mod left_out;
mod notes;
mod number;
mod origins;
mod patterns;
mod ranges;
mod screen;
mod table;
mod url_index;

pub use builder::Builder;
pub(crate) use comparison::Keys;
pub use comparison::Revision;
pub(crate) use gate::{Badge, Gate, Gates, TAIL};
pub use label::Label;
pub use left_out::LeftOut;
pub(crate) use origins::Claim;
pub(crate) use ranges::Ranges;
pub(crate) use screen::{Screen, ending};
pub(crate) use url_index::Candidates;

use std::sync::{Arc, OnceLock};

use tamis::file::{Reader, Stored, Writer};

use crate::entry::Standing;
use crate::indicator::key::Key;
use crate::{Counts, Selection};
use origins::Origins;
use patterns::Patterns;
use table::Table;

/// Stands where a list that allows nothing has the number of its sources.
const HAS_ALLOWED: u64 = u64::MAX;

/// One of the lists that went into a compiled [`List`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Source {
    /// The name that hits report.
    pub name: String,
    /// The format that it was read as, such as `hosts` or `stix`.
    pub format: String,
    /// Its entries, repeats included, without exceptions and what is set aside.
    pub entries: Counts,
    /// How many of its lines or objects gave no entry, comments aside.
    pub skipped: u64,
}

impl Source {
    pub(crate) fn write_all(sources: &[Self], writer: &mut Writer<'_>) {
        writer.usize(sources.len());
        for source in sources {
            writer.text(&source.name);
            writer.text(&source.format);
            writer.array(&source.entries.0);
            writer.u64(source.skipped);
        }
    }

    pub(crate) fn read_all(reader: &mut Reader<'_>) -> tamis::Result<Vec<Self>> {
        let count = reader.u64()?;
        Self::read_many(reader, count)
    }

    fn read_many(reader: &mut Reader<'_>, count: u64) -> tamis::Result<Vec<Self>> {
        let read_one = |reader: &mut Reader<'_>| {
            let (name, format) = (reader.text()?, reader.text()?);
            Ok(Self { name, format, entries: read_counts(reader)?, skipped: reader.u64()? })
        };
        (0..count).map(|_| read_one(reader)).collect()
    }
}

/// Lists compiled into one structure, which is saved and opened through [`Stored`].
#[derive(Clone)]
pub struct List {
    sources: Vec<Source>,
    pub(crate) origins: Origins,
    indicators: Counts,
    pub(crate) screen: Screen,
    pub(crate) table: Table,
    pub(crate) ranges: Ranges,
    pub(crate) patterns: Patterns,
    /// What is never reported of its entries. That list has none of its own.
    pub(crate) allowed: Option<Arc<List>>,
    /// Worked out when a compact list first asks whether it was made from this one.
    pub(crate) fingerprint: OnceLock<u64>,
    pub(crate) url_index: Arc<url_index::UrlIndex>,
}

tamis::brief_debug!(List: indicators);

impl List {
    /// The lists that went into this one.
    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    /// The distinct indicators.
    pub fn indicators(&self) -> &Counts {
        &self.indicators
    }

    /// The list of what is never reported of its entries, if it was [given one](Builder::allow).
    pub fn allowed(&self) -> Option<&List> {
        self.allowed.as_deref()
    }

    /// The names of the lists that hold `entry` at present, as an [`Authority`](crate::Authority) is asked it.
    #[doc(hidden)]
    pub fn holders(&self, entry: &[u8]) -> impl Iterator<Item = &str> + use<'_> {
        let claims = self.table.find(entry).into_iter().flat_map(|origin| self.claims(origin));
        let mut last = None;
        claims
            .filter(|&claim| {
                self.origins.conditions(claim).standing(&Selection::default()) == Standing::Entry
            })
            .filter(move |claim| last.replace(claim.source) != Some(claim.source))
            .map(|claim| self.name_of(claim))
            .chain(self.is_edition(entry).then_some("this edition"))
    }

    pub(crate) fn claims(&self, origin: u32) -> impl Iterator<Item = Claim> {
        self.origins.claims(origin).filter(|claim| (claim.source as usize) < self.sources.len())
    }

    pub(crate) fn name_of(&self, claim: Claim) -> &str {
        &self.sources[claim.source as usize].name
    }

    /// Visits every key with its origin: entries, exceptions and what is set aside.
    pub(crate) fn for_each_key(&self, mut visit: impl FnMut(&[u8], u32)) {
        self.table.iter().for_each(|(key, origin)| visit(key, origin));
        self.ranges.iter().for_each(|(range, origin)| visit(&Key::Range(range).to_bytes(), origin));
    }
}

impl Stored for List {
    const KIND: &'static str = "list";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        if let Some(allowed) = &self.allowed {
            writer.u64(HAS_ALLOWED);
            allowed.write_fields(writer);
        }
        Source::write_all(&self.sources, writer);
        self.origins.write(writer);
        writer.array(&self.indicators.0);
        self.screen.write(writer);
        self.table.write(writer);
        self.ranges.write(writer);
        if self.screen.has_patterns() {
            self.patterns.write(writer);
        }
    }

    fn read_fields(reader: &mut Reader<'_>) -> tamis::Result<Self> {
        let mut read_one = || match reader.u64()? {
            HAS_ALLOWED => Ok(None),
            sources => Self::read_own(reader, sources).map(Some),
        };
        if let Some(list) = read_one()? {
            return Ok(list);
        }
        let (allowed, list) = read_one()?.zip(read_one()?).ok_or(tamis::Error::Damaged("it allows twice"))?;
        Ok(Self { allowed: Some(Arc::new(allowed)), ..list })
    }
}

impl List {
    fn read_own(reader: &mut Reader<'_>, sources: u64) -> tamis::Result<Self> {
        let sources = Source::read_many(reader, sources)?;
        let (origins, indicators) = (Origins::read(reader, sources.len())?, read_counts(reader)?);
        let ((screen, table), ranges) = (Screen::read_with_table(reader)?, Ranges::read(reader)?);
        let patterns = if screen.has_patterns() { Patterns::read(reader)? } else { Patterns::default() };
        Ok(Self {
            sources,
            origins,
            indicators,
            screen,
            table,
            ranges,
            patterns,
            allowed: None,
            fingerprint: OnceLock::new(),
            url_index: Arc::default(),
        })
    }
}

pub(crate) fn read_counts(reader: &mut Reader<'_>) -> tamis::Result<Counts> {
    let counts = reader.array::<u64>()?[..].try_into();
    counts.map(Counts).map_err(|_| tamis::Error::Damaged("it counts other types of indicator"))
}
