//! The header and checksum around a structure's fields.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;

use super::array::Pages;
use super::{Reader, Stored, Writer};
use crate::{Error, Result};

// The first byte is not ASCII and the line ending is CRLF, so a transfer as text shows at once.
const MAGIC: [u8; 8] = *b"\x89TAMIS\r\n";
const VERSION: u16 = 1;
const HASH_AES_NH: u16 = 1;
const KIND_BYTES: usize = 24;
const HEADER_BYTES: usize = 48;
const CHECKSUM_BYTES: usize = 4;
/// A file is read in pieces, so that each is still in the cache when it is summed.
const PIECE_BYTES: usize = 256 << 10;

#[derive(Debug)]
pub(super) struct Header {
    version: u16,
    kind: String,
}

#[derive(Debug)]
enum Bytes {
    Shared(Arc<Pages>),
    Owned(Vec<u8>),
}

impl Bytes {
    fn as_slice(&self) -> &[u8] {
        match self {
            Self::Shared(pages) => pages,
            Self::Owned(bytes) => bytes,
        }
    }
}

/// A file of any kind whose checksum has been verified.
///
/// Use it when the kind is not known in advance; otherwise [`Stored::load`] is shorter.
pub struct Container {
    bytes: Bytes,
    header: Header,
}

crate::brief_debug!(Container: header);

impl Container {
    /// Whether `bytes` start as a Tamis file does.
    #[doc(hidden)]
    pub fn has_magic(bytes: &[u8]) -> bool {
        bytes.starts_with(&MAGIC)
    }

    /// The kind that a file which starts with `bytes` claims to be, whether or not the rest is sound.
    #[doc(hidden)]
    pub fn kind_of(bytes: &[u8]) -> Option<String> {
        let name = bytes.get(24..HEADER_BYTES).filter(|_| Self::has_magic(bytes))?;
        let name = name.iter().take_while(|&&byte| byte != 0);
        Some(name.flat_map(|byte| byte.escape_ascii()).map(char::from).collect())
    }

    /// Opens and verifies the file at `path`.
    ///
    /// It is read into memory, not mapped, so that another program may rewrite it while it is in use.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let (mut file, mut start) = (File::open(path)?, Vec::new());
        let facts = file.metadata()?;
        if !facts.is_file() {
            return Self::from_stream(file);
        }
        Read::take(&mut file, HEADER_BYTES as u64).read_to_end(&mut start)?;
        let length = facts.len();
        check_start(&start, length)?;
        let mut pages = (usize::try_from(length).ok().and_then(Pages::new))
            .ok_or(Error::TooLarge { bytes: length.into() })?;
        pages[..HEADER_BYTES].copy_from_slice(&start);
        let checksum = read_rest(&mut file, &mut pages).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => Error::Damaged("it was cut while it was being read"),
            _ => error.into(),
        })?;
        Ok(Self { header: check_end(&pages, checksum)?, bytes: Bytes::Shared(Arc::new(pages)) })
    }

    /// Reads and verifies a file from `stream`, of which it takes little more than the header announces.
    pub fn from_stream(mut stream: impl Read) -> Result<Self> {
        let mut bytes = Vec::new();
        stream.by_ref().take(HEADER_BYTES as u64).read_to_end(&mut bytes)?;
        if let Some(length) = bytes.get(16..24).filter(|_| Self::has_magic(&bytes)) {
            stream.take(bytemuck::pod_read_unaligned(length)).read_to_end(&mut bytes)?;
        }
        Self::from_vec(bytes)
    }

    /// Verifies a file that is already in memory.
    pub fn from_vec(bytes: Vec<u8>) -> Result<Self> {
        Ok(Self { header: verify(&bytes)?, bytes: Bytes::Owned(bytes) })
    }

    /// The [`Stored::KIND`] of the structure inside.
    pub fn kind(&self) -> &str {
        &self.header.kind
    }

    /// The format version.
    pub fn version(&self) -> u16 {
        self.header.version
    }

    /// The length of the file.
    pub fn size_in_bytes(&self) -> usize {
        self.bytes.as_slice().len()
    }

    /// The whole file.
    pub fn as_bytes(&self) -> &[u8] {
        self.bytes.as_slice()
    }

    /// The structure inside, or [`Error::WrongKind`].
    pub fn read<T: Stored>(&self) -> Result<T> {
        let file = match &self.bytes {
            Bytes::Shared(pages) => Some(pages),
            Bytes::Owned(_) => None,
        };
        read(self.bytes.as_slice(), file, &self.header)
    }
}

