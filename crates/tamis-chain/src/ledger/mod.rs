//! Who paid whom, in one form for Bitcoin, Ethereum and tables.
//!
//! ```
//! use tamis_chain::ledger::{Sorter, Table};
//!
//! let csv = "block,from,to,value\n8,carol,bob,5\n7,alice,bob,2\n7,bob,carol,1\n";
//! let mut sorter = Sorter::default();
//! for rows in Table::new(csv.as_bytes())? {
//!     sorter.push(rows?);
//! }
//! let first = sorter.pop().unwrap();
//! assert_eq!((first.number, first.transactions.len()), (7, 2));
//! # Ok::<(), tamis_chain::Error>(())
//! ```

mod address;
mod bitcoin;
mod sorter;
mod table;

use serde::{Deserialize, Serialize};

#[doc(hidden)]
pub use self::bitcoin::Heights;
pub(crate) use self::bitcoin::spent_script;
pub use address::Address;
pub use sorter::Sorter;
pub use table::Table;

/// The transactions of one height. A table's rows may make several of these, which a [`Sorter`] joins.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Block {
    /// The height.
    pub number: u64,
    /// The block's hash and its parent's. A table has neither.
    pub hashes: Option<([u8; 32], [u8; 32])>,
    /// In any order.
    pub transactions: Vec<Transaction>,
}

impl Block {
    /// A block without hashes.
    pub fn new(number: u64, transactions: Vec<Transaction>) -> Self {
        Self { number, hashes: None, transactions }
    }

    /// Each sender, once for each transaction that spends from it. A table may have a row for each
    /// log of one transaction.
    #[doc(hidden)]
    pub fn spenders(&self) -> impl Iterator<Item = &Address> {
        let mut seen = std::collections::HashSet::new();
        let all =
            self.transactions.iter().flat_map(|paid| paid.senders.iter().map(|sender| (&paid.tag, sender)));
        let distinct =
            all.filter(move |&(tag, sender)| tag.as_ref().is_none_or(|tag| seen.insert((&tag[3..], sender))));
        distinct.map(|(_, sender)| sender)
    }
}

/// One transaction.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Transaction {
    /// A part of its hash, which tells a repeated row from a repeated payment.
    pub tag: Option<[u8; 8]>,
    /// The distinct addresses that it spends from, as far as they are known. The first is taken to
    /// have sent the whole value.
    pub senders: Vec<Address>,
    /// The distinct addresses that it pays, and how much.
    pub receivers: Vec<(Address, u128)>,
    /// All that it pays, to addresses or not, in the chain's smallest unit.
    pub value: u128,
    /// The time of its block, in milliseconds since 1970. An index does not keep it.
    #[serde(skip)]
    pub time: Option<i64>,
    /// When a node first heard of it, likewise.
    #[serde(skip)]
    pub first_seen: Option<i64>,
}

impl Transaction {
    /// A payment between two accounts. The making of a contract has no receiver.
    pub fn new(sender: Option<Address>, receiver: Option<Address>, value: u128) -> Self {
        let receivers = receiver.into_iter().map(|receiver| (receiver, value)).collect();
        Self { senders: sender.into_iter().collect(), receivers, value, ..Self::default() }
    }

    /// The senders, then the receivers.
    pub fn addresses(&self) -> impl Iterator<Item = &Address> {
        self.senders.iter().chain(self.receivers.iter().map(|(receiver, _)| receiver))
    }
}

pub(crate) fn tag_of(hash: &[u8; 32]) -> Option<[u8; 8]> {
    hash.first_chunk().copied()
}

pub(crate) fn milliseconds(seconds: u64) -> Option<i64> {
    i64::try_from(seconds).ok()?.checked_mul(1000)
}
