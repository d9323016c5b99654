//! Forged floods, floods of junk while a key is awaited, and false reports.

use std::collections::BTreeSet;

use anyhow::Result;
use tamis_mesh::broadcast::en_route::Cluster;
use tamis_mesh::broadcast::{folded, tesla};
use tamis_mesh::{Key, Shape};

use super::PAYLOAD;
use super::network::{EVERY_NODE, NODES, Network, Run};
use super::score::{KEY_BYTES, Mean, Score, Set, both};

pub(super) fn run(network: &Network) -> Result<Vec<Score>> {
    let mut scores = Vec::new();
    for captured in [1, 10, 30] {
        scores.extend(both(|set| folded_macs(&network.run(), set, captured))?);
    }
    for junk in [4, 64] {
        scores.extend(both(|set| delayed_keys(&network.run(), set, junk))?);
    }
    scores.extend(both(|set| false_reports(&network.run(), set))?);
    Ok(scores)
}

/// Sets bits of the filter at byte 9 up to the limit, as a forger would.
fn fill_to_limit(run: &Run<'_>, packet: &mut [u8], set: Set, shape: Shape) {
    if set == Set::Filter {
        let (filter, mut ones) = (&mut packet[9..9 + shape.bytes()], 0);
        filter.iter().for_each(|byte| ones += byte.count_ones() as usize);
        let spare =
            (0..8 * filter.len()).filter(|bit| filter[bit / 8] >> (bit % 8) & 1 == 0).collect::<Vec<_>>();
        // A generator of its own keeps the run's draws the same as the list's.
        let run = run.network.run();
        for place in run.sample(spare.len(), shape.limit() - ones) {
            filter[spare[place] / 8] |= 1 << (spare[place] % 8);
        }
    }
}

fn folded_macs(run: &Run<'_>, set: Set, captured: usize) -> Result<Score> {
    const POOL: usize = 100;
    const RING: usize = 10;
    let (shape, mut score) =
        (set.shape(POOL, 0.1)?, Score::new(format!("folded MACs, {captured} captured"), set));
    let pool: Vec<Key> = (0..POOL).map(|_| run.key()).collect();
    let rings: Vec<Vec<usize>> = EVERY_NODE.map(|_| run.sample(POOL, RING)).collect();
    let verifier =
        |ring: &Vec<usize>| folded::Verifier::new(shape, ring.iter().map(|&at| pool[at].clone()).collect());
    let nodes = rings.iter().map(verifier).collect::<Result<Vec<_>, _>>()?;
    let (sink, mut reach, mut expected, trials) =
        (folded::Sink::new(shape, pool.clone())?, Mean::default(), 0.0, 40);
    for now in 0..trials {
        let genuine = sink.send(PAYLOAD, now)?;
        run.flood(0, |node, _| !score.wronged.count(nodes[node as usize].receive(&genuine).is_err()));
        score.packet_bytes.add(genuine.len());

        let victims = run.nodes(captured);
        let stolen: BTreeSet<usize> = victims.iter().flat_map(|&node| rings[node as usize].clone()).collect();
        let mut forged = folded::Sink::new(shape, stolen.iter().map(|&at| pool[at].clone()).collect())?
            .send(PAYLOAD, now)?;
        fill_to_limit(run, &mut forged, set, shape);
        let is_fooled = |node| nodes[node as usize].receive(&forged).is_ok();
        for node in EVERY_NODE.filter(|node| !victims.contains(node)) {
            score.detected.count(!is_fooled(node));
        }
        reach.add(run.flood(victims[0], |node, _| is_fooled(node)));
        let known = stolen.len() as f64 / POOL as f64;
        expected += (1.0 - (known + (1.0 - known) * shape.rate()).powi(RING as i32)) / trials as f64;
    }
    score.node_bytes.add(RING * KEY_BYTES);
    score.note = format!(
        "1 - (s + (1 - s) f)^10 = {:.1}%; a forgery reaches {:.1} nodes",
        100.0 * expected,
        reach.value()
    );
    Ok(score)
}

