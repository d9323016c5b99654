use bitcoin::consensus::serialize;
use bitcoin::{Block, CompactTarget};
use tamis_chain::btc::read::Blocks;
use tamis_chain::btc::verify::{self, Fault};

use super::support::*;

fn faults(block: &Block) -> Vec<Fault> {
    verify::block(block).faults
}

#[test]
fn real_blocks_are_valid_and_have_their_known_hashes() {
    let Some(table) = real_bytes("BLOCKS.tsv") else { return };
    let table = String::from_utf8(table).unwrap();
    let rows: Vec<Vec<_>> = table.lines().skip(2).map(|line| line.split('\t').collect()).collect();
    assert!(rows.len() > 290);
    for rows in rows.chunk_by(|a, b| a[0] == b[0]) {
        let file = real_bytes(rows[0][0]).unwrap();
        let blocks: Vec<_> = Blocks::new(&file[..]).map(Result::unwrap).collect();
        assert_eq!(blocks.len(), rows.len());
        for (block, row) in blocks.iter().zip(rows) {
            let verdict = verify::block(block);
            assert_eq!([block.block_hash().to_string(), verdict.merkle_root.to_string()], [row[3], row[5]]);
            assert_eq!(verdict.faults, []);
        }
        let headers: Vec<_> = blocks.iter().map(|block| block.header).collect();
        assert_eq!(verify::unlinked(&headers, |_| false), [0; 0]);
    }
}

#[test]
fn a_change_to_any_byte_of_a_transaction_is_caught() {
    let bytes = serialize(&mine(&payments(6, &mut seeded(1))));
    let is_valid =
        |bytes: &[u8]| Blocks::new(bytes).all(|block| block.is_ok_and(|block| faults(&block).is_empty()));
    assert!(is_valid(&bytes));
    alterations(&bytes).skip(80).for_each(|(index, altered)| assert!(!is_valid(&altered), "byte {index}"));
}

#[test]
fn duplicated_transactions_are_refused_although_the_root_is_right() {
    for (count, repeated) in [(3, 1), (6, 2), (12, 4)] {
        let mut block = mine(&payments(count - 1, &mut seeded(2)));
        block.txdata.extend_from_within(count - repeated..);
        assert!(block.check_merkle_root());
        assert_eq!(faults(&block), [Fault::DuplicateTransaction]);
    }
}

#[test]
fn witnesses_must_be_those_committed_to() {
    let block = mine(&payments(9, &mut seeded(3)));
    let mut stripped = block.clone();
    stripped.txdata.iter_mut().for_each(|transaction| transaction.input[0].witness.clear());
    assert_eq!(faults(&stripped), [Fault::WitnessCommitment]);
    stripped.header.time = 1_490_000_000;
    assert_eq!(faults(&seal(stripped)), []);

    let mut uncommitted = block;
    uncommitted.txdata[0].output.pop();
    assert_eq!(faults(&seal(uncommitted)), [Fault::WitnessCommitment]);
}

#[test]
fn a_block_needs_one_coinbase_and_a_weight_within_the_limit() {
    let mut payments = payments(1, &mut seeded(4));
    let header = mine(&[]).header;
    assert!(faults(&Block { header, txdata: vec![] }).contains(&Fault::Coinbase));
    assert!(faults(&seal(Block { header, txdata: payments.clone() })).contains(&Fault::Coinbase));
    assert_eq!(faults(&mine(&mine(&payments).txdata[..1])), [Fault::Coinbase]);
    payments[0].output[0].script_pubkey = vec![0; 1_000_000].into();
    assert_eq!(faults(&mine(&payments)), [Fault::Weight]);
}

#[test]
fn bits_that_are_hard_negative_zero_or_overflowing_are_never_met() {
    let mut header = mine(&[]).header;
    let mut is_ever_met = |bits| {
        header.bits = CompactTarget::from_consensus(bits);
        (0..200).any(|nonce| verify::has_work(&bitcoin::block::Header { nonce, ..header }))
    };
    assert_eq!([0x207f_ffff, 0x2100_ffff, 0x2200_00ff].map(&mut is_ever_met), [true; 3]);
    assert_eq!(
        [0x1d00_ffff, 0x20ff_ffff, 0x2000_0000, 0x217f_ffff, 0x407f_ffff].map(is_ever_met),
        [false; 5]
    );
}

#[test]
fn links_hold_in_any_order_and_across_forks_but_not_across_a_gap() {
    let chain = chain(6);
    let fork = mine_on(&chain[1], &[]).header;
    let mut headers = [4, 1, 0, 5, 2, 3].map(|height| chain[height].header).to_vec();
    headers.insert(1, fork);
    assert_eq!(verify::unlinked(&headers, |_| false), [0; 0]);
    let removed = headers.pop().unwrap().block_hash();
    assert_eq!(verify::unlinked(&headers, |_| false), [0]);
    assert_eq!(verify::unlinked(&headers, |&hash| hash == removed), [0; 0]);
}
