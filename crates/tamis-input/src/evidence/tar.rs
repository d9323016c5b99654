//! Tar archives, read as they stream.

use std::cell::Cell;
use std::io::{self, BufRead, Read};

use tar::{Archive, Entry};

use super::Reader;
use super::members::Members;
use super::reader::damaged;
use crate::format::{TAR_BLOCK, is_tar_header};
use crate::peek::Peeker;
use crate::to_text;

/// The crate holds a long name or a list of attributes in memory, whatever length it claims.
const LONGEST_HEADERS: u64 = 16 << 20;

pub(super) fn read(reader: &mut Reader<'_>, stream: &mut dyn BufRead) -> io::Result<()> {
    reader.descend()?;
    let (mut stream, mut members) = (Peeker::new(stream), Members::default());
    let outcome = read_archives(reader, &mut stream, &mut members);
    members.finish(reader);
    outcome
}

/// The crate stops at the first end mark or damaged header, and more members may follow either.
fn read_archives(
    reader: &mut Reader<'_>,
    stream: &mut Peeker<impl Read>,
    members: &mut Members,
) -> io::Result<()> {
    loop {
        let meter = Meter::default();
        let outcome = read_members(reader, Archive::new(Metered { stream, meter: &meter }), &meter, members);
        match outcome {
            Err(cause) if meter.has_ended.get() => return Err(cause),
            Err(cause) => reader.fault(damaged("a member's header is damaged", cause)),
            Ok(()) if meter.has_ended.get() => {
                return Err(io::Error::other("the tar is cut: it has no end mark"));
            }
            Ok(()) => {}
        }
        while let length @ 1.. =
            Some(next_block(stream)).filter(|block| is_zeros(block)).map_or(0, <[u8]>::len)
        {
            stream.consume(length);
        }
        if !stream.fill_buf()?.is_empty() && !is_tar_header(next_block(stream)) {
            // It may be a member that has lost its header.
            let mut stray = UpToHeader { stream, left_in_block: 0 };
            reader.pay_for_member()?;
            reader.read_member("(no name)", &mut stray);
            io::copy(&mut stray, &mut io::sink())?;
        }
        if stream.fill_buf()?.is_empty() {
            return Ok(());
        }
        reader.check_wanted()?;
    }
}

fn is_zeros(block: &[u8]) -> bool {
    block.iter().all(|&byte| byte == 0)
}

fn read_members(
    reader: &mut Reader<'_>,
    mut archive: Archive<impl Read>,
    meter: &Meter,
    members: &mut Members,
) -> io::Result<()> {
    let mut entries = archive.entries()?;
    while let Some(entry) = meter.reading_headers(|| entries.next()) {
        let mut entry = Whole { left: entry.as_ref().map_or(0, Entry::size), entry: entry? };
        let (kind, name) =
            (entry.entry.header().entry_type(), to_text(&entry.entry.path_bytes()).into_owned());
        reader.pay_for_member().inspect_err(|_| meter.has_ended.set(true))?;
        reader.date_member(entry.entry.header().mtime().ok().and_then(|seconds| seconds.try_into().ok()));
        if kind.is_gnu_sparse() {
            // Its holes are not stored, so passing over them is left to the crate.
            members.read(reader, &name, &mut reader.place.allowance.spending(&mut entry));
            meter.may_skip.set(entry.left > 0);
            continue;
        }
        if kind.is_file() || (entry.left > 0 && !kind.is_pax_global_extensions()) {
            members.read(reader, &name, &mut entry);
        }
        reader.check_wanted().inspect_err(|_| meter.has_ended.set(true))?;
        io::copy(&mut entry, &mut io::sink())?;
    }
    Ok(())
}

fn next_block(stream: &mut Peeker<impl Read>) -> &[u8] {
    let held = stream.peek(|held| held.len() >= TAR_BLOCK);
    &held[..held.len().min(TAR_BLOCK)]
}

/// A member, whose early end the crate would pass over.
struct Whole<R> {
    entry: R,
    left: u64,
}

impl<R: Read> Read for Whole<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.entry.read(into)?;
        if count == 0 && self.left > 0 && !into.is_empty() {
            return Err(io::Error::other("the tar is cut"));
        }
        self.left = self.left.saturating_sub(count as u64);
        Ok(count)
    }
}

/// What the crate does with the stream that it owns.
#[derive(Default)]
struct Meter {
    /// What it may still read, while it reads headers.
    left: Cell<Option<u64>>,
    /// Whether it first has the rest of a member to pass over.
    may_skip: Cell<bool>,
    /// Whether nothing more can be read.
    has_ended: Cell<bool>,
}

impl Meter {
    fn reading_headers<T>(&self, read: impl FnOnce() -> T) -> T {
        self.left.set((!self.may_skip.take()).then_some(LONGEST_HEADERS));
        let result = read();
        self.left.set(None);
        result
    }
}

struct Metered<'a, R> {
    stream: &'a mut R,
    meter: &'a Meter,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let Meter { left, has_ended, .. } = self.meter;
        if left.get() == Some(0) {
            has_ended.set(true);
            return Err(io::Error::other("a member's headers are longer than the limit of 16 MiB"));
        }
        let count = self.stream.read(into).inspect_err(|_| has_ended.set(true))?;
        has_ended.set(has_ended.get() || (count == 0 && !into.is_empty()));
        left.set(left.get().map(|left| left.saturating_sub(count as u64)));
        Ok(count)
    }
}

/// The blocks before the next header.
struct UpToHeader<'a, R> {
    stream: &'a mut Peeker<R>,
    left_in_block: usize,
}

impl<R: Read> Read for UpToHeader<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.left_in_block == 0 {
            if is_tar_header(next_block(self.stream)) {
                return Ok(0);
            }
            self.left_in_block = TAR_BLOCK;
        }
        let count = self.stream.take(self.left_in_block as u64).read(into)?;
        self.left_in_block -= count;
        Ok(count)
    }
}
