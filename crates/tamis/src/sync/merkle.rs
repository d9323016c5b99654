use crate::file::{Array, Reader, Stored, Writer};
use crate::{Error, Result};

type Label = [u8; 32];

// The first byte hashed says what is, so that no item can pass for a node or a node for a root.
const LEAF: u8 = 0;
const NODE: u8 = 1;
const ROOT: u8 = 2;

fn label(sort: u8, first: &[u8], second: &[u8]) -> Label {
    blake3::Hasher::new().update(&[sort]).update(first).update(second).finalize().into()
}

/// The root covers the number of items, so a proof fixes each item's position too.
fn root_label(items: u64, top: &[Label]) -> Label {
    label(ROOT, &items.to_le_bytes(), top.as_flattened())
}

/// Commits to a list of items with one hash, and proves that items are in it.
///
/// A proof of one item among n holds at most log2(n) hashes, rounded up; a proof of several shares
/// those that their paths have in common. The hash is BLAKE3, with no key, since whoever checks a
/// proof must be able to compute it. A node without a sibling moves up as it is, and is not paired
/// with itself, so no two lists have one root.
///
/// ```
/// use tamis::sync::MerkleTree;
///
/// let tree = MerkleTree::new(["a", "b", "c", "d", "e"]);
/// let proof = tree.prove(&[1, 4])?;
/// assert!(proof.verify(&tree.root(), &["b", "e"]));
/// assert!(!proof.verify(&tree.root(), &["b", "x"]));
/// # Ok::<(), tamis::Error>(())
/// ```
#[derive(Clone)]
pub struct MerkleTree {
    /// From the leaves up to a level of one label, or of none if there are no items.
    levels: Vec<Vec<Label>>,
}

crate::brief_debug!(MerkleTree);

/// That certain items have certain positions in a [`MerkleTree`].
#[derive(Clone, Debug)]
pub struct MerkleProof {
    items: u64,
    positions: Array<u64>,
    /// The labels that the items do not give, from the lowest level up and from left to right.
    siblings: Array<Label>,
}

impl MerkleTree {
    /// The tree of `items`, in their order.
    pub fn new(items: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        Self::of_leaves(items.into_iter().map(|item| label(LEAF, item.as_ref(), &[])).collect())
    }

    fn of_leaves(leaves: Vec<Label>) -> Self {
        let parent = |pair: &[Label]| pair.get(1).map_or(pair[0], |right| label(NODE, &pair[0], right));
        let above = |level: &Vec<Label>| (level.len() > 1).then(|| level.chunks(2).map(parent).collect());
        Self { levels: std::iter::successors(Some(leaves), above).collect() }
    }

    /// The number of items.
    pub fn items(&self) -> u64 {
        self.levels[0].len() as u64
    }

    /// The hash that stands for the whole list.
    pub fn root(&self) -> [u8; 32] {
        root_label(self.items(), &self.levels[self.levels.len() - 1])
    }

    /// A proof for the items at `positions`: one or more, counted from 0, in rising order.
    pub fn prove(&self, positions: &[u64]) -> Result<MerkleProof> {
        if !are_in_order(positions, self.items()) {
            let wanted = format!("a proof needs positions that rise and are below {}", self.items());
            return Err(Error::InvalidSetting(wanted));
        }
        let mut siblings = Vec::new();
        let known = positions.iter().map(|&position| (position, ())).collect();
        let note = |level: usize, position: u64| {
            siblings.push(self.levels[level][position as usize]);
            Some(())
        };
        climb(known, self.items(), note, |(), ()| ());
        Ok(MerkleProof {
            items: self.items(),
            positions: positions.to_vec().into(),
            siblings: siblings.into(),
        })
    }
}

impl MerkleProof {
    /// The number of items in the tree.
    pub fn items(&self) -> u64 {
        self.items
    }

    /// The positions that it proves, in rising order.
    pub fn positions(&self) -> &[u64] {
        &self.positions
    }

    /// The number of hashes that it holds.
    pub fn hashes(&self) -> usize {
        self.siblings.len()
    }

    /// Whether the tree with this `root` has `items` at [`Self::positions`].
    pub fn verify(&self, root: &[u8; 32], items: &[impl AsRef<[u8]>]) -> bool {
        if items.len() != self.positions.len() {
            return false;
        }
        let leaves = items.iter().map(|item| label(LEAF, item.as_ref(), &[]));
        let known = self.positions.iter().copied().zip(leaves).collect();
        let mut siblings = self.siblings.iter().copied();
        let top = climb(known, self.items, |_, _| siblings.next(), |left, right| label(NODE, &left, &right));
        siblings.next().is_none() && top.is_some_and(|top| root_label(self.items, &[top]) == *root)
    }
}

fn are_in_order(positions: &[u64], items: u64) -> bool {
    positions.is_sorted_by(|a, b| a < b) && positions.last().is_some_and(|&last| last < items)
}

/// Goes from `known` leaves to the top, asking for each `sibling`, by level and position, that they
/// do not give. Proving and verifying share it, so they agree on the order.
fn climb<T: Copy>(
    mut known: Vec<(u64, T)>,
    mut width: u64,
    mut sibling: impl FnMut(usize, u64) -> Option<T>,
    join: impl Fn(T, T) -> T,
) -> Option<T> {
    let mut level = 0;
    while width > 1 {
        let parent = |family: &[(u64, T)]| {
            let (position, own) = family[0];
            let label = match family.get(1) {
                Some(&(_, right)) => join(own, right),
                None if position % 2 == 1 => join(sibling(level, position - 1)?, own),
                None if position + 1 < width => join(own, sibling(level, position + 1)?),
                None => own,
            };
            Some((position / 2, label))
        };
        known = known.chunk_by(|a, b| a.0 / 2 == b.0 / 2).map(parent).collect::<Option<_>>()?;
        (level, width) = (level + 1, width.div_ceil(2));
    }
    known.first().map(|&(_, top)| top)
}

impl Stored for MerkleTree {
    const KIND: &'static str = "merkle-tree";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.array(&self.levels[0]);
    }

    fn read_fields(reader: &mut Reader<'_>) -> Result<Self> {
        Ok(Self::of_leaves(reader.array()?.to_vec()))
    }
}

impl Stored for MerkleProof {
    const KIND: &'static str = "merkle-proof";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.u64(self.items);
        writer.array(&self.positions);
        writer.array(&self.siblings);
    }

    fn read_fields(reader: &mut Reader<'_>) -> Result<Self> {
        let proof = Self { items: reader.u64()?, positions: reader.array()?, siblings: reader.array()? };
        reader.check(are_in_order(&proof.positions, proof.items), "the proof's positions are impossible")?;
        Ok(proof)
    }
}
