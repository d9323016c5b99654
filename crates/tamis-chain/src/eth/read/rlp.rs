//! Headers, blocks and receipts in RLP, told apart by their shapes.

use std::io::{self, BufRead, Read};

use alloy_consensus::{Eip658Value, Header};
use alloy_primitives::{Bloom, hex, keccak256};
use alloy_rlp::{Decodable, EMPTY_LIST_CODE, EMPTY_STRING_CODE};

use super::{Document, Piece, Pieces};
use crate::error::well_formed;
use crate::eth::Block;
use crate::eth::block::{Transaction, Transactions, Uncles};
use crate::eth::receipts::Receipt;
use crate::{Error, Result};

/// Three times the limit that the protocol sets on a block.
const LONGEST: u64 = 32 << 20;
const MOST_ITEMS: usize = 1 << 19;
const LONG_LIST_CODE: u8 = 0xf7;
const FEWEST_HEADER_FIELDS: usize = 15;
/// The shortest that a transaction or a receipt can be, so that many are not made from few bytes.
const SHORTEST_ITEM: usize = 5;

/// Reads one list, and the type before it if it is a typed receipt. False at the end of the file.
pub(super) fn read(reader: &mut impl Read, pieces: &mut Pieces) -> Result<bool> {
    let mut bytes = Vec::new();
    let mut take = |bytes: &mut Vec<u8>, count: u64| -> Result<bool> {
        Ok(reader.by_ref().take(count).read_to_end(bytes)? as u64 == count)
    };
    if !take(&mut bytes, 1)? {
        return Ok(false);
    }
    if bytes[0] < EMPTY_STRING_CODE {
        take(&mut bytes, 1)?;
    }
    let (start, code) = (bytes.len(), bytes[bytes.len() - 1]);
    well_formed(code >= EMPTY_LIST_CODE, "it is not a list in RLP")?;
    let mut length = u64::from(code - EMPTY_LIST_CODE);
    if code > LONG_LIST_CODE {
        take(&mut bytes, (code - LONG_LIST_CODE).into())?;
        length = bytes[start..].iter().fold(0, |length, &byte| length << 8 | u64::from(byte));
    }
    well_formed(length <= LONGEST, "its length is over the limit of 32 MiB")?;
    well_formed(take(&mut bytes, length)?, "it is cut short")?;
    parse(&bytes, pieces).map(|()| true)
}

pub(super) fn parse(bytes: &[u8], pieces: &mut Pieces) -> Result<()> {
    let is_header = |item: &[u8]| list(item).is_ok_and(|fields| is_header(&fields));
    if !is_list(bytes) {
        pieces.push_back(Piece::Receipt(receipt(bytes)?.into()));
        return Ok(());
    }
    let block = match &list(bytes)?[..] {
        _ if is_header(bytes) => header(bytes)?,
        [first, rest @ ..] if is_header(first) => with_body(header(first)?, rest)?,
        [_, gas, _, logs] if is_number(gas) && is_list(logs) => {
            pieces.push_back(Piece::Receipt(receipt(bytes)?.into()));
            return Ok(());
        }
        _ => {
            pieces.extend(receipts(bytes)?.into_iter().map(|receipt| Piece::Receipt(receipt.into())));
            pieces.push_back(Piece::EndOfList);
            return Ok(());
        }
    };
    pieces.push_back(Piece::Document(Document::Block(block.into())));
    Ok(())
}

fn is_list(item: &[u8]) -> bool {
    item.first().is_some_and(|&code| code >= EMPTY_LIST_CODE)
}

fn is_number(item: &[u8]) -> bool {
    !is_list(item) && item.len() <= 33
}

fn is_header(fields: &[&[u8]]) -> bool {
    fields.len() >= FEWEST_HEADER_FIELDS && !is_list(fields[0]) && fields[0].len() == 33
}

fn decode<T: Decodable>(item: &[u8], name: &str) -> Result<T> {
    alloy_rlp::decode_exact(item)
        .map_err(|error| Error::malformed(format!("{name} is not sound RLP: {error}")))
}

pub(super) fn list(mut bytes: &[u8]) -> Result<Vec<&[u8]>> {
    let head = |bytes: &mut &[u8]| {
        alloy_rlp::Header::decode(bytes)
            .map_err(|error| Error::malformed(format!("it is not sound RLP: {error}")))
    };
    let whole = head(&mut bytes)?;
    well_formed(whole.list && whole.payload_length == bytes.len(), "it is not one list in RLP")?;
    let mut items = Vec::new();
    while !bytes.is_empty() {
        well_formed(items.len() < MOST_ITEMS, "a list in it is over the limit of 524,288 items")?;
        let mut payload = bytes;
        let length = head(&mut payload)?.payload_length + bytes.len() - payload.len();
        items.extend(bytes.split_off(..length));
    }
    Ok(items)
}

