//! The keyed hash: an item is pressed into one block, and AES-128 of that block is its digest.
//!
//! Pressing is scalar and the same everywhere; only the cipher has a fast path. The construction
//! and its collision bound are in `docs/research/hashing.md`.

mod digest;
mod group;
mod item;
mod seed;

pub use digest::Digest;
pub use item::{Encoding, Item, Tuple};
pub use seed::Seed;

use crate::arch::Cipher;

/// Items hashed together in a batch: enough to fill the AES pipelines, few enough for the stack.
pub(crate) const GROUP: usize = 256;

const BLOCK: usize = 16;
const CHUNK: usize = 128;

// The top byte of a block says what it holds, so blocks of different sorts never coincide.
// Short strings use their length, 0 to 15.
const INTEGER: u128 = 0x10 << 120;
const NEGATIVE_INTEGER: u128 = 0x11 << 120;
const KEY_DERIVATION: u128 = 0x20 << 120;
const FIELD: u128 = 0x30 << 120;
const TUPLE: u128 = 0x31 << 120;
const INNER_CHUNK: u128 = 0x80 << 120;
const LAST_CHUNK: u128 = 0xc0 << 120;
const CHUNK_SUM_BITS: u128 = u128::MAX >> 2;
const UNTAGGED_BITS: u128 = u128::MAX >> 8;

/// The keyed hash under one [`Seed`].
///
/// ```
/// use tamis::{Hasher, Seed};
///
/// let hasher = Hasher::new(Seed::random());
/// assert_eq!(hasher.digest("item"), hasher.digest(b"item"));
/// assert_eq!(hasher.digest(7u8), hasher.digest(7i64));
/// ```
#[derive(Clone)]
pub struct Hasher {
    seed: Seed,
    cipher: Cipher,
    nh_key: [u128; CHUNK / BLOCK],
}

impl Hasher {
    /// Expands `seed` into the keys of the hash.
    pub fn new(seed: Seed) -> Self {
        Self::with_cipher(seed, Cipher::new(seed.to_bytes()))
    }

    fn with_cipher(seed: Seed, cipher: Cipher) -> Self {
        let nh_key = std::array::from_fn(|i| cipher.encrypt(KEY_DERIVATION | i as u128));
        Self { seed, cipher, nh_key }
    }

    /// The seed that keys this hash.
    pub fn seed(&self) -> Seed {
        self.seed
    }

    /// Hashes one item.
    #[inline(always)]
    pub fn digest(&self, item: impl Item) -> Digest {
        Digest::from(self.cipher.encrypt(self.press(&item)))
    }

    /// Hashes `items` into `digests`, several times faster than one call for each.
    ///
    /// # Panics
    /// If the slices differ in length.
    #[inline]
    pub fn digest_batch<I: Item>(&self, items: &[I], digests: &mut [Digest]) {
        assert_eq!(items.len(), digests.len(), "one digest for each item");
        for (index, digests) in digests.chunks_mut(GROUP).enumerate() {
            self.digest_group(&items[index * GROUP..], digests);
        }
    }

    /// Hashes as many of the first `items` as there are `digests`, at most [`GROUP`]. The rest are
    /// taken to come next, and their bytes may be prefetched.
    #[inline(always)]
    pub(crate) fn digest_group<I: Item>(&self, items: &[I], digests: &mut [Digest]) {
        if digests.len() >= group::FEWEST_SORTED && matches!(items[0].encoding(), Encoding::Bytes(_)) {
            self.press_sorted(items, digests);
        } else {
            for (item, block) in items.iter().zip(digests.iter_mut()) {
                *block = Digest::from(self.press(item));
            }
        }
        self.cipher.encrypt_in_place(digests);
    }

