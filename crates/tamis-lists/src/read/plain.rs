//! Lines and cells that start with an indicator.

use std::net::IpAddr;

use bstr::ByteSlice;

use super::{without_comment, words};
use crate::indicator::Indicator;
use crate::indicator::address::{self, AddressRange};

pub(super) fn format(line: &[u8]) -> &'static str {
    if line.starts_with(b"*.") {
        "wildcard"
    } else if line.contains_str("; SBL") {
        "spamhaus-drop"
    } else {
        "plain"
    }
}

/// One indicator, in quotes or not, with no blank that belongs to it.
pub(super) fn token(text: &[u8]) -> Option<Indicator> {
    let text = text.trim_ascii();
    let text = match text {
        [b'"', inner @ .., b'"'] | [b'\'', inner @ .., b'\''] | [b'<', inner @ .., b'>'] => inner,
        _ => text,
    };
    let indicator = Indicator::parse(text)?;
    let is_url_and_more = matches!(indicator, Indicator::Url(_)) && words(text).nth(1).is_some();
    (!is_url_and_more).then_some(indicator)
}

/// The indicators that `line` starts with. Whatever follows them is a remark.
pub(super) fn read(line: &[u8]) -> Option<Vec<Indicator>> {
    let line = without_comment(line);
    if let Some(indicator) = token(line) {
        return Some(vec![indicator]);
    }
    let mut parts = words(line).flat_map(split_word);
    let first = token(parts.next()?)?;
    let rest: Vec<_> = parts.collect();

    if let Indicator::Address(first) = first
        && let Some(range) = range_to(first, &rest)
    {
        return Some(vec![range.into()]);
    }

    // `HASH  sample.exe` lists no domain, so a second type needs a comma to count.
    let others: Option<Vec<_>> = rest.iter().map(|part| token(part)).collect();
    let is_alike = |other: &Indicator| match (&first, other) {
        (Indicator::Hash(_), other) => matches!(other, Indicator::Hash(_)),
        (Indicator::Address(_), Indicator::Domain(_)) => true,
        _ => line.contains(&b',') || other.indicator_type() == first.indicator_type(),
    };
    match others {
        Some(others) if others.iter().all(is_alike) => Some([first].into_iter().chain(others).collect()),
        _ if matches!(first, Indicator::Url(_)) && ends_as_path(line) => Some(vec![Indicator::parse(line)?]),
        Some(others) => {
            Some([first.clone()].into_iter().chain(others.into_iter().filter(is_alike)).collect())
        }
        None => Some(vec![first]),
    }
}

/// The range from `first` to the address that `rest` starts with, if that is what they mean.
fn range_to(first: IpAddr, rest: &[&[u8]]) -> Option<AddressRange> {
    match rest {
        [b"-" | b"to" | b"\xe2\x80\x93", last, ..] => AddressRange::new(first, address::parse(last)?),
        [_, third, ..] if address::parse(third).is_some() => None,
        [second, ..] => {
            AddressRange::of_pair(first, address::parse(second)?).filter(AddressRange::is_plausible)
        }
        [] => None,
    }
}

/// The parts of a word between separators. A URL may hold those itself, but does not end in one.
fn split_word(word: &[u8]) -> impl Iterator<Item = &[u8]> {
    let word = word.strip_suffix(b",").unwrap_or(word);
    let word = if matches!(token(word), Some(Indicator::Url(_))) {
        word
    } else {
        word.split_str("#").next().unwrap_or(word)
    };
    let is_url = matches!(token(word), Some(Indicator::Url(_)));
    word.split(move |byte| !is_url && b",;|".contains(byte)).filter(|part| !part.is_empty())
}

/// Whether the words after a URL look like the rest of its path: `http://x.example/My File.doc`.
fn ends_as_path(line: &[u8]) -> bool {
    let last = words(line).last().unwrap_or(line);
    let has_extension = last.rsplit_once_str(".").is_some_and(|(_, extension)| {
        (2..=4).contains(&extension.len()) && extension[0].is_ascii_alphabetic()
    });
    let has_path = words(line).next().is_some_and(|url| url.iter().filter(|&&byte| byte == b'/').count() > 2);
    has_path
        && (has_extension || last.contains(&b'/'))
        && !last.contains_str("://")
        && !line.contains(&b'\t')
        && !line.contains_str("  ")
        && !line.contains_str(" - ")
}
