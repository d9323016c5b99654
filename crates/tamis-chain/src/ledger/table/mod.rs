//! Transactions in CSV.

mod cells;
mod columns;

use std::io::{self, Chain, Cursor, Read};

use csv::{ByteRecord, Reader, ReaderBuilder, Trim};

use self::columns::{Column, Columns};
use super::{Address, Block, Transaction};
use crate::{Error, Result};

/// The header must start within this many bytes, and no row may be longer than the next.
const HEAD: u64 = 64 << 10;
const LONGEST_ROW: u64 = 64 << 20;

/// The rows of a table, each as a [`Block`] of one transaction.
///
/// Columns are found by name, under commas, semicolons, tabs or bars, and below any title. A table
/// needs the block's number and a sender or a receiver; `docs/chain.md` lists the names.
pub struct Table<R> {
    reader: Reader<io::Take<Chain<Cursor<Vec<u8>>, R>>>,
    columns: Columns,
    row: ByteRecord,
    wants_times: bool,
    has_exponents: bool,
    blank_values: u64,
    has_ended: bool,
}

fn csv_reader<R: Read>(separator: u8, reader: R) -> Reader<R> {
    ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .from_reader(reader)
}

impl<R: Read> Table<R> {
    /// Reads as far as the header. Times are left out.
    pub fn new(mut reader: R) -> Result<Self> {
        let mut head = Vec::new();
        reader.by_ref().take(HEAD).read_to_end(&mut head)?;
        let (separator, rows_above, columns) = Columns::find(&head)?;
        let mut reader = csv_reader(separator, Cursor::new(head).chain(reader).take(LONGEST_ROW));
        let mut row = ByteRecord::new();
        for _ in 0..=rows_above {
            reader.read_byte_record(&mut row).map_err(io::Error::from)?;
        }
        Ok(Self {
            reader,
            columns,
            row,
            wants_times: false,
            has_exponents: false,
            blank_values: 0,
            has_ended: false,
        })
    }

    /// Reads the times too, so that one that cannot be read is an error.
    #[must_use]
    pub fn with_times(self) -> Self {
        Self { wants_times: true, ..self }
    }

    /// Whether the table has a column of values.
    pub fn has_values(&self) -> bool {
        self.columns.has(Column::Value)
    }

    /// Whether a value so far was written as `1.5E+18`, as by a program that has rounded it.
    pub fn has_exponents(&self) -> bool {
        self.has_exponents
    }

    /// The rows so far that have nothing in the column of values.
    pub fn blank_values(&self) -> u64 {
        self.blank_values
    }

    fn read(&mut self) -> Result<Option<Block>> {
        loop {
            self.reader.get_mut().set_limit(LONGEST_ROW);
            let has_row = self.reader.read_byte_record(&mut self.row).map_err(io::Error::from)?;
            let line = self.row.position().map_or(0, csv::Position::line);
            let parsed = match has_row {
                _ if self.reader.get_ref().limit() == 0 => {
                    Err(Error::malformed("it is over the limit of 64 MiB"))
                }
                false => return Ok(None),
                true if self.row.as_slice().is_empty() || self.columns.is_header(&self.row) => continue,
                true => self.parse(),
            };
            return parsed.map(Some).map_err(|error| error.at(format_args!("line {line}")));
        }
    }

    fn parse(&mut self) -> Result<Block> {
        self.columns.check_width(&self.row)?;
        let number = self.cell(Column::Block, cells::height)?;
        let number = number.ok_or_else(|| Error::malformed("it has no block number"))?;
        let value = self.cell(Column::Value, cells::amount)?;
        self.blank_values += u64::from(value.is_none() && self.has_values());
        let value = value.unwrap_or_default();
        self.has_exponents |= value.has_exponent;
        let address = |column| self.cell(column, str::parse::<Address>);
        let mut transaction = Transaction::new(address(Column::From)?, address(Column::To)?, value.units);
        let log = self.cell(Column::LogIndex, cells::height)?;
        transaction.tag = self.cell(Column::Hash, |hash| Ok(cells::tag(hash, log)))?;
        if self.wants_times {
            transaction.time = self.cell(Column::Time, cells::time)?;
            transaction.first_seen = self.cell(Column::FirstSeen, cells::time)?;
        }
        Ok(Block::new(number, vec![transaction]))
    }

    fn cell<T>(&self, column: Column, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
        let Some((name, bytes)) = self.columns.cell(column, &self.row) else { return Ok(None) };
        let text = String::from_utf8_lossy(bytes);
        let shown = || format!("`{name}` is {:?}", text.chars().take(80).collect::<String>());
        (!cells::is_blank(&text)).then(|| parse(&text).map_err(|error| error.at(shown()))).transpose()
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
