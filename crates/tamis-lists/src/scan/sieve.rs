//! The hot loop: from text to the few places that may be hits.
//!
//! It works a window at a time, in passes that each do one thing to all of the window's tokens.
//! It may pass too much, never too little, so it can be careless wherever that saves a branch.

use std::ops::Range;

use super::admitted::{Admitted, indices, pass_gates};
use super::gather::{Family, Tokens};
use super::octets;
use super::processor::{Portable, Processor};
use super::sites::{Kind, Sifted, Site};
use super::window::{Bits, Positions, Window};
use super::{tokens, view};
use crate::Matcher;
use crate::indicator::host::is_joiner;
use crate::list::{Badge, TAIL, ending};
use crate::runs::head;
use crate::spelling::mail::GUEST_TAG;
use crate::spelling::{self, Layer};

const ADDRESSES: usize = 0;
const NAMES: usize = 1;
const HASHES: usize = 2;
const RARITIES: usize = 3;

pub(super) struct Sieve {
    window: Window,
    /// The ends of the window's addresses, names and hashes that wait for the gates, and its rarities.
    positions: [Positions; 4],
    sifted: Sifted,
    admitted: Admitted,
    addresses: Vec<u32>,
    /// The indices of those that are near a listed range.
    near: Vec<u32>,
    address_badges: Vec<Badge>,
    name_badges: Vec<Badge>,
    hash_badges: Vec<Badge>,
    answers: Vec<bool>,
    looks_for_escapes: bool,
    /// Whether one hit will do for a line, so that sites may be marked as listed.
    pub(super) needs_only_lines: bool,
    /// If it is set, what would be probed is put here instead.
    pub(super) tokens: Option<Box<Tokens>>,
}

impl Default for Sieve {
    fn default() -> Self {
        Self {
            window: Window::new(),
            positions: [Positions::EMPTY; 4],
            sifted: Sifted::default(),
            admitted: Admitted::default(),
            addresses: Vec::new(),
            near: Vec::new(),
            address_badges: Vec::new(),
            name_badges: Vec::new(),
            hash_badges: Vec::new(),
            answers: Vec::new(),
            looks_for_escapes: false,
            needs_only_lines: false,
            tokens: None,
        }
    }
}

impl Sieve {
    /// Those of the text that was last sifted.
    pub(super) fn escaped_lines(&self) -> &[Range<usize>] {
        &self.sifted.escaped_lines
    }

    pub(super) fn sift(
        &mut self,
        matcher: &Matcher,
        text: &[u8],
        looks_for_escapes: bool,
    ) -> (&Sifted, Option<&mut Tokens>) {
        self.tokens.iter_mut().for_each(|tokens| tokens.find_lines_with_layers(text));
        self.looks_for_escapes = looks_for_escapes;
        self.sifted.sites.clear();
        self.sifted.escaped_lines.clear();
        let is_done = cfg_select! {
            any(target_arch = "x86_64", all(target_arch = "aarch64", target_feature = "neon")) => super::vector::try_sift(self, matcher, text),
            _ => false,
        };
        if !is_done {
            self.sift_with(matcher, text, Portable);
        }
        self.admitted.probe(matcher, self.needs_only_lines, &mut self.sifted.sites);
        self.sifted.sort();
        (&self.sifted, self.tokens.as_deref_mut())
    }

    #[inline(always)]
    pub(super) fn sift_with(&mut self, matcher: &Matcher, text: &[u8], processor: impl Processor) {
        for start in Window::starts(text) {
            self.window.fill(text, start, processor);
            // Each sort's reads are started, and are under way while the others are gathered.
            self.gather_names(matcher, text, processor);
            self.gather_hashes(matcher, processor);
            self.gather_addresses(matcher, processor);
            self.sift_rarities(text, processor);
            self.admit_names(matcher);
            self.admit_hashes(matcher);
            self.admit_addresses(matcher);
            if self.admitted.is_full() {
                self.admitted.probe(matcher, self.needs_only_lines, &mut self.sifted.sites);
            }
        }
    }

    #[inline(always)]
    fn gather_addresses(&mut self, matcher: &Matcher, processor: impl Processor) {
        let window = &self.window;
        let ends = &*self.positions[ADDRESSES].of(window, &window.marks.ipv4_ends, 2, processor);
        let addresses = &mut self.addresses;
        addresses.resize(ends.len(), 0);
        for (slot, end) in addresses.iter_mut().zip(ends.iter().map(|&end| usize::from(end))) {
            *slot = processor.address(window.before(end), octets::lengths(window.classes.digit.before(end)));
        }
        if self.tokens.is_some() {
            return;
        }
        self.address_badges.clear();
        self.address_badges.extend(addresses.iter().map(|&address| Badge::of_ipv4(address)));
        matcher.lists().for_each(|list| list.screen.gates.ipv4.prefetch(&self.address_badges));
        matcher.prefilter.near_networks(addresses, &mut self.near);
    }

