//! A file's bytes under its compression, which can be entered again near any place.

mod frame;
mod inflater;
mod member;
mod recorder;

use std::fs::File;
use std::io::{self, Read};

use super::embedded::Embedded;
use super::stored::Stored;
use super::text::{LONG_HEAD, Layout, needs_long_head};
use super::{Obstacle, Options};
use crate::bombs::RATIO;
use crate::compression::{Compression, State, skip_zeros};
use crate::format::Format;
use crate::lines::BLOCK_SIZE;
use crate::peek::{HEAD, Peeker};
use member::Member;
use recorder::Recorder;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// A place in a compressed file from which it can be unpacked: a block of gzip or zstd, or the start of any stream.
#[derive(Clone, Debug)]
pub struct Entrance {
    /// The place in the content.
    pub offset: u64,
    /// The place in the file, and what the decoder must know there. It is for [`Content::enter`] alone.
    pub state: Vec<u8>,
}

/// The bytes of a file, with one compression undone.
///
/// Reads end where those of a scan do, so that both cut a log into the same blocks.
pub struct Content {
    stored: Stored,
    compression: Option<Compression>,
    /// `None` for a file that is not compressed, and after a failure.
    decoder: Option<Decoder>,
    position: u64,
    most: u64,
    recorder: Option<Recorder>,
}

impl std::fmt::Debug for Content {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Content")
            .field("position", &self.position)
            .field("most", &self.most)
            .finish_non_exhaustive()
    }
}

enum Decoder {
    Enterable(Member, Peeker<Stored>),
    Other(State<Stored>),
}

impl Content {
    /// The first `length` bytes of `file`. Of `options` it heeds the limit and the progress.
    pub fn new(file: File, length: u64, options: &Options) -> io::Result<Self> {
        let stored = Stored::file(file, length, options.progress.clone());
        let compression = match Format::of(Peeker::new(stored.at(0)).peek(|_| false)) {
            Some(Format::Compressed(compression)) => Some(compression),
            _ => None,
        };
        let most = length.saturating_mul(RATIO).saturating_add(options.most_unpacked);
        let mut content = Self { stored, compression, decoder: None, position: 0, most, recorder: None };
        content.rewind();
        Ok(content)
    }

    fn packed_at(&self, place: u64) -> Peeker<Stored> {
        // The recorder looks this far ahead: at a whole block of zstd, or at what fills gzip's window.
        let is_zstd = self.compression == Some(Compression::Zstd);
        Peeker::with_capacity(
            if is_zstd { frame::LARGEST_BLOCK + HEAD } else { 64 << 10 },
            self.stored.at(place),
        )
    }

    fn rewind(&mut self) {
        self.decoder = self.compression.map(|_| Decoder::Other(State::Between(self.packed_at(0))));
        self.position = 0;
    }

