use std::sync::Arc;

use bytemuck::Pod;

use super::array::Pages;
use super::{ALIGNED_FROM, Array, array_start};
use crate::{Error, Result, Seed};

/// Gives back a structure's fields in the order in which they were written.
///
/// Every length is checked against the bytes that are there before anything is allocated.
pub struct Reader<'a> {
    bytes: &'a [u8],
    position: usize,
    file: Option<&'a Arc<Pages>>,
}

crate::brief_debug!(Reader<'_>: position);

const OVERRUN: Error = Error::Damaged("a field runs past its end");

impl<'a> Reader<'a> {
    pub(super) fn new(bytes: &'a [u8], position: usize, file: Option<&'a Arc<Pages>>) -> Self {
        Self { bytes, position, file }
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.position == self.bytes.len()
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        let taken = self.bytes.get(self.position..).and_then(|rest| rest.get(..length)).ok_or(OVERRUN)?;
        self.position += length;
        Ok(taken)
    }

    /// Fails with [`Error::Damaged`] and `fault` unless `holds`.
    pub fn check(&self, holds: bool, fault: &'static str) -> Result<()> {
        if holds { Ok(()) } else { Err(Error::Damaged(fault)) }
    }

    /// Reads an integer.
    pub fn u64(&mut self) -> Result<u64> {
        self.take(8).map(bytemuck::pod_read_unaligned)
    }

    /// Reads a count or an index.
    pub fn usize(&mut self) -> Result<usize> {
        self.u64()?.try_into().map_err(|_| Error::Damaged("a size is too large for this platform"))
    }

    /// Reads a real number.
    pub fn f64(&mut self) -> Result<f64> {
        self.u64().map(f64::from_bits)
    }

    /// Reads a seed.
    pub fn seed(&mut self) -> Result<Seed> {
        self.take(16).map(bytemuck::pod_read_unaligned).map(Seed::from_bytes)
    }

    /// Reads text.
    pub fn text(&mut self) -> Result<String> {
        String::from_utf8(self.array_bytes(1)?.to_vec()).map_err(|_| Error::Damaged("a name is not UTF-8"))
    }

    /// Reads an array, in place if it is large and the file was opened from a path.
    pub fn array<T: Pod>(&mut self) -> Result<Array<T>> {
        let bytes = self.array_bytes(size_of::<T>())?;
        match self.file {
            Some(file) if bytes.len() >= ALIGNED_FROM => {
                Ok(Array::within(Arc::clone(file), self.position - bytes.len()..self.position))
            }
            _ => Array::copied(bytes),
        }
    }

    fn array_bytes(&mut self, element_size: usize) -> Result<&'a [u8]> {
        let length = self.usize()?.checked_mul(element_size).ok_or(OVERRUN)?;
        self.position = array_start(self.position, length);
        self.take(length)
    }
}
