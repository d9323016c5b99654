//! MurmurHash3 in its 32-bit form, which BIP37 fixes. It is no defence against chosen input.

pub(super) fn murmur3(seed: u32, bytes: &[u8]) -> u32 {
    let scramble = |word: u32| word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);
    let (words, tail) = bytes.as_chunks();
    let state = words.iter().fold(seed, |state, &word| {
        (state ^ scramble(u32::from_le_bytes(word))).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
    });
    let tail = tail.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
    let state = state ^ scramble(tail) ^ bytes.len() as u32;
    let state = (state ^ state >> 16).wrapping_mul(0x85eb_ca6b);
    let state = (state ^ state >> 13).wrapping_mul(0xc2b2_ae35);
    state ^ state >> 16
}
