//! The files of DCSO's `bloom` tool.

use std::f64::consts::LN_2;
use std::io::{self, Write};

use crate::filter::parts::{Bits, Shape};
use crate::filter::usable_rate;
use crate::{Error, Merge, Result};

const HEADER_BYTES: usize = 48;
const VERSION: u8 = 1;
/// More than the tool picks for the smallest rate that an `f64` holds.
const MOST_PROBES: u64 = 1100;

const FNV_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
const FNV_PRIME: u64 = 0x0100_0000_01b3;
const MODULUS: u64 = 18_446_744_073_709_551_557;
const MULTIPLIER: u64 = 18_446_744_073_709_550_147;

/// A Bloom filter in the format of [DCSO's `bloom`](https://github.com/DCSO/bloom), in which
/// threat feeds are shared. Choose it only to exchange files with that tool.
///
/// Items are compared byte for byte. The format has no checksum, so altered bits go unnoticed.
/// Files are often gzipped: inflate them first.
///
/// ```
/// use tamis::filter::foreign::Dcso;
///
/// let mut filter = Dcso::new(1_000, 0.001)?;
/// filter.insert(b"bad.example");
/// let file = filter.to_bytes();
/// assert!(Dcso::has_header(&file));
/// assert!(Dcso::from_bytes(&file)?.contains(b"bad.example"));
/// # Ok::<(), tamis::Error>(())
/// ```
#[derive(Clone)]
pub struct Dcso {
    header: Header,
    bits: Bits,
    data: Vec<u8>,
}

crate::brief_debug!(Dcso);

#[derive(Clone, Copy, Debug)]
struct Header {
    flags: u64,
    capacity: u64,
    rate: f64,
    probes: u64,
    bits: u64,
    len: u64,
}

impl Header {
    fn parse(bytes: &[u8]) -> Option<Self> {
        let words: [u64; 6] = bytemuck::pod_read_unaligned(bytes.get(..HEADER_BYTES)?);
        let [flags, capacity, rate, probes, bits, len] = words;
        let rate = f64::from_bits(rate);
        let is_sound = flags as u8 == VERSION
            && rate > 0.0
            && rate < 1.0
            && (1..=MOST_PROBES).contains(&probes)
            && bits > 0;
        is_sound.then_some(Self { flags, capacity, rate, probes, bits, len })
    }

    fn positions(self, item: &[u8]) -> impl Iterator<Item = usize> {
        // FNV-1, which multiplies first, and not FNV-1a.
        let hash = item.iter().fold(FNV_BASIS, |hash, &byte| hash.wrapping_mul(FNV_PRIME) ^ u64::from(byte));
        let mut state = hash % MODULUS;
        (0..self.probes).map(move |_| {
            // The tool lets the product wrap before it reduces it.
            state = state.wrapping_mul(MULTIPLIER) % MODULUS;
            (state % self.bits) as usize
        })
    }
}

impl Dcso {
    /// The bytes that [`Self::has_header`] needs.
    #[doc(hidden)]
    pub const HEADER_BYTES: usize = HEADER_BYTES;

    /// An empty filter. It has the tool's own size, so that the tool can join it to its own, unless that
    /// would miss the rate by much, as it does for few items. The tool reads a filter of any size.
    pub fn new(capacity: u64, rate: f64) -> Result<Self> {
        usable_rate(capacity, rate)?;
        let bits = (capacity as f64 * rate.ln() / (LN_2 * LN_2)).ceil().abs() as u64;
        if bits == 0 {
            return Err(Error::InvalidSetting(format!(
                "a DCSO filter of {capacity} items at a rate of {rate} has no bits; raise the capacity"
            )));
        }
        let probes = (LN_2 * bits as f64 / capacity as f64).ceil() as u64;
        // With fewer items in all, or in each of the table's classes, too much is left to luck.
        let is_sound = capacity >= 500.max(3 * probes * probes)
            && capacity >> bits.trailing_zeros() >= 3 * probes * probes / 2;
        let Shape { cells: bits, probes } = if is_sound {
            Shape { cells: bits, probes }
        } else {
            let shape = Shape::new(capacity, rate);
            Shape { cells: shape.cells | 1, ..shape }
        };
        let header = Header { flags: VERSION.into(), capacity, rate, probes, bits, len: 0 };
        Ok(Self { header, bits: Bits::new(bits)?, data: Vec::new() })
    }

    /// An empty filter of this one's shape, with no data, so that the two can be merged.
    pub fn empty_like(&self) -> Result<Self> {
        Ok(Self {
            header: Header { len: 0, ..self.header },
            bits: Bits::new(self.header.bits)?,
            data: Vec::new(),
        })
    }

