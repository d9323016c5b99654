use std::cmp::Reverse;
use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::ops::RangeInclusive;

use ipnet::IpNet;
use tamis::{Digest, Hasher, Seed};

use super::screened::Screened;
use super::{Action, Headers};
use crate::flow::Key;
use crate::{Error, Result};

/// What to match and what to do. A field that is `None` matches anything.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rule {
    /// What becomes of a packet that matches.
    pub action: Action,
    /// Of the rules that match, the one of highest priority decides, and of those the first added.
    pub priority: i32,
    /// The sender's prefix.
    pub source: Option<IpNet>,
    /// The receiver's prefix.
    pub destination: Option<IpNet>,
    /// The IP protocol number.
    pub protocol: Option<u8>,
    /// The sender's ports. A packet without ports is in no range.
    pub source_ports: Option<RangeInclusive<u16>>,
    /// The receiver's ports.
    pub destination_ports: Option<RangeInclusive<u16>>,
}

impl Rule {
    /// A rule of priority zero that matches every packet.
    pub fn new(action: Action) -> Self {
        Self {
            action,
            priority: 0,
            source: None,
            destination: None,
            protocol: None,
            source_ports: None,
            destination_ports: None,
        }
    }

    /// Whether the rule applies to a packet with `headers`.
    pub fn matches(&self, headers: &Headers) -> bool {
        let (from, to) = headers.ports.unzip();
        let holds = |ports: &Option<RangeInclusive<u16>>, port: Option<u16>| {
            ports.as_ref().is_none_or(|ports| port.is_some_and(|port| ports.contains(&port)))
        };
        self.source.is_none_or(|prefix| prefix.contains(&headers.source))
            && self.destination.is_none_or(|prefix| prefix.contains(&headers.destination))
            && self.protocol.is_none_or(|protocol| protocol == headers.protocol)
            && holds(&self.source_ports, from)
            && holds(&self.destination_ports, to)
    }

    /// The fields of one packet that matches, where the rule has any.
    fn key(&self) -> Key {
        let end = |prefix: Option<IpNet>, ports: &Option<RangeInclusive<u16>>| {
            (
                prefix.map_or(ANYWHERE, |prefix| prefix.addr()),
                ports.as_ref().map_or(0, |ports| *ports.start()),
            )
        };
        Key {
            source: end(self.source, &self.source_ports),
            destination: end(self.destination, &self.destination_ports),
            protocol: self.protocol.unwrap_or(0),
        }
    }
}

const ANYWHERE: IpAddr = IpAddr::V6(Ipv6Addr::UNSPECIFIED);

/// Names a rule in its classifier. Ids count from zero in the order of adding, and are never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RuleId(pub u64);

/// The lower, the sooner a rule decides.
type Rank = (Reverse<i32>, RuleId);

/// The bits of a packet that a rule fixes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Mask {
    /// For the source and the destination: the prefix's length and the port's bits.
    ends: [(Option<u8>, u16); 2],
    protocol: u8,
}

impl Mask {
    fn of(rule: &Rule) -> Self {
        // Cutting a range into prefixes would give up to 900 masks for one rule. The whole bytes
        // that its ports share give one, and the exact comparison does the rest.
        let end = |prefix: Option<IpNet>, ports: &Option<RangeInclusive<u16>>| {
            let port_bits = match ports.as_ref().map(|ports| ports.start() ^ ports.end()) {
                Some(0) => 0xffff,
                Some(..=0xff) => 0xff00,
                _ => 0,
            };
            (prefix.map(|prefix| prefix.prefix_len()), port_bits)
        };
        Self {
            ends: [end(rule.source, &rule.source_ports), end(rule.destination, &rule.destination_ports)],
            protocol: rule.protocol.map_or(0, |_| 0xff),
        }
    }

    /// `None` if a prefix is longer than the addresses of `key`.
    #[inline]
    fn digest(&self, key: Key, hasher: &Hasher) -> Option<Digest> {
        let masked = |(address, port): (IpAddr, u16), (length, port_bits): (Option<u8>, u16)| {
            let network =
                length.map_or(Ok(ANYWHERE), |length| IpNet::new(address, length).map(|net| net.network()));
            Some((network.ok()?, port & port_bits))
        };
        let (source, destination) =
            (masked(key.source, self.ends[0])?, masked(key.destination, self.ends[1])?);
        Some(Key { source, destination, protocol: key.protocol & self.protocol }.digest(hasher, 0))
    }
}

#[derive(Clone, Debug)]
struct Group {
    mask: Mask,
    /// No rule of the group ranks before this.
    best: Rank,
    /// The rules with each value under the mask, in the order of their ranks.
    rules: Screened<Vec<Rank>>,
}

