//! A filter of a block's logs in the 256 bytes of its bloom.
//!
//! Each address or topic is an equation over GF(2), whose terms come from its hash. The filter is
//! several solutions of the system, and a stranger satisfies each half of the time. That takes
//! about log2(1/rate) bits an item, the least possible. A ribbon filter is the same idea with short
//! equations, but its tables are too coarse for so few bytes.

use super::Receipts;

const BYTES: usize = 256;
/// The bytes before the solutions: the unknowns in each, then the lot that bounds the last.
const PREAMBLE: usize = 3;
const TABLE_BITS: usize = 8 * (BYTES - PREAMBLE);
const MOST_SOLUTIONS: usize = 32;

type Bits = [u64; BYTES / 8];

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Equation {
    terms: Bits,
    /// One bit for each whole solution.
    sums: u32,
    /// The bits that are left over make a short solution, for the items with the lowest lots.
    short_sum: u16,
    lot: u8,
    _unused: u8,
}

impl Equation {
    fn of(item: &[u8]) -> Self {
        let mut equation: Self = bytemuck::Zeroable::zeroed();
        blake3::Hasher::new().update(item).finalize_xof().fill(bytemuck::bytes_of_mut(&mut equation));
        equation
    }

    fn terms(&self, unknowns: usize) -> impl Iterator<Item = usize> + '_ {
        ones(&self.terms).take_while(move |&unknown| unknown < unknowns)
    }
}

fn ones(bits: &Bits) -> impl Iterator<Item = usize> + '_ {
    bits.iter().enumerate().flat_map(|(index, &word)| {
        let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
        rests.take_while(|&rest| rest != 0).map(move |rest| 64 * index + rest.trailing_zeros() as usize)
    })
}

/// Equations in echelon form: the one at each position has its first term there.
struct System(Vec<Option<(Bits, u32)>>);

impl System {
    /// False, with nothing changed, if the equation contradicts the others.
    fn add(&mut self, mut terms: Bits, mut sums: u32) -> bool {
        let unknowns = self.0.len();
        let words = unknowns.div_ceil(64);
        loop {
            let Some(first) = ones(&terms).next().filter(|&first| first < unknowns) else { return sums == 0 };
            let Some((other_terms, other_sums)) = &self.0[first] else {
                self.0[first] = Some((terms, sums));
                return true;
            };
            (first / 64..words).for_each(|word| terms[word] ^= other_terms[word]);
            sums ^= other_sums;
        }
    }

    /// For each unknown, its bit in every solution.
    fn solve(&self) -> Vec<u32> {
        let mut values = vec![0; self.0.len()];
        for (first, row) in self.0.iter().enumerate().rev() {
            if let Some((terms, sums)) = row {
                values[first] = ones(terms)
                    .map_while(|unknown| values.get(unknown))
                    .fold(*sums, |sum, value| sum ^ value);
            }
        }
        values
    }
}

/// What a header could hold in place of its bloom: the same addresses and topics in the same 256
/// bytes, at a lower rate. Like the bloom it has no seed, since anyone must be able to make it again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogFilter([u8; BYTES]);

/// The whole solutions that fit, and the unknowns of the short one.
fn shape(unknowns: usize) -> (usize, usize) {
    let solutions = (TABLE_BITS / unknowns.max(1)).min(MOST_SOLUTIONS);
    (solutions, TABLE_BITS - solutions * unknowns)
}

fn low_bits(bits: u32, count: usize) -> u32 {
    (u64::from(bits) & ((1 << count) - 1)) as u32
}

impl LogFilter {
    /// The filter of the logs in `receipts`.
    pub fn new(receipts: &Receipts) -> Self {
        let mut items = Vec::new();
        for log in receipts.0.iter().flat_map(|receipt| &receipt.logs) {
            items.push(&log.address[..]);
            items.extend(log.topics().iter().map(|topic| &topic[..]));
        }
        Self::of_items(items)
    }

