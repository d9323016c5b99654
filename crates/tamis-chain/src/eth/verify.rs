//! Recomputes what a header commits to.

use std::fmt;

use alloy_consensus::proofs::calculate_withdrawals_root;
use alloy_consensus::transaction::to_eip155_value;
use alloy_consensus::{EMPTY_OMMER_ROOT_HASH, Transaction as _};
use alloy_primitives::{Address, B256};
use alloy_trie::root::ordered_trie_root_encoded;

use super::block::{Envelope, Transaction, Transactions, Uncles, signer};
use super::labels::{Labels, Word};
use super::{Block, Hash, LogsBloom, Receipts};

/// One changed field of a header makes every label that names its hash wrong.
const MOST_FAULTS: usize = 10;

/// What was recomputed of a block, and where it differs from what the block says.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Verdict {
    /// The root of the transactions, if they were there in full.
    pub transactions_root: Option<Hash>,
    /// The root of the receipts, if they were given.
    pub receipts_root: Option<Hash>,
    /// The filter of the receipts' logs, if they were given.
    pub logs_bloom: Option<LogsBloom>,
    /// The first ten contradictions. The block is valid if there are none.
    pub faults: Vec<String>,
    /// The parts that were not there to be checked: `hash`, `transactions`, `uncles`,
    /// `withdrawals` or `receipts`.
    pub unchecked: Vec<&'static str>,
}

impl Verdict {
    fn require(&mut self, holds: bool, fault: fmt::Arguments<'_>) {
        if !holds && self.faults.len() < MOST_FAULTS {
            self.faults.push(fault.to_string());
        }
    }

    fn require_root(&mut self, name: &str, computed: B256, stated: B256) {
        self.require(
            computed == stated,
            format_args!("the {name} is {computed}, and the header says {stated}"),
        );
    }

    fn label(&mut self, place: Place, labels: &Labels, name: &str, truth: impl Word) {
        let truth = truth.word();
        let stated = labels.get(name).unwrap_or(truth);
        self.require(stated == truth, format_args!("{place}: `{name}` says {stated:#x} and is {truth:#x}"));
    }

    fn position_labels(&mut self, place: Place, labels: &Labels, block: &Block) {
        self.label(place, labels, "blockHash", block.labels.hash("hash").unwrap_or(block.hash));
        self.label(place, labels, "blockNumber", block.number());
        self.label(place, labels, "transactionIndex", place.1);
    }

    fn transactions(&mut self, block: &Block, transactions: &[Transaction]) -> Vec<Option<Signed>> {
        let values: Vec<_> = transactions.iter().map(|transaction| &transaction.encoded).collect();
        let root = ordered_trie_root_encoded(&values);
        self.require_root("transactions root", root, block.header.transactions_root);
        self.transactions_root = Some(root.0);

        let check = |(index, transaction): (usize, &Transaction)| {
            let (place, labels) = (Place("transaction", index), &transaction.labels);
            self.position_labels(place, labels, block);
            self.label(place, labels, "hash", transaction.hash());
            // The root has settled whether the bytes are right, even those of an unknown type.
            let signed = Signed { envelope: transaction.decode().ok()?, sender: Default::default() };
            if labels.get("from").is_some() {
                self.label(place, labels, "from", signed.sender());
            }
            let envelope = &signed.envelope;
            let parity = envelope.signature().v();
            let v = if envelope.is_legacy() {
                to_eip155_value(parity, envelope.chain_id())
            } else {
                parity.into()
            };
            self.label(place, labels, "v", v);
            self.label(place, labels, "yParity", u8::from(parity));
            // Nodes differ on which of the two `gasPrice` means.
            if labels.get("gasPrice") != Some(envelope.max_fee_per_gas().word()) {
                self.label(
                    place,
                    labels,
                    "gasPrice",
                    envelope.effective_gas_price(block.header.base_fee_per_gas),
                );
            }
            Some(signed)
        };
        transactions.iter().enumerate().map(check).collect()
    }

