use super::require;
use crate::file::{Reader, Stored, Writer};
use crate::filter::parts::{Generations, Shape, Table, rate_of_any};
use crate::filter::usable_rate;
use crate::{Digest, Error, Hasher, Item, Result, Seed};

/// The slices in a window. One more is kept, since the newest has only begun.
const SLICES: u64 = 4;

/// The decaying Bloom filter: the items of a sliding window of time.
///
/// An item added at time t is found up to t + window, without fail. From t + window +
/// [`slack`](Self::slack) on, it is found no more often than any absent item. Time is an argument,
/// in any unit, and may step back. There is a Bloom filter for each quarter of the window, and the
/// oldest is cleared as time passes.
///
/// ```
/// use tamis::filter::variants::Decaying;
///
/// let mut recent = Decaying::new(1_000, 0.001, 60)?;
/// recent.insert("10.0.0.1", 0);
/// assert!(recent.contains("10.0.0.1", 60));
/// assert!(!recent.contains("10.0.0.1", 60 + recent.slack()));
/// # Ok::<(), tamis::Error>(())
/// ```
#[derive(Clone)]
pub struct Decaying {
    hasher: Hasher,
    capacity: u64,
    window: u64,
    generations: Generations,
}

crate::brief_debug!(Decaying: capacity, window);

impl Decaying {
    /// An empty filter that keeps items for `window`, and holds `rate` while at most `capacity`
    /// distinct items come in any quarter of it.
    pub fn new(capacity: u64, rate: f64, window: u64) -> Result<Self> {
        Self::with_seed(capacity, rate, window, Seed::random())
    }

    /// As [`Self::new`], with a given seed in place of a random one.
    pub fn with_seed(capacity: u64, rate: f64, window: u64, seed: Seed) -> Result<Self> {
        require(window > 0, "a window is longer than 0")?;
        let (span, count) = (window.div_ceil(SLICES), SLICES + 1);
        let shape = Shape::new(capacity, usable_rate(capacity.saturating_mul(count), rate)? / count as f64);
        let generations = Generations::new(window.div_ceil(span) as usize + 1, span, shape)?;
        Ok(Self { hasher: Hasher::new(seed), capacity, window, generations })
    }

    /// The hash that makes this filter's digests.
    pub fn hasher(&self) -> &Hasher {
        &self.hasher
    }

    /// The distinct items that a quarter of the window has room for.
    pub fn capacity(&self) -> u64 {
        self.capacity
    }

    /// How long an item is kept at least.
    pub fn window(&self) -> u64 {
        self.window
    }

    /// Adds `item` at time `now`, or renews it.
    pub fn insert(&mut self, item: impl Item, now: u64) {
        self.insert_digest(self.hasher.digest(item), now);
    }

    /// As [`Self::insert`], for an item already hashed.
    #[inline]
    pub fn insert_digest(&mut self, digest: Digest, now: u64) {
        self.generations.advance(now);
        let newest = self.generations.newest();
        let is_new = newest.table.bits.set_all(newest.table.cells(digest));
        newest.len = newest.len.saturating_add(is_new.into());
    }

    /// Whether `item` may have been added in the window that ends at `now`.
    pub fn contains(&self, item: impl Item, now: u64) -> bool {
        self.contains_digest(self.hasher.digest(item), now)
    }

    /// As [`Self::contains`], for an item already hashed.
    #[inline]
    pub fn contains_digest(&self, digest: Digest, now: u64) -> bool {
        self.generations.alive(now).iter().rev().any(|link| link.len > 0 && link.table.contains(digest))
    }

    /// As [`Self::insert_digest`], but a flood shortens the window and leaves the rate as it is:
    /// a full quarter ends early. Says whether this call forgot items before their time, which may
    /// happen up to a window after the flood, when a new quarter finds every table in use.
    #[inline]
    #[doc(hidden)]
    pub fn insert_digest_evicting(&mut self, digest: Digest, now: u64) -> bool {
        let mut has_forgotten = self.generations.advance(now);
        if self.lacks_room_for(digest) {
            has_forgotten |= self.generations.end_early();
        }
        self.insert_digest(digest, now);
        has_forgotten
    }

    /// As [`Self::insert_digest`], but it keeps both the window and the rate.
    ///
    /// # Errors
    /// [`Error::Full`] if this quarter of the window has had its capacity of other items.
    #[inline]
    #[doc(hidden)]
    pub fn try_insert_digest(&mut self, digest: Digest, now: u64) -> Result<()> {
        self.generations.advance(now);
        if self.lacks_room_for(digest) {
            return Err(Error::Full);
        }
        self.insert_digest(digest, now);
        Ok(())
    }

    #[inline]
    fn lacks_room_for(&mut self, digest: Digest) -> bool {
        let newest = self.generations.newest();
        newest.len >= self.capacity && !newest.table.contains(digest)
    }

    /// How long past the window an item may linger: a quarter of it, give or take rounding.
    pub fn slack(&self) -> u64 {
        self.generations.lifetime().saturating_sub(self.window)
    }

    /// The chance, at time `now`, that an absent or expired item is reported present.
    pub fn false_positive_rate(&self, now: u64) -> f64 {
        rate_of_any(self.generations.alive(now).iter().map(|link| link.table.rate()))
    }

    /// The memory that the filter's tables take.
    pub fn size_in_bytes(&self) -> usize {
        self.generations.chain().size_in_bytes()
    }
}

impl Stored for Decaying {
    const KIND: &'static str = "decaying";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.seed(self.hasher.seed());
        writer.u64(self.capacity);
        writer.u64(self.window);
        self.generations.write(writer);
    }

    fn read_fields(reader: &mut Reader<'_>) -> Result<Self> {
        let hasher = Hasher::new(reader.seed()?);
        Ok(Self {
            hasher,
            capacity: reader.u64()?,
            window: reader.u64()?,
            generations: Generations::read(reader)?,
        })
    }
}
