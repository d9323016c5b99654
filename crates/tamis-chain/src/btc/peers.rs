//! Choosing the peer whose pool is most like ours, and learning how the two differ.
//!
//! Each node sends all the others one MinHash sketch of its pool, under a seed that they share.
//! Reconciling costs about as much as the difference, so the most similar peer is the cheapest.
//!
//! ```
//! use tamis_chain::btc::bitcoin::{Network, constants::genesis_block};
//! use tamis_chain::btc::peers;
//!
//! let (ours, theirs) = ([], genesis_block(Network::Bitcoin).txdata);
//! let seed = tamis::Seed::random();
//! let similarity = peers::sketch(&ours, 0.02, seed)?.jaccard(&peers::sketch(&theirs, 0.02, seed)?)?;
//! assert_eq!(similarity.value, 0.0);
//! assert_eq!(peers::reconcile(&ours, &theirs, seed)?.only_there, theirs);
//! # Ok::<(), tamis_chain::Error>(())
//! ```

use bitcoin::Transaction;
use bitcoin::hashes::Hash;
use tamis::Seed;
use tamis::prelude::*;
use tamis::sketch::MinHash;
use tamis::sync::Client;

use super::exchange::{Exchange, decode, encode_each};
use crate::error::Result;

/// A sketch of `pool` that gives its Jaccard index with another to a standard error of `error`.
pub fn sketch(pool: &[Transaction], error: f64, seed: Seed) -> Result<MinHash> {
    let mut sketch = MinHash::with_seed(error, seed)?;
    pool.iter().for_each(|transaction| sketch.insert(transaction.compute_wtxid().to_byte_array()));
    Ok(sketch)
}

/// How two pools differ, exactly.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reconciled {
    /// The positions in our pool of the transactions that the peer lacks.
    pub only_here: Vec<usize>,
    /// The transactions that we lacked.
    pub only_there: Vec<Transaction>,
    /// The messages, which carry those that we lacked.
    pub exchange: Exchange,
}

/// Plays both sides of a reconciliation by the rateless IBLT.
pub fn reconcile(ours: &[Transaction], theirs: &[Transaction], seed: Seed) -> Result<Reconciled> {
    let (exchange, difference) = Exchange::reconcile(Client::with_seed(&encode_each(ours), seed), theirs)?;
    let only_there = difference.only_there.iter().map(|bytes| decode(bytes)).collect::<Result<_>>()?;
    Ok(Reconciled { only_here: difference.only_here, only_there, exchange })
}
