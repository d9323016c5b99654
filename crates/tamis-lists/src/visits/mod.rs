//! Benign and popular URLs, on which learned filters and compact lists are trained: lines, or tables
//! with visits or ranks.

mod columns;

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use tamis_input::table::{self, Start};
use tamis_input::{Progress, all_files_in, name, open_text};
use tamis_learn::{Visited, spellings};

use self::columns::{Columns, Weights, is_blank};

const LONGEST_FILE: u64 = 4 << 30;

/// URLs with their visits. A plain line counts as one visit, and a rank as its inverse.
///
/// ```
/// let visits = tamis_lists::Visits::benign(&b"Rank;Domain\n1;a.example\n4;b.example\n"[..])?;
/// assert_eq!(visits.urls[1], (b"b.example".to_vec(), 0.25));
/// # Ok::<(), tamis_lists::VisitsError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Visits {
    /// In the order in which they were read.
    pub urls: Vec<(Vec<u8>, f64)>,
    /// The files that held none.
    pub empty: Vec<PathBuf>,
}

/// Why a text does not give [`Visits`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum VisitsError {
    /// It holds NUL bytes.
    #[error("not text; save it as CSV, or with one URL on each line")]
    NotText,

    /// It would take too much memory.
    #[error("the file is longer than the limit of 4 GiB; give a sample")]
    TooLong,

    /// It has no header, and this row could be read in two ways.
    #[error(
        "cannot tell which part of `{0}` is the URL; add a header such as `url,visits` or `rank,url`, \
         or `url` if each line is one"
    )]
    Ambiguous(String),

    /// A row lacks its URL or its number.
    #[error("line {line}: {cause}")]
    Row {
        /// Where it starts, from 1.
        line: u64,
        /// What is wrong with it.
        cause: String,
    },

    /// It could not be read as a table.
    #[error(transparent)]
    Table(#[from] table::Error),
}

impl Visits {
    /// The URLs in `text`.
    pub fn benign(text: impl Read) -> Result<Self, VisitsError> {
        parse(text, false).map(|urls| Self { urls, empty: Vec::new() })
    }

    /// As [`benign`](Self::benign), but a line that could be read in two ways is taken in both,
    /// since neither may be flagged.
    pub fn popular(text: impl Read) -> Result<Self, VisitsError> {
        parse(text, true).map(|urls| Self { urls, empty: Vec::new() })
    }

    /// The [benign](Self::benign) URLs in these files and folders.
    pub fn read_benign(paths: &[PathBuf], progress: &Progress) -> tamis_input::Result<Self> {
        Self::read(paths, progress, false)
    }

    /// The [popular](Self::popular) URLs in these files and folders.
    pub fn read_popular(paths: &[PathBuf], progress: &Progress) -> tamis_input::Result<Self> {
        Self::read(paths, progress, true)
    }

    fn read(paths: &[PathBuf], progress: &Progress, keeps_lines: bool) -> tamis_input::Result<Self> {
        let read = |file: &Path| parse(open_text(file, progress)?, keeps_lines).map_err(io::Error::other);
        let mut visits = Self::default();
        for file in all_files_in(paths)? {
            let urls = read(&file).map_err(|cause| tamis_input::Error::new(name(&file), cause))?;
            visits.empty.extend(urls.is_empty().then_some(file));
            visits.urls.extend(urls);
        }
        Ok(visits)
    }

    /// With each URL's other [`spellings`], which have no visits of their own. For popular URLs.
    #[must_use]
    #[doc(hidden)]
    pub fn with_spellings(mut self) -> Self {
        let others: Vec<_> =
            self.urls.iter().flat_map(|(url, _)| spellings(url).into_iter().skip(1)).collect();
        self.urls.extend(others.into_iter().map(|url| (url, 0.0)));
        self
    }

    /// The URLs as a [`Corpus`](tamis_learn::Corpus) takes them.
    pub fn entries(&self) -> Vec<Visited<'_>> {
        self.urls.iter().map(|(item, visits)| Visited::new(item, *visits)).collect()
    }
}

fn parse(text: impl Read, keeps_lines: bool) -> Result<Vec<(Vec<u8>, f64)>, VisitsError> {
    let start = Start::read(text).map_err(table::Error::from)?;
    if start.sample().contains(&0) {
        return Err(VisitsError::NotText);
    }
    let (layout, columns) = Columns::find(start.sample())?;
    let header = layout.header().map(|header| header.cells().to_vec()).unwrap_or_default();
    let mut rows = start.rows(layout.with_comments());
    let (mut entries, mut whole_lines, mut length) = (Vec::new(), Vec::new(), 0);
    while let Some(row) = rows.next_row()? {
        let (line, cells) = (row.written(), row.cells().collect::<Vec<_>>());
        length += line.len() as u64 + 1;
        if length > LONGEST_FILE {
            return Err(VisitsError::TooLong);
        } else if line.contains(&0) {
            return Err(VisitsError::NotText);
        } else if is_blank(line) || cells == header {
            continue;
        }
        let entry = columns.read(&cells).map_err(|cause| VisitsError::Row { line: row.line(), cause })?;
        if keeps_lines && columns.could_be_lines() && entry.0 != line {
            whole_lines.push((line.to_vec(), 0.0));
        }
        entries.push(entry);
    }
    // A spreadsheet's last row would outweigh every URL.
    entries.pop_if(|(item, _)| table::is_total(item));

    let are_ranks = match columns.weights {
        Weights::Ranks => true,
        Weights::Visits => false,
        Weights::Unnamed => look_like_ranks(&entries, columns.is_like_tranco()),
    };
    if are_ranks {
        // Zipf's law, from a first rank of one even if the table counts from zero.
        let shift = f64::from(entries.iter().any(|&(_, rank)| rank < 1.0));
        entries.iter_mut().for_each(|(_, rank)| *rank = 1.0 / (*rank + shift));
    }
    entries.append(&mut whole_lines);
    Ok(entries)
}

/// Ranks are 1 to n in any order but falling, or rising numbers in front, as in a part of Tranco's.
fn look_like_ranks(entries: &[(Vec<u8>, f64)], is_like_tranco: bool) -> bool {
    let mut numbers: Vec<_> = entries.iter().map(|&(_, number)| number).collect();
    let (rise, fall) = (numbers.is_sorted_by(|a, b| a < b), numbers.is_sorted_by(|a, b| a > b));
    numbers.sort_by(f64::total_cmp);
    (rise && is_like_tranco)
        || (!fall && numbers.iter().zip(1..).all(|(&number, rank)| number == f64::from(rank)))
}
