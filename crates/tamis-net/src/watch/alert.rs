use std::fmt;
use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use ipnet::IpNet;
use serde::Serialize;
use tamis_lists::Context;

use super::{Limits, Match};

/// The start or the end of an attack, or a sighting.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Alert {
    /// When it was raised, since 1970 by the packets' clock.
    pub time: Duration,
    /// Where the attack stands.
    pub state: State,
    /// The host, as a prefix of full length, or the prefix that the traffic goes to.
    pub target: IpNet,
    /// What was measured: at an end, at the attack's peak.
    pub evidence: Evidence,
    /// The busiest sources, busiest first. Their addresses may be forged.
    pub sources: Vec<Source>,
    /// From the start alert to when the attack was last seen.
    pub duration: Duration,
    /// What is needed to act on it.
    pub details: Details,
}

/// What is needed to act on an alert.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Details {
    /// For all but sightings.
    pub attack: Option<Box<Attack>>,
    /// Known if the settings name our own [networks](super::Network).
    pub direction: Option<Heading>,
    /// The name of our network that is the target, or else the source.
    pub network: Option<String>,
}

/// What the alerts of one attack say of it. Its severity follows its peak, and its filter also any lasting change.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Attack {
    /// The same in each of its alerts. A watcher counts its attacks from 1.
    pub id: u64,
    /// How much it matters.
    pub severity: Severity,
    /// What its packets have in common.
    pub filter: Match,
    /// Where its sample is, for whoever writes [samples](super::Watcher::take_samples) to say.
    pub sample: Option<PathBuf>,
}

/// How much an attack matters, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// A scan or an anomaly.
    Low,
    /// A SYN flood, amplification or an outward flood.
    Medium,
    /// One of those at 10 times a host's limit, or a flood.
    High,
    /// One of those at 100 times a host's limit, or a flood at 10 times its own.
    Critical,
}

/// Which way traffic goes, as seen from our own networks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Heading {
    /// The target is ours.
    Inbound,
    /// It is not.
    Outbound,
}

/// Where an attack stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum State {
    /// It has begun.
    Start,
    /// It goes on. Only a [`Summary`](super::Summary) holds such alerts.
    Ongoing,
    /// It is over.
    End,
    /// A sighting, which has no end.
    Seen,
}

/// A sort of alert.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Kind {
    /// Handshakes that never complete.
    SynFlood,
    /// Answers that nobody asked for.
    Amplification,
    /// Too many packets or bits.
    Flood,
    /// A host of our own that sends much, and is not answered.
    OutwardFlood,
    /// One source, many targets, few answers.
    Scan,
    /// Traffic unlike what was learned.
    Anomaly,
    /// An indicator that is on a list.
    Listed,
    /// A payload that holds a signature.
    Signature,
}

/// A sender, and the least that it is known to have sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Source {
    /// Its address.
    pub address: IpAddr,
    /// Its packets, estimated from a sample in heavy traffic.
    pub packets: u64,
}

/// Why an alert was raised. Rates are per second.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Evidence {
    /// See [`Kind::SynFlood`].
    #[non_exhaustive]
    SynFlood {
        /// Handshakes that were not completed.
        unfinished_pps: u64,
        /// Handshakes that were begun.
        syn_pps: u64,
        /// The directions that are in view: `both`, `to_target` or `from_target`.
        seen: &'static str,
    },
    /// See [`Kind::Amplification`].
    #[non_exhaustive]
    Amplification {
        /// The commonest, such as `dns` or `snmp`; `udp` from a port of no known service; `tcp` for SYN-ACKs.
        service: &'static str,
        /// Answers that match no query, with their later fragments.
        unasked_pps: u64,
        /// Their bits.
        unasked_bps: u64,
    },
    /// See [`Kind::Flood`].
    #[non_exhaustive]
    Flood {
        /// Packets to the target.
        pps: u64,
        /// Their bits.
        bps: u64,
        /// Packets from the target for each one to it. Wanted traffic is seldom below 0.1.
        symmetry: f64,
    },
    /// See [`Kind::OutwardFlood`].
    #[non_exhaustive]
    OutwardFlood {
        /// Packets to peers that answer less than one in a hundred.
        unanswered_pps: u64,
        /// All that the host sends out of our networks.
        sent_pps: u64,
        /// Packets to the host for each of those, without refusals.
        symmetry: f64,
    },
    /// See [`Kind::Scan`].
    #[non_exhaustive]
    Scan {
        /// Distinct pairs of host and port that were tried.
        targets: u64,
        /// Those that answered. A refusal is no answer.
        answered: u64,
        /// The lowest port that was tried; 0 stands for a ping.
        lowest_port: u16,
        /// The highest.
        highest_port: u16,
    },
    /// See [`Kind::Anomaly`].
    #[non_exhaustive]
    Anomaly {
        /// Each measure that left its baseline.
        changes: Vec<Change>,
    },
    /// See [`Kind::Listed`].
    #[non_exhaustive]
    Listed {
        /// Where it was: `source`, `destination`, or the name of a [`Field`](crate::names::Field).
        field: &'static str,
        /// What the packet holds there, up to 512 bytes. Whoever sent the packet chose it.
        text: String,
        /// The entry that matches.
        indicator: String,
        /// The lists that hold the entry.
        lists: Vec<String>,
        /// Whether only a filter holds it, which may be wrong.
        possible: bool,
        /// What each list says of the entry.
        context: Vec<Context<'static>>,
    },
    /// See [`Kind::Signature`].
    #[non_exhaustive]
    Signature {
        /// The signature's name.
        signature: String,
        /// The sender's port, for TCP and UDP.
        source_port: Option<u16>,
        /// The receiver's port.
        destination_port: Option<u16>,
    },
}

