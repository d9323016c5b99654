use std::hint::black_box;

use tamis::Error;
use tamis::prelude::*;
use tamis::sync::*;

use crate::seed;
use crate::stored::check_stored;

#[test]
fn an_iblt_lists_its_capacity_99_times_in_100_and_never_wrongly() {
    for (capacity, trials) in
        [(1, 2000), (2, 2000), (5, 2000), (12, 2000), (40, 2000), (200, 1000), (3000, 100)]
    {
        let mut failures = 0;
        for trial in 0..trials {
            let mut table = Iblt::with_seed(capacity as usize, 0, seed(trial)).unwrap();
            (0..capacity / 2).for_each(|key| table.remove(key, &[]).unwrap());
            (capacity / 2..capacity).for_each(|key| table.insert(key, &[]).unwrap());
            let listing = table.list();
            assert!(listing.removed.iter().all(|(key, _)| *key < capacity / 2));
            assert!(listing.inserted.iter().all(|(key, _)| (capacity / 2..capacity).contains(key)));
            assert_eq!(
                listing.is_complete,
                listing.inserted.len() + listing.removed.len() == capacity as usize
            );
            failures += u64::from(!listing.is_complete);
        }
        assert!(failures * 100 <= trials, "{failures} of {trials} at {capacity}");
    }
}

#[test]
fn an_overfilled_iblt_says_so_and_recovers() {
    let mut table = Iblt::with_seed(100, 8, seed(1)).unwrap();
    let value = |key: u64| (key * key).to_le_bytes();
    (0..5000).for_each(|key| table.insert(key, &value(key)).unwrap());
    assert!(!table.list().is_complete && table.get(3) == Lookup::Unknown);
    (10..5000).for_each(|key| table.remove(key, &value(key)).unwrap());
    assert_eq!((table.get(3), table.get(11)), (Lookup::Found(&value(3)), Lookup::Absent));
    assert_eq!(table.list().inserted, (0..10).map(|key| (key, value(key).to_vec())).collect::<Vec<_>>());

    let before = table.to_bytes();
    assert!(table.insert(1, b"short").is_err());
    assert!(matches!(table.subtract(&Iblt::with_seed(100, 8, seed(2)).unwrap()), Err(Error::SeedMismatch)));
    assert!(matches!(table.merge(&Iblt::with_seed(100, 4, seed(1)).unwrap()), Err(Error::ShapeMismatch)));
    assert!(table.to_bytes() == before);
}

#[test]
fn a_key_with_two_values_is_not_hidden_by_subtraction() {
    let [mut ours, mut theirs] = [(); 2].map(|()| Iblt::with_seed(10, 1, seed(1)).unwrap());
    ours.insert(7, b"a").unwrap();
    theirs.insert(7, b"b").unwrap();
    ours.subtract(&theirs).unwrap();
    assert!(!ours.list().is_complete);
}

/// The decoder, once it has found a difference of `size` among 3,000 common keys.
fn decode(size: u64, trial: u64, batch: usize) -> RatelessDecoder {
    let (here, there) = (size / 3, size - size / 3);
    let keys = |from: u64, count: u64| (from..from + count).collect::<Vec<_>>();
    let mut encoder = RatelessEncoder::new(&keys(here, 3000 + there), seed(trial));
    let mut decoder = RatelessDecoder::new(&keys(0, here + 3000), seed(trial));
    while !decoder.is_complete() {
        decoder.receive(&encoder.next_symbols(batch)).unwrap();
        assert!(decoder.symbols() < 100 + 10 * size as usize);
    }
    let mut found = [decoder.only_here().collect::<Vec<_>>(), decoder.only_there().collect()];
    found.iter_mut().for_each(|side| side.sort_unstable());
    assert_eq!(found, [keys(0, here), keys(here + 3000, there)]);
    decoder
}

#[test]
fn the_rateless_table_needs_the_symbols_of_its_theory() {
    assert_eq!([0, 1].map(|size| decode(size, 0, 1).symbols()), [1, 1]);
    for (size, batch, overhead) in [(10, 1, 1.5..1.95), (2000, 10, 1.33..1.42)] {
        let symbols: usize = (0..30).map(|trial| decode(size, trial, batch).symbols()).sum();
        let measured = symbols as f64 / 30.0 / size as f64;
        assert!(overhead.contains(&measured), "{measured} symbols a key at {size}");
    }
}

#[test]
fn counting_filters_err_in_both_ways_at_the_rates_of_their_theory() {
    let (common, each_side, rate, miss) = (200_000u64, 5000, 0.005, 0.2);
    let [mut ours, mut theirs] =
        [(); 2].map(|()| CountingDifference::with_seed(2 * each_side, rate, miss, seed(1)).unwrap());
    ours.insert_batch(&(0..each_side + common).collect::<Vec<_>>());
    (each_side..2 * each_side + common).for_each(|item| theirs.insert(item));
    ours.subtract(&theirs).unwrap();

    let false_rate =
        (each_side..each_side + common).filter(|item| ours.differs(item)).count() as f64 / common as f64;
    let miss_rate = (0..each_side).filter(|item| !ours.differs(item)).count() as f64 / each_side as f64;
    assert!(false_rate <= rate && miss_rate <= miss);
    // A counter's value is the difference of two Poisson counts, each with this mean.
    let (probes, load) = (ours.probes() as i32, (each_side * ours.probes()) as f64 / ours.counters() as f64);
    let (zero, minus_one) = ((-2.0 * load).exp() * (1.0 + load * load), (-2.0 * load).exp() * load);
    assert!((false_rate / (1.0 - zero).powi(probes) - 1.0).abs() < 0.12, "{false_rate}");
    assert!((false_rate / ours.false_positive_rate() - 1.0).abs() < 0.12);
    assert!((miss_rate / (1.0 - (1.0 - minus_one).powi(probes)) - 1.0).abs() < 0.18, "{miss_rate}");
}

#[test]
fn tables_keep_their_layout_and_survive_changed_fields() {
    let mut table = Iblt::with_seed(4, 2, seed(1)).unwrap();
    (0..3).for_each(|key| table.insert(key, b"ab").unwrap());
    check_stored("sync", &table, |mut loaded| {
        black_box((loaded.list(), loaded.get(1)));
        black_box((loaded.insert(9, b"cd").is_ok(), loaded.subtract(&table).is_ok()));
    });
    let mut filter = CountingDifference::with_seed(2, 0.1, 0.1, seed(1)).unwrap();
    filter.insert_batch(&["a", "b"]);
    check_stored("sync", &filter, |mut loaded| {
        loaded.insert("c");
        black_box((loaded.subtract(&filter).is_ok(), loaded.differs("a")));
    });
}
