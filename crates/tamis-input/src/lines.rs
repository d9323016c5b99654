//! Text as runs of whole lines.

use std::io::{self, Read};
use std::path::Path;

use crate::{Error, Progress, Result, Stream, name, open_text_bounded};

/// The longest line that any command takes.
pub const LONGEST_LINE: usize = 1 << 30;

/// Small enough to be scanned while it is still in the second-level cache.
pub(crate) const BLOCK_SIZE: usize = 128 << 10;
const LONG_LINE: usize = 1 << 20;

/// Gives `visit` the lines of `path` without their endings, in batches as they arrive: a slow
/// pipe gives small batches at once, and a file gives large ones. It is [bounded](open_text_bounded).
pub fn for_each_batch_of_lines<E: From<Error>>(
    path: &Path,
    progress: &Progress,
    mut visit: impl FnMut(&[&[u8]]) -> Result<(), E>,
) -> Result<(), E> {
    let named = |cause| Error::new(name(path), cause);
    let (mut reader, mut buffer) =
        (Chunks::new(open_text_bounded(path, progress).map_err(named)?), Vec::new());
    while let Some(chunk) = reader.next(&mut buffer).map_err(named)? {
        visit(&lines(chunk).collect::<Vec<_>>())?;
    }
    Ok(())
}

/// The lines of `text`, without LF or CRLF.
pub fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let unfinished = (!text.is_empty() && !text.ends_with(b"\n")).then_some(text.len());
    let mut start = 0;
    memchr::memchr_iter(b'\n', text).chain(unfinished).map(move |end| {
        let line = &text[std::mem::replace(&mut start, end + 1)..end];
        line.strip_suffix(b"\r").unwrap_or(line)
    })
}

/// Cuts a stream into runs of whole lines, without waiting for more than one.
pub struct Chunks<R = Stream> {
    stream: R,
    cuts_at_zeros: bool,
    /// The start of a line whose end has not arrived.
    unfinished: Vec<u8>,
    /// Set when the stream has ended, to the error that ended it if that is still to be told.
    end: Option<io::Result<()>>,
}

impl<R> std::fmt::Debug for Chunks<R> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Chunks").field("cuts_at_zeros", &self.cuts_at_zeros).finish_non_exhaustive()
    }
}

impl<R: Read> Chunks<R> {
    /// Reads nothing yet.
    pub fn new(stream: R) -> Self {
        Self { stream, cuts_at_zeros: false, unfinished: Vec::new(), end: None }
    }

    /// Also ends a line of over 1 MiB at a run of zeros, which no text spans, so that a binary file of
    /// any size takes little memory.
    pub fn cutting_at_zeros(self) -> Self {
        Self { cuts_at_zeros: true, ..self }
    }

    /// The next lines, read into `buffer`. Only the stream's last line may lack its newline. What
    /// came before a read error is given first, and the error on the next call.
    pub fn next<'a>(&mut self, buffer: &'a mut Vec<u8>) -> io::Result<Option<&'a [u8]>> {
        if buffer.len() > 2 * LONG_LINE {
            *buffer = Vec::new();
        }
        let mut filled = self.unfinished.len();
        buffer.resize(buffer.len().max(filled), 0);
        buffer[..filled].copy_from_slice(&self.unfinished);
        self.unfinished.clear();

        while self.end.is_none() {
            if filled > LONGEST_LINE {
                self.end = Some(Ok(()));
                return Err(io::Error::other("a line is longer than the limit of 1 GiB"));
            }
            if buffer.capacity() < filled + BLOCK_SIZE {
                let room = (2 * filled).min(LONGEST_LINE) + BLOCK_SIZE;
                if buffer.try_reserve_exact(room - buffer.len()).is_err() {
                    self.end = Some(Ok(()));
                    return Err(io::Error::other("a line is longer than the memory that can be allocated"));
                }
            }
            buffer.resize(buffer.len().max(filled + BLOCK_SIZE), 0);
            match self.stream.read(&mut buffer[filled..filled + BLOCK_SIZE]) {
                Ok(0) => self.end = Some(Ok(())),
                Ok(count) => {
                    let fresh = filled..filled + count;
                    let may_cut = self.cuts_at_zeros && filled > LONG_LINE;
                    let zeros = || may_cut.then(|| memchr::memmem::rfind(&buffer[fresh.clone()], &[0; 4]))?;
                    if let Some(last) = memchr::memrchr(b'\n', &buffer[fresh.clone()]).or_else(zeros) {
                        let end = filled + last + 1;
                        self.unfinished.extend_from_slice(&buffer[end..fresh.end]);
                        return Ok(Some(&buffer[..end]));
                    }
                    filled = fresh.end;
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => self.end = Some(Err(error)),
            }
        }
        if filled > 0 {
            return Ok(Some(&buffer[..filled]));
        }
        self.end.replace(Ok(())).transpose().map(|_| None)
    }
}

/// An input whose lines end in CR would otherwise be taken, silently, for one long line.
pub fn refuse_bare_returns(start: &[u8]) -> io::Result<()> {
    if memchr::memchr(b'\n', start).is_none() && start.trim_ascii().contains(&b'\r') {
        return Err(io::Error::other("its lines end in CR alone; convert them with `tr '\\r' '\\n'`"));
    }
    Ok(())
}
