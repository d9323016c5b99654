//! Bytes that can be read at any place, by several threads.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;

use crate::Progress;

/// A file as long as it was when it was opened. Each clone has its own position.
#[derive(Clone)]
pub(super) struct Stored {
    place: Arc<Place>,
    length: u64,
    position: u64,
}

enum Place {
    File(File, Progress),
    #[cfg(feature = "evidence")]
    Memory(Vec<u8>),
}

impl Stored {
    pub(super) fn file(file: File, length: u64, progress: Progress) -> Self {
        Self { place: Arc::new(Place::File(file, progress)), length, position: 0 }
    }

    /// What `stream` holds, in memory if that is little, and otherwise in a temporary file with no
    /// name. If the stream fails, this is what came before, with the error.
    #[cfg(feature = "evidence")]
    pub(super) fn spool(stream: &mut dyn Read) -> io::Result<(Self, io::Result<()>)> {
        use std::io::{BufRead, BufReader, Write};
        const SMALL: usize = 256 << 10;

        let mut start = Vec::new();
        let outcome = stream.take(SMALL as u64).read_to_end(&mut start).map(drop);
        if outcome.is_err() || start.len() < SMALL {
            let length = start.len() as u64;
            return Ok((Self { place: Arc::new(Place::Memory(start)), length, position: 0 }, outcome));
        }
        let mut file = tempfile::tempfile().map_err(no_room)?;
        let mut stream = BufReader::with_capacity(SMALL, start.chain(stream));
        let outcome = loop {
            match stream.fill_buf() {
                Ok([]) => break Ok(()),
                Ok(bytes) => {
                    let count = bytes.len();
                    file.write_all(bytes).map_err(no_room)?;
                    stream.consume(count);
                }
                Err(error) => break Err(error),
            }
        };
        let length = file.stream_position()?;
        Ok((Self::file(file, length, Progress::default()), outcome))
    }

    pub(super) fn len(&self) -> u64 {
        self.length
    }

    pub(super) fn position(&self) -> u64 {
        self.position
    }

    /// A clone that stands at `position`.
    pub(super) fn at(&self, position: u64) -> Self {
        Self { position, ..self.clone() }
    }
}

#[cfg(feature = "evidence")]
pub(super) fn no_room(error: io::Error) -> io::Error {
    let folder = std::env::temp_dir();
    io::Error::other(format!("it needs a temporary copy in {}: {error}; set TMPDIR", folder.display()))
}

impl Read for Stored {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let wanted = self.length.saturating_sub(self.position).min(into.len() as u64) as usize;
        let count = match &*self.place {
            _ if wanted == 0 => 0,
            #[cfg(feature = "evidence")]
            Place::Memory(bytes) => (&bytes[self.position as usize..]).read(into)?,
            Place::File(file, progress) => {
                let count = read_at(file, &mut into[..wanted], self.position)?;
                if count == 0 && has_shrunk(file, self.length)? {
                    return Err(io::Error::other("it was truncated during the scan; scan its rotated copy"));
                }
                progress.advance(count as u64);
                count
            }
        };
        self.position += count as u64;
        Ok(count)
    }
}

/// Whether a file that ended early was cut. Those of sysfs only claim to be a page long.
fn has_shrunk(file: &File, length: u64) -> io::Result<bool> {
    Ok(file.metadata()?.len() != length)
}

#[cfg(unix)]
fn read_at(file: &File, into: &mut [u8], position: u64) -> io::Result<usize> {
    std::os::unix::fs::FileExt::read_at(file, into, position)
}

#[cfg(windows)]
fn read_at(file: &File, into: &mut [u8], position: u64) -> io::Result<usize> {
    std::os::windows::fs::FileExt::seek_read(file, into, position)
}

impl Seek for Stored {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.length.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or_else(|| io::Error::other("it points to before its own start"))?;
        Ok(self.position)
    }
}
