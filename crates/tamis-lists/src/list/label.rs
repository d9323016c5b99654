//! Adding a compiled list under another name, with what its reader has to say of it.

use std::borrow::Cow;

use bstr::ByteSlice;
use chrono::{DateTime, Utc};

use super::{Builder, List, Source};
use crate::entry::Note;
use crate::{Counts, Result};

/// A shorter secret may be a word, which an entry has by chance.
const SHORTEST_SECRET_IN_ENTRY: usize = 12;
const SHORTEST_SECRET_IN_CONTEXT: usize = 6;

/// What is said of every entry of a list, for [`Builder::add_as`].
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Label {
    /// The name that hits report.
    pub name: String,
    /// That of the entries which state none, and the most for the others.
    pub confidence: Option<u8>,
    /// They come before each entry's own.
    pub tags: Vec<String>,
    /// When the entries expire, unless they say sooner.
    pub expires: Option<DateTime<Utc>>,
    /// Entries that have expired by this moment are left out for good.
    pub drops_expired_by: Option<DateTime<Utc>>,
    /// Texts that must not be stored, should the publisher have repeated them.
    pub secrets: Vec<String>,
}

tamis::brief_debug!(Label: name, confidence, tags);

impl Label {
    /// One that only gives a name.
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    fn secrets(&self, shortest: usize) -> impl Iterator<Item = &String> {
        self.secrets.iter().filter(move |secret| secret.len() >= shortest)
    }

    fn apply<'a>(&'a self, key: &[u8], mut note: Note<'a>) -> Option<Note<'a>> {
        let context = &mut note.context;
        let texts = context.threat.iter_mut().chain(&mut context.reference).chain(&mut context.tags);
        for text in texts {
            for secret in self.secrets(SHORTEST_SECRET_IN_CONTEXT) {
                if text.contains(secret) {
                    *text = Cow::Owned(text.replace(secret, "***"));
                }
            }
        }
        if note.terms.exception.is_none() || note.terms.aside.is_some() {
            context.confidence = context.confidence.into_iter().chain(self.confidence).min();
            context.expires = context.expires.into_iter().chain(self.expires).min();
            if !self.tags.is_empty() {
                let own = std::mem::take(&mut context.tags);
                context.add_tags(self.tags.iter().map(|tag| Cow::Borrowed(tag.as_str())).chain(own));
            }
        }
        let has_expired =
            context.expires.zip(self.drops_expired_by).is_some_and(|(expires, by)| expires <= by);
        let has_secret = self.secrets(SHORTEST_SECRET_IN_ENTRY).any(|secret| key.contains_str(secret));
        (!has_expired && !has_secret).then_some(note)
    }
}

impl Builder {
    /// Adds the entries and exceptions of `list` as `label` says. What it [allows](List::allowed) is not added.
    #[doc(hidden)]
    pub fn add_as(&mut self, list: &List, label: &Label) -> Result<()> {
        let first = self.sources.len() as u32;
        // An exception holds within its own source, so those must stay apart.
        let is_one = !list.origins.has_exceptions();
        self.all_or_nothing(|builder| {
            list.for_each_key(|key, origin| {
                for claim in list.claims(origin) {
                    if let Some(note) = label.apply(key, list.origins.note(claim)) {
                        builder.push(key, if is_one { first } else { first + claim.source }, &note);
                    }
                }
            });
            Ok(())
        })?;
        let groups = list.sources().chunks(if is_one { usize::MAX } else { 1 });
        self.sources.extend(groups.map(|sources| Source::sum(&label.name, sources)));
        Ok(())
    }

    /// For a part of a list, of which the lines that the whole skipped say nothing.
    pub(crate) fn forget_skipped(&mut self) {
        self.sources.iter_mut().for_each(|source| source.skipped = 0);
    }
}

impl Source {
    fn sum(name: &str, sources: &[Self]) -> Self {
        let largest = sources.iter().max_by_key(|source| source.entries.total());
        let total = |count: &dyn Fn(&Self) -> u64| sources.iter().map(count).fold(0, u64::saturating_add);
        Self {
            name: name.into(),
            format: largest.map(|source| source.format.clone()).unwrap_or_default(),
            entries: Counts(std::array::from_fn(|index| total(&|source| source.entries.0[index]))),
            skipped: total(&|source| source.skipped),
        }
    }
}

impl List {
    pub(crate) fn without_expiry(&self) -> Result<Self> {
        if self.origins.tallies().all(|(_, note, _)| note.context.expires.is_none()) {
            return Ok(self.clone());
        }
        let mut builder = Builder::new();
        self.for_each_key(|key, origin| {
            self.claims(origin).for_each(|claim| {
                builder.push(key, claim.source, &self.origins.conditions(claim).terms.into())
            });
        });
        builder.sources = self.sources.clone();
        builder.build()
    }

    /// What its sources of this name list, if it has any.
    #[doc(hidden)]
    pub fn part_named(&self, name: &str) -> Result<Option<Self>> {
        let places: Vec<_> = (0..).zip(self.sources()).filter(|(_, source)| source.name == name).collect();
        if places.is_empty() {
            return Ok(None);
        }
        let mut builder = Builder::new();
        self.for_each_key(|key, origin| {
            for claim in self.claims(origin) {
                if let Ok(place) = places.binary_search_by_key(&claim.source, |(source, _)| *source) {
                    builder.push(key, place as u32, &self.origins.note(claim));
                }
            }
        });
        builder.sources = places.into_iter().map(|(_, source)| source.clone()).collect();
        builder.build().map(Some)
    }
}
