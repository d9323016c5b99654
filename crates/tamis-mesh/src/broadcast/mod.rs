//! Broadcast authentication with symmetric keys.
//!
//! | Scheme | Checked | A captured node gives the attacker |
//! | --- | --- | --- |
//! | [`folded`] | At once, so a forgery stops at the first hop | Some of the pool's keys |
//! | [`tesla`] | After a delay, with loosely synchronised clocks | Nothing |
//! | [`en_route`] | At each hop from an event to the sink | One vote of a quorum |

pub mod en_route;
pub mod folded;
pub mod tesla;
