//! Finds the listed URLs that a path starts with, without knowing where the path ends.
//!
//! A log does not say whether a comma or a blank ends a URL or belongs to it. The walk tries each
//! possible end, and at each checkpoint asks a filter whether any listed URL goes on from there.
//! So it reads only as far as the text agrees with the list. Once the list has an index of its URLs,
//! that is followed byte by byte instead.

use std::ops::Range;

use super::Lookup;
use crate::indicator::key::{Key, URL_IN_ANY_CASE};
use crate::indicator::url::{self, LONGEST_URL};
use crate::list::Candidates;
use crate::runs::head;

/// Whether the URL ends before some byte.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    No,
    Maybe,
    Yes,
}

impl Ending {
    pub(crate) fn maybe_if(condition: bool) -> Self {
        if condition { Self::Maybe } else { Self::No }
    }
}

/// Which of the URLs along a path are looked up.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wanted {
    All,
    /// A `..` further on may leave the folders.
    NoFolders,
    /// Only those that hold some of the query, which starts at this offset.
    PartOfQuery(usize),
}

/// A host under which URLs may be listed.
pub(crate) struct UrlHost<'a> {
    pub(crate) name: &'a [u8],
    pub(super) urls: Option<Candidates<'a>>,
}

/// The canonical URL so far.
pub(super) struct Expression {
    exact: Vec<u8>,
    /// In lower case, after the byte that marks the key of a URL in any case.
    lower: Vec<u8>,
    /// Its length when it was last looked up.
    tried: usize,
    delimiters: u32,
}

impl Expression {
    #[inline]
    fn push(&mut self, byte: u8) {
        self.delimiters += u32::from(url::may_end_url(byte));
        url::push_escaped(&mut self.exact, byte);
    }

    pub(super) fn len(&self) -> usize {
        self.exact.len()
    }

    /// How many of its bytes could have ended it.
    pub(super) fn delimiters(&self) -> u32 {
        self.delimiters
    }

    pub(super) fn in_lower_case(&mut self) -> &[u8] {
        &self.lower_key()[1..]
    }

    fn lower_key(&mut self) -> &[u8] {
        self.lower.truncate(self.exact.len() + 1);
        self.lower.extend(self.exact[self.lower.len() - 1..].iter().map(u8::to_ascii_lowercase));
        &self.lower
    }
}

/// The length of a run of empty and `.` segments that `rest` starts with, if it is long. It may be only a part.
#[inline]
fn padding(rest: &[u8]) -> usize {
    const STEP: usize = 64;
    let is_padding = |step: &&[u8]| {
        (0..STEP)
            .fold(true, |all, at| all & ((step[at] == b'/') | (step[at] == b'.') & (step[at + 1] == b'/')))
    };
    let length = STEP * rest.windows(STEP + 1).step_by(STEP).take_while(is_padding).count();
    length - usize::from(rest[..length].ends_with(b"."))
}

