//! Members that the crate does not list, read by their own headers.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Read};

use zip::ZipArchive;
use zip::read::{ZipReadOptions, read_zipfile_from_stream_with_options};

use super::{Buffered, unopened};
use crate::evidence::members::Members;
use crate::evidence::stored::Stored;
use crate::evidence::{Obstacle, Reader};
use crate::peek::Peeker;
use crate::to_text;

const LOCAL_MARK: &[u8] = b"PK\x03\x04";
const LOCAL_HEADER: usize = 30;
const DIRECTORY_ENTRY: usize = 46;
const IS_ENCRYPTED: u64 = 1;
/// The flag of a member whose sizes follow it, as when it was written to a pipe.
const HAS_LATE_SIZES: u64 = 8;

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// The crate keeps only the last of members with one name, and stops at the number that the zip claims.
pub(super) fn read_rest_of_directory(
    reader: &mut Reader<'_>,
    stored: &Stored,
    archive: &ZipArchive<Buffered>,
) -> io::Result<()> {
    let listed = (0..archive.len()).map(|index| Ok(archive.by_index_data(index)?.central_header_start()));
    let listed = listed.collect::<io::Result<HashSet<_>>>()?;
    let (mut at, mut members) = (archive.central_directory_start(), Members::default());
    let mut entry = [0; DIRECTORY_ENTRY];
    let mut directory = BufReader::new(stored.at(at));
    while directory.read_exact(&mut entry).is_ok() && entry.starts_with(b"PK\x01\x02") {
        if !listed.contains(&at) {
            let [crc, packed, size, start] = [16, 20, 24, 42].map(|at| number(&entry[at..at + 4]));
            if [packed, size, start].contains(&u32::MAX.into()) {
                return Err(io::Error::other(
                    "a member past 4 GiB is hidden by its directory; unpack it with 7z x -aou",
                ));
            }
            let options =
                ZipReadOptions::new().override_compressed_size(packed).override_uncompressed_size(size);
            reader.pay_for_member()?;
            read_at(
                reader,
                stored.at(start + archive.offset()),
                options.override_crc(crc as u32),
                &mut members,
            )?;
        }
        let rest: u64 = entry[28..34].chunks(2).map(number).sum();
        directory.seek_relative(rest as i64)?;
        at += DIRECTORY_ENTRY as u64 + rest;
    }
    members.finish(reader);
    Ok(())
}

/// Reads each member whose header can be found.
pub(super) fn read_without_directory(reader: &mut Reader<'_>, stored: &Stored) -> io::Result<()> {
    let (mut next, mut members) = (find_header(stored, 0)?, Members::default());
    let mut header = [0; LOCAL_HEADER];
    while stored.at(next).read_exact(&mut header).is_ok() {
        reader.pay_for_member()?;
        let (start, mut options) = (next, ZipReadOptions::new());
        let data = start + LOCAL_HEADER as u64 + header[26..].chunks(2).map(number).sum::<u64>();
        let packed = number(&header[18..22]);
        if number(&header[6..8]) & HAS_LATE_SIZES == 0 && packed != u64::from(u32::MAX) {
            next = find_header(stored, data + packed)?;
        } else {
            next = find_header(stored, data)?;
            let (packed, size) = (next.saturating_sub(data), u64::MAX);
            options =
                options.override_compressed_size(packed).override_uncompressed_size(size).ignore_crc32(true);
        }
        read_at(reader, stored.at(start), options, &mut members).unwrap_or_else(|cause| reader.fault(cause));
    }
    members.finish(reader);
    Ok(())
}

/// Where the first header from `start` on is, or the end.
fn find_header(stored: &Stored, mut start: u64) -> io::Result<u64> {
    let mut bytes = Peeker::new(stored.at(start));
    loop {
        let held = bytes.peek(|_| false);
        if let Some(at) = memchr::memmem::find(held, LOCAL_MARK) {
            return Ok(start + at as u64);
        }
        let Some(passed @ 1..) = held.len().checked_sub(LOCAL_MARK.len()) else { return Ok(stored.len()) };
        bytes.consume(passed);
        start += passed as u64;
    }
}

fn read_at(
    reader: &mut Reader<'_>,
    header: Stored,
    options: ZipReadOptions<'static>,
    members: &mut Members,
) -> io::Result<()> {
    let (password, mut stream) = (reader.options().password.clone(), BufReader::new(header));
    let is_encrypted = stream.fill_buf()?.get(6..8).is_some_and(|flags| number(flags) & IS_ENCRYPTED != 0);
    if is_encrypted && password.is_none() {
        return Err(Obstacle::Locked.into());
    }
    let options: ZipReadOptions<'_> = options;
    let options = options.password(password.as_ref().filter(|_| is_encrypted).map(String::as_bytes));
    let file = read_zipfile_from_stream_with_options(&mut stream, options).map_err(unopened)?;
    let mut file = file.ok_or_else(|| io::Error::other("a member's header is damaged"))?;
    if !file.is_dir() {
        let name = to_text(file.name_raw()).into_owned();
        reader.date_member(file.last_modified().and_then(super::seconds));
        members.read(reader, &name, &mut reader.place.allowance.spending(&mut file));
    }
    Ok(())
}
