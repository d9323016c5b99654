//! BIP158's basic filter: a Golomb-coded set of the scripts that a block pays and spends.
//!
//! A light client fetches one for each block and tests its own scripts, so it tells nobody what they
//! are. A script that is not in the block matches once in 784,931.
//!
//! ```
//! use tamis_chain::btc::bitcoin::{Network, constants::genesis_block};
//! use tamis_chain::btc::filter::BlockFilter;
//!
//! let block = genesis_block(Network::Bitcoin);
//! let sent = BlockFilter::new(&block, []).to_bytes();
//! let filter = BlockFilter::from_bytes(&sent, block.block_hash())?;
//! assert!(filter.contains(&block.txdata[0].output[0].script_pubkey));
//! # Ok::<(), tamis_chain::Error>(())
//! ```

use bitcoin::consensus::serialize;
use bitcoin::hashes::{Hash, siphash24};
use bitcoin::{Block, BlockHash, FilterHash, FilterHeader, Script, VarInt};

use super::bits::{BitReader, BitWriter};
use super::wire::{Supply, sip_key};
use crate::error::{Result, well_formed};

/// BIP158's P.
const REMAINDER_BITS: u32 = 19;
/// BIP158's M.
const INVERSE_RATE: u64 = 784_931;

/// The basic filter of one block.
#[derive(Clone, PartialEq, Eq)]
pub struct BlockFilter {
    key: (u64, u64),
    /// In rising order.
    values: Vec<u64>,
    /// A bit for each run of 2^14 values, set if one is present. It spares 98% of strangers the search.
    occupied: Vec<u64>,
}

tamis::brief_debug!(BlockFilter);

/// A value's word and bit in [`BlockFilter::occupied`].
fn run_of(value: u64) -> (usize, u64) {
    ((value >> 20) as usize, 1 << ((value >> 14) % 64))
}

fn hash((low, high): (u64, u64), script: &Script) -> u64 {
    siphash24::Hash::hash_to_u64_with_keys(low, high, script.as_bytes())
}

fn reduce(hash: u64, scripts: usize) -> u64 {
    ((u128::from(hash) * u128::from(scripts as u64 * INVERSE_RATE)) >> 64) as u64
}

impl BlockFilter {
    /// The filter of `block`, whose inputs spend the scripts `spent`, in any order. A wrong script gives a
    /// wrong filter; [`spent::check`](super::spent::check) finds most.
    pub fn new<'a>(block: &'a Block, spent: impl IntoIterator<Item = &'a Script>) -> Self {
        let key = sip_key(block.block_hash().as_byte_array());
        let outputs = block.txdata.iter().flat_map(|transaction| &transaction.output);
        let paid = outputs.map(|output| output.script_pubkey.as_script());
        let scripts = paid.filter(|script| !script.is_op_return()).chain(spent);
        // The key is public, so scripts with one hash are told apart by their bytes.
        let mut hashed: Vec<_> =
            scripts.filter(|script| !script.is_empty()).map(|script| (hash(key, script), script)).collect();
        hashed.sort_unstable();
        hashed.dedup();
        Self::from_values(key, hashed.iter().map(|&(hash, _)| reduce(hash, hashed.len())).collect())
    }

    fn from_values(key: (u64, u64), values: Vec<u64>) -> Self {
        let mut occupied = vec![0; run_of(values.len() as u64 * INVERSE_RATE).0 + 1];
        values.iter().map(|&value| run_of(value)).for_each(|(word, bit)| occupied[word] |= bit);
        Self { key, values, occupied }
    }

    /// Reads the filter that a node made for the block `block_hash`.
    pub fn from_bytes(mut bytes: &[u8], block_hash: BlockHash) -> Result<Self> {
        let count = bytes.number()?;
        let most = bytes.len() as u64 * 8 / u64::from(REMAINDER_BITS + 1);
        well_formed(count <= most, "the filter announces more scripts than its bytes can hold")?;
        let (mut reader, mut value) = (BitReader::new(bytes), 0);
        let next = |_| {
            value += reader.take_unary() << REMAINDER_BITS | reader.take(REMAINDER_BITS);
            value
        };
        let values = (0..count).map(next).collect();
        well_formed(reader.is_at_end(), "the filter is cut short, or has bytes left over")?;
        well_formed(value < (count * INVERSE_RATE).max(1), "the filter has a value out of its range")?;
        Ok(Self::from_values(sip_key(block_hash.as_byte_array()), values))
    }

    /// The filter as nodes send it.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (mut writer, mut previous) = (BitWriter::default(), 0);
        for &value in &self.values {
            let gap = value - std::mem::replace(&mut previous, value);
            writer.put_unary(gap >> REMAINDER_BITS);
            writer.put(gap % (1 << REMAINDER_BITS), REMAINDER_BITS);
        }
        [serialize(&VarInt::from(self.len())), writer.finish()].concat()
    }

    /// Whether the block may pay or spend `script`.
    pub fn contains(&self, script: &Script) -> bool {
        let value = reduce(hash(self.key, script), self.len());
        let (word, bit) = run_of(value);
        self.occupied[word] & bit != 0 && self.values.binary_search(&value).is_ok()
    }

    /// The number of distinct scripts.
    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// Whether the filter holds no script.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// BIP157's header, which chains this filter to that of the previous block.
    pub fn header(&self, previous: FilterHeader) -> FilterHeader {
        FilterHash::hash(&self.to_bytes()).filter_header(&previous)
    }
}
