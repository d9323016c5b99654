use tamis::Error;
use tamis::filter::{Bloom, SharedBloom};
use tamis::prelude::*;

use crate::support::{ABSENT, assert_holds_at_rate, hits, items, overhead, seed};

fn filled(capacity: u64, rate: f64, items: &[u64]) -> Bloom {
    let mut filter = Bloom::with_seed(capacity, rate, seed(1)).unwrap();
    filter.insert_batch(items).unwrap();
    filter
}

#[test]
fn meets_its_size() {
    let rate = 0.5f64.powi(10);
    let filter = filled(500_000, rate, &items(500_000));
    assert_holds_at_rate(&filter, 500_000, rate);
    assert!(overhead(&filter, 500_000, rate) < 1.8);
}

#[test]
fn one_in_a_trillion_has_no_hit_in_a_hundred_million() {
    let filter = filled(100_000, 1e-12, &items(100_000));
    assert_holds_at_rate(&filter, 100_000, 1e-12);
    let mut answers = vec![false; 10_000];
    for start in (ABSENT..).step_by(answers.len()).take(10_000) {
        filter.contains_batch(&Vec::from_iter(start..start + 10_000), &mut answers);
        assert!(!answers.contains(&true));
    }
}

#[test]
fn an_overfilled_filter_reports_a_rate_near_one() {
    let filter = filled(5_000, 0.01, &items(100_000));
    assert!(filter.false_positive_rate() > 0.99);
    assert!(hits(&filter, ABSENT..ABSENT + 1_000) > 980);
}

#[test]
fn a_filter_of_over_four_billion_bits_uses_them_all() {
    let filter = filled(410_000_000, 0.01, &items(100_000));
    assert!(filter.size_in_bytes() as u64 * 8 > 1 << 32);
    let bytes = filter.to_bytes();
    drop(filter);
    let table = &bytes[128..bytes.len() - 4];
    for part in table.rchunks_exact(table.len() / 200) {
        assert!(part.iter().any(|&byte| byte != 0));
    }
    assert_eq!(hits(&Bloom::from_bytes(&bytes).unwrap(), 0..100_000), 100_000);
}

#[test]
fn a_union_is_the_filter_of_both_sets() {
    let all = items(2_000);
    let mut left = filled(2_000, 1e-6, &all[..1_200]);
    left.merge(&filled(2_000, 1e-6, &all[800..])).unwrap();
    assert_eq!(left.to_bytes(), filled(2_000, 1e-6, &all).to_bytes());

    let before = left.to_bytes();
    assert!(matches!(left.merge(&filled(3_000, 1e-6, &all)), Err(Error::ShapeMismatch)));
    assert!(matches!(left.merge(&Bloom::new(2_000, 1e-6).unwrap()), Err(Error::SeedMismatch)));
    assert_eq!(left.to_bytes(), before);
}

#[test]
fn threads_set_the_bits_that_one_thread_would() {
    for (len, rate) in [(40_000, 0.01), (40_000, 1e-9), (1_000_000, 1e-4)] {
        let (all, shared) = (items(len), SharedBloom::with_seed(len, rate, seed(1)).unwrap());
        std::thread::scope(|scope| {
            for (thread, part) in all.chunks(all.len() / 4).enumerate() {
                let shared = &shared;
                scope.spawn(move || match thread {
                    0 => part.iter().for_each(|item| shared.insert(item)),
                    _ => shared.insert_batch(part),
                });
            }
        });
        assert_holds_at_rate(&shared, len, rate);
        let expected = filled(len, rate, &all).to_bytes();
        assert_eq!(shared.to_bytes(), expected);
        assert_eq!(Bloom::from(shared).to_bytes(), expected);
    }
}

#[test]
fn changing_a_loaded_filter_leaves_its_file_and_its_clones_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("large.tamis");
    filled(2_000_000, 0.001, &[1]).save(&path).unwrap();
    let shared = SharedBloom::load(&path).unwrap();
    shared.insert(2);
    let mut filter = Bloom::from(shared);
    let clone = filter.clone();
    filter.insert(3).unwrap();
    assert_eq!([&Bloom::load(&path).unwrap(), &clone, &filter].map(|filter| hits(filter, 1..4)), [1, 2, 3]);
}

#[test]
fn a_cleared_filter_is_as_new() {
    let mut filter = filled(1000, 0.01, &items(1000));
    filter.clear();
    assert_eq!(filter.to_bytes(), filled(1000, 0.01, &[]).to_bytes());
}

#[test]
fn a_snapshot_holds_what_came_before_it_and_nothing_after() {
    let shared = SharedBloom::with_seed(100, 1e-6, seed(1)).unwrap();
    shared.insert("before");
    let snapshot = shared.snapshot();
    shared.insert("after");
    assert!(snapshot.contains("before") && !snapshot.contains("after") && shared.contains("after"));
}
