//! Reads threat lists in their publishers' formats, and finds their indicators in text.
//!
//! [`Lists::open`] opens files and folders of lists, and a [`Builder`] compiles their text into a [`List`].
//! A [`Matcher`] over one or more of those checks
//! single indicators, and makes a [`Scanner`] for each thread that scans logs.
//!
//! ```
//! use tamis_lists::{Builder, Matcher};
//!
//! let mut builder = Builder::new();
//! builder.read("feed", b"0.0.0.0 bad.example\n203.0.113.0/24\n")?;
//! let mut matcher = Matcher::new();
//! matcher.add(builder.build()?);
//!
//! assert!(matcher.is_listed(b"hxxps://WWW.bad[.]example/login"));
//!
//! let log = b"from 192.0.2.1\nfrom 203.0.113.9:443\n";
//! let hit = matcher.scanner().hits(log).next().unwrap();
//! assert_eq!(&log[hit.start..hit.end], b"203.0.113.9");
//! assert_eq!(hit.indicator, "203.0.113.0/24");
//! # Ok::<(), tamis_lists::Error>(())
//! ```

mod compact;
mod difference;
mod entry;
mod error;
mod export;
#[cfg(feature = "open")]
pub mod filter;
mod indicator;
mod list;
mod matcher;
#[cfg(feature = "open")]
mod open;
mod read;
mod runs;
mod scan;
mod spelling;
mod threads;
mod visits;

pub use compact::{CompactBuilder, CompactList, CompactPart, CompactReport};
pub use difference::Difference;
pub use entry::{Context, Selection};
pub use error::{Error, Result};
pub use export::{ExportFormat, Exported};
pub use indicator::{Counts, IndicatorType, canonical_url, defang};
#[doc(hidden)]
pub use list::Label;
pub use list::{Builder, LeftOut, List, Revision, Source};
#[doc(hidden)]
pub use matcher::KeptHit;
pub use matcher::{Authority, Certainty, Clue, Clues, Entry, Hit, LiveMatcher, Matcher};
#[cfg(feature = "open")]
pub use open::{
    Changes, Compiled, Lists, OpenError, OpenOptions, Reloader, Signed, Trust, TrustError, TrustedKey,
    Warning, files_in,
};
#[cfg(feature = "open")]
#[doc(hidden)]
pub use open::{key_id, read_key_file, signature_path, stamped_comment, state_folder};
#[doc(hidden)]
pub use read::is_list;
pub use read::{Report, Skipped};
pub use scan::{MATCHING_RULES, Scanner, Tokenizer};
#[doc(hidden)]
pub use spelling::leef_delimiter;
pub use visits::{Visits, VisitsError};
