//! `tamis-chain eth`.

mod logs;
mod proof;
mod read;
mod verify;

use alloy_primitives::hex;
use anyhow::Result;
use clap::{Args, Subcommand};
use tamis_terminal::Status;

/// Check Ethereum's blocks and proofs, and find logs
#[derive(Args)]
#[command(after_help = "Examples:
  tamis-chain eth verify block.json --receipts receipts.json
  tamis-chain eth logs --topic 'Transfer(address,address,uint256)' receipts.json
  tamis-chain eth proof proof.json --block block.json")]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Verify(verify::Arguments),
    Logs(logs::Arguments),
    Proof(proof::Arguments),
}

pub(crate) fn run(arguments: &Arguments, json: bool) -> Result<Status> {
    match &arguments.command {
        Command::Verify(arguments) => verify::run(arguments, json),
        Command::Logs(arguments) => logs::run(arguments, json),
        Command::Proof(arguments) => proof::run(arguments, json),
    }
}

fn to_hex(bytes: impl AsRef<[u8]>) -> String {
    hex::encode_prefixed(bytes)
}
