//! Seeds, statistics and the real data.

#[path = "../shared/real_data.rs"]
mod real_data;

use std::ops::Range;

use tamis::Seed;
use tamis::prelude::*;

pub(crate) const SEED: Seed = seed(7);
/// Items that no test adds.
pub(crate) const STRANGERS: Range<u64> = 1 << 40..(1 << 40) + 200_000;

pub(crate) const fn seed(number: u128) -> Seed {
    Seed::from_bytes(number.to_le_bytes())
}

pub(crate) fn filled<F: Insert>(filter: tamis::Result<F>, items: Range<u64>) -> F {
    let mut filter = filter.unwrap();
    filter.insert_batch(&Vec::from_iter(items)).unwrap();
    filter
}

pub(crate) fn share_found(filter: &impl Filter, items: Range<u64>) -> f64 {
    let mut answers = vec![false; (items.end - items.start) as usize];
    filter.contains_batch(&Vec::from_iter(items), &mut answers);
    share(0..answers.len() as u64, |index| answers[index as usize])
}

/// Fails unless `filter` finds all `members`, stays within `rate`, and knows its own rate.
#[track_caller]
pub(crate) fn assert_keeps_promise(filter: &impl Filter, members: Range<u64>, rate: f64) {
    assert_eq!(share(members.clone(), |item| filter.contains(item)), 1.0);
    assert_eq!(share_found(filter, members), 1.0);
    let (measured, reported) = (share_found(filter, STRANGERS), filter.false_positive_rate());
    assert!(reported <= rate, "reports {reported}, stated {rate}");
    let deviation = (reported / (STRANGERS.end - STRANGERS.start) as f64).sqrt();
    assert!((measured - reported).abs() <= 4.0 * deviation + 1e-5, "measured {measured}, reports {reported}");
}

/// The share of `items` that pass `test`.
pub(crate) fn share(items: Range<u64>, mut test: impl FnMut(u64) -> bool) -> f64 {
    items.clone().filter(|&item| test(item)).count() as f64 / (items.end - items.start) as f64
}

/// Fails unless `measured` is within the share `tolerance` of `expected`, on either side.
#[track_caller]
pub(crate) fn assert_near(measured: f64, expected: f64, tolerance: f64) {
    assert!((measured / expected - 1.0).abs() <= tolerance, "measured {measured}, expected {expected}");
}

pub(crate) fn read_real(path: &str) -> Option<Vec<u8>> {
    Some(std::fs::read(real_data::real_data(path)?).unwrap())
}
