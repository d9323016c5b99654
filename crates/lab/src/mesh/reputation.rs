//! Dishonest vehicles that change pseudonyms, slander the honest and praise each other.

use anyhow::Result;
use tamis_mesh::reputation::{Authority, Standing};

use super::PAYLOAD;
use super::network::{EVERY_NODE, NODES, Network, Run};
use super::score::{KEY_BYTES, Mean, Score, Set, Share, both};

/// How often an honest vehicle misjudges another.
const MISTAKES: f64 = 0.05;

pub(super) fn run(network: &Network) -> Result<Vec<Score>> {
    let mut scores = Vec::new();
    for (dishonest, jammed) in [(50, 0.0), (50, 0.5), (300, 0.0)] {
        scores.extend(both(|set| ratings(&network.run(), set, dishonest, jammed))?);
    }
    Ok(scores)
}

/// A share `jammed` of the ratings made near a dishonest vehicle, about it, never arrives.
fn ratings(run: &Run<'_>, set: Set, dishonest: usize, jammed: f64) -> Result<Score> {
    let mut score = Score::new(format!("{dishonest} dishonest, {:.0}% jammed", 100.0 * jammed), set);
    let shapes = [set.shape(NODES as usize, 1e-3)?, set.shape(2 * dishonest, 1e-3)?];
    let (mut authority, liars) = (Authority::new(run.key(), NODES as u16, shapes, 3)?, run.nodes(dishonest));
    let mut vehicles = EVERY_NODE.map(|id| authority.vehicle(id)).collect::<Result<Vec<_>, _>>()?;
    let (mut listener, mut trusted) = (authority.vehicle(0)?, Share::default());
    for epoch in 0..3 {
        let mut heard = Vec::new();
        for (id, vehicle) in EVERY_NODE.zip(&mut vehicles) {
            vehicle.renew(&authority.certificate(id)?)?;
            let packet = vehicle.send(PAYLOAD, epoch)?;
            heard.push(listener.receive(&packet).map(|heard| (heard.pseudonym, heard.standing))?);
        }
        for (id, &(pseudonym, standing)) in EVERY_NODE.zip(&heard) {
            let is_liar = liars.contains(&id);
            if epoch == 2 {
                (if is_liar { &mut score.detected } else { &mut score.wronged })
                    .count(standing == Standing::Dishonest);
                is_liar.then(|| trusted.count(standing == Standing::Trusted));
                continue;
            }
            for &rater in run.neighbours(id).iter().filter(|_| run.frame_arrives() && run.hop_succeeds()) {
                let colludes = liars.contains(&rater);
                let is_good = if colludes { is_liar } else { is_liar == run.chance(MISTAKES) };
                if colludes || !(is_liar && run.chance(jammed)) {
                    // The authority refuses the ratings of those already found dishonest.
                    let _ = authority.receive(&vehicles[rater as usize].rate(pseudonym, is_good)?);
                }
            }
        }
        if epoch < 2 {
            let standings = authority.next_epoch()?;
            listener.update(&standings)?;
            score.packet_bytes = Mean::of([standings.len()]);
        }
    }
    score.node_bytes.add(2 * KEY_BYTES + listener.size_in_bytes());
    score.note = format!("dishonest but trusted: {trusted}");
    Ok(score)
}
