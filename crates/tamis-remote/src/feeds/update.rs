//! One update of one list: every feed refreshed, their copies compiled, and what is new in the result.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fs, io, thread};

use chrono::{DateTime, Utc};
use tamis::file::Stored;
use tamis_lists::{Builder, Label, List, Revision, Selection};

use super::config::{Feed, Feeds};
use super::refresh::{Outcome, Refresh};
use super::store::Store;
use crate::{Error, Result};

const FEEDS_AT_ONCE: usize = 4;
/// As on a main thread, since documents nest deeply.
const STACK: usize = 8 << 20;

/// An update whose list is ready to be written. No other update of that list starts until it is dropped.
pub struct Update {
    store: Store,
    old: List,
    new: Option<List>,
    is_changed: bool,
    now: DateTime<Utc>,
    feeds: Vec<Outcome>,
    dropped: Vec<(String, Revision)>,
}

tamis::brief_debug!(Update: is_changed);

impl Update {
    /// Refreshes the copies that are kept beside `list`, and compiles them. `list` itself is only read.
    /// A feed that looks damaged is taken only if `accepts` its name.
    pub fn run(feeds: &Feeds, list: impl AsRef<Path>, accepts: impl Fn(&str) -> bool + Sync) -> Result<Self> {
        let (path, store) = (list.as_ref(), Store::open(list.as_ref())?);
        let refused = |cause: tamis_lists::Error| Error::of_file(path, cause);
        let loaded = List::load(path).ok();
        let (has_old, old) =
            (loaded.is_some(), loaded.map_or_else(|| Builder::new().build(), Ok).map_err(refused)?);
        let refreshed = at_once(&feeds.0, |feed| Refresh::new(feed, &store, &old).run(accepts(&feed.name)));
        store.sweep(feeds.names());

        let now = super::now();
        let (mut outcomes, copies): (Vec<_>, Vec<_>) = refreshed.into_iter().unzip();
        let new = compile(&feeds.0, &outcomes, copies, now).map_err(refused)?;
        let selection = Selection::default().as_of(Some(now));
        let mut revisions = new.as_ref().map(|new| new.revisions_since(&old, selection)).unwrap_or_default();
        for outcome in &mut outcomes {
            let revision = revisions.remove(&outcome.name).unwrap_or_default();
            (outcome.entries, outcome.differences) = (revision.entries, revision.differences);
        }
        let is_changed = new.as_ref().is_some_and(|new| !has_old || !new.says_the_same_as(&old));
        Ok(Self { store, old, new, is_changed, now, feeds: outcomes, dropped: Vec::from_iter(revisions) })
    }

    /// What became of each feed, in the order of their file.
    pub fn feeds(&self) -> &[Outcome] {
        &self.feeds
    }

    /// The sources of the old list that are no longer among the feeds, and what goes with them.
    pub fn dropped(&self) -> &[(String, Revision)] {
        &self.dropped
    }

    /// The new list. There is none if no feed to look for has a copy.
    pub fn list(&self) -> Option<&List> {
        self.new.as_ref()
    }

    /// The new list, unless the file already says the same.
    pub fn changed_list(&self) -> Option<&List> {
        self.list().filter(|_| self.is_changed)
    }

    /// Whether a list with entries is being replaced, which a scan may be using.
    #[doc(hidden)]
    pub fn replaces_a_list(&self) -> bool {
        self.is_changed && self.old.size() > 0
    }

    /// Adds the [arrivals](List::arrivals_since) to a list of what is still to be hunted, and gives its
    /// path if it has any. Call it before the new list is written, so that a kill loses none.
    ///
    /// Its entries were each in force once, so open it as of a time before any expiry.
    #[doc(hidden)]
    pub fn note_unhunted(&self) -> Result<Option<PathBuf>> {
        let path = self.store.unhunted();
        let Some(new) = self.changed_list() else { return Ok(path.exists().then_some(path)) };
        let refused = |cause: tamis_lists::Error| Error::of_file(&path, cause);
        let arrivals = match path.exists().then(|| List::load(&path)).transpose() {
            Ok(earlier) => new.arrivals_since(&self.old, earlier.as_ref(), self.now),
            // It could have held any of them.
            Err(_) => Builder::new().build().and_then(|nothing| new.arrivals_since(&nothing, None, self.now)),
        };
        let Some(arrivals) = arrivals.map_err(refused)? else { return Ok(None) };
        arrivals.save(&path).map_err(|cause| Error::of_file(&path, cause))?;
        Ok(Some(path))
    }

    /// Forgets what was still to be hunted, once all of its hits have been delivered.
    #[doc(hidden)]
    pub fn mark_hunted(&self) -> Result<()> {
        let path = self.store.unhunted();
        match fs::remove_file(&path) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(Error::of_file(&path, cause)),
            _ => Ok(()),
        }
    }
}

fn at_once<T: Send>(feeds: &[Feed], refresh: impl Fn(&Feed) -> T + Sync) -> Vec<T> {
    let mut results: Vec<_> = feeds.iter().map(|_| None).collect();
    let waiting = Mutex::new(feeds.iter().zip(&mut results));
    let work = || {
        while let Some((feed, result)) = waiting.lock().ok().and_then(|mut waiting| waiting.next()) {
            *result = Some(refresh(feed));
        }
    };
    thread::scope(|scope| {
        // Those that cannot be started leave their share to this one.
        (1..FEEDS_AT_ONCE.min(feeds.len()))
            .for_each(|_| _ = thread::Builder::new().stack_size(STACK).spawn_scoped(scope, work));
        work();
    });
    results.into_iter().flatten().collect()
}

fn compile(
    feeds: &[Feed],
    outcomes: &[Outcome],
    copies: Vec<Option<List>>,
    now: DateTime<Utc>,
) -> tamis_lists::Result<Option<List>> {
    let (mut listed, mut allowed) = (None::<Builder>, None::<Builder>);
    for ((feed, outcome), copy) in feeds.iter().zip(outcomes).zip(copies) {
        let Some(copy) = copy else { continue };
        let mut label = Label::new(&feed.name);
        (label.confidence, label.tags) = (feed.confidence, feed.tags.clone());
        label.expires = outcome.checked.zip(feed.expire).map(|(checked, expire)| checked + expire);
        // So the next update can tell what has stopped being allowed since this one.
        label.drops_expired_by = feed.allows.then_some(now);
        if feed.allows { &mut allowed } else { &mut listed }.get_or_insert_default().add_as(&copy, &label)?;
    }
    let Some(mut listed) = listed else { return Ok(None) };
    allowed.map(Builder::build).transpose()?.into_iter().for_each(|allowed| listed.allow(allowed));
    listed.build().map(Some)
}
