use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::time::Duration;

use tamis::Seed;
use tamis::filter::Bloom;
use tamis::filter::variants::Paged;
use tamis::prelude::*;

use super::invariant::{flow_digest, with_hop};
use super::walk::Step;
use super::{Settings, Topology, Trace, in_milliseconds, milliseconds};
use crate::Result;
use crate::packet::Ip;

/// A day of pages, at the default span.
const MOST_PAGES: usize = 24 * 60;
/// The pages that one trace can ask within the default rate: two each of 32 routers.
const PAGES_A_TRACE: usize = 64;
/// The hop of a packet that came from outside.
const ENTRY: u64 = u64::MAX;

/// One router in the hybrid of marking and logging.
///
/// A packet carries only the number of the last router. Each router logs that number with the flow,
/// and only for packets to a protected host, so most traffic costs nothing. A mark that names no
/// neighbour is taken for forged. One that does, on a packet from outside, leads nowhere, since that
/// neighbour has no record of the flow.
#[derive(Clone)]
pub struct Hybrid {
    router: usize,
    neighbours: Vec<usize>,
    protected: Bloom,
    flows: Paged,
}

tamis::brief_debug!(Hybrid: router);

impl Hybrid {
    /// `router` of `topology`, which logs for the `protected` hosts. Give each router its own seed.
    pub fn new(topology: &Topology, router: usize, protected: &[IpAddr], seed: Seed) -> Result<Self> {
        let Settings { rate, page, .. } = Settings::default();
        let mut filter = Bloom::with_seed(protected.len() as u64, rate, seed)?;
        filter.insert_batch(protected)?;
        let neighbours: Vec<_> = topology.neighbours(router).collect();
        let for_each_hop = rate / (PAGES_A_TRACE * (neighbours.len() + 1)) as f64;
        Ok(Self {
            router,
            neighbours,
            protected: filter,
            flows: Paged::with_seed(for_each_hop, milliseconds(page), MOST_PAGES, seed)?,
        })
    }

    /// Takes a packet that came with `mark`, and returns the mark to send it on with.
    pub fn forward(&mut self, ip: &Ip<'_>, mark: Option<usize>, now: Duration) -> Result<usize> {
        if self.protected.contains(ip.destination()) {
            let hop = mark.filter(|mark| self.neighbours.contains(mark)).map_or(ENTRY, |mark| mark as u64);
            let hasher = self.flows.hasher();
            self.flows.insert_digest(with_hop(flow_digest(ip, hasher), hop, hasher), milliseconds(now))?;
        }
        Ok(self.router)
    }

    /// Makes a filter of the open page now, which frees its memory.
    pub fn close_page(&mut self) -> Result<()> {
        Ok(self.flows.close_page()?)
    }

    /// The memory that the filters take.
    pub fn size_in_bytes(&self) -> usize {
        self.protected.size_in_bytes() + self.flows.size_in_bytes()
    }

    /// Traces the flow of `ip` back from `victim`. `routers` are in the order of their numbers.
    pub fn trace(
        topology: &Topology,
        victim: usize,
        routers: &[Self],
        ip: &Ip<'_>,
        during: &RangeInclusive<Duration>,
    ) -> Trace {
        let during = in_milliseconds(during);
        // The state is the hops that the router nearer the victim has logged.
        Trace::walk(topology, victim, vec![victim as u64], |router, _, logged, risk| {
            let this = routers.get(router).filter(|_| logged.contains(&(router as u64)))?;
            let (hasher, rate) = (this.flows.hasher(), this.flows.false_positive_rate(during.clone()));
            let flow = flow_digest(ip, hasher);
            let hops = this.neighbours.iter().map(|&neighbour| neighbour as u64).chain([ENTRY]);
            let state: Vec<_> = hops
                .filter(|&hop| this.flows.contains_digest(with_hop(flow, hop, hasher), during.clone()))
                .collect();
            let chance = (rate * (this.neighbours.len() + 1) as f64).min(1.0);
            *risk += chance;
            (!state.is_empty()).then_some(Step { chance_of_error: Some(chance), from: Vec::new(), state })
        })
    }
}
