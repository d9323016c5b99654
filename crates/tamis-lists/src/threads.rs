//! Sharing the compiling of a large list between threads.

use std::num::NonZero;
use std::sync::{Mutex, PoisonError};
use std::thread;

/// Fewer entries do not repay a thread.
const FEWEST: usize = 1 << 15;

/// How many threads are worth giving to so many entries.
pub(crate) fn for_entries(entries: usize) -> usize {
    match entries / FEWEST {
        0 | 1 => 1,
        most => thread::available_parallelism().map_or(1, NonZero::get).min(most),
    }
}

pub(crate) type Job<'a> = Box<dyn FnOnce() + Send + 'a>;

/// Runs all `jobs` on this thread and on as many more, up to `threads` in all, as can be started.
pub(crate) fn run(threads: usize, jobs: Vec<Job<'_>>) {
    let (threads, jobs) = (threads.min(jobs.len()), Mutex::new(jobs.into_iter()));
    let next = || jobs.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work = || std::iter::from_fn(next).for_each(|job| job());
    thread::scope(|scope| {
        (1..threads).for_each(|_| drop(thread::Builder::new().spawn_scoped(scope, work)));
        work();
    });
}
