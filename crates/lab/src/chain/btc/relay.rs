//! Bytes and round trips of BIP152 and Graphene, by the pool's size and the share of the block in it.

use anyhow::{Result, ensure};
use rand::prelude::*;
use tamis::Seed;
use tamis_chain::btc::bitcoin::{Block, Transaction};
use tamis_chain::btc::relay;

use crate::report::{self, Target};

const TRIALS: usize = 20;

/// Means over the trials. Pairs are of BIP152 and Graphene.
#[derive(Default)]
struct Means {
    /// The transactions that the pool lacks, which every method must send.
    lacking_bytes: f64,
    /// Without those transactions, and with the order.
    bytes: [f64; 2],
    order_bytes: f64,
    round_trips: [f64; 2],
}

impl Means {
    fn ratio_without_order(&self) -> f64 {
        (self.bytes[1] - self.order_bytes) / self.bytes[0]
    }
}

/// The pool has `multiple` times the block's transactions, among them the share `held` of the block's own.
fn measure(block: &Block, multiple: usize, held: f64) -> Result<Means> {
    let (mut random, mut means) = (StdRng::seed_from_u64(1), Means::default());
    let mut mined = block.txdata[1..].to_vec();
    let kept = (held * mined.len() as f64).round() as usize;
    // A stranger is never sent, so only its being distinct matters.
    let small = mined.iter().min_by_key(|transaction| transaction.total_size()).cloned();
    let strangers = small.iter().cycle().zip(0..).map(|(template, number)| {
        let mut stranger = template.clone();
        stranger.input[0].previous_output.vout = u32::MAX - number;
        stranger
    });
    let mut pool: Vec<_> = strangers.take(multiple * mined.len() - kept).collect();
    for _ in 0..TRIALS {
        mined.shuffle(&mut random);
        pool.truncate(multiple * mined.len() - kept);
        pool.extend_from_slice(&mined[..kept]);
        let lacking: usize = mined[kept..].iter().map(Transaction::total_size).sum();
        let compact = relay::compact(block, &pool, random.random())?;
        let graphene = relay::graphene(block, &pool, Seed::from_bytes(random.random()))?;
        let share = |count: usize| count as f64 / TRIALS as f64;
        means.lacking_bytes += share(lacking);
        means.order_bytes += share(graphene.order_bytes);
        for (method, relayed) in [compact, graphene].iter().enumerate() {
            ensure!(relayed.block == *block, "a block was not rebuilt exactly");
            means.bytes[method] += share(relayed.exchange.bytes() - lacking);
            means.round_trips[method] += share(relayed.exchange.round_trips());
        }
    }
    Ok(means)
}

pub(super) fn run(blocks: &[(u32, Block)]) -> Result<()> {
    by_pool(blocks[0].0, &blocks[0].1)?;
    let (mut rows, mut ratios) = (Vec::new(), Vec::new());
    for (height, block) in blocks {
        let (means, count) = (measure(block, 2, 1.0)?, block.txdata.len());
        let sizes =
            [count as f64, block.total_size() as f64, means.bytes[0], means.bytes[1], means.order_bytes];
        let sizes = sizes.map(|size| format!("{size:.0}"));
        rows.push(
            [&[height.to_string()], &sizes[..], &[format!("{:.3}", means.ratio_without_order())]].concat(),
        );
        ratios.push((
            format!("Graphene / BIP152, order aside, {count} transactions"),
            means.ratio_without_order(),
        ));
    }
    report::table(
        &format!("Relay bytes to a pool of twice the block's size that holds all of it, means of {TRIALS}"),
        &[
            "block",
            "transactions",
            "full block",
            "BIP152",
            "Graphene",
            "of which order",
            "ratio, order aside",
        ],
        rows,
    );
    let third = Target::AtMost(0.333);
    report::targets(&Vec::from_iter(ratios.iter().map(|(what, ratio)| (what.as_str(), *ratio, third))));
    Ok(())
}

fn by_pool(height: u32, block: &Block) -> Result<()> {
    let mut rows = Vec::new();
    for (multiple, held) in
        [1, 2, 20].into_iter().flat_map(|size| [1.0, 0.99, 0.9, 0.5].map(|held| (size, held)))
    {
        let Means { lacking_bytes, bytes, round_trips, .. } = measure(block, multiple, held)?;
        let sizes = [lacking_bytes, bytes[0], bytes[1]].map(|size| format!("{size:.0}"));
        let pool = [format!("{multiple}x"), format!("{:.0}%", 100.0 * held)];
        rows.push([&pool[..], &sizes, &round_trips.map(|trips| format!("{trips:.1}"))].concat());
    }
    report::table(
        &format!(
            "Relay of block {height}, {} bytes in full: bytes besides the missing transactions, order included, \
            means of {TRIALS}",
            block.total_size()
        ),
        &["pool", "holds", "missing bytes", "BIP152", "Graphene", "BIP152 trips", "Graphene trips"],
        rows,
    );
    Ok(())
}
