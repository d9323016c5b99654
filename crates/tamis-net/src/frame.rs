use std::fmt;
use std::time::Duration;

/// What a link carried, as it was captured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame<'a> {
    /// Since 1970.
    pub time: Duration,
    /// The header that `bytes` start with.
    pub link_type: LinkType,
    /// The captured bytes, which may be only the first of the frame.
    pub bytes: &'a [u8],
    /// The length on the wire.
    pub length: u32,
    /// Which way it crossed the interface.
    pub direction: Direction,
}

impl<'a> Frame<'a> {
    /// A whole frame whose direction is unknown.
    #[inline]
    pub fn new(time: Duration, link_type: LinkType, bytes: &'a [u8]) -> Self {
        Self { time, link_type, bytes, length: bytes.len() as u32, direction: Direction::Unknown }
    }
}

/// Which way a frame crossed the interface. Unlike its addresses, this cannot be forged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Direction {
    /// As in a capture file.
    Unknown,
    /// This machine received it.
    In,
    /// This machine sent or forwarded it.
    Out,
}

/// A link-layer header type, by its number in pcap files. The constants are those that are decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LinkType(pub u16);

impl LinkType {
    /// BSD loopback, with the address family in the writer's byte order.
    pub const NULL: Self = Self(0);
    /// Ethernet.
    pub const ETHERNET: Self = Self(1);
    /// PPP, with or without its address and control bytes.
    pub const PPP: Self = Self(9);
    /// PPP in HDLC framing.
    pub const PPP_HDLC: Self = Self(50);
    /// PPPoE without its Ethernet header.
    pub const PPPOE: Self = Self(51);
    /// IPv4 or IPv6 with no header before it.
    pub const RAW: Self = Self(101);
    /// OpenBSD loopback.
    pub const LOOP: Self = Self(108);
    /// Linux cooked capture, version 1.
    pub const LINUX_SLL: Self = Self(113);
    /// IPv4 with no header before it.
    pub const IPV4: Self = Self(228);
    /// IPv6 with no header before it.
    pub const IPV6: Self = Self(229);
    /// Linux cooked capture, version 2.
    pub const LINUX_SLL2: Self = Self(276);
}

impl fmt::Display for LinkType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
