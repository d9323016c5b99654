//! Accounts that send by the clock.

use std::collections::HashMap;

use crate::ledger::Address;

const GAPS: usize = 10;
const ALIKE: usize = 8;
const TOLERANCE: f64 = 0.1;
/// A batch of payments spills over a few blocks, so only a pause this long starts a new one.
const PAUSE_MILLISECONDS: i64 = 90_000;

#[derive(Debug, Default)]
struct Rhythm {
    last: i64,
    gaps: [f32; GAPS],
    count: usize,
}

impl Rhythm {
    /// The gap that repeats, if one does with this beat.
    fn beat(&mut self, time: i64) -> Option<f64> {
        self.gaps[self.count % GAPS] = time.saturating_sub(self.last) as f32 / 1000.0;
        (self.last, self.count) = (time, self.count + 1);
        let mut gaps = self.gaps.map(f64::from);
        let usual = (self.count >= GAPS).then(|| *gaps.select_nth_unstable_by(GAPS / 2, f64::total_cmp).1)?;
        (gaps.iter().filter(|&gap| (gap - usual).abs() <= TOLERANCE * usual).count() >= ALIKE)
            .then_some(usual)
    }
}

#[derive(Debug, Default)]
struct Account {
    transactions: Rhythm,
    bursts: Rhythm,
    is_reported: bool,
}

/// Two generations of accounts: one that is silent for a whole generation is forgotten.
#[derive(Debug)]
pub(super) struct Bots {
    capacity: usize,
    recent: HashMap<Address, Account>,
    older: HashMap<Address, Account>,
}

impl Bots {
    pub(super) fn new(capacity: usize) -> Self {
        Self { capacity, recent: HashMap::new(), older: HashMap::new() }
    }

    /// The repeated gap in seconds, the first time that `sender` shows one.
    pub(super) fn observe(&mut self, sender: &Address, time: i64) -> Option<f64> {
        if !self.recent.contains_key(sender) {
            let start = || Rhythm { last: time, ..Rhythm::default() };
            let new = || Account { transactions: start(), bursts: start(), is_reported: false };
            let account = self.older.remove(sender).unwrap_or_else(new);
            if self.recent.len() >= self.capacity {
                std::mem::swap(&mut self.recent, &mut self.older);
                self.recent.clear();
            }
            self.recent.insert(sender.clone(), account);
        }
        let account = self.recent.get_mut(sender).filter(|account| !account.is_reported)?;
        let pause = time.saturating_sub(account.transactions.last);
        let between_bursts = (pause >= PAUSE_MILLISECONDS).then(|| account.bursts.beat(time)).flatten();
        let gap = (pause > 0).then(|| account.transactions.beat(time)).flatten().or(between_bursts);
        account.is_reported = gap.is_some();
        gap
    }
}
