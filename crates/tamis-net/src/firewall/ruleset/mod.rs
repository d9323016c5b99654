//! The kinds of firewall in one chain, set up by a file of rules.

mod policy;
mod syntax;

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use etherparse::IpNumber;
use tamis::{Digest, Hasher, Seed};

use self::policy::Policy;
use super::{Action, Headers, Screening, Standing, Stateful, Tunnels, transport};
use crate::flow::Key;
use crate::packet::{Gtp, Ip, Skipped, Tcp, Transport};
use crate::{Error, Frame, Packet, Result};

const CONNECTIONS: u64 = 1 << 18;
const IDLE: Duration = Duration::from_secs(2 * 60 * 60);
const SESSIONS: usize = 100_000;
const DATAGRAMS: usize = 1 << 14;
const DATAGRAM_LIFETIME: Duration = Duration::from_secs(60);
/// GTP-C and GTP-U.
const GTP_PORTS: [u16; 2] = [2123, 2152];
/// Version 0 is not read, so it must not be a way round the rules.
const GTP_V0_PORT: u16 = 3386;

/// A rule, and what it has applied to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Count {
    /// Its line in the file, from 1, unless it is built in or stands for many lines.
    pub line: Option<u64>,
    /// Its text.
    pub rule: String,
    /// What it does. A packet that it passes may still be dropped by a later stage.
    pub action: Action,
    /// The packets that it has applied to.
    pub packets: u64,
    /// Their length on the wire.
    pub bytes: u64,
}

impl Count {
    fn new(line: Option<u64>, rule: &str, action: Action) -> Self {
        Self { line, rule: rule.into(), action, packets: 0, bytes: 0 }
    }
}

#[derive(Clone, Copy)]
enum Builtin {
    NotIp,
    Malformed,
    Blocked,
    Trusted,
    Unknown,
    InConnection,
    OutOfState,
    Default,
    Unwanted,
    Unlisted,
    OpenTunnel,
    UnknownTunnel,
}

impl Builtin {
    /// In the order of the variants.
    fn counts() -> Vec<Count> {
        let rules = [
            ("not IP", Action::Pass),
            ("malformed", Action::Drop),
            ("blocked source", Action::Drop),
            ("trusted source", Action::Pass),
            ("unknown source", Action::Drop),
            ("in a connection", Action::Pass),
            ("in no connection", Action::Drop),
            ("default", Action::Pass),
            ("wanted by no mesh node", Action::Drop),
            ("unlisted APN or IMSI", Action::Drop),
            ("open tunnel", Action::Pass),
            ("unknown tunnel", Action::Drop),
        ];
        rules.map(|(rule, action)| Count::new(None, rule, action)).into()
    }
}

/// A firewall made from a file of rules, whose syntax is in `docs/reference/firewall.md`.
///
/// ```
/// use tamis_net::firewall::Firewall;
///
/// let firewall = Firewall::new("default drop\nstateful\npass tcp to 192.0.2.0/24 port 80, 443")?;
/// assert_eq!(firewall.counts().count(), 2);
/// # Ok::<(), tamis_net::Error>(())
/// ```
pub struct Firewall {
    hasher: Hasher,
    policy: Policy,
    /// Each other node's place in the counts, and its advert, which outlasts the rules.
    adverts: BTreeMap<String, (usize, Vec<u8>)>,
    stateful: Option<Stateful>,
    tunnels: Option<Tunnels>,
    /// Fragmented datagrams, when their first fragments came, and the rules that decided those.
    datagrams: Vec<Option<(Digest, Duration, usize)>>,
    /// The rules that have applied to the packet in hand, as places in the counts.
    applied: Vec<usize>,
}

tamis::brief_debug!(Firewall);

/// `Err` ends the chain, because a rule has dropped the packet.
type Flow = Result<(), ()>;

impl Firewall {
    /// A firewall with these `rules`, and a random seed.
    pub fn new(rules: &str) -> Result<Self> {
        Self::with_seed(rules, Seed::random())
    }

    /// As [`Self::new`], with a given seed in place of a random one.
    pub fn with_seed(rules: &str, seed: Seed) -> Result<Self> {
        let policy = Policy::read(rules, seed)?;
        Ok(Self {
            hasher: Hasher::new(seed),
            stateful: policy.is_stateful.then(|| Stateful::with_seed(CONNECTIONS, IDLE, seed)).transpose()?,
            tunnels: policy.enforces_tunnels.then(|| Tunnels::with_seed(SESSIONS, seed)).transpose()?,
            datagrams: vec![None; DATAGRAMS],
            applied: Vec::new(),
            adverts: BTreeMap::new(),
            policy,
        })
    }

