//! Signs of bots, of floods and of double spending, in a stream of blocks.
//!
//! ```
//! use tamis_chain::anomalies::{Anomaly, Detector};
//! use tamis_chain::ledger::{Block, Transaction};
//!
//! let (mut detector, mut found) = (Detector::new(10, 3.0, 1000)?, Vec::new());
//! for hour in 0..12 {
//!     let mut payment = Transaction::new(Some("clockwork".parse()?), None, 1);
//!     payment.time = Some(hour * 3_600_000);
//!     found.extend(detector.push(&Block::new(hour as u64, vec![payment]))?);
//! }
//! assert!(matches!(found[..], [Anomaly::Bot { gap_seconds: 3600.0, .. }]));
//! # Ok::<(), tamis_chain::Error>(())
//! ```

mod baseline;
mod bots;

use std::ops::RangeInclusive;

use tamis::sketch::TDigest;

use self::baseline::Baseline;
use self::bots::Bots;
use crate::error::possible;
use crate::ledger::{Address, Block};
use crate::{Error, Result};

/// A median of fewer is one transaction's luck.
const FEWEST_WAITS: u64 = 5;

/// Something out of the ordinary.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Anomaly {
    /// An account whose transactions, or bursts of them, come at repeated gaps: eight of its last
    /// ten gaps are within 10% of their median.
    #[non_exhaustive]
    Bot {
        /// The account.
        address: Address,
        /// The block in which that became so.
        block: u64,
        /// The median gap.
        gap_seconds: f64,
    },
    /// A window of blocks in which a measure is far above that of the windows before it.
    #[non_exhaustive]
    Peak {
        /// What is high.
        measure: Measure,
        /// The window's first and last blocks.
        blocks: RangeInclusive<u64>,
        /// The measure in this window.
        value: f64,
        /// Its median over the windows before.
        usual: f64,
    },
}

/// What is measured of each window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Measure {
    /// The number of transactions.
    Transactions,
    /// The sum of their values.
    Value,
    /// The median seconds from first sight to a block.
    Confirmation,
}

#[derive(Debug)]
struct Window {
    blocks: RangeInclusive<u64>,
    transactions: f64,
    value: f64,
    waits: TDigest,
}

/// Finds [anomalies](Anomaly) in memory that its settings bound.
pub struct Detector {
    length: u64,
    window: Option<Window>,
    baselines: [Baseline; 3],
    bots: Bots,
}

tamis::brief_debug!(Detector: length);

impl Detector {
    /// Windows span `window` heights. A peak is at least `factor` times the usual, and outside the
    /// usual spread. At least the last `accounts` distinct senders are followed, at most twice that.
    pub fn new(window: u64, factor: f64, accounts: usize) -> Result<Self> {
        possible(
            window > 0 && accounts > 0,
            "a window has at least one block, and at least one account is followed",
        )?;
        possible(factor > 1.0 && factor.is_finite(), "a peak's factor is above 1")?;
        let baselines = [Measure::Transactions, Measure::Value, Measure::Confirmation];
        let baselines = baselines.map(|measure| Baseline::new(measure, factor));
        Ok(Self { length: window, window: None, baselines, bots: Bots::new(accounts) })
    }

    /// Takes the next block, and returns what has become clear. Heights must not fall.
    pub fn push(&mut self, block: &Block) -> Result<Vec<Anomaly>> {
        let (number, mut found) = (block.number, Vec::new());
        if let Some(last) = self.window.as_ref().map(|window| *window.blocks.end()) {
            if number < last {
                return Err(Error::InvalidSetting(format!(
                    "block {number} comes after {last}; put them in order"
                )));
            }
            if number / self.length != last / self.length {
                self.close_window(&mut found);
            }
        }
        let window = match &mut self.window {
            Some(window) => window,
            none => none.insert(Window {
                blocks: number..=number,
                transactions: 0.0,
                value: 0.0,
                waits: TDigest::new(100)?,
            }),
        };
        window.blocks = *window.blocks.start()..=number;
        for transaction in &block.transactions {
            window.transactions += 1.0;
            window.value += transaction.value as f64;
            let Some(time) = transaction.time else { continue };
            if let Some(seen) = transaction.first_seen {
                // A miner's clock may be behind the watcher's.
                window.waits.insert(time.saturating_sub(seen).max(0) as f64 / 1000.0)?;
            }
            for sender in &transaction.senders {
                let bot = |gap_seconds| Anomaly::Bot { address: sender.clone(), block: number, gap_seconds };
                found.extend(self.bots.observe(sender, time).map(bot));
            }
        }
        Ok(found)
    }

    /// Judges the windows that are still open or waiting.
    pub fn finish(&mut self) -> Vec<Anomaly> {
        let mut found = Vec::new();
        self.close_window(&mut found);
        self.baselines.iter_mut().for_each(|baseline| baseline.judge_waiting(&mut found));
        found
    }

    /// The windows that have been judged by `measure`. None is until there are eight.
    #[doc(hidden)]
    pub fn windows(&self, measure: Measure) -> u64 {
        self.baselines[measure as usize].judged()
    }

    fn close_window(&mut self, found: &mut Vec<Anomaly>) {
        let Some(Window { blocks, transactions, value, waits }) = self.window.take() else { return };
        let wait = waits.quantile(0.5).filter(|_| waits.total() >= FEWEST_WAITS).map(|median| median.value);
        // A window in which nothing was paid says nothing of the size of payments.
        let measures = [Some(transactions), (value > 0.0).then_some(value), wait];
        for (baseline, value) in self.baselines.iter_mut().zip(measures) {
            value.into_iter().for_each(|value| baseline.push(blocks.clone(), value, found));
        }
    }
}
