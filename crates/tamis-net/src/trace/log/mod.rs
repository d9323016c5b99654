//! One router's log: recording packets, and answering for them.

mod page;
mod payloads;
mod stored;

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::ops::{Range, RangeInclusive};
use std::time::Duration;

use tamis::filter::Ribbon;
use tamis::{Digest, Hasher, Seed};

use self::page::{MOST_DIGESTS, OpenPage, Page, Traffic};
use self::payloads::{Excerpt, Match};
use super::invariant::{flow_digest, is_too_short, packet_digest, with_ttl};
use super::{LinkAddress, in_milliseconds, milliseconds, overlap};
use crate::packet::Ip;
use crate::{Error, Frame, Packet, Result};

/// Flags for what a snap length has cut.
const CUT_V4: u64 = 2;
const CUT_V6: u64 = 4;
const CUT_PAYLOAD: u64 = 8;

/// The rate of a trace through logs in the first layout, which state one only for a page.
const FIRST_LAYOUT_RATE: f64 = 0.05;

/// Bit n is set if the evidence may have lost n of its TTL since it came to a router.
pub(super) type Distances = u128;
/// Those that are tried where nothing is known: up to 31 hops.
pub(super) const ANY_DISTANCE: Distances = u32::MAX as Distances;

/// What one digest stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unit {
    /// A packet.
    Packet,
    /// All packets with the same addresses, ports and protocol in one page.
    Flow,
}

/// What a [`Log`] records. Start from the default, and change what differs.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// Packets or flows.
    pub unit: Unit,
    /// Whether a digest takes in the TTL. A router then vouches only at its own distance along the path.
    pub keeps_ttl: bool,
    /// The share of them that is recorded. The seed chooses which, so a sender cannot.
    pub sample: f64,
    /// The chance that a trace names a wrong router, if it asks up to 512 pages of such logs.
    pub rate: f64,
    /// The most time that a page covers.
    pub page: Duration,
    /// If set, payloads are recorded too, in blocks of this many bytes.
    pub payload_block: Option<usize>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            unit: Unit::Packet,
            keeps_ttl: false,
            sample: 1.0,
            rate: 0.002,
            page: Duration::from_secs(60),
            payload_block: None,
        }
    }
}

impl Settings {
    fn check(&self) -> Result<()> {
        Ribbon::estimated_size_in_bytes(MOST_DIGESTS as u64, self.rate)?;
        let fault = if !(self.sample > 0.0 && self.sample <= 1.0) {
            "the share that is sampled is above 0 and at most 1"
        } else if milliseconds(self.page) == 0 {
            "the span of a page is at least 1 ms"
        } else if self.payload_block.is_some_and(|block| !(4..=1024).contains(&block)) {
            "a block has 4 to 1,024 bytes"
        } else {
            return Ok(());
        };
        Err(Error::InvalidSetting(fault.into()))
    }
}

/// What is to be traced.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Evidence<'a> {
    /// A packet, or several that came the same way. Sampled logs need several.
    Packets(&'a [Ip<'a>]),
    /// Part of one packet's payload, of at least two blocks less one byte.
    Excerpt(&'a [u8]),
}

/// What a [`Log`] says of some [`Evidence`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Answer {
    /// It passed here.
    #[non_exhaustive]
    Seen {
        /// The chance that a router which it did not pass would say so.
        chance_of_error: f64,
        /// The hops that it came from. Empty if that is not known.
        from: Vec<LinkAddress>,
    },
    /// These bytes of the excerpt passed here. The rest fill no block, and may have been any.
    #[non_exhaustive]
    SeenInPart {
        /// The chance that a router which they did not pass would say so.
        chance_of_error: f64,
        /// Their place in the excerpt.
        compared: Range<usize>,
    },
    /// It did not pass here.
    NotSeen,
    /// The log would not have recorded it.
    CannotSay(Gap),
}

/// Why a [`Log`] cannot say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Gap {
    /// It has no page of that time.
    Time,
    /// Its sample takes none of these packets.
    Sample,
    /// It keeps no payloads.
    Payloads,
    /// Its capture, or that of the evidence, lacks bytes that are compared.
    SnapLength,
    /// Its recording was killed or goes on, and the page of that time may be still to come.
    Unfinished,
}