/// Match and action over header fields. Rules can be added and removed between packets.
///
/// Rules are grouped by the bits that they fix, and each group has a filter. A lookup costs one probe
/// for each group that could still outrank the best match, however many rules there are. Every
/// match is exact.
///
/// ```
/// use tamis_net::firewall::{Action, Classifier, Headers, Rule};
///
/// let mut telnet = Rule::new(Action::Drop);
/// telnet.destination_ports = Some(23..=23);
/// let mut classifier = Classifier::new();
/// let id = classifier.insert(telnet)?;
///
/// let packet = Headers::new("192.0.2.1".parse()?, "192.0.2.2".parse()?, 6, Some((40000, 23)));
/// assert_eq!(classifier.classify(&packet), Some((id, Action::Drop)));
/// classifier.remove(id);
/// assert_eq!(classifier.classify(&packet), None);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Classifier {
    hasher: Hasher,
    /// In the order of `best`.
    groups: Vec<Group>,
    rules: HashMap<RuleId, Rule>,
    next_id: RuleId,
}

tamis::brief_debug!(Classifier);

impl Default for Classifier {
    fn default() -> Self {
        Self::new()
    }
}

impl Classifier {
    /// A classifier with no rule, and a random seed.
    pub fn new() -> Self {
        Self::with_seed(Seed::random())
    }

    /// As [`Self::new`], with a given seed in place of a random one.
    pub fn with_seed(seed: Seed) -> Self {
        Self { hasher: Hasher::new(seed), groups: Vec::new(), rules: HashMap::new(), next_id: RuleId(0) }
    }

    /// Adds `rule`, unless no packet could match it.
    pub fn insert(&mut self, rule: Rule) -> Result<RuleId> {
        if rule
            .source
            .zip(rule.destination)
            .is_some_and(|(from, to)| from.addr().is_ipv6() != to.addr().is_ipv6())
        {
            return Err(Error::InvalidSetting("no packet goes between IPv4 and IPv6 addresses".into()));
        }
        if [&rule.source_ports, &rule.destination_ports].into_iter().flatten().any(RangeInclusive::is_empty) {
            return Err(Error::InvalidSetting("a range of ports goes from the lowest to the highest".into()));
        }
        let (id, (mask, key)) = (self.next_id, self.place(&rule));
        let rank = (Reverse(rule.priority), id);
        let position = self.groups.iter().position(|group| group.mask == mask).unwrap_or(self.groups.len());
        if position == self.groups.len() {
            self.groups.push(Group { mask, best: rank, rules: Screened::new(self.hasher.seed())? });
        }
        let group = &mut self.groups[position];
        match group.rules.get_mut(key) {
            Some(ranks) => ranks.insert(ranks.partition_point(|&other| other < rank), rank),
            None => drop(group.rules.insert(key, vec![rank])?),
        }
        group.best = group.best.min(rank);
        if !self.groups.is_sorted_by_key(|group| group.best) {
            self.groups.sort_by_key(|group| group.best);
        }
        self.rules.insert(id, rule);
        self.next_id.0 += 1;
        Ok(id)
    }

    /// Removes a rule, and returns it if it was there.
    pub fn remove(&mut self, id: RuleId) -> Option<Rule> {
        let rule = self.rules.remove(&id)?;
        let (mask, key) = self.place(&rule);
        let rules = &mut self.groups.iter_mut().find(|group| group.mask == mask)?.rules;
        let ranks = rules.get_mut(key)?;
        ranks.retain(|&(_, other)| other != id);
        if ranks.is_empty() {
            rules.remove(key);
            self.groups.retain(|group| !group.rules.is_empty());
        }
        Some(rule)
    }

    /// The rule that decides a packet with `headers`, and its action.
    pub fn classify(&self, headers: &Headers) -> Option<(RuleId, Action)> {
        let mut best: Option<Rank> = None;
        for group in &self.groups {
            if best.is_some_and(|best| best < group.best) {
                break;
            }
            let ranks = group.mask.digest(headers.key(), &self.hasher).and_then(|key| group.rules.get(key));
            let found = ranks.into_iter().flatten().find(|(_, id)| self.rules[id].matches(headers));
            best = best.into_iter().chain(found.copied()).min();
        }
        best.map(|(_, id)| (id, self.rules[&id].action))
    }

    /// The number of rules.
    pub fn len(&self) -> usize {
        self.rules.len()
    }

    /// Whether there is no rule.
    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    fn place(&self, rule: &Rule) -> (Mask, Digest) {
        let mask = Mask::of(rule);
        (mask, mask.digest(rule.key(), &self.hasher).expect("a prefix fits its own address"))
    }
}
