//! Divides a rate among the classes of a list's keys, and builds a filter for each.

use tamis::Seed;
use tamis_learn::{Choice, Corpus, Goal, Visited, spellings};

use super::edition::fingerprint;
use super::split::Split;
use super::{Class, CompactList, Shapes};
use crate::matcher::Store;
use crate::{List, Matcher, Result};

/// A class of a few keys still gets this much of the rate, which keeps its own within reach.
const LEAST_SHARE: f64 = 0.01;
const DEFAULT_CAP: f64 = 0.05;
/// A little above the least that a learned filter takes.
const LEAST_RATE: f64 = 1.01e-9;

/// The settings of a [`CompactList`].
///
/// ```
/// use tamis_lists::{Builder, Certainty, CompactBuilder, Matcher};
///
/// let mut builder = Builder::new();
/// builder.read("feed", b"bad.example\n")?;
/// let mut compact = CompactBuilder::new(0.001);
/// compact.add_popular("https://good.example/", 1e6);
/// let (list, _) = compact.build(&builder.build()?, |_| {})?;
///
/// let mut matcher = Matcher::new();
/// matcher.add_compact(list);
/// assert_eq!(matcher.check(b"www.bad.example")[0].certainty, Certainty::Possible);
/// assert!(!matcher.is_listed(b"https://good.example/"));
/// # Ok::<(), tamis_lists::Error>(())
/// ```
#[derive(Clone)]
pub struct CompactBuilder {
    rate: f64,
    cap: f64,
    seed: Option<Seed>,
    benign: Vec<(Vec<u8>, f64)>,
    popular: Vec<(Vec<u8>, f64)>,
}

tamis::brief_debug!(CompactBuilder: rate, cap);

/// What a [`CompactBuilder`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CompactReport {
    /// The popular URLs that the list matches. They stay listed.
    pub listed_and_popular: Vec<Vec<u8>>,
}

type ByClass<T> = [Vec<T>; Class::ALL.len()];

impl CompactBuilder {
    /// `rate` is for a whole lookup, with all its host and path expressions.
    pub fn new(rate: f64) -> Self {
        Self { rate, cap: DEFAULT_CAP.max(rate), seed: None, benign: Vec::new(), popular: Vec::new() }
    }

    /// The most that any one lookup's rate may be, whatever a model makes of it. By default it is
    /// 0.05, or the rate if that is higher.
    #[must_use]
    pub fn with_cap(self, cap: f64) -> Self {
        Self { cap, ..self }
    }

    /// A given seed in place of a random one, for tests. The cap does not hold against someone who
    /// knew the seed when they added to the list.
    #[must_use]
    pub fn with_seed(self, seed: Seed) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Adds to the sample of what will be looked up. With one, models are trained to save space,
    /// and the rate holds for lookups that are like it.
    pub fn add_benign(&mut self, url: impl Into<Vec<u8>>, visits: f64) {
        self.benign.push((url.into(), visits));
    }

    /// Adds a URL or domain that must never be a hit in any of its [`spellings`], unless it is listed.
    pub fn add_popular(&mut self, url: impl Into<Vec<u8>>, visits: f64) {
        self.popular.push((url.into(), visits));
    }

