//! The part of a report that is made of each block, on any thread.

use std::collections::HashMap;
use std::net::IpAddr;

use chrono::{DateTime, Utc};
use tamis_input::time::{DatedRecord, DatedRecords};
use tamis_input::to_text;
use tamis_lists::Hit;

use super::coverage::calendar_for;
use super::findings::MOST_SAMPLES;
use super::hosts::Hosts;
use super::{Extent, Finding, Settings};
use crate::{Detail, Records};

/// The bytes of a record that a sample shows.
const LONGEST_SAMPLE: usize = 2000;

/// What one block adds to a report.
#[derive(Default)]
pub struct BlockReport {
    pub(super) extent: Extent,
    /// Each indicator of the block, with nothing counted.
    pub(super) indicators: Vec<Finding>,
    pub(super) records: Vec<FoundRecord>,
    pub(super) sightings: Vec<Sighting>,
}

tamis::brief_debug!(BlockReport);

pub(super) struct FoundRecord {
    pub(super) line: u64,
    pub(super) time: Option<DateTime<Utc>>,
    pub(super) hosts: Hosts,
}

/// One indicator in one record.
pub(super) struct Sighting {
    pub(super) indicator: usize,
    pub(super) record: usize,
    pub(super) hits: u64,
    /// A bit for each of the record's hosts that is the indicator itself.
    pub(super) itself: u64,
    pub(super) sample: Option<String>,
}

/// Takes a block's hits in order, and dates every record on the way.
pub(super) struct Gatherer<'a> {
    settings: &'a Settings,
    unread: DatedRecords<'a>,
    first_line: u64,
    /// The last record that had a hit.
    current: Option<DatedRecord<'a>>,
    progress: HashMap<String, Progress>,
    report: BlockReport,
}

/// How far the block has come with one indicator.
struct Progress {
    indicator: usize,
    last_sighting: Option<usize>,
    samples: usize,
}

impl<'a> Gatherer<'a> {
    /// The block's report, and its page for another sink, if that wants one.
    pub(super) fn run<P>(
        settings: &'a Settings,
        records: &mut Records<'_>,
        detail: Detail,
        pager: impl FnOnce(&mut Records<'_>) -> P,
    ) -> (BlockReport, Option<P>) {
        let (bytes, first_line) = records.extent();
        let mut gatherer = Gatherer {
            settings,
            unread: records.dated(&calendar_for(records.source(), &settings.zone, settings.now)),
            first_line,
            current: None,
            progress: HashMap::new(),
            report: BlockReport::default(),
        };
        let page = records.watched(|hit| gatherer.add(hit), detail, pager);
        while gatherer.next_record().is_some() {}
        let mut report = gatherer.report;
        (report.extent.bytes, report.extent.records_found) = (bytes as u64, report.records.len() as u64);
        (report, page)
    }

    fn next_record(&mut self) -> Option<DatedRecord<'a>> {
        self.unread.next().inspect(|record| self.report.extent.count(record.time))
    }

    fn record_at(&mut self, offset: usize) -> Option<DatedRecord<'a>> {
        let holds_it = |record: &DatedRecord<'_>| offset <= record.start + record.text.len();
        if !self.current.as_ref().is_some_and(holds_it) {
            let record = std::iter::from_fn(|| self.next_record()).find(holds_it)?;
            self.report.records.push(FoundRecord {
                line: self.first_line + self.report.extent.records - 1,
                time: record.time.map(|found| found.time),
                hosts: Hosts::of(&record, self.unread.heading(), &self.settings.internal),
            });
            self.current = Some(record);
        }
        self.current
    }

    fn add(&mut self, hit: &Hit<'_>) {
        let Some(dated) = self.record_at(hit.start) else { return };
        let BlockReport { indicators, records, sightings, .. } = &mut self.report;
        let progress = self.progress.entry(hit.indicator.clone()).or_insert_with(|| {
            indicators.push(Finding::new(hit));
            Progress { indicator: indicators.len() - 1, last_sighting: None, samples: 0 }
        });
        let finding = &mut indicators[progress.indicator];
        if !hit.lists.iter().all(|list| finding.lists.iter().any(|known| known == list)) {
            finding.add_lists(hit.context());
        }
        let record = records.len() - 1;
        let at = progress.last_sighting.filter(|&at| sightings[at].record == record).unwrap_or_else(|| {
            progress.samples += 1;
            let sample =
                (progress.samples <= MOST_SAMPLES).then(|| excerpt(dated.text, hit.start - dated.start));
            sightings.push(Sighting { indicator: progress.indicator, record, hits: 0, itself: 0, sample });
            *progress.last_sighting.insert(sightings.len() - 1)
        });
        sightings[at].hits += 1;
        sightings[at].itself |= hosts_that_are(hit, &records[record].hosts);
    }
}

fn hosts_that_are(hit: &Hit<'_>, hosts: &Hosts) -> u64 {
    let address = hit.matched.parse().ok().map(|address: IpAddr| address.to_canonical().to_string());
    let site = hit.indicator.split(['/', '?']).next().unwrap_or_default();
    let spellings = [site, address.as_deref().unwrap_or(hit.matched.trim_end_matches('.'))];
    let is_it = |host: &String| spellings.iter().any(|spelling| spelling.eq_ignore_ascii_case(host));
    hosts.names.iter().enumerate().fold(0, |bits, (index, host)| bits | u64::from(is_it(host)) << index)
}

/// `record`, or if that is long the part around `offset`.
fn excerpt(record: &[u8], offset: usize) -> String {
    let record = record.strip_suffix(b"\r").unwrap_or(record);
    let end = (offset + LONGEST_SAMPLE / 2).max(LONGEST_SAMPLE).min(record.len());
    let start = end.saturating_sub(LONGEST_SAMPLE);
    let mark = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{}{}", mark(start > 0), to_text(&record[start..end]), mark(end < record.len()))
}
