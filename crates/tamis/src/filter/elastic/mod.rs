//! The cuckoo filter that grows and shrinks.

mod keys;
mod pace;
mod policy;
mod resize;
mod store;

pub use self::policy::{ElasticMode, ElasticPolicy};

use std::time::Duration;

use self::keys::Key;
use self::pace::Pace;
use self::resize::Resize;
use self::store::Store;
use super::batch::{Hashed, Source};
use super::buckets::Buckets;
use super::cuckoo::table::Table;
use super::cuckoo::{MOST_MOVES, NARROWEST};
use super::{COLLISION_RATE, Cuckoo, Filter, Insert, MOST_GROWN, Remove, batch, growth_limit, packed};
use crate::file::{Reader, Stored, Writer};
use crate::{Digest, Error, Hasher, Item, Result, Seed};

/// A cuckoo filter that grows and shrinks with its load, and refuses to remove what it never held.
/// Choose it when the load swings and you can afford 25 to 55 bytes an item where it is kept.
///
/// This is the Optimized Cuckoo Filter. It keeps its items' digests beside the table, and builds a
/// table of another size from them. Lookups read only the table, which [`Self::export`] gives to
/// others. It is a set: adding an item twice stores it once. The rate holds at every size up to
/// 2^36 items, or `rate` × 2^59 if that is fewer, where inserts fail with [`Error::Full`].
///
/// A resize is spread over the inserts and removals that follow it, about a hundred items each.
///
/// It departs from the paper where that loses items or has no bound: it shrinks below the minimum
/// occupancy (Algorithm 1 says the maximum), the factor is bounded, no resize leaves the table above
/// its maximum occupancy, fingerprints are counted in bits, and an item is never dropped.
///
/// ```
/// use tamis::filter::Elastic;
/// use tamis::prelude::*;
///
/// let mut flows = Elastic::new(100, 0.001)?;
/// for flow in 0..10_000 {
///     flows.insert(flow)?;
/// }
/// assert!(flows.remove(7));
/// assert!(!flows.remove(10_000));
///
/// let table = flows.export()?;
/// assert!(table.contains(8));
/// assert!(table.size_in_bytes() < flows.size_in_bytes() / 10);
/// # Ok::<(), tamis::Error>(())
/// ```
#[derive(Clone)]
pub struct Elastic {
    hasher: Hasher,
    policy: ElasticPolicy,
    most_items: u64,
    len: u64,
    resizes: u64,
    pace: Pace,
    /// During a resize, the new store.
    store: Store,
    resize: Option<Resize>,
}

crate::brief_debug!(Elastic: most_items, len, resizes);

impl Elastic {
    /// An empty filter that holds `capacity` items before it first grows, with the default policy
    /// and a random seed.
    pub fn new(capacity: u64, rate: f64) -> Result<Self> {
        Self::with_seed(capacity, rate, Seed::random())
    }

    /// As [`Self::new`], with a seed that other filters may share.
    pub fn with_seed(capacity: u64, rate: f64, seed: Seed) -> Result<Self> {
        Self::with_policy(capacity, rate, seed, ElasticPolicy::default())
    }

    /// As [`Self::with_seed`], with other settings. `capacity` is brought within their bounds.
    pub fn with_policy(capacity: u64, rate: f64, seed: Seed, policy: ElasticPolicy) -> Result<Self> {
        policy.check()?;
        let capacity = capacity.clamp(policy.min_capacity, policy.max_capacity);
        let (most_items, usable) = growth_limit(capacity, rate)?;
        let needed = (policy.entries_met() / usable + 1.0).log2().ceil() as u32;
        let width = policy.fingerprint_bits.unwrap_or(needed.clamp(NARROWEST, packed::WIDEST));
        if width < needed {
            return Err(Error::InvalidSetting(format!(
                "a rate of {rate:e} needs fingerprints of {needed} bits, not {width}; ask for a higher rate"
            )));
        }
        Ok(Self {
            store: Store::new(&policy, policy.buckets_for(capacity), width)?,
            hasher: Hasher::new(seed),
            most_items: most_items.min(policy.max_capacity),
            len: 0,
            resizes: 0,
            pace: Pace::new(&policy),
            policy,
            resize: None,
        })
    }

