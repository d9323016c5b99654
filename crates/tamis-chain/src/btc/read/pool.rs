use std::io::Read;

use bitcoin::Transaction;

use super::blocks::{Blocks, is_magic};
use super::source::Source;
use crate::btc::wire::{HEADER_BYTES, Supply};
use crate::error::{Result, well_formed};

/// The transactions of a pool, in the file's order: whole transactions end to end, a node's
/// `mempool.dat`, or blocks, whose coinbases are left out because no pool holds one.
pub fn pool(reader: impl Read) -> Result<Vec<Transaction>> {
    let (mut source, mut pool) = (Source::new(reader), Vec::new());
    match source.peek(2 * HEADER_BYTES)? {
        start if starts_blocks(start) => {
            for block in Blocks::from_source(source, [0; 8]) {
                pool.extend(block?.txdata.into_iter().skip(1));
            }
        }
        // As a transaction, this would have no inputs.
        [1 | 2, 0, 0, 0, 0, 0, 0, 0, ..] => {
            for _ in 0..saved_count(&mut source).map_err(|error| error.at("the header of mempool.dat"))? {
                pool.push(next(&mut source, pool.len())?);
                source.array::<16>().map_err(|error| error.at("a transaction's time and fee"))?;
            }
        }
        _ => {
            while !source.is_exhausted()? {
                pool.push(next(&mut source, pool.len())?);
            }
        }
    }
    Ok(pool)
}

fn next(source: &mut Source<impl Read>, done: usize) -> Result<Transaction> {
    source.peek(1)?;
    let place = source.place();
    let hint = if done == 0 { " (a pool holds whole transactions, not ids)" } else { "" };
    source
        .transaction()
        .map_err(|error| error.at(format_args!("transaction {}, from {place}{hint}", done + 1)))
}

/// Reads up to the first transaction of a `mempool.dat`, which has its own key from version 2.
fn saved_count(source: &mut Source<impl Read>) -> Result<u64> {
    if u64::from_le_bytes(source.array()?) == 2 {
        well_formed(source.number()? == 8, "its key is not of 8 bytes")?;
        let key = source.array()?;
        source.unmask(key);
    }
    source.array().map(u64::from_le_bytes)
}

/// Whether `start` is that of a record, or of a header that a coinbase follows.
fn starts_blocks(start: &[u8]) -> bool {
    let is_coinbase_input =
        |bytes: &[u8]| bytes[0] == 1 && bytes[1..33] == [0; 32] && bytes[33..] == [0xff; 4];
    let after_header = start.get(HEADER_BYTES + 5..).unwrap_or_default();
    start.first_chunk().is_some_and(|&magic| is_magic(magic))
        || after_header.windows(37).take(7).any(is_coinbase_input)
}
