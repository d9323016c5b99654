//! Addresses and ranges, in the spellings of logs, lists and URLs.

use std::fmt;
use std::hint::select_unpredictable;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use bstr::ByteSlice;

use crate::spelling::hex_digit;

/// Up to three decimal digits.
pub(crate) fn decimal(digits: &[u8]) -> Option<u32> {
    let is_number = (1..=3).contains(&digits.len()) && digits.iter().all(u8::is_ascii_digit);
    is_number.then(|| digits.iter().fold(0, |value, digit| value * 10 + u32::from(digit - b'0')))
}

/// Four decimal numbers. Leading zeros are padding, as lists and logs use them, and not octal.
#[inline]
pub(crate) fn parse_ipv4(text: &[u8]) -> Option<Ipv4Addr> {
    if text.len() > "255.255.255.255".len() {
        return None;
    }
    // No branch depends on where the dots are, which cannot be predicted.
    let (mut bits, mut number, mut digits, mut dots, mut is_sound) = (0u32, 0u32, 0u32, 0, true);
    for &byte in text {
        let (is_dot, digit) = (byte == b'.', u32::from(byte.wrapping_sub(b'0')));
        is_sound &= select_unpredictable(is_dot, digits > 0, (digit < 10) & (digits < 3));
        bits = select_unpredictable(is_dot, bits << 8 | number, bits);
        number = select_unpredictable(is_dot, 0, number.wrapping_mul(10).wrapping_add(digit));
        digits = select_unpredictable(is_dot, 0, digits + 1);
        dots += u32::from(is_dot);
        is_sound &= number < 256;
    }
    (is_sound && dots == 3 && digits > 0).then(|| Ipv4Addr::from_bits(bits << 8 | number))
}

/// The address as a number, which a scan moves about faster than it does an [`IpAddr`].
#[inline]
pub(crate) fn parse_ipv6(text: &[u8]) -> Option<u128> {
    let with_dots = || Some(str::from_utf8(text).ok()?.parse::<Ipv6Addr>().ok()?.to_bits());
    parse_groups(text).or_else(|| text.contains(&b'.').then(with_dots)?)
}

/// IPv6 in hex alone. The standard parser tries each group as IPv4 first, which a scan would feel.
fn parse_groups(mut text: &[u8]) -> Option<u128> {
    // The groups since the gap, and those before it in their places.
    let (mut groups, mut count, mut before_gap) = (0u128, 0, None);
    while !text.is_empty() {
        text = match text {
            [b':', b':', rest @ ..] if before_gap.is_none() => {
                before_gap = Some(std::mem::take(&mut groups).unbounded_shl(128 - 16 * count));
                rest
            }
            [b':', rest @ ..] if count > 0 && !rest.is_empty() => rest,
            _ if count == 0 => text,
            _ => return None,
        };
        let digits = text.iter().take(4).map_while(|&byte| hex_digit(byte));
        let (length, group) = digits.fold((0, 0), |(length, group), digit| (length + 1, group << 4 | digit));
        if length > 0 && count < 8 {
            (groups, count, text) = (groups << 16 | u128::from(group), count + 1, &text[length..]);
        } else if !text.is_empty() {
            return None;
        }
    }
    match before_gap {
        Some(first) => (count < 8).then_some(first | groups),
        None => (count == 8).then_some(groups),
    }
}

/// The IPv4 host that an address in NAT64's prefix, 64:ff9b::/96, leads to.
pub(crate) fn behind_nat64(address: IpAddr) -> Option<IpAddr> {
    let (bits, _) = bits(address);
    (bits >> 32 == 0x64_ff9b << 64).then(|| IpAddr::V4((bits as u32).into()))
}

/// An address of either family; IPv6 may have brackets and a zone. A mapped one comes back as IPv4.
pub(crate) fn parse(text: &[u8]) -> Option<IpAddr> {
    if !text.contains(&b':') {
        return parse_ipv4(text.strip_suffix(b".").unwrap_or(text)).map(IpAddr::V4);
    }
    let text = if let [b'[', inner @ .., b']'] = text { inner } else { text };
    parse_ipv6(text.split_once_str("%").map_or(text, |(address, _zone)| address))
        .map(|bits| Ipv6Addr::from_bits(bits).to_canonical())
}

