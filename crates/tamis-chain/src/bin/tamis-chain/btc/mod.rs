mod filter;
mod lists;
mod peers;
mod privacy;
pub(crate) mod read;
mod relay;
mod report;
mod spv;
mod values;
mod verify;

use std::io::Write;

use tamis_chain::Error;
use tamis_terminal::{Status, output};

use report::Report;

/// Check Bitcoin blocks, build their filters and proofs, and measure their relay
///
/// Files are read as nodes give them: raw, in hex, as blk*.dat or mempool.dat, or in JSON-RPC with or
/// without its envelope, compressed or not. `-` is standard input.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  bitcoin-cli getblock $HASH 0 | tamis-chain btc verify
  tamis-chain btc filter block.hex --spent spent.txt
  tamis-chain btc relay block.hex --pool mempool.dat")]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Verify(verify::Arguments),
    Spv(spv::Arguments),
    Privacy(privacy::Arguments),
    Filter(filter::Arguments),
    Relay(relay::Arguments),
    Peers(peers::Arguments),
}

pub(crate) fn run(arguments: &Arguments, json: bool) -> anyhow::Result<Status> {
    let report = &mut Report::new(json);
    let outcome = match &arguments.command {
        Command::Verify(arguments) => verify::run(arguments, report),
        Command::Spv(arguments) => spv::run(arguments, report),
        Command::Privacy(arguments) => privacy::run(arguments, report),
        Command::Filter(arguments) => filter::run(arguments, report),
        Command::Relay(arguments) => relay::run(arguments, report),
        Command::Peers(arguments) => peers::run(arguments, report),
    };
    report.output.flush()?;
    match outcome {
        // The block was read, so it is invalid rather than unreadable.
        Err(error) if matches!(error.downcast_ref(), Some(Error::Block(_))) => {
            output::fail(&error);
            Ok(Status::No)
        }
        outcome => outcome,
    }
}
