//! The tree over heights. A node exists only where both halves of its span hold a block, so gaps
//! between heights cost nothing.

use std::ops::RangeInclusive;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Index;
use super::settings::{KINDS, Shape};
use super::store::{Link, Store, WRONG_HASH, decode, encode, sound};
use crate::Result;
use crate::ledger::Transaction;

/// The base-2 logarithm of the shortest aligned span that holds both heights.
pub(super) fn level(first: u64, last: u64) -> u32 {
    u64::BITS - (first ^ last).leading_zeros()
}

/// A node, as its parent describes it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Span {
    pub(super) first: u64,
    pub(super) last: u64,
    pub(super) blocks: u64,
    pub(super) transactions: u64,
    pub(super) value: u128,
    pub(super) node: Link,
}

impl Span {
    pub(super) fn joining(left: &Self, right: &Self, node: Link) -> Self {
        Self {
            first: left.first,
            last: right.last,
            blocks: left.blocks.saturating_add(right.blocks),
            transactions: left.transactions.saturating_add(right.transactions),
            value: left.value.saturating_add(right.value),
            node,
        }
    }

    pub(super) fn level(&self) -> u32 {
        level(self.first, self.last)
    }

    pub(super) fn touches(&self, range: &RangeInclusive<u64>) -> bool {
        self.first <= *range.end() && *range.start() <= self.last
    }

    pub(super) fn lies_in(&self, range: &RangeInclusive<u64>) -> bool {
        range.contains(&self.first) && range.contains(&self.last)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Leaf {
    pub(super) number: u64,
    /// The hash of the leaf before it, or zeros.
    pub(super) previous: [u8; 32],
    pub(super) block_hash: Option<[u8; 32]>,
    pub(super) transactions: Link,
    pub(super) filter: Link,
    pub(super) zone: Option<Link>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Branch {
    pub(super) halves: [Span; 2],
    pub(super) summaries: [Option<Link>; KINDS],
    pub(super) filter: Option<Link>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Node {
    Leaf(Box<Leaf>),
    Branch(Box<Branch>),
}

/// The root. The peaks are the trees that no node joins yet, and the last is always one block.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Manifest {
    pub(super) shape: Shape,
    pub(super) universe: Option<Link>,
    pub(super) peaks: Vec<Span>,
}

/// An object that links to others. Its hash leaves out where they lie, which depends on how the
/// appends fell.
pub(super) trait Linking: Clone + Serialize + DeserializeOwned {
    fn links(&mut self) -> Vec<&mut Link>;

    fn hash(&self) -> [u8; 32] {
        let mut placeless = self.clone();
        placeless.links().into_iter().for_each(|link| (link.offset, link.length) = (0, 0));
        blake3::hash(&encode(&placeless)).into()
    }

    fn write(&self, store: &mut Store) -> Result<Link> {
        store.put_hashed(&encode(self), self.hash())
    }

    fn read_checked(store: &Store, link: &Link) -> Result<Self> {
        const LARGEST: u64 = 16 << 10;
        sound(link.length <= LARGEST, WRONG_HASH)?;
        let object: Self = decode(&store.unchecked(link)?)?;
        sound(object.hash() == link.hash, WRONG_HASH).map(|()| object)
    }
}

impl Linking for Node {
    fn links(&mut self) -> Vec<&mut Link> {
        match self {
            Self::Leaf(leaf) => {
                [&mut leaf.transactions, &mut leaf.filter].into_iter().chain(&mut leaf.zone).collect()
            }
            Self::Branch(branch) => {
                let halves = branch.halves.iter_mut().map(|half| &mut half.node);
                halves.chain(branch.summaries.iter_mut().flatten()).chain(&mut branch.filter).collect()
            }
        }
    }
}

impl Linking for Manifest {
    fn links(&mut self) -> Vec<&mut Link> {
        self.peaks.iter_mut().map(|peak| &mut peak.node).chain(&mut self.universe).collect()
    }
}

impl Manifest {
    pub(super) fn read(store: &Store, link: &Link) -> Result<Self> {
        let manifest = Self::read_checked(store, link)?;
        let peaks = &manifest.peaks;
        let are_in_order = peaks.iter().all(|peak| peak.first <= peak.last)
            && peaks.is_sorted_by(|a, b| a.last < b.first)
            && peaks.last().is_none_or(|peak| peak.level() == 0);
        sound(are_in_order, "its blocks are out of order").map(|()| manifest)
    }
}

impl Index {
    /// Each step down lowers the level, so no file can make a walk deep or endless.
    pub(super) fn node(&self, span: &Span) -> Result<Node> {
        let node = Node::read_checked(&self.store, &span.node)?;
        let fits = match &node {
            Node::Leaf(leaf) => (span.first, span.last, span.blocks) == (leaf.number, leaf.number, 1),
            Node::Branch(branch) => {
                let [left, right] = &branch.halves;
                Span::joining(left, right, span.node) == *span
                    && branch.halves.iter().all(|half| half.first <= half.last && half.level() < span.level())
                    && left.last < right.first
            }
        };
        sound(fits, "a node does not fit its parent").map(|()| node)
    }

    pub(super) fn transactions_of(&self, leaf: &Leaf) -> Result<Vec<Transaction>> {
        decode(&self.store.get(&leaf.transactions)?)
    }

    /// Gives `visit` the nodes under `spans` that touch `range`, in order. It goes below a branch
    /// only if `visit` answers true.
    pub(super) fn walk(
        &self,
        spans: &[Span],
        range: &RangeInclusive<u64>,
        visit: &mut dyn FnMut(&Span, &Node) -> Result<bool>,
    ) -> Result<()> {
        for span in spans.iter().filter(|span| span.touches(range)) {
            let node = self.node(span)?;
            if let (true, Node::Branch(branch)) = (visit(span, &node)?, &node) {
                self.walk(&branch.halves, range, visit)?;
            }
        }
        Ok(())
    }
}

pub(super) const EVERYTHING: RangeInclusive<u64> = 0..=u64::MAX;
