//! AES-128 with AES-NI and VAES.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::CodePath;
use crate::Digest;

/// An expanded key. One exists only if the processor has AES-NI and AVX2.
#[derive(Clone)]
pub(crate) struct RoundKeys {
    keys: [__m128i; 11],
    has_vaes: bool,
}

impl RoundKeys {
    pub(super) fn new(key: [u8; 16], path: CodePath) -> Option<Self> {
        let path = path.if_supported();
        (path != CodePath::Portable).then(|| Self {
            // SAFETY: `if_supported` found AES-NI.
            keys: unsafe { expand(cast(key)) },
            has_vaes: matches!(path, CodePath::Vaes | CodePath::Avx512),
        })
    }

    #[inline(always)]
    pub(super) fn encrypt(&self, block: u128) -> u128 {
        // SAFETY: `new` found AES-NI.
        unsafe { encrypt_one(&self.keys, block) }
    }

    #[inline]
    pub(super) fn encrypt_in_place(&self, blocks: &mut [Digest]) {
        // SAFETY: `new` found AES-NI and AVX2, and VAES if `has_vaes` is set.
        unsafe {
            if self.has_vaes {
                encrypt_with_vaes(&self.keys, blocks);
            } else {
                encrypt_with_aesni(&self.keys, blocks);
            }
        }
    }
}

#[target_feature(enable = "aes")]
fn expand(key: __m128i) -> [__m128i; 11] {
    #[target_feature(enable = "aes")]
    fn next<const ROUND_CONSTANT: i32>(key: __m128i) -> __m128i {
        let substituted = _mm_shuffle_epi32::<0xff>(_mm_aeskeygenassist_si128::<ROUND_CONSTANT>(key));
        let key = _mm_xor_si128(key, _mm_slli_si128::<4>(key));
        let key = _mm_xor_si128(key, _mm_slli_si128::<8>(key));
        _mm_xor_si128(key, substituted)
    }
    let mut keys = [key; 11];
    keys[1] = next::<0x01>(keys[0]);
    keys[2] = next::<0x02>(keys[1]);
    keys[3] = next::<0x04>(keys[2]);
    keys[4] = next::<0x08>(keys[3]);
    keys[5] = next::<0x10>(keys[4]);
    keys[6] = next::<0x20>(keys[5]);
    keys[7] = next::<0x40>(keys[6]);
    keys[8] = next::<0x80>(keys[7]);
    keys[9] = next::<0x1b>(keys[8]);
    keys[10] = next::<0x36>(keys[9]);
    keys
}

#[inline]
#[target_feature(enable = "aes")]
fn encrypt_one(keys: &[__m128i; 11], block: u128) -> u128 {
    let mut state = _mm_xor_si128(cast(block), keys[0]);
    for &key in &keys[1..10] {
        state = _mm_aesenc_si128(state, key);
    }
    cast(_mm_aesenclast_si128(state, keys[10]))
}

// The blocks are independent, so the processor overlaps the rounds of consecutive ones.
#[target_feature(enable = "aes,avx2")]
fn encrypt_with_aesni(keys: &[__m128i; 11], blocks: &mut [Digest]) {
    for block in blocks {
        *block = encrypt_one(keys, u128::from(*block)).into();
    }
}

#[target_feature(enable = "aes,avx2,vaes")]
fn encrypt_with_vaes(keys: &[__m128i; 11], blocks: &mut [Digest]) {
    let wide_keys: [__m256i; 11] = std::array::from_fn(|i| _mm256_broadcastsi128_si256(keys[i]));
    let (groups, rest) = blocks.as_chunks_mut::<8>();
    for group in groups {
        let mut pairs: [__m256i; 4] = cast(group.map(u128::from));
        for pair in &mut pairs {
            *pair = _mm256_xor_si256(*pair, wide_keys[0]);
        }
        for &key in &wide_keys[1..10] {
            for pair in &mut pairs {
                *pair = _mm256_aesenc_epi128(*pair, key);
            }
        }
        for pair in &mut pairs {
            *pair = _mm256_aesenclast_epi128(*pair, wide_keys[10]);
        }
        *group = cast::<_, [u128; 8]>(pairs).map(Digest::from);
    }
    encrypt_with_aesni(keys, rest);
}
