//! Finding indicators in text.
//!
//! 1. `classes` turns the text into bit masks: digits, letters, dots and so on.
//! 2. `marks` finds, by arithmetic on the masks, where names, addresses and hashes end.
//! 3. `sieve` hashes those in batches and probes the lists' filters. Few pass.
//! 4. `confirm` reads each survivor with care and compares real bytes.
//!
//! A line with an escape or a defanged spelling is set aside, decoded, and put through the same
//! four steps, so rare spellings cost the other lines nothing.

#[cfg(target_arch = "x86_64")]
mod avx512;
mod classes;
mod confirm;
mod marks;
mod octets;
mod paths;
mod prefilter;
mod resolved;
mod sieve;
mod suspects;
mod tokens;
#[cfg(target_arch = "x86_64")]
mod vector;
mod view;
mod window;

pub(crate) use prefilter::Prefilter;
pub(crate) use sieve::screen;

use std::ops::Range;

use crate::matcher::{Found, Remote};
use crate::spelling::{Decoded, Reading};
use crate::{Hit, Matcher};
use confirm::Confirmer;
use sieve::Sieve;
use suspects::Suspects;
use view::View;

/// Positions are kept in 32 bits, and a line may be decoded twice.
const LONGEST_TEXT: usize = (1 << 31) - (1 << 10);

/// Finds a [`Matcher`]'s indicators in text.
///
/// Give it whole lines, some hundred kilobytes at a time. Time is linear in the text, whatever it
/// holds.
pub struct Scanner<'a> {
    matcher: &'a Matcher,
    sieve: Box<Sieve>,
    decoded: Decoded,
}

impl<'a> Scanner<'a> {
    pub(crate) fn new(matcher: &'a Matcher) -> Self {
        Self { matcher, sieve: Box::default(), decoded: Decoded::default() }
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
        self.confirm_each_view(text, |view, confirmer, sites| {
            let (mut found, mut settled) = (Found::first_only().given(remote.clone()), 0);
            for site in sites {
                if site.position() >= settled {
                    confirmer.confirm(site, &mut found);
                    if !found.is_empty() {
                        found.truncate(0);
                        let line = view.line_around(site.position());
                        settled = line.end + 1;
                        lines.push(view.origin(line.start)..view.origin(line.end));
                    }
                }
            }
        });
        lines.sort_by_key(|line| line.start);
        lines.dedup();
        lines
    }

    /// Every hit in `text`, ordered by where it starts. None spans a newline.
    ///
    /// # Panics
    /// If `text` is 2 GiB or longer.
    pub fn hits(&mut self, text: &[u8]) -> impl Iterator<Item = Hit<'a>> + use<'a> {
        let Some((suspects, remote)) = self.ask_about(text) else {
            return self.find_all(text).into_hits(self.matcher);
        };
        let mut found = self.find_given(&suspects.text, remote);
        for found in &mut found.matches {
            let span = suspects.origin(found.span.start as usize..found.span.end as usize);
            found.span = span.start as u32..span.end as u32;
        }
        found.into_hits(self.matcher)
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
        let mut found = Found::default().given(remote);
        self.confirm_each_view(text, |view, confirmer, sites| {
            let before = found.matches.len();
            sites.for_each(|site| confirmer.confirm(site, &mut found));
            for found in &mut found.matches[before..] {
                let [start, end] =
                    [found.span.start, found.span.end].map(|at| view.origin(at as usize) as u32);
                found.span = start..end;
            }
        });
        found
    }

    /// Sifts the plain lines of `text`, then the decoded ones, and hands over the survivors.
    fn confirm_each_view(
        &mut self,
        text: &[u8],
        mut confirm: impl FnMut(View<'_>, &mut Confirmer<'_>, &mut dyn Iterator<Item = sieve::Site>),
    ) {
        assert!(text.len() <= LONGEST_TEXT, "scan at most 2 GiB at a time");
        let view = View::plain(text);
        let sifted = self.sieve.sift(self.matcher, text, true);
        confirm(view, &mut Confirmer::new(self.matcher, view), &mut sifted.sites_in_plain_lines());
        if sifted.escaped_lines.is_empty() {
            return;
        }

        self.decoded.clear();
        for line in &sifted.escaped_lines {
            if let Some(other_reading) = self.decoded.append_line(text, line.clone(), Reading::ALL) {
                self.decoded.append_line(text, line.clone(), other_reading);
            }
        }
        let view = View::decoded(&self.decoded, text);
        let sifted = self.sieve.sift(self.matcher, view.text, false);
        confirm(view, &mut Confirmer::new(self.matcher, view), &mut sifted.sites_in_plain_lines());
    }
}
