//! A table from a stream: its start, its lines and its rows.

use std::io::{self, BufRead, BufReader, Chain, Cursor, Read};

use memchr::{memchr, memchr_iter, memchr2, memrchr2};

use super::{Error, Layout, Parser, Row};
use crate::Stream;

/// Enough of a table to tell its layout.
const SAMPLE_BYTES: usize = 256 << 10;
const BUFFER_BYTES: usize = 64 << 10;

/// A stream whose first 256 KiB have been read, and will be read again.
pub struct Start<R> {
    head: Vec<u8>,
    rest: R,
}

impl<R> std::fmt::Debug for Start<R> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Start").finish_non_exhaustive()
    }
}

impl<R: Read> Start<R> {
    /// Reads the start of `text`.
    pub fn read(mut text: R) -> io::Result<Self> {
        let mut head = Vec::new();
        text.by_ref().take(SAMPLE_BYTES as u64).read_to_end(&mut head)?;
        Ok(Self { head, rest: text })
    }

    /// The lines that have been read whole, or the start of the first.
    pub fn sample(&self) -> &[u8] {
        let last_ending = memrchr2(b'\n', b'\r', &self.head).filter(|_| self.head.len() == SAMPLE_BYTES);
        &self.head[..last_ending.map_or(self.head.len(), |at| at + 1)]
    }

    /// The whole stream again.
    pub(crate) fn into_stream(self) -> Chain<Cursor<Vec<u8>>, R> {
        Cursor::new(self.head).chain(self.rest)
    }

    /// The whole stream again, with LF for each CR that ends a line.
    pub(crate) fn into_lines(self) -> Stream
    where
        R: Send + 'static,
    {
        match ends_lines_with_return(self.sample()) {
            true => Box::new(LineFeeds { text: self.into_stream(), follows_return: false }),
            false => Box::new(self.into_stream()),
        }
    }

    /// The rows of the whole stream.
    pub fn rows(self, layout: Layout) -> Reader<R> {
        Reader {
            ends_at_return: ends_lines_with_return(self.sample()),
            text: BufReader::with_capacity(BUFFER_BYTES, self.into_stream()),
            parser: Parser::new(layout),
            unfinished: Vec::new(),
            lines: 0,
            follows_return: false,
        }
    }
}

/// Text with LF in the place of CR and of CRLF.
struct LineFeeds<R> {
    text: R,
    follows_return: bool,
}

impl<R: Read> Read for LineFeeds<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        loop {
            let (count, mut kept) = (self.text.read(into)?, 0);
            for at in 0..count {
                let byte = into[at];
                into[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += usize::from(!(self.follows_return && byte == b'\n'));
                self.follows_return = byte == b'\r';
            }
            if kept > 0 || count == 0 {
                return Ok(kept);
            }
        }
    }
}

/// Whether CR alone ends most lines. Elsewhere it is text, so that a log's field cannot forge a row.
fn ends_lines_with_return(sample: &[u8]) -> bool {
    let bare = memchr_iter(b'\r', sample).filter(|&at| sample.get(at + 1) != Some(&b'\n'));
    bare.count() > memchr_iter(b'\n', sample).count()
}

fn find_ending(text: &[u8], ends_at_return: bool) -> Option<usize> {
    if ends_at_return { memchr2(b'\n', b'\r', text) } else { memchr(b'\n', text) }
}

/// The lines of a [sample](Start::sample), with the numbers that a [`Reader`] gives them.
pub fn sample_lines(mut sample: &[u8]) -> impl Iterator<Item = (u64, &[u8])> {
    let ends_at_return = ends_lines_with_return(sample);
    (1..).map_while(move |number| {
        let rest = Some(sample).filter(|rest| !rest.is_empty())?;
        let (line, ending) = rest.split_at(find_ending(rest, ends_at_return).unwrap_or(rest.len()));
        sample = ending.strip_prefix(b"\r\n").or(ending.get(1..)).unwrap_or_default();
        Some((number, without_return(line)))
    })
}

fn without_return(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r").unwrap_or(line)
}

/// The rows of a stream, from [`Start::rows`]. It holds one row at a time.
pub struct Reader<R> {
    text: BufReader<Chain<Cursor<Vec<u8>>, R>>,
    parser: Parser,
    /// The start of a line whose end has not arrived.
    unfinished: Vec<u8>,
    lines: u64,
    ends_at_return: bool,
    follows_return: bool,
}

impl<R> std::fmt::Debug for Reader<R> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Reader")
            .field("lines", &self.lines)
            .field("ends_at_return", &self.ends_at_return)
            .field("follows_return", &self.follows_return)
            .finish_non_exhaustive()
    }
}

impl<R: Read> Reader<R> {
    /// The next row, or `None` at the end. Do not go on after an error.
    pub fn next_row(&mut self) -> Result<Option<Row<'_>>, Error> {
        loop {
            let text = match self.text.fill_buf() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                text => text?,
            };
            if std::mem::take(&mut self.follows_return) && text.starts_with(b"\n") {
                self.text.consume(1);
                continue;
            }
            if text.is_empty() && self.unfinished.is_empty() {
                return self.parser.finish().map(|()| None);
            }
            let (mut line, ending) =
                text.split_at(find_ending(text, self.ends_at_return).unwrap_or(text.len()));
            let (used, is_whole) = (line.len() + ending.len().min(1), !ending.is_empty() || text.is_empty());
            self.follows_return = ending.starts_with(b"\r");
            if !is_whole || !self.unfinished.is_empty() {
                self.unfinished.extend_from_slice(line);
                line = &self.unfinished;
            }
            if line.len() > self.parser.longest_row() {
                return Err(Error::TooLong { line: self.lines + 1, limit: self.parser.longest_row() });
            }
            let mut has_row = false;
            if is_whole {
                self.lines += 1;
                has_row = self.parser.completes_row(self.lines, without_return(line))?;
                self.unfinished.clear();
            }
            self.text.consume(used);
            if has_row {
                return Ok(Some(self.parser.row()));
            }
        }
    }
}
