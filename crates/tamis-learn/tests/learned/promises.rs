//! The three promises.

use std::collections::HashMap;

use tamis::Hasher;
use tamis::file::Stored;
use tamis_learn::{Backup, Choice, Design, Features, Goal, Learned, Model, ModelKind};

use crate::support::{benign, build, builder, corpus, flagged, listed, seed};

const TARGET: &str = "bankofthenorth.example/news/help/about/blog";

fn poisoned_list() -> Vec<String> {
    let look_alikes = (0..3_000).map(|index| format!("{TARGET}{index}"));
    listed(5_000).into_iter().chain(look_alikes).collect()
}

#[test]
fn no_listed_item_is_missed_by_any_design_or_model_across_save_and_load() {
    let (mut listed, benign) = (listed(3_000), benign(1_500, 1));
    listed.extend(["", "/", "://", "a://", "[", "é", "192.0.2.1"].map(String::from));
    listed.extend(["w".repeat(100_000), "/".repeat(300), format!("http://{}", "9".repeat(300))]);
    let corpus = corpus(&listed, &benign, &benign);
    for (index, &kind) in ModelKind::ALL.iter().enumerate() {
        for features in [Features::Lexical, Features::Ngrams, Features::Both] {
            let model = Model::train(&corpus, kind, features).unwrap();
            let goal = if features == Features::Both { Goal::Rate(0.02) } else { Goal::Bytes(6_000) };
            for (offset, &design) in Design::ALL.iter().enumerate() {
                let backup = [Backup::Ribbon, Backup::Bloom][(index + offset) % 2];
                let builder = builder(goal)
                    .with_design(design)
                    .with_backup(backup)
                    .with_model(Choice::Trained(model.clone()));
                let filter = build(&builder, &corpus);
                let loaded = Learned::from_bytes(&filter.to_bytes()).unwrap();
                assert_eq!(flagged(&loaded, &listed), listed.len(), "{design:?} {kind:?} {features:?}");
                assert_eq!(flagged(&loaded, &benign), flagged(&filter, &benign));
            }
        }
    }
}

#[test]
fn no_popular_item_is_flagged_even_after_poisoning_and_additions() {
    let (listed, sample) = (poisoned_list(), benign(2_000, 1));
    let mut popular = benign(20_000, 2);
    popular.push(TARGET.into());
    let corpus = corpus(&listed, &sample, &popular);
    for choice in [Choice::Kind(ModelKind::Logistic), Choice::Plain] {
        let mut filter = build(&builder(Goal::Rate(0.05)).with_cap(0.5).with_model(choice), &corpus);
        assert!(filter.popular_stored() > 50, "the store must have work to do");
        let added = benign(20_000, 3);
        filter.extend(&added);
        let filter = Learned::from_bytes(&filter.to_bytes()).unwrap();
        assert_eq!(flagged(&filter, &popular), 0);
        assert_eq!(flagged(&filter, &added), added.len());
        assert_eq!(flagged(&filter, &listed), listed.len());
    }
}

#[test]
fn a_listed_item_that_shares_a_stored_popular_tag_is_not_missed() {
    // Among 300,000 items, about ten pairs share the 32 bits that the store keeps.
    let (hasher, mut by_tag) = (Hasher::new(seed(1)), HashMap::new());
    let (listed, popular): (Vec<_>, Vec<_>) = (0..300_000)
        .map(|index| format!("site{index}.example"))
        .filter_map(|url| Some((by_tag.insert(hasher.digest(&url).high() >> 32, url.clone())?, url)))
        .unzip();
    // Enough other items that a high rate is worth the store that it needs.
    let listed = [listed, benign(5_000, 1)].concat();
    let filter = build(&builder(Goal::Rate(0.9)).with_model(Choice::Plain), &corpus(&listed, &[], &popular));
    assert!(filter.additions() > 0, "{} stored", filter.popular_stored());
    assert_eq!((flagged(&filter, &listed), flagged(&filter, &popular)), (listed.len(), 0));
}

#[test]
fn an_item_both_listed_and_popular_stays_listed() {
    let (listed, popular) = (listed(100), benign(5_000, 1));
    let both = [&popular[..], &listed[..1]].concat();
    let corpus = corpus(&listed, &[], &both);
    assert_eq!(corpus.listed_and_popular(), [listed[0].as_bytes()]);
    let mut filter = build(&builder(Goal::Rate(0.05)).with_model(Choice::Plain), &corpus);
    assert!(filter.contains(&listed[0]) && filter.popular_stored() > 0);
    popular.iter().for_each(|url| filter.insert(url));
    assert_eq!(flagged(&filter, &popular), popular.len());
}

#[test]
fn poisoning_turns_an_uncapped_filter_but_not_a_defensive_one() {
    const SEEDS: u64 = 200;
    let (listed, sample) = (poisoned_list(), benign(2_000, 1));
    let corpus = corpus(&listed, &sample, &[]);
    let model = Model::train(&corpus, ModelKind::Logistic, Features::Both).unwrap();
    let builder = builder(Goal::Rate(0.01)).with_cap(0.05).with_model(Choice::Trained(model));
    assert!(build(&builder.clone().with_design(Design::Partitioned), &corpus).contains(TARGET));

    // The model cannot tell these from the planted look-alikes.
    let unlisted: Vec<_> = (3_000..3_200).map(|index| format!("{TARGET}{index}")).collect();
    let (mut target_hits, mut hits) = (0, 0);
    for number in 0..SEEDS {
        let backup = [Backup::Ribbon, Backup::Bloom][number as usize % 2];
        let filter = build(&builder.clone().with_backup(backup).with_seed(seed(number)), &corpus);
        assert!(filter.regions().iter().all(|region| region.rate <= 0.05));
        target_hits += usize::from(filter.contains(TARGET));
        hits += flagged(&filter, &unlisted);
    }
    // At the cap, 10 and 2,000 are expected, with standard deviations of 3.1 and 44.
    assert!(target_hits <= 21, "{target_hits}");
    assert!((1_750..2_150).contains(&hits), "{hits}");
}

#[test]
fn the_cap_holds_when_the_benign_sample_is_a_lie() {
    let listed = listed(20_000);
    let lie: Vec<_> = (0..2_000).map(|index| format!("{index}.test/{index}")).collect();
    let queries = benign(100_000, 1);
    let builder = builder(Goal::Rate(0.001)).with_cap(0.02).with_model(Choice::Kind(ModelKind::Logistic));
    let hits = flagged(&build(&builder, &corpus(&listed, &lie, &[])), &queries);
    assert!((500..2_150).contains(&hits), "{hits}");
}

#[test]
fn sheltering_clears_a_false_positive_and_nothing_else() {
    let (listed, lookups) = (listed(5_000), benign(4_000, 2));
    let mut filter = build(&builder(Goal::Rate(0.05)).with_model(Choice::Plain), &corpus(&listed, &[], &[]));
    let (reported, others) = lookups.split_at(2_000);
    let (wrong, wrong_of_others) = (flagged(&filter, reported), flagged(&filter, others));
    assert!(reported.iter().all(|url| filter.shelter(url)));
    let mut filter = Learned::from_bytes(&filter.to_bytes()).unwrap();
    assert!(wrong > 50 && filter.sheltered() == wrong);
    assert_eq!([reported, others, &listed].map(|urls| flagged(&filter, urls)), [0, wrong_of_others, 5_000]);

    reported.iter().for_each(|url| filter.insert(url));
    assert!(reported.iter().all(|url| !filter.shelter(url)) && flagged(&filter, reported) == 2_000);
}
