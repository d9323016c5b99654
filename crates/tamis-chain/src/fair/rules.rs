//! The checking node's side.

use std::collections::HashSet;
use std::f64::consts::LN_2;

use super::{Declaration, Id, Selection, rank};
use crate::Result;
use crate::error::{possible, valid};

/// The most often that each statistical test may refuse an honest node.
const FALSE_ALARM: f64 = 1e-6;
/// In a filter this large, chance does not double the rate.
const FEWEST_WORDS: usize = 512;
const SATURATED: f64 = 2.0;

/// What all nodes have agreed on.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Rules {
    pub(super) block_size: usize,
    pub(super) most_declared: u64,
    rate: f64,
    coverage: f64,
}

/// The omissions that a checker wants explained.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Challenge {
    transactions: Vec<Id>,
    /// The checker's transactions that ranked high enough, of which few can be false positives.
    eligible: usize,
}

impl Challenge {
    /// What to send to the proposer. If there are none, the block has passed.
    pub fn transactions(&self) -> &[Id] {
        &self.transactions
    }
}

/// Whether Chernoff's bound shows `count` or more in `trials` to be too unlikely at this `chance`.
fn is_too_many(count: usize, trials: usize, chance: f64) -> bool {
    let share = count as f64 / trials as f64;
    let term = |seen: f64, expected: f64| if seen > 0.0 { seen * (seen / expected).ln() } else { 0.0 };
    share > chance
        && trials as f64 * (term(share, chance) + term(1.0 - share, 1.0 - chance)) > -FALSE_ALARM.ln()
}

fn distinct(ids: &[Id]) -> HashSet<&Id> {
    ids.iter().collect()
}

impl Rules {
    /// Blocks of `block_size` transactions, filters at a rate of 0.001, a coverage of 0.9, and pools
    /// of up to 2^22.
    pub fn new(block_size: usize) -> Result<Self> {
        possible(block_size > 0, "a block holds at least one transaction")?;
        Ok(Self { block_size, most_declared: 1 << 22, rate: 0.001, coverage: 0.9 })
    }

    /// The filters' rate, from 1e-6 to 0.1.
    pub fn with_rate(self, rate: f64) -> Result<Self> {
        possible((1e-6..=0.1).contains(&rate), "a declaration's rate is from 1e-6 to 0.1")?;
        Ok(Self { rate, ..self })
    }

    /// The share of one honest node's pool that another surely has. A node can leave out the rest
    /// unseen, so set it as high as the network allows.
    pub fn with_coverage(self, coverage: f64) -> Result<Self> {
        possible(coverage > 0.0 && coverage < 1.0, "a coverage is above 0 and below 1")?;
        Ok(Self { coverage, ..self })
    }

    /// The most transactions that a node may declare, up to 2^28. It limits how far a node can
    /// dilute the others' with its own.
    pub fn with_most_declared(self, most_declared: u64) -> Result<Self> {
        possible((1..=1 << 28).contains(&most_declared), "a node may declare from 1 to 2^28 transactions")?;
        Ok(Self { most_declared, ..self })
    }

    /// The probes and the words of a filter of `transactions`.
    pub(super) fn shape(&self, transactions: u64) -> (usize, usize) {
        let probes = -self.rate.log2();
        (
            probes.round() as usize,
            ((transactions as f64 * probes / LN_2 / 64.0).ceil() as usize).max(FEWEST_WORDS),
        )
    }

    /// Tests a declaration against the examiner's own `pending` transactions.
    ///
    /// # Errors
    /// [`Invalid`](crate::Error::Invalid) if it breaks the rules, is saturated, or leaves out too many.
    pub fn examine(&self, declaration: &Declaration, salt: &[u8; 32], pending: &[Id]) -> Result<()> {
        valid(declaration.salt == *salt, "the declaration is of another round")?;
        valid(declaration.transactions <= self.most_declared, "the declaration has too many transactions")?;
        let shape = (declaration.probes, declaration.words.len());
        valid(shape == self.shape(declaration.transactions), "the declaration's filter has the wrong size")?;
        valid(declaration.false_positive_rate() <= SATURATED * self.rate, "the declaration is saturated")?;
        let pending = distinct(pending);
        let missing = pending.iter().filter(|id| !declaration.contains(id)).count();
        valid(
            !is_too_many(missing, pending.len(), 1.0 - self.coverage),
            "the declaration leaves out too much",
        )
    }

    /// Checks a proposed block against a declaration that has been examined.
    ///
    /// # Errors
    /// [`Invalid`](crate::Error::Invalid) if it has the wrong size, or a transaction that was not declared.
    pub fn check(
        &self,
        declaration: &Declaration,
        proposal: &Selection,
        beacon: &[u8; 32],
        pending: &[Id],
    ) -> Result<Challenge> {
        let chosen = proposal.transactions();
        let due = declaration.transactions.min(self.block_size as u64);
        valid(chosen.len() as u64 == due, "the block does not have the transactions that are due")?;
        let is_declared =
            proposal.is_declared_by(declaration) && chosen.iter().all(|id| declaration.contains(id));
        valid(is_declared, "the block has a transaction that was not declared")?;
        // A block with room to spare has no excuse in rank.
        let last = chosen.iter().map(|id| rank(beacon, id)).max().filter(|_| chosen.len() == self.block_size);
        let mut eligible = distinct(pending);
        eligible.retain(|id| last.is_none_or(|last| rank(beacon, id) <= last));
        let is_omitted = |id: &&&Id| chosen.binary_search(id).is_err() && declaration.contains(id);
        let mut transactions: Vec<_> = eligible.iter().filter(is_omitted).map(|&&id| id).collect();
        transactions.sort_unstable();
        Ok(Challenge { transactions, eligible: eligible.len() })
    }

    /// Judges the `witnesses` that answer `challenge`.
    ///
    /// # Errors
    /// [`Invalid`](crate::Error::Invalid) if they do not set every bit of every challenged
    /// transaction, or if there are more false positives than chance allows.
    pub fn judge(
        &self,
        declaration: &Declaration,
        challenge: &Challenge,
        witnesses: &Selection,
    ) -> Result<()> {
        let challenged = &challenge.transactions;
        let is_implausible = is_too_many(challenged.len(), challenge.eligible, SATURATED * self.rate);
        valid(!is_implausible, "the block omits more than false positives can explain")?;
        valid(witnesses.is_declared_by(declaration), "a witness was not declared")?;
        let others = witnesses.transactions().iter().filter(|id| challenged.binary_search(id).is_err());
        let set: HashSet<_> = others.flat_map(|id| declaration.bits(id)).collect();
        let is_explained =
            challenged.iter().flat_map(|id| declaration.bits(id)).all(|bit| set.contains(&bit));
        valid(is_explained, "the block omits a declared transaction")
    }
}
