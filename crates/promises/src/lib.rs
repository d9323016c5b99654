//! What the pages of the first release's docs show of each library, as a user would write it. That release's
//! rustdoc examples are still those of the libraries, and are run there.
//!
//! A change that these need breaks users. Make it only where users gain, and give the upgrade step in
//! `CHANGELOG.md`. Keep no code only so that these still compile.
#![cfg(test)]

mod audit;
mod chain;
mod core;
mod learn;
mod lists;
mod mail;
mod mesh;
mod names;
mod net;
