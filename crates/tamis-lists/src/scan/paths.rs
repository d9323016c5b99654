//! The paths that go with a host in a log: the one after it, or those in other fields.

use std::ops::Range;

use bstr::ByteSlice;

use super::resolved::ResolvedPaths;
use super::tokens::{count_leading, count_trailing};
use super::view::View;
use crate::indicator::host::continues_word;
use crate::indicator::{address, url};
use crate::matcher::Lookup;
use crate::matcher::walk::Ending;

/// A host that stands alone is tried with this many path fields on each side of it.
const NEAREST_FIELDS: usize = 4;
/// Each depth of escaping costs a pass over the line, so deeper URLs are resolved as if at this one.
const DEEPEST: usize = 8;

pub(super) struct Paths<'a> {
    view: View<'a>,
    line: Line,
}

/// What is worked out once for the line of the present host.
#[derive(Default)]
struct Line {
    span: Range<usize>,
    may_need_resolving: bool,
    /// For each depth of escaping, once a URL has it.
    resolved: [Option<ResolvedPaths>; DEEPEST + 1],
    /// Where path fields start, and where one JSON record ends and another begins.
    fields: Option<Vec<usize>>,
}

impl<'a> Paths<'a> {
    pub(super) fn new(view: View<'a>) -> Self {
        Self { view, line: Line::default() }
    }

    /// Looks up the URLs under `host`, which the text spells at `span`.
    pub(super) fn look_up(&mut self, lookup: &mut Lookup<'_>, host: &[u8], span: Range<usize>) {
        let text = self.view.text;
        if !self.line.span.contains(&span.start) {
            let line = self.view.line_around(span.start);
            let may_need_resolving = ResolvedPaths::may_be_in(&text[line.clone()]);
            self.line = Line { span: line, may_need_resolving, ..Line::default() };
        }

        let is_bracketed = text[..span.start].ends_with(b"[") && text[span.end..].starts_with(b"]");
        let before = &text[..span.start - usize::from(is_bracketed)];
        let scheme = before
            .strip_suffix(b"://")
            .map(|scheme| scheme.len() - count_trailing(scheme, |byte| byte.is_ascii_alphabetic()));
        let start = scheme.unwrap_or(span.start);

        let mut path = span.end + usize::from(is_bracketed);
        path += count_leading(&text[path..], |byte| byte == b'.');
        if text[path..].starts_with(b":") {
            path += 1 + count_leading(&text[path + 1..], |byte| byte.is_ascii_digit());
        }

        if let Some(&first @ (b'/' | b'?')) = text.get(path) {
            lookup.root(host, start..path + usize::from(first == b'/'));
            // Some encoders escape the colon of a nested URL, and not its slashes.
            let depth = self
                .view
                .escape_depth(path)
                .max(scheme.map_or(0, |_| self.view.escape_depth(before.len() - 3)));
            self.walk(lookup, host, path, depth, |end| start..end);
            return;
        }
        lookup.root(host, start..span.end + usize::from(is_bracketed && scheme.is_some()));
        if !matches!(before, [.., b'/' | b'@'])
            && !is_other_party(&text[self.line.span.start..span.start], host, &text[span.end..])
        {
            for field in self.fields_near(span.start) {
                self.walk(lookup, host, field, self.view.escape_depth(field), |end| {
                    span.start.min(field)..span.end.max(end)
                });
            }
        }
    }

