//! Compact blocks (BIP152).

use std::collections::HashMap;

use bitcoin::block::Header;
use bitcoin::consensus::serialize;
use bitcoin::hashes::{Hash, sha256, siphash24};
use bitcoin::{Block, Transaction, VarInt};

use super::Relayed;
use crate::btc::exchange::Exchange;
use crate::btc::verify;
use crate::btc::wire::{MOST_TRANSACTIONS, Supply, sip_key, take_list};
use crate::error::{Error, Result, valid, well_formed};

type ShortId = [u8; 6];

/// BIP152's `cmpctblock`: a header, a few whole transactions, and six bytes for each of the others.
///
/// Ids cover witnesses, as in version 2. For a block without witnesses, version 1 is the same.
#[derive(Clone, PartialEq, Eq)]
pub struct CompactBlock {
    header: Header,
    nonce: u64,
    ids: Vec<ShortId>,
    /// With their positions in the block, in rising order.
    prefilled: Vec<(usize, Transaction)>,
}

tamis::brief_debug!(CompactBlock);

fn short_ids(header: Header, nonce: u64) -> impl Fn(&Transaction) -> ShortId {
    let (low, high) = sip_key(sha256::Hash::hash(&serialize(&(header, nonce))).as_byte_array());
    move |transaction| {
        let hash = siphash24::Hash::hash_to_u64_with_keys(low, high, transaction.compute_wtxid().as_ref());
        let [id @ .., _, _] = hash.to_le_bytes();
        id
    }
}

/// Rising positions are sent as the number passed over since the one before.
fn gaps(positions: impl Iterator<Item = usize>) -> impl Iterator<Item = VarInt> {
    positions.scan(0, |next, position| Some(VarInt::from(position - std::mem::replace(next, position + 1))))
}

fn take_position(bytes: &mut &[u8], previous: Option<usize>, transactions: usize) -> Result<usize> {
    let position = bytes.number()?.saturating_add(previous.map_or(0, |previous| previous as u64 + 1));
    well_formed(position < transactions as u64, "a position is outside the block").map(|()| position as usize)
}

impl CompactBlock {
    /// The message for `block`, with its coinbase whole. Draw `nonce` at random for each peer.
    pub fn new(block: &Block, nonce: u64) -> Self {
        let ids = block.txdata.iter().skip(1).map(short_ids(block.header, nonce)).collect();
        let prefilled = block.txdata.iter().take(1).cloned().enumerate().collect();
        Self { header: block.header, nonce, ids, prefilled }
    }

    /// Reads the payload of a `cmpctblock` message.
    pub fn from_bytes(mut bytes: &[u8]) -> Result<Self> {
        let (header, nonce) = (bytes.header()?, u64::from_le_bytes(bytes.array()?));
        let ids = take_list(&mut bytes, "short ids")?;
        let total = bytes.number()?.saturating_add(ids.len() as u64);
        well_formed(
            (1..=MOST_TRANSACTIONS as u64).contains(&total),
            "no block has that number of transactions",
        )?;
        let mut prefilled: Vec<(usize, _)> = Vec::new();
        for _ in ids.len()..total as usize {
            let previous = prefilled.last().map(|&(position, _)| position);
            prefilled.push((take_position(&mut bytes, previous, total as usize)?, bytes.transaction()?));
        }
        well_formed(bytes.is_empty(), "the compact block has bytes left over")?;
        Ok(Self { header, nonce, ids: ids.to_vec(), prefilled })
    }

    /// The payload of a `cmpctblock` message.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = serialize(&(self.header, self.nonce, VarInt::from(self.ids.len())));
        bytes.extend(self.ids.as_flattened());
        bytes.extend(serialize(&VarInt::from(self.prefilled.len())));
        let positions = self.prefilled.iter().map(|&(position, _)| position);
        for (gap, (_, transaction)) in gaps(positions).zip(&self.prefilled) {
            bytes.extend(serialize(&(gap, transaction)));
        }
        bytes
    }

    /// Takes what it can from `pool`. An id that two of its transactions share counts as missing.
    pub fn fill(&self, pool: &[Transaction]) -> PartialBlock {
        let (short_id, mut by_id) = (short_ids(self.header, self.nonce), HashMap::new());
        for transaction in pool {
            let found = by_id.entry(short_id(transaction)).or_insert(Some(transaction));
            *found = found.filter(|&first| first == transaction);
        }
        let mut slots = Vec::new();
        let mut from_pool = self.ids.iter().map(|id| by_id.remove(id).flatten().cloned());
        for (position, transaction) in &self.prefilled {
            slots.extend(from_pool.by_ref().take(position - slots.len()));
            slots.push(Some(transaction.clone()));
        }
        slots.extend(from_pool);
        PartialBlock { header: self.header, slots }
    }
}

