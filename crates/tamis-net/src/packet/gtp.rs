use super::{u16_at, u32_at};

/// A message of the GPRS Tunnelling Protocol, version 1 or 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gtp<'a> {
    /// 1 or 2.
    pub version: u8,
    /// The type of the message, whose meaning depends on the version.
    pub message_type: u8,
    /// The receiver's tunnel endpoint identifier. Some messages of version 2 have none.
    pub tunnel_id: Option<u32>,
    /// The number that pairs a response with its request.
    pub sequence: Option<u32>,
    /// What follows all headers: information elements, or the user's packet.
    pub body: &'a [u8],
}

impl<'a> Gtp<'a> {
    /// Reads the message that a UDP payload starts with.
    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        match bytes.first()? >> 5 {
            1 => Self::decode_v1(bytes),
            2 => Self::decode_v2(bytes),
            _ => None,
        }
    }

    /// Whether the body is a user's packet (a G-PDU).
    pub(crate) fn is_user_data(&self) -> bool {
        (self.version, self.message_type) == (1, 255)
    }

    /// Whether `bytes` start as version 0 does, and not as the charging protocol on the same port.
    pub(crate) fn is_version_0(bytes: &[u8]) -> bool {
        bytes.first().is_some_and(|flags| flags >> 4 == 1)
    }

    /// The second message, if `bytes` start with one of version 2 that announces it.
    pub(crate) fn piggybacked(bytes: &[u8]) -> Option<&[u8]> {
        let first = message(bytes, 4).filter(|first| first[0] >> 4 == 0b0101)?;
        Some(&bytes[first.len()..]).filter(|rest| !rest.is_empty())
    }

    fn decode_v1(bytes: &'a [u8]) -> Option<Self> {
        const IS_NOT_CHARGING: u8 = 0x10;
        const HAS_EXTENSION: u8 = 0x04;
        const HAS_SEQUENCE: u8 = 0x02;
        const HAS_PACKET_NUMBER: u8 = 0x01;

        let (bytes, flags) = (message(bytes, 8)?, bytes[0]);
        if flags & IS_NOT_CHARGING == 0 {
            return None;
        }
        // Any of the three flags brings all three fields.
        let mut end = if flags & (HAS_EXTENSION | HAS_SEQUENCE | HAS_PACKET_NUMBER) == 0 { 8 } else { 12 };
        // Each header ends with the type of the next, which starts with its length in words.
        while flags & HAS_EXTENSION != 0 && *bytes.get(end - 1)? != 0 {
            end += 4 * usize::from(*bytes.get(end).filter(|&&words| words > 0)?);
        }
        Some(Self {
            version: 1,
            message_type: bytes[1],
            tunnel_id: u32_at(bytes, 4),
            sequence: u16_at(bytes, 8).filter(|_| flags & HAS_SEQUENCE != 0).map(u32::from),
            body: bytes.get(end..)?,
        })
    }

    fn decode_v2(bytes: &'a [u8]) -> Option<Self> {
        const HAS_TUNNEL_ID: u8 = 0x08;

        let (bytes, has_tunnel_id) = (message(bytes, 4)?, bytes[0] & HAS_TUNNEL_ID != 0);
        let sequence_at = if has_tunnel_id { 8 } else { 4 };
        Some(Self {
            version: 2,
            message_type: bytes[1],
            tunnel_id: u32_at(bytes, 4).filter(|_| has_tunnel_id),
            sequence: Some(u32_at(bytes, sequence_at)? >> 8),
            body: &bytes[sequence_at + 4..],
        })
    }
}

/// `bytes` up to the stated length, which leaves out the first `uncounted`.
fn message(bytes: &[u8], uncounted: usize) -> Option<&[u8]> {
    Some(&bytes[..bytes.len().min(usize::from(u16_at(bytes, 2)?) + uncounted)])
}
