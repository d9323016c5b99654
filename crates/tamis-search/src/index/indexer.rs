//! Bringing an index up to date.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::{fs, thread};

use chrono::{DateTime, Utc};
use tamis_input::evidence::Options;
use tamis_input::{Error, is_pipe, name};

use super::Warning;
use super::folder::Folder;
use super::identity::Glimpse;
use super::intake::Intake;
use super::manifest::{Coverage, Log, Manifest, Root};
use super::reading::Reading;
use super::segment::blocks_of;
use super::survey::{Present, Survey};
use super::upkeep::{compact, drop_unsound, forget};
use crate::search::{STACK, with_captures};

/// Until an update ends, segments are merged only once there are this many.
const MERGED_ON_THE_WAY: usize = 16;

/// Writes an index. Writers take turns, and one that fails or is killed leaves the last index whole.
#[derive(Clone)]
#[must_use]
pub struct Indexer {
    folder: Folder,
    options: Options,
    threads: usize,
    forgets_before: Option<DateTime<Utc>>,
}

tamis::brief_debug!(Indexer: threads);

/// What an update did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Updated {
    /// The files that were opened.
    pub files_read: u64,
    /// Those that were known, under this name or another.
    pub files_unchanged: u64,
    /// The logs that were dropped for their age.
    pub files_forgotten: u64,
    /// The bytes of records that the index did not have.
    pub bytes_added: u64,
    /// The things that could not be read. Every hunt scans their files.
    pub faults: u64,
    /// The index's own bytes.
    pub size: u64,
    /// What had to be made again.
    pub warnings: Vec<Warning>,
}

