//! A filter that costs one multiplication and one read, and spares the keyed hash nearly all of a log's tokens.
//!
//! It is not keyed: passing it only leads to the keyed filter. It holds addresses, or the tails of
//! names and hashes. A name's tail is its last two labels, which it shares with all its parents.

use std::net::IpAddr;

use tamis::file::{Array, Reader, Writer};

/// The most that a tail has of its name or hash.
pub(crate) const TAIL: usize = 16;
/// With three bits for each, about one stranger in thirty passes.
const KEYS_IN_WORD: usize = 8;

/// An address or a tail, mixed. Compiled lists depend on how.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Badge(u64);

impl Badge {
    #[inline(always)]
    fn mixing(early: u64, late: u64) -> Self {
        let product = u128::from(early ^ 0x9e37_79b9_7f4a_7c15) * u128::from(late ^ 0xbb67_ae85_84ca_a73b);
        Self(product as u64 ^ (product >> 64) as u64)
    }

    #[inline(always)]
    pub(crate) fn of_ipv4(address: u32) -> Self {
        Self::mixing(0, address.into())
    }

    pub(super) fn of_ipv6(address: u128) -> Self {
        Self::mixing((address >> 64) as u64, address as u64)
    }

    /// That of the tail which is the last `length` of these bytes.
    #[inline(always)]
    pub(crate) fn of_tail(bytes: &[u8; TAIL], length: usize) -> Self {
        static MASKS: [[u8; TAIL]; 2] = [[0; TAIL], [u8::MAX; TAIL]];
        let mask =
            MASKS.as_flattened()[length.min(TAIL)..].first_chunk().expect("a mask starts at each length");
        let tail = u128::from_le_bytes(*bytes) & u128::from_le_bytes(*mask);
        Self::mixing(tail as u64, (tail >> 64) as u64)
    }

    /// That of a name, or of a hash in hex, in lower case.
    pub(crate) fn of_text(text: &[u8]) -> Self {
        let (tail, mut bytes) = (crate::runs::tail(text, TAIL), [0; TAIL]);
        bytes[TAIL - tail.len()..].copy_from_slice(tail);
        let mut dots = tail.iter().rev().enumerate().filter(|&(_, &byte)| byte == b'.');
        Self::of_tail(&bytes, dots.nth(1).map_or(tail.len(), |(length, _)| length))
    }

    #[inline(always)]
    fn place(self, words: usize) -> (usize, u64) {
        let bits = 1 << (self.0 % 64) | 1 << ((self.0 >> 6) % 64) | 1 << ((self.0 >> 12) % 64);
        (((u128::from(self.0) * words as u128) >> 64) as usize, bits)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Gate(Array<u64>);

impl Gate {
    fn new(badges: &[Badge]) -> tamis::Result<Self> {
        let mut gate = Self(Array::zeroed(badges.len() / KEYS_IN_WORD + 1)?);
        let words = &mut *gate.0;
        for badge in badges {
            let (word, bits) = badge.place(words.len());
            words[word] |= bits;
        }
        Ok(gate)
    }

    #[inline]
    fn passes(&self, badge: Badge) -> bool {
        let mut answer = [false];
        self.pass(&[badge], &mut answer);
        answer[0]
    }

    /// Starts the reads that [`Self::pass`] will make.
    #[inline(always)]
    pub(crate) fn prefetch(&self, badges: &[Badge]) {
        let words = &*self.0;
        badges.iter().for_each(|badge| tamis::prefetch_at(words, badge.place(words.len()).0));
    }

    /// Sets the answer of each badge that passes. No branch waits for a read.
    #[inline(always)]
    pub(crate) fn pass(&self, badges: &[Badge], answers: &mut [bool]) {
        let words = &*self.0;
        for (answer, badge) in answers.iter_mut().zip(badges) {
            let (word, bits) = badge.place(words.len());
            *answer |= words[word] & bits == bits;
        }
    }

    fn read(reader: &mut Reader<'_>) -> tamis::Result<Self> {
        let gate = Self(reader.array()?);
        reader.check(!gate.0.is_empty(), "one of its gates is empty")?;
        Ok(gate)
    }
}

#[derive(Default)]
pub(super) struct Badges {
    pub(super) ipv4: Vec<Badge>,
    pub(super) ipv6: Vec<Badge>,
    pub(super) texts: Vec<Badge>,
}

/// Each sort of token has its own, so that the one that a log asks most may stay in the cache.
#[derive(Clone, Debug)]
pub(crate) struct Gates {
    pub(crate) ipv4: Gate,
    ipv6: Gate,
    pub(crate) texts: Gate,
}

impl Gates {
    pub(super) fn new(Badges { ipv4, ipv6, texts }: &Badges) -> tamis::Result<Self> {
        Ok(Self { ipv4: Gate::new(ipv4)?, ipv6: Gate::new(ipv6)?, texts: Gate::new(texts)? })
    }

    #[inline]
    pub(super) fn pass_address(&self, address: IpAddr) -> bool {
        match address {
            IpAddr::V4(address) => self.ipv4.passes(Badge::of_ipv4(address.to_bits())),
            IpAddr::V6(address) => self.ipv6.passes(Badge::of_ipv6(address.to_bits())),
        }
    }

    pub(super) fn write(&self, writer: &mut Writer<'_>) {
        [&self.ipv4, &self.ipv6, &self.texts].into_iter().for_each(|gate| writer.array(&gate.0));
    }

    pub(super) fn read(reader: &mut Reader<'_>) -> tamis::Result<Self> {
        Ok(Self { ipv4: Gate::read(reader)?, ipv6: Gate::read(reader)?, texts: Gate::read(reader)? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_has_the_badge_of_its_parents_and_stored_badges_stay() {
        assert_eq!(Badge::of_text(b"www.cdn.bad.io"), Badge::of_text(b"bad.io"));
        assert_ne!(Badge::of_text(b"notbad.io"), Badge::of_text(b"bad.io"));
        assert_eq!(
            [Badge::of_text(b"bad.example"), Badge::of_ipv4(0xcb00_7109)],
            [Badge(0xa4ce_e3c6_8ab2_f778), Badge(0xe56b_9a84_11ab_a62c)]
        );
    }

    #[test]
    fn few_strangers_pass_even_if_they_are_neighbours() {
        const COUNT: u32 = 50_000;
        let name = |number: u32| Badge::of_text(format!("host{number}.com").as_bytes());
        for badge in [&name as &dyn Fn(u32) -> Badge, &Badge::of_ipv4, &|number| Badge::of_ipv4(number << 8)]
        {
            let gate = Gate::new(&Vec::from_iter((0..COUNT).map(|number| badge(2 * number)))).unwrap();
            let mut answers = vec![false; 2 * COUNT as usize];
            gate.pass(&Vec::from_iter((0..2 * COUNT).map(badge)), &mut answers);
            assert!(answers.iter().step_by(2).all(|&passes| passes));
            let strangers = answers.iter().filter(|&&passes| passes).count() as u32 - COUNT;
            assert!(strangers < COUNT / 20, "{strangers}");
        }
    }
}
