//! What counts as listed: the lookups behind both checking and scanning.

mod arrivals;
mod authority;
mod clues;
mod entries;
mod found;
mod live;
mod lookup;
mod patterns;
mod settle;
mod store;
mod stored;
pub(crate) mod walk;

pub use authority::Authority;
pub(crate) use authority::Remote;
pub use clues::{Clue, Clues};
pub use entries::Entry;
pub(crate) use entries::Extent;
pub(crate) use found::Found;
pub use found::{Certainty, Hit, KeptHit};
pub use live::LiveMatcher;
pub(crate) use lookup::Lookup;
pub(crate) use store::Store;

use std::net::IpAddr;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use tamis::filter::foreign::Dcso;

use crate::indicator::Indicator;
use crate::indicator::host::Host;
use crate::indicator::key::Key;
use crate::list::Badge;
use crate::scan::{Prefilter, indices, pass_filters, pass_gates};
use crate::{CompactList, List, Scanner, Selection};
use settle::Scope;
use walk::{Ending, Wanted};

/// Lists to look for, and lists of what never to report. Threads can share one.
#[derive(Default)]
pub struct Matcher {
    pub(crate) listed: Vec<Store>,
    allowed: Vec<Store>,
    /// One for each of those that allow.
    scopes: Vec<Scope>,
    confirming: Vec<Store>,
    authorities: Vec<Arc<dyn Authority>>,
    confirmations: AtomicU64,
    /// For each listed store, whether the confirming ones have all that it holds.
    covered: OnceLock<Vec<bool>>,
    selection: Selection,
    /// Whether any list has notes, without which every match stands.
    has_notes: bool,
    pub(crate) takes_any: bool,
    pub(crate) prefilter: Prefilter,
}

tamis::brief_debug!(Matcher: has_notes, takes_any);

impl Matcher {
    /// A matcher with no list.
    pub fn new() -> Self {
        Self::default()
    }

    /// A matcher for which every indicator is a hit, and its own entry. A URL or a mail address gives
    /// its host as well.
    ///
    /// ```
    /// let matcher = tamis_lists::Matcher::for_any_indicator();
    /// let hits = matcher.scanner().hits(b"see hxxp://Bad[.]example/a, not index.html");
    /// assert_eq!(hits.map(|hit| hit.indicator).collect::<Vec<_>>(), ["bad.example/a", "bad.example"]);
    /// ```
    pub fn for_any_indicator() -> Self {
        let mut matcher = Self { takes_any: true, ..Self::default() };
        matcher.add_store(Store::Everything(Default::default()));
        matcher
    }

    /// Sets which entries count, in the lists that it has and in those to come.
    pub fn select(&mut self, selection: Selection) {
        (self.selection, self.prefilter) = (selection, Prefilter::default());
        self.listed.iter().for_each(|store| self.prefilter.add(store, &selection));
    }

    /// Looks for the indicators of `list` too, but for what it [allows](List::allowed) itself.
    pub fn add(&mut self, list: List) {
        self.add_exact(list, Scope::Exact);
    }

    fn add_exact(&mut self, list: List, scope: fn(u32) -> Scope) {
        if let Some(allowed) = list.allowed() {
            self.has_notes = true;
            self.allowed.push(Store::Exact(Box::new(allowed.clone())));
            self.scopes.push(scope(self.listed.len() as u32));
        }
        self.add_store(Store::Exact(Box::new(list)));
    }

    /// Looks for what a compact list may hold. Its hits, but for ranges, are only possible.
    pub fn add_compact(&mut self, mut list: CompactList) {
        if let Some(exact) = list.exact.take() {
            self.add_exact(exact, Scope::Compact);
        }
        self.add_store(Store::Compact(Box::new(list)));
    }

    /// Looks for what a DCSO filter may hold. Its hits are only possible, and are named `name`.
    pub fn add_dcso(&mut self, name: &str, filter: Dcso) {
        self.add_store(Store::Dcso { name: name.into(), filter });
    }

    pub(crate) fn add_store(&mut self, store: Store) {
        self.has_notes |= store.as_exact().is_some_and(|list| list.origins.has_notes());
        self.prefilter.add(&store, &self.selection);
        self.listed.push(store);
        self.covered.take();
    }

