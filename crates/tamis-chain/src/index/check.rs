//! Reading a whole index, to find what a query would meet only by chance.

use super::filters::zone_filter;
use super::store::{Link, sound};
use super::tree::{EVERYTHING, Node};
use super::{Index, Kind};
use crate::Result;

impl Index {
    /// Checks every hash and every link of the chain, and makes every filter and summary again from
    /// the blocks. It calls `progress` for each block, and takes about as long as building did.
    pub fn verify(&self, mut progress: impl FnMut()) -> Result<()> {
        const FAULT: &str = "a summary is not that of its blocks";
        let (universe, zone) = (self.universe()?, self.manifest.shape.zone);
        let stored = |link: Option<Link>| link.map(|link| self.store.get(&link)).transpose();
        let mut previous = [0; 32];
        self.walk(&self.manifest.peaks, &EVERYTHING, &mut |span, node| {
            match node {
                Node::Leaf(leaf) => {
                    sound(
                        std::mem::replace(&mut previous, span.node.hash) == leaf.previous,
                        "its chain is broken",
                    )?;
                    let transactions = self.transactions_of(leaf)?;
                    sound((span.transactions, span.value) == super::builder::totals(&transactions), FAULT)?;
                    sound(
                        self.store.get(&leaf.filter)? == self.block_filter(leaf.number, &transactions)?,
                        FAULT,
                    )?;
                    sound(stored(leaf.zone)? == zone_filter(&universe, zone, &transactions)?, FAULT)?;
                    progress();
                }
                Node::Branch(branch) => {
                    sound(stored(branch.filter)? == self.span_filter(span, &branch.halves)?, FAULT)?;
                    for (&kind, link) in Kind::ALL.iter().zip(&branch.summaries) {
                        if let Some(link) = link {
                            sound(
                                self.store.get_deflated(link)? == self.summarise(kind, &branch.halves)?,
                                FAULT,
                            )?;
                        }
                    }
                }
            }
            Ok(true)
        })
    }
}
