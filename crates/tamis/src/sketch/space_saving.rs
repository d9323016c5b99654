use super::estimate::largest;
use super::parts::{Roster, RosterValue};
use super::{Estimate, Heavy, Sketch, Track};
use crate::file::{Reader, Stored, Writer};
use crate::merge::check_mergeable;
use crate::{Digest, Hasher, Merge, Result, Seed};

/// Items whose entries a batch loads at once: few enough to stay in the first-level cache.
const WARMED: usize = 64;

/// Finds the heaviest items, with bounds that are certain.
///
/// It is exact up to twice its capacity in distinct items. Past that, bounds are at most
/// total / capacity apart, and every item heavier than that is held (Metwally, Agrawal and El
/// Abbadi's algorithm, dropping the lighter half at once rather than one item at a time). A count
/// is the weight seen since the item was last taken in, so it is also the lower bound. Weights have
/// 128 bits and saturate.
///
/// Items of up to 128 bytes are kept whole. Longer ones share 512 bytes for each unit of capacity,
/// and are [cut](Heavy::is_cut) when that is spent.
///
/// ```
/// use tamis::prelude::*;
/// use tamis::sketch::SpaceSaving;
///
/// let mut talkers = SpaceSaving::new(1000)?;
/// talkers.insert_batch(&["a", "b", "a"]);
/// talkers.add("c", 10);
/// let top = talkers.top(2);
/// assert_eq!((top[0].item, top[1].item), (&b"c"[..], &b"a"[..]));
/// assert_eq!(top[1].count.value, 2);
/// # Ok::<(), tamis::Error>(())
/// ```
#[derive(Clone)]
pub struct SpaceSaving {
    hasher: Hasher,
    total: u128,
    /// The most that an item which is not held can weigh. `None` until one has been dropped.
    floor: Option<u128>,
    roster: Roster<Tally>,
}

crate::brief_debug!(SpaceSaving: total, floor);

#[derive(Clone, Copy, Debug)]
struct Tally {
    seen: u128,
    /// The most that the item can have weighed before it was taken in.
    missed: u128,
}

impl Tally {
    fn upper(&self) -> u128 {
        self.seen.saturating_add(self.missed)
    }

    fn estimate(&self) -> Estimate<u128> {
        Estimate { value: self.seen, lower: self.seen, upper: self.upper() }
    }
}

impl SpaceSaving {
    /// An empty sketch with a random seed, for a capacity of up to 2^22. Memory is taken as items come.
    pub fn new(capacity: usize) -> Result<Self> {
        Self::with_seed(capacity, Seed::random())
    }

    /// As [`Self::new`], with a seed that other sketches may share.
    pub fn with_seed(capacity: usize, seed: Seed) -> Result<Self> {
        Ok(Self { hasher: Hasher::new(seed), total: 0, floor: None, roster: Roster::new(capacity)? })
    }

    /// An empty sketch with enough capacity to rank the `k` heaviest items of a skewed stream.
    pub fn for_top(k: usize, seed: Seed) -> Result<Self> {
        Self::with_seed(k.saturating_mul(16).max(64), seed)
    }

    /// The largest capacity that stays within `bytes` whatever the items.
    #[doc(hidden)]
    pub fn capacity_within(bytes: usize) -> usize {
        // Dropping items needs their weights in a list.
        bytes / (Roster::<Tally>::MOST_BYTES_EACH + 2 * size_of::<u128>())
    }

    /// The number of items that it keeps at least.
    pub fn capacity(&self) -> usize {
        self.roster.capacity()
    }

    /// The sum of all weights.
    pub fn total(&self) -> u128 {
        self.total
    }

    /// The number of distinct items, if none has been dropped. Every count is exact then.
    #[doc(hidden)]
    pub fn exact_distinct(&self) -> Option<usize> {
        self.floor.is_none().then(|| self.roster.entries().len())
    }

    /// The most by which any count is too low.
    pub fn error(&self) -> u128 {
        self.floor.unwrap_or(0)
    }

    /// The weight of `item`, whether or not it is held.
    pub fn estimate(&self, item: impl AsRef<[u8]>) -> Estimate<u128> {
        self.roster.get(self.hasher.digest(item.as_ref())).unwrap_or(&self.unheld()).estimate()
    }