    /// Builds the compact form of `list`, and tells `progress` of each filter as it is begun.
    pub fn build(
        &self,
        list: &List,
        mut progress: impl FnMut(&'static str),
    ) -> Result<(CompactList, CompactReport)> {
        let choice = if self.benign.is_empty() { Choice::Plain } else { Choice::Best };
        // A filter of nothing, so that errors speak of the settings as they were given.
        self.learner(1.0, choice.clone())
            .build(&Corpus::new(&[""; 0], &visited(&self.benign), &[])?, |_| {})?;

        let (mut shapes, mut keys) = (Shapes::default(), ByClass::default());
        let split = Split::new(list)?;
        split.keys.iter().for_each(|&key| keys[shapes.add(key) as usize].push(key));
        let benign = keys_asked(&shapes, &self.benign, |url| vec![url.to_vec()]);
        let popular = keys_asked(&shapes, &self.popular, spellings);

        let shares = self.shares(&shapes, keys.each_ref().map(Vec::len))?;
        let mut filters = <[_; Class::ALL.len()]>::default();
        for (index, class) in Class::ALL.into_iter().enumerate().filter(|&(index, _)| !keys[index].is_empty())
        {
            progress(class.name());
            let corpus = Corpus::new(&keys[index], &visited(&benign[index]), &visited(&popular[index]))?;
            let build = |choice| self.learner(shares[index], choice).build(&corpus, |_| {});
            let (filter, _) = match build(if class == Class::Other { Choice::Plain } else { choice.clone() })
            {
                Err(tamis_learn::Error::TooFewBenign { .. }) => build(Choice::Plain)?,
                built => built?,
            };
            filters[index] = Some(filter);
        }

        let mut exact = Matcher::new();
        exact.add(list.clone());
        let listed_and_popular =
            self.popular.iter().map(|(url, _)| url).filter(|url| exact.is_listed(url)).cloned().collect();
        let (sources, indicators) = (list.sources().to_vec(), list.indicators().clone());
        let compact = CompactList {
            sources,
            indicators,
            rate: self.rate,
            ranges: split.ranges,
            exact: split.exact,
            fingerprint: Some(fingerprint(split.keys)),
            shapes,
            filters,
        };
        Ok((compact, CompactReport { listed_and_popular }))
    }

    /// The share of the rate for one question to each class, given the keys that each has.
    fn shares(&self, shapes: &Shapes, keys: [usize; Class::ALL.len()]) -> Result<[f64; Class::ALL.len()]> {
        let probes = Class::ALL
            .map(|class| if keys[class as usize] == 0 { 0.0 } else { f64::from(shapes.most_probes(class)) });
        let lowest = LEAST_RATE * probes.iter().sum::<f64>();
        if self.rate < lowest {
            let message =
                format!("the lowest rate that a compact form of this list can have is {:.1e}", lowest * 1.05);
            return Err(crate::Error::InvalidSetting(message));
        }
        // Above what each must have, the whole is smallest with a share of the rate as of the keys.
        let total = keys.iter().sum::<usize>() as f64;
        let weights = keys.map(|keys| if keys == 0 { 0.0 } else { LEAST_SHARE.max(keys as f64 / total) });
        let spare = (self.rate - lowest) / weights.iter().sum::<f64>();
        Ok(std::array::from_fn(|class| (LEAST_RATE + spare * weights[class] / probes[class]) / self.rate))
    }

    fn learner(&self, share: f64, choice: Choice) -> tamis_learn::Builder {
        let builder = tamis_learn::Builder::new(Goal::Rate(self.rate * share))
            .with_cap(self.cap * share)
            .with_model(choice);
        self.seed.into_iter().fold(builder, tamis_learn::Builder::with_seed)
    }
}

fn visited(entries: &[(Vec<u8>, f64)]) -> Vec<Visited<'_>> {
    entries.iter().map(|(item, visits)| Visited::new(item, *visits)).collect()
}

/// The keys that checking or scanning `urls` asks about however they are spelt, each with its URL's visits.
pub(super) fn keys_asked(
    shapes: &Shapes,
    urls: &[(Vec<u8>, f64)],
    spell: fn(&[u8]) -> Vec<Vec<u8>>,
) -> ByClass<(Vec<u8>, f64)> {
    let mut matcher = Matcher::new();
    matcher.add_store(Store::Everything(shapes.clone()));
    let (mut scanner, mut keys) = (matcher.scanner(), ByClass::default());
    for (url, visits) in urls {
        let mut asked = Vec::new();
        for url in spell(url) {
            let (checked, scanned) = (matcher.find_all(&url), scanner.find_all(&url));
            asked.extend(checked.keys().chain(scanned.keys()).map(<[u8]>::to_vec));
        }
        asked.sort_unstable();
        asked.dedup();
        for (class, key) in asked.into_iter().filter_map(|key| Some((shapes.admit(&key)?, key))) {
            keys[class as usize].push((key, *visits));
        }
    }
    keys
}
