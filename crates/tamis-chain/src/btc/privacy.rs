//! What a wallet's BIP37 filters give away to a node that tries every address it knows.
//!
//! The chance of guessing is Gervais, Capkun, Karame and Gruber's measure, and deniability is as
//! Kanemura, Toyoda and Ohtsuki apply it. Addresses here are a filter's items: see `script_items`.
//!
//! ```
//! use tamis_chain::btc::privacy::Exposure;
//! use tamis_chain::btc::spv::{Update, WalletFilter};
//!
//! let known: Vec<_> = (0..20_000u32).map(u32::to_le_bytes).collect();
//! let wallet = &known[..20];
//! let mut filters = [WalletFilter::new(20, 0.01, 1, Update::None)?, WalletFilter::new(20, 0.01, 2, Update::None)?];
//! for filter in &mut filters {
//!     wallet.iter().for_each(|address| filter.insert(address));
//! }
//! assert!(Exposure::measure(&filters[..1], &known, wallet)?.chance_of_guessing(1) < 0.2);
//! assert!(Exposure::measure(&filters, &known, wallet)?.chance_of_guessing(1) > 0.6);
//! # Ok::<(), tamis_chain::Error>(())
//! ```
//!
//! `script_items`: super::spv::script_items

use std::collections::HashSet;

use bitcoin::Block;

use super::spv::WalletFilter;
use super::spv::matching::is_relevant;
use crate::error::{Error, Result};

/// How well a wallet hides among the addresses that pass all of its filters.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Exposure {
    /// The distinct addresses that were tried.
    pub tried: usize,
    /// The wallet's addresses, N.
    pub owned: usize,
    /// The other addresses that pass, F.
    pub false_positives: usize,
    /// The share of the wallet's addresses each of whose bits is also set by a false positive, so that
    /// the filters would be the same if the wallet held those in its place.
    pub deniability: f64,
}

type Addresses<'a> = HashSet<&'a [u8]>;

fn distinct(addresses: &[impl AsRef<[u8]>]) -> Addresses<'_> {
    addresses.iter().map(AsRef::as_ref).collect()
}

fn passes(filters: &[WalletFilter], address: &[u8]) -> bool {
    filters.iter().all(|filter| filter.contains(address))
}

impl Exposure {
    /// The exact figures for `wallet`, whose addresses are tried along with those `known`. Addresses of
    /// the wallet that only some of the filters hold are left out, and it is an error if none remains.
    pub fn measure<A: AsRef<[u8]>>(filters: &[WalletFilter], known: &[A], wallet: &[A]) -> Result<Self> {
        let (mut others, mut owned) = (distinct(known), distinct(wallet));
        others.retain(|address| !owned.contains(address));
        let tried = others.len() + owned.len();
        others.retain(|address| passes(filters, address));
        owned.retain(|address| passes(filters, address));
        if owned.is_empty() {
            return Err(Error::InvalidSetting("no address of the wallet is in every filter".into()));
        }
        let mut deniable = owned.clone();
        for filter in filters {
            let cover: HashSet<_> = others.iter().flat_map(|address| filter.positions(address)).collect();
            deniable.retain(|address| filter.positions(address).all(|bit| cover.contains(&bit)));
        }
        let deniability = if others.is_empty() { 0.0 } else { deniable.len() as f64 / owned.len() as f64 };
        Ok(Self { tried, owned: owned.len(), false_positives: others.len(), deniability })
    }

    /// The figures as the node can reckon them, taking the wallet's addresses to be among those
    /// `known`. Their number is `owned`, or else is estimated from the share of bits that are set.
    pub fn estimate(
        filters: &[WalletFilter],
        known: &[impl AsRef<[u8]>],
        owned: Option<usize>,
    ) -> Result<Self> {
        let owned = owned.or_else(|| filters.iter().filter_map(estimated_items).min()).ok_or_else(|| {
            Error::InvalidSetting(
                "a filter that passes everything does not show how many addresses it holds".into(),
            )
        })?;
        let known = distinct(known);
        let positives = known.iter().filter(|address| passes(filters, address)).count();
        let false_positives = positives.saturating_sub(owned);
        let all_bits_covered = |filter: &WalletFilter| {
            let throws = false_positives as f64 * f64::from(filter.hashes());
            let missed = (1.0 - 1.0 / filter.ones().max(1) as f64).powf(throws);
            (1.0 - missed).powi(filter.hashes() as i32)
        };
        let deniability =
            if false_positives == 0 { 0.0 } else { filters.iter().map(all_bits_covered).product() };
        Ok(Self { tried: known.len(), owned: owned.min(positives), false_positives, deniability })
    }

    /// The chance that `guesses` addresses, picked among those that pass, are all the wallet's.
    pub fn chance_of_guessing(&self, guesses: usize) -> f64 {
        if guesses > self.owned {
            return 0.0;
        }
        let left = (0..guesses).map(|guessed| (self.owned - guessed) as f64);
        left.map(|left| left / (left + self.false_positives as f64)).product()
    }
}

fn estimated_items(filter: &WalletFilter) -> Option<usize> {
    let width = filter.width() as f64;
    let throws = (1.0 - filter.ones() as f64 / width).ln() / (1.0 - 1.0 / width).ln();
    let items = throws / f64::from(filter.hashes());
    items.is_finite().then(|| items.round() as usize)
}

/// What a node sends a wallet over a run of blocks, in transactions without their witnesses.
#[derive(Clone)]
#[non_exhaustive]
pub struct Traffic {
    /// The transactions that a filter without false positives would bring.
    pub wanted_transactions: u64,
    /// Their size.
    pub wanted_bytes: u64,
    /// The transactions that false positives bring.
    pub extra_transactions: u64,
    /// Their size.
    pub extra_bytes: u64,
    filter: WalletFilter,
    wallet: HashSet<Vec<u8>>,
}

tamis::brief_debug!(Traffic: wanted_transactions, wanted_bytes, extra_transactions, extra_bytes);

impl Traffic {
    /// No traffic yet, for `wallet` and its `filter`.
    pub fn new(filter: WalletFilter, wallet: &[impl AsRef<[u8]>]) -> Self {
        let wallet = wallet.iter().map(|address| address.as_ref().to_vec()).collect();
        Self {
            wanted_transactions: 0,
            wanted_bytes: 0,
            extra_transactions: 0,
            extra_bytes: 0,
            filter,
            wallet,
        }
    }

    /// Counts the next block. The filter is updated as a node would update it.
    pub fn add(&mut self, block: &Block) {
        for position in self.filter.match_block(block) {
            let transaction = &block.txdata[position];
            let (count, bytes) = match is_relevant(self.filter.update(), &mut self.wallet, transaction) {
                true => (&mut self.wanted_transactions, &mut self.wanted_bytes),
                false => (&mut self.extra_transactions, &mut self.extra_bytes),
            };
            *count += 1;
            *bytes += transaction.base_size() as u64;
        }
    }
}
