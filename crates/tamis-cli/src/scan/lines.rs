//! Joining the lists, a source and a sink, as the flags say.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use indicatif::{HumanBytes, HumanCount, ProgressBar};
use tamis::CodePath;
use tamis_search::index::{Hunt, Index};
use tamis_search::{Bounds, Fields, JsonLines, Options, Search, Sink, Summary, Totals};

use super::live::{Live, LiveArguments};
use super::print::{Printer, Screen};
use super::report::ReportFile;
use super::{Flags, Settings, Shown, hunt, reading};
use crate::{Status, input, output};

/// How the logs are read.
#[derive(Clone, Copy)]
pub(super) enum Way<'a> {
    Once,
    Through(&'a [Index]),
    Live(&'a LiveArguments),
}

pub(super) fn run(
    flags: &Flags,
    logs: &[PathBuf],
    way: Way<'_>,
    mut options: Options,
    takes_standard_input: bool,
) -> Result<Status> {
    let (started, bounds, fields) = (Instant::now(), flags.bounds()?, flags.fields());
    let (mut report, webhook) = (flags.report.prepare(logs, &flags.lists.paths())?, flags.alerts.webhook()?);
    let (live_lists, (matcher, indicators)) = match way {
        Way::Live(_) => {
            let lists = flags.lists.open_live(&flags.indicators, bounds.since, takes_standard_input)?;
            let opened = (lists.matcher().current(), lists.indicators());
            (Some(lists), opened)
        }
        _ => {
            let (matcher, count) =
                flags.lists.open_with(&flags.indicators, bounds.since, takes_standard_input)?;
            (None, (Arc::new(matcher), count))
        }
    };
    let opening = started.elapsed();

    let mut settings = Settings::new(flags, logs);
    let progress = if matches!(way, Way::Once) { reading::progress(logs) } else { ProgressBar::hidden() };
    options.counts_lines = settings.has_line_numbers
        || flags.stats
        || flags.alerts.are_wanted()
        || matches!(way, Way::Live(live) if live.counts_lines());
    options.progress = output::advancing(&progress);
    let mut search = Search::new(matcher)
        .with_options(options)
        .with_threads(flags.threads.unwrap_or(0))
        .inverted(flags.invert_match)
        .within(bounds);
    if let Some(fields) = &fields {
        search = search.in_fields(fields.clone());
    }
    let but_report = report.as_ref().map_or_else(|| logs.to_vec(), |report| report.other_than_itself(logs));
    // A live search takes it whole, so that the first lists are freed in their turn.
    let (live, search) = match (way, &live_lists) {
        (Way::Live(live), Some(lists)) => {
            let (logs, except) = match live.is_endless() {
                true => (
                    logs,
                    report.iter().map(|report| report.path().into()).chain(flags.lists.paths()).collect(),
                ),
                false => (&but_report[..], Vec::new()),
            };
            settings.has_names |= live.has_several(logs) && !flags.no_filename;
            (Some(live.start(search, lists, logs, except, flags.alerts.holds_hits())?), None)
        }
        _ => (None, Some(search)),
    };
    let source = match (way, &search, &live) {
        (Way::Through(indexes), Some(search), _) => {
            let hunt = hunt::prepare(search, indexes, report.as_ref());
            // One log becomes several as it is rotated.
            settings.has_names |= hunt.files() > 1 && !flags.no_filename;
            Source::Hunt(hunt)
        }
        (_, Some(search), _) => Source::Scan(search, &but_report),
        (.., live) => Source::Live(live.as_ref().expect("a search is live or is not")),
    };

    let (screen, mut has_failed) = (Screen(settings.is_terminal.then(|| progress.clone())), false);
    let on_fault = |fault| {
        has_failed = true;
        reading::report(&progress, &fault);
    };
    let outcome = match settings.shown {
        _ if flags.alerts.are_wanted() => {
            let mut alerts =
                flags.alerts.sink(Printer::new(settings, screen), settings, flags.report.zone(), webhook);
            live.iter().flat_map(|live| &live.server).for_each(|server| alerts.report_to(server));
            let (outcome, finished) = (source.search(&mut alerts, &mut report, on_fault), alerts.finish());
            has_failed |= !alerts.has_delivered();
            finished.and(outcome)
        }
        Shown::Lines if settings.is_json => source.search(&mut JsonLines::new(screen), &mut report, on_fault),
        Shown::Summary => {
            let mut summary = Summary::new();
            source.search(&mut summary, &mut report, on_fault).and_then(|totals| {
                Printer::new(settings, screen)
                    .print(&settings.summary(&summary.into_tallies()))
                    .map(|_| totals)
            })
        }
        _ => source.search(&mut Printer::new(settings, screen), &mut report, on_fault),
    };
    progress.finish_and_clear();
    has_failed |= live.as_ref().is_some_and(Live::tell_losses);
    let status =
        |has_failed, is_found| if has_failed { Status::Trouble } else { flags.lists.status(is_found) };
    let totals = match outcome {
        Err(error) if output::is_closed_pipe(&error) => return Ok(status(has_failed, true)),
        outcome => outcome?,
    };
    let is_found = totals.records_found > 0;
    // These stop at a hit, before they have seen every record.
    let is_cut_short = is_found && matches!(settings.shown, Shown::Nothing | Shown::Names);
    if let Some(fields) = fields.filter(|_| totals.bytes > 0 && !is_cut_short) {
        if let (Way::Through(_), Some(search)) = (way, &search) {
            search.look_for_fields(&but_report)?;
        }
        has_failed |= tell_of_unseen(&fields);
    }
    report.map(ReportFile::write).transpose()?;
    let is_to_end = !matches!(way, Way::Through(_)) && !live.as_ref().is_some_and(|live| live.is_endless);
    if totals.sources == 0 && totals.bytes == 0 && !has_failed && is_to_end && !flags.alerts.holds_hits() {
        output::warn("there is no file to scan");
    }

    if flags.stats {
        note_statistics(&totals, indicators, opening, started.elapsed());
        if matches!(way, Way::Through(_)) {
            output::note(format_args!("read: {}", HumanBytes(totals.bytes - totals.bytes_passed_over)));
        }
        let live_matcher = live_lists.map(|lists| lists.matcher().current());
        let matcher = live_matcher.as_deref().or(search.as_ref().map(Search::matcher));
        matcher.into_iter().for_each(|matcher| flags.lists.note_confirmations(matcher));
    }
    Ok(status(has_failed, is_found))
}

impl Flags {
    fn bounds(&self) -> Result<Bounds> {
        let mut bounds = Bounds::default();
        (bounds.since, bounds.until, bounds.zone) = (self.since, self.until, self.report.zone());
        ensure!(
            self.since.zip(self.until).is_none_or(|(since, until)| since <= until),
            "--since is after --until"
        );
        Ok(bounds)
    }

    fn fields(&self) -> Option<Arc<Fields>> {
        let is_any = !self.fields.is_empty() || !self.skipped_fields.is_empty();
        is_any.then(|| Arc::new(Fields::new(&self.fields, &self.skipped_fields)))
    }
}

/// Says whether a misspelt name may have hidden hits.
fn tell_of_unseen(fields: &Fields) -> bool {
    if let count @ 1.. = fields.fieldless() {
        output::warn(format_args!(
            "--field left out records that have a hit and no fields: {}; a table needs a header, and JSON one line for each record",
            HumanCount(count)
        ));
    }
    for name in fields.unseen_skipped() {
        output::warn(format_args!("--skip-field {name} has no effect, since no record has such a field"));
    }
    let advice =
        "check its spelling, and give a field within an object by its whole path, as dns.question.name";
    for name in fields.unseen_wanted() {
        output::note(format_args!("tamis: --field {name}: no record has such a field; {advice}"));
    }
    fields.unseen_wanted().next().is_some()
}

fn note_statistics(totals: &Totals, indicators: u64, opening: Duration, time: Duration) {
    let (Totals { sources, bytes, records, records_found, threads, .. }, seconds) =
        (*totals, time.as_secs_f64());
    let statistics = [
        ("indicators", format!("{}, opened in {:.3} s", HumanCount(indicators), opening.as_secs_f64())),
        ("logs", format!("{}, {}", HumanCount(sources), HumanBytes(bytes))),
        ("lines", format!("{} scanned, {} found", HumanCount(records), HumanCount(records_found))),
        ("time", format!("{seconds:.3} s, {:.0} MB/s", bytes as f64 / 1e6 / seconds)),
        ("threads", threads.to_string()),
        ("code path", CodePath::current().to_string()),
    ];
    statistics.iter().for_each(|(name, value)| output::note(format_args!("{name}: {value}")));
}

enum Source<'a> {
    Scan(&'a Search, &'a [PathBuf]),
    Hunt(Hunt<'a>),
    Live(&'a Live),
}

impl Source<'_> {
    fn search(
        self,
        sink: &mut impl Sink,
        report: &mut Option<ReportFile>,
        on_fault: impl FnMut(input::Error),
    ) -> io::Result<Totals> {
        match report {
            Some(report) => self.run(&mut report.reporter.beside(sink), on_fault),
            None => self.run(sink, on_fault),
        }
    }

    fn run(self, sink: &mut impl Sink, on_fault: impl FnMut(input::Error)) -> io::Result<Totals> {
        match self {
            Self::Scan(search, logs) => search.run(logs, sink, on_fault),
            Self::Hunt(hunt) => hunt.run(sink, on_fault),
            Self::Live(live) => live.run(sink, on_fault),
        }
    }
}
