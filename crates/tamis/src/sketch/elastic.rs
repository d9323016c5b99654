use std::cmp::Reverse;

use bytemuck::{Pod, Zeroable};

use super::estimate::largest;
use super::parts::check_count;
use super::{CountMin, Estimate, Heavy, Observe, Sketch, Track, Weigh};
use crate::file::{Array, Reader, Stored, Writer};
use crate::merge::check_mergeable;
use crate::{Digest, Hasher, Merge, Result, Seed};

const SLOTS: usize = 8;
const ITEM_BYTES: usize = 53;
/// The lightest item of a bucket goes when strangers outweigh it this many times.
const OUTVOTED: u64 = 8;
const LIGHT_DEPTH: usize = 3;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Bucket {
    /// Part of each item's digest, so that a search reads one cache line.
    tags: [u32; SLOTS],
    /// Zero marks a free slot. The light part holds nothing of a bucket that has one.
    counts: [u64; SLOTS],
    votes_against: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Name {
    digest: [u64; 2],
    /// Whether some of the item's weight may be in the light part.
    is_shared: u8,
    is_cut: u8,
    length: u8,
    bytes: [u8; ITEM_BYTES],
}

impl Name {
    fn new(digest: Digest, item: &[u8], is_shared: bool) -> Self {
        let length = item.len().min(ITEM_BYTES);
        let mut bytes = [0; ITEM_BYTES];
        bytes[..length].copy_from_slice(&item[..length]);
        let (is_shared, is_cut) = (is_shared.into(), (length < item.len()).into());
        Self { digest: [digest.low(), digest.high()], is_shared, is_cut, length: length as u8, bytes }
    }

    fn digest(&self) -> Digest {
        Digest::from(u128::from(self.digest[0]) | u128::from(self.digest[1]) << 64)
    }

    fn heavy<T>(&self, count: Estimate<T>) -> Heavy<'_, T> {
        Heavy { item: &self.bytes[..self.length.into()], is_cut: self.is_cut != 0, count }
    }
}

/// Gives the size of any flow, the heavy flows, and those that changed most between two periods,
/// in memory that is all taken at the start and with a bounded time for each update.
///
/// Heavy items are counted exactly in buckets, from which strangers can vote the lightest out into
/// a [`CountMin`] (Yang and others' Elastic sketch). A count is never too low, and is exact for an
/// item that has held its slot from the start. The first 53 bytes of an item are kept, enough for
/// an IPv6 flow.
///
/// ```
/// use tamis::prelude::*;
/// use tamis::sketch::Elastic;
///
/// let mut earlier = Elastic::new(64 << 10)?;
/// let mut later = earlier.clone();
/// earlier.add_batch(&["steady", "gone"], &[500, 300]);
/// later.add("steady", 510);
/// let changes = later.changes_since(&earlier, 100)?;
/// assert_eq!((changes.len(), changes[0].item, changes[0].count.value), (1, &b"gone"[..], -300));
/// # Ok::<(), tamis::Error>(())
/// ```
#[derive(Clone)]
pub struct Elastic {
    buckets: Array<Bucket>,
    names: Array<Name>,
    light: CountMin,
}

crate::brief_debug!(Elastic);

impl Elastic {
    /// An empty sketch of at most `bytes`, 4,096 or more, with a random seed. A quarter goes to
    /// heavy items, at 85 bytes each.
    pub fn new(bytes: usize) -> Result<Self> {
        Self::with_seed(bytes, Seed::random())
    }

    /// As [`Self::new`], with a seed that other sketches may share.
    pub fn with_seed(bytes: usize, seed: Seed) -> Result<Self> {
        check_count("a size in bytes", bytes, 4096..=usize::MAX)?;
        let buckets = bytes / 4 / (size_of::<Bucket>() + SLOTS * size_of::<Name>());
        let width = bytes / 4 * 3 / (LIGHT_DEPTH * size_of::<u64>());
        let light = CountMin::with_shape(width, LIGHT_DEPTH, seed)?.conservative();
        Ok(Self { buckets: Array::zeroed(buckets)?, names: Array::zeroed(buckets * SLOTS)?, light })
    }

    /// The sum of all weights.
    pub fn total(&self) -> u64 {
        self.buckets.iter().flat_map(|bucket| bucket.counts).fold(self.light.total(), u64::saturating_add)
    }

    /// The weight of `item`. The upper bound is the weight itself, and is certain.
    pub fn estimate(&self, item: impl AsRef<[u8]>) -> Estimate<u64> {
        self.estimate_digest(self.hasher().digest(item.as_ref()))
    }

    /// The weight of the item with this digest.
    pub fn estimate_digest(&self, digest: Digest) -> Estimate<u64> {
        let (held, is_shared) = self.heavy_part(digest);
        let light = if is_shared { self.light.estimate_digest(digest) } else { Estimate::exact(0) };
        light.map(|light| light.saturating_add(held))
    }