pub(super) fn write<T: Stored>(structure: &T, output: &mut dyn Write) -> io::Result<()> {
    const { assert!(T::KIND.len() <= KIND_BYTES) };
    let mut measure = Writer::measuring(HEADER_BYTES);
    structure.write_fields(&mut measure);

    let mut header = [0; HEADER_BYTES];
    header[..8].copy_from_slice(&MAGIC);
    header[8..10].copy_from_slice(&VERSION.to_le_bytes());
    header[10..12].copy_from_slice(&HASH_AES_NH.to_le_bytes());
    header[16..24].copy_from_slice(&((measure.position() + CHECKSUM_BYTES) as u64).to_le_bytes());
    header[24..24 + T::KIND.len()].copy_from_slice(T::KIND.as_bytes());

    let mut writer = Writer::new(output);
    writer.raw(&header);
    structure.write_fields(&mut writer);
    writer.finish()
}

/// Fills `bytes` after their header, and gives the checksum that they should end in.
fn read_rest(file: &mut File, bytes: &mut [u8]) -> io::Result<u32> {
    let (covered, stored) = bytes.split_at_mut(bytes.len() - CHECKSUM_BYTES);
    let mut checksum = crc32fast::Hasher::new();
    checksum.update(&covered[..HEADER_BYTES]);
    for piece in covered[HEADER_BYTES..].chunks_mut(PIECE_BYTES) {
        file.read_exact(piece)?;
        checksum.update(piece);
    }
    file.read_exact(stored).map(|()| checksum.finalize())
}

pub(super) fn verify(bytes: &[u8]) -> Result<Header> {
    check_start(bytes, bytes.len() as u64)?;
    check_end(bytes, crc32fast::hash(&bytes[..bytes.len() - CHECKSUM_BYTES]))
}

/// Checks the first `bytes` of a file against the length that it is `found` to have.
fn check_start(bytes: &[u8], found: u64) -> Result<()> {
    if !MAGIC.starts_with(&bytes[..bytes.len().min(MAGIC.len())]) {
        return Err(Error::NotTamis);
    }
    let (cut, least) = (|expected| Error::Cut { found, expected }, (HEADER_BYTES + CHECKSUM_BYTES) as u64);
    if bytes.len() < HEADER_BYTES || found < least {
        return Err(cut(least));
    }
    let version = u16::from_le_bytes([bytes[8], bytes[9]]);
    if version > VERSION {
        return Err(Error::Newer { what: "format version", found: version });
    }
    let length: u64 = bytemuck::pod_read_unaligned(&bytes[16..24]);
    if length > found {
        return Err(cut(length));
    }
    if length < found {
        return Err(Error::Damaged("it is longer than its header says"));
    }
    Ok(())
}

fn check_end(bytes: &[u8], checksum: u32) -> Result<Header> {
    if !bytes.ends_with(&checksum.to_le_bytes()) {
        return Err(Error::Damaged("its checksum does not match"));
    }
    let hash = u16::from_le_bytes([bytes[10], bytes[11]]);
    if hash != HASH_AES_NH {
        return Err(Error::Newer { what: "hash", found: hash });
    }
    let kind = Container::kind_of(bytes).ok_or(Error::NotTamis)?;
    Ok(Header { version: u16::from_le_bytes([bytes[8], bytes[9]]), kind })
}

pub(super) fn read<T: Stored>(bytes: &[u8], file: Option<&Arc<Pages>>, header: &Header) -> Result<T> {
    if header.kind != T::KIND {
        return Err(Error::WrongKind { expected: T::KIND, found: header.kind.clone() });
    }
    let mut reader = Reader::new(&bytes[..bytes.len() - CHECKSUM_BYTES], HEADER_BYTES, file);
    let structure = T::read_fields(&mut reader)?;
    reader.check(reader.is_at_end(), "bytes are left after its last field")?;
    Ok(structure)
}
