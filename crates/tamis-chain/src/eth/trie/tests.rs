#[path = "../../../../tamis/tests/shared/real_data.rs"]
mod real_data;

use std::collections::BTreeMap;

use alloy_primitives::hex;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use super::*;

type Entries = BTreeMap<Vec<u8>, Vec<u8>>;

/// The trie by its definition. Unlike any of Ethereum's, it may have a key that starts another.
fn slow_root(entries: &Entries) -> B256 {
    let nibbles = |key: &[u8]| key.iter().flat_map(|byte| [byte >> 4, byte & 15]).collect();
    keccak256(slow_node(
        &entries.iter().map(|(key, value)| (nibbles(key), &value[..])).collect::<Vec<_>>(),
        0,
    ))
}

fn slow_node(entries: &[(Vec<u8>, &[u8])], depth: usize) -> Vec<u8> {
    let string = |bytes: &[u8]| alloy_rlp::encode(bytes);
    let list = |items: &[Vec<u8>]| {
        let mut encoded = Vec::new();
        alloy_rlp::Header { list: true, payload_length: items.concat().len() }.encode(&mut encoded);
        [encoded, items.concat()].concat()
    };
    let link = |node: Vec<u8>| if node.len() < 32 { node } else { string(&keccak256(node)[..]) };
    let packed = |path: &[u8], flag: u8| {
        let start = if path.len() % 2 == 1 { vec![flag + 1] } else { vec![flag, 0] };
        string(&[&start, path].concat().chunks(2).map(|pair| pair[0] << 4 | pair[1]).collect::<Vec<_>>())
    };
    let (first, last) = match entries {
        [] => return string(&[]),
        [(key, value)] => return list(&[packed(&key[depth..], 2), string(value)]),
        [first, .., last] => (first, last),
    };
    let shared = first.0.iter().zip(&last.0).take_while(|(a, b)| a == b).count();
    if shared > depth {
        return list(&[packed(&first.0[depth..shared], 0), link(slow_node(entries, shared))]);
    }
    let child = |nibble| {
        let under = entries.iter().filter(|entry| entry.0.get(depth) == Some(&nibble));
        link(slow_node(&under.cloned().collect::<Vec<_>>(), depth + 1))
    };
    let own = string(if first.0.len() == depth { first.1 } else { &[] });
    list(&(0..16).map(child).chain([own]).collect::<Vec<_>>())
}

fn assert_proves(entries: &Entries, key: &[u8]) {
    let (root, nodes) = prove_among(entries.iter().map(|(key, value)| (key.clone(), value)), key);
    assert_eq!(root, slow_root(entries));
    assert_eq!(look_up(root, key, &nodes).unwrap().as_ref(), entries.get(key));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn proofs_give_the_value_or_its_absence(
        entries in prop::collection::btree_map(
            prop::collection::vec(prop::sample::select(&[0u8, 1, 16, 17][..]), 3),
            prop::collection::vec(any::<u8>(), 1..50),
            0..30,
        ),
        key in prop::collection::vec(prop::sample::select(&[0u8, 1, 16, 17][..]), 3),
    ) {
        assert_proves(&entries, &key);
    }
}

#[test]
fn the_standard_vectors_agree() {
    let Some(folder) = real_data::real_data("ethereum/trie") else { return };
    let read = |name: &str| -> BTreeMap<String, Value> {
        serde_json::from_slice(&std::fs::read(folder.join(name)).unwrap()).unwrap()
    };
    let bytes =
        |text: &str| text.strip_prefix("0x").map_or(text.into(), |digits| hex::decode(digits).unwrap());
    let (mut cases, mut proved) = (0, 0);
    for name in ["trieanyorder.json", "trietest.json", "trietest_secureTrie.json"] {
        for case in read(name).values() {
            let steps: Vec<_> = match &case["in"] {
                Value::Object(pairs) => pairs.iter().map(|(key, value)| (key.as_str(), value)).collect(),
                pairs => {
                    pairs.as_array().unwrap().iter().map(|at| (at[0].as_str().unwrap(), &at[1])).collect()
                }
            };
            let mut entries = Entries::new();
            for (key, value) in steps {
                let key = if name.contains("secure") { keccak256(bytes(key)).to_vec() } else { bytes(key) };
                match value.as_str() {
                    Some(value) => entries.insert(key, bytes(value)),
                    None => entries.remove(&key),
                };
            }
            assert_eq!(slow_root(&entries).to_string(), case["root"]);
            cases += 1;
            let keys: Vec<_> = entries.keys().collect();
            if keys.iter().all(|key| key.len() <= 32)
                && !keys.windows(2).any(|pair| pair[1].starts_with(pair[0]))
            {
                keys.iter().for_each(|key| assert_proves(&entries, key));
                proved += 1;
            }
        }
    }
    assert_eq!((cases, proved), (15, 7));

    let case = &read("trietestnextprev.json")["basic"];
    let words = case["in"].as_array().unwrap().iter().map(|word| bytes(word.as_str().unwrap()));
    let entries = words.map(|word| (word.clone(), word)).collect();
    for test in case["tests"].as_array().unwrap() {
        assert_proves(&entries, &bytes(test[0].as_str().unwrap()));
    }
}
