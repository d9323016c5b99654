//! Takes the values of a file's outermost JSON lists one at a time, so that a batch may be of any length.

use std::io::{BufRead, Read};

use serde::de::DeserializeOwned;

use crate::error::{Error, Result, well_formed};

pub(crate) enum Step<T> {
    Value(T),
    EndOfList,
    EndOfText,
}

pub(crate) struct JsonValues {
    open_lists: u64,
    mebibytes: u64,
    is_held_whole: bool,
}

/// Refuses text whose tree would take many times its length in memory, as `[{},{},...]` would.
struct Metered<R> {
    reader: R,
    /// Each byte earns one, and each node costs about an eighth of its memory.
    credit: Option<u64>,
    is_metered: bool,
}

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let count = self.reader.read(buffer)?;
        for byte in buffer[..count].iter().filter(|_| self.is_metered) {
            let cost = match byte {
                b'{' => 64,
                b'[' | b',' => 12,
                _ => 0,
            };
            self.credit = self.credit.and_then(|credit| (credit + 1).checked_sub(cost));
        }
        Ok(if self.credit.is_some() { count } else { 0 })
    }
}

impl JsonValues {
    pub(crate) fn of_at_most(mebibytes: u64) -> Self {
        Self { open_lists: 0, mebibytes, is_held_whole: false }
    }

    /// For values that are read into a tree, whose size must then be bounded too.
    pub(crate) fn held_whole(self) -> Self {
        Self { is_held_whole: true, ..self }
    }

    pub(crate) fn next<T: DeserializeOwned>(&mut self, reader: &mut impl BufRead) -> Result<Step<T>> {
        loop {
            match reader.fill_buf()?.first() {
                None => {
                    well_formed(self.open_lists == 0, "the JSON ends inside a list")?;
                    return Ok(Step::EndOfText);
                }
                Some(b'[') => self.open_lists += 1,
                Some(b']') if self.open_lists > 0 => {
                    self.open_lists -= 1;
                    reader.consume(1);
                    return Ok(Step::EndOfList);
                }
                Some(b',') if self.open_lists > 0 => {}
                Some(space) if space.is_ascii_whitespace() => {}
                Some(_) => return self.value(reader).map(Step::Value),
            }
            reader.consume(1);
        }
    }

    fn value<T: DeserializeOwned>(&self, reader: &mut impl BufRead) -> Result<T> {
        let mut limited = Metered { reader, credit: Some(4 << 20), is_metered: self.is_held_whole }
            .take(self.mebibytes << 20);
        T::deserialize(&mut serde_json::Deserializer::from_reader(&mut limited)).map_err(
            |error| match error {
                error if error.is_io() => Error::Io(error.into()),
                _ if limited.get_ref().credit.is_none() => {
                    Error::malformed("a JSON value has far more small parts than a node's answer")
                }
                _ if limited.limit() == 0 => {
                    Error::malformed(format!("a JSON value is over the limit of {} MiB", self.mebibytes))
                }
                error => Error::malformed(format!("{error} of a JSON value")),
            },
        )
    }
}
