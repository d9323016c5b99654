//! Blocks and payments made for the tests.

use alloy_consensus::proofs::{
    calculate_receipt_root, calculate_transaction_root, calculate_withdrawals_root,
};
use alloy_consensus::transaction::SignerRecoverable;
use alloy_consensus::*;
use alloy_eips::eip4895::Withdrawal;
use alloy_primitives::{Address, B256, Log, Signature, TxKind, U256, keccak256, logs_bloom};
use rand::prelude::*;
use serde_json::{Value, json};
use tamis_chain::ledger;

pub(crate) const TOKEN: Address = Address::repeat_byte(0x70);

/// One block with a transaction of every type, in each form that a node gives.
pub(crate) struct Made {
    pub(crate) hash: B256,
    pub(crate) block: Value,
    pub(crate) receipts: Value,
    pub(crate) raw_block: Vec<u8>,
    pub(crate) raw_receipts: Vec<u8>,
}

pub(crate) fn eth_block(number: u64, parent_hash: B256) -> Made {
    let (to, call, value, nonce) = (TOKEN, TxKind::Call(TOKEN), U256::from(1u128 << 70), number);
    let signature = Signature::test_signature();
    let transactions: Vec<EthereumTxEnvelope<TxEip4844>> = vec![
        TxLegacy { nonce, to: call, value, ..Default::default() }.into_signed(signature).into(),
        TxLegacy { nonce, chain_id: Some(1), ..Default::default() }.into_signed(signature).into(),
        TxEip2930 { nonce, to: call, value, ..Default::default() }.into_signed(signature).into(),
        TxEip1559 { nonce, to: call, value, ..Default::default() }.into_signed(signature).into(),
        TxEip4844 { nonce, to, value, ..Default::default() }.into_signed(signature).into(),
        TxEip7702 { nonce, to, value, ..Default::default() }.into_signed(signature).into(),
    ];
    let receipt = |(index, transaction): (u64, &EthereumTxEnvelope<_>)| {
        let parties = [index, number].map(|party| Address::repeat_byte(party as u8).into_word());
        let topics = vec![keccak256("Transfer(address,address,uint256)"), parties[0], parties[1]];
        let logs =
            Vec::from_iter(Log::new(TOKEN, topics, vec![index as u8].into()).filter(|_| index % 3 == 0));
        let receipt = Receipt { status: (index != 2).into(), cumulative_gas_used: 21_000 * index, logs };
        ReceiptEnvelope::from_typed(transaction.tx_type(), receipt.with_bloom())
    };
    let receipts: Vec<ReceiptEnvelope> = (1..).zip(&transactions).map(receipt).collect();
    let withdrawals = vec![Withdrawal { index: number, validator_index: 9, address: TOKEN, amount: 5 }];
    let header = Header {
        number,
        parent_hash,
        timestamp: 1_750_000_000 + 12 * number,
        gas_used: 21_000 * receipts.len() as u64,
        base_fee_per_gas: Some(0),
        state_root: state().0,
        transactions_root: calculate_transaction_root(&transactions),
        receipts_root: calculate_receipt_root(&receipts),
        withdrawals_root: Some(calculate_withdrawals_root(&withdrawals)),
        logs_bloom: logs_bloom(receipts.iter().flat_map(|receipt| receipt.logs())),
        ..Default::default()
    };
    let hash = header.hash_slow();
    let placed = |index: usize, mut object: Value| {
        (object["blockHash"], object["blockNumber"]) = (json!(hash), json!(format!("{number:#x}")));
        object["transactionIndex"] = json!(format!("{index:#x}"));
        object["from"] = json!(transactions[index].recover_signer_unchecked().unwrap());
        object
    };
    let mut block = json!(header);
    (block["hash"], block["uncles"], block["withdrawals"]) = (json!(hash), json!([]), json!(withdrawals));
    block["transactions"] =
        transactions.iter().enumerate().map(|(at, whole)| placed(at, json!(whole))).collect();
    Made {
        hash,
        block,
        receipts: receipts.iter().enumerate().map(|(at, receipt)| placed(at, json!(receipt))).collect(),
        raw_receipts: alloy_rlp::encode(&receipts),
        raw_block: alloy_rlp::encode(Block::new(
            header,
            BlockBody { transactions, ommers: Vec::new(), withdrawals: Some(withdrawals.into()) },
        )),
    }
}

/// A state of one account, and the answer that proves it.
pub(crate) fn state() -> (B256, Value) {
    use alloy_trie::nodes::LeafNode;
    let leaf = |key: &[u8], value| {
        alloy_rlp::encode(LeafNode::new(alloy_trie::Nibbles::unpack(keccak256(key)), value))
    };
    let hex = |node: &[u8]| alloy_primitives::hex::encode_prefixed(node);
    let slot = leaf(&[0; 32], alloy_rlp::encode(42u8));
    let account = TrieAccount {
        nonce: 1,
        balance: U256::from(7),
        storage_root: keccak256(&slot),
        ..Default::default()
    };
    let node = leaf(&TOKEN[..], alloy_rlp::encode(account));
    let answer = json!({
        "address": TOKEN,
        "nonce": "0x1",
        "balance": "0x7",
        "storageHash": account.storage_root,
        "codeHash": account.code_hash,
        "accountProof": [hex(&node)],
        "storageProof": [
            { "key": "0x0", "value": "0x2a", "proof": [hex(&slot)] },
            { "key": "0x1", "value": "0x0", "proof": [hex(&slot)] },
        ],
    });
    (keccak256(&node), answer)
}

pub(crate) fn address(number: u32) -> ledger::Address {
    ledger::Address::ethereum(Address::from_word(keccak256(number.to_le_bytes())).into())
}

pub(crate) fn payment(from: u32, to: u32, value: u128) -> ledger::Transaction {
    ledger::Transaction::new(Some(address(from)), Some(address(to)), value)
}

/// Blocks with gaps between them, whose accounts are as unequal as real ones.
pub(crate) fn blocks(count: usize, accounts: u32, seed: u64) -> Vec<ledger::Block> {
    let (mut random, mut number) = (StdRng::seed_from_u64(seed), 1000);
    let block = |_| {
        number += random.random_range(1..3);
        let size = random.random_range(0..12);
        let mut account = || f64::from(accounts).powf(random.random()) as u32;
        ledger::Block::new(
            number,
            (0..size).map(|_| payment(account(), account(), u128::from(account()) << 64)).collect(),
        )
    };
    (0..count).map(block).collect()
}
