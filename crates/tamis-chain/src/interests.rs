//! A learned filter of the addresses that a light client wants to hear of.
//!
//! A model helps only if the client's addresses look unlike the rest of the traffic: a vanity
//! prefix, or a kind of script that is rare. Most addresses are hashes, of which nothing can be
//! learned. The filter is then a plain one, and its [`Gain`] says so.
//!
//! ```
//! use tamis_chain::interests::Interests;
//! use tamis_chain::ledger::Address;
//!
//! let random = |index: u32| Address::ethereum(*blake3::hash(&index.to_le_bytes()).as_bytes().first_chunk().unwrap());
//! let (wanted, traffic): (Vec<_>, Vec<_>) = ((0..500).map(random).collect(), (500..3000).map(random).collect());
//! let (interests, gain) = Interests::learn(&wanted, &traffic, 0.01)?;
//! assert!(interests.contains(&wanted[0]) && !gain.has_model);
//! # Ok::<(), tamis_chain::Error>(())
//! ```

use tamis::Seed;
use tamis::file::{Reader, Stored, Writer};
use tamis_learn::{Builder, Corpus, Goal, Learned, Visited};

use crate::Result;
use crate::ledger::Address;

/// What a client sends to a full node. It never misses a wanted address, and it hides nothing: a
/// model tells the node what the client's addresses have in common.
#[derive(Clone, Debug)]
pub struct Interests(Learned);

/// What learning achieved.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Gain {
    /// Whether a model made the filter smaller. If none did, the filter has none.
    pub has_model: bool,
    /// The length of the filter as it is sent.
    pub bytes: usize,
    /// That of a plain filter at the same rate.
    pub plain_bytes: usize,
    /// That of the smallest filter with a model, whether or not it won.
    pub learned_bytes: Option<usize>,
}

impl Interests {
    /// The smallest filter of `wanted` that passes a share `rate` of other addresses. `traffic` is a
    /// sample of those, of some thousands, with their repeats.
    pub fn learn(wanted: &[Address], traffic: &[Address], rate: f64) -> Result<(Self, Gain)> {
        Self::learn_with_seed(wanted, traffic, rate, Seed::random())
    }

    /// As [`Self::learn`], with a given seed.
    pub fn learn_with_seed(
        wanted: &[Address],
        traffic: &[Address],
        rate: f64,
        seed: Seed,
    ) -> Result<(Self, Gain)> {
        let [wanted, traffic] =
            [wanted, traffic].map(|list| list.iter().map(Address::to_string).collect::<Vec<_>>());
        let corpus = Corpus::new(&wanted, &traffic.iter().map(Visited::once).collect::<Vec<_>>(), &[])?;
        let (filter, report) = Builder::new(Goal::Rate(rate)).with_seed(seed).build(&corpus, |_| {})?;
        let least = |has_model| {
            let tried = report.candidates.iter().filter(|tried| tried.model.is_some() == has_model);
            tried.map(|tried| tried.bytes).min()
        };
        let (bytes, has_model) = (report.bytes, filter.model().is_some());
        let gain =
            Gain { has_model, bytes, plain_bytes: least(false).unwrap_or(bytes), learned_bytes: least(true) };
        Ok((Self(filter), gain))
    }

    /// Whether the client may want `address`.
    pub fn contains(&self, address: &Address) -> bool {
        self.0.contains(address.to_string())
    }
}

impl Stored for Interests {
    const KIND: &'static str = "chain-interests";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        self.0.write_fields(writer);
    }

    fn read_fields(reader: &mut Reader<'_>) -> tamis::Result<Self> {
        Learned::read_fields(reader).map(Self)
    }
}
