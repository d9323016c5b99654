//! Numbers packed into bytes, highest bit first.

#[derive(Default)]
pub(super) struct BitWriter {
    bytes: Vec<u8>,
    /// The low `pending` bits, fewer than 32, are still to be written.
    word: u64,
    pending: u32,
}

impl BitWriter {
    /// Writes `value`, which fits in `width` bits, at most 32.
    #[inline]
    pub(super) fn put(&mut self, value: u64, width: u32) {
        self.word = self.word << width | value;
        self.pending += width;
        if self.pending >= 32 {
            self.pending -= 32;
            self.bytes.extend(((self.word >> self.pending) as u32).to_be_bytes());
        }
    }

    /// Writes `count` ones and a zero.
    #[inline]
    pub(super) fn put_unary(&mut self, count: u64) {
        (0..count / 16).for_each(|_| self.put(0xffff, 16));
        let rest = count as u32 % 16;
        self.put((2 << rest) - 2, rest + 1);
    }

    /// The bytes, the last filled up with zeros.
    pub(super) fn finish(mut self) -> Vec<u8> {
        let last = ((self.word << (32 - self.pending)) as u32).to_be_bytes();
        self.bytes.extend(&last[..self.pending.div_ceil(8) as usize]);
        self.bytes
    }
}

/// Reads zeros past the end, so that one look at [`Self::is_at_end`] replaces a check of each number.
pub(super) struct BitReader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> BitReader<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    /// At least the next 56 bits, at the top of a word.
    #[inline]
    fn window(&self) -> u64 {
        let rest = self.bytes.get(self.position / 8..).unwrap_or_default();
        let padded = || std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0));
        u64::from_be_bytes(rest.first_chunk().copied().unwrap_or_else(padded)) << (self.position % 8)
    }

    /// A number of `width` bits, at most 32.
    #[inline]
    pub(super) fn take(&mut self, width: u32) -> u64 {
        let value = self.window() >> 32 >> (32 - width);
        self.position += width as usize;
        value
    }

    #[inline]
    pub(super) fn take_unary(&mut self) -> u64 {
        let start = self.position;
        while self.window().leading_ones() >= 56 {
            self.position += 56;
        }
        self.position += self.window().leading_ones() as usize + 1;
        (self.position - start - 1) as u64
    }

    /// Whether the last bit read was in the last byte.
    pub(super) fn is_at_end(&self) -> bool {
        self.position.div_ceil(8) == self.bytes.len()
    }
}
