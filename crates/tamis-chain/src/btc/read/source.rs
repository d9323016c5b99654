//! One stream of bytes, whether the file spells them in binary, hex or JSON.

use std::collections::VecDeque;
use std::fmt::{self, Display};
use std::io::{BufReader, Chain, Cursor, Read};

use super::hex::HexText;
use super::json::JsonText;
use crate::btc::wire::{HEADER_BYTES, Supply};
use crate::error::Result;

const CHUNK: usize = 64 << 10;

/// Where in a file something starts.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Byte(u64),
    Line(u64),
    Value(u64),
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Byte(offset) => write!(f, "byte {offset}"),
            Self::Line(number) => write!(f, "line {number}"),
            Self::Value(number) => write!(f, "JSON value {number}"),
        }
    }
}

enum Spelling {
    Unknown,
    Binary,
    Hex(HexText),
    Json(JsonText),
}

pub(super) struct Source<R> {
    /// The bytes that were read to tell the spelling, then the rest.
    reader: BufReader<Chain<Cursor<Vec<u8>>, R>>,
    spelling: Spelling,
    buffer: Vec<u8>,
    /// The bytes at the start of the buffer that have been consumed.
    spent: usize,
    /// All the bytes that have been consumed.
    offset: u64,
    /// For text, the offset at which each piece in the buffer ends, and where that piece was.
    pieces: VecDeque<(u64, Place)>,
    key: [u8; 8],
}

impl<R: Read> Source<R> {
    pub(super) fn new(reader: R) -> Self {
        Self {
            reader: BufReader::with_capacity(CHUNK, Cursor::new(Vec::new()).chain(reader)),
            spelling: Spelling::Unknown,
            buffer: Vec::new(),
            spent: 0,
            offset: 0,
            pieces: VecDeque::new(),
            key: [0; 8],
        }
    }

    /// Where the next byte is, once it has been looked at.
    pub(super) fn place(&self) -> Place {
        self.pieces.front().map_or(Place::Byte(self.offset), |&(_, place)| place)
    }

    pub(super) fn offset(&self) -> u64 {
        self.offset
    }

    /// Undoes a node's obfuscation from here on. The key repeats from the start of the file.
    pub(super) fn unmask(&mut self, key: [u8; 8]) {
        self.key = key;
        self.apply_key(self.spent);
    }

    /// Consumes the zeros of space that a node has reserved. It does not obfuscate them.
    pub(super) fn skip_padding_until(&mut self, magic: [u8; 4]) -> Result<()> {
        loop {
            let masked_zero = self.key[self.offset as usize % 8];
            match self.peek(magic.len())? {
                next @ [first, ..] if next != magic && [0, masked_zero].contains(first) => self.consume(1),
                _ => return Ok(()),
            }
        }
    }

    fn apply_key(&mut self, from: usize) {
        if self.key != [0; 8] {
            let mut key = self.key;
            key.rotate_left((self.offset as usize % 8 + from - self.spent) % 8);
            for chunk in self.buffer[from..].chunks_mut(8) {
                chunk.iter_mut().zip(key).for_each(|(byte, mask)| *byte ^= mask);
            }
        }
    }

    /// A header ends its previous hash with zeros, and a transaction its version, so neither is text.
    fn find_spelling(&mut self) -> Result<()> {
        let (head, rest) = self.reader.get_mut().get_mut();
        rest.take(HEADER_BYTES as u64).read_to_end(head.get_mut())?;
        let is_text =
            head.get_ref().iter().all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace());
        if !is_text {
            self.spelling = Spelling::Binary;
            return Ok(());
        }
        let mut hex = HexText::new();
        self.spelling = match hex.skip_space(&mut self.reader)? {
            Some(b'{' | b'[' | b'"') => Spelling::Json(JsonText::new()),
            _ => Spelling::Hex(hex),
        };
        Ok(())
    }

    /// Adds a piece to the buffer, unless the file has ended.
    #[cold]
    fn refill(&mut self) -> Result<bool> {
        self.buffer.drain(..std::mem::take(&mut self.spent));
        let before = self.buffer.len();
        let place = match &mut self.spelling {
            Spelling::Unknown => return self.find_spelling().map(|()| true),
            Spelling::Binary => {
                self.reader.by_ref().take(CHUNK as u64).read_to_end(&mut self.buffer)?;
                None
            }
            Spelling::Hex(text) => Some(text.next(&mut self.reader, &mut self.buffer)?),
            Spelling::Json(text) => Some(text.next(&mut self.reader, &mut self.buffer)?),
        };
        let has_grown = self.buffer.len() > before;
        self.pieces
            .extend(place.filter(|_| has_grown).map(|at| (self.offset + self.buffer.len() as u64, at)));
        self.apply_key(before);
        Ok(has_grown)
    }
}

impl<R: Read> Supply for Source<R> {
    #[inline]
    fn peek(&mut self, count: usize) -> Result<&[u8]> {
        while self.buffer.len() - self.spent < count && self.refill()? {}
        let unread = &self.buffer[self.spent..];
        Ok(&unread[..count.min(unread.len())])
    }

    fn consume(&mut self, count: usize) {
        self.spent += count;
        self.offset += count as u64;
        while self.pieces.pop_front_if(|&mut (end, _)| end <= self.offset).is_some() {}
    }
}
