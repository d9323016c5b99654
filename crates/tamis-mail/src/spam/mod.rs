//! A statistical classifier whose token weights are kept in a filter.
//!
//! A token's weight is the chance that a message with it is spam, drawn towards a half if it was
//! seen seldom, and a message's weights are combined by Fisher's method (Robinson). [`Model`]
//! approximates twice: a small Bloom filter prunes a message's repeated tokens, and a Bloomier
//! filter looks weights up without holding any token. [`ExactModel`] does neither.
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
mod trainer;

pub use model::{ExactModel, Model};
pub use trainer::Trainer;

use mail_parser::HeaderName;

use crate::Message;
use crate::message::words;

/// The codes of a message's words, with repeats. A word in a header is another token than in the body.
fn tokens(message: &Message<'_>) -> Vec<u64> {
    let mut tokens = message.own_text().all.clone();
    let names = [HeaderName::Subject, HeaderName::From, HeaderName::ReplyTo, HeaderName::ContentType];
    for (name, field) in names.into_iter().zip(1u64..) {
        let start = tokens.len();
        words::push_codes(&message.decoded_header(name).unwrap_or_default(), &mut tokens);
        tokens[start..].iter_mut().for_each(|token| *token = words::mix(*token) ^ field);
    }
    tokens
}
