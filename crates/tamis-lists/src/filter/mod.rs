//! Filters of items in files, whatever their kind: Tamis's own, learned, or DCSO's.
//!
//! For a program that learns the kind from its user or from the file. One that knows it can use the
//! types of [`tamis::filter`] as they are.
//!
//! ```
//! use tamis_lists::Trust;
//! use tamis_lists::filter::{self, Draft, Kind};
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("bad.tamis");
//!
//! let draft = Draft::new("ribbon".parse()?, None, 1e-6, &path);
//! let made = draft.build(|add| add(&[b"bad.example", b"worse.example"]))?;
//! filter::save(&path, &*made)?;
//!
//! let (filter, mut answers) = (filter::open(&path, &Trust::default())?, [false]);
//! filter.check(&[b"bad.example"], &mut answers);
//! assert_eq!((filter.kind(), answers), (Kind::Ribbon, [true]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod any;
mod dcso;
mod draft;
mod file;
mod kept;
mod keyed;
mod kind;
mod learned;

pub use any::{Adder, AnyFilter, Load, Remover};
#[doc(hidden)]
pub use any::{check_capacity, facts, rounded};
pub use draft::Draft;
#[doc(hidden)]
pub use draft::fill;
#[doc(hidden)]
pub use file::Opened;
pub use file::{FilterError, open, save};
pub use kept::KeptFilter;
pub use kind::Kind;
#[doc(hidden)]
pub use kind::read;
#[doc(hidden)]
pub use learned::bits_an_item;