    fn of_items(mut items: Vec<&[u8]>) -> Self {
        items.sort_unstable();
        items.dedup();
        let mut equations: Vec<_> = items.into_iter().map(Equation::of).collect();
        equations.sort_by_key(|equation| equation.lot);

        // One or two unknowns more than the equations are nearly always enough.
        let solve = |unknowns| {
            let (mut system, solutions) = (System(vec![None; unknowns]), shape(unknowns).0);
            let fits = |equation: &Equation| system.add(equation.terms, low_bits(equation.sums, solutions));
            equations.iter().all(fits).then(|| (unknowns, system.solve()))
        };
        let (unknowns, whole) =
            (equations.len()..=TABLE_BITS).find_map(solve).unwrap_or((TABLE_BITS + 1, Vec::new()));
        let (solutions, short_unknowns) = shape(unknowns);
        let mut short = System(vec![None; short_unknowns]);
        let refused =
            equations.iter().find(|equation| !short.add(equation.terms, u32::from(equation.short_sum & 1)));

        let mut bytes = [0; BYTES];
        bytes[..2].copy_from_slice(&(unknowns as u16).to_le_bytes());
        bytes[2] = refused.map_or(u8::MAX, |equation| equation.lot);
        let whole_bits = (0..solutions).flat_map(|solution| whole.iter().map(move |value| value >> solution));
        for (position, bit) in whole_bits.chain(short.solve()).enumerate() {
            bytes[PREAMBLE + position / 8] |= (bit as u8 & 1) << (position % 8);
        }
        Self(bytes)
    }

    /// The filter with these bytes.
    pub fn from_bytes(bytes: [u8; 256]) -> Self {
        Self(bytes)
    }

    /// The whole filter.
    pub fn as_bytes(&self) -> &[u8; 256] {
        &self.0
    }

    fn unknowns(&self) -> usize {
        u16::from_le_bytes([self.0[0], self.0[1]]).into()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.unknowns() == 0
    }

    /// Whether a log may have this address or topic.
    pub fn contains(&self, item: &[u8]) -> bool {
        let (equation, unknowns) = (Equation::of(item), self.unknowns());
        let (solutions, short_unknowns) = shape(unknowns);
        let holds = |solution: usize, length, sum: u32| {
            let bit = |position: usize| self.0[PREAMBLE + position / 8] >> (position % 8);
            let terms = equation.terms(length).map(|unknown| bit(solution * unknowns + unknown));
            terms.fold(sum as u8, |sum, term| sum ^ term) & 1 == 0
        };
        !self.is_empty()
            && (0..solutions).all(|solution| holds(solution, unknowns, equation.sums >> solution))
            && (equation.lot >= self.0[2] || holds(solutions, short_unknowns, equation.short_sum.into()))
    }

    /// The chance that it passes an address or topic that no log has.
    pub fn false_positive_rate(&self) -> f64 {
        let whole = 0.5f64.powi(shape(self.unknowns()).0 as i32);
        if self.is_empty() { 0.0 } else { whole * (1.0 - f64::from(self.0[2]) / 512.0) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filter_of(count: u32) -> LogFilter {
        let items: Vec<_> = (0..count).map(u32::to_le_bytes).collect();
        LogFilter::of_items(items.iter().map(|item| &item[..]).collect())
    }

    #[test]
    fn nothing_is_missed_and_the_rate_is_near_the_least_possible() {
        for count in [0u32, 1, 2, 63, 64, 300, 700, 1500, 2024, 3000] {
            let filter = filter_of(count);
            assert!((0..count).all(|item| filter.contains(&item.to_le_bytes())), "{count}");
            let strangers = (count..count + 10_000).filter(|item| filter.contains(&item.to_le_bytes()));
            let (passed, expected) = (strangers.count() as f64, 10_000.0 * filter.false_positive_rate());
            assert!(
                (passed - expected).abs() <= 4.0 * expected.sqrt() + 0.5,
                "{count}: {passed} for {expected}"
            );
            let least = 0.5f64.powf(2048.0 / f64::from(count));
            assert!(count < 300 || filter.false_positive_rate() < 1.25 * least, "{count}");
        }
    }

    #[test]
    fn the_encoding_is_fixed() {
        assert_eq!(&blake3::hash(filter_of(300).as_bytes()).to_hex()[..16], "092e715b6b129f1f");
    }
}