    /// Its first bytes, and where its records start if they are its lines as they stand. They are not in
    /// an archive, a binary format, mail, a JSON array or UTF-16. It is left at its start.
    pub fn survey(&mut self) -> io::Result<(Vec<u8>, Option<u64>)> {
        let mut head = Vec::new();
        self.by_ref().take((HEAD + BYTE_ORDER_MARK.len()) as u64).read_to_end(&mut head)?;
        let start = if head.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        let mut end = head.len().min(start + HEAD);
        if needs_long_head(&head[start..end]) {
            self.by_ref().take((start + LONG_HEAD - head.len()) as u64).read_to_end(&mut head)?;
            end = head.len();
        }
        self.rewind();
        let is_lines = Format::of(&head[..head.len().min(HEAD)]).is_none()
            && !matches!(head[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
            && match Layout::of(&head[start..end]) {
                Layout::Lines => true,
                Layout::Binary { is_program } => !is_program && !head.contains(&0),
                _ => false,
            };
        Ok((head, is_lines.then_some(start as u64)))
    }

    /// Whether a scan may refuse lines that end in `tail`, for an archive that lies behind them.
    pub fn may_hide_archive(tail: &[u8]) -> bool {
        let mut bytes = Embedded::new(&tail[tail.len().saturating_sub(64)..], false);
        io::copy(&mut bytes, &mut io::sink()).is_err() || bytes.check().is_err()
    }

    /// Whether it lies under a compression.
    pub fn is_compressed(&self) -> bool {
        self.compression.is_some()
    }

    /// Where the next read starts.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// The entrances that were passed since the last call. None are noted before the first.
    pub fn take_entrances(&mut self) -> Vec<Entrance> {
        std::mem::take(&mut self.recorder.get_or_insert_default().entrances)
    }

    /// Moves to `entrance`, which an earlier reading of the same file gave. What is read from there
    /// must be checked, since a later block of zstd may need more than was kept.
    pub fn enter(&mut self, entrance: &Entrance) {
        if let Some(decoder) = self.decoder_at(&entrance.state).filter(|_| self.compression.is_some()) {
            (self.decoder, self.position) = (Some(decoder), entrance.offset);
        }
    }

    fn decoder_at(&self, state: &[u8]) -> Option<Decoder> {
        let (place, known) = state.split_first_chunk()?;
        let place = u64::from_le_bytes(*place);
        if known.is_empty() {
            return Some(Decoder::Other(State::Between(self.packed_at(place))));
        }
        Some(Decoder::Enterable(Member::resume(known)?, self.packed_at(place)))
    }

    /// Moves to `offset`, by unpacking all that lies between if it must.
    pub fn go_to(&mut self, offset: u64) -> io::Result<()> {
        if self.compression.is_none() {
            self.position = offset;
        } else if offset < self.position {
            self.rewind();
        }
        let mut passed = vec![0; (offset - self.position).min(BLOCK_SIZE as u64) as usize];
        while self.position < offset {
            let length = (offset - self.position).min(passed.len() as u64) as usize;
            self.read_exact(&mut passed[..length])?;
        }
        Ok(())
    }

    fn read_some(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let Some(compression) = self.compression else { return self.stored.at(self.position).read(into) };
        loop {
            let mut packed = match self.decoder.take().ok_or(io::ErrorKind::InvalidData)? {
                Decoder::Enterable(mut member, mut packed) => match member.read(&mut packed, into)? {
                    0 => packed,
                    count => {
                        if let Some(recorder) = &mut self.recorder {
                            recorder.note(self.position, &into[..count], &member, &mut packed);
                        }
                        self.decoder = Some(Decoder::Enterable(member, packed));
                        return Ok(count);
                    }
                },
                Decoder::Other(mut state) => match state.read(into)? {
                    0 => state.into_packed(),
                    count => {
                        self.decoder = Some(Decoder::Other(state));
                        return Ok(count);
                    }
                },
            };
            if !skip_zeros(&mut packed)? {
                self.decoder = Some(Decoder::Other(State::Between(packed)));
                return Ok(0);
            }
            self.recorder
                .iter_mut()
                .for_each(|recorder| recorder.note_stream(self.position, place_of(&packed)));
            self.decoder = Some(match Member::new(packed.peek(|head| head.len() >= 16)) {
                Some(member) => Decoder::Enterable(member, packed),
                None => Decoder::Other(State::start(compression, packed)?),
            });
        }
    }
}

fn place_of(packed: &Peeker<Stored>) -> u64 {
    let (stored, held) = packed.get_ref();
    stored.position() - held as u64
}

impl Read for Content {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let to_boundary =
            BLOCK_SIZE - ((self.position + (BLOCK_SIZE - HEAD) as u64) % BLOCK_SIZE as u64) as usize;
        let (wanted, mut filled) = (into.len().min(to_boundary), 0);
        while filled < wanted
            && let count @ 1.. = self.read_some(&mut into[filled..wanted])?
        {
            (filled, self.position) = (filled + count, self.position + count as u64);
        }
        if self.position > self.most { Err(Obstacle::TooLarge.into()) } else { Ok(filled) }
    }
}
