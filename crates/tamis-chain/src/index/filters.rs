//! Which blocks may hold an address.

use std::ops::RangeInclusive;

use tamis::filter::Ribbon;
use tamis::filter::variants::Zone;
use tamis::prelude::*;
use tamis::{Digest, Hasher, Seed};

use super::Index;
use super::store::decode;
use super::tree::{EVERYTHING, Node, Span};
use crate::Result;
use crate::ledger::{Address, Transaction};

/// Spans of 32 and of 1,024 heights have filters too, so that a search skips them whole.
const FILTERED_LEVELS: [u32; 2] = [5, 10];
/// Past this, a filter would take too much memory to build and too long to read.
const MOST_FILTERED: u64 = 1 << 20;
/// A false positive in a span's filter costs only some reading.
const SPAN_RATE: f64 = 1.0 / 32.0;

/// A block that may hold an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Candidate {
    /// Its height.
    pub block: u64,
    /// Whether it surely does, by a zone filter or by its transactions.
    pub is_certain: bool,
}

fn digests<'a>(hasher: &'a Hasher, transactions: &'a [Transaction]) -> impl Iterator<Item = Digest> + 'a {
    transactions.iter().flat_map(Transaction::addresses).map(|address| hasher.digest(address.as_item()))
}

pub(super) fn zone_filter(
    universe: &[Address],
    zone: u64,
    transactions: &[Transaction],
) -> Result<Option<Vec<u8>>> {
    let addresses = transactions.iter().flat_map(Transaction::addresses);
    let mut positions = addresses.filter_map(|address| universe.binary_search(address).ok()).peekable();
    if positions.peek().is_none() {
        return Ok(None);
    }
    let mut filter = Zone::new(universe.len() as u64, zone)?;
    positions.try_for_each(|position| filter.insert(position as u64))?;
    Ok(Some(filter.to_bytes()))
}

impl Index {
    pub(super) fn universe(&self) -> Result<Vec<Address>> {
        self.manifest.universe.map_or(Ok(Vec::new()), |link| decode(&self.store.get(&link)?))
    }

    /// Each filter has a seed of its own, or an address that passed one falsely would pass its like.
    fn filter_seed(&self, first: u64, last: u64) -> Seed {
        let digest =
            Hasher::new(self.manifest.shape.seed()).digest(u128::from(first) << 64 | u128::from(last));
        Seed::from_bytes(u128::from(digest).to_le_bytes())
    }

    pub(super) fn block_filter(&self, number: u64, transactions: &[Transaction]) -> Result<Vec<u8>> {
        let seed = self.filter_seed(number, number);
        let digests = digests(&Hasher::new(seed), transactions).collect();
        Ok(Ribbon::from_digests(digests, self.manifest.shape.rate, seed)?.to_bytes())
    }

    /// The filter of `span`, made of `halves`, if it is due one.
    pub(super) fn span_filter(&self, span: &Span, halves: &[Span; 2]) -> Result<Option<Vec<u8>>> {
        if !FILTERED_LEVELS.contains(&span.level()) || span.transactions > MOST_FILTERED {
            return Ok(None);
        }
        let seed = self.filter_seed(span.first, span.last);
        let (hasher, mut all) = (Hasher::new(seed), Vec::new());
        self.walk(halves, &EVERYTHING, &mut |_, node| {
            if let Node::Leaf(leaf) = node {
                all.extend(digests(&hasher, &self.transactions_of(leaf)?));
            }
            Ok(true)
        })?;
        Ok(Some(Ribbon::from_digests(all, SPAN_RATE, seed)?.to_bytes()))
    }

    /// The blocks in `range` whose filters pass `address`, in order. None that holds it is missed.
    pub fn blocks_that_may_hold(
        &self,
        address: &Address,
        range: RangeInclusive<u64>,
    ) -> Result<Vec<Candidate>> {
        self.search(address, range, false)
    }

    /// As [`Self::blocks_that_may_hold`], but each block's transactions are read to be sure.
    pub fn blocks_that_hold(&self, address: &Address, range: RangeInclusive<u64>) -> Result<Vec<Candidate>> {
        self.search(address, range, true)
    }

    fn search(
        &self,
        address: &Address,
        range: RangeInclusive<u64>,
        confirms: bool,
    ) -> Result<Vec<Candidate>> {
        let position = self.universe()?.binary_search(address).ok();
        let passes = |link| -> Result<bool> {
            Ok(Ribbon::from_bytes(&self.store.get(&link)?)?.contains(address.as_item()))
        };
        let mut candidates = Vec::new();
        self.walk(&self.manifest.peaks, &range, &mut |_, node| {
            let leaf = match node {
                Node::Branch(branch) => return branch.filter.map_or(Ok(true), passes),
                Node::Leaf(leaf) => leaf,
            };
            let mut is_certain = false;
            if let Some(position) = position {
                let Some(link) = leaf.zone else { return Ok(false) };
                let zone = Zone::from_bytes(&self.store.get(&link)?)?;
                if !zone.contains(position as u64) {
                    return Ok(false);
                }
                is_certain = zone.is_exact();
            }
            let holds = || -> Result<bool> {
                Ok(self
                    .transactions_of(leaf)?
                    .iter()
                    .flat_map(Transaction::addresses)
                    .any(|other| other == address))
            };
            if is_certain || (passes(leaf.filter)? && (!confirms || holds()?)) {
                candidates.push(Candidate { block: leaf.number, is_certain: is_certain || confirms });
            }
            Ok(false)
        })?;
        Ok(candidates)
    }
}
