//! Opening lists again when they change, while a scan goes on with the old ones.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tamis_input::{self as input, FileEvent, FileEvents};

use super::edition::{Edition, Ending};
use super::{Lists, OpenError, OpenOptions, Warning, files_in, signature_path};
use crate::LiveMatcher;

/// A list that never stops growing is read after this many polls.
const MOST_UNSETTLED: u32 = 4;

/// Keeps a [`LiveMatcher`] up to date with the files of its lists.
///
/// ```no_run
/// use tamis_lists::{Lists, Reloader};
///
/// let (mut reloader, _warnings) = Reloader::open(Lists::options(), ["threats.tamis"])?;
/// let matcher = reloader.matcher();
/// std::thread::spawn(move || loop {
///     std::thread::sleep(Reloader::PERIOD);
///     if let Some(Err(error)) = reloader.poll() {
///         eprintln!("{error}");
///     }
/// });
/// assert!(!matcher.current().is_listed(b"good.example"));
/// # Ok::<(), tamis_lists::OpenError>(())
/// ```
pub struct Reloader {
    options: OpenOptions,
    paths: Vec<PathBuf>,
    matcher: LiveMatcher,
    in_force: InForce,
    /// What the last poll saw, and what was last tried. There is nothing while a file is missing.
    seen: Option<Vec<Edition>>,
    tried: Option<Vec<Edition>>,
    unsettled: u32,
    events: FileEvents,
    /// The real paths of the files that have been written to and not closed.
    being_written: HashSet<PathBuf>,
    is_waiting_for_writer: bool,
}

tamis::brief_debug!(Reloader: unsettled, is_waiting_for_writer);

struct InForce {
    files: BTreeMap<PathBuf, (Edition, Ending)>,
    empty: HashSet<String>,
    indicators: u64,
}

impl InForce {
    fn new(editions: &[Edition], endings: Vec<Ending>, lists: &Lists) -> Self {
        let paths = editions.iter().map(|edition| edition.path.clone());
        let empty = lists.warnings.iter().filter_map(|warning| match warning {
            Warning::Empty { name } => Some(name.clone()),
            _ => None,
        });
        Self {
            files: paths.zip(editions.iter().cloned().zip(endings)).collect(),
            empty: empty.collect(),
            indicators: lists.indicators,
        }
    }

    /// Fails if a list that had entries has none in `next`.
    fn check_is_not_emptied(&self, next: &Self) -> Result<(), OpenError> {
        let was_there = |name: &&String| {
            next.indicators == 0 || self.files.keys().any(|path| name.starts_with(&input::name(path)))
        };
        let emptied = next.empty.difference(&self.empty).filter(was_there).min();
        emptied.map_or(Ok(()), |name| Err(OpenError::Emptied { name: name.clone() }))
    }
}

impl Reloader {
    /// How often to [poll](Self::poll). A change is taken when two polls in a row have seen it.
    pub const PERIOD: Duration = Duration::from_millis(200);

