//! Tracing single packets whose senders deny them, through ordinary traffic.

use std::collections::HashMap;

use anyhow::Result;
use tamis_mesh::NodeId;
use tamis_mesh::trace::{Log, LogSettings, Sighting, Tagging, Tracer};

use super::network::{EVERY_NODE, Network, Run};
use super::score::{KEY_BYTES, Mean, Score, Set};

const PACKETS: u64 = 20_000;
const TRACES: usize = 500;
/// An entry of an exact log: a digest of 8 bytes, a neighbour and a time of 4.
const ENTRY_BYTES: usize = 16;

/// A packet that arrived: its number, which is also its time, and the nodes from its sender on.
type Journey = (u64, Vec<NodeId>);

pub(super) fn run(network: &Network) -> Result<Vec<Score>> {
    let taggings = [Tagging::Time, Tagging::Ttl, Tagging::SpaceTime, Tagging::PerNeighbour];
    let mut scores =
        taggings.map(|tagging| filters(&network.run(), tagging)).into_iter().collect::<Result<Vec<_>>>()?;
    scores.push(exact(&network.run()));
    Ok(scores)
}

/// Sends the traffic, shows each arrival to `record`, and gives the packets to trace.
fn traffic(run: &Run<'_>, mut record: impl FnMut(NodeId, Sighting<'_>)) -> Vec<Journey> {
    let mut arrived = Vec::new();
    for time in 0..PACKETS {
        let (source, path) = run.route(3..40);
        let nodes = [vec![source], path].concat();
        let hops = (1..nodes.len()).take_while(|_| run.hop_succeeds());
        let hops =
            hops.inspect(|&hop| record(nodes[hop], sighting(&time.to_le_bytes(), time, &nodes, hop))).count();
        arrived.extend((hops + 1 == nodes.len()).then_some((time, nodes)));
    }
    run.sample(arrived.len(), TRACES).into_iter().map(|place| arrived[place].clone()).collect()
}

fn sighting<'a>(packet: &'a [u8], time: u64, nodes: &[NodeId], hop: usize) -> Sighting<'a> {
    Sighting { packet, from: nodes[hop - 1], ttl: 64 - hop as u8, time }
}

/// The sender's first hop is always a suspect, since it could have lied. Any other is wronged.
fn judge(score: &mut Score, nodes: &[NodeId], suspects: &[NodeId]) {
    score.detected.count(suspects.contains(&nodes[0]));
    score.wronged.count(suspects.iter().any(|suspect| !nodes[..2].contains(suspect)));
}

fn filters(run: &Run<'_>, tagging: Tagging) -> Result<Score> {
    let (master, mut settings) = (run.network.run().key(), LogSettings::new(tagging));
    (settings.rate, settings.span, settings.pages) = (1e-3, 5_000, 64);
    let log = |node| Log::new(settings, master.for_node(node), run.neighbours(node));
    let mut logs = EVERY_NODE.map(log).collect::<Result<Vec<_>, _>>()?;
    let journeys = traffic(run, |node, sighting| {
        logs[node as usize].record(sighting).expect("it came from a neighbour")
    });
    let (mut score, mut queries, mut suspects) =
        (Score::new(format!("{tagging:?}"), Set::Filter), Mean::default(), Mean::default());
    for (time, nodes) in &journeys {
        let (victim, mut asked) = (nodes.len() - 1, 0);
        let mut tracer = Tracer::new(
            master.clone(),
            nodes[victim],
            sighting(&time.to_le_bytes(), *time, nodes, victim),
            50,
            1_000,
        );
        while let Some((node, query)) = tracer.query() {
            asked += 1;
            if node != nodes[0] && run.exchange_succeeds(run.path(nodes[victim], node).len()) {
                let answer = logs[node as usize].answer(&query)?;
                score.packet_bytes.add(query.len() + answer.len());
                tracer.receive(&answer)?;
            } else {
                tracer.skip();
            }
        }
        judge(&mut score, nodes, &tracer.suspects());
        queries.add(asked);
        suspects.add(tracer.suspects().len());
    }
    score.node_bytes = Mean::of(logs.iter().map(|log| KEY_BYTES + log.size_in_bytes()));
    score.note = format!("{:.0} queries and {:.1} suspects a trace", queries.value(), suspects.value());
    Ok(score)
}

fn exact(run: &Run<'_>) -> Score {
    let mut logs = vec![HashMap::new(); EVERY_NODE.len()];
    let journeys =
        traffic(run, |node, sighting| _ = logs[node as usize].insert(sighting.time, sighting.from));
    let (mut score, mut queries) = (Score::new("SpaceTime", Set::List), Mean::default());
    for (time, nodes) in &journeys {
        let (victim, mut trail) = (nodes[nodes.len() - 1], vec![nodes[nodes.len() - 2]]);
        while let Some(&node) = trail.last()
            && run.exchange_succeeds(run.path(victim, node).len())
            && let Some(&from) = logs[node as usize].get(time)
        {
            trail.push(from);
        }
        judge(&mut score, nodes, &trail[trail.len().saturating_sub(2)..]);
        queries.add(trail.len());
    }
    score.node_bytes = Mean::of(logs.iter().map(|log| KEY_BYTES + ENTRY_BYTES * log.len()));
    score.note = format!("{:.0} queries a trace", queries.value());
    score
}
