use std::collections::{HashSet, VecDeque};
use std::ops::RangeInclusive;

use super::require;
use crate::file::{Reader, Stored, Writer};
use crate::filter::parts::{BitTable, Shape, Table, rate_of_any};
use crate::filter::usable_rate;
use crate::{Digest, Hasher, Item, Result, Seed};

/// The digests that the open page holds, at most, before it becomes a filter.
const PAGE_ITEMS: usize = 200_000;

/// Time-paged digests: did this item pass here, and when?
///
/// Digests gather in an open page. When it has covered its span or holds 200,000, it becomes a Bloom
/// filter of just the size for them, so no burst saturates a page and a quiet time costs little.
/// Each page that a question touches may be wrong at the rate. Times are in any one unit, and need
/// not be in order. (Snoeren and others, in SPIE.)
///
/// ```
/// use tamis::filter::variants::Paged;
///
/// let mut passed = Paged::new(1e-9, 60, 1_000)?;
/// passed.insert("packet", 100)?;
/// passed.insert("another", 500)?;
/// assert!(passed.contains("packet", 90..=110) && !passed.contains("packet", 400..=600));
/// # Ok::<(), tamis::Error>(())
/// ```
#[derive(Clone)]
pub struct Paged {
    hasher: Hasher,
    rate: f64,
    span: u64,
    most_pages: usize,
    closed: VecDeque<Page>,
    open: HashSet<Digest>,
    /// The earliest and latest time in `open`, unless that is empty.
    open_times: RangeInclusive<u64>,
}

crate::brief_debug!(Paged: rate, span, most_pages);

#[derive(Clone, Debug)]
struct Page {
    times: RangeInclusive<u64>,
    table: BitTable,
    rate: f64,
}

impl Page {
    fn new(times: RangeInclusive<u64>, table: BitTable) -> Self {
        Self { times, rate: table.rate(), table }
    }
}

fn overlap(a: &RangeInclusive<u64>, b: &RangeInclusive<u64>) -> bool {
    a.start() <= b.end() && b.start() <= a.end()
}

impl Paged {
    /// No page yet. Each will cover less than `span` at `rate`, and the latest `most_pages` are kept.
    pub fn new(rate: f64, span: u64, most_pages: usize) -> Result<Self> {
        Self::with_seed(rate, span, most_pages, Seed::random())
    }

    /// As [`Self::new`], with a given seed in place of a random one.
    pub fn with_seed(rate: f64, span: u64, most_pages: usize, seed: Seed) -> Result<Self> {
        usable_rate(PAGE_ITEMS as u64, rate)?;
        require(span > 0 && most_pages > 0, "the span of a page and the number of pages are at least 1")?;
        let (closed, open) = (VecDeque::new(), HashSet::new());
        Ok(Self { hasher: Hasher::new(seed), rate, span, most_pages, closed, open, open_times: 0..=0 })
    }

    /// The hash that makes this filter's digests.
    pub fn hasher(&self) -> &Hasher {
        &self.hasher
    }

    /// Notes that `item` passed at `now`.
    pub fn insert(&mut self, item: impl Item, now: u64) -> Result<()> {
        self.insert_digest(self.hasher.digest(item), now)
    }

    /// Notes that the item with this digest passed at `now`.
    pub fn insert_digest(&mut self, digest: Digest, now: u64) -> Result<()> {
        let times = now.min(*self.open_times.start())..=now.max(*self.open_times.end());
        if self.open.len() >= PAGE_ITEMS || times.end() - times.start() >= self.span {
            self.close_page()?;
        }
        self.open_times = if self.open.is_empty() { now..=now } else { times };
        self.open.insert(digest);
        Ok(())
    }

    /// Makes a filter of the open page now. A saved copy has it closed, too.
    pub fn close_page(&mut self) -> Result<()> {
        if let Some(page) = self.open_as_page()? {
            if self.closed.len() >= self.most_pages {
                self.closed.pop_front();
            }
            self.closed.push_back(page);
            self.open = HashSet::new();
        }
        Ok(())
    }

    /// Whether `item` may have passed in a page that overlaps `during`.
    pub fn contains(&self, item: impl Item, during: RangeInclusive<u64>) -> bool {
        self.contains_digest(self.hasher.digest(item), during)
    }

    /// As [`Self::contains`], for the item with this digest.
    pub fn contains_digest(&self, digest: Digest, during: RangeInclusive<u64>) -> bool {
        self.closed_during(&during).any(|page| page.table.contains(digest))
            || (overlap(&self.open_times, &during) && self.open.contains(&digest))
    }

    /// The chance that an absent item seems to have passed `during` these times.
    pub fn false_positive_rate(&self, during: RangeInclusive<u64>) -> f64 {
        rate_of_any(self.closed_during(&during).map(|page| page.rate))
    }

    /// The earliest and latest time of each page, in the order in which they were opened.
    pub fn pages(&self) -> impl Iterator<Item = RangeInclusive<u64>> {
        let open = (!self.open.is_empty()).then(|| self.open_times.clone());
        self.closed.iter().map(|page| page.times.clone()).chain(open)
    }

    /// The memory that the pages take.
    pub fn size_in_bytes(&self) -> usize {
        let closed = self.closed.iter().map(|page| page.table.size_in_bytes());
        closed.sum::<usize>() + self.open.capacity() * size_of::<Digest>()
    }

    fn closed_during(&self, during: &RangeInclusive<u64>) -> impl Iterator<Item = &Page> {
        self.closed.iter().filter(|page| overlap(&page.times, during))
    }

    fn open_as_page(&self) -> Result<Option<Page>> {
        if self.open.is_empty() {
            return Ok(None);
        }
        let items = self.open.len() as u64;
        let mut table = BitTable::new(Shape::new(items, usable_rate(items, self.rate)?))?;
        self.open.iter().for_each(|&digest| table.insert(digest));
        Ok(Some(Page::new(self.open_times.clone(), table)))
    }
}

impl Stored for Paged {
    const KIND: &'static str = "paged";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.seed(self.hasher.seed());
        writer.f64(self.rate);
        writer.u64(self.span);
        writer.usize(self.most_pages);
        let open = self.open_as_page().expect("a page's filter is smaller than its digests");
        writer.usize(self.closed.len() + open.iter().len());
        for page in self.closed.iter().chain(&open) {
            writer.u64(*page.times.start());
            writer.u64(*page.times.end());
            page.table.write(writer);
        }
    }

    fn read_fields(reader: &mut Reader<'_>) -> Result<Self> {
        let (seed, rate, span, most_pages) = (reader.seed()?, reader.f64()?, reader.u64()?, reader.usize()?);
        let mut filter = Self::with_seed(rate, span, most_pages, seed)
            .map_err(|_| crate::Error::Damaged("the settings of the pages are impossible"))?;
        for _ in 0..reader.u64()? {
            let times = reader.u64()?..=reader.u64()?;
            reader.check(!times.is_empty(), "a page ends before it starts")?;
            filter.closed.push_back(Page::new(times, Table::read(reader)?));
        }
        Ok(filter)
    }
}
