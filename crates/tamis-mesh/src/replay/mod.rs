//! Replay protection.
//!
//! A [`Sender`] and a [`Receiver`] protect one pair of nodes with short sequence numbers, and need no
//! clock. A [`Guard`] protects a node from any number of senders, by the times on their packets.

mod guard;
mod link;

pub use guard::{Guard, GuardSettings};
pub use link::{Receiver, Sender};
