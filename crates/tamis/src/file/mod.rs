//! The `.tamis` container, which holds any structure.
//!
//! A file is a header that names the format version, the hash and the kind; the structure's
//! fields; and a checksum over all of it. `docs/reference/file-format.md` gives the layout.

#[cfg(unix)]
mod access;
mod array;
mod container;
mod lock;
mod reader;
mod replace;
mod writer;

pub use array::{Array, allocate_tables_globally};
pub use container::Container;
pub use lock::Lock;
pub use reader::Reader;
#[doc(hidden)]
pub use replace::{Replacement, replace};
pub use writer::Writer;

use std::io::{self, Write};
use std::path::Path;

use crate::Result;

/// Arrays of this many bytes or more start on a cache line, so that they can be used in place.
const ALIGNED_FROM: usize = 4096;
const CACHE_LINE: usize = 64;

/// Where an array of `bytes` bytes starts, if the field before it ends at `position`.
fn array_start(position: usize, bytes: usize) -> usize {
    if bytes >= ALIGNED_FROM { position.next_multiple_of(CACHE_LINE) } else { position }
}

/// A structure that can be saved in the container.
pub trait Stored: Sized {
    /// The name in the header: at most 24 bytes of ASCII, and never changed.
    const KIND: &'static str;

    /// Writes the structure's fields. It is called twice, first to measure them.
    fn write_fields(&self, writer: &mut Writer<'_>);

    /// Reads what [`Self::write_fields`] wrote. A checksum is no proof of good faith, so this
    /// checks whatever later code relies on.
    fn read_fields(reader: &mut Reader<'_>) -> Result<Self>;

    /// Writes the whole file to `output`.
    fn write_to(&self, mut output: impl Write) -> io::Result<()> {
        container::write(self, &mut output)
    }

    /// The whole file as bytes.
    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write_to(&mut bytes).expect("a vector accepts every write");
        bytes
    }

    /// Reads a file from memory.
    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        container::read(bytes, None, &container::verify(bytes)?)
    }

    /// Writes the file at `path` atomically. A new one is readable by its owner alone, since it holds a seed.
    /// To change a file that others may change too, hold a [`Lock`] from loading to saving.
    fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Ok(replace(path.as_ref(), 0o600, |output| self.write_to(output))?)
    }

    /// Opens the file at `path`. It is read once, so what later happens to it does not matter.
    fn load(path: impl AsRef<Path>) -> Result<Self> {
        Container::open(path)?.read()
    }
}
