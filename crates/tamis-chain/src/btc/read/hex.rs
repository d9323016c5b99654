//! Hex in either case, on one line or many, with or without `0x`.

use std::io::BufRead;

use super::source::Place;
use crate::error::{Error, Result};

pub(super) struct HexText {
    line: u64,
    /// The first digit of a byte, and its line. A line may be wrapped between the two.
    pending: Option<(u8, u64)>,
    /// The characters since the last space.
    word_length: usize,
}

impl HexText {
    pub(super) fn new() -> Self {
        Self { line: 1, pending: None, word_length: 0 }
    }

    /// The next character that is not a space, which is left unread.
    pub(super) fn skip_space(&mut self, reader: &mut impl BufRead) -> Result<Option<u8>> {
        loop {
            match reader.fill_buf()?.first() {
                Some(&space) if space.is_ascii_whitespace() => self.line += u64::from(space == b'\n'),
                other => return Ok(other.copied()),
            }
            reader.consume(1);
        }
    }

    /// Adds bytes from one line, and none only at the end of the text.
    pub(super) fn next(&mut self, reader: &mut impl BufRead, bytes: &mut Vec<u8>) -> Result<Place> {
        let (before, mut place) = (bytes.len(), Place::Line(self.line));
        while bytes.len() == before {
            place = Place::Line(self.line);
            let text = reader.fill_buf()?;
            let Some(line) = text.split_inclusive(|&character| character == b'\n').next() else {
                let Some((_, line)) = self.pending else { break };
                return Err(Error::malformed(format!("the hex ends on line {line} in the middle of a byte")));
            };
            for &character in line {
                bytes.extend(self.take(character)?);
            }
            let length = line.len();
            reader.consume(length);
        }
        Ok(place)
    }

    fn take(&mut self, character: u8) -> Result<Option<u8>> {
        self.word_length += 1;
        match (char::from(character).to_digit(16), self.pending) {
            (Some(low), Some((high, _))) => {
                self.pending = None;
                return Ok(Some(high << 4 | low as u8));
            }
            (Some(high), None) => self.pending = Some((high as u8, self.line)),
            (None, Some((0, _))) if self.word_length == 2 && matches!(character, b'x' | b'X') => {
                self.pending = None;
            }
            (None, _) if character.is_ascii_whitespace() => {
                self.word_length = 0;
                self.line += u64::from(character == b'\n');
            }
            (None, _) => {
                let (character, line) = (character.escape_ascii(), self.line);
                return Err(Error::malformed(format!("`{character}` on line {line} is not a hex digit")));
            }
        }
        Ok(None)
    }
}
