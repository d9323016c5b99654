use alloy_primitives::{B256, hex};
use serde_json::{Value, json};
use tamis_chain::Result;
use tamis_chain::eth::*;

use crate::common::{alterations, real_bytes, real_data};
use crate::made::{self, eth_block};

fn read(bytes: &[u8]) -> Result<Vec<Document>> {
    Documents::new(bytes).collect()
}

fn block(bytes: &[u8]) -> Option<Block> {
    match &read(bytes).ok()?[..] {
        [Document::Block(block)] => Some(*block.clone()),
        _ => None,
    }
}

fn receipts(bytes: &[u8]) -> Option<Receipts> {
    match &read(bytes).ok()?[..] {
        [Document::Receipts(receipts)] => Some(receipts.clone()),
        _ => None,
    }
}

fn text(value: &Value) -> Vec<u8> {
    value.to_string().into()
}

fn is_valid(block: Option<Block>, receipts: Option<Receipts>, hash: B256) -> bool {
    block.zip(receipts).is_some_and(|(block, receipts)| {
        block.hash() == hash && block.verify(Some(&receipts)).faults.is_empty()
    })
}

/// `value` with the last digit of one string of hex changed, for each in turn.
fn each_field_changed(value: &Value) -> Vec<(String, Value)> {
    fn places(value: &Value, place: String) -> Vec<String> {
        match value {
            Value::Object(fields) => {
                fields.iter().flat_map(|(name, field)| places(field, format!("{place}/{name}"))).collect()
            }
            Value::Array(items) => {
                (0..).zip(items).flat_map(|(at, item)| places(item, format!("{place}/{at}"))).collect()
            }
            Value::String(digits) if digits.len() > 2 && digits.starts_with("0x") => vec![place],
            _ => Vec::new(),
        }
    }
    let change = |place: String| {
        let mut changed = value.clone();
        let Some(Value::String(digits)) = changed.pointer_mut(&place) else { unreachable!() };
        let last = digits.pop().unwrap().to_digit(16).unwrap();
        digits.extend(char::from_digit(last ^ 1, 16));
        (place, changed)
    };
    places(value, String::new()).into_iter().map(change).collect()
}

#[test]
fn every_form_of_a_block_gives_its_hash() {
    let made = eth_block(7, B256::ZERO);
    let wrapped = |value: Value| json!({ "jsonrpc": "2.0", "id": 1, "result": value });
    let narrow =
        hex::encode_upper(&made.raw_block).as_bytes().chunks(60).collect::<Vec<_>>().join(&b"\r\n"[..]);
    let blocks = [
        text(&made.block),
        format!("\n{:#}\n", wrapped(made.block.clone())).into(),
        text(&json!([wrapped(json!(hex::encode_prefixed(&made.raw_block)))])),
        made.raw_block.clone(),
        narrow,
    ];
    let mut singles: Vec<_> = made.receipts.as_array().unwrap().iter().cloned().map(wrapped).collect();
    singles.reverse();
    let lists = [
        text(&made.receipts),
        text(&wrapped(made.receipts.clone())),
        singles.iter().flat_map(text).collect(),
        made.raw_receipts.clone(),
        hex::encode_prefixed(&made.raw_receipts).into(),
    ];
    for (form, (one, list)) in blocks.iter().zip(&lists).enumerate() {
        assert!(is_valid(block(one), receipts(list), made.hash), "form {form}");
    }
}

#[test]
fn any_changed_byte_of_a_block_or_its_receipts_is_caught() {
    let made = eth_block(7, B256::ZERO);
    for (at, changed) in alterations(&made.raw_block) {
        assert!(!is_valid(block(&changed), receipts(&made.raw_receipts), made.hash), "block byte {at}");
    }
    for (at, changed) in alterations(&made.raw_receipts) {
        assert!(!is_valid(block(&made.raw_block), receipts(&changed), made.hash), "receipts byte {at}");
    }
    for (place, changed) in each_field_changed(&made.block) {
        assert!(!is_valid(block(&text(&changed)), receipts(&made.raw_receipts), made.hash), "{place}");
    }
    for (place, changed) in each_field_changed(&made.receipts) {
        assert!(!is_valid(block(&made.raw_block), receipts(&text(&changed)), made.hash), "{place}");
    }
}

