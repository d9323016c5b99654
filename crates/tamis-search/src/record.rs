//! The records that a search finds.

use std::net::SocketAddr;
use std::ops::Range;

use serde::{Serialize, Serializer};
use tamis_input::evidence::{Block, Source};
use tamis_input::time::{Calendar, DatedRecords, Heading};
use tamis_input::to_text;
use tamis_lists::{Hit, Scanner};

use crate::report::calendar_for;
use crate::{Bounds, Detail, Fields};

/// A line, or an event or row shown as one. It serialises as a line of `tamis scan --json`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Record<'a> {
    /// Its [source's name](Source::name).
    pub file: &'a str,
    /// Its number in the source, from 1, or 0 if lines are not counted.
    pub line: u64,
    /// Its bytes without the newline. A carriage return before that is left out only in JSON.
    #[serde(serialize_with = "as_text")]
    pub text: &'a [u8],
    /// What it holds, with offsets in `text`. There are none unless the sink asks for [`Detail::Hits`].
    pub hits: Vec<Hit<'a>>,
    /// Who sent it, if it came to a [listener](crate::listen).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sender: Option<SocketAddr>,
}

fn as_text<S: Serializer>(text: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&to_text(text.strip_suffix(b"\r").unwrap_or(text)))
}

/// The records found in one block, in order.
pub struct Records<'a> {
    source: &'a Source,
    text: &'a [u8],
    heading: &'a Heading,
    /// Where the lines of each sender start.
    pub(crate) senders: &'a [(usize, SocketAddr)],
    lines: std::vec::IntoIter<Range<usize>>,
    /// Made one at a time, since a long line can have millions.
    hits: std::iter::Peekable<Box<dyn Iterator<Item = Hit<'a>> + 'a>>,
    has_hits: bool,
    /// Whether the hits are for the sink too, and not only for one that [watches](Self::watched).
    gives_hits: bool,
    /// A position in the text and the number of its line, if lines are counted.
    numbered: Option<(usize, u64)>,
    /// Where the line after the last record given starts.
    next_start: usize,
    /// The records given so far, and their bytes.
    pub(crate) given: (u64, usize),
}

