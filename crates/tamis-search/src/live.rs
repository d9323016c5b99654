//! A search that runs on: of a pipe, of logs as they are written, or of syslog, with lists that change.
//!
//! ```no_run
//! use tamis_lists::{Lists, Reloader};
//! use tamis_search::follow::Follow;
//! use tamis_search::listen::Listener;
//! use tamis_search::live::LiveSearch;
//! use tamis_search::{JsonLines, Search};
//!
//! let matcher = Reloader::open(Lists::options(), ["threats.tamis"])?.0.matcher();
//! let search = LiveSearch::new(Search::new(matcher.current()), matcher, |notice| eprintln!("{notice}"));
//! let mut follow = Follow::default();
//! follow.paths.push("/var/log".into());
//! let listeners = [Listener::bind("udp://127.0.0.1:5514")?];
//! search.follow(&follow, &listeners, &mut JsonLines::new(std::io::stdout()), |fault| eprintln!("{fault}"))?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::fmt;
use std::io;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::{Duration, Instant};

use tamis_input::Error;
use tamis_input::evidence::Evidence;
use tamis_lists::LiveMatcher;

use crate::follow::{Follow, Follower};
use crate::inlet::Inlet;
use crate::listen::{Listener, Listening};
use crate::search::Running;
use crate::{Search, Sink, Totals};

/// How often events and messages are taken, when there is nothing to do and when there is.
const IDLE: Duration = Duration::from_millis(20);
const BUSY: Duration = Duration::from_millis(5);
/// After a stop, what has been written is still read for this long.
const LAST_WAIT: Duration = Duration::from_millis(500);
/// And a compressed file that has just come is given this long to settle.
const SETTLING_WAIT: Duration = Duration::from_millis(1200);
/// How long after the first record a field that none has had is missed.
const FIELD_WAIT: Duration = Duration::from_secs(1);

/// What whoever runs a live search should hear. Each string is a file's name, unless it says otherwise.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notice {
    /// So many files are followed, and whatever is written from now on is read.
    Following(usize),
    /// A named file is not there yet.
    Awaited(String),
    /// A file in a folder is passed over.
    NotLines(String),
    /// A log has gone since the last run, and no copy of it is found.
    Missing(String),
    /// A log's last line had no newline at the stop, and there is no state to bring a later run to it.
    Unfinished(String),
    /// The state cannot be saved, for this cause. Following goes on.
    Unsaved(String),
    /// No record so far has had the field of this name.
    NoField(String),
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Following(1) => write!(f, "following 1 file"),
            Self::Following(count) => write!(f, "following {count} files"),
            Self::Awaited(name) => write!(f, "{name}: there is no such file yet; waiting for it"),
            Self::NotLines(name) => write!(f, "{name}: not followed, since it is not a plain log of lines"),
            Self::Missing(name) => {
                write!(
                    f,
                    "{name}: the log that had this name has gone, with whatever it gained since the last run"
                )
            }
            Self::Unfinished(name) => {
                write!(f, "{name}: its last line has no newline yet, and was not scanned")
            }
            Self::Unsaved(cause) => write!(f, "{cause}"),
            Self::NoField(name) => write!(f, "no record so far has a field named {name}"),
        }
    }
}

pub(crate) type Notices = Arc<dyn Fn(Notice) + Send + Sync>;

/// How far a live search has come. Any thread may ask.
#[derive(Clone, Debug, Default)]
pub struct Meter(Arc<Mutex<(Totals, usize)>>);

impl Meter {
    fn lock(&self) -> MutexGuard<'_, (Totals, usize)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What has been scanned so far.
    pub fn totals(&self) -> Totals {
        self.lock().0
    }

    /// How many files are followed.
    pub fn files(&self) -> usize {
        self.lock().1
    }
}

/// A search that takes each block with the matcher then in force, and [ticks](Sink::tick) its sink.
pub struct LiveSearch {
    search: Search,
    matcher: LiveMatcher,
    notices: Notices,
    must_stop: Arc<AtomicBool>,
    meter: Meter,
}

tamis::brief_debug!(LiveSearch);

impl LiveSearch {
    /// Searches as `search` does, with `matcher` in place of its own.
    pub fn new(
        mut search: Search,
        matcher: LiveMatcher,
        on_notice: impl Fn(Notice) + Send + Sync + 'static,
    ) -> Self {
        search.matcher = Arc::default();
        Self {
            search,
            matcher,
            notices: Arc::new(on_notice),
            must_stop: Arc::default(),
            meter: Meter::default(),
        }
    }

    /// Makes it end in good order once `must_stop` is set.
    #[must_use]
    pub fn until(self, must_stop: Arc<AtomicBool>) -> Self {
        Self { must_stop, ..self }
    }

    /// What tells how far it has come.
    pub fn meter(&self) -> Meter {
        self.meter.clone()
    }

