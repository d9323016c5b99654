//! Lists whose lines each stand alone, whatever the syntax of each.

use std::collections::BTreeMap;

use bstr::ByteSlice;

use super::prose::Prose;
use super::resolvers::Hosts;
use super::{
    Entries, Reading, adblock, column_names, is_comment, numbered_lines, plain, resolvers, without_comment,
};

/// The format and entries of a line in the syntax of some blocking tool.
pub(super) fn rule(line: &[u8], hosts: &Hosts) -> Option<(&'static str, Reading)> {
    let code = without_comment(line);
    (adblock::read(code).map(|reading| ("adblock", reading)))
        .or_else(|| hosts.read(code).map(|reading| ("hosts", reading)))
        .or_else(|| resolvers::dnsmasq(code).map(|reading| ("dnsmasq", reading)))
        .or_else(|| resolvers::unbound(code).map(|reading| ("unbound", reading)))
        .or_else(|| resolvers::bind(code).map(|reading| ("bind", reading)))
        .or_else(|| resolvers::ipset(code).map(|reading| ("ipset", reading)))
}

pub(super) fn read(text: &[u8], entries: &mut Entries<'_>) -> &'static str {
    let (hosts, mut prose) = (Hosts::survey(text), Prose::survey(text));
    let (adblock, mut lines_by_format) = (adblock::Context::survey(text), BTreeMap::new());
    for (number, line) in numbered_lines(text) {
        // Pages keep columns apart with no-break spaces. In a URL's path one may be meant.
        let spaced = (!line.is_ascii() && !line.contains(&b'/')).then(|| line.replace("\u{a0}", " "));
        let line = spaced.as_deref().unwrap_or(line).trim_ascii();
        if line.is_empty() || is_comment(line) {
            continue;
        }
        let objection = adblock.objection(line).map(|reason| ("adblock", Err(reason)));
        let (format, reading) =
            objection.or_else(|| rule(line, &hosts)).unwrap_or_else(|| match plain::read(line) {
                Some(indicators) if !prose.is_reference(line, &indicators) => {
                    (plain::format(line), Ok(indicators))
                }
                // A table of one column.
                None if lines_by_format.is_empty() && column_names::is_header(line) => {
                    ("plain", Ok(Vec::new()))
                }
                _ => ("report", prose.read(line)),
            });
        if reading.as_ref().is_ok_and(|indicators| !indicators.is_empty()) {
            *lines_by_format.entry(format).or_insert(0usize) += 1;
        }
        entries.line = Some(number);
        entries.record(line, reading);
    }
    // Adblock lists may give most of their hosts as plain lines.
    let weight = |&(format, lines): &(&str, usize)| if format == "adblock" { lines * 20 } else { lines };
    lines_by_format.into_iter().max_by_key(weight).map_or("plain", |(format, _)| format)
}
