//! `tamis audit`: sealing a stream for an engine that is not trusted, and verifying its results.

mod alarms;
mod feed;
mod init;
mod seal;
mod verify;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tamis::file::Stored;
use tamis_audit::Plan;

use crate::Status;

/// Audit a stream that passes through an engine you do not trust
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tamis audit init -o plan.tamis --clear amount --sample yesterday.jsonl
  tamis audit seal --plan plan.tamis < orders.jsonl | engine | tamis audit verify --plan plan.tamis")]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Init(init::Arguments),
    Seal(seal::Arguments),
    Verify(verify::Arguments),
}

pub(crate) fn run(arguments: &Arguments) -> Result<Status> {
    match &arguments.command {
        Command::Init(arguments) => init::run(arguments),
        Command::Seal(arguments) => seal::run(arguments),
        Command::Verify(arguments) => verify::run(arguments),
    }
}

fn open(path: &Path) -> Result<Plan> {
    Plan::load(path).with_context(|| format!("the plan {}", path.display()))
}

/// What `init` and `info` say of a plan. None of it is secret.
pub(crate) fn facts(plan: &Plan) -> Value {
    let fields = plan.fields().iter();
    let fields = fields.map(
        |field| json!({ "name": field.name(), "type": field.type_name(), "ordered": field.is_ordered() }),
    );
    json!({
        "share": plan.share(),
        "heartbeat_seconds": plan.heartbeat().map_or(0.0, |interval| interval.as_secs_f64()),
        "sample_records": plan.sample_len(),
        "clear": fields.collect::<Vec<_>>(),
        "queries": plan.queries().map(|sql| json!({ "sql": sql })).collect::<Vec<_>>(),
    })
}

/// A share from 0 to 1, or a percentage.
fn parse_share(text: &str) -> Result<f64, &'static str> {
    let is_zero = text.trim_end_matches('%').parse() == Ok(0.0);
    if is_zero {
        Ok(0.0)
    } else {
        crate::filter::parse_rate(text).map_err(|_| "a share is from 0 and below 1, such as 0.02 or 2%")
    }
}

pub(crate) fn parse_time(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds
        .or_else(|| humantime::parse_duration(text).ok())
        .ok_or("a time is in seconds, or such as 500ms, 10s or 2h")
}
