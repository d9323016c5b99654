use std::path::PathBuf;

use anyhow::Result;
use bitcoin::hex::DisplayHex;
use serde_json::json;
use tamis_chain::btc::relay;
use tamis_terminal::Status;

use super::read::{self, OneBlock};
use super::report::{Report, record};
use super::values;

/// Rebuild a block from a pool by BIP152 and by Graphene, and report what each sends
///
/// Both sides are played here, and the pool may lack any of the block's transactions. `bytes` counts
/// both directions, with the transactions that were missing and the `order_bytes`.
///
/// Exits 0 if the block was rebuilt exactly, 1 if it is invalid, and 2 if a file cannot be read.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tamis-chain btc relay block.hex --pool ~/.bitcoin/mempool.dat
  tamis-chain btc relay block.hex --pool pool.txt --method bip152 --nonce 7 --messages --json")]
pub(super) struct Arguments {
    #[command(flatten)]
    block: OneBlock,

    /// The receiver's whole transactions: in hex, one a line, or as mempool.dat, JSON or blocks
    #[arg(long, value_name = "FILE")]
    pool: PathBuf,

    /// The methods to run
    #[arg(long, value_delimiter = ',', default_value = "bip152,graphene")]
    method: Vec<Method>,

    /// The salt of the ids, to repeat a run [default: random]
    #[arg(long, value_name = "NUMBER")]
    nonce: Option<u64>,

    /// Also print each request and reply in hex
    #[arg(long)]
    messages: bool,
}

#[derive(Clone, Copy, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
enum Method {
    /// Compact blocks: six bytes for each transaction
    Bip152,
    /// A Bloom filter and an IBLT, then the order
    Graphene,
}

pub(super) fn run(arguments: &Arguments, report: &mut Report) -> Result<Status> {
    read::check_read_once([&arguments.block.path, &arguments.pool])?;
    let (block, pool) = (arguments.block.read()?, read::pool(&arguments.pool)?);
    let mut all_are_exact = true;
    for method in &arguments.method {
        let relayed = match method {
            Method::Bip152 => {
                relay::compact(&block, &pool, arguments.nonce.unwrap_or_else(values::random_number))
            }
            Method::Graphene => relay::graphene(&block, &pool, values::salt(arguments.nonce)),
        }?;
        let messages = relayed.exchange.rounds.iter().map(|(request, reply)| {
            json!({"request": request.to_lower_hex_string(), "reply": reply.to_lower_hex_string()})
        });
        let is_exact = relayed.block == block;
        all_are_exact &= is_exact;
        report.fields(&record! {
            method: method,
            hash: relayed.block.block_hash().to_string(),
            transaction_count: block.txdata.len(),
            block_bytes: block.total_size(),
            pool_size: pool.len(),
            bytes: relayed.exchange.bytes(),
            order_bytes: relayed.order_bytes,
            round_trips: relayed.exchange.round_trips(),
            fetched: relayed.fetched,
            fell_back: relayed.fell_back,
            exact: is_exact,
            messages: arguments.messages.then(|| Vec::from_iter(messages)),
        })?;
    }
    Ok(all_are_exact.into())
}
