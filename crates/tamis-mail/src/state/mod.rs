//! What a site remembers of its mail: how often it saw each text, and which were reported.

mod counts;
mod reports;
mod signature;
mod twins;

use std::time::Duration;

use tamis::file::{Reader, Stored, Writer};
use tamis::{Hasher, Merge, Seed};

use crate::error::require;
use crate::{Error, Message, Result};
use counts::Counts;
use reports::{Report, Reports};
use signature::Coding;
use twins::Twins;

const CAPACITIES: std::ops::RangeInclusive<u64> = 10..=100_000_000;
const MESSAGES_FOR_A_REPORT: u64 = 10;

/// Counts of near copies, and reported messages, in bounded memory.
///
/// Each is kept in two generations. A new generation starts when the recent one is full, and for
/// counts also when a period ends; the older one is then forgotten.
#[derive(Clone)]
pub struct State {
    hasher: Hasher,
    capacity: u64,
    /// In seconds, or zero if counts do not age with time.
    period: u64,
    /// The latest time seen, or zero if none was.
    time: u64,
    counts: Twins<Counts>,
    reports: Twins<Reports>,
}

tamis::brief_debug!(State: capacity, period, time);

impl State {
    /// Where counts stop.
    pub const MOST_COPIES: u64 = 4000;

    /// An empty state that remembers at least `capacity` different messages and a tenth as many
    /// reports. With a `period`, a count lasts from one to two of them.
    pub fn new(capacity: u64, period: Option<Duration>) -> Result<Self> {
        Self::with_seed(capacity, period, Seed::random())
    }

    /// As [`Self::new`], with a given seed.
    pub fn with_seed(capacity: u64, period: Option<Duration>, seed: Seed) -> Result<Self> {
        require(CAPACITIES.contains(&capacity), "a capacity is from 10 to 100,000,000 messages")?;
        require(period.is_none_or(|period| period.as_secs() > 0), "a period is at least a second")?;
        let (hasher, period) = (Hasher::new(seed), period.map_or(0, |period| period.as_secs()));
        Ok(Self { hasher, capacity, period, time: 0, counts: Twins::EMPTY, reports: Twins::EMPTY })
    }

    /// An empty state with this one's seed and settings, so that the two can be merged.
    pub fn empty_like(&self) -> Self {
        Self { hasher: self.hasher.clone(), time: 0, counts: Twins::EMPTY, reports: Twins::EMPTY, ..*self }
    }

    /// Ages the counts to `time`, in seconds since 1970. An earlier time changes nothing. Give no
    /// time from the future, since a sender who could would erase the counts.
    pub fn advance(&mut self, time: u64) {
        if self.period > 0 && self.time > 0 {
            let periods = (time / self.period).saturating_sub(self.time / self.period);
            (0..periods.min(2)).for_each(|_| self.counts.age());
        }
        self.time = self.time.max(time);
    }

    /// Counts `message`, and returns how many near copies there have been, itself included. A
    /// message with fewer than 20 words is always the first, as is a reply with fewer of its own.
    pub fn count(&mut self, message: &Message<'_>) -> Result<u64> {
        Ok(self.counts.count(message, self.capacity, &self.hasher)?)
    }

    /// Reports `message`, and says whether that is new. A report made again counts as recent.
    ///
    /// # Errors
    /// [`Error::Malformed`] if it has neither a word nor an attachment.
    pub fn report(&mut self, message: &Message<'_>) -> Result<bool> {
        let report = Report::new(message, Coding::Keyed, &self.hasher)
            .ok_or(Error::Malformed("it has no text or attachment to know it by"))?;
        let unkeyed = self.unkeyed_report(message);
        let is_new = self.reports.add(&report, self.capacity / MESSAGES_FOR_A_REPORT, self.hasher.seed())?;
        let was_unkeyed = unkeyed.is_some_and(|unkeyed| self.reports.remove(&unkeyed));
        Ok(is_new && !was_unkeyed)
    }

    /// Takes back the report of `message`, and says whether there was one.
    pub fn withdraw(&mut self, message: &Message<'_>) -> bool {
        self.reports_of(message).iter().flatten().filter(|report| self.reports.remove(report)).count() > 0
    }

    /// If `message` is a variant of what was reported, the share of its fingerprints that were.
    pub fn reported(&self, message: &Message<'_>) -> Option<f64> {
        if self.reports.len() == 0 {
            return None;
        }
        let reports = self.reports_of(message);
        reports.iter().flatten().filter_map(|report| self.reports.share_reported(report)).reduce(f64::max)
    }

    /// Each form in which `message` may have been reported.
    fn reports_of(&self, message: &Message<'_>) -> [Option<Report>; 2] {
        [Report::new(message, Coding::Keyed, &self.hasher), self.unkeyed_report(message)]
    }

    fn unkeyed_report(&self, message: &Message<'_>) -> Option<Report> {
        self.reports.has_unkeyed().then(|| Report::new(message, Coding::Unkeyed, &self.hasher))?
    }

    /// The different messages that a generation is made for.
    pub fn capacity(&self) -> u64 {
        self.capacity
    }

    /// About how many different messages the fuller generation holds. Only a merge takes it far
    /// past the capacity, and counts then come out too high.
    pub fn messages(&self) -> u64 {
        self.counts.load()
    }

    /// How long a generation of counts lasts, if time ends it.
    pub fn period(&self) -> Option<Duration> {
        (self.period > 0).then(|| Duration::from_secs(self.period))
    }

    /// The reports held.
    pub fn reports(&self) -> u64 {
        self.reports.len()
    }
}

impl Merge for State {
    fn merge(&mut self, other: &Self) -> tamis::Result<()> {
        if self.hasher.seed() != other.hasher.seed() {
            return Err(tamis::Error::SeedMismatch);
        }
        if (self.capacity, self.period) != (other.capacity, other.period) {
            return Err(tamis::Error::ShapeMismatch);
        }
        let (mut ours, mut theirs) = (self.clone(), other.clone());
        ours.advance(other.time);
        theirs.advance(self.time);
        let (counts, reports) = (ours.counts.merged(&theirs.counts)?, ours.reports.merged(&theirs.reports)?);
        *self = Self { counts, reports, ..ours };
        Ok(())
    }
}

impl Stored for State {
    const KIND: &'static str = "mail-state";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.seed(self.hasher.seed());
        [self.capacity, self.period, self.time].into_iter().for_each(|field| writer.u64(field));
        self.counts.write(writer);
        self.reports.write(writer);
    }

    fn read_fields(reader: &mut Reader<'_>) -> tamis::Result<Self> {
        let hasher = Hasher::new(reader.seed()?);
        let (capacity, period, time) = (reader.u64()?, reader.u64()?, reader.u64()?);
        reader.check(CAPACITIES.contains(&capacity), "the capacity is impossible")?;
        Ok(Self {
            hasher,
            capacity,
            period,
            time,
            counts: Twins::read(reader)?,
            reports: Twins::read(reader)?,
        })
    }
}
