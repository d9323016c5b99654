use std::io::Read;

use bitcoin::p2p::Magic;
use bitcoin::{Block, Network};

use super::source::Source;
use crate::btc::wire::Supply;
use crate::error::{Error, Result, well_formed};

/// The blocks of a file, in its order, with one in memory at a time. It ends at the first error, and
/// a file without a block is an error.
pub struct Blocks<R> {
    source: Source<R>,
    key: [u8; 8],
    /// What starts each record, if the file is a `blk*.dat`.
    magic: Option<[u8; 4]>,
    count: u64,
    has_ended: bool,
}

tamis::brief_debug!([R] Blocks<R>: count, has_ended);

impl<R: Read> Blocks<R> {
    /// Reads `reader`, whose form is told from its first bytes.
    pub fn new(reader: R) -> Self {
        Self::with_xor_key(reader, [0; 8])
    }

    /// As [`Self::new`], and also reads a `blk*.dat` that is obfuscated with `key`, the bytes of the
    /// node's `xor.dat`.
    pub fn with_xor_key(reader: R, key: [u8; 8]) -> Self {
        Self::from_source(Source::new(reader), key)
    }

    pub(super) fn from_source(source: Source<R>, key: [u8; 8]) -> Self {
        Self { source, key, magic: None, count: 0, has_ended: false }
    }

    fn find_records(&mut self) -> Result<()> {
        // Only the first block has a previous hash of zeros, and its version is 1.
        if self.source.peek(36)? == [0; 36] {
            self.source.skip_padding_until([1; 4])?;
        }
        let Some(&start) = self.source.peek(4)?.first_chunk::<4>() else { return Ok(()) };
        let unmasked = std::array::from_fn(|index| start[index] ^ self.key[index]);
        if is_magic(start) {
            self.magic = Some(start);
        } else if is_magic(unmasked) {
            self.magic = Some(unmasked);
            self.source.unmask(self.key);
        }
        Ok(())
    }

    fn record(&mut self, magic: [u8; 4]) -> Result<Block> {
        well_formed(self.source.array()? == magic, "its record does not start with the network's magic")?;
        let announced = u32::from_le_bytes(self.source.array()?);
        let start = self.source.offset();
        let block = self.source.block()?;
        match self.source.offset() - start {
            length if length == u64::from(announced) => Ok(block),
            length => {
                Err(Error::malformed(format!("it has {length} bytes, and its record says {announced}")))
            }
        }
    }

    fn read(&mut self) -> Result<Option<Block>> {
        if self.count == 0 {
            self.find_records()?;
        }
        if let Some(magic) = self.magic {
            self.source.skip_padding_until(magic)?;
        }
        if self.source.is_exhausted()? {
            return well_formed(self.count > 0, "it holds no block").map(|()| None);
        }
        self.count += 1;
        let place = self.source.place();
        let block = match self.magic {
            Some(magic) => self.record(magic),
            None => self.source.block(),
        };
        block.map(Some).map_err(|error| error.at(format_args!("block {}, from {place}", self.count)))
    }
}

pub(super) fn is_magic(bytes: [u8; 4]) -> bool {
    Network::from_magic(Magic::from_bytes(bytes)).is_some()
}

impl<R: Read> Iterator for Blocks<R> {
    type Item = Result<Block>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = if self.has_ended { None } else { self.read().transpose() };
        self.has_ended = !matches!(next, Some(Ok(_)));
        next
    }
}
