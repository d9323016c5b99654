//! Hits as they are gathered, and as they are handed out.

use std::ops::Range;

use serde::{Serialize, Serializer};

use super::{Matcher, Remote};
use crate::indicator::key::Key;
use crate::list::Claim;
use crate::{Context, IndicatorType};

/// A place in the text, and the entry that matches it. It serialises as the hits of `tamis scan --json`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hit<'a> {
    /// The match as the text spells it, with `?` for each byte that is not UTF-8.
    pub matched: String,
    /// The entry in canonical form. A URL has no scheme.
    pub indicator: String,
    /// The type of the entry.
    pub indicator_type: IndicatorType,
    /// The offset of the first byte of the match.
    pub start: usize,
    /// The offset after its last byte.
    pub end: usize,
    /// The names of the lists that hold the entry.
    pub lists: Vec<&'a str>,
    /// Whether that is known, or only a filter's word.
    pub certainty: Certainty,
    /// The context of each list, or of none if no list has notes.
    context: Vec<Context<'a>>,
}

/// A [`Hit`] that outlives its matcher.
#[derive(Clone, Debug)]
pub struct KeptHit {
    /// Without its lists.
    hit: Hit<'static>,
    lists: Vec<String>,
}

impl KeptHit {
    /// A copy of `hit`.
    pub fn new(hit: &Hit<'_>) -> Self {
        let Hit { matched, indicator, indicator_type, start, end, lists, certainty, context } = hit.clone();
        let context = context.into_iter().map(Context::into_owned).collect();
        Self {
            hit: Hit {
                matched,
                indicator,
                indicator_type,
                start,
                end,
                lists: Vec::new(),
                certainty,
                context,
            },
            lists: lists.into_iter().map(Into::into).collect(),
        }
    }

    /// The entry in canonical form.
    pub fn indicator(&self) -> &str {
        &self.hit.indicator
    }

    /// The hit as it was.
    pub fn to_hit(&self) -> Hit<'_> {
        Hit { lists: self.lists.iter().map(String::as_str).collect(), ..self.hit.clone() }
    }
}

#[derive(Serialize)]
struct HitFields<'a> {
    r#match: &'a str,
    indicator: &'a str,
    r#type: IndicatorType,
    #[serde(skip_serializing_if = "Option::is_none")]
    start: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    end: Option<usize>,
    lists: &'a [&'a str],
    possible: bool,
    context: Vec<Context<'a>>,
}

impl<'a> Hit<'a> {
    /// What each of its [lists](Self::lists) says of the entry.
    pub fn context(&self) -> Vec<Context<'a>> {
        let said_by = |&list: &&'a str| self.context.iter().find(|context| context.list == list).cloned();
        self.lists.iter().map(|list| said_by(list).unwrap_or_else(|| Context::of_list(list))).collect()
    }

    /// Adds the lists behind one match of the entry.
    fn add(&mut self, matcher: &'a Matcher, found: &Match, claims: &[Claim]) {
        let Some(store) = matcher.store(found.store) else {
            let authority = found.store as usize - matcher.listed.len() - matcher.confirming.len();
            self.certainty = Certainty::Listed;
            return matcher.authorities[authority]
                .names(found.origin)
                .into_iter()
                .for_each(|name| self.name(name));
        };
        if store.as_exact().is_some() || self.indicator_type == IndicatorType::Range {
            self.certainty = Certainty::Listed;
        }
        match store.as_exact() {
            None => store.names_with(self.indicator_type).into_iter().for_each(|name| self.name(name)),
            Some(list) if claims.is_empty() => {
                list.claims(found.origin).for_each(|claim| self.name(list.name_of(claim)))
            }
            Some(list) => {
                for &claim in claims {
                    let said =
                        Context { list: list.name_of(claim).into(), ..list.origins.note(claim).context };
                    self.name(list.name_of(claim));
                    match self.context.iter_mut().find(|context| context.list == said.list) {
                        Some(context) => context.merge(said),
                        None => self.context.push(said),
                    }
                }
            }
        }
    }

    fn name(&mut self, list: &'a str) {
        if !self.lists.contains(&list) {
            self.lists.push(list);
        }
    }

    /// What it serialises as beside no text, where offsets would mean nothing.
    #[doc(hidden)]
    pub fn without_offsets(&self) -> impl Serialize {
        self.fields(None, None)
    }

    fn fields(&self, start: Option<usize>, end: Option<usize>) -> HitFields<'_> {
        let Self { matched, indicator, indicator_type, lists, certainty, .. } = self;
        let possible = *certainty == Certainty::Possible;
        let context = self.context();
        HitFields {
            r#match: matched,
            indicator,
            r#type: *indicator_type,
            start,
            end,
            lists,
            possible,
            context,
        }
    }
}

impl Serialize for Hit<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.fields(Some(self.start), Some(self.end)).serialize(serializer)
    }
}

/// How sure a hit is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Certainty {
    /// The entry's real bytes were compared.
    Listed,
    /// Only a filter without the real bytes holds it, and may be wrong at its stated rate.
    Possible,
}

#[derive(Clone, Debug)]
pub(crate) struct Match {
    pub(crate) span: Range<u32>,
    pub(super) store: u32,
    pub(super) origin: u32,
    pub(super) key: Range<usize>,
    /// Those of its origin's claims that stand, once it is settled, if its list has notes.
    pub(super) claims: Range<usize>,
    /// Whether its key is a domain above the name in the text.
    pub(super) is_of_parent: bool,
}

