//! The two functions of the chain. They share no state, so each may have a thread of its own.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::time::Duration;

use ipnet::IpNet;
use tamis::Seed;
use tamis::filter::Elastic;
use tamis::prelude::*;

use super::RATE;
use super::prefixes::Prefixes;
use crate::Result;
use crate::flow::octets;

/// What the [`SecondStage`] tells the [`FirstStage`] of a source that it has stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lesson(IpAddr);

/// Stops the sources that are blocked, or that it has been taught. It shields the [`SecondStage`].
#[derive(Clone)]
pub struct FirstStage {
    pub(super) blocked: Prefixes,
    /// The trusted prefixes that lie within blocked ones. Of the rest it knows nothing.
    pub(super) exempt: Prefixes,
    pub(super) learned: Elastic,
    /// The learned sources and the times at which they expire, oldest first.
    expiries: VecDeque<(u64, IpAddr)>,
    lifetime: Duration,
    most_learned: usize,
    now: Duration,
}

tamis::brief_debug!(FirstStage: lifetime, most_learned, now);

impl FirstStage {
    pub(super) fn new(lifetime: Duration, most_learned: usize, seed: Seed) -> Result<Self> {
        Ok(Self {
            blocked: Prefixes::new(seed)?,
            exempt: Prefixes::new(seed)?,
            learned: Elastic::with_seed(1, RATE, seed)?,
            expiries: VecDeque::new(),
            lifetime,
            most_learned,
            now: Duration::ZERO,
        })
    }

    /// Whether a packet from `source` goes on to the second stage. `now` counts from any fixed origin.
    pub fn forwards(&mut self, source: IpAddr, now: Duration) -> bool {
        self.now = self.now.max(now);
        while self.expiries.front().is_some_and(|&(expiry, _)| expiry <= milliseconds(self.now)) {
            self.forget_oldest();
        }
        let (item, host) = (Self::item(source), source.into());
        if self.learned.contains(item) && self.learned.holds(item) {
            return false;
        }
        self.blocked.longest_with(host).is_none_or(|blocked| self.exempt.longest_with(host) >= Some(blocked))
    }

    /// Stops the lesson's source from now on, until it expires.
    pub fn learn(&mut self, Lesson(source): Lesson) {
        let before = self.learned.len();
        // A source that cannot be remembered is stopped at the second stage again.
        if self.most_learned > 0
            && self.learned.insert(Self::item(source)).is_ok()
            && self.learned.len() > before
        {
            if self.expiries.len() == self.most_learned {
                self.forget_oldest();
            }
            self.expiries.push_back((milliseconds(self.now.saturating_add(self.lifetime)), source));
        }
    }

    /// Forgets what it was taught of `sources`.
    pub(super) fn unlearn(&mut self, sources: IpNet) {
        if sources.prefix_len() < sources.max_prefix_len() || self.learned.holds(Self::item(sources.addr())) {
            let learned = &mut self.learned;
            self.expiries
                .retain(|&(_, source)| !(sources.contains(&source) && learned.remove(Self::item(source))));
        }
    }

    pub(super) fn size_in_bytes(&self) -> usize {
        let filters =
            self.blocked.size_in_bytes() + self.exempt.size_in_bytes() + self.learned.size_in_bytes();
        filters + self.expiries.capacity() * size_of::<(u64, IpAddr)>()
    }

    /// With its family, so that an IPv4 address in IPv6's form cannot get the real one blocked.
    #[inline]
    fn item(source: IpAddr) -> [u8; 17] {
        let mut item = [source.is_ipv6().into(); 17];
        item[..16].copy_from_slice(&octets(source));
        item
    }

    fn forget_oldest(&mut self) {
        if let Some((_, source)) = self.expiries.pop_front() {
            self.learned.remove(Self::item(source));
        }
    }
}

fn milliseconds(time: Duration) -> u64 {
    time.as_millis().try_into().unwrap_or(u64::MAX)
}

/// Passes the trusted sources, of those that the [`FirstStage`] forwards.
#[derive(Clone)]
pub struct SecondStage {
    pub(super) trusted: Prefixes,
    breaches: u64,
}

tamis::brief_debug!(SecondStage: breaches);

impl SecondStage {
    pub(super) fn new(seed: Seed) -> Result<Self> {
        Ok(Self { trusted: Prefixes::new(seed)?, breaches: 0 })
    }

    /// Passes a packet from `source`, or stops it and gives what the first stage should learn.
    pub fn judge(&mut self, source: IpAddr) -> Result<(), Lesson> {
        if self.trusted.longest_with(source.into()).is_some() {
            return Ok(());
        }
        self.breaches += 1;
        Err(Lesson(source))
    }

    /// The packets that reached this stage and were not trusted.
    pub fn breaches(&self) -> u64 {
        self.breaches
    }
}
