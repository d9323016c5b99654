//! Lines as items, a block at a time.

use std::io;
use std::ops::Range;

use crate::table::Start;
use crate::{Chunks, Stream, lines};

/// Reads lines into buffers that the caller owns, so that it can hand them to another thread.
pub struct WholeLines {
    chunks: Chunks,
    /// The text, until its start has shown how its lines end.
    unread: Option<Stream>,
}

impl std::fmt::Debug for WholeLines {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("WholeLines").finish_non_exhaustive()
    }
}

impl WholeLines {
    /// Reads nothing yet.
    pub fn new(text: Stream) -> Self {
        Self { chunks: Chunks::new(Box::new(io::empty())), unread: Some(text) }
    }

    /// Reads the next lines into `buffer`, and adds to `places` where each lies without its ending.
    /// Returns `false` at the end.
    pub fn fill(&mut self, buffer: &mut Vec<u8>, places: &mut Vec<Range<u32>>) -> io::Result<bool> {
        if let Some(text) = self.unread.take() {
            self.chunks = Chunks::new(Start::read(text)?.into_lines());
        }
        let Some(chunk) = self.chunks.next(buffer)? else { return Ok(false) };
        // A line has at most 1 GiB, so 32 bits do.
        let offset = |place: *const u8| (place.addr() - chunk.as_ptr().addr()) as u32;
        places
            .extend(lines(chunk).map(<[u8]>::as_ptr_range).map(|line| offset(line.start)..offset(line.end)));
        Ok(true)
    }
}