    /// As [`Search::run`], for input among which is a pipe.
    ///
    /// # Errors
    /// As for [`Search::run`].
    pub fn run(
        &self,
        paths: &[PathBuf],
        sink: &mut impl Sink,
        on_fault: impl FnMut(Error),
    ) -> io::Result<Totals> {
        let (paths, mut stopped, mut report) = (paths.to_vec(), None, self.reporter());
        // A thread that waits on a pipe cannot be told, and is left behind.
        let mut on_progress = |totals: &Totals| {
            report(totals);
            let is_over = self.must_stop.load(Ordering::Relaxed)
                && stopped.get_or_insert_with(Instant::now).elapsed() >= LAST_WAIT;
            if is_over { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let running =
            Running { matcher: self.matcher.clone(), has_pipe: true, on_progress: Some(&mut on_progress) };
        self.search.run_feeding(move |evidence, inlet| evidence.read(&paths, inlet), running, sink, on_fault)
    }

    /// Follows files and takes syslog, until it is [stopped](Self::until) or the sink breaks.
    ///
    /// # Errors
    /// As for [`Search::run`], and if a path cannot be followed or the state cannot be kept.
    pub fn follow(
        &self,
        follow: &Follow,
        listeners: &[Listener],
        sink: &mut impl Sink,
        on_fault: impl FnMut(Error),
    ) -> io::Result<Totals> {
        let follower = (!follow.paths.is_empty()).then(|| Follower::new(follow, self.notices.clone()));
        let follower = follower.transpose().map_err(io::Error::other)?;
        let descriptors = share_of_descriptors() / listeners.len().max(1);
        let listening =
            listeners.iter().map(|listener| listener.start(descriptors)).collect::<io::Result<_>>()?;
        let mut sources =
            Sources { follower, listening, must_stop: self.must_stop.clone(), meter: self.meter.clone() };

        let ((tell, beginning), notices) = (mpsc::channel(), self.notices.clone());
        let feed = move |evidence: &Arc<Evidence>, inlet: &mut dyn Inlet| {
            let begun = sources.follower.as_mut().map_or(Ok(None), |follower| follower.begin(inlet));
            let has_begun = begun.is_ok();
            tell.send(begun).ok();
            if has_begun {
                sources.follower.iter().for_each(|follower| notices(Notice::Following(follower.count())));
                sources.feed(evidence, inlet);
            }
        };
        let mut report = self.reporter();
        let mut on_progress = |totals: &Totals| {
            report(totals);
            ControlFlow::Continue(())
        };
        let running =
            Running { matcher: self.matcher.clone(), has_pipe: false, on_progress: Some(&mut on_progress) };
        let totals = self.search.run_feeding(feed, running, sink, on_fault);
        if let Some(saver) = beginning.try_recv().unwrap_or(Ok(None)).map_err(io::Error::other)? {
            saver
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                .map_err(io::Error::other)?;
        }
        totals
    }

    /// What keeps the meter, and misses fields.
    fn reporter(&self) -> impl FnMut(&Totals) {
        let (mut first_record, mut fields) = (None, self.search.fields.as_ref());
        move |totals| {
            self.meter.lock().0 = *totals;
            let is_due =
                totals.bytes > 0 && first_record.get_or_insert_with(Instant::now).elapsed() >= FIELD_WAIT;
            if let Some(fields) = fields.take_if(|_| is_due) {
                let unseen = fields.unseen_wanted().chain(fields.unseen_skipped());
                unseen.for_each(|name| (self.notices)(Notice::NoField(name.into())));
            }
        }
    }
}

struct Sources {
    follower: Option<Follower>,
    listening: Vec<Listening>,
    must_stop: Arc<AtomicBool>,
    meter: Meter,
}

impl Sources {
    fn feed(mut self, evidence: &Evidence, inlet: &mut dyn Inlet) {
        let mut counted = None::<Instant>;
        while !self.must_stop.load(Ordering::Relaxed) {
            if evidence.is_stopped() {
                return;
            }
            let mut is_busy = false;
            self.listening.iter_mut().for_each(|listening| is_busy |= listening.read(inlet));
            if let Some(follower) = &mut self.follower {
                follower.look(inlet);
                is_busy |= read_until(follower, Instant::now() + BUSY, inlet);
                if counted.is_none_or(|counted| counted.elapsed() >= Duration::from_millis(500)) {
                    (self.meter.lock().1, counted) = (follower.count(), Some(Instant::now()));
                }
            }
            if !is_busy {
                inlet.rest();
                std::thread::sleep(IDLE);
            }
        }
        self.listening.iter().for_each(Listening::stop);
        self.listening.into_iter().for_each(|listening| listening.end(inlet));
        if let Some(mut follower) = self.follower {
            let (stopped, mut deadline) = (Instant::now(), Instant::now() + LAST_WAIT);
            loop {
                follower.survey(inlet);
                follower.look(inlet);
                let is_behind = read_until(&mut follower, deadline, inlet);
                if !is_behind && follower.would_lose_a_file() && stopped.elapsed() < SETTLING_WAIT {
                    std::thread::sleep(IDLE);
                    deadline = Instant::now() + LAST_WAIT;
                } else if is_behind || !follower.needs_survey() || Instant::now() >= deadline {
                    break follower.end(inlet);
                }
            }
        }
    }
}

/// Says whether there is more to read.
fn read_until(follower: &mut Follower, deadline: Instant, inlet: &mut dyn Inlet) -> bool {
    while follower.read(inlet) {
        if Instant::now() >= deadline {
            return true;
        }
    }
    false
}

/// How many files may be held open, and again how many connections: a quarter of the process's limit.
pub(crate) fn share_of_descriptors() -> usize {
    /// The least that systems usually allow.
    const USUAL: usize = 256;
    let limits = std::fs::read_to_string("/proc/self/limits").unwrap_or_default();
    let limit =
        limits.lines().find_map(|line| line.strip_prefix("Max open files")?.split_whitespace().next());
    (limit.and_then(|limit| limit.parse().ok()).unwrap_or(USUAL) / 4).clamp(2, 4096)
}
