//! Addresses that are spent from twice, which gives away a one-time key and links a wallet's payments.
//!
//! ```
//! use tamis_chain::reuse::{Method, Spent};
//!
//! let mut spent = Spent::new(Method::Bloom, 1000, 1e-6)?;
//! assert!(!spent.insert(&"alice".parse()?)?);
//! assert!(spent.insert(&"alice".parse()?)?);
//! # Ok::<(), tamis_chain::Error>(())
//! ```

use tamis::filter::{Growing, Scalable};
use tamis::prelude::*;
use tamis::{Hasher, Seed};

use crate::Result;
use crate::ledger::Address;

/// The filter that remembers the addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// Bloom filters in 64 partitions. An address belongs to one, and each grows by itself, so no
    /// step allocates more than a small part of the whole.
    Bloom,
    /// One cuckoo filter, which is smaller at low rates.
    Cuckoo,
}

const PARTITIONS: usize = 64;

#[derive(Clone, Debug)]
enum Filters {
    Bloom { router: Box<Hasher>, partitions: Vec<Scalable> },
    Cuckoo(Box<Growing>),
}

/// The addresses that have been spent from. It grows as they come, and keeps to its rate.
#[derive(Clone)]
pub struct Spent(Filters);

tamis::brief_debug!(Spent);

impl Spent {
    /// An empty set that starts with room for `capacity` addresses, with a random seed.
    pub fn new(method: Method, capacity: u64, rate: f64) -> Result<Self> {
        Self::with_seed(method, capacity, rate, Seed::random())
    }

    /// As [`Self::new`], with a given seed.
    pub fn with_seed(method: Method, capacity: u64, rate: f64, seed: Seed) -> Result<Self> {
        Ok(Self(match method {
            Method::Cuckoo => Filters::Cuckoo(Growing::with_seed(capacity, rate, seed)?.into()),
            Method::Bloom => {
                // With one seed for both, a partition's addresses would crowd a part of its table.
                let own = Seed::from_bytes(u128::from(Hasher::new(seed).digest("partition")).to_le_bytes());
                let partition = Scalable::with_seed(capacity.div_ceil(PARTITIONS as u64), rate, own)?;
                Filters::Bloom { router: Hasher::new(seed).into(), partitions: vec![partition; PARTITIONS] }
            }
        }))
    }

    /// Records a spend, and says whether `address` may have had one before. No reuse is missed.
    pub fn insert(&mut self, address: &Address) -> Result<bool> {
        fn test_and_set(filter: &mut impl Insert, item: &[u8]) -> Result<bool> {
            let digest = filter.hasher().digest(item);
            Ok(filter.contains_digest(digest) || filter.insert_digest(digest).map(|()| false)?)
        }
        let item = address.as_item();
        match &mut self.0 {
            Filters::Bloom { router, partitions } => {
                test_and_set(&mut partitions[router.digest(item).index(PARTITIONS)], item)
            }
            Filters::Cuckoo(filter) => test_and_set(&mut **filter, item),
        }
    }

    /// The memory that the filters take.
    pub fn size_in_bytes(&self) -> usize {
        match &self.0 {
            Filters::Bloom { partitions, .. } => partitions.iter().map(Filter::size_in_bytes).sum(),
            Filters::Cuckoo(filter) => filter.size_in_bytes(),
        }
    }
}
