use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rand::prelude::*;
use serde_json::Value;
use tamis::Seed;
use tamis_chain::Result;
use tamis_chain::index::*;
use tamis_chain::ledger::{Address, Block};
use tempfile::TempDir;

use crate::common::{alterations, real_bytes};
use crate::made::{address, blocks, payment};

const ALL: std::ops::RangeInclusive<u64> = 0..=u64::MAX;

pub(crate) fn settings(periods: [u64; 4]) -> Settings {
    let seeded = Settings::default().with_seed(Seed::from_bytes([5; 16]));
    Kind::ALL
        .iter()
        .zip(periods)
        .fold(seeded, |settings, (&kind, period)| settings.with_period(kind, period).unwrap())
}

pub(crate) fn fill(builder: Result<Builder>, blocks: &[Block]) -> Result<Index> {
    let mut builder = builder?;
    blocks.iter().try_for_each(|block| builder.push(block.clone()).map(drop))?;
    builder.finish()
}

fn build(folder: &TempDir, settings: Settings, blocks: &[Block]) -> Index {
    let path = folder.path().join("index");
    fill(Builder::create(&path, settings), blocks).unwrap();
    Index::open(path).unwrap()
}

fn top(weights: impl Iterator<Item = (Address, u128)>) -> Vec<(Address, u128)> {
    let mut sums = BTreeMap::new();
    weights.for_each(|(address, weight)| *sums.entry(address).or_default() += weight);
    let mut sums: Vec<_> = sums.into_iter().collect();
    sums.sort_by_key(|&(_, sum)| std::cmp::Reverse(sum));
    sums
}

fn values(ranking: &Ranking<u128>) -> Vec<(Address, u128)> {
    ranking.iter().map(|(address, count)| (address.clone(), count.value)).collect()
}

#[test]
fn any_range_agrees_with_counting_and_merges_few_summaries() {
    let (folder, blocks, mut random) =
        (TempDir::new().unwrap(), blocks(300, 200, 1), StdRng::seed_from_u64(2));
    let index = build(&folder, settings([2, 4, 8, 32]), &blocks);
    for _ in 0..25 {
        let from = random.random_range(990..1400);
        let range = from..=random.random_range(from..1500);
        let within: Vec<_> = blocks.iter().filter(|block| range.contains(&block.number)).collect();
        let all = within.iter().flat_map(|block| &block.transactions);
        let payments: Vec<_> =
            all.map(|paid| (paid.senders[0].clone(), paid.receivers[0].0.clone(), paid.value)).collect();
        let summary = index.query(range.clone(), 1000).unwrap();
        assert_eq!((summary.blocks, summary.transactions), (within.len() as u64, payments.len() as u64));
        assert_eq!(summary.value, payments.iter().map(|paid| paid.2).sum());

        let senders = top(payments.iter().map(|paid| (paid.0.clone(), 1)));
        assert_eq!(values(&summary.senders_by_count), senders);
        assert_eq!(
            values(&summary.senders_by_value),
            top(payments.iter().map(|paid| (paid.0.clone(), paid.2)))
        );
        assert_eq!(values(&summary.receivers_by_count), top(payments.iter().map(|paid| (paid.1.clone(), 1))));
        assert_eq!(
            values(&summary.receivers_by_value),
            top(payments.iter().map(|paid| (paid.1.clone(), paid.2)))
        );
        let pairs: BTreeSet<_> = payments.iter().flat_map(|(from, to, _)| [(from, to), (to, from)]).collect();
        let degrees = top(pairs.iter().filter(|pair| pair.0 != pair.1).map(|pair| (pair.0.clone(), 1)));
        assert!(
            summary
                .by_degree
                .iter()
                .map(|(address, degree)| (address.clone(), degree.value.round() as u128))
                .eq(degrees)
        );
        assert_eq!(
            summary.distinct_addresses.value.round() as usize,
            pairs.iter().map(|pair| pair.0).collect::<BTreeSet<_>>().len()
        );
        let shares = senders.iter().map(|sender| sender.1 as f64 / payments.len() as f64);
        assert!(
            (summary.sender_entropy.value - shares.map(|share| -share * share.log2()).sum::<f64>()).abs()
                < 1e-6
        );

        let levels = u64::from((range.end() - from + 2).ilog2());
        assert!(
            summary.work.iter().all(|work| work.summaries <= 2 * levels && work.blocks <= 2 * 32),
            "{:?}",
            summary.work
        );
    }
    let aligned = index.query(1024..=1279, 1).unwrap();
    assert!(aligned.work.iter().all(|work| (work.summaries, work.blocks) == (1, 0)));
}

#[test]
fn no_block_of_an_address_is_missed_and_a_zone_adds_none() {
    let (folder, blocks) = (TempDir::new().unwrap(), blocks(800, 3000, 3));
    let universe = (100..200).map(address).collect();
    let index =
        build(&folder, settings([1024; 4]).with_rate(0.2).unwrap().with_zone(universe, 8).unwrap(), &blocks);
    let mut false_positives = 0;
    for (number, wanted) in (150..250).map(|number| (number, address(number))) {
        let holds = |block: &&Block| {
            block.transactions.iter().any(|paid| paid.addresses().any(|other| *other == wanted))
        };
        let truth: Vec<_> = blocks.iter().filter(holds).map(|block| block.number).collect();
        let numbers = |found: &[Candidate]| found.iter().map(|candidate| candidate.block).collect::<Vec<_>>();
        let possible = index.blocks_that_may_hold(&wanted, ALL).unwrap();
        assert!(truth.iter().all(|block| numbers(&possible).contains(block)));
        assert_eq!(numbers(&index.blocks_that_hold(&wanted, ALL).unwrap()), truth);
        assert!(possible.iter().all(|candidate| candidate.is_certain == (number < 200)));
        assert!(number >= 200 || numbers(&possible) == truth);
        false_positives += possible.len() - truth.len();
    }
    assert!((1..50 * 800 / 5).contains(&false_positives), "{false_positives}");
}

