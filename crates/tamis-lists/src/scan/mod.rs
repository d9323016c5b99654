//! Finding indicators in text.
//!
//! 1. `classes` turns the text into bit masks: digits, letters, dots and so on.
//! 2. `marks` finds, by arithmetic on the masks, where names, addresses and hashes end.
//! 3. `sieve` puts those through the lists' gates, and `admitted` the few that pass through their keyed filters.
//! 4. `confirm` reads each survivor with care and compares real bytes.
//!
//! A line with an escape or another rare spelling is set aside, decoded, and put through the same
//! four steps by `readings`, so such spellings cost the other lines nothing.

mod admitted;
mod classes;
mod confirm;
mod extract;
mod fields;
mod gather;
mod keys;
mod marks;
mod nesting;
mod numbers;
mod octets;
mod paths;
mod prefilter;
mod processor;
mod readings;
mod resolved;
mod sieve;
mod sites;
mod suspects;
mod tokens;
#[cfg(any(target_arch = "x86_64", all(target_arch = "aarch64", target_feature = "neon")))]
mod vector;
mod view;
mod window;
mod words;

pub(crate) use admitted::{indices, pass_filters, pass_gates};
pub(crate) use gather::{Family, address_token, network_token};
pub use gather::{MATCHING_RULES, Tokenizer};
pub(crate) use prefilter::Prefilter;
pub(crate) use words::words_of_url;

use std::ops::Range;

use crate::matcher::{Found, Remote};
use crate::{Hit, Matcher};
use readings::Readings;
use suspects::Suspects;

/// Positions are kept in 32 bits, and a line may be decoded twice.
const LONGEST_TEXT: usize = (1 << 31) - (1 << 10);

/// Finds a [`Matcher`]'s indicators in text.
///
/// Give it whole lines, some hundred kilobytes at a time. Time is linear in the text, whatever it
/// holds.
pub struct Scanner<'a> {
    matcher: &'a Matcher,
    readings: Readings<'a>,
}

tamis::brief_debug!(Scanner<'_>);

impl<'a> Scanner<'a> {
    pub(crate) fn new(matcher: &'a Matcher) -> Self {
        Self { matcher, readings: Readings::new(matcher) }
    }

    /// The lines of `text` that hold a hit, in order and without their newline. This is faster
    /// than [`Self::hits`] when many lines do.
    ///
    /// # Panics
    /// If `text` is 2 GiB or longer.
    pub fn lines(&mut self, text: &[u8]) -> impl Iterator<Item = Range<usize>> + use<> {
        let Some((suspects, remote)) = self.ask_about(text) else {
            return self.lines_given(text, &Remote::None).into_iter();
        };
        let mut lines = self.lines_given(&suspects.text, &remote);
        lines.iter_mut().for_each(|line| *line = suspects.origin(line.clone()));
        lines.into_iter()
    }

    fn lines_given(&mut self, text: &[u8], remote: &Remote) -> Vec<Range<usize>> {
        let mut lines = Vec::new();
        self.readings.sieve.needs_only_lines = true;
        self.readings.confirm_each(text, |view, confirmer, sites| {
            let (mut found, mut settled) = (Found::first_only().given(remote.clone()), 0);
            for site in sites {
                if site.position() >= settled && confirmer.is_hit(site, &mut found) {
                    let line = view.line_around(site.position());
                    settled = line.end + 1;
                    lines.push(view.origin(line));
                }
            }
        });
        lines.sort_by_key(|line| line.start);
        // What lay under a layer may be only a part of its line.
        let mut settled = 0;
        lines.retain_mut(|line| {
            let is_new = line.start >= settled;
            if is_new {
                let is_whole = text[..line.start].ends_with(b"\n") && text.get(line.end) == Some(&b'\n');
                if !is_whole {
                    *line = view::lines_around(text, line.clone());
                }
                settled = line.end + 1;
            }
            is_new
        });
        lines
    }

    /// Every hit in `text`, ordered by where it starts. None spans a newline.
    ///
    /// # Panics
    /// If `text` is 2 GiB or longer.
    pub fn hits<'t>(&mut self, text: &'t [u8]) -> impl Iterator<Item = Hit<'a>> + use<'a, 't> {
        let Some((suspects, remote)) = self.ask_about(text) else {
            return self.find_all(text).into_hits(self.matcher, text);
        };
        let mut found = self.find_given(&suspects.text, remote);
        for found in &mut found.matches {
            let span = suspects.origin(found.span.start as usize..found.span.end as usize);
            found.span = span.start as u32..span.end as u32;
        }
        found.into_hits(self.matcher, text)
    }

    /// With an authority, a first scan gathers the questions for it. The lines that had a match
    /// are then scanned again with the answers, just as they would be with a list at hand.
    fn ask_about(&mut self, text: &[u8]) -> Option<(Suspects, Remote)> {
        let gathered = self.matcher.has_authority().then(|| self.find_given(text, Remote::Gathering))?;
        let positions = gathered.matches.iter().map(|found| found.span.start as usize).collect();
        Some((Suspects::new(text, positions), self.matcher.ask(&gathered)))
    }

    pub(crate) fn find_all(&mut self, text: &[u8]) -> Found {
        self.find_given(text, Remote::None)
    }

    fn find_given(&mut self, text: &[u8], remote: Remote) -> Found {
        let (mut found, mut outside_layers) = (Found::default().given(remote), 0);
        self.readings.sieve.needs_only_lines = false;
        self.readings.confirm_each(text, |view, confirmer, sites| {
            let before = found.matches.len();
            sites.for_each(|site| confirmer.confirm(site, &mut found));
            for found in &mut found.matches[before..] {
                let span = view.origin(found.span.start as usize..found.span.end as usize);
                found.span = span.start as u32..span.end as u32;
            }
            if !view.is_under_layer() {
                outside_layers = found.matches.len();
            }
        });
        found.merge_rereadings(outside_layers);
        found
    }
}
