//! What is no binary format: a JSON array, mail, or lines.

use std::io::{self, Read};

use super::embedded::Embedded;
use super::{Reader, json};
use crate::lines::BLOCK_SIZE;
use crate::mail::Start;
use crate::peek::{HEAD, Peeker};
use crate::text::decoded;
use crate::{Chunks, mail};

/// How far headers, or the first line of JSON, are followed to tell what a file is.
pub(super) const LONG_HEAD: usize = 256 << 10;

pub(super) fn read(reader: &mut Reader<'_>, mut bytes: Peeker<impl Read>) -> io::Result<()> {
    let is_live = reader.place.is_live;
    // Most files need no more buffers, which would cost a small one more than its scan.
    let head = bytes.peek(|_| true);
    if !is_live && head.is_ascii() && !needs_long_head(head) && matches!(Layout::of(head), Layout::Lines) {
        return read_plain(reader, &mut bytes);
    }
    // A first line of a pipe is scanned at once, unless it may open an array or mail.
    let suffices = |head: &[u8]| {
        is_live
            && head.contains(&b'\n')
            && json::opening(head) != json::Opening::Unknown
            && mail::start(head) != Start::LikeMail
    };
    let mut text = Peeker::new(decoded(bytes));
    let head = text.peek(suffices);
    if needs_long_head(head) {
        let mut text = Peeker::with_capacity(LONG_HEAD, text);
        text.peek(suffices);
        return read_by_head(reader, text);
    }
    read_by_head(reader, text)
}

pub(super) fn needs_long_head(head: &[u8]) -> bool {
    head.len() == HEAD
        && (json::is_array(head) || matches!(mail::start(head), Start::LikeMail | Start::Headers))
}

pub(super) enum Layout {
    Array,
    Mail,
    MailWithBareReturns,
    Lines,
    LinesWithBareReturns,
    Binary { is_program: bool },
}

impl Layout {
    pub(super) fn of(head: &[u8]) -> Self {
        let with_newlines = || head.iter().copied().map(as_newline).collect::<Vec<_>>();
        if json::is_array(head) {
            Self::Array
        } else if mail::start(head) == Start::Mail {
            Self::Mail
        } else if memchr::memchr(b'\n', head).is_none() && mail::start(&with_newlines()) == Start::Mail {
            Self::MailWithBareReturns
        } else if crate::refuse_bare_returns(head).is_err() && !head.contains(&0) {
            Self::LinesWithBareReturns
        } else if (head.is_ascii() || str::from_utf8(head).is_ok()) && memchr::memchr(0, head).is_none() {
            Self::Lines
        } else {
            Self::Binary { is_program: head.starts_with(b"MZ") || head.starts_with(b"\x7fELF") }
        }
    }
}

fn read_by_head(reader: &mut Reader<'_>, mut text: Peeker<impl Read>) -> io::Result<()> {
    match Layout::of(text.peek(|_| true)) {
        Layout::Array => json::read(reader, &mut text),
        Layout::Mail => read_mail(reader, &mut text),
        Layout::MailWithBareReturns => read_mail(reader, &mut Peeker::new(BareReturns(text))),
        Layout::Lines => read_plain(reader, &mut text),
        Layout::LinesWithBareReturns => read_plain(reader, &mut UntilNewline { text, has_newline: false }),
        Layout::Binary { is_program } => {
            let mut bytes = Embedded::new(text, is_program);
            read_plain(reader, &mut bytes)?;
            bytes.check()
        }
    }
}

/// Mail whose lines end in CR alone, as on old Macs.
struct BareReturns<R>(R);

impl<R: Read> Read for BareReturns<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.0
            .read(into)
            .inspect(|&count| into[..count].iter_mut().for_each(|byte| *byte = as_newline(*byte)))
    }
}

/// Lines that end in CR alone. An LF shows that they do not, and a field's CR must then not cut its line.
struct UntilNewline<R> {
    text: R,
    has_newline: bool,
}

impl<R: Read> Read for UntilNewline<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.text.read(into)?;
        if !self.has_newline {
            let newline = memchr::memchr(b'\n', &into[..count]);
            self.has_newline = newline.is_some();
            // The CR of a CRLF stays.
            let end = newline.map_or(count, |newline| newline.saturating_sub(1));
            into[..end].iter_mut().for_each(|byte| *byte = as_newline(*byte));
        }
        Ok(count)
    }
}

fn as_newline(byte: u8) -> u8 {
    if byte == b'\r' { b'\n' } else { byte }
}

#[cfg(feature = "evidence")]
use super::mail::read as read_mail;

#[cfg(not(feature = "evidence"))]
fn read_mail(reader: &mut Reader<'_>, text: &mut dyn Read) -> io::Result<()> {
    reader.read_closed(crate::format::Closed { what: "mail", advice: super::reader::WITH_EVIDENCE }, text)
}

/// Hands over the lines of `text` as they are, with no copy but that of the read.
pub(super) fn read_plain(reader: &mut Reader<'_>, text: &mut dyn Read) -> io::Result<()> {
    reader.flush();
    if reader.options().gives_bytes {
        return read_bytes(reader, text);
    }
    let (mut chunks, counts_lines) = (Chunks::new(text).cutting_at_zeros(), reader.options().counts_lines);
    while let Some(lines) = chunks.next(reader.receiver.buffer())? {
        let count = || memchr::memchr_iter(b'\n', lines).count() as u64 + u64::from(!lines.ends_with(b"\n"));
        let (count, length) = (if counts_lines { count() } else { 0 }, lines.len());
        reader.hand_over(count, length);
        reader.check_wanted()?;
    }
    Ok(())
}

fn read_bytes(reader: &mut Reader<'_>, bytes: &mut dyn Read) -> io::Result<()> {
    loop {
        let buffer = reader.receiver.buffer();
        buffer.resize(BLOCK_SIZE, 0);
        match bytes.read(buffer) {
            Ok(0) => return Ok(()),
            Ok(length) => reader.hand_over(0, length),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
        reader.check_wanted()?;
    }
}
