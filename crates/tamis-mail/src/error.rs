use std::io;

/// The result of an operation of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a message, a setting or a search was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// One message cannot be read. Others in its mailbox can.
    #[error("{0}")]
    Malformed(&'static str),

    /// A setting, a search word or a trapdoor is impossible. The text says what would work.
    #[error("{0}")]
    InvalidSetting(String),

    /// The index was made with another key.
    #[error("the index was made with another key")]
    WrongKey,

    /// A filter refused.
    #[error(transparent)]
    Core(#[from] tamis::Error),

    /// Reading failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

pub(crate) fn require(holds: bool, rule: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::InvalidSetting(rule.into())) }
}
