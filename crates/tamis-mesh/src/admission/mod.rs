//! Who may speak to a network.
//!
//! [`users`] admits people by their public keys, [`one_time`] admits each sensor's single message,
//! and [`cells`] admits a query to the storage cells that it is meant for.

pub mod cells;
pub mod one_time;
pub mod users;
