//! The owner's side: seals records, and mixes in canaries, heartbeats and closing records.

mod disguise;
mod run;
mod tally;

use std::borrow::Cow;
use std::time::{Duration, SystemTime};

use crate::records::{Records, cell_as_json};
use crate::value::Type;
use crate::{Error, Plan, Result, RunId};
use run::Run;

/// One run of a stream. It turns lines of JSON or CSV into lines of sealed JSON.
///
/// Each has a key of its own, so a new one can be started at any time with nothing kept from the last.
pub struct Sealer<'a> {
    plan: &'a Plan,
    records: Records,
    run: Run<'a>,
    last_heartbeat: SystemTime,
    /// For each field, whether it has had a value of another type than the sample's.
    has_misfit: Vec<bool>,
    warnings: Vec<String>,
}

tamis::brief_debug!(Sealer<'_>);

impl<'a> Sealer<'a> {
    /// Starts a run.
    pub fn new(plan: &'a Plan, now: SystemTime) -> Self {
        let records = Records::new(plan.fields.iter().map(|field| field.name.clone()).collect());
        let (run, has_misfit) = (Run::new(plan, now), vec![false; plan.fields.len()]);
        Self { plan, records, run, last_heartbeat: now, has_misfit, warnings: Vec::new() }
    }

    /// The run's id, by which a verifier can tell it from every other.
    pub fn run(&self) -> RunId {
        self.run.keys.run
    }

    /// Takes the next line, without its ending, and appends sealed lines to `output`.
    ///
    /// After an [`Error::Record`] the run can go on without that record.
    pub fn seal(&mut self, line: &[u8], now: SystemTime, output: &mut Vec<u8>) -> Result<()> {
        let Some(record) = self.records.push(line)? else { return Ok(()) };
        let mut values: Vec<Cow<'_, str>> = record.values;
        if record.header.is_some() {
            let cells = values.into_iter().zip(&self.plan.fields);
            values = cells.map(|(cell, field)| cell_as_json(cell, field.sql_type)).collect();
        }
        let clear: Vec<&str> = values.iter().map(AsRef::as_ref).collect();
        for ((field, value), has_misfit) in self.plan.fields.iter().zip(&clear).zip(&mut self.has_misfit) {
            let is_text = value.starts_with('"');
            if is_text
                && matches!(field.sql_type, Some(Type::Number | Type::Bool))
                && !std::mem::replace(has_misfit, true)
            {
                let (line, name, expected) = (record.line, field.name(), field.type_name());
                self.warnings.push(format!("line {line}: `{name}` is {value:.80}, not a {expected} as in the sample; such values are sealed as text, which no comparison selects"));
            }
        }
        let sealed = self.run.record(&clear, record.header, record.bytes, now, output);
        sealed.map_err(|cause| Error::Record { line: record.line, cause })?;
        self.records.check_start()
    }

    /// What has been sealed since the last call, but may not be what the owner meant. Each field is
    /// named at most once in a run.
    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    /// Appends heartbeats if they are due, and says how long it is until the next are. Call it at
    /// least that often, whether or not records come.
    pub fn tick(&mut self, now: SystemTime, output: &mut Vec<u8>) -> Option<Duration> {
        let interval = self.plan.heartbeat()?;
        // A clock that was set back must not stop them.
        match now.duration_since(self.last_heartbeat) {
            Ok(since) if since < interval => Some(interval - since),
            _ => {
                self.run.heartbeats(now, output);
                self.last_heartbeat = now;
                Some(interval)
            }
        }
    }

    /// Appends the closing records. Without them the user sees a stream that was cut.
    pub fn close(mut self, now: SystemTime, output: &mut Vec<u8>) -> Result<()> {
        self.records.finish()?;
        self.run.close(now, output);
        Ok(())
    }
}
