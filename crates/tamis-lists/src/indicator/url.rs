//! URLs in the canonical form of Google's Safe Browsing.

use bstr::ByteSlice;

use super::host::{self, Host};
use crate::spelling;

/// The longest canonical URL that a list may hold.
pub(crate) const LONGEST_URL: usize = 8 << 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Url {
    pub(crate) host: Host,
    /// The path and query, from the first `/`, with no escapes and no dot segments.
    pub(crate) path: Vec<u8>,
    /// What follows the `#`, with no escapes.
    pub(crate) fragment: Vec<u8>,
    /// Adblock rules match paths in any case.
    pub(crate) ignores_case: bool,
}

/// The Safe Browsing canonical form of `url` without its scheme, which is how hits name it.
///
/// ```
/// let url = tamis_lists::canonical_url(b"HTTP://user@Bad.Example.:8080/a/../%2562#top");
/// assert_eq!(url.as_deref(), Some("bad.example/b"));
/// ```
pub fn canonical_url(url: &[u8]) -> Option<String> {
    Url::parse(url).map(|url| url.expression().into_iter().map(char::from).collect())
}

impl Url {
    /// With a scheme, any host will do. Without one, the host must be a domain or an address.
    pub(crate) fn parse(text: &[u8]) -> Option<Self> {
        let mut text = text.trim_ascii().to_vec();
        let fragment = text.split_off(text.find_byte(b'#').unwrap_or(text.len()));
        let fragment =
            fragment.get(1..).map_or_else(Vec::new, |fragment| spelling::plain(fragment).into_owned());
        text.retain(|byte| !matches!(byte, b'\t' | b'\r' | b'\n'));

        // A user name goes before escapes are undone, as in a browser: it may hide a slash.
        let (had_scheme, rest) = split_scheme(&text);
        let plain = spelling::plain(if had_scheme { without_user(rest) } else { rest });
        let (has_scheme, rest) = if had_scheme { (true, &*plain) } else { split_scheme(&plain) };
        let rest = if has_scheme { without_user(rest) } else { rest };

        let (authority, path) = rest.split_at(authority_length(rest));
        let name = host::without_port(authority);
        let host = if has_scheme {
            Host::of_url(name)?
        } else {
            super::Indicator::parse(name).filter(|_| !name.contains(&b'@'))?.to_host()?
        };
        Some(Self { host, path: resolve(path), fragment, ignores_case: false })
    }

    /// Undoes the `&amp;` of a URL that was copied out of a page's source, however often.
    pub(crate) fn undo_entities(&mut self) {
        if self.path.contains(&b';') && self.path.contains_str("&amp;") {
            let mut parts = self.path.split_str("&");
            let mut path = parts.next().unwrap_or_default().to_vec();
            for mut part in parts {
                while let Some(rest) = part.strip_prefix(b"amp;") {
                    part = rest;
                }
                path.extend([b"&", part].concat());
            }
            self.path = path;
        }
    }

    /// The host, path and query as Safe Browsing spells them.
    pub(crate) fn expression(&self) -> Vec<u8> {
        let mut expression = Vec::new();
        self.write_expression(&mut expression);
        expression
    }

    pub(crate) fn write_expression(&self, output: &mut Vec<u8>) {
        match &self.host {
            Host::Name(name) => output.extend_from_slice(name),
            address => output.extend(address.to_text()),
        }
        if self.path.iter().fold(true, |all, &byte| all & !needs_escape(byte) & (byte != b'\\')) {
            return output.extend_from_slice(&self.path);
        }
        let kept = (0..self.path.len()).filter(|&at| !starts_with_quoting(&self.path[at..]));
        kept.for_each(|at| push_escaped(output, self.path[at]));
    }
}

/// Whether `text` starts with the backslash that JSON puts before a backslash or a quote. Lists
/// and logs both drop it, which spares decoding every line that has a Windows path.
#[inline]
pub(crate) fn starts_with_quoting(text: &[u8]) -> bool {
    matches!(text, [b'\\', b'\\' | b'"', ..])
}

/// The length of a long run of such backslashes that `text` starts with. It may be only a part.
#[inline]
pub(crate) fn quoting_run(text: &[u8]) -> usize {
    const STEP: usize = 16;
    let steps = crate::runs::head(text, LONGEST_URL).as_chunks::<STEP>().0;
    (STEP * steps.iter().take_while(|&&step| step == [b'\\'; STEP]).count()).saturating_sub(1)
}