/// The values of a trie. In a list, those that start with a type are wrapped as strings.
fn typed_items(bytes: &[u8]) -> Result<Vec<&[u8]>> {
    let mut items = list(bytes)?;
    for item in &mut items {
        if !is_list(item) {
            *item = alloy_rlp::Header::decode_bytes(&mut &**item, false).map_err(Error::malformed)?;
            well_formed(matches!(item, [1..EMPTY_STRING_CODE, ..]), "a transaction or receipt has no type")?;
        }
        well_formed(item.len() >= SHORTEST_ITEM, "it is not a block, a header or a list of receipts")?;
    }
    Ok(items)
}

pub(in crate::eth) fn header(bytes: &[u8]) -> Result<Block> {
    decode::<Header>(bytes, "the header").map(Block::of_header)
}

pub(super) fn with_body(mut block: Block, body: &[&[u8]]) -> Result<Block> {
    let ([transactions, uncles] | [transactions, uncles, _]) = *body else {
        return Err(Error::malformed("the body is not transactions, uncles and withdrawals"));
    };
    let transaction = |item: &[u8]| Transaction { encoded: item.to_vec(), labels: Default::default() };
    block.transactions =
        Transactions::Whole(typed_items(transactions)?.into_iter().map(transaction).collect());
    block.uncles = Uncles::ListHash(keccak256(uncles));
    block.withdrawals = body.get(2).map(|item| decode(item, "a withdrawal")).transpose()?;
    Ok(block)
}

pub(super) fn receipts(bytes: &[u8]) -> Result<Vec<Receipt>> {
    let at = |(index, item)| receipt(item).map_err(|error| error.at(format_args!("receipt {index}")));
    typed_items(bytes)?.into_iter().enumerate().map(at).collect()
}

/// A receipt as the trie holds it, or as peers send it: its type in the list, and no bloom.
fn receipt(bytes: &[u8]) -> Result<Receipt> {
    let (prefix, fields) = match bytes {
        [kind @ 1..EMPTY_STRING_CODE, rest @ ..] => (*kind, list(rest)?),
        _ => (0, list(bytes)?),
    };
    let (transaction_type, outcome, gas, bloom, encoded_logs) = match fields[..] {
        [kind, outcome, gas, logs] if prefix == 0 && is_number(gas) => {
            (decode(kind, "its type")?, outcome, gas, None, logs)
        }
        [outcome, gas, bloom, logs] => {
            (prefix, outcome, gas, Some(decode::<Bloom>(bloom, "its bloom")?), logs)
        }
        _ => return Err(Error::malformed("it is not a block, a header or a receipt")),
    };
    let status: Eip658Value = decode(outcome, "its status")?;
    well_formed(alloy_rlp::encode(status) == outcome, "its status is not 0, 1 or a state root")?;
    let logs: Vec<alloy_primitives::Log> = decode(encoded_logs, "a log")?;
    well_formed(alloy_rlp::encode(&logs) == encoded_logs, "a log is not sound RLP")?;
    Ok(Receipt {
        transaction_type,
        outcome: status,
        other_outcome: None,
        cumulative_gas_used: decode(gas, "its gas")?,
        log_labels: Vec::new(),
        logs,
        stated_bloom: bloom.map(Box::new),
        labels: Default::default(),
    })
}

/// Hex on lines of any width, each with or without `0x`.
#[derive(Default)]
pub(super) struct HexLines(io::Cursor<Vec<u8>>);

impl HexLines {
    pub(super) fn over<'a>(&'a mut self, text: &'a mut impl BufRead) -> impl Read {
        HexReader { decoded: &mut self.0, text }
    }
}

struct HexReader<'a, R> {
    decoded: &'a mut io::Cursor<Vec<u8>>,
    text: &'a mut R,
}

impl<R: BufRead> Read for HexReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        const LONGEST_LINE: u64 = 2 * LONGEST + 64;
        while self.decoded.fill_buf()?.is_empty() {
            let mut line = Vec::new();
            match self.text.take(LONGEST_LINE).read_until(b'\n', &mut line)? as u64 {
                0 => return Ok(0),
                LONGEST_LINE => return Err(io::Error::other("a line is over the limit of 64 MiB")),
                _ => line.retain(|byte| !byte.is_ascii_whitespace()),
            }
            let bytes =
                hex::decode(line).map_err(|error| io::Error::other(format!("a line is not hex: {error}")))?;
            *self.decoded = io::Cursor::new(bytes);
        }
        self.decoded.read(buffer)
    }
}
