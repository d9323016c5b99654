//! The payments and the height of a Bitcoin block, neither of which it states outright.

use std::collections::{BTreeMap, HashMap, HashSet};

use bitcoin::hashes::Hash;
use bitcoin::script::Instruction;
use bitcoin::{PubkeyHash, Script, ScriptBuf, TxIn, WPubkeyHash};

use super::{Address, Block, Transaction, milliseconds, tag_of};
use crate::{Error, Result};

/// A node fetches blocks at most this far ahead of one that it lacks.
const MOST_ORPHANS: usize = 4096;

/// Numbers Bitcoin's blocks, which may come out of order.
///
/// A block's height is one more than its parent's, or else the one in its coinbase (BIP34).
#[derive(Default)]
pub struct Heights {
    first: Option<u64>,
    known: HashMap<[u8; 32], u64>,
    /// Blocks without a height, by their parents.
    orphans: HashMap<[u8; 32], Vec<Block>>,
}

tamis::brief_debug!(Heights: first);

impl Heights {
    /// For blocks of which the first to come has this height.
    pub fn starting_at(height: u64) -> Self {
        Self { first: Some(height), ..Self::default() }
    }

    /// The payments of `block` and of those that waited for it, or none if it must wait itself.
    ///
    /// A sender is known if its input shows its key or script. Those of Taproot, of bare keys and of
    /// bare multisig are not.
    pub fn push(&mut self, block: &bitcoin::Block) -> Result<Vec<Block>> {
        let (hash, parent) =
            (block.block_hash().to_byte_array(), block.header.prev_blockhash.to_byte_array());
        let time = milliseconds(block.header.time.into());
        let transactions = block.txdata.iter().map(|transaction| payments(transaction, time)).collect();
        let converted = Block { number: 0, hashes: Some((hash, parent)), transactions };
        let height = (self.first.take())
            .or((parent == [0; 32]).then_some(0))
            .or_else(|| self.known.get(&parent)?.checked_add(1))
            .or_else(|| block.bip34_block_height().ok().or_else(|| small_height(block)));
        let Some(number) = height else {
            self.orphans.entry(parent).or_default().push(converted);
            return if self.orphans.len() > MOST_ORPHANS { Err(no_height()) } else { Ok(Vec::new()) };
        };
        let mut numbered = vec![Block { number, ..converted }];
        let mut next = 0;
        while let Some(&Block { number, hashes: Some((hash, _)), .. }) = numbered.get(next) {
            self.known.insert(hash, number);
            let children = self.orphans.remove(&hash).into_iter().flatten();
            numbered.extend(children.map(|child| Block { number: number.saturating_add(1), ..child }));
            next += 1;
        }
        Ok(numbered)
    }

    /// Fails if a block is still without a height.
    pub fn finish(self) -> Result<()> {
        if self.orphans.is_empty() { Ok(()) } else { Err(no_height()) }
    }
}

/// BIP34 writes a height of up to 16 as one opcode, which only new test chains meet.
fn small_height(block: &bitcoin::Block) -> Option<u64> {
    let &opcode @ 0x51..=0x60 = block.txdata.first()?.input.first()?.script_sig.as_bytes().first()? else {
        return None;
    };
    (block.header.version.to_consensus() >= 2).then(|| u64::from(opcode - 0x50))
}

fn no_height() -> Error {
    Error::InvalidSetting(
        "a block from before 2013 has no height in its coinbase, and its parent is not here".into(),
    )
}

fn payments(transaction: &bitcoin::Transaction, time: Option<i64>) -> Transaction {
    let (mut receivers, mut value) = (BTreeMap::new(), 0);
    for output in &transaction.output {
        let amount = u128::from(output.value.to_sat());
        value += amount;
        if let Some(address) = Address::of_script(&output.script_pubkey) {
            *receivers.entry(address).or_default() += amount;
        }
    }
    let inputs = if transaction.is_coinbase() { &[] } else { &transaction.input[..] };
    let mut seen = HashSet::new();
    let senders = inputs.iter().filter_map(spent_script).filter_map(|script| Address::of_script(&script));
    // Nodes and tables show a hash from its last byte.
    let mut id = transaction.compute_txid().to_byte_array();
    id.reverse();
    Transaction {
        tag: tag_of(&id),
        senders: senders.filter(|sender| seen.insert(sender.clone())).collect(),
        receivers: receivers.into_iter().collect(),
        value,
        time,
        first_seen: None,
    }
}

/// The script of the output that `input` spends, where the input's shape gives it away.
pub(crate) fn spent_script(input: &TxIn) -> Option<ScriptBuf> {
    let is_key = |bytes: &[u8]| matches!((bytes.len(), bytes.first()), (33, Some(2 | 3)) | (65, Some(4)));
    let is_signature =
        |bytes: &[u8]| matches!(bytes, [0x30, length, rest @ ..] if rest.len() == usize::from(*length) + 1);
    if input.script_sig.is_empty() {
        let (count, last) = (input.witness.len(), input.witness.last()?);
        let is_taproot = match last {
            [0xc0 | 0xc1, path @ ..] if count > 1 && path.len() % 32 == 0 => true,
            [0x50, ..] if count > 1 => true,
            _ => count == 1 && [64, 65].contains(&last.len()),
        };
        return match count {
            2 if is_key(last) => Some(ScriptBuf::new_p2wpkh(&WPubkeyHash::hash(last))),
            _ => (!is_taproot).then(|| Script::from_bytes(last).to_p2wsh()),
        };
    }
    let Instruction::PushBytes(last) = input.script_sig.instructions().last()?.ok()? else { return None };
    match last.as_bytes() {
        key if is_key(key) => Some(ScriptBuf::new_p2pkh(&PubkeyHash::hash(key))),
        script => (!is_signature(script)).then(|| Script::from_bytes(script).to_p2sh()),
    }
}
