//! `lab mail`: the detectors and the index, on real mail and on campaigns made from it.

mod campaigns;
mod classifier;
mod corpus;
mod detection;
mod index;
mod speed;

use std::path::PathBuf;

use anyhow::Result;
use rand::prelude::*;
use tamis::Seed;

use crate::report::{self, Target};
use campaigns::Campaigns;
use corpus::Corpus;

/// That of `tamis mail`.
const CAPACITY: u64 = 20_000;

/// Bulk, reported and spam mail caught and mistaken, the speed beside parsing, and the index
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The SpamAssassin public corpus: a folder of folders with `ham` or `spam` in their names
    #[arg(long, value_name = "FOLDER")]
    corpus: PathBuf,

    /// Measure only the throughput and the classifier
    #[arg(long)]
    speed: bool,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let (corpus, mut random) = (Corpus::read(&arguments.corpus)?, StdRng::seed_from_u64(1));
    let (campaigns, seed) = (Campaigns::new(&corpus, 100), Seed::from_bytes(random.random()));
    let texts = campaigns.texts.iter().cycle().take(5000);
    let generated: Vec<_> = texts.map(|text| campaigns.copy(text, 0.05, &mut random)).collect();
    let model = classifier::compare(&corpus, seed)?;
    let speed = speed::compare(&corpus, &generated, &model, seed)?;
    let mut targets =
        vec![("throughput of --bulk on real mail, against parsing", speed, Target::AtLeast(0.5))];
    if !arguments.speed {
        let [caught, mistaken] = detection::bulk(&corpus, &campaigns, &mut random)?;
        targets.push(("% of copies flagged, with 5% of words changed", caught, Target::AtLeast(90.0)));
        targets.push(("% of real ham flagged", mistaken, Target::AtMost(0.1)));
        detection::reported(&corpus, &campaigns, &mut random)?;
        index::measure(&corpus, &mut random)?;
    }
    report::targets(&targets);
    Ok(())
}

fn percent(part: usize, whole: usize) -> f64 {
    100.0 * part as f64 / whole as f64
}