impl Indexer {
    /// One for the index in `folder`, which it makes if need be, for its owner alone.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: Folder(folder.into()), options: Options::default(), threads: 0, forgets_before: None }
    }

    /// Sets how evidence is read.
    pub fn with_options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// Sets the number of threads, where 0 is one for each core.
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Also drops the logs whose last record is before `time`. If none has a time, the file's own counts.
    pub fn forgetting(self, time: Option<DateTime<Utc>>) -> Self {
        Self { forgets_before: time, ..self }
    }

    /// Follows `logs` too, and indexes what is new in all the files and folders that it follows. `on_fault`
    /// hears of all that cannot be read.
    ///
    /// # Errors
    /// If the index cannot be read or written, or one of `logs` is missing or is a pipe.
    pub fn update(
        &self,
        logs: impl IntoIterator<Item = impl Into<PathBuf>>,
        on_fault: impl FnMut(Error) + Send,
    ) -> Result<Updated, Error> {
        let roots = logs.into_iter().map(|log| self.root(&log.into())).collect::<Result<Vec<_>, _>>()?;
        if roots.is_empty() {
            self.folder.read_manifest()?;
        }
        let (_lock, mut manifest) = self.folder.lock()?;
        add_roots(&mut manifest, roots);
        // From here on a hunt scans the new logs, however this update ends.
        self.folder.commit(&manifest).map_err(|cause| self.folder.error(cause))?;
        let updated = thread::scope(|scope| {
            let updating = thread::Builder::new()
                .stack_size(STACK)
                .spawn_scoped(scope, || self.run(manifest, on_fault))?;
            updating.join().unwrap_or_else(|_| Err(io::Error::other("the indexing broke off")))
        });
        updated.map_err(|cause| {
            self.folder.read_manifest().iter().for_each(|last| self.folder.sweep(last));
            self.folder.error(cause)
        })
    }

    fn root(&self, log: &Path) -> Result<Root, Error> {
        let root = || {
            if is_pipe(log) {
                return Err(io::Error::other(
                    "a pipe cannot be read again by a hunt; save it, and index the file",
                ));
            }
            if Some(fs::canonicalize(log)?) == fs::canonicalize(&self.folder.0).ok() {
                return Err(io::Error::other("it is also the index; give that a folder of its own"));
            }
            Ok(Root { given: log.into(), absolute: std::path::absolute(log)?.into() })
        };
        root().map_err(|cause| Error::new(name(log), cause))
    }

    fn run(&self, mut manifest: Manifest, mut on_fault: impl FnMut(Error)) -> io::Result<Updated> {
        let updated = Updated { warnings: drop_unsound(&self.folder, &mut manifest)?, ..Updated::default() };
        let Survey { files, orphans } = Survey::new(&self.folder, &manifest);
        let threads = NonZero::new(self.threads).or_else(|| thread::available_parallelism().ok());
        let mut options = with_captures(self.options.clone());
        (options.counts_lines, options.gives_bytes) = (true, false);
        let mut old: Vec<_> = std::mem::take(&mut manifest.logs).into_iter().map(Some).collect();
        let orphans = orphans.into_iter().filter_map(|log| old[log].take());
        let (forgotten, orphans) = orphans.partition(|log| log.coverage == Coverage::Forgotten);
        let intake = Intake::new(self.folder.clone(), manifest, threads.map_or(1, NonZero::get));
        let mut update = Update { intake, options, orphans, forgotten, updated };

        let (mut unread, mut faults) = (Vec::new(), 0);
        let mut on_fault = |fault| {
            faults += 1;
            on_fault(fault);
        };
        for file in files {
            let Ok(file) = file.map_err(&mut on_fault) else { continue };
            match file.log.and_then(|log| old[log].take()) {
                Some(log) if log.coverage != Coverage::Partial => {
                    update.updated.files_unchanged += 1;
                    update.intake.manifest.logs.push(Log {
                        path: file.path.into(),
                        stamp: file.stamp,
                        ..log
                    });
                }
                partial => {
                    update.orphans.extend(partial.map(|log| Log { path: file.path.clone().into(), ..log }));
                    unread.push(file);
                }
            }
        }
        for file in &unread {
            update.add(file, &mut on_fault)?;
            // A long update keeps its work as it goes.
            if update.intake.written > 0 {
                update.commit(|manifest, folder| compact(manifest, folder, MERGED_ON_THE_WAY))?;
            }
        }
        update.drop_revised(&unread);
        let mut forgotten = 0;
        update.commit(|manifest, folder| {
            if let Some(time) = self.forgets_before {
                forgotten = forget(manifest, folder, time)?;
            }
            compact(manifest, folder, 2)
        })?;
        Ok(Updated { faults, files_forgotten: forgotten, size: self.folder.size(), ..update.updated })
    }
}

struct Update {
    intake: Intake,
    options: Options,
    /// The logs that no file has turned out to be, so far.
    orphans: Vec<Log>,
    /// The same of those that were forgotten.
    forgotten: Vec<Log>,
    updated: Updated,
}

