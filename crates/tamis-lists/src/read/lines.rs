//! Lists whose lines each stand alone, whatever the syntax of each.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeMap;

use bstr::ByteSlice;

use super::adblock::Adblock;
use super::prose::Prose;
use super::resolvers::{Hosts, Ipset};
use super::{
    Entries, Reading, bare, column_names, is_comment, numbered_lines, plain, resolvers, sensors,
    without_comment,
};
use crate::entry::{Context, Note, Overrides, Reach, Terms};
use crate::indicator::Indicator;
use crate::indicator::url::LONGEST_URL;

/// What one line says.
pub(super) struct Rule {
    pub(super) reading: Reading,
    pub(super) note: Note<'static>,
    /// The domains that this rule alone leaves out.
    pub(super) spared: Vec<Indicator>,
}

impl From<Reading> for Rule {
    fn from(reading: Reading) -> Self {
        Self { reading, note: Note::default(), spared: Vec::new() }
    }
}

impl Rule {
    pub(super) fn with(reading: Reading, note: impl Into<Note<'static>>) -> Self {
        Self { note: note.into(), ..reading.into() }
    }

    pub(super) fn record(self, line: &[u8], entries: &mut Entries<'_>) {
        let group = self.note.terms.group;
        entries.record_with(line, self.reading, &self.note);
        if !self.spared.is_empty() {
            let exception = Terms { group, ..Terms::excepting(Overrides::Group, Reach::Both) };
            entries.record_with(line, Ok(self.spared), &exception.into());
        }
    }
}

/// Reads the syntaxes of blocking tools and sensors, with what one line of a list cannot tell.
pub(super) struct Rules<'a> {
    adblock: Adblock<'a>,
    hosts: Hosts,
    ipset: Ipset<'a>,
}

impl<'a> Rules<'a> {
    pub(super) fn survey(text: &'a [u8]) -> Self {
        Self { adblock: Adblock::survey(text), hosts: Hosts::survey(text), ipset: Ipset::survey(text) }
    }

    /// The indicator that is all of `line`, if it is listed with no more ado wherever it stands.
    fn lone_word(&self, line: &[u8]) -> Option<Indicator> {
        let is_plain = line.len() < LONGEST_URL
            && line.iter().all(u8::is_ascii_graphic)
            && !is_comment(line)
            && plain::format(line) == "plain"
            && spamhaus_reference(line).reference.is_none();
        // A range may be a bogon, which the rest of the list decides.
        let indicator = is_plain
            .then(|| plain::token(line))?
            .filter(|indicator| !matches!(indicator, Indicator::Range(_)));
        indicator.filter(|_| self.read(line, 0).is_none())
    }

    /// The format and meaning of the line of this `number`, if it is in such a syntax.
    pub(super) fn read(&self, line: &[u8], number: usize) -> Option<(&'static str, Rule)> {
        let code = without_comment(line);
        (self.adblock.read(code, number).map(|rule| ("adblock", rule)))
            .or_else(|| self.hosts.read(code).map(|reading| ("hosts", reading.into())))
            .or_else(|| resolvers::dnsmasq(code).map(|rule| ("dnsmasq", rule)))
            .or_else(|| resolvers::unbound(code).map(|rule| ("unbound", rule)))
            .or_else(|| resolvers::bind(code).map(|reading| ("bind", reading.into())))
            .or_else(|| self.ipset.read(code).map(|rule| ("ipset", rule)))
            .or_else(|| sensors::tor(code).map(|rule| ("tor-exits", rule)))
            .or_else(|| sensors::peerguardian(line).map(|rule| ("peerguardian", rule)))
            .or_else(|| sensors::cdb(code).map(|rule| ("cdb", rule)))
            .or_else(|| sensors::dataset(code).map(|reading| ("suricata", reading.into())))
    }
}

pub(super) fn read(text: &[u8], entries: &mut Entries<'_>) -> &'static str {
    let (rules, defangs, mut lines_by_format) = (Rules::survey(text), OnceCell::new(), BTreeMap::new());
    let mut prose = Prose::new(text, &defangs);
    let mut read_line = |entries: &mut Entries<'_>, number: usize, line: &[u8], bare_lines: usize| {
        let line = with_plain_spaces(line);
        let line = line.trim_ascii();
        if line.is_empty() || is_comment(line) {
            return;
        }
        entries.line = Some(number);
        let (format, rule) =
            rules.read(line, number).unwrap_or_else(|| match plain::read_with_remark(line) {
                Some((indicators, mentioned)) if !prose.is_reference(line, &indicators) => {
                    mentioned.into_iter().for_each(|(text, reason)| entries.skip(text, reason));
                    (plain::format(line), Rule::with(Ok(indicators), spamhaus_reference(line)))
                }
                // A table of one column.
                None if bare_lines == 0 && lines_by_format.is_empty() && column_names::is_header(line) => {
                    ("plain", Ok(Vec::new()).into())
                }
                _ => ("report", prose.read(line).into()),
            });
        if rule.reading.as_ref().is_ok_and(|indicators| !indicators.is_empty()) {
            *lines_by_format.entry(format).or_insert(0usize) += 1;
        }
        rule.record(line, entries);
    };
    let may_head_references =
        |line: &[u8]| Prose::new(text, &defangs).may_head_references(with_plain_spaces(line).trim_ascii());
    let parse = |line: &[u8]| Indicator::parse_bare(line).or_else(|| rules.lone_word(line));
    let bare::Read { bytes, lines, bare_lines } = match rules.adblock.reads_bare_lines() {
        true => bare::Read::default(),
        false => bare::read(text, entries, &parse, may_head_references, &mut read_line),
    };
    numbered_lines(&text[bytes..])
        .for_each(|(number, line)| read_line(entries, lines + number, line, bare_lines));
    *lines_by_format.entry("plain").or_insert(0) += bare_lines;
    // Adblock lists may give most of their hosts as plain lines.
    let weight = |&(format, lines): &(&str, usize)| if format == "adblock" { lines * 20 } else { lines };
    lines_by_format.into_iter().max_by_key(weight).map_or("plain", |(format, _)| format)
}

/// Pages keep columns apart with no-break spaces. In a URL's path one may be meant.
fn with_plain_spaces(line: &[u8]) -> Cow<'_, [u8]> {
    if line.is_ascii() || line.contains(&b'/') { line.into() } else { line.replace("\u{a0}", " ").into() }
}

/// The `SBL256894` of `1.10.16.0/20 ; SBL256894`.
fn spamhaus_reference(line: &[u8]) -> Context<'static> {
    let remark = line
        .find_byte(b';')
        .map(|at| line[at + 1..].trim_ascii())
        .filter(|remark| remark.starts_with(b"SBL"));
    Context {
        reference: remark.map(|remark| tamis_input::to_text(remark).into_owned().into()),
        ..Context::default()
    }
}
