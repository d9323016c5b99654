//! `tamis scan --signatures`: files as bytes, in which a match may span lines.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io::{ErrorKind, Read, Write};
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use indicatif::{HumanBytes, HumanCount, ProgressBar};
use serde_json::json;
use tamis_net::signature::{Match, Signatures, Stream};

use super::logs::Logs;
use super::render::{MATCH_COLOR, write_json};
use super::{Arguments, Report, Settings};
use crate::output::{self, Output};
use crate::{Status, input};

const READ_SIZE: usize = 64 << 10;

pub(super) fn run(arguments: &Arguments, files: &[PathBuf]) -> Result<Status> {
    let started = Instant::now();
    let input_is_standard = files.iter().any(|file| input::is_standard_input(file));
    let signatures = crate::signatures::open(&arguments.signatures, input_is_standard)?;
    let opening = started.elapsed().as_secs_f64();

    let logs = Logs::new(files);
    let mut search = Search {
        signatures: &signatures,
        settings: Settings::new(arguments),
        progress: logs.progress.clone(),
        output: Output::patient(),
        tallies: HashMap::new(),
        bytes: 0,
        matches: 0,
    };
    let mut has_failed = false;
    for log in logs {
        let fault = match log {
            Ok((name, bytes)) => search.file(&name, bytes)?,
            Err(error) => Some(error),
        };
        if let Some(fault) = fault {
            search.progress.suspend(|| output::fail(&fault));
            has_failed = true;
        }
        if (search.settings.report == Report::Nothing || search.output.is_unread()) && search.matches > 0 {
            break;
        }
    }
    search.finish()?;

    if arguments.stats {
        let (count, size) = (signatures.len() as u64, signatures.size_in_bytes() as u64);
        let (bytes, seconds) = (search.bytes, started.elapsed().as_secs_f64());
        output::note(format!(
            "signatures: {} in {}, opened in {opening:.3} s",
            HumanCount(count),
            HumanBytes(size)
        ));
        output::note(format!("files: {}, {} matches", HumanBytes(bytes), HumanCount(search.matches)));
        output::note(format!("time: {seconds:.3} s, {:.0} MB/s", bytes as f64 / 1e6 / seconds));
    }
    Ok(if has_failed { Status::Trouble } else { (search.matches > 0).into() })
}

struct Search<'a> {
    signatures: &'a Signatures,
    settings: Settings,
    progress: ProgressBar,
    output: Output,
    /// Matches by the signature's name, for `--summary`.
    tallies: HashMap<String, u64>,
    bytes: u64,
    matches: u64,
}

impl Search<'_> {
    /// Returns the fault of the file, if it has one. The outer error is the output's.
    fn file(&mut self, name: &str, mut input: input::Stream) -> Result<Option<anyhow::Error>> {
        let (mut stream, mut buffer, mut lines) = (Stream::new(), vec![0; READ_SIZE], Lines::default());
        let (before, needs_only_one) =
            (self.matches, matches!(self.settings.report, Report::Nothing | Report::Names));
        let fault = loop {
            let piece = match input.read(&mut buffer) {
                Ok(0) => break None,
                Ok(count) => &buffer[..count],
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) => {
                    break Some(
                        anyhow::Error::new(error).context(format!("{name}: cannot be read to its end")),
                    );
                }
            };
            if self.settings.has_line_numbers {
                lines.note(stream.held(), piece);
            }
            let mut text = Vec::new();
            for found in stream.feed(self.signatures, piece) {
                self.render(&mut text, name, lines.number_at(found.start), found);
            }
            self.bytes += piece.len() as u64;
            self.print(&text)?;
            if (needs_only_one || self.output.is_unread()) && self.matches > before {
                break None;
            }
        };
        let count = self.matches - before;
        if self.settings.report == Report::Counts || (self.settings.report == Report::Names && count > 0) {
            self.print(&self.settings.line_of_file(name, count))?;
        }
        Ok(fault)
    }

    fn render(&mut self, text: &mut Vec<u8>, file: &str, line: u64, found: Match<'_>) {
        self.matches += 1;
        let settings = self.settings;
        match settings.report {
            Report::Nothing | Report::Names | Report::Counts => {}
            Report::Summary => *self.tallies.entry(found.name.into()).or_default() += 1,
            _ if settings.is_json => {
                let object = json!({
                    "file": file,
                    "line": line,
                    "offset": found.start,
                    "length": found.bytes.len(),
                    "signature": found.name,
                });
                write_json(text, &object);
            }
            report => {
                if settings.has_names {
                    settings.write_name(text, file, b':');
                }
                if settings.has_line_numbers {
                    text.extend(format!("{line}:").as_bytes());
                }
                if report == Report::Matches {
                    settings.paint(text, MATCH_COLOR, &output::escape_controls(found.bytes));
                } else {
                    text.extend(format!("{}:", found.start).as_bytes());
                    settings.paint(text, MATCH_COLOR, found.name.as_bytes());
                }
                text.push(b'\n');
            }
        }
    }

    fn print(&mut self, text: &[u8]) -> Result<()> {
        if !text.is_empty() {
            self.progress.suspend(|| self.output.write_all(text).and_then(|()| self.output.flush()))?;
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        self.progress.finish_and_clear();
        let mut tallies: Vec<_> = self.tallies.drain().map(|(name, count)| (Reverse(count), name)).collect();
        tallies.sort_unstable();
        for (Reverse(count), name) in tallies {
            if self.settings.is_json {
                self.output.json(&json!({ "signature": name, "count": count }))?;
            } else {
                self.output.input_line(format!("{count}\t{name}").as_bytes())?;
            }
        }
        Ok(self.output.flush()?)
    }
}

/// Where lines end in the part of a file that a match can still start in.
#[derive(Default)]
struct Lines {
    earlier: u64,
    ends: Vec<u64>,
}

impl Lines {
    /// Takes note of `piece`, which follows the `held` bytes at `offset`.
    fn note(&mut self, (offset, held): (u64, &[u8]), piece: &[u8]) {
        let passed = self.ends.partition_point(|&end| end < offset);
        self.earlier += self.ends.drain(..passed).len() as u64;
        self.ends.extend(memchr::memchr_iter(b'\n', piece).map(|at| offset + (held.len() + at) as u64));
    }

    fn number_at(&self, offset: u64) -> u64 {
        1 + self.earlier + self.ends.partition_point(|&end| end < offset) as u64
    }
}
