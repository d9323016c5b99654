//! BIP37's rule for which transactions concern a wallet.

use std::collections::HashSet;

use bitcoin::consensus::serialize;
use bitcoin::opcodes::all::{OP_CHECKMULTISIG, OP_CHECKSIG, OP_PUSHNUM_1, OP_PUSHNUM_16};
use bitcoin::script::Instruction;
use bitcoin::{OutPoint, Script, Transaction};

use super::Update;

/// A filter, or the exact set that it stands for.
pub(in crate::btc) trait Interests {
    fn has(&self, item: &[u8]) -> bool;
    fn add(&mut self, item: &[u8]);
}

impl Interests for HashSet<Vec<u8>> {
    fn has(&self, item: &[u8]) -> bool {
        self.contains(item)
    }

    fn add(&mut self, item: &[u8]) {
        self.insert(item.to_vec());
    }
}

/// The items by which a filter matches `script`: what it pushes, up to its first error. The script of
/// an address has one.
pub fn script_items(script: &Script) -> impl Iterator<Item = &[u8]> {
    script.instructions().map_while(Result::ok).filter_map(|instruction| match instruction {
        Instruction::PushBytes(data) if !data.is_empty() => Some(data.as_bytes()),
        _ => None,
    })
}

pub(in crate::btc) fn is_relevant(
    update: Update,
    interests: &mut impl Interests,
    transaction: &Transaction,
) -> bool {
    let txid = transaction.compute_txid();
    let mut is_found = interests.has(txid.as_ref());
    for (output, vout) in transaction.output.iter().zip(0..) {
        if script_items(&output.script_pubkey).any(|item| interests.has(item)) {
            is_found = true;
            if update == Update::All || update == Update::PubkeyOnly && pays_bare_keys(&output.script_pubkey)
            {
                interests.add(&serialize(&OutPoint { txid, vout }));
            }
        }
    }
    is_found
        || transaction.input.iter().any(|input| {
            interests.has(&serialize(&input.previous_output))
                || script_items(&input.script_sig).any(|item| interests.has(item))
        })
}

/// The `bitcoin` crate's tests of these two forms accept keys that nodes do not.
fn pays_bare_keys(script: &Script) -> bool {
    let is_key = |key: &[u8]| matches!((key.len(), key.first()), (33, Some(2 | 3)) | (65, Some(4 | 6 | 7)));
    let small_number = |opcode: u8| {
        let first = OP_PUSHNUM_1.to_u8();
        (first..=OP_PUSHNUM_16.to_u8()).contains(&opcode).then(|| usize::from(opcode - first) + 1)
    };
    match script.as_bytes() {
        [length, key @ .., last] if *last == OP_CHECKSIG.to_u8() => {
            usize::from(*length) == key.len() && is_key(key)
        }
        [needed, keys @ .., total, last] if *last == OP_CHECKMULTISIG.to_u8() => {
            let count = Script::from_bytes(keys).instructions().try_fold(0, |count, instruction| {
                is_key(instruction.ok()?.push_bytes()?.as_bytes()).then_some(count + 1)
            });
            small_number(*total) == count && small_number(*needed).is_some_and(|needed| Some(needed) <= count)
        }
        _ => false,
    }
}
