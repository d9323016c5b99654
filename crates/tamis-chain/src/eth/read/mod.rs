//! Blocks, receipts and proofs, as nodes give them.

mod json;
pub(super) mod rlp;

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read};

use super::receipts::Receipt;
use super::{AccountProof, Block, InclusionProof, Receipts};
use crate::error::well_formed;
use crate::json_values::JsonValues;
use crate::{Error, Result};

/// More than twice what a block's gas can pay for.
const MOST_RECEIPTS_AND_LOGS: usize = 1 << 19;
const MOST_LOG_BYTES: usize = 64 << 20;

/// One thing that a file holds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Document {
    /// A block, or its header alone.
    Block(Box<Block>),
    /// The receipts of a block that has any.
    Receipts(Receipts),
    /// The answer to `eth_getProof`.
    AccountProof(Box<AccountProof>),
    /// A proof of a transaction or a receipt.
    InclusionProof(InclusionProof),
}

/// Receipts come one by one, and are gathered by block.
enum Piece {
    Document(Document),
    Receipt(Box<Receipt>),
    EndOfList,
}

type Pieces = VecDeque<Piece>;

enum Spelling {
    Binary,
    Hex(rlp::HexLines),
    Json(JsonValues),
}

/// The documents of a file, in its order, with one in memory at a time.
///
/// The file is RLP, RLP in hex, or JSON: values one after another or in lists, with or without the
/// JSON-RPC envelope. A value may have 64 MiB of JSON or 32 MiB of RLP. The iterator ends at the
/// first error, and a file with nothing in it is an error.
pub struct Documents<R> {
    reader: BufReader<R>,
    spelling: Option<Spelling>,
    pieces: Pieces,
    values: u64,
    has_ended: bool,
}

tamis::brief_debug!([R] Documents<R>: values, has_ended);

impl<R: Read> Documents<R> {
    /// Reads `reader`, whose form is told from its first byte.
    pub fn new(reader: R) -> Self {
        let reader = BufReader::with_capacity(64 << 10, reader);
        Self { reader, spelling: None, pieces: Pieces::new(), values: 0, has_ended: false }
    }

    fn find_spelling(&mut self) -> Result<Spelling> {
        loop {
            match self.reader.fill_buf()?.first() {
                None => return Err(Error::malformed("it is empty")),
                Some(space) if space.is_ascii_whitespace() => self.reader.consume(1),
                Some(b'{' | b'[' | b'"') => return Ok(Spelling::Json(json::values())),
                Some(digit) if digit.is_ascii_hexdigit() => return Ok(Spelling::Hex(Default::default())),
                Some(0xc0..) => return Ok(Spelling::Binary),
                Some(_) => return Err(Error::malformed("it is not JSON, RLP or RLP in hex")),
            }
        }
    }

    fn peek(&mut self) -> Result<Option<&Piece>> {
        if self.spelling.is_none() {
            self.spelling = Some(self.find_spelling()?);
        }
        while self.pieces.is_empty() {
            let (reader, pieces) = (&mut self.reader, &mut self.pieces);
            let has_read = match &mut self.spelling {
                Some(Spelling::Json(values)) => json::read(values, reader, pieces),
                Some(Spelling::Hex(lines)) => rlp::read(&mut lines.over(reader), pieces),
                _ => rlp::read(reader, pieces),
            };
            if !has_read.map_err(|error| error.at(format_args!("value {}", self.values + 1)))? {
                break;
            }
            self.values += u64::from(!matches!(self.pieces.front(), Some(Piece::EndOfList)));
        }
        Ok(self.pieces.front())
    }

    fn read(&mut self) -> Result<Option<Document>> {
        loop {
            self.peek()?;
            return match self.pieces.pop_front() {
                None => Ok(None),
                Some(Piece::EndOfList) => continue,
                Some(Piece::Document(document)) => Ok(Some(document)),
                Some(Piece::Receipt(first)) => self.gather(*first).map(Document::Receipts).map(Some),
            };
        }
    }

    /// Receipts that name their block may be spread over many lists, and in any order.
    fn gather(&mut self, first: Receipt) -> Result<Receipts> {
        let block = first.labels.get("blockHash");
        let (mut count, mut bytes, mut receipts) = (0, 0, vec![first]);
        while self.peek()?.is_some_and(|piece| match piece {
            Piece::Receipt(receipt) => receipt.labels.get("blockHash") == block,
            Piece::EndOfList => block.is_some(),
            Piece::Document(_) => false,
        }) {
            if let Some(Piece::Receipt(receipt)) = self.pieces.pop_front() {
                count += 1 + receipt.logs.len();
                bytes += receipt.logs.iter().map(|log| log.data.data.len()).sum::<usize>();
                well_formed(
                    count <= MOST_RECEIPTS_AND_LOGS && bytes <= MOST_LOG_BYTES,
                    "one block has more than the limit of 524,288 receipts and logs, or of 64 MiB in logs",
                )?;
                receipts.push(*receipt);
            }
        }
        receipts.sort_by_key(|receipt| receipt.labels.get("transactionIndex"));
        Ok(Receipts(receipts))
    }
}

impl<R: Read> Iterator for Documents<R> {
    type Item = Result<Document>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = if self.has_ended { None } else { self.read().transpose() };
        self.has_ended = !matches!(next, Some(Ok(_)));
        next
    }
}
