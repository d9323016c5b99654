//! Tables as people and programs save them: CSV and its kin, blank-separated text and Zeek's logs.
//!
//! A [`Survey`] of a table's [`Start`] finds its [`Layout`]. A [`Reader`] then gives its rows in
//! bounded memory; so does a `Parser`, for lines that arrive one at a time.
//! `docs/reference/tables.md` states the rules.
//!
//! ```
//! use tamis_input::table::{Expected, Start, Survey};
//!
//! let start = Start::read(&b"Sales in May\n\nCity;Amount\n\"Oslo; Norway\";5\n;\n"[..])?;
//! let survey = Survey::new(start.sample(), Expected::Table);
//! let layout = survey.with_header(|candidate| candidate.header.has("city")).expect("it has one");
//! let mut rows = start.rows(layout);
//! let row = rows.next_row()?.expect("it has one");
//! assert_eq!((row.line(), row.get(0)), (4, Some(&b"Oslo; Norway"[..])));
//! assert!(rows.next_row()?.is_none());
//! # Ok::<(), tamis_input::table::Error>(())
//! ```

mod cells;
mod header;
mod inert;
mod layout;
mod parser;
mod reader;
mod survey;

pub use header::Header;
#[doc(hidden)]
pub use header::{is_same_name, is_total};
#[doc(hidden)]
pub use inert::inert;
#[doc(hidden)]
pub use layout::SEPARATORS;
pub use layout::{Layout, Separator};
#[doc(hidden)]
pub use parser::Parser;
pub use parser::Row;
#[doc(hidden)]
pub use reader::sample_lines;
pub use reader::{Reader, Start};
pub use survey::{Candidate, Expected, Survey};

/// Why a table, or one of its rows, could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A quoted cell runs on to the end, or over other rows.
    #[error("line {line}: a quote is not closed, so the rows after it would be lost; close or remove it")]
    UnclosedQuote {
        /// Where the row starts, from 1.
        line: u64,
    },

    /// A row would take too much memory.
    #[error("line {line}: a quote is not closed, or the row is longer than the limit of {} MiB", limit >> 20)]
    TooLong {
        /// Where the row starts, from 1.
        line: u64,
        /// The limit, in bytes.
        limit: usize,
    },

    /// A Zeek log has a row whose columns have no names.
    #[error("line {line}: a Zeek log needs a #fields line, separated by tabs, before its rows")]
    NoZeekHeader {
        /// The row's line, from 1.
        line: u64,
    },

    /// Two columns answer to this name.
    #[error("two columns are named `{0}`; rename one")]
    SameName(String),

    /// Reading failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}
