//! The paths that go with a host in a log: the one after it, or those in other fields.

use std::cell::OnceCell;
use std::ops::Range;

use super::fields::{self, Fields};
use super::keys::{is_in_key, split_key};
use super::resolved::ResolvedPaths;
use super::view::View;
use crate::indicator::host::continues_word;
use crate::indicator::url::{self, LONGEST_URL};
use crate::matcher::Lookup;
use crate::matcher::walk::{Ending, UrlHost, Wanted};
use crate::runs::{count_leading, count_trailing, head, tail};
use crate::spelling::{self, Layer};

/// Each depth of escaping costs a pass over the line, so deeper URLs are resolved as if at this one.
const DEEPEST: usize = 8;
/// More than one host is usually tried with.
const LATEST_PATHS: usize = 64;

pub(super) struct Paths<'a> {
    view: View<'a>,
    line: Line<'a>,
    /// Neighbouring hosts are tried with the same paths. Each is kept at its number in the line.
    latest_paths: Vec<PathField>,
    /// The layers that may hide a path of the hosts so far.
    pub(super) cues: Vec<(usize, Layer)>,
}

/// What is worked out once for the line of the present host.
#[derive(Default)]
struct Line<'a> {
    span: Range<usize>,
    may_need_resolving: bool,
    may_differ_in_browser: bool,
    /// The end of the last path that a browser's reading was cued for, and whether it holds a URL
    /// that a browser may read otherwise.
    browsed_to: usize,
    has_url_in_path: bool,
    leef_delimiter: Option<char>,
    /// For each depth of escaping, once a URL has it.
    resolved: [OnceCell<ResolvedPaths>; DEEPEST + 1],
    fields: OnceCell<Fields<'a>>,
}

/// A path in a field of its own, as far as it has been read.
#[derive(Default)]
struct PathField {
    start: Option<usize>,
    searched_to: usize,
    whole: Option<WholePath>,
    /// The last store, by its address, and host with which it matched nothing.
    fruitless: (usize, Vec<u8>),
}

struct WholePath {
    end: usize,
    resolved: Vec<u8>,
    /// The queries that may go with it.
    queries: Vec<Range<usize>>,
}

/// How a URL lies in its line.
#[derive(Clone, Copy)]
struct Setting {
    /// How many times it was escaped. A byte that is escaped more deeply belongs to it...
    depth: usize,
    /// ...unless it is a part of a command or of another URL's query, where that byte may end it.
    is_nested: bool,
}

impl<'a> Paths<'a> {
    pub(super) fn new(view: View<'a>) -> Self {
        Self { view, line: Line::default(), latest_paths: Vec::new(), cues: Vec::new() }
    }

    fn enter_line(&mut self, position: usize) {
        let span = self.view.line_around(position);
        let text = &self.view.text[span.clone()];
        self.line = Line {
            span,
            may_need_resolving: ResolvedPaths::may_be_in(text),
            leef_delimiter: spelling::leef_delimiter(text),
            ..Line::default()
        };
        for layer in Layer::OF_PATHS.into_iter().filter(|layer| layer.is_in(text)) {
            match layer {
                Layer::Browser => self.line.may_differ_in_browser = true,
                _ => self.cues.push((position, layer)),
            }
        }
    }

    /// Cues the layers that may hide a path of the host at `span`. Returns the host with its brackets, and
    /// where its path would start.
    fn cue(&mut self, span: Range<usize>) -> (Range<usize>, usize) {
        let text = self.view.text;
        if !self.line.span.contains(&span.start) {
            self.enter_line(span.start);
        }
        let brackets = with_brackets(text, span);
        let mut path = brackets.end + count_leading(&text[brackets.end..], |byte| byte == b'.');
        if text[path..].starts_with(b":") {
            path += 1 + count_leading(&text[path + 1..], |byte| byte.is_ascii_digit());
        }
        if self.line.may_differ_in_browser && matches!(text.get(path), Some(b'/' | b'\\')) {
            self.cues.push((brackets.start, Layer::Browser));
        }
        (brackets, path)
    }

