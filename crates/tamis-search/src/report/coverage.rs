//! What was scanned, and what could not be.

use std::fs::Metadata;

use chrono::{DateTime, Utc};
use serde::Serialize;
use tamis_input::Error;
use tamis_input::evidence::Source;
use tamis_input::time::{Calendar, RecordTime, Zone};

use super::{Period, shortened};

/// Of those with a hit, and again of those without, so that neither crowds the other out.
const MOST_SOURCES: usize = 2000;
const MOST_UNREAD: usize = 1000;
/// More than can lie inside one another. A damaged archive has records and no end.
const MOST_OPEN: usize = 32;

/// The size of one source or of all, and the times that their records cover.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Extent {
    /// The bytes of the records, unpacked.
    pub bytes: u64,
    /// The records.
    pub records: u64,
    /// Those with a hit.
    pub records_found: u64,
    /// Those with no time.
    pub undated: u64,
    /// The times of the others, with a hit or not.
    #[serde(flatten)]
    pub period: Period,
    /// Whether some time names no zone.
    #[serde(rename = "zone_assumed")]
    pub is_zone_assumed: bool,
    /// Whether some time names no year.
    #[serde(rename = "year_assumed")]
    pub is_year_assumed: bool,
}

/// A file, or a member of one, that was scanned.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Scanned {
    /// Its [name](Source::name).
    pub file: String,
    /// Its bytes as stored, unless it is a member or a pipe.
    pub size: Option<u64>,
    /// What was read of it.
    #[serde(flatten)]
    pub extent: Extent,
}

/// Something that could not be read, or not to its end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Unread {
    /// Its name.
    pub file: String,
    /// What went wrong.
    pub cause: String,
}

impl Extent {
    pub(super) fn count(&mut self, time: Option<RecordTime>) {
        self.records += 1;
        let Some(time) = time else { return self.undated += 1 };
        self.period.include(Some(time.time));
        self.is_zone_assumed |= time.is_zone_assumed;
        self.is_year_assumed |= time.is_year_assumed;
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.bytes += other.bytes;
        self.records += other.records;
        self.records_found += other.records_found;
        self.undated += other.undated;
        self.period.include(other.period.first);
        self.period.include(other.period.last);
        self.is_zone_assumed |= other.is_zone_assumed;
        self.is_year_assumed |= other.is_year_assumed;
    }
}

#[derive(Default)]
pub(super) struct Coverage {
    pub(super) total: Extent,
    pub(super) sources: Vec<Scanned>,
    pub(super) sources_left_out: u64,
    pub(super) unread: Vec<Unread>,
    pub(super) unread_left_out: u64,
    open: Vec<Scanned>,
    /// How many of `sources` have no hit, and how many have.
    kept: [usize; 2],
}

impl Coverage {
    pub(super) fn add(&mut self, source: &Source, block: &Extent) {
        self.total.add(block);
        let at = self.place_of(source);
        self.open[at].extent.add(block);
    }

    pub(super) fn end(&mut self, source: &Source) {
        let at = self.place_of(source);
        self.close(at);
    }

    pub(super) fn end_all(&mut self) {
        (0..self.open.len()).for_each(|_| self.close(0));
    }

    pub(super) fn add_fault(&mut self, fault: &Error) {
        if self.unread.len() < MOST_UNREAD {
            self.unread
                .push(Unread { file: shortened(&fault.name), cause: shortened(&fault.cause.to_string()) });
        } else {
            self.unread_left_out += 1;
        }
    }

    fn place_of(&mut self, source: &Source) -> usize {
        self.open.iter().rposition(|open| open.file == source.name()).unwrap_or_else(|| {
            if self.open.len() == MOST_OPEN {
                self.close(0);
            }
            let size = (!source.is_member()).then(|| file_of(source)).flatten().map(|file| file.len());
            self.open.push(Scanned { file: source.name().into(), size, extent: Extent::default() });
            self.open.len() - 1
        })
    }

    fn close(&mut self, at: usize) {
        let source = self.open.remove(at);
        let kept = &mut self.kept[usize::from(source.extent.records_found > 0)];
        if *kept < MOST_SOURCES {
            *kept += 1;
            self.sources.push(Scanned { file: shortened(&source.file), ..source });
        } else {
            self.sources_left_out += 1;
        }
    }
}

/// `now` stands for the date of a source that has none.
pub(crate) fn calendar_for(source: &Source, zone: &Zone, now: DateTime<Utc>) -> Calendar {
    let written = source.written().or_else(|| crate::bounds::written(file_of(source)?.modified().ok()));
    Calendar::new(zone.clone(), written.unwrap_or(now))
}

/// The file on disk that `source` is, or lies in.
fn file_of(source: &Source) -> Option<Metadata> {
    let name = source.name();
    let archives = name.match_indices('!').filter(|_| source.is_member()).map(|(end, _)| &name[..end]);
    archives.chain([name]).find_map(|path| std::fs::metadata(path).ok().filter(Metadata::is_file))
}
