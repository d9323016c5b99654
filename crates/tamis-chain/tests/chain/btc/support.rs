use bitcoin::consensus::deserialize;
use bitcoin::constants::genesis_block;
use bitcoin::hashes::Hash;
use bitcoin::hex::FromHex;
use bitcoin::{
    Amount, Block, Network, OutPoint, PubkeyHash, ScriptBuf, Transaction, TxIn, TxOut, Txid, Witness,
};
use rand::prelude::*;
use serde_json::Value;

pub(crate) use crate::common::alterations;

pub(crate) fn seeded(seed: u64) -> StdRng {
    StdRng::seed_from_u64(seed)
}

pub(crate) fn real_bytes(name: &str) -> Option<Vec<u8>> {
    crate::common::real_bytes(&format!("bitcoin/{name}"))
}

pub(crate) fn real_block(name: &str) -> Option<Block> {
    real_bytes(name).map(|bytes| deserialize(&bytes).unwrap())
}

pub(crate) fn vectors(name: &str) -> Option<Value> {
    real_bytes(name).map(|text| serde_json::from_slice(&text).unwrap())
}

pub(crate) fn hex(value: &Value) -> Vec<u8> {
    Vec::from_hex(value.as_str().unwrap()).unwrap()
}

/// The members of a list that may be absent.
pub(crate) fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Payments to random addresses, of which about half have a witness.
pub(crate) fn payments(count: usize, random: &mut StdRng) -> Vec<Transaction> {
    let template = genesis_block(Network::Regtest).txdata.remove(0);
    let payment = |_| {
        let previous_output = OutPoint { txid: Txid::from_byte_array(random.random()), vout: 0 };
        let witness = Witness::from_slice(&[random.random::<[u8; 8]>()][..random.random_range(0..=1)]);
        let script_pubkey = ScriptBuf::new_p2pkh(&PubkeyHash::from_byte_array(random.random()));
        Transaction {
            input: vec![TxIn { previous_output, witness, ..TxIn::default() }],
            output: vec![TxOut { value: Amount::ONE_BTC, script_pubkey }],
            ..template
        }
    };
    (0..count).map(payment).collect()
}

/// A valid regtest block that follows `parent`, with a coinbase and `transactions`.
pub(crate) fn mine_on(parent: &Block, transactions: &[Transaction]) -> Block {
    let mut block = genesis_block(Network::Regtest);
    block.header.prev_blockhash = parent.block_hash();
    block.header.time = parent.header.time.max(1_700_000_000) + 600;
    block.txdata.extend_from_slice(transactions);
    let commitment = Block::compute_witness_commitment(&block.witness_root().unwrap(), &[0; 32]);
    let script = [&[0x6a, 0x24, 0xaa, 0x21, 0xa9, 0xed], &commitment[..]].concat();
    block.txdata[0].output.push(TxOut { value: Amount::ZERO, script_pubkey: script.into() });
    block.txdata[0].input[0].witness.push([0; 32]);
    seal(block)
}

pub(crate) fn mine(transactions: &[Transaction]) -> Block {
    mine_on(&genesis_block(Network::Regtest), transactions)
}

/// `block` with the root and the work that its transactions need.
pub(crate) fn seal(mut block: Block) -> Block {
    block.header.merkle_root = block.compute_merkle_root().unwrap();
    while block.header.validate_pow(block.header.target()).is_err() {
        block.header.nonce += 1;
    }
    block
}

pub(crate) fn chain(length: usize) -> Vec<Block> {
    let mut random = seeded(0);
    let next = |parent: &Block| Some(mine_on(parent, &payments(3, &mut random)));
    std::iter::successors(Some(mine(&[])), next).take(length).collect()
}

/// `blocks` as a node stores them.
pub(crate) fn records(blocks: &[Block]) -> Vec<u8> {
    let record = |block: &Block| (Network::Regtest.magic(), block.total_size() as u32, block.clone());
    blocks.iter().flat_map(|block| bitcoin::consensus::serialize(&record(block))).collect()
}

pub(crate) fn masked(bytes: &[u8], key: [u8; 8]) -> Vec<u8> {
    bytes.iter().zip(key.iter().cycle()).map(|(byte, mask)| byte ^ mask).collect()
}