#[test]
fn appending_in_any_pieces_gives_the_head_of_building_at_once() {
    let (folder, blocks) = (TempDir::new().unwrap(), blocks(90, 5000, 4));
    let whole = build(&folder, settings([2, 4, 8, 16]), &blocks);
    let path = folder.path().join("pieces");
    fill(Builder::create(&path, settings([2, 4, 8, 16])), &[]).unwrap();
    for (start, end) in [(0, 1), (0, 2), (2, 17), (10, 60), (60, 90)] {
        // A piece may repeat some blocks, and stops within its last.
        let mut piece = blocks[start..end].to_vec();
        piece.iter_mut().for_each(|block| block.transactions.reverse());
        let last = piece.last_mut().unwrap();
        let rest = Block::new(last.number, last.transactions.split_off(last.transactions.len() / 2));
        assert_ne!(fill(Builder::append(&path), &piece).unwrap().head(), whole.head());
        fill(Builder::append(&path), &[rest]).unwrap();
    }
    let appended = Index::open(&path).unwrap();
    assert_eq!(
        (appended.head(), appended.query(ALL, 5).unwrap()),
        (whole.head(), whole.query(ALL, 5).unwrap())
    );
    appended.verify(|| ()).unwrap();
}

#[test]
fn a_refused_or_abandoned_append_leaves_the_file_as_it_was() {
    let (folder, mut blocks) = (TempDir::new().unwrap(), blocks(60, 100, 5));
    let head = build(&folder, settings([2; 4]), &blocks[..30]).head();
    let path = folder.path().join("index");
    let before = std::fs::read(&path).unwrap();
    blocks.push(Block::new(blocks[3].number, vec![payment(1, 2, 3)]));
    assert!(fill(Builder::append(&path), &blocks).unwrap_err().to_string().contains("differs"));
    assert!(
        fill(Builder::append(&path), &[Block::new(3, Vec::new())])
            .unwrap_err()
            .to_string()
            .contains("in order")
    );
    assert_eq!(std::fs::read(&path).unwrap(), before);

    // A crash leaves objects that no header names.
    std::fs::write(&path, [&before[..], &[7; 5000]].concat()).unwrap();
    assert_eq!(Index::open(&path).unwrap().head(), head);
    let grown = fill(Builder::append(&path), &blocks[30..31]).unwrap();
    assert_eq!((grown.blocks(), grown.size_in_bytes()), (31, path.metadata().unwrap().len()));
    grown.verify(|| ()).unwrap();
}

#[test]
fn heights_may_be_as_far_apart_as_they_like() {
    let blocks = [0, 1, 1 << 40, u64::MAX - 1, u64::MAX]
        .map(|number| Block::new(number, vec![payment(1, 2, u128::MAX)]));
    let index = build(&TempDir::new().unwrap(), settings([2; 4]), &blocks);
    let summary = index.query(1..=u64::MAX, 1).unwrap();
    assert_eq!((summary.blocks, summary.value), (4, u128::MAX));
}

fn is_whole(path: &Path) -> bool {
    Index::open(path).and_then(|index| index.verify(|| ())).is_ok()
}

#[test]
fn any_changed_byte_or_cut_is_caught() {
    let folder = TempDir::new().unwrap();
    let blocks = [30, 31, 32, 64].map(|number| Block::new(number, vec![payment(1, number as u32, 3)]));
    build(&folder, settings([1024; 4]).with_zone(vec![address(31)], 1).unwrap(), &blocks);
    let path = folder.path().join("index");
    let bytes = std::fs::read(&path).unwrap();
    assert!(is_whole(&path));
    for (at, changed) in
        alterations(&bytes).chain((0..bytes.len()).step_by(13).map(|at| (at, bytes[..at].to_vec())))
    {
        std::fs::write(&path, changed).unwrap();
        assert!(!is_whole(&path), "byte {at}");
    }
}

#[test]
fn real_transactions_give_the_exact_top_ten_and_close_distinct_counts() {
    let Some(csv) = real_bytes("ethereum/transactions-3300000-3301045.csv.gz") else { return };
    let expected = real_bytes("ethereum/transactions-3300000-3301045.expected.json").unwrap();
    let expected: Value = serde_json::from_slice(&expected).unwrap();
    let index =
        build(&TempDir::new().unwrap(), settings([64, 128, 256, 512]), &crate::ledger::table(&csv).unwrap());
    let summary = index.query(ALL, 10).unwrap();
    assert_eq!(summary.value.to_string(), expected["total_value_wei"]);
    for (name, ranking, distinct) in [
        ("from", &summary.senders_by_count, summary.distinct_senders),
        ("to", &summary.receivers_by_count, summary.distinct_receivers),
    ] {
        let found: Vec<_> = ranking
            .iter()
            .map(|(address, count)| serde_json::json!([address.to_string(), count.value]))
            .collect();
        assert_eq!(found, expected[format!("top_{name}")].as_array().unwrap()[..10]);
        let truth = expected[format!("distinct_{name}")].as_f64().unwrap();
        assert!(
            (distinct.value / truth - 1.0).abs() < 0.02 && (distinct.lower..=distinct.upper).contains(&truth)
        );
    }
}
