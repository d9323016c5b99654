//! Ethereum and the proposals, from the library and from the command.

mod anomalies;
#[cfg(feature = "command")]
mod command;
#[path = "../common/mod.rs"]
mod common;
mod eth;
mod fair;
mod index;
mod interests;
mod ledger;
mod made;
mod stored;
