use std::sync::Arc;
use std::time::Duration;

use tamis::prelude::*;
use tamis::{Digest, Hasher, Seed};

use super::clock::{self, Clock, TICKS_A_SECOND};
use super::detect::{Detectors, Flood};
use super::engine::Engine;
use super::from_flows::{DURATION_CLASSES, Extent, FlowDetectors};
use super::networks::Networks;
use super::offenders::Offenders;
use super::ordinary::Ordinary;
use super::parts::{Docket, Review, Sampler, Scopes};
use super::record::{Hashed, Record};
use super::samples::Samples;
use super::summary::Totals;
use super::{Alert, Batch, Offender, Settings, State, Summary};
use crate::{Frame, Result};

/// Records that are hashed together, and stay in the first-level cache while each detector runs.
const GROUP: usize = 128;

/// The half of watching that keeps the state of the network and judges it.
///
/// Time is the packets' own. Given a seed and the same batches, the alerts are always the same.
pub struct Watcher {
    hasher: Hasher,
    clock: Clock,
    /// The time of the latest frame.
    time: Duration,
    engine: Engine,
    networks: Arc<Networks>,
    ordinary: Ordinary,
    attacks: u64,
    samples: Option<Samples>,
    offenders: Option<Offenders>,
    totals: Totals,
    flood_sampler: Sampler,
    anomaly_sampler: Sampler,
    talker_sampler: Sampler,
}

tamis::brief_debug!(Watcher: time, attacks);

impl Watcher {
    /// A watcher whose tables are keyed by `seed`, which must be secret from whoever sends packets.
    pub fn new(settings: &Settings, seed: Seed) -> Result<Self> {
        settings.check()?;
        let hasher = Hasher::new(seed);
        let secret = |name: &str| hasher.digest(name).low();
        let scopes = Scopes::new(settings, &hasher);
        Ok(Self {
            clock: Clock::default(),
            time: Duration::ZERO,
            engine: match settings.reads_flows {
                true => Engine::Flows(Box::new(FlowDetectors::new(settings, &scopes, seed))),
                false => Engine::Packets(Box::new(Detectors::new(settings, &scopes, seed)?)),
            },
            networks: scopes.hosts.networks.clone(),
            ordinary: Ordinary::new(secret("ordinary")),
            attacks: 0,
            samples: settings.keeps_samples.then(Samples::default),
            offenders: settings.offender_pause.map(|pause| Offenders::new(settings, pause)),
            totals: Totals::new(seed)?,
            flood_sampler: Flood::sampler(&scopes.lowest(), secret("flood")),
            anomaly_sampler: Sampler::new(128, 1024, secret("anomaly")),
            talker_sampler: Sampler::new(1 << 14, 64, secret("talkers")),
            hasher,
        })
    }

    /// Empties `batch`, and returns the alerts that it leads to.
    pub fn absorb(&mut self, batch: &mut Batch) -> Vec<Alert> {
        self.totals.counts.add(&std::mem::take(&mut batch.counts));
        self.totals.exports = batch.exports.or(self.totals.exports);
        batch.sightings.iter_mut().for_each(|sighting| self.networks.place(sighting));
        let (mut alerts, mut sightings) = (Vec::new(), batch.sightings.drain(..).peekable());
        let mut records = &batch.records[..];
        while let Some(first) = records.first() {
            self.advance(first.nanoseconds, &mut alerts);
            let count = match batch.extents.get(batch.records.len() - records.len()..) {
                Some(extents @ [_, ..]) => self.observe_flows_of_tick(records, extents),
                _ => self.observe_rest_of_tick(records),
            };
            alerts.extend(std::iter::from_fn(|| sightings.next_if(|alert| alert.time < self.clock.end())));
            records = &records[count..];
        }
        alerts.extend(sightings);
        if let Some(time) = batch.time.take() {
            self.advance(clock::nanoseconds(time), &mut alerts);
            self.time = time;
        }
        batch.records.clear();
        batch.extents.clear();
        if let Some(samples) = &mut self.samples {
            samples.add(std::mem::take(&mut batch.frames));
            samples.follow(&alerts);
        }
        alerts
    }

