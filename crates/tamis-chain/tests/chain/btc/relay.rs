use bitcoin::bip152::{BlockTransactions, BlockTransactionsRequest};
use bitcoin::consensus::deserialize;
use bitcoin::{Block, Transaction};
use rand::prelude::*;
use tamis::Seed;
use tamis_chain::Error;
use tamis_chain::btc::peers;
use tamis_chain::btc::relay::{self, CompactBlock, Relayed};

use super::support::*;

fn both(block: &Block, pool: &[Transaction], random: &mut StdRng) -> [Relayed; 2] {
    let compact = relay::compact(block, pool, random.random());
    [compact, relay::graphene(block, pool, Seed::from_bytes(random.random()))].map(Result::unwrap)
}

#[test]
fn the_compact_block_vectors_agree() {
    for name in ["bip152-mainnet-426884.json", "bip152-regtest-v2.json"] {
        let Some(case) = vectors(name) else { return };
        let block = match case["block_file"].as_str() {
            Some(file) => real_block(file).unwrap(),
            None => deserialize(&hex(&case["block"])).unwrap(),
        };
        let (nonce, bytes) = (case["nonce"].as_str().unwrap().parse().unwrap(), hex(&case["cmpctblock"]));
        assert_eq!(CompactBlock::new(&block, nonce).to_bytes(), bytes);
        assert_eq!(
            CompactBlock::from_bytes(&bytes).unwrap().fill(&block.txdata).complete(vec![]).unwrap(),
            block
        );
    }
}

#[test]
fn a_block_is_rebuilt_exactly_from_any_pool() {
    let mut random = seeded(1);
    for count in [0, 1, 2, 3, 17, 64, 300] {
        for (strangers, held) in
            [0, 5, 900].into_iter().flat_map(|count| [0.0, 0.5, 0.98, 1.0].map(|held| (count, held)))
        {
            let block = mine(&payments(count, &mut random));
            let mut pool: Vec<_> =
                block.txdata[1..].iter().filter(|_| random.random_bool(held)).cloned().collect();
            let lacking = count - pool.len();
            pool.extend(payments(strangers, &mut random));
            pool.extend_from_within(..pool.len() / 2);
            pool.shuffle(&mut random);
            let [compact, graphene] = both(&block, &pool, &mut random);
            assert_eq!((compact.fetched, compact.exchange.round_trips()), (lacking, 1 + lacking.min(1)));
            assert_eq!(graphene.fetched, lacking);
            assert!(compact.block == block && graphene.block == block, "{count} {strangers} {held}");
        }
    }
}

#[test]
fn a_transaction_with_another_witness_is_fetched_again() {
    let mut pool = payments(5, &mut seeded(2));
    let block = mine(&pool);
    pool[3].input[0].witness.push([1]);
    for relayed in both(&block, &pool, &mut seeded(2)) {
        assert_eq!((relayed.fetched, &relayed.block), (1, &block));
    }
}

#[test]
fn the_second_round_is_in_the_standards_encoding() {
    let block = mine(&payments(8, &mut seeded(3)));
    let relayed = relay::compact(&block, &block.txdata[3..8], 0).unwrap();
    let (request, reply) = &relayed.exchange.rounds[1];
    let request: BlockTransactionsRequest = deserialize(request).unwrap();
    assert_eq!(request.indexes, [1, 2, 8]);
    assert_eq!(BlockTransactions::from_request(&request, &block).unwrap(), deserialize(reply).unwrap());
}

#[test]
fn prefilled_transactions_go_to_their_places_and_hostile_messages_are_refused() {
    let block = mine(&payments(8, &mut seeded(4)));
    let message = bitcoin::bip152::HeaderAndShortIds::from_block(&block, 5, 2, &[3, 4, 8]).unwrap();
    let bytes = bitcoin::consensus::serialize(&message);
    assert_eq!(CompactBlock::from_bytes(&bytes).unwrap().to_bytes(), bytes);
    assert_eq!(CompactBlock::from_bytes(&bytes).unwrap().fill(&[]).missing(), [1, 2, 5, 6, 7]);
    let rebuild = |bytes: &[u8]| CompactBlock::from_bytes(bytes)?.fill(&block.txdata).complete(vec![]);
    assert_eq!(rebuild(&bytes).unwrap(), block);
    assert!(alterations(&bytes).all(|(_, altered)| rebuild(&altered).is_err()));
    for end in [88, 119, 120] {
        assert!(CompactBlock::from_bytes(&[&bytes[..end], &[0xff; 9]].concat()).is_err());
    }
}

#[test]
fn graphene_takes_a_third_of_bip152_and_falls_back_when_the_pool_lacks_much() {
    let mut random = seeded(5);
    let pool = payments(4000, &mut random);
    let block = mine(&pool[..2000]);
    let [compact, graphene] = both(&block, &pool, &mut random);
    assert!(3 * (graphene.exchange.bytes() - graphene.order_bytes) <= compact.exchange.bytes());
    assert_eq!((graphene.exchange.round_trips(), graphene.fell_back), (1, false));
    let least = (1..=2000).map(|choices| f64::from(choices).log2()).sum::<f64>() / 8.0;
    assert!((least..1.02 * least).contains(&(graphene.order_bytes as f64)), "{}", graphene.order_bytes);

    let [_, graphene] = both(&block, &pool[200..], &mut random);
    assert!(graphene.fell_back && graphene.block == block);
}

#[test]
fn a_mutated_block_is_not_relayed() {
    let mut block = mine(&payments(2, &mut seeded(6)));
    block.txdata.extend_from_within(2..);
    assert!(matches!(relay::compact(&block, &[], 0), Err(Error::Block(_))));
    assert!(matches!(relay::graphene(&block, &[], Seed::from_bytes([0; 16])), Err(Error::Block(_))));
}

#[test]
fn sketches_give_the_similarity_and_reconciling_the_exact_difference() {
    let (all, seed) = (payments(3000, &mut seeded(7)), Seed::from_bytes([7; 16]));
    let sketch = |pool| peers::sketch(pool, 0.02, seed).unwrap();
    for shift in [0, 20, 500, 1000] {
        let (ours, theirs) = (&all[..2000], &all[shift..shift + 2000]);
        let (similarity, truth) =
            (sketch(ours).jaccard(&sketch(theirs)).unwrap(), (2000 - shift) as f64 / (2000 + shift) as f64);
        assert!((similarity.value - truth).abs() < 0.06, "{similarity:?} for {truth}");
        let mut reconciled = peers::reconcile(ours, theirs, seed).unwrap();
        assert_eq!(reconciled.only_here, Vec::from_iter(0..shift));
        reconciled.only_there.sort_by_key(|found| all.iter().position(|transaction| transaction == found));
        assert_eq!(reconciled.only_there, all[2000..2000 + shift]);
    }
}
