//! The entries of a list that may have hits which its last edition would not have reported.

use std::collections::{HashMap, HashSet};

use chrono::{DateTime, Utc};

use super::entries::ANY_NAME;
use super::{Extent, Found, Matcher};
use crate::entry::Standing;
use crate::indicator::host::with_parents;
use crate::indicator::key::Key;
use crate::list::Keys;
use crate::{Builder, List, Result, Selection};

impl List {
    /// The entries that at `now` may have a hit which `old` would not report: those that are new, that are
    /// back from expiry, or that an exception or an allowed entry has stopped hiding, wholly or in part.
    ///
    /// They come after any `earlier` ones, with this list's exceptions and what it allows. All that `old`
    /// allows is taken to be still in force. There is no list if there is no entry.
    #[doc(hidden)]
    pub fn arrivals_since(
        &self,
        old: &Self,
        earlier: Option<&Self>,
        now: DateTime<Utc>,
    ) -> Result<Option<Self>> {
        let selection = Selection::default().as_of(Some(now));
        let (keys, mut builder) = (arrivals(self, old, selection)?, Builder::new());
        earlier.into_iter().try_for_each(|earlier| builder.add_part(earlier, |_, _| true))?;
        if !keys.is_empty() {
            builder.add_part(self, |key, claim| {
                match self.origins.conditions(claim).standing(&selection) {
                    Standing::Entry => keys.contains(key),
                    standing => standing != Standing::Void,
                }
            })?;
        }
        self.allowed().cloned().into_iter().for_each(|allowed| builder.allow(allowed));
        builder.forget_skipped();
        Ok(Some(builder.build()?).filter(|list| list.indicators().total() > 0))
    }
}

fn arrivals(new: &List, old: &List, selection: Selection) -> Result<HashSet<Vec<u8>>> {
    let matcher_of = |list: List| {
        let mut matcher = Matcher::new();
        matcher.select(selection);
        matcher.add(list);
        matcher
    };
    // What it allowed may have expired since, and then hides less than it did.
    let mut as_it_was = old.clone();
    as_it_was.allowed = old.allowed().map(List::without_expiry).transpose()?.map(Into::into);
    let (before, after) = (matcher_of(as_it_was), matcher_of(new.clone()));
    let (old_cuts, new_cuts) = (before.cuts(), after.cuts());
    let is_pattern = |cut: &&Vec<u8>| matches!(Key::parse(cut), Key::Names(_));
    // No example stands for a pattern of names, so any domain may have come out from under one.
    let have_patterns_changed = !old_cuts.iter().filter(is_pattern).eq(new_cuts.iter().filter(is_pattern));

    let (old_keys, new_keys, mut keys) =
        (Keys::new(old, selection), Keys::new(new, selection), HashSet::new());
    new.for_each_key(|key, _| {
        let is_listed = |keys: &Keys<'_>| keys.holders(key).iter().any(|(_, is_exception)| !is_exception);
        let was_hidden = || {
            !old_cuts.is_empty() && before.entry(key.into()).is_none() && after.entry(key.into()).is_some()
        };
        let may_be_freed = have_patterns_changed && matches!(Key::parse(key), Key::Domain(_));
        if is_listed(&new_keys) && (!is_listed(&old_keys) || may_be_freed || was_hidden()) {
            keys.insert(key.to_vec());
        }
    });

    let mut ask = |example: &Key<'_>| {
        for extent in [Extent::Itself, Extent::Subdomains] {
            let matches = after.find_key(example, extent, Found::default());
            if !matches.is_empty() {
                let earlier = before.find_key(example, extent, Found::default());
                keys.extend(
                    matches.keys().filter(|&key| earlier.keys().all(|old| old != key)).map(Vec::from),
                );
            }
        }
    };
    // A new cut frees something if it is an exception to what is allowed.
    let fresh = new_cuts.iter().filter(|cut| old_cuts.binary_search(cut).is_err());
    let cuts = || old_cuts.iter().chain(fresh.clone()).map(Vec::as_slice);
    for cut in cuts().map(Key::parse) {
        ask(&cut);
        let ends = cut.to_range().into_iter().flat_map(|range| [range.first, range.last]);
        ends.for_each(|end| ask(&Key::Address(end)));
    }
    if cuts().next().is_some() {
        let entries = || new.table.iter().map(|(key, _)| key);
        for_each_crossing(entries(), cuts(), &mut ask);
        for_each_crossing(cuts(), entries(), &mut ask);
    }
    Ok(keys)
}

/// A URL also matches under its host. So this visits each of `urls` as it would be at each of `hosts` there.
fn for_each_crossing<'a>(
    urls: impl Iterator<Item = &'a [u8]>,
    hosts: impl Iterator<Item = &'a [u8]>,
    visit: &mut impl FnMut(&Key<'_>),
) {
    let mut by_host = HashMap::<_, Vec<_>>::new();
    for url in urls.map(Key::parse).filter(|key| matches!(key, Key::Url { .. } | Key::Pattern { .. })) {
        by_host.entry(url.host().unwrap_or_default()).or_default().push(url);
    }
    let mut seen = HashSet::new();
    for host in hosts.filter_map(|key| Key::parse(key).host()).filter(|_| !by_host.is_empty()) {
        for (parent, urls) in with_parents(host).filter_map(|parent| by_host.get_key_value(parent)) {
            if !seen.insert((host, parent)) {
                continue;
            }
            let labels = &host[..host.len() - parent.len()];
            for (url, top) in urls.iter().flat_map(|url| [(url, &b""[..]), (url, ANY_NAME)]) {
                match *url {
                    Key::Url { expression, ignores_case } => {
                        visit(&Key::Url { expression: &[top, labels, expression].concat(), ignores_case })
                    }
                    Key::Pattern { text, ignores_case } => {
                        visit(&Key::Pattern { text: &[top, labels, text].concat(), ignores_case })
                    }
                    _ => {}
                }
            }
        }
    }
}
