//! Whole blocks that no public host is in. Feeds carry them for edge routers, and in a log from
//! inside a network they match nearly every line.

use std::net::IpAddr;
use std::sync::LazyLock;

use crate::entry::{Aside, Note};
use crate::indicator::Indicator;
use crate::indicator::address::AddressRange;

/// From IANA's registries of special-purpose addresses.
const BLOCKS: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.168.0.0/16 \
    224.0.0.0/4 240.0.0.0/4 224.0.0.0/3 ::/8 100::/64 fc00::/8 fd00::/8 fe80::/64 fec0::/10 ff00::/8";
/// Only a list of all the bogons has these.
const RARE_BLOCKS: &str = "192.0.0.0/24 192.88.99.0/24 198.18.0.0/15 2001:2::/48 2001:10::/28 3ffe::/16";
/// Examples use these for public addresses, so they are bogons only beside a rare block.
const DOCUMENTATION: &str = "192.0.2.0/24 198.51.100.0/24 203.0.113.0/24 2001:db8::/32 3fff::/20";

static KNOWN: LazyLock<[Vec<AddressRange>; 3]> = LazyLock::new(|| {
    let range = |text: &str| AddressRange::parse(text.as_bytes()).expect("it is a network");
    [BLOCKS, RARE_BLOCKS, DOCUMENTATION].map(|blocks| blocks.split_whitespace().map(range).collect())
});

/// Holds back a list's blocks until it is known whether the list has public entries too.
#[derive(Default)]
pub(super) struct Bogons {
    /// Each with whether it is for documentation.
    held: Vec<(AddressRange, Note<'static>, bool)>,
    pub(super) has_public_entry: bool,
    has_rare_block: bool,
}

impl Bogons {
    pub(super) fn holds_back(&mut self, indicator: &Indicator, note: &Note<'_>) -> bool {
        if !note.terms.is_entry() {
            return false;
        }
        let [_, rare, documentation] = &*KNOWN;
        match *indicator {
            Indicator::Range(range) if is_whole_block(range) || documentation.contains(&range) => {
                let note = Note { terms: note.terms, context: note.context.clone().into_owned() };
                self.has_rare_block |= rare.contains(&range);
                self.held.push((range, note, documentation.contains(&range)));
                return true;
            }
            _ if self.has_public_entry => {}
            Indicator::Range(range) => self.has_public_entry = !is_internal(range),
            Indicator::Address(first) => {
                self.has_public_entry = !is_internal(AddressRange { first, last: first })
            }
            _ => self.has_public_entry = true,
        }
        false
    }

    pub(super) fn len(&self) -> usize {
        self.held.len()
    }

    pub(super) fn release(self) -> impl Iterator<Item = (Indicator, Note<'static>)> {
        let has_example = !self.has_rare_block && self.held.iter().any(|&(_, _, is_example)| is_example);
        let is_feed = self.has_public_entry || has_example;
        self.held.into_iter().map(move |(range, mut note, is_example)| {
            if is_feed && (self.has_rare_block || !is_example) {
                note.terms.aside = Some(Aside::Bogon);
            }
            (Indicator::Range(range), note)
        })
    }
}

fn is_internal(range: AddressRange) -> bool {
    let [blocks, rare, _] = &*KNOWN;
    let is_outside_unicast = match (range.first, range.last) {
        (IpAddr::V6(first), IpAddr::V6(last)) => last.segments()[0] < 0x2000 || first.segments()[0] >= 0x4000,
        _ => false,
    };
    is_outside_unicast || blocks.iter().chain(rare).any(|block| block.contains(range))
}

fn is_whole_block(range: AddressRange) -> bool {
    let [blocks, rare, _] = &*KNOWN;
    let is_reserved_space = range.breadth() >= u128::MAX >> 10;
    (is_reserved_space || blocks.iter().chain(rare).any(|&block| range.contains(block))) && is_internal(range)
}
