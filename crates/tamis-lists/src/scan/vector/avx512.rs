//! The vector layer in AVX-512.

use std::arch::x86_64::*;

use bytemuck::cast;
use tamis::CodePath;

use super::Vector;
use super::avx2::Avx2;
use crate::Matcher;
use crate::scan::classes::{BLOCK, Classes};
use crate::scan::octets::Lengths;
use crate::scan::processor::Processor;
use crate::scan::sieve::Sieve;

#[derive(Clone, Copy)]
pub(super) struct Avx512(Avx2);

impl Avx512 {
    pub(super) fn if_current() -> Option<Self> {
        Avx2::if_current().filter(|_| CodePath::current() == CodePath::Avx512).map(Self)
    }

    pub(super) fn sift(self, sieve: &mut Sieve, matcher: &Matcher, text: &[u8]) {
        #[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vbmi,avx512vbmi2,bmi1,bmi2,lzcnt,popcnt")]
        fn sift(processor: Avx512, sieve: &mut Sieve, matcher: &Matcher, text: &[u8]) {
            sieve.sift_with(matcher, text, processor);
        }
        // SAFETY: that path is current only on a processor with the function's features.
        unsafe { sift(self, sieve, matcher, text) }
    }
}

impl Processor for Avx512 {
    #[inline(always)]
    fn classify(self, input: &[u8; BLOCK], next: &[u8; BLOCK], folded: &mut [u8; BLOCK]) -> Classes<u64> {
        super::classify(self, input, next, folded)
    }

    #[inline(always)]
    fn address(self, text: &[u8; 16], lengths: Lengths) -> u32 {
        self.0.address(text, lengths)
    }

    #[inline(always)]
    fn spread(self, _: usize, mask: u64, start: u16, slots: &mut [u16; 64]) {
        // SAFETY: `self` shows that the instructions are there.
        unsafe {
            let places = _mm512_maskz_compress_epi8(
                mask,
                cast::<[u8; 64], _>(std::array::from_fn(|place| place as u8)),
            );
            // A narrow store seldom straddles two lines of the cache.
            let few = _mm_add_epi16(
                _mm_cvtepu8_epi16(_mm512_castsi512_si128(places)),
                _mm_set1_epi16(start as i16),
            );
            slots.as_chunks_mut::<8>().0[0] = cast(few);
            if mask.count_ones() > 8 {
                let halves = [_mm512_castsi512_si256(places), _mm512_extracti64x4_epi64::<1>(places)];
                for (slots, half) in slots.as_chunks_mut::<32>().0.iter_mut().zip(halves) {
                    *slots =
                        cast(_mm512_add_epi16(_mm512_cvtepu8_epi16(half), _mm512_set1_epi16(start as i16)));
                }
            }
        }
    }
}

#[inline(always)]
fn splat(byte: u8) -> __m512i {
    cast([byte; 64])
}

impl Vector<64> for Avx512 {
    type Bytes = __m512i;
    type Flags = u64;

    #[inline(always)]
    fn load(self, bytes: &[u8; 64]) -> Self::Bytes {
        cast(*bytes)
    }

    #[inline(always)]
    fn store(self, bytes: Self::Bytes) -> [u8; 64] {
        cast(bytes)
    }

    #[inline(always)]
    fn lower(self, bytes: Self::Bytes) -> Self::Bytes {
        // SAFETY: `self` shows that the instructions are there.
        unsafe { _mm512_or_si512(bytes, splat(0x20)) }
    }

    #[inline(always)]
    fn lower_where(self, flags: Self::Flags, bytes: Self::Bytes) -> Self::Bytes {
        // SAFETY: `self` shows that the instructions are there.
        unsafe { _mm512_mask_mov_epi8(bytes, flags, self.lower(bytes)) }
    }

    #[inline(always)]
    fn look_up(self, [low, high]: [[u8; 16]; 2], bytes: Self::Bytes) -> Self::Bytes {
        // SAFETY: `self` shows that the instructions are there.
        unsafe {
            let high_halves = _mm512_and_si512(_mm512_srli_epi16::<4>(bytes), splat(15));
            _mm512_and_si512(
                _mm512_shuffle_epi8(cast([low; 4]), bytes),
                _mm512_shuffle_epi8(cast([high; 4]), high_halves),
            )
        }
    }

    #[inline(always)]
    fn equals(self, bytes: Self::Bytes, byte: u8) -> Self::Flags {
        // SAFETY: `self` shows that the instructions are there.
        unsafe { _mm512_cmpeq_epi8_mask(bytes, splat(byte)) }
    }

    #[inline(always)]
    fn within(self, bytes: Self::Bytes, first: u8, count: u8) -> Self::Flags {
        // SAFETY: `self` shows that the instructions are there.
        unsafe { _mm512_cmplt_epu8_mask(_mm512_sub_epi8(bytes, splat(first)), splat(count)) }
    }

    #[inline(always)]
    fn above_ascii(self, bytes: Self::Bytes) -> Self::Flags {
        // SAFETY: `self` shows that the instructions are there.
        unsafe { _mm512_movepi8_mask(bytes) }
    }

    #[inline(always)]
    fn share_a_bit(self, one: Self::Bytes, other: Self::Bytes) -> Self::Flags {
        // SAFETY: `self` shows that the instructions are there.
        unsafe { _mm512_test_epi8_mask(one, other) }
    }

    #[inline(always)]
    fn either(self, one: Self::Flags, other: Self::Flags) -> Self::Flags {
        one | other
    }

    #[inline(always)]
    fn mask(self, flags: Self::Flags) -> u64 {
        flags
    }
}