/// A measure of traffic that left its baseline.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// `source_entropy`, `destination_entropy` or `port_entropy` in bits; `target_pps`; or
    /// `unusual_flows`, a second, that are unlike every cluster.
    pub measure: &'static str,
    /// What it is now.
    pub value: f64,
    /// What was learned.
    pub baseline: f64,
}

impl Alert {
    /// The sort of alert.
    pub fn kind(&self) -> Kind {
        match self.evidence {
            Evidence::SynFlood { .. } => Kind::SynFlood,
            Evidence::Amplification { .. } => Kind::Amplification,
            Evidence::Flood { .. } => Kind::Flood,
            Evidence::OutwardFlood { .. } => Kind::OutwardFlood,
            Evidence::Scan { .. } => Kind::Scan,
            Evidence::Anomaly { .. } => Kind::Anomaly,
            Evidence::Listed { .. } => Kind::Listed,
            Evidence::Signature { .. } => Kind::Signature,
        }
    }

    /// The target as an address if it is one host, and else as a prefix.
    #[doc(hidden)]
    pub fn target_text(&self) -> String {
        target_text(self.target)
    }

    /// What is known of the attack, unless this is a sighting.
    pub fn attack(&self) -> Option<&Attack> {
        self.details.attack.as_deref()
    }
}

fn is_host(target: IpNet) -> bool {
    target.prefix_len() == target.max_prefix_len()
}

pub(super) fn target_text(target: IpNet) -> String {
    if is_host(target) { target.addr().to_string() } else { target.to_string() }
}

impl Evidence {
    /// Becomes `later`, but keeps each rate that was higher.
    pub(super) fn rise_to(&mut self, mut later: Self) {
        for (rate, earlier) in later.rates().into_iter().flatten().zip(self.rates().into_iter().flatten()) {
            *rate = (*earlier).max(*rate);
        }
        *self = later;
    }

    fn rates(&mut self) -> Option<[&mut u64; 2]> {
        match self {
            Self::SynFlood { unfinished_pps, syn_pps, .. } => Some([unfinished_pps, syn_pps]),
            Self::Amplification { unasked_pps, unasked_bps, .. } => Some([unasked_pps, unasked_bps]),
            Self::Flood { pps, bps, .. } => Some([pps, bps]),
            Self::OutwardFlood { unanswered_pps, sent_pps, .. } => Some([unanswered_pps, sent_pps]),
            _ => None,
        }
    }
}

impl Severity {
    pub(super) fn of(alert: &Alert, limits: &Limits) -> Self {
        // Counted so that 1 is medium, 10 is high and 100 is critical.
        let times = match alert.evidence {
            Evidence::SynFlood { unfinished_pps, .. } => unfinished_pps / limits.syn_pps,
            Evidence::Amplification { unasked_pps, .. } => unasked_pps / limits.unasked_pps,
            Evidence::OutwardFlood { unanswered_pps, .. } => unanswered_pps / limits.outward_pps,
            Evidence::Flood { pps, bps, .. } => {
                let (most_pps, most_bps) = match is_host(alert.target) {
                    true => (limits.host_pps, limits.host_bps),
                    false => (limits.prefix_pps, limits.prefix_bps),
                };
                (pps / most_pps).max(bps / most_bps).max(1).saturating_mul(10)
            }
            _ => return Self::Low,
        };
        match times {
            ..10 => Self::Medium,
            10..100 => Self::High,
            _ => Self::Critical,
        }
    }

    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::Critical => "critical",
        }
    }
}

