//! A statistical classifier whose token weights are kept in a filter.
//!
//! A token's weight is the chance that a message with it is spam, drawn towards a half if it was
//! seen seldom, and a message's weights are combined by Fisher's method (Robinson). [`Model`]
//! approximates twice: a small Bloom filter prunes a message's repeated tokens, and a Bloomier
//! filter looks weights up without holding any token. `ExactModel` does neither.
//!
//! ```
//! use tamis::Seed;
//! use tamis_mail::Message;
//! use tamis_mail::spam::Trainer;
//!
//! let mut trainer = Trainer::new();
//! for _ in 0..5 {
//!     trainer.add_spam(&Message::parse(b"Subject: Win\n\nClaim your cash prize now")?);
//!     trainer.add_ham(&Message::parse(b"Subject: Notes\n\nThe meeting moved to Monday")?);
//! }
//! let model = trainer.model(0.001, Seed::random())?;
//! assert!(model.score(&Message::parse(b"Subject: Win\n\nA cash prize")?) > 0.9);
//! # Ok::<(), tamis_mail::Error>(())
//! ```

mod evidence;
mod model;
mod tokens;
mod trainer;

#[doc(hidden)]
pub use model::ExactModel;
pub use model::Model;
pub use trainer::Trainer;
