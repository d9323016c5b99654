use std::io::{ErrorKind, Read};

use super::format::{Format, LONGEST_RECORD, Located, Stop};
use crate::{Direction, Error, Frame, Result};

/// Small enough to be decoded while it is still in the second-level cache.
const READ_SIZE: usize = 128 << 10;

/// Reads frames from pcap or pcapng, whichever the input is.
///
/// It never waits for more input than the next frame needs, so it can follow a pipe. Every whole
/// frame before a cut or damage is given before the error. A record may be up to 4 MiB.
pub struct Reader<R> {
    input: R,
    buffer: Vec<u8>,
    /// The bytes from `start` to `end` are read and not yet parsed.
    start: usize,
    end: usize,
    format: Format,
    frames: u64,
}

tamis::brief_debug!([R] Reader<R>: start, end, frames);

impl<R: Read> Reader<R> {
    /// A reader of `input`, which needs no buffer of its own.
    pub fn new(input: R) -> Self {
        Self { input, buffer: Vec::new(), start: 0, end: 0, format: Format::Unknown, frames: 0 }
    }

    /// The next frame, or `None` at the end.
    #[inline(always)]
    pub fn next_frame(&mut self) -> Result<Option<Frame<'_>>> {
        loop {
            if let Some(located) = self.locate()? {
                return Ok(Some(self.frame(located)));
            }
            if !self.fill()? {
                return Ok(None);
            }
        }
    }

    /// The next frame if it has already been read. After `None`, [`Self::next_frame`] may have to
    /// wait, so this is the time to flush results.
    #[inline(always)]
    pub(crate) fn next_ready_frame(&mut self) -> Result<Option<Frame<'_>>> {
        Ok(self.locate()?.map(|located| self.frame(located)))
    }

    #[inline(always)]
    fn frame(&self, Located { time, link_type, bytes, length }: Located) -> Frame<'_> {
        Frame { time, link_type, bytes: &self.buffer[bytes], length, direction: Direction::Unknown }
    }

    #[inline(always)]
    fn locate(&mut self) -> Result<Option<Located>> {
        loop {
            let start = self.start;
            match self.format.parse(&self.buffer[start..self.end]) {
                Ok((length, frame)) => {
                    self.start += length;
                    if let Some(mut frame) = frame {
                        frame.bytes = start + frame.bytes.start..start + frame.bytes.end;
                        self.frames += 1;
                        return Ok(Some(frame));
                    }
                }
                Err(Stop::Incomplete) => return Ok(None),
                Err(Stop::NotCapture) => return Err(Error::NotCapture),
                Err(Stop::Damaged(cause)) => return Err(Error::Damaged { frames: self.frames, cause }),
            }
        }
    }

    /// Reads once, and says whether there was more.
    fn fill(&mut self) -> Result<bool> {
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        let frames = self.frames;
        if self.end > LONGEST_RECORD {
            return Err(Error::Damaged { frames, cause: "a packet is longer than the limit of 4 MiB" });
        }
        self.buffer.resize(self.buffer.len().max(self.end + READ_SIZE), 0);
        loop {
            return match self.input.read(&mut self.buffer[self.end..self.end + READ_SIZE]) {
                Ok(0) if self.end == 0 && matches!(self.format, Format::Unknown) => Err(Error::NotCapture),
                Ok(0) if self.end > 0 => Err(Error::Cut { frames }),
                Ok(count) => {
                    self.end += count;
                    Ok(count > 0)
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                // This is how a decompressor reports a cut.
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => Err(Error::Cut { frames }),
                Err(error) => Err(error.into()),
            };
        }
    }
}
