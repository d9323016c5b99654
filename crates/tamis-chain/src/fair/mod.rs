//! Fair selection of a block's transactions (Orda and Rottenstreich).
//!
//! 1. A node declares its pool, as a Bloom filter and a Merkle root. Others [examine](Rules::examine)
//!    the declaration against their own pools.
//! 2. A beacon that nobody could foresee then ranks all transactions. The node must
//!    [propose](Pool::propose) the first of those that it declared.
//! 3. A checker [challenges](Rules::check) the omission of any transaction of its own that the
//!    filter passes and that ranks high enough.
//! 4. The node [answers](Pool::answer) with witnesses: declared transactions that set the same bits,
//!    and so make it a false positive. The checker [judges](Rules::judge) them.
//!
//! Signing the messages, agreeing on the salt and the beacon, and the penalty are the chain's. The
//! hash is BLAKE3, since the declaring node knows every key.
//!
//! ```
//! use tamis_chain::fair::{Pool, Rules};
//!
//! let pending: Vec<[u8; 32]> = (0..1000u32).map(|id| blake3::hash(&id.to_le_bytes()).into()).collect();
//! let (rules, salt, beacon) = (Rules::new(100)?, [1; 32], [2; 32]);
//!
//! let pool = Pool::declare(&rules, &salt, &pending[..980])?;
//! rules.examine(pool.declaration(), &salt, &pending)?;
//!
//! let proposal = pool.propose(&beacon)?;
//! let challenge = rules.check(pool.declaration(), &proposal, &beacon, &pending)?;
//! rules.judge(pool.declaration(), &challenge, &pool.answer(challenge.transactions())?)?;
//! # Ok::<(), tamis_chain::Error>(())
//! ```

mod messages;
mod pool;
mod rules;

pub use messages::{Declaration, Selection};
pub use pool::Pool;
pub use rules::{Challenge, Rules};

/// A transaction's hash.
pub type Id = [u8; 32];

/// Lower ranks go first.
fn rank(beacon: &[u8; 32], id: &Id) -> [u8; 32] {
    blake3::Hasher::new_keyed(beacon).update(b"rank").update(id).finalize().into()
}
