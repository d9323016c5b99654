//! Turns what users have into lines, records and values, by one set of rules for all of Tamis.

mod bombs;
mod compression;
pub mod document;
mod error;
mod events;
pub mod evidence;
pub mod fields;
mod files;
mod folders;
mod format;
mod lines;
#[doc(hidden)]
pub mod mail;
mod open;
mod peek;
mod progress;
pub mod table;
mod text;
pub mod time;
pub mod units;

#[doc(hidden)]
pub use bombs::decompress_or_zip;
#[doc(hidden)]
pub use compression::decompress;
pub use error::{Error, Result};
#[doc(hidden)]
pub use events::{FileEvent, FileEvents};
#[doc(hidden)]
pub use files::{
    check_is_not_among, check_read_once, files_in, is_pipe, is_standard_input, name, or_standard_input,
};
#[doc(hidden)]
pub use folders::all_files_in;
#[doc(hidden)]
pub use format::is_capture;
#[doc(hidden)]
pub use lines::{Chunks, LONGEST_LINE, for_each_batch_of_lines, lines, refuse_bare_returns};
pub use open::{Stream, open_text};
#[doc(hidden)]
pub use open::{open_bytes, open_stored, open_text_bounded, read_text};
pub use progress::Progress;
#[doc(hidden)]
pub use text::as_text;
pub use text::to_text;