impl Gap {
    /// Whether the evidence may have passed the router even if another of its logs has not seen it.
    #[doc(hidden)]
    pub fn outweighs_denial(self) -> bool {
        matches!(self, Self::SnapLength | Self::Unfinished)
    }
}

/// One router's record of what it forwarded: time-paged digests of each packet's invariant bytes
/// (SPIE) together with the hop that it came from (TOPO). It holds no address and no payload.
///
/// At the default rate a packet takes 18 bits, and one more for each doubling of the previous hops.
#[derive(Clone)]
pub struct Log {
    name: String,
    settings: Settings,
    hasher: Hasher,
    pages: Vec<Page>,
    open: Option<OpenPage>,
    is_unfinished: bool,
}

tamis::brief_debug!(Log: is_unfinished);

impl Log {
    /// An empty log for the router `name`, with a random seed.
    pub fn new(name: &str, settings: &Settings) -> Result<Self> {
        Self::with_seed(name, settings, Seed::random())
    }

    /// As [`Self::new`], with a given seed. Routers' errors are independent only if their seeds differ.
    pub fn with_seed(name: &str, settings: &Settings, seed: Seed) -> Result<Self> {
        settings.check()?;
        let (name, settings, hasher) = (name.into(), settings.clone(), Hasher::new(seed));
        Ok(Self { name, settings, hasher, pages: Vec::new(), open: None, is_unfinished: false })
    }

    /// Records `frame`, if it holds an IP packet.
    pub fn record(&mut self, frame: &Frame<'_>) -> Result<()> {
        let Ok(packet) = Packet::decode(frame) else { return Ok(()) };
        let (now, digest) = (milliseconds(frame.time), self.sampled_digest(&packet.outer, 0));
        if self.open.as_mut().is_some_and(|page| !page.reach(now, &self.settings)) {
            self.close_page()?;
        }
        let page = self.open.get_or_insert_with(|| OpenPage::new(now));
        page.traffic.packets += 1;
        page.traffic.bytes += u64::from(frame.length);
        // A packet that only claims to be longer must not make the log unable to deny others.
        if frame.bytes.len() < frame.length as usize && packet.outer.is_cut() {
            page.traffic.cut |= if self.settings.payload_block.is_some() { CUT_PAYLOAD } else { 0 };
            page.traffic.cut |=
                if is_too_short(&packet.outer, self.settings.unit) { cut_flag(&packet.outer) } else { 0 };
        }
        if let Some(digest) = digest {
            page.insert(digest, LinkAddress::sender_of(frame), &self.hasher);
        }
        if let Some(block) = self.settings.payload_block {
            page.payloads.add(packet.payload, block, &self.hasher);
        }
        Ok(())
    }

    /// Makes a filter of the open page now, which frees its memory.
    pub fn close_page(&mut self) -> Result<()> {
        self.pages.extend(self.open.take().map(|page| page.closed(&self.settings, &self.hasher)));
        Ok(())
    }

    /// Takes out the pages that have closed, as an [unfinished](Self::is_unfinished) log.
    ///
    /// Write each such part to one file, and at the end this log. The file then opens as the whole
    /// log, and at any time before as what has been written of it.
    pub fn take_closed(&mut self) -> Option<Self> {
        (!self.pages.is_empty()).then(|| Self {
            name: self.name.clone(),
            settings: self.settings.clone(),
            hasher: self.hasher.clone(),
            pages: std::mem::take(&mut self.pages),
            open: None,
            is_unfinished: true,
        })
    }

    /// Whether `evidence` passed here `during` these times since 1970. Of several packets, at least
    /// half of those that would have been recorded must be found.
    pub fn ask(&self, evidence: Evidence<'_>, during: &RangeInclusive<Duration>) -> Result<Answer> {
        Ok(self.weigh(evidence, during, ANY_DISTANCE)?.0)
    }

