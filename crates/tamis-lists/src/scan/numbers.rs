//! Whether numbers between dots are an address: `203.0.113.9.443` is one, and `Chrome/102.0.0.0` is not.

use std::ops::Range;

use bstr::ByteSlice;

use super::keys::{is_in_key, mentions, split_key};
use crate::indicator::host::is_label_byte;
use crate::runs::{count_leading, count_trailing, head, tail};

/// How far back a line is read for the start of a user agent, a header or a row of `netstat`.
const CONTEXT: usize = 256;

/// The ports in common use that could be taken for one more part of a version or an OID.
const LOW_PORTS: [u16; 20] =
    [21, 22, 23, 25, 53, 67, 68, 69, 80, 88, 110, 111, 123, 135, 137, 138, 139, 143, 161, 179];

/// Products whose versions have four parts, in user agents that need not start with `Mozilla/`.
const PRODUCTS: [&str; 14] = [
    "Chrome",
    "Chromium",
    "HeadlessChrome",
    "CriOS",
    "Edg",
    "EdgA",
    "EdgiOS",
    "Edge",
    "OPR",
    "Firefox",
    "Safari",
    "AppleWebKit",
    "YaBrowser",
    "Vivaldi",
];

fn context(text: &[u8], start: usize) -> &[u8] {
    let before = tail(&text[..start], CONTEXT);
    before.rfind_byte(b'\n').map_or(before, |newline| &before[newline + 1..])
}

/// Whether the dot after the address at `span` leads to a port, as tcpdump and BSD's netstat write it.
pub(super) fn has_dotted_port(text: &[u8], span: Range<usize>) -> bool {
    let rest = &text[span.end + 1..];
    let (port, after) = rest.split_at(count_leading(head(rest, 16), is_label_byte));
    if matches!(after, [b'.', next, ..] if next.is_ascii_alphanumeric()) {
        return false;
    }
    let is_in_table_or_trace = || {
        let before = context(text, span.start);
        let is_protocol =
            |word: &[u8]| word.len() <= 5 && (word.starts_with(b"tcp") || word.starts_with(b"udp"));
        after.starts_with(b" > ")
            || before.ends_with(b" > ")
            || before
                .split(|byte| b" \"\t".contains(byte))
                .filter(|word| !word.is_empty())
                .rev()
                .take(4)
                .any(is_protocol)
    };
    if !port[0].is_ascii_digit() {
        return is_in_table_or_trace();
    }
    let number = port
        .to_str()
        .ok()
        .filter(|digits| !digits.starts_with('0'))
        .and_then(|digits| digits.parse::<u16>().ok());
    number.is_some_and(|number| number > 255 || LOW_PORTS.contains(&number) || is_in_table_or_trace())
}

/// Whether the text shows the four numbers at `span` to be a version.
pub(super) fn is_version(text: &[u8], span: Range<usize>) -> bool {
    let (before, after) = (&text[..span.start], &text[span.end..]);
    if matches!(after, [b':', b'0'..=b'9', ..] | [b'/', ..]) {
        return false;
    }
    match before {
        [.., letter, b'/'] if letter.is_ascii_alphanumeric() => {
            is_product(context(text, span.start - 1), text[span].ends_with(b".0.0.0"))
        }
        // The fourth field of a CEF or LEEF header.
        [.., b'|'] => context(text, span.start).rsplit_str("|").nth(3).is_some_and(|first| {
            let format = first.trim_end_with(|end| matches!(end, '0'..='9' | '.' | ' '));
            format.ends_with(b"CEF:") || format.ends_with(b"LEEF:")
        }),
        [name @ .., b' ']
            if ["Chrome", "Chromium", "Firefox"].iter().any(|browser| name.ends_with(browser.as_bytes())) =>
        {
            true
        }
        // An empty value, and then another field.
        [.., key, b'=', b' '] if *key != b' ' => false,
        [.., b'=' | b':' | b'"' | b'\'' | b'>'] | [.., b'n' | b'N' | b':' | b'=', b' '] => {
            let before = tail(before, 80);
            let joint = count_trailing(before, |byte| b"=:\"'\\> ".contains(&byte));
            let (before, joint) = before.split_at(before.len() - joint);
            let (before, key) = before.split_at(before.len() - count_trailing(before, is_in_key));
            // Neither `</Version>1.2.3.4` nor `"version" "1.2.3.4"` is a field's value.
            let is_joined = joint == b" " || joint.find_byteset("=:>").is_some();
            is_joined && !before.ends_with(b"/") && !joint.starts_with(b"=\"\"") && names_version(key)
        }
        _ => false,
    }
}

fn names_version(key: &[u8]) -> bool {
    let lower = key.to_ascii_lowercase();
    let suffixes = ["string", "number", "info", "name", "raw"];
    let stem = suffixes.iter().find_map(|suffix| lower.strip_suffix(suffix.as_bytes())).unwrap_or(&lower);
    let stem = stem.trim_end_with(|end| matches!(end, '_' | '-' | '.'));
    let starts_word = |at: usize| {
        at == 0
            || !key[at - 1].is_ascii_alphabetic()
            || (key[at].is_ascii_uppercase() && key[at - 1].is_ascii_lowercase())
    };
    match stem.strip_suffix(b"version") {
        Some(first) => {
            starts_word(first.len())
                || !["con", "di", "sub", "in", "re"]
                    .iter()
                    .any(|part| first.ends_with(part.as_bytes()) && starts_word(first.len() - part.len()))
        }
        None => stem == b"rv" || (stem.ends_with(b"ver") && starts_word(stem.len() - 3)),
    }
}

/// Whether `before` ends with a product's name, as a user agent gives it before a slash. Squid's
/// `DIRECT/`, a firewall's `outside/` and a path's folders are followed by addresses.
fn is_product(before: &[u8], is_round: bool) -> bool {
    let (before, name) = before.split_at(before.len() - count_trailing(before, is_in_key));
    if matches!(before, [.., b'/' | b'\\']) {
        return false;
    }
    if PRODUCTS.iter().any(|product| product.as_bytes() == name) || names_version(name) {
        return true;
    }
    let is_capitalised =
        name.first().is_some_and(u8::is_ascii_uppercase) && name.iter().any(u8::is_ascii_lowercase);
    let field = before.rfind_byteset("\"\t|=").map_or(0, |joint| joint + 1);
    let is_in_agent =
        before[field..].contains_str("Mozilla/") || mentions(split_key(&before[..field]).1, &["agent"]);
    is_capitalised && (is_round || is_in_agent)
}
