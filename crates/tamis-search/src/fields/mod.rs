//! Keeping a search to some fields of JSON, CSV, Zeek and key=value records.
//!
//! The scanner reads whole lines as ever. Only those with a hit are cut into fields.

mod json;
mod pairs;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use tamis_input::time::Heading;

/// The fields in which hits count. It remembers which of the names have been met.
///
/// ```
/// use tamis_input::time::Heading;
///
/// let fields = tamis_search::Fields::new(["dns"], ["dns.server"]);
/// let record = br#"{"dns":{"query":"a.example","server":"b.example"},"note":"c.example"}"#;
/// let choice = fields.choose(record, &Heading::default());
/// assert_eq!([17, 38, 58].map(|start| choice.takes(start..start + 9)), [true, false, false]);
/// ```
#[derive(Debug)]
pub struct Fields {
    wanted: Vec<Name>,
    skipped: Vec<Name>,
    fieldless: AtomicU64,
}

#[derive(Debug)]
struct Name {
    text: String,
    is_seen: AtomicBool,
}

/// The parts of one record in which hits count.
#[derive(Debug)]
pub struct Choice {
    /// `None` is all of it. Both are in order.
    wanted: Option<Vec<Range<usize>>>,
    skipped: Vec<Range<usize>>,
    has_fields: bool,
}

impl Choice {
    /// Whether a hit counts at this span of the record. A URL may start in one field and end in another.
    pub fn takes(&self, hit: Range<usize>) -> bool {
        let is_in = |parts: &[Range<usize>], at: usize| {
            parts.get(parts.partition_point(|part| part.end <= at)).is_some_and(|part| part.start <= at)
        };
        let is_wanted = |wanted| is_in(wanted, hit.start) || is_in(wanted, hit.end.saturating_sub(1));
        self.wanted.as_deref().is_none_or(is_wanted) && !is_in(&self.skipped, hit.start)
    }
}

impl Name {
    /// Whether it is `path`, or the name of an object in which that lies.
    fn covers(&self, path: &[u8]) -> bool {
        let covers = path.split_at_checked(self.text.len()).is_some_and(|(start, rest)| {
            start.eq_ignore_ascii_case(self.text.as_bytes()) && matches!(rest, [] | [b'.', ..])
        });
        if covers && !self.is_seen() {
            self.is_seen.store(true, Ordering::Relaxed);
        }
        covers
    }

    fn is_seen(&self) -> bool {
        self.is_seen.load(Ordering::Relaxed)
    }
}

impl Fields {
    /// Hits count only in the `wanted` fields, if any are named, and never in the `skipped` ones.
    /// A dot leads into an object, and case does not matter.
    pub fn new(
        wanted: impl IntoIterator<Item = impl Into<String>>,
        skipped: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let name = |text| Name { text, is_seen: false.into() };
        Self {
            wanted: wanted.into_iter().map(Into::into).map(name).collect(),
            skipped: skipped.into_iter().map(Into::into).map(name).collect(),
            fieldless: 0.into(),
        }
    }

    /// The wanted names that no record has had. While there is one, finding nothing proves nothing.
    #[doc(hidden)]
    pub fn unseen_wanted(&self) -> impl Iterator<Item = &str> {
        self.wanted.iter().filter(|name| !name.is_seen()).map(|name| name.text.as_str())
    }

    /// The skipped names that no record has had.
    #[doc(hidden)]
    pub fn unseen_skipped(&self) -> impl Iterator<Item = &str> {
        self.skipped.iter().filter(|name| !name.is_seen()).map(|name| name.text.as_str())
    }

    /// How many records had hits that did not count, and no field at all. The rows of a table whose header
    /// was not found are such.
    #[doc(hidden)]
    pub fn fieldless(&self) -> u64 {
        self.fieldless.load(Ordering::Relaxed)
    }

    pub(crate) fn are_all_seen(&self) -> bool {
        self.wanted.iter().chain(&self.skipped).all(Name::is_seen)
    }

