//! The index: its answers on real transactions, and its time on generated ones.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::time::Instant;

use anyhow::Result;
use flate2::read::GzDecoder;
use rand::prelude::*;
use tamis::Seed;
use tamis::sketch::Estimate;
use tamis_chain::index::{Builder, Index, Ranking, Settings};
use tamis_chain::ledger::{Address, Block, Sorter, Table, Transaction};

use crate::measure;
use crate::report::{self, Target};

const SEEDS: u8 = 20;
const PER_BLOCK: u64 = 100;

pub(super) fn real_blocks() -> Result<Vec<Block>> {
    let file = File::open(measure::real_data("ethereum/transactions-3300000-3301045.csv.gz")?)?;
    let mut sorter = Sorter::default();
    Table::new(GzDecoder::new(file))?.try_for_each(|row| row.map(|row| sorter.push(row)))?;
    Ok(std::iter::from_fn(|| sorter.pop()).collect())
}

fn build(path: &std::path::Path, seed: u8, blocks: impl IntoIterator<Item = Block>) -> Result<Index> {
    let mut builder = Builder::create(path, Settings::default().with_seed(Seed::from_bytes([seed; 16])))?;
    blocks.into_iter().try_for_each(|block| builder.push(block).map(drop))?;
    Ok(builder.finish()?)
}

type Sums<'a> = HashMap<&'a Address, u128>;

fn sums<'a>(weights: impl Iterator<Item = (&'a Address, u128)>) -> Sums<'a> {
    let mut sums = Sums::new();
    weights.for_each(|(address, weight)| *sums.entry(address).or_default() += weight);
    sums
}

/// The places that have the right count, and an address with that count. Ties may be in any order.
fn exact_places(ranking: &Ranking<u128>, truth: &Sums<'_>) -> usize {
    let mut counts: Vec<_> = truth.values().collect();
    counts.sort_unstable_by(|a, b| b.cmp(a));
    ranking
        .iter()
        .zip(counts)
        .filter(|((address, count), due)| count.value == **due && truth[address] == **due)
        .count()
}

fn entropy(counts: &Sums<'_>) -> f64 {
    let total = counts.values().sum::<u128>() as f64;
    counts.values().map(|&count| count as f64 / total).map(|share| -share * share.log2()).sum()
}

pub(super) fn accuracy() -> Result<()> {
    let (blocks, folder) = (real_blocks()?, tempfile::tempdir()?);
    let all = || blocks.iter().flat_map(|block| &block.transactions);
    let sent = || all().map(|paid| (&paid.senders[0], paid.value));
    let received = || all().flat_map(|paid| &paid.receivers).map(|(address, value)| (address, *value));
    let pairs = all().filter_map(|paid| Some((&paid.senders[0], &paid.receivers.first()?.0)));
    let pairs: HashSet<_> =
        pairs.filter(|(from, to)| from != to).flat_map(|(from, to)| [(from, to), (to, from)]).collect();
    let truths = [
        ("senders by count", sums(sent().map(|(address, _)| (address, 1)))),
        ("senders by value", sums(sent())),
        ("receivers by count", sums(received().map(|(address, _)| (address, 1)))),
        ("receivers by value", sums(received())),
        ("accounts by degree", sums(pairs.iter().map(|pair| (pair.0, 1)))),
    ];
    let (senders, receivers) = (&truths[0].1, &truths[2].1);
    let measures = [
        ("distinct senders", senders.len() as f64),
        ("distinct receivers", receivers.len() as f64),
        ("distinct addresses", sums(sent().chain(received())).len() as f64),
        ("sender entropy", entropy(senders)),
        ("receiver entropy", entropy(receivers)),
    ];

    let (mut fewest, mut worst, mut bounded) = ([usize::MAX; 5], [0f64; 5], [0; 5]);
    for seed in 0..SEEDS {
        let summary = build(&folder.path().join("real"), seed, blocks.clone())?.query(0..=u64::MAX, 10)?;
        let whole =
            |(address, degree): (Address, Estimate)| (address, degree.map(|degree| degree.round() as u128));
        let rankings = [
            summary.senders_by_count,
            summary.senders_by_value,
            summary.receivers_by_count,
            summary.receivers_by_value,
            summary.by_degree.into_iter().map(whole).collect(),
        ];
        let estimates = [
            summary.distinct_senders,
            summary.distinct_receivers,
            summary.distinct_addresses,
            summary.sender_entropy,
            summary.receiver_entropy,
        ];
        for at in 0..5 {
            fewest[at] = fewest[at].min(exact_places(&rankings[at], &truths[at].1));
            let (estimate, truth) = (estimates[at], measures[at].1);
            worst[at] = worst[at].max(100.0 * (estimate.value / truth - 1.0).abs());
            bounded[at] += u8::from((estimate.lower..=estimate.upper).contains(&truth));
        }
    }
    let ranked = truths
        .iter()
        .zip(fewest)
        .map(|((name, _), exact)| [name.to_string(), format!("{exact} of 10 exact")]);
    let estimated = (0..5).map(|at| {
        [measures[at].0.into(), format!("{:.2}% off; within its bounds {} times", worst[at], bounded[at])]
    });
    let title = format!("The index of {} real transactions, at the worst of {SEEDS} seeds", all().count());
    report::table(&title, &["answer", "result"], ranked.chain(estimated));
    let least_exact = fewest[..4].iter().min().copied().unwrap_or(0);
    report::targets(&[
        ("exact places in a top ten", least_exact as f64, Target::AtLeast(10.0)),
        ("error of a distinct count, %", worst[..3].iter().copied().fold(0.0, f64::max), Target::AtMost(2.0)),
    ]);
    Ok(())
}

