//! Amplification, floods, scans and anomalies, and the passing of time.

use std::net::SocketAddr;
use std::time::Duration;

use rand::prelude::*;
use tamis_net::craft::{self, Capture, socket};
use tamis_net::packet::Tcp;
use tamis_net::watch::{Clustering, Clusters, Evidence, FlowShape, Kind, State};

use crate::watching::{Packets, VICTIM, Watch, quiet_link, stranger, victim};

fn host_of_prefix(number: u32, port: u16) -> SocketAddr {
    ([198, 51, 100, number as u8], port).into()
}

#[test]
fn unasked_answers_are_amplification_and_asked_ones_are_not() {
    let (dns_query, dns_answer) = (craft::dns(7, b"a.example", false), craft::dns(7, b"a.example", true));
    for (name, port, query, answer) in [
        ("dns", 53, &dns_query[..], &dns_answer[..]),
        ("ntp", 123, &[0x17, 0, 3, 42], &[0x97, 0, 3, 42]),
        ("ssdp", 1900, b"M-SEARCH * HTTP/1.1\r\n", b"HTTP/1.1 200 OK\r\n"),
        ("memcached", 11211, b"\0\0\0\0\0\x01\0\0stats\r\n", b"\0\0\0\0\0\x01\0\0STAT pid 1\r\n"),
    ] {
        let (mut capture, server) = (quiet_link(), |number| SocketAddr::new(stranger(number).ip(), port));
        // The answers cross from one filter's period into the next.
        capture.add_stream(4.0..7.0, 3000, |number| craft::udp(server(number), victim(4000), answer));
        let outcome = Watch::new().run(&capture);
        let alert = outcome.one_attack(Kind::Amplification, VICTIM, 4.0..7.0);
        assert!(
            matches!(alert.evidence, Evidence::Amplification { service, unasked_pps: 2900..3100, .. } if service == name),
            "{alert}"
        );

        capture.add_stream(3.8..6.8, 3000, |number| craft::udp(victim(4000), server(number), query));
        assert_eq!(Watch::new().run(&capture).alerts, [], "{name}");
    }
}

#[test]
fn a_query_excuses_only_the_answer_with_its_id() {
    let (mut capture, server) = (quiet_link(), socket("192.0.2.53:53"));
    capture.add(1.0, craft::udp(victim(4000), server, &craft::dns(0, b"a.example", false)));
    capture.add_stream(1.0..3.0, 3000, |id| {
        craft::udp(server, victim(4000), &craft::dns(id as u16, b"a.example", true))
    });
    Watch::new().run(&capture).one_attack(Kind::Amplification, VICTIM, 1.0..3.0);
}

#[test]
fn answers_aimed_at_the_port_of_another_service_are_no_queries() {
    let dns = craft::dns(0x1b00, b"a.example", true);
    for (from, to, answer) in [(123, 53, &[0x97, 0, 3, 42][..]), (53, 123, &dns), (11211, 53, &[0; 12])] {
        let mut capture = quiet_link();
        capture.add_stream(1.0..3.0, 3000, |number| {
            craft::udp((stranger(number).ip(), from).into(), victim(to), answer)
        });
        Watch::new().run(&capture).one_attack(Kind::Amplification, VICTIM, 1.0..3.0);
    }
}

fn answers_to_hosts(hosts: u32, rate: u32) -> Capture {
    let (mut capture, answer) = (quiet_link(), craft::dns(7, b"a.example", true));
    capture.add_stream(1.05..3.0, rate, |number| {
        craft::udp((stranger(number).ip(), 53).into(), host_of_prefix(number % hosts, 4000), &answer)
    });
    capture
}

#[test]
fn answers_spread_over_a_prefix_are_one_alert_for_the_prefix() {
    for hosts in [5, 256] {
        let outcome = Watch::new().run(&answers_to_hosts(hosts, 4000));
        outcome.one_attack(Kind::Amplification, "198.51.100.0/24", 1.05..3.0);
    }
    assert_eq!(Watch::new().run(&answers_to_hosts(256, 1900)).alerts, []);
}

#[test]
fn answers_to_many_hosts_that_are_each_over_the_limit_are_no_alert_for_the_prefix() {
    let alerts = Watch::new().run(&answers_to_hosts(40, 40 * 1500)).alerts;
    assert!(alerts.len() == 2 * 40 && alerts.iter().all(|alert| alert.target.prefix_len() == 32));
}

