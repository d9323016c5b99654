//! What filters do with many digests at once.

use std::convert::Infallible;

use crate::arch::vectorized;
use crate::hash::GROUP;
use crate::{Digest, Encoding, Hasher, Item};

/// How many reads a batch keeps under way: enough to cover the wait for main memory. More is slower.
const LOOKAHEAD: usize = 64;
/// Integers hashed between two turns of probing: few enough that memory is never left idle.
const SHORT_GROUP: usize = 32;

/// Where a batch's digests come from: a slice of them, or [`Hashed`] items.
pub(crate) trait Source: Copy {
    fn len(self) -> usize;

    /// The digests from `start` on, or the first few of them in `buffer`.
    fn digests_from<'a>(&'a self, start: usize, buffer: &'a mut [Digest; GROUP]) -> &'a [Digest];
}

impl Source for &[Digest] {
    #[inline(always)]
    fn len(self) -> usize {
        <[Digest]>::len(self)
    }

    #[inline(always)]
    fn digests_from<'a>(&'a self, start: usize, _: &'a mut [Digest; GROUP]) -> &'a [Digest] {
        &self[start..]
    }
}

/// Items that are hashed as the batch goes, while the reads for earlier ones are under way.
pub(super) struct Hashed<'a, I>(pub(super) &'a Hasher, pub(super) &'a [I]);

impl<I: Item> Source for &Hashed<'_, I> {
    #[inline(always)]
    fn len(self) -> usize {
        self.1.len()
    }

    #[inline(always)]
    fn digests_from<'a>(&'a self, start: usize, buffer: &'a mut [Digest; GROUP]) -> &'a [Digest] {
        let items = &self.1[start..];
        let group = if matches!(items[0].encoding(), Encoding::Bytes(_)) { GROUP } else { SHORT_GROUP };
        let digests = &mut buffer[..items.len().min(group)];
        self.0.digest_group(items, digests);
        digests
    }
}

/// Calls `fetch` for each digest, and `lag` items later `finish` with its index and what `fetch`
/// gave, until one fails.
#[inline(always)]
fn pipeline<T: ?Sized, Place: Copy + Default, E>(
    target: &mut T,
    source: impl Source,
    lag: usize,
    fetch: impl Fn(&T, Digest) -> Place,
    mut finish: impl FnMut(&mut T, usize, Place) -> Result<(), E>,
) -> Result<(), E> {
    let (mut waiting, mut buffer) = ([Place::default(); LOOKAHEAD], [Digest::default(); GROUP]);
    let mut fetched = 0;
    while fetched < source.len() {
        let digests = source.digests_from(fetched, &mut buffer);
        let (first, later) = digests.split_at(lag.saturating_sub(fetched).min(digests.len()));
        for &digest in first {
            waiting[fetched % LOOKAHEAD] = fetch(target, digest);
            fetched += 1;
        }
        for &digest in later {
            let due = waiting[(fetched - lag) % LOOKAHEAD];
            waiting[fetched % LOOKAHEAD] = fetch(target, digest);
            finish(target, fetched - lag, due)?;
            fetched += 1;
        }
    }
    for index in fetched.saturating_sub(lag)..fetched {
        finish(target, index, waiting[index % LOOKAHEAD])?;
    }
    Ok(())
}

/// Answers for each digest. `fetch` works out where to look and prefetches `reads` cache lines;
/// `probe` looks, some items later. Both should be `#[inline(always)]`.
#[inline(always)]
pub(super) fn look_up<Place: Copy + Default>(
    source: impl Source,
    answers: &mut [bool],
    reads: usize,
    fetch: impl Fn(Digest) -> Place,
    probe: impl Fn(Place) -> bool,
) {
    assert_eq!(source.len(), answers.len(), "one answer for each item");
    let Ok(()) = vectorized(
        #[inline(always)]
        move || {
            // Moved out of the closure, what these hold can stay in registers.
            let (fetch, probe) = (fetch, probe);
            pipeline(
                answers,
                source,
                LOOKAHEAD / reads,
                #[inline(always)]
                |_, digest| fetch(digest),
                #[inline(always)]
                |answers, index, place| {
                    answers[index] = probe(place);
                    Ok::<(), Infallible>(())
                },
            )
        },
    );
}

/// Calls `change` for each digest until one fails, having called `fetch` some items earlier.
#[inline(always)]
pub(super) fn try_change<T: ?Sized, E>(
    target: &mut T,
    source: impl Source,
    fetch: impl Fn(&T, Digest),
    mut change: impl FnMut(&mut T, Digest) -> Result<(), E>,
) -> Result<(), E> {
    vectorized(
        #[inline(always)]
        move || {
            pipeline(
                target,
                source,
                LOOKAHEAD,
                #[inline(always)]
                |target, digest| {
                    fetch(target, digest);
                    digest
                },
                #[inline(always)]
                |target, _, digest| change(target, digest),
            )
        },
    )
}

/// As [`try_change`], for removals, which say whether each digest was found.
#[inline(always)]
pub(super) fn remove<T>(
    target: &mut T,
    digests: &[Digest],
    found: &mut [bool],
    fetch: impl Fn(&T, Digest),
    remove_one: impl Fn(&mut T, Digest) -> bool,
) {
    assert_eq!(digests.len(), found.len(), "one answer for each digest");
    let mut done = 0;
    let Ok(()) = try_change(target, digests, fetch, |target, digest| {
        found[done] = remove_one(target, digest);
        done += 1;
        Ok::<(), Infallible>(())
    });
}

/// The digests of all `items`.
pub(super) fn digest_all<I: Item>(hasher: &Hasher, items: &[I]) -> Vec<Digest> {
    let mut digests = vec![Digest::default(); items.len()];
    hasher.digest_batch(items, &mut digests);
    digests
}

/// Drops repeats and orders the rest by [`Digest::index`], so that a build walks its table once.
pub(super) fn sort_distinct(digests: &mut Vec<Digest>) {
    digests.sort_unstable_by_key(|&digest| u128::from(digest).rotate_left(64));
    digests.dedup();
}
