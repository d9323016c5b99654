//! `lab sync`: the bytes that each method of reconciliation sends.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use rand::prelude::*;
use tamis::sync::{Client, CountingDifference, Iblt, Protocol, Server};
use tamis::{Hasher, Seed};

use crate::measure;
use crate::report::{self, Target};

/// `tamis sync` beside rsync, the fixed IBLT, counting filters and Graphene
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Lines in each file
    #[arg(long, default_value_t = 1_000_000)]
    lines: usize,
}

/// Two sets of lines of which `difference` differ, half on each side.
struct Pair<'a> {
    ours: &'a [String],
    theirs: &'a [String],
    only_here: &'a [String],
    only_there: &'a [String],
}

impl<'a> Pair<'a> {
    fn new(all: &'a [String], lines: usize, difference: usize) -> Self {
        let (here, there) = (difference / 2, difference.div_ceil(2));
        let (only_here, only_there) = (&all[..here], &all[lines..lines + there]);
        Self { ours: &all[..lines], theirs: &all[here..lines + there], only_here, only_there }
    }

    fn difference(&self) -> usize {
        self.only_here.len() + self.only_there.len()
    }

    /// The bytes of the lines that must be sent by any method.
    fn needed(&self) -> usize {
        self.only_there.iter().map(|line| line.len() + 1).sum()
    }

    fn write(&self, folder: &Path) -> Result<()> {
        for (name, lines) in [("ours", self.ours), ("theirs", self.theirs)] {
            // Sorted files are rsync's best case; Tamis does not mind the order.
            let mut sorted: Vec<&str> = lines.iter().map(String::as_str).collect();
            sorted.sort_unstable();
            fs::write(folder.join(name), sorted.join("\n") + "\n")?;
        }
        Ok(())
    }

    /// Bytes, round trips and seconds of the command.
    fn by_command(&self, tamis: &Path, folder: &Path) -> Result<(usize, usize, f64)> {
        let (via, start) = (format!("'{}' sync --serve theirs", tamis.display()), Instant::now());
        let ended = Command::new(tamis)
            .args(["sync", "ours", "--stats", "--via", &via])
            .current_dir(folder)
            .output()?;
        let (seconds, stats) = (start.elapsed().as_secs_f64(), String::from_utf8(ended.stderr)?);
        ensure!(ended.stdout.iter().filter(|&&byte| byte == b'\n').count() == self.difference(), "{stats}");
        let [sent, received, round_trips] = numbers_in(&stats)[..] else { anyhow::bail!("{stats}") };
        Ok((sent + received, round_trips, seconds))
    }

    fn by_graphene(&self) -> Result<usize> {
        let (mut client, mut server, mut bytes) =
            (Client::new(self.ours).with_graphene(), Server::new(self.theirs), 0);
        while !client.is_done() {
            let request = client.transmit();
            server.receive(&request)?;
            let answer = server.transmit();
            client.receive(&answer)?;
            bytes += request.len() + answer.len();
        }
        ensure!(client.finish()?.only_there.len() == self.only_there.len());
        Ok(bytes)
    }

    /// A table sized for the true difference, which no real user knows, then ids and lines.
    fn by_fixed_table(&self) -> Result<usize> {
        for attempts in 1..5 {
            let hasher = Hasher::new(Seed::random());
            let mut table = Iblt::with_seed(self.difference(), 0, hasher.seed())?;
            self.theirs.iter().try_for_each(|line| table.insert(hasher.digest(line).low(), &[]))?;
            self.ours.iter().try_for_each(|line| table.remove(hasher.digest(line).low(), &[]))?;
            let listing = table.list();
            if listing.is_complete {
                return Ok(attempts * table.size_in_bytes() + 8 * listing.inserted.len() + self.needed());
            }
        }
        anyhow::bail!("the table does not list its capacity")
    }

