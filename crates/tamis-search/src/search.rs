//! Setting up a search, and handing its results to the sink.

use std::collections::HashMap;
use std::io;
use std::num::NonZero;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use tamis_input::Error;
use tamis_input::evidence::{Evidence, Options, Receiver};
use tamis_lists::{LiveMatcher, Matcher};

use crate::inlet::Inlet;
use crate::workers::{Event, Plan, Pool};
use crate::{Bounds, Detail, Fields, Records, Sink, Source};

/// Archives within archives are read by calls within calls.
pub(crate) const STACK: usize = 16 << 20;
const TICK: Duration = Duration::from_millis(200);

/// A matcher, and how to scan with it. It can be run any number of times.
#[derive(Clone)]
pub struct Search {
    pub(crate) matcher: Arc<Matcher>,
    pub(crate) options: Options,
    threads: usize,
    pub(crate) is_inverted: bool,
    pub(crate) bounds: Bounds,
    pub(crate) fields: Option<Arc<Fields>>,
    interruption: Option<Arc<AtomicBool>>,
}

tamis::brief_debug!(Search: threads, is_inverted);

/// What differs between a search that is [live](crate::live) and one that is not.
pub(crate) struct Running<'a> {
    pub(crate) matcher: LiveMatcher,
    pub(crate) has_pipe: bool,
    /// Called after each tick of the sink, which has none without it. A break ends the search.
    pub(crate) on_progress: Option<OnProgress<'a>>,
}

type OnProgress<'a> = &'a mut dyn FnMut(&Totals) -> ControlFlow<()>;

/// What a search went through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Totals {
    /// The files and members that have records.
    pub sources: u64,
    /// The bytes of the records, unpacked.
    pub bytes: u64,
    /// Those of them that an [index](crate::index) made it needless to read.
    pub bytes_passed_over: u64,
    /// The records, without lines that are not [counted](Options::counts_lines).
    pub records: u64,
    /// Those that were given to the sink.
    pub records_found: u64,
    /// The things that could not be read. Unless there are none, finding nothing proves nothing.
    pub faults: u64,
    /// The threads that scanned.
    pub threads: usize,
}

impl Search {
    /// A search on all cores for the records that hold a hit.
    pub fn new(matcher: impl Into<Arc<Matcher>>) -> Self {
        Self {
            matcher: matcher.into(),
            options: Options::default(),
            threads: 0,
            is_inverted: false,
            bounds: Bounds::default(),
            fields: None,
            interruption: None,
        }
    }

    /// Sets how evidence is read.
    pub fn with_options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// Sets the number of threads, where 0 is one for each core. The results do not depend on it.
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Finds the records that hold no hit, if `is_inverted`.
    pub fn inverted(self, is_inverted: bool) -> Self {
        Self { is_inverted, ..self }
    }

    /// Gives only the records whose times are within `bounds`, and those that have none.
    pub fn within(self, bounds: Bounds) -> Self {
        Self { bounds, ..self }
    }

    /// Counts only the hits in `fields`. Ask those afterwards whether every name was met.
    pub fn in_fields(self, fields: Arc<Fields>) -> Self {
        Self { fields: Some(fields), ..self }
    }

    /// Makes a run fail as [interrupted](io::ErrorKind::Interrupted) within a fifth of a second of `flag` being set.
    pub fn interrupted_by(self, flag: Arc<AtomicBool>) -> Self {
        Self { interruption: Some(flag), ..self }
    }