    /// The `k` heaviest items, heaviest first.
    pub fn top(&self, k: usize) -> Vec<Heavy<'_, u64>> {
        largest(self.held().map(|name| name.heavy(self.estimate_digest(name.digest()))), k)
    }

    /// The heavy items of either sketch whose weight rose or fell by `least` or more, with the
    /// change, largest first.
    pub fn changes_since<'a>(&'a self, earlier: &'a Self, least: u64) -> Result<Vec<Heavy<'a, i128>>> {
        check_mergeable(self.hasher(), earlier.hasher(), true)?;
        let change = |name: &'a Name| {
            let [now, then] =
                [self, earlier].map(|sketch| sketch.estimate_digest(name.digest()).map(i128::from));
            let (lower, upper) = (now.lower - then.upper, now.upper - then.lower);
            name.heavy(Estimate { value: now.value - then.value, lower, upper })
        };
        let only_earlier = earlier.held().filter(|name| self.slot_of(name.digest()).is_none());
        let mut changes: Vec<_> = self.held().chain(only_earlier).map(change).collect();
        changes.retain(|change| change.count.value.abs() >= least.into());
        changes.sort_by_key(|change| (Reverse(change.count.value.abs()), change.item));
        Ok(changes)
    }

    fn held(&self) -> impl Iterator<Item = &Name> {
        (0..self.buckets.len()).flat_map(|index| self.held_in(index)).map(|(name, _)| name)
    }

    fn held_in(&self, index: usize) -> impl Iterator<Item = (&Name, u64)> {
        self.names[index * SLOTS..].iter().zip(self.buckets[index].counts).filter(|&(_, count)| count > 0)
    }

    #[inline]
    fn slot_of(&self, digest: Digest) -> Option<usize> {
        let index = digest.index(self.buckets.len());
        let bucket = &self.buckets[index];
        (0..SLOTS).find(|&slot| {
            bucket.tags[slot] == digest.high() as u32
                && bucket.counts[slot] > 0
                && self.names[index * SLOTS + slot].digest() == digest
        })
    }

    /// The item's weight in the heavy part, and whether the light part may have more.
    fn heavy_part(&self, digest: Digest) -> (u64, bool) {
        let index = digest.index(self.buckets.len());
        let counts = self.buckets[index].counts;
        match self.slot_of(digest) {
            Some(slot) => (counts[slot], self.names[index * SLOTS + slot].is_shared != 0),
            None => (0, !counts.contains(&0)),
        }
    }

    fn seat(&mut self, index: usize, slot: usize, name: Name, count: u64) {
        let bucket = &mut self.buckets[index];
        (bucket.tags[slot], bucket.counts[slot], bucket.votes_against) = (name.digest[1] as u32, count, 0);
        self.names[index * SLOTS + slot] = name;
    }
}

impl Sketch for Elastic {
    fn clear(&mut self) {
        self.buckets.fill(Bucket::zeroed());
        self.names.fill(Name::zeroed());
        self.light.clear();
    }

    fn size_in_bytes(&self) -> usize {
        size_of_val(&*self.buckets) + size_of_val(&*self.names) + self.light.size_in_bytes()
    }
}

impl Track for Elastic {
    type Weight = u64;

    fn hasher(&self) -> &Hasher {
        self.light.hasher()
    }

    fn add_digest(&mut self, digest: Digest, item: &[u8], weight: u64) {
        let (index, held) = (digest.index(self.buckets.len()), self.slot_of(digest));
        let bucket = &mut self.buckets[index];
        if let Some(slot) = held {
            bucket.counts[slot] = bucket.counts[slot].saturating_add(weight);
            return;
        }
        let (least, slot) = bucket.counts.into_iter().zip(0..).min().expect("a bucket has slots");
        bucket.votes_against = bucket.votes_against.saturating_add(weight);
        if weight == 0 || bucket.votes_against / OUTVOTED < least {
            return self.light.add_digest(digest, weight);
        }
        if least > 0 {
            self.light.add_digest(self.names[index * SLOTS + slot].digest(), least);
        }
        self.seat(index, slot, Name::new(digest, item, least > 0), weight);
    }
}

impl Merge for Elastic {
    fn merge(&mut self, other: &Self) -> Result<()> {
        check_mergeable(self.hasher(), other.hasher(), self.buckets.len() == other.buckets.len())?;
        self.light.merge(&other.light)?;
        let mut rivals = Vec::with_capacity(2 * SLOTS);
        for index in 0..self.buckets.len() {
            let only_theirs = other.held_in(index).filter(|(name, _)| self.slot_of(name.digest()).is_none());
            rivals.extend(self.held_in(index).chain(only_theirs).map(|(name, _)| {
                let (ours, theirs) = (self.heavy_part(name.digest()), other.heavy_part(name.digest()));
                (Name { is_shared: (ours.1 || theirs.1).into(), ..*name }, ours.0.saturating_add(theirs.0))
            }));
            rivals.sort_by_key(|&(name, count)| (Reverse(count), name.digest));
            for (slot, (name, count)) in rivals.drain(..).enumerate() {
                if slot < SLOTS {
                    self.seat(index, slot, name, count);
                } else {
                    self.light.add_digest(name.digest(), count);
                }
            }
        }
        Ok(())
    }
}

impl Stored for Elastic {
    const KIND: &'static str = "elastic-sketch";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.array(&self.buckets);
        writer.array(&self.names);
        self.light.write_fields(writer);
    }

    fn read_fields(reader: &mut Reader<'_>) -> Result<Self> {
        let sketch =
            Self { buckets: reader.array()?, names: reader.array()?, light: CountMin::read_fields(reader)? };
        let is_sound = !sketch.buckets.is_empty()
            && sketch.names.len() == sketch.buckets.len() * SLOTS
            && sketch.names.iter().all(|name| usize::from(name.length) <= ITEM_BYTES);
        reader.check(is_sound, "the sketch's shape is impossible")?;
        Ok(sketch)
    }
}
