//! Clones of some nodes, placed at random, among nodes that move.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use tamis_mesh::clones::cluster::Head;
use tamis_mesh::clones::intruders::Server;
use tamis_mesh::clones::witness::{Claim, Keeper, Observation, Witness, verify_proof};
use tamis_mesh::{Identity, NodeId};

use super::network::{EVERY_NODE, NODES, Network, Run, SIDE};
use super::score::{KEY_BYTES, Mean, Score, Set, Share, both};

const CLONES: usize = 100;

pub(super) fn run(network: &Network) -> Result<Vec<Score>> {
    let mut scores = Vec::new();
    for experiment in [cluster_heads, witnesses, intruders] {
        scores.extend(both(|set| experiment(&network.run(), set))?);
    }
    Ok(scores)
}

fn judge(score: &mut Score, cloned: &[NodeId], accused: &BTreeSet<NodeId>) {
    for id in EVERY_NODE {
        (if cloned.contains(&id) { &mut score.detected } else { &mut score.wronged })
            .count(accused.contains(&id));
    }
}

fn cluster_heads(run: &Run<'_>, set: Set) -> Result<Score> {
    const GRID: usize = 4;
    /// A kind, a head's id, a nonce and a tag.
    const ENVELOPE_BYTES: usize = 33;
    let cluster = |node: NodeId| {
        run.network.places[node as usize]
            .iter()
            .fold(0, |cell, &at| GRID * cell + at as usize * GRID / SIDE as usize)
    };
    let (chosen, mut score) =
        (run.nodes(2 * CLONES), Score::new("16 cluster heads; 100 clones, 100 move", set));
    let (cloned, movers) = chosen.split_at(CLONES);
    let mut lists = vec![BTreeMap::new(); GRID * GRID];
    for id in EVERY_NODE {
        let elsewhere = (cluster(id) + 1 + run.below(lists.len() - 1)) % lists.len();
        lists[cluster(id)].insert(id, if movers.contains(&id) { [0, 40] } else { [0, 100] });
        lists[elsewhere].extend(chosen.contains(&id).then_some((id, [60, 100])));
    }
    let mut heads = Vec::new();
    for (id, list) in (0..).zip(&lists) {
        let mut head = Head::new(id, 200, 32, 0.02)?;
        list.iter()
            .try_for_each(|(&member, times)| times.iter().try_for_each(|&time| head.hear(member, time)))?;
        score.node_bytes.add(if set == Set::Filter { head.size_in_bytes() } else { 20 * list.len() });
        heads.push(head);
    }
    let seat = |head| (0..NODES).find(|&node| cluster(node) == head).unwrap_or(0);
    let (mut accused, mut matched) = (BTreeSet::new(), 0);
    for (ours, theirs) in (0..heads.len()).flat_map(|ours| (0..ours).map(move |theirs| (ours, theirs))) {
        let key = run.key();
        if !run.exchange_succeeds(run.path(seat(ours), seat(theirs)).len()) {
            continue;
        }
        if set == Set::Filter {
            let summary = heads[ours].summary(&key);
            let matches = heads[theirs].compare(&summary, &key)?;
            accused.extend(heads[ours].confirm(&matches, &key, 5)?);
            matched += (matches.len() - ENVELOPE_BYTES) / 20;
            score.packet_bytes.add(summary.len());
        } else {
            for (id, a, b) in lists[ours].iter().filter_map(|(id, a)| Some((*id, a, lists[theirs].get(id)?)))
            {
                accused.extend((a[1].min(b[1]) > a[0].max(b[0]) + 5).then_some(id));
                matched += 1;
            }
            score.packet_bytes.add(ENVELOPE_BYTES + size_of::<NodeId>() * lists[ours].len());
        }
    }
    judge(&mut score, cloned, &accused);
    score.note = format!("{matched} matches to confirm");
    Ok(score)
}

