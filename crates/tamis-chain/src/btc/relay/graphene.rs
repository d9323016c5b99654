//! Graphene (Ozisik and others) for blocks. The core finds the set of transactions; a block also needs
//! its header, its coinbase and its order, which come before the first reply.

use bitcoin::consensus::serialize;
use bitcoin::{Block, Transaction};
use tamis::Seed;
use tamis::sync::{Client, Method};

use super::{Relayed, order};
use crate::btc::exchange::{Exchange, decode, encode_each};
use crate::btc::verify;
use crate::btc::wire::{Supply, take_list};
use crate::error::Result;

/// Relays `block` to a node that holds `pool`, by Graphene: a Bloom filter screens the pool, and an
/// IBLT corrects it. If the pool lacks transactions, the receiver answers with a filter of its own.
pub fn graphene(block: &Block, pool: &[Transaction], seed: Seed) -> Result<Relayed> {
    verify::intact(block)?;
    let (coinbase, others) = (&block.txdata[0], &block.txdata[1..]);
    let order = serialize(&order::encode(&encode_each(others)));
    let preamble = [&serialize(&(block.header, coinbase))[..], &order].concat();

    let pool = encode_each(pool);
    let (mut exchange, difference) =
        Exchange::reconcile(Client::with_seed(&pool, seed).with_graphene(), others)?;
    let mut is_mined = vec![true; pool.len()];
    let mut seen = std::collections::HashSet::new();
    difference.only_here.iter().for_each(|&position| is_mined[position] = false);
    // A transaction that the pool repeats is judged where it first comes.
    let held =
        pool.iter().zip(is_mined).filter(|&(transaction, is_mined)| seen.insert(transaction) && is_mined);
    let found = held.map(|(transaction, _)| transaction).chain(&difference.only_there).collect();
    let block = assemble(&preamble, found)?;

    exchange.rounds[0].1.splice(..0, preamble);
    let fell_back = !matches!(difference.method, Method::Equal | Method::GrapheneFirst);
    Ok(Relayed { block, exchange, order_bytes: order.len(), fetched: difference.only_there.len(), fell_back })
}

fn assemble(mut preamble: &[u8], mut found: Vec<&Vec<u8>>) -> Result<Block> {
    let (header, coinbase) = (preamble.header()?, preamble.transaction());
    order::restore(&mut found, take_list::<1>(&mut preamble, "bytes of order")?.as_flattened())?;
    let txdata = std::iter::once(coinbase).chain(found.into_iter().map(|bytes| decode(bytes)));
    let block = Block { header, txdata: txdata.collect::<Result<_>>()? };
    verify::intact(&block).map(|_| block)
}
