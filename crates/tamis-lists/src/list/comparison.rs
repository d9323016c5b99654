//! Comparing two editions of a compiled list, source by source.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, RandomState};

use super::List;
use crate::entry::Standing;
use crate::indicator::key::Key;
use crate::{Difference, Selection};

/// What became of the sources of one name between two editions of a list.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Revision {
    /// Their distinct entries that are now in force.
    pub entries: u64,
    /// The entries and exceptions that came into force or left it, in order.
    pub differences: Vec<Difference>,
}

/// Finds a list's keys, its ranges among them.
pub(crate) struct Keys<'a> {
    list: &'a List,
    ranges: HashMap<Vec<u8>, u32>,
    selection: Selection,
}

impl<'a> Keys<'a> {
    pub(crate) fn new(list: &'a List, selection: Selection) -> Self {
        let ranges = list.ranges.iter().map(|(range, origin)| (Key::Range(range).to_bytes(), origin));
        Self { list, ranges: ranges.collect(), selection }
    }

    /// Each source for which `key` is in force, with whether it is an exception there.
    pub(crate) fn holders(&self, key: &[u8]) -> Vec<(&'a str, bool)> {
        let (list, origin) = (self.list, self.list.table.find(key).or_else(|| self.ranges.get(key).copied()));
        let standing = |claim| match list.origins.conditions(claim).standing(&self.selection) {
            Standing::Void => None,
            standing => Some((list.name_of(claim), standing != Standing::Entry)),
        };
        let mut holders: Vec<_> =
            origin.into_iter().flat_map(|origin| list.claims(origin)).filter_map(standing).collect();
        holders.sort_unstable();
        holders.dedup();
        holders
    }
}

impl List {
    /// How many distinct things it holds: entries, exceptions and what is set aside.
    #[doc(hidden)]
    pub fn size(&self) -> u64 {
        (self.table.iter().count() + self.ranges.iter().count()) as u64
    }

    /// Whether it says all that `other` does and no more, whatever their seeds.
    #[doc(hidden)]
    pub fn says_the_same_as(&self, other: &Self) -> bool {
        let hasher = RandomState::new();
        let sum = |list: &Self| {
            let mut sum = 0u64;
            list.for_each_key(|key, origin| {
                let said =
                    |claim: super::Claim| hasher.hash_one((key, claim.source, list.origins.note(claim)));
                sum = list.claims(origin).map(said).fold(sum, u64::wrapping_add);
            });
            sum
        };
        let allows_the_same = match (self.allowed(), other.allowed()) {
            (Some(one), Some(other)) => one.says_the_same_as(other),
            (one, other) => one.is_none() && other.is_none(),
        };
        self.sources == other.sources && allows_the_same && sum(self) == sum(other)
    }

    /// What has become of each source of either list since `old`, by name. Those that allow are among them.
    #[doc(hidden)]
    pub fn revisions_since(&self, old: &Self, selection: Selection) -> BTreeMap<String, Revision> {
        let mut revisions = BTreeMap::new();
        for (list, other, is_new) in [(self, old, true), (old, self, false)] {
            tally(list, Some(other), is_new, selection, &mut revisions);
            if let Some(allowed) = list.allowed() {
                tally(allowed, other.allowed(), is_new, selection.for_allowing(), &mut revisions);
            }
        }
        revisions.values_mut().for_each(|revision| revision.differences.sort_unstable());
        revisions.into_iter().map(|(name, revision)| (name.into(), revision)).collect()
    }
}

fn tally<'a>(
    list: &'a List,
    other: Option<&List>,
    is_new: bool,
    selection: Selection,
    revisions: &mut BTreeMap<&'a str, Revision>,
) {
    let (own, other) = (Keys::new(list, selection), other.map(|other| Keys::new(other, selection)));
    list.for_each_key(|key, _| {
        let others = other.as_ref().map(|other| other.holders(key)).unwrap_or_default();
        for (name, is_exception) in own.holders(key) {
            let revision = revisions.entry(name).or_default();
            revision.entries += u64::from(is_new && !is_exception);
            if !others.contains(&(name, is_exception)) {
                revision.differences.push(Difference::of(key, is_exception, is_new));
            }
        }
    });
}