    /// The answer, the chance that foreign evidence would be taken as seen, and those of `distances`
    /// at which it may have passed.
    pub(super) fn weigh(
        &self,
        evidence: Evidence<'_>,
        during: &RangeInclusive<Duration>,
        mut distances: Distances,
    ) -> Result<(Answer, f64, Distances)> {
        let (during, mut pages) = (in_milliseconds(during), self.all_pages());
        pages.retain(|page| page.covers(&during));
        let (answer, risk) = match evidence {
            Evidence::Packets(packets) if self.settings.keeps_ttl => {
                weigh_each(&mut distances, |distance| self.weigh_packets(packets, distance, &pages, &during))
            }
            Evidence::Packets(packets) => self.weigh_packets(packets, 0, &pages, &during),
            Evidence::Excerpt(excerpt) => self.weigh_excerpt(excerpt, &pages, &during)?,
        };
        // The page that was open followed the last one. Far later times are for another log to know.
        let after =
            |last: u64| last..=last.saturating_add(milliseconds(self.settings.page.saturating_mul(2)));
        let may_be_to_come = || {
            self.is_unfinished
                && self.times().is_none_or(|times| overlap(&after(milliseconds(*times.end())), &during))
        };
        let answer = match answer {
            Answer::NotSeen if may_be_to_come() => Answer::CannotSay(Gap::Unfinished),
            Answer::NotSeen if pages.is_empty() => Answer::CannotSay(Gap::Time),
            answer => answer,
        };
        Ok((answer, risk, distances))
    }

    /// The router's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it records.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The greatest chance of error that a trace through such logs is meant to have.
    pub fn rate_of_trace(&self) -> f64 {
        let is_of_first_layout = self.pages.iter().any(Page::is_of_first_layout);
        self.settings.rate.max(if is_of_first_layout { FIRST_LAYOUT_RATE } else { 0.0 })
    }

    /// Whether more pages were to follow: its recording was killed, or goes on.
    pub fn is_unfinished(&self) -> bool {
        self.is_unfinished
    }

    /// The IP packets that it has been given.
    pub fn packets(&self) -> u64 {
        self.traffic().map(|traffic| traffic.packets).fold(0, u64::saturating_add)
    }

    /// Their length on the wire.
    #[doc(hidden)]
    pub fn traffic_in_bytes(&self) -> u64 {
        self.traffic().map(|traffic| traffic.bytes).fold(0, u64::saturating_add)
    }

    /// Whether a snap length cut off bytes that it would have recorded.
    #[doc(hidden)]
    pub fn has_cut_packets(&self) -> bool {
        self.traffic().any(|traffic| traffic.cut != 0)
    }

    /// The times of the first and last packets, to the millisecond.
    pub fn times(&self) -> Option<RangeInclusive<Duration>> {
        let all =
            self.pages.iter().flat_map(Page::times).chain(self.open.iter().map(|page| page.times.clone()));
        let (first, last) =
            all.map(RangeInclusive::into_inner).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
        Some(Duration::from_millis(first)..=Duration::from_millis(last))
    }

    /// The memory that the pages take.
    pub fn size_in_bytes(&self) -> usize {
        self.pages.iter().map(Page::size_in_bytes).chain(self.open.iter().map(OpenPage::size_in_bytes)).sum()
    }

    fn traffic(&self) -> impl Iterator<Item = &Traffic> {
        self.pages.iter().map(|page| &page.traffic).chain(self.open.iter().map(|page| &page.traffic))
    }

