//! Settling possible hits against a list that is held elsewhere, many at a time.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::sync::Arc;

use super::{Found, Matcher, Store};
use crate::IndicatorType;
use crate::indicator::key::Key;

/// A full list out of reach of a single lookup, such as one on a server.
pub trait Authority: Debug + Send + Sync {
    /// Passes each entry to `List::holders`, wherever the list is. An
    /// answer is `None` if no list holds the entry, or else any number that [`Self::names`] knows.
    ///
    /// If there are no answers to be had, it gives `None` and the hits stay possible.
    fn ask(&self, entries: &[&[u8]]) -> Option<Vec<Option<u32>>>;

    /// The names of the lists that an answer stands for.
    fn names(&self, answer: u32) -> Vec<&str>;

    /// Hears that its list is not the one from which a filter was made, so that the hits that it
    /// does not hold stay possible.
    fn is_another_edition(&self) {}
}

/// What a lookup knows of the authorities.
#[derive(Clone, Debug, Default)]
pub(crate) enum Remote {
    #[default]
    None,
    /// They have yet to be asked, so every match is kept, allowed or not.
    Gathering,
    Answered(Arc<Answers>),
}

#[derive(Debug)]
pub(crate) struct Answers {
    /// In order.
    entries: Vec<Vec<u8>>,
    /// What each authority said of each entry, if it answered.
    replies: Vec<Option<Vec<Option<u32>>>>,
    /// The listed stores whose own edition some authority has.
    covered: Vec<usize>,
}

impl Answers {
    /// What each authority said of `entry`.
    pub(super) fn of(&self, entry: &[u8]) -> impl Iterator<Item = Option<u32>> {
        let place = self.entries.binary_search_by(|asked| asked[..].cmp(entry)).ok();
        self.replies.iter().map(move |reply| reply.as_ref()?[place?])
    }

    pub(super) fn covers(&self, store: usize) -> bool {
        self.covered.contains(&store)
    }
}

impl Matcher {
    pub(crate) fn has_authority(&self) -> bool {
        !self.authorities.is_empty()
    }

    /// Asks each authority, once, about the possible hits among `gathered`.
    pub(crate) fn ask(&self, gathered: &Found) -> Remote {
        let possible = gathered.matches.iter().zip(gathered.keys()).filter(|(found, key)| {
            self.listed[found.store as usize].as_exact().is_none()
                && Key::parse(key).indicator_type() != IndicatorType::Range
        });
        let (stores, mut entries): (BTreeSet<_>, Vec<_>) =
            possible.map(|(found, key)| (found.store as usize, key)).unzip();
        // The edition is asked for each time, since a server's list can be replaced at any moment.
        let edition = |&store: &usize| match &self.listed[store] {
            Store::Compact(list) => Some((store, list.edition()?)),
            _ => None,
        };
        let editions: Vec<_> = stores.iter().filter_map(edition).collect();
        entries.extend(editions.iter().map(|(_, edition)| &edition[..]));
        entries.sort_unstable();
        entries.dedup();
        let reply_of = |authority: &Arc<dyn Authority>| match entries.len() {
            0 => Some(Vec::new()),
            asked => authority.ask(&entries).filter(|reply| reply.len() == asked),
        };
        let replies = self.authorities.iter().map(reply_of).collect();
        let mut answers =
            Answers { entries: entries.into_iter().map(Vec::from).collect(), replies, covered: Vec::new() };
        let held = editions.iter().filter(|(_, edition)| answers.of(edition).any(|answer| answer.is_some()));
        answers.covered = held.map(|&(store, _)| store).collect();
        if answers.replies.iter().all(Option::is_some)
            && stores.iter().any(|&store| !answers.covers(store) && !self.is_covered(store))
        {
            self.authorities.iter().for_each(|authority| authority.is_another_edition());
        }
        Remote::Answered(Arc::new(answers))
    }
}