    /// Cues the layers of the host at `span` as if it had listed URLs, and says whether that gives all that
    /// any list would. It does not for a URL in another's path, which is read alone only if that one is not listed.
    pub(super) fn cue_for_any_list(&mut self, span: Range<usize>) -> bool {
        let (brackets, path) = self.cue(span);
        if self.cues.last() != Some(&(brackets.start, Layer::Browser)) {
            return true;
        }
        if path < self.line.browsed_to {
            return !self.line.has_url_in_path;
        }
        let rest = &self.view.text[path..];
        let rest = &rest[..count_leading(rest, |byte| byte > b' ' && !b"\"?#".contains(&byte))];
        self.line.browsed_to = path + rest.len();
        let rest = &rest[..rest.len() - count_trailing(rest, |byte| byte == b'\\')];
        self.line.has_url_in_path =
            Layer::Browser.is_in(rest) && rest.windows(2).any(|pair| matches!(pair, b":/" | b":\\"));
        true
    }

    /// Looks up the URLs under `host`, which the text spells at `span`.
    pub(super) fn look_up(&mut self, lookup: &mut Lookup<'_>, host: &UrlHost<'_>, span: Range<usize>) {
        let (text, (brackets, path)) = (self.view.text, self.cue(span.clone()));
        let (before, after) =
            (&text[self.line.span.start..brackets.start], &text[brackets.end..self.line.span.end]);
        let scheme = before
            .strip_suffix(b"://")
            .map(|scheme| brackets.start - 3 - count_trailing(scheme, |byte| byte.is_ascii_alphabetic()));
        let start = scheme.unwrap_or(span.start);

        if let Some(&first @ (b'/' | b'?')) = text.get(path) {
            lookup.root(host, start..path + usize::from(first == b'/'));
            // Some encoders escape the colon of a nested URL, and not its slashes.
            let depth = self
                .view
                .escape_depth(path)
                .max(scheme.map_or(0, |_| self.view.escape_depth(brackets.start - 3)));
            let setting = Setting { depth, is_nested: self.is_nested(start, depth) };
            self.walk(lookup, host, path, setting, |end| start..end);
            return;
        }
        lookup.root(host, start..if scheme.is_some() { brackets.end } else { span.end });
        let field = scheme.unwrap_or(brackets.start);
        let before_field = &text[self.line.span.start..field];
        let stands_alone = if scheme.is_some() {
            fields::is_base(before_field)
        } else {
            !matches!(before, [.., b'/' | b'@'])
        };
        if stands_alone && !fields::is_other_party(before_field, host.name, after) {
            self.join_fields(lookup, host, field, span);
        }
    }

    /// Whether the URL at `start` follows an escaped blank, or is a value in another's query.
    fn is_nested(&self, start: usize, depth: usize) -> bool {
        let before = &self.view.text[self.line.span.start..start];
        let quotes = count_trailing(tail(before, 2), |byte| b"\"'(".contains(&byte));
        match before[..before.len() - quotes] {
            [.., b'+'] => true,
            [.., b'='] => {
                depth == 0 && matches!(split_key(&before[..before.len() - quotes]).0, [.., b'?' | b'&'])
            }
            [_, ..] => self.view.escape_depth(start - quotes - 1) > depth,
            [] => false,
        }
    }

    /// Tries the host at `span`, whose field starts at `field`, with the paths and queries in others.
    fn join_fields(&mut self, lookup: &mut Lookup<'_>, host: &UrlHost<'_>, field: usize, span: Range<usize>) {
        let (mut latest, store) =
            (std::mem::take(&mut self.latest_paths), std::ptr::from_ref(lookup.store).addr());
        latest.resize_with(LATEST_PATHS, PathField::default);
        let fields = self.line.fields.get_or_init(|| Fields::new(self.view, self.line.span.clone()));
        for (number, path) in fields.paths_for(field) {
            let known = &mut latest[number % LATEST_PATHS];
            if known.start.replace(path) != Some(path) {
                (known.searched_to, known.whole, known.fruitless.0) = (path, None, 0);
            }
            if lookup.found.is_enough() || (known.fruitless.0 == store && known.fruitless.1 == host.name) {
                continue;
            }
            let before = lookup.found.matches.len();
            self.join_path(lookup, host, span.clone(), fields, path, known);
            if lookup.found.matches.len() == before {
                known.fruitless.0 = store;
                host.name.clone_into(&mut known.fruitless.1);
            }
        }
        self.latest_paths = latest;
    }

