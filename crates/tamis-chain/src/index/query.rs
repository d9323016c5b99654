use std::ops::RangeInclusive;

use tamis::Merge;
use tamis::sketch::{Estimate, Heavy, HyperLogLog, Partners, SpaceSaving, UnivMon};

use super::{Index, Kind};
use crate::Result;
use crate::ledger::Address;

/// Addresses with what was counted for each, the highest first.
pub type Ranking<T> = Vec<(Address, Estimate<T>)>;

/// What a range of blocks holds. The bounds of counts and values are certain, and the others hold
/// 99 times in 100.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The blocks of the range that are in the index.
    pub blocks: u64,
    /// Their transactions.
    pub transactions: u64,
    /// The sum of those transactions' values. It stops at the largest `u128`.
    pub value: u128,
    /// The addresses that sent or received.
    pub distinct_addresses: Estimate,
    /// The addresses that sent.
    pub distinct_senders: Estimate,
    /// The addresses that received.
    pub distinct_receivers: Estimate,
    /// By transactions sent.
    pub senders_by_count: Ranking<u128>,
    /// By value sent.
    pub senders_by_value: Ranking<u128>,
    /// By transactions received.
    pub receivers_by_count: Ranking<u128>,
    /// By value received.
    pub receivers_by_value: Ranking<u128>,
    /// By the distinct other accounts that each paid or was paid by.
    pub by_degree: Ranking<f64>,
    /// The Shannon entropy of the senders' shares of transactions, in bits.
    pub sender_entropy: Estimate,
    /// That of the receivers.
    pub receiver_entropy: Estimate,
    /// What each kind had to read.
    pub work: Vec<Work>,
}

/// What a query read for one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Work {
    /// The kind.
    pub kind: Kind,
    /// The summaries that it merged.
    pub summaries: u64,
    /// The blocks that no summary covered.
    pub blocks: u64,
}

fn ranking<T>(heavy: Vec<Heavy<'_, T>>) -> Ranking<T> {
    heavy.into_iter().map(|heavy| (Address::from_item(heavy.item), heavy.count)).collect()
}

impl Index {
    /// Summarises the blocks in `range`, with `top` addresses in each ranking.
    pub fn query(&self, range: RangeInclusive<u64>, top: usize) -> Result<Summary> {
        let peaks = &self.manifest.peaks;
        let (mut blocks, mut transactions, mut value) = (0u64, 0u64, 0u128);
        self.walk(peaks, &range, &mut |span, _| {
            if span.lies_in(&range) {
                blocks = blocks.saturating_add(span.blocks);
                transactions = transactions.saturating_add(span.transactions);
                value = value.saturating_add(span.value);
            }
            Ok(!span.lies_in(&range))
        })?;
        let (distinct, for_distinct) = self.gather::<HyperLogLog>(peaks, &range)?;
        let (heavy, for_top) = self.gather::<SpaceSaving>(peaks, &range)?;
        let (partners, for_degree) = self.gather::<Partners>(peaks, &range)?;
        let (shares, for_entropy) = self.gather::<UnivMon>(peaks, &range)?;
        let mut either = distinct[0].clone();
        either.merge(&distinct[1])?;
        Ok(Summary {
            blocks,
            transactions,
            value,
            distinct_addresses: either.estimate(),
            distinct_senders: distinct[0].estimate(),
            distinct_receivers: distinct[1].estimate(),
            senders_by_count: ranking(heavy[0].top(top)),
            senders_by_value: ranking(heavy[1].top(top)),
            receivers_by_count: ranking(heavy[2].top(top)),
            receivers_by_value: ranking(heavy[3].top(top)),
            by_degree: ranking(partners[0].top(top)),
            sender_entropy: shares[0].entropy(),
            receiver_entropy: shares[1].entropy(),
            work: vec![for_distinct, for_top, for_degree, for_entropy],
        })
    }
}
