//! What the sieve leaves of a text.

use std::ops::Range;

use crate::spelling::Layer;

/// A place that needs a careful look.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Site {
    position: u32,
    pub(super) kind: Kind,
    /// Whether it is sure to be a hit, if the address or name that the sieve saw really stands there.
    pub(super) is_listed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    NameEnd,
    Ipv4End,
    HashEnd,
    /// That of a hash after `\x`, whose first digits the decoder would take for an escape.
    EscapedHashEnd,
    /// A hyphen or a blank between pairs of hex digits.
    BetweenPairs,
    /// A colon of what may be an IPv6 address, or a hash in pairs.
    InIpv6,
    /// A byte above ASCII.
    InWideText,
    /// The start of a URL's host, where that is not a plain name or address.
    OddHost,
    /// The `#EXT#` in the address of a directory's guest.
    GuestTag,
    Cue(Layer),
}

impl Site {
    #[inline(always)]
    pub(super) fn new(position: usize, kind: Kind) -> Self {
        Self { position: position as u32, kind, is_listed: false }
    }

    pub(super) fn position(self) -> usize {
        self.position as usize
    }
}

#[derive(Default)]
pub(super) struct Sifted {
    pub(super) sites: Vec<Site>,
    /// The lines that must be decoded first, in order.
    pub(super) escaped_lines: Vec<Range<usize>>,
}

impl Sifted {
    #[inline(always)]
    pub(super) fn keep(&mut self, position: usize, kind: Kind) {
        self.sites.push(Site::new(position, kind));
    }

    /// Orders the sites, and keeps one of each.
    pub(super) fn sort(&mut self) {
        // Each pass adds its sites in order, and this sort merges such runs.
        self.sites.sort();
        self.sites.dedup_by(|later, site| {
            let is_same = (later.position, later.kind) == (site.position, site.kind);
            site.is_listed |= is_same & later.is_listed;
            is_same
        });
    }

    /// The sites in order, but for those in escaped lines.
    pub(super) fn sites_in_plain_lines(&self) -> impl Iterator<Item = Site> {
        let mut escaped = self.escaped_lines.iter().peekable();
        self.sites.iter().copied().filter(move |site| {
            while escaped.next_if(|line| line.end < site.position()).is_some() {}
            escaped.peek().is_none_or(|line| line.start > site.position())
                || site.kind == Kind::EscapedHashEnd
        })
    }
}