fn with_low_limits<'a>() -> Watch<'a> {
    Watch::with(|settings| (settings.limits.host_pps, settings.limits.prefix_pps) = (100, 5000))
}

#[test]
fn a_flood_spread_thinly_is_one_alert_for_the_prefix() {
    let mut capture = quiet_link();
    capture.add_stream(1.0..6.0, 30 * 256, |number| {
        craft::udp(socket("192.0.2.7:4000"), host_of_prefix(number, 9), b"")
    });
    with_low_limits().run(&capture).one_attack(Kind::Flood, "198.51.100.0/24", 1.0..6.0);
}

#[test]
fn a_flood_on_one_host_is_one_alert_for_the_host() {
    let mut capture = quiet_link();
    capture.add_stream(1.0..4.0, 8000, |number| craft::udp(stranger(number), victim(9), b""));
    capture.add_stream(1.0..4.0, 2000, |number| craft::udp(victim(9), stranger(number * 4), b""));
    let outcome = with_low_limits().run(&capture);
    let peak = outcome.alerts.iter().filter(|alert| alert.kind() == Kind::Flood).collect::<Vec<_>>();
    assert!(peak.iter().all(|alert| alert.target_text() == VICTIM) && peak.len() == 2, "{peak:#?}");
    assert!(
        matches!(peak[1].evidence, Evidence::Flood { pps: 7990..8010, symmetry: 0.24..0.26, .. }),
        "{}",
        peak[1]
    );
}

#[test]
fn a_limit_is_the_most_that_is_allowed() {
    for (rate, alerts) in [(100, 0), (110, 2)] {
        let mut capture = quiet_link();
        capture.add_stream(1.001..6.001, rate, |_| craft::udp(stranger(0), victim(9), b""));
        assert_eq!(with_low_limits().run(&capture).alerts.len(), alerts);
    }
}

#[test]
fn bits_have_their_own_limit() {
    let mut capture = quiet_link();
    capture.add_stream(1.0..4.0, 1000, |number| craft::udp(stranger(number), victim(9), &[0; 1208]));
    let outcome = Watch::with(|settings| settings.limits.host_bps = 5_000_000).run(&capture);
    let alert = outcome.one_attack(Kind::Flood, VICTIM, 1.0..4.0);
    assert!(matches!(alert.evidence, Evidence::Flood { bps: 9_900_000..10_100_000, .. }), "{alert}");
}

#[test]
fn a_sampled_flood_is_measured_closely() {
    let mut capture = quiet_link();
    capture.add_stream(1.0..2.5, 150_000, |number| craft::udp(stranger(number % 2), victim(9), b""));
    let outcome = Watch::new().run(&capture);
    let alert = outcome.one_attack(Kind::Flood, VICTIM, 1.0..2.5);
    assert!(matches!(alert.evidence, Evidence::Flood { pps: 147_000..153_000, .. }), "{alert}");
    for talker in &outcome.summary.top_talkers[..2] {
        assert!(talker.bytes.abs_diff(112_500 * 42) < 50_000, "{talker:?}");
    }
}

#[test]
fn made_up_addresses_in_a_tunnel_do_not_hide_a_flood() {
    let mut capture = quiet_link();
    capture.add_stream(1.0..3.0, 1000, |number| {
        let inner = craft::udp(stranger(number), stranger(number << 8), b"");
        craft::ip(stranger(0).ip(), victim(0).ip(), 4, &inner)
    });
    with_low_limits().run(&capture).one_attack(Kind::Flood, VICTIM, 1.0..3.0);
}

