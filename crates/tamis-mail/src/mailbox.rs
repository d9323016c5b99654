//! Cutting a stream into messages.
//!
//! `mail-parser` has a reader for mbox too, but it holds a message of any size, drops whatever
//! precedes the first separator, and cuts at any sentence that starts with "From".

use std::io::{self, BufRead, Read};

use tamis_input::mail::{is_envelope, is_separator};

use crate::Message;
use crate::message::has_header;

/// The messages of an mbox, or the one message of a stream that is not an mbox.
///
/// Each is given as its bytes, with its `From ` line and without the `>` that mboxrd adds. Of a
/// message past [`Message::LARGEST`], only enough is kept for [`Message::parse`] to refuse it.
pub struct Mailbox<R> {
    reader: R,
    /// Unknown until the first line is read.
    is_mbox: Option<bool>,
    /// The separator that ended the last message.
    separator: Vec<u8>,
    has_ended: bool,
}

tamis::brief_debug!([R] Mailbox<R>: is_mbox, has_ended);

impl<R: BufRead> Mailbox<R> {
    /// Reads one message if the stream starts with a header, and otherwise an mbox.
    pub fn new(reader: R) -> Self {
        Self { reader, is_mbox: None, separator: Vec::new(), has_ended: false }
    }

    /// Reads one message, whatever its lines look like, as suits a Maildir's file.
    pub(crate) fn single(reader: R) -> Self {
        Self { is_mbox: Some(false), ..Self::new(reader) }
    }

    fn read_message(&mut self) -> io::Result<Vec<u8>> {
        let mut message = Vec::with_capacity(8 << 10);
        message.append(&mut self.separator);
        let (mut follows_blank, mut starts_line) = (false, true);
        loop {
            message.truncate(Message::LARGEST + 1);
            let start = message.len();
            if self.reader.by_ref().take(1 << 20).read_until(b'\n', &mut message)? == 0 {
                self.has_ended = true;
                return Ok(message);
            }
            let line = &message[start..];
            let is_blank = line.trim_ascii_start().is_empty();
            let is_whole = std::mem::replace(&mut starts_line, line.ends_with(b"\n"));
            if start == 0 && is_blank {
                message.clear();
            } else if *self.is_mbox.get_or_insert_with(|| is_envelope(line) || !has_header(line))
                && start > 0
                && is_whole
            {
                if is_separator(line, follows_blank) {
                    self.separator = message.split_off(start);
                    return Ok(message);
                }
                let quotes = line.iter().take_while(|&&byte| byte == b'>').count();
                if quotes > 0 && line[quotes..].starts_with(b"From ") {
                    message.remove(start);
                }
            }
            follows_blank = is_blank;
        }
    }
}

impl<R: BufRead> Iterator for Mailbox<R> {
    type Item = io::Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.has_ended {
            return None;
        }
        let message = self.read_message().inspect_err(|_| self.has_ended = true);
        message.map(|message| (!message.is_empty()).then_some(message)).transpose()
    }
}
