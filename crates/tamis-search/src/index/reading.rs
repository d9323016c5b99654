//! Reading one file into an index.

use std::io::{self, Read};
use std::sync::Arc;

use memchr::memmem;
use tamis_input::evidence::{self, Block, Content, Evidence, Options, Receiver, Source};
use tamis_input::time::{Calendar, Heading, Zone};
use tamis_input::{Chunks, Error, name};

use super::entrances::Entrances;
use super::identity::{Glimpse, Stamp, digest_of_file, read_block};
use super::intake::{Intake, Job};
use super::manifest::{Amount, Coverage, Log, SourceEntry};
use super::segment::BlockEntry;
use super::survey::Present;

/// The errors of its methods are the index's. Those of the file are its `faults`.
pub(super) struct Reading<'a> {
    intake: &'a mut Intake,
    file: &'a Present,
    calendar: Calendar,
    pub(super) log: Log,
    pub(super) faults: Vec<Error>,
    /// How many blocks of the log that it continues it still has.
    pub(super) matched: usize,
    /// The bytes that were not in the index.
    pub(super) added: u64,
}

impl<'a> Reading<'a> {
    pub(super) fn new(intake: &'a mut Intake, file: &'a Present, glimpse: &Glimpse) -> Self {
        let mut log = Log {
            path: file.path.clone().into(),
            stamp: glimpse.stamp,
            companion: Stamp::of_companion(&file.shown),
            head: glimpse.head,
            digest: None,
            coverage: Coverage::Whole,
            is_lines: glimpse.start_of_lines.is_some(),
            runs: Vec::new(),
            headings: Vec::new(),
            sources: Vec::new(),
            entrances: None,
        };
        log.companion.iter().chain([&log.stamp]).for_each(Stamp::settle);
        // It is taken first, so that it cannot vouch for an edit that came after the tokens.
        if !log.is_lines || glimpse.content.is_compressed() {
            log.digest = digest_of_file(&file.shown, log.stamp.size, &intake.manifest.hasher()).ok();
        }
        Self {
            intake,
            file,
            calendar: glimpse.stamp.calendar(),
            log,
            faults: Vec::new(),
            matched: 0,
            added: 0,
        }
    }

    fn fault(&mut self, cause: io::Error) {
        self.faults.push(Error::new(name(&self.file.shown), cause));
    }

    fn add(&mut self, text: Vec<u8>, entry: BlockEntry, heading: Heading, source: usize) -> io::Result<u64> {
        self.added += entry.amount.bytes;
        let block = self.intake.add(Job { text, entry, heading, calendar: self.calendar.clone(), source })?;
        self.log.add_block(block);
        Ok(block)
    }

    fn finish(&mut self) -> io::Result<()> {
        self.intake.catch_up()?;
        self.log.sources = std::mem::take(&mut self.intake.sources);
        if !self.faults.is_empty() {
            self.log.coverage = Coverage::Partial;
        }
        Ok(())
    }

    /// Reads the lines of `content` from `start`. As far as they are the `known` blocks, those are kept.
    pub(super) fn read_lines(
        &mut self,
        mut content: Content,
        start: u64,
        known: impl Iterator<Item = (u64, BlockEntry)>,
    ) -> io::Result<()> {
        self.intake.sources = vec![SourceEntry::default()];
        let number = self.intake.manifest.new_number();
        let mut entrances = Entrances::new(&self.intake.folder, &self.intake.manifest, number);
        entrances.add(&mut content)?;
        let (hasher, mut unmatched) = (self.intake.manifest.hasher(), Vec::new());
        let mut place = Place { offset: start, before: 0, heading: None };
        let mut outcome = content.go_to(start);
        for (block, entry) in known {
            let read = outcome.and_then(|()| read_block(&mut content, &entry, &hasher, &mut unmatched));
            let is_match = matches!(read, Ok(true));
            outcome = read.map(drop);
            self.matched += usize::from(is_match);
            // Its last line may have gone on.
            if !is_match || !unmatched.ends_with(b"\n") {
                break;
            }
            let (heading, is_of_columns) = place.pass(&unmatched, entry.amount.records);
            let block = if entry.amount.times.has_firm_years(self.log.stamp.written()) {
                self.intake.sources[0].amount.add(&entry.amount);
                self.log.add_block(block);
                block
            } else {
                let amount = Amount { times: Default::default(), ..entry.amount };
                self.add(unmatched.clone(), BlockEntry { amount, ..entry }, heading, 0)?
            };
            self.log.headings.extend(is_of_columns.then_some(block));
            unmatched.clear();
            entrances.add(&mut content)?;
        }

        if outcome.is_ok() {
            let mut passing = Passing { content, entrances: &mut entrances, written: Ok(()) };
            let mut chunks = Chunks::new(unmatched.chain(&mut passing)).cutting_at_zeros();
            let mut tail = Vec::new();
            outcome = loop {
                let mut buffer = self.intake.buffer();
                let text = match chunks.next(&mut buffer) {
                    Ok(Some(text)) => text,
                    ended => break ended.map(drop),
                };
                let records =
                    memchr::memchr_iter(b'\n', text).count() as u64 + u64::from(!text.ends_with(b"\n"));
                let amount = Amount { bytes: text.len() as u64, records, ..Amount::default() };
                let entry = BlockEntry {
                    offset: place.offset,
                    before: place.before,
                    amount,
                    ..BlockEntry::default()
                };
                tail.drain(..tail.len().saturating_sub(TAIL));
                tail.extend_from_slice(&text[text.len().saturating_sub(TAIL)..]);
                let (heading, is_of_columns) = place.pass(text, records);
                let block = self.add(buffer, entry, heading, 0)?;
                self.log.headings.extend(is_of_columns.then_some(block));
            };
            passing.written?;
            if Content::may_hide_archive(&tail) {
                self.fault(io::Error::other("it may hold an archive after other bytes; unpack it with 7z x"));
            }
        }
        outcome.unwrap_or_else(|cause| self.fault(cause));
        self.log.entrances = entrances.finish()?;
        self.finish()
    }

