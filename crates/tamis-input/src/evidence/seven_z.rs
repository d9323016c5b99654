//! 7z archives. Members are packed together in blocks, so damage costs the rest of its block.

use std::io::{self, BufReader, Read};

use sevenz_rust2::{Archive, BlockDecoder, Error, Password};

use super::members::Members;
use super::reader::damaged;
use super::stored::Stored;
use super::{Obstacle, Reader};
use crate::compression::MOST_DECODER_MEMORY;

const MOST_KIB: usize = MOST_DECODER_MEMORY >> 10;
/// Times are Windows', which count from 1601.
const TICKS_IN_SECOND: u64 = 10_000_000;
const SECONDS_BEFORE_1970: i64 = 11_644_473_600;

pub(super) fn read(reader: &mut Reader<'_>, stored: Stored) -> io::Result<()> {
    reader.descend()?;
    let password = reader.options().password.as_deref().map_or_else(Password::empty, Password::from);
    let (mut source, mut members) = (BufReader::new(stored), Members::default());
    let archive = Archive::read_with_memory_limit(&mut source, &password, MOST_KIB).map_err(unread)?;
    for block in 0..archive.blocks.len() {
        reader.check_wanted()?;
        let decoder =
            BlockDecoder::new_with_memory_limit(1, MOST_KIB, block, &archive, &password, &mut source);
        let is_encrypted = archive.is_file_encrypted(archive.stream_map.block_first_file_index[block]);
        let (entries, mut begun) = (decoder.entries().to_vec(), 0);
        let outcome = decoder.for_each_entries(&mut |entry, stream| {
            reader.pay_for_member()?;
            reader.place.allowance.check(entry.size)?;
            begun += 1;
            let mut stream = reader.place.allowance.spending(Decrypted { stream, is_encrypted });
            if entry.has_stream {
                let seconds = (u64::from(entry.last_modified_date) / TICKS_IN_SECOND).cast_signed();
                reader.date_member(entry.has_last_modified_date.then_some(seconds - SECONDS_BEFORE_1970));
                members.read(reader, &entry.name, &mut stream);
            }
            Ok(io::copy(&mut stream, &mut io::sink()).map(|_| true)?)
        });
        if let Err(error) = outcome {
            // The crate blames the password for any failure, if there is one.
            let cause = match error {
                Error::MaybeBadPassword(cause) if !is_encrypted => cause,
                error => unread(error),
            };
            match &entries[begun..] {
                [] => reader.fault(cause),
                [first, others @ ..] => {
                    reader.member(&first.name).fault(cause);
                    if !others.is_empty() {
                        let (count, name) = (others.len(), &first.name);
                        reader.fault(io::Error::other(format!(
                            "{count} more, packed after {name}, are not read"
                        )));
                    }
                }
            }
        }
    }
    members.finish(reader);
    Ok(())
}

/// A wrong password shows only as damage.
struct Decrypted<R> {
    stream: R,
    is_encrypted: bool,
}

impl<R: Read> Read for Decrypted<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.stream
            .read(into)
            .map_err(|cause| if self.is_encrypted { Obstacle::WrongPassword.into() } else { cause })
    }
}

fn unread(error: Error) -> io::Error {
    match error {
        Error::PasswordRequired => Obstacle::Locked.into(),
        Error::Io(cause, _) | Error::MaybeBadPassword(cause) if Obstacle::of(&cause).is_some() => cause,
        Error::MaybeBadPassword(_) => Obstacle::WrongPassword.into(),
        Error::MaxMemLimited { .. } => {
            io::Error::other("its dictionary is larger than the limit of 1 GiB; unpack it with 7z x")
        }
        Error::UnsupportedCompressionMethod(method) => {
            io::Error::other(format!("it is packed by {method}, which is not read; unpack it with 7z x"))
        }
        Error::Io(cause, _) => damaged("it is cut or damaged", cause),
        Error::Other(cause) => {
            damaged("it is cut or damaged, or one volume of several to be joined with cat", cause)
        }
        error => damaged("it is cut or damaged", error),
    }
}
