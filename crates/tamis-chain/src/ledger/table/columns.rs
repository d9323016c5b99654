//! Finding the header, and each column in it.

use csv::ByteRecord;

use super::csv_reader;
use crate::{Error, Result};

const MOST_TITLE_ROWS: usize = 50;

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

/// For each column, its names in lower case and without punctuation, the preferred first.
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
    header: ByteRecord,
    found: [Option<(usize, String)>; NAMES.len()],
}

impl Columns {
    /// The separator, the rows above the header, and the columns, from the start of a table.
    pub(super) fn find(head: &[u8]) -> Result<(u8, usize, Self)> {
        for &separator in b",;\t|" {
            let rows = csv_reader(separator, head).into_byte_records().map_while(Result::ok);
            for (above, row) in rows.take(MOST_TITLE_ROWS).enumerate() {
                let columns = Self::of(row)?;
                if columns.has(Column::Block) && (columns.has(Column::From) || columns.has(Column::To)) {
                    return Ok((separator, above, columns));
                }
            }
        }
        Err(Error::malformed(
            "it is not blocks, or a table with a header that has `block_number` and `from_address` or `to_address`",
        ))
    }

    fn of(header: ByteRecord) -> Result<Self> {
        let plain = |name: &[u8]| {
            name.iter().filter(|byte| byte.is_ascii_alphanumeric()).map(u8::to_ascii_lowercase).collect()
        };
        let names: Vec<Vec<u8>> = header.iter().map(plain).collect();
        let mut found = [const { None }; NAMES.len()];
        for (slot, wanted) in found.iter_mut().zip(NAMES) {
            let Some(first) =
                wanted.iter().find_map(|wanted| names.iter().position(|name| name == wanted.as_bytes()))
            else {
                continue;
            };
            let name = String::from_utf8_lossy(&header[first]).into_owned();
            if names[first + 1..].contains(&names[first]) {
                return Err(Error::malformed(format!("two columns are named `{name}`; rename one")));
            }
            *slot = Some((first, name));
        }
        Ok(Self { header, found })
    }

    pub(super) fn has(&self, column: Column) -> bool {
        self.found[column as usize].is_some()
    }

    /// The column's name, and its cell in `row`.
    pub(super) fn cell<'a>(&'a self, column: Column, row: &'a ByteRecord) -> Option<(&'a str, &'a [u8])> {
        let (index, name) = self.found[column as usize].as_ref()?;
        Some((name, row.get(*index)?))
    }

    /// Tables that were joined end to end repeat their header.
    pub(super) fn is_header(&self, row: &ByteRecord) -> bool {
        row.iter().skip(1).eq(self.header.iter().skip(1)) && row.as_slice().ends_with(self.header.as_slice())
    }

    /// A row that is cut short, or shifted by a stray separator, would be read as another payment.
    pub(super) fn check_width(&self, row: &ByteRecord) -> Result<()> {
        let filled =
            |row: &ByteRecord| row.len() - row.iter().rev().take_while(|cell| cell.is_empty()).count();
        let (named, width) = (filled(&self.header), self.header.len());
        if row.len() < named || filled(row) > width {
            return Err(Error::malformed(format!("it has {} cells, and the header has {named}", row.len())));
        }
        Ok(())
    }
}
