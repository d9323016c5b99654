//! `lab audit`: how soon loss is noticed, how well canaries hide, and what sealing costs.

mod cost;
mod detection;
mod disguise;

use std::fs::File;
use std::io::Read;
use std::time::SystemTime;

use anyhow::Result;
use tamis_audit::{Plan, PlanBuilder, Sealer};

use crate::measure;

/// The stream audit's detection, false alarms, disguise and cost
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Run one part only
    #[arg(long)]
    part: Option<Part>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    Detection,
    Honest,
    Disguise,
    Cost,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let wants = |part| arguments.part.is_none_or(|only| only == part);
    if wants(Part::Detection) {
        detection::records_until_alarm()?;
    }
    if wants(Part::Honest) {
        detection::false_alarms()?;
    }
    if wants(Part::Disguise) {
        disguise::run()?;
    }
    if wants(Part::Cost) {
        cost::run()?;
    }
    Ok(())
}

fn real_lines(path: &str) -> Result<Vec<String>> {
    let (mut file, mut text) = (File::open(measure::real_data(path)?)?, String::new());
    if path.ends_with(".gz") {
        flate2::read::GzDecoder::new(file).read_to_string(&mut text)?;
    } else {
        file.read_to_string(&mut text)?;
    }
    Ok(text.lines().map(String::from).collect())
}

fn plan(clear: &[&str], sample: &[String], share: f64, queries: &[&str]) -> Result<Plan> {
    let mut builder = PlanBuilder::new(clear)?.with_share(share)?;
    queries.iter().for_each(|sql| builder.add_query(sql));
    sample.iter().try_for_each(|line| builder.add_sample(line.as_bytes()))?;
    Ok(builder.build()?)
}

fn seal(plan: &Plan, records: &[String]) -> Result<String> {
    let now = SystemTime::now();
    let (mut sealer, mut sealed) = (Sealer::new(plan, now), Vec::new());
    records.iter().try_for_each(|record| sealer.seal(record.as_bytes(), now, &mut sealed))?;
    sealer.close(now, &mut sealed)?;
    Ok(String::from_utf8(sealed)?)
}
