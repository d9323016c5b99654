use std::fmt::Display;

use super::verify::Fault;

/// Why something of Bitcoin's could not be read, built or believed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The reader failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The bytes are not an encoding of what was expected.
    #[error("{0}")]
    Malformed(String),
    /// A proof or a message is well formed, and false.
    #[error("{0}")]
    Invalid(&'static str),
    /// A block's transactions are not those that its header names.
    #[error(transparent)]
    Block(Fault),
    /// Two nodes could not reconcile their transactions.
    #[error(transparent)]
    Protocol(#[from] tamis::sync::ProtocolError),
    /// A sketch could not be made or compared.
    #[error(transparent)]
    Sketch(#[from] tamis::Error),
    /// An argument is out of its range, or does not go with another.
    #[error("{0}")]
    InvalidSetting(String),
}

/// A result with Bitcoin's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(super) fn malformed(reason: impl Display) -> Self {
        Self::Malformed(reason.to_string())
    }

    /// Says where the bytes are malformed.
    pub(super) fn at(self, place: impl Display) -> Self {
        match self {
            Self::Malformed(reason) => Self::Malformed(format!("{place}: {reason}")),
            other => other,
        }
    }
}

pub(super) fn well_formed(holds: bool, otherwise: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::malformed(otherwise)) }
}

pub(super) fn require(holds: bool, otherwise: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Invalid(otherwise)) }
}
