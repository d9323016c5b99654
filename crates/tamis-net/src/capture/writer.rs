use std::io::Write;

use crate::{Error, Frame, LinkType, Result};

const NANOSECOND_MAGIC: u32 = 0xa1b2_3c4d;
/// Major version 2, then minor version 4.
const VERSION: u32 = 4 << 16 | 2;
const SNAP_LENGTH: u32 = 256 << 10;

/// Writes frames as pcap with times in nanoseconds. The first frame sets the link type.
pub struct Writer<W> {
    output: W,
    link_type: Option<LinkType>,
}

tamis::brief_debug!([W] Writer<W>: link_type);

impl<W: Write> Writer<W> {
    /// A writer to `output`, which should be buffered.
    pub fn new(output: W) -> Self {
        Self { output, link_type: None }
    }

    /// Appends `frame`.
    pub fn write(&mut self, frame: &Frame<'_>) -> Result<()> {
        let link_type = self.start(frame.link_type)?;
        if link_type != frame.link_type {
            return Err(Error::MixedLinkTypes(link_type, frame.link_type));
        }
        let seconds = frame.time.as_secs().try_into().unwrap_or(u32::MAX);
        self.write_words([seconds, frame.time.subsec_nanos(), frame.bytes.len() as u32, frame.length])?;
        Ok(self.output.write_all(frame.bytes)?)
    }

    /// Passes on what has been written.
    pub fn flush(&mut self) -> Result<()> {
        Ok(self.output.flush()?)
    }

    /// Completes the capture, even one with no frame, and flushes the output.
    pub fn finish(mut self) -> Result<W> {
        self.start(LinkType::ETHERNET)?;
        self.output.flush()?;
        Ok(self.output)
    }

    /// Writes the header if that is still to do, and returns the file's link type.
    fn start(&mut self, link_type: LinkType) -> Result<LinkType> {
        if self.link_type.is_none() {
            self.write_words([NANOSECOND_MAGIC, VERSION, 0, 0, SNAP_LENGTH, link_type.0.into()])?;
        }
        Ok(*self.link_type.get_or_insert(link_type))
    }

    fn write_words<const N: usize>(&mut self, words: [u32; N]) -> std::io::Result<()> {
        self.output.write_all(words.map(u32::to_le_bytes).as_flattened())
    }
}