    /// Whether `bytes` start as such a file does. The format has no magic number, so this asks
    /// whether the header's fields are possible, which they never are in text or a Tamis file.
    pub fn has_header(bytes: &[u8]) -> bool {
        Header::parse(bytes).is_some()
    }

    /// Reads a whole file. It allocates no more than the length of `bytes`.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let header = Header::parse(bytes).ok_or(Error::Damaged("it has no DCSO bloom header"))?;
        let expected = HEADER_BYTES as u64 + header.bits.div_ceil(64) * 8;
        if expected > bytes.len() as u64 {
            return Err(Error::Cut { found: bytes.len() as u64, expected });
        }
        let (table, data) = bytes[HEADER_BYTES..].split_at(expected as usize - HEADER_BYTES);
        let mut bits = Bits::new(header.bits)?;
        bits.copy_from(table);
        Ok(Self { header, bits, data: data.to_vec() })
    }

    /// Writes the whole file to `output`.
    pub fn write_to(&self, mut output: impl Write) -> io::Result<()> {
        let Header { flags, capacity, rate, probes, bits, len } = self.header;
        output.write_all(bytemuck::bytes_of(&[flags, capacity, rate.to_bits(), probes, bits, len]))?;
        output.write_all(bytemuck::cast_slice(self.bits.words()))?;
        output.write_all(&self.data)
    }

    /// The whole file as bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write_to(&mut bytes).expect("a vector accepts every write");
        bytes
    }

    /// Adds `item`.
    pub fn insert(&mut self, item: &[u8]) {
        let is_new = self.bits.set_all(self.header.positions(item));
        self.header.len = self.header.len.saturating_add(is_new.into());
    }

    /// Whether `item` may be present.
    pub fn contains(&self, item: &[u8]) -> bool {
        self.bits.has_all(self.header.positions(item))
    }

    /// The inserts that set a new bit. A merge adds the two counts, as the tool's does.
    pub fn len(&self) -> u64 {
        self.header.len
    }

    /// Whether nothing has been added.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of items that the filter was sized for.
    pub fn capacity(&self) -> u64 {
        self.header.capacity
    }

    /// The rate that the filter was sized for.
    pub fn stated_rate(&self) -> f64 {
        self.header.rate
    }

    /// The chance, at the present load, that an absent item is reported present.
    pub fn false_positive_rate(&self) -> f64 {
        // Each probe's lowest bits follow from the last one's. So a table whose size is a multiple of a
        // power of two falls into that many classes, and an item's first class settles all its others.
        const EVEN_ENOUGH: usize = 1 << 20;
        let classes = 1 << self.bits.len().trailing_zeros().min(20);
        let (class_size, probes) = (self.bits.len() / classes, self.header.probes as usize);
        if classes == 1 || class_size >= EVEN_ENOUGH {
            return self.bits.fill().powi(probes as i32);
        }
        let mut ones = vec![0_u32; classes];
        self.bits.ones().for_each(|bit| ones[bit & (classes - 1)] += 1);
        let rate_from = |first: usize| {
            let next = |class: &usize| Some(class.wrapping_mul(MULTIPLIER as usize) & (classes - 1));
            let fills = std::iter::successors(Some(first), next)
                .map(|class| f64::from(ones[class]) / class_size as f64);
            fills.take(probes).product::<f64>()
        };
        (0..classes).filter(|&class| ones[class] > 0).map(rate_from).fold(0.0, |sum, rate| sum + rate)
            / classes as f64
    }

    /// The number of distinct items, estimated from the bits that are set. It is infinite if all are.
    pub fn estimated_len(&self) -> f64 {
        Shape { cells: self.header.bits, probes: self.header.probes }.items_at(self.bits.fill())
    }

    /// Whether it holds more than its capacity, and misses its stated rate.
    pub fn is_over_capacity(&self) -> bool {
        self.len() > self.capacity() && self.false_positive_rate() > self.stated_rate()
    }

    /// The memory that the filter's table takes.
    pub fn size_in_bytes(&self) -> usize {
        self.bits.size_in_bytes()
    }

    /// The free-form bytes that follow the table.
    pub fn data(&self) -> &[u8] {
        &self.data
    }

    /// Replaces the free-form bytes.
    pub fn set_data(&mut self, data: impl Into<Vec<u8>>) {
        self.data = data.into();
    }
}

impl Merge for Dcso {
    fn merge(&mut self, other: &Self) -> Result<()> {
        let shape = |header: Header| (header.capacity, header.rate, header.probes, header.bits);
        if shape(self.header) != shape(other.header) {
            return Err(Error::ShapeMismatch);
        }
        self.bits.union(&other.bits);
        self.header.len = self.header.len.saturating_add(other.header.len);
        Ok(())
    }
}
