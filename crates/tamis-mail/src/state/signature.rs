//! The fuzzy signature of a body.

use tamis::{Digest, Hasher};

use crate::Message;
use crate::message::words::mix;

const BINS: usize = 32;
/// The most fingerprints that a message has.
pub(super) const LONGEST: u64 = BINS as u64 + 15;

/// Fingerprints of a message's own text, most of which a near copy shares.
#[derive(Debug)]
pub(super) struct Signature {
    /// A sample of the runs of three words: each falls in a bin, which keeps its greatest hash, as
    /// in MinHash. The hash is keyed, so a sender cannot tell which words to change.
    pub(super) body: Vec<u64>,
    /// Each pair of words in the opening. Messages that share only a long footer differ here.
    pub(super) opening: Vec<u64>,
    pub(super) words: usize,
}

impl Signature {
    pub(super) fn new(message: &Message<'_>, hasher: &Hasher) -> Self {
        const GROUP: usize = 256;
        let text = message.own_text();
        let (mut bins, mut runs, mut digests) = ([0; BINS], [0; GROUP], [Digest::default(); GROUP]);
        for start in (0..text.own.len().saturating_sub(2)).step_by(GROUP) {
            let threes = runs.iter_mut().zip(text.own[start..].windows(3));
            let count = threes.map(|(run, three)| *run = mix(mix(three[0]) ^ three[1]) ^ three[2]).count();
            hasher.digest_batch(&runs[..count], &mut digests[..count]);
            for digest in &digests[..count] {
                let bin = &mut bins[digest.index(BINS)];
                *bin = digest.high().max(*bin);
            }
        }
        Self {
            body: bins.into_iter().filter(|&bin| bin != 0).collect(),
            opening: match text.own[..text.opening] {
                [word] => vec![mix(word)],
                ref words => words.windows(2).map(|two| mix(two[0]) ^ two[1]).collect(),
            },
            words: text.own.len(),
        }
    }

    pub(super) fn fingerprints(&self) -> impl Iterator<Item = u64> {
        self.body.iter().chain(&self.opening).copied()
    }
}
