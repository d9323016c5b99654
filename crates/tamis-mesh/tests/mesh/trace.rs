use tamis_mesh::Reject;
use tamis_mesh::trace::{Log, LogSettings, Sighting, Tagging, Tracer};

use crate::support::key;

const TAGGINGS: [Tagging; 4] = [Tagging::Time, Tagging::Ttl, Tagging::SpaceTime, Tagging::PerNeighbour];

fn attack(node: u32) -> Sighting<'static> {
    Sighting { packet: b"attack", from: node + 1, ttl: 60 + node as u8, time: 100 }
}

/// A ladder: node n has n - 1, n + 1 and n + 10 for neighbours. Node 5 sent the attack to node 0.
fn logs(tagging: Tagging) -> Vec<Log> {
    let mut settings = LogSettings::new(tagging);
    (settings.rate, settings.page_items, settings.pages) = (1e-6, 10, 3);
    let log = |node: u32| {
        let mut log =
            Log::new(settings, key(0).for_node(node), &[node.wrapping_sub(1), node + 1, node + 10]).unwrap();
        (node < 5).then(|| log.record(attack(node)).unwrap());
        log
    };
    (0..20).map(log).collect()
}

fn trace(logs: &[Log], sighting: Sighting<'_>, silent: Option<u32>, most_queries: usize) -> Tracer {
    let mut tracer = Tracer::new(key(0), 0, sighting, 5, most_queries);
    while let Some((node, query)) = tracer.query() {
        if silent == Some(node) {
            tracer.skip();
        } else {
            tracer.receive(&logs[node as usize].answer(&query).unwrap()).unwrap();
        }
    }
    tracer
}

#[test]
fn a_sender_who_denies_the_packet_is_found_only_if_the_path_keeps_logs() {
    for (tagging, suspects) in TAGGINGS.into_iter().zip([&[4, 5, 14][..], &[4, 5, 14], &[4, 5], &[4, 5]]) {
        let logs = logs(tagging);
        let tracer = trace(&logs, attack(0), None, 100);
        assert_eq!(
            (&tracer.path()[..], &tracer.suspects()[..]),
            (&[1, 2, 3, 4][..], suspects),
            "{tagging:?}"
        );
        assert!(tracer.is_complete() && !trace(&logs, attack(0), None, 2).is_complete());

        let unlogged = Sighting { time: 500, ..attack(0) };
        assert_eq!(trace(&logs, unlogged, None, 100).suspects(), [1]);
    }
}

#[test]
fn a_silent_node_on_the_path_becomes_the_suspect() {
    assert_eq!(trace(&logs(Tagging::SpaceTime), attack(0), Some(3), 100).suspects(), [2, 3]);
}

#[test]
fn a_flood_from_the_side_erases_the_trail_unless_each_neighbour_has_a_filter() {
    for (tagging, suspects, is_complete) in
        [(Tagging::SpaceTime, [1, 2], false), (Tagging::PerNeighbour, [4, 5], true)]
    {
        let (mut logs, mut largest) = (logs(tagging), 0);
        for junk in 0..5_000u32 {
            logs[2].record(Sighting { packet: &junk.to_le_bytes(), from: 12, ttl: 9, time: 101 }).unwrap();
            largest = largest.max(logs[2].size_in_bytes());
        }
        let tracer = trace(&logs, attack(0), None, 100);
        assert_eq!((tracer.suspects(), tracer.is_complete()), (suspects.to_vec(), is_complete));
        assert!(largest < 600, "{largest} bytes");
    }
}

#[test]
fn a_log_says_that_it_forgot_just_when_it_did() {
    let mut logs = logs(Tagging::SpaceTime);
    for junk in 0..60u32 {
        let tracer = trace(&logs, attack(0), None, 100);
        assert_eq!((tracer.path().len() == 4, tracer.is_complete()), (junk < 40, junk < 40), "after {junk}");
        logs[2].record(Sighting { packet: &junk.to_le_bytes(), from: 12, ttl: 9, time: 101 }).unwrap();
    }
}

#[test]
fn strangers_get_no_answers_and_give_none() {
    let (logs, ask) = (logs(Tagging::Time), |master, time| {
        Tracer::new(key(master), 0, Sighting { time, ..attack(0) }, 5, 9)
    });
    assert_eq!(logs[1].answer(&ask(1, 100).query().unwrap().1), Err(Reject::Forged));
    let denial = logs[1].answer(&ask(0, 500).query().unwrap().1).unwrap();
    assert_eq!(ask(0, 100).receive(&denial), Err(Reject::Forged));
}
