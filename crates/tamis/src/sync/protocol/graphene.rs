//! Graphene (Ozisik and others): a Bloom filter screens the receiver's pool, and a small IBLT
//! corrects what the filter got wrong. The filter's rate is the one that makes the two smallest.

use std::f64::consts::LN_2;

use super::set::Hash;
use crate::filter::parts::{MOST_PROBES, probes};
use crate::sync::Iblt;
use crate::sync::error::{Result, require};
use crate::sync::iblt::{CELL_BYTES, shape};
use crate::sync::wire::{Cursor, put_string};
use crate::{Digest, Seed};

/// No honest filter, or filter and table, for a set of `items` is longer.
pub(super) fn longest_message(items: u64) -> u64 {
    items.saturating_mul(32).saturating_add(4096)
}

/// A classic Bloom filter, cut to the byte. With no probes it passes everything.
pub(super) struct Screen {
    probes: u8,
    bits: Vec<u8>,
    /// Each screen of an exchange has its own, so that their false positives are unrelated.
    round: u64,
}

fn screen_bytes(members: usize, rate: f64) -> f64 {
    members as f64 * -rate.ln() / (8.0 * LN_2 * LN_2)
}

/// The keys that a table must list when `mean` are expected: Poisson's tail at about 0.5%.
fn table_capacity(mean: f64) -> f64 {
    (mean + 2.7 * mean.sqrt() + 1.5).ceil()
}

impl Screen {
    /// A screen of `members` for a peer that will test `strangers` other items, and for which a table
    /// will list those that pass and `lacking` more.
    pub(super) fn new(members: &[Hash], strangers: f64, lacking: f64, round: u64) -> Self {
        let cost = |rate: f64| {
            let (parts, width) = shape(table_capacity(strangers * rate + lacking));
            screen_bytes(members.len(), rate) + parts as f64 * width as f64 * CELL_BYTES as f64
        };
        let rates = (0..=256).map(|step| (-f64::from(step) / 4.0).exp2());
        let rate = rates.min_by(|&a, &b| cost(a).total_cmp(&cost(b))).expect("there are rates");
        let bytes = if rate < 1.0 { screen_bytes(members.len(), rate) as usize + 1 } else { 0 };
        let probes = (-rate.log2()).round().max(1.0) as u8 * u8::from(bytes > 0);
        let mut screen = Self { probes, bits: vec![0; bytes], round };
        for &hash in members {
            screen.positions(hash).for_each(|bit| screen.bits[bit / 8] |= 1 << (bit % 8));
        }
        screen
    }

    fn positions(&self, [low, high]: Hash) -> impl Iterator<Item = usize> + use<> {
        let digest = Digest::from(u128::from(high) << 64 | u128::from(low)).remix(self.round);
        probes(digest, self.probes.into(), 8 * self.bits.len())
    }

    pub(super) fn passes(&self, hash: Hash) -> bool {
        self.positions(hash).all(|bit| self.bits[bit / 8] >> (bit % 8) & 1 == 1)
    }

    pub(super) fn rate(&self) -> f64 {
        let ones: u64 = self.bits.iter().map(|byte| u64::from(byte.count_ones())).sum();
        (ones as f64 / (8 * self.bits.len().max(1)) as f64).powi(self.probes.into())
    }

    pub(super) fn put(&self, bytes: &mut Vec<u8>) {
        bytes.push(self.probes);
        put_string(bytes, &self.bits);
    }

    pub(super) fn read(cursor: &mut Cursor<'_>, round: u64) -> Result<Self> {
        let ([probes], bits) = (cursor.array()?, cursor.string()?.to_vec());
        let is_sound = u64::from(probes) <= MOST_PROBES && (probes == 0 || !bits.is_empty());
        require(is_sound, "a filter's shape is impossible").map(|()| Self { probes, bits, round })
    }
}

/// How many of the `passed` are members, when a screen of this `rate` has tested `tested` items. A
/// screen that passes half of all strangers says too little.
pub(super) fn members_among(passed: f64, tested: f64, rate: f64) -> Option<f64> {
    (rate < 0.5).then(|| (passed - rate * tested) / (1.0 - rate))
}

/// The rounds of the three screens: the server's, the client's, and the server's second.
pub(super) const ROUNDS: [u64; 3] = [0, 1, 2];

/// A screen and a table of `members`, for a peer that holds `strangers` other items and all but
/// about `lacking` of these. The screen's rate comes with them.
pub(super) fn summary(
    members: &[Hash],
    strangers: f64,
    lacking: f64,
    round: u64,
    seed: Seed,
) -> (Vec<u8>, f64) {
    let screen = Screen::new(members, strangers, lacking, round);
    let expected = (strangers * screen.rate() + lacking).min(members.len() as f64 + 64.0);
    let table = Iblt::with_seed(table_capacity(expected) as usize, 0, seed);
    let mut table = table.expect("the table is no larger than the set that is in memory");
    members.iter().for_each(|&[id, _]| table.apply(id, &[], 1));
    let mut bytes = Vec::new();
    screen.put(&mut bytes);
    table.put(&mut bytes);
    (bytes, screen.rate())
}
