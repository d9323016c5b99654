//! `lab mesh`: each scheme of `tamis-mesh` under attack, beside the same scheme on exact lists.

mod admission;
mod broadcast;
mod clones;
mod drops;
mod network;
mod privacy;
mod replay;
mod reputation;
mod route;
mod score;
mod trace;

use anyhow::Result;
use clap::ValueEnum;
use network::Network;

/// The schemes for sensor networks, on a simulated one of 1,000 nodes
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Run one part only
    #[arg(long)]
    part: Option<Part>,
    /// Decides the network, the losses, the keys and the attackers
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Part {
    Broadcast,
    Admission,
    Route,
    Privacy,
    Trace,
    Drops,
    Reputation,
    Replay,
    Clones,
}

/// What every packet carries.
const PAYLOAD: &[u8; 16] = b"sixteen bytes...";

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let network = Network::new(arguments.seed);
    println!("{network}");
    for &part in Part::value_variants().iter().filter(|&&part| arguments.part.is_none_or(|only| only == part))
    {
        let experiment = match part {
            Part::Broadcast => broadcast::run,
            Part::Admission => admission::run,
            Part::Route => route::run,
            Part::Privacy => privacy::run,
            Part::Trace => trace::run,
            Part::Drops => drops::run,
            Part::Reputation => reputation::run,
            Part::Replay => replay::run,
            Part::Clones => clones::run,
        };
        score::print(&format!("{part:?}"), &experiment(&network)?);
    }
    Ok(())
}
