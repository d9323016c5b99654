use std::f64::consts::LN_2;

use bitcoin::consensus::serialize;
use bitcoin::{Block, Transaction};

use super::matching::{Interests, is_relevant};
use super::murmur::murmur3;
use crate::btc::wire::{Supply, take_list};
use crate::error::{Error, Result, well_formed};

const MOST_BYTES: usize = 36_000;
const MOST_HASHES: u32 = 50;
const SEED_STEP: u32 = 0xfba4_c795;

/// Which outputs a node adds to the filter when they match, so that their spending matches too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    /// None: the filter never changes.
    None = 0,
    /// All, false positives too, so the filter fills as it is used.
    All = 1,
    /// Those that pay bare public keys, whose spending shows nothing else that would match.
    PubkeyOnly = 2,
}

/// BIP37's Bloom filter, with the size that Bitcoin Core gives it.
///
/// That size is rounded down and is at most 36,000 bytes, so [`Self::false_positive_rate`] can be above
/// the rate that was asked for.
#[derive(Clone, PartialEq, Eq)]
pub struct WalletFilter {
    bits: Vec<u8>,
    hashes: u32,
    tweak: u32,
    flags: u8,
}

tamis::brief_debug!(WalletFilter: tweak, flags);

impl WalletFilter {
    /// An empty filter for `capacity` items. Draw `tweak` at random, once for each wallet.
    pub fn new(capacity: usize, rate: f64, tweak: u32, update: Update) -> Result<Self> {
        if capacity == 0 || !(rate > 0.0 && rate < 1.0) {
            return Err(Error::InvalidSetting(
                "a filter needs room for an item, and a rate above 0 and below 1".into(),
            ));
        }
        let bytes = ((-1.0 / (LN_2 * LN_2) * capacity as f64 * rate.ln()) as usize / 8).min(MOST_BYTES);
        let hashes = (((bytes * 8 / capacity) as f64 * LN_2) as u32).min(MOST_HASHES);
        Ok(Self { bits: vec![0; bytes], hashes, tweak, flags: update as u8 })
    }

    /// Reads the payload of a `filterload` message.
    pub fn from_bytes(mut bytes: &[u8]) -> Result<Self> {
        let bits = take_list::<1>(&mut bytes, "bytes of filter")?.as_flattened();
        well_formed(bits.len() <= MOST_BYTES, "the filter is longer than BIP37's limit of 36,000 bytes")?;
        let (hashes, tweak) = (u32::from_le_bytes(bytes.array()?), u32::from_le_bytes(bytes.array()?));
        well_formed(hashes <= MOST_HASHES, "the filter has more than BIP37's limit of 50 hashes")?;
        let [flags] = bytes.array()?;
        well_formed(bytes.is_empty(), "the filter has bytes left over")?;
        Ok(Self { bits: bits.to_vec(), hashes, tweak, flags })
    }

    /// The payload of a `filterload` message.
    pub fn to_bytes(&self) -> Vec<u8> {
        serialize(&(&self.bits, self.hashes, self.tweak, self.flags))
    }

    /// Adds what a script pushes, a transaction's id or an outpoint, in the bytes of the wire.
    pub fn insert(&mut self, item: &[u8]) {
        for bit in self.positions(item) {
            self.bits[bit / 8] |= 1 << (bit % 8);
        }
    }

    /// Whether `item` may have been added. A filter without bits or hashes holds everything.
    pub fn contains(&self, item: &[u8]) -> bool {
        self.positions(item).all(|bit| self.bits[bit / 8] >> (bit % 8) & 1 == 1)
    }

    /// Whether a node would send `transaction`. The filter is updated as its flag says.
    pub fn match_transaction(&mut self, transaction: &Transaction) -> bool {
        is_relevant(self.update(), self, transaction)
    }

    /// The positions of the transactions that a node would send. The filter is updated as it goes.
    pub fn match_block(&mut self, block: &Block) -> Vec<usize> {
        (0..block.txdata.len()).filter(|&index| self.match_transaction(&block.txdata[index])).collect()
    }

    /// What the filter's flags ask of a node.
    pub fn update(&self) -> Update {
        match self.flags & 3 {
            1 => Update::All,
            2 => Update::PubkeyOnly,
            _ => Update::None,
        }
    }

    /// The rate at the present load.
    pub fn false_positive_rate(&self) -> f64 {
        (self.ones() as f64 / self.width().max(1) as f64).powi(self.hashes() as i32)
    }

    pub(in crate::btc) fn width(&self) -> usize {
        8 * self.bits.len()
    }

    pub(in crate::btc) fn ones(&self) -> usize {
        self.bits.iter().map(|byte| byte.count_ones() as usize).sum()
    }

    pub(in crate::btc) fn hashes(&self) -> u32 {
        if self.bits.is_empty() { 0 } else { self.hashes }
    }

    pub(in crate::btc) fn positions<'a>(&self, item: &'a [u8]) -> impl Iterator<Item = usize> + use<'a> {
        let (tweak, width) = (self.tweak, self.width());
        let seeds = (0..self.hashes()).map(move |index| index.wrapping_mul(SEED_STEP).wrapping_add(tweak));
        seeds.map(move |seed| murmur3(seed, item) as usize % width)
    }
}

impl Interests for WalletFilter {
    fn has(&self, item: &[u8]) -> bool {
        self.contains(item)
    }

    fn add(&mut self, item: &[u8]) {
        self.insert(item);
    }
}