#[test]
fn hostile_lengths_and_nodes_errors_are_named() {
    let cases: [(&[u8], &str); 8] = [
        (&[0xff; 9], "limit of 32 MiB"),
        (&[0xfa, 0xff, 0xff, 0xff, 1], "cut short"),
        (&[0xc4, 0xfb, 0xff, 0xff, 0xff], "not sound RLP"),
        (br#"{"id":1,"error":{"message":"rate limit"}}"#, "rate limit"),
        (br#"{"id":1,"result":null}"#, "does not have"),
        (b"[[[", "ends inside a list"),
        (b"  \n", "empty"),
        (b"<html>", "not JSON"),
    ];
    for (bytes, cause) in cases {
        let error = read(bytes).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn real_blocks_of_every_fork_agree_with_their_table() {
    let Some(table) = real_bytes("ethereum/BLOCKS.tsv") else { return };
    let (table, mut with_receipts) = (String::from_utf8(table).unwrap(), 0);
    let rows: Vec<Vec<_>> = table.lines().skip(2).map(|line| line.split('\t').collect()).collect();
    for row in &rows {
        let block = block(&real_bytes(&format!("ethereum/{}", row[0])).unwrap()).unwrap();
        let beside = format!("ethereum/rpc/{}.receipts.json.gz", row[1]);
        let beside =
            real_data(&beside).unwrap().exists().then(|| receipts(&real_bytes(&beside).unwrap()).unwrap());
        let receipts = block.receipts().or(beside.as_ref());
        let verdict = block.verify(receipts);
        assert_eq!((hex::encode_prefixed(block.hash()), verdict.faults), (row[2].to_owned(), vec![]));
        assert_eq!(
            verdict.transactions_root.map(hex::encode_prefixed),
            (row[7] != "-").then(|| row[4].into())
        );
        if let Some(receipts) = receipts {
            with_receipts += 1;
            assert_eq!(hex::encode_prefixed(verdict.receipts_root.unwrap()), row[5]);
            assert_eq!(
                (verdict.logs_bloom.as_ref(), receipts.logs().count().to_string()),
                (Some(block.logs_bloom()), row[8].into())
            );
            let filter = LogFilter::new(receipts);
            assert!(
                receipts.logs().all(|log| filter.contains(&log.address)
                    && log.topics.iter().all(|topic| filter.contains(topic)))
            );
            let last = block.transaction_hashes().len() - 1;
            for index in [0, 1, 127.min(last), 128.min(last), last] {
                InclusionProof::of_receipt(&block, receipts, index).unwrap().verify(&block.hash()).unwrap();
            }
        }
    }
    assert_eq!((rows.len(), with_receipts), (16, 8));
}

#[test]
fn real_json_has_no_field_of_substance_that_can_change_unseen() {
    let Some(bytes) = real_bytes("ethereum/rpc/19433903.block.json.gz") else { return };
    let mut whole: Value = serde_json::from_slice(&bytes).unwrap();
    let transactions = whole["transactions"].as_array().unwrap().clone();
    let at = transactions.iter().position(|transaction| transaction["type"] == "0x3").unwrap();
    for (place, changed) in each_field_changed(&transactions[at]) {
        whole["transactions"][at] = changed;
        assert!(block(&text(&whole)).is_none_or(|block| !block.verify(None).faults.is_empty()), "{place}");
    }
}

fn account(value: &Value) -> Option<Account> {
    let [Document::AccountProof(proof)] = &read(&text(value)).ok()?[..] else { return None };
    proof.verify(&proof.stated_root()?).ok()
}

#[test]
fn a_proof_shows_a_slot_or_its_absence() {
    let (root, proof) = made::state();
    let shown = account(&json!({ "stateRoot": root, "proof": proof })).unwrap();
    assert_eq!((shown.exists, shown.nonce, shown.balance[31]), (true, 1, 7));
    assert_eq!(shown.storage.iter().map(|slot| slot.value[31]).collect::<Vec<_>>(), [42, 0]);

    let mut hidden = proof.clone();
    hidden["storageProof"][0]["value"] = json!("0x0");
    assert_eq!(account(&json!({ "stateRoot": root, "proof": hidden })), None);
    hidden["storageProof"][0]["proof"] = json!([]);
    assert_eq!(account(&json!({ "stateRoot": root, "proof": hidden })), None);
}

#[test]
fn real_proofs_hold_and_none_survives_a_change() {
    let Some(folder) = real_data("ethereum/proofs") else { return };
    let mut checked = 0;
    for file in folder.read_dir().unwrap() {
        let saved: Value = serde_json::from_slice(&std::fs::read(file.unwrap().path()).unwrap()).unwrap();
        let shown = account(&saved).unwrap();
        assert_eq!(shown.exists, saved["accountExists"]);
        for (place, changed) in each_field_changed(&saved) {
            // Another key may be absent by the same nodes, which is then no lie.
            let is_still_true = account(&changed).is_some_and(|other| {
                (place.ends_with("address") && !other.exists)
                    || (place.ends_with("key") && other.storage.iter().any(|slot| slot.value == [0; 32]))
            });
            assert!(account(&changed).is_none() || is_still_true, "{place}");
        }
        checked += 1;
    }
    assert_eq!(checked, 5);
}

#[test]
fn a_proof_of_inclusion_survives_json_and_no_change() {
    let made = eth_block(7, B256::ZERO);
    let (block, receipts) = (block(&made.raw_block).unwrap(), receipts(&made.raw_receipts).unwrap());
    let holds = |value: &Value| match read(&text(value)).as_deref() {
        Ok([Document::InclusionProof(proof)]) => proof.verify(&made.hash).is_ok(),
        _ => false,
    };
    for index in 0..6 {
        let of_transaction = InclusionProof::of_transaction(&block, index).unwrap();
        assert_eq!(of_transaction.transaction_hash(), Some(block.transaction_hashes()[index]));
        for proof in [of_transaction, InclusionProof::of_receipt(&block, &receipts, index).unwrap()] {
            let mut stored = json!(proof);
            assert!(holds(&stored));
            each_field_changed(&stored)
                .iter()
                .for_each(|(place, changed)| assert!(!holds(changed), "{place}"));
            stored["index"] = json!(index + 1);
            assert!(!holds(&stored));
        }
    }
    assert!(InclusionProof::of_transaction(&block, 6).is_err());
    assert!(InclusionProof::of_receipt(&block, &Receipts::default(), 0).is_err());
}

#[test]
fn a_query_needs_every_condition_and_any_value_of_each() {
    let receipts = receipts(&eth_block(7, B256::ZERO).raw_receipts).unwrap();
    let party = |byte: u8| topic(&hex::encode([byte; 20])).unwrap();
    let found = |query: &LogQuery| {
        receipts.logs().filter(|log| query.matches(log)).map(|log| log.transaction_index).collect::<Vec<_>>()
    };
    let mut query = LogQuery::default();
    query.add_topic(party(7));
    assert_eq!(found(&query), [2, 5]);
    query.add_topic_at(1, party(7)).unwrap();
    assert!(found(&query).is_empty() && query.passes_bloom(&receipts.logs_bloom()));
    query.add_topic_at(1, party(6)).unwrap();
    assert_eq!(found(&query), [5]);
    assert!(query.passes_filter(&LogFilter::new(&receipts)));
    query.add_address([1; 20]);
    assert!(!query.passes_bloom(&receipts.logs_bloom()) && !query.passes_filter(&LogFilter::new(&receipts)));
    assert!(topic("Transfer(address from, address to)").is_err());
}