    /// Hashes `items` a group at a time, and gives `visit` each group's offset and digests.
    #[inline]
    pub(crate) fn try_for_each_group<I: Item, E>(
        &self,
        items: &[I],
        mut visit: impl FnMut(usize, &[Digest]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut digests = [Digest::default(); GROUP];
        for (index, group) in items.chunks(GROUP).enumerate() {
            let digests = &mut digests[..group.len()];
            self.digest_group(&items[index * GROUP..], digests);
            visit(index * GROUP, digests)?;
        }
        Ok(())
    }

    /// As [`Self::try_for_each_group`], for work that cannot fail.
    #[inline]
    pub(crate) fn for_each_group<I: Item>(&self, items: &[I], mut visit: impl FnMut(usize, &[Digest])) {
        let Ok(()) = self.try_for_each_group(items, |offset, digests| {
            visit(offset, digests);
            Ok::<(), std::convert::Infallible>(())
        });
    }

    #[inline(always)]
    fn press(&self, item: &impl Item) -> u128 {
        match item.encoding() {
            Encoding::Unsigned(value) => INTEGER | u128::from(value),
            Encoding::Signed(value) if value < 0 => NEGATIVE_INTEGER | u128::from(value as u64),
            Encoding::Signed(value) => INTEGER | u128::from(value as u64),
            Encoding::Bytes(bytes) => self.press_bytes(bytes),
            Encoding::Sixteen(bytes) => self.press_bytes(&bytes),
            Encoding::Tuple(tuple) => self.press_tuple(tuple),
        }
    }

    /// Chains the fields' digests. The links have a tag of their own, so none is the digest of a nested tuple.
    fn press_tuple(&self, tuple: &dyn Tuple) -> u128 {
        let mut state = 0;
        tuple.for_each_field(&mut |field| {
            state = self.cipher.encrypt(FIELD | ((state ^ u128::from(self.digest(field))) & UNTAGGED_BITS));
        });
        TUPLE | (state & UNTAGGED_BITS)
    }

    #[inline(always)]
    fn press_bytes(&self, bytes: &[u8]) -> u128 {
        if bytes.len() < BLOCK {
            short_block(bytes)
        } else if bytes.len() <= CHUNK {
            LAST_CHUNK | (self.nh(bytes, 0).wrapping_add(bytes.len() as u128) & CHUNK_SUM_BITS)
        } else {
            self.press_chunks(bytes)
        }
    }

    fn press_chunks(&self, bytes: &[u8]) -> u128 {
        let length = bytes.len() as u128;
        let sum = |state: u128, start: usize, end: usize| {
            self.nh(&bytes[..end], start).wrapping_add(state).wrapping_add(length) & CHUNK_SUM_BITS
        };
        let (mut state, mut start) = (0, 0);
        while bytes.len() - start > CHUNK {
            state = self.cipher.encrypt(INNER_CHUNK | sum(state, start, start + CHUNK));
            start += CHUNK;
        }
        LAST_CHUNK | sum(state, start, bytes.len())
    }

    /// NH of `bytes[start..]`, at most one chunk. The last block is the last 16 of `bytes`, so it
    /// may overlap the one before: that spares padding, and the length tells the cases apart.
    #[inline(always)]
    fn nh(&self, bytes: &[u8], start: usize) -> u128 {
        let (blocks, _) = bytes[start..bytes.len() - 1].as_chunks();
        let last = bytes.last_chunk().expect("long items hold a block");
        let sum = nh_product(last, self.nh_key[blocks.len() % self.nh_key.len()]);
        (blocks.iter().zip(&self.nh_key))
            .fold(sum, |sum, (block, &key)| sum.wrapping_add(nh_product(block, key)))
    }
}

#[inline(always)]
fn nh_product(block: &[u8; BLOCK], key: u128) -> u128 {
    let block = u128::from_le_bytes(*block);
    let low = (block as u64).wrapping_add(key as u64);
    let high = ((block >> 64) as u64).wrapping_add((key >> 64) as u64);
    u128::from(low) * u128::from(high)
}

/// The bytes, zeros, and the length in the top byte. Overlapping reads spare a call to `memcpy`.
#[inline(always)]
fn short_block(bytes: &[u8]) -> u128 {
    let length = bytes.len();
    let (low, high) = if let (Some(head), Some(tail)) = (bytes.first_chunk(), bytes.last_chunk()) {
        (u64::from_le_bytes(*head), u64::from_le_bytes(*tail) >> 8 >> (8 * (15 - length)))
    } else if let (Some(head), Some(tail)) = (bytes.first_chunk(), bytes.last_chunk()) {
        let tail = u64::from(u32::from_le_bytes(*tail)) << (8 * (length - 4));
        (u64::from(u32::from_le_bytes(*head)) | tail, 0)
    } else {
        (bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)), 0)
    };
    u128::from(low) | u128::from(high | (length as u64) << 56) << 64
}

impl std::fmt::Debug for Hasher {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Hasher").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::CodePath;

    #[test]
    fn sorting_a_group_by_length_changes_no_digest() {
        let (hasher, text) = (Hasher::new(Seed::from_bytes([7; 16])), (0..=255).collect::<Vec<u8>>());
        // A step of zero fills one class, whose count must not carry into the next.
        for (first, step) in (0..150).map(|length| (length, 0)).chain([(0, 1), (5, 37)]) {
            let items: Vec<&[u8]> = (0..600).map(|i| &text[i % 100..][..(first + i * step) % 150]).collect();
            let mut digests = vec![Digest::default(); items.len()];
            hasher.digest_batch(&items, &mut digests);
            assert!(items.iter().map(|item| hasher.digest(item)).eq(digests), "from {first} by {step}");
        }
    }

    #[test]
    fn every_code_path_gives_the_same_digests() {
        let text: Vec<u8> = (0..700u32).map(|i| (i * 31 + i / 7) as u8).collect();
        let items: Vec<&[u8]> = (0..text.len()).map(|length| &text[..length]).collect();
        for key in [0, 1, u128::MAX, 0x0123_4567_89ab_cdef << 40] {
            let seed = Seed::from_bytes(key.to_le_bytes());
            let on = |path| Hasher::with_cipher(seed, Cipher::on_path(seed.to_bytes(), path));
            let oracle = on(CodePath::Portable);
            let expected: Vec<_> = items.iter().map(|item| oracle.digest(item)).collect();
            for path in [CodePath::Portable, CodePath::Avx2, CodePath::Vaes, CodePath::Avx512, CodePath::Neon]
            {
                let hasher = on(path);
                for count in (0..40).chain([items.len()]) {
                    let mut digests = vec![Digest::default(); count];
                    hasher.digest_batch(&items[..count], &mut digests);
                    assert_eq!(digests, expected[..count], "{path} with {count} items");
                }
            }
        }
    }
}
