//! `lab learned`: the size, rate, drift and speed of learned filters on labelled URLs.

use std::collections::HashSet;
use std::time::Instant;

use anyhow::{Result, ensure};
use tamis::filter::Ribbon;
use tamis::prelude::*;
use tamis_learn::{Backup, Builder, Choice, Design, Goal, Learned, ModelKind, Report};

use crate::measure::seconds;
use crate::report::{self, Target};
use crate::scan::threats::real_list;
use crate::urls::{FOLDS, Set, corpus, count_flagged, percent, seed, split_by_site};

const RATE: f64 = 0.001;
const CAP: f64 = 0.05;
/// The sizes of the timed build.
const TIMED_ITEMS: usize = 80_000;
const TIMED_BENIGN: usize = 50_000;

fn builder() -> Builder {
    Builder::new(Goal::Rate(RATE)).with_cap(CAP).with_seed(seed(0))
}

/// A set, and the filter that the defaults build from it.
struct Built<'a> {
    set: &'a Set,
    filter: Learned,
    report: Report,
}

impl<'a> Built<'a> {
    fn new(set: &'a Set) -> Result<Self> {
        let (filter, report) = builder().build(&corpus(&set.malicious, &set.benign, &[])?, |_| {})?;
        ensure!(count_flagged(&filter, &set.malicious) == set.malicious.len(), "a listed URL was missed");
        Ok(Self { set, filter, report })
    }

    fn bits(&self, bytes: usize) -> f64 {
        8.0 * bytes as f64 / self.set.malicious.len() as f64
    }
}

pub(crate) fn run() -> Result<()> {
    let sets = Set::both()?;
    let built = [Built::new(&sets[0])?, Built::new(&sets[1])?];
    let bits = sizes(&built);
    models(&built);
    let rate = unseen_sites(&built)?;
    designs(&built[0], &sets[1])?;
    designs(&built[1], &sets[0])?;
    let [on_benign, on_listed] = lookups(&built)?;
    report::targets(&[
        ("bits an item, worse set", bits, Target::AtMost(5.8)),
        ("rate on unseen sites in %, worse set", 100.0 * rate, Target::AtMost(0.2)),
        ("seconds to build from 80,000 items", build_seconds(&sets)?, Target::AtMost(20.0)),
        ("lookup time over a ribbon's, benign URLs", on_benign, Target::AtMost(15.0)),
        ("lookup time over a ribbon's, listed URLs", on_listed, Target::AtMost(15.0)),
    ]);
    Ok(())
}

