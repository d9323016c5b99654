//! Takes every indicator in the text, for a matcher that has no list.
//!
//! A list settles where an indicator ends and whether a dotted word is a name. Here only the text can.

use std::net::IpAddr;
use std::ops::Range;

use super::fields::Fields;
use super::keys::{mentions, split_key};
use super::paths::with_brackets;
use super::view::View;
use crate::indicator::address::AddressRange;
use crate::indicator::host::{self, Host};
use crate::indicator::key::Key;
use crate::indicator::url::{self, LONGEST_URL, Url};
use crate::indicator::{Indicator, LONGEST_MAILBOX, fold_case, reverse};
use crate::matcher::Found;
use crate::runs::{count_leading, count_trailing, head, tail};

pub(super) struct Extractor<'a> {
    view: View<'a>,
    /// The last line in which a field was named for a host, and its fields.
    line: Option<(Range<usize>, Fields<'a>)>,
}

impl<'a> Extractor<'a> {
    pub(super) fn new(view: View<'a>) -> Self {
        Self { view, line: None }
    }

    /// Adds the host at `span`, and the mail address, URL or range that it is a part of.
    pub(super) fn host(&mut self, host: &Host, span: Range<usize>, found: &mut Found) {
        let (text, field) = (self.view.text, with_brackets(self.view.text, span.clone()));
        let mut add = |indicator: Indicator, span: Range<usize>| found.push(span, 0, 0, &indicator.to_key());
        let (before, after) = (&text[..field.start], &text[field.end..]);
        let indicator = match host {
            Host::Name(name) if let Some(address) = reverse::address_of(name) => {
                return add(Indicator::Address(address), span);
            }
            Host::Name(name) if is_domain(name, before, after) => Indicator::Domain(name.clone()),
            Host::Address(address) if is_likely(*address) => Indicator::Address(*address),
            _ => return,
        };
        let mut path = field.end;
        if after.starts_with(b":") {
            path += 1 + count_leading(&after[1..], |byte| byte.is_ascii_digit());
        }
        let scheme = before
            .strip_suffix(b"://")
            .map(|rest| rest.len() - count_trailing(tail(rest, 16), |byte| byte.is_ascii_alphabetic()));
        let start = scheme.unwrap_or(field.start);
        let path = match text[path..] {
            [b'/', ..] => Some((path..self.end_of_url(start, path), start)),
            [b'?', next, ..] if next > b' ' => Some((path..self.end_of_url(start, path), start)),
            _ => self
                .path_in_other_field(field.clone(), path)
                .map(|path| (path..self.end_of_url(path, path), start.min(path))),
        };
        if let Some((path, start)) = path {
            if let Some(range) = AddressRange::parse(&text[span.start..path.end.max(span.end)])
                .filter(|_| scheme.is_none() && path.start == span.end)
            {
                return add(range.into(), span.start..path.end);
            }
            let mut url = Url {
                host: host.clone(),
                path: url::resolve(&text[path.clone()]),
                fragment: Vec::new(),
                ignores_case: false,
            };
            url.undo_entities();
            add(Indicator::Url(url), start..path.end.max(span.end));
        } else if let (Indicator::Domain(domain), [local @ .., b'@']) = (&indicator, before) {
            let is_in_mailbox = |byte: u8| byte.is_ascii_alphanumeric() || b"._+-".contains(&byte);
            let mailbox = local.len() - count_trailing(tail(local, LONGEST_MAILBOX), is_in_mailbox);
            if mailbox < local.len() && !local[..mailbox].ends_with(b"://") {
                add(
                    Indicator::Mail { mailbox: fold_case(&local[mailbox..]), domain: domain.clone() },
                    mailbox..span.end,
                );
            }
        }
        add(indicator, span);
    }

    pub(super) fn hash(hash: &[u8], span: Range<usize>, found: &mut Found) {
        found.push(span, 0, 0, &Key::Hash(hash).to_bytes());
    }

    /// The path in the next column, or in a field that is named for one beside a field named for the host.
    fn path_in_other_field(&mut self, host: Range<usize>, after_port: usize) -> Option<usize> {
        let text = self.view.text;
        if text[..host.start].ends_with(b"\t") && text[after_port..].starts_with(b"\t/") {
            return Some(after_port + 1);
        }
        mentions(split_key(&text[..host.start]).1, &["host"]).then_some(())?;
        self.line.take_if(|(line, _)| !line.contains(&host.start));
        let (_, fields) = self.line.get_or_insert_with(|| {
            let line = self.view.line_around(host.start);
            (line.clone(), Fields::new(self.view, line))
        });
        fields
            .paths_for(host.start)
            .into_iter()
            .map(|(_, path)| path)
            .find(|&path| mentions(split_key(&text[..path]).1, &["uri", "url"]))
    }

    /// Where the URL that starts at `start` ends, whose path starts at `path`.
    fn end_of_url(&self, start: usize, path: usize) -> usize {
        let (text, depth) = (self.view.text, self.view.escape_depth(path));
        let opener = text[..start].last().copied().unwrap_or(b'\n');
        let ends = |&(at, &byte): &(usize, &u8)| {
            let is_end = match byte {
                ..=b' ' | b'"' | b'<' | b'>' | b'#' | b'`' | b'|' | b'\\' => true,
                b',' => !b"\"' \t(".contains(&opener),
                b'\'' | b';' => byte == opener,
                b'&' => opener == b'=' && self.view.escape_depth(at) < depth,
                _ => false,
            };
            is_end && (byte == b'\n' || self.view.escape_depth(at) <= depth)
        };
        let rest = head(&text[path..], LONGEST_URL);
        let mut url = &rest[..(path..).zip(rest).find(ends).map_or(rest.len(), |(at, _)| at - path)];
        let has_opened = [b'(', b'[', b'{'].map(|opening| url.contains(&opening));
        while let [rest @ .., last] = url
            && (b".,;:!?'*".contains(last)
                || b")]}".iter().zip(has_opened).any(|(closing, has_opened)| last == closing && !has_opened))
        {
            url = rest;
        }
        path + url.len()
    }
}

/// Unlike the name of a file, a field or a function.
fn is_domain(name: &[u8], before: &[u8], after: &[u8]) -> bool {
    let is_in_path = match before {
        [.., b'/', b'/'] | [.., b'\\', b'\\'] => false,
        // Squid's `DIRECT/bad.example`.
        [.., b'A'..=b'Z', b'A'..=b'Z', b'/'] => false,
        [.., last] => matches!(last, b'/' | b'\\' | b'_'),
        [] => false,
    };
    let is_code = matches!(after, [b'=' | b'(', ..] | [b'"', b':', ..]);
    !is_in_path
        && !is_code
        && !name.starts_with(b"-")
        && name.contains(&b'.')
        && host::domain(name).is_some()
        && host::has_known_ending(name)
}

/// Hex between colons is as often a time, a MAC address or a C++ name, so only assigned space counts.
fn is_likely(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(_) => true,
        IpAddr::V6(address) => {
            address.is_loopback()
                || matches!(address.segments(), [0x2000..0x4000 | 0xfc00.., ..] | [0x64, 0xff9b, ..])
        }
    }
}
