//! Blocks, pools and proofs, as nodes give them: raw, in hex, in `blk*.dat` or `mempool.dat`, or in
//! JSON-RPC with or without its envelope.
//!
//! ```
//! use tamis_chain::btc::bitcoin::{Network, consensus::encode::serialize_hex, constants::genesis_block};
//! use tamis_chain::btc::read::Blocks;
//!
//! let genesis = genesis_block(Network::Bitcoin);
//! let answer = format!(r#"{{"result": "{}", "error": null, "id": 1}}"#, serialize_hex(&genesis));
//! let blocks: Vec<_> = Blocks::new(answer.as_bytes()).collect::<Result<_, _>>()?;
//! assert_eq!(blocks, [genesis]);
//! # Ok::<(), tamis_chain::Error>(())
//! ```

mod blocks;
mod hex;
mod json;
mod pool;
mod source;

use std::io::Read;

pub use blocks::Blocks;
pub use pool::pool;

use super::wire::{LARGEST_BLOCK, Supply};
use crate::error::{Result, well_formed};
use source::Source;

/// The bytes of one proof or filter, of at most 4,000,000.
pub fn message(reader: impl Read) -> Result<Vec<u8>> {
    let mut source = Source::new(reader);
    let bytes = source.peek(LARGEST_BLOCK + 1)?;
    well_formed(!bytes.is_empty(), "it is empty")?;
    well_formed(bytes.len() <= LARGEST_BLOCK, "it is longer than the limit of 4,000,000 bytes")?;
    Ok(bytes.to_vec())
}
