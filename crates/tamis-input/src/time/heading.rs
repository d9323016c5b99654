//! What earlier lines of a source say of a record: the names of its columns, or its message's header.

use std::sync::Arc;

use super::json::{self, Claim};
use super::spelling::{self, Spelling};
use crate::mail::{self, Start};
use crate::peek::HEAD;
use crate::{lines, to_text};

const LONGEST_HEADER_ROW: usize = 16 << 10;
const MOST_TITLE_LINES: usize = 10;
/// How many rows are asked whether a line below a title is their header.
const ROWS_ASKED: usize = 20;
const MOST_RECIPIENTS: usize = 16;
const LONGEST_ADDRESS: usize = 254;

/// What the lines before a block say of the records in it. The default says nothing.
///
/// Blocks can be read in any order once each has its heading, and those take little time to find.
#[derive(Clone, Default)]
pub struct Heading(Kind);

impl std::fmt::Debug for Heading {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Heading").finish_non_exhaustive()
    }
}

#[derive(Clone, Default)]
enum Kind {
    #[default]
    Nothing,
    Table(Arc<Columns>),
    Mail(Arc<Message>),
}

#[derive(Default)]
struct Columns {
    separator: u8,
    names: Vec<String>,
    /// The one that holds the record's time.
    time: Option<usize>,
    /// W3C's format, which IIS and CloudFront write, is in UTC.
    is_w3c: bool,
}

#[derive(Clone, Default)]
struct Message {
    date: Option<Spelling>,
    /// The first other time in the header, which is that of delivery.
    delivery: Option<Spelling>,
    delivered_to: Vec<String>,
    to: Vec<String>,
    /// The name of the field that a folded line would continue.
    field: Vec<u8>,
    has_body_begun: bool,
}

impl Heading {
    /// The heading of the first `block` of a source.
    pub fn of_first(block: &[u8]) -> Self {
        let head = &block[..block.len().min(HEAD)];
        let first = lines(block).next().unwrap_or_default();
        if first.starts_with(b"#") && lines(head).any(|line| Columns::of_directive(line).is_some()) {
            Self(Kind::Table(Arc::default()))
        } else if !first.starts_with(b"{") && mail::start(head) == Start::Mail {
            Self(Kind::Mail(Arc::default()))
        } else {
            let columns = Columns::below_title(head).or_else(|| Columns::of_header_row(first));
            Self(columns.map_or(Kind::Nothing, |columns| Kind::Table(columns.into())))
        }
    }

    /// The heading of the block that follows `block`, whose heading this is.
    #[must_use]
    pub fn after(mut self, block: &[u8]) -> Self {
        if !self.is_empty() {
            let mut start = 0;
            for end in memchr::memchr_iter(b'\n', block) {
                self.arrive_at(block, start);
                start = end + 1;
            }
        }
        self
    }

    /// Whether it says nothing, and so will say nothing of later blocks.
    pub fn is_empty(&self) -> bool {
        matches!(self.0, Kind::Nothing)
    }

    /// The names of the columns, if the records are rows of a table.
    pub fn columns(&self) -> &[String] {
        if let Kind::Table(columns) = &self.0 { &columns.names } else { &[] }
    }

    /// The cells of `record` after the names of their columns, if it is a row of a table.
    #[doc(hidden)]
    pub fn cells<'a>(&'a self, record: &'a [u8]) -> impl Iterator<Item = (&'a str, &'a [u8])> {
        let columns = if let Kind::Table(columns) = &self.0 { Some(columns) } else { None };
        columns.into_iter().flat_map(move |columns| {
            columns.names.iter().map(String::as_str).zip(split(record, columns.separator))
        })
    }

    /// If the record is a line of mail, those whom it was delivered to, or else addressed to.
    #[doc(hidden)]
    pub fn recipients(&self) -> Option<&[String]> {
        let Kind::Mail(message) = &self.0 else { return None };
        Some(if message.delivered_to.is_empty() { &message.to } else { &message.delivered_to })
    }

    /// Becomes the heading of the line at `start` in `block`. It must be told of every line in turn.
    pub(super) fn arrive_at(&mut self, block: &[u8], start: usize) {
        let rest = &block[start..];
        match &mut self.0 {
            Kind::Table(columns) if rest.starts_with(b"#") => {
                if let Some(next) = lines(rest).next().and_then(Columns::of_directive) {
                    *columns = next.into();
                }
            }
            Kind::Mail(message) => {
                let follows_blank =
                    matches!(block[..start], [] | [.., b'\n', b'\n'] | [.., b'\n', b'\r', b'\n']);
                let is_separator = |line| mail::is_separator(line, follows_blank);
                if rest.starts_with(b"From ") && lines(rest).next().is_some_and(is_separator) {
                    *message = Arc::default();
                } else if start > 0 || message.has_body_begun {
                    return;
                }
                Arc::make_mut(message).read_header(rest);
            }
            _ => {}
        }
    }

    /// The time of `record`, and where it ends if it stands in free text.
    pub(super) fn time_of(&self, record: &[u8]) -> Option<(Spelling, Option<usize>)> {
        let time = match &self.0 {
            Kind::Mail(message) => message.date.or(message.delivery),
            _ if record.starts_with(b"#") => None,
            Kind::Table(columns) => {
                let in_column = columns.time.and_then(|index| {
                    json::of_field(
                        columns.names[index].as_bytes(),
                        split(record, columns.separator).nth(index)?,
                    )
                });
                let time = in_column.or_else(|| spelling::first_in(record).map(|(time, _)| time));
                time.map(|time| if columns.is_w3c { time.or_in_utc() } else { time })
            }
            Kind::Nothing if record.trim_ascii_start().starts_with(b"{\"") || record.starts_with(b"{ ") => {
                json::time_in(record)
            }
            Kind::Nothing => return spelling::first_in(record).map(|(time, span)| (time, Some(span.end))),
        };
        time.map(|time| (time, None))
    }
}