    /// Never reports a host, URL, address or hash that `list` matches. If it is a ranking or a
    /// warninglist, a site in it silences only an entry for that site itself.
    pub fn allow(&mut self, list: List) {
        self.has_notes |= list.origins.has_notes();
        self.allowed.push(Store::Exact(Box::new(list)));
        self.scopes.push(Scope::All);
    }

    /// Settles each possible hit against `list`: it becomes certain if some such list holds its
    /// entry. If none does it is dropped, provided that they are those from which its filter was made.
    pub fn confirm_with(&mut self, list: List) {
        self.has_notes |= list.origins.has_notes();
        self.confirming.push(Store::Exact(Box::new(list)));
        self.covered.take();
    }

    /// Whether the confirming lists have all that the `index`th listed store holds.
    pub(crate) fn is_covered(&self, index: usize) -> bool {
        let cover = || {
            let lists: Vec<_> = self.confirming.iter().filter_map(Store::as_exact).collect();
            self.listed.iter().map(|store| !lists.is_empty() && store.is_covered_by(&lists)).collect()
        };
        self.covered.get_or_init(cover)[index]
    }

    /// As [`Self::confirm_with`], for a list that is held elsewhere. It is asked once for each
    /// text that is scanned and each batch that is checked.
    pub fn confirm_with_authority(&mut self, authority: Arc<dyn Authority>) {
        self.authorities.push(authority);
    }

    /// The exact lists that it looks for.
    pub fn lists(&self) -> impl Iterator<Item = &List> {
        self.listed.iter().filter_map(Store::as_exact)
    }

    /// How many possible hits have been settled so far, either way.
    pub fn confirmations(&self) -> u64 {
        self.confirmations.load(Ordering::Relaxed)
    }

    /// Matches number the listed stores, then the confirming ones, then the authorities.
    fn store(&self, index: u32) -> Option<&Store> {
        let index = index as usize;
        self.listed.get(index).or_else(|| self.confirming.get(index - self.listed.len()))
    }

