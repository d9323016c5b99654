//! `lab scan`: the scanner beside grepcidr, ripgrep, matchy and Vectorscan, on one list and one log.

mod formats;
mod hostile;
mod log;
mod plants;
pub(crate) mod threats;
mod workloads;

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use rand::prelude::*;
use tamis::prelude::*;
use tamis_lists::{List, Matcher};

use crate::measure::{self, RUNS, Usage};
use crate::report::{self, Target};
use threats::Threats;

/// Scan a generated log beside other tools, which must be on PATH. Vectorscan needs its headers and a C compiler
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Indicators in the list
    #[arg(long, default_value_t = 1_000_000)]
    indicators: usize,

    /// Size of the log
    #[arg(long, default_value_t = 300)]
    megabytes: usize,

    /// The tools to run beside Tamis
    #[arg(long, value_delimiter = ',', num_args = 0.., default_value = "grepcidr,rg,matchy,vectorscan")]
    peers: Vec<Peer>,

    /// Only write the list and the log under target/lab, where later runs find them
    #[arg(long)]
    generate: bool,

    /// Only time lines that are made to be slow
    #[arg(long)]
    hostile: bool,

    /// Only time compressed logs, small files, logs that are full of hits, and other formats of evidence
    #[arg(long)]
    workloads: bool,

    /// Another build of `tamis` to take turns with, such as the last release
    #[arg(long, value_name = "PROGRAM")]
    against: Option<PathBuf>,

    /// The build of `tamis` to measure [default: this source's]
    #[arg(long, value_name = "PROGRAM")]
    tamis: Option<PathBuf>,

    /// Only decode this file with its format's own crate, as the peer of `--workloads`
    #[arg(long, value_name = "FILE", hide = true)]
    decode: Option<PathBuf>,

    /// Draw the speeds in this SVG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Peer {
    Grepcidr,
    Rg,
    Matchy,
    Vectorscan,
}

pub(crate) struct Files {
    pub(crate) list: PathBuf,
    addresses: PathBuf,
    pub(crate) log: PathBuf,
    pub(crate) compiled: PathBuf,
    pub(crate) output: PathBuf,
}

impl Files {
    /// Those of a list and a log of these sizes, which are generated if they are not there.
    pub(crate) fn generated(indicators: usize, megabytes: usize) -> Result<Self> {
        let files = Self::new(indicators, megabytes)?;
        if !files.log.exists() {
            // In a process of its own, since the tools would inherit this one's peak of memory.
            let status = Command::new(std::env::current_exe()?)
                .args([
                    "scan",
                    "--generate",
                    &format!("--indicators={indicators}"),
                    &format!("--megabytes={megabytes}"),
                ])
                .status()?;
            ensure!(status.success(), "cannot generate the list and the log");
        }
        Ok(files)
    }

    fn new(indicators: usize, megabytes: usize) -> Result<Self> {
        let name = format!("../lab/scan-{indicators}-{megabytes}");
        let folder = std::env::current_exe()?.with_file_name(name);
        std::fs::create_dir_all(&folder)?;
        let [list, addresses, log, compiled, output] =
            ["list.txt", "addresses.txt", "mixed.log", "list.tamis", "output"].map(|name| folder.join(name));
        Ok(Self { list, addresses, log, compiled, output })
    }

    fn generate(&self, arguments: &Arguments) -> Result<()> {
        let write = |path: &Path, write: &mut dyn FnMut(&mut BufWriter<File>) -> Result<()>| {
            let mut output = BufWriter::new(File::create(&self.output)?);
            write(&mut output)?;
            output.flush()?;
            anyhow::Ok(std::fs::rename(&self.output, path)?)
        };
        let mut random = StdRng::seed_from_u64(1);
        let threats = Threats::generate(arguments.indicators, &mut random)?;
        write(&self.list, &mut |output| threats.write_all(output))?;
        write(&self.addresses, &mut |output| threats.write_addresses(output))?;
        write(&self.log, &mut |output| {
            log::write(output, arguments.megabytes * 1_000_000, &threats, &mut random)
        })
    }
}

/// One tool's run over the log.
struct Scan {
    tool: &'static str,
    usage: Usage,
    hits_found: usize,
    false_lines: usize,
}

