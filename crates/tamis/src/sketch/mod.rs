//! Sketches: summaries of a stream in fixed memory, which answer with an [`Estimate`].
//!
//! | Question | Sketch |
//! | --- | --- |
//! | How many distinct items? | [`HyperLogLog`] |
//! | How often was this item seen? | [`CountMin`], or [`CountSketch`] if weights can be negative |
//! | Which items were seen most? | [`SpaceSaving`], or [`TopK`] to hear of each change at the top |
//! | Which items have the most distinct partners? | [`Partners`] |
//! | Which items changed most between two periods? | [`Elastic`] |
//! | What is the entropy, or another sum over the counts? | [`UnivMon`] |
//! | How alike are two sets? Which of many is nearest? | [`MinHash`], [`MinHashIndex`] |
//! | What is the median, or the 99th percentile? | [`TDigest`] |
//! | Distinct items, leaders and quantiles of one stream, in one file | [`Tally`] |
//! | Any of these, over the last minute | [`Window`] |

mod count_min;
mod count_sketch;
mod elastic;
mod estimate;
mod hyperloglog;
mod minhash;
mod minhash_index;
mod partners;
mod parts;
mod space_saving;
mod t_digest;
mod tally;
mod top_k;
mod univmon;
mod verbs;
mod window;

pub use count_min::CountMin;
pub use count_sketch::CountSketch;
pub use elastic::Elastic;
pub use estimate::{Estimate, Heavy};
pub use hyperloglog::HyperLogLog;
pub use minhash::MinHash;
pub use minhash_index::MinHashIndex;
pub use partners::Partners;
pub use space_saving::SpaceSaving;
pub use t_digest::{Quantiles, TDigest};
#[doc(hidden)]
pub use tally::Overlap;
pub use tally::{Tally, TallyParts, TallyShape};
pub use top_k::TopK;
pub use univmon::UnivMon;
pub use verbs::{Observe, Sketch, Track, Weigh};
pub use window::Window;

#[cfg(feature = "sync")]
pub(crate) use parts::{check_count, check_fraction};
