//! Ethereum: checking blocks, receipts and proofs, and finding logs.
//!
//! Encodings, hashes and tries come from the `alloy` crates. Their types stay out of this API, so
//! that it outlives their releases: a hash is 32 bytes and an address 20.
//!
//! ```no_run
//! use tamis_chain::eth::{Document, Documents};
//!
//! for document in Documents::new(std::fs::File::open("block.json")?) {
//!     if let Document::Block(block) = document? {
//!         let verdict = block.verify(block.receipts());
//!         println!("{}: {:?}", block.number(), verdict.faults);
//!     }
//! }
//! # Ok::<(), tamis_chain::Error>(())
//! ```

mod account;
mod block;
mod inclusion;
mod labels;
mod log_filter;
mod logs;
mod payments;
mod read;
mod receipts;
mod trie;
mod verify;

pub use account::{Account, AccountProof, Slot};
pub use block::Block;
pub use inclusion::{Included, InclusionProof};
pub use log_filter::LogFilter;
pub use logs::{Log, LogQuery, topic};
pub use read::{Document, Documents};
pub use receipts::Receipts;
pub use verify::Verdict;

/// A Keccak-256 hash, or any other word of 32 bytes.
pub type Hash = [u8; 32];

/// The 2,048 bits that summarise the addresses and topics of logs.
pub type LogsBloom = [u8; 256];
