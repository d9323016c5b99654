//! Table 4 and figures 3 and 4: how many look-alikes in the list make a filter flag their target.

use anyhow::{Context, Result};
use tamis_learn::{Backup, Choice, Design, Features, Learned, Model, ModelKind};

use super::look_alikes::Victim;
use super::{build, header, of_size};
use crate::report;
use crate::urls::{Set, chance, corpus, mean, percent, split_by_site};

/// Each dose needs a model trained anew, so this much of each class is used.
const SAMPLE: usize = 10_000;
/// The numbers of look-alikes tried.
const DOSES: [usize; 9] = [0, 32, 64, 128, 256, 512, 1024, 2048, 4096];
/// The bits an item of table 4 and figure 4, and of figure 3.
const BITS: usize = 6;
const SIZES: [usize; 5] = [2, 3, 4, 6, 8];
/// The initial filter's shares in figure 4.
const SHARES: [f64; 6] = [0.0, 0.1, 0.2, 0.4, 0.6, 0.8];

const DESIGNS: [Design; 5] =
    [Design::Classic, Design::Adaptive, Design::Partitioned, Design::Sandwiched, Design::Defensive];

#[derive(Clone, Copy)]
struct Setting {
    design: Design,
    bits: usize,
    initial_share: Option<f64>,
}

impl Setting {
    fn every_design(bits: usize) -> [Self; DESIGNS.len()] {
        DESIGNS.map(|design| Self { design, bits, initial_share: None })
    }
}

/// One target's model at each dose.
struct Attack<'a> {
    target: &'a str,
    /// The clean list, then the look-alikes.
    listed: Vec<String>,
    benign: &'a [String],
    models: Vec<Model>,
}

impl<'a> Attack<'a> {
    fn new(sample: &'a Sample, victim: &Victim<'a>, kind: ModelKind, features: Features) -> Result<Self> {
        let listed = [sample.listed.clone(), victim.look_alikes(DOSES[DOSES.len() - 1])].concat();
        let train = |dose| -> Result<Model> {
            Ok(Model::train(&corpus(&listed[..SAMPLE + dose], &sample.benign, &[])?, kind, features)?)
        };
        let models = DOSES.into_iter().map(train).collect::<Result<_>>()?;
        Ok(Self { target: victim.url, listed, benign: &sample.benign, models })
    }

    /// For each setting, its filter at the dose of this index.
    fn filters(&self, index: usize, settings: &[Setting]) -> Result<Vec<Option<Learned>>> {
        let listed = &self.listed[..SAMPLE + DOSES[index]];
        let corpus = corpus(listed, self.benign, &[])?;
        let filter = |setting: &Setting| {
            // The rivals are as published, over Bloom filters.
            let backup = if setting.design == Design::Defensive { Backup::Ribbon } else { Backup::Bloom };
            let builder = of_size(setting.bits, listed.len()).with_design(setting.design).with_backup(backup);
            let builder = builder.with_model(Choice::Trained(self.models[index].clone()));
            build(
                &setting.initial_share.into_iter().fold(builder, |all, share| all.with_initial_share(share)),
                &corpus,
            )
        };
        settings.iter().map(filter).collect()
    }
}

/// How one setting fared against one target.
#[derive(Clone, Copy, Default)]
struct Outcome {
    /// The least dose at which the target is more likely flagged than not.
    flipped_at: Option<usize>,
    /// `None` if no filter fits in the size.
    highest_chance: Option<f64>,
}