    /// Tries the host at `span` with the path at `path`, and with that path's queries.
    fn join_path(
        &self,
        lookup: &mut Lookup<'_>,
        host: &UrlHost<'_>,
        span: Range<usize>,
        fields: &Fields<'_>,
        path: usize,
        known: &mut PathField,
    ) {
        let text = &self.view.text[..self.line.span.end];
        let setting = Setting { depth: self.view.escape_depth(path), is_nested: false };
        let around = |start: usize, end: usize| span.start.min(path).min(start)..span.end.max(end);
        let walked_to = self.walk(lookup, host, path, setting, |end| around(path, end));
        // A last `..` can lead back to the list from where the walk has left it.
        let walked_to = walked_to.max(fields.last_ascent_from(path));

        // Only a listed URL that goes on from the whole path can have a query.
        if known.whole.is_none() && known.searched_to <= walked_to {
            let unread = std::mem::replace(&mut known.searched_to, walked_to + 1)..walked_to + 1;
            known.whole = self.field_end(path, unread, setting).map(|end| {
                let queries =
                    if text[path..end].contains(&b'?') { Vec::new() } else { fields.queries_for(path..end) };
                let queries = Vec::from_iter(
                    queries.into_iter().map(|query| query..query + self.query_at(query, setting).len()),
                );
                let resolved = if queries.is_empty() { Vec::new() } else { url::resolve(&text[path..end]) };
                WholePath { end, resolved, queries }
            });
        }
        let Some(WholePath { end, resolved, queries }) = &known.whole else { return };
        if *end > walked_to
            || queries.is_empty()
            || (resolved.len() > lookup.reach(host) && !resolved.contains(&b'\\'))
        {
            return;
        }
        let (end, mut joined) = (*end, [resolved, &b"?"[..]].concat());
        let (length, may_match) = (joined.len(), lookup.query_screen(host, &joined));
        for query in queries.iter().filter(|&query| may_match(&text[query.clone()])) {
            joined.truncate(length);
            joined.extend_from_slice(&text[query.clone()]);
            let ending = |at: usize, _| match at.checked_sub(length) {
                Some(1..) => self.ending(query.start + at - length, setting),
                _ => Ending::No,
            };
            lookup.walk(host, &joined, Wanted::PartOfQuery(length), ending, |at| {
                around(query.start, end.max(query.start + at - length))
            });
        }
    }

    /// The text from `start` that may be a query in a field of its own.
    fn query_at(&self, start: usize, setting: Setting) -> &[u8] {
        let rest = head(&self.view.text[start..self.line.span.end], LONGEST_URL);
        let is_end =
            |&at: &usize| !rest[..at].ends_with(b"\\") && self.view.escape_depth(start + at) <= setting.depth;
        &rest[..memchr::memchr3_iter(b' ', b'\t', b'"', rest).find(is_end).unwrap_or(rest.len())]
    }

    /// Where among `places` the field that starts at `start` ends.
    fn field_end(&self, start: usize, places: Range<usize>, setting: Setting) -> Option<usize> {
        let text = &self.view.text[..self.line.span.end];
        let opener = text[..start].last().copied().filter(|opener| b"',;|".contains(opener)).unwrap_or(0);
        let may_end = |any: bool, &byte: &u8| {
            any | (byte <= b' ') | (byte == b'"') | (byte == b'\\') | (byte == opener)
        };
        let steps = places.clone().step_by(64).map(|first| first..places.end.min(first + 64));
        steps
            .filter(|step| {
                self.line.leef_delimiter.is_some()
                    || text.get(step.clone()).is_none_or(|bytes| bytes.iter().fold(false, may_end))
            })
            .flatten()
            .find(|&at| at == text.len() || self.ends_field(start, at, setting))
    }

