use super::{Match, Signatures};

/// Searches one input that arrives in pieces, keeping only as much of it as a match can span.
#[derive(Clone, Default)]
pub struct Stream {
    /// The end of what came before, and then the latest piece.
    text: Vec<u8>,
    /// The bytes of the input before `text`.
    offset: u64,
}

tamis::brief_debug!(Stream: offset);

impl Stream {
    /// A search from the start of an input.
    pub fn new() -> Self {
        Self::default()
    }

    /// The matches that `piece` completes, in the order of their offsets in the whole input.
    pub fn feed<'a>(&'a mut self, signatures: &'a Signatures, piece: &[u8]) -> Vec<Match<'a>> {
        let spent = self.text.len().saturating_sub(signatures.context());
        self.text.drain(..spent);
        self.offset += spent as u64;
        let fresh = self.text.len()..self.text.len() + piece.len();
        self.text.extend_from_slice(piece);

        let (mut matches, offset) = (Vec::new(), self.offset);
        signatures.find_touching(&self.text, fresh, &mut |found| {
            matches.push(Match { start: offset + found.start, ..found });
        });
        matches.sort_unstable_by_key(|found| (found.start, found.id));
        matches
    }

    /// The offset of the bytes that are still held, and those bytes. Every match of the latest
    /// piece lies in them.
    pub fn held(&self) -> (u64, &[u8]) {
        (self.offset, &self.text)
    }
}