/// Returns the most bits an item.
fn sizes(built: &[Built<'_>]) -> f64 {
    let rows = built.iter().map(|built| {
        let parts = built.filter.parts();
        let headers = parts.other + parts.popular + parts.additions;
        let bytes = [parts.model, parts.initial, parts.backups, headers, built.report.bytes];
        let mut row = vec![built.set.name.into(), built.filter.len().to_string()];
        row.push(built.filter.model().map_or("none", |model| model.kind().name()).into());
        row.extend(bytes.map(|bytes| format!("{:.2}", built.bits(bytes))));
        row
    });
    let header = ["set", "items", "best model", "model", "initial filter", "backups", "headers", "file"];
    report::table("Bits an item at a rate of 0.1% and a cap of 0.05", &header, rows);
    built.iter().map(|built| built.bits(built.report.bytes)).fold(0.0, f64::max)
}

fn models(built: &[Built<'_>]) {
    let rows = built.iter().map(|built| {
        let smallest = |&kind: &ModelKind| {
            let tried = built.report.candidates.iter().filter(|tried| tried.model == Some(kind));
            let bytes = tried.map(|tried| tried.bytes).min();
            bytes.map_or(String::new(), |bytes| format!("{:.2}", built.bits(bytes)))
        };
        [built.set.name.into()].into_iter().chain(ModelKind::ALL.iter().map(smallest)).collect::<Vec<_>>()
    });
    let header: Vec<_> = ["set"].into_iter().chain(ModelKind::ALL.iter().map(|kind| kind.name())).collect();
    report::table("Bits an item of the whole file, by model", &header, rows);
}

/// Asks for each benign URL of a filter that was built without its site. Returns the highest rate.
fn unseen_sites(built: &[Built<'_>]) -> Result<f64> {
    let (mut rows, mut highest) = (Vec::new(), 0.0);
    for Built { set, filter, report } in built {
        let choice = filter.model().map_or(Choice::Plain, |model| Choice::Kind(model.kind()));
        let mut flagged = 0;
        for fold in 0..FOLDS {
            let (known, unseen) = split_by_site(&set.benign, fold);
            let builder = builder().with_model(choice.clone()).with_seed(seed(fold));
            let (filter, _) = builder.build(&corpus(&set.malicious, &known, &[])?, |_| {})?;
            flagged += count_flagged(&filter, &unseen);
        }
        let rate = flagged as f64 / set.benign.len() as f64;
        highest = rate.max(highest);
        let reported = report.held_out.map_or(String::new(), |held_out| percent(held_out.rate));
        rows.push([set.name.into(), format!("{flagged} of {}", set.benign.len()), percent(rate), reported]);
    }
    let header = ["set", "flagged", "rate", "the build's own estimate"];
    report::table("Benign URLs of unseen sites, in five folds", &header, rows);
    Ok(highest)
}

/// Every design with the same model, and its rate on benign URLs of another origin.
fn designs(built: &Built<'_>, other: &Set) -> Result<()> {
    let corpus = corpus(&built.set.malicious, &built.set.benign, &[])?;
    let listed: HashSet<_> = built.set.malicious.iter().collect();
    let strangers: Vec<_> = other.benign.iter().filter(|url| !listed.contains(url)).cloned().collect();
    let trained = built.filter.model().cloned().map_or(Choice::Plain, Choice::Trained);
    let learned = Design::ALL.iter().map(|&design| (design.name(), design, trained.clone()));

    let mut rows = Vec::new();
    for (name, design, choice) in learned.chain([("no model", Design::Partitioned, Choice::Plain)]) {
        let builder = builder().with_design(design).with_model(choice);
        let (_, over_bloom) = builder.clone().with_backup(Backup::Bloom).build(&corpus, |_| {})?;
        let (filter, over_ribbon) = builder.build(&corpus, |_| {})?;
        let bits = |report: &Report| format!("{:.2}", built.bits(report.bytes));
        let highest = filter.regions().iter().map(|region| region.rate).fold(0.0, f64::max);
        rows.push([
            name.into(),
            bits(&over_bloom),
            if design == Design::Adaptive { String::new() } else { bits(&over_ribbon) },
            over_ribbon.held_out.map_or(String::new(), |held_out| percent(held_out.rate)),
            percent(count_flagged(&filter, &strangers) as f64 / strangers.len() as f64),
            percent(highest),
        ]);
    }
    let header = ["design", "bits, Bloom", "bits, ribbon", "held out", other.name, "worst URL"];
    report::table(&format!("Designs built from {} for a rate of 0.1%", built.set.name), &header, rows);
    Ok(())
}

/// Returns the highest ratios to a ribbon filter's time, on benign and on listed URLs.
fn lookups(built: &[Built<'_>]) -> Result<[f64; 2]> {
    let (mut rows, mut highest) = (Vec::new(), [0.0; 2]);
    for Built { set, filter, .. } in built {
        let ribbon = Ribbon::build_with_seed(&set.malicious, RATE, seed(0))?;
        let classes = [("benign", &set.benign), ("listed", &set.malicious)];
        for ((class, urls), highest) in classes.into_iter().zip(&mut highest) {
            let urls: Vec<_> = urls.iter().map(String::as_bytes).collect();
            let mut answers = vec![false; urls.len()];
            let ours = seconds(|| filter.contains_batch(&urls, &mut answers));
            let plain = seconds(|| ribbon.contains_batch(&urls, &mut answers));
            *highest = (ours / plain).max(*highest);
            let each = |seconds: f64| format!("{:.1}", 1e9 * seconds / urls.len() as f64);
            rows.push([
                set.name.into(),
                class.into(),
                each(ours),
                each(plain),
                format!("{:.1}", ours / plain),
            ]);
        }
    }
    report::table("Batch lookups", &["set", "URLs", "learned, ns", "ribbon, ns", "ratio"], rows);
    Ok(highest)
}

/// The time to train every model and build, from both sets and a phishing feed.
fn build_seconds(sets: &[Set]) -> Result<f64> {
    let feed = real_list("lists/urls-phishing-database.txt.gz")?;
    let mut seen = HashSet::new();
    let all = sets.iter().flat_map(|set| &set.malicious).chain(&feed);
    let listed: Vec<_> = all.filter(|&url| seen.insert(url)).take(TIMED_ITEMS).cloned().collect();
    let benign: Vec<_> = sets.iter().flat_map(|set| &set.benign).take(TIMED_BENIGN).cloned().collect();
    ensure!(listed.len() == TIMED_ITEMS && benign.len() == TIMED_BENIGN, "the real data is too short");
    let start = Instant::now();
    builder().build(&corpus(&listed, &benign, &[])?, |_| {})?;
    Ok(start.elapsed().as_secs_f64())
}
