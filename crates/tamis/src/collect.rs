//! [`Extend`] for the structures that never refuse an item, and [`FromIterator`] for those that can size themselves.

use crate::filter::foreign::{Dcso, Parquet};
use crate::filter::variants::{
    Adaptive, Attenuated, Compressed, Deletable, Generalized, SpaceCode, Spectral, Split, Stable,
};
use crate::filter::{Bloom, Counting, Fuse, Insert, Ribbon, SharedBloom};
use crate::hash::GROUP;
use crate::sketch::{
    CountMin, CountSketch, Elastic, HyperLogLog, MinHash, Observe, Partners, SpaceSaving, Track, UnivMon,
};
#[cfg(feature = "sync")]
use crate::sync::{CountingDifference, MerkleTree};
use crate::{Digest, Hasher, Item, Result, Seed};

const RATE: f64 = 0.001;
const DISTINCT_ERROR: f64 = 0.01;

/// Hands `items` on in groups, since a batch is hashed several times faster.
fn in_groups<I>(items: impl IntoIterator<Item = I>, mut take: impl FnMut(&[I])) {
    let (mut items, mut group) = (items.into_iter(), Vec::new());
    loop {
        group.extend(items.by_ref().take(GROUP));
        take(&group);
        if group.len() < GROUP {
            return;
        }
        group.clear();
    }
}

macro_rules! extend {
    ($bound:path: $($structure:ty),+ => |$this:ident, $group:ident| $insert:expr) => {$(
        impl<I: $bound> Extend<I> for $structure {
            fn extend<T: IntoIterator<Item = I>>(&mut self, items: T) {
                let $this = self;
                in_groups(items, |$group| $insert);
            }
        }
    )+};
}

extend!(Item: Bloom, Counting, Adaptive, Attenuated, Compressed, Deletable, SpaceCode, Spectral, Split
    => |filter, group| filter.insert_batch(group).expect("this kind refuses no item"));
extend!(Item: SharedBloom, CountMin, CountSketch, HyperLogLog, MinHash => |this, group| this.insert_batch(group));
#[cfg(feature = "sync")]
extend!(Item: CountingDifference => |filter, group| filter.insert_batch(group));
extend!(Item: Generalized, Stable => |filter, group| group.iter().for_each(|item| filter.insert(item)));
extend!(AsRef<[u8]>: Dcso, Parquet, Elastic, SpaceSaving, UnivMon
    => |this, group| group.iter().for_each(|item| this.insert(item.as_ref())));

/// Takes pairs of an item and its partner.
impl<I: AsRef<[u8]>, P: Item> Extend<(I, P)> for Partners {
    fn extend<T: IntoIterator<Item = (I, P)>>(&mut self, pairs: T) {
        pairs.into_iter().for_each(|(item, partner)| self.insert(item, partner));
    }
}

fn filled<F: Insert>(make: fn(u64, f64, Seed) -> Result<F>, digests: &[Digest], seed: Seed) -> Result<F> {
    let mut filter = make(digests.len() as u64, RATE, seed)?;
    filter.insert_digests(digests)?;
    Ok(filter)
}

macro_rules! collect {
    ($filter:ty => |$digests:ident, $seed:ident| $build:expr) => {
        /// A filter with room for just these items, a rate of 0.001 and a random seed.
        ///
        /// # Panics
        /// If there is no memory for it.
        impl<I: Item> FromIterator<I> for $filter {
            fn from_iter<T: IntoIterator<Item = I>>(items: T) -> Self {
                let $seed = Seed::random();
                let hasher = Hasher::new($seed);
                let $digests = Vec::from_iter(items.into_iter().map(|item| hasher.digest(item)));
                $build.expect("there is memory for the filter")
            }
        }
    };
}

collect!(Bloom => |digests, seed| filled(Self::with_seed, &digests, seed));
collect!(Counting => |digests, seed| filled(Self::with_seed, &digests, seed));
collect!(Fuse => |digests, seed| Self::from_digests(digests, RATE, seed));
collect!(Ribbon => |digests, seed| Self::from_digests(digests, RATE, seed));

/// A sketch with a standard error of at most 1% and a random seed.
impl<I: Item> FromIterator<I> for HyperLogLog {
    fn from_iter<T: IntoIterator<Item = I>>(items: T) -> Self {
        let mut sketch = Self::new(DISTINCT_ERROR).expect("the error is one on offer");
        sketch.extend(items);
        sketch
    }
}

#[cfg(feature = "sync")]
impl<I: AsRef<[u8]>> FromIterator<I> for MerkleTree {
    fn from_iter<T: IntoIterator<Item = I>>(items: T) -> Self {
        Self::new(items)
    }
}
