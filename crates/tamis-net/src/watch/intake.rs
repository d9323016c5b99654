use std::net::SocketAddr;
use std::time::Duration;

use tamis::{Hasher, Seed};
use tamis_lists::{LiveMatcher, Matcher};

use super::from_flows::Extent;
use super::listed::{Listed, Lists};
use super::record::Record;
use super::samples::Frames;
use super::signatures::Inspection;
use super::{Alert, Counts, Settings, clock};
use crate::flows::{self, Collector, Flow};
use crate::packet::{Skipped, Transport};
use crate::signature::Signatures;
use crate::{Frame, Packet, Result};

/// Enough records to repay waking another thread, and few enough for the second-level cache.
const FULL: usize = 4096;

/// What an [`Intake`] has made of some frames, on its way to a [`Watcher`](super::Watcher).
#[derive(Default)]
pub struct Batch {
    pub(super) records: Vec<Record>,
    /// With flows: one for each record, and the collector's counts so far.
    pub(super) extents: Vec<Extent>,
    pub(super) exports: Option<flows::Counts>,
    /// The alerts that single packets raised, in order of time.
    pub(super) sightings: Vec<Alert>,
    /// Only if samples are kept.
    pub(super) frames: Frames,
    pub(super) counts: Counts,
    /// The time that has been reached, with or without a record.
    pub(super) time: Option<Duration>,
}

tamis::brief_debug!(Batch: time);

impl Batch {
    #[inline(always)]
    fn add_flow(&mut self, flow: &Flow<'_>, nanoseconds: u64, keeps_samples: bool) {
        let (packets, bytes) = flow.scaled();
        let (ipv4, ipv6) = if flow.source.is_ipv4() { (packets, 0) } else { (0, packets) };
        self.counts.add(&Counts { packets, bytes, ipv4, ipv6, ..Counts::default() });
        self.extents.push(Extent::of(flow));
        let record = self.records.push_mut(Record::of_flow(flow, nanoseconds));
        if keeps_samples && let Some(header) = &flow.header {
            self.frames.push(header, record);
        }
    }
}

/// The half of watching that needs packets' bytes: it decodes frames and checks them against lists.
pub struct Intake<'a> {
    batch: Batch,
    listed: Option<Box<Listed<'a>>>,
    inspection: Option<Box<Inspection>>,
    collector: Option<Box<Collector>>,
    settings: Settings,
    seed: Seed,
}