    /// Changes to other `rules`, and keeps connections, tunnels, adverts and the counts of rules that stay.
    /// After an error nothing has changed.
    pub fn reload(&mut self, rules: &str) -> Result<()> {
        let mut new = Self::with_seed(rules, self.hasher.seed())?;
        self.adverts.iter().try_for_each(|(node, (_, advert))| new.receive(node, advert))?;
        let old = std::mem::replace(self, new);
        self.stateful = self.stateful.take().map(|new| old.stateful.unwrap_or(new));
        self.tunnels = self.tunnels.take().map(|new| old.tunnels.unwrap_or(new));
        let mut counts: HashMap<_, _> =
            old.policy.counts.iter().rev().map(|count| (&count.rule, count)).collect();
        for count in &mut self.policy.counts {
            if let Some(old) = counts.remove(&count.rule) {
                (count.packets, count.bytes) = (old.packets, old.bytes);
            }
        }
        Ok(())
    }

    /// What this node sends to the others of a mesh: a compressed filter of all that its `mesh` lines accept.
    /// It holds `seed`, so draw a new one.
    pub fn advert(&self, seed: Seed) -> Result<Vec<u8>> {
        if self.policy.accepted.is_empty() {
            return Err(Error::InvalidSetting("there is no `mesh` line, so nothing to advertise".into()));
        }
        policy::advert(&self.policy.accepted, seed)
    }

    /// Takes the [advert](Self::advert) of another `node`, in place of its last. From the first on, only what
    /// some node accepts is passed. After an error nothing has changed.
    pub fn receive(&mut self, node: &str, advert: &[u8]) -> Result<()> {
        let place = self.adverts.get(node).map_or(self.policy.counts.len(), |&(place, _)| place);
        self.policy.receive(place, advert)?;
        if self.adverts.insert(node.into(), (place, advert.into())).is_none() {
            self.policy.counts.push(Count::new(None, &format!("advert of {node}"), Action::Pass));
        }
        Ok(())
    }

    /// What in the rules is allowed, but unlikely to do what was meant.
    pub fn warnings(&self) -> &[String] {
        &self.policy.warnings
    }

    /// Judges `frame`, and returns the last rule that applied, whose action is the verdict.
    pub fn judge(&mut self, frame: &Frame<'_>) -> &Count {
        self.applied.clear();
        let _ = match Packet::decode(frame) {
            Ok(packet) => self.judge_ip(&packet.outer, frame.time),
            Err(Skipped::NotIp) => self.apply(Builtin::NotIp as usize),
            Err(_) => self.apply(Builtin::Malformed as usize),
        };
        for &place in &self.applied {
            self.policy.counts[place].packets += 1;
            self.policy.counts[place].bytes += u64::from(frame.length);
        }
        &self.policy.counts[self.decider()]
    }

    /// The rules of the file, and the built-in ones that have applied to a packet.
    pub fn counts(&self) -> impl Iterator<Item = &Count> {
        let mut counts: Vec<_> = self.policy.counts.iter().collect();
        counts.retain(|count| count.line.is_some() || count.packets > 0);
        counts.sort_by_key(|count| count.line.unwrap_or(u64::MAX));
        counts.into_iter()
    }

    fn apply(&mut self, place: usize) -> Flow {
        if !self.applied.contains(&place) {
            self.applied.push(place);
        }
        if self.policy.counts[place].action == Action::Pass { Ok(()) } else { Err(()) }
    }

    fn decider(&self) -> usize {
        *self.applied.last().expect("some rule applies to every packet")
    }

    fn judge_ip(&mut self, ip: &Ip<'_>, now: Duration) -> Flow {
        match self.policy.sources.as_mut().map(|sources| sources.judge(ip.source(), now)) {
            Some(Standing::Trusted) => self.apply(Builtin::Trusted as usize)?,
            Some(Standing::Blocked) => self.apply(Builtin::Blocked as usize)?,
            Some(Standing::Unknown) if self.policy.trusts_any => self.apply(Builtin::Unknown as usize)?,
            _ => {}
        }
        if !self.policy.reads_transport() {
            // With no other stage, trust is the last word even against `default drop`.
            return if self.applied.is_empty() { self.apply(Builtin::Default as usize) } else { Ok(()) };
        }
        let Some(fragment) = ip.fragment() else { return self.judge_headers(ip, now) };

        let datagram = Key::of_datagram(ip).digest(&self.hasher, fragment.id.into());
        let place = datagram.index(DATAGRAMS);
        match (fragment.offset, self.datagrams[place]) {
            (0, _) => {
                let flow = self.judge_headers(ip, now);
                self.datagrams[place] = Some((datagram, now, self.decider()));
                flow
            }
            // This fragment would overwrite the flags that were judged (RFC 1858).
            (8, _) if ip.protocol() == IpNumber::TCP.0 => self.apply(Builtin::Malformed as usize),
            (_, Some((first, time, rule))) if first == datagram && now.abs_diff(time) < DATAGRAM_LIFETIME => {
                self.apply(rule)
            }
            _ => self.judge_headers(ip, now),
        }
    }

