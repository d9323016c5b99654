//! Training, planning and building, and choosing the best of what was tried.

use tamis::Seed;

use crate::error::require;
use crate::model::Examples;
use crate::plan::{Histogram, LEAST_RATE, Limit, Planner};
use crate::{
    Backup, Candidate, Corpus, Design, Error, Features, Form, HeldOut, Learned, Model, ModelKind, NoModel,
    Report, Result, Store,
};

const DEFAULT_CAP: f64 = 0.05;
/// By how much the rate on the sites held out may pass the one planned, as chance makes it do.
const MOST_DRIFT: f64 = 2.0;

/// What a build must keep to. It makes the other as small as it can.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Goal {
    /// The rate on benign items, weighted by their visits; 1e-9 at least.
    Rate(f64),
    /// The length of the whole file. A defensive filter then also [chooses](Store::Chosen) how much of
    /// the benign sample to clear, and lowers the default cap where that costs next to nothing.
    Bytes(usize),
}

/// Which models a build tries.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Choice {
    /// Every kind, and none. The best whole file wins.
    #[default]
    Best,
    /// This kind, unless a plain filter is better.
    Kind(ModelKind),
    /// This model, even if it does not pay. It must not have seen the sites that the corpus sets
    /// aside, which holds if [`Model::train`] made it from the same benign items.
    Trained(Model),
    /// No model: a plain filter that still clears the popular items. It needs no benign ones.
    Plain,
}

/// How far a build has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The models that have been tried.
    pub done: usize,
    /// The models to try.
    pub total: usize,
    /// The one that is next.
    pub model: ModelKind,
}

/// The settings of a [`Learned`] filter. The [crate's page](crate) has an example.
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    goal: Goal,
    cap: Option<f64>,
    choice: Choice,
    design: Design,
    backup: Backup,
    store: Option<Store>,
    initial_share: Option<f64>,
    seed: Option<Seed>,
}

impl Builder {
    /// A defensive filter over ribbons, with the best model.
    pub fn new(goal: Goal) -> Self {
        let (choice, design, backup) = Default::default();
        Self { goal, cap: None, choice, design, backup, store: None, initial_share: None, seed: None }
    }

    /// The most that any one item's rate may be in a defensive filter. By default it is 0.05, or
    /// the rate if that is higher. Each halving adds up to a bit an item.
    pub fn with_cap(self, cap: f64) -> Self {
        Self { cap: Some(cap), ..self }
    }

    /// The models to try.
    pub fn with_model(self, choice: Choice) -> Self {
        Self { choice, ..self }
    }

    /// How to use the model's score.
    pub fn with_design(self, design: Design) -> Self {
        Self { design, ..self }
    }

    /// The kind of the filters inside. [`Design::Adaptive`] is a Bloom filter in any case.
    pub fn with_backup(self, backup: Backup) -> Self {
        Self { backup, ..self }
    }

    /// What the store may take. By default a defensive filter chooses, and the others have none.
    pub fn with_store(self, store: Store) -> Self {
        Self { store: Some(store), ..self }
    }

    /// The share of a sandwiched filter's bits that go to its initial filter, in place of the best.
    #[doc(hidden)]
    pub fn with_initial_share(self, share: f64) -> Self {
        Self { initial_share: Some(share), ..self }
    }

    /// A given seed in place of a random one, for tests. The cap does not hold against someone who
    /// knew the seed when they added to the list.
    pub fn with_seed(self, seed: Seed) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Builds the filter, and calls `progress` before it trains each model.
    ///
    /// Unless a trained model was given, the filter is plain where a model's rate [would not hold](NoModel).
    pub fn build(
        &self,
        corpus: &Corpus<'_>,
        mut progress: impl FnMut(Progress),
    ) -> Result<(Learned, Report)> {
        let planner = self.planner()?;
        if !matches!(self.choice, Choice::Plain) {
            corpus.require_enough_benign()?;
        }
        let seed = self.seed.unwrap_or_else(Seed::random);
        let fit = |model: Option<&Model>| self.fit(corpus, model, &planner, seed);

        // The plain filter comes first: what it cannot do, no model is trained for.
        let mut best = fit(if let Choice::Trained(model) = &self.choice { Some(model) } else { None })?;
        let mut candidates = vec![candidate(&best)];
        let mut trials = self.trials(corpus);
        let mut no_model = trials.first().and_then(|_| Form::lacking_in(corpus)).map(NoModel::SampleLacks);
        trials.retain(|_| no_model.is_none());
        let examples = (!trials.is_empty()).then(|| Examples::new(corpus, Features::Both));
        for ((done, &(model, bytes)), examples) in trials.iter().enumerate().zip(examples.iter().cycle()) {
            progress(Progress { done, total: trials.len(), model });
            let mut filter = match fit(Some(&Model::fit(examples, model, bytes))) {
                Err(Error::BudgetTooSmall { .. }) => continue,
                filter => filter?,
            };
            let drifted = HeldOut::measure(corpus, &filter).map(|held| held.rate);
            match (self.goal, drifted) {
                (Goal::Rate(rate), Some(found)) if found > MOST_DRIFT * rate => {
                    no_model = Some(NoModel::FailedHeldOut);
                    continue;
                }
                (Goal::Bytes(_), Some(found)) if found > MOST_DRIFT * filter.false_positive_rate() => {
                    filter.expect_rate(found)
                }
                _ => {}
            }
            let tried = candidate(&filter);
            if candidates.iter().all(|earlier| self.cost(&tried) < self.cost(earlier)) {
                best = filter;
            }
            candidates.push(tried);
        }
        let (held_out, no_model) =
            (HeldOut::measure(corpus, &best), no_model.filter(|_| best.model().is_none()));
        let report = Report { bytes: best.size_in_bytes(), candidates, held_out, no_model };
        Ok((best, report))
    }

