//! Links that a mail gateway has rewritten in a code of its own.
//!
//! Most gateways, such as Safe Links and Proofpoint's first version, only escape the URL, and need
//! nothing here. A link is known by its form and not by the gateway's name, of which there are many.

use std::ops::Range;

use base64::Engine;
use base64::alphabet::URL_SAFE;
use base64::engine::GeneralPurpose;
use bstr::ByteSlice;

use super::decoded::Rewriter;
use super::powershell::LENIENT;
use super::upper_hex_byte;
use crate::runs::{count_leading, count_trailing, head, tail};

const BASE64: GeneralPurpose = GeneralPurpose::new(&URL_SAFE, LENIENT);
/// `http` in Base64, as far as it is the same whatever follows.
const ENCODED_SCHEME: &[u8] = b"aHR0c";

fn is_base64_digit(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-_+/".contains(&byte)
}

fn is_in_link(byte: u8) -> bool {
    byte > b' ' && !b"\"<>".contains(&byte)
}

/// Where the scheme that ends at `end` starts.
fn scheme_start(text: &[u8], end: usize) -> usize {
    end - count_trailing(tail(&text[..end], "https".len()), |byte| byte.is_ascii_alphabetic())
}

/// Whether the colon at `at` is that of a URL between underscores.
#[inline]
pub(super) fn is_wrapped(text: &[u8], at: usize) -> bool {
    matches!(text[..at], [.., b'_', _, _, _, _] | [.., b'_', _, _, _, _, _])
        && matches!(text[..scheme_start(text, at)], [.., b'/' | b'_', b'_', b'_'])
}

/// Whether `text` starts with a parameter whose value is a URL in Base64, and where that starts.
#[inline]
pub(super) fn encoded_parameter(text: &[u8]) -> Option<usize> {
    // The gateway's host is all that shows, so no other cue would have HTML's or CEF's layer taken off.
    let key = text.strip_prefix(b"&amp;").or_else(|| text.strip_prefix(b"&"))?;
    let joint = key.strip_prefix(b"url").or_else(|| key.strip_prefix(b"u"))?;
    let value = joint[count_leading(head(joint, 2), |byte| byte == b'\\')..].strip_prefix(b"=")?;
    // Bing puts `a1` before it.
    let value = value.strip_prefix(b"a1").unwrap_or(value);
    value.starts_with(ENCODED_SCHEME).then_some(text.len() - value.len())
}

/// Writes the URL in the link at `at`, and returns where it ends.
pub(super) fn undo(rewriter: &mut Rewriter<'_>, at: usize) -> usize {
    let line = rewriter.line;
    match encoded_parameter(&line[at..]) {
        Some(value) => undo_base64(rewriter, at + value),
        None if line[at] == b':' => unwrap(rewriter, scheme_start(line, at)),
        None => undo_hyphens(rewriter, scheme_start(line, at.saturating_sub(1))),
    }
}

/// Sophos: `&u=aHR0cDovL2JhZC5leGFtcGxl`.
fn undo_base64(rewriter: &mut Rewriter<'_>, start: usize) -> usize {
    let digits = &rewriter.line[start..][..count_leading(&rewriter.line[start..], is_base64_digit)];
    let digits = &digits[..digits.len() - usize::from(digits.len() % 4 == 1)];
    let bytes = BASE64.decode(digits.replace("+", "-").replace("/", "_")).unwrap_or_default();
    let place = |bytes: usize| start + (4 * bytes).div_ceil(3);
    rewriter.piece(start..place(bytes.len()), |rewriter| {
        (0..bytes.len()).for_each(|at| rewriter.replace(place(at)..place(at + 1), &bytes[at..=at]));
    });
    start + digits.len()
}

/// Proofpoint's second version: `u=http-3A__bad.example_path&d=`.
fn undo_hyphens(rewriter: &mut Rewriter<'_>, start: usize) -> usize {
    let line = rewriter.line;
    let end = start + count_leading(&line[start..], |byte| is_in_link(byte) && !b"&\\".contains(&byte));
    rewriter.piece(start..end, |rewriter| {
        for at in start..end {
            match (line[at], upper_hex_byte(&line[at + 1..end])) {
                (b'_', _) => rewriter.replace(at..at + 1, b"/"),
                (b'-', Some(byte)) => rewriter.replace(at..at + 3, &[byte]),
                _ => {}
            }
        }
    });
    end
}

/// Proofpoint's third version, `/v3/__http://bad.example/a*b__;Kw!!`, and Check Point's
/// `/v2/___http://bad.example/___.`.
fn unwrap(rewriter: &mut Rewriter<'_>, start: usize) -> usize {
    let line = rewriter.line;
    let closer = closer_for(line, start);
    // A link may wrap another, and blanks before its closer were escapes. One that was cut has none.
    let (mut open, mut end, mut has_blank) = (0usize, None, false);
    for at in start..line.len() {
        has_blank |= !is_in_link(line[at]);
        if line[at] == b':' && is_wrapped(line, at) {
            if has_blank {
                break;
            }
            open += usize::from(closer_for(line, scheme_start(line, at)) == closer);
        } else if line[at] == b'_' && line[at..].starts_with(closer) {
            (open, end) = (open.saturating_sub(1), Some(at));
            if open == 0 {
                break;
            }
        }
    }
    let word_end = || start + count_leading(&line[start..], is_in_link);
    let end = end.map_or_else(word_end, |end| if open == 0 { end } else { end.max(word_end()) });

    let removed = line[end..]
        .strip_prefix(b"__;")
        .map_or(&[][..], |rest| &rest[..count_leading(rest, is_base64_digit)]);
    let removed = BASE64.decode(removed).unwrap_or_default();
    rewriter.piece(start..end, |rewriter| restore(rewriter, start..end, &removed));
    end
}

fn closer_for(line: &[u8], url: usize) -> &'static [u8] {
    if line[..url].ends_with(b"___") { b"___." } else { b"__;" }
}

/// Puts back what Proofpoint took out of `url`: one character for `*`, and for `**` and a Base64
/// digit, two more than that digit's value.
fn restore(rewriter: &mut Rewriter<'_>, url: Range<usize>, mut removed: &[u8]) {
    let line = &rewriter.line[..url.end];
    let (mut stars, mut at) = (Vec::new(), url.start);
    while let Some(star) = line[at..].find_byte(b'*').map(|star| at + star) {
        let run = match *head(&line[star..], 3) {
            [_, b'*', digit] => URL_SAFE.as_str().find(char::from(digit)),
            _ => None,
        };
        at = star + if run.is_some() { 3 } else { 1 };
        stars.push((star..at, run.map_or(1, |value| value + 2)));
    }
    // Decoders disagree on whether runs count bytes or characters. The total shows which.
    let counts_bytes = stars.iter().map(|(_, count)| count).sum::<usize>() == removed.len();
    for (span, count) in stars {
        let in_characters = || removed.char_indices().nth(count - 1).map(|(_, end, _)| end);
        let Some(length) = (if counts_bytes { Some(count) } else { in_characters() }) else { return };
        rewriter.replace(span, &removed[..length]);
        removed = &removed[length..];
    }
}
