//! Gathers the entries of many lists, and compiles them.

use std::collections::HashMap;
use std::sync::Arc;

use tamis::{Hasher, Seed, prefetch_at};

use super::entries::{BATCH, Entry, hash_and_sort};
use super::notes::{self, NoteWriter};
use super::{Claim, List, Origins, Patterns, Ranges, Screen, Source, Table};
use crate::entry::Note;
use crate::indicator::address::AddressRange;
use crate::indicator::key::{self, Key};
use crate::{Counts, Error, IndicatorType, Report, Result, Selection, read};

/// Marks the number of a claim that has a note. That of any other is its source's.
const NOTED: u32 = 1 << 31;

/// Compiles lists, in any format, into one [`List`].
pub struct Builder {
    hasher: Hasher,
    columns: Vec<String>,
    selection: Selection,
    pub(super) sources: Vec<Source>,
    allowed: Vec<Arc<List>>,
    keys: Vec<u8>,
    entries: Vec<Entry>,
    ranges: Vec<(AddressRange, u32)>,
    notes: NoteWriter,
    noted: Vec<Claim>,
    numbers: HashMap<Claim, u32>,
}

tamis::brief_debug!(Builder);

impl Default for Builder {
    fn default() -> Self {
        Self::new()
    }
}

impl Builder {
    /// An empty builder with a random seed.
    pub fn new() -> Self {
        Self::with_seed(Seed::random())
    }

    /// An empty builder. With one seed, the same lists always compile to the same bytes.
    pub fn with_seed(seed: Seed) -> Self {
        Self {
            hasher: Hasher::new(seed),
            columns: Vec::new(),
            selection: Selection::default(),
            sources: Vec::new(),
            allowed: Vec::new(),
            keys: Vec::new(),
            entries: Vec::new(),
            ranges: Vec::new(),
            notes: NoteWriter::default(),
            noted: Vec::new(),
            numbers: HashMap::new(),
        }
    }

    /// Lists the column of this name, or of this number from 1, in each later table that has it.
    /// Without it, the columns are chosen by their names and contents.
    pub fn choose_column(&mut self, column: &str) {
        self.columns.push(column.into());
    }

    /// In later lists, keeps for good what `selection` keeps, and drops what is below its confidence.
    /// Expiry is always left to the moment of use.
    pub fn select(&mut self, selection: Selection) {
        self.selection = selection;
    }

    /// Adds the list in `text`, whatever its format. Hits will report it as `name`.
    pub fn read(&mut self, name: &str, text: &[u8]) -> Result<Report> {
        let (source, columns, selection) = (self.sources.len() as u32, self.columns.clone(), self.selection);
        let report = self.all_or_nothing(|builder| {
            read::read(name, text, &columns, selection, &mut |key, note| builder.push(key, source, note))
        })?;
        self.sources.push(report.source.clone());
        Ok(report)
    }

    /// Adds everything in a compiled list, under its own sources' names. What it allows is [allowed](Self::allow).
    pub fn add_list(&mut self, list: &List) -> Result<()> {
        self.add_part(list, |_, _| true)?;
        self.allowed.extend(list.allowed.clone());
        Ok(())
    }

    /// Keeps `list` inside the compiled list, none of whose entries is then reported where `list` matches.
    /// The other lists of a matcher are not silenced.
    pub fn allow(&mut self, list: List) {
        self.allowed.push(Arc::new(List { allowed: None, ..list }));
    }

    /// Adds the claims of `list` that `is_wanted`, given their keys.
    pub(crate) fn add_part(
        &mut self,
        list: &List,
        mut is_wanted: impl FnMut(&[u8], Claim) -> bool,
    ) -> Result<()> {
        let (first, mut sources) = (self.sources.len() as u32, list.sources().to_vec());
        self.all_or_nothing(|builder| {
            list.for_each_key(|key, origin| {
                for claim in list.claims(origin).filter(|&claim| is_wanted(key, claim)) {
                    let mut note = list.origins.note(claim);
                    let was_entry = note.terms.is_entry();
                    note.terms = note.terms.kept_by(&builder.selection);
                    if note.terms.is_entry() && !was_entry {
                        sources[claim.source as usize].entries.add(Key::parse(key).indicator_type());
                    }
                    if !builder.selection.doubts(note.context.confidence) {
                        builder.push(key, first + claim.source, &note);
                    }
                }
            });
            Ok(())
        })?;
        self.sources.append(&mut sources);
        Ok(())
    }

    pub(super) fn all_or_nothing<T>(&mut self, add: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let before = (
            self.keys.len(),
            self.entries.len(),
            self.ranges.len(),
            self.notes.bytes.len(),
            self.noted.len(),
        );
        let added = add(self).and_then(|added| {
            let longest = self.keys.len().max(self.notes.bytes.len());
            u32::try_from(longest).map(|_| added).map_err(|_| Error::TooLarge)
        });
        if added.is_err() {
            self.keys.truncate(before.0);
            self.entries.truncate(before.1);
            self.ranges.truncate(before.2);
            self.notes.truncate(before.3);
            self.noted.drain(before.4..).for_each(|claim| _ = self.numbers.remove(&claim));
        }
        added
    }

