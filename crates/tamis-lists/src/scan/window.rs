//! A stretch of text, small enough to stay in the cache, with its classes and marks.

use super::classes::{BLOCK, Classes};
use super::marks::{Marks, after_pairs, mark};
use super::processor::Processor;

/// Half as much is slower, since each batch of probes starts by waiting for memory.
const SIZE: usize = 16 << 10;
/// Bytes kept from the window before, so that a token can be read back from its end.
const HISTORY: usize = 128;
const AHEAD: usize = 2 << 10;
const BYTES: usize = HISTORY + SIZE;
const WORDS: usize = SIZE / 64;
const _: () = assert!(WORDS.is_multiple_of(64), "words are searched for marks 64 at a time");

/// One bit for each byte of the window and its history.
#[repr(align(64))]
pub(super) struct Bits([u8; BYTES / 8 + 8]);

impl Bits {
    const EMPTY: Self = Self([0; BYTES / 8 + 8]);
    /// How far back [`Self::before`] is sure to see.
    pub(super) const REACH: u32 = 56;

    #[inline(always)]
    fn word_at(&self, byte: usize) -> u64 {
        u64::from_le_bytes(*self.0[byte..].first_chunk().expect("there is room for a word"))
    }

    /// The bits before `end`, the nearest at the top; zeros beyond what one read gives.
    #[inline(always)]
    pub(super) fn before(&self, end: usize) -> u64 {
        self.word_at(end / 8 - 7) << 1 << (7 - end % 8)
    }

    /// The bits from `start` on, the nearest lowest, for at least [`Self::REACH`].
    #[inline(always)]
    fn from(&self, start: usize) -> u64 {
        self.word_at(start / 8) >> (start % 8)
    }
}

/// Positions count from the start of the history.
#[repr(C, align(64))]
pub(super) struct Window {
    /// It comes first, so that no store to it straddles two lines of the cache.
    pub(super) folded: [u8; BYTES],
    /// The text's position at the window's position `HISTORY`.
    start: usize,
    /// The 64-byte words that hold text.
    words: usize,
    /// The end of a text, and zeros as far as it is read.
    padded: [u8; SIZE + 1],
    pub(super) classes: Classes<Bits>,
    pub(super) marks: Marks<[u64; WORDS]>,
}

impl Window {
    pub(super) fn new() -> Self {
        let none = [0; WORDS];
        let marks = Marks { past_names: none, ipv4_ends: none, hash_ends: none, rarities: none };
        let classes = Classes::from_fn(|| Bits::EMPTY);
        Self { start: 0, words: 0, padded: [0; SIZE + 1], folded: [0; BYTES], classes, marks }
    }

    /// Where each window of `text` starts. A name at the very end is marked two bytes later.
    pub(super) fn starts(text: &[u8]) -> impl Iterator<Item = usize> {
        (0..text.len() + 2).step_by(SIZE)
    }

    /// Moves to `start`, which is the next of [`Self::starts`].
    #[inline(always)]
    pub(super) fn fill(&mut self, text: &[u8], start: usize, processor: impl Processor) {
        self.keep_history(start > 0);
        self.start = start;
        self.words = (text.len() + 2 - start).div_ceil(64).min(WORDS);

        let input: &[u8; SIZE + 1] = text.get(start..).and_then(<[u8]>::first_chunk).unwrap_or_else(|| {
            let rest = text.get(start..).unwrap_or_default();
            self.padded[..rest.len()].copy_from_slice(rest);
            self.padded[rest.len()..=64 * self.words].fill(0);
            &self.padded
        });
        for offset in (0..self.words.min(WORDS)).map(|word| word * BLOCK) {
            // The processor's own prefetching falls behind.
            tamis::prefetch_at(text, start + offset + AHEAD);
            let block = |at: usize| input[at..].first_chunk().expect("the input holds whole blocks");
            let folded = self.folded[HISTORY + offset..].first_chunk_mut().expect("so does the window");
            let mut masks = processor.classify(block(offset), block(offset + 1), folded);
            for (bits, mask) in self.classes.each_mut().into_iter().zip(masks.each_mut()) {
                bits.0[(HISTORY + offset) / 8..][..8].copy_from_slice(&mask.to_le_bytes());
            }
        }

        for word in 0..self.words.min(WORDS) {
            let byte = HISTORY / 8 + 8 * word;
            let classes_at = |byte: usize| self.classes.map(|bits| bits.word_at(byte));
            let (low, high) = (mark(classes_at(byte - 4)), mark(classes_at(byte)));
            let pairs = after_pairs(classes_at(byte));
            let join = |low: u64, high: u64| low >> 32 | high & u64::MAX << 32;
            self.marks.past_names[word] = join(low.past_names, high.past_names);
            self.marks.ipv4_ends[word] = join(low.ipv4_ends, high.ipv4_ends);
            self.marks.hash_ends[word] = join(low.hash_ends, high.hash_ends);
            self.marks.rarities[word] = join(low.rarities, high.rarities) | pairs;
        }
    }