    /// A scanner over these lists. It holds the buffers of one thread, so keep it between calls.
    pub fn scanner(&self) -> Scanner<'_> {
        Scanner::new(self)
    }

    /// Whether `text` is one indicator, in any spelling, that the lists match.
    pub fn is_listed(&self, text: &[u8]) -> bool {
        self.is_listed_given(text, self.ask_about(&[text]))
    }

    /// As [`Self::is_listed`] for each text, with one question to each authority.
    pub fn is_listed_batch(&self, texts: &[&[u8]]) -> impl Iterator<Item = bool> {
        let remote = self.ask_about(texts);
        texts.iter().map(move |text| self.is_listed_given(text, remote.clone()))
    }

    /// Every entry that matches `text`, read as one indicator. Text that is none has no hit.
    pub fn check(&self, text: &[u8]) -> Vec<Hit<'_>> {
        self.check_given(text, self.ask_about(&[text]))
    }

    /// As [`Self::check`] for each text, with one question to each authority.
    pub fn check_batch<'a>(&'a self, texts: &[&[u8]]) -> impl Iterator<Item = Vec<Hit<'a>>> {
        let remote = self.ask_about(texts);
        texts.iter().map(move |text| self.check_given(text, remote.clone()))
    }

    fn is_listed_given(&self, text: &[u8], remote: Remote) -> bool {
        !self.find(text, Found::first_only().given(remote)).is_empty()
    }

    fn check_given(&self, text: &[u8], remote: Remote) -> Vec<Hit<'_>> {
        self.find(text, Found::default().given(remote)).into_hits(self, text).collect()
    }

    fn ask_about(&self, texts: &[&[u8]]) -> Remote {
        if !self.has_authority() {
            return Remote::None;
        }
        let gathering = Found::default().given(Remote::Gathering);
        self.ask(&texts.iter().fold(gathering, |found, text| self.find(text, found)))
    }

    /// The matches of every reading of `text`.
    pub(crate) fn find_all(&self, text: &[u8]) -> Found {
        self.find(text, Found::default().given(Remote::Gathering))
    }

    /// What [`Self::check`] gives for the text of `address`, with empty spans, and much faster.
    #[inline]
    #[doc(hidden)]
    pub fn check_address(&self, address: IpAddr) -> Vec<Hit<'_>> {
        let address = address.to_canonical();
        let may_be_in_range = match address {
            IpAddr::V4(address) => self.prefilter.passes_network(address.to_bits()),
            IpAddr::V6(_) => true,
        };
        if may_be_in_range || self.listed.iter().any(|store| store.passes_address(address)) {
            return self.find_address(address);
        }
        Vec::new()
    }

    /// For each IPv4 address, as its bits, whether it may be listed. This turns most away, several
    /// times faster than [`Self::check_address`] does.
    #[doc(hidden)]
    pub fn screen_ipv4(&self, addresses: &[u32]) -> Vec<bool> {
        let mut near = Vec::new();
        self.prefilter.near_networks(addresses, &mut near);
        let (badges, mut answers) =
            (Vec::from_iter(addresses.iter().map(|&address| Badge::of_ipv4(address))), Vec::new());
        pass_gates(self, |gates| &gates.ipv4, &badges, false, &mut answers);
        let (places, admitted): (Vec<_>, Vec<_>) = indices(&answers).map(|at| (at, addresses[at])).unzip();
        places.into_iter().zip(pass_filters(self, &admitted)).for_each(|(at, passes)| answers[at] = passes);
        for at in near.into_iter().map(|at| at as usize) {
            answers[at] |= self.prefilter.passes_network(addresses[at]);
        }
        answers
    }

    /// Whether a list given to [`Self::allow`] matches `address`.
    #[doc(hidden)]
    pub fn allows_address(&self, address: IpAddr) -> bool {
        let (mut found, host) = (Found::first_only(), Host::Address(address.to_canonical()));
        let mut lookups = |lookup: &mut Lookup<'_>| look_up_whole_url(lookup, &host, b"/", b"", 0..0);
        if self.run(true, &mut found, &mut lookups) {
            self.settle(true, &mut found, 0, &mut lookups);
        }
        !found.is_empty()
    }

    fn find_address(&self, address: IpAddr) -> Vec<Hit<'_>> {
        let mut found = Found::default();
        self.look_up(&mut found, |lookup| {
            look_up_whole_url(lookup, &Host::Address(address), b"/", b"", 0..0)
        });
        if found.is_empty() { Vec::new() } else { found.into_hits(self, b"").collect() }
    }

    fn find(&self, text: &[u8], found: Found) -> Found {
        let before = found.matches.len();
        let mut found = self.find_reading(text, 0..text.len(), found);
        // An authority may yet deny a match, so it is asked about every reading.
        let is_settled =
            |found: &Found| found.matches.len() > before && !matches!(found.remote, Remote::Gathering);
        if !is_settled(&found) {
            for reading in crate::spelling::other_readings(text) {
                found = self.find_reading(&reading, 0..text.len(), found);
                if is_settled(&found) {
                    break;
                }
            }
        }
        found
    }

    fn find_reading(&self, text: &[u8], span: Range<usize>, mut found: Found) -> Found {
        let Some(indicator) = Indicator::parse(text) else { return found };
        if self.takes_any {
            found.push(span, 0, 0, &indicator.to_key());
            return found;
        }
        let host = indicator.to_host();
        self.look_up(&mut found, |lookup| {
            match &indicator {
                Indicator::Range(range) => lookup.range(*range, span.clone()),
                Indicator::Hash(bytes) => lookup.key(&Key::Hash(bytes), span.clone()),
                Indicator::Mail { mailbox, domain } => lookup.mail(mailbox, domain, span.clone()),
                _ => {}
            }
            let (path, fragment): (&[u8], &[u8]) =
                if let Indicator::Url(url) = &indicator { (&url.path, &url.fragment) } else { (b"/", b"") };
            if let Some(host) = &host {
                look_up_whole_url(lookup, host, path, fragment, span.clone());
            }
        });
        found
    }
}

/// Looks up a URL whose end is known, so only a query has more than one reading.
fn look_up_whole_url(lookup: &mut Lookup<'_>, host: &Host, path: &[u8], fragment: &[u8], span: Range<usize>) {
    let (end, joined) = (path.len(), (!fragment.is_empty()).then(|| [path, b"#", fragment].concat()));
    let path = joined.as_deref().unwrap_or(path);
    let ending = |at: usize, is_in_query: bool| match at == end {
        true => Ending::Yes,
        false => Ending::maybe_if(is_in_query && path[at] == b'&'),
    };
    lookup.host(host, span.clone(), |lookup, host| {
        lookup.root(host, span.clone());
        lookup.walk(host, path, Wanted::All, ending, |_| span.clone());
    });
}
