//! Lines and cells that start with an indicator.

use std::net::IpAddr;

use bstr::ByteSlice;

use super::{without_comment, words};
use crate::indicator::address::{self, AddressRange};
use crate::indicator::{Indicator, host};

/// A part of a line, and why it is not listed.
type Mention<'a> = (&'a [u8], &'static str);

pub(super) fn format(line: &[u8]) -> &'static str {
    if line.starts_with(b"*.") {
        "wildcard"
    } else if line.contains(&b';') && line.contains_str("; SBL") {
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
    read_with_remark(line).map(|(indicators, _)| indicators)
}

/// As [`read`], and then the other indicators on the line, each with why it is not listed.
pub(super) fn read_with_remark(line: &[u8]) -> Option<(Vec<Indicator>, Vec<Mention<'_>>)> {
    let line = without_comment(line);
    if let Some(indicator) = token(line) {
        return Some((vec![indicator], Vec::new()));
    }
    let mut parts = words(line).flat_map(split_word);
    let first = token(parts.next()?)?;
    let rest: Vec<_> = parts.collect();

    if let Indicator::Address(first) = first
        && let Some(range) = range_to(first, &rest)
    {
        return Some((vec![range.into()], Vec::new()));
    }
    let others: Vec<_> = rest.iter().map(|part| token(part)).collect();
    let is_one_of_several = others
        .iter()
        .all(|other| matches!(other, Some(Indicator::Url(_))) || (other.is_some() && line.contains(&b',')));
    if matches!(first, Indicator::Url(_)) && ends_as_path(line) && !is_one_of_several {
        return Some((vec![Indicator::parse(line)?], Vec::new()));
    }

    let (mut indicators, mut mentioned, mut is_in_remark) = (vec![first], Vec::new(), false);
    for (part, other) in rest.into_iter().zip(others) {
        let Some(other) = other else {
            is_in_remark = true;
            continue;
        };
        match (&indicators[0], &other) {
            (Indicator::Domain(_), Indicator::Domain(_)) if !is_in_remark => indicators.push(other),
            // `HASH  sample.exe`
            (_, Indicator::Domain(name)) if is_file_name(name) => {}
            (Indicator::Hash(_), Indicator::Domain(_) | Indicator::Url(_)) if !part.contains_str("://") => {
                mentioned.push((part, "a name after a hash, so taken for that of the file"));
            }
            (Indicator::Address(address), Indicator::Domain(name)) if spells_address(name, *address) => {
                mentioned.push((part, "a hoster's name beside an address"));
            }
            _ if is_in_remark => mentioned.push((part, "an indicator in the remark after an entry")),
            _ => indicators.push(other),
        }
    }
    Some((indicators, mentioned))
}

/// Whether `name` is made from `address`, as `vm-203-0-113-9.hoster.example` is.
pub(super) fn spells_address(name: &[u8], address: IpAddr) -> bool {
    let IpAddr::V4(address) = address else { return false };
    let numbers: Vec<_> = name.split(|byte| !byte.is_ascii_digit()).filter_map(address::decimal).collect();
    let octets = address.octets().map(u32::from);
    numbers.windows(4).any(|four| four == octets || four.iter().rev().eq(&octets))
}

/// Whether something that reads as a domain is more likely a file.
pub(super) fn is_file_name(name: &[u8]) -> bool {
    const ALSO_TOP_LEVEL_DOMAINS: [&str; 9] =
        [".cab", ".java", ".md", ".mov", ".py", ".run", ".sh", ".so", ".zip"];
    !name.contains(&b'/')
        && (ALSO_TOP_LEVEL_DOMAINS.iter().any(|end| name.ends_with_str(end)) || !host::has_known_ending(name))
}

/// The range from `first` to the address that `rest` starts with, if that is what they mean.
fn range_to(first: IpAddr, rest: &[&[u8]]) -> Option<AddressRange> {
    match rest {
        [b"-" | b"to" | b"\xe2\x80\x93", last, ..] => AddressRange::new(first, address::parse(last)?),
        [_, third, ..] if address::parse(third).is_some() => None,
        [second, ..] => {
            let second = address::parse(second)?;
            AddressRange::masked(first, second)
                .or_else(|| AddressRange::new(first, second).filter(AddressRange::is_block))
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
        (2..=4).contains(&extension.len())
            && extension[0].is_ascii_alphabetic()
            && is_file_name(&last.to_ascii_lowercase())
    });
    let has_path = words(line).next().is_some_and(|url| url.iter().filter(|&&byte| byte == b'/').count() > 2);
    has_path
        && (has_extension || last.contains(&b'/'))
        && !last.contains_str("://")
        && !line.contains(&b'\t')
        && !line.contains_str("  ")
        && !line.contains_str(" - ")
}
