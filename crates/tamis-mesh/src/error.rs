/// The result of setting up a scheme, or of making a packet.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a scheme could not be set up, or a packet made. A refused call changes nothing.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting or an argument is impossible. The text says what would work.
    #[error("{0}")]
    InvalidSetting(String),

    /// The payload is longer than [`LONGEST_PAYLOAD`](crate::LONGEST_PAYLOAD).
    #[error("a payload has at most {most} bytes, not {0}; split it", most = crate::LONGEST_PAYLOAD)]
    PayloadTooLong(usize),

    /// There are more items than the settings have room for.
    #[error("there is room for {0} items and no more; set a larger capacity")]
    Full(usize),

    /// One of the core's filters could not be made.
    #[error(transparent)]
    Core(#[from] tamis::Error),
}

/// Why a packet was turned away. On a hostile network this is routine, so it allocates nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Reject {
    /// The bytes are not a packet of the expected kind and shape.
    #[error("the packet is cut short, too long or of another kind")]
    Malformed,
    /// Its filter holds more than an honest sender's can.
    #[error("the packet's filter is overfull")]
    Overfull,
    /// A MAC or a signature is wrong.
    #[error("the packet is forged or altered")]
    Forged,
    /// The sender, or the packet, is not among those expected.
    #[error("the packet is not among those expected")]
    Unknown,
    /// It was accepted before.
    #[error("the packet was seen before")]
    Replayed,
    /// It came back to a router that has forwarded it.
    #[error("the packet is in a forwarding loop")]
    Looped,
    /// It is too old or dated in the future, or what vouches for it has expired.
    #[error("the packet is out of date")]
    Untimely,
    /// The memory or the work set aside for such packets is used up.
    #[error("there is no room or time left for the packet")]
    Busy,
}

pub(crate) fn require(holds: bool, message: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::InvalidSetting(message.into())) }
}

pub(crate) fn require_room(items: usize, capacity: usize) -> Result<()> {
    if items <= capacity { Ok(()) } else { Err(Error::Full(capacity)) }
}

pub(crate) fn check(holds: bool, otherwise: Reject) -> Result<(), Reject> {
    if holds { Ok(()) } else { Err(otherwise) }
}