    /// Gives `visit` the [id](super::Attack::id) of each attack that has new packets for its sample,
    /// and those. With [`Settings::keeps_samples`], call it after each batch and after the finish.
    pub fn take_samples(&mut self, visit: impl FnMut(u64, &[Frame<'_>])) {
        if let Some(samples) = &mut self.samples {
            samples.take(visit);
        }
    }

    /// Takes the offenders found since the last call, if [`Settings::offender_pause`] is set.
    pub fn take_offenders(&mut self) -> Vec<Offender> {
        self.offenders.as_mut().map(|offenders| std::mem::take(&mut offenders.found)).unwrap_or_default()
    }

    /// Judges the last packets, when no more will come. An attack that had not stopped a second
    /// before the end gets no end alert, and stays in the [summary](Summary::ongoing).
    pub fn finish(&mut self) -> Vec<Alert> {
        let (mut alerts, clock, time) = (Vec::new(), self.clock, self.time);
        self.close_tick(true, &mut alerts);
        self.clock = clock.next();
        alerts.iter_mut().for_each(|alert| alert.time = time);
        // Flows pause for longer than that, so their attacks stay open.
        let patience = if matches!(self.engine, Engine::Flows(_)) { u64::MAX } else { TICKS_A_SECOND as u64 };
        let episodes = self.engine.episodes().into_iter();
        alerts.extend(episodes.filter_map(|episode| episode.end_if_quiet(&clock, patience, time)));
        if let Some(samples) = &mut self.samples {
            samples.follow(&alerts);
        }
        alerts
    }

    /// What has been seen so far.
    pub fn summary(&mut self) -> Summary {
        let time = self.time;
        let mut ongoing: Vec<_> =
            self.engine.episodes().iter().filter_map(|episode| episode.ongoing(time)).collect();
        ongoing.sort_by_key(|alert| (alert.kind(), alert.target));
        self.totals.summary(ongoing, self.engine.turned_away())
    }

    /// Observes the first of `records` and those after it in the same tick, and says how many.
    fn observe_rest_of_tick(&mut self, records: &[Record]) -> usize {
        let (mut count, mut packets, mut bytes) = (0, 0, 0);
        let (mut sources, mut destinations) = ([0; GROUP], [0; GROUP]);
        loop {
            let mut length = 0;
            for record in
                records[count..].iter().take(GROUP).take_while(|record| self.clock.holds(record.nanoseconds))
            {
                (sources[length], destinations[length]) = (record.source.0, record.destination.0);
                packets += u64::from(!record.is_tunnelled());
                bytes += u64::from(!record.is_tunnelled()) * u64::from(record.length);
                length += 1;
            }
            self.observe_group(&records[count..][..length], &sources[..length], &destinations[..length]);
            count += length;
            if length < GROUP {
                self.totals.add_traffic(self.clock.start(), packets, bytes);
                return count;
            }
        }
    }

    fn observe_group(&mut self, records: &[Record], sources: &[u128], destinations: &[u128]) {
        let (count, tick) = (records.len(), self.clock.tick);
        let mut digests = [[Digest::default(); GROUP]; 2];
        let [of_sources, of_destinations] = digests.each_mut().map(|digests| &mut digests[..count]);
        self.hasher.digest_batch(sources, of_sources);
        self.hasher.digest_batch(destinations, of_destinations);
        let hashed = |at: usize| Hashed {
            record: &records[at],
            source: of_sources[at].low(),
            destination: of_destinations[at].low(),
        };

        let Engine::Packets(detectors) = &mut self.engine else { return };
        self.totals.sources.insert_digests(of_sources);
        for packet in (0..count).map(hashed) {
            detectors.observe(&packet, tick);
        }
        if let Some(offenders) = &mut self.offenders {
            (0..count).for_each(|at| offenders.observe(&hashed(at), &self.clock));
        }
        let Detectors { flood, outward, anomaly, .. } = &mut **detectors;
        self.flood_sampler.take(count, |at, weight| {
            flood.observe(&hashed(at), weight, tick);
            if outward.is_wanted() {
                outward.observe_sample(&hashed(at), weight, tick);
            }
        });
        if !outward.hosts.is_empty() {
            (0..count).for_each(|at| outward.observe(&hashed(at)));
        }
        self.anomaly_sampler.take(count, |at, weight| {
            anomaly.observe_sample(&hashed(at), of_destinations[at], weight);
            self.ordinary.observe(&records[at], weight);
        });
        self.talker_sampler.take(count, |at, weight| {
            self.totals.add_sample(&records[at], [of_sources[at], of_destinations[at]], weight);
        });
    }

    /// As [`Self::observe_rest_of_tick`], for flows.
    fn observe_flows_of_tick(&mut self, records: &[Record], extents: &[Extent]) -> usize {
        let count = records.iter().take_while(|record| self.clock.holds(record.nanoseconds)).count();
        let Engine::Flows(detectors) = &mut self.engine else { return count };
        let mut traffic = [(0u64, 0u64); DURATION_CLASSES];
        for (records, extents) in records[..count].chunks(GROUP).zip(extents.chunks(GROUP)) {
            let (mut addresses, mut digests) = ([[0; GROUP]; 2], [[Digest::default(); GROUP]; 2]);
            for (at, record) in records.iter().enumerate() {
                (addresses[0][at], addresses[1][at]) = (record.source.0, record.destination.0);
            }
            for (addresses, digests) in addresses.iter().zip(&mut digests) {
                self.hasher.digest_batch(&addresses[..records.len()], &mut digests[..records.len()]);
            }
            self.totals.sources.insert_digests(&digests[0][..records.len()]);
            let hashed = |at: usize| Hashed {
                record: &records[at],
                source: digests[0][at].low(),
                destination: digests[1][at].low(),
            };
            detectors.warm((0..records.len()).map(hashed));
            for (at, (record, extent)) in records.iter().zip(extents).enumerate() {
                let pair = [digests[0][at], digests[1][at]];
                detectors.observe(&hashed(at), extent, self.clock.tick);
                self.ordinary.observe(record, extent.packets);
                self.totals.add_flow(record, pair, extent);
                let sum = &mut traffic[extent.duration_class()];
                *sum = (sum.0.saturating_add(extent.packets), sum.1.saturating_add(extent.bytes));
            }
        }
        for (class, (packets, bytes)) in traffic.into_iter().enumerate().filter(|(_, sum)| sum.0 > 0) {
            self.totals.spread_traffic(self.clock.start(), Duration::from_secs(1 << class), packets, bytes);
        }
        count
    }

    /// Closes the ticks before `nanoseconds`. Those in which nothing can happen are passed over.
    fn advance(&mut self, nanoseconds: u64, alerts: &mut Vec<Alert>) {
        if self.clock.holds(nanoseconds) {
            return;
        }
        let goal = self.clock.at(nanoseconds);
        while self.clock.tick < goal.tick && !self.engine.is_idle() {
            self.close_tick(false, alerts);
            self.clock = self.clock.next();
        }
        self.ordinary.close_tick(self.clock.tick, |_| false);
        self.clock = goal;
        self.engine.advance(goal.tick);
        self.flood_sampler.restart();
        self.anomaly_sampler.restart();
    }

    fn close_tick(&mut self, is_last: bool, alerts: &mut Vec<Alert>) {
        let Self { clock, networks, ordinary, attacks, engine, .. } = self;
        let earlier = alerts.len();
        engine.close_tick(&mut Review { clock: *clock, is_last, networks, ordinary, attacks, alerts });
        for alert in alerts[earlier..].iter().filter(|alert| alert.state == State::Start) {
            ordinary.forget(alert, clock.tick);
        }
        ordinary.close_tick(clock.tick, |address| engine.is_attacked(address));
    }
}
