//! The columns of a table that describe its entries, or say that a row is not for detection.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;

use chrono::{DateTime, Utc};
use tamis_input::to_text;

use super::column_names::Name;
use super::columns::Row;
use super::dates::Dates;
use super::{Entries, misp};
use crate::entry::{Aside, Context, Note, Overrides, Reach, Terms};
use crate::{Error, Result};

// Names without their punctuation, the best first.
const THREAT: &str = "malwareprintable malware malwarefamily malwarename family signature threat threatname threattype \
    actor threatactor campaign classification eventinfo desc description comment reason title note notes category name";
const CONFIDENCE: &str = "confidence confidencelevel confidencescore abuseconfidencescore";
const FIRST_SEEN: &str = "firstseen firstseendate firstobserved validfrom dateadded added listingdate submissiontime \
    detecteddate detected created createdat date";
const LAST_SEEN: &str = "lastseen lastseendate lastobserved lastonline lastreportedat";
const EXPIRES: &str = "expires expiresat expiry expirydate expiration expirationdate expirationtime expirationdatetime validuntil";
const REFERENCE: &str = "reference references ref referenceurl urlhauslink phishdetailurl permalink report reporturl sblid metaurl link";
const TAGS: &str = "tags tag labels attributetag eventtag service systemservice servicearea region scope";
const PLACEHOLDERS: [&str; 9] = ["", "-", "n/a", "na", "none", "null", "never", "unknown", "(empty)"];

#[derive(Default)]
pub(super) struct Details {
    threat: Vec<usize>,
    confidence: Vec<usize>,
    first_seen: Vec<usize>,
    last_seen: Vec<usize>,
    expires: Vec<usize>,
    reference: Vec<usize>,
    tags: Vec<usize>,
    /// Flags that must be true for a row to be listed, and those that must be false.
    is_active: Vec<usize>,
    is_withdrawn: Vec<usize>,
    /// Zeek's, which also cancel what other rows list.
    is_whitelisted: Vec<usize>,
    is_removed: Vec<usize>,
    /// The columns of the entry and its source, and a number for each pair that has not been removed.
    identity: Vec<usize>,
    items: RefCell<(HashMap<Row, u32>, u32)>,
    /// Columns that may name a row as a victim's or as allowed.
    roles: Vec<usize>,
    dates: Dates,
    /// Whether confidences run from 0 to 1.
    has_shares: bool,
}

impl Details {
    /// `listed` are the columns of the entries themselves.
    pub(super) fn new(header: &Row, sample: &[Row], listed: &[usize]) -> Self {
        let names: Vec<_> = header.iter().map(|title| Name::new(title).essence()).collect();
        let named = |wanted: &str| -> Vec<usize> {
            let columns = |wanted| {
                (0..names.len())
                    .filter(|column| names[*column] == wanted && !listed.contains(column))
                    .collect::<Vec<_>>()
            };
            wanted.split_whitespace().flat_map(columns).collect()
        };
        let is_misp = !named("toids").is_empty();
        // Beside a registrar, an expiry is that of the registration.
        let is_whois = names.iter().any(|name| name.contains("registra") || name.contains("whois"));
        let mut details = Self {
            threat: named(if is_misp { "eventinfo comment" } else { THREAT }),
            confidence: named(CONFIDENCE),
            first_seen: named(if is_misp { "firstseen" } else { FIRST_SEEN }),
            last_seen: named(LAST_SEEN),
            expires: named(if is_whois { "validuntil" } else { EXPIRES }),
            reference: named(REFERENCE),
            tags: named(TAGS),
            is_active: named("toids isactive"),
            is_withdrawn: named("revoked deleted"),
            is_whitelisted: named("whitelist"),
            is_removed: named("remove"),
            identity: [listed, &named("source")].concat(),
            roles: named("category type action"),
            ..Self::default()
        };
        let cells = |columns: Vec<usize>| {
            let cells = sample
                .iter()
                .flat_map(move |row| columns.clone().into_iter().filter_map(|column| row.get(column)));
            cells.filter_map(|cell| str::from_utf8(cell).ok())
        };
        details.dates =
            Dates::survey(cells([&details.first_seen[..], &details.last_seen, &details.expires].concat()));
        let numbers: Vec<_> =
            cells(details.confidence.clone()).filter_map(|text| Some((text, number(text)?))).collect();
        details.has_shares = numbers.iter().all(|&(_, number)| number <= 1.0)
            && numbers.iter().any(|(text, _)| text.contains(['.', ',']));
        details
    }

