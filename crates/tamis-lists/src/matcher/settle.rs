//! Which of the matches for one thing in the text stand: not those that have expired or are set
//! aside, that an exception of their own list cancels, or that are allowed.

use std::cmp::Ordering;

use super::found::Match;
use super::{Found, Lookup, Matcher, Remote, Store};
use crate::entry::{Exception, Overrides, Reach, Standing, Terms};
use crate::indicator::key::Key;
use crate::list::Claim;
use crate::{List, Selection};

/// An exception that matched.
struct Cancelling {
    store: u32,
    source: u32,
    key: std::ops::Range<usize>,
    overrides: Overrides,
    terms: Terms,
}

/// The stores whose matches a list that allows can silence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scope {
    All,
    /// The one in which it was compiled.
    Exact(u32),
    /// That exact part of a compact list, the filters that follow it, and whatever confirms them.
    Compact(u32),
}

impl Scope {
    fn has(self, store: u32, listed: usize) -> bool {
        match self {
            Self::All => true,
            Self::Exact(own) => store == own,
            Self::Compact(exact) => store == exact || store == exact + 1 || store as usize >= listed,
        }
    }
}

impl Matcher {
    /// Runs the lookups for one thing in the text on each list, and keeps the matches that stand.
    pub(crate) fn look_up(&self, found: &mut Found, mut lookups: impl FnMut(&mut Lookup<'_>)) {
        let start = found.matches.len();
        if self.run(false, found, &mut lookups) && !matches!(found.remote, Remote::Gathering) {
            self.settle_listed(found, start, &mut lookups);
        }
    }

    #[inline(never)]
    fn settle_listed(&self, found: &mut Found, start: usize, lookups: &mut dyn FnMut(&mut Lookup<'_>)) {
        if self.has_notes {
            self.settle(false, found, start, lookups);
        }
        let end = found.matches.len();
        if end == start || !self.run(true, found, lookups) {
            return;
        }
        if self.has_notes {
            self.settle(true, found, end, lookups);
        }
        // Each with the site that is all that it silences, if it is only popular.
        let mut silencers = Vec::new();
        for allowing in &found.matches[end..] {
            let list = self.exact_list(true, allowing).filter(|list| list.origins.has_popular_sites());
            let is_popular = |claim: &Claim| {
                list.is_some_and(|list| list.origins.conditions(*claim).terms.is_popular_site)
            };
            let is_site = list.is_some() && found.claims[allowing.claims.clone()].iter().all(is_popular);
            let scope = self.scopes[allowing.store as usize];
            if !is_site && scope == Scope::All {
                return found.truncate(start);
            }
            silencers.push((scope, is_site.then(|| found.key_of(allowing).to_vec())));
        }
        found.truncate(end);
        let is_silenced = |listed: &Match| {
            silencers.iter().any(|(scope, site)| {
                scope.has(listed.store, self.listed.len())
                    && site.as_ref().is_none_or(|site| is_site_itself(found.key_of(listed), site))
            })
        };
        let kept: Vec<_> =
            found.matches[start..].iter().filter(|listed| !is_silenced(listed)).cloned().collect();
        match kept.is_empty() {
            true => found.truncate(start),
            false => found.matches.splice(start.., kept).for_each(drop),
        }
    }

    /// Runs `lookups` on the lists to look for, or on those that allow, and says whether any matched.
    #[inline]
    pub(super) fn run(
        &self,
        allows: bool,
        found: &mut Found,
        lookups: &mut (impl FnMut(&mut Lookup<'_>) + ?Sized),
    ) -> bool {
        found.begin();
        for (index, store) in (0..).zip(if allows { &self.allowed } else { &self.listed }) {
            lookups(&mut Lookup { matcher: self, store, index, found });
        }
        found.has_new()
    }

    fn exact_list(&self, allows: bool, found: &Match) -> Option<&List> {
        let store = if allows { self.allowed.get(found.store as usize) } else { self.store(found.store) };
        store.and_then(Store::as_exact)
    }

    /// Gives each match from `start` on the claims that stand, and drops those that have none.
    pub(super) fn settle(
        &self,
        allows: bool,
        found: &mut Found,
        start: usize,
        lookups: &mut dyn FnMut(&mut Lookup<'_>),
    ) {
        let selection = if allows { self.selection.for_allowing() } else { self.selection };
        if found.is_first_only && !self.is_final(allows, &selection, &found.matches[start]) {
            found.truncate(start);
            found.is_first_only = false;
            self.run(allows, found, lookups);
            found.is_first_only = true;
        }
        let exceptions = self.exceptions(allows, &selection, &found.matches[start..]);
        let Found { matches, keys, claims, .. } = found;
        let mut kept = start;
        for at in start..matches.len() {
            let (mut found, first) = (matches[at].clone(), claims.len());
            if let Some(list) = self.exact_list(allows, &found).filter(|list| list.origins.has_notes()) {
                claims.extend(list.claims(found.origin).filter(|&claim| {
                    let note = list.origins.conditions(claim);
                    let cancels = |exception: &Cancelling| {
                        (exception.store, exception.source) == (found.store, claim.source)
                            && exception.cancels(
                                &keys[exception.key.clone()],
                                &keys[found.key.clone()],
                                &note.terms,
                            )
                    };
                    note.standing(&selection) == Standing::Entry && !exceptions.iter().any(cancels)
                }));
                if claims.len() == first {
                    continue;
                }
            }
            found.claims = first..claims.len();
            matches[kept] = found;
            kept += 1;
        }
        let first_key = matches.get(start).map(|first| first.key.start);
        matches.truncate(kept);
        if let Some(first_key) = first_key.filter(|_| kept == start) {
            keys.truncate(first_key);
        }
    }

    /// For each key, whether it is surely a hit wherever a text has it. The tables are then in the cache.
    pub(crate) fn surely_lists(&self, keys: &[&[u8]], is_asked: bool) -> Vec<bool> {
        let mut answers = vec![false; keys.len()];
        for list in self.lists() {
            let (origins, mut last) = (list.table.find_batch(keys), None);
            if !is_asked || !self.allowed.is_empty() || list.origins.has_exceptions() {
                continue;
            }
            for (answer, origin) in answers.iter_mut().zip(origins).filter(|(_, origin)| origin.is_some()) {
                let stands = || {
                    !list.origins.has_notes()
                        || origin.is_some_and(|origin| is_in_force(list, origin, &self.selection))
                };
                last.take_if(|&mut (known, _)| known != origin);
                *answer |= last.get_or_insert_with(|| (origin, stands())).1;
            }
        }
        answers
    }

    /// Whether a match stands whatever the others for the same thing are.
    fn is_final(&self, allows: bool, selection: &Selection, found: &Match) -> bool {
        self.scopes.iter().all(|&scope| scope == Scope::All)
            && !self.allowed.iter().filter_map(Store::as_exact).any(|list| list.origins.has_popular_sites())
            && self.exact_list(allows, found).is_none_or(|list| {
                !list.origins.has_exceptions() && is_in_force(list, found.origin, selection)
            })
    }

    fn exceptions(&self, allows: bool, selection: &Selection, matches: &[Match]) -> Vec<Cancelling> {
        let mut exceptions = Vec::new();
        for found in matches {
            let Some(list) = self.exact_list(allows, found).filter(|list| list.origins.has_exceptions())
            else {
                continue;
            };
            for claim in list.claims(found.origin) {
                let note = list.origins.conditions(claim);
                if let Standing::Exception(Exception { overrides, reach }) = note.standing(selection)
                    && reach != if found.is_of_parent { Reach::Name } else { Reach::Subdomains }
                {
                    let (store, source, key) = (found.store, claim.source, found.key.clone());
                    exceptions.push(Cancelling { store, source, key, overrides, terms: note.terms });
                }
            }
        }
        exceptions
    }
}

fn is_in_force(list: &List, origin: u32, selection: &Selection) -> bool {
    list.claims(origin).any(|claim| list.origins.conditions(claim).standing(selection) == Standing::Entry)
}

impl Cancelling {
    fn cancels(&self, own_key: &[u8], key: &[u8], terms: &Terms) -> bool {
        let is_in_group = [terms.group, Terms::EVERY_GROUP].contains(&self.terms.group);
        match self.overrides {
            Overrides::Rules => {
                self.terms.is_important >= terms.is_important && self.terms.spared & !terms.spared == 0
            }
            Overrides::Group => is_in_group,
            Overrides::Wider => is_in_group && compare_breadth(key, own_key) == Some(Ordering::Greater),
            Overrides::WiderOrSame => is_in_group && compare_breadth(key, own_key) >= Some(Ordering::Equal),
            Overrides::Same => is_in_group && key == own_key,
        }
    }
}

/// Which covers more, of two keys that match one thing.
fn compare_breadth(one: &[u8], other: &[u8]) -> Option<Ordering> {
    match (Key::parse(one), Key::parse(other)) {
        (Key::Domain(one), Key::Domain(other)) => Some(other.len().cmp(&one.len())),
        _ if one == other => Some(Ordering::Equal),
        (one, other) => Some(one.to_range()?.breadth().cmp(&other.to_range()?.breadth())),
    }
}

/// Whether `key` lists all of `site`, with or without its `www.`, and nothing else.
fn is_site_itself(key: &[u8], site: &[u8]) -> bool {
    fn whole_host(key: &[u8]) -> Option<&[u8]> {
        let host = match Key::parse(key) {
            Key::Domain(name) => name,
            Key::Url { expression, .. } => expression.strip_suffix(b"/")?,
            _ => return None,
        };
        Some(host.strip_prefix(b"www.").unwrap_or(host))
    }
    whole_host(key).is_some_and(|host| whole_host(site) == Some(host))
}
