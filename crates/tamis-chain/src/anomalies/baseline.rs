//! What is usual for a measure. Unlike a mean, quartiles are not moved by the peaks that they are to find.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use super::{Anomaly, Measure};

const REMEMBERED: usize = 64;
/// The first windows wait for this many, and are then judged against each other.
const SETTLED: usize = 24;
const FEWEST: usize = 8;
/// A peak is this many interquartile ranges above the upper quartile.
const RANGES: f64 = 4.0;
/// Small counts are often equal, and so have no spread; their noise is then that of Poisson.
const POISSON_DEVIATIONS: f64 = 6.0;

#[derive(Debug)]
pub(super) struct Baseline {
    measure: Measure,
    factor: f64,
    recent: VecDeque<f64>,
    waiting: Vec<(RangeInclusive<u64>, f64)>,
    judged: u64,
}

impl Baseline {
    pub(super) fn new(measure: Measure, factor: f64) -> Self {
        Self { measure, factor, recent: VecDeque::new(), waiting: Vec::new(), judged: 0 }
    }

    pub(super) fn judged(&self) -> u64 {
        self.judged
    }

    pub(super) fn push(&mut self, blocks: RangeInclusive<u64>, value: f64, found: &mut Vec<Anomaly>) {
        self.waiting.push((blocks, value));
        if self.recent.len() >= SETTLED {
            self.judge_waiting(found);
        }
        if self.recent.len() == REMEMBERED {
            self.recent.pop_front();
        }
        self.recent.push_back(value);
    }

    pub(super) fn judge_waiting(&mut self, found: &mut Vec<Anomaly>) {
        if self.recent.len() < FEWEST {
            return;
        }
        let mut sample = Vec::from(self.recent.clone());
        sample.sort_by(f64::total_cmp);
        let [lower, usual, upper] = [1, 2, 3].map(|quarters| sample[(sample.len() - 1) * quarters / 4]);
        let mut limit = (upper + RANGES * (upper - lower)).max(self.factor * usual.max(1.0));
        if self.measure == Measure::Transactions {
            limit = limit.max(usual + POISSON_DEVIATIONS * usual.max(1.0).sqrt());
        }
        self.judged += self.waiting.len() as u64;
        let peaks = self.waiting.drain(..).filter(|&(_, value)| value >= limit);
        found.extend(peaks.map(|(blocks, value)| Anomaly::Peak {
            measure: self.measure,
            blocks,
            value,
            usual,
        }));
    }
}
