//! Outsiders and revoked users, guessed and replayed tickets, and forged queries.

use anyhow::Result;
use tamis_mesh::admission::cells::{Cell, Querier, Role};
use tamis_mesh::admission::one_time::Sink;
use tamis_mesh::admission::users::{Authority, Gate, HIGHEST_RATE, User};
use tamis_mesh::{Identity, Reject};

use super::PAYLOAD;
use super::network::{EVERY_NODE, NODES, Network, Run};
use super::score::{KEY_BYTES, Mean, Score, Set, Share, both};

pub(super) fn run(network: &Network) -> Result<Vec<Score>> {
    let mut scores = Vec::new();
    for experiment in [users, one_time, cells] {
        scores.extend(both(|set| experiment(&network.run(), set))?);
    }
    Ok(scores)
}

fn users(run: &Run<'_>, set: Set) -> Result<Score> {
    let (shape, mut score) =
        (set.shape(200, HIGHEST_RATE)?, Score::new("200 users; outsiders, revoked", set));
    let [root, people @ ..] = [(); 211].map(|()| Identity::new(&run.key()));
    let mut gates = vec![Gate::new(shape, root.public_key(), 16, 3, 100)?; NODES as usize];
    let mut authority = Authority::new(shape, root)?;
    (0..200).zip(&people).try_for_each(|(id, user)| authority.join(id, user.public_key()))?;
    for version in [1, 2] {
        let roster = authority.publish(version, 100)?;
        run.flood(0, |node, _| gates[node as usize].update(&roster).is_ok());
        (190..200).for_each(|id| _ = authority.revoke(id));
    }
    let send = |id: usize| User::new(id as u32, people[id].clone()).send(PAYLOAD, 0);
    for id in 0..3 {
        let packet = send(id)?;
        run.flood(0, |node, _| !score.wronged.count(gates[node as usize].receive(&packet, 0, 1).is_err()));
        score.packet_bytes.add(packet.len());
    }
    for packet in (190..210).map(send) {
        let packet = packet?;
        for gate in &mut gates[1..] {
            score.detected.count(gate.receive(&packet, 0, 1).is_err());
        }
    }
    let (genuine, mut checked) = (send(0)?, Share::default());
    for _ in 0..1_000 {
        checked.count(gates[1].receive(&run.altered(&genuine, 45..61), 1, 1) == Err(Reject::Forged));
    }
    score.node_bytes = Mean::of(gates[1..].iter().map(Gate::size_in_bytes));
    score.note =
        format!("2^{:.1} tries to find a key; junk that cost a signature: {checked}", -shape.rate().log2());
    Ok(score)
}

fn one_time(run: &Run<'_>, set: Set) -> Result<Score> {
    let (shape, mut score) =
        (set.shape(NODES as usize, 1e-4)?, Score::new("one-time sensors; guesses, replays", set));
    let mut sink = Sink::new(shape, run.key());
    let mut relays: Vec<_> = EVERY_NODE.map(|node| sink.relay(node)).collect();
    let mut swapped = Share::default();
    for node in 1..NODES {
        let (packet, path) = (sink.sensor(node as u16)?.send(PAYLOAD)?, run.path(node, 0));
        let first = path[0] as usize;
        // Guesses come first, when a lucky one would use up the sensor's turn.
        for _ in 0..200 {
            let guess = [&packet[..3], &run.bytes::<8>(), &packet[11..]].concat();
            score.detected.count(relays[first].receive(&guess).is_err());
        }
        swapped.count(sink.receive(&run.altered(&packet, 11..27)).is_err());
        let is_refused = path
            .iter()
            .take_while(|_| run.hop_succeeds())
            .any(|&hop| relays[hop as usize].receive(&packet).is_err());
        score.wronged.count(is_refused);
        let _ = relays[first].receive(&packet);
        score.detected.count(relays[first].receive(&packet).is_err());
        score.packet_bytes.add(packet.len());
    }
    score.node_bytes = Mean::of(relays.iter().map(|relay| KEY_BYTES + relay.size_in_bytes()));
    score.note = format!("f = {:.0e}; swapped payloads that the sink refused: {swapped}", shape.rate());
    Ok(score)
}

fn cells(run: &Run<'_>, set: Set) -> Result<Score> {
    let (shape, mut score) = (set.shape(64, 1e-9)?, Score::new("queries to 3 cells; forged", set));
    let master = run.key();
    let mut cells: Vec<_> = EVERY_NODE.map(|id| Cell::new(shape, id, master.for_node(id))).collect();
    let (querier, forger, mut answered) =
        (Querier::new(shape, master), Querier::new(shape, run.key()), Share::default());
    for number in 1..=300 {
        let (root, asked) = (run.node(), run.nodes(3));
        let role = |cell| (cell, if asked.contains(&cell) { Role::Answer } else { Role::Relay });
        let orders: Vec<_> = run.tree(root, &asked).into_iter().map(|(_, cell)| role(cell)).collect();
        let (forged, packet) =
            (forger.query(number, &orders, PAYLOAD)?, querier.query(number, &orders, PAYLOAD)?);
        for &(cell, _) in &orders {
            score.detected.count(cells[cell as usize].receive(&forged).is_err());
        }
        let mut answers = 0;
        run.flood(root, |cell, _| {
            let role = cells[cell as usize].receive(&packet).ok().map(|(role, _)| role);
            score.wronged.count(role != orders.iter().find(|order| order.0 == cell).map(|order| order.1));
            answers += usize::from(role == Some(Role::Answer));
            role.is_some()
        });
        (0..3).for_each(|cell| _ = answered.count(cell < answers));
        score.packet_bytes.add(packet.len());
    }
    score.node_bytes.add(size_of::<Cell>());
    score.note = format!("f = {:.0e}; cells reached with no resending: {answered}", shape.rate());
    Ok(score)
}