    /// One filter's bytes, the share of common lines taken to differ, and of differing lines missed.
    fn by_counting(&self, rate: f64, miss: f64) -> Result<(usize, f64, f64)> {
        let mut ours = CountingDifference::new(self.difference() as u64, rate, miss)?;
        let mut theirs = ours.clone();
        ours.insert_batch(self.ours);
        theirs.insert_batch(self.theirs);
        ours.subtract(&theirs)?;
        let differing = |lines: &[String]| lines.iter().filter(|line| ours.differs(line)).count();
        let common = &self.ours[self.only_here.len()..];
        let found = differing(self.only_here) + differing(self.only_there);
        let rates =
            (differing(common) as f64 / common.len() as f64, 1.0 - found as f64 / self.difference() as f64);
        Ok((ours.size_in_bytes(), rates.0, rates.1))
    }
}

fn numbers_in(text: &str) -> Vec<usize> {
    text.split([' ', ',', '\n']).filter_map(|word| word.parse().ok()).collect()
}

/// Makes the file `ours` a copy of `theirs`, as over a network.
fn by_rsync(folder: &Path) -> Result<usize> {
    let flags =
        ["-z", "--no-whole-file", "--ignore-times", "--stats", "--no-human-readable", "theirs", "ours"];
    let ended = Command::new("rsync").args(flags).current_dir(folder).output().context("cannot run rsync")?;
    ensure!(ended.status.success(), "rsync failed");
    let stats = String::from_utf8(ended.stdout)?;
    Ok(stats.lines().filter(|line| line.starts_with("Total bytes")).flat_map(numbers_in).sum())
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let (tamis, folder, lines) = (measure::tamis_binary()?, tempfile::tempdir()?, arguments.lines);
    ensure!(lines >= 100_000, "the files need 100,000 lines or more");
    let mut random = StdRng::seed_from_u64(1);
    let name = |_| format!("{:016x}.{:x}.example", random.random::<u64>(), random.random::<u32>() >> 12);
    let all: Vec<String> = (0..2 * lines).map(name).collect();

    let (mut rows, mut at_a_thousand) = (Vec::new(), f64::NAN);
    for difference in [1, 10, 100, 1000, 10_000, 100_000, lines, 2 * lines] {
        let pair = Pair::new(&all, lines, difference);
        pair.write(folder.path())?;
        let (bytes, round_trips, seconds) = pair.by_command(&tamis, folder.path())?;
        let each = |bytes: usize| (bytes as f64 - pair.needed() as f64) / difference as f64;
        if difference == 1000 {
            at_a_thousand = each(bytes);
        }
        let mut costs = vec![bytes, by_rsync(folder.path())?];
        if difference <= 100_000 {
            let counting = 2 * pair.by_counting(1e-6, 0.01)?.0 + pair.needed();
            costs.extend([pair.by_fixed_table()?, counting, pair.by_graphene()?]);
        }
        let mut row = vec![difference.to_string(), round_trips.to_string(), format!("{seconds:.2}")];
        row.extend(costs.into_iter().map(|bytes| format!("{:.1}", each(bytes))));
        rows.push(row);
    }
    report::table(
        &format!("Bytes a difference, both ways, beyond the lines that must be sent; {lines} lines a file"),
        &[
            "differences",
            "round trips",
            "seconds",
            "tamis sync",
            "rsync -z",
            "fixed IBLT",
            "counting filters",
            "Graphene",
        ],
        rows,
    );

    let pair = Pair::new(&all, lines, 10_000);
    let row = |(rate, miss): (f64, f64)| {
        let (bytes, false_rate, miss_rate) = pair.by_counting(rate, miss)?;
        let size = format!("{:.0}", bytes as f64 / pair.difference() as f64);
        Ok([
            size,
            format!("{rate:e}"),
            format!("{false_rate:.1e}"),
            miss.to_string(),
            format!("{miss_rate:.4}"),
        ])
    };
    report::table(
        "Counting filters with 10,000 differences",
        &["filter bytes a difference", "rate asked", "rate", "misses asked", "misses"],
        [(1e-2, 0.3), (1e-3, 0.1), (1e-4, 0.03), (1e-6, 0.01)]
            .map(row)
            .into_iter()
            .collect::<Result<Vec<_>>>()?,
    );
    report::targets(&[("bytes a difference at 1,000", at_a_thousand, Target::AtMost(40.0))]);
    Ok(())
}
