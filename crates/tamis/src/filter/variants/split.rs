use super::{filter_of, require};
use crate::file::{Reader, Stored, Writer};
use crate::filter::parts::{BitTable, Chain, Shape};
use crate::filter::{Insert, usable_rate};
use crate::{Digest, Hasher, Item, Result, Seed};

const MOST_ROWS: usize = 1 << 16;

/// The split Bloom filter: a fixed number of rows, of which an item is put in one.
///
/// A lookup reads them all and can say which matched, so rows may stand for the holders of a
/// set's parts, and one can be emptied without the others. With s rows of rate f the rate is
/// 1 - (1 - f)^s. (Xiao, Dai and Li.)
///
/// ```
/// use tamis::filter::variants::Split;
///
/// let mut servers = Split::new(1_000, 1e-9, 4)?;
/// servers.insert_into(2, "file")?;
/// assert_eq!(servers.rows_with("file"), [2]);
/// # Ok::<(), tamis::Error>(())
/// ```
#[derive(Clone)]
pub struct Split {
    hasher: Hasher,
    rows: Chain<BitTable>,
}

crate::brief_debug!(Split);

impl Split {
    /// An empty filter that holds `capacity` items at `rate`, spread evenly over `rows` rows.
    pub fn new(capacity: u64, rate: f64, rows: usize) -> Result<Self> {
        Self::with_seed(capacity, rate, rows, Seed::random())
    }

    /// As [`Self::new`], with a given seed in place of a random one.
    pub fn with_seed(capacity: u64, rate: f64, rows: usize, seed: Seed) -> Result<Self> {
        require((1..=MOST_ROWS).contains(&rows), "a split filter has 1 to 65,536 rows")?;
        let shape = Shape::new(capacity.div_ceil(rows as u64), usable_rate(capacity, rate)? / rows as f64);
        Ok(Self { hasher: Hasher::new(seed), rows: Chain::of(rows, shape)? })
    }

    /// Adds `item` to a chosen row, where [`Insert::insert`] takes the emptiest.
    pub fn insert_into(&mut self, row: usize, item: impl Item) -> Result<()> {
        self.check_row(row)?;
        self.rows.links[row].insert(self.hasher.digest(item));
        Ok(())
    }

    /// The rows that may hold `item`.
    pub fn rows_with(&self, item: impl Item) -> Vec<usize> {
        self.rows.holders(self.hasher.digest(item)).collect()
    }

    /// Removes all the items of one row.
    pub fn clear_row(&mut self, row: usize) -> Result<()> {
        self.check_row(row)?;
        self.rows.links[row].clear();
        Ok(())
    }

    fn check_row(&self, row: usize) -> Result<()> {
        require(row < self.rows.links.len(), "the filter has no such row; they are numbered from 0")
    }
}

filter_of!(Split, rows);

impl Insert for Split {
    fn insert_digest(&mut self, digest: Digest) -> Result<()> {
        self.rows.links.iter_mut().min_by_key(|row| row.len).expect("a chain has a link").insert(digest);
        Ok(())
    }
}

impl Stored for Split {
    const KIND: &'static str = "split";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.seed(self.hasher.seed());
        self.rows.write(writer);
    }

    fn read_fields(reader: &mut Reader<'_>) -> Result<Self> {
        let hasher = Hasher::new(reader.seed()?);
        Ok(Self { hasher, rows: Chain::read(reader)? })
    }
}
