//! Reading consensus encodings whose lengths may lie.
//!
//! The `bitcoin` crate reserves up to 1 MB for a list, and 16 MB for a witness, on the word of its
//! count alone. So each block and transaction is walked here first, and is handed to that crate only
//! when every byte that it announces has been seen.

use bitcoin::block::Header;
use bitcoin::consensus::{Decodable, deserialize};
use bitcoin::{Block, Transaction};

use crate::error::{Error, Result, well_formed};

/// A byte weighs at least one unit, and a block at most this many.
pub(super) const LARGEST_BLOCK: usize = 4_000_000;
pub(super) const HEADER_BYTES: usize = 80;
/// A version, two counts and a lock time.
const SMALLEST_TRANSACTION: usize = 10;
/// A valid transaction has at least 60 bytes outside its witnesses, which weigh four units each.
pub(super) const MOST_TRANSACTIONS: usize = LARGEST_BLOCK / 240;
const OUTPOINT_BYTES: usize = 36;

/// Bytes that can be looked at before they are taken.
pub(super) trait Supply {
    /// The next `count` bytes, or as many as there are.
    fn peek(&mut self, count: usize) -> Result<&[u8]>;

    /// Drops bytes that have been looked at.
    fn consume(&mut self, count: usize);

    fn is_exhausted(&mut self) -> Result<bool> {
        Ok(self.peek(1)?.is_empty())
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let array = *self.peek(N)?.first_chunk().ok_or_else(cut_short)?;
        self.consume(N);
        Ok(array)
    }

    /// A `CompactSize`.
    fn number(&mut self) -> Result<u64> {
        let mut walk = Walk { supply: self, length: 0 };
        let (number, length) = (walk.number()?, walk.length);
        self.consume(length);
        Ok(number)
    }

    fn header(&mut self) -> Result<Header> {
        deserialize(&self.array::<HEADER_BYTES>()?).map_err(Error::malformed)
    }

    fn transaction(&mut self) -> Result<Transaction> {
        Walk::decode(self, Walk::transaction)
    }

    fn block(&mut self) -> Result<Block> {
        Walk::decode(self, Walk::block)
    }
}

impl Supply for &[u8] {
    fn peek(&mut self, count: usize) -> Result<&[u8]> {
        Ok(&self[..count.min(self.len())])
    }

    fn consume(&mut self, count: usize) {
        *self = &self[count..];
    }
}

/// A count, and that many things of `N` bytes, borrowed.
pub(super) fn take_list<'a, const N: usize>(bytes: &mut &'a [u8], what: &str) -> Result<&'a [[u8; N]]> {
    let count = bytes.number()?;
    let list = usize::try_from(count).ok().and_then(|count| bytes.as_chunks().0.get(..count));
    let list =
        list.ok_or_else(|| Error::malformed(format!("it announces {count} {what}, and is cut short")))?;
    bytes.consume(size_of_val(list));
    Ok(list)
}

/// SipHash's key, as BIP152 and BIP158 take it from the start of a hash.
pub(super) fn sip_key(hash: &[u8; 32]) -> (u64, u64) {
    let words = hash.as_chunks().0;
    (u64::from_le_bytes(words[0]), u64::from_le_bytes(words[1]))
}

fn cut_short() -> Error {
    Error::malformed("it is cut short")
}

/// A pass over an encoding that takes nothing and keeps only its length.
struct Walk<'a, S: ?Sized> {
    supply: &'a mut S,
    length: usize,
}

impl<'a, S: Supply + ?Sized> Walk<'a, S> {
    fn decode<T: Decodable>(supply: &'a mut S, pass: fn(&mut Self) -> Result<()>) -> Result<T> {
        let mut walk = Self { supply, length: 0 };
        pass(&mut walk)?;
        let value = deserialize(walk.supply.peek(walk.length)?).map_err(Error::malformed)?;
        walk.supply.consume(walk.length);
        Ok(value)
    }

    fn bytes(&mut self, count: usize) -> Result<&[u8]> {
        let start = self.length;
        self.length += count;
        well_formed(self.length <= LARGEST_BLOCK, "it is longer than a block's limit of 4,000,000 bytes")?;
        self.supply.peek(self.length)?.get(start..self.length).ok_or_else(cut_short)
    }

    fn number(&mut self) -> Result<u64> {
        let (width, least) = match self.bytes(1)?[0] {
            0xfd => (2, 0xfd),
            0xfe => (4, 1 << 16),
            0xff => (8, 1 << 32),
            small => return Ok(small.into()),
        };
        let number = self.bytes(width)?.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte));
        well_formed(number >= least, "a number is not in its shortest form").map(|()| number)
    }

    /// A count of things that take at least `each` bytes.
    fn count(&mut self, what: &str, each: usize) -> Result<usize> {
        match self.number()? {
            count if count <= ((LARGEST_BLOCK - self.length) / each) as u64 => Ok(count as usize),
            count => Err(Error::malformed(format!("it announces {count} {what}, more than a block holds"))),
        }
    }

    fn string(&mut self) -> Result<()> {
        let length = self.count("bytes", 1)?;
        self.bytes(length).map(drop)
    }

    fn transaction(&mut self) -> Result<()> {
        self.bytes(4)?;
        let mut inputs = self.count("inputs", OUTPOINT_BYTES + 5)?;
        let has_witnesses = inputs == 0;
        if has_witnesses {
            well_formed(self.bytes(1)? == [1], "a transaction has no inputs, or an unknown flag")?;
            inputs = self.count("inputs", OUTPOINT_BYTES + 5)?;
        }
        for _ in 0..inputs {
            self.bytes(OUTPOINT_BYTES)?;
            self.string()?;
            self.bytes(4)?;
        }
        for _ in 0..self.count("outputs", 9)? {
            self.bytes(8)?;
            self.string()?;
        }
        for _ in 0..if has_witnesses { inputs } else { 0 } {
            (0..self.count("witness items", 1)?).try_for_each(|_| self.string())?;
        }
        self.bytes(4).map(drop)
    }

    fn block(&mut self) -> Result<()> {
        self.bytes(HEADER_BYTES)?;
        (0..self.count("transactions", SMALLEST_TRANSACTION)?).try_for_each(|_| self.transaction())
    }
}