/// A web address as a browser reads it, if that is another reading: it takes a backslash before the
/// query for a slash, and any number of slashes after the scheme for two.
pub(crate) fn as_browser(text: &[u8]) -> Option<Vec<u8>> {
    let (scheme, rest) = text.trim_ascii().split_once_str(":")?;
    if !["http", "https"].iter().any(|web| scheme.eq_ignore_ascii_case(web.as_bytes())) {
        return None;
    }
    let slashes = rest.iter().take_while(|byte| b"/\\".contains(byte)).count();
    let (path, query) = rest.split_at(rest.find_byteset("?#").unwrap_or(rest.len()));
    (slashes != 2 || path.contains(&b'\\'))
        .then(|| [b"http://", &path[slashes..].replace("\\", "/")[..], query].concat())
}

/// Whether `text` starts with a scheme, and what follows it.
fn split_scheme(text: &[u8]) -> (bool, &[u8]) {
    let is_in_scheme = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-*".contains(byte);
    let rest = &text[text.iter().take_while(is_in_scheme).count()..];
    rest.strip_prefix(b"://").map_or((false, text), |rest| (true, rest))
}

fn authority_length(text: &[u8]) -> usize {
    memchr::memchr2(b'/', b'?', text).unwrap_or(text.len())
}

fn without_user(text: &[u8]) -> &[u8] {
    text[..authority_length(text)].rfind_byte(b'@').map_or(text, |at| &text[at + 1..])
}

/// A path and query, with a leading `/` and without `.`, `..` and empty segments in the path.
pub(crate) fn resolve(path_and_query: &[u8]) -> Vec<u8> {
    let pairs = path_and_query.iter().zip(path_and_query.iter().skip(1));
    let has_odd_segment =
        pairs.fold(false, |any, (&byte, &next)| any | (byte == b'/') & matches!(next, b'/' | b'.'));
    if path_and_query.starts_with(b"/") && !has_odd_segment {
        return path_and_query.to_vec();
    }
    let (path, query) =
        path_and_query.split_at(path_and_query.find_byte(b'?').unwrap_or(path_and_query.len()));
    let mut resolved = Vec::with_capacity(path_and_query.len() + 1);
    let mut is_folder = true;
    for segment in path.split(|&byte| byte == b'/') {
        is_folder = matches!(segment, b"" | b"." | b"..");
        if segment == b".." {
            resolved.truncate(resolved.rfind_byte(b'/').unwrap_or(0));
        } else if !is_folder {
            resolved.push(b'/');
            resolved.extend_from_slice(segment);
        }
    }
    if is_folder {
        resolved.push(b'/');
    }
    resolved.extend_from_slice(query);
    resolved
}

#[inline]
const fn needs_escape(byte: u8) -> bool {
    !byte.is_ascii_graphic() || byte == b'#' || byte == b'%'
}

/// The canonical spelling of `byte`, and its length.
#[inline]
pub(crate) fn escaped(byte: u8) -> ([u8; 3], usize) {
    const DIGITS: &[u8; 16] = b"0123456789ABCDEF";
    match needs_escape(byte) {
        true => ([b'%', DIGITS[usize::from(byte >> 4)], DIGITS[usize::from(byte & 15)]], 3),
        false => ([byte; 3], 1),
    }
}

#[inline]
pub(crate) fn push_escaped(output: &mut Vec<u8>, byte: u8) {
    match escaped(byte) {
        (spelt, 3) => output.extend(spelt),
        _ => output.push(byte),
    }
}

/// Punctuation that a URL may hold, but that also separates it from what follows in a log.
#[inline]
pub(crate) const fn is_delimiter(byte: u8) -> bool {
    matches!(byte, b'&' | b',' | b';' | b'\'' | b'"' | b'`' | b'<' | b'>' | b')' | b']' | b'}' | b'|' | b'\\')
}

/// Whether a walk along a URL asks, before this byte, if any listed URL goes on from there.
///
/// It holds for a byte exactly when it holds for the first byte of its canonical spelling, so
/// lists and logs agree on where the checkpoints are.
#[inline]
pub(crate) fn is_checkpoint(byte: u8) -> bool {
    static TABLE: [bool; 256] = {
        let (mut table, mut at) = ([false; 256], 0);
        while at < 256 {
            table[at] = matches!(at as u8, b'/' | b'?') || may_end_url(at as u8);
            at += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

#[inline]
pub(crate) const fn may_end_url(byte: u8) -> bool {
    is_delimiter(byte) || needs_escape(byte)
}