    /// Sets the time, from any fixed origin, of the inserts and removals that follow. Earlier
    /// times are ignored. Only the congestion-aware mode uses it, and until it is first given, that
    /// mode takes operations to be evenly spaced.
    pub fn advance_to(&mut self, now: Duration) {
        self.pace.advance_to(now);
    }

    /// Whether `item` was added, answered from the digests and so with no false positive.
    pub fn holds(&self, item: impl Item) -> bool {
        let key = Key::of(self.hasher.digest(item));
        self.store_of(key).keys.contains(key)
    }

    /// The table alone, as a filter of fixed size with the same seed and items.
    pub fn export(&self) -> Result<Cuckoo> {
        let exported = |table| Cuckoo::from_table(self.hasher.clone(), self.capacity(), self.len, table);
        if self.resize.is_none() && self.store.unplaced.is_empty() {
            return Ok(exported(self.store.table.clone()));
        }
        let mut buckets = self.store.table.0.layout.buckets;
        // Honest digests fit at once or nearly so; only forged ones crowd a table of any size.
        for _ in 0..16 {
            let mut table = Table(Buckets::new(buckets, self.policy.bucket_size, self.fingerprint_bits())?);
            let mut keys = self.store.keys.all().chain(self.resize.iter().flat_map(Resize::keys_yet_to_move));
            if keys.all(|key| table.insert(key.digest(), MOST_MOVES)) {
                return Ok(exported(table));
            }
            buckets += buckets.div_ceil(8);
        }
        Err(Error::Full)
    }

    /// Completes a resize under way, which frees the old table and digests now.
    pub fn finish_resize(&mut self) {
        while self.is_resizing() {
            self.step();
        }
    }

    /// Whether a resize is under way.
    pub fn is_resizing(&self) -> bool {
        self.resize.is_some()
    }

    /// How many resizes have begun.
    pub fn resizes(&self) -> u64 {
        self.resizes
    }

    /// The number of items past which the table next grows.
    pub fn capacity(&self) -> u64 {
        self.store.capacity.min(self.most_items)
    }

    /// The number of distinct items held.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Whether no item is held.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The slots of the table, or during a resize of the new one.
    #[doc(hidden)]
    pub fn slots(&self) -> u64 {
        self.store.slots() as u64
    }

    /// The items held over `Self::slots`.
    pub fn occupancy(&self) -> f64 {
        self.len as f64 / self.slots() as f64
    }

    /// The width of a fingerprint.
    pub fn fingerprint_bits(&self) -> u32 {
        self.store.table.0.layout.width
    }

    /// The filter's settings.
    pub fn policy(&self) -> &ElasticPolicy {
        &self.policy
    }

    /// The part of [`Filter::size_in_bytes`] that lookups read. The rest is the digests.
    #[doc(hidden)]
    pub fn table_size_in_bytes(&self) -> usize {
        self.stores().map(Store::table_bytes).sum()
    }

    fn stores(&self) -> impl Iterator<Item = &Store> {
        self.resize.iter().map(|resize| &resize.old).chain([&self.store])
    }

    #[inline(always)]
    fn store_of(&self, key: Key) -> &Store {
        match &self.resize {
            Some(resize) if resize.is_yet_to_move(key) => &resize.old,
            _ => &self.store,
        }
    }

    #[inline(always)]
    fn store_of_mut(&mut self, key: Key) -> &mut Store {
        match &mut self.resize {
            Some(resize) if resize.is_yet_to_move(key) => &mut resize.old,
            _ => &mut self.store,
        }
    }

    #[inline(always)]
    fn prefetch(&self, digest: Digest) {
        let store = self.store_of(Key::of(digest));
        store.keys.prefetch(Key::of(digest));
        store.table.view().fetch(digest);
    }

    #[inline(always)]
    fn after_change(&mut self) {
        if self.policy.mode == ElasticMode::CongestionAware {
            self.pace.note(&self.policy, self.len, self.store.slots());
        }
        if self.is_resizing() {
            self.step();
        }
    }

    fn contains_each(&self, source: impl Source, answers: &mut [bool]) {
        if !self.is_resizing() && self.store.unplaced.is_empty() {
            return self.store.table.view().contains_each(source, answers);
        }
        batch::look_up(
            source,
            answers,
            2,
            #[inline(always)]
            |digest| {
                self.store_of(Key::of(digest)).table.view().fetch(digest);
                digest
            },
            #[inline(always)]
            |digest| self.contains_digest(digest),
        );
    }
}

