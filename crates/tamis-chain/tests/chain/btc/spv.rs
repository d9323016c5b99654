use bitcoin::consensus::{deserialize, serialize};
use bitcoin::hex::FromHex;
use bitcoin::{Block, OutPoint, ScriptBuf};
use rand::prelude::*;
use serde_json::Value;
use tamis_chain::btc::spv::{MerkleBlock, Update, WalletFilter};

use super::support::*;

const UPDATES: [Update; 3] = [Update::None, Update::All, Update::PubkeyOnly];

fn filter_of(case: &Value) -> WalletFilter {
    let [capacity, tweak, flags] =
        ["elements", "tweak", "flags"].map(|name| case[name].as_u64().unwrap() as usize);
    let rate = case["fp_rate"].as_f64().unwrap();
    let mut filter = WalletFilter::new(capacity, rate, tweak as u32, UPDATES[flags]).unwrap();
    each(&case["insert"]).for_each(|item| filter.insert(&hex(item)));
    filter
}

/// Matches `block`, and compares with whatever `step` and `case` say of the result.
fn check_step(filter: &mut WalletFilter, block: &Block, step: &Value, case: &Value) {
    let positions = filter.match_block(block);
    let proof = MerkleBlock::new(block, &positions).unwrap();
    assert!(proof.verify().unwrap().iter().map(|(position, _)| position).eq(&positions));
    if let Some(expected) = step.get("matched_indexes") {
        assert_eq!(&Value::from(positions), expected);
    }
    if let Some(expected) = case.get("merkleblock") {
        assert_eq!(proof.to_bytes(), hex(expected));
    }
}

#[test]
fn bitcoin_cores_vectors_agree() {
    let Some(all) = vectors("bip37.json") else { return };
    assert!(["serialize", "match_tx", "merkle_blocks"].iter().all(|kind| each(&all[kind]).count() > 1));
    for case in each(&all["serialize"]) {
        let filter = filter_of(case);
        assert_eq!(filter.to_bytes(), hex(&case["filterload"]));
        assert_eq!(WalletFilter::from_bytes(&hex(&case["filterload"])).unwrap(), filter);
        assert!(each(&case["absent"]).all(|item| !filter.contains(&hex(item))));
    }
    for case in each(&all["match_tx"]) {
        let mut filter = filter_of(case);
        let relevant =
            each(&case["txs"]).map(|bytes| filter.match_transaction(&deserialize(&hex(bytes)).unwrap()));
        assert_eq!(Value::from_iter(relevant), case["relevant"]);
    }
    for case in each(&all["merkle_blocks"]) {
        let (mut filter, block) = (filter_of(case), deserialize(&hex(&case["block"])).unwrap());
        for step in each(&case["steps"]) {
            each(&step["insert"]).for_each(|item| filter.insert(&hex(item)));
            check_step(&mut filter, &block, step, case);
        }
        assert!(each(&case["then_absent"]).all(|item| !filter.contains(&hex(item))));
    }
}

#[test]
fn a_mainnet_merkleblock_agrees() {
    let Some(case) = vectors("bip37-merkleblock-mainnet-300025.json") else { return };
    check_step(
        &mut filter_of(&case),
        &real_block(case["block_file"].as_str().unwrap()).unwrap(),
        &case,
        &case,
    );
}

/// With one hash, the tweak is the seed, and the bit that is set is the hash modulo the width. The
/// least common multiple of these widths is above 2^32.
#[test]
fn the_murmur_vectors_agree() {
    let Some(cases) = vectors("bip37-murmur3.json") else { return };
    assert!(each(&cases).count() > 5);
    for (case, bytes) in each(&cases).flat_map(|case| [(case, 35_999), (case, 36_000)]) {
        let [seed, hash] = ["seed", "hash"].map(|name| case[name].as_u64().unwrap() as u32);
        let (mut bits, bit) = (vec![0u8; bytes], hash as usize % (8 * bytes));
        bits[bit / 8] = 1 << (bit % 8);
        let filter = WalletFilter::from_bytes(&serialize(&(bits, 1u32, seed, 0u8))).unwrap();
        assert!(filter.contains(&hex(&case["data"])), "{case}");
    }
}

