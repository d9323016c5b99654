use etherparse::{IpNumber, TcpHeaderSlice, UdpHeaderSlice};

use super::Ip;

const TCP_FLAGS_AT: usize = 13;
/// Type, code, checksum, and four bytes that depend on the type.
const ICMP_HEADER: usize = 8;

/// The header that follows IP's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Transport {
    /// TCP.
    Tcp(Tcp),
    /// UDP.
    Udp {
        /// The sender's port.
        source_port: u16,
        /// The receiver's port.
        destination_port: u16,
    },
    /// ICMP or ICMPv6; [`Ip::protocol`] says which.
    Icmp {
        /// The type of the message.
        message_type: u8,
        /// Its code.
        code: u8,
    },
    /// Another protocol, or a fragment after the first.
    Other,
    /// A TCP, UDP or ICMP header that is impossible or cut short, by the capture or by fragmenting.
    Malformed,
}

/// The fields of a TCP header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tcp {
    /// The sender's port.
    pub source_port: u16,
    /// The receiver's port.
    pub destination_port: u16,
    /// The sequence number.
    pub sequence: u32,
    /// The acknowledgment number.
    pub acknowledgment: u32,
    /// [`Self::SYN`] and the others, joined.
    pub flags: u8,
}

impl Tcp {
    /// The sender has finished.
    pub const FIN: u8 = 0x01;
    /// The sender is opening.
    pub const SYN: u8 = 0x02;
    /// The sender refuses or aborts.
    pub const RST: u8 = 0x04;
    /// The data is to be delivered at once.
    pub const PSH: u8 = 0x08;
    /// The acknowledgment number is meant.
    pub const ACK: u8 = 0x10;

    /// Whether all of `flags` are set.
    #[inline]
    pub fn has(&self, flags: u8) -> bool {
        self.flags & flags == flags
    }
}

impl Transport {
    /// The transport header of `ip`, and what follows it.
    #[inline(always)]
    pub(crate) fn decode<'a>(ip: &Ip<'a>) -> (Self, &'a [u8]) {
        if ip.fragment().is_some_and(|fragment| fragment.offset > 0) {
            return (Self::Other, ip.payload());
        }
        Self::of_datagram(ip.protocol(), ip.payload())
    }

    /// The header of `protocol` at the start of `bytes`, and what follows it. This serves for a
    /// datagram that has been put together from fragments.
    #[inline(always)]
    pub(crate) fn of_datagram(protocol: u8, bytes: &[u8]) -> (Self, &[u8]) {
        let decoded = match IpNumber(protocol) {
            IpNumber::TCP => tcp(bytes),
            IpNumber::UDP => udp(bytes),
            IpNumber::ICMP | IpNumber::IPV6_ICMP => (bytes.split_at_checked(ICMP_HEADER))
                .map(|(header, rest)| (Self::Icmp { message_type: header[0], code: header[1] }, rest)),
            _ => Some((Self::Other, bytes)),
        };
        decoded.unwrap_or((Self::Malformed, bytes))
    }
}

#[inline(always)]
fn tcp(bytes: &[u8]) -> Option<(Transport, &[u8])> {
    let fields = |header: &TcpHeaderSlice<'_>| {
        Transport::Tcp(Tcp {
            source_port: header.source_port(),
            destination_port: header.destination_port(),
            sequence: header.sequence_number(),
            acknowledgment: header.acknowledgment_number(),
            flags: header.slice()[TCP_FLAGS_AT],
        })
    };
    if let Ok(header) = TcpHeaderSlice::from_slice(bytes) {
        return Some((fields(&header), &bytes[header.slice().len()..]));
    }
    // A short snap length cuts the options of a SYN, whose fixed fields are still of use.
    let mut padded = [0; etherparse::TcpHeader::MAX_LEN];
    let fixed = bytes.get(..etherparse::TcpHeader::MIN_LEN)?;
    padded[..fixed.len()].copy_from_slice(fixed);
    Some((fields(&TcpHeaderSlice::from_slice(&padded).ok()?), &[]))
}

#[inline(always)]
fn udp(bytes: &[u8]) -> Option<(Transport, &[u8])> {
    let header = UdpHeaderSlice::from_slice(bytes).ok()?;
    let end = if header.length() == 0 { bytes.len() } else { bytes.len().min(header.length().into()) };
    let ports =
        Transport::Udp { source_port: header.source_port(), destination_port: header.destination_port() };
    Some((ports, bytes.get(header.slice().len()..end)?))
}