/// A block that may still lack transactions.
#[derive(Clone)]
pub struct PartialBlock {
    header: Header,
    slots: Vec<Option<Transaction>>,
}

tamis::brief_debug!(PartialBlock);

impl PartialBlock {
    /// The positions to ask for.
    pub fn missing(&self) -> Vec<usize> {
        (0..self.slots.len()).filter(|&position| self.slots[position].is_none()).collect()
    }

    /// The block, given the missing transactions in order. [`Error::Block`] can mean that an id matched
    /// the wrong transaction by chance, so ask for the whole block rather than blame the peer.
    pub fn complete(self, missing: Vec<Transaction>) -> Result<Block> {
        valid(missing.len() == self.missing().len(), "the transactions are not as many as were missing")?;
        let mut missing = missing.into_iter();
        let txdata = self.slots.into_iter().filter_map(|slot| slot.or_else(|| missing.next())).collect();
        let block = Block { header: self.header, txdata };
        verify::intact(&block).map(|_| block)
    }
}

/// Relays `block` to a node that holds `pool`, by BIP152: `cmpctblock`, then `getblocktxn` and
/// `blocktxn` if transactions are missing, then the whole block if an id misled the receiver.
pub fn compact(block: &Block, pool: &[Transaction], nonce: u64) -> Result<Relayed> {
    verify::intact(block)?;
    finish(block, CompactBlock::new(block, nonce).to_bytes(), pool)
}

fn finish(block: &Block, announcement: Vec<u8>, pool: &[Transaction]) -> Result<Relayed> {
    let partial = CompactBlock::from_bytes(&announcement)?.fill(pool);
    let (missing, mut received) = (partial.missing(), Vec::new());
    let mut rounds = vec![(Vec::new(), announcement)];
    if !missing.is_empty() {
        let mut request = serialize(&(partial.header.block_hash(), VarInt::from(missing.len())));
        request.extend(gaps(missing.iter().copied()).flat_map(|gap| serialize(&gap)));
        let reply = answer(block, &request)?;
        let mut rest = &reply[32..];
        received = (0..rest.number()?).map(|_| rest.transaction()).collect::<Result<_>>()?;
        rounds.push((request, reply));
    }
    let (block, fetched, fell_back) = match partial.complete(received) {
        Err(Error::Block(_)) => {
            let whole = serialize(block);
            let block = whole.as_slice().block()?;
            rounds.push((Vec::new(), whole));
            let fetched = block.txdata.len() - 1;
            (block, fetched, true)
        }
        rebuilt => (rebuilt?, missing.len(), false),
    };
    Ok(Relayed { block, exchange: Exchange { rounds }, order_bytes: 0, fetched, fell_back })
}

/// The `blocktxn` for a `getblocktxn`.
fn answer(block: &Block, mut request: &[u8]) -> Result<Vec<u8>> {
    let (hash, count, mut previous) = (request.array::<32>()?, request.number()?, None);
    let mut reply = serialize(&(hash, VarInt(count)));
    for _ in 0..count {
        let position = take_position(&mut request, previous, block.txdata.len())?;
        reply.extend(serialize(&block.txdata[position]));
        previous = Some(position);
    }
    Ok(reply)
}

#[cfg(test)]
mod tests {
    use bitcoin::constants::genesis_block;
    use bitcoin::{Network, OutPoint};

    use super::*;

    /// A collision of 48 bits is too rare to wait for, so the announcement is given one.
    #[test]
    fn an_id_that_matches_the_wrong_transaction_brings_the_whole_block() {
        let mut block = genesis_block(Network::Regtest);
        let [mined, stranger] = [1, 2].map(|vout| {
            let mut transaction = block.txdata[0].clone();
            transaction.input[0].previous_output = OutPoint { txid: transaction.compute_txid(), vout };
            transaction
        });
        block.txdata.push(mined);
        block.header.merkle_root = block.compute_merkle_root().unwrap();
        let mut message = CompactBlock::new(&block, 0);
        message.ids[0] = short_ids(block.header, 0)(&stranger);

        let relayed = finish(&block, message.to_bytes(), &[stranger]).unwrap();
        assert_eq!((relayed.block, relayed.fell_back, relayed.exchange.round_trips()), (block, true, 2));
    }
}
