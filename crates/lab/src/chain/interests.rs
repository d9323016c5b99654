//! Whether a model makes a light client's filter smaller.

use std::collections::BTreeSet;

use anyhow::Result;
use rand::prelude::*;
use tamis::Seed;
use tamis_chain::interests::Interests;
use tamis_chain::ledger::Address;

use crate::report;

const RATE: f64 = 0.001;

pub(super) fn run() -> Result<()> {
    let blocks = super::summaries::real_blocks()?;
    let addresses = blocks.iter().flat_map(|block| &block.transactions).flat_map(|paid| paid.addresses());
    let mut real = Vec::from_iter(addresses.cloned().collect::<BTreeSet<_>>());
    let mut random = StdRng::seed_from_u64(1);
    real.shuffle(&mut random);
    let (wanted, traffic) = real.split_at(2000);
    let mut generated = |count: usize, zeros: usize| -> Vec<_> {
        let address =
            |_| Address::ethereum(std::array::from_fn(|at| if at < zeros { 0 } else { random.random() }));
        (0..count).map(address).collect()
    };
    let strangers = generated(200_000, 0);
    let clients = [
        ("real", wanted.to_vec()),
        ("generated at random", generated(20_000, 0)),
        ("generated with four zero bytes first", generated(200, 4)),
        ("generated with four zero bytes first", generated(20_000, 4)),
    ];
    let mut rows = Vec::new();
    for (name, wanted) in clients {
        let (interests, gain) =
            Interests::learn_with_seed(&wanted, traffic, RATE, Seed::from_bytes([1; 16]))?;
        let passed = strangers.iter().filter(|address| interests.contains(address)).count();
        rows.push([
            format!("{}, {name}", wanted.len()),
            gain.plain_bytes.to_string(),
            gain.learned_bytes.map_or("none fits".into(), |bytes| bytes.to_string()),
            if gain.has_model { "model" } else { "plain" }.into(),
            format!("{:.4}", passed as f64 / strangers.len() as f64),
        ]);
    }
    let title = format!(
        "A light client's filter at a rate of {RATE}, learned against {} real addresses",
        traffic.len()
    );
    report::table(&title, &["addresses", "plain, bytes", "with a model", "chosen", "measured rate"], rows);
    Ok(())
}