impl Scan {
    fn run(tool: &'static str, command: &mut Command, files: &Files) -> Result<Self> {
        let usage = measure::command(command.arg(&files.log), &files.output, 1)?;
        let (mut hits_found, mut false_lines) = (0, 0);
        let mut count =
            |line: &str| if line.ends_with(plants::HIT_TAG) { hits_found += 1 } else { false_lines += 1 };
        let mut printed = BufReader::new(File::open(&files.output)?).lines().map_while(Result::ok);
        if tool == "matchy" {
            // It prints matches and not lines, in order, so the log is read along with them.
            let matched =
                |line: String| Some(line.split_once("\"matched_text\":\"")?.1.split_once('"')?.0.to_owned());
            let mut matches = printed.filter_map(matched).peekable();
            for line in BufReader::new(File::open(&files.log)?).lines().map_while(Result::ok) {
                if std::iter::from_fn(|| matches.next_if(|text| line.contains(text))).count() > 0 {
                    count(&line);
                }
            }
        } else {
            printed.by_ref().for_each(|line| count(&line));
        }
        Ok(Self { tool, usage, hits_found, false_lines })
    }
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    if arguments.hostile {
        return hostile::run();
    }
    if let Some(path) = &arguments.decode {
        return formats::decode(path);
    }
    if arguments.generate {
        return Files::new(arguments.indicators, arguments.megabytes)?.generate(arguments);
    }
    let files = Files::generated(arguments.indicators, arguments.megabytes)?;
    let tamis = arguments.tamis.clone().map_or_else(measure::tamis_binary, Ok)?;
    let has = |peer| arguments.peers.contains(&peer);
    let build = |program: &Path, output: &Path| {
        measure::command(
            Command::new(program).arg("build").arg(&files.list).arg("-o").arg(output),
            &files.output,
            1,
        )
    };
    let ours = |tool, list: &Path, threads| {
        Scan::run(tool, Command::new(&tamis).args(["scan", "-j", threads, "-f"]).arg(list), &files)
    };

    let database = files.compiled.with_extension("mxy");
    let mut builds = vec![("tamis", build(&tamis, &files.compiled)?, &files.compiled)];
    if arguments.workloads {
        return workloads::run(&files, &tamis, arguments.against.as_deref());
    }
    // An older build may not open what this one compiles.
    let of_other = files.compiled.with_file_name("other.tamis");
    arguments.against.iter().try_for_each(|other| build(other, &of_other).map(drop))?;
    let round = || {
        // A virtual machine gives idle memory back to its host, and whoever runs first would pay to get it again.
        ours("warming up", &files.compiled, "1")?;
        let mut scans = vec![
            ours("tamis, 1 thread", &files.compiled, "1")?,
            ours("tamis, 2 threads", &files.compiled, "2")?,
        ];
        let mut portable = Command::new(&tamis);
        portable.env("TAMIS_CPU", "portable").args(["scan", "-j1", "-f"]).arg(&files.compiled);
        scans.push(Scan::run("tamis, 1 thread, portable", &mut portable, &files)?);
        if has(Peer::Grepcidr) {
            scans.push(Scan::run(
                "grepcidr",
                Command::new("grepcidr").arg("-f").arg(&files.addresses),
                &files,
            )?);
        }
        if let Some(other) = &arguments.against {
            let mut command = Command::new(other);
            scans.push(Scan::run(
                "the other build, 1 thread",
                command.args(["scan", "-j1", "-f"]).arg(&of_other),
                &files,
            )?);
        }
        anyhow::Ok(scans)
    };
    // The tools take turns, so that a slow spell of the machine falls on all of them.
    let mut scans = round()?;
    for _ in 1..if arguments.megabytes > 1000 { 2 } else { RUNS } {
        for (best, scan) in scans.iter_mut().zip(round()?) {
            best.usage = best.usage.best(scan.usage);
        }
    }
    scans.insert(2, ours("tamis, 1 thread, raw list", &files.list, "1")?);
    if has(Peer::Rg) {
        scans.push(Scan::run("rg -Ff", Command::new("rg").args(["-j1", "-Ff"]).arg(&files.list), &files)?);
    }
    if has(Peer::Matchy) {
        builds.push(("matchy", build(Path::new("matchy"), &database)?, &database));
        scans.push(Scan::run(
            "matchy",
            Command::new("matchy").args(["match", "-j1"]).arg(&database),
            &files,
        )?);
    }
    let (program, literals) =
        (files.compiled.with_file_name("vectorscan"), files.compiled.with_extension("hs"));
    if has(Peer::Vectorscan) {
        measure::compile(&mut Command::new("cc"), "scan/vectorscan.c", &["-lhs"], &program)?;
        builds.push(("Vectorscan", build(&program, &literals)?, &literals));
        scans.push(Scan::run("Vectorscan", Command::new(&program).arg("scan").arg(&literals), &files)?);
    }
    print_results(arguments, &files, &scans, &builds)
}

