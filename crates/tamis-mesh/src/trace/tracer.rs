use std::collections::BTreeSet;

use super::{FORGOTTEN, MOST_NEIGHBOURS, Name, SEEN, Sighting, name};
use crate::error::check;
use crate::wire::Kind;
use crate::{Key, NodeId, Reject};

/// The search for one packet's origin, breadth first.
#[derive(Clone)]
pub struct Tracer {
    master: Key,
    victim: NodeId,
    name: Name,
    during: [u64; 2],
    most_queries: usize,
    /// The nodes to ask, in order. Those before `asked` are done.
    steps: Vec<Step>,
    asked: usize,
    is_complete: bool,
}

tamis::brief_debug!(Tracer: victim, most_queries, asked, is_complete);

#[derive(Clone, Debug)]
struct Step {
    node: NodeId,
    ttl: u8,
    /// The step that named this one.
    named_by: Option<usize>,
    /// If the node saw the packet, where it may have come from.
    leads: Option<Vec<NodeId>>,
}

impl Tracer {
    /// A search from the `victim`'s sighting, among packets within `slack` of its time: allow for the
    /// path's delay and for the clocks. It asks at most `most_queries` nodes.
    pub fn new(master: Key, victim: NodeId, sighting: Sighting<'_>, slack: u64, most_queries: usize) -> Self {
        let first =
            Step { node: sighting.from, ttl: sighting.ttl.wrapping_add(1), named_by: None, leads: None };
        let during = [sighting.time.saturating_sub(slack), sighting.time.saturating_add(slack)];
        Self {
            master,
            victim,
            name: name(sighting.packet),
            during,
            most_queries,
            steps: vec![first],
            asked: 0,
            is_complete: true,
        }
    }

    /// The node to ask and its query, the same until it is answered or skipped. `None` at the end.
    pub fn query(&self) -> Option<(NodeId, Vec<u8>)> {
        let step = self.steps.get(self.asked)?;
        let [from, until] = self.during.map(u64::to_le_bytes);
        let query = Kind::TraceQuery.packet(&[&self.name, &[step.ttl], &from, &until]);
        Some((step.node, self.master.for_node(step.node).authenticate(query, &[])))
    }

    /// Takes the answer to the present query.
    pub fn receive(&mut self, answer: &[u8]) -> Result<(), Reject> {
        let (node, query) = self.query().ok_or(Reject::Unknown)?;
        let mut reader = Kind::TraceAnswer.read(answer)?;
        let verdict = reader.u8()?;
        self.master.for_node(node).verify(&mut reader, &query)?;
        let mut leads = reader.nodes(MOST_NEIGHBOURS)?;
        leads.retain(|&lead| lead != self.victim);
        check(verdict <= FORGOTTEN, Reject::Malformed)?;
        self.is_complete &= verdict != FORGOTTEN;
        if verdict == SEEN {
            let ttl = self.steps[self.asked].ttl.wrapping_add(1);
            for &lead in &leads {
                // A node that denied one TTL may have seen another.
                if self
                    .steps
                    .iter()
                    .any(|step| step.node == lead && (step.ttl == ttl || step.leads.is_some()))
                {
                    continue;
                }
                if self.steps.len() < self.most_queries {
                    self.steps.push(Step { node: lead, ttl, named_by: Some(self.asked), leads: None });
                } else {
                    self.is_complete = false;
                }
            }
            self.steps[self.asked].leads = Some(leads);
        }
        self.skip();
        Ok(())
    }

    /// Gives up on the present query. A silent node counts as one that denies the packet.
    pub fn skip(&mut self) {
        self.asked = self.steps.len().min(self.asked + 1);
        while self.steps.get(self.asked).is_some_and(|step| self.has_confirmed(step.node)) {
            self.asked += 1;
        }
    }

    /// The nodes that saw the packet, nearest first.
    pub fn path(&self) -> Vec<NodeId> {
        self.steps.iter().filter(|step| step.leads.is_some()).map(|step| step.node).collect()
    }

    /// Wherever the trail ends: the last node that saw the packet, and those that it points to and
    /// that deny it. One of them sent the packet or lies, unless the trail ends at a false positive.
    pub fn suspects(&self) -> Vec<NodeId> {
        let confirmed = || self.steps.iter().enumerate().filter(|(_, step)| step.leads.is_some());
        let continued: BTreeSet<usize> = confirmed().filter_map(|(_, step)| step.named_by).collect();
        let mut suspects: BTreeSet<NodeId> = BTreeSet::new();
        for (_, end) in confirmed().filter(|(place, _)| !continued.contains(place)) {
            suspects.insert(end.node);
            suspects.extend(end.leads.iter().flatten().filter(|&&lead| !self.has_confirmed(lead)));
        }
        if suspects.is_empty() {
            suspects.insert(self.steps[0].node);
        }
        suspects.into_iter().collect()
    }

    /// False if a node may have forgotten the packet, or the queries ran out. The trail may then end
    /// early, at honest nodes.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    fn has_confirmed(&self, node: NodeId) -> bool {
        self.steps.iter().any(|step| step.node == node && step.leads.is_some())
    }
}
