//! The bytes under which a compiled list stores an indicator.
//!
//! Domains and URLs are their canonical text, which is printable. Everything else starts with a
//! control byte that says what it is.

use std::net::IpAddr;

use tamis_input::to_text;

use super::address::AddressRange;
use super::{Indicator, IndicatorType, pattern};

pub(crate) const URL_IN_ANY_CASE: u8 = 1;
const MAIL: u8 = 2;
const HASH: u8 = 3;
const ADDRESS: u8 = 4;
const RANGE: u8 = 5;
const PATTERN: u8 = 6;
const PATTERN_IN_ANY_CASE: u8 = 7;
const NAMES: u8 = 8;

/// A key, taken apart.
pub(crate) enum Key<'a> {
    Domain(&'a [u8]),
    Url { expression: &'a [u8], ignores_case: bool },
    Mail(&'a [u8]),
    Hash(&'a [u8]),
    Address(IpAddr),
    Range(AddressRange),
    Pattern { text: &'a [u8], ignores_case: bool },
    Names(&'a [u8]),
}

/// What [`Key::write`] gives for an IPv4 address.
pub(crate) fn of_ipv4(address: u32) -> [u8; 5] {
    let [a, b, c, d] = address.to_be_bytes();
    [ADDRESS, a, b, c, d]
}

/// The range that `key` is, if it is one. This is quicker than taking any key apart.
#[inline]
pub(crate) fn range_of(key: &[u8]) -> Option<AddressRange> {
    key.starts_with(&[RANGE]).then(|| Key::parse(key).to_range()).flatten()
}

impl<'a> Key<'a> {
    pub(crate) fn parse(key: &'a [u8]) -> Self {
        let address = |octets: &[u8]| {
            <[u8; 4]>::try_from(octets)
                .map(IpAddr::from)
                .or_else(|_| <[u8; 16]>::try_from(octets).map(IpAddr::from))
                .ok()
        };
        let tagged = match key {
            [URL_IN_ANY_CASE, expression @ ..] => Some(Self::Url { expression, ignores_case: true }),
            [tag @ (PATTERN | PATTERN_IN_ANY_CASE), text @ ..] => {
                Some(Self::Pattern { text, ignores_case: *tag == PATTERN_IN_ANY_CASE })
            }
            [NAMES, text @ ..] => Some(Self::Names(text)),
            [MAIL, text @ ..] => Some(Self::Mail(text)),
            [HASH, bytes @ ..] => Some(Self::Hash(bytes)),
            [ADDRESS, octets @ ..] => address(octets).map(Self::Address),
            [RANGE, ends @ ..] => {
                let (first, last) = ends.split_at(ends.len() / 2);
                address(first)
                    .zip(address(last))
                    .and_then(|(first, last)| AddressRange::new(first, last))
                    .map(Self::Range)
            }
            _ if memchr::memchr(b'/', key).is_some() => {
                Some(Self::Url { expression: key, ignores_case: false })
            }
            _ => None,
        };
        tagged.unwrap_or(Self::Domain(key))
    }

    pub(crate) fn write(&self, output: &mut Vec<u8>) {
        let octets = |output: &mut Vec<u8>, address: IpAddr| match address {
            IpAddr::V4(address) => output.extend(address.octets()),
            IpAddr::V6(address) => output.extend(address.octets()),
        };
        match *self {
            Self::Domain(text) | Self::Url { expression: text, ignores_case: false } => output.extend(text),
            Self::Url { expression, ignores_case: true } => {
                output.push(URL_IN_ANY_CASE);
                output.extend(expression.iter().map(u8::to_ascii_lowercase));
            }
            Self::Pattern { text, ignores_case: false } => output.extend([PATTERN].iter().chain(text)),
            Self::Pattern { text, ignores_case: true } => {
                output.push(PATTERN_IN_ANY_CASE);
                output.extend(text.iter().map(u8::to_ascii_lowercase));
            }
            Self::Names(text) => output.extend([NAMES].iter().chain(text)),
            Self::Mail(text) => output.extend([MAIL].iter().chain(text)),
            Self::Hash(bytes) => output.extend([HASH].iter().chain(bytes)),
            Self::Address(address) => {
                output.push(ADDRESS);
                octets(output, address);
            }
            Self::Range(range) => {
                output.push(RANGE);
                octets(output, range.first);
                octets(output, range.last);
            }
        }
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write(&mut bytes);
        bytes
    }

    /// The addresses that it covers, if it is one or a range.
    pub(crate) fn to_range(&self) -> Option<AddressRange> {
        match *self {
            Self::Address(address) => AddressRange::new(address, address),
            Self::Range(range) => Some(range),
            _ => None,
        }
    }

    /// The host of a domain, URL or pattern, as it is spelt there.
    pub(crate) fn host(&self) -> Option<&'a [u8]> {
        match *self {
            Self::Domain(text) | Self::Url { expression: text, .. } | Self::Pattern { text, .. } => {
                text.split(|&byte| byte == b'/').next()
            }
            Self::Mail(text) => text.rsplit(|&byte| byte == b'@').next(),
            _ => None,
        }
    }

    pub(crate) fn indicator_type(&self) -> IndicatorType {
        match self {
            Self::Domain(_) | Self::Names(_) => IndicatorType::Domain,
            Self::Url { .. } | Self::Pattern { .. } => IndicatorType::Url,
            Self::Mail(_) => IndicatorType::Email,
            Self::Hash(bytes) => IndicatorType::of_hash(bytes),
            Self::Address(IpAddr::V4(_)) => IndicatorType::Ipv4,
            Self::Address(IpAddr::V6(_)) => IndicatorType::Ipv6,
            Self::Range(_) => IndicatorType::Range,
        }
    }

    /// The indicator as hits name it.
    pub(crate) fn to_text(&self) -> String {
        match self {
            Self::Domain(text)
            | Self::Url { expression: text, .. }
            | Self::Mail(text)
            | Self::Names(text) => to_text(text).into(),
            Self::Pattern { text, .. } => to_text(pattern::shown(text)).into(),
            Self::Hash(bytes) => hex::encode(bytes),
            Self::Address(address) => address.to_string(),
            Self::Range(range) => range.to_string(),
        }
    }
}

impl Indicator {
    pub(crate) fn to_key(&self) -> Vec<u8> {
        let mut key = Vec::new();
        self.write_key(&mut key);
        key
    }

    pub(crate) fn write_key(&self, output: &mut Vec<u8>) {
        match self {
            Self::Domain(name) => Key::Domain(name).write(output),
            Self::Url(url) if url.ignores_case => {
                Key::Url { expression: &url.expression(), ignores_case: true }.write(output)
            }
            Self::Url(url) => url.write_expression(output),
            Self::Pattern { text, ignores_case } => {
                Key::Pattern { text, ignores_case: *ignores_case }.write(output)
            }
            Self::Names(text) => Key::Names(text).write(output),
            Self::Address(address) => Key::Address(*address).write(output),
            Self::Range(range) => Key::Range(*range).write(output),
            Self::Hash(bytes) => Key::Hash(bytes).write(output),
            Self::Mail { mailbox, domain } => Key::Mail(&[mailbox, &b"@"[..], domain].concat()).write(output),
        }
    }
}
