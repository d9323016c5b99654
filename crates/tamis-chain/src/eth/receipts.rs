use alloy_consensus::{Eip658Value, ReceiptWithBloom};
use alloy_primitives::{B256, Bloom, logs_bloom};
use alloy_rlp::Encodable;
use alloy_trie::root::ordered_trie_root_encoded;

use super::block::Transactions;
use super::labels::Labels;
use super::{Block, Hash, LogsBloom};

/// The receipts of one block, in order.
#[derive(Clone, Default)]
pub struct Receipts(pub(super) Vec<Receipt>);

tamis::brief_debug!(Receipts);

#[derive(Clone, Debug)]
pub(super) struct Receipt {
    pub(super) transaction_type: u8,
    /// The state root until Byzantium, and success or failure since.
    pub(super) outcome: Eip658Value,
    /// Some nodes give both, of which the trie holds one.
    pub(super) other_outcome: Option<Eip658Value>,
    pub(super) cumulative_gas_used: u64,
    pub(super) logs: Vec<alloy_primitives::Log>,
    pub(super) stated_bloom: Option<Box<Bloom>>,
    pub(super) labels: Labels,
    pub(super) log_labels: Vec<Labels>,
}

impl Receipt {
    pub(super) fn bloom(&self) -> Bloom {
        logs_bloom(&self.logs)
    }

    fn encode(&self, status: Eip658Value) -> Vec<u8> {
        let (cumulative_gas_used, logs) = (self.cumulative_gas_used, self.logs.clone());
        let receipt = alloy_consensus::Receipt { status, cumulative_gas_used, logs };
        let mut encoded = Vec::from_iter(Some(self.transaction_type).filter(|&kind| kind != 0));
        ReceiptWithBloom::new(receipt, self.bloom()).encode(&mut encoded);
        encoded
    }
}

impl Receipts {
    /// The hash of their block. JSON gives it, and RLP does not.
    pub fn block_hash(&self) -> Option<Hash> {
        self.0.first()?.labels.hash("blockHash").map(|hash| hash.0)
    }

    /// The height of their block. JSON gives it, and RLP does not.
    pub fn block_number(&self) -> Option<u64> {
        self.0.first()?.labels.number("blockNumber")
    }

    /// The filter of their logs, computed as a header's is.
    pub fn logs_bloom(&self) -> LogsBloom {
        logs_bloom(self.0.iter().flat_map(|receipt| &receipt.logs)).0.0
    }

    /// Adds more receipts of the same block, and drops repeats.
    pub fn merge(&mut self, mut other: Self) {
        let position = |receipt: &Receipt| receipt.labels.number("transactionIndex");
        self.0.append(&mut other.0);
        self.0.sort_by_key(position);
        self.0.dedup_by(|later, earlier| position(later).is_some() && position(later) == position(earlier));
    }

    /// Whether none of the receipts of `block` is missing, going by their number or their gas.
    #[doc(hidden)]
    pub fn are_all_of(&self, block: &Block) -> bool {
        let Some(last) = self.0.last() else { return block.is_empty() };
        let count = self.0.len();
        let has_no_gap =
            last.labels.number("transactionIndex").is_none_or(|position| position < count as u64);
        match &block.transactions {
            Transactions::Absent => has_no_gap && last.cumulative_gas_used >= block.header.gas_used,
            Transactions::Hashes(hashes) => count >= hashes.len(),
            Transactions::Whole(whole) => count >= whole.len(),
        }
    }

    /// Whether the header of `block` commits to these receipts.
    #[doc(hidden)]
    pub fn are_of(&self, block: &Block) -> bool {
        self.encode_for(block).1 == block.header.receipts_root
    }

    /// The values of their trie and its root, with the outcomes that `block` commits to if any do.
    pub(super) fn encode_for(&self, block: &Block) -> (Vec<Vec<u8>>, B256) {
        let encode = |outcome: fn(&Receipt) -> Eip658Value| {
            let values: Vec<_> = self.0.iter().map(|receipt| receipt.encode(outcome(receipt))).collect();
            let root = ordered_trie_root_encoded(&values);
            (values, root)
        };
        let first = encode(|receipt| receipt.outcome);
        let has_choice = self.0.iter().any(|receipt| receipt.other_outcome.is_some());
        (has_choice && first.1 != block.header.receipts_root)
            .then(|| encode(|receipt| receipt.other_outcome.unwrap_or(receipt.outcome)))
            .filter(|second| second.1 == block.header.receipts_root)
            .unwrap_or(first)
    }
}