impl Columns {
    fn new(row: &[u8], separator: u8) -> Option<Self> {
        let row = Some(row).filter(|row| row.len() <= LONGEST_HEADER_ROW)?;
        let names: Vec<_> = split(row, separator).map(|name| to_text(name).into_owned()).collect();
        let claims =
            names.iter().zip(0..).filter_map(|(name, index)| Some((json::claim_of(name.as_bytes())?, index)));
        let time = claims.min().filter(|(claim, _)| *claim < Claim::Message).map(|(_, index)| index);
        Some(Self { separator, names, time, is_w3c: false })
    }

    /// Zeek's `#fields`, or W3C's `#Fields:`.
    fn of_directive(line: &[u8]) -> Option<Self> {
        match line.strip_prefix(b"#Fields:") {
            Some(row) => Some(Self { is_w3c: true, ..Self::new(row.trim_ascii(), b' ')? }),
            None => Self::new(line.strip_prefix(b"#fields\t")?, b'\t'),
        }
    }

    /// A header with only narrower lines above it, and with rows that fit it, as a log's lines would not.
    fn below_title(head: &[u8]) -> Option<Self> {
        let top = lines(head).filter(|line| !line.trim_ascii().is_empty());
        let top: Vec<_> = top.take(MOST_TITLE_LINES + 1 + ROWS_ASKED).collect();
        let first = Self::of_header_row(lines(head).next()?)
            .filter(|first| top.first().is_some_and(|line| first.width_of(line) > 1));
        (usize::from(first.is_some())..top.len().min(MOST_TITLE_LINES + 1)).find_map(|at| {
            let (header, rows) = (Self::of_header_row(top[at])?, &top[at + 1..]);
            let width = header.width_of(top[at]);
            let is_title = |line: &&[u8]| !line.starts_with(b"{") && header.width_of(line) < width;
            let fits = |row: &&&[u8]| split(row, header.separator).count() == header.names.len();
            // Below a first line that could be the header, a row of words is only a row.
            let stands_out = first.is_none() || rows.iter().all(|row| Self::of_header_row(row).is_none());
            let has_rows = !rows.is_empty() && rows.iter().filter(fits).count() * 4 >= rows.len() * 3;
            (width > 1 && top[..at].iter().all(is_title) && has_rows && stands_out).then_some(header)
        })
    }

    /// The cells of `line` up to the last that is filled, since a spreadsheet pads a title.
    fn width_of(&self, line: &[u8]) -> usize {
        let filled = split(line, self.separator).zip(1..).filter(|(cell, _)| !cell.is_empty());
        filled.last().map_or(0, |(_, width)| width)
    }

    /// A line of nothing but names.
    fn of_header_row(line: &[u8]) -> Option<Self> {
        let is_name = |name: &String| {
            let is_of_name =
                |character: char| character.is_alphanumeric() || " _-.@()[]/#".contains(character);
            name.len() <= 64 && name.chars().all(is_of_name) && !name.starts_with(char::is_numeric)
        };
        let separators = [b',', b'\t', b';'].into_iter().filter(|separator| line.contains(separator));
        separators
            .filter_map(|separator| Self::new(line, separator))
            .find(|columns| columns.names.iter().all(is_name))
    }
}

/// The cells of one line, without their quotes. CloudFront's columns are named with spaces and set apart by tabs.
fn split(line: &[u8], separator: u8) -> impl Iterator<Item = &[u8]> {
    let separator = if separator == b' ' && line.contains(&b'\t') { b'\t' } else { separator };
    let mut is_quoted = false;
    let cells = line.split(move |&byte| {
        is_quoted ^= byte == b'"' && separator != b'\t';
        byte == separator && !is_quoted
    });
    cells.map(|cell| match cell.trim_ascii() {
        [b'"', inside @ .., b'"'] => inside,
        cell => cell,
    })
}

impl Message {
    /// Reads on to the end of the header, or of `text`.
    fn read_header(&mut self, text: &[u8]) {
        for line in lines(text) {
            if line.is_empty() || (mail::is_envelope(line) && !self.field.is_empty()) {
                self.has_body_begun = true;
                return;
            }
            let mut value = line;
            if !line[0].is_ascii_whitespace() {
                let length = line.iter().take(64).take_while(|byte| !b": ".contains(byte)).count();
                (self.field, value) = (line[..length].to_ascii_lowercase(), &line[length..]);
            }
            let time = || spelling::first_in(value).map(|(time, _)| time);
            match &self.field[..] {
                b"date" => self.date = self.date.or_else(time),
                b"received" | b"delivery-date" => self.delivery = self.delivery.or_else(time),
                b"from" if mail::is_envelope(line) => self.delivery = time(),
                b"delivered-to" | b"x-original-to" => add_addresses(&mut self.delivered_to, value),
                b"to" | b"cc" => add_addresses(&mut self.to, value),
                _ => {}
            }
        }
    }
}

fn add_addresses(addresses: &mut Vec<String>, text: &[u8]) {
    let words = text.split(|byte| b" \t,;:<>\"'()".contains(byte));
    let found = words.filter(|word| word.contains(&b'@') && word.len() <= LONGEST_ADDRESS);
    addresses.extend(found.take(MOST_RECIPIENTS - addresses.len()).map(|word| to_text(word).into_owned()));
}
