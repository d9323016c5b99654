//! Bitcoin's Merkle tree, in which the last node of an odd level is paired with itself.

use bitcoin::hashes::{Hash, sha256d};
use bitcoin::{Block, TxMerkleNode};

pub(super) type Node = [u8; 32];

pub(super) fn parent(left: &Node, right: &Node) -> Node {
    sha256d::Hash::hash([*left, *right].as_flattened()).to_byte_array()
}

pub(super) struct Tree {
    /// From the leaves up.
    pub(super) levels: Vec<Vec<Node>>,
}

impl Tree {
    pub(super) fn new(leaves: Vec<Node>) -> Self {
        let above = |level: &Vec<Node>| {
            (level.len() > 1)
                .then(|| level.chunks(2).map(|pair| parent(&pair[0], &pair[pair.len() - 1])).collect())
        };
        Self { levels: std::iter::successors(Some(leaves), above).collect() }
    }

    pub(super) fn of(block: &Block) -> Self {
        Self::new(block.txdata.iter().map(|transaction| transaction.compute_txid().to_byte_array()).collect())
    }

    pub(super) fn leaves(&self) -> &[Node] {
        &self.levels[0]
    }

    /// Zeros if there are no leaves.
    pub(super) fn root(&self) -> TxMerkleNode {
        let top = self.levels.last().and_then(|level| level.first());
        TxMerkleNode::from_byte_array(top.copied().unwrap_or_default())
    }
}