    /// Fails if the row's expiry could be either of two days, or cannot be read.
    pub(super) fn note<'a>(&self, row: &'a Row, entries: &mut Entries<'_>) -> Result<Note<'a>> {
        let first = |columns: &[usize]| columns.iter().find_map(|&column| filled(row, column));
        let mut unread = 0;
        let mut seen = |columns: &[usize]| -> Option<DateTime<Utc>> {
            self.dates.read(&first(columns)?, "00:00:00").inspect_err(|_| unread += 1).ok()?
        };
        let mut context = Context {
            threat: first(&self.threat),
            first_seen: seen(&self.first_seen),
            last_seen: seen(&self.last_seen),
            reference: first(&self.reference),
            ..Context::default()
        };
        if let Some(text) = first(&self.confidence) {
            context.confidence = confidence(&text, self.has_shares);
            unread += u64::from(context.confidence.is_none());
        }
        if let Some(text) = first(&self.expires) {
            let unreadable =
                |cause| Error::Expiry { line: entries.line, text: text.chars().take(40).collect(), cause };
            context.expires = self.dates.read(&text, "23:59:59").map_err(unreadable)?;
        }
        for tags in self.tags.iter().filter_map(|&column| filled(row, column)) {
            context.add_tags(tags.split([',', ';', '|']).map(|tag| tag.trim().to_owned()));
        }
        entries.report.unread_details += unread;
        Ok(Note { terms: self.terms(row), context })
    }

    fn terms(&self, row: &Row) -> Terms {
        let says = |columns: &[usize], value: bool| {
            columns.iter().any(|&column| filled(row, column).and_then(|text| flag(&text)) == Some(value))
        };
        let is_harmless = |cell: &Vec<u8>| {
            misp::is_targeting(cell)
                || ["allow", "allowed", "benign"]
                    .iter()
                    .any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
        };
        let aside = Some(Aside::NotForDetection);
        if says(&self.is_whitelisted, true) {
            Terms {
                aside,
                group: Terms::EVERY_GROUP,
                ..Terms::excepting(Overrides::WiderOrSame, Reach::Name)
            }
        } else if says(&self.is_removed, true) {
            Terms { aside, group: self.item(row, true), ..Terms::excepting(Overrides::Same, Reach::Both) }
        } else if says(&self.is_active, false)
            || says(&self.is_withdrawn, true)
            || self.roles.iter().filter_map(|&column| row.get(column)).any(is_harmless)
        {
            Terms::set_aside(Aside::NotForDetection)
        } else {
            Terms { group: self.item(row, false), ..Terms::default() }
        }
    }

    /// A removal cancels the rows before it that have its entry and its source.
    fn item(&self, row: &Row, is_removal: bool) -> u32 {
        if self.is_removed.is_empty() {
            return 0;
        }
        let identity: Row = self.identity.iter().filter_map(|&column| row.get(column).cloned()).collect();
        let (numbers, last) = &mut *self.items.borrow_mut();
        *last += 1;
        if is_removal {
            numbers.remove(&identity).unwrap_or(*last)
        } else {
            *numbers.entry(identity).or_insert(*last)
        }
    }
}

fn filled(row: &Row, column: usize) -> Option<Cow<'_, str>> {
    let cell = row.get(column)?.trim_ascii();
    (!PLACEHOLDERS.iter().any(|empty| cell.eq_ignore_ascii_case(empty.as_bytes()))).then(|| to_text(cell))
}

fn flag(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "1" | "1.0" | "t" | "true" | "y" | "yes" => Some(true),
        "0" | "0.0" | "f" | "false" | "n" | "no" => Some(false),
        _ => None,
    }
}

fn number(text: &str) -> Option<f64> {
    text.trim_end_matches(['%', ' ']).replace(',', ".").parse().ok()
}

/// A number, or a word as STIX 2.1 maps it.
pub(super) fn confidence(text: &str, is_share: bool) -> Option<u8> {
    let number = match text.to_ascii_lowercase().as_str() {
        "low" => 15.0,
        "med" | "medium" | "moderate" => 50.0,
        "high" => 85.0,
        _ => number(text)? * if is_share && !text.ends_with('%') { 100.0 } else { 1.0 },
    };
    (0.0..=100.0).contains(&number).then_some(number.round() as u8)
}
