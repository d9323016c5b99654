//! The bumped ribbon filter.

mod build;
mod layer;

use self::layer::{Layer, WIDTH};
use super::batch::{Hashed, Source};
use super::{COLLISION_RATE, Filter, batch, usable_rate};
use crate::arch::vectorized;
use crate::file::{Array, Reader, Stored, Writer};
use crate::{Digest, Error, Hasher, Item, Result, Seed};

/// Each layer takes about nine in ten of the items left, so no real set comes near this many.
const MOST_LAYERS: usize = 64;
const MOST_NARROW_BITS: usize = 60;
/// A layer is stored as its blocks and its narrow blocks.
type StoredLayer = [u32; 2];

/// The smallest filter for a set that is known in advance. Choose it when size matters most.
///
/// Each item is a linear equation over 64 neighbouring rows of a table, and items that do not fit
/// are bumped to a smaller table (BuRR, by Dillinger, Hübschle-Schneider, Sanders and Walzer).
/// Any rate is met, not only powers of two. At a power of two a large set takes
/// within 1% of log2(1/rate) bits an item, and 0.02 more; between two, up to 0.09 more again.
/// Tables grow by 64 rows, so a small set takes about 60 items' worth too much.
///
/// ```
/// use tamis::filter::Ribbon;
/// use tamis::prelude::*;
///
/// let filter = Ribbon::build(&["a.example", "b.example", "a.example"], 0.001)?;
/// assert!(filter.contains("a.example"));
/// assert_eq!(filter.len(), 2);
/// # Ok::<(), tamis::Error>(())
/// ```
#[derive(Clone)]
pub struct Ribbon {
    hasher: Hasher,
    len: u64,
    layers: Vec<Layer>,
    words: Array<u64>,
}

crate::brief_debug!(Ribbon: len);

impl Ribbon {
    /// A filter of `items`, which may repeat, at `rate`, with a random seed.
    pub fn build<I: Item>(items: &[I], rate: f64) -> Result<Self> {
        Self::build_with_seed(items, rate, Seed::random())
    }

    /// As [`Self::build`], with a seed that other filters may share.
    pub fn build_with_seed<I: Item>(items: &[I], rate: f64, seed: Seed) -> Result<Self> {
        usable_rate(0, rate)?;
        Self::from_digests(batch::digest_all(&Hasher::new(seed), items), rate, seed)
    }

    /// A filter of the items that have these digests under `seed`. Their order makes no difference.
    pub fn from_digests(mut digests: Vec<Digest>, rate: f64, seed: Seed) -> Result<Self> {
        batch::sort_distinct(&mut digests);
        let len = digests.len() as u64;
        let rate = usable_rate(len, rate)?;
        let (mut layers, mut words) = (Vec::new(), Vec::new());
        while !digests.is_empty() {
            if layers.len() == MOST_LAYERS {
                return Err(Error::InvalidSetting("the digests are not uniform; hash the items".into()));
            }
            let layer;
            (layer, digests) = build::add_layer(&mut words, &digests, rate);
            layers.push(layer);
            batch::sort_distinct(&mut digests);
        }
        let mut table = Array::zeroed(words.len())?;
        table.copy_from_slice(&words);
        Ok(Self { hasher: Hasher::new(seed), len, layers, words: table })
    }

    /// About what [`Filter::size_in_bytes`] would be for `items` distinct items at `rate`, worked
    /// out in a few steps. It is within 2% from 10,000 items on, and within 128 items' worth below.
    #[doc(hidden)]
    pub fn estimated_size_in_bytes(items: u64, rate: f64) -> Result<usize> {
        /// The share of a layer's rows that end up holding an item.
        const FILL: f64 = 0.999;
        const EMPTY_AT_THE_ENDS: usize = 12;
        let (narrow_bits, narrow_share) = build::narrow_bits_and_share(usable_rate(items, rate)?);
        let (mut left, mut bytes) = (usize::try_from(items).unwrap_or(usize::MAX), 0usize);
        while left > 0 {
            let blocks = build::blocks_for(left);
            let narrow_blocks = (narrow_share * blocks as f64) as usize;
            let words = Layer { blocks, narrow_blocks, narrow_bits, first_word: 0 }.end_word();
            bytes = bytes.saturating_add(words * size_of::<u64>() + size_of::<StoredLayer>());
            let placed = ((blocks * WIDTH) as f64 * FILL) as usize - EMPTY_AT_THE_ENDS;
            left = if left <= build::FEW_ITEMS { 0 } else { left.saturating_sub(placed) };
        }
        Ok(bytes)
    }

