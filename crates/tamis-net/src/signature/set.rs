use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use tamis::Seed;

use super::index::{Index, Tally};
use super::near::Searched;
use super::rules::{Rule, Rules};
use super::screen::Class;
use super::{Content, REACH, Signature};
use crate::{Error, Result};

/// The index is built again when the changes to it pass this many and an eighth of its size.
const FEWEST_CHANGES: usize = 64;
const NO_ENTRY: u32 = u32::MAX;

/// A signature's other strings, each with what is known of it in the whole text and in the part after
/// the fresh bytes.
type Searches<'a> = BTreeMap<Id, Vec<(&'a Content, [Searched; 2])>>;

/// Names a signature in its set. Ids count from zero in the order of adding, and are never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub u64);

/// One occurrence of a signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Match<'a> {
    /// Which signature it is.
    pub id: Id,
    /// The signature's name.
    pub name: &'a str,
    /// The offset of its main string.
    pub start: u64,
    /// The bytes that matched the main string.
    pub bytes: &'a [u8],
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    id: Id,
    /// Where its main string starts in `strings`, and its name in `names`.
    string: u32,
    name: u32,
    /// The entry before it with the same anchor.
    previous: u32,
    length: u16,
    name_length: u16,
    anchor: u16,
    class: u8,
    ignores_case: bool,
    has_others: bool,
    is_removed: bool,
}

/// A set of signatures, searched for together.
///
/// A filter for each class of lengths screens the text with a cheap hash of a rolling window
/// (Dharmapurikar and others). What passes is hashed with the keyed hash, a Bloomier filter names the
/// candidates (Ho and Lemieux), and their bytes are compared.
#[derive(Clone)]
pub struct Signatures {
    /// In the order of their ids.
    entries: Vec<Entry>,
    strings: Vec<u8>,
    names: String,
    others: HashMap<Id, Vec<Content>>,
    index: Index,
    next_id: Id,
    len: usize,
    changes: usize,
    context: usize,
    /// Those that only an inspector can follow.
    pub(super) rules: Rules,
}

tamis::brief_debug!(Signatures: len, changes, context);

impl Signatures {
    /// A set of `signatures`, whose ids are their positions, with a random seed.
    pub fn new(signatures: impl IntoIterator<Item = Signature>) -> Result<Self> {
        Self::with_seed(signatures, Seed::random())
    }

    /// As [`Self::new`], with a given seed in place of a random one.
    pub fn with_seed(signatures: impl IntoIterator<Item = Signature>, seed: Seed) -> Result<Self> {
        let mut set = Self::empty(seed, Id(0));
        for signature in signatures {
            set.append(signature)?;
        }
        set.indexed()
    }

    fn empty(seed: Seed, next_id: Id) -> Self {
        Self {
            entries: Vec::new(),
            strings: Vec::new(),
            names: String::new(),
            others: HashMap::new(),
            index: Index::new(std::iter::empty(), seed),
            next_id,
            len: 0,
            changes: 0,
            context: 0,
            rules: Rules::default(),
        }
    }

    pub(super) fn with_rules(self, rules: Vec<Rule>) -> Result<Self> {
        Ok(Self { rules: Rules::new(rules, self.index.seed())?, ..self })
    }

    /// Adds a signature, which the next search finds. Now and then a change builds the index again,
    /// which keeps the time for each constant on average.
    pub fn insert(&mut self, signature: Signature) -> Result<Id> {
        let id = self.append(signature)?;
        let last = self.entries.len() - 1;
        self.file(last, &Tally::of([self.string(&self.entries[last])].into_iter()));
        self.note_change();
        Ok(id)
    }

    /// Removes a signature, and says whether it was there.
    pub fn remove(&mut self, id: Id) -> bool {
        let Some(position) = self.position(id) else { return false };
        self.entries[position].is_removed = true;
        self.others.remove(&id);
        self.len -= 1;
        self.note_change();
        true
    }

