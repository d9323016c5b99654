//! `tamis scan`: prints the lines of logs that hold a listed indicator.

mod bytes;
mod collect;
mod feed;
mod logs;
mod pipeline;
mod render;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::{ArgAction, ArgGroup, ColorChoice};
use indicatif::{HumanBytes, HumanCount};
use tamis::CodePath;

use crate::lists::ListArguments;
use crate::{Status, input, output};
use collect::{Collector, Totals};
use feed::Feeder;

/// Print the lines of logs that hold a listed indicator, or find byte signatures in files
#[derive(clap::Args)]
#[command(mut_arg("lists", |list| list.required(false).required_unless_present("signatures")))]
#[command(disable_help_flag = true, group = ArgGroup::new("report").multiple(true), after_help = "\
Exit status: 0 if a line was found, 1 if none was, 2 on an error.

Examples:
  tamis scan -f blocklist.txt access.log
  tamis scan -f threats.tamis --allow ours.txt --summary /var/log
  tamis scan --signatures local.rules --signatures main.ndb uploads/
  tail -f dns.log | tamis scan -f threats.tamis --json")]
pub(crate) struct Arguments {
    #[command(flatten)]
    lists: ListArguments,

    /// Find the byte strings of this file, and print OFFSET:NAME for each match; may be repeated
    ///
    /// A line is text, hex:4d5a90, a ClamAV .ndb signature, or a Snort or Suricata rule.
    #[arg(long, value_name = "FILE", conflicts_with = "invert_match")]
    signatures: Vec<PathBuf>,

    /// Files or folders, compressed or not [default: standard input]
    #[arg(value_name = "LOG")]
    logs: Vec<PathBuf>,

    /// Print how many lines of each log were found
    #[arg(short, long, group = "report")]
    count: bool,

    /// Print the names of the logs in which a line was found
    #[arg(short = 'l', long, group = "report")]
    files_with_matches: bool,

    /// Put its number before each line
    #[arg(short = 'n', long)]
    line_number: bool,

    /// Print only the parts that match, each on its own line
    #[arg(short, long, group = "report")]
    only_matching: bool,

    /// Find the lines that hold no listed indicator
    #[arg(short = 'v', long)]
    invert_match: bool,

    /// Print nothing, and stop at the first line found
    #[arg(short, long)]
    quiet: bool,

    /// Put its log's name before each line [default with several logs]
    #[arg(short = 'H', long, overrides_with = "no_filename")]
    with_filename: bool,

    /// Never put a log's name before a line
    #[arg(short = 'h', long, overrides_with = "with_filename")]
    no_filename: bool,

    /// When to colour matches
    #[arg(long, alias = "colour", value_name = "WHEN", default_value = "auto", num_args = 0..=1,
          require_equals = true, default_missing_value = "auto")]
    color: ColorChoice,

    /// Threads to scan with [default: all cores]
    #[arg(short = 'j', long, value_name = "THREADS", value_parser = clap::value_parser!(u16).range(0..=1024))]
    threads: Option<u16>,

    /// Report the amounts scanned and the speed on standard error
    #[arg(long)]
    stats: bool,

    /// Print the number of hits for each indicator, most first, and not the lines
    #[arg(long, conflicts_with_all = ["report", "invert_match"])]
    summary: bool,

    /// Print JSON Lines
    #[arg(long)]
    json: bool,

    /// Print help
    #[arg(long, action = ArgAction::Help)]
    help: Option<bool>,
}

/// Turns ripgrep's `--color always` into grep's `--color=always`. A bare `--color`, as grep has
/// it, must not take the log after it for its value.
pub(crate) fn with_color_joined(arguments: impl Iterator<Item = OsString>) -> impl Iterator<Item = OsString> {
    let mut arguments = arguments.peekable();
    std::iter::from_fn(move || {
        let argument = arguments.next()?;
        let when = arguments.next_if(|next| {
            argument == "--color" && matches!(next.to_str(), Some("always" | "never" | "auto"))
        });
        Some(when.map_or(argument, |when| format!("--color={}", when.display()).into()))
    })
}