#[test]
fn scans_of_hosts_and_of_ports_name_the_scanner() {
    let scanner = socket("192.0.2.7:40000");
    let from_dns = SocketAddr::new(scanner.ip(), 53);
    let ping = [8, 0, 0, 0, 0, 0, 0, 0];
    let scans: [(&str, Packets<'_>); 10] = [
        ("198.51.100.0/24", &|number| {
            craft::udp(from_dns, host_of_prefix(number, 5060), b"OPTIONS sip:a.example SIP/2.0")
        }),
        (VICTIM, &|number| craft::tcp(scanner, victim(number as u16), Tcp::SYN, 0, 0, b"")),
        (VICTIM, &|number| craft::tcp(scanner, victim(number as u16), Tcp::FIN, 0, 0, b"")),
        (VICTIM, &|number| craft::udp(scanner, victim(number as u16), b"")),
        (VICTIM, &|number| craft::tcp(scanner, victim(number as u16), Tcp::ACK, number, 1, b"")),
        (VICTIM, &|number| craft::udp(from_dns, victim(2000 + number as u16), b"")),
        ("198.51.100.0/24", &|number| craft::udp(from_dns, host_of_prefix(number, 161), &[1; 40])),
        ("198.51.100.0/24", &|number| craft::tcp(scanner, host_of_prefix(number, 80), Tcp::ACK, 0, 1, b"")),
        ("198.51.100.0/24", &|number| craft::tcp(scanner, host_of_prefix(number, 22), Tcp::SYN, 0, 0, b"")),
        ("198.51.100.0/24", &|number| craft::ip(scanner.ip(), host_of_prefix(number, 0).ip(), 1, &ping)),
    ];
    for (target, probe) in scans {
        let mut capture = quiet_link();
        capture.add_stream(1.0..2.25, 200, probe);
        // Refusals are not answers.
        capture.add_stream(1.01..2.26, 200, |number| {
            craft::tcp(victim(number as u16), scanner, Tcp::RST | Tcp::ACK, 0, 1, b"")
        });
        let outcome = Watch::new().run(&capture);
        assert_eq!(outcome.one_attack(Kind::Scan, target, 1.0..2.25).sources[0].address, scanner.ip());
    }
}

#[test]
fn a_bogus_ack_after_each_syn_hides_no_scan() {
    let scanner = socket("192.0.2.7:40000");
    let targets: [(&str, &dyn Fn(u32) -> SocketAddr); 2] = [
        (VICTIM, &|number| victim(number as u16)),
        ("198.51.100.0/24", &|number| host_of_prefix(number, 22)),
    ];
    for (name, target) in targets {
        // The scanner knows its own sequence number, and need not bother.
        for (sequence, delay) in [(101, 0.001), (7, 0.15)] {
            let mut capture = quiet_link();
            capture.add_stream(1.0..2.25, 200, |number| {
                craft::tcp(scanner, target(number), Tcp::SYN, 100, 0, b"")
            });
            capture.add_stream(1.0 + delay..2.25 + delay, 200, |number| {
                craft::tcp(scanner, target(number), Tcp::ACK, sequence, 1, b"")
            });
            Watch::new().run(&capture).one_attack(Kind::Scan, name, 1.0..2.25);
        }
    }
}

#[test]
fn the_acks_of_connections_that_began_before_the_capture_are_no_scan() {
    let (server, proxy) =
        (victim(8080), |number: u32| SocketAddr::new(stranger(0).ip(), 30_000 + number as u16));
    let sequels: [Packets<'_>; 2] =
        [&|number| craft::tcp(proxy(number), server, Tcp::ACK, 1, 1, b"more"), &|number| {
            craft::tcp(server, proxy(number), Tcp::ACK, 1, 2000, b"")
        }];
    for sequel in sequels {
        let mut capture = quiet_link();
        capture.add_stream(1.0..2.0, 500, |number| craft::tcp(server, proxy(number), Tcp::ACK, 1, 1, b""));
        capture.add_stream(1.05..2.05, 500, sequel);
        assert_eq!(Watch::new().run(&capture).alerts, []);
    }
}

#[test]
fn a_search_for_peers_is_no_scan_and_a_sweep_of_the_internet_is() {
    for (is_sweep, alerts) in [(false, 0), (true, 2)] {
        let (mut capture, mut random) = (quiet_link(), StdRng::seed_from_u64(2));
        for number in 0..300 {
            let port = if is_sweep || number % 3 == 0 { 6346 } else { random.random_range(1024..60_000) };
            let peer = (std::net::Ipv4Addr::from_bits(random.random_range(1 << 24..200 << 24)), port).into();
            capture.add(1.0 + f64::from(number) / 100.0, craft::udp(victim(28_000), peer, &[1; 30]));
        }
        assert_eq!(Watch::new().run(&capture).alerts.len(), alerts);
    }
}

#[test]
fn a_brief_scan_that_ends_the_capture_counts_from_the_limit_on() {
    for (ports, expected) in [(59, None), (60, Some(60)), (300, Some(300))] {
        let mut capture = Capture::new();
        for port in 0..ports {
            capture.add(f64::from(port) / 1000.0, craft::tcp(stranger(0), victim(port), Tcp::SYN, 0, 0, b""));
        }
        let targets = Watch::new().run(&capture).alerts.first().map(|alert| match alert.evidence {
            Evidence::Scan { targets, .. } => targets,
            _ => panic!("{alert}"),
        });
        assert_eq!(targets, expected);
    }
}

#[test]
fn a_slow_scan_is_found() {
    let mut capture = Capture::new();
    capture.add_stream(0.0..40.0, 3, |number| {
        craft::tcp(stranger(0), victim(number as u16), Tcp::SYN, 0, 0, b"")
    });
    assert_eq!(
        Watch::new().run(&capture).alerts.iter().map(|alert| alert.kind()).collect::<Vec<_>>(),
        [Kind::Scan]
    );
}

#[test]
fn a_client_of_many_servers_is_no_scanner() {
    for steps in [&[0, 1, 2][..], &[0, 2]] {
        let mut capture = quiet_link();
        for &step in steps {
            let delay = step as f64 * 0.1;
            capture.add_stream(1.0 + delay..3.0 + delay, 500, |number| {
                craft::handshake(victim(4000), stranger(number), 1, 2)[step].clone()
            });
        }
        assert_eq!(Watch::new().run(&capture).alerts, []);
    }
}

/// Forty seconds in which 200 clients exchange 600 packets a second with 20 servers.
fn steady_traffic() -> Capture {
    let (mut capture, mut random) = (Capture::new(), StdRng::seed_from_u64(1));
    for number in 0..40 * 300 {
        let (client, server) =
            (stranger(random.random_range(0..200)), host_of_prefix(random.random_range(0..20), 443));
        let time = f64::from(number) / 300.0;
        capture.add(time, craft::tcp(client, server, Tcp::ACK, 1, 1, &[0; 100]));
        capture.add(time + 0.001, craft::tcp(server, client, Tcp::ACK, 1, 1, &[0; 400]));
    }
    capture
}

#[test]
fn each_sort_of_change_is_an_anomaly() {
    let steady = steady_traffic();
    assert_eq!(Watch::new().run(&steady).alerts, []);
    let changes: [(&str, u32, Packets<'_>); 3] = [
        ("target_pps", 700, &|number| {
            craft::tcp(stranger(number % 200), victim(443), Tcp::ACK, 1, 1, &[0; 100])
        }),
        ("source_entropy", 5000, &|_| craft::tcp(stranger(1), victim(443), Tcp::ACK, 1, 1, &[0; 100])),
        ("unusual_flows", 400, &|number| craft::udp(stranger(number), victim(19), &[0; 900])),
    ];
    for (measure, rate, packet) in changes {
        let mut capture = steady.clone();
        capture.add_stream(30.2..33.0, rate, packet);
        for clustering in [Clustering::Grid, Clustering::Mixture] {
            let outcome = Watch::with(|settings| settings.clustering = clustering).run(&capture);
            outcome.one_attack(Kind::Anomaly, VICTIM, 30.2..33.0);
            assert!(outcome.alerts[1].evidence.to_string().contains(measure), "{}", outcome.alerts[1]);
        }
    }
}

#[test]
fn a_mixture_closes_in_on_the_flows_that_seeded_it() {
    let flow = |port, size| FlowShape::new(17, [40_000, port], false, 1, size);
    let [mut grid, mut mixture] = [Clustering::Grid, Clustering::Mixture].map(Clusters::new);
    for period in 1..=20 {
        for clusters in [&mut grid, &mut mixture] {
            clusters.learn(&Vec::from_iter((70..80).map(|size| flow(53, size))));
            assert_eq!(clusters.is_unusual(&flow(53, 75)), period < 4);
        }
    }
    let unusual = |clusters: &Clusters| {
        [(53, 100), (53, 180), (53, 600), (54, 75)].map(|(port, size)| clusters.is_unusual(&flow(port, size)))
    };
    assert_eq!([unusual(&grid), unusual(&mixture)], [[false, false, true, true], [false, true, true, true]]);
}

#[test]
fn a_download_is_no_anomaly_and_hides_none() {
    let (server, client) = (socket("203.0.113.9:443"), socket("198.51.100.99:50000"));
    let mut capture = steady_traffic();
    capture.add_stream(30.0..35.0, 5000, |number| {
        craft::tcp(server, client, Tcp::ACK, number * 100, 1, &[0; 100])
    });
    assert_eq!(Watch::new().run(&capture).alerts, []);
    capture.add_stream(30.0..35.0, 200, |number| craft::tcp(client, server, Tcp::ACK, 1, number * 2500, b""));
    assert_eq!(Watch::new().run(&capture).alerts, []);
    capture.add_stream(31.2..33.0, 2000, |number| craft::udp(stranger(number), victim(9), b""));
    Watch::new().run(&capture).one_attack(Kind::Anomaly, VICTIM, 31.2..33.0);
}

#[test]
fn a_long_flood_is_not_learned() {
    let mut capture = steady_traffic();
    for seconds in [30.2..180.2, 190.2..195.0] {
        capture.add_stream(seconds, 1000, |number| craft::udp(stranger(number), victim(9), b""));
    }
    capture.add(200.0, craft::udp(stranger(0), victim(9), b""));
    let alerts = Watch::new().run(&capture).alerts;
    let seconds: Vec<_> =
        alerts.iter().map(|alert| (alert.state, (alert.time - craft::START).as_secs())).collect();
    assert_eq!(seconds, [(State::Start, 31), (State::End, 182), (State::Start, 191), (State::End, 197)]);
}

#[test]
fn an_attack_of_a_known_kind_is_not_also_an_anomaly() {
    let mut capture = steady_traffic();
    capture
        .add_stream(30.2..33.0, 4000, |number| craft::tcp(stranger(number), victim(80), Tcp::SYN, 0, 0, b""));
    Watch::new().run(&capture).one_attack(Kind::SynFlood, VICTIM, 30.2..33.0);
}

#[test]
fn captures_out_of_order_do_not_pile_up_into_a_flood() {
    let (mut capture, mut watch) = (Capture::new(), with_low_limits());
    capture.add_stream(0.0..10.0, 50, |_| craft::udp(stranger(0), victim(9), b""));
    for years in [30, 0, 10, 0] {
        for mut frame in capture.frames() {
            frame.time += Duration::from_secs(years * 365 * 86_400);
            watch.observe(&frame);
        }
    }
    assert_eq!(watch.finish().alerts, []);
}

#[test]
fn an_attack_ends_during_a_silence() {
    let mut capture = Capture::new();
    capture.add_stream(0.0..2.0, 1000, |_| craft::udp(stranger(0), victim(9), b""));
    capture.add(1e8, craft::udp(stranger(0), victim(9), b""));
    let outcome = with_low_limits().run(&capture);
    outcome.one_attack(Kind::Flood, VICTIM, 0.0..2.0);
    assert_eq!((outcome.alerts[1].state, outcome.alerts[1].duration.as_millis()), (State::End, 1800));
}

#[test]
fn top_sources_are_counted_among_many_equal_ones_and_a_late_one_is_named() {
    let mut capture = quiet_link();
    capture.add_stream(1.0..5.0, 2000, |number| craft::udp(stranger(number % 20), victim(9), b""));
    capture.add_stream(3.0..5.0, 1000, |_| craft::udp(stranger(99), victim(9), b""));
    let sources = with_low_limits().run(&capture).alerts.pop().unwrap().sources;
    assert_eq!(sources[0].address, stranger(99).ip());
    assert!(sources[1..].iter().all(|source| (100..=440).contains(&source.packets)), "{sources:?}");
}

#[test]
fn the_tail_of_a_flash_crowd_is_no_anomaly() {
    let mut capture = steady_traffic();
    for (step, delay) in [0.0, 0.1, 0.2].into_iter().enumerate() {
        capture.add_stream(30.0 + delay..31.25 + delay, 5000, |number| {
            craft::handshake(stranger(number), victim(80), 1, 2)[step].clone()
        });
    }
    assert_eq!(Watch::new().run(&capture).alerts, []);
}
