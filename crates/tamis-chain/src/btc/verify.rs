//! Whether a block is the one that its header names, and whether headers form a chain.
//!
//! Scripts, amounts and the schedule of difficulty need the whole chain, and are not checked.
//!
//! ```
//! use tamis_chain::btc::bitcoin::{Network, constants::genesis_block};
//! use tamis_chain::btc::verify::{self, Fault};
//!
//! let mut block = genesis_block(Network::Bitcoin);
//! assert!(verify::block(&block).faults.is_empty());
//! block.txdata[0].output[0].value *= 2;
//! assert_eq!(verify::block(&block).faults, [Fault::MerkleRoot]);
//! ```

use std::collections::HashSet;

use bitcoin::block::Header;
use bitcoin::hashes::Hash;
use bitcoin::{Block, BlockHash, Target, Transaction, TxMerkleNode, Weight};

use super::merkle::{self, Node, Tree};
use crate::error::{Error, Result};

/// `OP_RETURN`, a push of 36 bytes, and BIP141's tag.
const COMMITMENT_PREFIX: [u8; 6] = [0x6a, 0x24, 0xaa, 0x21, 0xa9, 0xed];
/// The time of mainnet's block 481,824. Before it, miners put commitments in blocks without witnesses.
const WITNESSES_REQUIRED_FROM: u32 = 1_503_539_857;

/// What is wrong with a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Fault {
    /// The transactions are not those of the header.
    #[error("the transactions do not give the header's Merkle root")]
    MerkleRoot,
    /// Repeating the last transactions can leave the root unchanged (CVE-2012-2459).
    #[error("a transaction is duplicated")]
    DuplicateTransaction,
    /// Without this rule, the inner nodes of the tree could pass for transactions.
    #[error("the first transaction, and no other, must be a coinbase")]
    Coinbase,
    /// The witnesses are altered, stripped, or not committed to.
    #[error("the witnesses do not match the coinbase's commitment")]
    WitnessCommitment,
    /// The block is too large.
    #[error("the block weighs more than 4,000,000 units")]
    Weight,
    /// The hash is above the target, or the bits give no target.
    #[error("the hash does not meet the target in the header's bits")]
    Work,
    /// The block is one of several, and its parent is not among them: see `unlinked`.
    #[error("the previous block is missing")]
    Link,
}

/// What [`block`] found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verdict {
    /// The root that the transactions give.
    pub merkle_root: TxMerkleNode,
    /// Empty if the block is valid.
    pub faults: Vec<Fault>,
}

/// Checks the Merkle root, the witness commitment, and the work against the header's own bits.
pub fn block(block: &Block) -> Verdict {
    let tree = Tree::of(block);
    let mut faults = faults_of_body(block, &tree);
    faults.extend((!has_work(&block.header)).then_some(Fault::Work));
    Verdict { merkle_root: tree.root(), faults }
}

/// Whether the header's hash meets the target in its own bits. Anyone can meet an easy target, so
/// this says nothing of whether the header is in the best chain.
#[doc(hidden)]
pub fn has_work(header: &Header) -> bool {
    let [exponent, digits @ ..] = header.bits.to_consensus().to_be_bytes();
    let significant = digits.iter().skip_while(|&&digit| digit == 0).count();
    // The `bitcoin` crate lets a target overflow, and nodes do not.
    if digits[0] >= 0x80 || usize::from(exponent) + significant > 35 {
        return false;
    }
    header.target() != Target::ZERO && header.target().is_met_by(header.block_hash())
}

/// The positions of the `headers` that break the chain, in any order and with any forks: those whose
/// parent is neither among them nor `is_elsewhere`, except the oldest, where the chain starts.
#[doc(hidden)]
pub fn unlinked(headers: &[Header], is_elsewhere: impl Fn(&BlockHash) -> bool) -> Vec<usize> {
    let hashes: HashSet<_> = headers.iter().map(Header::block_hash).collect();
    let is_orphan =
        |header: &Header| !hashes.contains(&header.prev_blockhash) && !is_elsewhere(&header.prev_blockhash);
    let orphans = (0..headers.len()).filter(|&index| is_orphan(&headers[index]));
    let start = orphans.clone().map(|index| &headers[index]).min_by_key(|header| header.time);
    let root = start.map(|header| header.prev_blockhash);
    orphans.filter(|&index| Some(headers[index].prev_blockhash) != root).collect()
}

/// The tree of a block whose transactions are those of its header.
pub(super) fn intact(block: &Block) -> Result<Tree> {
    let tree = Tree::of(block);
    faults_of_body(block, &tree).first().map_or(Ok(tree), |&fault| Err(Error::Block(fault)))
}

fn faults_of_body(block: &Block, tree: &Tree) -> Vec<Fault> {
    let coinbases = block.txdata.iter().enumerate().filter(|(_, transaction)| transaction.is_coinbase());
    let checks = [
        (tree.root() == block.header.merkle_root, Fault::MerkleRoot),
        (HashSet::<&Node>::from_iter(tree.leaves()).len() == block.txdata.len(), Fault::DuplicateTransaction),
        (coinbases.map(|(index, _)| index).eq([0]), Fault::Coinbase),
        (witnesses_are_committed(block), Fault::WitnessCommitment),
        (block.weight() <= Weight::MAX_BLOCK, Fault::Weight),
    ];
    checks.into_iter().filter(|&(holds, _)| !holds).map(|(_, fault)| fault).collect()
}

fn commitment(coinbase: &Transaction) -> Option<&Node> {
    let mut scripts = coinbase.output.iter().rev().map(|output| output.script_pubkey.as_bytes());
    scripts.find_map(|script| script.strip_prefix(&COMMITMENT_PREFIX)?.first_chunk())
}

fn witnesses_are_committed(block: &Block) -> bool {
    let mut inputs = block.txdata.iter().flat_map(|transaction| &transaction.input);
    let has_none = inputs.all(|input| input.witness.is_empty());
    let Some(commitment) = block.txdata.first().and_then(commitment) else { return has_none };
    if has_none {
        return block.header.time < WITNESSES_REQUIRED_FROM;
    }
    let witness = block.txdata[0].input.first().map(|input| &input.witness);
    let reserved = witness.filter(|witness| witness.len() == 1).map(|witness| Node::try_from(&witness[0]));
    let Some(Ok(reserved)) = reserved else { return false };
    let ids = block.txdata[1..].iter().map(|transaction| transaction.compute_wtxid().to_byte_array());
    let root = Tree::new(std::iter::once([0; 32]).chain(ids).collect()).root();
    merkle::parent(root.as_byte_array(), &reserved) == *commitment
}
