//! Which column of a table holds what.

use tamis_input::table::{Expected, Header, Layout, Row, Survey};
use tamis_input::to_text;

use super::cells;
use crate::ledger::Address;
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub(super) enum Column {
    Block,
    From,
    To,
    Value,
    Hash,
    LogIndex,
    Time,
    FirstSeen,
}

/// For each column, its names, the preferred first.
const NAMES: [&[&str]; 8] = [
    &["blocknumber", "blockheight", "blockno", "blockid", "height", "block"],
    &["fromaddress", "from", "sender"],
    &["toaddress", "to", "receiver", "recipient"],
    &["value", "valuewei", "amount"],
    &["transactionhash", "txhash", "txid", "hash"],
    &["logindex"],
    &["blocktimestamp", "blocktime", "unixtimestamp", "timestamp", "time", "datetime"],
    &["firstseen", "firstseentime", "firstseentimestamp", "firstseenat"],
];

pub(super) struct Columns {
    header: Header,
    found: [Option<usize>; NAMES.len()],
}

impl Columns {
    /// The layout and the columns of the table that starts with `sample`.
    pub(super) fn find(sample: &[u8]) -> Result<(Layout, Self)> {
        let layout = Survey::new(sample, Expected::Table).with_header(|row| {
            let has = |column: Column| NAMES[column as usize].iter().any(|name| row.header.has(name));
            has(Column::Block) && (has(Column::From) || has(Column::To))
        });
        let Some((header, layout)) = layout.and_then(|layout| Some((layout.header()?.clone(), layout)))
        else {
            return Err(Error::malformed(
                "it is not blocks, or a table with a header that has `block_number` and `from_address` or `to_address`",
            ));
        };
        let mut found = [None; NAMES.len()];
        for (column, names) in found.iter_mut().zip(NAMES) {
            *column = header.first_column(names)?;
        }
        Ok((layout, Self { header, found }))
    }

    /// What `parse` makes of the column's cell in `row`, unless that is blank.
    pub(super) fn cell<T>(
        &self,
        row: Row<'_>,
        column: Column,
        parse: impl Fn(&str) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some(index) = self.found[column as usize] else { return Ok(None) };
        let (name, text) = (&self.header.names()[index], to_text(row.get(index).unwrap_or_default()));
        let shown = || format!("`{name}` is {:?}", text.chars().take(80).collect::<String>());
        (!cells::is_blank(&text)).then(|| parse(&text).map_err(|error| error.at(shown()))).transpose()
    }

    pub(super) fn address(&self, row: Row<'_>, column: Column) -> Result<Option<Address>> {
        let bytes = self.found[column as usize].and_then(|index| row.get(index)).unwrap_or_default();
        self.cell(row, column, |_| Address::from_spelling(bytes))
    }

    /// A row that is cut short, or shifted by a stray separator, would be read as another payment.
    pub(super) fn check_width(&self, row: Row<'_>) -> Result<()> {
        let names = self.header.names();
        let named = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        if row.width() < named || row.filled_width() > names.len() {
            return Err(Error::malformed(format!(
                "it has {} cells, and the header has {named}",
                row.width()
            )));
        }
        Ok(())
    }
}