    #[inline(always)]
    fn admit_addresses(&mut self, matcher: &Matcher) {
        let (window, addresses) = (&self.window, &self.addresses);
        let ends = self.positions[ADDRESSES].first(addresses.len());
        if let Some(tokens) = &mut self.tokens {
            tokens.add_ipv4(addresses);
            let ends = ends.iter().map(|&end| window.in_text(end.into()));
            return ends
                .filter(|&end| tokens.is_among_layers(end))
                .for_each(|end| self.sifted.keep(end, Kind::Ipv4End));
        }
        let site = |index: usize| Site::new(window.in_text(ends[index].into()), Kind::Ipv4End);
        pass_gates(matcher, |gates| &gates.ipv4, &self.address_badges, false, &mut self.answers);
        indices(&self.answers).for_each(|index| self.admitted.add_address(addresses[index], site(index)));
        let near = self.near.iter().map(|&index| index as usize);
        self.sifted
            .sites
            .extend(near.filter(|&index| matcher.prefilter.passes_network(addresses[index])).map(site));
    }

    #[inline(always)]
    fn gather_names(&mut self, matcher: &Matcher, text: &[u8], processor: impl Processor) {
        let window = &self.window;
        let ends = self.positions[NAMES].of(window, &window.marks.past_names, 3, processor);
        let mut kept = 0;
        for index in 0..ends.len() {
            let end = usize::from(ends[index]) - 1;
            let last = &window.folded[end - 3..end];
            ends[kept] = end as u16;
            kept += usize::from(matcher.prefilter.passes_ending(ending(last)) | is_joiner(last[2]));
        }

        let (count, mut kept) = (kept, 0);
        self.name_badges.resize(count, Badge::default());
        for index in 0..count {
            let end = usize::from(ends[index]);
            let length = window.classes.name.before(end).leading_ones();
            let (first, last) = (window.folded[end - length as usize], window.folded[end - 1]);
            if (length >= Bits::REACH)
                | is_joiner(first)
                | is_joiner(last)
                | window.folded[..end].ends_with(b"arpa")
                || self.tokens.as_ref().is_some_and(|tokens| {
                    may_be_of_mail(window.folded[end - length as usize - 1], text.get(window.in_text(end)))
                        || tokens.is_among_layers(window.in_text(end))
                })
            {
                self.sifted.keep(window.in_text(end), Kind::NameEnd);
                continue;
            }
            let dots = window.classes.dot.before(end);
            let two_labels = (dots & (u64::MAX >> 1).wrapping_shr(dots.leading_zeros())).leading_zeros();
            (ends[kept], self.name_badges[kept]) =
                (end as u16, Badge::of_tail(window.before(end), two_labels.min(length) as usize));
            kept += 1;
        }
        self.name_badges.truncate(kept);
        matcher.lists().for_each(|list| list.screen.gates.texts.prefetch(&self.name_badges));
    }

    #[inline(always)]
    fn admit_names(&mut self, matcher: &Matcher) {
        let (window, ends) = (&self.window, self.positions[NAMES].first(self.name_badges.len()));
        // A top-level domain has no badge in common with the names under it.
        let is_open = matcher.prefilter.has_top_level_domains || self.tokens.is_some();
        pass_gates(matcher, |gates| &gates.texts, &self.name_badges, is_open, &mut self.answers);
        let mut suffixes = Vec::with_capacity(if self.tokens.is_some() { 4 * ends.len() } else { 0 });
        for end in indices(&self.answers).map(|index| usize::from(ends[index])) {
            let length = window.classes.name.before(end).leading_ones();
            // Bit n is set if the suffix of n bytes starts a label.
            let mut lengths =
                window.classes.dot.before(end).reverse_bits() & ((1 << length) - 1) | 1 << length;
            if !is_open {
                lengths &= lengths - 1;
            }
            while lengths != 0 {
                let (length, site) =
                    (lengths.trailing_zeros(), Site::new(window.in_text(end), Kind::NameEnd));
                match self.tokens {
                    Some(_) => suffixes.push(&window.folded[end - length as usize..end]),
                    None => self.admitted.add_text(window.before(end), length as u8, site),
                }
                lengths &= lengths - 1;
            }
        }
        if let Some(tokens) = &mut self.tokens {
            tokens.add_batch(Family::Whole, &suffixes);
        }
    }

