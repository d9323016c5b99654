//! Nodes scattered on a square, which hear those within range and lose some of it.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fmt;
use std::ops::Range;

use rand::prelude::*;
use tamis_mesh::{Key, NodeId};

pub(super) const NODES: NodeId = 1_000;
pub(super) const EVERY_NODE: Range<NodeId> = 0..NODES;
pub(super) const SIDE: i32 = 1_000;
const RANGE: i32 = 70;
const LOSS: f64 = 0.1;

pub(super) struct Network {
    seed: u64,
    pub(super) places: Vec<[i32; 2]>,
    neighbours: Vec<Vec<NodeId>>,
    /// For each destination, each node's next hop.
    towards: Vec<Vec<NodeId>>,
}

impl Network {
    /// The first connected network that `seed` gives.
    pub(super) fn new(seed: u64) -> Self {
        let mut random = StdRng::seed_from_u64(seed);
        loop {
            let places: Vec<[i32; 2]> =
                EVERY_NODE.map(|_| [(); 2].map(|()| random.random_range(0..SIDE))).collect();
            let hears = |a: NodeId, b: NodeId| {
                let ([ax, ay], [bx, by]) = (places[a as usize], places[b as usize]);
                a != b && (ax - bx).pow(2) + (ay - by).pow(2) <= RANGE.pow(2)
            };
            let neighbours: Vec<Vec<NodeId>> =
                EVERY_NODE.map(|a| EVERY_NODE.filter(|&b| hears(a, b)).collect()).collect();
            if let Some(towards) = EVERY_NODE.map(|root| next_hops(&neighbours, root)).collect() {
                return Self { seed, places, neighbours, towards };
            }
        }
    }

    /// Every run starts from the same draws, so a filter and its list are given the same odds
    /// and, until their outcomes differ, the same luck.
    pub(super) fn run(&self) -> Run<'_> {
        Run { network: self, random: RefCell::new(StdRng::seed_from_u64(!self.seed)) }
    }
}

/// `None` if some node cannot reach `root`.
fn next_hops(neighbours: &[Vec<NodeId>], root: NodeId) -> Option<Vec<NodeId>> {
    let (mut next, mut queue) = (vec![None; neighbours.len()], VecDeque::from([root]));
    next[root as usize] = Some(root);
    while let Some(node) = queue.pop_front() {
        for &other in &neighbours[node as usize] {
            next[other as usize].get_or_insert_with(|| {
                queue.push_back(other);
                node
            });
        }
    }
    next.into_iter().collect()
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let run = self.run();
        let degree = self.neighbours.iter().map(Vec::len).sum::<usize>() as f64 / f64::from(NODES);
        let hops =
            EVERY_NODE.map(|node| run.path(node, run.node()).len()).sum::<usize>() as f64 / f64::from(NODES);
        write!(
            f,
            "{NODES} nodes, {degree:.1} neighbours each, paths of {hops:.1} hops, a loss of {LOSS} a frame"
        )
    }
}

/// A network with the chance events of one experiment.
pub(super) struct Run<'a> {
    pub(super) network: &'a Network,
    random: RefCell<StdRng>,
}

impl Run<'_> {
    pub(super) fn chance(&self, probability: f64) -> bool {
        self.random.borrow_mut().random_bool(probability)
    }

    pub(super) fn below(&self, bound: usize) -> usize {
        self.random.borrow_mut().random_range(0..bound)
    }

    pub(super) fn bytes<const N: usize>(&self) -> [u8; N] {
        self.random.borrow_mut().random()
    }

    pub(super) fn key(&self) -> Key {
        Key::from_bytes(self.bytes())
    }

    pub(super) fn node(&self) -> NodeId {
        self.below(NODES as usize) as NodeId
    }

    /// `count` distinct numbers below `bound`.
    pub(super) fn sample(&self, bound: usize, count: usize) -> Vec<usize> {
        rand::seq::index::sample(&mut *self.random.borrow_mut(), bound, count).into_vec()
    }

    pub(super) fn nodes(&self, count: usize) -> Vec<NodeId> {
        self.sample(NODES as usize, count).into_iter().map(|node| node as NodeId).collect()
    }

    pub(super) fn neighbours(&self, node: NodeId) -> &[NodeId] {
        &self.network.neighbours[node as usize]
    }

    /// The nodes after `from`, up to and with `to`.
    pub(super) fn path(&self, from: NodeId, to: NodeId) -> Vec<NodeId> {
        let next = |&node: &NodeId| (node != to).then(|| self.network.towards[to as usize][node as usize]);
        std::iter::successors(next(&from), next).collect()
    }

    /// A random source, and its path of a length in `hops`.
    pub(super) fn route(&self, hops: Range<usize>) -> (NodeId, Vec<NodeId>) {
        loop {
            let (source, destination) = (self.node(), self.node());
            let path = self.path(source, destination);
            if hops.contains(&path.len()) {
                return (source, path);
            }
        }
    }

    /// The links from `root` to each of `leaves`.
    pub(super) fn tree(&self, root: NodeId, leaves: &[NodeId]) -> Vec<(NodeId, NodeId)> {
        let link = |node: NodeId| (self.network.towards[root as usize][node as usize], node);
        let nodes = leaves.iter().flat_map(|&leaf| self.path(leaf, root).into_iter().chain([leaf]));
        let mut links: Vec<_> = nodes.filter(|&node| node != root).map(link).collect();
        links.sort_unstable();
        links.dedup();
        links
    }

    pub(super) fn frame_arrives(&self) -> bool {
        !self.chance(LOSS)
    }

    /// A frame to one neighbour is sent again once.
    pub(super) fn hop_succeeds(&self) -> bool {
        self.frame_arrives() || self.frame_arrives()
    }

    /// A request over `hops` and its answer, tried four times.
    pub(super) fn exchange_succeeds(&self, hops: usize) -> bool {
        (0..4).any(|_| (0..2 * hops).all(|_| self.hop_succeeds()))
    }

    /// Floods from `origin`. Each node that hears is asked once whether it sends the packet on, and is
    /// told the hops that it took. Gives the number that did.
    pub(super) fn flood(&self, origin: NodeId, mut forwards: impl FnMut(NodeId, u64) -> bool) -> usize {
        let (mut has_heard, mut queue, mut count) =
            (vec![false; NODES as usize], VecDeque::from([(origin, 1)]), 0);
        has_heard[origin as usize] = true;
        while let Some((sender, hops)) = queue.pop_front() {
            for &node in self.neighbours(sender) {
                if !has_heard[node as usize] && self.frame_arrives() {
                    has_heard[node as usize] = true;
                    if forwards(node, hops) {
                        queue.push_back((node, hops + 1));
                        count += 1;
                    }
                }
            }
        }
        count
    }

    /// `packet` with one bit changed among the bytes `within`.
    pub(super) fn altered(&self, packet: &[u8], within: Range<usize>) -> Vec<u8> {
        let mut packet = packet.to_vec();
        packet[within.start + self.below(within.len())] ^= 1 << self.below(8);
        packet
    }
}
