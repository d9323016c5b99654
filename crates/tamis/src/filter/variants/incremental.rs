use super::{filter_of, require};
use crate::file::{Reader, Stored, Writer};
use crate::filter::parts::{BitTable, Chain, Shape, read_probes};
use crate::filter::{Insert, usable_rate};
use crate::{Digest, Error, Hasher, Result, Seed};

/// One step of the plan of an [`Incremental`] filter.
#[derive(Clone, Copy, Debug)]
pub struct Stage {
    /// The further items that it makes room for.
    pub items: u64,
    /// The chance that the set grows into it: 1 for the first.
    pub chance: f64,
}

/// The incremental Bloom filter: the least memory on average, for sets whose sizes follow a known
/// distribution. Choose it when there are many sets, most of them small.
///
/// A stage is allocated when the one before is full. The rate is shared among the stages in
/// proportion to items times chance, which minimises the expected memory while the sum holds at
/// every size. Past the last stage it refuses. (After Hao, Kodialam and Lakshman.)
///
/// ```
/// use tamis::filter::variants::{Incremental, Stage};
/// use tamis::prelude::*;
///
/// let plan = [Stage { items: 100, chance: 1.0 }, Stage { items: 100_000, chance: 0.001 }];
/// let mut filter = Incremental::new(&plan, 0.01)?;
/// filter.insert("first")?;
/// assert!(filter.size_in_bytes() < 200);
/// # Ok::<(), tamis::Error>(())
/// ```
#[derive(Clone)]
pub struct Incremental {
    hasher: Hasher,
    /// The capacity and shape of every stage, allocated or not.
    plan: Vec<(u64, Shape)>,
    chain: Chain<BitTable>,
}

crate::brief_debug!(Incremental);

impl Incremental {
    /// An empty filter that grows through `stages` and stays within `rate`.
    pub fn new(stages: &[Stage], rate: f64) -> Result<Self> {
        Self::with_seed(stages, rate, Seed::random())
    }

    /// As [`Self::new`], with a given seed in place of a random one.
    pub fn with_seed(stages: &[Stage], rate: f64, seed: Seed) -> Result<Self> {
        let is_possible = |stage: &Stage| stage.items > 0 && stage.chance > 0.0 && stage.chance <= 1.0;
        require(
            !stages.is_empty() && stages.iter().all(is_possible),
            "a plan needs stages, each with an item or more and a chance above 0 and at most 1",
        )?;
        let rate = usable_rate(stages.iter().fold(0, |sum, stage| stage.items.saturating_add(sum)), rate)?;
        let weight = |stage: &Stage| stage.items as f64 * stage.chance;
        let total: f64 = stages.iter().map(weight).sum();
        let planned = |stage: &Stage| (stage.items, Shape::new(stage.items, rate * weight(stage) / total));
        let plan: Vec<_> = stages.iter().map(planned).collect();
        Ok(Self { hasher: Hasher::new(seed), chain: Chain::new(BitTable::new(plan[0].1)?), plan })
    }

    /// The number of stages allocated so far.
    pub fn filters(&self) -> usize {
        self.chain.links.len()
    }
}

filter_of!(Incremental, chain);

impl Insert for Incremental {
    fn insert_digest(&mut self, digest: Digest) -> Result<()> {
        if self.chain.contains(digest) {
            return Ok(());
        }
        let stages = self.filters();
        if self.chain.newest().len >= self.plan[stages - 1].0 {
            self.chain.push(BitTable::new(self.plan.get(stages).ok_or(Error::Full)?.1)?);
        }
        self.chain.newest().insert(digest);
        Ok(())
    }
}

impl Stored for Incremental {
    const KIND: &'static str = "incremental";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.seed(self.hasher.seed());
        writer.usize(self.plan.len());
        for (capacity, shape) in &self.plan {
            writer.u64(*capacity);
            writer.u64(shape.cells);
            writer.u64(shape.probes);
        }
        self.chain.write(writer);
    }

    fn read_fields(reader: &mut Reader<'_>) -> Result<Self> {
        let hasher = Hasher::new(reader.seed()?);
        let plan: Vec<_> = (0..reader.u64()?)
            .map(|_| Ok((reader.u64()?, Shape { cells: reader.u64()?, probes: read_probes(reader)? })))
            .collect::<Result<_>>()?;
        let chain = Chain::read(reader)?;
        reader.check(chain.links.len() <= plan.len(), "the filter has outgrown its plan")?;
        Ok(Self { hasher, plan, chain })
    }
}
