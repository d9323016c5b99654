//! Simplified payment verification (BIP37): a wallet gives a node a Bloom filter of what it cares for,
//! and the node answers with the transactions that match and a proof that they are in the block.
//!
//! ```
//! use tamis_chain::btc::bitcoin::{Network, constants::genesis_block};
//! use tamis_chain::btc::spv::{MerkleBlock, Update, WalletFilter};
//!
//! let block = genesis_block(Network::Bitcoin);
//! let id = block.txdata[0].compute_txid();
//! let mut filter = WalletFilter::new(10, 0.0001, 7, Update::All)?;
//! filter.insert(id.as_ref());
//!
//! let sent = MerkleBlock::new(&block, &filter.match_block(&block))?.to_bytes();
//! assert_eq!(MerkleBlock::from_bytes(&sent)?.verify()?, [(0, id)]);
//! # Ok::<(), tamis_chain::Error>(())
//! ```

mod filter;
mod learned;
pub(super) mod matching;
mod murmur;
mod proof;

pub use filter::{Update, WalletFilter};
pub use learned::LearnedWallet;
#[doc(hidden)]
pub use matching::script_items;
pub use proof::MerkleBlock;
