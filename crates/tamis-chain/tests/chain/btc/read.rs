use bitcoin::consensus::encode::{serialize, serialize_hex};
use bitcoin::{Block, VarInt};
use serde_json::json;
use tamis_chain::btc::read::{self, Blocks};

use super::support::*;

fn blocks(file: impl AsRef<[u8]>) -> Result<Vec<Block>, String> {
    Blocks::new(file.as_ref()).map(|block| block.map_err(|error| error.to_string())).collect()
}

fn spelt_out(block: &Block) -> serde_json::Value {
    let transactions = block.txdata.iter().map(|transaction| json!({"hex": serialize_hex(transaction)}));
    json!({
        "version": block.header.version.to_consensus(),
        "previousblockhash": block.header.prev_blockhash.to_string(),
        "merkleroot": block.header.merkle_root.to_string(),
        "time": block.header.time,
        "bits": format!("{:x}", block.header.bits),
        "nonce": block.header.nonce,
        "tx": Vec::from_iter(transactions),
    })
}

#[test]
fn every_form_gives_the_same_blocks() {
    let chain = chain(3);
    let lines: Vec<_> = chain.iter().map(serialize_hex).collect();
    let envelopes: Vec<_> =
        lines.iter().map(|line| json!({"result": line, "error": null, "id": 1})).collect();
    let forms = [
        chain.iter().flat_map(serialize).collect(),
        [records(&chain[..1]), vec![0; 99], records(&chain[1..]), vec![0; 70_000]].concat(),
        lines.join("\n").into_bytes(),
        format!("\r\n 0x{}\r\n\r\n", lines.join("\r\n\r\n0X").to_uppercase()).into_bytes(),
        Vec::from_iter(lines.concat().as_bytes().chunks(61)).join(&b'\n'),
        json!(lines).to_string().into_bytes(),
        format!("{:#}", json!(envelopes)).into_bytes(),
        chain
            .iter()
            .flat_map(|block| format!("{}\n", json!({"result": spelt_out(block)})).into_bytes())
            .collect(),
    ];
    for (number, form) in forms.iter().enumerate() {
        assert_eq!(blocks(form).as_ref(), Ok(&chain), "form {number}");
    }
}

#[test]
fn an_obfuscated_file_is_read_with_its_key_and_its_plain_padding() {
    let (chain, key) = (chain(400), [0x9d, 0, 3, 0xfa, 5, 6, 7, 8]);
    let file = [masked(&records(&chain), key), vec![0; 1000]].concat();
    assert_eq!(Blocks::with_xor_key(&file[..], key).collect::<Result<Vec<_>, _>>().unwrap(), chain);
    assert!(blocks(file).is_err());
}

#[test]
fn a_file_cut_anywhere_is_an_error() {
    let block = mine(&payments(2, &mut seeded(1)));
    for file in [serialize(&block), serialize_hex(&block).into_bytes(), records(&[block])] {
        (0..file.len()).for_each(|length| assert!(blocks(&file[..length]).is_err(), "{length}"));
    }
}

#[test]
fn lengths_that_lie_are_refused_by_name() {
    let (header, huge) = (serialize(&mine(&[]).header), serialize(&VarInt(u64::MAX)));
    let input = [&[7; 36][..], &[0], &[0xff; 4]].concat();
    let cases = [
        (vec![], "transactions"),
        (vec![1, 2, 0, 0, 0], "inputs"),
        ([&[1, 2, 0, 0, 0, 1][..], &[7; 36]].concat(), "bytes"),
        ([&[1, 2, 0, 0, 0, 1][..], &input].concat(), "outputs"),
        ([&[1, 2, 0, 0, 0, 0, 1, 1][..], &input, &[0]].concat(), "witness items"),
    ];
    for (start, what) in cases {
        let error = blocks([&header[..], &start, &huge].concat()).unwrap_err();
        assert!(error.contains(&format!("announces {} {what}", u64::MAX)), "{error}");
    }
}

#[test]
fn errors_name_their_cause() {
    let cases = [
        ("\n\n", "holds no block"),
        ("0100\nzz", "line 2 is not a hex digit"),
        (r#"{"result": null, "error": {"code": -5, "message": "Block not found"}}"#, "Block not found"),
        (&json!({"tx": ["ab".repeat(32)]}).to_string(), "getblock HASH 0"),
    ];
    for (file, cause) in cases {
        let error = blocks(file).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn every_form_gives_the_same_pool() {
    let (pool, key) = (payments(5, &mut seeded(2)), [9, 8, 7, 6, 5, 4, 3, 2]);
    let entries = pool.iter().flat_map(|transaction| serialize(&(transaction, 1_700_000_000u64, 0u64)));
    let saved = [serialize(&5u64), entries.collect(), vec![0, 0]].concat();
    let start = serialize(&(2u64, key.to_vec()));
    let obfuscated = masked(&[&start[..], &saved].concat(), key).split_off(start.len());
    let template = pool.iter().map(|transaction| json!({"data": serialize_hex(transaction)}));
    let forms = [
        pool.iter().flat_map(serialize).collect(),
        Vec::from_iter(pool.iter().map(serialize_hex)).join("\r\n").into_bytes(),
        json!({"result": {"transactions": Vec::from_iter(template)}}).to_string().into_bytes(),
        [serialize(&1u64), saved].concat(),
        [start, obfuscated].concat(),
        serialize(&mine(&pool)),
    ];
    for (number, form) in forms.iter().enumerate() {
        assert_eq!(read::pool(&form[..]).unwrap(), pool, "form {number}");
    }
    assert_eq!(read::pool(&b"[]"[..]).unwrap(), []);
}
