use std::collections::HashMap;

use tamis::Seed;

use super::model::STRONGEST;
use super::tokens::{self, Token};
use super::{ExactModel, Model};
use crate::error::require;
use crate::{Message, Result};

/// A token in fewer messages, or with weaker odds, is left out.
const FEWEST_MESSAGES: u64 = 2;
const WEAKEST: f64 = 0.8;
/// How many messages' worth of doubt a token starts with.
const DOUBT: f64 = 0.5;

/// Counts the messages of each class that hold each token. Memory grows with the vocabulary.
#[derive(Clone, Default)]
pub struct Trainer {
    /// For ham, then spam.
    messages: [u64; 2],
    tokens: HashMap<Token, [u64; 2]>,
}

tamis::brief_debug!(Trainer);

impl Trainer {
    /// A trainer that has seen nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Learns from a wanted message.
    pub fn add_ham(&mut self, message: &Message<'_>) {
        self.add(message, 0);
    }

    /// Learns from an unwanted message.
    pub fn add_spam(&mut self, message: &Message<'_>) {
        self.add(message, 1);
    }

    /// The classifier in a filter, which takes an unknown token for a known one at `rate`.
    pub fn model(&self, rate: f64, seed: Seed) -> Result<Model> {
        Model::new(self.log_odds()?, self.messages, rate, seed)
    }

    /// The same classifier on an exact table.
    #[doc(hidden)]
    pub fn exact_model(&self) -> Result<ExactModel> {
        Ok(ExactModel::new(self.log_odds()?))
    }

    fn add(&mut self, message: &Message<'_>, class: usize) {
        tokens::distinct(message)
            .into_iter()
            .for_each(|token| self.tokens.entry(token).or_default()[class] += 1);
        self.messages[class] += 1;
    }

    fn log_odds(&self) -> Result<impl Iterator<Item = (&Token, f64)>> {
        require(!self.messages.contains(&0), "training needs at least one message of spam and one of ham")?;
        Ok(self.tokens.iter().filter_map(|(token, &[ham, spam])| {
            let (in_ham, in_spam) =
                (ham as f64 / self.messages[0] as f64, spam as f64 / self.messages[1] as f64);
            let seen = (ham + spam) as f64;
            let chance = (DOUBT / 2.0 + seen * in_spam / (in_spam + in_ham)) / (DOUBT + seen);
            let log_odds = (chance / (1.0 - chance)).ln().clamp(-STRONGEST, STRONGEST);
            (ham + spam >= FEWEST_MESSAGES && log_odds.abs() >= WEAKEST).then_some((token, log_odds))
        }))
    }
}
