//! Filters and sketches for Bitcoin and Ethereum.

pub mod btc;
