//! Reading lists as their publishers ship them, with no format flag.
//!
//! Documents, XML, JSON, zone files and tables are recognised as whole files. Everything else is
//! read line by line, each line by its own syntax, so such lists may be concatenated.

mod adblock;
mod adblock_options;
mod advisory;
mod bare;
mod bogons;
mod column_names;
mod columns;
mod dates;
mod details;
mod entries;
mod json;
mod lines;
mod misp;
mod plain;
mod prose;
mod report;
mod resolvers;
mod sensors;
mod separator;
mod stix;
mod stix_pattern;
mod table;
mod typed;
mod xml;
mod zone;

pub(crate) use misp::INDEX;
#[cfg(feature = "open")]
pub(crate) use misp::WARNINGLIST;
pub use report::{Report, Skipped};

use std::borrow::Cow;

use bstr::ByteSlice;
use tamis_input::document::Kind;

use crate::indicator::Indicator;
use crate::{Error, Result, Selection};
use entries::{Add, Entries};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
const NOT_AN_INDICATOR: &str = "not an indicator";

/// The entries of one line, or why it has none.
type Reading = std::result::Result<Vec<Indicator>, &'static str>;

fn one(indicator: Option<Indicator>) -> Reading {
    indicator.map(|indicator| vec![indicator]).ok_or(NOT_AN_INDICATOR)
}

/// Gives `add` the key of each entry and exception of the list in `text`.
pub(crate) fn read(
    name: &str,
    text: &[u8],
    columns: &[String],
    selection: Selection,
    add: Add<'_>,
) -> Result<Report> {
    let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    let mut entries = Entries::new(name, columns, selection, add);
    let document = Kind::of(text).filter(|&kind| match kind {
        Kind::Markdown => !json::is_json(text) && !is_list_of_lines(text) && !separator::has_header(text),
        Kind::Html => !xml::is_known(text),
        _ => true,
    });
    let format = match document {
        Some(kind) => advisory::read(kind, text, &mut entries)?,
        None if text.find_byte(0).is_some() => return Err(Error::NotText),
        None if xml::is_xml(text) => xml::read(text, &mut entries)?,
        None if json::is_json(text) => json::read(text, &mut entries)?,
        None if zone::is_zone(text) => zone::read(text, &mut entries),
        None if misp::is_feed_cache(name, text) => INDEX,
        None => read_table_or_lines(text, &mut entries)?,
    };
    let report = entries.finish(format);
    match report.first_skipped.first() {
        Some(first) if report.is_empty || advisory::is_refusal(&report) => {
            let event_format = ["misp", "stix"].contains(&format).then_some(format);
            Err(Error::NoEntries { first: Skipped { event_format, ..first.clone() } })
        }
        _ if report.is_empty && report.exceptions > 0 => Err(Error::OnlyExceptions),
        _ => Ok(report),
    }
}

fn read_table_or_lines(text: &[u8], entries: &mut Entries<'_>) -> Result<&'static str> {
    match separator::find(text) {
        Some(separator) => table::read(text, separator, entries),
        None => Ok(lines::read(text, entries)),
    }
}

/// Whether a text that starts with `head` is in a format that only lists have, so that its entries are
/// not simply the indicators in it.
pub fn is_list(head: &[u8]) -> bool {
    let head = head.strip_prefix(BYTE_ORDER_MARK).unwrap_or(head);
    if head.contains(&0) {
        return false;
    }
    if json::is_json(head) {
        let keys = ["pattern_type", "to_ids", "ioc_value", "matching_attributes", "sblid", "ip_prefix"];
        return keys.iter().any(|key| head.contains_str(format!("\"{key}\"")))
            || head.contains_str("\"indicator--");
    }
    let is_zeek = head.starts_with(b"#fields\t")
        && head.lines().next().is_some_and(|top| top.contains_str("indicator_type"));
    let is_bare = |line: &[u8]| {
        line.is_empty() || plain::token(line).is_some_and(|entry| !matches!(entry, Indicator::Range(_)))
    };
    let has_syntax = || !head.lines().take(100).all(is_bare);
    is_zeek || xml::is_known(head) || zone::starts_as_zone(head) || (is_list_of_lines(head) && has_syntax())
}

/// Whether nearly all the first lines are a tool's rules, or one indicator each.
fn is_list_of_lines(text: &[u8]) -> bool {
    let rules = lines::Rules::survey(&text[..text.len().min(64 << 10)]);
    let is_entry =
        |line: &[u8]| rules.read(line, 0).is_some() || plain::token(without_comment(line)).is_some();
    let (lines, entries) = sample(text)
        .fold((0, 0), |(lines, entries), line| (lines + 1, entries + usize::from(is_entry(line))));
    let has_markup = sample(text).any(|line| line.starts_with(b"```") || line.starts_with(b"| "));
    lines > 0 && entries * 10 >= lines * 9 && !has_markup
}

/// The lines of `text` with their numbers. LF, CRLF and CR all end one.
fn numbered_lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut rest = text;
    let lines = std::iter::from_fn(move || {
        let length = memchr::memchr2(b'\n', b'\r', rest).or((!rest.is_empty()).then_some(rest.len()))?;
        let (line, ending) = rest.split_at(length);
        rest = ending.strip_prefix(b"\r\n").or(ending.get(1..)).unwrap_or_default();
        Some(line)
    });
    // Concatenated files have byte-order marks in the middle.
    (1..).zip(lines.map(|line| line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line)))
}

/// `bytes` for a parser that needs a string. Those that are not UTF-8 pass through as a URL's escapes,
/// since a `?` in their place would end its path and list more than was meant.
fn with_percent_escapes(bytes: &[u8]) -> Cow<'_, str> {
    let escape = |chunk: std::str::Utf8Chunk<'_>| {
        chunk.invalid().iter().fold(chunk.valid().to_owned(), |text, byte| format!("{text}%{byte:02X}"))
    };
    str::from_utf8(bytes).map_or_else(|_| <[u8]>::utf8_chunks(bytes).map(escape).collect(), Cow::Borrowed)
}

fn is_comment(line: &[u8]) -> bool {
    matches!(line, [b'#' | b';' | b'!', ..] | [b'/', b'/', ..])
}

/// `line` up to a comment that follows a blank.
fn without_comment(line: &[u8]) -> &[u8] {
    let starts_comment = |&at: &usize| line[at].is_ascii_whitespace() && is_comment(&line[at + 1..]);
    line[..(0..line.len()).find(starts_comment).unwrap_or(line.len())].trim_ascii()
}

fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

/// The first lines that are neither blank nor comments, from which a format is recognised.
fn sample(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = numbered_lines(text).map(|(_, line)| line.trim_ascii());
    lines.filter(|line| !line.is_empty() && !is_comment(line)).take(200)
}
