//! Routers' flow exports: NetFlow v5 and v9, IPFIX and sFlow v5, in bounded memory.
//!
//! ```
//! use tamis_net::flows::Collector;
//! # let (datagram, sender, now) = ([0u8; 0], "192.0.2.1:2055".parse().unwrap(), Default::default());
//!
//! let mut collector = Collector::new(1);
//! collector.read(sender, now, &datagram, |flow| println!("{} to {}", flow.source, flow.destination));
//! println!("{} datagrams were lost", collector.counts().lost_datagrams);
//! ```

mod exporter;
mod fixed;
mod layout;
mod sampled;
mod stream;
mod templated;

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use etherparse::IpNumber;
use serde::Serialize;

use crate::packet::Transport;
use crate::{Frame, Packet};
use exporter::Exporters;

/// No record stands for more packets or bytes than this, so sums of many cannot overflow.
const MOST_IN_FLOW: u64 = 1 << 48;

/// The packets of one direction of a conversation, as an exporter counted them.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Flow<'a> {
    /// The sender.
    pub source: IpAddr,
    /// The receiver.
    pub destination: IpAddr,
    /// The number of the IP protocol.
    pub protocol: u8,
    /// For TCP and UDP.
    pub source_port: u16,
    /// For ICMP, the type and the code.
    pub destination_port: u16,
    /// Every flag that any of its packets had; 0 if they are not exported.
    pub tcp_flags: u8,
    /// Whether its packets are fragments after the first.
    pub is_later_fragment: bool,
    /// Those that were sampled; 0 if they are not exported.
    pub packets: u64,
    /// Their length: of IP, or for sFlow, of the frame.
    pub bytes: u64,
    /// The packets that each stands for.
    pub sampling_rate: u32,
    /// When its last packet passed, since 1970. The exporter's clock is set by the arrivals.
    pub end: Duration,
    /// From its first packet to its last.
    pub duration: Duration,
    /// The start of the packet, from sFlow.
    pub header: Option<Frame<'a>>,
    /// The length that its IP header states.
    pub ip_length: Option<u32>,
}

impl Flow<'_> {
    fn between(source: IpAddr, destination: IpAddr, protocol: u8, ports: (u16, u16)) -> Self {
        Self {
            source,
            destination,
            protocol,
            source_port: ports.0,
            destination_port: ports.1,
            tcp_flags: 0,
            // Exporters have no ports to give for them.
            is_later_fragment: IpNumber(protocol) == IpNumber::UDP && ports == (0, 0),
            packets: 0,
            bytes: 0,
            sampling_rate: 1,
            end: Duration::ZERO,
            duration: Duration::ZERO,
            header: None,
            ip_length: None,
        }
    }

    /// The packets and bytes that it stands for.
    pub(crate) fn scaled(&self) -> (u64, u64) {
        (scaled(self.packets, self.sampling_rate), scaled(self.bytes, self.sampling_rate))
    }
}

fn scaled(count: u64, rate: u32) -> u64 {
    count.saturating_mul(rate.into()).min(MOST_IN_FLOW)
}

/// What a [`Collector`] has read, and what it has missed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// Datagrams of a known format.
    pub datagrams: u64,
    /// Records with an address, and sFlow's flow samples.
    pub flows: u64,
    /// The packets in those, before any sampling rate is applied.
    pub sampled_packets: u64,
    /// Their bytes, likewise.
    pub sampled_bytes: u64,
    /// By gaps in the sequence numbers. Where those count records, this is an estimate.
    pub lost_datagrams: u64,
    /// Sets of records that came before their template.
    pub without_template: u64,
    /// Flows that name a sampler whose rate had not been announced.
    pub without_rate: u64,
    /// Datagrams that are cut or impossible. The flows before the fault count.
    pub malformed: u64,
    /// Datagrams of no known format.
    pub ignored: u64,
}

/// Reads datagrams from any number of exporters, and remembers what each has announced.
pub struct Collector {
    exporters: Exporters,
    counts: Counts,
    default_rate: u32,
}

tamis::brief_debug!(Collector: default_rate);

/// One datagram on its way through a parser.
struct Reading<'a, F> {
    sender: SocketAddr,
    /// In milliseconds since 1970, as all times of the parsers are.
    arrival: i64,
    exporters: &'a mut Exporters,
    counts: &'a mut Counts,
    default_rate: u32,
    visit: F,
}

impl Counts {
    #[inline(always)]
    fn add(&mut self, packets: u64, bytes: u64) {
        self.sampled_packets = self.sampled_packets.saturating_add(packets);
        self.sampled_bytes = self.sampled_bytes.saturating_add(bytes);
    }
}

impl<F: FnMut(&Flow<'_>)> Reading<'_, F> {
    #[inline(always)]
    fn emit(&mut self, flow: &Flow<'_>) {
        self.counts.add(flow.packets, flow.bytes);
        (self.visit)(flow);
    }
}

fn milliseconds(count: i64) -> Duration {
    Duration::from_millis(count.max(0) as u64)
}

impl Collector {
    /// `default_rate` is the sampling rate of exporters that announce none.
    pub fn new(default_rate: u32) -> Self {
        Self { exporters: Exporters::default(), counts: Counts::default(), default_rate: default_rate.max(1) }
    }

    /// Gives `visit` each flow of a datagram that arrived at `time`. A record of both directions gives two.
    pub fn read(
        &mut self,
        sender: SocketAddr,
        time: Duration,
        datagram: &[u8],
        visit: impl FnMut(&Flow<'_>),
    ) {
        let Self { exporters, counts, default_rate } = self;
        let sender = SocketAddr::new(sender.ip().to_canonical(), sender.port());
        let arrival = time.as_millis().min(u128::from(u32::MAX) * 1000) as i64;
        let mut reading = Reading { sender, arrival, exporters, counts, default_rate: *default_rate, visit };
        let outcome = match datagram {
            [0, 5, rest @ ..] => reading.netflow_5(rest),
            [0, 9, rest @ ..] => reading.netflow_9(rest),
            [0, 10, rest @ ..] => reading.ipfix(rest),
            [0, 0, 0, 5, ..] => reading.sflow(datagram),
            _ => return counts.ignored += 1,
        };
        counts.datagrams += 1;
        counts.malformed += u64::from(outcome.is_none());
    }

    /// The counts so far.
    pub fn counts(&self) -> Counts {
        self.counts
    }
}

/// The sender and the payload of the UDP datagram in a captured frame, on any port.
pub fn datagram_in<'a>(frame: &Frame<'a>) -> Option<(SocketAddr, &'a [u8])> {
    let packet = Packet::decode(frame).ok()?;
    let Transport::Udp { source_port, .. } = packet.transport else { return None };
    Some((SocketAddr::new(packet.inner.source(), source_port), packet.payload))
}
