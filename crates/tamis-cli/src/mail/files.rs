//! Loading, locking and saving the files that `tamis mail` keeps.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use tamis::file::{Container, Lock, Stored};

use crate::filter::lock_while_absent;

pub(super) fn load<T: Stored>(path: &Path) -> Result<T> {
    T::load(path).with_context(|| path.display().to_string())
}

pub(super) fn save(structure: &impl Stored, path: &Path) -> Result<()> {
    structure.save(path).with_context(|| format!("cannot write {}", path.display()))
}

/// Whether there is nothing at `path`, or only an empty file such as `mktemp` leaves.
pub(super) fn is_vacant(path: &Path) -> bool {
    !path.exists() || path.metadata().is_ok_and(|file| file.is_file() && file.len() == 0)
}

/// Waits until no other command is making or changing the file. Keep the lock until it is saved.
pub(super) fn lock(path: &Path) -> Result<Lock> {
    lock_while_absent(path)
        .map_or_else(|| Lock::acquire(path), Ok)
        .with_context(|| path.display().to_string())
}

/// Fails unless `path` is free or holds a `T`, so that a mailbox or a key named there is not lost.
pub(super) fn check_replaceable<T: Stored>(path: &Path) -> Result<()> {
    ensure!(
        is_vacant(path) || (path.is_file() && Container::open(path).is_ok_and(|file| file.kind() == T::KIND)),
        "{}: it exists and is not of kind `{}`, so it is left alone; choose another name",
        path.display(),
        T::KIND
    );
    Ok(())
}
