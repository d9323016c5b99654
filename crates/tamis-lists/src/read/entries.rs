//! Where readers put what they find, and the corrections that hold in every format.

use bstr::ByteSlice;
use tamis_input::to_text;

use super::bogons::Bogons;
use super::{Reading, Report, Skipped};
use crate::entry::Note;
use crate::indicator::Indicator;
use crate::indicator::host::Host;
use crate::indicator::url::{self, LONGEST_URL, Url};
use crate::{Counts, Selection, Source};

/// The skipped lines that a report explains.
const EXAMPLES: usize = 5;

pub(super) type Add<'a> = &'a mut dyn FnMut(&[u8], &Note<'_>);

/// What some bare lines came to.
#[derive(Default)]
pub(super) struct Tally {
    counts: Counts,
    has_public_entry: bool,
}

pub(super) struct Entries<'a> {
    pub(super) report: Report,
    /// The line being read.
    pub(super) line: Option<usize>,
    /// The columns that the user chose.
    pub(super) chosen: &'a [String],
    selection: Selection,
    bogons: Bogons,
    count: u64,
    key: Vec<u8>,
    add: Add<'a>,
}

impl<'a> Entries<'a> {
    pub(super) fn new(name: &str, chosen: &'a [String], selection: Selection, add: Add<'a>) -> Self {
        let source =
            Source { name: name.into(), format: String::new(), entries: Counts::default(), skipped: 0 };
        let (report, bogons) = (Report::new(source), Bogons::default());
        Self { report, line: None, chosen, selection, bogons, count: 0, key: Vec::new(), add }
    }

    /// Adds what was read from `text`, or counts it as skipped.
    pub(super) fn record(&mut self, text: &[u8], reading: Reading) {
        self.record_with(text, reading, &Note::default());
    }

    pub(super) fn record_with(&mut self, text: &[u8], reading: Reading, note: &Note<'_>) {
        match reading {
            Ok(indicators) => {
                indicators.into_iter().for_each(|indicator| self.record_one(text, indicator, note))
            }
            Err(reason) => self.skip(text, reason),
        }
    }

    pub(super) fn record_one(&mut self, text: &[u8], indicator: Indicator, note: &Note<'_>) {
        let length = match &indicator {
            Indicator::Url(url) => url.path.len() + url.fragment.len(),
            Indicator::Pattern { text, .. } | Indicator::Names(text) => text.len(),
            _ => 0,
        };
        if length > LONGEST_URL {
            return self.skip(text, "a URL longer than the limit of 8 KiB");
        }
        // A log's escapes and its entities cannot both be undone around a backslash or a line feed.
        if let Indicator::Url(Url { path, .. }) = &indicator
            && path.find_byteset(b"\\\n").is_some()
            && path.contains_str("&amp;")
        {
            self.give(&indicator, note);
        }
        let indicator = if let Indicator::Url(url) = indicator { as_meant(url) } else { indicator };
        if !self.bogons.holds_back(&indicator, note) {
            self.add(&indicator, note);
        }
    }

    fn add(&mut self, indicator: &Indicator, note: &Note<'_>) {
        let terms = note.terms.kept_by(&self.selection);
        let is_exception = terms.exception.is_some() && terms.aside.is_none();
        self.count += u64::from(!is_exception);
        self.report.exceptions += u64::from(is_exception);
        if terms.exception.is_none() && self.selection.doubts(note.context.confidence) {
            self.report.doubted += 1;
            return;
        }
        if terms.is_entry() {
            self.report.source.entries.add(indicator.indicator_type());
        }
        match terms == note.terms {
            true => self.give(indicator, note),
            false => self.give(indicator, &Note { terms, context: note.context.clone() }),
        }
    }

    fn give(&mut self, indicator: &Indicator, note: &Note<'_>) {
        self.key.clear();
        indicator.write_key(&mut self.key);
        (self.add)(&self.key, note);
    }

    pub(super) fn into_tally(self) -> Tally {
        Tally { counts: self.report.source.entries, has_public_entry: self.bogons.has_public_entry }
    }

    /// Adds the keys that others made of bare lines.
    pub(super) fn add_read<'k>(&mut self, keys: impl Iterator<Item = &'k [u8]>, tally: &Tally) {
        let note = Note::default();
        keys.for_each(|key| (self.add)(key, &note));
        self.count += tally.counts.total();
        self.report.source.entries.add_all(&tally.counts);
        self.bogons.has_public_entry |= tally.has_public_entry;
    }

    pub(super) fn skip(&mut self, text: &[u8], reason: &'static str) {
        let report = &mut self.report;
        report.source.skipped += 1;
        match report.reasons.iter_mut().find(|(known, _)| *known == reason) {
            Some((_, count)) => *count += 1,
            None => report.reasons.push((reason, 1)),
        }
        if report.first_skipped.len() < EXAMPLES {
            let text = to_text(text).chars().take(80).collect();
            report.first_skipped.push(Skipped { line: self.line, reason, text, event_format: None });
        }
    }

    /// How many entries there have been, whether or not they will count.
    pub(super) fn count(&self) -> u64 {
        self.count + self.bogons.len() as u64
    }

    pub(super) fn finish(mut self, format: &str) -> Report {
        for (indicator, note) in std::mem::take(&mut self.bogons).release() {
            self.add(&indicator, &note);
        }
        self.report.source.format = format.into();
        self.report.reasons.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        Report { is_empty: self.count == 0, ..self.report }
    }
}

/// A URL as whoever listed it meant it.
fn as_meant(mut url: Url) -> Indicator {
    url.undo_entities();
    if let Host::Name(name) = &mut url.host
        && name.starts_with(b"*.")
    {
        name.drain(..2);
    }
    let has_query = url.path.contains(&b'?');
    if !has_query && url.path.ends_with(b"*") {
        url.path.truncate(url.path.trim_end_with(|end| end == '*').len());
        if !url.path.ends_with(b"/") {
            return Indicator::Pattern { text: url.expression(), ignores_case: url.ignores_case };
        }
    }
    // Without its fragment it would cover the whole site or folder.
    if !has_query && url.path.ends_with(b"/") && !url.fragment.is_empty() {
        let mut text = url.expression();
        text.push(b'#');
        url.fragment.iter().for_each(|&byte| url::push_escaped(&mut text, byte));
        text.push(b'^');
        return Indicator::Pattern { text, ignores_case: url.ignores_case };
    }
    Indicator::Url(url)
}
