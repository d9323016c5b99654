//! Opening, locking and saving a filter's file.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, bail};
use tamis::Error;
use tamis::file::{Container, Lock, replace};

use super::any::{AnyFilter, warn_if_over_capacity};
use super::dcso::DcsoFile;
use super::kind;
use crate::destination;
use crate::output;
use crate::trust::{self, Trust};

/// A file of Tamis's own or of DCSO's.
pub(crate) enum Opened {
    Tamis(Container),
    Dcso(DcsoFile),
}

impl Opened {
    /// Opens `path`, or if its bytes have been `verified`, those.
    pub(crate) fn new(path: &Path, verified: Option<Vec<u8>>) -> tamis::Result<Self> {
        match verified {
            Some(bytes) if Container::has_magic(&bytes) => Container::from_vec(bytes).map(Self::Tamis),
            Some(bytes) => DcsoFile::read(&bytes[..], bytes.len() as u64).map(Self::Dcso),
            None => match Container::open(path) {
                Err(Error::NotTamis) if path.is_file() => {
                    DcsoFile::read(File::open(path)?, path.metadata()?.len()).map(Self::Dcso)
                }
                container => container.map(Self::Tamis),
            },
        }
    }
}

pub(super) fn open(path: &Path, trust: &Trust) -> Result<Box<dyn AnyFilter>> {
    let read = || -> Result<Box<dyn AnyFilter>> {
        match Opened::new(path, trust.read(path)?.map(|signed| signed.bytes)) {
            Ok(Opened::Tamis(container)) => kind::read(&container)?.with_context(|| {
                format!("the file is of kind `{}`, which `tamis filter` cannot use", container.kind())
            }),
            Ok(Opened::Dcso(filter)) => Ok(Box::new(filter)),
            Err(Error::NotTamis) => {
                bail!("not a Tamis file or a DCSO filter; name the filter before the items")
            }
            Err(error) => Err(error.into()),
        }
    };
    read().with_context(|| path.display().to_string())
}

/// Waits until no other command is changing the file, and opens it. Keep the lock until it is saved.
pub(super) fn open_to_change(path: &Path, trust: &Trust) -> Result<(Lock, Box<dyn AnyFilter>)> {
    let lock = Lock::acquire(path).with_context(|| path.display().to_string())?;
    Ok((lock, open(path, trust)?))
}

/// A file that does not exist cannot be locked, so commands that would make it or else change it
/// take turns on its folder. `None` once it exists, or where the system cannot lock a folder.
pub(crate) fn lock_while_absent(path: &Path) -> Option<Lock> {
    if path.exists() {
        return None;
    }
    let lock = Lock::acquire(std::path::absolute(path).ok()?.parent()?).ok();
    lock.filter(|_| !path.exists())
}

/// The lock on a file that is about to be overwritten, if there is one. Only a filter may be, so
/// that a list named in the wrong place is not lost.
pub(super) fn lock_to_overwrite(path: &Path) -> Result<Option<Lock>> {
    destination::check_replaceable(path, "a sound filter", |path| open(path, &Trust::default()).is_ok())?;
    path.exists().then(|| Lock::acquire(path)).transpose().with_context(|| path.display().to_string())
}

/// Saves a new filter: for its owner alone, if it holds a seed.
pub(super) fn save_new(path: &Path, filter: &dyn AnyFilter) -> Result<()> {
    save(path, if filter.is_secret() { 0o600 } else { 0o666 }, filter)
}

/// Saves a filter over its own file, with the permissions that it had.
pub(super) fn save_changed(path: &Path, filter: &dyn AnyFilter) -> Result<()> {
    #[cfg(unix)]
    let mode = path.metadata().map_or(0o600, |file| std::os::unix::fs::MetadataExt::mode(&file) & 0o777);
    #[cfg(not(unix))]
    let mode = 0;
    save(path, mode, filter)
}

fn save(path: &Path, mode: u32, filter: &dyn AnyFilter) -> Result<()> {
    replace(path, mode, |output| filter.write(output)).with_context(|| path.display().to_string())?;
    warn_if_over_capacity(path, filter);
    if let Some(advice) = filter.advice() {
        output::warn(format_args!("{} {advice}", path.display()));
    }
    trust::warn_if_signed(path);
    Ok(())
}
