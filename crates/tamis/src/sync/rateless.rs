//! The rateless IBLT of Yang, Gilad and Alizadeh: an endless table in which a key is in cell `i`
//! with probability 2 / (i + 2), so that every prefix is a good table for some size of difference.

use super::cell::Cell;
use super::error::{Result, require};
use super::wire::{Cursor, put_number};
use crate::{Digest, Hasher, Seed};

/// Keys that are moved on together, so that their square roots overlap.
const WAVE: usize = 512;
/// Cells are numbered in 32 bits.
const MOST_SYMBOLS: usize = u32::MAX as usize;

/// A key on its way along the table.
#[derive(Clone, Copy, Debug)]
struct Source {
    key: u64,
    random: u64,
    check: u32,
    /// The next cell that holds the key.
    next: u32,
}

impl Source {
    fn new(key: u64, digest: Digest) -> Self {
        Self { key, random: digest.low(), check: digest.high() as u32, next: 0 }
    }

    fn cell(&self) -> Cell {
        Cell { keys: self.key, checks: self.check, count: 1 }
    }

    /// The chance of passing over every cell after `i` up to `j` is (i+1)(i+2) / (j+1)(j+2). Only
    /// operations that IEEE 754 fixes are used, so both sides draw the same cells.
    #[inline(always)]
    fn advance(&mut self) {
        self.random = self.random.wrapping_mul(0xd134_2543_de82_ef95).wrapping_add(1);
        let uniform = ((self.random >> 11) as i64 + 1) as f64 / (1u64 << 53) as f64;
        let here = f64::from(self.next);
        let last_passed = ((here + 1.0) * (here + 2.0) / uniform + 0.25).sqrt() - 1.5;
        self.next = (last_passed as u32).max(self.next).saturating_add(1);
    }
}

/// Adds `sources` to `cells`, the first of which has the number `start`.
fn spread(sources: &mut [Source], cells: &mut [Cell], start: usize, sign: i32) {
    let end = start + cells.len();
    let mut active = [0; WAVE];
    for wave in sources.chunks_mut(WAVE) {
        let mut count = 0;
        for (index, source) in wave.iter().enumerate() {
            active[count] = index;
            count += usize::from((source.next as usize) < end);
        }
        while count > 0 {
            for position in 0..std::mem::take(&mut count) {
                let source = &mut wave[active[position]];
                cells[source.next as usize - start].add(source.cell(), sign);
                source.advance();
                active[count] = active[position];
                count += usize::from((source.next as usize) < end);
            }
        }
    }
}

/// A symbol's count is sent as its distance from this, which takes a byte or two. The first
/// symbol's count is the number of keys.
fn expected_count(keys: i32, index: usize) -> i32 {
    if index == 0 { 0 } else { (2 * i64::from(keys) / (index as i64 + 2)) as i32 }
}

/// Turns a set of keys into as many coded symbols as a [`RatelessDecoder`] turns out to need, so
/// that nobody has to estimate the difference first.
///
/// A symbol is 13 or 14 bytes. A large difference takes 1.35 symbols a key, and a small one about
/// 1.7 (Yang, Gilad and Alizadeh). Keys must be distinct. Making symbols reads every key, so ask
/// for batches that grow.
///
/// ```
/// use tamis::Seed;
/// use tamis::sync::{RatelessDecoder, RatelessEncoder};
///
/// let seed = Seed::random();
/// let mut theirs = RatelessEncoder::new(&[1, 2, 3, 4], seed);
/// let mut ours = RatelessDecoder::new(&[2, 3, 4, 5], seed);
/// while !ours.is_complete() {
///     ours.receive(&theirs.next_symbols(4))?;
/// }
/// assert!(ours.only_there().eq([1]) && ours.only_here().eq([5]));
/// # Ok::<(), tamis::sync::ProtocolError>(())
/// ```
#[derive(Clone)]
pub struct RatelessEncoder {
    sources: Vec<Source>,
    made: usize,
}

crate::brief_debug!(RatelessEncoder: made);

impl RatelessEncoder {
    /// An encoder of `keys`, with the decoder's seed.
    pub fn new(keys: &[u64], seed: Seed) -> Self {
        let mut sources = Vec::with_capacity(keys.len());
        Hasher::new(seed).for_each_group(keys, |offset, digests| {
            sources
                .extend(keys[offset..].iter().zip(digests).map(|(&key, &digest)| Source::new(key, digest)));
        });
        Self { sources, made: 0 }
    }

    /// The number of symbols made so far.
    pub fn symbols(&self) -> usize {
        self.made
    }

    /// The next `count` symbols, as bytes for the decoder. There are 2^32 - 1 in all.
    pub fn next_symbols(&mut self, count: usize) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (index, cell) in (self.made..).zip(self.next_cells(count)) {
            cell.put_sums(&mut bytes);
            let surprise = cell.count.wrapping_sub(expected_count(self.sources.len() as i32, index));
            put_number(&mut bytes, ((surprise << 1 ^ surprise >> 31) as u32).into());
        }
        bytes
    }

    fn next_cells(&mut self, count: usize) -> Vec<Cell> {
        let mut cells = vec![Cell::default(); count.min(MOST_SYMBOLS - self.made)];
        if !cells.is_empty() {
            spread(&mut self.sources, &mut cells, self.made, 1);
        }
        self.made += cells.len();
        cells
    }
}