    fn judge_headers(&mut self, ip: &Ip<'_>, now: Duration) -> Flow {
        let (headers, (transport, payload)) = (Headers::of(ip), transport(ip));
        let is_reply = match (transport, &mut self.stateful) {
            (Transport::Malformed, _) => return self.apply(Builtin::Malformed as usize),
            (Transport::Tcp(tcp), Some(stateful))
                if tcp.flags & (Tcp::SYN | Tcp::ACK | Tcp::FIN | Tcp::RST) != Tcp::SYN =>
            {
                let is_in_order = stateful.judge(ip, now) == Action::Pass;
                return self
                    .apply(if is_in_order { Builtin::InConnection } else { Builtin::OutOfState } as usize);
            }
            (_, stateful) => stateful.as_mut().is_some_and(|stateful| stateful.is_reply(ip, now)),
        };
        if is_reply {
            self.apply(Builtin::InConnection as usize)?;
        } else {
            self.judge_by_rules(&headers)?;
        }
        if let Transport::Udp { source_port, destination_port } = transport
            && self.policy.reads_gtp()
        {
            self.judge_mobile(&headers, [source_port, destination_port], payload)?;
        }
        match (transport, self.stateful.as_mut().filter(|_| !is_reply)) {
            (Transport::Tcp(_), Some(stateful)) => _ = stateful.judge(ip, now),
            (_, Some(stateful)) => stateful.await_replies(ip, now),
            (_, None) => {}
        }
        Ok(())
    }

    fn judge_by_rules(&mut self, headers: &Headers) -> Flow {
        let rule =
            self.policy.classifier.classify(headers).map(|(id, _)| self.policy.count_of_rule[id.0 as usize]);
        self.apply(rule.unwrap_or(Builtin::Default as usize))?;
        let Some(mesh) = &self.policy.mesh else { return Ok(()) };
        self.apply(mesh.wanted_by(headers).map_or(Builtin::Unwanted as usize, |node| node as usize))
    }

    fn judge_mobile(&mut self, headers: &Headers, [from, to]: [u16; 2], payload: &[u8]) -> Flow {
        let is_to_gtp = GTP_PORTS.contains(&to) || (to == GTP_V0_PORT && Gtp::is_version_0(payload));
        match Gtp::decode(payload) {
            // A response goes back to whichever port the request came from.
            Some(gtp) if is_to_gtp || from == GTP_PORTS[0] => self.judge_gtp(headers, &gtp)?,
            None if is_to_gtp => return self.apply(Builtin::Malformed as usize),
            _ => return Ok(()),
        }
        match Gtp::piggybacked(payload)
            .map(|rest| Gtp::decode(rest).filter(|_| Gtp::piggybacked(rest).is_none()))
        {
            Some(Some(gtp)) => self.judge_gtp(headers, &gtp),
            Some(None) => self.apply(Builtin::Malformed as usize),
            None => Ok(()),
        }
    }

    fn judge_gtp(&mut self, headers: &Headers, gtp: &Gtp<'_>) -> Flow {
        if gtp.is_user_data() {
            let Some(tunnels) = &self.tunnels else { return Ok(()) };
            let is_open = gtp.tunnel_id.is_some_and(|id| tunnels.is_open(headers.destination, id));
            return self.apply(if is_open { Builtin::OpenTunnel } else { Builtin::UnknownTunnel } as usize);
        }
        match self.policy.subscribers.as_ref().map(|subscribers| subscribers.judge(gtp)) {
            Some(Screening::Passed(rules)) => {
                rules
                    .iter()
                    .try_for_each(|id| self.apply(self.policy.count_of_subscriber_rule[id.0 as usize]))?;
            }
            Some(Screening::Dropped(id)) => {
                self.apply(self.policy.count_of_subscriber_rule[id.0 as usize])?
            }
            Some(Screening::Unlisted) => self.apply(Builtin::Unlisted as usize)?,
            Some(Screening::Malformed) => self.apply(Builtin::Malformed as usize)?,
            None => {}
        }
        if let Some(tunnels) = &mut self.tunnels {
            tunnels.observe(headers, gtp);
        }
        Ok(())
    }
}
