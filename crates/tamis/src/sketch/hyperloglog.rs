use super::parts::{PRECISIONS, Registers, check_count, check_fraction};
use super::{Estimate, Observe, Sketch};
use crate::file::{Reader, Stored, Writer};
use crate::merge::check_mergeable;
use crate::{Digest, Error, Hasher, Merge, Result, Seed};

/// Counts distinct items.
///
/// With a precision of `p` it takes at most 2^p bytes, and its standard error is 1.04 / 2^(p/2)
/// of the count at any size (Flajolet, Fusy, Gandouet and Meunier's sketch, with Ertl's
/// estimator). Up to 2^p / 4 items, and at most 4,096, it takes four bytes an item and is all but
/// exact. Sketches of different precisions merge, to the lower one.
///
/// ```
/// use tamis::prelude::*;
/// use tamis::sketch::HyperLogLog;
///
/// let mut sources = HyperLogLog::new(0.01)?;
/// sources.insert_batch(&["a", "b", "a"]);
/// assert_eq!(sources.estimate().value, 2.0);
/// # Ok::<(), tamis::Error>(())
/// ```
#[derive(Clone)]
pub struct HyperLogLog {
    hasher: Hasher,
    registers: Registers,
}

crate::brief_debug!(HyperLogLog);

impl HyperLogLog {
    /// An empty sketch whose relative standard error is at most `error`, with a random seed.
    pub fn new(error: f64) -> Result<Self> {
        Self::with_seed(error, Seed::random())
    }

    /// As [`Self::new`], with a seed that other sketches may share.
    pub fn with_seed(error: f64, seed: Seed) -> Result<Self> {
        check_fraction("an error", error)?;
        let mut precisions = PRECISIONS.map(|precision| precision as u32);
        let precision = precisions.find(|&precision| Registers::new(precision).standard_error() <= error);
        let too_fine = || Error::InvalidSetting(format!("an error must be 0.00051 or more, not {error}"));
        Self::with_precision(precision.ok_or_else(too_fine)?, seed)
    }

    /// An empty sketch of 2^`precision` registers, for a precision from 4 to 22.
    pub fn with_precision(precision: u32, seed: Seed) -> Result<Self> {
        check_count("a precision", precision as usize, PRECISIONS)?;
        Ok(Self { hasher: Hasher::new(seed), registers: Registers::new(precision) })
    }

    /// The base-2 logarithm of the number of registers.
    pub fn precision(&self) -> u32 {
        self.registers.precision()
    }

    /// The standard error of [`Self::estimate`], as a share of the count.
    pub fn standard_error(&self) -> f64 {
        self.registers.standard_error()
    }

    /// The number of distinct items. This reads every register.
    pub fn estimate(&self) -> Estimate {
        self.registers.estimate()
    }

    /// The number of distinct items by Durand and Flajolet's LogLog, whose error is a quarter
    /// larger. LogLog is biased while a register is empty, and [`Self::estimate`] answers then.
    pub fn loglog_estimate(&self) -> Estimate {
        self.registers.loglog_estimate()
    }
}

impl Sketch for HyperLogLog {
    fn clear(&mut self) {
        self.registers = Registers::new(self.precision());
    }

    fn size_in_bytes(&self) -> usize {
        self.registers.size_in_bytes()
    }
}

impl Observe for HyperLogLog {
    fn hasher(&self) -> &Hasher {
        &self.hasher
    }

    #[inline]
    fn insert_digest(&mut self, digest: Digest) {
        self.registers.insert(digest.low());
    }

    fn insert_digests(&mut self, digests: &[Digest]) {
        self.registers.insert_digests(digests);
    }
}

impl Merge for HyperLogLog {
    fn merge(&mut self, other: &Self) -> Result<()> {
        check_mergeable(&self.hasher, &other.hasher, true)?;
        self.registers.merge(&other.registers);
        Ok(())
    }
}

impl Stored for HyperLogLog {
    const KIND: &'static str = "hyperloglog";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.seed(self.hasher.seed());
        self.registers.write(writer);
    }

    fn read_fields(reader: &mut Reader<'_>) -> Result<Self> {
        Ok(Self { hasher: Hasher::new(reader.seed()?), registers: Registers::read(reader)? })
    }
}