tamis::brief_debug!(Intake<'_>);

impl<'a> Intake<'a> {
    /// An intake with no list.
    pub fn new(settings: &Settings, seed: Seed) -> Result<Self> {
        settings.check()?;
        let collector = settings.reads_flows.then(|| Box::new(Collector::new(settings.sampling_rate)));
        Ok(Self {
            batch: Batch::default(),
            listed: None,
            inspection: None,
            collector,
            settings: settings.clone(),
            seed,
        })
    }

    /// Raises an alert for each address, name and URL that `matcher` holds.
    pub fn look_for(&mut self, matcher: &'a Matcher) {
        self.check_against(Lists::Fixed(matcher, matcher.scanner()));
    }

    /// As [`Self::look_for`], with whichever matcher is in force for each batch.
    pub fn follow(&mut self, matcher: LiveMatcher) {
        self.check_against(Lists::Live(matcher.current(), matcher));
    }

    fn check_against(&mut self, lists: Lists<'a>) {
        self.listed = Some(Box::new(Listed::new(lists, &self.settings, Hasher::new(self.seed))));
    }

    /// Raises an alert for each of `signatures` in a payload, even one that is split across packets.
    /// They and the flows share a quarter of [`Settings::memory`], and are refused if they need more.
    /// They replace any earlier set, unless they are refused, and the flows are kept.
    pub fn inspect_for(&mut self, signatures: Signatures) -> Result<()> {
        let mut inspection = Box::new(Inspection::new(signatures, &self.settings, self.seed)?);
        if let Some(old) = self.inspection.take() {
            inspection.inspector.take_flows_of(old.inspector);
        }
        self.inspection = Some(inspection);
        Ok(())
    }

    /// The signatures, to change between frames.
    pub fn signatures_mut(&mut self) -> Option<&mut Signatures> {
        self.inspection.as_mut().map(|inspection| inspection.inspector.signatures_mut())
    }

    /// Takes a datagram that an exporter sent. It is ignored without [`Settings::reads_flows`].
    pub fn observe_export(&mut self, sender: SocketAddr, time: Duration, datagram: &[u8]) {
        let Self { batch, collector: Some(collector), settings, .. } = self else { return };
        let nanoseconds = clock::nanoseconds(time);
        collector
            .read(sender, time, datagram, |flow| batch.add_flow(flow, nanoseconds, settings.keeps_samples));
        batch.time = Some(time);
    }

    #[inline(never)]
    fn observe_captured_export(&mut self, frame: &Frame<'_>) {
        self.batch.time = Some(frame.time);
        if let Some((sender, datagram)) = flows::datagram_in(frame) {
            self.observe_export(sender, frame.time, datagram);
        }
    }

    /// Takes the next frame, or with [`Settings::reads_flows`], the export in it.
    #[inline]
    pub fn observe(&mut self, frame: &Frame<'_>) {
        if self.collector.is_some() {
            return self.observe_captured_export(&{ *frame });
        }
        let counts = &mut self.batch.counts;
        counts.packets += 1;
        counts.bytes += u64::from(frame.length);
        self.batch.time = Some(frame.time);
        // Tunnels go their own way, so that other packets can stay in registers.
        match Packet::decode_outer(frame) {
            Ok(packet) if packet.may_be_tunnel() => self.add_tunnel(frame),
            Ok(packet) => self.add(frame, packet),
            Err(skipped) => counts.malformed += u64::from(skipped == Skipped::Malformed),
        }
    }

    #[inline(never)]
    fn add_tunnel(&mut self, frame: &Frame<'_>) {
        let Ok(packet) = Packet::decode(frame) else { return };
        // Both ends of a tunnel are counted, or a flood could hide behind made-up inner addresses.
        if packet.tunnels > 0 {
            let outer = self.batch.records.push_mut(Record::bare(frame, &packet.outer));
            if self.settings.keeps_samples {
                self.batch.frames.push(frame, outer);
            }
        }
        self.add(frame, packet);
    }

    #[inline(always)]
    fn add(&mut self, frame: &Frame<'_>, packet: Packet<'_>) {
        let counts = &mut self.batch.counts;
        counts.ipv4 += u64::from(!packet.outer.is_v6());
        counts.ipv6 += u64::from(packet.outer.is_v6());
        counts.malformed += u64::from(matches!(packet.transport, Transport::Malformed));
        let record = self.batch.records.push_mut(Record::new(frame, &packet));
        if self.settings.keeps_samples {
            self.batch.frames.push(&{ *frame }, record);
        }
        if let Some(listed) = &mut self.listed
            && !packet.payload.is_empty()
        {
            // A copy is lent, so that the packet itself need not be in memory.
            listed.check_names(record, &{ packet }, &mut self.batch.sightings);
        }
        if let Some(inspection) = &mut self.inspection {
            inspection.check(&{ packet }, frame.time, &mut self.batch.sightings);
        }
    }

    /// Lets time pass on a link that is silent, so that attacks can end.
    pub fn advance(&mut self, time: Duration) {
        self.batch.time = self.batch.time.max(Some(time));
    }

    /// Counts frames that were lost before they could be observed.
    #[doc(hidden)]
    pub fn count_dropped(&mut self, frames: u64) {
        self.batch.counts.dropped += frames;
    }

    /// Whether it is time for [`Self::hand_over`]. Memory is bounded only if that is then called.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.batch.records.len() >= FULL
            || self.batch.sightings.len() >= FULL / 16
            || (self.settings.keeps_samples && self.batch.frames.is_full())
    }

    /// Swaps what has been observed for `batch`, which is new or has been absorbed.
    pub fn hand_over(&mut self, batch: &mut Batch) {
        if let Some(listed) = &mut self.listed {
            listed.check_addresses(&mut self.batch.records, &mut self.batch.sightings);
            listed.scan_names(&mut self.batch.sightings);
        }
        self.batch.sightings.sort_by_key(|alert| alert.time);
        self.batch.exports = self.collector.as_ref().map(|collector| collector.counts());
        std::mem::swap(&mut self.batch, batch);
        self.batch.sightings.shrink_to_fit();
        self.batch.records.reserve_exact(FULL + 1);
    }
}
