use std::collections::BTreeMap;

use super::require;
use crate::file::{Reader, Stored, Writer};
use crate::filter::parts::{Counters, probes};
use crate::filter::{Filter, usable_rate};
use crate::{Digest, Hasher, Item, Result, Seed};

/// The cells that an item may own: one in each third of the table.
const CHOICES: usize = 3;

/// The Bloomier filter: a map that stores no keys. Its items are fixed, and their values can change.
///
/// Each item owns one of its three cells. The exclusive or of their selectors says which, and for
/// an absent item is noise that names none of them, but for a chance of 3 / 2^q with q-bit
/// selectors. It takes 1.23 selectors and values an item. (Chazelle, Kilian, Rubinfeld and Tal.)
///
/// ```
/// use tamis::filter::variants::Bloomier;
///
/// let mut owners = Bloomier::build(&[("a.example", 1), ("b.example", 2)], 4, 1e-9)?;
/// owners.set("a.example", 9)?;
/// assert_eq!([owners.get("a.example"), owners.get("c.example")], [Some(9), None]);
/// # Ok::<(), tamis::Error>(())
/// ```
#[derive(Clone)]
pub struct Bloomier {
    hasher: Hasher,
    /// The attempt at which every item found a cell of its own.
    salt: u64,
    selectors: Counters,
    values: Counters,
}

crate::brief_debug!(Bloomier);

impl Bloomier {
    /// Maps each item to its value, of `value_bits` bits. Of a repeated item, the last value counts.
    pub fn build(entries: &[(impl Item, u64)], value_bits: u32, rate: f64) -> Result<Self> {
        Self::build_with_seed(entries, value_bits, rate, Seed::random())
    }

    /// As [`Self::build`], with a given seed in place of a random one.
    pub fn build_with_seed(
        entries: &[(impl Item, u64)],
        value_bits: u32,
        rate: f64,
        seed: Seed,
    ) -> Result<Self> {
        let rate = usable_rate(entries.len() as u64, rate)?;
        require((1..=64).contains(&value_bits), "a value has 1 to 64 bits")?;
        let hasher = Hasher::new(seed);
        let entries: BTreeMap<_, _> =
            entries.iter().map(|(item, value)| (hasher.digest(item), *value)).collect();
        let cells = (entries.len() as u64 * 123 / 100 + 32).next_multiple_of(CHOICES as u64);
        let selectors = Counters::new(cells, (CHOICES as f64 / rate).log2().ceil() as u32)?;
        let mut filter = Self { hasher, salt: 0, selectors, values: Counters::new(cells, value_bits)? };
        entries.values().try_for_each(|&value| filter.check_value(value))?;

        let order = loop {
            match filter.peel(entries.keys().copied()) {
                Some(order) => break order,
                None => filter.salt += 1,
            }
        };
        // In this order no item's own cell belongs to an item that is already settled.
        for &(digest, own) in order.iter().rev() {
            let choice = own / (cells as usize / CHOICES);
            filter.selectors.set(own, filter.choice(digest) ^ choice as u64);
            filter.values.set(own, entries[&digest]);
        }
        Ok(filter)
    }

    /// The value of `item`. An absent item gives `None`, or at the stated rate some other value.
    pub fn get(&self, item: impl Item) -> Option<u64> {
        self.own_cell(self.hasher.digest(item)).map(|cell| self.values.get(cell))
    }

    /// Changes the value of `item`, and says whether it seems present. For an absent item that
    /// seems so, at the stated rate, this changes the value of another.
    pub fn set(&mut self, item: impl Item, value: u64) -> Result<bool> {
        self.check_value(value)?;
        Ok(self.own_cell(self.hasher.digest(item)).map(|cell| self.values.set(cell, value)).is_some())
    }

    fn check_value(&self, value: u64) -> Result<()> {
        require(value <= self.values.max(), "a value has more bits than the filter was built for")
    }

    fn cells(&self, digest: Digest) -> impl Iterator<Item = usize> + use<> {
        let third = self.values.len() / CHOICES;
        let cells = probes(digest.remix(self.salt), CHOICES as u64, third);
        cells.enumerate().map(move |(choice, cell)| choice * third + cell)
    }

    fn choice(&self, digest: Digest) -> u64 {
        let mask = digest.high() & self.selectors.max();
        self.cells(digest).fold(mask, |choice, cell| choice ^ self.selectors.get(cell))
    }

    fn own_cell(&self, digest: Digest) -> Option<usize> {
        self.cells(digest).nth(self.choice(digest).try_into().ok()?)
    }

    /// Each digest with a cell that no later one touches, if there is such an order.
    fn peel(&self, digests: impl ExactSizeIterator<Item = Digest>) -> Option<Vec<(Digest, usize)>> {
        let count = digests.len();
        // For each cell, the number of digests that touch it and their exclusive or.
        let mut touches = vec![(0u32, 0u128); self.values.len()];
        for digest in digests {
            for cell in self.cells(digest) {
                touches[cell] = (touches[cell].0 + 1, touches[cell].1 ^ u128::from(digest));
            }
        }
        let (mut order, mut candidates) = (Vec::with_capacity(count), Vec::from_iter(0..touches.len()));
        while let Some(own) = candidates.pop() {
            if let (1, digest) = touches[own] {
                order.push((digest.into(), own));
                for cell in self.cells(digest.into()) {
                    touches[cell] = (touches[cell].0 - 1, touches[cell].1 ^ digest);
                    candidates.push(cell);
                }
            }
        }
        (order.len() == count).then_some(order)
    }
}

impl Filter for Bloomier {
    fn hasher(&self) -> &Hasher {
        &self.hasher
    }

    fn contains_digest(&self, digest: Digest) -> bool {
        self.own_cell(digest).is_some()
    }

    fn size_in_bytes(&self) -> usize {
        self.selectors.size_in_bytes() + self.values.size_in_bytes()
    }

    fn false_positive_rate(&self) -> f64 {
        (CHOICES as f64 / (self.selectors.max() as f64 + 1.0)).min(1.0)
    }
}

impl Stored for Bloomier {
    const KIND: &'static str = "bloomier";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.seed(self.hasher.seed());
        writer.u64(self.salt);
        self.selectors.write(writer);
        self.values.write(writer);
    }

    fn read_fields(reader: &mut Reader<'_>) -> Result<Self> {
        let hasher = Hasher::new(reader.seed()?);
        let (salt, selectors, values) = (reader.u64()?, Counters::read(reader)?, Counters::read(reader)?);
        let is_sound = selectors.len() == values.len() && values.len().is_multiple_of(CHOICES);
        reader.check(is_sound, "the filter's shape is impossible")?;
        Ok(Self { hasher, salt, selectors, values })
    }
}
