/// The result of an operation of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a filter was not built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument is out of its range, or does not go with another.
    #[error("{0}")]
    InvalidSetting(String),
    /// There is too little benign data both to train a model and to calibrate it.
    #[error(
        "too few benign URLs: {items} from {sites} sites, not counting those that are listed; \
         give at least {least_items} from {least_sites} sites"
    )]
    TooFewBenign {
        /// The distinct benign items given.
        items: usize,
        /// Their registered domains.
        sites: usize,
        /// The fewest items that would work.
        least_items: usize,
        /// The fewest registered domains that would work.
        least_sites: usize,
    },

    /// The cap bounds the rate of every item, so the mean rate cannot be above it.
    #[error(
        "the cap of {cap} is below the rate of {rate}; raise the cap to {rate} or more, \
         or lower the rate to {cap} or less"
    )]
    CapBelowRate {
        /// The cap asked for.
        cap: f64,
        /// The rate asked for.
        rate: f64,
    },

    /// No filter of this size keeps to the cap.
    #[error(
        "{bytes} bytes cannot hold {items} items with a cap of {cap}; \
         allow {least_bytes} bytes or more, or raise the cap"
    )]
    BudgetTooSmall {
        /// The size asked for.
        bytes: usize,
        /// The distinct listed items.
        items: usize,
        /// The cap in force.
        cap: f64,
        /// A size that would work.
        least_bytes: usize,
    },

    /// A setting is impossible, or a file cannot be used.
    #[error(transparent)]
    Core(#[from] tamis::Error),
}

pub(crate) fn require(holds: bool, message: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::InvalidSetting(message())) }
}