/// An IPv4 address as a browser reads a URL's host: one to four numbers, each decimal, octal or
/// hexadecimal, of which the last fills the remaining bytes.
pub(crate) fn parse_as_browser(host: &[u8]) -> Option<Ipv4Addr> {
    let number = |text: &[u8]| {
        let (digits, radix) = match text {
            [b'0', b'x', digits @ ..] => (digits, 16),
            [b'0', digits @ ..] => (digits, 8),
            [] => return None,
            digits => (digits, 10),
        };
        let push = |value: u32, &digit: &u8| {
            value.checked_mul(radix)?.checked_add(char::from(digit).to_digit(radix)?)
        };
        digits.iter().try_fold(0, push)
    };
    let numbers: Vec<u32> = host.splitn(4, |&byte| byte == b'.').map(number).collect::<Option<_>>()?;
    let (&last, leading) = numbers.split_last()?;
    let fits = leading.iter().all(|&byte| byte < 256) && last <= u32::MAX >> (8 * leading.len());
    fits.then(|| {
        leading.iter().zip([24, 16, 8]).fold(last, |bits, (byte, shift)| bits | byte << shift).into()
    })
}

/// An address as a number, and the width of its family.
fn bits(address: IpAddr) -> (u128, u32) {
    match address {
        IpAddr::V4(address) => (address.to_bits().into(), 32),
        IpAddr::V6(address) => (address.to_bits(), 128),
    }
}

/// The address of the same family as `model` that is the number `bits`.
fn like(model: IpAddr, bits: u128) -> IpAddr {
    match model {
        IpAddr::V4(_) => IpAddr::V4((bits as u32).into()),
        IpAddr::V6(_) => IpAddr::V6(bits.into()),
    }
}

/// Consecutive addresses of one family, both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct AddressRange {
    pub(crate) first: IpAddr,
    pub(crate) last: IpAddr,
}

impl AddressRange {
    pub(crate) fn new(first: IpAddr, last: IpAddr) -> Option<Self> {
        (first.is_ipv4() == last.is_ipv4() && first <= last).then_some(Self { first, last })
    }

    /// The network of `prefix` bits around `address`.
    pub(crate) fn network(address: IpAddr, prefix: u32) -> Option<Self> {
        let (bits, width) = bits(address);
        let host_bits = u128::MAX.checked_shr(128 - width.checked_sub(prefix)?).unwrap_or(0);
        Self::new(like(address, bits & !host_bits), like(address, bits | host_bits))
    }

    /// The network of `address` under a mask such as 255.255.255.0.
    pub(crate) fn masked(address: IpAddr, mask: IpAddr) -> Option<Self> {
        let (IpAddr::V4(_), IpAddr::V4(mask)) = (address, mask) else { return None };
        let (ones, zeros) = (mask.to_bits().leading_ones(), mask.to_bits().trailing_zeros());
        Self::network(address, ones).filter(|_| ones >= 8 && ones + zeros == 32)
    }

    /// Two addresses side by side: a network and its mask, or the ends of a range.
    pub(crate) fn of_pair(first: IpAddr, second: IpAddr) -> Option<Self> {
        Self::masked(first, second).or_else(|| Self::new(first, second))
    }

    /// Whether anyone would publish this range. Two unrelated addresses that happen to be in
    /// order would make a vast one with ragged ends.
    pub(crate) fn is_plausible(&self) -> bool {
        let ((first, width), (last, _)) = (bits(self.first), bits(self.last));
        (first ^ last) >> (width - width / 4) == 0 || (first as u8, last as u8) == (0, 255)
    }

    /// Whether its ends are such as two unrelated addresses would not have: those of a network, or
    /// of a run of whole /24s.
    pub(crate) fn is_block(&self) -> bool {
        let ((first, _), (last, _)) = (bits(self.first), bits(self.last));
        (self.prefix().is_some() && self.breadth() >= 7) || (first as u8, last as u8) == (0, 255)
    }

    pub(crate) fn contains(&self, other: Self) -> bool {
        self.first <= other.first && other.last <= self.last
    }

