use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::parts::check_count;
use super::{Sketch, SpaceSaving, Track};
use crate::file::{Reader, Stored, Writer};
use crate::{Digest, Result, Seed};

/// Keeps the `k` heaviest items up to date, and says which one a newcomer expels. To merge, or to
/// rank only at the end, choose [`SpaceSaving`].
///
/// It is a [`SpaceSaving`] sketch beside a heap of the leaders. A count is never too high, and is
/// too low by at most total / capacity. Leaders are kept whole, however long.
///
/// ```
/// use tamis::Seed;
/// use tamis::sketch::TopK;
///
/// let mut talkers = TopK::with_seed(1, 64, Seed::random())?;
/// assert_eq!(talkers.add(b"a", 2), None);
/// assert_eq!(talkers.add(b"b", 3), Some(b"a".to_vec()));
/// assert_eq!(talkers.leaders(), [(&b"b"[..], 3)]);
/// # Ok::<(), tamis::Error>(())
/// ```
#[derive(Clone)]
pub struct TopK {
    sketch: SpaceSaving,
    /// `k` places with the lightest first. A vacant one has a count of zero.
    heap: Vec<Leader>,
    places: BTreeMap<Digest, usize>,
    item_bytes: usize,
}

crate::brief_debug!(TopK: item_bytes);

#[derive(Clone, Debug, Default)]
struct Leader {
    count: u64,
    digest: Digest,
    item: Vec<u8>,
}

impl TopK {
    /// An empty sketch of `k` leaders, chosen among the `capacity` or more items that it counts.
    pub fn with_seed(k: usize, capacity: usize, seed: Seed) -> Result<Self> {
        let sketch = SpaceSaving::with_seed(capacity, seed)?;
        check_count("k", k, 1..=capacity)?;
        Ok(Self { sketch, heap: vec![Leader::default(); k], places: BTreeMap::new(), item_bytes: 0 })
    }

    /// The most leaders that it keeps.
    pub fn k(&self) -> usize {
        self.heap.len()
    }

    /// The counts behind the leaders.
    pub fn sketch(&self) -> &SpaceSaving {
        &self.sketch
    }

    /// Adds `weight` to `item`, and gives the leader that this expels. A tie goes to the newcomer.
    pub fn add(&mut self, item: &[u8], weight: u64) -> Option<Vec<u8>> {
        if weight == 0 {
            return None;
        }
        let digest = self.sketch.hasher().digest(item);
        self.sketch.add_digest(digest, item, weight.into());
        if let Some(&place) = self.places.get(&digest) {
            self.heap[place].count = self.heap[place].count.saturating_add(weight);
            self.sink(place);
            return None;
        }
        let count = self.count_in_sketch(item);
        if count < self.heap[0].count {
            return None;
        }
        let old = std::mem::replace(&mut self.heap[0], Leader { count, digest, item: item.to_vec() });
        self.item_bytes = self.item_bytes + item.len() - old.item.len();
        if old.count > 0 {
            self.places.remove(&old.digest);
        }
        self.sink(0);
        (old.count > 0).then_some(old.item)
    }

    /// Whether `item` is among the leaders.
    #[doc(hidden)]
    pub fn leads(&self, item: &[u8]) -> bool {
        self.places.contains_key(&self.sketch.hasher().digest(item))
    }

    /// The weight of `item`, whether or not it leads.
    pub fn count(&self, item: &[u8]) -> u64 {
        let place = self.places.get(&self.sketch.hasher().digest(item));
        place.map_or_else(|| self.count_in_sketch(item), |&place| self.heap[place].count)
    }

    /// The leaders with their counts, heaviest first.
    pub fn leaders(&self) -> Vec<(&[u8], u64)> {
        let held = self.heap.iter().filter(|leader| leader.count > 0);
        let mut leaders: Vec<_> = held.map(|leader| (&leader.item[..], leader.count)).collect();
        leaders.sort_by_key(|&(_, count)| Reverse(count));
        leaders
    }

    /// The memory that it takes now.
    pub fn size_in_bytes(&self) -> usize {
        let places = self.places.len() * size_of::<(Digest, usize)>();
        self.sketch.size_in_bytes() + size_of_val(&self.heap[..]) + places + self.item_bytes
    }

    fn count_in_sketch(&self, item: &[u8]) -> u64 {
        self.sketch.estimate(item).value.try_into().unwrap_or(u64::MAX)
    }

    /// Moves a leader below all that are no heavier, so that among equals it is expelled late.
    fn sink(&mut self, mut place: usize) {
        loop {
            let children = 2 * place + 1..self.k().min(2 * place + 3);
            let lighter = children.min_by_key(|&child| self.heap[child].count);
            let Some(child) = lighter.filter(|&child| self.heap[child].count <= self.heap[place].count)
            else {
                return self.index(place);
            };
            self.heap.swap(place, child);
            self.index(place);
            place = child;
        }
    }

    fn index(&mut self, place: usize) {
        if self.heap[place].count > 0 {
            self.places.insert(self.heap[place].digest, place);
        }
    }
}

impl Stored for TopK {
    const KIND: &'static str = "top-k";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        self.sketch.write_fields(writer);
        writer.usize(self.k());
        for leader in &self.heap {
            writer.u64(leader.count);
            writer.array(&leader.item);
        }
    }

    fn read_fields(reader: &mut Reader<'_>) -> Result<Self> {
        let sketch = SpaceSaving::read_fields(reader)?;
        let mut top = Self { sketch, heap: Vec::new(), places: BTreeMap::new(), item_bytes: 0 };
        for place in 0..reader.usize()? {
            let (count, item) = (reader.u64()?, reader.array::<u8>()?.to_vec());
            let digest = top.sketch.hasher().digest(&item[..]);
            let is_in_order = place == 0 || top.heap[(place - 1) / 2].count <= count;
            let is_new = count == 0 || top.places.insert(digest, place).is_none();
            reader.check(is_in_order && is_new, "its leaders are out of order or repeated")?;
            top.item_bytes += item.len();
            top.heap.push(Leader { count, digest, item });
        }
        reader.check(top.k() > 0, "it has no place for a leader")?;
        Ok(top)
    }
}
