//! Filters and sketches for Bitcoin and Ethereum.
//!
//! [`btc`] and [`eth`] hold what the two chains do today, bit for bit. The rest is what a chain
//! could do, and works on the [`ledger`] of either or on a table of transactions.

pub mod anomalies;
pub mod btc;
mod error;
pub mod eth;
pub mod fair;
pub mod index;
pub mod interests;
mod json_values;
pub mod ledger;
pub mod reuse;

pub use error::{Error, Result};