    /// Reads a file of any format as a scan does.
    pub(super) fn read_records(&mut self, options: &Options) -> io::Result<()> {
        let (evidence, file) = (Evidence::new(options.clone()), self.file);
        self.intake.sources.clear();
        let mut records = Records {
            reading: self,
            evidence: &evidence,
            buffer: Vec::new(),
            open: Vec::new(),
            ended: Vec::new(),
            written: Ok(()),
        };
        evidence.read(std::slice::from_ref(&file.shown), &mut records);
        let Records { mut ended, open, written, .. } = records;
        written?;
        // It is opened anew by its name, which may by then be another file's.
        if !file.shown.metadata().is_ok_and(|now| Stamp::of(&now) == self.log.stamp) {
            self.log.coverage = Coverage::Partial;
        }
        self.finish()?;
        ended.extend(open.iter().map(|open| open.place));
        self.log.sources =
            ended.into_iter().map(|place| std::mem::take(&mut self.log.sources[place])).collect();
        Ok(())
    }
}

/// More than the end of a zip.
const TAIL: usize = 64;

/// How far the lines of a log have been read.
struct Place {
    offset: u64,
    before: u64,
    heading: Option<Heading>,
}

impl Place {
    /// Moves past a block, and gives its heading and whether later ones depend on it.
    fn pass(&mut self, text: &[u8], records: u64) -> (Heading, bool) {
        let is_first = self.heading.is_none();
        let heading = self.heading.take().unwrap_or_else(|| Heading::of_first(text));
        let has_directive =
            || memmem::find_iter(text, b"ields").any(|at| matches!(text[..at], [.., b'#', b'f' | b'F']));
        let is_of_columns = !heading.is_empty() && (is_first || has_directive());
        self.heading = Some(if is_of_columns { heading.clone().after(text) } else { heading.clone() });
        (self.offset, self.before) = (self.offset + text.len() as u64, self.before + records);
        (heading, is_of_columns)
    }
}

/// Content whose entrances are written as they are passed.
struct Passing<'a> {
    content: Content,
    entrances: &'a mut Entrances,
    written: io::Result<()>,
}

impl Read for Passing<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.content.read(into)?;
        self.written = self.entrances.add(&mut self.content);
        if self.written.is_ok() { Ok(count) } else { Err(io::ErrorKind::Other.into()) }
    }
}

struct Records<'a, 'r> {
    reading: &'a mut Reading<'r>,
    evidence: &'a Evidence,
    buffer: Vec<u8>,
    open: Vec<Open>,
    /// Places among the intake's sources.
    ended: Vec<usize>,
    written: io::Result<()>,
}

struct Open {
    source: Arc<Source>,
    place: usize,
    heading: Heading,
}

impl Records<'_, '_> {
    fn take_open(&mut self, source: &Arc<Source>) -> Open {
        if let Some(at) = self.open.iter().rposition(|open| Arc::ptr_eq(&open.source, source)) {
            return self.open.remove(at);
        }
        let member = source.name().strip_prefix(&name(&self.reading.file.shown)).unwrap_or_default().into();
        let sources = &mut self.reading.intake.sources;
        sources.push(SourceEntry { member, ..SourceEntry::default() });
        Open { source: source.clone(), place: sources.len() - 1, heading: Heading::default() }
    }
}

impl Receiver for Records<'_, '_> {
    fn buffer(&mut self) -> &mut Vec<u8> {
        &mut self.buffer
    }

    fn block(&mut self, block: Block) {
        if self.written.is_err() {
            return;
        }
        let mut open = self.take_open(&block.source);
        let buffer = std::mem::replace(&mut self.buffer, self.reading.intake.buffer());
        let text = &buffer[..block.length];
        let heading = if block.before == 0 { Heading::of_first(text) } else { open.heading };
        open.heading = heading.clone().after(text);
        let amount = Amount { bytes: block.length as u64, records: block.count, ..Amount::default() };
        let of_member = block.source.written().map(|written| Calendar::new(Zone::default(), written));
        self.reading.calendar = of_member.unwrap_or_else(|| self.reading.log.stamp.calendar());
        self.written = self
            .reading
            .add(buffer, BlockEntry { amount, ..BlockEntry::default() }, heading, open.place)
            .map(drop);
        self.open.push(open);
        if self.written.is_err() {
            self.evidence.stop();
        }
    }

    fn fault(&mut self, _: &Arc<Source>, error: Error) {
        self.reading.faults.push(error);
    }

    fn end(&mut self, source: &Arc<Source>) {
        let place = self.take_open(source).place;
        self.ended.push(place);
    }

    fn fork(&mut self, job: evidence::Job) {
        job(self);
    }
}