/// Blocks whose accounts follow Zipf's law over ten million.
fn generated(blocks: u64) -> impl Iterator<Item = Block> {
    let mut random = StdRng::seed_from_u64(1);
    let mut payment = move || {
        let mut account = || {
            let rank = 1e7f64.powf(random.random()) as u64;
            Some(Address::ethereum(SmallRng::seed_from_u64(rank).random()))
        };
        Transaction::new(account(), account(), random.random::<u64>().into())
    };
    (0..blocks).map(move |number| Block::new(number, (0..PER_BLOCK).map(|_| payment()).collect()))
}

pub(super) fn speed(transactions: u64) -> Result<()> {
    const QUERIES: u64 = 20;
    let (blocks, folder, started) = (transactions.div_ceil(PER_BLOCK), tempfile::tempdir()?, Instant::now());
    let index = build(&folder.path().join("generated"), 0, generated(blocks))?;
    let (seconds, bytes) = (started.elapsed().as_secs_f64(), index.size_in_bytes() / index.transactions());

    let (mut random, mut rows) = (StdRng::seed_from_u64(2), Vec::new());
    for length in std::iter::successors(Some(blocks * 9 / 10), |length| Some(length / 3))
        .take_while(|&length| length > 100)
    {
        let (mut query_seconds, mut merged) = (0.0, 0);
        for _ in 0..QUERIES {
            let from = random.random_range(0..blocks - length);
            let started = Instant::now();
            let summary = index.query(from..=from + length - 1, 10)?;
            query_seconds += started.elapsed().as_secs_f64() / QUERIES as f64;
            merged += summary.work.iter().map(|work| work.summaries).sum::<u64>();
        }
        let exact_seconds = counting_seconds(length);
        rows.insert(
            0,
            [
                length.to_string(),
                format!("{:.1}", merged as f64 / QUERIES as f64),
                format!("{:.0}", 1e3 * query_seconds),
                format!("{:.0}", 1e3 * exact_seconds),
                format!("{:.1}x", exact_seconds / query_seconds),
            ],
        );
    }
    let title = format!(
        "Queries of {} generated transactions, indexed in {seconds:.0} s at {bytes} bytes each; mean of {QUERIES}",
        index.transactions()
    );
    report::table(&title, &["blocks", "summaries merged", "query, ms", "hash tables, ms", "ratio"], rows);
    Ok(())
}

/// The time to count senders and receivers exactly, from blocks in memory. It leaves out degrees.
fn counting_seconds(blocks: u64) -> f64 {
    let mut tables: [foldhash::HashMap<Address, (u64, u128)>; 2] = Default::default();
    let mut seconds = 0.0;
    for block in generated(blocks) {
        let started = Instant::now();
        for paid in &block.transactions {
            for (table, address) in tables.iter_mut().zip(paid.addresses()) {
                let sums = table.entry(address.clone()).or_default();
                *sums = (sums.0 + 1, sums.1 + paid.value);
            }
        }
        seconds += started.elapsed().as_secs_f64();
    }
    std::hint::black_box(tables);
    seconds
}