    /// One address, `a/24`, `a/255.255.255.0`, `a-b`, `a - b`, `192.0.2.1-9` or `192.0.2.*`.
    pub(crate) fn parse(text: &[u8]) -> Option<Self> {
        let is_plausible = |byte: &u8| byte.is_ascii_hexdigit() || b".:/- *".contains(byte);
        if !text.iter().all(is_plausible) {
            return None;
        }
        if let Some((base, prefix)) = text.split_once_str("/") {
            let address = parse(base)?;
            let is_mapped = address.is_ipv4() && base.contains(&b':');
            return match decimal(prefix) {
                Some(prefix) => {
                    let prefix = prefix.checked_sub(if is_mapped { 96 } else { 0 })?;
                    // `203.0.113.9/24` is how an interface is written, but `203.0.113.9/1` is a URL or a slip.
                    let is_private =
                        matches!(address, IpAddr::V4(address) if address.is_private() && prefix >= 8);
                    Self::network(address, prefix)
                        .filter(|range| range.first == address || prefix >= 16 || is_private)
                }
                None => Self::masked(address, parse(prefix)?),
            };
        }
        if let Some((first, last)) = text.split_once_str("-") {
            let (first, last) = (parse(first.trim_ascii())?, last.trim_ascii());
            return match (first, decimal(last)) {
                (IpAddr::V4(address), Some(octet)) => {
                    let [a, b, c, _] = address.octets();
                    Self::new(first, [a, b, c, octet.try_into().ok()?].into())
                }
                _ => Self::new(first, parse(last)?),
            };
        }
        if text.ends_with(b".*") {
            let (first, last) = (parse(&text.replace("*", "0"))?, parse(&text.replace("*", "255"))?);
            return Self::new(first, last).filter(|range| range.prefix().is_some());
        }
        parse(text).and_then(|address| Self::new(address, address))
    }

    /// How many addresses it has after its first.
    pub(crate) fn breadth(&self) -> u128 {
        bits(self.last).0.saturating_sub(bits(self.first).0)
    }

    /// The address after its last, if the family has one.
    pub(crate) fn after(&self) -> Option<IpAddr> {
        Some(like(self.last, bits(self.last).0.wrapping_add(1))).filter(|next| *next > self.last)
    }

    /// What comes before `start`, which is inside it and not its first, and the rest.
    pub(crate) fn split_at(self, start: IpAddr) -> (Self, Self) {
        (Self { last: like(start, bits(start).0 - 1), ..self }, Self { first: start, ..self })
    }

    /// The fewest networks that make it up.
    pub(crate) fn networks(&self) -> impl Iterator<Item = Self> + use<> {
        let whole = *self;
        let largest_from = move |first: IpAddr| {
            let networks = (0..=bits(first).1).filter_map(move |prefix| Self::network(first, prefix));
            networks.into_iter().find(|network| network.first == first && network.last <= whole.last)
        };
        std::iter::successors(largest_from(whole.first), move |network| largest_from(network.after()?))
    }

    /// The length of the prefix, if the range is exactly one network.
    pub(crate) fn prefix(&self) -> Option<u32> {
        let ((first, width), (last, _)) = (bits(self.first), bits(self.last));
        let prefix = width - (128 - (first ^ last).leading_zeros());
        (Self::network(self.first, prefix) == Some(*self)).then_some(prefix)
    }
}

impl fmt::Display for AddressRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.prefix() {
            Some(prefix) => write!(f, "{}/{prefix}", self.first),
            None => write!(f, "{}-{}", self.first, self.last),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ipv4_is_four_small_numbers() {
        const PIECES: [&str; 7] = ["", ".", "0", "1.2.", "25", "6", "x"];
        for number in 0..PIECES.len().pow(6) {
            let text: String =
                (0..6).map(|place| PIECES[number / PIECES.len().pow(place) % PIECES.len()]).collect();
            let octets = text.split('.').map(|part| u8::try_from(decimal(part.as_bytes())?).ok());
            let octets =
                octets.collect::<Option<Vec<_>>>().and_then(|octets| <[u8; 4]>::try_from(octets).ok());
            assert_eq!(parse_ipv4(text.as_bytes()), octets.map(Ipv4Addr::from), "{text}");
        }
    }

    #[test]
    fn groups_are_read_as_the_standard_parser_reads_them() {
        const PIECES: [&str; 7] = ["", ":", "::", "0", "aBc1", "1:22:333:", "g"];
        for number in 0..PIECES.len().pow(6) {
            let text: String =
                (0..6).map(|place| PIECES[number / PIECES.len().pow(place) % PIECES.len()]).collect();
            assert_eq!(parse_groups(text.as_bytes()), text.parse().ok().map(Ipv6Addr::to_bits), "{text}");
        }
    }
}