    /// The name of a signature in the set.
    pub fn name(&self, id: Id) -> Option<&str> {
        self.position(id)
            .map(|position| self.name_of(&self.entries[position]))
            .or_else(|| self.rules.name(id))
    }

    /// The number of signatures.
    pub fn len(&self) -> usize {
        self.len + self.rules.len()
    }

    /// Whether there is no signature.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The memory that the set takes, with the signatures' bytes and names.
    pub fn size_in_bytes(&self) -> usize {
        let others =
            self.others.values().flatten().map(|other| size_of::<Content>() + other.bytes.capacity());
        self.entries.capacity() * size_of::<Entry>()
            + self.strings.capacity()
            + self.names.capacity()
            + self.others.capacity() * size_of::<(Id, Vec<Content>)>()
            + others.sum::<usize>()
            + self.index.size_in_bytes()
            + self.rules.size_in_bytes()
    }

    /// Gives `visit` every match in `text`, those that overlap too, in no particular order.
    pub fn find<'a>(&'a self, text: &'a [u8], mut visit: impl FnMut(Match<'a>)) {
        self.find_touching(text, 0..text.len(), &mut visit);
    }

    /// Whether it has any but rules.
    pub(super) fn has_strings(&self) -> bool {
        self.len > 0
    }

    /// The bytes on each side of new input that can take part in a match with it.
    pub(super) fn context(&self) -> usize {
        self.context
    }

    /// As [`Self::find`], but only the matches that are new now that `text[fresh]` has arrived.
    pub(super) fn find_touching<'a>(
        &'a self,
        text: &'a [u8],
        fresh: Range<usize>,
        visit: &mut dyn FnMut(Match<'a>),
    ) {
        let mut searches = Searches::new();
        self.index.candidates(text, |at, class, mut candidate| {
            while let Some(entry) = self.entries.get(candidate as usize) {
                candidate = entry.previous;
                // A false positive of the Bloomier filter may lead to any entry.
                if usize::from(entry.class) == class
                    && let Some(main) = self.confirm(entry, text, at)
                    && self.is_new(entry, text, main.clone(), &fresh, &mut searches)
                {
                    let (name, start) = (self.name_of(entry), main.start as u64);
                    visit(Match { id: entry.id, name, start, bytes: &text[main] });
                }
            }
        });
    }

    /// Where `entry`'s main string is, if it is in `text` with its anchor at `at`.
    #[inline]
    fn confirm(&self, entry: &Entry, text: &[u8], at: usize) -> Option<Range<usize>> {
        let start = at.checked_sub(entry.anchor.into())?;
        let main = start..start + usize::from(entry.length);
        let (found, wanted) = (text.get(main.clone())?, self.string(entry));
        let is_equal = if entry.ignores_case { found.eq_ignore_ascii_case(wanted) } else { found == wanted };
        (is_equal && !entry.is_removed).then_some(main)
    }

    /// Whether the other strings are near `main`, and the match needs the `fresh` bytes.
    #[inline]
    fn is_new<'a>(
        &'a self,
        entry: &Entry,
        text: &[u8],
        main: Range<usize>,
        fresh: &Range<usize>,
        searches: &mut Searches<'a>,
    ) -> bool {
        if !entry.has_others {
            return main.end > fresh.start && main.start < fresh.end;
        }
        let unsearched = || self.others[&entry.id].iter().map(|other| (other, Default::default())).collect();
        let others = searches.entry(entry.id).or_insert_with(unsearched);
        let mut is_whole_within = |from: usize, to: usize| {
            let near = main.start.saturating_sub(REACH).max(from)..(main.end + REACH).min(to);
            from <= main.start
                && main.end <= to
                && others
                    .iter_mut()
                    .all(|(other, searched)| searched[usize::from(from > 0)].holds(other, text, near.clone()))
        };
        is_whole_within(0, text.len())
            && !is_whole_within(0, fresh.start)
            && !is_whole_within(fresh.end, text.len())
    }

    fn position(&self, id: Id) -> Option<usize> {
        let position = self.entries.binary_search_by_key(&id, |entry| entry.id).ok()?;
        (!self.entries[position].is_removed).then_some(position)
    }

    #[inline]
    fn string(&self, entry: &Entry) -> &[u8] {
        &self.strings[entry.string as usize..][..entry.length.into()]
    }

    #[inline]
    fn name_of(&self, entry: &Entry) -> &str {
        &self.names[entry.name as usize..][..entry.name_length.into()]
    }

    /// Stores `signature` without indexing it.
    fn append(&mut self, signature: Signature) -> Result<Id> {
        signature.check()?;
        if self.strings.len().max(self.names.len()) > i32::MAX as usize {
            return Err(Error::InvalidSetting("signatures and their names are limited to 2 GiB".into()));
        }
        let (id, Signature { name, main, others }) = (self.next_id, signature);
        self.next_id.0 += 1;
        self.store(id, &name, &main.bytes, main.ignores_case, others);
        Ok(id)
    }

    fn store(&mut self, id: Id, name: &str, string: &[u8], ignores_case: bool, others: Vec<Content>) {
        self.entries.push(Entry {
            id,
            string: self.strings.len() as u32,
            name: self.names.len() as u32,
            previous: NO_ENTRY,
            length: string.len() as u16,
            name_length: name.len() as u16,
            anchor: 0,
            class: Class::index_for(string.len()) as u8,
            ignores_case,
            has_others: !others.is_empty(),
            is_removed: false,
        });
        self.strings.extend(string);
        self.names.push_str(name);
        self.len += 1;
        self.context = self.context.max(string.len() - 1 + if others.is_empty() { 0 } else { 2 * REACH });
        if !others.is_empty() {
            self.others.insert(id, others);
        }
    }

    /// Puts the entry at `position` in the index.
    fn file(&mut self, position: usize, tally: &Tally) {
        let entry = &mut self.entries[position];
        let string = &self.strings[entry.string as usize..][..entry.length.into()];
        let anchor = tally.rarest_anchor(string);
        entry.anchor = anchor as u16;
        // A false positive may name any entry, and a list must lead backwards to have an end.
        let previous = self.index.insert(position as u32, string, anchor);
        entry.previous = previous.filter(|&previous| (previous as usize) < position).unwrap_or(NO_ENTRY);
    }

    fn note_change(&mut self) {
        self.changes += 1;
        // Without the memory for a new index, the old one still gives the right answers.
        if self.changes > FEWEST_CHANGES.max(self.len / 8)
            && let Ok(rebuilt) = self.rebuilt()
        {
            *self = Self { rules: std::mem::take(&mut self.rules), ..rebuilt };
        }
    }

    /// The same set with a new index, and without what was removed.
    fn rebuilt(&self) -> Result<Self> {
        let mut set = Self::empty(self.index.seed(), self.next_id);
        for entry in self.entries.iter().filter(|entry| !entry.is_removed) {
            let others = self.others.get(&entry.id).cloned().unwrap_or_default();
            set.store(entry.id, self.name_of(entry), self.string(entry), entry.ignores_case, others);
        }
        set.indexed()
    }

    /// Builds the index of entries that have only been stored.
    fn indexed(mut self) -> Result<Self> {
        self.entries.shrink_to_fit();
        self.strings.shrink_to_fit();
        self.names.shrink_to_fit();

        self.index = Index::new(self.entries.iter().map(|entry| entry.length.into()), self.index.seed());
        let tally = Tally::of(self.entries.iter().map(|entry| self.string(entry)));
        (0..self.entries.len()).for_each(|position| self.file(position, &tally));
        drop(tally);
        self.index.settle()?;
        Ok(self)
    }
}