#[test]
fn each_flag_adds_the_outputs_that_it_should() {
    let (key, not_a_key) = (format!("02{}", "11".repeat(32)), format!("05{}", "11".repeat(32)));
    let cases = [
        (format!("21{key}ac"), true),
        (format!("5121{key}21{key}52ae"), true),
        (format!("21{not_a_key}ac"), false),
        (format!("5321{key}21{key}52ae"), false),
        (format!("5121{key}52ae"), false),
        (format!("21{key}87"), false),
    ];
    for ((script, is_bare), update) in cases.iter().flat_map(|case| UPDATES.map(|update| (case, update))) {
        let mut pair = payments(2, &mut seeded(1));
        pair[0].output[0].script_pubkey = ScriptBuf::from_hex(script).unwrap();
        pair[1].input[0].previous_output = OutPoint { txid: pair[0].compute_txid(), vout: 0 };
        let mut filter = WalletFilter::new(10, 1e-9, 0, update).unwrap();
        [&key, &not_a_key].iter().for_each(|key| filter.insert(&Vec::from_hex(key).unwrap()));
        let is_followed = update == Update::All || update == Update::PubkeyOnly && *is_bare;
        let expected = if is_followed { vec![1, 2] } else { vec![1] };
        assert_eq!(filter.match_block(&mine(&pair)), expected, "{script} {update:?}");
    }
}

#[test]
fn filters_outside_the_limits_are_refused_and_an_empty_one_matches_everything() {
    let load = |bytes: usize, hashes: u32| {
        WalletFilter::from_bytes(&serialize(&(vec![0u8; bytes], hashes, 0u32, 1u8)))
    };
    assert!(load(36_000, 50).is_ok() && load(36_001, 1).is_err() && load(1, 51).is_err());
    assert!(WalletFilter::from_bytes(&[0xff; 30]).is_err());
    assert_eq!(load(0, 5).unwrap().match_block(&mine(&[])), [0]);
    for (capacity, rate) in [(0, 0.1), (1, 0.0), (1, 1.0), (1, f64::NAN)] {
        assert!(WalletFilter::new(capacity, rate, 0, Update::None).is_err());
    }
}

#[test]
fn proofs_of_any_subset_agree_with_the_bitcoin_crate() {
    let mut random = seeded(2);
    for (count, share) in (0..35).flat_map(|count| [0.0, 0.1, 0.5, 1.0].map(|share| (count, share))) {
        let block = mine(&payments(count, &mut random));
        let positions: Vec<_> = (0..=count).filter(|_| random.random_bool(share)).collect();
        let proved: Vec<_> = positions.iter().map(|&at| (at, block.txdata[at].compute_txid())).collect();
        let is_proved = |txid: &_| proved.iter().any(|(_, proved)| proved == txid);
        let bytes = MerkleBlock::new(&block, &positions).unwrap().to_bytes();
        assert_eq!(bytes, serialize(&bitcoin::MerkleBlock::from_block_with_predicate(&block, is_proved)));
        assert_eq!(MerkleBlock::from_bytes(&bytes).unwrap().verify().unwrap(), proved);
    }
}

#[test]
fn a_changed_byte_in_a_mainnet_proof_is_caught() {
    let Some(case) = vectors("bip37-merkleblock-mainnet-300025.json") else { return };
    let check = |bytes: &[u8]| MerkleBlock::from_bytes(bytes).and_then(|proof| proof.verify()).ok();
    let bytes = hex(&case["merkleblock"]);
    for (index, altered) in alterations(&bytes) {
        // Nothing commits to the count of transactions, so a near one can prove the same ids.
        let is_harmless = (80..84).contains(&index) && check(&altered) == check(&bytes);
        assert!(check(&altered).is_none() || is_harmless, "byte {index}");
    }
}

#[test]
fn a_proof_of_a_duplicated_transaction_or_with_lying_lengths_is_refused() {
    let mut block = mine(&payments(2, &mut seeded(3)));
    block.txdata.extend_from_within(2..);
    assert!(MerkleBlock::new(&block, &[3]).is_err());
    let forged = serialize(&bitcoin::MerkleBlock::from_block_with_predicate(&block, |_| true));
    let error = MerkleBlock::from_bytes(&forged).unwrap().verify().unwrap_err();
    assert_eq!(error.to_string(), "the proof duplicates a transaction");

    assert!(MerkleBlock::from_bytes(&[&forged[..84], &[0xff; 9]].concat()).is_err());
    for count in [0, u32::MAX] {
        let proof = MerkleBlock::from_bytes(&[&forged[..80], &count.to_le_bytes(), &forged[84..]].concat());
        assert!(proof.unwrap().verify().is_err());
    }
}
