//! What goes into a ticket: each indicator that was seen, with when, where and by whom.
//!
//! A [`Reporter`] is a sink, alone or [beside](Reporter::beside) another. Its memory is bounded,
//! and its [`Report`] says what that left out.
//!
//! ```
//! use tamis_lists::Lists;
//! use tamis_search::Search;
//! use tamis_search::report::{Format, Reporter, Settings};
//!
//! let search = Search::new(Lists::open(["../../examples/threats.txt"])?.into_matcher());
//! let mut reporter = Reporter::new(Settings::default());
//! search.run(["../../examples/proxy.log"], &mut reporter, drop)?;
//! let report = reporter.finish();
//! assert_eq!(report.indicators.len(), 4);
//! report.write(Format::Markdown, &mut std::io::stdout())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod beside;
mod block;
mod coverage;
mod findings;
pub(crate) mod hosts;
#[doc(hidden)]
pub mod page;
mod times;
mod write;

pub(crate) use coverage::calendar_for;
pub use coverage::{Extent, Scanned, Unread};
pub use findings::{Finding, Sample};
pub use times::{Period, Timeline};
pub use write::Format;

use std::io;
use std::ops::ControlFlow;
use std::time::SystemTime;

use chrono::{DateTime, Utc};
use ipnet::IpNet;
use serde::Serialize;
use tamis_input::Error;
use tamis_input::evidence::Source;
use tamis_input::time::Zone;

use crate::{Detail, Records, Sink};
use block::{BlockReport, Gatherer};
use coverage::Coverage;
use findings::Findings;
use times::Histogram;

/// What a report takes for granted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The zone of times that name none. It is UTC by default.
    pub zone: Zone,
    /// Networks that are internal, besides the private, shared and link-local ones.
    pub internal: Vec<IpNet>,
    /// When the report is made. It stands for the date of input that is no file.
    pub now: DateTime<Utc>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { zone: Zone::default(), internal: Vec::new(), now: SystemTime::now().into() }
    }
}

/// The sink that makes a [`Report`].
pub struct Reporter {
    settings: Settings,
    findings: Findings,
    coverage: Coverage,
    histogram: Histogram,
}

tamis::brief_debug!(Reporter);

/// What a scan found and what it went through. It serialises as the report in JSON.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Always `scan`.
    pub report: &'static str,
    /// The zone of times that name none.
    pub timezone: String,
    /// The hits of all indicators, with those that are left out.
    pub hits: u64,
    /// The sum of all sources, with those that are left out.
    pub scanned: Extent,
    /// Sentences on what was left out.
    pub cuts: Vec<String>,
    /// What did not fit.
    pub left_out: LeftOut,
    /// What could not be read. Unless there is none, the rest may not be all.
    pub unread: Vec<Unread>,
    /// Those that matter most first: high confidence, several lists, few hosts.
    pub indicators: Vec<Finding>,
    /// The hits over time, if any record with one has a time.
    pub timeline: Option<Timeline>,
    /// Each file and member, in the order in which they ended.
    pub sources: Vec<Scanned>,
}

/// What a report has no room for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LeftOut {
    /// The hits of indicators that are not named.
    pub hits: u64,
    /// Sources that were scanned and are not named.
    pub sources: u64,
    /// Things that could not be read and are not named.
    pub unread: u64,
}

impl Reporter {
    /// A report of nothing.
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            findings: Findings::default(),
            coverage: Coverage::default(),
            histogram: Histogram::default(),
        }
    }

    /// A sink that feeds both this and `other`. The search goes on to its end, even if `other` has had enough.
    pub fn beside<'a>(&'a mut self, other: &'a mut impl Sink) -> impl Sink {
        beside::Beside::new(self, other)
    }

    /// The report on all that it was given.
    pub fn finish(mut self) -> Report {
        self.coverage.end_all();
        let Coverage { total, sources, unread, sources_left_out, unread_left_out, .. } = self.coverage;
        let left_out =
            LeftOut { hits: self.findings.hits_left_out, sources: sources_left_out, unread: unread_left_out };
        let indicators = self.findings.into_ranked();
        Report {
            report: "scan",
            timezone: self.settings.zone.to_string(),
            hits: left_out.hits + indicators.iter().map(|finding| finding.count).sum::<u64>(),
            scanned: total,
            cuts: write::cuts(left_out, &indicators),
            left_out,
            unread,
            indicators,
            timeline: self.histogram.into_timeline(),
            sources,
        }
    }
}

impl Sink for Reporter {
    type Page = BlockReport;

    fn detail(&self) -> Detail {
        Detail::Blocks
    }

    fn pager(&self) -> impl Fn(&mut Records<'_>) -> BlockReport + Send + Sync + 'static {
        let settings = self.settings.clone();
        move |records| Gatherer::run(&settings, records, Detail::Records, |_| ()).0
    }

    fn page(&mut self, source: &Source, block: BlockReport) -> io::Result<ControlFlow<()>> {
        self.coverage.add(source, &block.extent);
        for sighting in &block.sightings {
            if let Some(time) = block.records[sighting.record].time {
                self.histogram.add(time, sighting.hits);
            }
        }
        self.findings.add(&shortened(source.name()).into(), block);
        Ok(ControlFlow::Continue(()))
    }

    fn zone(&self) -> Zone {
        self.settings.zone.clone()
    }

    fn passed_over(&mut self, source: &Source, extent: &Extent) {
        self.coverage.add(source, extent);
    }

    fn end(&mut self, source: &Source, _: u64) -> io::Result<ControlFlow<()>> {
        self.coverage.end(source);
        Ok(ControlFlow::Continue(()))
    }

    fn fault(&mut self, fault: &Error) {
        self.coverage.add_fault(fault);
    }
}

/// A name or a message, without its middle if it is long.
fn shortened(text: &str) -> String {
    const HALF: usize = 256;
    if text.len() <= 2 * HALF {
        return text.into();
    }
    format!(
        "{}…{}",
        &text[..text.floor_char_boundary(HALF)],
        &text[text.ceil_char_boundary(text.len() - HALF)..]
    )
}
