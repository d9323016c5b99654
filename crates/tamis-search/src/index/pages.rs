//! A file of pages in the order of their keys, of which a reader takes and checks only those that it needs.
//!
//! The file is `TAMISP\1\0`, each page with its CRC-32, a directory of each page's key and end, the number of
//! pages, and the directory's CRC-32. Integers are 64-bit and little-endian. A checksum starts from the file's
//! salt and the page's key.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use tamis::file::Replacement;

use super::damaged;

const MAGIC: &[u8; 8] = b"TAMISP\x01\0";
const CHECKSUM: usize = 4;
/// The number of pages, and the checksum of their directory.
const FOOTER: u64 = 8 + CHECKSUM as u64;
/// What is read at once by one that takes most pages.
const READ_AHEAD: u64 = 128 << 10;

/// `salt` is the file's own, so that another's pages do not pass for them.
fn checksum(salt: u32, key: u64, bytes: &[u8]) -> [u8; CHECKSUM] {
    let mut sum = crc32fast::Hasher::new_with_initial(salt ^ key as u32 ^ (key >> 32) as u32);
    sum.update(bytes);
    sum.finalize().to_le_bytes()
}

/// Nothing is at its path until it is finished.
pub(super) struct PageWriter {
    output: BufWriter<File>,
    replacement: Replacement,
    salt: u32,
    directory: Vec<u8>,
    length: u64,
}

impl PageWriter {
    pub(super) fn create(path: &Path, salt: u32) -> io::Result<Self> {
        let replacement = Replacement::begin(path, 0o600)?;
        let mut output = BufWriter::with_capacity(256 << 10, replacement.file().try_clone()?);
        output.write_all(MAGIC)?;
        Ok(Self { output, replacement, salt, directory: Vec::new(), length: MAGIC.len() as u64 })
    }

    pub(super) fn add(&mut self, key: u64, page: &[u8]) -> io::Result<()> {
        self.output.write_all(page)?;
        self.output.write_all(&checksum(self.salt, key, page))?;
        self.length += (page.len() + CHECKSUM) as u64;
        self.directory.extend([key, self.length].map(u64::to_le_bytes).as_flattened());
        Ok(())
    }

    pub(super) fn finish(mut self) -> io::Result<File> {
        let count = self.directory.len() as u64 / 16;
        for part in [&self.directory[..], &count.to_le_bytes(), &checksum(self.salt, count, &self.directory)]
        {
            self.output.write_all(part)?;
        }
        self.output.flush()?;
        self.replacement.commit()
    }
}

trait Source: Read + Seek + Send {}

impl<T: Read + Seek + Send> Source for T {}

pub(super) struct Pages {
    source: Mutex<Box<dyn Source>>,
    /// `None` to leave the checksums alone.
    salt: Option<u32>,
    /// Each page's key and end.
    directory: Vec<[[u8; 8]; 2]>,
}

/// The pages that were read last.
#[derive(Default)]
pub(super) struct Cache {
    reads_ahead: bool,
    pages: Range<usize>,
    bytes: Vec<u8>,
    checked: Option<usize>,
}

impl Pages {
    pub(super) fn open(mut source: impl Read + Seek + Send + 'static, salt: Option<u32>) -> io::Result<Self> {
        let length = source.seek(SeekFrom::End(0))?;
        let footer = length.checked_sub(FOOTER).filter(|&footer| footer >= MAGIC.len() as u64);
        let footer = footer.ok_or_else(|| damaged("it is cut short"))?;
        let (mut magic, mut count, mut sum) = ([0; 8], [0; 8], [0; CHECKSUM]);
        source.seek(SeekFrom::Start(footer))?;
        source.read_exact(&mut count)?;
        source.read_exact(&mut sum)?;
        source.rewind()?;
        source.read_exact(&mut magic)?;
        let count = u64::from_le_bytes(count);
        if magic != *MAGIC || count > footer / (16 + CHECKSUM as u64) {
            return Err(damaged("it is cut short, or is no part of an index"));
        }
        let mut directory = vec![[[0; 8]; 2]; count as usize];
        let start = source.seek(SeekFrom::Start(footer - 16 * count))?;
        source.read_exact(directory.as_flattened_mut().as_flattened_mut())?;
        let is_right =
            salt.is_none_or(|salt| checksum(salt, count, directory.as_flattened().as_flattened()) == sum);
        let pages = Self { source: Mutex::new(Box::new(source)), salt, directory };
        let is_in_order = |page: usize| {
            pages.start(page).saturating_add(CHECKSUM as u64) <= pages.start(page + 1)
                && (page == 0 || pages.key(page - 1) < pages.key(page))
        };
        if !is_right || pages.start(pages.len()) != start || !(0..pages.len()).all(is_in_order) {
            return Err(damaged("its directory is altered"));
        }
        Ok(pages)
    }

    pub(super) fn len(&self) -> usize {
        self.directory.len()
    }

    pub(super) fn key(&self, page: usize) -> u64 {
        u64::from_le_bytes(self.directory[page][0])
    }

    fn start(&self, page: usize) -> u64 {
        page.checked_sub(1).map_or(MAGIC.len() as u64, |before| u64::from_le_bytes(self.directory[before][1]))
    }

    /// How many pages have a key of at most `key`.
    pub(super) fn count_up_to(&self, key: u64) -> usize {
        self.directory.partition_point(|entry| u64::from_le_bytes(entry[0]) <= key)
    }

    pub(super) fn read<'a>(&self, page: usize, cache: &'a mut Cache) -> io::Result<&'a [u8]> {
        if !cache.pages.contains(&page) {
            let (start, mut end) = (self.start(page), page + 1);
            while cache.reads_ahead && end < self.len() && self.start(end + 1) - start <= READ_AHEAD {
                end += 1;
            }
            (cache.pages, cache.checked) = (0..0, None);
            let length = (self.start(end) - start) as usize;
            cache.bytes.resize(cache.bytes.len().max(length), 0);
            let mut source = self.source.lock().unwrap_or_else(PoisonError::into_inner);
            source.seek(SeekFrom::Start(start))?;
            source.read_exact(&mut cache.bytes[..length])?;
            cache.pages = page..end;
        }
        let offset = |page| (self.start(page) - self.start(cache.pages.start)) as usize;
        let bytes = &cache.bytes[offset(page)..offset(page + 1)];
        let (bytes, sum) = bytes.split_at(bytes.len() - CHECKSUM);
        if cache.checked != Some(page)
            && self.salt.is_some_and(|salt| checksum(salt, self.key(page), bytes) != sum)
        {
            return Err(damaged("a page is altered"));
        }
        cache.checked = Some(page);
        Ok(bytes)
    }

    pub(super) fn verify(&self) -> io::Result<()> {
        let mut cache = Cache::reading_ahead();
        (0..self.len()).try_for_each(|page| self.read(page, &mut cache).map(drop))
    }
}

impl Cache {
    pub(super) fn reading_ahead() -> Self {
        Self { reads_ahead: true, ..Self::default() }
    }
}
