//! Sorts 32 bytes at a time into classes, one bit a byte. This is the portable form; `vector` has
//! the same in AVX2, and `avx512` for 64 bytes.

use crate::indicator::host::is_name_byte;

pub(super) const BLOCK: usize = 32;
pub(super) const TERMINAL_ESCAPE: u8 = 0x1b;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Classes<T> {
    pub(super) digit: T,
    pub(super) letter: T,
    pub(super) hex: T,
    pub(super) dot: T,
    /// What a name is made of: letters, digits, hyphens, underscores and dots.
    pub(super) name: T,
    pub(super) colon: T,
    /// Above ASCII.
    pub(super) wide: T,
    /// May start an escape, a defanged spelling or `://`, going by this byte and the next.
    pub(super) trigger: T,
}

impl<T> Classes<T> {
    pub(super) fn from_fn(mut make: impl FnMut() -> T) -> Self {
        let [digit, letter, hex, dot, name, colon, wide, trigger] = std::array::from_fn(|_| make());
        Self { digit, letter, hex, dot, name, colon, wide, trigger }
    }

    #[inline(always)]
    pub(super) fn map<U>(&self, convert: impl Fn(&T) -> U) -> Classes<U> {
        Classes {
            digit: convert(&self.digit),
            letter: convert(&self.letter),
            hex: convert(&self.hex),
            dot: convert(&self.dot),
            name: convert(&self.name),
            colon: convert(&self.colon),
            wide: convert(&self.wide),
            trigger: convert(&self.trigger),
        }
    }

    #[inline(always)]
    pub(super) fn each_mut(&mut self) -> [&mut T; 8] {
        let Self { digit, letter, hex, dot, name, colon, wide, trigger } = self;
        [digit, letter, hex, dot, name, colon, wide, trigger]
    }
}

/// The first and second bytes of each sort of trigger.
const TRIGGERS: [(&[u8], &[u8]); 8] = [
    (b"%", b"0123456789abcdefABCDEF"),
    (b":\\", b"/"),
    (b"\\", b"xunrt"),
    (b"[{", b".:/"),
    (b"[{", b"@aAdD"),
    (b"(", b".:/"),
    (b"(", b"@aAdD"),
    (b"#", b"0"),
];

/// For the first byte and the second, for its low half and its high: the triggers that it fits.
/// Testing the halves apart lets a few other pairs through, which the sieve turns away.
pub(super) const TRIGGER_TABLES: [[[u8; 16]; 2]; 2] = {
    let mut tables = [[[0; 16]; 2]; 2];
    let mut at = 0;
    while at < 2 * TRIGGERS.len() {
        let (trigger, side) = (at / 2, at % 2);
        let mut bytes = if side == 0 { TRIGGERS[trigger].0 } else { TRIGGERS[trigger].1 };
        while let [byte, rest @ ..] = bytes {
            tables[side][0][(*byte & 15) as usize] |= 1 << trigger;
            tables[side][1][(*byte >> 4) as usize] |= 1 << trigger;
            bytes = rest;
        }
        at += 1;
    }
    tables
};

/// Any form of [`classify`], for blocks of `N` bytes.
pub(super) trait Classify<const N: usize>:
    Fn(&[u8; N], &[u8; N], &mut [u8; N]) -> Classes<u64> + Copy
{
}

impl<const N: usize, F: Fn(&[u8; N], &[u8; N], &mut [u8; N]) -> Classes<u64> + Copy> Classify<N> for F {}

/// `next` starts a byte after `input`. Also writes the block in lower case to `folded`.
#[inline(always)]
pub(super) fn classify(input: &[u8; BLOCK], next: &[u8; BLOCK], folded: &mut [u8; BLOCK]) -> Classes<u64> {
    *folded = std::array::from_fn(|at| input[at].to_ascii_lowercase());
    let fits = |side: usize, byte: u8| {
        TRIGGER_TABLES[side][0][usize::from(byte & 15)] & TRIGGER_TABLES[side][1][usize::from(byte >> 4)]
    };
    Classes {
        digit: mask(|at| folded[at].is_ascii_digit()),
        letter: mask(|at| folded[at].is_ascii_lowercase()),
        hex: mask(|at| folded[at].is_ascii_hexdigit()),
        dot: mask(|at| folded[at] == b'.'),
        name: mask(|at| is_name_byte(folded[at])),
        colon: mask(|at| folded[at] == b':'),
        wide: mask(|at| !folded[at].is_ascii()),
        trigger: mask(|at| (fits(0, input[at]) & fits(1, next[at]) != 0) | (input[at] == TERMINAL_ESCAPE)),
    }
}

#[inline(always)]
fn mask(is_in_class: impl Fn(usize) -> bool) -> u64 {
    let flags: [u8; BLOCK] = std::array::from_fn(|at| is_in_class(at).into());
    // The product gathers the low bits of eight bytes in its top byte.
    let gather = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rev().fold(0, |mask, eight| mask << 8 | gather(eight))
}
