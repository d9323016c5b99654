//! Takes the results of chunks in input order, prints them, and keeps the totals.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::atomic::Ordering;

use anyhow::Result;
use indicatif::ProgressBar;
use serde_json::json;

use super::feed::{Log, Piece};
use super::render::{Rendered, Tally, write_json};
use super::{Report, Settings};
use crate::output;

#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    pub(super) logs: u64,
    pub(super) bytes: u64,
    pub(super) lines: u64,
    pub(super) lines_found: u64,
    pub(super) has_failed: bool,
}

pub(super) struct Collector {
    settings: Settings,
    progress: ProgressBar,
    totals: Totals,
    found_in_log: u64,
    tallies: HashMap<String, Tally>,
    /// Whether the reader has left, so that only the exit status is still wanted.
    is_unread: bool,
}

impl Collector {
    pub(super) fn new(settings: Settings, progress: ProgressBar) -> Self {
        Self {
            settings,
            progress,
            totals: Totals::default(),
            found_in_log: 0,
            tallies: HashMap::new(),
            is_unread: false,
        }
    }

    pub(super) fn collect(&mut self, piece: Piece, rendered: Rendered) -> Result<()> {
        match piece {
            Piece::Lines(lines) => {
                self.totals.bytes += lines.length as u64;
                self.totals.lines += lines.count;
                self.totals.lines_found += rendered.lines_found;
                self.found_in_log += rendered.lines_found;
                for (indicator, tally) in rendered.tallies {
                    let count = tally.count;
                    self.tallies.entry(indicator).and_modify(|total| total.count += count).or_insert(tally);
                }
                let names_log = self.settings.report == Report::Names && self.found_in_log > 0;
                if names_log && !lines.log.is_settled.swap(true, Ordering::Relaxed) {
                    self.print_log(&lines.log)?;
                }
                self.print(&rendered.bytes)
            }
            Piece::End(log) => self.end(&log),
            // Had one thread been reading, it would not have come so far.
            Piece::Failure(Some(log), _) if log.is_settled.load(Ordering::Relaxed) => self.end(&log),
            Piece::Failure(log, error) => {
                self.totals.has_failed = true;
                self.progress.suspend(|| output::note(format_args!("tamis: {error:#}")));
                log.map_or(Ok(()), |log| self.end(&log))
            }
        }
    }

    /// Whether nothing more need be read.
    pub(super) fn has_answer(&self) -> bool {
        (self.settings.report == Report::Nothing || self.is_unread) && self.totals.lines_found > 0
    }

    fn end(&mut self, log: &Log) -> Result<()> {
        if self.settings.report == Report::Counts {
            self.print_log(log)?;
        }
        self.totals.logs += 1;
        self.found_in_log = 0;
        Ok(())
    }

    fn print_log(&mut self, log: &Log) -> Result<()> {
        self.print(&self.settings.line_of_file(&log.name, self.found_in_log))
    }

    fn print(&mut self, bytes: &[u8]) -> Result<()> {
        let write = || io::stdout().write_all(bytes).and_then(|()| io::stdout().flush());
        let written = match bytes {
            [] => return Ok(()),
            _ if self.settings.is_terminal => self.progress.suspend(write),
            _ => write(),
        };
        self.is_unread = written.as_ref().is_err_and(output::is_closed_pipe);
        if self.is_unread { Ok(()) } else { Ok(written?) }
    }

    pub(super) fn finish(mut self) -> Result<Totals> {
        self.progress.finish_and_clear();
        let mut tallies: Vec<_> = self.tallies.drain().collect();
        tallies
            .sort_unstable_by(|(a, of_a), (b, of_b)| (Reverse(of_a.count), a).cmp(&(Reverse(of_b.count), b)));
        let mut bytes = Vec::new();
        for (indicator, Tally { r#type, count, lists, is_possible }) in tallies {
            if self.settings.is_json {
                write_json(
                    &mut bytes,
                    &json!({ "indicator": indicator, "type": r#type, "count": count, "lists": lists, "possible": is_possible }),
                );
            } else {
                let mark = if is_possible { "\tpossible" } else { "" };
                self.settings.write(
                    &mut bytes,
                    format!("{count}\t{indicator}\t{type}\t{}{mark}", lists.join(",")).as_bytes(),
                );
                bytes.push(b'\n');
            }
        }
        self.print(&bytes)?;
        Ok(self.totals)
    }
}

impl Settings {
    /// The line of `-l` or `-c`.
    pub(super) fn line_of_file(self, name: &str, count: u64) -> Vec<u8> {
        let mut bytes = Vec::new();
        match (self.report, self.is_json) {
            (Report::Names, true) => write_json(&mut bytes, &json!({ "file": name })),
            (Report::Names, false) => self.write_name(&mut bytes, name, b'\n'),
            (_, true) => write_json(&mut bytes, &json!({ "file": name, "count": count })),
            (_, false) => {
                if self.has_names {
                    self.write_name(&mut bytes, name, b':');
                }
                bytes.extend(format!("{count}\n").as_bytes());
            }
        }
        bytes
    }
}