impl Filter for Elastic {
    fn hasher(&self) -> &Hasher {
        &self.hasher
    }

    #[inline]
    fn contains_digest(&self, digest: Digest) -> bool {
        self.store_of(Key::of(digest)).may_hold(digest)
    }

    fn contains_digests(&self, digests: &[Digest], answers: &mut [bool]) {
        self.contains_each(digests, answers);
    }

    fn contains_batch<I: Item>(&self, items: &[I], answers: &mut [bool]) {
        self.contains_each(&Hashed(&self.hasher, items), answers);
    }

    fn size_in_bytes(&self) -> usize {
        self.stores().map(|store| store.table_bytes() + size_of_val(&*store.keys.0)).sum()
    }

    fn false_positive_rate(&self) -> f64 {
        let mut rate = self.store.table.rate(self.store.len);
        if let Some(Resize { old, moved }) = &self.resize {
            // The new table's entries are mostly in the first buckets of the lookups that go there.
            let moved = *moved as f64 / old.keys.0.len() as f64;
            rate = rate * (1.0 + moved) / 2.0 + old.table.rate(old.len) * (1.0 - moved);
        }
        (rate + self.len as f64 * COLLISION_RATE).min(1.0)
    }
}

impl Insert for Elastic {
    #[inline]
    fn insert_digest(&mut self, digest: Digest) -> Result<()> {
        let key = Key::of(digest);
        if self.len >= self.most_items || (!self.is_resizing() && self.store.is_full()) {
            if self.store_of(key).keys.contains(key) {
                return Ok(());
            }
            if self.len >= self.most_items {
                return Err(Error::Full);
            }
            self.start_growing()?;
        }
        let most_moves = self.policy.max_displacements;
        if self.store_of_mut(key).insert(key, most_moves) {
            self.len += 1;
            self.after_change();
        }
        Ok(())
    }

    fn insert_digests(&mut self, digests: &[Digest]) -> Result<()> {
        batch::try_change(self, digests, Self::prefetch, Self::insert_digest)
    }
}

impl Remove for Elastic {
    /// Removes the item if it was added. Any other, even a false positive, changes nothing.
    fn remove_digest(&mut self, digest: Digest) -> bool {
        let key = Key::of(digest);
        if !self.store_of_mut(key).remove(key) {
            return false;
        }
        self.len = self.len.saturating_sub(1);
        if !self.is_resizing() && (self.len as f64) < self.policy.min_occupancy * self.slots() as f64 {
            self.start_shrinking();
        }
        self.after_change();
        true
    }

    fn remove_digests(&mut self, digests: &[Digest], found: &mut [bool]) {
        batch::remove(self, digests, found, Self::prefetch, Self::remove_digest);
    }
}

impl Stored for Elastic {
    const KIND: &'static str = "elastic";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.seed(self.hasher.seed());
        self.policy.write(writer);
        writer.u64(self.most_items);
        writer.u64(self.resizes);
        self.pace.write(writer);
        self.store.write(writer);
        writer.u64(self.is_resizing().into());
        if let Some(Resize { old, moved }) = &self.resize {
            old.write(writer);
            writer.usize(*moved);
        }
    }

    fn read_fields(reader: &mut Reader<'_>) -> Result<Self> {
        const FAULT: &str = "it holds more digests than it has room for";
        let (hasher, policy) = (Hasher::new(reader.seed()?), ElasticPolicy::read(reader)?);
        let (most_items, resizes) = (reader.u64()?, reader.u64()?);
        let (pace, store) = (Pace::read(reader, &policy)?, Store::read(reader, &policy)?);
        let (mut len, mut steps, mut resize) = (store.len, 0, None);
        if reader.u64()? != 0 {
            let under_way = Resize { old: Store::read(reader, &policy)?, moved: reader.usize()? };
            let old_slots = under_way.old.keys.0.len();
            reader.check(under_way.moved < old_slots, "its resize is past its end")?;
            steps = under_way.steps_left();
            reader.check(under_way.old.len + steps < old_slots as u64, FAULT)?;
            len += under_way.keys_yet_to_move().count() as u64;
            resize = Some(under_way);
        }
        reader.check(
            most_items <= MOST_GROWN && (len + steps).min(most_items.max(len)) <= store.capacity,
            FAULT,
        )?;
        Ok(Self { hasher, policy, most_items, len, resizes, pace, store, resize })
    }
}
