//! The tokens that a text must have for each entry to match in it.

use std::ops::RangeInclusive;

use bstr::ByteSlice;
use tamis::{Digest, Hasher, Seed};

use super::{Matcher, Store};
use crate::entry::Standing;
use crate::indicator::address::{self, AddressRange};
use crate::indicator::key::Key;
use crate::scan::{Family, address_token, network_token, words_of_url};
use crate::{List, Tokenizer};

/// Names are hashed this many at a time.
const BATCH: usize = 512;
const RANGE: u32 = u32::MAX;

/// What to look for among the tokens of a [`Tokenizer`], from [`Matcher::clues`].
pub struct Clues<'a> {
    matcher: &'a Matcher,
    hasher: Hasher,
    /// By `Tokenizer::bin`, so that each sort is short.
    bins: Vec<Vec<Clue>>,
    lists: Vec<&'a List>,
    ranges: Vec<AddressRange>,
}

tamis::brief_debug!(Clues<'_>);

/// One entry, by the first token that can betray it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Clue {
    token: u64,
    /// The number of its list, or [`RANGE`].
    list: u32,
    /// Its place in that list's table, or among the ranges.
    place: u32,
}

impl Matcher {
    /// The clues to all its entries, or `None` if it has a filter that is not confirmed by the lists that it
    /// was made from. A filter can say of no token that it is not the host of some URL.
    pub fn clues(&self, seed: Seed) -> Option<Clues<'_>> {
        let (bins, lists, ranges) = (vec![Vec::new(); Tokenizer::BINS], Vec::new(), Vec::new());
        let mut clues = Clues { matcher: self, hasher: Hasher::new(seed), bins, lists, ranges };
        let mut has_filter = false;
        for (index, store) in self.listed.iter().enumerate() {
            match store.as_exact() {
                Some(list) => clues.add_list(list, |origin| self.may_count(list, origin)),
                None if self.takes_any || self.has_authority() || !self.is_covered(index) => return None,
                None => {
                    has_filter = true;
                    store
                        .ranges()
                        .iter()
                        .flat_map(|ranges| ranges.iter())
                        .for_each(|(range, _)| clues.add_range(range));
                }
            }
        }
        for list in self.confirming.iter().filter_map(Store::as_exact).filter(|_| has_filter) {
            clues.add_list(list, |_| true);
        }
        clues.bins.iter_mut().for_each(|bin| bin.sort_unstable_by_key(|clue| clue.token));
        Some(clues)
    }

    fn may_count(&self, list: &List, origin: u32) -> bool {
        let is_entry = |claim| list.origins.conditions(claim).standing(&self.selection) == Standing::Entry;
        !list.origins.has_notes() || list.claims(origin).any(is_entry)
    }
}

impl Clue {
    /// Where [`Clues::tokens`] starts.
    pub fn first_token(&self) -> u64 {
        self.token
    }
}

impl<'a> Clues<'a> {
    fn add_list(&mut self, list: &'a List, may_count: impl Fn(u32) -> bool) {
        self.lists.push(list);
        let (mut names, mut places, mut hex) = (Vec::new(), Vec::new(), Vec::new());
        for (place, (key, _)) in list.table.places().filter(|&(_, (_, origin))| may_count(origin)) {
            let token = match Key::parse(key) {
                Key::Address(address) => address_token(&self.hasher, address),
                Key::Hash(bytes) => {
                    let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
                    hex.clear();
                    hex.extend(bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]));
                    Family::Whole.of(self.hasher.digest(&hex[..]))
                }
                Key::Domain(name) => {
                    names.push(name);
                    places.push(place);
                    if names.len() == BATCH {
                        self.add_names(&mut names, &mut places);
                    }
                    continue;
                }
                other => match other.host() {
                    Some(host)
                        if let Some(address) =
                            address::parse(host).filter(|_| !matches!(other, Key::Mail(_))) =>
                    {
                        address_token(&self.hasher, address)
                    }
                    Some(host) => Family::Whole.of(self.hasher.digest(host.to_ascii_lowercase())),
                    // A pattern for names, which is only ever an exception.
                    None => continue,
                },
            };
            self.add_key(token, place);
        }
        self.add_names(&mut names, &mut places);
        list.ranges
            .iter()
            .filter(|&(_, origin)| may_count(origin))
            .for_each(|(range, _)| self.add_range(range));
    }

    fn add_names(&mut self, names: &mut Vec<&[u8]>, places: &mut Vec<u32>) {
        let digests = &mut [Digest::default(); BATCH][..names.len()];
        self.hasher.digest_batch(names, digests);
        names.clear();
        places
            .drain(..)
            .zip(digests)
            .for_each(|(place, digest)| self.add_key(Family::Whole.of(*digest), place));
    }

    fn add_key(&mut self, token: u64, place: u32) {
        self.add(Clue { token, list: self.lists.len() as u32 - 1, place });
    }

    fn add_range(&mut self, range: AddressRange) {
        self.add(Clue { token: network_token(range.first), list: RANGE, place: self.ranges.len() as u32 });
        self.ranges.push(range);
    }

    fn add(&mut self, clue: Clue) {
        self.bins[Tokenizer::bin(clue.token).0].push(clue);
    }

    fn key(&self, clue: Clue) -> Key<'a> {
        match clue.list {
            RANGE => Key::Range(self.ranges[clue.place as usize]),
            list => Key::parse(self.lists[list as usize].table.key_at(clue.place)),
        }
    }

    /// All of them, in the order of their first tokens.
    pub fn iter(&self) -> impl Iterator<Item = Clue> {
        self.bins.iter().flatten().copied()
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.bins.iter().map(Vec::len).sum()
    }

    /// A text with a hit of `clue`'s entry has one of these tokens.
    #[inline]
    pub fn tokens(&self, clue: Clue) -> RangeInclusive<u64> {
        clue.token..=if clue.list == RANGE {
            network_token(self.ranges[clue.place as usize].last)
        } else {
            clue.token
        }
    }

    /// It has all of these too: the words of a URL, or the mailbox of an address.
    #[doc(hidden)]
    pub fn further_tokens(&self, clue: Clue) -> Vec<u64> {
        match self.key(clue) {
            Key::Mail(text) => Vec::from_iter(
                text.rsplit_once_str("@").map(|(mailbox, _)| Family::Word.of(self.hasher.digest(mailbox))),
            ),
            key => words_of_url(&key).iter().map(|word| Family::Word.of(self.hasher.digest(word))).collect(),
        }
    }

    /// Whether its entry is allowed as a whole, and so has no hit after all.
    #[doc(hidden)]
    pub fn is_silenced(&self, clue: Clue) -> bool {
        let key = self.key(clue);
        let lists = self.matcher.listed.iter().chain(&self.matcher.allowed);
        // What a URL matches, or an exception leaves, cannot be told from one example.
        (self.matcher.has_notes || !self.matcher.allowed.is_empty())
            && !lists.filter_map(Store::as_exact).any(|list| list.origins.has_exceptions())
            && matches!(key, Key::Domain(_) | Key::Address(_) | Key::Hash(_))
            && self.matcher.entry(key.to_bytes()).is_none()
    }

    /// Its entry, as hits name it.
    pub fn indicator(&self, clue: Clue) -> String {
        self.key(clue).to_text()
    }
}
