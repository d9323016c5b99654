//! Reports written for people, in which the hostile indicators are the defanged ones.

use std::cell::OnceCell;

use bstr::ByteSlice;

use super::column_names::{Name, is_header};
use super::{NOT_AN_INDICATOR, Reading, is_comment, numbered_lines, plain, words};
use crate::indicator::Indicator;
use crate::spelling::is_defanged;

pub(super) const REFERENCE: &str = "not defanged, so taken for a reference";

pub(super) struct Prose<'a> {
    text: &'a [u8],
    /// Most large lists never ask.
    defangs: &'a OnceCell<bool>,
    is_under_references: bool,
}

impl<'a> Prose<'a> {
    pub(super) fn new(text: &'a [u8], defangs: &'a OnceCell<bool>) -> Self {
        Self { text, defangs, is_under_references: false }
    }

    /// Whether the author defangs, so that a live link is known to be harmless.
    fn defangs(&self) -> bool {
        let is_evidence = |line: &[u8]| !is_comment(line) && words(line).any(is_defanged);
        *self.defangs.get_or_init(|| {
            (is_defanged(self.text) || self.text.contains_str("hxxp"))
                && numbered_lines(self.text).any(|(_, line)| is_evidence(line.trim_ascii()))
        })
    }

    /// Whether [`Self::read`] could take `line` for the heading of references.
    pub(super) fn may_head_references(&self, line: &[u8]) -> bool {
        let is_entry = || words(line).nth(1).is_none() && plain::token(line).is_some();
        let may_defang = self.defangs.get() != Some(&false);
        may_defang
            && is_like_heading(line)
            && !is_comment(line)
            && !is_entry()
            && self.defangs()
            && cites(line)
    }

    /// Whether a line that starts with `indicators` only cites them.
    pub(super) fn is_reference(&mut self, line: &[u8], indicators: &[Indicator]) -> bool {
        self.is_under_references &= !is_defanged(line);
        let starts_with_file_name =
            || words(line).nth(1).is_some() && !words(line).next().is_some_and(is_defanged) && self.defangs();
        indicators.iter().all(is_link)
            && (self.is_under_references || starts_with_file_name() && !line.contains(&b'#'))
    }

    pub(super) fn read(&mut self, line: &[u8]) -> Reading {
        let found: Vec<_> = words(line).flat_map(mentioned).collect();
        if !found.is_empty() {
            return Ok(found);
        }
        let item = without_bullet(line);
        match plain::read(item) {
            Some(indicators) if !indicators.iter().any(is_link) || !self.defangs() => Ok(indicators),
            Some(_) => Err(REFERENCE),
            None => {
                if is_like_heading(line) {
                    self.is_under_references = cites(line) && self.defangs();
                }
                Err(NOT_AN_INDICATOR)
            }
        }
    }
}

fn is_like_heading(line: &[u8]) -> bool {
    line.ends_with(b":") || words(line).count() <= 3
}

/// Whether a heading is that of references.
pub(super) fn cites(heading: &[u8]) -> bool {
    let name = Name::new(heading);
    name.has("acknowledgements acknowledgments bibliography contact credits reading reference references resources sources")
        || heading.to_ascii_lowercase().contains_str("see also")
        || (name.has("source") && !name.is_typed())
}

/// Whether a heading or a sentence announces indicators.
pub(super) fn names_indicators(text: &[u8]) -> bool {
    const WORDS: [&str; 8] =
        ["blocklist", "c2", "c2s", "indicator", "indicators", "ioc", "iocs", "observables"];
    let mut words = text.split(|byte| !byte.is_ascii_alphanumeric());
    text.contains_str("C&C")
        || words.any(|word| WORDS.iter().any(|known| word.eq_ignore_ascii_case(known.as_bytes())))
}

/// What follows a label that names a type, as in `Domain: bad.example`.
pub(super) fn without_label(line: &[u8]) -> Option<&[u8]> {
    line.split_once_str(": ")
        .filter(|(label, _)| is_header(label) && !Name::new(label).is_mention())
        .map(|(_, rest)| rest)
}

pub(super) fn parse_word(word: &[u8]) -> Option<Indicator> {
    Indicator::parse(without_punctuation(word))
}

pub(super) fn is_link(indicator: &Indicator) -> bool {
    matches!(indicator, Indicator::Url(_) | Indicator::Domain(_) | Indicator::Mail { .. })
}

pub(super) fn without_bullet(line: &[u8]) -> &[u8] {
    let is_bullet = |word: &[u8]| {
        let number = word.strip_suffix(b".").or_else(|| word.strip_suffix(b")"));
        number.is_some_and(|number| number.iter().all(u8::is_ascii_digit))
            || word.chars().all(|character| {
                "-*+>\u{b7}\u{2022}\u{2013}\u{25aa}\u{25cf}\u{25e6}\u{f0b7}".contains(character)
            })
    };
    line.split_once_str(" ").filter(|(word, _)| is_bullet(word)).map_or(line, |(_, item)| item)
}

/// The defanged indicators and hashes in a word of a sentence.
pub(super) fn mentioned(word: &[u8]) -> Vec<Indicator> {
    let counts = |part: &[u8]| {
        let part = without_punctuation(part);
        Indicator::parse(part)
            .filter(|indicator| is_defanged(part) || matches!(indicator, Indicator::Hash(_)))
    };
    // Labels and table borders touch the indicator: `C2:bad[.]example`, `|bad[.]example|`.
    let unlabelled = || word.find_byteset(":=").and_then(|at| counts(&word[at + 1..]));
    match counts(word).or_else(unlabelled) {
        Some(indicator) => vec![indicator],
        None => word.split(|byte| b",;|".contains(byte)).filter_map(counts).collect(),
    }
}

fn without_punctuation(word: &[u8]) -> &[u8] {
    let is_quote =
        |character: char| "\"'`*<>|\u{2018}\u{2019}\u{201c}\u{201d}\u{ab}\u{bb}".contains(character);
    let word = word.trim_start_with(|character| is_quote(character) || "([{".contains(character));
    word.trim_end_with(|character| is_quote(character) || ".,;:!?)]}".contains(character))
}
