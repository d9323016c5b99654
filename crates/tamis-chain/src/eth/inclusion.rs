//! Proofs that a block holds a transaction or a receipt.

use alloy_primitives::{B256, Bytes, keccak256};
use serde::{Deserialize, Serialize};

use super::{Block, Hash, Receipts, read, trie};
use crate::error::{possible, valid};
use crate::{Error, Result};

/// What an [`InclusionProof`] is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Included {
    /// A transaction.
    Transaction,
    /// A receipt, with its logs.
    Receipt,
}

/// A header, and the path from one of its roots to a transaction or a receipt. Whoever knows the
/// block's hash can check it. It is stored as JSON, through `serde`.
#[derive(Clone, Serialize, Deserialize)]
pub struct InclusionProof {
    kind: Included,
    block_hash: B256,
    index: usize,
    value: Bytes,
    header: Bytes,
    nodes: Vec<Bytes>,
}

tamis::brief_debug!(InclusionProof: index);

impl InclusionProof {
    /// The proof of the transaction at `index`. It is [`Error::Invalid`] if the block's
    /// transactions are not those of its header.
    pub fn of_transaction(block: &Block, index: usize) -> Result<Self> {
        let values: Vec<_> = block.whole_transactions()?.iter().map(|whole| &whole.encoded).collect();
        Self::new(Included::Transaction, block, &values, index)
    }

    /// The proof of the receipt at `index`. It is [`Error::Invalid`] if `receipts` are not the block's.
    pub fn of_receipt(block: &Block, receipts: &Receipts, index: usize) -> Result<Self> {
        Self::new(Included::Receipt, block, &receipts.encode_for(block).0, index)
    }

    fn new(kind: Included, block: &Block, values: &[impl AsRef<[u8]>], index: usize) -> Result<Self> {
        let count = values.len();
        possible(
            index < count,
            &format!("the block has {count} transactions, counted from 0, and no {index}"),
        )?;
        valid(
            block.stated_hash().is_none_or(|hash| hash == block.hash),
            "the block's hash is not its header's",
        )?;
        let (root, nodes) = trie::prove(values, index);
        valid(root == root_of(kind, block), "the header has another root, so nothing can be proved")?;
        let (header, value) =
            (alloy_rlp::encode(&block.header).into(), values[index].as_ref().to_vec().into());
        Ok(Self { kind, block_hash: block.hash, index, value, header, nodes })
    }

    /// Whether it is of a transaction or of a receipt.
    pub fn kind(&self) -> Included {
        self.kind
    }

    /// The block that it names.
    pub fn block_hash(&self) -> Hash {
        self.block_hash.0
    }

    /// The position in the block.
    pub fn index(&self) -> usize {
        self.index
    }

    /// The transaction or receipt, in its consensus encoding.
    pub fn value(&self) -> &[u8] {
        &self.value
    }

    /// The hash of the transaction, if it is of one.
    pub fn transaction_hash(&self) -> Option<Hash> {
        (self.kind == Included::Transaction).then(|| keccak256(&self.value).0)
    }

    /// The header of the block whose hash is `block_hash`.
    ///
    /// # Errors
    /// [`Error::Invalid`] unless that block holds [`Self::value`] at [`Self::index`].
    pub fn verify(&self, block_hash: &Hash) -> Result<Block> {
        valid(self.block_hash == block_hash, "the proof is for another block")?;
        valid(keccak256(&self.header) == block_hash, "the header does not have the block's hash")?;
        let block = read::rlp::header(&self.header).map_err(|_| Error::Invalid("the header is not one"))?;
        let found = trie::look_up(root_of(self.kind, &block), &trie::key_of(self.index), &self.nodes)?;
        valid(found.as_deref() == Some(self.value()), "the value is not the one proved")?;
        Ok(block)
    }
}

fn root_of(kind: Included, block: &Block) -> B256 {
    match kind {
        Included::Transaction => block.header.transactions_root,
        Included::Receipt => block.header.receipts_root,
    }
}