fn print_results(
    arguments: &Arguments,
    files: &Files,
    scans: &[Scan],
    builds: &[(&str, Usage, &PathBuf)],
) -> Result<()> {
    let megabytes = |path: &Path| path.metadata().map_or(f64::NAN, |file| file.len() as f64 / 1e6);
    let (log_size, list_size, compiled_size) =
        (megabytes(&files.log), megabytes(&files.list), megabytes(&files.compiled));
    let (one_thread, two_threads) = (scans[0].usage, scans[1].usage);
    let rows = scans.iter().map(|Scan { tool, usage, hits_found, false_lines }| {
        [
            tool.to_string(),
            format!("{:.2}", usage.cpu_seconds),
            format!("{:.1}", usage.cpu_seconds / one_thread.cpu_seconds),
            format!("{:.0}", log_size / usage.wall_seconds),
            format!("{}", usage.peak_bytes / 1_000_000),
            format!("{hits_found} of {}", log::PLANTED),
            false_lines.to_string(),
        ]
    });
    let title = format!(
        "{} indicators, {log_size:.0} MB of log, code path {}",
        arguments.indicators,
        tamis::CodePath::current()
    );
    report::table(
        &title,
        &["tool", "CPU s", "over ours", "MB/s", "peak MB", "hits found", "false lines"],
        rows,
    );
    if let Some(path) = &arguments.plot {
        let speeds: Vec<_> =
            scans.iter().map(|scan| (scan.tool.into(), log_size / scan.usage.wall_seconds)).collect();
        let title = format!("MB of log a second, with {} indicators", arguments.indicators);
        crate::plot::bars(path, &title, &speeds, |tool| tool.starts_with("tamis"))?;
    }
    let rows = builds.iter().map(|(tool, usage, file)| {
        [
            tool.to_string(),
            format!("{:.2}", usage.wall_seconds),
            format!("{}", usage.peak_bytes / 1_000_000),
            format!("{:.1}", megabytes(file)),
        ]
    });
    report::table(
        &format!("Compiling {list_size:.1} MB of text"),
        &["tool", "s", "peak MB", "file MB"],
        rows,
    );

    let reading = measure::seconds(|| {
        std::io::copy(
            &mut BufReader::with_capacity(128 << 10, File::open(&files.compiled)?),
            &mut std::io::sink(),
        )
    });
    let opening = measure::seconds(|| List::load(&files.compiled).map(|list| Matcher::new().add(list)));
    let mut results = vec![
        ("two threads over one", one_thread.wall_seconds / two_threads.wall_seconds, Target::AtLeast(1.7)),
        (
            "MB of memory beyond the list",
            two_threads.peak_bytes as f64 / 1e6 - compiled_size,
            Target::AtMost(64.0),
        ),
        ("file over the list's text", compiled_size / list_size, Target::AtMost(1.3)),
        ("opening over reading the file", opening / reading, Target::AtMost(3.0)),
    ];
    if let Some(grepcidr) = scans.iter().find(|scan| scan.tool == "grepcidr") {
        results.insert(
            0,
            (
                "grepcidr's CPU time over ours",
                grepcidr.usage.cpu_seconds / one_thread.cpu_seconds,
                Target::AtLeast(16.0),
            ),
        );
    }
    if let [(_, ours, _), ("matchy", matchy, _), ..] = builds {
        results.push((
            "compiling time over matchy's",
            ours.wall_seconds / matchy.wall_seconds,
            Target::AtMost(1.0),
        ));
    }
    report::targets(&results);
    Ok(())
}
