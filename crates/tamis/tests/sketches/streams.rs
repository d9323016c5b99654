//! Seeded streams, the real one, and their exact counts.

#[path = "../shared/real_data.rs"]
mod real_data;

use std::collections::HashMap;
use std::io::Read;

use rand::prelude::*;
use tamis::Seed;
use tamis::sketch::Estimate;

pub(crate) fn seed(number: u64) -> Seed {
    Seed::from_bytes(u128::from(number).to_le_bytes())
}

pub(crate) fn uniform(length: usize, universe: u32) -> Vec<String> {
    let mut random = StdRng::seed_from_u64(1);
    (0..length).map(|_| random.random_range(0..universe).to_string()).collect()
}

/// Item `i` comes about as often as 1 / i.
pub(crate) fn zipf(length: usize, universe: u32) -> Vec<String> {
    let mut random = StdRng::seed_from_u64(2);
    (0..length).map(|_| (f64::from(universe).powf(random.random()) as u32).to_string()).collect()
}

/// A column of real Ethereum transactions, or `None` with a notice if there is no real data.
pub(crate) fn transactions(column: &str) -> Option<Vec<String>> {
    let file = std::fs::File::open(real_data::real_data("ethereum/transactions-3300000-3301045.csv.gz")?);
    let mut text = String::new();
    flate2::read::GzDecoder::new(file.unwrap()).read_to_string(&mut text).unwrap();
    let index = text.lines().next().unwrap().split(',').position(|name| name == column).unwrap();
    Some(text.lines().skip(1).map(|row| row.split(',').nth(index).unwrap().into()).collect())
}

pub(crate) fn every_stream() -> Vec<(&'static str, Vec<String>)> {
    let real = transactions("from_address").map(|senders| ("real", senders));
    [("uniform", uniform(60_000, 20_000)), ("zipf", zipf(60_000, 100_000))].into_iter().chain(real).collect()
}

/// Each item with its count, most frequent first.
pub(crate) fn exact_counts(stream: &[String]) -> Vec<(&str, u64)> {
    let mut counts = HashMap::new();
    stream.iter().for_each(|item| *counts.entry(item.as_str()).or_insert(0u64) += 1);
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|&(item, count)| (std::cmp::Reverse(count), item));
    counts
}

pub(crate) fn holds<T: PartialOrd>(estimate: Estimate<T>, truth: T) -> bool {
    assert!(estimate.lower <= estimate.value && estimate.value <= estimate.upper);
    estimate.lower <= truth && truth <= estimate.upper
}

/// The mean and the root mean square of `errors`.
pub(crate) fn bias_and_spread(errors: &[f64]) -> (f64, f64) {
    let count = errors.len() as f64;
    (
        errors.iter().sum::<f64>() / count,
        (errors.iter().map(|error| error * error).sum::<f64>() / count).sqrt(),
    )
}
