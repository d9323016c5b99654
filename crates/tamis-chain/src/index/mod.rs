//! Periodic summaries of a chain, which answer for any range of blocks.
//!
//! The blocks are the leaves of a binary tree whose nodes span 2, 4, 8... heights. Each block has a
//! filter of its addresses. Each [`Kind`] of sketch is kept at the nodes that span its period or
//! more, so a query merges at most two of a kind for each level, and reads blocks only at its ends.
//! Every node holds the hashes of what lies under it, and every block that of the one before: one
//! [head](Index::head) commits to it all, and whatever is read is checked against it.
//!
//! ```
//! use tamis_chain::index::{Builder, Index, Settings};
//! use tamis_chain::ledger::{Block, Transaction};
//!
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("chain.index");
//! let mut builder = Builder::create(&path, Settings::default())?;
//! for number in 0..100 {
//!     let payment = Transaction::new(Some("alice".parse()?), Some(format!("shop {number}").parse()?), 5);
//!     builder.push(Block::new(number, vec![payment]))?;
//! }
//! builder.finish()?;
//!
//! let summary = Index::open(&path)?.query(10..=19, 1)?;
//! assert_eq!((summary.value, summary.distinct_receivers.value), (50, 10.0));
//! assert_eq!(summary.senders_by_value[0].0.to_string(), "alice");
//! # Ok::<(), tamis_chain::Error>(())
//! ```

mod builder;
mod check;
mod filters;
mod query;
mod settings;
mod sketches;
mod store;
mod tree;

use std::fs::File;
use std::ops::RangeInclusive;
use std::path::Path;

pub use builder::Builder;
pub use filters::Candidate;
pub use query::{Ranking, Summary, Work};
pub use settings::{Kind, Settings};

use self::store::Store;
use self::tree::{Linking, Manifest};
use crate::Result;

/// An index, open for questions. It stays as it was while a [`Builder`] appends to its file.
pub struct Index {
    store: Store,
    manifest: Manifest,
}

tamis::brief_debug!(Index);

impl Index {
    /// Opens the index at `path`, and reads only its header and its roots.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::of(File::open(path)?)
    }

    fn of(file: File) -> Result<Self> {
        let (store, root) = Store::open(file)?;
        let manifest = Manifest::read(&store, &root)?;
        Ok(Self { store, manifest })
    }

    /// The hash that commits to every block and summary. Equal settings, seed and blocks give an
    /// equal head, however the blocks were split among appends.
    pub fn head(&self) -> [u8; 32] {
        self.manifest.hash()
    }

    /// The lowest and highest heights, unless it is empty.
    pub fn range(&self) -> Option<RangeInclusive<u64>> {
        Some(self.manifest.peaks.first()?.first..=self.manifest.peaks.last()?.last)
    }

    /// The blocks that it holds.
    pub fn blocks(&self) -> u64 {
        self.manifest.peaks.iter().fold(0, |sum, peak| sum.saturating_add(peak.blocks))
    }

    /// The transactions that it holds.
    pub fn transactions(&self) -> u64 {
        self.manifest.peaks.iter().fold(0, |sum, peak| sum.saturating_add(peak.transactions))
    }

    /// The length of its file.
    pub fn size_in_bytes(&self) -> u64 {
        self.store.len()
    }

    /// The settings that it was made with, its seed among them.
    pub fn settings(&self) -> Result<Settings> {
        Ok(Settings { shape: self.manifest.shape.clone(), universe: self.universe()? })
    }
}