/// On the exact side, every node of a line keeps the whole claim.
fn witnesses(run: &Run<'_>, set: Set) -> Result<Score> {
    const LINES: usize = 4;
    let mut score = Score::new(format!("witnesses on {LINES} lines; 100 clones"), set);
    let identities: Vec<Identity> = EVERY_NODE.map(|_| Identity::new(&run.key())).collect();
    let directory = |id: NodeId| identities.get(id as usize).map(Identity::public_key);
    let mut witnesses =
        EVERY_NODE.map(|_| Witness::new(300, 0.01, 0, run.key())).collect::<Result<Vec<_>, _>>()?;
    let (mut keepers, cloned) = (vec![Keeper::new(NODES as usize, 0); NODES as usize], run.nodes(CLONES));
    let clones: Vec<_> =
        cloned.iter().map(|&id| (id, (id + 1 + run.below(NODES as usize - 1) as NodeId) % NODES)).collect();
    let (mut accused, mut chased) = (BTreeSet::new(), 0);
    for (id, node) in EVERY_NODE.map(|id| (id, id)).chain(clones) {
        let packet = Claim::sign(&identities[id as usize], id, 0, run.network.places[node as usize]);
        let claim = Claim::verify(&packet, directory)?;
        score.packet_bytes.add(packet.len());
        for _ in 0..LINES {
            let line: Vec<NodeId> =
                run.path(node, run.node()).into_iter().take_while(|_| run.hop_succeeds()).collect();
            for (place, &hop) in line.iter().enumerate() {
                let mut proof = keepers[hop as usize].prove(&claim);
                if set == Set::List || place == 0 || place + 1 == line.len() {
                    let _ = keepers[hop as usize].keep(&claim);
                }
                if set == Set::Filter && witnesses[hop as usize].observe(&claim) == Ok(Observation::Conflict)
                {
                    // A generator of its own keeps the lines the same as the list's.
                    chased += 1 + run.network.run().flood(hop, |other, _| {
                        proof = proof.take().or_else(|| keepers[other as usize].prove(&claim));
                        witnesses[other as usize].knows(id)
                    });
                }
                accused.extend(proof.map(|proof| verify_proof(&proof, directory)).transpose()?);
            }
        }
    }
    judge(&mut score, &cloned, &accused);
    let filters = if set == Set::Filter { KEY_BYTES + witnesses[0].size_in_bytes() } else { 0 };
    score.node_bytes = Mean::of(keepers.iter().map(|keeper| filters + keeper.size_in_bytes()));
    score.note = format!("{chased} frames spent on following conflicts");
    Ok(score)
}

fn intruders(run: &Run<'_>, set: Set) -> Result<Score> {
    let (shape, mut score) =
        (set.shape(CLONES, 0.01)?, Score::new("100 listed intruders, 20 copies each", set));
    let (mut server, listed, mut asked) =
        (Server::new(shape, run.key()), run.nodes(CLONES), Share::default());
    let mut nodes: Vec<_> = EVERY_NODE.map(|id| server.node(id)).collect();
    listed.iter().try_for_each(|&id| server.add(id))?;
    let list = server.publish(1)?;
    nodes[0].update(&list)?;
    run.flood(0, |node, _| nodes[node as usize].update(&list).is_ok());
    for (id, node) in EVERY_NODE.flat_map(|id| (0..20).map(move |_| (id, run.node()))) {
        let (vetter, is_answered) = (&nodes[node as usize], run.exchange_succeeds(run.path(node, 0).len()));
        let query = vetter.suspect(id);
        let is_shunned = match &query {
            Some(query) if is_answered => vetter.confirm(query, &server.answer(query)?)?,
            unanswered => unanswered.is_some(),
        };
        if listed.contains(&id) {
            score.detected.count(is_shunned);
        } else {
            score.wronged.count(is_shunned);
            asked.count(query.is_some());
        }
    }
    score.packet_bytes.add(list.len());
    score.node_bytes = Mean::of(nodes.iter().map(|node| 2 * KEY_BYTES + node.size_in_bytes()));
    score.note = format!("f = {:.0e}; honest ids asked about: {asked}", shape.rate());
    Ok(score)
}
