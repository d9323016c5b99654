mod prefixes;
mod stages;

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::time::Duration;

use ipnet::IpNet;
use tamis::Seed;

pub use self::stages::{FirstStage, Lesson, SecondStage};
use crate::Result;

/// A false positive costs one more lookup and changes no packet's fate.
const RATE: f64 = 0.001;

/// What a [`TwoStage`] makes of a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Standing {
    /// It passes.
    Trusted,
    /// The first stage stopped it.
    Blocked,
    /// It reached the second stage, which the paper calls a breach, and was stopped there.
    Unknown,
}

/// The virtual firewall of the Optimized Cuckoo Filter's paper: a chain of two functions. The
/// `FirstStage` stops blocked sources. The `SecondStage` passes trusted ones, and teaches the
/// first to stop any other until it expires.
///
/// In the paper a false positive of the first filter blocks a trusted source, and one of the second
/// admits a stranger. Here each hit is confirmed against the filter's digests, so **a trusted
/// source always passes and no other does**. Of a trusted and a blocked prefix the narrower decides, and
/// if they are the same, trust.
///
/// ```
/// use std::time::Duration;
/// use tamis_net::firewall::{Standing, TwoStage};
///
/// let mut firewall = TwoStage::new(Duration::from_secs(600), 100_000)?;
/// firewall.trust("192.0.2.0/24".parse()?)?;
/// assert_eq!(firewall.judge("192.0.2.7".parse()?, Duration::ZERO), Standing::Trusted);
/// assert_eq!(firewall.judge("203.0.113.9".parse()?, Duration::ZERO), Standing::Unknown);
/// assert_eq!(firewall.judge("203.0.113.9".parse()?, Duration::ZERO), Standing::Blocked);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct TwoStage {
    first: FirstStage,
    second: SecondStage,
    /// In order, to find those within a prefix that is blocked later. No packet reads them.
    trusted: BTreeSet<IpNet>,
}

tamis::brief_debug!(TwoStage);

impl TwoStage {
    /// A firewall that blocks an unknown source for `lifetime`. Past `most_learned` such sources,
    /// the oldest is forgotten early.
    pub fn new(lifetime: Duration, most_learned: usize) -> Result<Self> {
        Self::with_seed(lifetime, most_learned, Seed::random())
    }

    /// As [`Self::new`], with a given seed in place of a random one.
    pub fn with_seed(lifetime: Duration, most_learned: usize, seed: Seed) -> Result<Self> {
        let (first, second) = (FirstStage::new(lifetime, most_learned, seed)?, SecondStage::new(seed)?);
        Ok(Self { first, second, trusted: BTreeSet::new() })
    }

    /// Lets `sources` pass, except for narrower prefixes that are blocked.
    pub fn trust(&mut self, sources: IpNet) -> Result<()> {
        self.second.trusted.insert(sources)?;
        self.trusted.insert(sources.trunc());
        self.first.unlearn(sources);
        match self.first.blocked.longest_with(sources) {
            Some(_) => self.first.exempt.insert(sources),
            None => Ok(()),
        }
    }

    /// Undoes [`Self::trust`] of the same prefix, and says whether there was one.
    pub fn distrust(&mut self, sources: IpNet) -> bool {
        self.trusted.remove(&sources.trunc());
        self.first.exempt.remove(sources);
        self.second.trusted.remove(sources)
    }

    /// Stops `sources` at the first stage, for good, except for prefixes within them that are trusted.
    pub fn block(&mut self, sources: IpNet) -> Result<()> {
        // Those within a prefix that is blocked already are exempt already.
        if self.first.blocked.longest_with(sources).is_none() {
            for &within in self.trusted.range(sources.trunc()..).take_while(|&next| sources.contains(next)) {
                self.first.exempt.insert(within)?;
            }
        }
        self.first.blocked.insert(sources)
    }

    /// Undoes [`Self::block`] of the same prefix, and says whether there was one.
    pub fn unblock(&mut self, sources: IpNet) -> bool {
        self.first.blocked.remove(sources)
    }

    /// Puts a packet from `source` through the chain at `now`, which counts from any fixed origin.
    pub fn judge(&mut self, source: IpAddr, now: Duration) -> Standing {
        if !self.first.forwards(source, now) {
            return Standing::Blocked;
        }
        let Err(lesson) = self.second.judge(source) else { return Standing::Trusted };
        self.first.learn(lesson);
        Standing::Unknown
    }

    /// The two functions, to run apart. Give the first all the lessons of the second before rules change.
    #[doc(hidden)]
    pub fn stages(&mut self) -> (&mut FirstStage, &mut SecondStage) {
        (&mut self.first, &mut self.second)
    }

    /// How many unknown sources are blocked at present.
    pub fn learned(&self) -> usize {
        self.first.learned.len() as usize
    }

    /// About the memory that the filters, the expiry times and the trusted prefixes take.
    pub fn size_in_bytes(&self) -> usize {
        self.first.size_in_bytes()
            + self.second.trusted.size_in_bytes()
            + self.trusted.len() * size_of::<IpNet>()
    }
}
