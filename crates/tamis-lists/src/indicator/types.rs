use std::fmt;

use super::Indicator;
use crate::spelling::other_readings;

/// The sorts of indicator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum IndicatorType {
    /// A domain, with its subdomains.
    Domain,
    /// A URL.
    Url,
    /// One IPv4 address.
    Ipv4,
    /// One IPv6 address.
    Ipv6,
    /// A range of addresses of either family.
    Range,
    /// An MD5 hash.
    Md5,
    /// A SHA-1 hash.
    Sha1,
    /// A SHA-256 hash.
    Sha256,
    /// A mail address.
    Email,
}

impl IndicatorType {
    /// In the order in which files store their counts.
    const ALL: [Self; 9] = [
        Self::Domain,
        Self::Url,
        Self::Ipv4,
        Self::Ipv6,
        Self::Range,
        Self::Md5,
        Self::Sha1,
        Self::Sha256,
        Self::Email,
    ];

    /// What `text` is, if [`Matcher::check`](crate::Matcher::check) can read it as one indicator.
    pub fn of(text: &[u8]) -> Option<Self> {
        let otherwise = || other_readings(text).iter().find_map(|reading| Indicator::parse(reading));
        Indicator::parse(text).or_else(otherwise).map(|indicator| indicator.indicator_type())
    }

    /// The name used in reports and JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Domain => "domain",
            Self::Url => "url",
            Self::Ipv4 => "ipv4",
            Self::Ipv6 => "ipv6",
            Self::Range => "range",
            Self::Md5 => "md5",
            Self::Sha1 => "sha1",
            Self::Sha256 => "sha256",
            Self::Email => "email",
        }
    }

    pub(crate) fn of_hash(bytes: &[u8]) -> Self {
        match bytes.len() {
            16 => Self::Md5,
            20 => Self::Sha1,
            _ => Self::Sha256,
        }
    }

    pub(crate) fn is_hash(self) -> bool {
        matches!(self, Self::Md5 | Self::Sha1 | Self::Sha256)
    }

    /// The types that `name` stands for: its own, or with `ip` both families and with `hash` all three.
    pub fn named(name: &str) -> Vec<Self> {
        let is_named = |known: &Self| match name.to_ascii_lowercase().as_str() {
            "ip" => matches!(known, Self::Ipv4 | Self::Ipv6),
            "hash" => known.is_hash(),
            name => known.name() == name,
        };
        Self::ALL.into_iter().filter(is_named).collect()
    }
}

impl serde::Serialize for IndicatorType {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl fmt::Display for IndicatorType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// How many indicators there are of each type.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counts(pub(crate) [u64; IndicatorType::ALL.len()]);

impl Counts {
    /// The count of one type.
    pub fn get(&self, indicator_type: IndicatorType) -> u64 {
        self.0[indicator_type as usize]
    }

    /// The count of all types.
    pub fn total(&self) -> u64 {
        self.0.iter().fold(0, |total, &count| total.saturating_add(count))
    }

    /// Each type that occurs, with its count.
    pub fn iter(&self) -> impl Iterator<Item = (IndicatorType, u64)> {
        IndicatorType::ALL.into_iter().zip(self.0).filter(|&(_, count)| count > 0)
    }

    pub(crate) fn add(&mut self, indicator_type: IndicatorType) {
        self.0[indicator_type as usize] += 1;
    }

    pub(crate) fn add_all(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(count, more)| *count += more);
    }
}