tamis::brief_debug!(Records<'_>: has_hits, gives_hits, next_start);

impl<'a> Records<'a> {
    #[expect(clippy::map_identity, reason = "it shortens the hits' lifetime")]
    pub(crate) fn find<'m: 'a>(
        scanner: &mut Scanner<'m>,
        block: &'a Block,
        heading: &'a Heading,
        text: &'a [u8],
        detail: Detail,
        is_inverted: bool,
    ) -> Self {
        let has_hits = matches!(detail, Detail::Hits | Detail::Blocks) && !is_inverted;
        let (mut lines, mut hits) =
            (Vec::new(), Box::new(std::iter::empty()) as Box<dyn Iterator<Item = Hit<'a>>>);
        if has_hits {
            hits = Box::new(scanner.hits(text).map(|hit| -> Hit<'a> { hit }));
        } else if is_inverted {
            let mut with_hits = scanner.lines(text).peekable();
            lines.extend(all_lines(text).filter(|line| with_hits.next_if_eq(line).is_none()));
        } else {
            lines = scanner.lines(text).collect();
        }
        let numbered = (block.count > 0).then_some((0, block.before + 1));
        let (lines, hits) = (lines.into_iter(), hits.peekable());
        let (source, gives_hits) = (&block.source, has_hits);
        Self {
            source,
            text,
            heading,
            senders: &[],
            lines,
            hits,
            has_hits,
            gives_hits,
            numbered,
            next_start: 0,
            given: (0, 0),
        }
    }

    /// Drops those that are outside `bounds`, before any is taken.
    pub(crate) fn keep_within(&mut self, bounds: &Bounds) {
        if self.is_empty() {
            return;
        }
        let calendar = calendar_for(self.source, &bounds.zone, std::time::SystemTime::now().into());
        let outside = bounds.outside(self.dated(&calendar));
        let is_within = move |at: usize| {
            outside.get(outside.partition_point(|line| line.end <= at)).is_none_or(|line| line.start > at)
        };
        self.lines = Vec::from_iter(self.lines.by_ref().filter(|line| is_within(line.start))).into_iter();
        self.keep_hits(move |hit| is_within(hit.start));
    }

    /// Keeps the hits whose spans pass `is_kept`.
    fn keep_hits(&mut self, mut is_kept: impl FnMut(Range<usize>) -> bool + 'a) {
        let boxed = |hits: Box<dyn Iterator<Item = Hit<'a>> + 'a>| hits.peekable();
        let hits = std::mem::replace(&mut self.hits, boxed(Box::new(std::iter::empty())));
        self.hits = boxed(Box::new(hits.filter(move |hit| is_kept(hit.start..hit.end))));
    }

    /// Makes records that were found with all their hits into what [`Self::find`] would give if only
    /// the hits in `fields` were any.
    pub(crate) fn in_fields(mut self, fields: &'a Fields, detail: Detail, is_inverted: bool) -> Self {
        fields.notice(self.text, self.heading);
        self.keep_hits(fields.sifter(self.text, self.heading));
        self.gives_hits = matches!(detail, Detail::Hits | Detail::Blocks) && !is_inverted;
        if is_inverted {
            let is_clean = |line: &Range<usize>| {
                std::iter::from_fn(|| self.hits.next_if(|hit| hit.start <= line.end)).count() == 0
            };
            self.lines = Vec::from_iter(all_lines(self.text).filter(is_clean)).into_iter();
            self.has_hits = false;
        }
        self
    }

    /// Lends the records to another sink's `pager`, which needs only `detail`. Whatever that takes,
    /// `watch` sees every hit, with its offsets in the block.
    #[expect(clippy::manual_inspect, reason = "`map` shortens the hits' lifetime")]
    pub(crate) fn watched<P>(
        &mut self,
        mut watch: impl FnMut(&Hit<'a>),
        detail: Detail,
        pager: impl FnOnce(&mut Records<'_>) -> P,
    ) -> Option<P> {
        let hits = self.hits.by_ref().map(|hit| -> Hit<'_> {
            watch(&hit);
            hit
        });
        let mut lent = Records {
            lines: Vec::new().into_iter(),
            hits: (Box::new(hits) as Box<dyn Iterator<Item = Hit<'_>>>).peekable(),
            gives_hits: matches!(detail, Detail::Hits | Detail::Blocks),
            source: self.source,
            text: self.text,
            heading: self.heading,
            senders: self.senders,
            has_hits: self.has_hits,
            numbered: self.numbered,
            next_start: self.next_start,
            given: self.given,
        };
        let page = (detail == Detail::Blocks || !lent.is_empty()).then(|| pager(&mut lent));
        while lent.next_with_hits().is_some() {}
        self.given = lent.given;
        page
    }

    /// Every record of the block with its time, found or not. Mail and tables need [`Detail::Blocks`].
    pub(crate) fn dated(&self, calendar: &Calendar) -> DatedRecords<'a> {
        calendar.records(self.text, self.heading.clone())
    }

    /// The block's bytes, and the number of its first record. Ask before any record is taken.
    pub(crate) fn extent(&self) -> (usize, u64) {
        (self.text.len(), self.numbered.map_or(0, |(_, number)| number))
    }

    /// Where they are from.
    pub fn source(&self) -> &'a Source {
        self.source
    }

    pub(crate) fn is_empty(&mut self) -> bool {
        self.lines.len() == 0 && self.hits.peek().is_none()
    }

    #[inline]
    fn next_line(&mut self) -> Option<Range<usize>> {
        if !self.has_hits {
            return self.lines.next();
        }
        let (text, start) = (self.text, self.hits.peek()?.start);
        let end = memchr::memchr(b'\n', &text[start..]).map_or(text.len(), |length| start + length);
        Some(memchr::memrchr(b'\n', &text[..start]).map_or(0, |newline| newline + 1)..end)
    }

    /// The next record without its hits, and then those, for a sink that need not hold them all.
    pub fn next_with_hits(&mut self) -> Option<(Record<'a>, impl Iterator<Item = Hit<'a>>)> {
        // Those of the last record that were not taken.
        let passed = self.next_start;
        while self.hits.next_if(|hit| hit.start < passed).is_some() {}

        let Range { start, end } = self.next_line()?;
        self.next_start = end + 1;
        self.given = (self.given.0 + 1, self.given.1 + end - start);
        let line = self.numbered.as_mut().map_or(0, |(position, number)| {
            *number += memchr::memchr_iter(b'\n', &self.text[*position..start]).count() as u64;
            *position = start;
            *number
        });
        let sender = self.senders[..self.senders.partition_point(|(from, _)| *from <= start)].last();
        let (file, sender) = (self.source.name(), sender.map(|(_, sender)| *sender));
        let record = Record { file, line, text: &self.text[start..end], hits: Vec::new(), sender };
        let hits = std::iter::from_fn(move || {
            let mut hit = self.hits.next_if(|hit| self.gives_hits && hit.start <= end)?;
            (hit.start, hit.end) = (hit.start - start, hit.end - start);
            Some(hit)
        });
        Some((record, hits))
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Record<'a>;

    fn next(&mut self) -> Option<Record<'a>> {
        self.next_with_hits().map(|(record, hits)| Record { hits: hits.collect(), ..record })
    }
}

fn all_lines(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let (ends, mut start) = (memchr::memchr_iter(b'\n', text), 0);
    ends.chain((!text.ends_with(b"\n")).then_some(text.len()))
        .map(move |end| std::mem::replace(&mut start, end + 1)..end)
}
