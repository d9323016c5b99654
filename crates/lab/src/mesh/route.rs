//! Multicast to five receivers, while a node on the tree injects packets.

use anyhow::Result;
use tamis_mesh::Reject;
use tamis_mesh::replay::GuardSettings;
use tamis_mesh::route::{Flow, Router, RouterKey, Tree, grant};

use super::PAYLOAD;
use super::network::{EVERY_NODE, Network, Run};
use super::score::{KEY_BYTES, Mean, Score, Set, Share, both};

pub(super) fn run(network: &Network) -> Result<Vec<Score>> {
    let mut scores = Vec::new();
    for is_anonymous in [false, true] {
        scores.extend(both(|set| multicast(&network.run(), set, is_anonymous, 1e-3))?);
    }
    scores.push(multicast(&network.run(), Set::Filter, false, 0.1)?);
    Ok(scores)
}

fn multicast(run: &Run<'_>, set: Set, is_anonymous: bool, rate: f64) -> Result<Score> {
    const ITEMS: usize = 64;
    let name = format!("{} trees at {rate}; injection", if is_anonymous { "anonymous" } else { "granted" });
    let (shape, mut score, master) = (set.shape(ITEMS, rate)?, Score::new(name, set), run.key());
    let new_router = if is_anonymous { Router::anonymous } else { Router::granted };
    let memory = GuardSettings::new(100, 1e-6, 100);
    let mut routers = EVERY_NODE
        .map(|id| new_router(shape, id, master.for_node(id), memory))
        .collect::<Result<Vec<_>, _>>()?;
    let directory: Vec<RouterKey> = EVERY_NODE.map(|id| RouterKey::of(&master.for_node(id))).collect();
    let (mut delivered, mut loops) = (Share::default(), 0);
    for now in 0..200 {
        let (source, receivers) = (run.node(), run.nodes(5));
        let links = run.tree(source, &receivers);
        if links.len() + receivers.len() > ITEMS {
            continue;
        }
        let (tree, ephemeral) = (Tree::new(&links, &receivers)?, run.key());
        let flow = if is_anonymous {
            Flow::anonymous(shape, &tree, |id| Some(directory[id as usize]), &ephemeral)?
        } else {
            Flow::granted(shape, &grant(&master, source, &tree, now, now + 1), &master.for_node(source))?
        };
        let packet = flow.send(PAYLOAD, now)?;
        score.packet_bytes.add(packet.len());

        let (mut arrivals, mut reached) = (vec![source], Vec::new());
        while let Some(node) = arrivals.pop() {
            let hop = routers[node as usize].receive(&packet, run.neighbours(node), now);
            loops += usize::from(hop == Err(Reject::Looped));
            let Ok(hop) = hop else { continue };
            reached.extend(hop.delivered.map(|_| node));
            if node == source || links.iter().any(|link| link.1 == node) {
                for &other in run.neighbours(node).iter().filter(|&&other| !links.contains(&(node, other))) {
                    score.wronged.count(hop.next.contains(&other));
                }
            }
            arrivals.extend(hop.next.iter().filter(|_| run.hop_succeeds()));
        }
        receivers.iter().for_each(|receiver| _ = delivered.count(reached.contains(receiver)));

        for &(from, to) in links.iter().take(10) {
            let injected = run.altered(&packet, packet.len() - PAYLOAD.len()..packet.len());
            let hop = routers[from as usize].receive(&injected, &[to], now);
            score.detected.count(!hop.is_ok_and(|hop| hop.next == [to]));
        }
    }
    score.node_bytes = Mean::of(routers.iter().map(|router| KEY_BYTES + router.size_in_bytes()));
    score.note = format!("f = {:.0e}; {loops} loops cut; delivered {delivered}", shape.rate());
    Ok(score)
}
