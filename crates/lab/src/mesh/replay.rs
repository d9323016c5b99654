//! Replays and junk between two nodes, and replays at a node as its traffic grows.

use std::collections::{BTreeSet, VecDeque};

use anyhow::Result;
use tamis_mesh::replay::{Guard, GuardSettings, Receiver, Sender};

use super::PAYLOAD;
use super::network::{EVERY_NODE, Network, Run};
use super::score::{KEY_BYTES, Score, Set, Share, both};

pub(super) fn run(network: &Network) -> Result<Vec<Score>> {
    let mut scores = Vec::from(both(|set| short_numbers(&network.run(), set))?);
    for packets in [100, 1_000, 10_000] {
        scores.extend(both(|set| growing_traffic(&network.run(), set, packets))?);
    }
    Ok(scores)
}

/// The exact side sends whole numbers, and keeps a bit for each recent one.
fn short_numbers(run: &Run<'_>, set: Set) -> Result<Score> {
    let (mut score, mut macs) = (Score::new("LOFT over whole paths; replays, junk", set), Share::default());
    let send = if set == Set::Filter { Sender::send } else { Sender::send_full };
    for node in EVERY_NODE {
        let (key, hops) = (run.key(), run.path(node, 0).len());
        let (mut sender, mut forger) = (Sender::new(key.clone(), 0), Sender::new(run.key(), 0));
        let (mut receiver, mut arrivals) = (Receiver::new(key, 0, 64)?, Vec::new());
        for number in 0..100 {
            let packet = send(&mut sender, PAYLOAD)?;
            score.packet_bytes.add(packet.len());
            // Delays differ by up to a step for each hop, which reorders the packets.
            arrivals.extend(
                (0..hops).all(|_| run.hop_succeeds()).then(|| (number + run.below(hops + 1), packet)),
            );
        }
        arrivals.sort_by_key(|&(time, _)| time);
        for (count, (_, packet)) in (1..).zip(&arrivals) {
            score.wronged.count(receiver.receive(packet).is_err());
            score.detected.count(receiver.receive(&arrivals[run.below(count)].1).is_err());
            forger = Sender::new(run.key(), forger.next_number().max(receiver.next_number()));
            let before = receiver.macs_computed();
            score.detected.count(receiver.receive(&send(&mut forger, PAYLOAD)?).is_err());
            macs.count(receiver.macs_computed() > before);
        }
        score.node_bytes.add(KEY_BYTES + 16 + if set == Set::Filter { receiver.size_in_bytes() } else { 0 });
    }
    score.note = format!("junk that cost a MAC: {macs}");
    Ok(score)
}

/// `packets` come to each of 50 nodes in each `MAX_AGE`, from all over the network.
fn growing_traffic(run: &Run<'_>, set: Set, packets: u64) -> Result<Score> {
    const MAX_AGE: u64 = 1_000;
    /// A digest of 8 bytes and a time of 4.
    const ENTRY_BYTES: usize = 12;
    let (mut score, mut rate) =
        (Score::new(format!("rotating, sized for 200, given {packets}"), set), 0.0f64);
    for node in run.nodes(50) {
        let mut guard = Guard::new(GuardSettings::new(200, 1e-3, MAX_AGE), &run.key())?;
        let (mut listed, mut largest) = (BTreeSet::new(), 0);
        let mut admits = |message: [u8; 16], sent: u64, now: u64| {
            if set == Set::Filter {
                largest = guard.size_in_bytes();
                return guard.admit(&message, sent, now).is_ok();
            }
            while listed.first().is_some_and(|&(oldest, _)| oldest + MAX_AGE < now) {
                listed.pop_first();
            }
            largest = largest.max(ENTRY_BYTES * listed.len());
            sent + MAX_AGE >= now && listed.insert((sent, message))
        };
        let mut recorded = VecDeque::new();
        for count in 0..(2 * packets).max(2_000) {
            let (now, hops) = (100 + count * MAX_AGE / packets, run.path(run.node(), node).len());
            if (0..hops).all(|_| run.hop_succeeds()) {
                let (message, sent) = (run.bytes(), now - 2 * hops as u64);
                if !score.wronged.count(!admits(message, sent, now)) {
                    recorded.push_back((message, sent));
                }
            }
            if let Some(&(message, sent)) = recorded.get(run.below(recorded.len() + 1)) {
                score.detected.count(!admits(message, sent, now));
            }
        }
        rate = rate.max(guard.false_positive_rate());
        score.node_bytes.add(KEY_BYTES + largest);
        score.packet_bytes.add(size_of::<u64>() + PAYLOAD.len());
    }
    if set == Set::Filter {
        score.note = format!("f at most {rate:.1e} at the end, for 1e-3");
    }
    Ok(score)
}
