//! What was made of a list.

use std::fmt;

use crate::Source;

pub(super) const REVOKED: &str = "revoked";
pub(super) const DELETED: &str = "deleted";

/// What was made of one list.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// Its name, format and counts.
    pub source: Source,
    /// If it is a table, the columns that were listed.
    pub columns: Vec<String>,
    /// Those of the [chosen](crate::Builder::choose_column) columns that it has.
    pub columns_chosen: Vec<String>,
    /// The first few things that were skipped.
    pub first_skipped: Vec<Skipped>,
    /// Each reason for skipping with its count, commonest first.
    pub reasons: Vec<(&'static str, u64)>,
    /// How many exceptions it makes to its own entries.
    pub exceptions: u64,
    /// The entries that were dropped for their low confidence.
    pub doubted: u64,
    /// The dates and confidences that could not be read. Their entries are listed without them.
    pub unread_details: u64,
    /// Whether it has no entry, not even one that is set aside.
    pub is_empty: bool,
}

impl Report {
    /// How many of the objects that were skipped their publisher has revoked or deleted.
    pub fn withdrawn(&self) -> u64 {
        self.reasons
            .iter()
            .filter(|(reason, _)| [REVOKED, DELETED].contains(reason))
            .map(|(_, count)| count)
            .sum()
    }

    pub(super) fn new(source: Source) -> Self {
        Self {
            source,
            columns: Vec::new(),
            columns_chosen: Vec::new(),
            first_skipped: Vec::new(),
            reasons: Vec::new(),
            exceptions: 0,
            doubted: 0,
            unread_details: 0,
            is_empty: true,
        }
    }
}

/// A line or object that gave no entry.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Skipped {
    /// Its line, from 1. Objects in JSON and the parts of a document have none.
    pub line: Option<usize>,
    /// Why it was skipped.
    pub reason: &'static str,
    /// How it starts.
    pub text: String,
    /// The format of the sound event or bundle that it is in, if that has no entry at all.
    #[cfg_attr(not(feature = "open"), allow(dead_code))]
    pub(crate) event_format: Option<&'static str>,
}

impl Skipped {
    /// Whether its publisher has revoked or deleted it.
    #[doc(hidden)]
    pub fn is_withdrawn(&self) -> bool {
        [REVOKED, DELETED].contains(&self.reason)
    }
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(line) = self.line {
            write!(f, "line {line}: ")?;
        }
        write!(f, "{}: {}", self.reason, self.text)
    }
}
