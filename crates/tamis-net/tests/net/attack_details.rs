//! What an alert says of its attack: figures, severity, a match, a direction.

use std::net::SocketAddr;

use tamis_net::craft::{self, Capture, socket};
use tamis_net::packet::Tcp;
use tamis_net::watch::{Evidence, Heading, Kind, Network, Settings, Severity, State};

use crate::watching::{VICTIM, Watch, quiet_link, stranger, victim};

fn syns(rate: u32, target: SocketAddr) -> Capture {
    let mut capture = quiet_link();
    capture.add_stream(10.0..11.5, rate, |number| craft::tcp(stranger(number), target, Tcp::SYN, 0, 0, b""));
    capture
}

#[test]
fn the_peak_is_never_below_the_start() {
    let packets: [&dyn Fn(u32) -> Vec<u8>; 3] = [
        &|number| craft::tcp(stranger(number), victim(80), Tcp::SYN, 0, 0, b""),
        &|number| craft::udp((stranger(number).ip(), 53).into(), victim(4000), &[0x80; 100]),
        &|number| craft::udp(stranger(number), victim(9), b""),
    ];
    for packet in packets {
        let mut capture = quiet_link();
        capture.add_stream(1.0..1.25, 30_000, packet).add_stream(1.25..4.0, 2000, packet);
        let alerts = Watch::with(|settings| settings.limits.host_pps = 1500).run(&capture).alerts;
        let rate = |kind, state| match alerts
            .iter()
            .find(|alert| (alert.kind(), alert.state) == (kind, state))
            .unwrap()
            .evidence
        {
            Evidence::SynFlood { unfinished_pps: pps, .. }
            | Evidence::Amplification { unasked_pps: pps, .. }
            | Evidence::Flood { pps, .. } => pps,
            _ => unreachable!(),
        };
        assert!(!alerts.is_empty());
        for kind in alerts.iter().map(|alert| alert.kind()) {
            assert!((rate(kind, State::Start)..33_000).contains(&rate(kind, State::End)), "{alerts:#?}");
        }
    }
}

#[test]
fn a_forged_source_that_sent_one_packet_is_shown_with_one() {
    let outcome = Watch::new().run(&syns(120_000, victim(80)));
    let sources: Vec<_> = outcome.alerts.iter().flat_map(|alert| &alert.sources).collect();
    assert!(!sources.is_empty() && sources.iter().all(|source| source.packets == 1), "{sources:?}");
    // The quiet link's one sender has the only bytes that stand out.
    assert!(outcome.summary.top_talkers.iter().all(|talker| talker.address.to_string() == "192.0.2.200"));
    assert_eq!(outcome.summary.top_targets[0].address.to_string(), VICTIM);
    assert!(
        outcome.summary.protocols[0].protocol == "tcp"
            && outcome.summary.protocols[0].packets.abs_diff(180_000) < 500
    );
}

#[test]
fn severity_follows_the_rate_and_the_limit() {
    for (rate, severity) in [(300, Severity::Medium), (3000, Severity::High), (30_000, Severity::Critical)] {
        let alerts =
            Watch::with(|settings| settings.limits.syn_pps = 100).run(&syns(rate, victim(80))).alerts;
        let attacks: Vec<_> =
            alerts.iter().map(|alert| alert.attack().map(|it| (it.id, it.severity))).collect();
        assert_eq!(attacks, [Some((1, severity)); 2]);
    }
}

#[test]
fn a_match_says_what_share_of_earlier_traffic_it_would_drop() {
    let mut capture = syns(3000, victim(80));
    // A quarter of what the victim gets are SYNs like the attack's.
    for (step, delay) in [0.0, 0.01, 0.02].into_iter().enumerate() {
        capture.add_stream(delay..7.0 + delay, 20, |number| {
            craft::handshake(stranger(number), victim(80), 1, 2)[step].clone()
        });
    }
    capture.add_stream(0.0..7.0, 40, |number| craft::udp(stranger(number), victim(5000), b"hello"));
    let outcome = Watch::new().run(&capture);
    let filter = &outcome.one_attack(Kind::SynFlood, VICTIM, 10.0..11.5).attack().unwrap().filter;
    assert_eq!(
        filter.to_string(),
        "tcp syn to port 80, 40 bytes (100% of the attack, 25.0% of ordinary traffic)"
    );
    assert_eq!(filter.ordinary_packets, 560);
}

