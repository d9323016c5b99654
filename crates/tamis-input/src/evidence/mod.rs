//! Evidence as it comes: files, folders and archives of logs, event logs, databases and mail.
//!
//! `Evidence::read` turns all of it into blocks of records, one record a line, and hands them to
//! a `Receiver`. Whatever cannot be read becomes a fault, and the reading goes on.
//!
//! Readers push and are not pulled, because the formats' crates lend a member only for the length
//! of a call. Parts that stand alone, such as a zip's members, are offered to the receiver as
//! `Job`s, which it may run on other threads.

mod allowance;
mod content;
mod embedded;
mod files;
mod json;
mod reader;
mod receiver;
mod stored;
mod text;

#[cfg(feature = "evidence")]
mod event_log;
#[cfg(feature = "evidence")]
mod journal;
#[cfg(feature = "evidence")]
mod mail;
#[cfg(feature = "evidence")]
mod members;
#[cfg(feature = "evidence")]
mod parquet;
#[cfg(feature = "evidence")]
mod scratch;
#[cfg(feature = "evidence")]
mod seven_z;
#[cfg(feature = "evidence")]
mod sqlite;
#[cfg(feature = "evidence")]
mod tar;
#[cfg(feature = "evidence")]
mod values;
#[cfg(feature = "evidence")]
mod zip;

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

#[doc(hidden)]
pub use content::{Content, Entrance};
#[doc(hidden)]
pub use files::logs_of_databases;
#[doc(hidden)]
pub use reader::Reader;
pub use receiver::Source;
#[doc(hidden)]
pub use receiver::{Block, Job, Receiver};

use crate::Progress;

/// Turns a packet capture into records, with [`Reader::add_json`].
#[doc(hidden)]
pub type CaptureReader = fn(&mut dyn Read, &mut Reader<'_>) -> io::Result<()>;

/// How evidence is read.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// Opens encrypted archives.
    pub password: Option<String>,
    /// What one file may unpack to, in bytes, beyond 500 times its size.
    pub most_unpacked: u64,
    /// Whether the lines of plain text are counted, which numbers them and takes a little time.
    pub counts_lines: bool,
    /// Whether files are only unpacked, and given as bytes in blocks that end anywhere.
    pub gives_bytes: bool,
    /// Without one, captures are refused.
    #[doc(hidden)]
    pub capture_reader: Option<CaptureReader>,
    /// Hears of the bytes that are read.
    pub progress: Progress,
}

impl std::fmt::Debug for Options {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Options")
            .field("most_unpacked", &self.most_unpacked)
            .field("counts_lines", &self.counts_lines)
            .field("gives_bytes", &self.gives_bytes)
            .finish_non_exhaustive()
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            password: None,
            most_unpacked: 4 << 30,
            counts_lines: true,
            gives_bytes: false,
            capture_reader: None,
            progress: Progress::default(),
        }
    }
}

/// A fault that another choice of [`Options`] would lift. It is found inside an [`io::Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Obstacle {
    /// No password was given.
    #[error("it is encrypted")]
    Locked,
    /// The password does not open it.
    #[error("it is encrypted, and the password is wrong or it is damaged")]
    WrongPassword,
    /// It is past [`Options::most_unpacked`].
    #[error("it unpacks to more than the limit, as a decompression bomb does")]
    TooLarge,
}

impl Obstacle {
    /// The obstacle that `error` stands for, if any.
    pub fn of(error: &io::Error) -> Option<Self> {
        error.get_ref()?.downcast_ref().copied()
    }
}

impl From<Obstacle> for io::Error {
    fn from(obstacle: Obstacle) -> Self {
        Self::other(obstacle)
    }
}

/// One reading of evidence, which all of its jobs share.
#[doc(hidden)]
pub struct Evidence {
    options: Options,
    /// Standard output, if it is a file. Reading it would never end.
    output: Option<same_file::Handle>,
    is_stopped: AtomicBool,
}

impl std::fmt::Debug for Evidence {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Evidence").finish_non_exhaustive()
    }
}

impl Evidence {
    /// Reads nothing yet.
    pub fn new(options: Options) -> Arc<Self> {
        Arc::new(Self { options, output: crate::open::output_file(), is_stopped: AtomicBool::new(false) })
    }

    /// Reads files, folders and `-` in order.
    pub fn read(self: &Arc<Self>, paths: &[PathBuf], receiver: &mut dyn Receiver) {
        files::read(self, paths, receiver);
    }

    /// Reads the file at `path` under another `name`.
    pub fn read_as(self: &Arc<Self>, path: &Path, name: String, receiver: &mut dyn Receiver) {
        files::read_one(self, path, name, receiver);
    }

    /// Reads `stream` as it would a file of that `name`.
    pub fn read_stream(self: &Arc<Self>, name: &str, mut stream: impl Read, receiver: &mut dyn Receiver) {
        Reader::new(self, name.into(), receiver).read_pipe(&mut stream);
    }

    /// Makes every job end soon, and report nothing more.
    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::Relaxed);
    }

    /// Whether [`Self::stop`] was called.
    pub fn is_stopped(&self) -> bool {
        self.is_stopped.load(Ordering::Relaxed)
    }
}
