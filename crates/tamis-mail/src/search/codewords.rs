//! The Bloom filter of one message's codewords.
//!
//! The core's filter only promises to stay under its rate, and a small one stays far under. Here
//! false matches are also cover for the true ones, so the rate is met from both sides.

use tamis::Digest;

/// The size of a filter that has `rate` when it holds `words`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    probes: u64,
    bytes: usize,
}

impl Shape {
    pub(super) fn new(words: u64, rate: f64) -> Self {
        let probes = (-rate.log2()).round().max(1.0);
        // The extra half word and bit make up for what the usual formula misses in a tiny filter.
        let bits = -probes * (words as f64 + 0.5) / (-rate.powf(probes.recip())).ln_1p() + 1.0;
        Self { probes: probes as u64, bytes: (bits / 8.0).ceil() as usize }
    }

    pub(super) fn with_bytes(self, bytes: usize) -> Self {
        Self { bytes, ..self }
    }

    pub(super) fn filter_of(self, codewords: impl Iterator<Item = Digest>) -> Vec<u8> {
        let mut filter = vec![0; self.bytes];
        codewords.flat_map(|codeword| self.bits(codeword)).for_each(|bit| filter[bit / 8] |= 1 << (bit % 8));
        filter
    }

    pub(super) fn contains(self, filter: &[u8], codeword: Digest) -> bool {
        self.bits(codeword).all(|bit| filter[bit / 8] >> (bit % 8) & 1 == 1)
    }

    /// The top bits of a multiplicative generator that starts at the codeword.
    fn bits(self, codeword: Digest) -> impl Iterator<Item = usize> {
        let mut state = u128::from(codeword) | 1;
        (0..self.probes).map(move |_| {
            state = state.wrapping_mul(0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645);
            Digest::from(state >> 64).index(8 * self.bytes)
        })
    }
}
