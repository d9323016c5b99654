//! The learned filter, in every design but the stable one.

mod assemble;
mod exact;
mod gate;
mod stable;
mod stored;

use tamis::{Digest, Hasher};

use self::exact::{Cleared, Exact};
pub use self::gate::Backup;
use self::gate::{Bits, Gate};
pub use self::stable::StableLearned;
pub use self::stored::Parts;
pub(crate) use self::stored::field_bytes;
use crate::{Design, Model};

/// Items hashed together in a batch.
const GROUP: usize = 256;

/// A blocklist that a model makes smaller. Choose it over a ribbon filter when the items are URLs
/// or names, size matters most, and you have a sample of the benign ones that will be looked up.
///
/// An item must pass an initial filter, and then the backup filter of its score's region. In the
/// default [`Design`], the defensive learned Bloom filter of Parthasarathy and others:
///
/// 1. No listed item is ever missed.
/// 2. An item given as popular, and not itself listed, is never flagged.
/// 3. Any other item is flagged with probability at most the cap, whatever was put into the list
///    or the training data, because the seed is drawn after they are fixed.
///
/// Whoever holds the file can still search it for false positives. The mean rate, unlike the cap,
/// holds only for items like the benign sample. The other designs make the first promise alone.
/// A [`Builder`](crate::Builder) makes one; the [crate's page](crate) has an example.
#[derive(Clone)]
pub struct Learned {
    hasher: Hasher,
    design: Design,
    len: u64,
    cap: f64,
    expected_rate: f64,
    model: Option<Model>,
    initial: Gate,
    /// The lowest score of each region but the first.
    thresholds: Vec<i32>,
    backups: Vec<Gate>,
    shared: Bits,
    cleared: Cleared,
    sheltered: Exact,
    additions: Exact,
}

tamis::brief_debug!(Learned: design, len, cap, expected_rate);

/// A range of scores that share a rate.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Region {
    /// The region reaches from this score to the next region's.
    pub lowest_score: i32,
    /// The chance that an absent item with such a score is flagged.
    pub rate: f64,
}

impl<I: AsRef<[u8]>> Extend<I> for Learned {
    fn extend<T: IntoIterator<Item = I>>(&mut self, items: T) {
        items.into_iter().for_each(|item| self.insert(item));
    }
}

impl Learned {
    /// Whether `item` may be listed.
    pub fn contains(&self, item: impl AsRef<[u8]>) -> bool {
        let (item, digest) = (item.as_ref(), self.hasher.digest(item.as_ref()));
        self.settle(item, digest, self.initial.passes(digest, &self.shared))
    }

    /// Answers for each item, faster than one call for each.
    ///
    /// # Panics
    /// If the slices differ in length.
    pub fn contains_batch(&self, items: &[impl AsRef<[u8]>], answers: &mut [bool]) {
        assert_eq!(items.len(), answers.len(), "one answer for each item");
        let (mut group, mut digests) = ([&[][..]; GROUP], [Digest::default(); GROUP]);
        for (items, answers) in items.chunks(GROUP).zip(answers.chunks_mut(GROUP)) {
            let (group, digests) = (&mut group[..items.len()], &mut digests[..items.len()]);
            group.iter_mut().zip(items).for_each(|(bytes, item)| *bytes = item.as_ref());
            self.hasher.digest_batch(group, digests);
            self.initial.pass_each(digests, &self.shared, answers);
            for ((item, &digest), answer) in group.iter().zip(&*digests).zip(answers) {
                *answer = self.settle(item, digest, *answer);
            }
        }
    }

    /// The initial filter stops most absent items, so few of them are ever scored.
    #[inline]
    fn settle(&self, item: &[u8], digest: Digest, passed_initial: bool) -> bool {
        let is_cleared = || self.cleared.contains(digest) || self.sheltered.contains(item, digest);
        (passed_initial && self.passes_backup(item, digest) && !is_cleared())
            || self.additions.contains(item, digest)
    }

    /// The answer before the stores have their say.
    pub(crate) fn passes_filters(&self, item: &[u8]) -> bool {
        let digest = self.hasher.digest(item);
        self.initial.passes(digest, &self.shared) && self.passes_backup(item, digest)
    }

    fn passes_backup(&self, item: &[u8], digest: Digest) -> bool {
        match &self.backups[self.region_of(item)] {
            Gate::Open => true,
            backup => backup.passes(self.backup_digest(digest), &self.shared),
        }
    }

    /// The rates of the two filters multiply only if they hash independently.
    fn backup_digest(&self, digest: Digest) -> Digest {
        self.hasher.digest(u128::from(digest))
    }

    fn region_of_score(&self, score: i32) -> usize {
        self.thresholds.partition_point(|&threshold| threshold <= score)
    }

    /// The index in [`Self::regions`] of the region that `item` falls in.
    pub fn region_of(&self, item: impl AsRef<[u8]>) -> usize {
        self.model.as_ref().map_or(0, |model| self.region_of_score(model.score(item)))
    }

    /// The regions, from the lowest scores to the highest.
    pub fn regions(&self) -> Vec<Region> {
        let initial_rate = self.initial.rate(&self.shared);
        let region = |(&lowest_score, backup): (&i32, &Gate)| Region {
            lowest_score,
            rate: initial_rate * backup.rate(&self.shared),
        };
        [i32::MIN].iter().chain(&self.thresholds).zip(&self.backups).map(region).collect()
    }

    /// Lists `item`, even if it was given as popular or sheltered. No other answer changes, so the promises
    /// hold however many are added; but each takes 16 bytes until the filter is built again.
    ///
    /// So does one that is already flagged: it may be a false positive, which [`Self::shelter`] would clear.
    pub fn insert(&mut self, item: impl AsRef<[u8]>) {
        let item = item.as_ref();
        self.len = self.len.saturating_add((!self.contains(item)).into());
        self.additions.insert(item, self.hasher.digest(item));
    }

    /// Clears a false positive, in 16 bytes, and says whether `item` is now clear. No other answer changes.
    ///
    /// The filter cannot tell a false positive from a listed item, so **first see that `item` is not in
    /// the list**. Only an addition is known to be listed, and stays so.
    pub fn shelter(&mut self, item: impl AsRef<[u8]>) -> bool {
        let (item, digest) = (item.as_ref(), self.hasher.digest(item.as_ref()));
        let is_added = self.additions.contains(item, digest);
        if !is_added && self.contains(item) {
            self.sheltered.insert(item, digest);
        }
        !is_added
    }

    /// The false positives that were [sheltered](Self::shelter).
    pub fn sheltered(&self) -> usize {
        self.sheltered.len()
    }

    /// The distinct items listed. An addition that was already flagged is not counted.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Whether no item is listed.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The listed items that are stored one by one, at 16 bytes each.
    pub fn additions(&self) -> usize {
        self.additions.len()
    }

    /// The popular and other benign items that are stored because the filters would flag them.
    pub fn popular_stored(&self) -> usize {
        self.cleared.len()
    }

    /// How the filter uses its model.
    pub fn design(&self) -> Design {
        self.design
    }

    /// The model, or `None` if this is a plain filter.
    pub fn model(&self) -> Option<&Model> {
        self.model.as_ref()
    }

    /// The bound on the rate of any one item; one if the design has none.
    pub fn cap(&self) -> f64 {
        self.cap
    }

    /// The rate expected of items like the benign sample, weighted by their visits.
    pub fn false_positive_rate(&self) -> f64 {
        self.expected_rate
    }

    /// States a rate that was measured, in place of the one planned.
    pub(crate) fn expect_rate(&mut self, rate: f64) {
        self.expected_rate = rate;
    }
}
