//! The `tamis-chain` command: flags, files and the terminal. The algorithms are in the library.

mod btc;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Filters and sketches for Bitcoin and Ethereum.
#[derive(Parser)]
#[command(name = "tamis-chain", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print JSON Lines
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    Btc(btc::Arguments),
}

fn main() -> ExitCode {
    let Arguments { command, json } = Arguments::parse();
    tamis_terminal::exit(match command {
        Command::Btc(arguments) => btc::run(&arguments, json),
    })
}
