//! What is usual for a measure. The median and the spread around it are not moved by the peaks that
//! they are to find, and logarithms suit measures with long tails.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use super::{Anomaly, Measure, median};

const REMEMBERED: usize = 64;
/// The first windows wait for this many, and are then judged against each other.
const SETTLED: usize = 24;
const FEWEST: usize = 8;
const DEVIATIONS: f64 = 3.5;
/// A normal distribution's standard deviation, in median absolute deviations.
const DEVIATION: f64 = 1.4826;
/// Small counts are often equal, and so have no spread; their noise is then that of Poisson.
const POISSON_DEVIATIONS: f64 = 6.0;

#[derive(Debug)]
pub(super) struct Baseline {
    measure: Measure,
    factor: f64,
    logarithms: VecDeque<f64>,
    waiting: Vec<(RangeInclusive<u64>, f64)>,
    judged: u64,
}

impl Baseline {
    pub(super) fn new(measure: Measure, factor: f64) -> Self {
        Self { measure, factor, logarithms: VecDeque::new(), waiting: Vec::new(), judged: 0 }
    }

    pub(super) fn judged(&self) -> u64 {
        self.judged
    }

    pub(super) fn push(&mut self, blocks: RangeInclusive<u64>, value: f64, found: &mut Vec<Anomaly>) {
        self.waiting.push((blocks, value));
        if self.logarithms.len() >= SETTLED {
            self.judge_waiting(found);
        }
        if self.logarithms.len() == REMEMBERED {
            self.logarithms.pop_front();
        }
        self.logarithms.push_back(value.ln_1p());
    }

    pub(super) fn judge_waiting(&mut self, found: &mut Vec<Anomaly>) {
        if self.logarithms.len() < FEWEST {
            return;
        }
        let mut sample = Vec::from(self.logarithms.clone());
        let centre = median(&mut sample);
        sample.iter_mut().for_each(|logarithm| *logarithm = (*logarithm - centre).abs());
        let (usual, spread) = (centre.exp_m1(), DEVIATION * median(&mut sample));
        let mut limit = (centre + (DEVIATIONS * spread).max(self.factor.ln())).exp_m1();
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
