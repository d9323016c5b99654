//! Proxies that alter and withhold, readers that skim, and listeners that guess.

use anyhow::Result;
use tamis_mesh::privacy::{keywords, presence, readings, rfid};

use super::PAYLOAD;
use super::network::{EVERY_NODE, NODES, Network, Run};
use super::score::{KEY_BYTES, Score, Set, Share, both};

pub(super) fn run(network: &Network) -> Result<Vec<Score>> {
    let mut scores = Vec::new();
    for experiment in [keyword_queries, presence_notices, tags, hidden_readings] {
        scores.extend(both(|set| experiment(&network.run(), set))?);
    }
    Ok(scores)
}

fn keyword_queries(run: &Run<'_>, set: Set) -> Result<Score> {
    let (shape, mut score) = (set.shape(8, 1e-2)?, Score::new("keyword queries; altered", set));
    let words: Vec<String> = (0..500).map(|word| format!("keyword {word}")).collect();
    let pick =
        |count| run.sample(words.len(), count).into_iter().map(|word| &*words[word]).collect::<Vec<_>>();
    let mut base = keywords::Base::new(shape, run.key());
    let mut sensors: Vec<_> =
        EVERY_NODE.map(|id| (id, pick(4))).map(|(id, own)| (base.sensor(id, &own), own)).collect();
    for number in 0..5 {
        let asked = pick(3);
        let packet = base.query(number, &asked)?;
        for _ in 0..200 {
            let altered = run.altered(&packet, 1..packet.len() - 64);
            score.detected.count(sensors[run.node() as usize].0.receive(&altered).is_err());
        }
        run.flood(0, |node, _| {
            let (sensor, own) = &mut sensors[node as usize];
            let found = sensor.receive(&packet).unwrap_or_default();
            (0..own.len()).for_each(|place| {
                _ = score.wronged.count(found.contains(&place) != asked.contains(&own[place]))
            });
            true
        });
        score.packet_bytes.add(packet.len());
    }
    score.node_bytes.add(6 * KEY_BYTES + shape.bytes());
    score.note = format!("f = {:.0e}", shape.rate());
    Ok(score)
}

fn presence_notices(run: &Run<'_>, set: Set) -> Result<Score> {
    const GROUP: u32 = 10;
    const CONTACTS: [&str; 8] = ["a", "b", "c", "d", "e", "f", "g", "h"];
    let (shape, mut score) = (set.shape(80, 1e-3)?, Score::new("presence; altered, withheld", set));
    for _ in 0..NODES / GROUP {
        let mut server = presence::Server::new(shape, run.key());
        let mut peers: Vec<_> = (0..GROUP).map(|id| (server.peer(id), None)).collect();
        for round in 0..6 {
            let pairs = (0..GROUP).flat_map(|id| CONTACTS.map(|contact| (id, contact)));
            let present: Vec<_> = pairs.filter(|_| run.chance(0.3)).collect();
            let packet = server.notice(round, &present)?;
            score.packet_bytes.add(packet.len());
            score.detected.count(peers[0].0.receive(&run.altered(&packet, 1..packet.len() - 64)).is_err());
            for (id, (peer, last)) in (0..).zip(&mut peers).filter(|_| round != 3 && run.hop_succeeds()) {
                let missed = peer.receive(&packet)?;
                if last.replace(round).is_some_and(|last| last < 3 && round > 3) {
                    score.detected.count(missed > 0);
                }
                for contact in CONTACTS {
                    score.wronged.count(peer.is_present(contact) != present.contains(&(id, contact)));
                }
            }
        }
    }
    score.node_bytes.add(2 * KEY_BYTES + shape.bytes());
    score.note = format!("f = {:.0e}", shape.rate());
    Ok(score)
}

fn tags(run: &Run<'_>, set: Set) -> Result<Score> {
    const AHEAD: usize = 64;
    let (shape, mut score) = (set.shape(AHEAD, 2e-3)?, Score::new("RFID; skimmed, replayed", set));
    let (mut reader, mut tags, mut recovered) =
        (rfid::Reader::new(shape, NODES as usize), Vec::new(), Share::default());
    for secret in EVERY_NODE.map(|_| run.key()) {
        reader.enrol(secret.clone())?;
        tags.push(rfid::Tag::new(secret));
    }
    for (index, tag) in tags.iter_mut().enumerate() {
        let reads = if index % 50 == 0 { 2 * AHEAD } else { 1 + run.below(AHEAD - 1) };
        let skimmed = (0..reads).map(|_| tag.respond(&[0; 16])).last().unwrap_or_default();
        let challenge = run.bytes();
        score.detected.count(reader.identify(&skimmed, &challenge).is_err());
        let response = tag.respond(&challenge);
        score.packet_bytes.add(response.len());
        if reads > AHEAD {
            recovered.count(reader.recover(&response, &challenge, 4 * AHEAD) == Ok(index));
        } else if run.frame_arrives() {
            score.wronged.count(reader.identify(&response, &challenge) != Ok(index));
            score.detected.count(reader.identify(&response, &challenge).is_err());
        }
    }
    score.node_bytes.add(reader.size_in_bytes() / NODES as usize);
    let walks = 1.0 + f64::from(NODES) * shape.rate();
    score.note = format!("at most 1 + N f = {walks:.1} chains walked; drained tags recovered: {recovered}");
    Ok(score)
}

fn hidden_readings(run: &Run<'_>, set: Set) -> Result<Score> {
    let (shape, mut score) = (set.shape(4, 5e-3)?, Score::new("hidden readings; altered", set));
    let (filter, mut overheard) = (10..10 + shape.bytes(), Vec::new());
    for node in EVERY_NODE {
        let mut carrier = readings::Carrier::new(shape, run.key())?;
        for now in 0..10 {
            let reading = run.chance(0.5).then(|| u16::from_le_bytes(run.bytes()));
            let packet = carrier.send(PAYLOAD, reading, now)?;
            score.detected.count(carrier.receive(&run.altered(&packet, filter.clone())).is_err());
            if run.path(node, 0).iter().all(|_| run.hop_succeeds()) {
                score.wronged.count(carrier.receive(&packet).map(|(_, found)| found) != Ok(reading));
            }
            score.packet_bytes.add(packet.len());
            overheard.push((
                packet[filter.clone()].iter().map(|byte| byte.count_ones()).sum::<u32>(),
                reading.is_some(),
            ));
        }
    }
    overheard.sort_by_key(|&(ones, _)| ones);
    let (median, mut guessed) = (overheard[overheard.len() / 2].0, Share::default());
    overheard.iter().for_each(|&(ones, has_reading)| _ = guessed.count((ones >= median) == has_reading));
    score.node_bytes.add(size_of::<readings::Carrier>());
    score.note = format!("a listener who guesses by the fill is right in {guessed}");
    Ok(score)
}
