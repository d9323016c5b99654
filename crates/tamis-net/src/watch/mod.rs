//! Finds floods, scans, anomalies and listed indicators in fixed memory.
//!
//! The work has two halves, which may run on two threads. The [`Intake`] does what needs a
//! packet's bytes and fills a [`Batch`]; the [`Watcher`] absorbs batches, and gives alerts.
//!
//! ```
//! use tamis::Seed;
//! use tamis_net::watch::{Batch, Intake, Settings, Watcher};
//! # let frames: [tamis_net::Frame<'_>; 0] = [];
//!
//! let (settings, seed) = (Settings::default(), Seed::random());
//! let (mut intake, mut watcher) = (Intake::new(&settings, seed)?, Watcher::new(&settings, seed)?);
//! let mut batch = Batch::default();
//! for frame in frames {
//!     intake.observe(&frame);
//!     if intake.is_full() {
//!         intake.hand_over(&mut batch);
//!         watcher.absorb(&mut batch).iter().for_each(|alert| println!("{alert}"));
//!     }
//! }
//! intake.hand_over(&mut batch);
//! watcher.absorb(&mut batch).iter().for_each(|alert| println!("{alert}"));
//! watcher.finish().iter().for_each(|alert| println!("{alert}"));
//! # Ok::<(), tamis_net::Error>(())
//! ```

mod alert;
mod clock;
mod detect;
mod engine;
mod feed;
mod from_flows;
mod intake;
mod listed;
mod matching;
mod networks;
mod offenders;
mod ordinary;
mod parts;
mod record;
mod samples;
mod settings;
mod signatures;
mod summary;
mod watcher;

pub use alert::{Alert, Attack, Change, Details, Evidence, Heading, Kind, Severity, Source, State};
pub use detect::Clustering;
#[doc(hidden)]
pub use detect::{Clusters, FlowShape};
pub use feed::{Feed, Inlet};
pub use intake::{Batch, Intake};
pub use matching::Match;
#[doc(hidden)]
pub use matching::protocol_name;
pub use networks::{Limits, Network};
pub use offenders::Offender;
#[doc(hidden)]
pub use samples::OPEN_SAMPLES;
pub use settings::Settings;
pub use summary::{Counts, Interval, Protocol, Summary, Talker};
pub use watcher::Watcher;
