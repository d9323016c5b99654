//! A list's URLs in order, so that a path is followed only as long as it agrees with one, and unhashed.
//!
//! Most logs walk few paths, and sorting would cost them more than it saves. So the index is made once
//! walks have taken about as long as that will. Like a filter it may pass too much, never too little.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::Table;
use crate::indicator::key::Key;

/// What starting a walk costs, in the time for a byte of it.
const START: usize = 32;
/// No list is sorted for less walking than this.
const LEAST_WALKED: usize = 1 << 12;
/// The longest path of a host that has a pattern.
const UNBOUNDED: u32 = u32::MAX;

#[derive(Debug, Default)]
pub(crate) struct UrlIndex {
    walked: AtomicUsize,
    /// By host, and then by path in lower case.
    urls: OnceLock<Vec<Url>>,
}

#[derive(Clone, Copy, Debug)]
struct Url {
    /// Hosts with the same tag share their paths.
    host_tag: u32,
    /// Where the table's records have the path and query, after the first slash.
    start: u32,
    length: u32,
    longest_of_host: u32,
}

impl Url {
    #[inline]
    fn path<'a>(&self, records: &'a [u8]) -> &'a [u8] {
        &records[self.start as usize..][..self.length as usize]
    }
}

fn tag_of(table: &Table, host: &[u8]) -> u32 {
    let digest = match host.iter().any(u8::is_ascii_uppercase) {
        true => table.hasher().digest(host.to_ascii_lowercase()),
        false => table.hasher().digest(host),
    };
    digest.high() as u32
}

impl UrlIndex {
    /// Hears of a walk that was made without it.
    pub(crate) fn note_walk(&self, table: &Table, length: usize) {
        let (cost, due) = (START + length, LEAST_WALKED.max(table.records().len() / 2));
        let before = self.walked.fetch_add(cost, Ordering::Relaxed);
        // Other threads go on without it meanwhile.
        if before < due && before + cost >= due {
            self.urls.get_or_init(|| sorted_urls(table));
        }
    }

    /// The URLs at `host`, if the index has been made.
    pub(crate) fn at<'a>(&'a self, table: &'a Table, host: &[u8]) -> Option<Candidates<'a>> {
        let (urls, tag) = (self.urls.get()?, tag_of(table, host));
        let urls = &urls[urls.partition_point(|url| url.host_tag < tag)..];
        // Most hosts have few.
        let near = urls.get(..4).filter(|near| near[3].host_tag != tag).unwrap_or(urls);
        Some(Candidates::new(table.records(), &near[..near.partition_point(|url| url.host_tag == tag)], 0))
    }
}

fn sorted_urls(table: &Table) -> Vec<Url> {
    let (records, mut urls) = (table.records(), Vec::new());
    for (key, _) in table.iter() {
        let (text, is_pattern) = match Key::parse(key) {
            Key::Url { expression, .. } => (expression, false),
            Key::Pattern { text, .. } => (text, true),
            _ => continue,
        };
        let Some(slash) = memchr::memchr(b'/', text) else { continue };
        let (host_tag, path) = (tag_of(table, &text[..slash]), &text[slash + 1..]);
        let (start, length) = ((path.as_ptr().addr() - records.as_ptr().addr()) as u32, path.len() as u32);
        urls.push(Url {
            host_tag,
            start,
            length,
            longest_of_host: if is_pattern { UNBOUNDED } else { length },
        });
    }
    let lower = |url: &Url| url.path(records).iter().map(u8::to_ascii_lowercase);
    urls.sort_unstable_by(|a, b| a.host_tag.cmp(&b.host_tag).then_with(|| lower(a).cmp(lower(b))));
    for of_host in urls.chunk_by_mut(|a, b| a.host_tag == b.host_tag) {
        let longest = of_host.iter().fold(0, |longest, url| url.longest_of_host.max(longest));
        of_host.iter_mut().for_each(|url| url.longest_of_host = longest);
    }
    urls
}

/// The URLs of one host that agree, in any case, with the start of a path after its first slash.
#[derive(Clone, Copy)]
pub(crate) struct Candidates<'a> {
    records: &'a [u8],
    urls: &'a [Url],
    agreed: usize,
    /// The paths of the first and the last. Where those agree, all do.
    outermost: [&'a [u8]; 2],
}

impl<'a> Candidates<'a> {
    fn new(records: &'a [u8], urls: &'a [Url], agreed: usize) -> Self {
        let outermost = [urls.first(), urls.last()].map(|url| url.map_or(&[][..], |url| url.path(records)));
        Self { records, urls, agreed, outermost }
    }

    /// Keeps those that agree with all of `path`, which starts as the last did, and says if there are any.
    #[inline]
    pub(crate) fn follow(&mut self, path: &[u8]) -> bool {
        path.iter().skip(self.agreed).all(|&byte| self.take(byte)) && !self.urls.is_empty()
    }

    /// As [`Self::follow`], for one more byte.
    #[inline(always)]
    pub(crate) fn take(&mut self, byte: u8) -> bool {
        let (wanted, at) = (Some(byte.to_ascii_lowercase()), self.agreed);
        let [first, last] = self.outermost.map(|path| byte_of(path, at));
        if first != last {
            self.narrow(wanted);
        } else if first != wanted {
            return false;
        }
        self.agreed += 1;
        !self.urls.is_empty()
    }

    fn narrow(&mut self, wanted: Option<u8>) {
        let next_of = |url: &Url| byte_of(url.path(self.records), self.agreed);
        let urls = &self.urls[self.urls.partition_point(|url| next_of(url) < wanted)..];
        *self =
            Self::new(self.records, &urls[..urls.partition_point(|url| next_of(url) == wanted)], self.agreed);
    }

    /// Whether one ends with what has been followed.
    #[inline]
    pub(crate) fn has_whole(&self) -> bool {
        !self.urls.is_empty() && self.outermost[0].len() == self.agreed
    }

    /// Whether one may have a path of this `length`, after its first slash.
    #[inline]
    pub(crate) fn may_end_at(&self, length: usize) -> bool {
        length != self.agreed || self.has_whole()
    }

    /// A length that no canonical path and query of the host passes.
    pub(crate) fn longest(&self) -> usize {
        self.urls.first().map_or(0, |url| url.longest_of_host as usize).saturating_add(1)
    }

    /// Whether the host may have patterns, which are not followed here.
    #[inline]
    pub(crate) fn host_has_patterns(&self) -> bool {
        self.urls.first().is_some_and(|url| url.longest_of_host == UNBOUNDED)
    }
}

#[inline(always)]
fn byte_of(path: &[u8], at: usize) -> Option<u8> {
    path.get(at).map(u8::to_ascii_lowercase)
}