    /// Opens the lists at `paths`, as [`OpenOptions::open`] does.
    pub fn open(
        options: OpenOptions,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<(Self, Vec<Warning>), OpenError> {
        let paths: Vec<_> = paths.into_iter().map(|path| path.as_ref().to_owned()).collect();
        // First, so that no change is missed.
        let seen = editions(&options, &paths).ok();
        let files = seen.as_deref().unwrap_or_default();
        let (endings, lists) = (endings(files), options.open(&paths)?);
        let mut reloader = Self {
            in_force: InForce::new(files, endings, &lists),
            matcher: LiveMatcher::new(lists.matcher),
            tried: seen.clone(),
            seen,
            options,
            paths,
            unsettled: 0,
            events: FileEvents::default(),
            being_written: HashSet::new(),
            is_waiting_for_writer: false,
        };
        reloader.note_writers();
        Ok((reloader, lists.warnings))
    }

    /// The matcher that it keeps up to date.
    pub fn matcher(&self) -> LiveMatcher {
        self.matcher.clone()
    }

    /// How many indicators are in force.
    pub fn indicators(&self) -> u64 {
        self.in_force.indicators
    }

    /// The name of each file in force, and when that edition of it was written.
    pub fn files(&self) -> impl Iterator<Item = (String, SystemTime)> {
        let lists = self.in_force.files.iter().filter(|(path, _)| !is_signature(path));
        lists.map(|(path, (edition, _))| (input::name(path), edition.modified))
    }

    /// Opens the lists again if they have changed, and says how that went. After an error the old ones
    /// stay in force, and it says nothing more until they change again.
    pub fn poll(&mut self) -> Option<Result<Vec<Warning>, OpenError>> {
        let now = editions(&self.options, &self.paths).ok();
        let before = std::mem::replace(&mut self.seen, now);
        let is_writing = self.note_writers();
        if self.seen == self.tried && (is_writing || !self.is_waiting_for_writer) {
            return None;
        }
        self.unsettled += 1;
        let has_only_grown = || self.seen.as_ref().is_some_and(|seen| self.has_only_grown(seen));
        let is_due = self.seen == before || (self.unsettled >= MOST_UNSETTLED && has_only_grown());
        is_due.then(|| self.attempt(false))
    }

    /// Opens the lists again, changed or not, and takes even one that has shrunk. After an error the old
    /// ones stay in force.
    pub fn reload(&mut self) -> Result<Vec<Warning>, OpenError> {
        self.seen = editions(&self.options, &self.paths).ok();
        self.note_writers();
        self.attempt(true)
    }

    fn attempt(&mut self, may_shrink: bool) -> Result<Vec<Warning>, OpenError> {
        (self.tried, self.unsettled, self.is_waiting_for_writer) = (self.seen.clone(), 0, false);
        let files = self.seen.clone().map_or_else(|| editions(&self.options, &self.paths), Ok)?;
        let endings = endings(&files);
        for (edition, ending) in files.iter().zip(&endings) {
            self.check_is_whole(edition, *ending, may_shrink)?;
        }
        let lists = self.options.open(&self.paths)?;
        // A file that was replaced meanwhile was read whole, in one edition or the other.
        for edition in &files {
            if Edition::of(edition.path.clone()).is_ok_and(|now| now.is_written_over(edition)) {
                return Err(OpenError::BeingWritten { name: input::name(&edition.path) });
            }
        }
        let next = InForce::new(&files, endings, &lists);
        self.in_force.check_is_not_emptied(&next)?;
        self.in_force = next;
        self.matcher.replace(lists.matcher);
        Ok(lists.warnings)
    }

    fn check_is_whole(
        &mut self,
        edition: &Edition,
        ending: Ending,
        may_shrink: bool,
    ) -> Result<(), OpenError> {
        let (name, earlier) = (input::name(&edition.path), self.in_force.files.get(&edition.path));
        let has_grown =
            earlier.is_some_and(|(earlier, _)| earlier == edition || edition.has_grown_from(earlier));
        if !has_grown && edition.path.canonicalize().is_ok_and(|path| self.being_written.contains(&path)) {
            self.is_waiting_for_writer = true;
            return Err(OpenError::BeingWritten { name });
        }
        match (earlier, ending) {
            (Some((_, Ending::Newline)), Ending::WithinLine) => Err(OpenError::CutWithinLine { name }),
            (Some((earlier, _)), Ending::Newline | Ending::WithinLine)
                if !may_shrink && edition.has_shrunk_from(earlier) =>
            {
                Err(OpenError::Shrunk { name })
            }
            _ => Ok(()),
        }
    }

    fn has_only_grown(&self, editions: &[Edition]) -> bool {
        editions.iter().all(|edition| {
            let earlier = self.in_force.files.get(&edition.path);
            earlier.is_none_or(|(earlier, _)| earlier == edition || !edition.is_written_over(earlier))
        })
    }

    /// Says whether any list is open for writing, as far as the system tells.
    fn note_writers(&mut self) -> bool {
        let mut is_open = HashMap::new();
        for event in self.events.take() {
            match event {
                FileEvent::Written(path) => drop(is_open.insert(path, true)),
                FileEvent::Closed(path) | FileEvent::Named(path) => drop(is_open.insert(path, false)),
                FileEvent::Unknown => (is_open, self.being_written) = Default::default(),
            }
        }
        let files = self.seen.iter().flatten().filter_map(|edition| edition.path.canonicalize().ok());
        let files: HashSet<_> = files.collect();
        for folder in files.iter().filter_map(|file| file.parent()).collect::<HashSet<_>>() {
            self.events.watch(folder);
        }
        let is_written = |path: &PathBuf| *is_open.get(path).unwrap_or(&self.being_written.contains(path));
        self.being_written = files.into_iter().filter(is_written).collect();
        !self.being_written.is_empty()
    }
}

fn is_signature(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "minisig")
}

/// Those of every file that is read, signatures included.
fn editions(options: &OpenOptions, paths: &[PathBuf]) -> input::Result<Vec<Edition>> {
    let files = files_in(&[paths, &options.allow, &options.confirm].concat())?;
    let signatures: Vec<_> = files.iter().flat_map(|path| Edition::of(signature_path(path))).collect();
    files.into_iter().map(Edition::of).chain(signatures.into_iter().map(Ok)).collect()
}

fn endings(editions: &[Edition]) -> Vec<Ending> {
    editions.iter().map(|edition| Ending::of(&edition.path)).collect()
}
