//! Paths on which several nodes drop packets, and then tell the truth, lie or keep silent.

use anyhow::Result;
use tamis_mesh::Identity;
use tamis_mesh::drops::{Audit, Witness};

use super::network::{Network, Run};
use super::score::{KEY_BYTES, Mean, Score, Set, both};

const WINDOW: u32 = 400;
const DROPPED: f64 = 0.3;

#[derive(Clone, Copy, PartialEq)]
enum Story {
    /// Shows what it got.
    Truth,
    /// Shows only what it sent on.
    Lie,
    Silence,
}

pub(super) fn run(network: &Network) -> Result<Vec<Score>> {
    let mut scores = Vec::new();
    for droppers in [1, 3] {
        scores.extend(both(|set| audits(&network.run(), set, droppers))?);
    }
    Ok(scores)
}

fn audits(run: &Run<'_>, set: Set, count: usize) -> Result<Score> {
    let (shape, mut score) =
        (set.shape(WINDOW as usize, 0.01)?, Score::new(format!("{count} of 16 drop 30%"), set));
    let mut requests = Mean::default();
    for window in 0..200 {
        let (_, path) = run.route(16..17);
        let droppers = run.sample(path.len() - 1, count);
        let mut stories = vec![None; path.len()];
        droppers.iter().for_each(|&place| {
            stories[place] = Some([Story::Truth, Story::Lie, Story::Silence][run.below(3)])
        });
        let nodes: Vec<_> = path.iter().map(|_| (Identity::new(&run.key()), run.key())).collect();
        let keys = nodes.iter().map(|(identity, key)| (identity.public_key(), key.clone())).collect();
        let mut audit = Audit::new(shape, window, keys, 0.02)?;
        let mut witnesses: Vec<_> =
            nodes.into_iter().map(|(identity, key)| Witness::new(shape, identity, key)).collect();

        for packet in (0..WINDOW).map(|_| run.bytes::<16>()) {
            audit.record(&packet)?;
            for (witness, story) in witnesses.iter_mut().zip(&stories).take_while(|_| run.hop_succeeds()) {
                let drops = story.is_some() && run.chance(DROPPED);
                if !(drops && *story == Some(Story::Lie)) {
                    witness.record(&packet, window)?;
                }
                if drops {
                    break;
                }
            }
        }
        let mut asked = 0;
        while let Some((place, request)) = audit.request() {
            asked += 1;
            if stories[place] != Some(Story::Silence) && run.exchange_succeeds(place + 1) {
                let answer = witnesses[place].answer(&request)?;
                score.packet_bytes.add(answer.len());
                audit.receive(&answer)?;
            } else {
                audit.skip();
            }
        }
        requests.add(asked);
        let blamed = audit.faulty_links();
        for &place in &droppers {
            score.detected.count(blamed.contains(&place) || blamed.contains(&(place + 1)));
        }
        for link in
            (0..path.len()).filter(|&link| droppers.iter().all(|&place| link != place && link != place + 1))
        {
            score.wronged.count(blamed.contains(&link));
        }
        score.node_bytes.add(2 * KEY_BYTES + 2 * shape.bytes());
    }
    score.note =
        format!("{:.1} audits a search; 1 + log2(16) = 5 for one dropper and no loss", requests.value());
    Ok(score)
}
