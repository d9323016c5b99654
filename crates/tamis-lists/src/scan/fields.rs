//! The fields of a line that may hold the path and the query of a host that stands alone.

use std::cell::{LazyCell, OnceCell};
use std::ops::Range;

use super::keys::{mentions, split_key};
use super::nesting::{Family, Nesting};
use super::view::View;
use crate::indicator::address;
use crate::indicator::host::is_name_byte;
use crate::indicator::url::LONGEST_URL;
use crate::runs::{count_leading, head, tail};

/// A host is tried with this many paths on each side of it, and a path with as many queries.
const NEAREST: usize = 4;
/// In JSON every host is tried with every path, unless there are more than this many of both.
const MOST_FOR_ALL_PAIRS: usize = 16;
/// How a string that holds a whole header starts.
const HOST_HEADER: &[u8] = b"host: ";

/// Each part is worked out once for the line, and only if it is needed.
pub(super) struct Fields<'a> {
    view: View<'a>,
    line: Range<usize>,
    /// Where paths start, and where one JSON object ends and the next begins.
    marks: Vec<Mark>,
    /// Those that follow no escaped blank, so that a query full of `%20/` cannot crowd them out.
    /// It is empty if all are so.
    firm_marks: Vec<Mark>,
    json: OnceCell<Json>,
    queries: OnceCell<Vec<usize>>,
    /// The ends of the `/..` that a separator follows, which only a field takes for a segment.
    ascents: OnceCell<Vec<usize>>,
}

/// A place, and how many paths start before it.
#[derive(Clone, Copy)]
struct Mark {
    at: usize,
    number: usize,
}

struct Json {
    nesting: Nesting,
    paths: Vec<usize>,
    /// How many paths on each side one host may have, so that the time stays linear.
    reach: usize,
}

/// Up to `count` of `items` on each side of the `middle`th: those from it on, and those before it.
fn beside<T>(items: &[T], middle: usize, count: usize) -> (&[T], &[T]) {
    let (before, after) = items.split_at(middle);
    (&after[..after.len().min(count)], &before[before.len().saturating_sub(count)..])
}

impl<'a> Fields<'a> {
    pub(super) fn new(view: View<'a>, line: Range<usize>) -> Self {
        let (text, mut paths) = (view.text, 0);
        let marks = memchr::memchr2_iter(b'/', b'}', &text[line.clone()]).map(|at| line.start + at);
        let marks = marks.filter(|&at| starts_field(&text[line.start..at], &text[at..line.end]));
        let marks = Vec::from_iter(marks.map(|at| {
            let number = paths;
            paths += usize::from(text[at] == b'/');
            Mark { at, number }
        }));
        let is_firm =
            |&Mark { at, .. }: &Mark| at == line.start || view.escape_depth(at - 1) <= view.escape_depth(at);
        let mut firm_marks = Vec::from_iter(marks.iter().copied().filter(is_firm));
        if firm_marks.len() == marks.len() {
            firm_marks = Vec::new();
        }
        Self {
            view,
            line,
            marks,
            firm_marks,
            json: OnceCell::new(),
            queries: OnceCell::new(),
            ascents: OnceCell::new(),
        }
    }

    /// The number and the start of each path that may go with the host whose field starts at `host`, in order.
    pub(super) fn paths_for(&self, host: usize) -> Vec<(usize, usize)> {
        let is_path = |mark: &&Mark| self.view.text[mark.at] == b'/';
        let mut paths = Vec::with_capacity(4 * NEAREST + 2 * MOST_FOR_ALL_PAIRS);
        for marks in [&self.marks, &self.firm_marks] {
            let (after, before) = beside(marks, marks.partition_point(|mark| mark.at < host), NEAREST);
            let first = before.len() - before.iter().rev().take_while(is_path).count();
            paths.extend(
                before[first..]
                    .iter()
                    .chain(after.iter().take_while(is_path))
                    .map(|mark| (mark.number, mark.at)),
            );
        }

        let before = &self.view.text[self.line.start..host];
        let is_header = tail(before, HOST_HEADER.len()).eq_ignore_ascii_case(HOST_HEADER);
        let before_string = &before[..before.len() - if is_header { HOST_HEADER.len() } else { 0 }];
        if before_string.ends_with(b"\"") && !self.marks.is_empty() && self.json().nesting.is_in_json(host) {
            let Json { paths: all, reach, .. } = self.json();
            let (middle, family) = (all.partition_point(|&path| path < host), self.family_of(host));
            let near = (middle.saturating_sub(*reach)..all.len().min(middle + reach))
                .map(|number| (number, all[number]));
            let nearest = paths.len();
            paths.extend(near.filter(|&(_, path)| family.has(path)));
            // These usually hold the nearest, and then nothing need be sorted.
            if paths[..nearest].iter().all(|path| paths[nearest..].binary_search(path).is_ok()) {
                paths.drain(..nearest);
            }
        }
        if !paths.is_sorted_by(|a, b| a < b) {
            paths.sort_unstable();
            paths.dedup();
        }
        paths
    }

