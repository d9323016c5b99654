//! Where a name, an address, a hash or a mailbox starts and ends in text.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::ops::Range;

use bstr::ByteSlice;

use super::numbers;
use crate::indicator::host::{self, continues_word, is_dot, is_joiner, is_label_byte, is_name_byte};
use crate::indicator::{LONGEST_MAILBOX, address, is_mailbox_byte, url};
use crate::runs::{count_leading, count_trailing};
use crate::spelling::hex_digit;

/// `ffff:ffff:ffff:ffff:ffff:ffff:255.255.255.255`, with room for a label before and a port after.
const LONGEST_IPV6_RUN: usize = 64;

fn first_char(text: &[u8]) -> char {
    bstr::decode_utf8(text).0.unwrap_or_default()
}

fn last_char(text: &[u8]) -> char {
    bstr::decode_last_utf8(text).0.unwrap_or_default()
}

/// The ASCII name that ends at `end`, unless it is part of an international one. Two dots end a
/// name, as in `connecting...bad.example`.
pub(super) fn name(text: &[u8], end: usize) -> Option<Range<usize>> {
    let mut start = end;
    loop {
        start -= count_trailing(&text[..start], is_label_byte);
        match text[..start] {
            [.., before, b'.'] if is_label_byte(before) => start -= 1,
            _ => break,
        }
    }
    let (before, after) = (&text[..start], &text[end..]);
    let next = first_char(after);
    let beyond_dot = if is_dot(next) { first_char(&after[next.len_utf8()..]) } else { next };
    let is_part = continues_word(last_char(before.strip_suffix(b".").unwrap_or(before)))
        || continues_word(beyond_dot)
        || beyond_dot.is_ascii_alphanumeric();
    (!is_part && text[start..end].contains(&b'.'))
        .then(|| start..end - count_trailing(&text[start..end], is_joiner))
}

/// The international names in the stretch of text around `position`, and where the stretch ends.
pub(super) fn wide_names(text: &[u8], position: usize) -> (usize, Vec<Range<usize>>) {
    let start = position - count_trailing(&text[..position], is_name_byte);
    let end = position + count_leading(&text[position..], |byte| !byte.is_ascii() || is_name_byte(byte));
    let stretch = &text[start..end];
    if stretch.find_byteset(b".\xe3\xef").is_none() {
        return (end, Vec::new());
    }
    let runs =
        stretch.fields_with(|character| !host::may_be_in_name(character)).flat_map(|run| run.split_str(".."));
    let names = runs
        .map(|run| run.trim_with(|end| is_dot(end) || end == '-'))
        .filter(|name| !name.is_ascii() && name.chars().any(is_dot));
    let span = |name: &[u8]| {
        let start = name.as_ptr().addr() - text.as_ptr().addr();
        start..start + name.len()
    };
    (end, names.map(span).collect())
}

/// Whether the name at `span` is really the part of a mail address or URL before its `@`.
pub(super) fn is_user_name(text: &[u8], span: &Range<usize>) -> bool {
    const LONGEST_PASSWORD: usize = 256;
    let mut rest = &text[span.end..];
    if text[..span.start].ends_with(b"://") && rest.starts_with(b":") {
        let is_in_password = |byte: u8| byte > b' ' && !b"@/?#".contains(&byte) && !url::is_delimiter(byte);
        rest = &rest[count_leading(&rest[..rest.len().min(LONGEST_PASSWORD)], is_in_password)..];
    }
    let [b'@', after @ ..] = rest else { return false };
    let host = &after[..count_leading(after, is_name_byte)];
    host.trim_end_with(|end| end == '.').contains(&b'.') && !text[..span.start].ends_with(b"@")
}

/// Where the mailbox before the `@` at `at` may start. `user=` and a quote could belong to it.
pub(super) fn mailbox_starts(text: &[u8], at: usize) -> impl Iterator<Item = usize> {
    let longest = count_trailing(&text[at.saturating_sub(LONGEST_MAILBOX)..at], is_mailbox_byte);
    let is_in_word = |character: char| character.is_ascii_alphanumeric() || continues_word(character);
    (at - longest..at).filter(move |&start| {
        let before = &text[..start];
        let before =
            if let [word @ .., b'.' | b'_' | b'-' | b'+' | b'%' | b'\''] = before { word } else { before };
        !matches!(text[start], 0x80..=0xbf) && !is_in_word(last_char(before))
    })
}

/// The address that ends at `end`, where the marks found four numbers.
#[inline(always)]
pub(super) fn ipv4(text: &[u8], end: usize) -> Option<(Range<usize>, Ipv4Addr)> {
    let mut dots = 0;
    let is_inside = |&&byte: &&u8| {
        dots += u32::from(byte == b'.');
        (byte.is_ascii_digit() | (byte == b'.')) & (dots < 4)
    };
    let start = end - text[..end].iter().rev().take_while(is_inside).count();
    let goes_on = matches!(text[end..], [b'.', next, ..] if next.is_ascii_alphanumeric());
    if (goes_on && !numbers::has_dotted_port(text, start..end)) || numbers::is_version(text, start..end) {
        return None;
    }
    Some((start..end, address::parse_ipv4(&text[start..end])?))
}

