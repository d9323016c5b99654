//! Folding the repeats of one indicator on one host into a count.

use std::collections::{BTreeMap, HashMap};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use tamis::{Hasher, Seed};
use tamis_lists::KeptHit;

use crate::Record;
use crate::formats::{Finding, Repeats};

/// Past either, the oldest quiet time ends early.
const MOST_WINDOWS: usize = 100_000;
const MOST_BYTES: usize = 32 << 20;
/// What a record and each of its hits are taken to weigh, beyond the text.
const OVERHEAD: usize = 512;

/// A finding that owns its record.
#[derive(Clone, Debug)]
pub struct KeptFinding {
    file: String,
    line: u64,
    text: Arc<[u8]>,
    hits: Vec<KeptHit>,
    sender: Option<SocketAddr>,
    found: DateTime<Utc>,
    time: Option<DateTime<Utc>>,
    hosts: Vec<String>,
    repeats: Option<Repeats>,
}

impl KeptFinding {
    /// A copy of `finding`.
    pub fn new(finding: Finding<'_>) -> Self {
        let Finding { record, found, time, hosts, repeats, .. } = finding;
        let hits = record.hits.iter().map(KeptHit::new).collect();
        let (file, text) = (record.file.into(), record.text.into());
        Self { file, line: record.line, text, hits, sender: record.sender, found, time, hosts, repeats }
    }

    fn show(&self, show: &mut impl FnMut(&Finding<'_>)) {
        let hits = self.hits.iter().map(KeptHit::to_hit).collect();
        let record =
            Record { file: &self.file, line: self.line, text: &self.text, hits, sender: self.sender };
        let Self { found, time, repeats, sender, .. } = *self;
        show(&Finding { found, time, repeats, sender, hosts: self.hosts.clone(), ..Finding::new(&record) });
    }

    fn weight(&self) -> usize {
        self.text.len() + OVERHEAD * (1 + self.hits.len())
    }
}

/// Shows the first finding of an indicator on a host, and those of the next while as one, with a count.
///
/// A record's host is all that [`Finding::hosts`] names, with its sender. If it has neither, it is the log.
pub struct Quiet {
    period: Duration,
    hasher: Hasher,
    /// The number of each key's window, and the windows from the oldest on.
    numbers: HashMap<u128, u64>,
    windows: BTreeMap<u64, Window>,
    opened: u64,
    weight: usize,
    folded: u64,
}

tamis::brief_debug!(Quiet: period, opened, weight, folded);

struct Window {
    key: u128,
    opened: Instant,
    /// That of the record which opened it.
    time: Option<DateTime<Utc>>,
    /// The last that was folded, with the count of all.
    last: Option<Box<KeptFinding>>,
}

impl Quiet {
    /// Each quiet time lasts for `period`.
    pub fn new(period: Duration) -> Self {
        let (hasher, numbers, windows) = (Hasher::new(Seed::random()), HashMap::new(), BTreeMap::new());
        Self { period, hasher, numbers, windows, opened: 0, weight: 0, folded: 0 }
    }

    /// How many records have been folded.
    pub fn folded(&self) -> u64 {
        self.folded
    }

    /// Shows `finding`, unless each of its indicators is in a quiet time on its host. One whose own time
    /// is past that ends it.
    pub fn take(&mut self, mut finding: KeptFinding, now: Instant, mut show: impl FnMut(&Finding<'_>)) {
        let mut hosts = finding.hosts.clone();
        hosts.sort();
        hosts.extend(finding.sender.map(|sender| sender.ip().to_string()));
        let host = if hosts.is_empty() { finding.file.clone() } else { hosts.join("\n") };
        let key_of = |hit: &KeptHit| u128::from(self.hasher.digest(format!("{}\n{host}", hit.indicator())));
        let keys: Vec<_> = finding.hits.iter().map(key_of).collect();

        let mut is_news = false;
        for &key in &keys {
            if let Some(&number) = self.numbers.get(&key) {
                let apart = self.windows[&number].time.zip(finding.time).map(|(a, b)| (a - b).abs().to_std());
                if apart.is_none_or(|apart| apart.is_ok_and(|apart| apart < self.period)) {
                    continue;
                }
                self.close(number, &mut show);
            }
            (is_news, self.opened) = (true, self.opened + 1);
            self.numbers.insert(key, self.opened);
            self.windows.insert(self.opened, Window { key, opened: now, time: finding.time, last: None });
        }
        if is_news {
            finding.show(&mut show);
        } else {
            let mut by_window = BTreeMap::<_, Vec<_>>::new();
            for (key, hit) in keys.iter().zip(std::mem::take(&mut finding.hits)) {
                by_window.entry(self.numbers[key]).or_default().push(hit);
            }
            by_window
                .into_iter()
                .for_each(|(number, hits)| self.fold(number, KeptFinding { hits, ..finding.clone() }));
            self.folded += 1;
        }
        self.close_while(|quiet, _| quiet.windows.len() > MOST_WINDOWS || quiet.weight > MOST_BYTES, show);
    }

    fn fold(&mut self, number: u64, mut finding: KeptFinding) {
        let Some(window) = self.windows.get_mut(&number) else { return };
        let (last, earlier) = (finding.time.unwrap_or(finding.found), window.last.take());
        let (count, first) = earlier
            .as_ref()
            .and_then(|earlier| earlier.repeats)
            .map_or((0, last), |so_far| (so_far.count, so_far.first));
        finding.repeats = Some(Repeats { count: count + 1, first, last });
        self.weight = self.weight + finding.weight() - earlier.map_or(0, |earlier| earlier.weight());
        window.last = Some(finding.into());
    }

    /// Ends the quiet times that are over by `now`, and shows their counts.
    pub fn expire(&mut self, now: Instant, show: impl FnMut(&Finding<'_>)) {
        self.close_while(|quiet, oldest| now.duration_since(oldest.opened) >= quiet.period, show);
    }

    /// Ends them all.
    pub fn finish(&mut self, show: impl FnMut(&Finding<'_>)) {
        self.close_while(|_, _| true, show);
    }

    fn close_while(&mut self, is_due: impl Fn(&Self, &Window) -> bool, mut show: impl FnMut(&Finding<'_>)) {
        while let Some((&number, _)) =
            self.windows.first_key_value().filter(|(_, oldest)| is_due(self, oldest))
        {
            self.close(number, &mut show);
        }
    }

    fn close(&mut self, number: u64, show: &mut impl FnMut(&Finding<'_>)) {
        let Some(window) = self.windows.remove(&number) else { return };
        self.numbers.remove(&window.key);
        if let Some(last) = window.last {
            self.weight -= last.weight();
            last.show(show);
        }
    }
}