    /// Cuts `record` into fields.
    pub fn choose(&self, record: &[u8], heading: &Heading) -> Choice {
        let (mut wanted, mut skipped, mut has_fields) = (Vec::new(), Vec::new(), false);
        let is_understood = for_each_field(record, heading, &mut |path, value| {
            has_fields = true;
            // Every name is asked, so that each knows when it has been seen.
            let count = |names: &[Name]| names.iter().filter(|name| name.covers(path)).count();
            wanted.extend((count(&self.wanted) > 0).then(|| value.clone()));
            skipped.extend((count(&self.skipped) > 0).then_some(value));
        });
        match is_understood {
            true => Choice { wanted: (!self.wanted.is_empty()).then_some(wanted), skipped, has_fields },
            false => Choice { wanted: None, skipped: Vec::new(), has_fields },
        }
    }

    /// Looks in a block for the names that have not been seen.
    pub(crate) fn notice(&self, text: &[u8], heading: &Heading) {
        if self.are_all_seen() {
            return;
        }
        let lower = text.to_ascii_lowercase();
        let unseen = self.wanted.iter().chain(&self.skipped).filter(|name| !name.is_seen());
        let may_be_here = |name: &Name| {
            let last = name.text.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
            memchr::memmem::find(&lower, last.as_bytes()).is_some()
                || heading.columns().iter().any(|column| name.covers(column.as_bytes()))
        };
        if unseen.into_iter().any(may_be_here) {
            let mut heading = heading.clone();
            for line in text.split_inclusive(|&byte| byte == b'\n').take_while(|_| !self.are_all_seen()) {
                heading = heading.after(line);
                self.choose(line.trim_ascii_end(), &heading);
            }
        }
    }

    /// Tells of each hit in a block whether it counts. They must come in order.
    pub(crate) fn sifter<'a>(
        &'a self,
        text: &'a [u8],
        heading: &Heading,
    ) -> impl FnMut(Range<usize>) -> bool + use<'a> {
        let (mut heading, mut current) = (heading.clone(), None::<(Range<usize>, Choice)>);
        move |Range { start, end }| {
            if current.as_ref().is_none_or(|(line, _)| start > line.end) {
                let passed = current.as_ref().map_or(0, |(line, _)| line.start);
                let line = memchr::memrchr(b'\n', &text[..start]).map_or(0, |newline| newline + 1)
                    ..memchr::memchr(b'\n', &text[start..]).map_or(text.len(), |length| start + length);
                heading = std::mem::take(&mut heading).after(&text[passed..line.start]);
                let choice = self.choose(&text[line.clone()], &heading);
                if choice.wanted.is_some() && !choice.has_fields {
                    self.fieldless.fetch_add(1, Ordering::Relaxed);
                }
                current = Some((line, choice));
            }
            current.as_ref().is_some_and(|(line, choice)| choice.takes(start - line.start..end - line.start))
        }
    }
}

type Visit<'a> = dyn FnMut(&[u8], Range<usize>) + 'a;

/// Visits the path and the place of each value, in order. It is false for a row that does not fit its
/// header, as when a cell has several lines, for quotes that do not pair up, and for JSON that is nested too deep.
fn for_each_field(record: &[u8], heading: &Heading, visit: &mut Visit<'_>) -> bool {
    let columns = heading.columns().len();
    if columns == 0 || json::starts(record) {
        return pairs::for_each(record, visit);
    }
    let mut cells = 0;
    for (column, cell) in heading.cells(record) {
        let start = cell.as_ptr().addr().saturating_sub(record.as_ptr().addr()).min(record.len());
        visit(column.as_bytes(), start..start + cell.len());
        cells += 1;
    }
    let has_open_quote = !record.contains(&b'\t') && memchr::memchr_iter(b'"', record).count() % 2 == 1;
    cells == columns && !has_open_quote
}