    fn receipts(&mut self, block: &Block, receipts: &Receipts, transactions: &[Option<Signed>]) {
        let (root, bloom) = (receipts.encode_for(block).1, receipts.logs_bloom());
        self.require_root("receipts root", root, block.header.receipts_root);
        self.require(&bloom == block.logs_bloom(), format_args!("the logs' bloom is not the header's"));
        (self.receipts_root, self.logs_bloom) = (Some(root.0), Some(bloom));

        let hashes = block.transaction_hashes();
        if !matches!(block.transactions, Transactions::Absent) {
            let (sent, received) = (hashes.len(), receipts.0.len());
            self.require(sent == received, format_args!("{sent} transactions have {received} receipts"));
        }
        let (mut gas, mut logs) = (0, 0usize);
        for (index, receipt) in receipts.0.iter().enumerate() {
            let (place, labels) = (Place("receipt", index), &receipt.labels);
            let is_bloom_right = receipt.stated_bloom.as_ref().is_none_or(|bloom| **bloom == receipt.bloom());
            self.require(is_bloom_right, format_args!("{place}: its bloom is not that of its logs"));
            self.label(place, labels, "gasUsed", receipt.cumulative_gas_used.wrapping_sub(gas));
            gas = receipt.cumulative_gas_used;

            let hash = hashes.get(index).map(B256::from).or(labels.hash("transactionHash"));
            for labels in [labels].into_iter().chain(&receipt.log_labels) {
                self.position_labels(place, labels, block);
                hash.into_iter().for_each(|hash| self.label(place, labels, "transactionHash", hash));
            }
            for (position, labels) in (logs..).zip(&receipt.log_labels) {
                self.label(place, labels, "logIndex", position);
            }
            logs += receipt.logs.len();
            if let Some(Some(signed)) = transactions.get(index) {
                self.receipt_labels(place, labels, signed, block);
            }
        }
        let stated = block.header.gas_used;
        self.require(gas == stated, format_args!("the receipts use {gas} gas, and the header says {stated}"));
    }

    fn receipt_labels(&mut self, place: Place, labels: &Labels, signed: &Signed, block: &Block) {
        let envelope = &signed.envelope;
        self.label(place, labels, "to", envelope.to().unwrap_or_default());
        self.label(
            place,
            labels,
            "effectiveGasPrice",
            envelope.effective_gas_price(block.header.base_fee_per_gas),
        );
        if labels.get("from").is_some() {
            self.label(place, labels, "from", signed.sender());
        }
        if labels.get("contractAddress").is_some() {
            let created = envelope.is_create().then(|| signed.sender().create(envelope.nonce()));
            self.label(place, labels, "contractAddress", created.unwrap_or_default());
        }
    }
}

#[derive(Clone, Copy)]
struct Place(&'static str, usize);

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.0, self.1)
    }
}

/// A transaction whose sender is recovered at most once, since that costs more than all the rest.
struct Signed {
    envelope: Envelope,
    sender: std::cell::OnceCell<Address>,
}

impl Signed {
    fn sender(&self) -> Address {
        *self.sender.get_or_init(|| signer(&self.envelope).unwrap_or_default())
    }
}

impl Block {
    /// Checks that the block agrees with itself and with `receipts`. It runs no transaction, and
    /// checks neither work nor stake: compare [`Self::hash`] with a source that you trust.
    pub fn verify(&self, receipts: Option<&Receipts>) -> Verdict {
        let mut verdict = Verdict::default();
        match self.labels.hash("hash") {
            Some(stated) => verdict.require(
                stated == self.hash,
                format_args!("the header's hash is {}, and the file says {stated}", self.hash),
            ),
            None => verdict.unchecked.push("hash"),
        }
        let mut transactions = Vec::new();
        match &self.transactions {
            Transactions::Whole(whole) => transactions = verdict.transactions(self, whole),
            Transactions::Hashes(_) if self.is_empty() => {
                verdict.require(false, format_args!("it lists transactions, and the header has none"));
            }
            _ => verdict.unchecked.push("transactions"),
        }
        match self.uncles {
            Uncles::ListHash(hash) => verdict.require_root("uncles' hash", hash, self.header.ommers_hash),
            Uncles::Named if self.header.ommers_hash == EMPTY_OMMER_ROOT_HASH => {
                verdict.require(false, format_args!("it lists uncles, and the header has none"));
            }
            _ => verdict.unchecked.push("uncles"),
        }
        match (&self.withdrawals, self.header.withdrawals_root) {
            (Some(withdrawals), Some(root)) => {
                verdict.require_root("withdrawals root", calculate_withdrawals_root(withdrawals), root);
            }
            (Some(withdrawals), None) => {
                verdict
                    .require(withdrawals.is_empty(), format_args!("it has withdrawals, and no root of them"));
            }
            (None, Some(_)) => verdict.unchecked.push("withdrawals"),
            (None, None) => {}
        }
        match receipts {
            Some(receipts) => verdict.receipts(self, receipts, &transactions),
            None => verdict.unchecked.push("receipts"),
        }
        verdict
    }
}
