//! Reading a whole capture into something that takes frames.

use std::io::Read;

use super::Reader;
use crate::packet::Skipped;
use crate::{Error, Frame, LinkType, Packet, Result};

/// What takes frames. A closure will do.
pub trait Sink {
    /// Why it wants no more.
    type Error;

    /// Takes the next frame.
    fn frame(&mut self, frame: &Frame<'_>) -> Result<(), Self::Error>;

    /// Called before a read that may have to wait: the time to pass results on.
    fn pause(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }
}

impl<E, F: FnMut(&Frame<'_>) -> Result<(), E>> Sink for F {
    type Error = E;

    fn frame(&mut self, frame: &Frame<'_>) -> Result<(), E> {
        self(frame)
    }
}

/// Gives `sink` every frame of `capture` that can be read. The outer error is the sink's, and the
/// inner one the capture's: it is cut, damaged, or of a link type that is not decoded.
pub fn read_into<S: Sink>(capture: impl Read, sink: &mut S) -> Result<Result<()>, S::Error> {
    let (mut reader, mut link_types, mut is_ready) = (Reader::new(capture), LinkTypes::default(), false);
    loop {
        match if is_ready { reader.next_ready_frame() } else { reader.next_frame() } {
            Ok(Some(frame)) => {
                link_types.note(&frame);
                sink.frame(&frame)?;
                is_ready = true;
            }
            Ok(None) if is_ready => {
                sink.pause()?;
                is_ready = false;
            }
            Ok(None) => return Ok(link_types.check()),
            Err(error) => return sink.pause().map(|()| Err(error)),
        }
    }
}

/// Notices frames that may hold IP under a header that is not decoded.
#[derive(Debug, Default)]
struct LinkTypes {
    last: Option<LinkType>,
    first_unknown: Option<LinkType>,
}

impl LinkTypes {
    /// Bluetooth HCI, USB, CAN, D-Bus and netlink, which are not networks of IP.
    const WITHOUT_IP: [u16; 8] = [187, 201, 189, 220, 249, 227, 231, 253];

    /// To be called with each frame.
    #[inline(always)]
    fn note(&mut self, frame: &Frame<'_>) {
        if self.last.replace(frame.link_type) != Some(frame.link_type) {
            self.note_first(*frame);
        }
    }

    #[cold]
    fn note_first(&mut self, frame: Frame<'_>) {
        if matches!(Packet::decode(&frame), Err(Skipped::UnknownLinkType))
            && !Self::WITHOUT_IP.contains(&frame.link_type.0)
        {
            self.first_unknown.get_or_insert(frame.link_type);
        }
    }

    /// Fails if there was such a frame.
    fn check(&self) -> Result<()> {
        self.first_unknown.map_or(Ok(()), |link_type| Err(Error::UnknownLinkType(link_type)))
    }
}