#[test]
fn the_start_of_one_attack_is_not_ordinary_traffic_for_the_next() {
    let mut capture = Capture::new();
    capture.add_stream(0.0..30.0, 5, |number| craft::udp(stranger(number), victim(5000), b"hello"));
    for start in [10.0, 25.0] {
        capture.add_stream(start..start + 2.0, 3000, |number| {
            craft::tcp(stranger(number), victim(80), Tcp::SYN, number, 0, b"")
        });
    }
    let alerts = Watch::new().run(&capture).alerts;
    let shares = Vec::from_iter(alerts.iter().map(|alert| alert.attack().unwrap().filter.ordinary_share));
    assert_eq!(shares, [Some(0.0); 4]);
}

#[test]
fn the_match_follows_an_attack_that_changes_its_service_without_growing() {
    let mut capture = quiet_link();
    for (seconds, rate, port) in [(1.0..4.0, 4000, 161), (4.0..10.0, 3000, 389)] {
        capture.add_stream(seconds, rate, |number| {
            craft::udp((stranger(number).ip(), port).into(), victim(9), &[0x30; 200])
        });
    }
    let alerts = Watch::new().run(&capture).alerts;
    let ports = Vec::from_iter(alerts.iter().map(|alert| &alert.attack().unwrap().filter.source_ports[..]));
    assert!(matches!(ports[..], [[161], [.., 389]]), "{ports:?}");
}

#[test]
fn a_match_leaves_out_what_varies_and_reports_what_it_misses() {
    let mut capture = quiet_link();
    capture.add_stream(1.0..3.0, 8500, |number| {
        craft::udp(stranger(number), victim(7000 + number as u16 % 2), &vec![0; number as usize % 1400])
    });
    capture
        .add_stream(1.0..3.0, 1500, |number| craft::tcp(stranger(number), victim(80), Tcp::ACK, 1, 1, b"a"));
    let outcome = Watch::with(|settings| settings.limits.host_pps = 5000).run(&capture);
    let filter = &outcome.one_attack(Kind::Flood, VICTIM, 1.0..3.0).attack().unwrap().filter;
    assert!(filter.to_string().starts_with("udp to port 7000 or 7001 ("), "{filter}");
    assert!((0.76..0.94).contains(&filter.attack_share) && filter.ordinary_share.is_none(), "{filter}");
}

#[test]
fn each_network_has_its_own_limits_and_gives_alerts_a_direction() {
    let ours = |settings: &mut Settings| {
        for (name, prefix, syn_pps) in [("all", "198.51.0.0/16", 5000), ("office", "198.51.100.0/25", 100)] {
            let mut limits = settings.limits;
            limits.syn_pps = syn_pps;
            settings.networks.push(Network::new(name, vec![prefix.parse().unwrap()], limits));
        }
        settings.networks.push(Network::new("clients", vec!["10.0.0.0/8".parse().unwrap()], settings.limits));
    };
    for (target, rate, expected) in [
        ("198.51.100.1:80", 200, Some((Heading::Inbound, "office"))),
        ("198.51.7.1:80", 4000, None),
        ("198.51.7.1:80", 8000, Some((Heading::Inbound, "all"))),
        ("203.0.113.1:80", 800, None),
        ("203.0.113.1:80", 2000, Some((Heading::Outbound, "clients"))),
    ] {
        let alerts = Watch::with(ours).run(&syns(rate, socket(target))).alerts;
        let place =
            alerts.first().and_then(|alert| alert.details.direction.zip(alert.details.network.as_deref()));
        assert_eq!((place, alerts.len()), (expected, 2 * usize::from(expected.is_some())), "{target} {rate}");
    }
}