    pub(super) fn push(&mut self, key: &[u8], source: u32, note: &Note<'_>) {
        let from = match (Claim { source, note: self.notes.add(note) }) {
            Claim { note: notes::EMPTY, .. } => source,
            claim => *self.numbers.entry(claim).or_insert_with(|| {
                self.noted.push(claim);
                NOTED | (self.noted.len() as u32 - 1)
            }),
        };
        if let Some(range) = key::range_of(key) {
            self.ranges.push((range, from));
        } else if let (Ok(position), Ok(length)) = (self.keys.len().try_into(), u16::try_from(key.len())) {
            self.entries.push(Entry {
                low: 0,
                indicator_type: IndicatorType::Domain,
                position,
                length,
                from,
            });
            self.keys.extend_from_slice(key);
        }
    }

    /// Compiles what has been added.
    pub fn build(self) -> Result<List> {
        let Self { hasher, sources, mut allowed, keys, mut entries, mut ranges, notes, noted, .. } = self;
        let key_of = |entry: &Entry| entry.key(&keys);
        let mut sets = Sets::new(sources.len(), noted);

        hash_and_sort(&mut entries, &keys, &hasher);
        sets.merge(&mut entries, |a, b| a.low == b.low && key_of(a) == key_of(b), |entry| &mut entry.from);
        ranges.sort_unstable();
        sets.merge(&mut ranges, |a, b| a.0 == b.0, |range| &mut range.1);

        let is_entry = |claim: &Claim| notes::conditions(&notes.bytes, claim.note).terms.is_entry();
        let has_entry: Vec<_> = sets.sets.iter().map(|(set, _)| set.iter().any(is_entry)).collect();
        let mut indicators = Counts::default();
        entries
            .iter()
            .filter(|entry| has_entry[entry.from as usize])
            .for_each(|entry| indicators.add(entry.indicator_type));
        ranges
            .iter()
            .filter(|range| has_entry[range.1 as usize])
            .for_each(|_| indicators.add(IndicatorType::Range));

        let (origins, numbers) = Origins::build(&sets.sets, notes.bytes)?;
        entries.iter_mut().for_each(|entry| entry.from = numbers[entry.from as usize]);
        ranges.iter_mut().for_each(|range| range.1 = numbers[range.1 as usize]);
        let records = entries.chunks(BATCH).flat_map(|batch| {
            // The keys lie anywhere, and these reads overlap.
            for key in batch.iter().map(key_of) {
                prefetch_at(key, 0);
                prefetch_at(key, key.len().wrapping_sub(1));
            }
            batch.iter().map(|entry| (entry.low, key_of(entry), entry.from))
        });
        let (count, has_origins) = (entries.len(), entries.iter().any(|entry| entry.from != 0));
        let table = Table::build(hasher.clone(), has_origins, count, records)?;
        drop((keys, entries));

        let screen = Screen::build(&table, count)?;
        let patterns = if screen.has_patterns() { Patterns::build(&table) } else { Patterns::default() };
        let (ranges, (fingerprint, url_index)) = (Ranges::build(&ranges), Default::default());
        if allowed.len() > 1 {
            let mut all = Self::with_seed(hasher.seed());
            allowed.iter().try_for_each(|list| all.add_list(list))?;
            allowed = vec![Arc::new(all.build()?)];
        }
        let allowed = allowed.pop();
        Ok(List {
            sources,
            origins,
            indicators,
            screen,
            table,
            ranges,
            patterns,
            allowed,
            fingerprint,
            url_index,
        })
    }
}

/// Numbers the sets of claims, and counts the keys of each. A lone claim without a note has its
/// source's number.
struct Sets {
    noted: Vec<Claim>,
    sets: Vec<(Vec<Claim>, u64)>,
    numbers: HashMap<Vec<Claim>, u32>,
}

impl Sets {
    fn new(sources: usize, noted: Vec<Claim>) -> Self {
        let lone = |source| (vec![Claim { source, note: notes::EMPTY }], 0);
        Self { noted, sets: (0..sources as u32).map(lone).collect(), numbers: HashMap::new() }
    }

    /// Keeps one of each run of `items` with the same key, and puts the number of their set in it.
    fn merge<T: Copy>(
        &mut self,
        items: &mut Vec<T>,
        is_same: impl Fn(&T, &T) -> bool,
        from: impl Fn(&mut T) -> &mut u32,
    ) {
        let (mut start, mut kept, mut set) = (0, 0, Vec::new());
        while let Some(mut first) = items.get(start).copied() {
            let end = start + 1 + items[start + 1..].iter().take_while(|item| is_same(&first, item)).count();
            set.clear();
            set.extend(items[start..end].iter_mut().map(|item| self.claim(*from(item))));
            *from(&mut first) = self.number(&mut set);
            (items[kept], start) = (first, end);
            kept += 1;
        }
        items.truncate(kept);
    }

    fn claim(&self, from: u32) -> Claim {
        match from.checked_sub(NOTED) {
            Some(index) => self.noted[index as usize],
            None => Claim { source: from, note: notes::EMPTY },
        }
    }

    fn number(&mut self, set: &mut Vec<Claim>) -> u32 {
        set.sort_unstable();
        set.dedup();
        let number = match set[..] {
            [Claim { source, note: notes::EMPTY }] => source,
            _ => self.numbers.get(set).copied().unwrap_or_else(|| {
                self.sets.push((set.clone(), 0));
                self.numbers.insert(set.clone(), self.sets.len() as u32 - 1);
                self.sets.len() as u32 - 1
            }),
        };
        self.sets[number as usize].1 += 1;
        number
    }
}