    /// The last place at which the field that starts at `path` could end in `/..`, or 0.
    pub(super) fn last_ascent_from(&self, path: usize) -> usize {
        let ascents = self.ascents.get_or_init(|| {
            let line = &self.view.text[self.line.clone()];
            let may_end = |&end: &usize| {
                line.get(end).is_some_and(|&next| next > b' ' && next != b'/' && !is_name_byte(next))
            };
            memchr::memmem::find_iter(line, b"/..")
                .map(|at| at + 3)
                .filter(may_end)
                .map(|end| self.line.start + end)
                .collect()
        });
        let within_reach = &ascents[..ascents.partition_point(|&end| end <= path + LONGEST_URL)];
        within_reach.last().copied().filter(|&end| end > path).unwrap_or(0)
    }

    /// Where the queries start that may go with the path at `path`: the next field, as in a W3C log,
    /// and those that are named for a query.
    pub(super) fn queries_for(&self, path: Range<usize>) -> Vec<usize> {
        let rest = &self.view.text[path.end..self.line.end];
        let mut joint = 0;
        for one_of in [&b"\"'"[..], b" \t,;|", b" ", b"\"'"] {
            let is_joint = rest.get(joint).is_some_and(|byte| one_of.contains(byte));
            joint += usize::from(
                is_joint && self.view.escape_depth(path.end + joint) <= self.view.escape_depth(path.start),
            );
        }
        let is_next_a_query = joint > 0
            && !matches!(
                rest[joint..],
                [] | [b'-'] | [b'-', ..=b' ', ..] | [b'H', b'T', b'T', b'P', b'/', ..] | [b'}', ..]
            );
        let all = self.queries.get_or_init(|| self.named_queries());
        let (after, before) = beside(all, all.partition_point(|&query| query < path.start), NEAREST);
        let family = LazyCell::new(|| self.family_of(path.start));
        let named = after.iter().chain(before).copied().filter(|&query| family.has(query));
        let starts = is_next_a_query.then_some(path.end + joint).into_iter().chain(named);
        // Some logs keep the question mark, and some queries start with a second.
        let after_mark = |start: usize| (self.view.text.get(start) == Some(&b'?')).then_some(start + 1);
        starts.flat_map(|start| [Some(start), after_mark(start)]).flatten().collect()
    }

    fn family_of(&self, value: usize) -> Family {
        let is_header = split_key(&self.view.text[self.line.start..value]).1.eq_ignore_ascii_case(b"value");
        self.json().nesting.family_of(value, is_header)
    }

    fn json(&self) -> &Json {
        self.json.get_or_init(|| {
            let line = &self.view.text[self.line.clone()];
            let hosts = memchr::memchr_iter(b'"', line)
                .filter(|&quote| may_start_with_host(&line[quote + 1..]))
                .count();
            let paths: Vec<_> =
                self.marks.iter().map(|mark| mark.at).filter(|&mark| self.view.text[mark] == b'/').collect();
            let reach = MOST_FOR_ALL_PAIRS.max(MOST_FOR_ALL_PAIRS * paths.len() / hosts.max(1));
            Json { nesting: Nesting::new(self.view, self.line.clone()), paths, reach }
        })
    }

    fn named_queries(&self) -> Vec<usize> {
        let line = &self.view.text[self.line.clone()];
        let value = |joint: usize| {
            if line[joint] == b'?' {
                return matches!(line[..joint], [.., b' ' | b'\t' | b'"' | b'=' | b',' | b'|'])
                    .then_some(joint);
            }
            let (before, key) = split_key(&line[..=joint]);
            let is_named = mentions(key, &["query", "args", "search", "param"]) || key == b"qs";
            let start = joint + 1 + count_leading(head(&line[joint + 1..], 8), |byte| b" \\".contains(&byte));
            let start = start + usize::from(line.get(start) == Some(&b'"'));
            (is_named && !matches!(before, [.., b'?' | b'&'])).then_some(start)
        };
        let mut starts: Vec<_> = memchr::memchr3_iter(b'=', b':', b'?', line)
            .filter_map(value)
            .map(|at| self.line.start + at)
            .collect();
        starts.sort_unstable();
        starts.dedup();
        starts
    }
}

fn may_start_with_host(string: &[u8]) -> bool {
    let is_header = head(string, HOST_HEADER.len()).eq_ignore_ascii_case(HOST_HEADER);
    let value = &string[if is_header { HOST_HEADER.len() } else { 0 }..];
    let token = &value[..count_leading(value, |byte| is_name_byte(byte) || byte == b':' || !byte.is_ascii())];
    let is_after_key = token.starts_with(b":") && !token.starts_with(b"::");
    let colons = token.iter().filter(|&&byte| byte == b':').count();
    !is_after_key
        && (token.contains(&b'.')
            || !token.is_ascii()
            || colons >= 2
            || value[token.len()..].starts_with(b"//"))
}

/// Whether the line shows `host` to be the client or the referrer, and so not the path's host.
pub(super) fn is_other_party(before: &[u8], host: &[u8], after: &[u8]) -> bool {
    let key = split_key(before).1;
    let starts_access_log = before.is_empty() && after.starts_with(b" - ") && address::parse(host).is_some();
    let has_role = mentions(key, &["client", "orig_h", "refer", "remote_addr", "source", "src"]);
    // Cloudflare's `ClientRequestHost` is what the client asked for, and so is a resource.
    starts_access_log || (has_role && !mentions(key, &["requesthost", "requesthttphost", "resource"]))
}

/// Whether a URL with no path is the start of one whose path is in another field.
pub(super) fn is_base(before: &[u8]) -> bool {
    mentions(split_key(before).1, &["host", "base", "server", "domain", "site"])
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