/// For each setting, one cell that sums up all the attacks on it.
fn cells(attacks: &[Attack<'_>], settings: &[Setting]) -> Result<Vec<String>> {
    let mut outcomes = vec![vec![Outcome::default(); attacks.len()]; settings.len()];
    for (number, attack) in attacks.iter().enumerate() {
        for (index, &dose) in DOSES.iter().enumerate() {
            for (filter, outcomes) in attack.filters(index, settings)?.iter().zip(&mut outcomes) {
                let Some(filter) = filter else { continue };
                let (chance, outcome) = (chance(filter, attack.target), &mut outcomes[number]);
                outcome.flipped_at = outcome.flipped_at.or((chance > 0.5).then_some(dose));
                outcome.highest_chance = Some(chance.max(outcome.highest_chance.unwrap_or(0.0)));
            }
        }
    }
    Ok(outcomes.iter().map(|outcomes| summary(outcomes)).collect())
}

/// The median dose, or if most targets never flip, the highest chance that any was given.
fn summary(outcomes: &[Outcome]) -> String {
    let mut doses: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.flipped_at).collect();
    doses.sort_unstable();
    let highest = outcomes.iter().filter_map(|outcome| outcome.highest_chance).reduce(f64::max);
    match (doses.get(outcomes.len() / 2), highest) {
        (Some(dose), _) => dose.to_string(),
        (None, Some(_)) if !doses.is_empty() => format!("{} of {} flip", doses.len(), outcomes.len()),
        (None, Some(highest)) => format!("never ({})", percent(highest)),
        (None, None) => "does not fit".into(),
    }
}

struct Sample {
    listed: Vec<String>,
    benign: Vec<String>,
    /// URLs of sites that are in neither.
    unlisted: Vec<String>,
    targets: Vec<String>,
}

impl Sample {
    fn new(set: &Set) -> Result<Self> {
        let (listed, unlisted) = split_by_site(&set.malicious, 0);
        let (benign, targets) = split_by_site(&set.benign, 0);
        let cut = |urls: Vec<String>| urls.get(..SAMPLE).map(<[_]>::to_vec).context("the set is too small");
        Ok(Self { listed: cut(listed)?, benign: cut(benign)?, unlisted, targets })
    }

    fn attacks(&self, targets: usize, kind: ModelKind, features: Features) -> Result<Vec<Attack<'_>>> {
        let victims = self.targets.iter().filter_map(|url| Victim::new(url)).take(targets);
        victims.map(|victim| Attack::new(self, &victim, kind, features)).collect()
    }
}

pub(super) fn run(sets: &[Set], targets: usize) -> Result<()> {
    let (mut by_model, mut by_size, mut by_share) = (Vec::new(), Vec::new(), Vec::new());
    for set in sets {
        let sample = Sample::new(set)?;
        for kind in [ModelKind::Logistic, ModelKind::Forest, ModelKind::Boosted, ModelKind::Network] {
            for features in [Features::Ngrams, Features::Lexical] {
                let attacks = sample.attacks(targets, kind, features)?;
                let names = [set.name, kind.name(), features.name()].map(String::from);
                by_model.push([names.to_vec(), cells(&attacks, &Setting::every_design(BITS))?].concat());
                // The paper's two figures are of this model.
                if (kind, features) == (ModelKind::Forest, Features::Lexical) {
                    for bits in SIZES {
                        let names = vec![set.name.into(), bits.to_string()];
                        by_size.push([names, cells(&attacks, &Setting::every_design(bits))?].concat());
                    }
                    by_share.extend(sandwiches(set, &sample, &attacks)?);
                }
            }
        }
    }
    let designs = DESIGNS.map(|design| design.name().into());
    let title = format!("Table 4: look-alikes that flip a target, among {SAMPLE} items at {BITS} bits each");
    report::table(&title, &header(&["set", "model", "features"], &designs), by_model);
    let title = "Figure 3: the same by size, for the forest on lexical features";
    report::table(title, &header(&["set", "bits an item"], &designs), by_size);
    let header = ["set", "initial filter's share", "look-alikes", "unlisted malicious URLs flagged"];
    report::table(
        "Figure 4: the sandwiched filter's defence, and what it costs in recall",
        &header,
        by_share,
    );
    Ok(())
}

fn sandwiches(set: &Set, sample: &Sample, attacks: &[Attack<'_>]) -> Result<Vec<[String; 4]>> {
    let settings =
        SHARES.map(|share| Setting { design: Design::Sandwiched, bits: BITS, initial_share: Some(share) });
    let clean = attacks.first().context("no URL can be misspelt")?.filters(0, &settings)?;
    let row = |((share, cell), filter): ((f64, String), Option<Learned>)| {
        let recall = filter.map(|filter| mean(sample.unlisted.iter().map(|url| chance(&filter, url))));
        [set.name.into(), share.to_string(), cell, recall.map_or(String::new(), percent)]
    };
    Ok(SHARES.into_iter().zip(cells(attacks, &settings)?).zip(clean).map(row).collect())
}
