use std::collections::BTreeSet;
use std::net::IpAddr;
use std::ops::Range;
use std::time::Duration;

use etherparse::{IpNumber, Ipv4Header, Ipv6Header};
use tamis::{Hasher, Seed};

use super::flows::{Flows, Held};
use super::rules::{Connections, Sighting, WINDOW};
use super::versions::Versions;
use super::{Match, Signatures};
use crate::flow::Key;
use crate::packet::{Fragment, Ip, Tcp, Transport};
use crate::{Error, Frame, LinkType, Packet, Result};

const LEAST_FOR_FLOWS: usize = 1 << 20;
const LONGEST_DATAGRAM: usize = 1 << 16;
/// A receiver gives up on a datagram by then, and its id may be used again (RFC 8200).
const DATAGRAM_SECONDS: u32 = 60;
/// Fragments that hold a tunnel that holds fragments, and so on.
const MOST_NESTED: u8 = 4;

/// Finds signatures in packets, even when they are split across TCP segments or IP fragments of any
/// size and in any order.
///
/// It keeps the bytes beside each gap of each flow. When its memory is full, it forgets the flows
/// that have been quiet longest, and can then miss a signature that is split across that pause.
/// Where segments or fragments overlap and differ, both are searched.
pub struct Inspector {
    signatures: Signatures,
    hasher: Hasher,
    streams: Flows<Versions>,
    datagrams: Flows<Datagram>,
    connections: Connections,
    joined: Vec<u8>,
}

tamis::brief_debug!(Inspector);

#[derive(Debug, Default)]
struct Datagram {
    versions: Versions,
    /// Known from its last fragment.
    length: Option<usize>,
    /// Known from its first.
    protocol: u8,
    /// When the earliest of its fragments came.
    first_second: Option<u32>,
}

impl Held for Datagram {
    fn size_in_bytes(&self) -> usize {
        self.versions.size_in_bytes()
    }
}

impl Inspector {
    /// An inspector that takes `memory` bytes, of which `signatures` take their part.
    pub fn new(signatures: Signatures, memory: usize) -> Result<Self> {
        Self::with_seed(signatures, memory, Seed::random())
    }

    /// As [`Self::new`], with a given seed in place of a random one.
    pub fn with_seed(signatures: Signatures, memory: usize, seed: Seed) -> Result<Self> {
        let needed = Self::least_memory(&signatures);
        if memory < needed {
            return Err(Error::InvalidSetting(format!(
                "these signatures need {needed} bytes of memory and have {memory}; allow more, or use fewer"
            )));
        }
        let for_flows = memory - signatures.size_in_bytes();
        // Apart, so that a flood of fragments does not push connections out.
        let (mut streams, mut datagrams, mut connections) =
            (Flows::default(), Flows::default(), Connections::default());
        connections.share(if signatures.rules.len() > 0 { for_flows / 2 } else { 0 });
        let for_pieces = for_flows - connections.memory();
        (streams.memory, datagrams.memory) = (for_pieces / 4 * 3, for_pieces / 4);
        Ok(Self {
            signatures,
            hasher: Hasher::new(seed),
            streams,
            datagrams,
            connections,
            joined: Vec::new(),
        })
    }

    pub(crate) fn least_memory(signatures: &Signatures) -> usize {
        signatures.size_in_bytes() + LEAST_FOR_FLOWS
    }

    /// Goes on with the flows of `old`, which must have the same seed.
    pub(crate) fn take_flows_of(&mut self, mut old: Self) {
        (old.streams.memory, old.datagrams.memory) = (self.streams.memory, self.datagrams.memory);
        old.connections.share(self.connections.memory());
        (self.streams, self.datagrams, self.connections) = (old.streams, old.datagrams, old.connections);
    }

    /// The signatures.
    pub fn signatures(&self) -> &Signatures {
        &self.signatures
    }

    /// The signatures, to change between packets. The memory for flows stays as it is.
    pub fn signatures_mut(&mut self) -> &mut Signatures {
        &mut self.signatures
    }

    /// How many flows have been forgotten for lack of memory, ended ones included.
    #[doc(hidden)]
    pub fn forgotten(&self) -> u64 {
        self.streams.forgotten + self.datagrams.forgotten + self.connections.forgotten()
    }

    /// The memory in use.
    pub fn size_in_bytes(&self) -> usize {
        self.signatures.size_in_bytes()
            + self.streams.size_in_bytes()
            + self.datagrams.size_in_bytes()
            + self.connections.size_in_bytes()
    }

    /// Gives `visit` each match that `packet` completes, with the packet that it is in, put together
    /// if it came in fragments. [`Match::start`] counts from the bytes that were searched with it.
    /// A rule may be given several times for one message.
    #[inline]
    pub fn inspect(
        &mut self,
        packet: &Packet<'_>,
        now: Duration,
        mut visit: impl FnMut(&Packet<'_>, Match<'_>),
    ) {
        if !packet.payload.is_empty()
            || self.signatures.rules.len() > 0
            || packet.tunnels > 0
            || packet.outer.fragment().or(packet.inner.fragment()).is_some()
        {
            self.search(packet, now, 0, &mut visit);
        }
    }

