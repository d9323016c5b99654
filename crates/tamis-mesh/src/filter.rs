//! The set that a packet carries.
//!
//! The core's filters are built for a cache and travel in a container. This one is bare bits, as few
//! as one byte, with a limit that the receiver enforces. Its probes come straight from BLAKE3, so
//! rates far below the floor of the core's hash are real.

use crate::error::{check, require_room};
use crate::shape::Layout;
use crate::wire::Reader;
use crate::{Key, Reject, Result, Shape};

const BLOCK: usize = 64;

/// An item's endless hash. The first block is kept, since most lookups need no more.
#[derive(Clone)]
pub(crate) struct Mark {
    first: [u8; BLOCK],
    rest: blake3::OutputReader,
}

impl Mark {
    pub(crate) fn new(mut rest: blake3::OutputReader) -> Self {
        let mut first = [0; BLOCK];
        rest.fill(&mut first);
        Self { first, rest }
    }

    fn positions(&self, probes: usize, bits: usize) -> impl Iterator<Item = usize> {
        let (mut block, mut rest) = (self.first, self.rest.clone());
        (0..probes).map(move |probe| {
            let word = probe % (BLOCK / 4);
            if word == 0 && probe > 0 {
                rest.fill(&mut block);
            }
            ((u64::from(u32::from_le_bytes(block.as_chunks().0[word])) * bits as u64) >> 32) as usize
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PacketFilter {
    shape: Shape,
    /// The bits, or the tags in order.
    bytes: Vec<u8>,
}

impl PacketFilter {
    pub(crate) fn new(shape: Shape) -> Self {
        let length = if let Layout::Bits { bytes, .. } = shape.layout { bytes } else { 0 };
        Self { shape, bytes: vec![0; length] }
    }

    /// The filter of `marks`, unless they are more than the shape has room for.
    pub(crate) fn of(shape: Shape, marks: impl IntoIterator<Item = Mark>) -> Result<Self> {
        let mut filter = Self::new(shape);
        for (count, mark) in (1..).zip(marks) {
            require_room(count, shape.items())?;
            filter.insert(&mark);
        }
        Ok(filter)
    }

    /// As [`Self::of`], filled up with marks under a secret key, so that its load tells nothing.
    pub(crate) fn padded(shape: Shape, marks: Vec<Mark>, filler: &Key) -> Result<Self> {
        let padding =
            (marks.len()..shape.items()).map(|at| filler.mark("pad", &[&(at as u32).to_le_bytes()]));
        Self::of(shape, marks.into_iter().chain(padding))
    }

    pub(crate) fn insert(&mut self, mark: &Mark) {
        match self.shape.layout {
            Layout::Bits { bytes, probes } => {
                mark.positions(probes, 8 * bytes).for_each(|bit| self.bytes[bit / 8] |= 1 << (bit % 8));
            }
            Layout::List { width } => self.insert_tag(&mark.first[..width]),
        }
    }

    pub(crate) fn contains(&self, mark: &Mark) -> bool {
        match self.shape.layout {
            Layout::Bits { bytes, probes } => {
                mark.positions(probes, 8 * bytes).all(|bit| self.bytes[bit / 8] >> (bit % 8) & 1 == 1)
            }
            Layout::List { width } => self.find(&mark.first[..width]).is_ok(),
        }
    }

    /// Adds all of `other`, which has the same shape.
    pub(crate) fn union(&mut self, other: &Self) {
        match self.shape.layout {
            Layout::Bits { .. } => self.bytes.iter_mut().zip(&other.bytes).for_each(|(a, b)| *a |= b),
            Layout::List { width } => other.bytes.chunks(width).for_each(|tag| self.insert_tag(tag)),
        }
    }

    /// The bits set, or the tags listed.
    pub(crate) fn load(&self) -> usize {
        load(self.shape, &self.bytes)
    }

    pub(crate) fn size_in_bytes(&self) -> usize {
        self.bytes.len()
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        match self.shape.layout {
            Layout::Bits { .. } => self.bytes.clone(),
            Layout::List { .. } => [&(self.load() as u16).to_le_bytes(), &self.bytes[..]].concat(),
        }
    }

    pub(crate) fn read(shape: Shape, reader: &mut Reader<'_>) -> Result<Self, Reject> {
        let bytes = match shape.layout {
            Layout::Bits { bytes, .. } => reader.take(bytes)?,
            Layout::List { width } => {
                let count = usize::from(u16::from_le_bytes(reader.array()?));
                let tags = reader.take(count * width)?;
                check(tags.chunks(width).is_sorted_by(|a, b| a < b), Reject::Malformed)?;
                tags
            }
        };
        check(load(shape, bytes) <= shape.limit(), Reject::Overfull)?;
        Ok(Self { shape, bytes: bytes.to_vec() })
    }

    /// Where `tag` starts, or would.
    fn find(&self, tag: &[u8]) -> Result<usize, usize> {
        let (width, mut low, mut high) = (tag.len(), 0, self.load());
        while low < high {
            let middle = low.midpoint(high);
            match self.bytes[middle * width..][..width].cmp(tag) {
                std::cmp::Ordering::Less => low = middle + 1,
                std::cmp::Ordering::Equal => return Ok(middle * width),
                std::cmp::Ordering::Greater => high = middle,
            }
        }
        Err(low * width)
    }

    fn insert_tag(&mut self, tag: &[u8]) {
        if let Err(start) = self.find(tag) {
            self.bytes.splice(start..start, tag.iter().copied());
        }
    }
}

fn load(shape: Shape, bytes: &[u8]) -> usize {
    match shape.layout {
        Layout::Bits { .. } => bytes.iter().map(|byte| byte.count_ones() as usize).sum(),
        Layout::List { width } => bytes.len() / width,
    }
}
