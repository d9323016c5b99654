//! Cutting syslog over TCP into messages, by either framing of RFC 6587.

/// A longer message is given in pieces.
pub const LONGEST_MESSAGE: usize = 64 << 10;
const MOST_DIGITS: usize = 9;

/// Cuts a stream into messages. Each may have its length before it, or a newline or a NUL after it.
///
/// ```
/// let (mut framer, mut messages) = (tamis_search::listen::Framer::default(), Vec::new());
/// framer.push(b"7 <13>one<13>two\n<13>th", |message| messages.push(message.to_vec()));
/// assert_eq!(messages, [b"<13>one", b"<13>two"]);
/// ```
#[derive(Default)]
pub struct Framer {
    pending: Vec<u8>,
    within: Within,
    has_pieces: bool,
    broken: u64,
}

tamis::brief_debug!(Framer: has_pieces, broken);

#[derive(Clone, Copy, Debug, Default)]
enum Within {
    #[default]
    Nothing,
    /// With the bytes that are still to be given.
    Counted(usize),
    Line,
}

impl Framer {
    /// Takes the next bytes, and gives the messages that they complete.
    pub fn push(&mut self, bytes: &[u8], mut give: impl FnMut(&[u8])) {
        self.pending.extend_from_slice(bytes);
        let mut rest = &self.pending[..];
        loop {
            let end = match self.within {
                Within::Nothing => {
                    let Some((within, length)) = opening(rest) else { break };
                    (self.within, self.has_pieces, rest) = (within, false, &rest[length..]);
                    continue;
                }
                Within::Counted(owed) => (owed <= rest.len().min(LONGEST_MESSAGE)).then_some((owed, 0)),
                Within::Line => {
                    memchr::memchr2(b'\n', 0, &rest[..rest.len().min(LONGEST_MESSAGE)]).map(|end| (end, 1))
                }
            };
            if let Some((length, trailer)) = end {
                give(&rest[..length]);
                (self.within, rest) = (Within::Nothing, &rest[length + trailer..]);
            } else if let Some(most) = rest.get(..LONGEST_MESSAGE) {
                // No indicator spans a space.
                let last = most.iter().rposition(u8::is_ascii_whitespace);
                let length = last.map_or(LONGEST_MESSAGE, |last| last + 1);
                give(&most[..length]);
                rest = &rest[length..];
                self.broken += u64::from(!std::mem::replace(&mut self.has_pieces, true));
                if let Within::Counted(owed) = &mut self.within {
                    *owed -= length;
                }
            } else {
                break;
            }
        }
        self.pending.drain(..self.pending.len() - rest.len());
    }

    /// The stream has ended. Gives what there is of its last message.
    pub fn end(&mut self, mut give: impl FnMut(&[u8])) {
        let within = std::mem::take(&mut self.within);
        self.broken += u64::from(matches!(within, Within::Counted(_)) && !self.has_pieces);
        if !self.pending.is_empty() {
            give(&std::mem::take(&mut self.pending));
        }
    }

    /// How many messages were too long to be given whole, or lacked their end, since the last call.
    pub(crate) fn take_broken(&mut self) -> u64 {
        std::mem::take(&mut self.broken)
    }
}

/// How the message that `bytes` start with is framed, and the length of its count. `None` if more must come.
fn opening(bytes: &[u8]) -> Option<(Within, usize)> {
    let digits = bytes.iter().take(MOST_DIGITS).take_while(|byte| byte.is_ascii_digit()).count();
    match (&bytes[..digits], &bytes[digits..]) {
        (_, []) | ([_, ..], [b' ']) => None,
        // Syslog starts with `<`, which tells a count from a line that starts with a number.
        (count @ [b'1'..=b'9', ..], [b' ', b'<', ..]) => {
            let count = count.iter().fold(0, |count, digit| 10 * count + usize::from(digit - b'0'));
            Some((Within::Counted(count), digits + 1))
        }
        _ => Some((Within::Line, 0)),
    }
}