impl Update {
    fn add(&mut self, file: &Present, on_fault: &mut impl FnMut(Error)) -> io::Result<()> {
        // The kernel's own files claim to be empty, so a hunt looks for itself.
        if file.stamp.size == 0 {
            return Ok(());
        }
        let hasher = self.intake.manifest.hasher();
        let Ok(glimpse) = Glimpse::open(&file.shown, &hasher, &self.options)
            .map_err(|cause| on_fault(Error::new(name(&file.shown), cause)))
        else {
            return Ok(());
        };
        if let Some(at) = self.forgotten.iter().position(|log| glimpse.is_copy_of(log, &hasher)) {
            let log = self.forgotten.swap_remove(at);
            self.intake.manifest.logs.push(Log { path: file.path.clone().into(), stamp: file.stamp, ..log });
            self.updated.files_unchanged += 1;
            return Ok(());
        }
        let is_comparable = |log: &Log| log.is_lines && log.coverage == Coverage::Whole;
        let is_it = |log: &Log| {
            if is_comparable(log) {
                glimpse.starts_as(log, &hasher)
            } else {
                glimpse.seems_to_be(log, &hasher)
            }
        };
        let likeness =
            |&at: &usize| (Path::new(&self.orphans[at].path) == file.path, self.orphans[at].amount().bytes);
        let earlier = (0..self.orphans.len()).filter(|&at| is_it(&self.orphans[at])).max_by_key(likeness);
        let compared = earlier.map(|at| &self.orphans[at]).filter(|log| is_comparable(log));

        let Intake { folder, manifest, .. } = &self.intake;
        let known = compared.map(|log| blocks_of(log, folder, manifest)).transpose()?.into_iter().flatten();

        let mut reading = Reading::new(&mut self.intake, file, &glimpse);
        match glimpse.start_of_lines {
            Some(start) => reading.read_lines(glimpse.content, start, known)?,
            None => {
                drop(known);
                reading.read_records(&self.options)?;
            }
        }
        let Reading { log, faults, matched, added, .. } = reading;
        let is_superseded = |old: &Log| match is_comparable(old) {
            true => old.blocks().count() == matched,
            false => old.amount().bytes <= log.amount().bytes,
        };
        if let Some(at) = earlier.filter(|&at| is_superseded(&self.orphans[at])) {
            self.orphans.remove(at);
        }
        faults.into_iter().for_each(on_fault);
        self.intake.manifest.logs.push(log);
        self.updated.files_read += 1;
        self.updated.bytes_added += added;
        Ok(())
    }

    /// Drops the orphans that were only edited into one of the files that have been `read`.
    fn drop_revised(&mut self, read: &[Present]) {
        let (hasher, options) = (self.intake.manifest.hasher(), Options::default());
        let by_path: HashMap<OsString, _> =
            read.iter().map(|file| (file.path.clone().into(), &file.shown)).collect();
        let present: HashMap<_, _> = self.intake.manifest.logs.iter().map(|log| (&log.path, log)).collect();
        self.orphans.retain(|log| {
            let Some(shown) = by_path.get(&log.path) else { return true };
            let is_revised =
                Glimpse::open(shown, &hasher, &options).is_ok_and(|glimpse| glimpse.is_revision_of(log));
            !is_revised && !present.get(&log.path).is_some_and(|now| has_grown(log, now))
        });
    }

    /// Makes all that has been read a part of the index, once `tidy` has had its turn.
    fn commit(&mut self, tidy: impl FnOnce(&mut Manifest, &Folder) -> io::Result<()>) -> io::Result<()> {
        self.intake.write_segment()?;
        self.intake.written = 0;
        let Intake { manifest, folder, .. } = &mut self.intake;
        let present = manifest.logs.len();
        manifest.logs.append(&mut self.orphans);
        tidy(manifest, folder)?;
        folder.commit(manifest)?;
        self.orphans = manifest.logs.split_off(present);
        Ok(())
    }
}

/// Whether a database or an event log, which may change anywhere, still reaches as far back and has no less.
fn has_grown(before: &Log, now: &Log) -> bool {
    let first = |log: &Log| log.amount().times.in_utc().map(|[first, _]| first);
    !before.is_lines
        && first(before).is_some_and(|time| first(now) == Some(time))
        && before.amount().records <= now.amount().records
}

fn add_roots(manifest: &mut Manifest, roots: Vec<Root>) {
    let real = |root: &Root| fs::canonicalize(&root.absolute).ok();
    // What one that is gone has held is known by the logs' own paths.
    manifest.roots.retain(|root| {
        let holds = |log: &Log| Path::new(&log.path).starts_with(&root.absolute);
        !matches!(Path::new(&root.absolute).try_exists(), Ok(false))
            || Path::new(&root.absolute).is_symlink()
            || manifest.logs.iter().any(holds)
    });
    let mut places: HashMap<_, _> = manifest.roots.iter().map(real).zip(0..).collect();
    for root in roots {
        match *places.entry(real(&root)).or_insert(manifest.roots.len()) {
            place if place < manifest.roots.len() => manifest.roots[place] = root,
            _ => manifest.roots.push(root),
        }
    }
}