fn delayed_keys(run: &Run<'_>, set: Set, junk: u8) -> Result<Score> {
    const SLOTS: usize = 48;
    const INTERVALS: u8 = 16;
    let mut score = Score::new(format!("microTESLA, {junk} forgeries an interval"), set);
    // A hop takes 1, so the farthest nodes need the third MAC.
    let mut schedule = tesla::Schedule::new(0, 8, set.shape(3, 1e-9)?);
    (schedule.intervals_per_epoch, schedule.clock_error) = (8, 1);
    let sender = tesla::Sender::new(schedule, &run.key())?;
    let receiver = |_| tesla::Receiver::new(schedule, sender.anchor(), SLOTS, run.key());
    let mut nodes = EVERY_NODE.map(receiver).collect::<Result<Vec<_>, _>>()?;
    let (mut heard, mut delivered) = (Vec::new(), BTreeSet::new());
    let mut largest = vec![0; NODES as usize];
    for number in 0..3 * INTERVALS {
        let now = 8 * u64::from(number);
        let mut packets = Vec::new();
        if number < INTERVALS {
            let genuine = sender.send(&[number; 16], now)?;
            score.packet_bytes.add(genuine.len());
            packets
                .extend((1..=junk).map(|other| [&genuine[..genuine.len() - 1], &[number + other]].concat()));
            packets.push(genuine);
        }
        packets.extend((number % 2 == 0 || number >= INTERVALS).then(|| sender.beacon(now)).transpose()?);
        run.flood(0, |node, hops| {
            let (receiver, largest) = (&mut nodes[node as usize], &mut largest[node as usize]);
            for packet in &packets {
                let _ = receiver.receive(packet, now + hops);
                delivered.extend(
                    std::iter::from_fn(|| receiver.poll()).map(|payload| (node, payload[0], payload[15])),
                );
            }
            *largest = receiver.size_in_bytes().max(*largest);
            heard.extend((number < INTERVALS).then_some((node, number)));
            true
        });
    }
    for (node, number) in heard {
        score.wronged.count(!delivered.contains(&(node, number, number)));
        for other in 1..=junk {
            score.detected.count(!delivered.contains(&(node, number, number + other)));
        }
    }
    score.node_bytes = Mean::of(largest);
    score.note = format!("{SLOTS} slots; relays cannot tell a forgery, so every node gets each");
    Ok(score)
}

fn false_reports(run: &Run<'_>, set: Set) -> Result<Score> {
    let (shape, mut score) =
        (set.shape(5 * 15, 0.1)?, Score::new("en route, 3 of 5 captured, or 1 spoils", set));
    let (cluster, mut travelled) = (Cluster::new(shape, 5, 4)?, Mean::default());
    for now in 0..2_000 {
        let ((_, path), master, guess) = (run.route(15..16), run.key(), run.key());
        let report = |known_seats| {
            let endorse = |seat| {
                cluster
                    .endorser(if seat < known_seats { &master } else { &guess }, seat, &path)?
                    .endorse(PAYLOAD, now)
            };
            cluster.combine(&(0..5).map(endorse).collect::<Result<Vec<_>, _>>()?, PAYLOAD, now)
        };
        let hops = |report: &[u8]| {
            path.iter().take_while(|&&node| cluster.forwarder(&master, node).receive(report).is_ok()).count()
        };
        let (genuine, mut forged) = (report(4)?, report(3)?);
        fill_to_limit(run, &mut forged, set, shape);
        if path.iter().all(|_| run.hop_succeeds()) {
            score.wronged.count(hops(&genuine) < path.len() || cluster.deliver(&master, &genuine).is_err());
        }
        score.detected.count(hops(&forged) < path.len());
        travelled.add(hops(&forged));
        score.packet_bytes.add(genuine.len());
    }
    score.node_bytes.add(5 * KEY_BYTES);
    let passes = 1.0 - (1.0 - shape.rate()).powi(2);
    score.note =
        format!("passes {:.2} hops; q / (1 - q) = {:.2}", travelled.value(), passes / (1.0 - passes));
    Ok(score)
}