    /// Whether the field that starts at `start` ends before `at`.
    fn ends_field(&self, start: usize, at: usize, setting: Setting) -> bool {
        let text = self.view.text;
        let opener = text[..start].last().filter(|opener| b"',;|".contains(opener));
        let is_separator = matches!(text[at..], [..=b' ' | b'"', ..] | [b'\\', b'"' | b'\\', ..])
            || opener == Some(&text[at]);
        (is_separator && self.view.escape_depth(at) <= setting.depth) || self.is_leef_delimiter(at)
    }

    /// Walks the path at `start`, and returns how far it agreed with some listed URL.
    fn walk(
        &self,
        lookup: &mut Lookup<'_>,
        host: &UrlHost<'_>,
        start: usize,
        setting: Setting,
        span: impl Fn(usize) -> Range<usize>,
    ) -> usize {
        let view = self.view;
        let resolved = self.line.may_need_resolving.then(|| {
            let (depth, line) = (setting.depth.min(DEEPEST), self.line.span.clone());
            let new = || ResolvedPaths::new(view.text, line, |at| view.escape_depth(at) > depth);
            self.line.resolved[depth].get_or_init(new).at(view.text, start, || lookup.reach(host))
        });
        let resolved = resolved.flatten();
        let wanted = if resolved.is_none() { Wanted::All } else { Wanted::NoFolders };
        let mut walked_to = start;
        if let Some((resolved, end)) = resolved {
            walked_to = end.min(start + LONGEST_URL);
            lookup.walk(
                host,
                &resolved,
                Wanted::All,
                |at, _| ending(&resolved[at..], setting),
                |_| span(end),
            );
        }
        let (path, ending) =
            (&view.text[start..self.line.span.end], |at, _| self.ending(start + at, setting));
        walked_to.max(start + lookup.walk(host, path, wanted, ending, |length| span(start + length)))
    }

    /// Whether the URL ends before the byte at `at`.
    #[inline]
    fn ending(&self, at: usize, setting: Setting) -> Ending {
        match ending(&self.view.text[at..self.line.span.end], setting) {
            Ending::No => Ending::maybe_if(self.is_leef_delimiter(at)),
            ending => match self.view.escape_depth(at) {
                0 => ending,
                depth => Ending::maybe_if(depth <= setting.depth || setting.is_nested),
            },
        }
    }

    #[inline(always)]
    fn is_leef_delimiter(&self, at: usize) -> bool {
        self.line.leef_delimiter.is_some_and(|delimiter| {
            let rest = &self.view.text[at..self.line.span.end];
            rest.strip_prefix(delimiter.encode_utf8(&mut [0; 4]).as_bytes()).is_some_and(|next| {
                matches!(next.get(count_leading(head(next, 64), is_in_key)), None | Some(b'=' | b'\r' | b'"'))
            })
        })
    }
}

/// The host at `span` with the brackets around it, as in `[2001:db8::1]` and `[::ffff:203.0.113.9]`.
pub(super) fn with_brackets(text: &[u8], span: Range<usize>) -> Range<usize> {
    if !text[span.end..].starts_with(b"]") {
        return span;
    }
    let before = tail(&text[..span.start], "0000:0000:0000:0000:0000:ffff:".len());
    let start = span.start - count_trailing(before, |byte| byte.is_ascii_hexdigit() || byte == b':');
    if text[..start].ends_with(b"[") { start - 1..span.end + 1 } else { span }
}

/// Whether a URL ends where `rest` starts, going by those bytes alone.
#[inline]
fn ending(rest: &[u8], setting: Setting) -> Ending {
    let may_end = |byte: u8| byte <= b' ' || url::is_delimiter(byte);
    match rest[0] {
        0..=0x1f | b'#' => Ending::Yes,
        // The punctuation of a sentence.
        b'.' | b':' | b'!' => {
            let after = rest.iter().take(4).find(|byte| !b".:!".contains(byte));
            Ending::maybe_if(after.map_or(rest.len() < 4, |&byte| may_end(byte)))
        }
        // A form's blank, and a shell's.
        b'+' => Ending::maybe_if(setting.is_nested),
        b'$' => Ending::maybe_if(rest.starts_with(b"${IFS") || rest.starts_with(b"$IFS")),
        0xc0.. => Ending::maybe_if(!bstr::decode_utf8(rest).0.is_some_and(continues_word)),
        byte => Ending::maybe_if(may_end(byte)),
    }
}
