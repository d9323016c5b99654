//! Our own networks, and the limits that hold in each.

use std::cmp::Reverse;

use ipnet::IpNet;

use super::{Alert, Heading, Settings};

/// What a target may get in a second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Handshakes a second that a host may leave unfinished. A prefix may leave twice as many.
    pub syn_pps: u64,
    /// Answers a second that a host may get without having asked. A prefix may get twice as many.
    pub unasked_pps: u64,
    /// Packets a second to one host.
    pub host_pps: u64,
    /// Bits a second to one host.
    pub host_bps: u64,
    /// Packets a second to one prefix, besides those to hosts that are over their own limit.
    pub prefix_pps: u64,
    /// Bits a second to one prefix, likewise.
    pub prefix_bps: u64,
    /// Packets a second that a host of our own networks may send out of them, and get no answer to.
    pub outward_pps: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            syn_pps: 1000,
            unasked_pps: 1000,
            host_pps: 100_000,
            host_bps: 2_000_000_000,
            prefix_pps: 200_000,
            prefix_bps: 4_000_000_000,
            outward_pps: 10_000,
        }
    }
}

impl Limits {
    /// The lower of each pair of limits.
    fn least(self, other: Self) -> Self {
        Self {
            syn_pps: self.syn_pps.min(other.syn_pps),
            unasked_pps: self.unasked_pps.min(other.unasked_pps),
            host_pps: self.host_pps.min(other.host_pps),
            host_bps: self.host_bps.min(other.host_bps),
            prefix_pps: self.prefix_pps.min(other.prefix_pps),
            prefix_bps: self.prefix_bps.min(other.prefix_bps),
            outward_pps: self.outward_pps.min(other.outward_pps),
        }
    }
}

/// A named group of our own prefixes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Network {
    /// What alerts call it.
    pub name: String,
    /// Its prefixes. Where those of two groups overlap, the longer decides.
    pub prefixes: Vec<IpNet>,
    /// For targets inside it.
    pub limits: Limits,
}

impl Network {
    /// A group. [`Settings::limits`] gives limits to start from.
    pub fn new(name: impl Into<String>, prefixes: Vec<IpNet>, limits: Limits) -> Self {
        Self { name: name.into(), prefixes, limits }
    }
}

/// The groups, for looking targets up. That is done once for a case or an alert, never for a packet.
pub(super) struct Networks {
    groups: Vec<Network>,
    /// Each with the place of its group, longest first.
    prefixes: Vec<(IpNet, usize)>,
    elsewhere: Limits,
    pub(super) lowest: Limits,
}

impl Networks {
    pub(super) fn new(settings: &Settings) -> Self {
        let (groups, elsewhere) = (settings.networks.clone(), settings.limits);
        let mut prefixes: Vec<_> = (groups.iter().enumerate())
            .flat_map(|(place, group)| group.prefixes.iter().map(move |&prefix| (prefix, place)))
            .collect();
        prefixes.sort_by_key(|(prefix, _)| Reverse(prefix.prefix_len()));
        let lowest = groups.iter().map(|group| group.limits).fold(elsewhere, Limits::least);
        Self { groups, prefixes, elsewhere, lowest }
    }

    fn find(&self, is_wanted: impl Fn(&IpNet) -> bool) -> Option<&Network> {
        self.prefixes.iter().find(|(prefix, _)| is_wanted(prefix)).map(|&(_, place)| &self.groups[place])
    }

    fn holding(&self, target: IpNet) -> Option<&Network> {
        self.find(|prefix| prefix.contains(&target))
    }

    pub(super) fn limits(&self, target: IpNet) -> Limits {
        self.holding(target).map_or(self.elsewhere, |group| group.limits)
    }

    /// Says which way `alert` goes, and which group it concerns. Sources can be forged, so they
    /// decide only for a target that is not wholly ours.
    pub(super) fn place(&self, alert: &mut Alert) {
        if self.groups.is_empty() {
            return;
        }
        let sender = || alert.sources.first().and_then(|source| self.holding(source.address.into()));
        let partly = || self.find(|prefix| alert.target.contains(prefix));
        let (heading, group) = (self.holding(alert.target).map(|group| (Heading::Inbound, group)))
            .or_else(|| sender().map(|group| (Heading::Outbound, group)))
            .or_else(|| partly().map(|group| (Heading::Inbound, group)))
            .unzip();
        alert.details.direction = Some(heading.unwrap_or(Heading::Outbound));
        alert.details.network = group.map(|group| group.name.clone());
    }
}