    /// The `k` heaviest items, heaviest first.
    pub fn top(&self, k: usize) -> Vec<Heavy<'_, u128>> {
        largest(self.held().map(|(_, heavy)| heavy), k)
    }

    /// The items that may weigh `share` of the total or more, heaviest first. None is missed if the
    /// share is at least 1 / capacity; those whose lower bound reaches it are certain.
    pub fn above(&self, share: f64) -> Vec<Heavy<'_, u128>> {
        let reaches = |heavy: &Heavy<u128>| heavy.count.upper as f64 / self.total as f64 >= share;
        largest(self.held().map(|(_, heavy)| heavy).filter(reaches), usize::MAX)
    }

    pub(super) fn held(&self) -> impl Iterator<Item = (Digest, Heavy<'_, u128>)> {
        let entries = self.roster.entries().iter();
        entries.map(|entry| (entry.digest, self.roster.heavy(entry, entry.value.estimate())))
    }

    fn unheld(&self) -> Tally {
        Tally { seen: 0, missed: self.error() }
    }

    #[cold]
    fn drop_lighter_half(&mut self) {
        self.floor = Some(self.roster.drop_smallest(Tally::upper).max(self.error()));
    }
}

impl Sketch for SpaceSaving {
    fn clear(&mut self) {
        (self.total, self.floor) = (0, None);
        self.roster.clear();
    }

    fn size_in_bytes(&self) -> usize {
        self.roster.size_in_bytes()
    }
}

impl Track for SpaceSaving {
    type Weight = u128;

    fn hasher(&self) -> &Hasher {
        &self.hasher
    }

    fn insert_digests(&mut self, digests: &[Digest], items: &[impl AsRef<[u8]>]) {
        assert_eq!(digests.len(), items.len(), "one digest for each item");
        for (digests, items) in digests.chunks(WARMED).zip(items.chunks(WARMED)) {
            self.roster.warm(digests);
            digests.iter().zip(items).for_each(|(&digest, item)| self.add_digest(digest, item.as_ref(), 1));
        }
    }

    #[inline(always)]
    fn add_digest(&mut self, digest: Digest, item: &[u8], weight: u128) {
        self.total = self.total.saturating_add(weight);
        if let Some(tally) = self.roster.revisit(digest, item) {
            tally.seen = tally.seen.saturating_add(weight);
            return;
        }
        // The newcomer was not among those about to be dropped, so the old floor bounds its past.
        let missed = self.error();
        if self.roster.is_full() {
            self.drop_lighter_half();
        }
        self.roster.push(digest, item, Tally { seen: weight, missed });
    }
}

impl Merge for SpaceSaving {
    fn merge(&mut self, other: &Self) -> Result<()> {
        check_mergeable(&self.hasher, &other.hasher, self.capacity() == other.capacity())?;
        let (unheld_here, unheld_there) = (self.unheld(), other.unheld());
        let join = |ours: &mut Tally, theirs: Option<&Tally>| {
            let theirs = theirs.unwrap_or(&unheld_there);
            ours.seen = ours.seen.saturating_add(theirs.seen);
            ours.missed = ours.missed.saturating_add(theirs.missed);
        };
        self.roster.merge(&other.roster, || unheld_here, join);
        self.total = self.total.saturating_add(other.total);
        self.floor = self.floor.or(other.floor).map(|_| self.error().saturating_add(other.error()));
        if self.roster.is_overfull() {
            self.drop_lighter_half();
        }
        Ok(())
    }
}

impl RosterValue for Tally {
    fn write(&self, writer: &mut Writer<'_>) {
        self.seen.write(writer);
        self.missed.write(writer);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self> {
        Ok(Self { seen: u128::read(reader)?, missed: u128::read(reader)? })
    }
}

impl Stored for SpaceSaving {
    const KIND: &'static str = "space-saving";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.seed(self.hasher.seed());
        self.total.write(writer);
        writer.u64(self.floor.is_some().into());
        self.error().write(writer);
        self.roster.write(writer);
    }

    fn read_fields(reader: &mut Reader<'_>) -> Result<Self> {
        let sketch = Self {
            hasher: Hasher::new(reader.seed()?),
            total: u128::read(reader)?,
            floor: (reader.u64()? != 0).then_some(u128::read(reader)?),
            roster: Roster::read(reader)?,
        };
        let is_sound = sketch.roster.entries().iter().all(|entry| entry.value.seen <= sketch.total);
        reader.check(is_sound, "a count exceeds the total")?;
        Ok(sketch)
    }
}
