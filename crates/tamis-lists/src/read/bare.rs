//! Reads the bare lines of a large list on all cores. They are nearly all of it, and none depends on another.

use super::entries::{Entries, Tally};
use super::numbered_lines;
use crate::entry::Note;
use crate::indicator::Indicator;
use crate::{Selection, threads};

/// What a thread takes at a time, and how many such parts wait to be added for each thread.
const PART: usize = 512 << 10;
const PARTS_FOR_THREAD: usize = 8;
/// The bytes of a usual line.
const LINE: usize = 32;

/// Gives the indicator of a bare line. It is no range, and is not skipped.
type Parse<'a> = &'a (dyn Fn(&[u8]) -> Option<Indicator> + Sync);

/// What was made of some whole lines.
#[derive(Default)]
struct Part<'a> {
    keys: Vec<u8>,
    key_ends: Vec<usize>,
    tally: Tally,
    bytes: usize,
    lines: usize,
    bare_lines: usize,
    /// Those that are neither bare nor empty, each with its number in the part and that of the bare ones before it.
    others: Vec<(&'a [u8], usize, usize)>,
}

impl<'a> Part<'a> {
    fn read(text: &'a [u8], parse: Parse<'_>) -> Self {
        let mut part = Self { bytes: text.len(), ..Self::default() };
        let mut add = |key: &[u8], _: &Note<'_>| {
            part.keys.extend_from_slice(key);
            part.key_ends.push(part.keys.len());
        };
        let mut entries = Entries::new("", &[], Selection::default(), &mut add);
        for (number, line) in numbered_lines(text) {
            match Some(line).filter(|line| !line.is_empty()).and_then(parse) {
                Some(indicator) => {
                    entries.record_one(line, indicator, &Note::default());
                    part.bare_lines += 1;
                }
                None if line.is_empty() => {}
                None => part.others.push((line, number, part.bare_lines)),
            }
            part.lines = number;
        }
        part.tally = entries.into_tally();
        part
    }
}

fn end_of_part(text: &[u8]) -> usize {
    match text.get(PART..).and_then(|beyond| memchr::memchr2(b'\n', b'\r', beyond)) {
        Some(length) => PART + length + if text[PART + length..].starts_with(b"\r\n") { 2 } else { 1 },
        None => text.len(),
    }
}

/// How far a text has been read.
#[derive(Clone, Copy, Default)]
pub(super) struct Read {
    pub(super) bytes: usize,
    pub(super) lines: usize,
    pub(super) bare_lines: usize,
}

/// Records the bare lines, and gives `read_other` each of the others in order, with its number and that
/// of the bare ones before it. It stops short of any that `may_change_bare_lines` after it.
pub(super) fn read(
    text: &[u8],
    entries: &mut Entries<'_>,
    parse: Parse<'_>,
    may_change_bare_lines: impl Fn(&[u8]) -> bool,
    mut read_other: impl FnMut(&mut Entries<'_>, usize, &[u8], usize),
) -> Read {
    let (threads, mut read) = (threads::for_entries(text.len() / LINE), Read::default());
    while let mut rest @ [_, ..] = &text[read.bytes..] {
        let mut parts = Vec::from_iter((0..threads * PARTS_FOR_THREAD).map(|_| Part::default()));
        let jobs = parts.iter_mut().map(|part| {
            let own;
            (own, rest) = rest.split_at(end_of_part(rest));
            Box::new(move || *part = Part::read(own, parse)) as threads::Job<'_>
        });
        threads::run(threads, jobs.collect());
        for part in parts {
            if part.others.iter().any(|(line, ..)| may_change_bare_lines(line)) {
                return read;
            }
            let mut start = 0;
            let keys = part.key_ends.iter().map(|&end| &part.keys[std::mem::replace(&mut start, end)..end]);
            entries.add_read(keys, &part.tally);
            for &(line, number, bare_lines) in &part.others {
                read_other(entries, read.lines + number, line, read.bare_lines + bare_lines);
            }
            read.bytes += part.bytes;
            read.lines += part.lines;
            read.bare_lines += part.bare_lines;
        }
    }
    read
}
