//! Both chains and the proposals, from the library and from the command.

mod anomalies;
mod btc;
#[cfg(feature = "command")]
mod command;
mod common;
mod eth;
mod fair;
mod index;
mod interests;
mod ledger;
mod made;
mod stored;
#[cfg(all(feature = "command", target_os = "linux"))]
mod whole;
