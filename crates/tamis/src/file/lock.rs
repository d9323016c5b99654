//! Taking turns to change a file.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::replace::resolved;

/// The sole right to change a file, among the processes that ask for it. Dropping it lets go.
///
/// Readers need no lock, because a file is only ever replaced whole.
#[derive(Debug)]
pub struct Lock {
    _file: File,
    /// The empty file that is locked in the place of one that does not exist yet.
    stand_in: Option<PathBuf>,
}

impl Lock {
    /// Waits for the lock on the existing file at `path`. It lasts for one `replace`.
    pub fn acquire(path: impl AsRef<Path>) -> io::Result<Self> {
        Ok(Self { _file: lock(path.as_ref(), |path| File::open(path))?, stand_in: None })
    }

    /// As [`Self::acquire`], for a file that may not exist yet. Of those who would make it, one goes
    /// first, and the others find it there.
    #[doc(hidden)]
    pub fn reserve(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = resolved(path.as_ref())?;
        let name = crc32fast::hash(path.file_name().unwrap_or_default().as_encoded_bytes());
        let stand_in = path.with_file_name(format!(".tamis-{name:08x}.lock"));
        loop {
            match Self::acquire(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                outcome => return outcome,
            }
            let held = Self { _file: lock(&stand_in, open_or_create)?, stand_in: Some(stand_in.clone()) };
            if !path.exists() {
                return Ok(held);
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // One that is left behind does no harm, and the next holder removes it.
        let _ = self.stand_in.as_ref().map(fs::remove_file);
    }
}

fn lock(path: &Path, open: fn(&Path) -> io::Result<File>) -> io::Result<File> {
    loop {
        let mut file = open(path)?;
        if let Err(error) = file.lock() {
            // NFS locks only what is open for writing.
            file = File::options().write(true).open(path).map_err(|_| error)?;
            file.lock()?;
        }
        // The holder before us may have replaced or removed the file, leaving us a lock on the old one.
        match fs::metadata(path) {
            Ok(present) if is_same_file(&file.metadata()?, &present) => return Ok(file),
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
}

fn open_or_create(path: &Path) -> io::Result<File> {
    loop {
        match File::create_new(path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            outcome => return outcome,
        }
        match File::open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => {}
            outcome => return outcome,
        }
    }
}

#[cfg(unix)]
fn is_same_file(a: &fs::Metadata, b: &fs::Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    (a.dev(), a.ino()) == (b.dev(), b.ino())
}

#[cfg(not(unix))]
fn is_same_file(a: &fs::Metadata, b: &fs::Metadata) -> bool {
    a.modified().ok() == b.modified().ok()
}
