//! Filters and sketches for input chosen by an adversary.
//!
//! Every structure hashes with one keyed function, so nobody who lacks its [`Seed`] can craft
//! items that fill it or pass it. Every structure is saved in one checksummed [file format](mod@file).
//!
//! ```
//! use tamis::filter::Bloom;
//! use tamis::prelude::*;
//!
//! let mut seen = Bloom::new(10_000, 0.001)?;
//! seen.insert("bad.example")?;
//! assert!(seen.contains("bad.example"));
//!
//! let copy = Bloom::from_bytes(&seen.to_bytes())?;
//! assert!(copy.contains("bad.example"));
//! # Ok::<(), tamis::Error>(())
//! ```
//!
//! # Iterators
//!
//! Most structures that never refuse an item have [`Extend`], which does what `insert` does: a filter's rate
//! climbs past its capacity, and a pair is one item, not an item and its weight. Those with
//! [`Insert`](filter::Insert) have `insert_batch`, which says when they are full.
//!
//! `collect` makes a [`Bloom`](filter::Bloom), [`Counting`](filter::Counting), [`Fuse`](filter::Fuse) or
//! [`Ribbon`](filter::Ribbon) of just the size for its items at a rate of 0.001, or a
//! [`HyperLogLog`](sketch::HyperLogLog) with an error of 1%. Each has a random seed.
//!
//! ```
//! use tamis::filter::Fuse;
//! use tamis::prelude::*;
//!
//! let services: Fuse = [("a.example", 443), ("b.example", 22)].into_iter().collect();
//! assert!(services.contains(("b.example", 22)));
//! ```
//!
//! # Cargo features
//!
//! | Feature | Adds |
//! | --- | --- |
//! | `sync`, by default | The module `sync`: set reconciliation and Merkle trees |
//! | `serde` | `Serialize` and `Deserialize` for each structure, as the bytes of its file. **They hold its secret seed.** |

#[cfg(target_endian = "big")]
compile_error!("Tamis maps little-endian files into memory and needs a little-endian target");

mod arch;
mod collect;
mod debug;
mod error;
pub mod file;
pub mod filter;
mod hash;
mod merge;
#[cfg(feature = "serde")]
pub mod serde;
pub mod sketch;
#[cfg(feature = "sync")]
pub mod sync;

#[doc(hidden)]
pub use arch::CodePath;
#[doc(hidden)]
pub use arch::prefetch_at;
pub use error::{Error, Result};
pub use hash::{Digest, Encoding, Hasher, Item, Seed, Tuple};
pub use merge::Merge;

/// The traits that give structures their verbs.
pub mod prelude {
    pub use crate::Merge;
    pub use crate::file::Stored;
    pub use crate::filter::{Filter, Insert, Remove};
    pub use crate::sketch::{Observe, Sketch, Track, Weigh};
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/guide/filters.md")]
struct Guide;
