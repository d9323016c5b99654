use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use tamis::file::{Reader, Stored, Writer};
use tamis::filter::Filter;
use tamis::filter::variants::Bloomier;
use tamis::{Digest, Hasher, Seed};

use super::evidence::{Weight, score};
use super::tokens::{self, Token};
use crate::{Message, Result};

/// The log odds at which weights stop. Between its two signs they are rounded to even steps.
pub(super) const STRONGEST: f64 = 6.0;
const LEVEL_BITS: u32 = 6;
const LEVELS: usize = 1 << LEVEL_BITS;
const STEP: f64 = 2.0 * STRONGEST / (LEVELS - 1) as f64;

/// What a file with a seed for its words starts with, where one of version 0.1 has its number of ham.
const KEYED: u64 = u64::MAX;

static WEIGHTS: LazyLock<[Weight; LEVELS]> =
    LazyLock::new(|| std::array::from_fn(|level| Weight::from_log_odds(level as f64 * STEP - STRONGEST)));

/// The classifier, in under three bytes a token. It holds no word, but whoever has its file can
/// ask it for a word's weight.
#[derive(Clone, Debug)]
pub struct Model {
    /// The ham, then the spam, that it was trained on.
    messages: [u64; 2],
    tokens: u64,
    levels: Bloomier,
    /// What makes numbers of words. A model of version 0.1 has none.
    words: Option<Hasher>,
}

impl Model {
    pub(super) fn new<'a>(
        log_odds: impl Iterator<Item = (&'a Token, f64)>,
        messages: [u64; 2],
        rate: f64,
        seed: Seed,
    ) -> Result<Self> {
        let level = |log_odds: f64| ((log_odds + STRONGEST) / STEP).round() as u64;
        let words = Hasher::new(seed);
        let entries: Vec<_> =
            log_odds.map(|(token, log_odds)| (token.code(&words), level(log_odds))).collect();
        let levels = Bloomier::build_with_seed(&entries, LEVEL_BITS, rate, seed)?;
        Ok(Self { messages, tokens: entries.len() as u64, levels, words: Some(words) })
    }

    /// From 0 for ham to 1 for spam. It is near a half when the model cannot tell.
    pub fn score(&self, message: &Message<'_>) -> f64 {
        let tokens = self.pruned(tokens::codes(message, self.words.as_ref()));
        score(tokens.into_iter().filter_map(|token| WEIGHTS.get(self.levels.get(token)? as usize).copied()))
    }

    /// `tokens` without repeats, and without the one in several thousand that seems to be one.
    fn pruned(&self, mut tokens: Vec<u64>) -> Vec<u64> {
        let mut digests = vec![Digest::default(); tokens.len()];
        self.levels.hasher().digest_batch(&tokens, &mut digests);
        let (mut seen, mut kept) = (vec![0u64; tokens.len()], 0);
        for (index, digest) in digests.into_iter().enumerate() {
            let bits = (0..4).fold(0, |bits, probe| bits | 1 << (digest.high() >> (6 * probe) & 63));
            let word = &mut seen[digest.index(tokens.len())];
            tokens[kept] = tokens[index];
            kept += usize::from(*word & bits != bits);
            *word |= bits;
        }
        tokens.truncate(kept);
        tokens
    }

    /// The wanted messages that it was trained on.
    pub fn ham(&self) -> u64 {
        self.messages[0]
    }

    /// The unwanted messages that it was trained on.
    pub fn spam(&self) -> u64 {
        self.messages[1]
    }

    /// The tokens that have a weight.
    pub fn tokens(&self) -> u64 {
        self.tokens
    }

    /// The memory that the weights take.
    pub fn size_in_bytes(&self) -> usize {
        self.levels.size_in_bytes()
    }

    /// The chance that an unknown token is given some weight.
    pub fn false_positive_rate(&self) -> f64 {
        self.levels.false_positive_rate()
    }
}

impl Stored for Model {
    const KIND: &'static str = "mail-model";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        if let Some(words) = &self.words {
            writer.u64(KEYED);
            writer.seed(words.seed());
        }
        [self.ham(), self.spam(), self.tokens].into_iter().for_each(|count| writer.u64(count));
        self.levels.write_fields(writer);
    }

    fn read_fields(reader: &mut Reader<'_>) -> tamis::Result<Self> {
        let (words, ham) = match reader.u64()? {
            KEYED => (Some(Hasher::new(reader.seed()?)), reader.u64()?),
            ham => (None, ham),
        };
        let (messages, tokens) = ([ham, reader.u64()?], reader.u64()?);
        Ok(Self { messages, tokens, levels: Bloomier::read_fields(reader)?, words })
    }
}

/// The classifier on a hash table, to compare a [`Model`] with.
#[derive(Clone)]
pub struct ExactModel {
    weights: HashMap<u64, Weight>,
    words: Hasher,
}

tamis::brief_debug!(ExactModel);

impl ExactModel {
    pub(super) fn new<'a>(log_odds: impl Iterator<Item = (&'a Token, f64)>) -> Self {
        let words = Hasher::new(Seed::random());
        let weights = log_odds.map(|(token, log_odds)| (token.code(&words), Weight::from_log_odds(log_odds)));
        Self { weights: weights.collect(), words }
    }

    /// As [`Model::score`].
    pub fn score(&self, message: &Message<'_>) -> f64 {
        let tokens = tokens::codes(message, Some(&self.words));
        let mut seen = HashSet::with_capacity(tokens.len());
        let distinct = tokens.into_iter().filter(|&token| seen.insert(token));
        score(distinct.filter_map(|token| self.weights.get(&token).copied()))
    }

    /// The memory that its entries take, without the table's empty slots.
    pub fn size_in_bytes(&self) -> usize {
        self.weights.len() * size_of::<(u64, Weight)>()
    }
}