/// Recovers the difference between its keys and a [`RatelessEncoder`]'s from the encoder's symbols.
#[derive(Clone)]
pub struct RatelessDecoder {
    hasher: Hasher,
    ours: RatelessEncoder,
    /// Our own cells for symbols that have yet to come.
    prepared: Vec<Cell>,
    their_keys: i32,
    /// Their cells less ours, less the keys found.
    cells: Vec<Cell>,
    /// The sum over the cells of each count's squared deviation, in units of one key's variance.
    scatter: f64,
    only_here: Vec<Source>,
    only_there: Vec<Source>,
}

crate::brief_debug!(RatelessDecoder: scatter);

impl RatelessDecoder {
    /// A decoder that holds `keys`, with the encoder's seed.
    pub fn new(keys: &[u64], seed: Seed) -> Self {
        let (hasher, ours) = (Hasher::new(seed), RatelessEncoder::new(keys, seed));
        let (prepared, cells, only_here, only_there) = Default::default();
        Self { hasher, ours, prepared, their_keys: 0, cells, scatter: 0.0, only_here, only_there }
    }

    /// Takes the bytes of the next whole symbols.
    pub fn receive(&mut self, symbols: &[u8]) -> Result<()> {
        let (mut cursor, start, mut fresh) = (Cursor(symbols), self.cells.len(), Vec::new());
        while !cursor.is_empty() {
            let (sums, zigzag, index) =
                (Cell::read_sums(&mut cursor)?, cursor.number()? as u32, start + fresh.len());
            let surprise = (zigzag >> 1) as i32 ^ -((zigzag & 1) as i32);
            let count = surprise.wrapping_add(expected_count(self.their_keys, index));
            if index == 0 {
                self.their_keys = count;
            }
            fresh.push(Cell { count, ..sums });
        }
        require(fresh.len() <= MOST_SYMBOLS - start, "there are too many symbols")?;

        self.prepare(fresh.len());
        let excess = f64::from(self.their_keys) - self.ours.sources.len() as f64;
        let ours = self.prepared.drain(..fresh.len());
        for ((index, cell), ours) in (start..).zip(&mut fresh).zip(ours) {
            cell.add(ours, -1);
            if index > 0 {
                let chance = 2.0 / (index as f64 + 2.0);
                self.scatter += (f64::from(cell.count) - excess * chance).powi(2) / (chance * (1.0 - chance));
            }
        }
        spread(&mut self.only_there, &mut fresh, start, -1);
        spread(&mut self.only_here, &mut fresh, start, 1);
        self.cells.extend(fresh);
        self.peel((start..self.cells.len()).collect())
    }

    /// Does our share of the work for the next `count` symbols, while they are on their way.
    pub(super) fn prepare(&mut self, count: usize) {
        self.prepared.extend(self.ours.next_cells(count.saturating_sub(self.prepared.len())));
    }

    fn peel(&mut self, mut to_visit: Vec<usize>) -> Result<()> {
        let mut own_cells = Vec::new();
        while let Some(index) = to_visit.pop() {
            let Cell { keys: key, checks, count: sign @ (1 | -1) } = self.cells[index] else { continue };
            let mut source = Source::new(key, self.hasher.digest(key));
            own_cells.clear();
            while source.check == checks && (source.next as usize) < self.cells.len() {
                own_cells.push(source.next as usize);
                source.advance();
            }
            // A checksum matches by chance once in 2^32, and the key then seldom belongs here.
            if !own_cells.contains(&index) {
                continue;
            }
            // Forged symbols could give up keys for ever. Honest ones empty a cell with each.
            let found = self.only_here.len() + self.only_there.len();
            require(found < self.cells.len(), "the symbols contradict each other")?;
            own_cells.iter().for_each(|&own| self.cells[own].add(source.cell(), -sign));
            to_visit.extend(own_cells.iter().filter(|&&own| matches!(self.cells[own].count, 1 | -1)));
            if sign == 1 { &mut self.only_there } else { &mut self.only_here }.push(source);
        }
        Ok(())
    }

    /// The number of symbols received.
    pub fn symbols(&self) -> usize {
        self.cells.len()
    }

    /// Whether the whole difference has been found. Every key is in the first cell.
    pub fn is_complete(&self) -> bool {
        self.cells.first() == Some(&Cell::default())
    }

    /// The size of the whole difference, from how far the counts stray: common keys cancel, and each
    /// other key adds to their variance. Its standard error is about sqrt(2 / symbols) of it.
    pub(crate) fn estimated_difference(&self) -> f64 {
        self.scatter / self.cells.len().saturating_sub(1).max(1) as f64
    }

    /// The keys found so far that only the decoder has.
    pub fn only_here(&self) -> impl ExactSizeIterator<Item = u64> {
        self.only_here.iter().map(|source| source.key)
    }

    /// The keys found so far that only the encoder has.
    pub fn only_there(&self) -> impl ExactSizeIterator<Item = u64> {
        self.only_there.iter().map(|source| source.key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_size_of_the_difference_is_estimated() {
        let (seed, keys) = (Seed::from_bytes([1; 16]), Vec::from_iter(0..5000u64));
        let mut decoder = RatelessDecoder::new(&keys[..3700], seed);
        decoder.receive(&RatelessEncoder::new(&keys[700..], seed).next_symbols(3000)).unwrap();
        assert!((decoder.estimated_difference() / 2000.0 - 1.0).abs() < 0.1);
    }
}
