//! Sending a block to a node whose pool already holds most of it.
//!
//! [`compact`] and [`graphene`] play both sides. The receiver works from its pool and the bytes of the
//! messages alone, and checks what it rebuilt against the header.
//!
//! ```
//! use tamis_chain::btc::bitcoin::{Network, constants::genesis_block};
//! use tamis_chain::btc::relay;
//!
//! let block = genesis_block(Network::Bitcoin);
//! let relayed = relay::compact(&block, &[], 7)?;
//! assert_eq!((relayed.block, relayed.exchange.round_trips()), (block, 1));
//! # Ok::<(), tamis_chain::Error>(())
//! ```

mod compact;
mod graphene;
mod order;

use bitcoin::Block;
pub use compact::{CompactBlock, PartialBlock, compact};
pub use graphene::graphene;

use super::exchange::Exchange;

/// A block as the receiver rebuilt it, and what that took.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Relayed {
    /// The block.
    pub block: Block,
    /// The messages.
    pub exchange: Exchange,
    /// The bytes, among those of the messages, that only give the order of the transactions.
    pub order_bytes: usize,
    /// The transactions that had to be sent whole, besides the coinbase.
    pub fetched: usize,
    /// Whether the first method failed: BIP152 then sends the block, and Graphene goes on to its
    /// second protocol.
    pub fell_back: bool,
}
