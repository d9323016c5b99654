//! The proposing node's side.

use std::collections::HashSet;

use tamis::sync::MerkleTree;

use super::{Declaration, Id, Rules, Selection, rank};
use crate::error::possible;
use crate::{Error, Result};

/// The transactions that a node has declared.
#[derive(Clone)]
pub struct Pool {
    sorted: Vec<Id>,
    tree: MerkleTree,
    declaration: Declaration,
    block_size: usize,
}

tamis::brief_debug!(Pool: block_size);

impl Pool {
    /// Declares `pending`. Every node of a round uses one `salt`, which the last round did not use.
    pub fn declare(rules: &Rules, salt: &[u8; 32], pending: &[Id]) -> Result<Self> {
        let mut sorted = pending.to_vec();
        sorted.sort_unstable();
        sorted.dedup();
        let transactions = sorted.len() as u64;
        possible(
            transactions <= rules.most_declared,
            "the pool is larger than the rules let a node declare",
        )?;
        let (tree, (probes, words)) = (MerkleTree::new(&sorted), rules.shape(transactions));
        let mut declaration =
            Declaration { salt: *salt, root: tree.root(), transactions, probes, words: vec![0; words] };
        for id in &sorted {
            declaration.bits(id).for_each(|bit| declaration.words[bit / 64] |= 1 << (bit % 64));
        }
        Ok(Self { sorted, tree, declaration, block_size: rules.block_size })
    }

    /// What the node sends before the beacon is known.
    pub fn declaration(&self) -> &Declaration {
        &self.declaration
    }

    /// The fair block: the declared transactions that `beacon` ranks first.
    pub fn propose(&self, beacon: &[u8; 32]) -> Result<Selection> {
        let mut ranked = self.sorted.clone();
        ranked.sort_by_cached_key(|id| rank(beacon, id));
        ranked.truncate(self.block_size);
        self.select(&ranked)
    }

    /// Any declared `transactions`, with their proof.
    pub fn select(&self, transactions: &[Id]) -> Result<Selection> {
        let position = |id| self.sorted.binary_search(id).map(|position| position as u64);
        let positions: Result<Vec<_>, _> = transactions.iter().map(position).collect();
        let mut positions =
            positions.map_err(|_| Error::InvalidSetting("a transaction was not declared".into()))?;
        positions.sort_unstable();
        positions.dedup();
        Ok(Selection {
            transactions: positions.iter().map(|&position| self.sorted[position as usize]).collect(),
            proof: (!positions.is_empty()).then(|| self.tree.prove(&positions)).transpose()?,
        })
    }

    /// Witnesses for `challenged`: other declared transactions that set their bits, as far as any do.
    pub fn answer(&self, challenged: &[Id]) -> Result<Selection> {
        let mut needed: HashSet<_> = challenged.iter().flat_map(|id| self.declaration.bits(id)).collect();
        let (challenged, mut witnesses) = (HashSet::<_>::from_iter(challenged), Vec::new());
        for id in self.sorted.iter().filter(|id| !challenged.contains(id)) {
            if needed.is_empty() {
                break;
            }
            if self.declaration.bits(id).filter(|bit| needed.remove(bit)).count() > 0 {
                witnesses.push(*id);
            }
        }
        self.select(&witnesses)
    }
}
