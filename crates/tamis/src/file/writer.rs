use std::io::{self, Write};

use bytemuck::Pod;

use super::{CACHE_LINE, array_start};
use crate::Seed;

/// Takes a structure's fields in order. The first failure to write is reported at the end.
pub struct Writer<'a> {
    /// None while the fields are only being measured.
    output: Option<&'a mut dyn Write>,
    position: usize,
    checksum: crc32fast::Hasher,
    status: io::Result<()>,
}

crate::brief_debug!(Writer<'_>: position);

impl<'a> Writer<'a> {
    pub(super) fn new(output: &'a mut dyn Write) -> Self {
        Self { output: Some(output), ..Self::measuring(0) }
    }

    pub(super) fn measuring(position: usize) -> Self {
        Self { output: None, position, checksum: crc32fast::Hasher::new(), status: Ok(()) }
    }

    pub(super) fn position(&self) -> usize {
        self.position
    }

    pub(super) fn raw(&mut self, bytes: &[u8]) {
        self.position += bytes.len();
        if let (Some(output), Ok(())) = (&mut self.output, &self.status) {
            self.checksum.update(bytes);
            self.status = output.write_all(bytes);
        }
    }

    pub(super) fn finish(mut self) -> io::Result<()> {
        self.raw(&self.checksum.clone().finalize().to_le_bytes());
        self.status
    }

    /// Writes an integer.
    pub fn u64(&mut self, value: u64) {
        self.raw(&value.to_le_bytes());
    }

    /// Writes a count or an index, as 64 bits on every platform.
    pub fn usize(&mut self, value: usize) {
        self.u64(value as u64);
    }

    /// Writes a real number, bit for bit.
    pub fn f64(&mut self, value: f64) {
        self.u64(value.to_bits());
    }

    /// Writes a seed.
    pub fn seed(&mut self, seed: Seed) {
        self.raw(&seed.to_bytes());
    }

    /// Writes text.
    pub fn text(&mut self, text: &str) {
        self.array(text.as_bytes());
    }

    /// Writes an array with its length.
    pub fn array<T: Pod>(&mut self, values: &[T]) {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        self.usize(values.len());
        self.raw(&[0; CACHE_LINE][..array_start(self.position, bytes.len()) - self.position]);
        self.raw(bytes);
    }
}
