//! The sketches of each kind, and what a transaction adds to them. Their sizes are part of the format.

use std::ops::RangeInclusive;

use tamis::Seed;
use tamis::prelude::*;
use tamis::sketch::{HyperLogLog, Partners, SpaceSaving, UnivMon};

use super::store::{decode, encode, sound};
use super::tree::{Node, Span};
use super::{Index, Kind, Work};
use crate::Result;
use crate::ledger::Transaction;

/// One of the sketches in a summary.
pub(super) trait Part: Stored + Merge + Clone {
    const OF: Kind;
    const COUNT: usize;

    fn empty(seed: Seed) -> tamis::Result<Self>;

    fn record(parts: &mut [Self], transaction: &Transaction);
}

/// Senders, and receivers.
impl Part for HyperLogLog {
    const OF: Kind = Kind::Distinct;
    const COUNT: usize = 2;

    fn empty(seed: Seed) -> tamis::Result<Self> {
        // Three standard errors are 1.7%.
        Self::with_precision(15, seed)
    }

    fn record(parts: &mut [Self], transaction: &Transaction) {
        transaction.senders.iter().for_each(|sender| parts[0].insert(sender.as_item()));
        transaction.receivers.iter().for_each(|(receiver, _)| parts[1].insert(receiver.as_item()));
    }
}

/// Senders by count and by value, then receivers likewise.
impl Part for SpaceSaving {
    const OF: Kind = Kind::Top;
    const COUNT: usize = 4;

    fn empty(seed: Seed) -> tamis::Result<Self> {
        Self::with_seed(1024, seed)
    }

    fn record(parts: &mut [Self], transaction: &Transaction) {
        let values = std::iter::once(transaction.value).chain(std::iter::repeat(0));
        let sent = transaction.senders.iter().zip(values).map(|(sender, value)| (0, sender, value));
        let received = transaction.receivers.iter().map(|(receiver, value)| (2, receiver, *value));
        for (side, address, value) in sent.chain(received) {
            let digest = parts[side].hasher().digest(address.as_item());
            parts[side].add_digest(digest, address.as_item(), 1);
            if value > 0 {
                parts[side + 1].add_digest(digest, address.as_item(), value);
            }
        }
    }
}

impl Part for Partners {
    const OF: Kind = Kind::Degree;
    const COUNT: usize = 1;

    fn empty(seed: Seed) -> tamis::Result<Self> {
        Self::with_seed(2048, seed)
    }

    /// Pairing every sender with every receiver would let one transaction make millions of pairs.
    fn record(parts: &mut [Self], transaction: &Transaction) {
        let ([sender, other_senders @ ..], [(receiver, _), ..]) =
            (&transaction.senders[..], &transaction.receivers[..])
        else {
            return;
        };
        let paid = transaction.receivers.iter().map(|(paid, _)| (sender, paid));
        for (one, other) in paid.chain(other_senders.iter().map(|payer| (payer, receiver))) {
            if one != other {
                let [first, second] = [one, other].map(|address| parts[0].hasher().digest(address.as_item()));
                parts[0].insert_digest(first, one.as_item(), second);
                parts[0].insert_digest(second, other.as_item(), first);
            }
        }
    }
}

/// Senders, and receivers.
impl Part for UnivMon {
    const OF: Kind = Kind::Entropy;
    const COUNT: usize = 2;

    fn empty(seed: Seed) -> tamis::Result<Self> {
        Self::with_seed(512, 1 << 31, seed)
    }

    fn record(parts: &mut [Self], transaction: &Transaction) {
        transaction.senders.iter().for_each(|sender| parts[0].insert(sender.as_item()));
        transaction.receivers.iter().for_each(|(receiver, _)| parts[1].insert(receiver.as_item()));
    }
}

/// The lengths of the parts, after their own length; then the parts.
fn to_bytes<P: Part>(parts: &[P]) -> Vec<u8> {
    let files: Vec<_> = parts.iter().map(Stored::to_bytes).collect();
    let lengths = encode(&files.iter().map(Vec::len).collect::<Vec<_>>());
    [vec![lengths.len() as u8], lengths, files.concat()].concat()
}

fn merge_bytes<P: Part>(parts: &mut [P], mut bytes: &[u8]) -> Result<()> {
    let mut take = |length| bytes.split_off(..length).ok_or(tamis::Error::Damaged("a summary is cut short"));
    let length = take(1)?[0];
    let lengths: Vec<usize> = decode(take(length.into())?)?;
    sound(lengths.len() == parts.len(), "a summary has the wrong parts")?;
    for (part, length) in parts.iter_mut().zip(lengths) {
        part.merge(&P::from_bytes(take(length)?)?)?;
    }
    Ok(())
}

impl Index {
    /// The sketches of what `spans` hold of `range`, from the fewest summaries that cover it.
    pub(super) fn gather<P: Part>(
        &self,
        spans: &[Span],
        range: &RangeInclusive<u64>,
    ) -> Result<(Vec<P>, Work)> {
        let mut parts = vec![P::empty(self.manifest.shape.seed())?; P::COUNT];
        let mut work = Work { kind: P::OF, summaries: 0, blocks: 0 };
        self.walk(spans, range, &mut |span, node| {
            match node {
                Node::Leaf(leaf) => {
                    work.blocks += 1;
                    self.transactions_of(leaf)?
                        .iter()
                        .for_each(|transaction| P::record(&mut parts, transaction));
                }
                Node::Branch(branch) => {
                    let Some(link) = branch.summaries[P::OF as usize].filter(|_| span.lies_in(range)) else {
                        return Ok(true);
                    };
                    work.summaries += 1;
                    merge_bytes(&mut parts, &self.store.get_deflated(&link)?)?;
                }
            }
            Ok(false)
        })?;
        Ok((parts, work))
    }

    /// The bytes of the summary of `kind` over both `halves`.
    pub(super) fn summarise(&self, kind: Kind, halves: &[Span; 2]) -> Result<Vec<u8>> {
        let range = halves[0].first..=halves[1].last;
        Ok(match kind {
            Kind::Distinct => to_bytes(&self.gather::<HyperLogLog>(halves, &range)?.0),
            Kind::Top => to_bytes(&self.gather::<SpaceSaving>(halves, &range)?.0),
            Kind::Degree => to_bytes(&self.gather::<Partners>(halves, &range)?.0),
            Kind::Entropy => to_bytes(&self.gather::<UnivMon>(halves, &range)?.0),
        })
    }
}
