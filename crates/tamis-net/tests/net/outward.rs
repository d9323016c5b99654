//! Hosts of our own that flood outward.

use std::net::SocketAddr;

use tamis_net::craft::{self, Capture, socket};
use tamis_net::packet::Tcp;
use tamis_net::watch::{Evidence, Heading, Kind, Network, Severity};

use crate::watching::{Outcome, VICTIM, Watch, quiet_link, stranger, victim};

const HOST: &str = "203.0.113.7";

fn host(port: u16) -> SocketAddr {
    (HOST.parse::<std::net::IpAddr>().unwrap(), port).into()
}

fn watch(capture: &Capture) -> Outcome {
    let watch = Watch::with(|settings| {
        let mut limits = settings.limits;
        limits.outward_pps = 1000;
        settings.scan_targets = 1_000_000;
        settings.networks.push(Network::new("customers", vec!["203.0.113.0/24".parse().unwrap()], limits));
    });
    watch.run(capture)
}

/// The host uploads all along, with an acknowledgment for every forty packets.
fn busy_link() -> Capture {
    let (mut capture, server) = (quiet_link(), socket("192.0.2.9:443"));
    capture.add_stream(0.0..10.0, 4000, |number| {
        craft::tcp(host(5000), server, Tcp::ACK, number * 10, 1, &[0; 10])
    });
    capture
        .add_stream(0.0..10.0, 100, |number| craft::tcp(server, host(5000), Tcp::ACK, 1, number * 400, b""));
    capture
}

#[test]
fn a_host_that_floods_is_named_though_it_has_other_traffic_and_is_refused() {
    let targets: [(_, fn(_) -> SocketAddr); 3] = [
        (VICTIM, |_| victim(9)),
        ("198.51.100.0/24", |number: u32| ([198, 51, 100, number as u8], 9).into()),
        ("0.0.0.0/0", |number| (stranger(number * 257).ip(), 9).into()),
    ];
    for (target, to) in targets {
        let mut capture = busy_link();
        capture.add_stream(3.0..6.0, 3000, |number| craft::udp(host(4000), to(number), &[0; 100]));
        capture.add_stream(3.0..6.0, 1000, |number| {
            craft::ip(to(number).ip(), host(0).ip(), 1, &[3, 3, 0, 0, 0, 0, 0, 0])
        });
        let outcome = watch(&capture);
        let alert = outcome.one_attack(Kind::OutwardFlood, target, 3.0..6.0);
        let attack = alert.attack().unwrap();
        assert_eq!(
            (attack.filter.source, &attack.filter.destination_ports[..]),
            (Some(host(0).ip()), &[9][..])
        );
        assert_eq!((alert.details.direction, attack.severity), (Some(Heading::Outbound), Severity::Medium));
        let end = &outcome.alerts[1];
        assert!(
            matches!(
                end.evidence,
                Evidence::OutwardFlood { unanswered_pps: 2950..3050, sent_pps: 6900..7100, .. }
            ),
            "{end}"
        );
    }
}

#[test]
fn answered_inward_and_foreign_traffic_is_no_outward_flood() {
    let mut capture = busy_link();
    // A resolver, whose every query goes to a new server.
    let server = |number| SocketAddr::new(stranger(number).ip(), 53);
    let message = |number: u32, is_answer| craft::dns(number as u16, b"a.example", is_answer);
    capture
        .add_stream(3.0..6.0, 3000, |number| craft::udp(host(4000), server(number), &message(number, false)));
    capture.add_stream(3.05..6.05, 3000, |number| {
        craft::udp(server(number), host(4000), &message(number, true))
    });
    for (from, to) in [
        (host(4001), socket("203.0.113.8:514")),
        (host(4002), socket("239.0.0.1:5004")),
        (stranger(1), victim(9)),
    ] {
        capture.add_stream(3.0..6.0, 3000, |_| craft::udp(from, to, b"log"));
    }
    assert_eq!(watch(&capture).alerts, []);
}

#[test]
fn a_link_that_shows_one_direction_is_not_judged() {
    let mut capture = quiet_link();
    capture.add_stream(3.0..6.0, 3000, |_| craft::udp(host(4000), victim(9), b"video"));
    assert_eq!(watch(&capture).alerts, []);
    capture.add(1.0, craft::udp(stranger(1), host(9), b""));
    watch(&capture).one_attack(Kind::OutwardFlood, VICTIM, 3.0..6.0);
}
