use std::collections::{BTreeMap, HashSet};

use super::Block;

/// Puts blocks in order of height.
///
/// Rows of one height become one block, and a transaction that is there twice with one tag counts
/// once. Of two blocks of one height, the one with the longer line of descendants is kept.
#[derive(Default)]
pub struct Sorter {
    waiting: BTreeMap<u64, Vec<Block>>,
    weight: usize,
    stale: u64,
}

tamis::brief_debug!(Sorter: weight, stale);

/// An empty block takes room too.
fn weight(block: &Block) -> usize {
    block.transactions.len() + 1
}

impl Sorter {
    /// The transactions that [`Self::pop_if_full`] holds back, and so how far out of order they may come.
    pub(crate) const HELD: usize = 1 << 20;

    /// Adds a block, or some rows of one.
    pub fn push(&mut self, mut block: Block) {
        let rivals = self.waiting.entry(block.number).or_default();
        match rivals.iter_mut().find(|rival| rival.hashes == block.hashes) {
            Some(_) if block.hashes.is_some() => {}
            Some(same) => {
                self.weight += block.transactions.len();
                same.transactions.append(&mut block.transactions);
            }
            None => {
                self.weight += weight(&block);
                rivals.push(block);
            }
        }
    }

    /// The lowest block, if more than 2^20 transactions wait.
    #[doc(hidden)]
    pub fn pop_if_full(&mut self) -> Option<Block> {
        // The only block may be one whose rows are still coming.
        if self.weight > Self::HELD && self.waiting.len() > 1 { self.pop() } else { None }
    }

    /// The lowest block.
    pub fn pop(&mut self) -> Option<Block> {
        let (_, mut rivals) = self.waiting.pop_first()?;
        self.weight -= rivals.iter().map(weight).sum::<usize>();
        let best = match rivals.len() {
            1 => 0,
            count => (0..count).rev().max_by_key(|&index| self.descendants(&rivals[index]))?,
        };
        let mut block = rivals.swap_remove(best);
        self.stale += rivals.iter().filter(|rival| rival.hashes.is_some()).count() as u64;
        if block.hashes.is_none() {
            block.transactions.sort_unstable();
            block.transactions.dedup_by(|later, earlier| later.tag.is_some() && later == earlier);
        }
        Some(block)
    }

    /// The blocks that were left out for a rival of their height.
    #[doc(hidden)]
    pub fn stale(&self) -> u64 {
        self.stale
    }

    /// `None` for rows, which a whole block beats.
    fn descendants(&self, block: &Block) -> Option<usize> {
        /// Longer than any fork that either chain has undone.
        const DEEPEST: usize = 100;
        let mut tips = HashSet::from([block.hashes?.0]);
        let generations = self.waiting.values().take(DEEPEST).take_while(|blocks| {
            let links = blocks.iter().filter_map(|block| block.hashes);
            tips = links.filter(|(_, parent)| tips.contains(parent)).map(|(hash, _)| hash).collect();
            !tips.is_empty()
        });
        Some(generations.count())
    }
}
