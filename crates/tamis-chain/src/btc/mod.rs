//! Bitcoin's filters and sketches, bit for bit as its nodes make them.

mod error;
pub mod read;
mod wire;

pub use bitcoin;
pub use error::{Error, Result};