    fn cost(&self, candidate: &Candidate) -> f64 {
        match self.goal {
            Goal::Rate(_) => candidate.bytes as f64,
            Goal::Bytes(_) => candidate.rate,
        }
    }

    /// The kinds and sizes of the models to train.
    fn trials(&self, corpus: &Corpus<'_>) -> Vec<(ModelKind, usize)> {
        let usual = Model::usual_bytes(corpus);
        let sizes = |kind| [(kind, usual / 2), (kind, usual), (kind, usual * 2)];
        match self.choice {
            _ if corpus.listed.is_empty() => Vec::new(),
            // The logistic model mostly wins and is quick to train, so it gets three sizes.
            Choice::Best => (ModelKind::ALL.iter().flat_map(|&kind| sizes(kind)))
                .filter(|&(kind, bytes)| kind == ModelKind::Logistic || bytes == usual)
                .collect(),
            Choice::Kind(kind) => sizes(kind).into(),
            Choice::Trained(_) | Choice::Plain => Vec::new(),
        }
    }

    fn planner(&self) -> Result<Planner> {
        let rate = if let Goal::Rate(rate) = self.goal { rate } else { LEAST_RATE };
        let cap = self.cap.unwrap_or(DEFAULT_CAP.max(rate));
        for (name, value) in [("rate", rate), ("cap", cap)] {
            require((LEAST_RATE..1.0).contains(&value), || {
                format!(
                    "a learned filter's {name} must be at least {LEAST_RATE:e} and below 1, not {value:e}"
                )
            })?;
        }
        require(self.initial_share.is_none_or(|share| (0.0..=1.0).contains(&share)), || {
            "the initial filter's share must be from 0 to 1".into()
        })?;
        let (is_defensive, is_sized) =
            (self.design == Design::Defensive, matches!(self.goal, Goal::Bytes(_)));
        let cap = if is_defensive { cap } else { 1.0 };
        let store = match self.store.unwrap_or(if is_defensive { Store::Chosen } else { Store::None }) {
            // A rate is promised for other items than the sample's, so clearing those would not help to meet it.
            Store::Chosen if !is_sized => Store::Popular,
            store => store,
        };
        if cap < rate {
            return Err(Error::CapBelowRate { cap, rate });
        }
        Ok(Planner {
            design: self.design,
            backup: self.backup,
            cap,
            initial_share: self.initial_share,
            store,
            lowers_cap: is_defensive && is_sized && self.cap.is_none(),
        })
    }

    /// The filter that meets the goal with this model.
    fn fit(
        &self,
        corpus: &Corpus<'_>,
        model: Option<&Model>,
        planner: &Planner,
        seed: Seed,
    ) -> Result<Learned> {
        let histogram = Histogram::new(corpus, model, matches!(self.goal, Goal::Rate(_)), planner.store);
        let within = |planner: &Planner, limit| {
            let plan = planner.plan(&histogram, limit);
            plan.map(|plan| Learned::assemble(corpus, model, &histogram, planner, &plan, seed)).transpose()
        };
        let for_rate = |planner: &Planner, rate: f64| -> Result<Learned> {
            let out_of_reach = format!("this design cannot reach a rate of {rate:e}; ask for a higher one");
            within(planner, Limit::Rate(rate))?.ok_or(Error::InvalidSetting(out_of_reach))
        };
        let bytes = match self.goal {
            Goal::Rate(rate) => return for_rate(planner, rate),
            Goal::Bytes(bytes) => bytes,
        };

        // A plan's sizes are formulas, so build, see how far off they were, and plan again.
        let mut bits = 8.0 * (bytes as f64 - model.map_or(0, Model::size_in_bytes) as f64);
        for attempt in 0.. {
            let Some(filter) = within(planner, Limit::Bits(bits))? else { break };
            match filter.size_in_bytes().checked_sub(bytes) {
                None | Some(0) => return Ok(filter),
                Some(excess) => bits -= 8.0 * excess as f64 + 32.0 * 2f64.powi(attempt),
            }
        }
        let smallest = for_rate(planner, planner.cap)?;
        let size = smallest.size_in_bytes();
        if size <= bytes {
            return Ok(smallest);
        }
        // Another seed gives a slightly different size, above all in the popular store.
        let least_bytes = size + size / 200 + 128 + 32 * smallest.popular_stored().isqrt();
        Err(Error::BudgetTooSmall { bytes, items: corpus.listed.len(), cap: planner.cap, least_bytes })
    }
}

fn candidate(filter: &Learned) -> Candidate {
    let model = filter.model().map(Model::kind);
    Candidate { model, bytes: filter.size_in_bytes(), rate: filter.false_positive_rate() }
}