impl Lookup<'_> {
    /// Looks up the root of `host`, which covers every path.
    pub(crate) fn root(&mut self, host: &UrlHost<'_>, span: Range<usize>) {
        if host.urls.is_some_and(|urls| !urls.may_end_at(0)) {
            return;
        }
        let expression = &[host.name, b"/"].concat();
        self.key_bytes(expression, || span.clone());
        if self.store.has_urls_in_any_case() {
            self.key(&Key::Url { expression, ignores_case: true }, span);
        }
    }

    /// Walks `path`, which has no escapes, from below the root of `host`.
    ///
    /// `ending` is asked about an offset in `path` and whether that is in the query. `span` turns
    /// the length that matched into a span of the text. Returns how much of `path` was read.
    pub(crate) fn walk(
        &mut self,
        host: &UrlHost<'_>,
        path: &[u8],
        wanted: Wanted,
        ending: impl Fn(usize, bool) -> Ending,
        span: impl Fn(usize) -> Range<usize>,
    ) -> usize {
        let read_for_patterns = match wanted {
            Wanted::All => self.url_patterns(host, path, 0, &ending, &span),
            Wanted::PartOfQuery(query) => self.url_patterns(host, path, query + 1, &ending, &span),
            Wanted::NoFolders => 0,
        };
        let (exact, lower) =
            (std::mem::take(&mut self.found.key_buffer), std::mem::take(&mut self.found.lower_buffer));
        let mut expression = Expression { exact, lower, tried: host.name.len() + 1, delimiters: 0 };
        let &UrlHost { name: host, mut urls } = host;
        expression.exact.clear();
        expression.exact.extend_from_slice(host);
        expression.exact.push(b'/');
        expression.lower.clear();
        expression.lower.push(URL_IN_ANY_CASE);

        let mut at = usize::from(path.starts_with(b"/"));
        let (mut folders, mut is_in_query) = (1, false);
        let root = expression.len();
        let may_be_listed = |urls: &Option<Candidates<'_>>, expression: &Expression| {
            urls.as_ref().is_none_or(|urls| urls.may_end_at(expression.len() - root))
        };
        while at <= LONGEST_URL && !self.found.is_enough() {
            let ending = if at == path.len() { Ending::Yes } else { ending(at, is_in_query) };
            let is_wanted = !matches!(wanted, Wanted::PartOfQuery(query) if at <= query);
            if is_wanted
                && (ending != Ending::No || (path[at] == b'?' && !is_in_query))
                && may_be_listed(&urls, &expression)
            {
                self.try_url(&mut expression, || span(at));
            }
            if ending == Ending::Yes {
                break;
            }
            let byte = path[at];
            at += 1;
            if url::starts_with_quoting(&path[at - 1..]) {
                at += url::quoting_run(&path[at..]);
                continue;
            }
            let ends_folder = byte == b'/' && !is_in_query;
            if ends_folder && (expression.exact.ends_with(b"/") || expression.exact.ends_with(b"/.")) {
                expression.exact.pop_if(|last| *last == b'.');
                at += padding(head(&path[at..], LONGEST_URL));
                continue;
            }
            if urls.is_none() && url::is_checkpoint(byte) && !self.store.may_continue(&mut expression) {
                break;
            }
            expression.push(byte);
            // What may be a dot segment is not yet known to stay.
            if let Some(urls) = &mut urls
                && !matches!(expression.exact[..], [.., b'/', b'.'] | [.., b'/', b'.', b'.'])
                && !urls.follow(&expression.exact[root..])
            {
                break;
            }
            is_in_query |= byte == b'?';
            if ends_folder && wanted == Wanted::All && folders < self.store.most_folders() {
                folders += 1;
                if may_be_listed(&urls, &expression) {
                    self.try_url(&mut expression, || span(at));
                }
            }
        }
        if urls.is_none() {
            self.store.note_walk(at);
        }
        (self.found.key_buffer, self.found.lower_buffer) = (expression.exact, expression.lower);
        at.max(read_for_patterns)
    }

    /// A quick test of the queries that may follow `path`, which is resolved and ends in its `?`. One that
    /// fails it need not be walked.
    pub(crate) fn query_screen<'h>(
        &self,
        host: &UrlHost<'h>,
        path: &[u8],
    ) -> impl Fn(&[u8]) -> bool + use<'h> {
        let is_canonical = |byte: &u8| url::escaped(*byte).1 == 1 && *byte != b'\\';
        let mut urls = host.urls.filter(|_| !self.may_have_patterns(host) && path.iter().all(is_canonical));
        let is_hopeless = urls.as_mut().is_some_and(|urls| !urls.follow(&path[1..]));
        move |query| {
            let Some(mut urls) = urls.filter(|_| !is_hopeless) else { return !is_hopeless };
            for byte in query {
                if !is_canonical(byte) {
                    return true;
                } else if !urls.take(*byte) {
                    return false;
                } else if urls.has_whole() {
                    return true;
                }
            }
            false
        }
    }

    /// How much of a path with no empty or dot segment and no backslash a walk can read.
    pub(crate) fn reach(&self, host: &UrlHost<'_>) -> usize {
        match self.may_have_patterns(host) {
            true => LONGEST_URL,
            false => host.urls.map_or(LONGEST_URL, |urls| urls.longest().min(LONGEST_URL)),
        }
    }

    fn try_url(&mut self, expression: &mut Expression, span: impl Fn() -> Range<usize>) {
        if std::mem::replace(&mut expression.tried, expression.exact.len()) != expression.exact.len() {
            self.key_bytes(&expression.exact, &span);
            if self.store.has_urls_in_any_case() {
                self.key_bytes(expression.lower_key(), &span);
            }
        }
    }
}