    pub(crate) fn check_is_wanted(&self) -> io::Result<()> {
        match self.interruption.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed)) {
            true => Err(io::ErrorKind::Interrupted.into()),
            false => Ok(()),
        }
    }

    pub(crate) fn threads(&self) -> usize {
        NonZero::new(self.threads).or_else(|| thread::available_parallelism().ok()).map_or(1, NonZero::get)
    }

    /// What it looks for.
    pub fn matcher(&self) -> &Matcher {
        &self.matcher
    }

    /// Whether a record cannot be judged without its table's header.
    pub(crate) fn needs_headings(&self) -> bool {
        !self.bounds.is_everything() || self.fields.is_some()
    }

    /// Reads `paths` only until every name of its fields has been met, which a hunt may not have done.
    ///
    /// # Errors
    /// If a thread cannot be started.
    #[doc(hidden)]
    pub fn look_for_fields(&self, paths: &[PathBuf]) -> io::Result<()> {
        let Some(fields) = self.fields.as_ref().filter(|fields| !fields.are_all_seen()) else {
            return Ok(());
        };
        let search = Self { matcher: Arc::default(), is_inverted: false, ..self.clone() };
        search.run(paths, &mut UntilSeen(fields), drop).map(drop)
    }

    /// Scans files, folders and `-` for standard input. `on_fault` hears, in order, of all that cannot be read.
    ///
    /// # Errors
    /// If the sink fails or needs hits of an inverted search, or a thread cannot be started.
    pub fn run(
        &self,
        paths: impl IntoIterator<Item = impl Into<PathBuf>>,
        sink: &mut impl Sink,
        on_fault: impl FnMut(Error),
    ) -> io::Result<Totals> {
        let paths: Vec<PathBuf> = paths.into_iter().map(Into::into).collect();
        let has_pipe = paths.iter().any(|path| tamis_input::is_pipe(path));
        self.run_reading(move |evidence, receiver| evidence.read(&paths, receiver), has_pipe, sink, on_fault)
    }

    /// As [`Self::run`], for a stream that is read as a file of that `name` would be.
    ///
    /// # Errors
    /// As for [`Self::run`].
    pub fn run_stream(
        &self,
        name: &str,
        stream: impl io::Read + Send + 'static,
        sink: &mut impl Sink,
        on_fault: impl FnMut(Error),
    ) -> io::Result<Totals> {
        let name = name.to_owned();
        self.run_reading(
            move |evidence, receiver| evidence.read_stream(&name, stream, receiver),
            true,
            sink,
            on_fault,
        )
    }

    pub(crate) fn run_reading(
        &self,
        read: impl FnOnce(&Arc<Evidence>, &mut dyn Receiver) + Send + 'static,
        has_pipe: bool,
        sink: &mut impl Sink,
        on_fault: impl FnMut(Error),
    ) -> io::Result<Totals> {
        let running =
            Running { matcher: LiveMatcher::new(self.matcher.clone()), has_pipe, on_progress: None };
        self.run_feeding(move |evidence, inlet| read(evidence, inlet), running, sink, on_fault)
    }

    pub(crate) fn run_feeding(
        &self,
        feed: impl FnOnce(&Arc<Evidence>, &mut dyn Inlet) + Send + 'static,
        Running { matcher, has_pipe, on_progress }: Running<'_>,
        sink: &mut impl Sink,
        on_fault: impl FnMut(Error),
    ) -> io::Result<Totals> {
        let mut options = with_captures(self.options.clone());
        // A first block is told by the number of its first line.
        options.counts_lines |= self.needs_headings();
        if sink.detail() == Detail::Blocks {
            if self.is_inverted {
                return Err(io::Error::other("this sink needs hits, and an inverted search has none"));
            }
            options.counts_lines = true;
        }
        let (counts_lines, evidence) = (options.counts_lines, Evidence::new(options));
        let plan = Plan {
            matcher,
            is_live: on_progress.is_some(),
            counts_lines,
            needs_headings: self.needs_headings() || sink.detail() == Detail::Blocks,
            fields: self.fields.clone(),
            evidence: evidence.clone(),
            pager: Box::new(sink.pager()),
            detail: sink.detail(),
            is_inverted: self.is_inverted,
            bounds: Some(self.bounds.clone()).filter(|bounds| !bounds.is_everything()),
            threads: self.threads(),
        };
        let pool = Arc::new(Pool::new(plan, Box::new(move |inlet| feed(&evidence, inlet))));
        let start = |_| {
            let pool = pool.clone();
            thread::Builder::new().stack_size(STACK).spawn(move || pool.work())
        };
        let workers = (0..pool.plan.threads).map(start).collect::<io::Result<Vec<_>>>();
        let workers = workers.map_err(|error| {
            pool.stop();
            io::Error::other(format!("cannot start a thread; ask for fewer: {error}"))
        })?;
        let totals = deliver(self, &pool, sink, on_fault, on_progress);
        pool.stop();
        // Waiting lets them remove their temporary files, but one may wait on a pipe for ever.
        if !has_pipe {
            workers.into_iter().for_each(|worker| drop(worker.join()));
        }
        totals
    }
}

#[cfg_attr(not(feature = "captures"), expect(unused_mut))]
pub(crate) fn with_captures(mut options: Options) -> Options {
    #[cfg(feature = "captures")]
    options.capture_reader.get_or_insert(crate::capture::read);
    options
}

fn deliver<S: Sink>(
    search: &Search,
    pool: &Pool<S::Page>,
    sink: &mut S,
    mut on_fault: impl FnMut(Error),
    mut on_progress: Option<OnProgress<'_>>,
) -> io::Result<Totals> {
    let mut totals = Totals { threads: pool.plan.threads, ..Totals::default() };
    // A mail's attachments end before it does.
    let (mut found_in, mut mark) = (HashMap::new(), None);
    let with_amounts = |totals| Totals {
        bytes: pool.bytes.load(Ordering::Relaxed),
        records: pool.records.load(Ordering::Relaxed),
        ..totals
    };
    let patience = if pool.plan.is_live || search.interruption.is_some() { TICK } else { Duration::MAX };
    'search: while let Some(events) = pool.take(patience)? {
        search.check_is_wanted()?;
        for event in events {
            let flow = match event {
                Event::Page(source, page, found) => {
                    totals.records_found += found;
                    *found_in.entry(Arc::as_ptr(&source)).or_default() += found;
                    sink.page(&source, page)?
                }
                Event::End(source) => {
                    totals.sources += 1;
                    sink.end(&source, found_in.remove(&Arc::as_ptr(&source)).unwrap_or(0))?
                }
                Event::Fault(_, error) => {
                    totals.faults += 1;
                    sink.fault(&error);
                    on_fault(error);
                    ControlFlow::Continue(())
                }
                Event::Mark(reached) => {
                    mark = Some(reached);
                    ControlFlow::Continue(())
                }
            };
            if flow.is_break() {
                break 'search;
            }
        }
        if let Some(on_progress) = &mut on_progress {
            if sink.tick()?.is_break() || on_progress(&with_amounts(totals)).is_break() {
                break;
            }
            mark.take_if(|_| !sink.is_behind()).into_iter().for_each(|reached| reached());
        }
    }
    if pool.plan.is_live {
        sink.finish()?;
        mark.filter(|_| !sink.is_behind()).into_iter().for_each(|reached| reached());
    }
    Ok(with_amounts(totals))
}

struct UntilSeen<'a>(&'a Fields);

impl Sink for UntilSeen<'_> {
    type Page = ();

    fn detail(&self) -> Detail {
        Detail::Blocks
    }

    fn pager(&self) -> impl Fn(&mut Records<'_>) + Send + Sync + 'static {
        |_| {}
    }

    fn page(&mut self, _: &Source, (): ()) -> io::Result<ControlFlow<()>> {
        Ok(if self.0.are_all_seen() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }
}
