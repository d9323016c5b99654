//! The keys that a builder has gathered, and putting them in the table's order on all cores.

use tamis::{Digest, Hasher};

use crate::indicator::key::Key;
use crate::{IndicatorType, threads};

pub(super) const BATCH: usize = 256;

#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    /// The low word of the key's digest, and its type, once they have been worked out.
    pub(super) low: u64,
    pub(super) indicator_type: IndicatorType,
    pub(super) position: u32,
    pub(super) length: u16,
    /// The number of the claim, and once repeats are merged, of the set of claims.
    pub(super) from: u32,
}

impl Entry {
    pub(super) fn key<'a>(&self, keys: &'a [u8]) -> &'a [u8] {
        &keys[self.position as usize..][..self.length.into()]
    }
}

/// Orders `entries` by their digests.
pub(super) fn hash_and_sort(entries: &mut [Entry], keys: &[u8], hasher: &Hasher) {
    let threads = threads::for_entries(entries.len());
    let hash = |batch: &mut [Entry]| {
        let (keys, mut digests) =
            (Vec::from_iter(batch.iter().map(|entry| entry.key(keys))), [Digest::default(); BATCH]);
        hasher.digest_batch(&keys, &mut digests[..keys.len()]);
        for ((entry, key), digest) in batch.iter_mut().zip(keys).zip(digests) {
            (entry.low, entry.indicator_type) = (digest.low(), Key::parse(key).indicator_type());
        }
    };
    let shares = entries.chunks_mut(entries.len() / threads + 1);
    threads::run(
        threads,
        shares.map(|share| Box::new(move || share.chunks_mut(BATCH).for_each(hash)) as _).collect(),
    );

    // Digests are even, so each of their top bits halves the entries.
    let mut shares = vec![entries];
    for bit in (64 - threads.next_power_of_two().ilog2()..64).rev() {
        shares = shares.into_iter().flat_map(|share| split_by_bit(share, bit)).collect();
    }
    let order = |a: &Entry, b: &Entry| a.low.cmp(&b.low).then_with(|| a.key(keys).cmp(b.key(keys)));
    threads::run(
        threads,
        shares.into_iter().map(|share| Box::new(move || share.sort_unstable_by(order)) as _).collect(),
    );
}

fn split_by_bit(entries: &mut [Entry], bit: u32) -> [&mut [Entry]; 2] {
    let mut zeros = 0;
    for at in 0..entries.len() {
        entries.swap(at, zeros);
        zeros += usize::from(entries[zeros].low >> bit & 1 == 0);
    }
    entries.split_at_mut(zeros).into()
}