    /// Walks the path at `start`, in a URL that was escaped `depth` times.
    fn walk(
        &mut self,
        lookup: &mut Lookup<'_>,
        host: &[u8],
        start: usize,
        depth: usize,
        span: impl Fn(usize) -> Range<usize>,
    ) {
        let (view, path) = (self.view, &self.view.text[start..self.line.span.end]);
        // A byte that is escaped more deeply than the URL belongs to it.
        let is_inside = |at: usize| view.escape_depth(start + at) > depth;

        let resolved = self.line.may_need_resolving.then(|| {
            let (depth, line) = (depth.min(DEEPEST), self.line.span.clone());
            let new = || ResolvedPaths::new(view.text, line, |at| view.escape_depth(at) > depth);
            self.line.resolved[depth].get_or_insert_with(new).at(view.text, start)
        });
        let resolved = resolved.flatten();
        let has_true_folders = resolved.is_none();
        if let Some((resolved, end)) = resolved {
            lookup.walk(host, &resolved, true, |at, _| ending(&resolved[at..]), |_| span(end));
        }
        let ending = |at: usize, _| match ending(&path[at..]) {
            Ending::Maybe | Ending::Yes if is_inside(at) => Ending::No,
            ending => ending,
        };
        lookup.walk(host, path, has_true_folders, ending, |length| span(start + length));
    }

    fn fields_near(&mut self, position: usize) -> Vec<usize> {
        let (text, line) = (self.view.text, self.line.span.clone());
        let fields = self.line.fields.get_or_insert_with(|| {
            let marks = memchr::memchr2_iter(b'/', b'}', &text[line.clone()]).map(|at| line.start + at);
            marks.filter(|&at| starts_field(&text[line.start..at], &text[at..line.end])).collect()
        });
        let (before, after) = fields.split_at(fields.partition_point(|&field| field < position));
        let is_path = |field: &&usize| text[**field] == b'/';
        let after = after.iter().take_while(is_path).take(NEAREST_FIELDS);
        after.chain(before.iter().rev().take_while(is_path).take(NEAREST_FIELDS)).copied().collect()
    }
}

/// Splits the text before a value at the name of its field, as in `name=` and `"name": "`.
fn split_key(before: &[u8]) -> (&[u8], &[u8]) {
    const LONGEST_KEY: usize = 64;
    let before = &before[before.len().saturating_sub(LONGEST_KEY)..];
    let (before, joint) =
        before.split_at(before.len() - count_trailing(before, |byte| b"=:\" ".contains(&byte)));
    let is_in_key = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
    let length = if joint.find_byteset("=:").is_some() { count_trailing(before, is_in_key) } else { 0 };
    before.split_at(before.len() - length)
}

/// Whether the line shows `host` to be the client or the referrer, and so not the path's host.
fn is_other_party(before: &[u8], host: &[u8], after: &[u8]) -> bool {
    let key = split_key(before).1.to_ascii_lowercase();
    let starts_access_log = before.is_empty() && after.starts_with(b" - ") && address::parse(host).is_some();
    starts_access_log
        || ["client", "orig_h", "refer", "remote_addr", "source", "src"]
            .iter()
            .any(|role| key.contains_str(role))
}

fn starts_field(before: &[u8], text: &[u8]) -> bool {
    match (before, text) {
        (_, [b'}', rest @ ..]) => matches!(rest, [b'{', ..] | [b',', b'{', ..] | [b',', b' ', b'{', ..]),
        ([.., b':'], _) => !text.starts_with(b"//"),
        // `?next=/a` is a part of another URL.
        ([.., b'='], _) => !matches!(split_key(before).0, [.., b'?' | b'&']),
        _ => before.last().is_none_or(|byte| b" \t\"',;|".contains(byte)),
    }
}

/// Whether a URL ends where `rest` starts.
#[inline]
fn ending(rest: &[u8]) -> Ending {
    let may_end = |byte: u8| byte <= b' ' || url::is_delimiter(byte);
    match rest[0] {
        0..=0x1f | b'#' => Ending::Yes,
        // The punctuation of a sentence.
        b'.' | b':' | b'!' => {
            let after = rest.iter().take(4).find(|byte| !b".:!".contains(byte));
            Ending::maybe_if(after.map_or(rest.len() < 4, |&byte| may_end(byte)))
        }
        0xc0.. => Ending::maybe_if(!bstr::decode_utf8(rest).0.is_some_and(continues_word)),
        byte => Ending::maybe_if(may_end(byte)),
    }
}
