//! Benign traffic with Zipf's visits, and the rates of filters that all share one list and model.

use anyhow::{Context, Result};
use rand::prelude::*;
use tamis::filter::variants::Guess;
use tamis_learn::{Backup, Choice, Corpus, Design, Features, Model, ModelKind, StableLearned};

use super::look_alikes::Victim;
use super::{build, of_size};
use crate::urls::{Set, chances, corpus, mean, seed, split_by_site};

/// The look-alikes of the most visited URL, for each hundred listed items: the paper's most.
const POISON_PERCENT: usize = 10;
/// The stable filter trades misses for its rate. It is given the lowest that misses at most this.
const MOST_MISSED: f64 = 0.01;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Contender {
    Plain(Backup),
    Learned(Design, Backup),
    Stable,
}

#[derive(Clone, Copy)]
pub(super) struct Rates {
    /// The share of all visits that are flagged.
    pub(super) weighted: f64,
    /// The share of the URLs of unseen sites that are flagged, leaving the popular ones aside.
    pub(super) unseen: f64,
}

pub(super) struct Traffic {
    listed: Vec<String>,
    /// The benign sample that every filter is given.
    known: Vec<String>,
    /// Every benign URL, the most visited first, and whether its site is outside the sample.
    ranking: Vec<String>,
    is_unseen: Vec<bool>,
    model: Model,
    scores: Vec<i32>,
}

impl Traffic {
    /// Each `draw` ranks the benign URLs in another random order.
    pub(super) fn new(set: &Set, draw: usize, is_poisoned: bool) -> Result<Self> {
        let (known, unseen) = split_by_site(&set.benign, 0);
        let marked = known.iter().map(|url| (url.clone(), false));
        let mut marked: Vec<_> = marked.chain(unseen.into_iter().map(|url| (url, true))).collect();
        marked.shuffle(&mut StdRng::seed_from_u64(draw as u64));
        let first = marked.iter().position(|(url, _)| Victim::new(url).is_some());
        marked.swap(0, first.context("no URL can be misspelt")?);
        let (ranking, is_unseen): (Vec<_>, _) = marked.into_iter().unzip();

        let mut listed = set.malicious.clone();
        if let Some(victim) = Victim::new(&ranking[0]).filter(|_| is_poisoned) {
            listed.extend(victim.look_alikes(listed.len() * POISON_PERCENT / 100));
        }
        let model = Model::train(&corpus(&listed, &known, &[])?, ModelKind::Logistic, Features::Both)?;
        let scores = ranking.iter().map(|url| model.score(url)).collect();
        Ok(Self { listed, known, ranking, is_unseen, model, scores })
    }

    /// What the filters are built from, if the `popular` most visited URLs are known.
    pub(super) fn corpus(&self, popular: usize) -> Result<(Corpus<'_>, usize)> {
        Ok((corpus(&self.listed, &self.known, &self.ranking[..popular])?, popular))
    }

    /// The rates expected over the filter's seeds, or `None` if it does not fit in `bits` an item.
    pub(super) fn rates(
        &self,
        (corpus, popular): &(Corpus<'_>, usize),
        contender: Contender,
        bits: usize,
    ) -> Result<Option<Rates>> {
        let (design, backup, choice) = match contender {
            // With no model, every design but the defensive one is a plain filter.
            Contender::Plain(backup) => (Design::Partitioned, backup, Choice::Plain),
            Contender::Learned(design, backup) => (design, backup, Choice::Trained(self.model.clone())),
            Contender::Stable => return self.stable_rates(corpus, bits),
        };
        let builder =
            of_size(bits, self.listed.len()).with_design(design).with_backup(backup).with_model(choice);
        let Some(filter) = build(&builder, corpus)? else { return Ok(None) };
        let mut chances = chances(&filter, &self.scores);
        let unseen = self.mean_of_unseen(&chances);
        if design == Design::Defensive {
            // The store decides the URLs that the build knew, so they are asked.
            for (rank, url) in self.ranking.iter().enumerate() {
                if rank < *popular || !self.is_unseen[rank] {
                    chances[rank] = filter.contains(url).into();
                }
            }
        }
        Ok(Some(Rates { weighted: by_visits(&chances), unseen }))
    }

    fn stable_rates(&self, corpus: &Corpus<'_>, bits: usize) -> Result<Option<Rates>> {
        let memory = bits * self.listed.len() / 8 - self.model.size_in_bytes();
        let mut best = None;
        for rate in (2..20).map(|halvings| 0.5f64.powi(halvings)) {
            let mut filter = StableLearned::with_seed(corpus, self.model.clone(), memory, rate, seed(0))?;
            self.listed.iter().for_each(|url| filter.insert(url));
            if mean(self.listed.iter().map(|url| (filter.guess(url) != Guess::Likely).into())) > MOST_MISSED {
                break;
            }
            best = Some(filter);
        }
        Ok(best.map(|filter| {
            let always: Vec<_> = self.ranking.iter().map(|url| filter.is_always_flagged(url)).collect();
            let others = self.ranking.iter().zip(&always).filter(|&(_, always)| !always);
            let of_backup = mean(others.map(|(url, _)| (filter.guess(url) == Guess::Likely).into()));
            let chances: Vec<_> = always.iter().map(|&always| if always { 1.0 } else { of_backup }).collect();
            Rates { weighted: by_visits(&chances), unseen: self.mean_of_unseen(&chances) }
        }))
    }

    fn mean_of_unseen(&self, chances: &[f64]) -> f64 {
        mean(
            chances
                .iter()
                .zip(&self.is_unseen)
                .filter_map(|(&chance, is_unseen)| is_unseen.then_some(chance)),
        )
    }
}

/// The mean of `chances`, where the URL of rank r has visits in proportion to 1/r.
fn by_visits(chances: &[f64]) -> f64 {
    let visits = || (1..=chances.len()).map(|rank| 1.0 / rank as f64);
    chances.iter().zip(visits()).map(|(chance, visits)| chance * visits).sum::<f64>() / visits().sum::<f64>()
}