    fn keep_history(&mut self, has_history: bool) {
        let keep = |bytes: &mut [u8], size: usize, history: usize| match has_history {
            true => bytes.copy_within(size..size + history, 0),
            false => bytes[..history].fill(0),
        };
        keep(&mut self.folded, SIZE, HISTORY);
        self.classes.each_mut().into_iter().for_each(|bits| keep(&mut bits.0, SIZE / 8, HISTORY / 8));
    }

    #[inline(always)]
    pub(super) fn in_text(&self, position: usize) -> usize {
        self.start + position - HISTORY
    }

    /// The bytes before `end`, in lower case.
    #[inline(always)]
    pub(super) fn before<const COUNT: usize>(&self, end: usize) -> &[u8; COUNT] {
        self.folded[..end].last_chunk().expect("the window has history")
    }

    /// The length of the run of a name's bytes at `start`, if this window holds enough to tell.
    #[inline(always)]
    fn name_length(&self, start: usize) -> Option<u32> {
        (start + 64 <= HISTORY + 64 * self.words.min(WORDS))
            .then(|| self.classes.name.from(start).trailing_ones().min(Bits::REACH))
    }

    /// Whether the text at `start` is surely a key and its `=`, as in a query.
    #[inline(always)]
    pub(super) fn has_key_at(&self, start: usize) -> bool {
        self.name_length(start).is_some_and(|length| self.folded[start + length as usize] == b'=')
    }

    /// Whether the text at `start` is surely a plain name with a path or the like after it.
    #[inline(always)]
    pub(super) fn has_plain_host_at(&self, start: usize) -> bool {
        let Some(length) = self.name_length(start) else { return false };
        let dots = self.classes.dot.from(start) & ((1 << length) - 1);
        let last_label = 64 - dots.leading_zeros();
        matches!(self.folded[start + length as usize], b'/' | b'?' | b' ' | b'"')
            & (dots != 0)
            & (dots & dots << 1 == 0)
            & self.folded[start + last_label as usize].is_ascii_lowercase()
    }
}

/// The positions of one sort of mark.
pub(super) struct Positions([u16; SIZE + 64]);

impl Positions {
    pub(super) const EMPTY: Self = Self([0; SIZE + 64]);

    /// The first of those that [`Self::of`] last gave.
    #[inline(always)]
    pub(super) fn first(&self, count: usize) -> &[u16] {
        &self.0[..count]
    }

    #[inline(always)]
    pub(super) fn of(
        &mut self,
        window: &Window,
        marks: &[u64; WORDS],
        usual: usize,
        processor: impl Processor,
    ) -> &mut [u16] {
        let mut count = 0;
        for (first, masks) in (0..window.words).step_by(64).zip(marks.as_chunks::<64>().0) {
            // The compiler makes vector comparisons of this.
            let marked = (0..64).fold(0u64, |marked, word| marked | u64::from(masks[word] != 0) << word);
            let mut marked = marked & u64::MAX >> (first + 64).saturating_sub(window.words);
            while marked != 0 {
                let word = marked.trailing_zeros() as usize;
                marked &= marked - 1;
                let slots: &mut [u16; 64] =
                    self.0[count % SIZE..].first_chunk_mut().expect("there is room for a word");
                count += masks[word].count_ones() as usize;
                processor.spread(usual, masks[word], (HISTORY + 64 * (first + word)) as u16, slots);
            }
        }
        &mut self.0[..count]
    }
}
