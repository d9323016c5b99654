//! A file of objects that only grows, each named by its place and its hash.
//!
//! The header names the root. A commit syncs the new objects and then rewrites the header, which
//! lies within one sector, so a crash leaves the old root or the new.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, PoisonError};

use flate2::Compression;
use flate2::read::{DeflateDecoder, DeflateEncoder};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tamis::Error::{Cut, Damaged, Newer};

use crate::error::{possible, well_formed};
use crate::{Error, Result};

const MAGIC: [u8; 8] = *b"TAMISIX\n";
const VERSION: u64 = 1;
const HEADER: usize = size_of::<Header>();
const LARGEST_OBJECT: u64 = 1 << 30;
const BUFFER: usize = 4 << 20;

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Header {
    magic: [u8; 8],
    version: u64,
    offset: u64,
    length: u64,
    hash: [u8; 32],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Link {
    pub(super) offset: u64,
    pub(super) length: u64,
    pub(super) hash: [u8; 32],
}

pub(super) fn sound(holds: bool, fault: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(Damaged(fault).into()) }
}

pub(super) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("every stored type has a known length")
}

pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    match postcard::take_from_bytes(bytes) {
        Ok((value, [])) => Ok(value),
        _ => Err(Damaged("a part cannot be decoded").into()),
    }
}

#[derive(Debug)]
pub(super) struct Store {
    file: Mutex<File>,
    written: u64,
    pending: Vec<u8>,
}

impl Store {
    pub(super) fn create(file: File) -> Self {
        Self { file: file.into(), written: 0, pending: vec![0; HEADER] }
    }

    /// The root is the last object that counts. What follows it is an append that did not finish.
    pub(super) fn open(mut file: File) -> Result<(Self, Link)> {
        let mut bytes = Vec::new();
        Read::by_ref(&mut file).take(HEADER as u64).read_to_end(&mut bytes)?;
        // Taken after the header, since an append may commit between the two.
        let found = file.metadata()?.len();
        well_formed(bytes.starts_with(&MAGIC), "it is not an index of `tamis-chain index`")?;
        let cut = |expected| Error::Core(Cut { found, expected });
        let header: Header = bytemuck::try_pod_read_unaligned(&bytes).map_err(|_| cut(HEADER as u64))?;
        if header.version != VERSION {
            return Err(
                Newer { what: "index version", found: header.version.min(u16::MAX.into()) as u16 }.into()
            );
        }
        let written = header.offset.saturating_add(header.length);
        if written > found {
            return Err(cut(written));
        }
        let root = Link { offset: header.offset, length: header.length, hash: header.hash };
        Ok((Self { file: file.into(), written, pending: Vec::new() }, root))
    }

    pub(super) fn len(&self) -> u64 {
        self.written + self.pending.len() as u64
    }

    fn file(&self) -> std::sync::MutexGuard<'_, File> {
        self.file.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The bytes at `link`, which the caller must check against its hash.
    pub(super) fn unchecked(&self, link: &Link) -> Result<Vec<u8>> {
        let end = link.offset.saturating_add(link.length);
        sound(end <= self.len() && link.length <= LARGEST_OBJECT, "a part lies outside it")?;
        if let Some(start) = link.offset.checked_sub(self.written) {
            return Ok(self.pending[start as usize..][..link.length as usize].to_vec());
        }
        let (mut file, mut bytes) = (self.file(), vec![0; link.length as usize]);
        file.seek(SeekFrom::Start(link.offset))?;
        file.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    pub(super) fn get(&self, link: &Link) -> Result<Vec<u8>> {
        checked(self.unchecked(link)?, link)
    }

    pub(super) fn get_deflated(&self, link: &Link) -> Result<Vec<u8>> {
        /// Many times the largest summary.
        const LARGEST: u64 = 256 << 20;
        let mut bytes = Vec::new();
        let inflated = DeflateDecoder::new(&self.unchecked(link)?[..]).take(LARGEST).read_to_end(&mut bytes);
        sound(inflated.is_ok(), "a summary cannot be unpacked")?;
        checked(bytes, link)
    }

    pub(super) fn put_hashed(&mut self, bytes: &[u8], hash: [u8; 32]) -> Result<Link> {
        possible(bytes.len() as u64 <= LARGEST_OBJECT, "a block is over the limit of 1 GiB")?;
        let link = Link { offset: self.len(), length: bytes.len() as u64, hash };
        self.pending.extend(bytes);
        if self.pending.len() >= BUFFER {
            self.flush()?;
        }
        Ok(link)
    }

    pub(super) fn put(&mut self, bytes: &[u8]) -> Result<Link> {
        self.put_hashed(bytes, blake3::hash(bytes).into())
    }

    /// The hash is of `bytes` themselves, so it does not depend on the compressor's release.
    pub(super) fn put_deflated(&mut self, bytes: &[u8]) -> Result<Link> {
        let mut deflated = Vec::new();
        DeflateEncoder::new(bytes, Compression::fast()).read_to_end(&mut deflated)?;
        self.put_hashed(&deflated, blake3::hash(bytes).into())
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        let mut file = self.file();
        file.seek(SeekFrom::Start(offset))?;
        Ok(file.write_all(bytes)?)
    }

    fn flush(&mut self) -> Result<()> {
        self.write_at(self.written, &self.pending)?;
        self.written = self.len();
        self.pending.clear();
        Ok(())
    }

    /// Puts every object on the disk, and drops whatever an unfinished append left after them.
    pub(super) fn sync(&mut self) -> Result<()> {
        self.flush()?;
        self.file().set_len(self.written)?;
        Ok(self.file().sync_all()?)
    }

    /// Makes the last object, which has been synced, the root.
    pub(super) fn commit(&mut self, root: &Link) -> Result<()> {
        let Link { offset, length, hash } = *root;
        self.write_at(
            0,
            bytemuck::bytes_of(&Header { magic: MAGIC, version: VERSION, offset, length, hash }),
        )?;
        Ok(self.file().sync_all()?)
    }
}

pub(super) const WRONG_HASH: &str = "a part does not have its hash";

fn checked(bytes: Vec<u8>, link: &Link) -> Result<Vec<u8>> {
    sound(blake3::hash(&bytes) == link.hash, WRONG_HASH).map(|()| bytes)
}
