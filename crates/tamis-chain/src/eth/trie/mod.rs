//! Paths through Merkle Patricia tries.

use alloy_primitives::{B256, Bytes, keccak256};
use alloy_trie::nodes::{RlpNode, TrieNode};
use alloy_trie::proof::ProofRetainer;
use alloy_trie::root::adjust_index_for_rlp;
use alloy_trie::{EMPTY_ROOT_HASH, HashBuilder, Nibbles};

use crate::error::valid;
use crate::{Error, Result};

/// The value that `nodes` prove `key` to have under `root`, or `None` if they prove it absent.
/// The key has at most 32 bytes. A node that the path does not need is refused.
pub(super) fn look_up(root: B256, key: &[u8], nodes: &[Bytes]) -> Result<Option<Vec<u8>>> {
    if root == EMPTY_ROOT_HASH && nodes.is_empty() {
        return Ok(None);
    }
    let mut nodes = nodes.iter().peekable();
    let (mut path, mut link, mut is_root) = (Nibbles::unpack(key), RlpNode::word_rlp(&root), true);
    let value = loop {
        let encoded = match link.as_hash() {
            Some(hash) => {
                let node = nodes.next().ok_or(Error::Invalid("the proof ends before its path does"))?;
                let fault = if is_root {
                    "the proof starts from another root"
                } else {
                    "a node is not its parent's child"
                };
                valid(keccak256(node) == hash, fault)?;
                &node[..]
            }
            None => {
                // A short node lies within its parent, and some clients list it again.
                nodes.next_if(|node| node[..] == link[..]);
                &link[..]
            }
        };
        is_root = false;
        match alloy_rlp::decode_exact(encoded).map_err(|_| Error::Invalid("a node is not one of a trie"))? {
            TrieNode::EmptyRoot => break None,
            TrieNode::Leaf(leaf) => break (leaf.key == path).then_some(leaf.value),
            TrieNode::Extension(extension) if path.starts_with(&extension.key) => {
                (path, link) = (path.slice(extension.key.len()..), extension.child);
            }
            TrieNode::Extension(_) => break None,
            TrieNode::Branch(branch) => {
                let branch = branch.as_ref();
                let child = branch.children().find(|child| Some(child.0) == path.first());
                let Some((_, Some(child))) = child else { break None };
                (path, link) = (path.slice(1..), child.clone());
            }
        }
    };
    valid(nodes.next().is_none(), "the proof has nodes past the end of its path")?;
    Ok(value)
}

/// The key of a position in a block's lists.
pub(super) fn key_of(index: usize) -> Vec<u8> {
    alloy_rlp::encode(index)
}

/// The root of a block's list of `values`, and the nodes on the way to `index`.
pub(super) fn prove(values: &[impl AsRef<[u8]>], index: usize) -> (B256, Vec<Bytes>) {
    let in_key_order = (0..values.len()).map(|rank| adjust_index_for_rlp(rank, values.len()));
    prove_among(in_key_order.map(|index| (key_of(index), &values[index])), &key_of(index))
}

/// `entries` are in the order of their keys, none of which starts another.
fn prove_among(entries: impl Iterator<Item = (Vec<u8>, impl AsRef<[u8]>)>, key: &[u8]) -> (B256, Vec<Bytes>) {
    let target = Nibbles::unpack(key);
    let mut builder = HashBuilder::default().with_proof_retainer(ProofRetainer::new(vec![target]));
    entries.for_each(|(key, value)| builder.add_leaf(Nibbles::unpack(key), value.as_ref()));
    let root = builder.root();
    (root, builder.take_proof_nodes().matching_nodes_sorted(&target).into_iter().map(|node| node.1).collect())
}

#[cfg(test)]
mod tests;