    /// The number of distinct items held.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Whether no item is held.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    fn contains_each(&self, source: impl Source, answers: &mut [bool]) {
        let (layers, words) = (&*self.layers, &*self.words);
        batch::look_up(
            source,
            answers,
            2,
            #[inline(always)]
            move |digest| {
                if let Some(layer) = layers.first() {
                    layer.prefetch(words, digest);
                }
                digest
            },
            #[inline(always)]
            move |digest| lookup(layers, words, digest),
        );
    }
}

#[inline(always)]
fn lookup(layers: &[Layer], words: &[u64], mut digest: Digest) -> bool {
    for layer in layers {
        match layer.answer(words, digest) {
            Some(answer) => return answer,
            None => digest = layer::bumped(digest),
        }
    }
    false
}

impl Filter for Ribbon {
    fn hasher(&self) -> &Hasher {
        &self.hasher
    }

    #[inline]
    fn contains_digest(&self, digest: Digest) -> bool {
        vectorized(
            #[inline(always)]
            || lookup(&self.layers, &self.words, digest),
        )
    }

    fn contains_digests(&self, digests: &[Digest], answers: &mut [bool]) {
        self.contains_each(digests, answers);
    }

    fn contains_batch<I: Item>(&self, items: &[I], answers: &mut [bool]) {
        self.contains_each(&Hashed(&self.hasher, items), answers);
    }

    fn size_in_bytes(&self) -> usize {
        size_of_val(&*self.words) + self.layers.len() * size_of::<StoredLayer>()
    }

    fn false_positive_rate(&self) -> f64 {
        let (mut rate, mut reaching) = (self.len as f64 * COLLISION_RATE, 1.0);
        for layer in &self.layers {
            let starts = layer::starts(layer.blocks) as f64;
            let share = |blocks: std::ops::Range<usize>| {
                blocks.map(|block| layer.answered_starts(&self.words, block)).sum::<usize>() as f64 / starts
            };
            let (narrow, wide) = (share(0..layer.narrow_blocks), share(layer.narrow_blocks..layer.blocks));
            rate += reaching * (narrow + wide / 2.0) * 0.5f64.powi(layer.narrow_bits as i32);
            reaching *= 1.0 - narrow - wide;
        }
        rate.min(1.0)
    }
}

impl Stored for Ribbon {
    const KIND: &'static str = "ribbon";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        let stored = |layer: &Layer| [layer.blocks as u32, layer.narrow_blocks as u32];
        writer.seed(self.hasher.seed());
        writer.u64(self.len);
        writer.usize(self.layers.first().map_or(0, |layer| layer.narrow_bits));
        writer.array::<StoredLayer>(&self.layers.iter().map(stored).collect::<Vec<_>>());
        writer.array(&self.words);
    }

    fn read_fields(reader: &mut Reader<'_>) -> Result<Self> {
        const FAULT: &str = "the filter's layers are impossible";
        let (hasher, len, narrow_bits) = (Hasher::new(reader.seed()?), reader.u64()?, reader.usize()?);
        let (stored, words) = (reader.array::<StoredLayer>()?, reader.array::<u64>()?);
        reader.check(narrow_bits <= MOST_NARROW_BITS && stored.len() <= MOST_LAYERS, FAULT)?;
        let (mut layers, mut first_word) = (Vec::new(), 0);
        for [blocks, narrow_blocks] in stored.iter().map(|counts| counts.map(|count| count as usize)) {
            reader.check((1..usize::MAX / 128).contains(&blocks) && narrow_blocks <= blocks, FAULT)?;
            let layer = Layer { blocks, narrow_blocks, narrow_bits, first_word };
            first_word = layer.end_word();
            reader.check(first_word <= words.len(), FAULT)?;
            layers.push(layer);
        }
        reader.check(first_word == words.len(), FAULT)?;
        Ok(Self { hasher, len, layers, words })
    }
}
