//! The shapes of flows that are usual (Patcha and Park).
//!
//! A flow's shape places it in a cell of a grid, and cells are hashed to the counters of a filter. A
//! cell that is met in enough periods is a cluster. It may then seed a Gaussian, which
//! expectation-maximization fits to the flows around it.

use std::collections::BTreeMap;

use crate::watch::parts::{index, mix};

const COUNTERS: usize = 1 << 16;
/// A cell is a cluster once it has held flows in this many periods.
const PERIODS_OF_CLUSTER: u8 = 4;
/// Higher ports are chosen freely, so they say nothing of the service.
const FIRST_FREE_PORT: u16 = 1024;

const MOST_GAUSSIANS: usize = 2048;
const MOST_OF_A_CLASS: usize = 32;
/// A flow belongs to a Gaussian within this many standard deviations.
const REACH: f64 = 3.0;
/// In cells: the standard deviation of a seed, and the least of any Gaussian.
const FIRST_SPREAD: f64 = 0.5;
const LEAST_SPREAD: f64 = 0.3;
/// The flows that a seed counts as, and the most that the past does.
const FIRST_WEIGHT: f64 = 4.0;
const MOST_WEIGHT: f64 = 10_000.0;

/// What a cluster is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Clustering {
    /// A cell that was met often, with the four beside it.
    #[default]
    Grid,
    /// A Gaussian that starts in such a cell, and is fitted by expectation-maximization.
    Mixture,
}

/// What a flow did in one period.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FlowShape {
    /// The protocol, the service and whether it has a reverse. Only flows of one class are compared.
    class: u32,
    /// The logarithms of its packets' mean size, to base 2, and of their number, to base 4.
    place: [f64; 2],
}

impl FlowShape {
    /// The shape of a flow between these `ports`. `is_two_way` says whether it has a reverse.
    pub fn new(protocol: u8, ports: [u16; 2], is_two_way: bool, packets: u64, bytes: u64) -> Self {
        let (service, packets) = (ports[0].min(ports[1]).min(FIRST_FREE_PORT), packets.max(1));
        Self {
            class: u32::from(protocol) << 24 | u32::from(service) << 8 | u32::from(is_two_way),
            place: [((bytes / packets).max(1) as f64).log2(), (packets as f64).log2() / 2.0],
        }
    }

    /// The counter of its cell, or of one that is so many steps away.
    fn cell(&self, steps: [i8; 2]) -> usize {
        let [size, packets] =
            [0, 1].map(|axis| u64::from((self.place[axis] as u8).wrapping_add_signed(steps[axis])));
        index(mix(0, u64::from(self.class) << 16 | size << 8 | packets), COUNTERS)
    }
}

/// The clusters of the flows that have been learned, in fixed memory.
#[derive(Clone)]
pub struct Clusters {
    clustering: Clustering,
    /// For each cell, the periods in which it held flows.
    periods: Box<[u8]>,
    /// By class.
    gaussians: BTreeMap<u32, Vec<Gaussian>>,
}

tamis::brief_debug!(Clusters);

impl Clusters {
    /// With nothing learned.
    pub fn new(clustering: Clustering) -> Self {
        Self { clustering, periods: vec![0; COUNTERS].into(), gaussians: BTreeMap::new() }
    }

    /// Whether `flow` is near no cluster.
    pub fn is_unusual(&self, flow: &FlowShape) -> bool {
        const STEPS: [[i8; 2]; 5] = [[0, 0], [-1, 0], [1, 0], [0, -1], [0, 1]];
        match self.clustering {
            Clustering::Grid => !STEPS.iter().any(|&steps| self.is_cluster(flow.cell(steps))),
            Clustering::Mixture => {
                !self.gaussians.get(&flow.class).into_iter().flatten().any(|it| it.reaches(flow))
            }
        }
    }

    /// Learns the flows of one period.
    pub fn learn(&mut self, flows: &[FlowShape]) {
        // Counting a cell once a period keeps one burst from making a cluster.
        let mut young =
            Vec::from_iter(flows.iter().map(|flow| flow.cell([0; 2])).filter(|&cell| !self.is_cluster(cell)));
        young.sort_unstable();
        young.dedup();
        young.into_iter().for_each(|cell| self.periods[cell] += 1);
        if self.clustering == Clustering::Mixture {
            self.seed(flows);
            self.fit(flows);
        }
    }

    fn is_cluster(&self, cell: usize) -> bool {
        self.periods[cell] >= PERIODS_OF_CLUSTER
    }

    fn seed(&mut self, flows: &[FlowShape]) {
        let mut count: usize = self.gaussians.values().map(Vec::len).sum();
        for flow in flows {
            if count < MOST_GAUSSIANS && self.is_cluster(flow.cell([0; 2])) && self.is_unusual(flow) {
                let of_class = self.gaussians.entry(flow.class).or_default();
                if of_class.len() < MOST_OF_A_CLASS {
                    of_class.push(Gaussian {
                        weight: FIRST_WEIGHT,
                        mean: flow.place,
                        variance: [FIRST_SPREAD.powi(2); 2],
                    });
                    count += 1;
                }
            }
        }
    }

    /// Expectation-maximization, a flow at a time. One that no Gaussian reaches moves none.
    fn fit(&mut self, flows: &[FlowShape]) {
        for flow in flows {
            let Some(of_class) = self.gaussians.get_mut(&flow.class) else { continue };
            if of_class.iter().any(|gaussian| gaussian.reaches(flow)) {
                let total: f64 = of_class.iter().map(|gaussian| gaussian.density(flow)).sum();
                of_class.iter_mut().for_each(|gaussian| gaussian.take(flow, gaussian.density(flow) / total));
            }
        }
    }
}

#[derive(Clone, Debug)]
struct Gaussian {
    weight: f64,
    mean: [f64; 2],
    variance: [f64; 2],
}

impl Gaussian {
    fn squared_distance(&self, flow: &FlowShape) -> f64 {
        (0..2).map(|axis| (flow.place[axis] - self.mean[axis]).powi(2) / self.variance[axis]).sum()
    }

    fn reaches(&self, flow: &FlowShape) -> bool {
        self.squared_distance(flow) <= REACH * REACH
    }

    /// Times its weight, and but for a constant factor.
    fn density(&self, flow: &FlowShape) -> f64 {
        self.weight * (-self.squared_distance(flow) / 2.0).exp()
            / (self.variance[0] * self.variance[1]).sqrt()
    }

    /// Moves towards `flow`, of which `share` is its own.
    fn take(&mut self, flow: &FlowShape, share: f64) {
        self.weight = MOST_WEIGHT.min(self.weight + share);
        let step = share / self.weight;
        for axis in 0..2 {
            let offset = flow.place[axis] - self.mean[axis];
            self.mean[axis] += step * offset;
            self.variance[axis] =
                ((1.0 - step) * (self.variance[axis] + step * offset * offset)).max(LEAST_SPREAD.powi(2));
        }
    }
}