/// The end of the run of hex digits, colons and dots around `position`, and the address in it.
pub(super) fn ipv6(text: &[u8], position: usize) -> (usize, Option<(Range<usize>, u128)>) {
    let is_member = |byte: u8| hex_digit(byte).is_some() | (byte == b':');
    let start =
        position - count_trailing(&text[position.saturating_sub(LONGEST_IPV6_RUN)..position], is_member);
    let end = position + count_leading(&text[position..], is_member);
    (end, (end - start <= LONGEST_IPV6_RUN).then(|| ipv6_in(text, start..end)).flatten())
}

fn ipv6_in(text: &[u8], Range { mut start, mut end }: Range<usize>) -> Option<(Range<usize>, u128)> {
    // `src:2001:db8::1` ends its label in a hex digit.
    if text[..start].last().is_some_and(u8::is_ascii_alphanumeric) {
        start += text[start..end].find_byte(b':')? + 1;
    } else if let [b':', b':', b':', ..] | [b':', b'0'..=b'9' | b'a'..=b'f' | b'A'..=b'F', ..] =
        text[start..end]
    {
        start += 1;
    }
    let mut with_ipv4 = None;
    if text.get(end).is_some_and(u8::is_ascii_alphanumeric) {
        end = start + text[start..end].rfind_byte(b':')?;
    } else if text.get(end) == Some(&b'.') {
        let tail = &text[end..text.len().min(end + 13)];
        let tail = tail[..count_leading(tail, |byte| byte.is_ascii_digit() || byte == b'.')]
            .trim_end_with(|end| end == '.');
        with_ipv4 = (tail.iter().filter(|&&byte| byte == b'.').count() >= 3).then_some(end + tail.len());
    }
    // Failing the whole run, all but a port or a final colon.
    let shorter = text[start..end].rfind_byte(b':').map(|colon| start + colon);
    let is_port = |&colon: &usize| text[colon + 1..end].iter().all(u8::is_ascii_digit);
    let ends = if with_ipv4.is_some() { [with_ipv4, None] } else { [Some(end), shorter.filter(is_port)] };
    let (end, address) =
        ends.into_iter().flatten().find_map(|end| Some((end, address::parse_ipv6(&text[start..end])?)))?;
    // `::` alone is punctuation, and a mapped address in dots is found as IPv4.
    let is_found_otherwise = with_ipv4.is_some() && Ipv6Addr::from_bits(address).to_ipv4_mapped().is_some();
    (end - start > 2 && !is_found_otherwise).then_some((start..end, address))
}

/// The whole token of letters and digits that ends at `end`, with the backslash of a `\x`.
pub(super) fn hash(text: &[u8], end: usize) -> Range<usize> {
    let start = end - count_trailing(&text[end.saturating_sub(67)..end], |byte| byte.is_ascii_alphanumeric());
    start - usize::from(text[start] == b'x' && text[..start].ends_with(b"\\"))..end
}

/// Whether the text after `://` is a name or address that is found in any case.
#[inline]
pub(super) fn starts_with_plain_host(text: &[u8]) -> bool {
    let length = count_leading(text, is_name_byte);
    let (host, after) = text.split_at(length);
    let port =
        after.strip_prefix(b":").map_or(0, |port| 1 + count_leading(port, |byte| byte.is_ascii_digit()));
    let is_ended =
        after.get(port).is_none_or(|&byte| matches!(byte, b'/' | b'?' | b' ' | b'"' | b'\t' | b'\r' | b'\n'));
    let is_plain = match host.rfind_byte(b'.').map(|dot| &host[dot + 1..]) {
        // `0x7f.0x1` and `010.0.0.1` are addresses to a browser.
        Some([b'0'..=b'9', ..]) => str::from_utf8(host).is_ok_and(|host| host.parse::<Ipv4Addr>().is_ok()),
        Some([first, ..]) => first.is_ascii_alphabetic() && !host.windows(2).any(|pair| pair == b".."),
        _ => false,
    };
    is_ended && is_plain
}

/// The readings of a URL's host that starts at `start`: all of it, and if that holds odd bytes,
/// the part before them. `is_escaped` tells bytes that cannot end it.
pub(super) fn odd_hosts(
    text: &[u8],
    start: usize,
    is_escaped: impl Fn(usize) -> bool,
) -> [Option<Range<usize>>; 2] {
    let ends_authority = |&at: &usize| match text[at] {
        b'/' | b'?' => true,
        b'#' | b'"' | b'<' | b'>' | b'\\' | ..=b' ' => !is_escaped(at),
        _ => false,
    };
    let end = (start..text.len()).find(ends_authority).unwrap_or(text.len());
    let start = text[start..end].rfind_byte(b'@').map_or(start, |at| start + at + 1);
    let host = host::without_port(&text[start..end]);
    let before_odd = count_leading(host, |byte| !url::is_delimiter(byte) && byte != b':' && byte > b' ');
    let reading =
        |length: usize| start..start + length - count_trailing(&host[..length], |byte| byte == b'.');
    // IPv6 in brackets is found by its colons.
    let is_bracketed = host.starts_with(b"[");
    [Some(host.len()), (before_odd < host.len()).then_some(before_odd)]
        .map(|length| length.filter(|_| !is_bracketed).map(reading))
}
