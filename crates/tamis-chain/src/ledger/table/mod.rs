//! Transactions in CSV.

mod cells;
mod columns;

use std::io::Read;

use tamis_input::table::{Reader, Row, Start};

use self::columns::{Column, Columns};
use super::{Block, Transaction};
use crate::{Error, Result};

/// The rows of a table, each as a [`Block`] of one transaction.
///
/// Columns are found by name, as [`tamis_input::table`] finds them. A table needs the block's number
/// and a sender or a receiver; `docs/reference/chain.md` lists the names.
pub struct Table<R> {
    rows: Reader<R>,
    payments: Payments,
    has_ended: bool,
}

tamis::brief_debug!([R] Table<R>: has_ended);

/// Makes payments of rows, and notes what is doubtful in their values.
struct Payments {
    columns: Columns,
    wants_times: bool,
    needs_values: bool,
    has_exponents: bool,
}

impl<R: Read> Table<R> {
    /// Finds the header. Times are left out.
    pub fn new(reader: R) -> Result<Self> {
        let start = Start::read(reader)?;
        let (layout, columns) = Columns::find(start.sample())?;
        let payments = Payments { columns, wants_times: false, needs_values: false, has_exponents: false };
        Ok(Self { rows: start.rows(layout), payments, has_ended: false })
    }

    /// Reads the times too, so that one that cannot be read is an error.
    #[must_use]
    pub fn with_times(mut self) -> Self {
        self.payments.wants_times = true;
        self
    }

    /// Makes a row with no value an error, where it would count as 0.
    #[must_use]
    pub fn with_every_value(mut self) -> Self {
        self.payments.needs_values = true;
        self
    }

    /// Whether a value so far was written as `1.5E+18`, as by a program that has rounded it.
    #[doc(hidden)]
    pub fn has_exponents(&self) -> bool {
        self.payments.has_exponents
    }

    fn read(&mut self) -> Result<Option<Block>> {
        let Some(row) = self.rows.next_row()? else { return Ok(None) };
        self.payments.parse(row).map(Some).map_err(|error| error.at(format_args!("line {}", row.line())))
    }
}

impl Payments {
    fn parse(&mut self, row: Row<'_>) -> Result<Block> {
        let columns = &self.columns;
        columns.check_width(row)?;
        let number = columns.cell(row, Column::Block, cells::height)?;
        let number = number.ok_or_else(|| Error::malformed("it has no block number"))?;
        let value = columns.cell(row, Column::Value, cells::amount)?;
        if value.is_none() && self.needs_values {
            return Err(Error::malformed("it has no `value`; to count that as 0, give --missing-as-zero"));
        }
        let value = value.unwrap_or_default();
        self.has_exponents |= value.has_exponent;
        let address = |column| columns.address(row, column);
        let mut transaction = Transaction::new(address(Column::From)?, address(Column::To)?, value.units);
        let log = columns.cell(row, Column::LogIndex, cells::height)?;
        transaction.tag = columns.cell(row, Column::Hash, |hash| Ok(cells::tag(hash, log)))?;
        if self.wants_times {
            transaction.time = columns.cell(row, Column::Time, cells::time)?;
            transaction.first_seen = columns.cell(row, Column::FirstSeen, cells::time)?;
        }
        Ok(Block::new(number, vec![transaction]))
    }
}

impl<R: Read> Iterator for Table<R> {
    type Item = Result<Block>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = if self.has_ended { None } else { self.read().transpose() };
        self.has_ended = !matches!(next, Some(Ok(_)));
        next
    }
}
