//! The size of a filter that travels, and the most that an honest one holds.

use crate::Result;
use crate::error::require;

const MOST_BYTES: usize = 1 << 20;
const MOST_ITEMS: usize = u16::MAX as usize;
const MOST_PROBES: usize = 128;
/// An honest filter is this many standard deviations above its mean less than once in 10^8.
const MARGIN: f64 = 6.0;

/// How a set is laid out in a packet. Both ends agree on it beforehand; it is never sent.
///
/// Whoever sends a Bloom filter can set all its bits, and it then holds everything. So a shape has a
/// limit on the bits that are set, and its rate is that of a forger who goes right up to the limit.
///
/// ```
/// use tamis_mesh::Shape;
///
/// let (filter, list) = (Shape::new(50, 0.01)?, Shape::list(50, 8)?);
/// assert!(filter.rate() <= 0.01 && 5 * filter.bytes() < list.bytes());
/// # Ok::<(), tamis_mesh::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    items: usize,
    pub(crate) layout: Layout,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    Bits { bytes: usize, probes: usize },
    List { width: usize },
}

impl Shape {
    /// The smallest filter for `items`, up to 65,535, in which a forger's chance is at most `rate`.
    pub fn new(items: usize, rate: f64) -> Result<Self> {
        require(rate > 0.0 && rate < 1.0, "a rate must be above 0 and below 1")?;
        require_items(items)?;
        let smallest = |probes| {
            let shape = |bytes| Self { items, layout: Layout::Bits { bytes, probes } };
            let (mut too_few, mut enough) = (0, MOST_BYTES);
            while enough - too_few > 1 {
                let bytes = too_few.midpoint(enough);
                *(if shape(bytes).rate() <= rate { &mut enough } else { &mut too_few }) = bytes;
            }
            shape(enough)
        };
        let best = (1..=MOST_PROBES).map(smallest).min_by_key(|shape| (shape.rate() > rate, shape.bytes()));
        let best = best.expect("there is at least one shape");
        require(best.rate() <= rate, "the filter would be over 1 MiB; ask for fewer items or a higher rate")?;
        Ok(best)
    }

    /// A filter of exactly `bytes`, for frames of a fixed size. Look at its [`rate`](Self::rate).
    pub fn with_size(items: usize, bytes: usize, probes: usize) -> Result<Self> {
        require_items(items)?;
        require((1..=MOST_BYTES).contains(&bytes), "a filter has from 1 byte to 1 MiB")?;
        require((1..=MOST_PROBES).contains(&probes), "a filter has 1 to 128 probes")?;
        Ok(Self { items, layout: Layout::Bits { bytes, probes } })
    }

    /// No filter, but a sorted list of up to `items` tags of `width` bytes, from 1 to 16.
    ///
    /// From 8 bytes up it is exact for all purposes. With few items or a very low rate it is also
    /// the smaller.
    pub fn list(items: usize, width: usize) -> Result<Self> {
        require_items(items)?;
        require((1..=16).contains(&width), "a tag has 1 to 16 bytes")?;
        Ok(Self { items, layout: Layout::List { width } })
    }

    /// The items that it has room for.
    pub fn items(&self) -> usize {
        self.items
    }

    /// The bytes that it takes in a packet. A list that is not full takes fewer.
    pub fn bytes(&self) -> usize {
        match self.layout {
            Layout::Bits { bytes, .. } => bytes,
            Layout::List { width } => 2 + self.items * width,
        }
    }

    /// The most bits set, or tags listed, that a receiver accepts.
    pub fn limit(&self) -> usize {
        let Layout::Bits { bytes, probes } = self.layout else { return self.items };
        let (bits, marks) = (8 * bytes, self.items * probes);
        let empty = power(1.0 - 1.0 / bits as f64, marks);
        let variance = empty * (bits as f64 * (1.0 - empty) - marks as f64 * empty);
        // With few collisions the tail is heavier than a normal one, which the extra bit allows for.
        let unlucky = bits as f64 * (1.0 - empty) + MARGIN * variance.max(0.0).sqrt() + 1.0;
        (unlucky as usize).min(marks).min(bits)
    }

    /// The chance that a filter which a receiver accepts holds an item that its maker did not know.
    pub fn rate(&self) -> f64 {
        match self.layout {
            Layout::Bits { bytes, probes } => power(self.limit() as f64 / (8 * bytes) as f64, probes),
            Layout::List { width } => (self.items as f64 * power(0.5, 8 * width)).min(1.0),
        }
    }

    /// The limit for a filter of this shape that holds only `items`.
    pub(crate) fn limit_for(&self, items: usize) -> usize {
        Self { items, ..*self }.limit()
    }
}

fn require_items(items: usize) -> Result<()> {
    require((1..=MOST_ITEMS).contains(&items), "a shape holds 1 to 65,535 items")
}

/// `powi` may round differently on another platform, and both ends must find the same shape.
fn power(base: f64, exponent: usize) -> f64 {
    (0..usize::BITS - exponent.leading_zeros())
        .rev()
        .fold(1.0, |result, bit| result * result * if exponent >> bit & 1 == 1 { base } else { 1.0 })
}
