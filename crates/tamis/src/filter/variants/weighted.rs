use super::require;
use crate::file::{Reader, Stored, Writer};
use crate::filter::parts::{Bits, MOST_PROBES, fewest_cells, probes, read_probes};
use crate::filter::usable_rate;
use crate::{Error, Hasher, Item, Result, Seed};

/// A sort of item in a [`Weighted`] filter.
#[derive(Clone, Copy, Debug)]
pub struct Class {
    /// The members of this sort.
    pub items: u64,
    /// How often absent items of this sort are asked for, relative to the other classes.
    pub queries: f64,
}

/// The weighted Bloom filter: a lower rate over all queries, when some sorts of item are asked for
/// often and are seldom members.
///
/// A class gets one more probe for each doubling of its queries over its members, which minimises
/// the rate for the memory. An item must be given the same class, by its place in the list, in
/// every call; it is then never missed. (Bruck, Gao and Jiang.)
///
/// ```
/// use tamis::filter::variants::{Class, Weighted};
///
/// let classes = [Class { items: 100, queries: 0.99 }, Class { items: 10_000, queries: 0.01 }];
/// let mut filter = Weighted::new(&classes, 0.001)?;
/// filter.insert("popular.example", 0)?;
/// assert!(filter.contains("popular.example", 0)?);
/// # Ok::<(), tamis::Error>(())
/// ```
#[derive(Clone)]
pub struct Weighted {
    hasher: Hasher,
    /// Each class's probes and share of the queries.
    classes: Vec<(u64, f64)>,
    bits: Bits,
}

crate::brief_debug!(Weighted);

impl Weighted {
    /// An empty filter for `classes` whose rate, averaged over the queries, is `rate`.
    pub fn new(classes: &[Class], rate: f64) -> Result<Self> {
        Self::with_seed(classes, rate, Seed::random())
    }

    /// As [`Self::new`], with a given seed in place of a random one.
    pub fn with_seed(classes: &[Class], rate: f64, seed: Seed) -> Result<Self> {
        let queries: f64 = classes.iter().map(|class| class.queries).sum();
        require(
            queries.is_normal() && classes.iter().all(|class| class.queries >= 0.0),
            "classes need queries that are finite, not negative and not all zero",
        )?;
        let items = classes.iter().fold(0, |sum, class| class.items.max(1).saturating_add(sum));
        let rate = usable_rate(items, rate)?;
        let weigh = |class: &Class| {
            let share = class.queries / queries;
            let best_rate = rate * class.items.max(1) as f64 / items as f64 / share;
            (((-best_rate.log2()).round() as u64).clamp(1, MOST_PROBES), share)
        };
        let weighed: Vec<_> = classes.iter().map(weigh).collect();
        let marks =
            classes.iter().zip(&weighed).map(|(class, &(probes, _))| class.items as f64 * probes as f64);
        let bits = Bits::new(fewest_cells(marks.sum(), |fill| rate_at(&weighed, fill) <= rate))?;
        Ok(Self { hasher: Hasher::new(seed), classes: weighed, bits })
    }

    /// Adds `item`, of the class at place `class`.
    pub fn insert(&mut self, item: impl Item, class: usize) -> Result<()> {
        self.bits.set_all(probes(self.hasher.digest(item), self.probes(class)?, self.bits.len()));
        Ok(())
    }

    /// Whether `item`, of the class at place `class`, may be present.
    pub fn contains(&self, item: impl Item, class: usize) -> Result<bool> {
        Ok(self.bits.has_all(probes(self.hasher.digest(item), self.probes(class)?, self.bits.len())))
    }

    /// The chance, at the present load and over all classes, that an absent item is reported present.
    pub fn false_positive_rate(&self) -> f64 {
        rate_at(&self.classes, self.bits.fill()).min(1.0)
    }

    /// The memory that the filter's tables take.
    pub fn size_in_bytes(&self) -> usize {
        self.bits.size_in_bytes()
    }

    fn probes(&self, class: usize) -> Result<u64> {
        let unknown =
            || Error::InvalidSetting(format!("the filter has no class {class}; they are numbered from 0"));
        self.classes.get(class).map(|&(probes, _)| probes).ok_or_else(unknown)
    }
}

fn rate_at(classes: &[(u64, f64)], fill: f64) -> f64 {
    classes.iter().map(|&(probes, share)| share * fill.powi(probes as i32)).sum()
}

impl Stored for Weighted {
    const KIND: &'static str = "weighted";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.seed(self.hasher.seed());
        writer.usize(self.classes.len());
        for &(probes, share) in &self.classes {
            writer.u64(probes);
            writer.f64(share);
        }
        self.bits.write(writer);
    }

    fn read_fields(reader: &mut Reader<'_>) -> Result<Self> {
        let hasher = Hasher::new(reader.seed()?);
        let classes: Vec<_> =
            (0..reader.u64()?).map(|_| Ok((read_probes(reader)?, reader.f64()?))).collect::<Result<_>>()?;
        let is_sound = classes.iter().all(|(_, share)| (0.0..=1.0).contains(share));
        reader.check(is_sound, "a class's share of the queries is impossible")?;
        Ok(Self { hasher, classes, bits: Bits::read(reader)? })
    }
}
