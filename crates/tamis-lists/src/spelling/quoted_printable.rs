//! Mail's quoted-printable (RFC 2045), as it shows in a log.
//!
//! `id=41` is far more often a number than an `A`. So a line is decoded only if it has an escape
//! that is typical: of `=` or a dot, of UTF-8, of a line's end, or of a blank before one.

use super::decoded::Rewriter;
use super::upper_hex_byte;
use crate::runs::{count_leading, head};

#[inline]
fn escape(text: &[u8]) -> Option<u8> {
    upper_hex_byte(text.strip_prefix(b"=")?)
}

/// The length of the soft line break, as JSON writes it, that `text` starts with.
fn soft_break(text: &[u8]) -> Option<usize> {
    let after = |text: &[u8], letter: u8| {
        let backslashes = count_leading(head(text, 4), |byte| byte == b'\\');
        (backslashes > 0 && text.get(backslashes) == Some(&letter)).then_some(backslashes + 1)
    };
    let length = 1 + after(&text[1..], b'r').unwrap_or(0);
    Some(length + after(&text[length..], b'n')?)
}

/// Whether `text` starts with a typical escape that may be a part of a host, or stand against one.
#[inline]
pub(super) fn may_hide_host(text: &[u8]) -> bool {
    match escape(text) {
        Some(b'=' | b'.') => true,
        Some(0xc2..) => matches!(escape(&text[3..]), Some(0x80..=0xbf)),
        _ => false,
    }
}

pub(super) fn is_in(line: &[u8]) -> bool {
    memchr::memchr_iter(b'=', line).map(|at| &line[at..]).any(|rest| {
        may_hide_host(rest)
            || soft_break(rest).is_some()
            || rest.starts_with(b"=0D=0A")
            || matches!(rest, b"=20" | b"=20\r")
    })
}

pub(super) fn undo(rewriter: &mut Rewriter<'_>) {
    let (line, all_bytes): (_, [u8; 256]) = (rewriter.line, std::array::from_fn(|byte| byte as u8));
    rewriter.whole_line(memchr::memchr_iter(b'=', line), |at| match escape(&line[at..]) {
        Some(byte) => Some((3, &all_bytes[usize::from(byte)..][..1])),
        None => soft_break(&line[at..]).map(|length| (length, &[][..])),
    });
}