/// Matches with their keys, and the buffers that lookups reuse.
#[derive(Debug, Default)]
pub(crate) struct Found {
    pub(crate) matches: Vec<Match>,
    pub(super) keys: Vec<u8>,
    pub(super) claims: Vec<Claim>,
    /// Whether one match for each thing in the text will do.
    pub(super) is_first_only: bool,
    /// The matches that there were when the present lookups began.
    began_at: usize,
    pub(super) remote: Remote,
    pub(super) key_buffer: Vec<u8>,
    pub(super) lower_buffer: Vec<u8>,
}

impl Found {
    pub(crate) fn first_only() -> Self {
        Self { is_first_only: true, ..Self::default() }
    }

    pub(crate) fn given(self, remote: Remote) -> Self {
        Self { remote, ..self }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.matches.is_empty()
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &[u8]> {
        self.matches.iter().map(|found| self.key_of(found))
    }

    pub(super) fn key_of(&self, found: &Match) -> &[u8] {
        &self.keys[found.key.clone()]
    }

    pub(super) fn begin(&mut self) {
        self.began_at = self.matches.len();
    }

    /// Whether the present lookups have a match.
    pub(super) fn has_new(&self) -> bool {
        self.matches.len() > self.began_at
    }

    pub(crate) fn is_enough(&self) -> bool {
        self.is_first_only && self.has_new()
    }

    pub(crate) fn push(&mut self, span: Range<usize>, store: u32, origin: u32, key: &[u8]) {
        let start = self.keys.len();
        self.keys.extend_from_slice(key);
        self.matches.push(Match {
            span: span.start as u32..span.end as u32,
            store,
            origin,
            key: start..self.keys.len(),
            claims: self.claims.len()..self.claims.len(),
            is_of_parent: false,
        });
    }

    /// Forgets the matches from the `count`th on, which are the latest.
    pub(crate) fn truncate(&mut self, count: usize) {
        if let Some(first) = self.matches.get(count) {
            self.keys.truncate(first.key.start);
            self.claims.truncate(first.claims.start);
            self.matches.truncate(count);
        }
    }

    /// Of the matches from the `first`th on, keeps those whose keys are wanted.
    pub(super) fn retain_from(&mut self, first: usize, is_wanted: impl Fn(&[u8]) -> bool) {
        let keys = &self.keys;
        self.matches.extract_if(first.., |found| !is_wanted(&keys[found.key.clone()])).for_each(drop);
    }

    /// The matches from the `first`th on were found under layers, where a URL's ends may differ a
    /// little. Each takes the span of one that it overlaps with the same key, and so becomes one hit.
    pub(crate) fn merge_rereadings(&mut self, first: usize) {
        if first == self.matches.len() {
            return;
        }
        let Self { matches, keys, .. } = self;
        let mut order: Vec<_> = (0..matches.len()).map(|at| (&keys[matches[at].key.clone()], at)).collect();
        order.sort_by_key(|&(key, at)| (key, matches[at].span.start, matches[at].span.end));
        let mut rest = &order[..];
        while let Some(&(key, at)) = rest.first() {
            let end = matches[at].span.end;
            let overlaps = |other: &&(&[u8], usize)| other.0 == key && matches[other.1].span.start < end;
            let group;
            (group, rest) = rest.split_at(1 + rest[1..].iter().take_while(overlaps).count());
            let kept = group.iter().map(|&(_, at)| at).find(|&at| at < first).unwrap_or(at);
            let span = matches[kept].span.clone();
            group.iter().filter(|&&(_, at)| at >= first).for_each(|&(_, at)| matches[at].span = span.clone());
        }
    }

    /// The hits by position, longest first. One entry that ends at one place is one hit, however
    /// many readings and lists found it.
    pub(crate) fn into_hits<'a>(self, matcher: &'a Matcher, text: &[u8]) -> impl Iterator<Item = Hit<'a>> {
        let Self { mut matches, keys, claims, .. } = self;
        let key = |found: &Match| &keys[found.key.clone()];
        matches.sort_by_key(|found| (found.span.end, key(found), found.span.start));
        for at in 1..matches.len() {
            if (matches[at].span.end, key(&matches[at])) == (matches[at - 1].span.end, key(&matches[at - 1]))
            {
                matches[at].span.start = matches[at - 1].span.start;
            }
        }
        matches.sort_by_key(|found| {
            (found.span.start, std::cmp::Reverse(found.span.end), key(found), found.store)
        });

        let mut matches = matches.into_iter().peekable();
        std::iter::from_fn(move || {
            let first = matches.peek()?.clone();
            let key = &keys[first.key.clone()];
            let (start, end) = (first.span.start as usize, first.span.end as usize);
            let mut hit = Hit {
                matched: tamis_input::to_text(&text[start..end]).into_owned(),
                start,
                end,
                indicator: Key::parse(key).to_text(),
                indicator_type: Key::parse(key).indicator_type(),
                lists: Vec::new(),
                certainty: Certainty::Possible,
                context: Vec::new(),
            };
            while let Some(found) =
                matches.next_if(|found| found.span == first.span && keys[found.key.clone()] == *key)
            {
                hit.add(matcher, &found, &claims[found.claims.clone()]);
            }
            Some(hit)
        })
    }
}
