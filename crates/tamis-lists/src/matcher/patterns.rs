//! Looks up the patterns that a URL matches.

use std::ops::Range;

use super::Lookup;
use super::walk::{Ending, UrlHost};
use crate::indicator::key::Key;
use crate::indicator::pattern::{self, Subject};
use crate::indicator::url::{self, LONGEST_URL};

/// A URL in canonical form, which is worked out only as far as it is asked for.
struct Canonical<'a, E> {
    host: &'a [u8],
    path: &'a [u8],
    ending: E,
    /// How much of `path` has been read.
    read: usize,
    /// The canonical path so far, after its first slash.
    bytes: Vec<Byte>,
    is_in_query: bool,
}

#[derive(Clone, Copy)]
struct Byte {
    value: u8,
    /// The offset in the path of what it spells.
    origin: usize,
    may_end: bool,
    stops: bool,
}

impl<E: Fn(usize, bool) -> Ending> Canonical<'_, E> {
    /// The byte at `at` of the whole URL, if that is in the path.
    fn get(&mut self, at: usize) -> Option<Byte> {
        let at = at.checked_sub(self.host.len() + 1)?;
        while self.bytes.len() <= at {
            self.read_on()?;
        }
        Some(self.bytes[at])
    }

    fn read_on(&mut self) -> Option<()> {
        let origin = self.read;
        let value = *self.path.get(origin).filter(|_| origin <= LONGEST_URL)?;
        let ending = (self.ending)(origin, self.is_in_query);
        let starts_fragment = ending == Ending::Yes && value == b'#';
        if ending == Ending::Yes && !starts_fragment {
            return None;
        }
        self.read += 1;
        let follows_slash = self.bytes.last().is_none_or(|last| last.value == b'/');
        let rest = &self.path[origin..];
        if url::starts_with_quoting(rest) {
            self.read += url::quoting_run(&rest[1..]);
            return Some(());
        }
        if matches!(rest, [b'/', ..] | [b'.', b'/', ..]) && follows_slash && !self.is_in_query {
            return Some(());
        }
        let may_end = ending != Ending::No && value != b'&';
        let stops = may_end && (value <= b' ' || b"\"<>#".contains(&value));
        let (spelt, length) = if starts_fragment { ([value; 3], 1) } else { url::escaped(value) };
        self.bytes.extend(spelt[..length].iter().enumerate().map(|(index, &value)| Byte {
            value,
            origin,
            may_end: may_end && index == 0,
            stops: stops && index == 0,
        }));
        self.is_in_query |= value == b'?' || starts_fragment;
        Some(())
    }

    /// The offset in the path of the byte at `at` of the whole URL.
    fn origin(&mut self, at: usize) -> usize {
        self.get(at).map_or(self.read, |byte| byte.origin)
    }
}

impl<E: Fn(usize, bool) -> Ending> Subject for Canonical<'_, E> {
    fn byte(&mut self, at: usize) -> Option<u8> {
        let in_host = self.host.get(at).copied().or((at == self.host.len()).then_some(b'/'));
        in_host.or_else(|| self.get(at).map(|byte| byte.value))
    }

    fn may_end(&mut self, at: usize) -> bool {
        at > self.host.len() && self.get(at).is_none_or(|byte| byte.may_end)
    }

    fn stops(&mut self, at: usize) -> bool {
        at > self.host.len() && self.get(at).is_none_or(|byte| byte.stops)
    }
}

impl Lookup<'_> {
    #[inline]
    pub(super) fn may_have_patterns(&self, host: &UrlHost<'_>) -> bool {
        match &host.urls {
            Some(urls) => urls.host_has_patterns(),
            None => self.store.as_exact().is_some_and(|list| list.patterns.has_urls()),
        }
    }

    /// As [`Self::walk`], for the patterns whose match ends past `shortest`.
    pub(super) fn url_patterns(
        &mut self,
        host: &UrlHost<'_>,
        path: &[u8],
        shortest: usize,
        ending: impl Fn(usize, bool) -> Ending,
        span: impl Fn(usize) -> Range<usize>,
    ) -> usize {
        let Some(list) = self.store.as_exact().filter(|_| self.may_have_patterns(host)) else { return 0 };
        let read = usize::from(path.starts_with(b"/"));
        let mut url =
            Canonical { host: host.name, path, ending, read, bytes: Vec::new(), is_in_query: false };
        list.patterns.candidates(&list.table, &mut url, Subject::byte, |url, key| {
            if let Key::Pattern { text, ignores_case } = Key::parse(key)
                && let Some(end) = pattern::matches(text, ignores_case, url).map(|end| url.origin(end))
                && end >= shortest
            {
                self.key_bytes(key, || span(end));
            }
        });
        url.read
    }

    /// Looks up the patterns that `name` matches. All are exceptions, so a match must come first.
    pub(super) fn name_patterns(&mut self, name: &[u8], span: Range<usize>) {
        let Some(list) = self.store.as_exact().filter(|_| self.found.has_new()) else { return };
        for key in list.patterns.names(&list.table) {
            if matches!(Key::parse(key), Key::Names(text) if pattern::matches_name(text, name)) {
                self.key_bytes(key, || span.clone());
            }
        }
    }
}
