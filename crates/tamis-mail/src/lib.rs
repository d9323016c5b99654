//! Finds bulk, reported, listed and spam mail, and keeps a searchable index that hides its words.
//!
//! A [`Mailbox`] cuts a stream into messages, and [`Message`] parses one. A [`State`] counts near
//! copies and holds reports, [`listed`] checks a message against threat lists, [`spam`] learns and
//! applies token weights, [`tag`] adds a header, and [`search`] has the index.
//!
//! ```
//! use tamis::Seed;
//! use tamis_mail::{Message, State};
//!
//! let offer = "Our warehouse is closing and every garden bench must go before the end of the \
//!     month, so reply today with your address and we will send one at a tenth of its price.";
//! let mut state = State::new(1_000, None)?;
//! let mut copies = Vec::new();
//! for name in ["Ada", "Ben", "Cy"] {
//!     let raw = format!("Subject: Benches\n\nDear {name},\n\n{offer}\n");
//!     copies.push(state.count(&Message::parse(raw.as_bytes())?)?);
//! }
//! assert_eq!(copies, [1, 2, 3]);
//! # Ok::<(), tamis_mail::Error>(())
//! ```

mod error;
mod files;
mod listed;
mod mailbox;
mod message;
pub mod search;
pub mod spam;
mod state;
mod tag;

pub use error::{Error, Result};
#[doc(hidden)]
pub use files::files_in;
pub use listed::{Listing, Place, listed};
pub use mailbox::Mailbox;
pub use message::Message;
pub use state::State;
pub use tag::tag;
