//! The tokens that have passed a gate, gathered over many windows for the lists' keyed filters.
//!
//! Those are too large for the cache, and only a long batch hides the wait for memory.

use tamis::Item;
use tamis::prelude::*;

use super::sites::Site;
use crate::Matcher;
use crate::indicator::key;
use crate::list::{Badge, Gate, Gates};

/// The longest name or hash that is probed.
pub(super) const LONGEST: usize = 64;
/// A batch of this many is probed without waiting for the end of the text.
const BATCH: usize = 512;
/// Fewer survivors do not repay a batch of reads in the lists' tables.
const FEWEST_LOOKED_UP: usize = 6;

#[derive(Default)]
pub(super) struct Admitted {
    addresses: Vec<u32>,
    address_sites: Vec<Site>,
    /// Each token is the last bytes of its array, and has their number with it.
    texts: Vec<([u8; LONGEST], u8)>,
    text_sites: Vec<Site>,
}

impl Admitted {
    #[inline(always)]
    pub(super) fn add_address(&mut self, address: u32, site: Site) {
        self.addresses.push(address);
        self.address_sites.push(site);
    }

    /// Adds the last `length` of `bytes`.
    #[inline(always)]
    pub(super) fn add_text(&mut self, bytes: &[u8; LONGEST], length: u8, site: Site) {
        self.texts.push((*bytes, length));
        self.text_sites.push(site);
    }

    #[inline(always)]
    pub(super) fn is_full(&self) -> bool {
        self.addresses.len() + self.texts.len() >= BATCH
    }

    /// Adds the sites of those that pass to `sites`, and forgets all. If it `needs_only_lines`, it marks
    /// those that are listed.
    #[inline(never)]
    pub(super) fn probe(&mut self, matcher: &Matcher, needs_only_lines: bool, sites: &mut Vec<Site>) {
        let addresses = keep_passing(matcher, &self.addresses, &self.address_sites, sites);
        let keys = Vec::from_iter(addresses.into_iter().map(key::of_ipv4));
        look_up(matcher, &Vec::from_iter(keys.iter().map(|key| &key[..])), needs_only_lines, sites);

        let texts = self.texts.iter().map(|(bytes, length)| &bytes[LONGEST - usize::from(*length)..]);
        let texts = keep_passing(matcher, &Vec::from_iter(texts), &self.text_sites, sites);
        look_up(matcher, &texts, needs_only_lines, sites);

        self.addresses.clear();
        self.address_sites.clear();
        self.texts.clear();
        self.text_sites.clear();
    }
}

fn keep_passing<T: Item + Copy>(
    matcher: &Matcher,
    tokens: &[T],
    own: &[Site],
    sites: &mut Vec<Site>,
) -> Vec<T> {
    let passing = tokens.iter().zip(own).zip(pass_filters(matcher, tokens)).filter(|&(_, passes)| passes);
    Vec::from_iter(passing.map(|((&token, &site), _)| {
        sites.push(site);
        token
    }))
}

/// Brings the `keys` of the last `sites` into the cache, in a log where many pass.
fn look_up(matcher: &Matcher, keys: &[&[u8]], needs_only_lines: bool, sites: &mut [Site]) {
    if keys.len() >= FEWEST_LOOKED_UP {
        let answers = matcher.surely_lists(keys, needs_only_lines);
        sites
            .iter_mut()
            .rev()
            .zip(answers.into_iter().rev())
            .for_each(|(site, is_listed)| site.is_listed = is_listed);
    }
}

/// Only exact lists have gates and keyed filters, so beside any other all tokens pass.
fn passes_all(matcher: &Matcher) -> bool {
    matcher.listed.iter().any(|store| store.as_exact().is_none())
}

/// Which of `tokens` any list's keyed filter passes.
pub(crate) fn pass_filters<T: Item>(matcher: &Matcher, tokens: &[T]) -> Vec<bool> {
    let mut answers = vec![passes_all(matcher); tokens.len()];
    for list in matcher.lists().filter(|_| !tokens.is_empty()) {
        let mut passes = vec![false; tokens.len()];
        list.screen.tokens.contains_batch(tokens, &mut passes);
        answers.iter_mut().zip(passes).for_each(|(answer, passes)| *answer |= passes);
    }
    answers
}

/// Answers whether the `gate` of any list passes each of `badges`. All pass if it `is_open`.
#[inline(always)]
pub(crate) fn pass_gates(
    matcher: &Matcher,
    gate: impl Fn(&Gates) -> &Gate,
    badges: &[Badge],
    is_open: bool,
    answers: &mut Vec<bool>,
) {
    answers.clear();
    answers.resize(badges.len(), is_open || passes_all(matcher));
    for list in matcher.lists() {
        gate(&list.screen.gates).pass(badges, answers);
    }
}

/// Those of the answers that are true. Few are, so eight are tested at a time.
#[inline(always)]
pub(crate) fn indices(answers: &[bool]) -> impl Iterator<Item = usize> {
    let (words, rest) = bytemuck::cast_slice::<bool, u8>(answers).as_chunks::<8>();
    let last = rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
    let (mut word, mut taken) = (0u64, 0);
    std::iter::from_fn(
        #[inline(always)]
        move || {
            while word == 0 {
                word = words
                    .get(taken)
                    .map(|&bytes| u64::from_le_bytes(bytes))
                    .or((taken == words.len()).then_some(last))?;
                taken += 1;
            }
            let index = 8 * (taken - 1) + word.trailing_zeros() as usize / 8;
            word &= word - 1;
            Some(index)
        },
    )
}