    fn all_pages(&self) -> Vec<Cow<'_, Page>> {
        let open = self.open.iter().map(|page| Cow::Owned(page.closed(&self.settings, &self.hasher)));
        self.pages.iter().map(Cow::Borrowed).chain(open).collect()
    }

    /// The digest that `ip` had `distance` hops before.
    fn sampled_digest(&self, ip: &Ip<'_>, distance: u32) -> Option<Digest> {
        let digest = match self.settings.unit {
            Unit::Packet => packet_digest(ip, &self.hasher),
            Unit::Flow => flow_digest(ip, &self.hasher),
        };
        (digest.high() as f64 <= self.settings.sample * u64::MAX as f64).then(|| {
            match self.settings.keeps_ttl {
                true => with_ttl(digest, u32::from(ip.ttl()) + distance, &self.hasher),
                false => digest,
            }
        })
    }

    fn weigh_packets(
        &self,
        packets: &[Ip<'_>],
        distance: u32,
        pages: &[Cow<'_, Page>],
        during: &RangeInclusive<u64>,
    ) -> (Answer, f64) {
        let digests: HashSet<Digest> =
            packets.iter().filter_map(|ip| self.sampled_digest(ip, distance)).collect();
        if digests.is_empty() {
            return (Answer::CannotSay(Gap::Sample), 0.0);
        }
        let (mut found, mut by_sender) = (0, BTreeMap::<_, usize>::new());
        for &digest in &digests {
            let senders: HashSet<_> = pages.iter().flat_map(|page| page.senders(digest, during)).collect();
            found += usize::from(!senders.is_empty());
            senders
                .into_iter()
                .for_each(|hop| *by_sender.entry(hop.map(|address| address.0)).or_default() += 1);
        }

        // Any `count` of the digests may all have been false positives.
        let rate: f64 = pages.iter().map(|page| page.rate(during)).sum();
        let chance_of = |count: usize| {
            let terms = (0..count).map(|k| (rate * (digests.len() - k) as f64 / (k + 1) as f64).ln());
            terms.sum::<f64>().exp().min(1.0)
        };
        let (enough, senders) = (digests.len().div_ceil(2), by_sender.len());
        if found < enough {
            let is_cut = |ip| has_cut(pages, cut_flag(ip)) || is_too_short(ip, self.settings.unit);
            return (denial(!pages.is_empty() && packets.iter().any(is_cut)), chance_of(enough));
        }
        // A flow may be spread over several links. A hop with far less than its share is an error.
        by_sender.retain(|_, count| *count * senders >= enough);
        let from = by_sender.into_keys().map(|hop| hop.map(LinkAddress)).collect::<Option<_>>();
        (
            Answer::Seen { chance_of_error: chance_of(found), from: from.unwrap_or_default() },
            chance_of(enough),
        )
    }

    fn weigh_excerpt(
        &self,
        bytes: &[u8],
        pages: &[Cow<'_, Page>],
        during: &RangeInclusive<u64>,
    ) -> Result<(Answer, f64)> {
        let Some(block) = self.settings.payload_block else {
            return Ok((Answer::CannotSay(Gap::Payloads), 0.0));
        };
        let least = 2 * block - 1;
        if bytes.len() < least {
            return Err(Error::InvalidSetting(format!(
                "{} needs an excerpt of at least {least} bytes",
                self.name
            )));
        }
        let (excerpt, mut found) = (Excerpt::new(bytes, block, &self.hasher), Match::default());
        pages
            .iter()
            .flat_map(|page| &page.payloads)
            .try_for_each(|kept| kept.find(&excerpt, during, &mut found))?;
        let chance_of_error = found.risk.min(1.0);
        let answer = match found.compared {
            Some(compared) if compared.len() == bytes.len() => {
                Answer::Seen { chance_of_error, from: Vec::new() }
            }
            Some(compared) => Answer::SeenInPart { chance_of_error, compared },
            None => denial(has_cut(pages, CUT_PAYLOAD)),
        };
        Ok((answer, chance_of_error))
    }
}

/// Sums up the answers at each of `distances`, and if it was seen, keeps only those at which it was.
fn weigh_each(distances: &mut Distances, weigh: impl Fn(u32) -> (Answer, f64)) -> (Answer, f64) {
    let (mut denial, mut risk, mut seen_at, mut senders) = (Answer::NotSeen, 0.0, 0, Some(Vec::new()));
    let mut chance = 1f64;
    for distance in (0..Distances::BITS).filter(|distance| *distances >> distance & 1 == 1) {
        let (answer, of_distance) = weigh(distance);
        risk += of_distance;
        let Answer::Seen { chance_of_error, from } = answer else {
            denial = answer;
            continue;
        };
        (seen_at, chance) = (seen_at | 1 << distance, chance.min(chance_of_error));
        senders = senders.filter(|_| !from.is_empty()).map(|earlier| [earlier, from].concat());
    }
    if seen_at == 0 {
        return (denial, risk);
    }
    let tried = f64::from(std::mem::replace(distances, seen_at).count_ones());
    (Answer::Seen { chance_of_error: (chance * tried).min(1.0), from: senders.unwrap_or_default() }, risk)
}

fn has_cut(pages: &[Cow<'_, Page>], flag: u64) -> bool {
    pages.iter().any(|page| page.traffic.cut & flag != 0)
}

fn denial(is_cut: bool) -> Answer {
    if is_cut { Answer::CannotSay(Gap::SnapLength) } else { Answer::NotSeen }
}

fn cut_flag(ip: &Ip<'_>) -> u64 {
    if ip.is_v6() { CUT_V6 } else { CUT_V4 }
}
