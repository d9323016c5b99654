//! Bitmaps over all the lists, which spare most hashing and most searches of ranges.
//!
//! They are not keyed: passing one only leads to the keyed filter or to the real ranges.

use tamis::file::Array;

use crate::Selection;
use crate::list::ending;
use crate::matcher::Store;

const ENDING_BITS: u32 = 16;
/// One bit for each /20.
const NETWORK_BITS: u32 = 20;
/// One for each /24. These are too many for the cache, so they are read only where a /20 passes.
const SUBNET_BITS: u32 = 24;

pub(crate) struct Prefilter {
    endings: Box<[u64; 1 << (ENDING_BITS - 6)]>,
    networks: Box<[u64; 1 << (NETWORK_BITS - 6)]>,
    /// Empty until there is a range.
    subnets: Array<u64>,
    pub(super) has_top_level_domains: bool,
}

impl Default for Prefilter {
    fn default() -> Self {
        Self {
            endings: bytemuck::zeroed_box(),
            networks: bytemuck::zeroed_box(),
            subnets: Vec::new().into(),
            has_top_level_domains: false,
        }
    }
}

impl std::fmt::Debug for Prefilter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Prefilter").finish_non_exhaustive()
    }
}

#[inline(always)]
fn ending_bit(ending: u32) -> usize {
    (ending.wrapping_mul(0x9e37_79b1) >> (32 - ENDING_BITS)) as usize
}

#[inline(always)]
fn has_network(bitmap: &[u64], prefix: u32, address: u32) -> bool {
    let bit = (address >> (32 - prefix)) as usize;
    bitmap[bit / 64] >> (bit % 64) & 1 != 0
}

/// Sets the bit of each network of `prefix` bits that a range touches. They come in order.
fn add_networks(bitmap: &mut [u64], prefix: u32, ranges: impl Iterator<Item = (u32, u32)>) {
    let mut covered = 0;
    for range in ranges {
        let [first, last] = <[u32; 2]>::from(range).map(|address| (address >> (32 - prefix)) as usize);
        let mut bit = first.max(covered);
        while bit <= last {
            let count = (64 - bit % 64).min(last + 1 - bit);
            bitmap[bit / 64] |= u64::MAX >> (64 - count) << (bit % 64);
            bit += count;
        }
        covered = bit;
    }
}

impl Prefilter {
    pub(crate) fn add(&mut self, store: &Store, selection: &Selection) {
        self.has_top_level_domains |= store.has_top_level_domains();
        self.add_ending(ending(b"arpa"));
        match store.as_exact() {
            Some(list) => list.screen.endings.iter().for_each(|&ending| self.add_ending(ending)),
            None => self.endings.fill(u64::MAX),
        }
        if let Some(ranges) = store.ranges().filter(|ranges| ranges.ipv4().next().is_some()) {
            if self.subnets.is_empty() {
                // An array has huge pages, where a host's limit on memory does not refuse it.
                let words = 1 << (SUBNET_BITS - 6);
                self.subnets = Array::zeroed(words).unwrap_or_else(|_| vec![0; words].into());
            }
            // Private blocks that are set aside would pass half the addresses of a log.
            let is_kept = |&(_, origin): &(_, u32)| {
                store.as_exact().is_none_or(|list| {
                    list.claims(origin)
                        .any(|claim| list.origins.conditions(claim).terms.kept_by(selection).is_entry())
                })
            };
            let kept = || ranges.ipv4().filter(is_kept).map(|(range, _)| range);
            add_networks(&mut self.networks[..], NETWORK_BITS, kept());
            add_networks(&mut self.subnets, SUBNET_BITS, kept());
        }
    }

    fn add_ending(&mut self, ending: u32) {
        let bit = ending_bit(ending);
        self.endings[bit / 64] |= 1 << (bit % 64);
    }

    /// Whether a listed name, or that of a reverse lookup, may end in these three bytes.
    #[inline(always)]
    pub(super) fn passes_ending(&self, ending: u32) -> bool {
        let bit = ending_bit(ending);
        self.endings[bit / 64] >> (bit % 64) & 1 != 0
    }

    /// Sets `indices` to those of the addresses that are near a listed range, and starts the reads that
    /// [`Self::passes_network`] will make for them.
    #[inline(always)]
    pub(crate) fn near_networks(&self, addresses: &[u32], indices: &mut Vec<u32>) {
        let (networks, subnets, mut count) = (&self.networks[..], &*self.subnets, 0);
        indices.resize(if subnets.is_empty() { 0 } else { addresses.len() }, 0);
        let slots = &mut indices[..];
        for (index, &address) in (0..slots.len() as u32).zip(addresses) {
            slots[count] = index;
            count += usize::from(has_network(networks, NETWORK_BITS, address));
        }
        indices.truncate(count);
        for &index in &*indices {
            tamis::prefetch_at(subnets, (addresses[index as usize] >> (32 - SUBNET_BITS)) as usize / 64);
        }
    }

    /// Whether a listed range may hold `address`.
    #[inline(always)]
    pub(crate) fn passes_network(&self, address: u32) -> bool {
        has_network(&self.networks[..], NETWORK_BITS, address)
            && has_network(&self.subnets, SUBNET_BITS, address)
    }
}
