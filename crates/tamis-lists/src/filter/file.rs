//! Opening and saving a filter's file.

use std::fs::File;
use std::io;
use std::path::Path;

use tamis::Error;
use tamis::file::{Container, replace};

use super::any::{AnyFilter, boxed};
use super::dcso::DcsoFile;
use super::kind::{self, Kind};
use crate::{Trust, TrustError};

/// Why a filter could not be opened or made. The caller names the file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FilterError {
    /// The file is in neither format.
    #[error("not a Tamis file or a DCSO filter")]
    NotFilter,
    /// A file's kind, or a name, is not that of a filter.
    #[error("`{0}` is not a kind of filter")]
    OtherKind(String),
    /// The kind is built once.
    #[error("{0} filters cannot add")]
    CannotAdd(Kind),
    /// It has more items than it can hold at its rate.
    #[error("the filter is over its capacity of {capacity} items, with a false-positive rate of {rate:?}")]
    #[non_exhaustive]
    OverCapacity {
        /// The items that it was made for.
        capacity: u64,
        /// Its rate with all that it was given.
        rate: f64,
    },
    /// Items alone do not make a learned filter.
    #[error("a learned filter needs harmless samples too; build it with tamis_learn::Builder")]
    NeedsTraining,
    /// No trusted key is shown to have signed the file.
    #[error(transparent)]
    Untrusted(#[from] TrustError),
    /// The file is damaged, or the filter refused.
    #[error(transparent)]
    Core(#[from] Error),
}

/// A file of Tamis's own or of DCSO's.
pub enum Opened {
    /// Any structure of Tamis's, a filter or not.
    Tamis(Container),
    /// A DCSO filter, and the length of its file.
    Dcso(Box<dyn AnyFilter>, u64),
}

tamis::brief_debug!(Opened);

impl Opened {
    /// Opens `path`, or if its bytes have been `verified`, those.
    pub fn new(path: &Path, verified: Option<Vec<u8>>) -> tamis::Result<Self> {
        match verified {
            Some(bytes) if Container::has_magic(&bytes) => Container::from_vec(bytes).map(Self::Tamis),
            Some(bytes) => Self::dcso(&bytes[..], bytes.len() as u64),
            None => match Container::open(path) {
                Err(Error::NotTamis) if path.is_file() => {
                    Self::dcso(File::open(path)?, path.metadata()?.len())
                }
                container => container.map(Self::Tamis),
            },
        }
    }

    fn dcso(stored: impl io::Read, length: u64) -> tamis::Result<Self> {
        Ok(Self::Dcso(boxed(DcsoFile::read(stored, length)?), length))
    }
}

/// The filter at `path`. To change it, first take a [`tamis::file::Lock`], and keep that until it is saved.
pub fn open(path: &Path, trust: &Trust) -> Result<Box<dyn AnyFilter>, FilterError> {
    filter_in(Opened::new(path, trust.read(path)?.map(|signed| signed.bytes)))
}

pub(super) fn filter_in(opened: tamis::Result<Opened>) -> Result<Box<dyn AnyFilter>, FilterError> {
    match opened {
        Ok(Opened::Tamis(file)) => {
            kind::read(&file)?.ok_or_else(|| FilterError::OtherKind(file.kind().into()))
        }
        Ok(Opened::Dcso(filter, _)) => Ok(filter),
        Err(Error::NotTamis) => Err(FilterError::NotFilter),
        Err(error) => Err(error.into()),
    }
}

/// Saves a filter. A new file is for its owner alone, if it holds a seed.
pub fn save(path: &Path, filter: &dyn AnyFilter) -> io::Result<()> {
    replace(path, if filter.is_secret() { 0o600 } else { 0o666 }, |output| filter.write(output))
}