/// What is printed. As in grep, the flag that prints least wins.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Report {
    Nothing,
    Names,
    Counts,
    Summary,
    Matches,
    Lines,
}

#[derive(Clone, Copy)]
struct Settings {
    report: Report,
    is_inverted: bool,
    is_json: bool,
    has_names: bool,
    has_line_numbers: bool,
    has_color: bool,
    is_terminal: bool,
}

impl Settings {
    fn new(arguments: &Arguments) -> Self {
        let report = [
            (arguments.quiet, Report::Nothing),
            (arguments.files_with_matches, Report::Names),
            (arguments.count, Report::Counts),
            (arguments.summary, Report::Summary),
            (arguments.only_matching && !arguments.json, Report::Matches),
        ];
        let is_terminal = io::stdout().is_terminal();
        let has_several = arguments.logs.len() > 1 || arguments.logs.iter().any(|log| log.is_dir());
        Self {
            report: report
                .into_iter()
                .find(|&(is_asked, _)| is_asked)
                .map_or(Report::Lines, |(_, report)| report),
            is_inverted: arguments.invert_match,
            is_json: arguments.json,
            has_names: arguments.with_filename || (has_several && !arguments.no_filename),
            has_line_numbers: arguments.line_number || arguments.json,
            has_color: match arguments.color {
                ColorChoice::Always => true,
                ColorChoice::Never => false,
                ColorChoice::Auto => {
                    is_terminal && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
                }
            },
            is_terminal,
        }
    }
}

pub(crate) fn run(arguments: &Arguments) -> Result<Status> {
    let logs = input::or_standard_input(&arguments.logs);
    if arguments.signatures.is_empty() {
        return scan_lines(arguments, &logs);
    }
    if arguments.lists.is_empty() {
        return bytes::run(arguments, &logs);
    }
    ensure!(
        logs.iter()
            .all(|log| !input::is_standard_input(log) && (log.is_file() || log.is_dir() || !log.exists())),
        "lists and signatures each read the input, and a pipe can be read only once; name a file"
    );
    ensure!(
        !arguments.count && !arguments.files_with_matches,
        "-c and -l would answer twice for each file; give -f and --signatures in separate runs"
    );
    let statuses = [scan_lines(arguments, &logs)?, bytes::run(arguments, &logs)?];
    Ok(if statuses.contains(&Status::Trouble) {
        Status::Trouble
    } else {
        statuses.contains(&Status::Yes).into()
    })
}

fn scan_lines(arguments: &Arguments, logs: &[PathBuf]) -> Result<Status> {
    let started = Instant::now();
    let (matcher, indicators) = arguments.lists.open(logs.iter().any(|log| input::is_standard_input(log)))?;
    let (matcher, opening) = (Arc::new(matcher), started.elapsed());

    let settings = Settings::new(arguments);
    let feeder = Feeder::new(logs, settings.has_line_numbers || arguments.stats);
    let collector = Collector::new(settings, feeder.progress().clone());
    let threads = arguments.threads.map(usize::from).and_then(NonZero::new);
    let threads = threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZero::get);
    let totals = pipeline::run(Arc::clone(&matcher), settings, feeder, collector, threads)?;

    if arguments.stats {
        let seconds = started.elapsed().as_secs_f64();
        let Totals { logs, bytes, lines, lines_found, .. } = totals;
        let statistics = [
            ("indicators", format!("{}, opened in {:.3} s", HumanCount(indicators), opening.as_secs_f64())),
            ("logs", format!("{}, {}", HumanCount(logs), HumanBytes(bytes))),
            ("lines", format!("{} scanned, {} found", HumanCount(lines), HumanCount(lines_found))),
            ("time", format!("{seconds:.3} s, {:.0} MB/s", bytes as f64 / 1e6 / seconds)),
            ("threads", threads.to_string()),
            ("code path", CodePath::current().to_string()),
        ];
        statistics.iter().for_each(|(name, value)| output::note(format_args!("{name}: {value}")));
        arguments.lists.note_confirmations(&matcher);
    }
    Ok(if totals.has_failed { Status::Trouble } else { arguments.lists.status(totals.lines_found > 0) })
}
