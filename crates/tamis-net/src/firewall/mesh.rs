use std::collections::BTreeMap;
use std::net::IpAddr;

use tamis::Seed;
use tamis::filter::variants::Compressed;
use tamis::prelude::*;

use super::Headers;
use crate::flow::Key;
use crate::{Error, Result};

/// A packet is looked up with and without its source, its source port and its destination port.
const SPELLINGS: u8 = 8;
/// Memory that is spent to make the filter sparse, and so short on the air.
const BYTES_PER_ENTRY: usize = 32;
const LARGEST_FILTER: usize = 32 << 20;

/// Packets that a node accepts. A field that is `None` matches anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Accepted {
    /// The receiver.
    pub destination: IpAddr,
    /// The IP protocol number.
    pub protocol: u8,
    /// The receiver's port.
    pub destination_port: Option<u16>,
    /// The sender.
    pub source: Option<IpAddr>,
    /// The sender's port.
    pub source_port: Option<u16>,
}

impl Accepted {
    /// Packets of `protocol` to `destination`, from anywhere.
    pub fn new(destination: IpAddr, protocol: u8, destination_port: Option<u16>) -> Self {
        Self { destination, protocol, destination_port, source: None, source_port: None }
    }

    fn item(&self) -> impl tamis::Item {
        let given = [self.source.is_some(), self.source_port.is_some(), self.destination_port.is_some()];
        let key = Key {
            source: (self.source.unwrap_or(self.destination), self.source_port.unwrap_or(0)),
            destination: (self.destination, self.destination_port.unwrap_or(0)),
            protocol: self.protocol,
        };
        key.item(given.iter().fold(0, |bits, &is_given| bits << 1 | u64::from(is_given)))
    }
}

/// The distributed firewall of a mesh (Maccari and others). Each node advertises a compressed filter
/// of what it accepts, and the others forward only what some node wants.
///
/// A wanted packet is always forwarded. An unwanted one is, at the mesh's rate for each node. Carry
/// adverts over a link that is authenticated and private: each holds its filter's seed.
///
/// ```
/// use tamis_net::firewall::{Accepted, Headers, Mesh};
///
/// let (client, server) = ("10.0.0.1".parse()?, "10.0.0.2".parse()?);
/// let mut relay = Mesh::new(1e-6)?;
/// let advert = relay.advert(&[Accepted::new(server, 6, Some(443))], tamis::Seed::random())?;
/// relay.receive(2, &advert)?;
/// assert_eq!(relay.wanted_by(&Headers::new(client, server, 6, Some((40000, 443)))), Some(2));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Mesh {
    rate_per_lookup: f64,
    nodes: BTreeMap<u64, Compressed>,
}

tamis::brief_debug!(Mesh: rate_per_lookup);

impl Mesh {
    /// The most bytes that an advert may have.
    pub const LONGEST_ADVERT: usize = 1 << 20;

    /// A node's view of a mesh whose filters each pass unwanted packets at `rate`.
    pub fn new(rate: f64) -> Result<Self> {
        if !(1e-9..1.0).contains(&rate) {
            return Err(Error::InvalidSetting(format!("a mesh's rate is from 1e-9 to below 1, not {rate}")));
        }
        Ok(Self { rate_per_lookup: rate / f64::from(SPELLINGS), nodes: BTreeMap::new() })
    }

    /// What a node that accepts these packets sends to the others.
    pub fn advert(&self, accepted: &[Accepted], seed: Seed) -> Result<Vec<u8>> {
        let capacity = accepted.len().max(1);
        // With half of the rate in hand, an unlucky filter is seldom refused by those who get it.
        let mut rate = self.rate_per_lookup / 2.0;
        loop {
            let mut filter = Compressed::with_seed(capacity as u64, rate, capacity * BYTES_PER_ENTRY, seed)?;
            accepted.iter().try_for_each(|entry| filter.insert(entry.item()))?;
            if filter.false_positive_rate() <= self.rate_per_lookup {
                return Ok(filter.to_bytes());
            }
            rate /= 2.0;
        }
    }

    /// Takes the advert of `node`, in place of its last. One that is damaged, is over 1 MiB or would
    /// pass more than the mesh's rate, as a filter of all ones would, is refused.
    pub fn receive(&mut self, node: u64, advert: &[u8]) -> Result<()> {
        let refusal = |cause| Err(Error::InvalidSetting(format!("the advert {cause}")));
        if advert.len() > Self::LONGEST_ADVERT {
            return refusal("is longer than the limit of 1 MiB");
        }
        let filter = Compressed::from_bytes(advert)?;
        if filter.size_in_bytes() > LARGEST_FILTER {
            return refusal("unpacks to more than the limit of 32 MiB");
        }
        if filter.false_positive_rate() > self.rate_per_lookup {
            return refusal("would pass more unwanted packets than the mesh's rate");
        }
        self.nodes.insert(node, filter);
        Ok(())
    }

    /// Forgets a node that has left, and says whether it was known.
    pub fn forget(&mut self, node: u64) -> bool {
        self.nodes.remove(&node).is_some()
    }

    /// The first node that seems to accept a packet with `headers`. With none, drop the packet.
    pub fn wanted_by(&self, headers: &Headers) -> Option<u64> {
        let (from, to) = headers.ports.unzip();
        let spellings: [Accepted; SPELLINGS as usize] = std::array::from_fn(|bits| Accepted {
            source: Some(headers.source).filter(|_| bits & 1 != 0),
            source_port: from.filter(|_| bits & 2 != 0),
            ..Accepted::new(headers.destination, headers.protocol, to.filter(|_| bits & 4 != 0))
        });
        let accepts = |filter: &Compressed| spellings.iter().any(|spelling| filter.contains(spelling.item()));
        self.nodes.iter().find(|(_, filter)| accepts(filter)).map(|(&node, _)| node)
    }
}
