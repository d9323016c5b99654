//! The members of an archive. A database waits for its `-wal` file, which may come before or after.

use std::io::{self, Read};

use chrono::{DateTime, Datelike};

use super::reader::Place;
use super::stored::Stored;
use super::{Reader, Source, sqlite};
use crate::peek::Peeker;

/// What opening a member counts as, so that a bomb of empty members is refused too.
const COST_OF_MEMBER: u64 = 8 << 10;
/// Past this, the oldest is read without its partner. A `-wal` file alone is searched as bytes.
const MOST_WAITING: usize = 64;

impl Reader<'_> {
    /// A reader for the member `name` of this source. A name is only ever shown.
    pub(super) fn member(&mut self, name: &str) -> Reader<'_> {
        self.flush();
        let mut shown = format!("{}!", self.place.source.name());
        for character in name.chars() {
            match character.is_control() {
                true => shown.extend(character.escape_default()),
                false => shown.push(character),
            }
        }
        let written = self.next_written.take().or(self.place.source.written());
        Reader::at(
            Place { source: Source::member(shown, written), is_live: false, ..self.place.clone() },
            self.receiver,
        )
    }

    /// Gives the next member its time of change, in seconds since 1970. Archives that keep none put 1980 or less.
    pub(super) fn date_member(&mut self, seconds: Option<i64>) {
        let time = seconds.and_then(DateTime::from_timestamp_secs);
        self.next_written = time.filter(|time| (1981..2100).contains(&time.year()));
    }

    /// Fails if the archive should be read no further.
    pub(super) fn pay_for_member(&self) -> io::Result<()> {
        self.place.allowance.spend(COST_OF_MEMBER)
    }

    pub(super) fn read_member(&mut self, name: &str, stream: &mut dyn Read) {
        self.member(name).read_whole(|member| member.read_any(stream, None));
    }
}

/// Takes members in their archive's order.
#[derive(Default)]
pub(super) struct Members {
    waiting: Vec<(String, Stored)>,
}

impl Members {
    pub(super) fn read(&mut self, archive: &mut Reader<'_>, name: &str, stream: &mut dyn Read) {
        let mut stream = Peeker::new(stream);
        let head = stream.peek(|head| head.len() >= 32);
        let partner = match name.strip_suffix("-wal") {
            _ if archive.options().gives_bytes => return archive.read_member(name, &mut stream),
            Some(database) if sqlite::is_log(head) => database.into(),
            _ if sqlite::may_have_log(head) => format!("{name}-wal"),
            _ => return archive.read_member(name, &mut stream),
        };
        let mut member = archive.member(name);
        let stored = match member.spool(&mut stream) {
            Ok(stored) => stored,
            Err(cause) => return member.fault(cause),
        };
        let Some(at) = self.waiting.iter().position(|(name, _)| *name == partner) else {
            self.waiting.push((name.into(), stored));
            return self.release(archive, MOST_WAITING);
        };
        let (_, other) = self.waiting.remove(at);
        let (name, mut database, log) =
            if partner.len() < name.len() { (&*partner, other, stored) } else { (name, stored, other) };
        archive.member(name).read_whole(|member| sqlite::read_copy(member, &mut database, Some(log)));
    }

    /// Reads those whose partner never came.
    pub(super) fn finish(mut self, archive: &mut Reader<'_>) {
        self.release(archive, 0);
    }

    fn release(&mut self, archive: &mut Reader<'_>, most_kept: usize) {
        for (name, mut stored) in self.waiting.drain(..self.waiting.len().saturating_sub(most_kept)) {
            archive.read_member(&name, &mut stored);
        }
    }
}
