//! Zip archives. Each member is a job of its own.

mod unlisted;

use std::io::{self, BufReader, Read, Seek, SeekFrom};

use zip::ZipArchive;
use zip::result::ZipError;

use super::members::Members;
use super::reader::damaged;
use super::stored::Stored;
use super::{Obstacle, Reader};
use crate::to_text;

pub(super) fn read(reader: &mut Reader<'_>, stored: Stored) -> io::Result<()> {
    let is_outermost = reader.place.layers == 0;
    reader.descend()?;
    // An archive that starts further on is one inside this, or after it.
    let archive = match ZipArchive::new(Buffered::new(stored.clone())) {
        Ok(archive) if archive.offset() <= 4 => archive,
        _ => {
            reader
                .fault(io::Error::other("the zip's directory is cut or damaged, so members may be missing"));
            return unlisted::read_without_directory(reader, &stored);
        }
    };
    reader.read_part(|reader| unlisted::read_rest_of_directory(reader, &stored, &archive));
    let mut unclaimed = stored.len();
    for index in 0..archive.len() {
        let entry = archive.by_index_data(index)?;
        let (name, packed) = (entry.name_raw(), entry.compressed_size());
        let log = archive.index_for_name_raw(&[name, b"-wal"].concat());
        let database = name.strip_suffix(b"-wal").and_then(|name| archive.index_for_name_raw(name));
        // Members of a bomb share their bytes, which must earn only once.
        let own = packed.saturating_add(30).min(unclaimed);
        unclaimed -= own;
        // With names that repeat, it is not known which belong together.
        let pairs = !archive.has_duplicate_names() && !name.ends_with(b"-wal-wal");
        if (entry.is_dir() && entry.size() == 0) || (pairs && database.is_some()) {
            continue;
        }
        let log = log.filter(|_| pairs && !name.ends_with(b"-wal"));
        if !is_outermost {
            reader.pay_for_member()?;
        }
        reader.check_wanted()?;
        let mut archive = archive.clone();
        reader.fork(0, move |reader| {
            if is_outermost {
                reader.place.allowance = reader.place.allowance.for_member(own);
            }
            let mut members = Members::default();
            for index in std::iter::once(index).chain(log) {
                read_member(reader, &mut archive, index, &mut members)?;
            }
            members.finish(reader);
            Ok(())
        });
    }
    Ok(())
}

fn read_member(
    reader: &mut Reader<'_>,
    archive: &mut ZipArchive<Buffered>,
    index: usize,
    members: &mut Members,
) -> io::Result<()> {
    let entry = archive.by_index_data(index)?;
    let name = entry.name().unwrap_or_else(|_| to_text(entry.name_raw())).into_owned();
    let (size, is_encrypted) = (entry.size(), entry.encrypted());
    let opened = reader.place.allowance.check(size).and_then(|()| match &reader.options().password {
        _ if !is_encrypted => archive.by_index(index).map_err(unopened),
        Some(password) => archive.by_index_decrypt(index, password.as_bytes()).map_err(unopened),
        None => Err(Obstacle::Locked.into()),
    });
    match opened {
        Ok(file) => {
            reader.date_member(file.last_modified().and_then(seconds));
            members.read(reader, &name, &mut reader.place.allowance.spending(file));
        }
        Err(cause) => reader.member(&name).fault(cause),
    }
    Ok(())
}

/// A zip's times name no zone, and are taken as UTC.
fn seconds(time: zip::DateTime) -> Option<i64> {
    let day = chrono::NaiveDate::from_ymd_opt(time.year().into(), time.month().into(), time.day().into())?;
    Some(day.and_hms_opt(time.hour().into(), time.minute().into(), 0)?.and_utc().timestamp())
}

fn unopened(error: ZipError) -> io::Error {
    match error {
        ZipError::InvalidPassword => Obstacle::WrongPassword.into(),
        ZipError::UnsupportedArchive(_) | ZipError::CompressionMethodNotSupported(_) => {
            io::Error::other(format!("{error}; unpack it with 7z x"))
        }
        error => damaged("it is damaged", error),
    }
}

/// The crate reads headers in small pieces, and clones its reader for each thread.
struct Buffered(BufReader<Stored>);

impl Buffered {
    fn new(stored: Stored) -> Self {
        Self(BufReader::with_capacity(32 << 10, stored))
    }
}

impl Clone for Buffered {
    fn clone(&self) -> Self {
        Self::new(self.0.get_ref().clone())
    }
}

impl Read for Buffered {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.0.read(into)
    }
}

impl Seek for Buffered {
    /// Keeps the buffer where it can.
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let here = self.0.stream_position()?;
        match to {
            SeekFrom::Start(position) if let Some(offset) = position.checked_signed_diff(here) => {
                self.0.seek_relative(offset).map(|()| position)
            }
            SeekFrom::Current(offset) => self.0.seek_relative(offset).and_then(|()| self.0.stream_position()),
            to => self.0.seek(to),
        }
    }
}