    fn search(
        &mut self,
        packet: &Packet<'_>,
        now: Duration,
        depth: u8,
        visit: &mut dyn FnMut(&Packet<'_>, Match<'_>),
    ) {
        if packet.tunnels > 0 && packet.outer.fragment().is_none() {
            self.search_wrapping(packet, visit);
        }
        let fragmented = [packet.outer, packet.inner].into_iter().find_map(|ip| Some((ip, ip.fragment()?)));
        // A datagram with a fragment that a snap length has cut will never be whole.
        if let Some((ip, fragment)) = fragmented.filter(|(ip, _)| depth < MOST_NESTED && !ip.is_cut()) {
            for whole in self.reassemble(&ip, fragment, now) {
                if let Ok(whole) = Packet::decode(&Frame::new(Duration::ZERO, LinkType::RAW, &whole)) {
                    self.search(&whole, now, depth + 1, visit);
                }
            }
            return;
        }
        let (rules, visit) = (&self.signatures.rules, &mut |found: Match<'_>| visit(packet, found));
        let sighting =
            if rules.len() > 0 { self.connections.follow(rules, packet, &self.hasher, visit) } else { None };
        match packet.transport {
            _ if packet.payload.is_empty() => {}
            Transport::Tcp(tcp) => self.search_segment(packet, tcp, sighting, visit),
            _ => {
                self.signatures.find(packet.payload, &mut *visit);
                sighting.inspect(|sighting| {
                    sighting.search(rules, packet.payload, 0..packet.payload.len(), visit)
                });
            }
        }
    }

    /// Any datagram can be dressed as a tunnel, so what lies around the inner payload is searched too.
    fn search_wrapping(&self, packet: &Packet<'_>, visit: &mut dyn FnMut(&Packet<'_>, Match<'_>)) {
        let (transport @ Transport::Udp { .. }, payload) = Transport::decode(&packet.outer) else { return };
        let outside = Packet { inner: packet.outer, tunnels: 0, transport, payload, ..*packet };
        let inside = packet.payload.as_ptr_range();
        self.signatures.find(payload, |found| {
            let matched = payload[found.start as usize..][..found.bytes.len()].as_ptr_range();
            if matched.start < inside.start || matched.end > inside.end {
                visit(&outside, found);
            }
        });
    }

    fn search_segment(
        &mut self,
        packet: &Packet<'_>,
        tcp: Tcp,
        sighting: Option<Sighting>,
        visit: &mut dyn FnMut(Match<'_>),
    ) {
        let signatures = &self.signatures;
        let sighting = sighting.filter(|_| signatures.rules.has_some_of_payloads());
        if sighting.is_none() && !signatures.has_strings() {
            return;
        }
        let flow = Key::of(packet).digest(&self.hasher, 0);
        // Places wrap once in 4 GiB, and lose a match that lies across that point. It is kept secret.
        let start = tcp.sequence.wrapping_add(tcp.has(Tcp::SYN).into()).wrapping_add(flow.high() as u32);
        let context =
            signatures.context().max(if signatures.rules.has_some_of_payloads() { WINDOW } else { 0 });
        let mut given = BTreeSet::new();
        let search = |joined: &[u8], fresh: Range<usize>| {
            let around = |context: usize| {
                let from = fresh.start.saturating_sub(context);
                (&joined[from..joined.len().min(fresh.end + context)], fresh.start - from..fresh.end - from)
            };
            let (text, fresh) = around(signatures.context());
            signatures.find_touching(text, fresh.clone(), &mut |found| {
                // Several versions may have it.
                if given.insert((found.id, found.start as i64 - fresh.start as i64)) {
                    visit(found);
                }
            });
            if let Some(sighting) = &sighting {
                let (text, fresh) = around(WINDOW);
                sighting.search(&signatures.rules, text, fresh, visit);
            }
        };
        self.streams.change(flow, |versions| {
            versions.join(start.into(), packet.payload, context, &mut self.joined, search)
        });
    }

    /// Each version of the whole packet, if this fragment completes it.
    fn reassemble(&mut self, ip: &Ip<'_>, fragment: Fragment, now: Duration) -> Vec<Vec<u8>> {
        let key = Key::of_datagram(ip).digest(&self.hasher, fragment.id.into());
        let ((protocol, bytes), now) = (ip.fragmented_part(), now.as_secs() as u32);
        let wholes = self.datagrams.change(key, |datagram| {
            if datagram.first_second.is_none_or(|first| now.abs_diff(first) > DATAGRAM_SECONDS) {
                *datagram = Datagram { first_second: Some(now), ..Datagram::default() };
            }
            datagram.versions.join(
                fragment.offset.into(),
                bytes,
                LONGEST_DATAGRAM,
                &mut self.joined,
                |_, _| {},
            );
            if fragment.offset == 0 {
                datagram.protocol = protocol;
            }
            if !fragment.has_more {
                datagram.length = Some(usize::from(fragment.offset) + bytes.len());
            }
            let payloads = datagram.versions.iter().filter_map(|pieces| pieces.whole(datagram.length?));
            Vec::from_iter(payloads.map(|payload| with_header(ip, IpNumber(datagram.protocol), payload)))
        });
        if !wholes.is_empty() {
            self.datagrams.remove(key);
        }
        wholes
    }
}

/// `payload` behind a header with the addresses of `ip`. Its length is zero, which means all.
fn with_header(ip: &Ip<'_>, protocol: IpNumber, payload: &[u8]) -> Vec<u8> {
    match (ip.source(), ip.destination()) {
        (IpAddr::V4(source), IpAddr::V4(destination)) => {
            let (source, destination) = (source.octets(), destination.octets());
            let header = Ipv4Header { protocol, source, destination, total_len: 0, ..Default::default() };
            [&header.to_bytes()[..], payload].concat()
        }
        (source, destination) => {
            let (source, destination) = (crate::flow::octets(source), crate::flow::octets(destination));
            let header = Ipv6Header { next_header: protocol, source, destination, ..Default::default() };
            [&header.to_bytes()[..], payload].concat()
        }
    }
}
