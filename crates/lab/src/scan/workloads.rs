//! Logs as users have them: compressed, in many small files, or with a hit on most lines.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;

use super::Files;
use crate::{measure, report};

const BYTES: u64 = 100_000_000;
const SMALL_FILE: usize = 4 << 10;

fn write_inputs(files: &Files, folder: &Path) -> Result<()> {
    let create = |name: &str| File::create(folder.join(name)).map(BufWriter::new);
    let (mut plain, mut dense) = (create("plain.log")?, create("dense.log")?);
    let mut packed = GzEncoder::new(create("packed.log.gz")?, Compression::default());
    let addresses = fs::read_to_string(&files.addresses)?;
    let mut listed = addresses.lines().filter(|line| !line.contains(['/', '-', ':'])).cycle();
    fs::create_dir(folder.join("small"))?;
    let (mut small, mut count) = (Vec::new(), 0);
    for (line, number) in BufReader::new(File::open(&files.log)?.take(BYTES)).split(b'\n').zip(0..) {
        let line = [line?, vec![b'\n']].concat();
        if number % 10 != 0 {
            write!(dense, "{} ", listed.next().unwrap_or_default())?;
        }
        for output in [&mut plain as &mut dyn Write, &mut dense, &mut packed, &mut small] {
            output.write_all(&line)?;
        }
        if small.len() >= SMALL_FILE {
            count += 1;
            fs::write(folder.join(format!("small/{count}")), std::mem::take(&mut small))?;
        }
    }
    [plain, dense, packed.finish()?].iter_mut().try_for_each(Write::flush)?;
    Ok(())
}

pub(super) fn run(files: &Files, tamis: &Path, other: Option<&Path>) -> Result<()> {
    let folder = tempfile::tempdir()?;
    write_inputs(files, folder.path())?;
    let mut rows = Vec::new();
    for (name, ours, theirs) in [
        ("one plain file", "plain.log", "grepcidr -f \"$0\" plain.log"),
        ("gzip", "packed.log.gz", "gzip -dc packed.log.gz | grepcidr -f \"$0\""),
        ("files of 4 KiB", "small", "grepcidr -f \"$0\" small/*"),
        ("a listed address on 9 lines in 10", "dense.log", "grepcidr -f \"$0\" dense.log"),
        ("the same, with -c", "-c dense.log", "grepcidr -c -f \"$0\" dense.log"),
    ] {
        let (mut scan, mut peer) = (Command::new(tamis), Command::new("sh"));
        scan.args(["scan", "-j1", "-f"]).arg(&files.compiled).args(ours.split(' ')).current_dir(&folder);
        peer.args(["-c", theirs]).arg(&files.addresses).current_dir(&folder);
        let best = measure::in_turns([scan, peer], &files.output, 3)?.map(|usage| usage.cpu_seconds);
        rows.push([
            name.into(),
            format!("{:.2}", best[0]),
            format!("{:.2}", best[1]),
            format!("{:.1}", best[1] / best[0]),
        ]);
    }
    report::table("100 MB of the log, on one thread", &["as", "our CPU s", "grepcidr's", "over ours"], rows);

    let scan = |program: &Path, threads, list: &Path, log| {
        let mut scan = Command::new(program);
        scan.args(["scan", "-j", threads, "-f"]).arg(list).arg(log).current_dir(&folder);
        scan
    };
    let gzip = ["1", "2"].map(|threads| scan(tamis, threads, &files.compiled, "packed.log.gz"));
    let raw = other.map(|other| [other, tamis].map(|program| scan(program, "2", &files.list, "small/1")));
    let mut rows = Vec::new();
    for (name, pair) in
        [("gzip: one thread, and two", Some(gzip)), ("a raw list: the other build, and ours", raw)]
    {
        let Some(pair) = pair else { continue };
        let [first, second] = measure::in_turns(pair, &files.output, 5)?.map(|usage| usage.wall_seconds);
        rows.push([
            name.into(),
            format!("{first:.2}"),
            format!("{second:.2}"),
            format!("{:.2}", first / second),
        ]);
    }
    report::table("By the clock", &["what", "first, s", "second, s", "first over second"], rows);
    super::formats::run(files, tamis, folder.path(), &folder.path().join("plain.log"))
}
