//! Reading one source: choosing the reader for its format, and what all of those share.

use std::io::{self, BufRead, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use super::allowance::Allowance;
use super::stored::Stored;
use super::{Block, Evidence, Obstacle, Options, Receiver, Source, text};
use crate::compression::{MOST_LAYERS, too_deep};
use crate::format::{Closed, Format};
use crate::lines::BLOCK_SIZE;
use crate::peek::Peeker;
use crate::{Error, LONGEST_LINE};

/// Makes blocks of the records of one source.
pub struct Reader<'a> {
    pub(super) place: Place,
    pub(super) receiver: &'a mut dyn Receiver,
    /// The source's records before those in the buffer.
    pub(super) before: u64,
    /// The records in the buffer, and their bytes.
    held: (u64, usize),
    is_archive: bool,
    /// What the archive says of the member that is opened next.
    #[cfg(feature = "evidence")]
    pub(super) next_written: Option<chrono::DateTime<chrono::Utc>>,
}

impl std::fmt::Debug for Reader<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Reader")
            .field("before", &self.before)
            .field("is_archive", &self.is_archive)
            .finish_non_exhaustive()
    }
}

/// Where in the evidence a reader is.
#[derive(Clone)]
pub(super) struct Place {
    pub(super) evidence: Arc<Evidence>,
    pub(super) source: Arc<Source>,
    pub(super) allowance: Arc<Allowance>,
    /// The archives and compressions above it.
    pub(super) layers: usize,
    /// Whether its bytes may be slow to come, so that none are waited for.
    pub(super) is_live: bool,
}

/// A file on disk, which need not be copied to be read in any order.
#[cfg_attr(not(feature = "evidence"), expect(dead_code))]
pub(super) struct OnDisk<'a> {
    pub(super) stored: Stored,
    pub(super) path: &'a Path,
}

impl<'a> Reader<'a> {
    pub(super) fn new(evidence: &Arc<Evidence>, name: String, receiver: &'a mut dyn Receiver) -> Self {
        let (source, allowance) = (Source::new(name, false), Allowance::new(evidence));
        Self::at(Place { evidence: evidence.clone(), source, allowance, layers: 0, is_live: false }, receiver)
    }

    pub(super) fn at(place: Place, receiver: &'a mut dyn Receiver) -> Self {
        Self {
            place,
            receiver,
            before: 0,
            held: (0, 0),
            is_archive: false,
            #[cfg(feature = "evidence")]
            next_written: None,
        }
    }

    pub(super) fn options(&self) -> &Options {
        &self.place.evidence.options
    }

    pub(super) fn read_pipe(mut self, stream: &mut dyn Read) {
        self.place.is_live = true;
        let mut stream = self.place.allowance.earning(stream);
        self.read_whole(|reader| reader.read_any(&mut stream, None));
    }

    pub(super) fn read_file(self, stored: Stored, path: &Path) {
        self.place.allowance.earn(stored.len());
        self.read_whole(|reader| reader.read_any(&mut stored.at(0), Some(OnDisk { stored, path })));
    }

    /// Runs `read`, and ends the source.
    pub(super) fn read_whole(mut self, read: impl FnOnce(&mut Self) -> io::Result<()>) {
        self.read_part(read);
        if !self.is_archive {
            self.receiver.end(&self.place.source);
        }
    }

    /// Runs `read`, and reports its failure. Some of the formats' crates panic at damage.
    pub(super) fn read_part(&mut self, read: impl FnOnce(&mut Self) -> io::Result<()>) {
        let outcome = catch_unwind(AssertUnwindSafe(|| read(self))).unwrap_or_else(|panic| {
            let said = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            Err(damaged("its reader gave up", said.unwrap_or("no cause is known")))
        });
        match outcome {
            Ok(()) => self.flush(),
            Err(cause) => self.fault(cause),
        }
    }

    pub(super) fn read_any(&mut self, stream: &mut dyn Read, on_disk: Option<OnDisk<'_>>) -> io::Result<()> {
        let mut stream = Peeker::new(stream);
        let format = Format::of(if self.place.is_live { stream.head() } else { stream.peek(|_| false) });
        self.is_archive = matches!(format, Some(Format::Zip | Format::Tar | Format::SevenZ));
        match format {
            Some(Format::Compressed(compression)) => {
                self.descend()?;
                self.read_any(&mut self.place.allowance.spending(compression.undo(stream)), None)
            }
            Some(Format::ClosedArchive(closed)) => self.read_closed(closed, &mut stream),
            _ if self.options().gives_bytes && !self.is_archive => text::read_plain(self, &mut stream),
            Some(Format::ClosedDocument(closed)) => self.read_closed(closed, &mut stream),
            Some(Format::Capture) => match self.options().capture_reader {
                Some(read) => read(&mut stream, self),
                None => self.read_closed(Closed { what: "a packet capture", advice: WITH_NET }, &mut stream),
            },
            Some(format) => self.read_structured(format, &mut stream, on_disk),
            None => text::read(self, stream),
        }
    }

    #[cfg(feature = "evidence")]
    fn read_structured(
        &mut self,
        format: Format,
        stream: &mut dyn BufRead,
        on_disk: Option<OnDisk<'_>>,
    ) -> io::Result<()> {
        use super::{event_log, journal, parquet, seven_z, sqlite, tar, zip};
        match (format, on_disk) {
            (Format::Tar, _) => tar::read(self, stream),
            (Format::EventLog, _) => event_log::read(self, stream),
            (Format::Journal, _) => journal::read(self, stream),
            (Format::Sqlite, Some(on_disk)) => sqlite::read_file(self, on_disk),
            (Format::Sqlite, None) => sqlite::read_copy(self, stream, None),
            (_, on_disk) => {
                let stored = on_disk.map_or_else(|| self.spool(stream), |on_disk| Ok(on_disk.stored))?;
                match format {
                    Format::Zip => zip::read(self, stored),
                    Format::SevenZ => seven_z::read(self, stored),
                    _ => parquet::read(self, stored),
                }
            }
        }
    }

