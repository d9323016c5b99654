//! The forms in which a matcher holds indicators, and the questions that each must answer.

use std::net::IpAddr;

use tamis::filter::foreign::Dcso;
use tamis::prelude::*;

use super::walk::Expression;
use crate::compact::Shapes;
use crate::indicator::key::Key;
use crate::list::{Candidates, Ranges};
use crate::{CompactList, IndicatorType, List};

/// How far a URL is followed for a filter that cannot say when to stop.
const LONGEST_BLIND_URL: usize = 2048;
const MOST_BLIND_DELIMITERS: u32 = 32;
const MOST_BLIND_FOLDERS: usize = 64;

#[derive(Debug)]
pub(crate) enum Store {
    Exact(Box<List>),
    Compact(Box<CompactList>),
    Dcso {
        name: String,
        filter: Dcso,
    },
    /// Says yes to every key, and so shows which a compact list of these shapes would be asked.
    Everything(Shapes),
}

impl Store {
    pub(crate) fn as_exact(&self) -> Option<&List> {
        if let Self::Exact(list) = self { Some(list) } else { None }
    }

    fn shapes(&self) -> Option<&Shapes> {
        match self {
            Self::Compact(list) => Some(&list.shapes),
            Self::Everything(shapes) => Some(shapes),
            Self::Exact(_) | Self::Dcso { .. } => None,
        }
    }

    pub(crate) fn ranges(&self) -> Option<&Ranges> {
        match self {
            Self::Exact(list) => Some(&list.ranges),
            Self::Compact(list) => Some(&list.ranges),
            Self::Dcso { .. } | Self::Everything(_) => None,
        }
    }

    /// The lists that may hold a key of a store that has no origins.
    pub(super) fn names_with(&self, indicator_type: IndicatorType) -> Vec<&str> {
        match self {
            Self::Compact(list) => list.names_with(indicator_type).collect(),
            Self::Dcso { name, .. } => vec![name],
            Self::Exact(_) | Self::Everything(_) => Vec::new(),
        }
    }

    /// The origin of `key`, if it is held or may be.
    pub(super) fn find(&self, key: &[u8]) -> Option<u32> {
        let may_hold = match self {
            Self::Exact(list) => return list.table.find(key),
            Self::Compact(list) => list.may_hold(key),
            Self::Dcso { filter, .. } => {
                spellings(&Key::parse(key)).iter().any(|text| filter.contains(text.as_bytes()))
            }
            Self::Everything(_) => true,
        };
        may_hold.then_some(0)
    }

    /// Whether `lists` are shown to have all that it holds, so that what they lack is a filter's error.
    pub(super) fn is_covered_by(&self, lists: &[&List]) -> bool {
        match self {
            Self::Compact(list) => list.is_covered_by(lists),
            Self::Dcso { filter, .. } => filter.empty_like().is_ok_and(|mut again| {
                let keys = lists.iter().flat_map(|list| list.table.iter());
                let texts = keys.flat_map(|(key, _)| spellings(&Key::parse(key)));
                texts
                    .filter(|text| filter.contains(text.as_bytes()))
                    .for_each(|text| again.insert(text.as_bytes()));
                // Its bits are among the filter's, so the same rate means the same bits.
                again.false_positive_rate() == filter.false_positive_rate()
            }),
            Self::Exact(_) | Self::Everything(_) => true,
        }
    }

    /// Whether any domain, URL or mail address may have this host.
    pub(super) fn passes_name(&self, name: &[u8]) -> bool {
        self.as_exact().is_none_or(|list| list.screen.tokens.contains(name))
    }

    pub(super) fn passes_address(&self, address: IpAddr) -> bool {
        self.as_exact().is_none_or(|list| list.screen.passes_address(address))
    }

    pub(super) fn may_have_urls_at(&self, host: &[u8]) -> bool {
        match self {
            // Hosts are in lower case but for their escapes.
            Self::Exact(list) if host.contains(&b'%') => {
                list.screen.url_prefixes.contains(host.to_ascii_lowercase())
            }
            Self::Exact(list) => list.screen.url_prefixes.contains(host),
            _ => self.shapes().is_none_or(Shapes::has_urls),
        }
    }

    /// Whether a URL that is held may go on from `prefix`.
    pub(super) fn may_continue(&self, prefix: &mut Expression) -> bool {
        match (self, self.shapes()) {
            (Self::Exact(list), _) => list.screen.url_prefixes.contains(prefix.in_lower_case()),
            (_, Some(shapes)) => shapes.may_continue(prefix.len(), prefix.delimiters()),
            (_, None) => prefix.len() < LONGEST_BLIND_URL && prefix.delimiters() < MOST_BLIND_DELIMITERS,
        }
    }

    /// The URLs that are held at `host`, if they can be told.
    pub(super) fn urls_at(&self, host: &[u8]) -> Option<Candidates<'_>> {
        self.as_exact().and_then(|list| list.url_index.at(&list.table, host))
    }

    /// Hears of a walk for which they could not.
    pub(super) fn note_walk(&self, length: usize) {
        self.as_exact().into_iter().for_each(|list| list.url_index.note_walk(&list.table, length));
    }

    /// How many folders of one URL are looked up. A list, exact or compact, stops the walk itself.
    pub(super) fn most_folders(&self) -> usize {
        if matches!(self, Self::Dcso { .. }) { MOST_BLIND_FOLDERS } else { usize::MAX }
    }

    pub(crate) fn has_top_level_domains(&self) -> bool {
        self.as_exact().is_some_and(|list| list.screen.has_top_level_domains())
            || self.shapes().is_some_and(Shapes::has_top_level_domains)
    }

    pub(super) fn has_urls_in_any_case(&self) -> bool {
        self.as_exact().is_some_and(|list| list.screen.has_urls_in_any_case())
            || self.shapes().is_some_and(Shapes::has_urls_in_any_case)
    }
}

/// A DCSO filter holds lines as they were written, so the usual ways of writing each are tried.
fn spellings(key: &Key<'_>) -> Vec<String> {
    let text = key.to_text();
    match key {
        Key::Hash(_) => vec![text.to_ascii_uppercase(), text],
        Key::Url { .. } => {
            let bare_root = text.strip_suffix('/').filter(|host| !host.contains('/'));
            let with_schemes = [&text[..]]
                .into_iter()
                .chain(bare_root)
                .flat_map(|url| ["http", "https"].map(|scheme| format!("{scheme}://{url}")));
            with_schemes.chain([text.clone()]).collect()
        }
        _ => vec![text],
    }
}
