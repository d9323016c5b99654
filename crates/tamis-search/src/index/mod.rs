//! An index of logs where they lie, so that a search reads only the blocks that may hold a hit.
//!
//! An [`Indexer`] writes one, and a [`Hunt`] gives a sink what a [`Search`](crate::Search) of the same logs
//! would. The index only screens: every hit comes from the ordinary scanner, and whatever the index cannot
//! vouch for is scanned whole.
//!
//! ```
//! use tamis_lists::Lists;
//! use tamis_search::index::{Hunt, Index, Indexer};
//! use tamis_search::{Collect, Search};
//!
//! let folder = tempfile::tempdir()?;
//! Indexer::new(folder.path()).update(["../../examples/proxy.log"], |unread| eprintln!("{unread}"))?;
//!
//! let search = Search::new(Lists::open(["../../examples/threats.txt"])?.into_matcher());
//! let mut lines = Collect::new(|record| record.line);
//! Hunt::new(&search, &[Index::open(folder.path())?]).run(&mut lines, |unread| eprintln!("{unread}"))?;
//! assert_eq!(lines.into_vec(), [2, 4, 6, 7]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bits;
mod entrances;
mod folder;
mod gone;
mod hunt;
pub(crate) mod identity;
mod indexer;
mod intake;
mod manifest;
mod pages;
mod pending;
mod postings;
mod reading;
mod replay;
mod screening;
mod segment;
mod survey;
mod times;
mod upkeep;

pub use hunt::{Hunt, Warning};
pub use indexer::{Indexer, Updated};

use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;
use tamis_input::Error;
use tamis_lists::MATCHING_RULES;

use crate::report::Period;
use entrances::Entrances;
use folder::Folder;
use manifest::{Coverage, Manifest};
use segment::Segment;

/// An index as it was when it was opened. A writer does not disturb it.
pub struct Index {
    folder: Folder,
    manifest: Manifest,
    /// Those of the manifest, in its order.
    segments: Vec<io::Result<Segment>>,
}

tamis::brief_debug!(Index);

/// What an index covers. It serialises as the facts of `tamis info --json`.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Facts {
    /// The index's own bytes.
    pub size: u64,
    /// The files and folders that it follows.
    pub follows: Vec<String>,
    /// The files whose records it holds.
    pub files: u64,
    /// Those of them that are no longer there as they were.
    pub changed_or_gone: u64,
    /// The files that a hunt would scan whole.
    pub not_indexed: u64,
    /// The bytes of the records, unpacked.
    pub bytes: u64,
    /// The records.
    pub records: u64,
    /// Those with no time.
    pub undated: u64,
    /// The times of the others, in UTC if they name no zone.
    #[serde(flatten)]
    pub period: Period,
    /// The files that hold its tokens.
    pub segments: usize,
    /// The edition of the rules of matching under which it was made.
    pub matching_rules: u32,
}

impl Index {
    /// Opens the index in `folder`.
    ///
    /// # Errors
    /// If there is none, or its list of logs is damaged. A damaged segment is left to a hunt to name.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, Error> {
        let folder = Folder(folder.as_ref().into());
        let mut manifest = folder.read_manifest()?;
        loop {
            let segments: Vec<_> =
                manifest.segments.iter().map(|entry| Segment::open(&folder, &manifest, entry)).collect();
            // A writer may have merged some away since the manifest was read.
            if segments.iter().any(Result::is_err)
                && let later = folder.read_manifest()?
                && later.segments != manifest.segments
            {
                manifest = later;
                continue;
            }
            return Ok(Self { folder, manifest, segments });
        }
    }

    /// The files and folders that it follows, as a hunt names them.
    pub fn logs(&self) -> Vec<PathBuf> {
        self.manifest.roots.iter().map(manifest::Root::shown).collect()
    }

    /// Reads all of it, and says what it covers.
    ///
    /// # Errors
    /// If any part is damaged, or it was made under other rules of matching.
    pub fn facts(&self) -> Result<Facts, Error> {
        if self.manifest.rules != MATCHING_RULES {
            let cause = "it was made under other rules of matching; `tamis index` makes it again";
            return Err(self.folder.error(io::Error::other(cause)));
        }
        let to_remake = |file: PathBuf, cause: &io::Error| {
            let cause = io::Error::other(format!("{cause}; `tamis index` makes it again"));
            Error::new(file.display().to_string(), cause)
        };
        for (entry, segment) in self.manifest.segments.iter().zip(&self.segments) {
            let fault = |cause: &io::Error| to_remake(self.folder.segment(entry.number), cause);
            segment.as_ref().map_err(fault)?.verify().map_err(|cause| fault(&cause))?;
        }
        for number in self.manifest.logs.iter().filter_map(|log| log.entrances) {
            Entrances::new(&self.folder, &self.manifest, number)
                .verify()
                .map_err(|cause| to_remake(self.folder.entrances(number), &cause))?;
        }
        let survey = survey::Survey::new(&self.folder, &self.manifest);
        let is_whole = |&log: &usize| self.manifest.logs[log].coverage == Coverage::Whole;
        let unindexed = survey.files.iter().flatten().filter(|file| !file.log.as_ref().is_some_and(is_whole));
        let mut facts = Facts {
            size: self.folder.size(),
            follows: self.logs().iter().map(|root| root.display().to_string()).collect(),
            changed_or_gone: survey.orphans.iter().copied().filter(is_whole).count() as u64,
            not_indexed: unindexed.filter(|file| file.stamp.size > 0).count() as u64,
            segments: self.segments.len(),
            matching_rules: self.manifest.rules,
            ..Facts::default()
        };
        for log in self.manifest.logs.iter().filter(|log| log.coverage == Coverage::Whole) {
            let amount = log.amount();
            facts.files += 1;
            facts.bytes += amount.bytes;
            facts.records += amount.records;
            facts.undated += amount.times.undated;
            amount.times.in_utc().into_iter().flatten().for_each(|time| facts.period.include(Some(time)));
        }
        Ok(facts)
    }
}

/// Reads `bytes` as a segment in every way, whatever their checksums, for a fuzzer.
#[doc(hidden)]
pub fn read_any_segment(bytes: &[u8]) {
    segment::read_unchecked(bytes);
}

fn damaged(what: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("it is damaged: {what}"))
}
