//! The AVX2 form of `classes` and `octets`. It reads and writes only through arrays, so it cannot stray.

#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::{cast, pod_read_unaligned};
use tamis::CodePath;

use super::classes::{BLOCK, Classes, Input, TERMINAL_ESCAPE, TRIGGER_TABLES};
use super::octets::{Lengths, PLACES};
use super::sieve::Sieve;
use crate::Matcher;

/// Sifts with AVX2, or returns false if the processor lacks it.
pub(super) fn try_sift(sieve: &mut Sieve, matcher: &Matcher, text: &[u8]) -> bool {
    #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
    fn sift(sieve: &mut Sieve, matcher: &Matcher, text: &[u8]) {
        sieve.sift_with(
            matcher,
            text,
            |input, folded| classify(input, folded),
            |text, lengths| address(text, lengths),
        );
    }
    let is_supported = matches!(CodePath::current(), CodePath::Avx2 | CodePath::Vaes);
    if is_supported {
        // SAFETY: both of those paths are current only on a processor with these features.
        unsafe { sift(sieve, matcher, text) };
    }
    is_supported
}

#[inline]
#[target_feature(enable = "avx2")]
fn classify(input: &Input, folded: &mut [u8; BLOCK]) -> Classes<u32> {
    let splat = |byte: u8| _mm256_set1_epi8(byte as i8);
    let equals = |bytes, byte: u8| _mm256_cmpeq_epi8(bytes, splat(byte));
    // Moves `first` to -128, since AVX2 compares only signed bytes.
    let within = |bytes, first: u8, count: u8| {
        _mm256_cmpgt_epi8(splat(0x80 + count), _mm256_add_epi8(bytes, splat(0x80u8.wrapping_sub(first))))
    };
    let fits = |side: usize, bytes| {
        let [low, high] = TRIGGER_TABLES[side].map(|table| cast::<_, __m256i>([table; 2]));
        let high_halves = _mm256_and_si256(_mm256_srli_epi16::<4>(bytes), splat(15));
        _mm256_and_si256(_mm256_shuffle_epi8(low, bytes), _mm256_shuffle_epi8(high, high_halves))
    };

    let mask = |flags| _mm256_movemask_epi8(flags) as u32;
    let (bytes, next_bytes) = (pod_read_unaligned(&input[..BLOCK]), pod_read_unaligned(&input[1..]));
    let lower = _mm256_or_si256(bytes, splat(0x20));
    let (digit, letter) = (within(bytes, b'0', 10), within(lower, b'a', 26));
    *folded = cast(_mm256_or_si256(bytes, _mm256_and_si256(letter, splat(0x20))));

    // The hyphen and the dot are neighbours in ASCII.
    let punctuation = _mm256_or_si256(within(bytes, b'-', 2), equals(bytes, b'_'));
    let no_pair = equals(_mm256_and_si256(fits(0, bytes), fits(1, next_bytes)), 0);
    Classes {
        digit: mask(digit),
        letter: mask(letter),
        hex: mask(_mm256_or_si256(digit, within(lower, b'a', 6))),
        dot: mask(equals(bytes, b'.')),
        name: mask(_mm256_or_si256(_mm256_or_si256(digit, letter), punctuation)),
        colon: mask(equals(bytes, b':')),
        wide: mask(bytes),
        trigger: !mask(_mm256_andnot_si256(equals(bytes, TERMINAL_ESCAPE), no_pair)),
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn address(text: &[u8; 16], lengths: Lengths) -> u32 {
    let digits =
        _mm_shuffle_epi8(_mm_and_si128(cast(*text), _mm_set1_epi8(15)), cast(PLACES[usize::from(lengths)]));
    let halves = _mm_maddubs_epi16(digits, cast([[100u8, 10, 1, 0]; 4]));
    let octets = _mm_madd_epi16(halves, _mm_set1_epi16(1));
    _mm_cvtsi128_si32(_mm_shuffle_epi8(octets, cast([[0u8, 4, 8, 12]; 4]))) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_shape_of_address_as_the_portable_form_does() {
        for (lengths, text) in (0..=u8::MAX)
            .flat_map(|lengths| [b"9876543210987654", b"\xff.1x2\x80255255?099"].map(|text| (lengths, text)))
        {
            if is_x86_feature_detected!("avx2") {
                // SAFETY: AVX2 was just detected.
                assert_eq!(unsafe { address(text, lengths) }, crate::scan::octets::address(text, lengths));
            }
        }
    }

    #[test]
    fn agrees_with_the_portable_form_on_every_pair_of_bytes() {
        if !is_x86_feature_detected!("avx2") {
            return;
        }
        let pairs: Vec<u8> = (0..=u16::MAX).flat_map(u16::to_le_bytes).collect();
        for input in pairs.windows(BLOCK + 1).step_by(15) {
            let (input, mut folded, mut expected) = (input.try_into().unwrap(), [0; BLOCK], [0; BLOCK]);
            // SAFETY: AVX2 was detected above.
            let classes = unsafe { classify(input, &mut folded) };
            assert_eq!(classes, crate::scan::classes::classify(input, &mut expected));
            assert_eq!(folded, expected);
        }
    }
}