impl Heading {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Inbound => "inbound",
            Self::Outbound => "outbound",
        }
    }
}

impl Kind {
    /// Every kind.
    pub const ALL: &[Self] = &[
        Self::SynFlood,
        Self::Amplification,
        Self::Flood,
        Self::OutwardFlood,
        Self::Scan,
        Self::Anomaly,
        Self::Listed,
        Self::Signature,
    ];

    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::SynFlood => "syn_flood",
            Self::Amplification => "amplification",
            Self::Flood => "flood",
            Self::OutwardFlood => "outward_flood",
            Self::Scan => "scan",
            Self::Anomaly => "anomaly",
            Self::Listed => "listed",
            Self::Signature => "signature",
        }
    }
}

impl State {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Ongoing => "ongoing",
            Self::End => "end",
            Self::Seen => "seen",
        }
    }
}

/// One line without the time. It may hold control characters from a packet.
impl fmt::Display for Alert {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}: ", self.kind().name(), self.state.name(), self.target_text())?;
        if matches!(self.state, State::Ongoing | State::End) {
            write!(f, "{:.1} s, at its peak ", self.duration.as_secs_f64())?;
        }
        self.evidence.fmt(f)?;
        for (index, source) in self.sources.iter().take(3).enumerate() {
            write!(f, "{}{}", if index == 0 { "; from " } else { ", " }, source.address)?;
            if self.state != State::Seen {
                write!(f, " ({})", source.packets)?;
            }
        }
        if let Some(direction) = self.details.direction {
            write!(f, "; {}", direction.name())?;
            self.details.network.as_ref().map_or(Ok(()), |network| write!(f, ", network {network}"))?;
        }
        self.attack().map_or(Ok(()), |it| write!(f, "; severity {}; match {}", it.severity.name(), it.filter))
    }
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let megabits = |bits: &u64| *bits as f64 / 1e6;
        match self {
            Self::SynFlood { unfinished_pps, syn_pps, seen } => {
                let caveat = if *seen == "both" { "" } else { " (one direction in view)" };
                write!(f, "{unfinished_pps} of {syn_pps} handshakes/s never complete{caveat}")
            }
            Self::Amplification { service, unasked_pps, unasked_bps } => {
                write!(f, "{unasked_pps} unasked {service} answers/s, {:.1} Mbit/s", megabits(unasked_bps))
            }
            Self::Flood { pps, bps, symmetry } => {
                write!(f, "{pps} packets/s, {:.1} Mbit/s, symmetry {symmetry:.2}", megabits(bps))
            }
            Self::OutwardFlood { unanswered_pps, sent_pps, symmetry } => {
                write!(f, "{unanswered_pps} of {sent_pps} packets/s are unanswered, symmetry {symmetry:.2}")
            }
            Self::Scan { targets, answered, lowest_port, highest_port } => {
                write!(f, "{targets} targets tried, {answered} answered, ")?;
                match (lowest_port, highest_port) {
                    (0, 0) => write!(f, "by ping"),
                    _ if lowest_port == highest_port => write!(f, "port {lowest_port}"),
                    _ => write!(f, "ports {lowest_port} to {highest_port}"),
                }
            }
            Self::Anomaly { changes } => {
                let describe = |change: &Change| {
                    format!("{} {} (learned {})", change.measure, change.value, change.baseline)
                };
                f.write_str(&changes.iter().map(describe).collect::<Vec<_>>().join(", "))
            }
            Self::Signature { signature, destination_port, .. } => {
                f.write_str(signature)?;
                destination_port.map_or(Ok(()), |port| write!(f, ", to port {port}"))
            }
            Self::Listed { field, text, indicator, lists, possible, .. } => {
                let verb = if *possible { "may match" } else { "matches" };
                write!(f, "{field} {text} {verb} {indicator} in {}", lists.join(", "))
            }
        }
    }
}

/// `value` to two decimal places, which is all that evidence can claim.
pub(super) fn rounded(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}
