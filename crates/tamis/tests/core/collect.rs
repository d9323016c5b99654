use tamis::Seed;
use tamis::filter::variants::{Spectral, Stable};
use tamis::filter::{Bloom, Counting, Fuse, Ribbon};
use tamis::prelude::*;
use tamis::sketch::{CountMin, HyperLogLog, Partners, SpaceSaving};
use tamis::sync::MerkleTree;

const SEED: Seed = Seed::from_bytes([1; 16]);

#[track_caller]
fn assert_extends_as_it_inserts<S: Stored + Clone + Extend<String>>(
    empty: S,
    insert: impl Fn(&mut S, String),
) {
    for count in [0, 1, 255, 256, 257, 1000] {
        let items = (0..count).map(|number| format!("item {}", number % 700));
        let (mut extended, mut inserted) = (empty.clone(), empty.clone());
        extended.extend(items.clone());
        items.for_each(|item| insert(&mut inserted, item));
        assert!(extended.to_bytes() == inserted.to_bytes(), "{} of {count}", S::KIND);
    }
}

#[test]
fn extending_is_inserting_each() -> tamis::Result<()> {
    assert_extends_as_it_inserts(Bloom::with_seed(500, 0.01, SEED)?, |it, item| it.insert(item).unwrap());
    assert_extends_as_it_inserts(Counting::with_seed(500, 0.01, SEED)?, |it, item| it.insert(item).unwrap());
    assert_extends_as_it_inserts(Spectral::with_seed(500, 0.01, 100, SEED)?, |it, item| {
        it.insert(item).unwrap()
    });
    assert_extends_as_it_inserts(Stable::with_seed(500, 0.01, SEED)?, |it, item| it.insert(item));
    assert_extends_as_it_inserts(CountMin::with_seed(0.01, 0.01, SEED)?, |it, item| it.insert(item));
    assert_extends_as_it_inserts(SpaceSaving::with_seed(50, SEED)?, |it, item| it.insert(item));

    let mut partners = Partners::with_seed(10, SEED)?;
    partners.extend([("a", 1), ("b", 1), ("b", 2), ("b", 2)]);
    assert_eq!(["a", "b"].map(|item| partners.estimate(item).value.round()), [1.0, 2.0]);
    Ok(())
}

#[test]
fn a_collected_filter_holds_every_item_and_keeps_its_rate() {
    fn check<F: Filter + FromIterator<u32>>() {
        for count in [0, 1, 20_000] {
            // Filtering hides the iterator's length.
            let items = (0..2 * count).filter(|number| number % 2 == 0);
            let filter: F = items.clone().collect();
            assert!(items.into_iter().all(|item| filter.contains(item)));
        }
        // The seed is random, so the bound is over ten deviations above the 200 that are expected.
        let filter: F = (0..40_000).filter(|number| number % 2 == 0).collect();
        let wrong = (40_000..240_000).filter(|number| filter.contains(number)).count();
        assert!(wrong < 400, "{wrong}");
    }
    check::<Bloom>();
    check::<Counting>();
    check::<Fuse>();
    check::<Ribbon>();
}

#[test]
fn sketches_and_trees_are_collected() {
    let distinct: HyperLogLog = (0..100_000).map(|number| number % 50_000).collect();
    assert!(distinct.standard_error() <= 0.01 && (distinct.estimate().value / 50_000.0 - 1.0).abs() < 0.06);
    assert_eq!(MerkleTree::from_iter(["a", "b"]).root(), MerkleTree::new(["a", "b"]).root());
}
