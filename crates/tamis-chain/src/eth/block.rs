use alloy_consensus::transaction::SignerRecoverable;
use alloy_consensus::{EthereumTxEnvelope, Header, TxEip4844};
use alloy_eips::Decodable2718;
use alloy_eips::eip4895::Withdrawal;
use alloy_primitives::{Address, B256, keccak256};

use super::labels::Labels;
use super::{Hash, LogsBloom, Receipts};
use crate::{Error, Result};

pub(super) type Envelope = EthereumTxEnvelope<TxEip4844>;

/// A header, and as much of its block as the file held.
#[derive(Clone)]
pub struct Block {
    pub(super) header: Header,
    /// Of the header's encoding, whatever the file says.
    pub(super) hash: B256,
    pub(super) labels: Labels,
    pub(super) transactions: Transactions,
    pub(super) uncles: Uncles,
    pub(super) withdrawals: Option<Vec<Withdrawal>>,
    pub(super) receipts: Option<Receipts>,
}

tamis::brief_debug!(Block);

#[derive(Clone, Debug)]
pub(super) enum Transactions {
    Absent,
    Hashes(Vec<B256>),
    Whole(Vec<Transaction>),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Uncles {
    Absent,
    /// JSON lists the uncles' hashes, and the header commits to their headers.
    Named,
    ListHash(B256),
}

#[derive(Clone, Debug)]
pub(super) struct Transaction {
    /// As the trie holds it: the type, unless it is 0, and then the list of fields.
    pub(super) encoded: Vec<u8>,
    pub(super) labels: Labels,
}

impl Transaction {
    pub(super) fn hash(&self) -> B256 {
        keccak256(&self.encoded)
    }

    pub(super) fn decode(&self) -> Result<Envelope> {
        Envelope::decode_2718_exact(&self.encoded).map_err(Error::malformed)
    }
}

/// Signatures with a high `s` were valid until Homestead.
pub(super) fn signer(envelope: &Envelope) -> Option<Address> {
    envelope.recover_signer_unchecked().ok()
}

impl Block {
    pub(super) fn of_header(header: Header) -> Self {
        Self {
            hash: header.hash_slow(),
            header,
            labels: Labels::default(),
            transactions: Transactions::Absent,
            uncles: Uncles::Absent,
            withdrawals: None,
            receipts: None,
        }
    }

    /// The block's height.
    pub fn number(&self) -> u64 {
        self.header.number
    }

    /// The hash of the header, computed from its fields.
    pub fn hash(&self) -> Hash {
        self.hash.0
    }

    /// The hash that the file gives, if it gives one.
    pub fn stated_hash(&self) -> Option<Hash> {
        self.labels.hash("hash").map(|hash| hash.0)
    }

    /// The hash of the block before it.
    pub fn parent_hash(&self) -> Hash {
        self.header.parent_hash.0
    }

    /// The root that [account proofs](super::AccountProof) start from.
    pub fn state_root(&self) -> Hash {
        self.header.state_root.0
    }

    /// The header's filter of logs.
    pub fn logs_bloom(&self) -> &LogsBloom {
        &self.header.logs_bloom.0.0
    }

    /// Whether the header says that the block has no transactions.
    pub fn is_empty(&self) -> bool {
        self.header.transaction_root_is_empty()
    }

    /// The receipts that came in one JSON object with the block.
    pub fn receipts(&self) -> Option<&Receipts> {
        self.receipts.as_ref()
    }

    /// The hashes of the transactions, in order; none if the file held only a header.
    #[doc(hidden)]
    pub fn transaction_hashes(&self) -> Vec<Hash> {
        match &self.transactions {
            Transactions::Absent => Vec::new(),
            Transactions::Hashes(hashes) => hashes.iter().map(|hash| hash.0).collect(),
            Transactions::Whole(whole) => whole.iter().map(|transaction| transaction.hash().0).collect(),
        }
    }

    pub(super) fn whole_transactions(&self) -> Result<&[Transaction]> {
        match &self.transactions {
            Transactions::Whole(whole) => Ok(whole),
            _ if self.is_empty() => Ok(&[]),
            _ => Err(Error::malformed(format!(
                "block {} is there without its transactions; ask the node for them in full, with `true`",
                self.number()
            ))),
        }
    }
}
