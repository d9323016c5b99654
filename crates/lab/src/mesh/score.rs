//! What an experiment counts, and the table of it.

use std::fmt;

use anyhow::Result;
use tamis_mesh::Shape;

use crate::report;

/// How often something happened, out of how many chances.
#[derive(Clone, Copy, Default)]
pub(super) struct Share {
    pub(super) times: u64,
    chances: u64,
}

impl Share {
    /// Counts one chance, and hands `happened` back.
    pub(super) fn count(&mut self, happened: bool) -> bool {
        self.times += u64::from(happened);
        self.chances += 1;
        happened
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self { times: 0, chances } => write!(f, "0 of {chances}"),
            Self { times, chances } if times == chances => write!(f, "all {chances}"),
            Self { times, chances } => {
                write!(f, "{:.3}% of {chances}", 100.0 * times as f64 / chances as f64)
            }
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Mean {
    sum: usize,
    count: usize,
}

impl Mean {
    pub(super) fn of(values: impl IntoIterator<Item = usize>) -> Self {
        let mut mean = Self::default();
        values.into_iter().for_each(|value| mean.add(value));
        mean
    }

    pub(super) fn add(&mut self, value: usize) {
        self.sum += value;
        self.count += 1;
    }

    pub(super) fn value(self) -> f64 {
        self.sum as f64 / self.count.max(1) as f64
    }
}

/// One row.
#[derive(Default)]
pub(super) struct Score {
    name: String,
    /// Attacks stopped, or culprits found.
    pub(super) detected: Share,
    /// Honest packets refused, honest nodes accused, or nodes made to act for nothing.
    pub(super) wronged: Share,
    pub(super) packet_bytes: Mean,
    /// Keys and tables.
    pub(super) node_bytes: Mean,
    pub(super) note: String,
}

impl Score {
    pub(super) fn new(name: impl Into<String>, set: Set) -> Self {
        let set = if set == Set::Filter { "filter" } else { "list" };
        Self { name: format!("{}: {set}", name.into()), ..Self::default() }
    }
}

pub(super) const KEY_BYTES: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Set {
    Filter,
    List,
}

impl Set {
    /// A list has tags of 8 bytes, or of 12 where the filter is stricter than those.
    pub(super) fn shape(self, items: usize, rate: f64) -> Result<Shape> {
        Ok(match self {
            Self::Filter => Shape::new(items, rate)?,
            Self::List => Shape::list(items, if rate < 1e-17 { 12 } else { 8 })?,
        })
    }
}

/// The rows of `experiment` with a filter and with a list.
pub(super) fn both(experiment: impl Fn(Set) -> Result<Score>) -> Result<[Score; 2]> {
    Ok([experiment(Set::Filter)?, experiment(Set::List)?])
}

pub(super) fn print(title: &str, scores: &[Score]) {
    let header =
        ["scheme and attack", "detected", "false accusations", "bytes a packet", "bytes a node", "also"];
    let rows = scores.iter().map(|score| {
        let [packet, node] = [score.packet_bytes, score.node_bytes]
            .map(|bytes| if bytes.count == 0 { "-".into() } else { format!("{:.0}", bytes.value()) });
        [
            score.name.clone(),
            score.detected.to_string(),
            score.wronged.to_string(),
            packet,
            node,
            score.note.clone(),
        ]
    });
    report::table(title, &header, rows);
}
