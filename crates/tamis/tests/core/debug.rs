use std::fmt::Debug;

use tamis::file::Container;
use tamis::filter::variants::{Bloomier, Paged};
use tamis::filter::{Bloom, Elastic, Fuse, Growing, Scalable};
use tamis::prelude::*;
use tamis::sketch::{CountMin, HyperLogLog, MinHash, Partners, SpaceSaving, TDigest, UnivMon};
use tamis::sync::{Client, MerkleTree};
use tamis::{Hasher, Seed};

/// What is printed of structures that hold 20,000 items.
fn printed(seed: Seed) -> tamis::Result<Vec<String>> {
    fn filled<F: Insert + Debug + 'static>(mut filter: F, items: &[String]) -> tamis::Result<Box<dyn Debug>> {
        filter.insert_batch(items)?;
        Ok(Box::new(filter))
    }
    fn extended<S: Extend<String> + Debug + 'static>(mut sketch: S, items: &[String]) -> Box<dyn Debug> {
        sketch.extend(items.to_vec());
        Box::new(sketch)
    }
    let items = Vec::from_iter((0..20_000).map(|number| format!("item {number}")));
    let pairs = Vec::from_iter(items.iter().map(|item| (item, 1)));
    let (mut partners, mut digest) = (Partners::with_seed(1000, seed)?, TDigest::new(1000)?);
    partners.extend(pairs.clone());
    digest.insert_batch(&Vec::from_iter((0..20_000).map(f64::from)))?;
    let mut paged = Paged::with_seed(0.01, 10, 2, seed)?;
    items.iter().try_for_each(|item| paged.insert(item, 0))?;
    let all: Vec<Box<dyn Debug + '_>> = vec![
        Box::new((seed, Hasher::new(seed))),
        Box::new(Container::from_vec(Bloom::with_seed(20_000, 0.01, seed)?.to_bytes())?),
        filled(Bloom::with_seed(20_000, 0.01, seed)?, &items)?,
        filled(Elastic::with_seed(100, 0.01, seed)?, &items)?,
        filled(Growing::with_seed(100, 0.01, seed)?, &items)?,
        filled(Scalable::with_seed(100, 0.01, seed)?, &items)?,
        extended(CountMin::with_seed(0.001, 0.01, seed)?, &items),
        extended(HyperLogLog::with_seed(0.01, seed)?, &items),
        extended(MinHash::with_seed(0.01, seed)?, &items),
        extended(SpaceSaving::with_seed(1000, seed)?, &items),
        extended(UnivMon::with_seed(100, 100_000, seed)?, &items),
        Box::new(Fuse::build_with_seed(&items, 0.01, seed)?),
        Box::new(Bloomier::build_with_seed(&pairs, 1, 0.01, seed)?),
        Box::new(Client::with_seed(&items, seed)),
        Box::new(MerkleTree::new(&items)),
        Box::new(paged),
        Box::new(partners),
        Box::new(digest),
    ];
    Ok(all.iter().map(|structure| format!("{structure:?}")).collect())
}

#[test]
fn debug_shows_no_seed_no_item_and_no_table() {
    let secret = [u128::from_le_bytes([0xab; 16]).to_string(), u64::from_le_bytes([0xab; 8]).to_string()];
    for text in printed(Seed::from_bytes([0xab; 16])).unwrap() {
        assert!(text.len() < 400, "{text:.400}");
        for hidden in [&secret[0], &secret[1], "171, 171", "abab", "item 1", "105, 116"] {
            assert!(!text.contains(hidden), "{text}");
        }
    }
}
