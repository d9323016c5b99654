//! Building and matching BIP158 filters, beside the `bitcoin` crate.

use anyhow::{Result, ensure};
use tamis_chain::btc::bitcoin::hashes::Hash;
use tamis_chain::btc::bitcoin::{Block, Script, ScriptBuf, WPubkeyHash, bip158};
use tamis_chain::btc::filter::BlockFilter;

use crate::measure;
use crate::report::{self, Target};

const REPEATS: usize = 40;

/// The mean time of `work`, which is given the number of each repeat.
fn microseconds<T>(work: impl Fn(usize) -> T) -> f64 {
    let all = || (0..REPEATS).for_each(|repeat| drop(std::hint::black_box(work(repeat))));
    1e6 * measure::seconds(all) / REPEATS as f64
}

/// The outputs of `earlier` stand in for those that `block` spends.
pub(super) fn run(block: &Block, earlier: &Block) -> Result<()> {
    let inputs = block.txdata[1..].iter().map(|transaction| transaction.input.len()).sum();
    let outputs = earlier.txdata.iter().flat_map(|transaction| &transaction.output);
    let spent: Vec<&Script> =
        outputs.map(|output| output.script_pubkey.as_script()).cycle().take(inputs).collect();

    let ours = |_| BlockFilter::new(block, spent.iter().copied()).to_bytes();
    let theirs = |_| {
        let next = std::cell::Cell::new(0);
        bip158::BlockFilter::new_script_filter(block, |_| Ok(spent[next.replace(next.get() + 1)]))
    };
    let (bytes, peer, hash) = (ours(0), theirs(0)?, block.block_hash());
    ensure!(bytes == peer.content, "the two filters differ");
    let filter = BlockFilter::from_bytes(&bytes, hash)?;
    let mut timings = vec![("build".to_owned(), microseconds(ours), microseconds(theirs))];

    for count in [1, 100, 10_000] {
        // The peer stops decoding at a wallet's highest value, so each repeat has another wallet.
        let script = |number: usize| ScriptBuf::new_p2wpkh(&WPubkeyHash::hash(&number.to_le_bytes()));
        let strangers = (0..).map(script).filter(|script| !filter.contains(script));
        let scripts: Vec<_> = strangers.take(REPEATS * count).collect();
        let wallet = |repeat: usize| scripts[repeat * count..][..count].iter();
        let ours = |repeat| {
            BlockFilter::from_bytes(&bytes, hash)
                .map(|filter| wallet(repeat).any(|script| filter.contains(script)))
        };
        let theirs = |repeat| peer.match_any(&hash, wallet(repeat).map(|script| script.as_bytes()));
        ensure!(!ours(0)? && !theirs(0)?, "a script matched, so the search ended early");
        timings.push((format!("decode and match {count}"), microseconds(ours), microseconds(theirs)));
    }

    report::table(
        &format!("BIP158 on a filter of {} scripts, in microseconds", filter.len()),
        &["work", "Tamis", "bitcoin crate"],
        timings
            .iter()
            .map(|(what, ours, theirs)| [what.clone(), format!("{ours:.0}"), format!("{theirs:.0}")]),
    );
    let named: Vec<_> = timings
        .iter()
        .map(|(what, ours, theirs)| (format!("speed / bitcoin crate: {what}"), theirs / ours))
        .collect();
    report::targets(&Vec::from_iter(
        named.iter().map(|(what, ratio)| (what.as_str(), *ratio, Target::AtLeast(1.0))),
    ));
    Ok(())
}
