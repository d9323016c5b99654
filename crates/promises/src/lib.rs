//! A small program for each library, as a user of the first release would write it.
//!
//! Add to these, and never change them: a change that they need is one that breaks users.
#![cfg(test)]

mod audit;
mod chain;
mod core;
mod learn;
mod lists;
mod mail;
mod mesh;
mod net;
