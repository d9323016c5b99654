//! Where mail starts.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::lines;

/// Fields that few files but mail have two of.
const FIELDS: [&str; 16] = [
    "arc-seal",
    "authentication-results",
    "cc",
    "content-transfer-encoding",
    "delivered-to",
    "dkim-signature",
    "from",
    "message-id",
    "mime-version",
    "received",
    "received-spf",
    "reply-to",
    "return-path",
    "sender",
    "subject",
    "to",
];

/// What the start of a text says of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Start {
    Mail,
    /// It has only headers so far, one of which is mail's.
    LikeMail,
    /// It has only headers so far.
    Headers,
    Other,
}

/// Mail is an mbox, a message, or one after other lines, such as the transcript of its delivery.
pub(crate) fn start(head: &[u8]) -> Start {
    static ENCODING: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("\nContent-Transfer-Encoding:"));
    let encoding = ENCODING.find(head);
    if encoding.is_some_and(|at| lines(head[..at].trim_ascii_start()).all(|line| !line.is_empty())) {
        return Start::Mail;
    }
    // Apple Mail puts a length first.
    let mut lines =
        lines(head).skip_while(|line| line.trim_ascii().iter().all(u8::is_ascii_digit)).peekable();
    if lines.next_if(|line| is_envelope(line)).is_some_and(|line| is_separator(line, true)) {
        return Start::Mail;
    }
    let mut seen = None;
    for line in lines.filter(|line| !line.starts_with(b" ") && !line.starts_with(b"\t")) {
        let length = line.iter().take_while(|&&byte| byte.is_ascii_graphic() && byte != b':').count();
        let is_unfinished = line.as_ptr_range().end == head.as_ptr_range().end && length == line.len();
        if !line.first().is_some_and(u8::is_ascii_alphabetic)
            || !(is_unfinished || line.get(length) == Some(&b':'))
        {
            return Start::Other;
        }
        let field = FIELDS.into_iter().find(|field| line[..length].eq_ignore_ascii_case(field.as_bytes()));
        let is_mime = field == Some("content-transfer-encoding")
            || line.get(..24).is_some_and(|start| start.eq_ignore_ascii_case(b"content-type: multipart/"));
        if is_mime || field.is_some_and(|field| *seen.get_or_insert(field) != field) {
            return Start::Mail;
        }
    }
    if seen.is_some() { Start::LikeMail } else { Start::Headers }
}

/// Whether a message's first line is an mbox's `From ` line, and not the old form `From : name`.
pub fn is_envelope(line: &[u8]) -> bool {
    line.strip_prefix(b"From ").is_some_and(|rest| !rest.trim_ascii_start().starts_with(b":"))
}

/// Whether `line` starts a message of an mbox.
///
/// Some writers leave a body's "From " unquoted, so a separator must have a date or a sender.
pub fn is_separator(line: &[u8], follows_blank: bool) -> bool {
    let Some(rest) = line.strip_prefix(b"From ") else { return false };
    let words: Vec<_> =
        rest.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).take(12).collect();
    let is_time = |word: &&[u8]| word.len() >= 4 && word[0].is_ascii_digit() && word[1..3].contains(&b':');
    let is_day = |word: &&[u8]| {
        let word = word.strip_suffix(b",").unwrap_or(word);
        [b"Mon", b"Tue", b"Wed", b"Thu", b"Fri", b"Sat", b"Sun"].iter().any(|day| word == *day)
    };
    let is_sender = |word: &&[u8]| word.contains(&b'@') || matches!(*word, b"-" | b"MAILER-DAEMON");
    let has_time = words.iter().any(is_time);
    (has_time && words.iter().any(is_day))
        || (follows_blank && words.first().is_some_and(is_sender) && (has_time || words.len() == 1))
}
