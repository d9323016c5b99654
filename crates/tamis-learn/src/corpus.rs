//! The items that a filter is built from, cleaned and split by site.

use std::collections::BTreeMap;

use tamis::{Hasher, Seed};

use crate::error::require;
use crate::{Error, Result, site};

const LEAST_ITEMS: usize = 500;
const LEAST_SITES: usize = 50;

/// The shares of the benign items that train the model, set the rates, and check them.
const SHARES: [f64; 3] = [0.6, 0.28, 0.12];

/// A benign item, and how often it is looked up. Only the ratios between visits matter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Visited<'a> {
    pub(crate) item: &'a [u8],
    pub(crate) visits: f64,
}

impl<'a> Visited<'a> {
    /// An item with its visits, which are finite and not negative.
    pub fn new(item: &'a (impl AsRef<[u8]> + ?Sized), visits: f64) -> Self {
        Self { item: item.as_ref(), visits }
    }

    /// An item with one visit, for a list in which all count alike.
    pub fn once(item: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        Self::new(item, 1.0)
    }
}

/// The benign items of some sites, site by site.
#[derive(Clone, Debug, Default)]
pub(crate) struct Fold<'a> {
    pub(crate) items: Vec<Visited<'a>>,
    /// The number of items of each site.
    pub(crate) sites: Vec<usize>,
}

/// Listed, benign and popular items, ready to train on and to build from.
///
/// Repeats are merged, and an item that is listed is neither benign nor popular. Benign items are
/// split by [`site`]: 60% train the model, 28% set the rates and 12% are held out to check them.
/// The order in which items are given makes no difference.
#[derive(Clone)]
pub struct Corpus<'a> {
    pub(crate) listed: Vec<&'a [u8]>,
    pub(crate) popular: Vec<Visited<'a>>,
    pub(crate) training: Fold<'a>,
    pub(crate) calibration: Fold<'a>,
    pub(crate) held_out: Fold<'a>,
    listed_and_popular: Vec<&'a [u8]>,
}

tamis::brief_debug!(Corpus<'_>);

impl<'a> Corpus<'a> {
    /// `benign` is a sample of what will be looked up, in the same form as `listed`: full URLs, or
    /// expressions such as `bad.example/path`. `popular` items will never be flagged.
    pub fn new(
        listed: &'a [impl AsRef<[u8]>],
        benign: &[Visited<'a>],
        popular: &[Visited<'a>],
    ) -> Result<Self> {
        let mut listed: Vec<_> = listed.iter().map(AsRef::as_ref).collect();
        listed.sort_unstable();
        listed.dedup();
        let is_listed = |entry: &Visited<'_>| listed.binary_search(&entry.item).is_ok();
        let (mut both, popular): (Vec<_>, Vec<_>) = merged(popular)?.into_iter().partition(is_listed);
        both.sort_by(|a, b| b.visits.total_cmp(&a.visits));
        let [training, calibration, held_out] =
            split(merged(benign)?.into_iter().filter(|entry| !is_listed(entry)));
        let listed_and_popular = both.iter().map(|entry| entry.item).collect();
        Ok(Self { listed, popular, training, calibration, held_out, listed_and_popular })
    }

    /// The items given as popular that are listed too, the most visited first. They stay listed.
    #[doc(hidden)]
    pub fn listed_and_popular(&self) -> &[&'a [u8]] {
        &self.listed_and_popular
    }

    pub(crate) fn benign(&self) -> impl Iterator<Item = &Visited<'a>> {
        [&self.training, &self.calibration, &self.held_out].into_iter().flat_map(|fold| &fold.items)
    }

    pub(crate) fn is_popular(&self, item: &[u8]) -> bool {
        self.popular.binary_search_by_key(&item, |entry| entry.item).is_ok()
    }

    pub(crate) fn require_enough_benign(&self) -> Result<()> {
        let folds = [&self.training, &self.calibration, &self.held_out];
        let items = folds.iter().map(|fold| fold.items.len()).sum();
        let sites = folds.iter().map(|fold| fold.sites.len()).sum();
        if items < LEAST_ITEMS || sites < LEAST_SITES {
            return Err(Error::TooFewBenign {
                items,
                sites,
                least_items: LEAST_ITEMS,
                least_sites: LEAST_SITES,
            });
        }
        Ok(())
    }
}

/// `entries` in order, with the visits of repeats added up.
fn merged<'a>(entries: &[Visited<'a>]) -> Result<Vec<Visited<'a>>> {
    let total: f64 = entries.iter().map(|entry| entry.visits).sum();
    require(total.is_finite() && entries.iter().all(|entry| entry.visits >= 0.0), || {
        "visits must be finite and not negative".into()
    })?;
    let mut entries = entries.to_vec();
    entries.sort_unstable_by_key(|entry| entry.item);
    let merge =
        |same: &[Visited<'a>]| Visited { visits: same.iter().map(|entry| entry.visits).sum(), ..same[0] };
    Ok(entries.chunk_by(|a, b| a.item == b.item).map(merge).collect())
}

/// Deals whole sites, in a fixed scrambled order, each to the fold that is furthest from its share.
fn split<'a>(benign: impl Iterator<Item = Visited<'a>>) -> [Fold<'a>; 3] {
    let (scrambler, mut sites) = (Hasher::new(Seed::from_bytes([0; 16])), BTreeMap::<_, Vec<_>>::new());
    for entry in benign {
        sites.entry(scrambler.digest(site(entry.item))).or_default().push(entry);
    }
    let mut folds: [Fold<'a>; 3] = Default::default();
    for items in sites.into_values() {
        let fullness = |index: usize| folds[index].items.len() as f64 / SHARES[index];
        let emptiest = (0..folds.len()).min_by(|&a, &b| fullness(a).total_cmp(&fullness(b))).unwrap_or(0);
        folds[emptiest].sites.push(items.len());
        folds[emptiest].items.extend(items);
    }
    folds
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_site_is_in_two_folds() {
        let spell = |site| {
            [format!("https://www.s{site}.co.uk/a"), format!("m.S{site}.co.uk/b"), format!("s{site}.co.uk")]
        };
        let urls: Vec<_> = (0..300).flat_map(spell).collect();
        let folds = split(urls.iter().map(Visited::once));
        let sites = |fold: &Fold<'_>| fold.items.iter().map(|entry| site(entry.item)).collect::<HashSet<_>>();
        assert_eq!(folds.each_ref().map(|fold| sites(fold).len()), [180, 84, 36]);
        assert_eq!(folds.iter().flat_map(sites).collect::<HashSet<_>>().len(), 300);
    }
}
