//! The two levels of hash chain.
//!
//! In an epoch of n intervals, places 1 to n hold their keys and place 0 the commitment. The key at
//! place n is also a link of the upper chain.

use crate::Key;
use crate::filter::Mark;
use crate::wire::Kind;

pub(super) type Link = [u8; 16];

/// Each step hashes its own place, so a search for a preimage has one target and not thousands.
fn step(level: &str, link: Link, epoch: u32, place: u32) -> Link {
    Key::PUBLIC.hash(level, &[&link, &epoch.to_le_bytes(), &place.to_le_bytes()])
}

/// From the link that ends `from` epochs to the one that ends `to`.
pub(super) fn upper(link: Link, from: u32, to: u32) -> Link {
    (to..from).rev().fold(link, |link, epoch| step("upper chain", link, epoch, 0))
}

/// From place `from` of `epoch` down to place `to`.
pub(super) fn lower(link: Link, epoch: u32, from: u32, to: u32) -> Link {
    (to..from).rev().fold(link, |link, place| step("lower chain", link, epoch, place))
}

pub(super) fn mac(key: Link, kind: Kind, interval: u32, payload: &[u8]) -> Mark {
    Key::PUBLIC.child("tesla key", &[&key]).mark("tesla", &[&[kind as u8], &interval.to_le_bytes(), payload])
}
