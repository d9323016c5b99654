//! Blockchain sketches: relay, block filters, logs, the index, fair selection and learned interests.

mod btc;
mod fairness;
mod interests;
mod logs;
mod summaries;

use anyhow::Result;
use clap::{Args, ValueEnum};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The parts to run [default: all]
    parts: Vec<Part>,
    /// The generated transactions in the index whose queries are timed
    #[arg(long, default_value_t = 10_000_000, value_parser = clap::value_parser!(u64).range(1..))]
    transactions: u64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    Bitcoin,
    Logs,
    Accuracy,
    Queries,
    Fairness,
    Interests,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let parts = if arguments.parts.is_empty() { Part::value_variants() } else { &arguments.parts };
    parts.iter().try_for_each(|part| match part {
        Part::Bitcoin => btc::run(),
        Part::Logs => logs::run(),
        Part::Accuracy => summaries::accuracy(),
        Part::Queries => summaries::speed(arguments.transactions),
        Part::Fairness => fairness::run(),
        Part::Interests => interests::run(),
    })
}
