//! Firewalls built on filters. Each kind works alone, and [`Firewall`] chains them from a file of rules.
//!
//! | Type | Decides by |
//! | --- | --- |
//! | [`TwoStage`] | The source: blocked, trusted, or unknown and so blocked for a while |
//! | [`Classifier`] | Rules over prefixes, protocols and port ranges, with priorities |
//! | [`Mesh`] | Compressed filters of what the other nodes accept |
//! | [`Stateful`] | The state of each TCP connection, which can be handed to another node, and the replies that are awaited |
//! | [`Subscribers`], [`Tunnels`] | APNs and IMSIs in GTP-C, and the tunnels that it sets up for GTP-U |
//!
//! All judge the outermost headers, since those inside a tunnel are whatever its sender wrote.

mod classifier;
mod mesh;
mod mobile;
mod ruleset;
mod screened;
mod stateful;
mod two_stage;

pub use classifier::{Classifier, Rule, RuleId};
pub use mesh::{Accepted, Mesh};
pub use mobile::{Screening, Subscribers, Tunnels};
pub use ruleset::{Count, Firewall};
pub use stateful::Stateful;
#[doc(hidden)]
pub use two_stage::{FirstStage, Lesson, SecondStage};
pub use two_stage::{Standing, TwoStage};

use std::fmt;
use std::net::IpAddr;

use crate::flow::Key;
use crate::packet::{Ip, Transport};

/// What becomes of a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// It goes on.
    Pass,
    /// It is discarded.
    Drop,
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Pass { "pass" } else { "drop" })
    }
}

/// The fields that rules look at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Headers {
    /// The sender.
    pub source: IpAddr,
    /// The receiver.
    pub destination: IpAddr,
    /// The IP protocol number.
    pub protocol: u8,
    /// The source and destination ports, if the packet shows any.
    pub ports: Option<(u16, u16)>,
}

impl Headers {
    /// Headers with these fields.
    pub fn new(source: IpAddr, destination: IpAddr, protocol: u8, ports: Option<(u16, u16)>) -> Self {
        Self { source, destination, protocol, ports }
    }

    /// The headers of `ip`.
    pub fn of(ip: &Ip<'_>) -> Self {
        let ports = match transport(ip).0 {
            Transport::Tcp(tcp) => Some((tcp.source_port, tcp.destination_port)),
            Transport::Udp { source_port, destination_port } => Some((source_port, destination_port)),
            _ => None,
        };
        Self::new(ip.source(), ip.destination(), ip.protocol(), ports)
    }

    pub(crate) fn key(&self) -> Key {
        let (from, to) = self.ports.unwrap_or_default();
        Key { source: (self.source, from), destination: (self.destination, to), protocol: self.protocol }
    }
}

/// The transport header of `ip` itself, even if it carries a tunnel, and what follows it.
fn transport<'a>(ip: &Ip<'a>) -> (Transport, &'a [u8]) {
    if ip.fragment().is_some_and(|fragment| fragment.offset > 0) {
        return (Transport::Other, ip.payload());
    }
    Transport::of_datagram(ip.protocol(), ip.payload())
}
