//! Builds packets and captures for tests and benchmarks. It is no part of the stable interface.
//!
//! Functions return IP packets with right checksums, and panic on impossible arguments.
//!
//! ```
//! use tamis_net::craft::{self, Capture};
//! use tamis_net::packet::Tcp;
//!
//! let (client, server) = (craft::socket("192.0.2.7:40000"), craft::socket("198.51.100.1:80"));
//! let mut capture = Capture::new();
//! capture.add(0.5, craft::tcp(client, server, Tcp::SYN, 1000, 0, b""));
//! assert_eq!(capture.to_pcap().len(), 24 + 16 + 14 + 20 + 20);
//! ```

pub mod exports;

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use etherparse::{IpHeaders, IpNumber, Ipv4Header, PacketBuilder, PacketBuilderStep, TcpHeader};

use crate::capture::{Reader, Writer};
use crate::packet::{Ip, Tcp};
use crate::{Frame, LinkType};

/// The time that a [`Capture`] counts from.
pub const START: Duration = Duration::from_secs(1_700_000_000);

const HOP_LIMIT: u8 = 64;

/// `192.0.2.1:80` or `[2001:db8::1]:80`.
pub fn socket(text: &str) -> SocketAddr {
    text.parse().expect("an address and a port")
}

fn builder(source: IpAddr, destination: IpAddr) -> PacketBuilderStep<IpHeaders> {
    match (source, destination) {
        (IpAddr::V4(from), IpAddr::V4(to)) => PacketBuilder::ipv4(from.octets(), to.octets(), HOP_LIMIT),
        (IpAddr::V6(from), IpAddr::V6(to)) => PacketBuilder::ipv6(from.octets(), to.octets(), HOP_LIMIT),
        _ => panic!("{source} and {destination} are of different families"),
    }
}

/// A packet of any protocol.
pub fn ip(source: IpAddr, destination: IpAddr, protocol: u8, payload: &[u8]) -> Vec<u8> {
    let mut packet = Vec::with_capacity(payload.len() + 40);
    builder(source, destination).write(&mut packet, IpNumber(protocol), payload).expect("the payload fits");
    packet
}

/// A TCP segment with the flags of [`Tcp`].
pub fn tcp(
    from: SocketAddr,
    to: SocketAddr,
    flags: u8,
    sequence: u32,
    acknowledgment: u32,
    payload: &[u8],
) -> Vec<u8> {
    let mut header = TcpHeader::new(from.port(), to.port(), sequence, u16::MAX);
    header.acknowledgment_number = acknowledgment;
    [header.fin, header.syn, header.rst, header.psh, header.ack] =
        [Tcp::FIN, Tcp::SYN, Tcp::RST, Tcp::PSH, Tcp::ACK].map(|flag| flags & flag != 0);
    let mut packet = Vec::with_capacity(payload.len() + 60);
    builder(from.ip(), to.ip()).tcp_header(header).write(&mut packet, payload).expect("the payload fits");
    packet
}

/// The SYN, SYN-ACK and ACK of a handshake with these initial sequence numbers.
pub fn handshake(client: SocketAddr, server: SocketAddr, of_client: u32, of_server: u32) -> [Vec<u8>; 3] {
    let (client_next, server_next) = (of_client.wrapping_add(1), of_server.wrapping_add(1));
    [
        tcp(client, server, Tcp::SYN, of_client, 0, b""),
        tcp(server, client, Tcp::SYN | Tcp::ACK, of_server, client_next, b""),
        tcp(client, server, Tcp::ACK, client_next, server_next, b""),
    ]
}

/// A UDP datagram.
pub fn udp(from: SocketAddr, to: SocketAddr, payload: &[u8]) -> Vec<u8> {
    let mut packet = Vec::with_capacity(payload.len() + 48);
    let builder = builder(from.ip(), to.ip()).udp(from.port(), to.port());
    builder.write(&mut packet, payload).expect("the payload fits");
    packet
}

/// `packet` as fragments of `size` bytes of payload, a multiple of 8.
pub fn fragments(packet: &[u8], size: usize, id: u16) -> Vec<Vec<u8>> {
    let whole = Ip::decode(packet).expect("an IP packet");
    let fragment = |(index, part): (usize, &[u8])| {
        let (offset, has_more) = ((index * size) as u16, (index + 1) * size < whole.payload().len());
        if whole.is_v6() {
            let place = (offset | u16::from(has_more)).to_be_bytes();
            let payload = [&[whole.protocol(), 0][..], &place, &u32::from(id).to_be_bytes(), part].concat();
            return ip(whole.source(), whole.destination(), IpNumber::IPV6_FRAGMENTATION_HEADER.0, &payload);
        }
        let (mut header, _) = Ipv4Header::from_slice(packet).expect("an IPv4 packet");
        (header.identification, header.dont_fragment, header.more_fragments) = (id, false, has_more);
        header.fragment_offset = (offset / 8).try_into().expect("the offset fits");
        header.set_payload_len(part.len()).expect("the part fits");
        header.header_checksum = header.calc_header_checksum();
        [&header.to_bytes()[..], part].concat()
    };
    whole.payload().chunks(size).enumerate().map(fragment).collect()
}