    #[cfg(not(feature = "evidence"))]
    fn read_structured(
        &mut self,
        _: Format,
        stream: &mut dyn BufRead,
        _: Option<OnDisk<'_>>,
    ) -> io::Result<()> {
        self.is_archive = false;
        self.read_closed(
            Closed { what: "an archive, an event log or a database", advice: WITH_EVIDENCE },
            stream,
        )
    }

    /// A copy of `stream`, or of as much as can be read.
    #[cfg(feature = "evidence")]
    pub(super) fn spool(&mut self, stream: &mut dyn Read) -> io::Result<Stored> {
        let (stored, outcome) = Stored::spool(stream)?;
        match outcome {
            Err(cause) if Obstacle::of(&cause).is_some() => return Err(cause),
            Err(cause) => self.fault(cause),
            Ok(()) => {}
        }
        Ok(stored)
    }

    /// Refuses a format, and still searches what it leaves in the clear.
    pub(super) fn read_closed(&mut self, closed: Closed, stream: &mut dyn Read) -> io::Result<()> {
        let Closed { what, advice } = closed;
        self.fault(io::Error::other(format!("it is {what}, which is not read; {advice}")));
        text::read_plain(self, stream)
    }

    /// Reports damage, and searches the file's bytes for what its reader could not reach.
    #[cfg(feature = "evidence")]
    pub(super) fn read_spoilt(&mut self, cause: io::Error, stored: Stored) -> io::Result<()> {
        self.check_wanted()?;
        self.fault(cause);
        text::read_plain(self, &mut stored.at(0))
    }

    pub(super) fn descend(&mut self) -> io::Result<()> {
        self.place.layers += 1;
        if self.place.layers <= MOST_LAYERS { Ok(()) } else { Err(too_deep()) }
    }

    fn is_wanted(&self) -> bool {
        !self.place.evidence.is_stopped() && !self.place.source.is_settled()
    }

    /// Fails if no more records are wanted. That error is never reported.
    pub(super) fn check_wanted(&self) -> io::Result<()> {
        if self.is_wanted() { Ok(()) } else { Err(io::Error::other("no more is wanted")) }
    }

    /// Reports that something of the source could not be read.
    pub(super) fn fault(&mut self, cause: io::Error) {
        self.flush();
        if self.is_wanted() {
            let source = &self.place.source;
            self.receiver.fault(source, Error::new(source.name(), explained(cause)));
        }
    }

    /// Adds a record that is one line of JSON.
    pub fn add_json(&mut self, record: &impl Serialize) -> io::Result<()> {
        self.add_made(|buffer| Ok(serde_json::to_writer(buffer, record)?))
    }

    /// Adds a record that the format's reader has spelt out, and so counts as unpacked.
    pub(super) fn add_made(&mut self, write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> io::Result<()> {
        let (count, length) = self.held;
        let buffer = self.receiver.buffer();
        buffer.truncate(length);
        write(buffer)?;
        buffer.push(b'\n');
        if buffer.len() - length > LONGEST_LINE {
            return Err(io::Error::other("a record is longer than the limit of 1 GiB"));
        }
        self.held = (count + 1, buffer.len());
        if self.held.1 >= BLOCK_SIZE {
            let made = self.held.1 as u64;
            self.flush();
            self.check_wanted()?;
            self.place.allowance.spend(made)?;
        }
        Ok(())
    }

    /// Adds a record that has no newline.
    pub(super) fn add_line(&mut self, line: &[u8]) -> io::Result<()> {
        self.add_made(|buffer| {
            buffer.try_reserve(line.len() + 1)?;
            buffer.extend_from_slice(line);
            Ok(())
        })
    }

    /// Hands over the records that were added, as is right before a read that may have to wait.
    pub fn flush(&mut self) {
        if let (count @ 1.., length) = std::mem::take(&mut self.held) {
            self.hand_over(count, length);
        }
    }

    pub(super) fn hand_over(&mut self, count: u64, length: usize) {
        self.receiver.block(Block { source: self.place.source.clone(), length, before: self.before, count });
        self.before += count;
    }

    /// Lets any thread read the next `count` records.
    #[cfg(feature = "evidence")]
    pub(super) fn fork(
        &mut self,
        count: u64,
        read: impl FnOnce(&mut Reader<'_>) -> io::Result<()> + Send + 'static,
    ) {
        self.flush();
        let (place, before) = (self.place.clone(), self.before);
        self.before = before.saturating_add(count);
        self.receiver
            .fork(Box::new(move |receiver| Reader { before, ..Reader::at(place, receiver) }.read_part(read)));
    }
}

const WITH_NET: &str = "build Tamis with the feature `net`";
#[cfg(not(feature = "evidence"))]
pub(super) const WITH_EVIDENCE: &str = "build Tamis with the feature `evidence`";

/// `what` is wrong, for a `cause` that may quote any amount of the input.
pub(super) fn damaged(what: impl std::fmt::Display, cause: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("{what}: {:.200}", cause.to_string()))
}

/// Decoders say "unexpected end of file" and "corrupt stream" without saying what follows from it.
fn explained(cause: io::Error) -> io::Error {
    use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
    match cause.kind() {
        UnexpectedEof | InvalidData | InvalidInput if Obstacle::of(&cause).is_none() => {
            damaged("it is cut or damaged, and cannot be read to its end", cause)
        }
        _ => cause,
    }
}
