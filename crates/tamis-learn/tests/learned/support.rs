//! Made-up URLs of two kinds that overlap, as real ones do.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use tamis::Seed;
use tamis_learn::{Builder, Corpus, Goal, Learned, Visited};

pub(crate) fn seed(number: u64) -> Seed {
    Seed::from_bytes(u128::from(number).to_le_bytes())
}

fn urls(count: usize, stream: u64, lure_share: f64) -> Vec<String> {
    const LURES: [&str; 6] = ["login", "verify", "wp-admin", "secure.php", "x9", "account"];
    const TOPICS: [&str; 6] = ["news", "recipes", "about", "blog", "products", "help"];
    let mut random = Xoshiro256PlusPlus::seed_from_u64(stream);
    let url = |_| {
        let name: String = (0..9).map(|_| random.random_range('a'..='z')).collect();
        let words = [(); 4].map(|()| {
            *if random.random_bool(lure_share) { LURES } else { TOPICS }.choose(&mut random).unwrap()
        });
        format!("{name}.example/{}", words.join("/"))
    };
    (0..count).map(url).collect()
}

pub(crate) fn listed(count: usize) -> Vec<String> {
    urls(count, 0, 0.9)
}

/// Each `stream` above zero gives other sites.
pub(crate) fn benign(count: usize, stream: u64) -> Vec<String> {
    urls(count, stream, 0.1)
}

pub(crate) fn once(urls: &[String]) -> Vec<Visited<'_>> {
    urls.iter().map(Visited::once).collect()
}

pub(crate) fn corpus<'a>(listed: &'a [String], benign: &'a [String], popular: &'a [String]) -> Corpus<'a> {
    Corpus::new(listed, &once(benign), &once(popular)).unwrap()
}

pub(crate) fn builder(goal: Goal) -> Builder {
    Builder::new(goal).with_seed(seed(1))
}

pub(crate) fn build(builder: &Builder, corpus: &Corpus<'_>) -> Learned {
    builder.build(corpus, |_| {}).unwrap().0
}

/// How many of `urls` are flagged. Single and batch lookups must agree.
pub(crate) fn flagged(filter: &Learned, urls: &[String]) -> usize {
    let mut answers = vec![false; urls.len()];
    filter.contains_batch(urls, &mut answers);
    assert!(urls.iter().zip(&answers).all(|(url, &answer)| filter.contains(url) == answer));
    answers.iter().filter(|&&answer| answer).count()
}