/// `packet` in an Ethernet frame.
pub fn ethernet(packet: &[u8]) -> Vec<u8> {
    let ether_type: u16 = if packet[0] >> 4 == 6 { 0x86dd } else { 0x0800 };
    [&[2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1][..], &ether_type.to_be_bytes(), packet].concat()
}

/// A DNS query for the address of `name`, or an answer that repeats the question.
pub fn dns(id: u16, name: &[u8], is_answer: bool) -> Vec<u8> {
    let flags = if is_answer { [0x81, 0x80] } else { [0x01, 0x00] };
    let mut message = [&id.to_be_bytes()[..], &flags, &[0, 1, 0, 0, 0, 0, 0, 0]].concat();
    for label in name.split(|&byte| byte == b'.') {
        message.push(label.len() as u8);
        message.extend(label);
    }
    message.extend([0, 0, 1, 0, 1]);
    message
}

/// A TLS record with a ClientHello that has `padding` bytes before its server name.
pub fn tls_hello(name: &[u8], padding: usize) -> Vec<u8> {
    let sized = |head: &[u8], body: &[u8]| [head, &(body.len() as u16).to_be_bytes(), body].concat();
    let server_name = sized(&[0, 0], &sized(&[], &sized(&[0], name)));
    let extensions = [sized(&[0, 21], &vec![0; padding]), server_name].concat();
    // The version, the random bytes, no session, one cipher suite and no compression.
    let fixed = [&[3, 3][..], &[7; 32], &[0, 0, 2, 0x13, 0x01, 1, 0]].concat();
    sized(&[22, 3, 1], &sized(&[1, 0], &sized(&fixed, &extensions)))
}

/// `capture` again and again at its own rate, as a pcap file that lasts at least `least`.
pub fn repeated(capture: &[u8], least: Duration) -> Vec<u8> {
    let (mut writer, mut shift) = (Writer::new(Vec::new()), Duration::ZERO);
    while shift < least {
        let (mut reader, mut first, mut last) = (Reader::new(capture), None, Duration::ZERO);
        while let Some(frame) = reader.next_frame().expect("a whole capture") {
            last = last.max(frame.time - *first.get_or_insert(frame.time));
            writer.write(&Frame { time: frame.time + shift, ..frame }).expect("one link type");
        }
        shift += last + Duration::from_micros(1);
    }
    writer.finish().expect("memory takes every write")
}

/// Ethernet frames in the order of their times, whatever the order in which they were added.
#[derive(Clone, Default)]
pub struct Capture(Vec<(Duration, Vec<u8>)>);

tamis::brief_debug!(Capture);

impl Capture {
    /// A capture with no frame.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an IP packet, `seconds` after [`START`].
    pub fn add(&mut self, seconds: f64, packet: impl AsRef<[u8]>) -> &mut Self {
        self.0.push((START + Duration::from_secs_f64(seconds), ethernet(packet.as_ref())));
        self
    }

    /// Adds `rate` packets a second over `seconds`, evenly. `packet` is given each one's number.
    pub fn add_stream(
        &mut self,
        seconds: std::ops::Range<f64>,
        rate: u32,
        mut packet: impl FnMut(u32) -> Vec<u8>,
    ) -> &mut Self {
        for number in 0..((seconds.end - seconds.start) * f64::from(rate)).round() as u32 {
            self.add(seconds.start + f64::from(number) / f64::from(rate), packet(number));
        }
        self
    }

    /// The frames.
    pub fn frames(&self) -> Vec<Frame<'_>> {
        let mut frames: Vec<_> =
            self.0.iter().map(|(time, bytes)| Frame::new(*time, LinkType::ETHERNET, bytes)).collect();
        frames.sort_by_key(|frame| frame.time);
        frames
    }

    /// The frames as a pcap file.
    pub fn to_pcap(&self) -> Vec<u8> {
        let mut writer = Writer::new(Vec::new());
        self.frames().iter().try_for_each(|frame| writer.write(frame)).expect("memory takes every write");
        writer.finish().expect("memory takes every write")
    }
}
