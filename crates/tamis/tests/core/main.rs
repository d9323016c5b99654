//! The hash, the container, and the traits of the standard library and `serde`.

mod collect;
mod debug;
mod file;
mod hash;
mod serde;
