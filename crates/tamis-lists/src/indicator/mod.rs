//! Indicators, and their one canonical form whatever the spelling.

pub(crate) mod address;
mod bare;
mod defang;
pub(crate) mod host;
pub(crate) mod key;
pub(crate) mod pattern;
pub(crate) mod reverse;
mod types;
pub(crate) mod url;

pub use defang::defang;
pub use types::{Counts, IndicatorType};
pub use url::canonical_url;

use std::net::IpAddr;

use bstr::ByteSlice;

use crate::spelling;
use address::AddressRange;
use host::Host;
use url::Url;

/// The longest spelling of one indicator that a list may use.
pub(crate) const LONGEST_SPELLING: usize = 64 << 10;
/// The longest local part of a mail address (RFC 5321).
pub(crate) const LONGEST_MAILBOX: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Indicator {
    Domain(Vec<u8>),
    Url(Url),
    Address(IpAddr),
    Range(AddressRange),
    /// The bytes of an MD5, SHA-1 or SHA-256.
    Hash(Vec<u8>),
    Mail {
        mailbox: Vec<u8>,
        domain: Vec<u8>,
    },
    /// The URLs that match a [`pattern`]. Only a list's syntax gives one.
    Pattern {
        text: Vec<u8>,
        ignores_case: bool,
    },
    /// The names that match one, for an exception.
    Names(Vec<u8>),
}

impl Indicator {
    /// Reads `text` as exactly one indicator, in any spelling.
    pub(crate) fn parse(text: &[u8]) -> Option<Self> {
        Self::parse_bare(text).or_else(|| Self::parse_any(text))
    }

    fn parse_any(text: &[u8]) -> Option<Self> {
        // Text copied from a page comes with blanks of its own, some of which have no width.
        let spelt =
            text.trim_with(|letter| letter.is_whitespace() || matches!(letter, '\u{200b}' | '\u{feff}'));
        if spelt.len() > LONGEST_SPELLING {
            return None;
        }
        let spelt = &*spelling::with_host_refanged(spelt);
        let text = spelling::plain(spelt);
        if let Some(range) = AddressRange::parse(&text) {
            return Some(Self::from(range));
        }
        if let Some(slash) = memchr::memchr2(b'/', b'?', &text) {
            // `192.0.2.0/33` is a mistyped range, and `192.0.2.0/24;spam` a range and more: neither is a URL.
            let prefix = text[slash..].split(|byte| b",;|#".contains(byte)).next().unwrap_or_default();
            let is_bad_range = AddressRange::parse(&text[..slash]).is_some()
                && prefix.strip_prefix(b"/").and_then(address::decimal).is_some();
            let url = || {
                Url::parse(spelt)
                    .or_else(|| Url::parse(&url::as_browser(&spelt.replacen("hxxp", "http", 1))?))
            };
            return if is_bad_range { None } else { url().map(Self::Url) };
        }
        if let Some(hash) = parse_hash(&text) {
            return Some(Self::Hash(hash));
        }
        if let Some((mailbox, domain)) = text.rsplit_once_str("@") {
            return Self::mail(mailbox, domain);
        }
        Self::host(&text).filter(|host| !matches!(host, Self::Domain(name) if !name.contains(&b'.')))
    }

    /// Reads text that its list's syntax declares to be a host, so a top-level domain will do.
    pub(crate) fn parse_host(text: &[u8]) -> Option<Self> {
        Self::parse(text).or_else(|| Self::host(text))
    }

    fn host(text: &[u8]) -> Option<Self> {
        let wildcard = text.strip_prefix(b"*.").or_else(|| text.strip_prefix(b"."));
        let text = host::without_port(wildcard.unwrap_or(text));
        if let Some(address) = address::parse(text) {
            return Some(Self::Address(address));
        }
        host::domain(text).map(Self::Domain)
    }

    fn mail(mailbox: &[u8], domain: &[u8]) -> Option<Self> {
        let mailbox = mailbox.strip_prefix(b"mailto:").unwrap_or(mailbox);
        let is_mailbox = (1..=LONGEST_MAILBOX).contains(&mailbox.len())
            && mailbox != b"*"
            && mailbox.iter().all(|&byte| is_mailbox_byte(byte));
        let domain = host::domain(domain).filter(|name| is_mailbox && name.contains(&b'.'))?;
        Some(Self::Mail { mailbox: fold_case(mailbox), domain })
    }

    pub(crate) fn indicator_type(&self) -> IndicatorType {
        match self {
            Self::Domain(_) | Self::Names(_) => IndicatorType::Domain,
            Self::Url(_) | Self::Pattern { .. } => IndicatorType::Url,
            Self::Address(IpAddr::V4(_)) => IndicatorType::Ipv4,
            Self::Address(IpAddr::V6(_)) => IndicatorType::Ipv6,
            Self::Range(_) => IndicatorType::Range,
            Self::Hash(bytes) => IndicatorType::of_hash(bytes),
            Self::Mail { .. } => IndicatorType::Email,
        }
    }

    /// The host that this names, or is at.
    pub(crate) fn to_host(&self) -> Option<Host> {
        match self {
            Self::Domain(domain) | Self::Mail { domain, .. } => Some(Host::Name(domain.clone())),
            Self::Url(url) => Some(url.host.clone()),
            Self::Address(address) => Some(Host::Address(*address)),
            Self::Range(_) | Self::Hash(_) | Self::Pattern { .. } | Self::Names(_) => None,
        }
    }
}

impl From<AddressRange> for Indicator {
    fn from(range: AddressRange) -> Self {
        if range.first == range.last { Self::Address(range.first) } else { Self::Range(range) }
    }
}

pub(crate) fn parse_hash(text: &[u8]) -> Option<Vec<u8>> {
    let (pairs, _) = matches!(text.len(), 32 | 40 | 64).then(|| text.as_chunks::<2>())?;
    let mut bytes = Vec::with_capacity(pairs.len());
    for pair in pairs {
        bytes.push(spelling::hex(pair)? as u8);
    }
    Some(bytes)
}

/// What RFC 5322 and RFC 6531 allow in a local part without quotes.
#[inline]
pub(crate) fn is_mailbox_byte(byte: u8) -> bool {
    let is_special = matches!(
        byte,
        b'"' | b'(' | b')' | b',' | b':' | b';' | b'<' | b'>' | b'@' | b'[' | b'\\' | b']' | 0x7f
    );
    (byte > b' ') & !is_special
}

pub(crate) fn fold_case(text: &[u8]) -> Vec<u8> {
    match (!text.is_ascii()).then(|| str::from_utf8(text)) {
        Some(Ok(text)) => text.to_lowercase().into_bytes(),
        _ => text.to_ascii_lowercase(),
    }
}