    #[inline(always)]
    fn gather_hashes(&mut self, matcher: &Matcher, processor: impl Processor) {
        let window = &self.window;
        let ends = &*self.positions[HASHES].of(window, &window.marks.hash_ends, 1, processor);
        self.hash_badges.clear();
        for end in ends.iter().map(|&end| usize::from(end)) {
            self.hash_badges.push(Badge::of_tail(window.before(end), TAIL));
            let is_hex = |back: usize| window.folded[end - back].is_ascii_hexdigit();
            let may_be_audit = match window.classes.hex.before(end).leading_ones() {
                // A socket's address starts with its family.
                32 => matches!(
                    window.folded[end - 32..],
                    [b'0', b'2', b'0', b'0', ..] | [b'0', b'0', b'0', b'2', ..]
                ),
                40 | 44 => false,
                digits => digits < Bits::REACH || !is_hex(57) || is_hex(65),
            };
            if may_be_audit {
                self.sifted.keep(window.in_text(end) - 1, Kind::Cue(Layer::AuditHex));
            }
        }
        matcher.lists().for_each(|list| list.screen.gates.texts.prefetch(&self.hash_badges));
    }

    #[inline(always)]
    fn admit_hashes(&mut self, matcher: &Matcher) {
        let (window, ends) = (&self.window, self.positions[HASHES].first(self.hash_badges.len()));
        let length_at = |end: usize| match window.classes.hex.before(end).leading_ones() {
            32 => 32,
            40 | 44 => 40,
            _ => 64,
        };
        if let Some(tokens) = &mut self.tokens {
            let hashes =
                ends.iter().map(|&end| usize::from(end)).map(|end| &window.folded[end - length_at(end)..end]);
            return tokens.add_batch(Family::Whole, &Vec::from_iter(hashes));
        }
        pass_gates(matcher, |gates| &gates.texts, &self.hash_badges, false, &mut self.answers);
        for end in indices(&self.answers).map(|index| usize::from(ends[index])) {
            let is_escaped = window.folded[..end - length_at(end)].ends_with(b"\\x");
            let kind = if is_escaped { Kind::EscapedHashEnd } else { Kind::HashEnd };
            self.admitted.add_text(
                window.before(end),
                length_at(end) as u8,
                Site::new(window.in_text(end), kind),
            );
        }
    }

    #[inline(always)]
    fn sift_rarities(&mut self, text: &[u8], processor: impl Processor) {
        let (window, sifted) = (&self.window, &mut self.sifted);
        for &position in &*self.positions[RARITIES].of(window, &window.marks.rarities, 1, processor) {
            let at = window.in_text(position.into());
            if sifted.escaped_lines.last().is_some_and(|line| at < line.end) {
                continue;
            }
            match &text[at..] {
                [b':', b'/', after @ ..] => {
                    if let Some(layer) = Layer::cued_at_scheme(text, at) {
                        sifted.keep(at, Kind::Cue(layer));
                    }
                    if let [b'/', host @ ..] = after
                        && !window.has_plain_host_at(usize::from(position) + 3)
                        && !tokens::starts_with_plain_host(host)
                    {
                        sifted.keep(at + 3, Kind::OddHost);
                    } else if text[..at].ends_with(b":") {
                        sifted.keep(at, Kind::InIpv6);
                    }
                }
                [b':', ..] => sifted.keep(at, Kind::InIpv6),
                [b'-' | b' ', ..] => sifted.keep(at, Kind::BetweenPairs),
                [0x80..=0xff, ..] => sifted.keep(at, Kind::InWideText),
                [] | [b'\n', ..] => {}
                // Only `&u=` and `&url=` may lead to a link.
                [b'&', key, ..] if *key != b'u' && window.has_key_at(usize::from(position) + 1) => {}
                rest if self.looks_for_escapes && spelling::starts_with_escape(rest) => {
                    sifted.escaped_lines.push(view::line_around(text, at));
                }
                rest @ [b'#', b'E' | b'e', ..]
                    if head(rest, GUEST_TAG.len()).eq_ignore_ascii_case(GUEST_TAG) =>
                {
                    sifted.keep(at, Kind::GuestTag);
                }
                _ => {
                    if let Some(layer) = Layer::cued_at(text, at) {
                        sifted.keep(at, Kind::Cue(layer));
                    }
                }
            }
        }
    }
}

/// Whether a name between these bytes may be that of a mail address, as it is or rewritten.
#[inline(always)]
fn may_be_of_mail(before: u8, after: Option<&u8>) -> bool {
    matches!((before, after), (b'@', _) | (b'=' | b'%', Some(b'=' | b'@')))
}
