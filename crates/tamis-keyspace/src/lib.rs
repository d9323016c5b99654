//! What the keys of the server module hold, and how they are dumped and loaded in chunks.
//!
//! This is the part of `tamis-valkey` that needs no server, and no libclang to build, so that it can
//! be fuzzed. The module depends on its exact version. It has no stable API.
#![doc(hidden)]
#![allow(missing_docs, missing_debug_implementations)]

pub mod arguments;
pub mod chunks;
pub mod limit;
pub mod reply;
pub mod sketch_seed;
pub mod value;
