//! Filters that hide what they hold from whoever carries or overhears them.
//!
//! [`keywords`] and [`presence`] pass through a proxy that is not trusted, [`rfid`] identifies tags
//! that cannot be followed, and [`readings`] hides whether a packet has a reading at all.

pub mod keywords;
pub mod presence;
pub mod readings;
pub mod rfid;
