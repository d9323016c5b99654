//! Chosen fields of each row of a log or table, whichever way it is written: JSON Lines, Zeek, CSV
//! and its kin, an access log, or text that is cut at blanks.
//!
//! ```
//! use tamis_input::fields::Fields;
//!
//! let fields = Fields { item: Some("city".into()), value: Some("2".into()), ..Fields::default() };
//! let mut seen = Vec::new();
//! let text = Box::new(&b"City;Delay\nOslo;1.5\nBern;\n"[..]);
//! let outcome = fields.read(text, "delays.csv".as_ref(), &mut |entry| {
//!     seen.push((entry.item.map(<[u8]>::to_vec), entry.value));
//! })?;
//! assert_eq!(seen, [(Some(b"Oslo".to_vec()), Some(1.5)), (Some(b"Bern".to_vec()), None)]);
//! assert_eq!(outcome.missing, 1);
//! # Ok::<(), tamis_input::fields::Error>(())
//! ```

mod access_log;
mod amounts;
mod columns;
mod entries;
mod faults;
mod json_lines;
mod points;
mod totals;
mod whole_lines;

use std::path::Path;

pub use amounts::Decimal;
pub use faults::{Error, NotANumber, Warning};
#[doc(hidden)]
pub use whole_lines::WholeLines;

use self::entries::Entries;
use crate::Stream;
use crate::table::{Separator, Start};

/// Which fields to read. Each is a name, a dotted path in JSON, or a number from 1.
#[derive(Clone, Debug, Default)]
pub struct Fields {
    /// The item. Without it, the whole row is.
    pub item: Option<String>,
    /// Further fields of the item, which then has a tab between its parts. A part with a tab in it,
    /// or a quote at its start, is quoted as in CSV.
    pub rest_of_item: Vec<String>,
    /// A number of 0 or more.
    pub weight: Option<String>,
    /// A second item.
    pub partner: Option<String>,
    /// Any finite number.
    pub value: Option<String>,
    /// What separates a table's cells, if that is not to be found.
    pub separator: Option<Separator>,
    /// Whether a table's first row is a header, if that is not to be guessed.
    pub has_header: Option<bool>,
    /// What marks a fraction. Without it a point does, and [`Error::PointMayBeThousands`] ends any doubt.
    pub decimal: Option<Decimal>,
}

/// The fields of one row. One that the row lacks is `None`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Entry<'a> {
    /// The item, byte for byte.
    pub item: Option<&'a [u8]>,
    /// The weight in billionths, so that sums are exact in any order, or 0 if the row lacks it. If
    /// no weight was asked for, it is 1.
    pub weight: u128,
    /// The partner, byte for byte.
    pub partner: Option<&'a [u8]>,
    /// The value.
    pub value: Option<f64>,
}

/// How the reading of one input went.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// The rows that lacked a usable value in a field that was asked for.
    pub missing: u64,
    /// What the user should be told.
    pub warnings: Vec<Warning>,
}

const MOST_ITEM_PARTS: usize = 8;
const ROLES: usize = 3 + MOST_ITEM_PARTS;

/// Something for each that is there of the item, the weight, the partner, the value and the rest of the item.
type ByRole<T> = [Option<T>; ROLES];

impl Fields {
    /// Whether no field is asked for, so that `WholeLines` will do.
    pub fn is_empty(&self) -> bool {
        self.asked().next().is_none()
    }

    /// Fails if a field is neither a name nor a number from 1, or the item has too many.
    pub fn check(&self) -> Result<(), Error> {
        if self.rest_of_item.len() >= MOST_ITEM_PARTS {
            return Err(Error::TooManyParts);
        }
        if self.asked().any(|field| matches!(field, "" | "0")) { Err(Error::NotAField) } else { Ok(()) }
    }

    /// Gives `visit` each row of `text`. `path` is not opened; its extension may say that it is a table.
    pub fn read(
        &self,
        text: Stream,
        path: &Path,
        visit: &mut dyn FnMut(Entry<'_>),
    ) -> Result<Outcome, Error> {
        self.check()?;
        let start = Start::read(text)?;
        let mut entries = Entries::new(self.by_role(), self.decimal, visit);
        let may_be_log =
            self.separator.is_none_or(|it| it == Separator::Blanks) && self.has_header != Some(true);
        if self.separator.is_none() && json_lines::starts(start.sample()) {
            json_lines::read(start.into_lines(), &mut entries)?;
        } else if may_be_log && access_log::starts(start.sample()) {
            access_log::read(start.into_lines(), &mut entries)?;
        } else {
            columns::read(start, path, self, &mut entries)?;
        }
        entries.finish()
    }

    fn by_role(&self) -> ByRole<&str> {
        let first = [&self.item, &self.weight, &self.partner, &self.value].map(Option::as_deref);
        let mut fields = first.into_iter().chain(self.rest_of_item.iter().map(|field| Some(&**field)));
        std::array::from_fn(|_| fields.next().flatten())
    }

    fn asked(&self) -> impl Iterator<Item = &str> {
        self.by_role().into_iter().flatten()
    }
}

/// The column, from 0, that `field` gives by its number.
fn column_number(field: &str) -> Option<usize> {
    field.parse::<usize>().ok()?.checked_sub(1)
}
