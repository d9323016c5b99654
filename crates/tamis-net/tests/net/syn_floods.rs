//! SYN floods however they hide, and crowds that only look like them.

use tamis_net::craft::{self, Capture, socket};
use tamis_net::packet::Tcp;
use tamis_net::watch::{Evidence, Kind, State};

use crate::watching::{VICTIM, Watch, quiet_link, stranger, victim};

const SYN: usize = 0;
const SYN_ACK: usize = 1;
const ACK: usize = 2;
const RESPONSE: usize = 3;

/// Adds the chosen steps of `rate` real exchanges a second, from second 2.03 to second 4.
fn add_steps(capture: &mut Capture, steps: &[usize], rate: u32, first_client: u32, round_trip: f64) {
    for &step in steps {
        let delay = [0.0, 0.001, round_trip, round_trip + 0.001][step];
        capture.add_stream(2.03 + delay..4.0 + delay, rate, |number| {
            let (client, of_client, of_server) = (stranger(first_client + number), number * 7, number * 13);
            match step {
                RESPONSE => craft::tcp(victim(80), client, Tcp::ACK, of_server + 1, of_client + 1, b"hello"),
                _ => craft::handshake(client, victim(80), of_client, of_server)[step].clone(),
            }
        });
    }
}

#[test]
fn a_flood_is_found_in_either_direction_or_both() {
    for (steps, view) in [(&[SYN][..], "to_target"), (&[SYN_ACK], "from_target"), (&[SYN, SYN_ACK], "both")] {
        let mut capture = quiet_link();
        add_steps(&mut capture, steps, 2000, 0, 0.0);
        let outcome = Watch::new().run(&capture);
        let alert = outcome.one_attack(Kind::SynFlood, VICTIM, 2.03..4.0);
        assert!(matches!(alert.evidence, Evidence::SynFlood { seen, .. } if seen == view), "{alert}");
        for alert in &outcome.alerts {
            assert!(
                matches!(alert.evidence, Evidence::SynFlood { unfinished_pps: 1950..2050, .. }),
                "{alert}"
            );
        }
    }
}

#[test]
fn a_flash_crowd_is_no_flood_in_either_direction_or_both() {
    for steps in [&[SYN, SYN_ACK, ACK][..], &[SYN, ACK], &[SYN_ACK, RESPONSE]] {
        // So many that only a sample is paired, and from far away.
        let mut capture = quiet_link();
        add_steps(&mut capture, steps, 40_000, 0, 0.3);
        assert_eq!(Watch::new().run(&capture).alerts, [], "{steps:?}");
    }
}

#[test]
fn a_stray_reply_does_not_make_a_flood_of_a_crowd_seen_from_one_side() {
    for flags in [Tcp::RST, Tcp::SYN | Tcp::ACK] {
        let mut capture = quiet_link();
        add_steps(&mut capture, &[SYN, ACK], 3000, 0, 0.05);
        capture.add(2.5, craft::tcp(victim(80), stranger(1 << 20), flags, 0, 0, b""));
        assert_eq!(Watch::new().run(&capture).alerts, []);
    }
}

#[test]
fn a_crowd_does_not_hide_a_flood() {
    let mut capture = quiet_link();
    add_steps(&mut capture, &[SYN, SYN_ACK, ACK], 10_000, 0, 0.05);
    add_steps(&mut capture, &[SYN, SYN_ACK], 3000, 1 << 20, 0.05);
    Watch::new().run(&capture).one_attack(Kind::SynFlood, VICTIM, 2.03..4.0);
}

#[test]
fn forged_acks_and_fins_do_not_hide_a_flood() {
    for flags in [Tcp::ACK, Tcp::FIN | Tcp::ACK, Tcp::FIN, Tcp::RST] {
        let mut capture = quiet_link();
        add_steps(&mut capture, &[SYN, SYN_ACK], 3000, 0, 0.0);
        // The forger knows its own sequence number, and has to guess the server's.
        capture.add_stream(2.04..4.01, 3000, |number| {
            craft::tcp(stranger(number), victim(80), flags, number * 7 + 1, 1 << 30, b"")
        });
        Watch::new().run(&capture).one_attack(Kind::SynFlood, VICTIM, 2.03..4.0);
    }
}

#[test]
fn a_syn_limit_names_the_host_and_the_source_and_ignores_acks() {
    let (mut capture, source) = (quiet_link(), socket("192.0.2.7:0").ip());
    capture.add_stream(1.0..5.0, 2000, |number| {
        craft::tcp((source, 1024 + number as u16).into(), victim(80), Tcp::SYN, number, 0, b"")
    });
    capture.add_stream(1.0..5.0, 5000, |number| {
        craft::tcp(socket("192.0.2.7:999"), socket("198.51.100.2:80"), Tcp::ACK, number, 1, b"")
    });
    let outcome = Watch::with(|settings| settings.limits.syn_pps = 1000).run(&capture);
    assert_eq!(outcome.one_attack(Kind::SynFlood, VICTIM, 1.0..5.0).sources[0].address, source);
}

#[test]
fn a_rate_under_the_limit_is_no_flood() {
    let mut capture = quiet_link();
    add_steps(&mut capture, &[SYN], 900, 0, 0.0);
    assert_eq!(Watch::new().run(&capture).alerts, []);
}

#[test]
fn a_flood_at_the_end_of_a_capture_starts_and_does_not_end() {
    for seconds in [0.3, 3.0] {
        let (mut capture, server) = (Capture::new(), socket("[2001:db8::1]:443"));
        capture.add_stream(0.0..seconds, 5000, |number| {
            craft::tcp(socket("[2001:db8::7]:4000"), server, Tcp::SYN, number, 0, b"")
        });
        let outcome = Watch::new().run(&capture);
        let states: Vec<_> =
            outcome.alerts.iter().chain(&outcome.summary.ongoing).map(|alert| alert.state).collect();
        assert_eq!(states, [State::Start, State::Ongoing]);
        assert_eq!(outcome.alerts[0].target_text(), "2001:db8::1");
    }
}

#[test]
fn decoys_that_fill_the_table_do_not_hide_a_heavier_flood() {
    let mut capture = quiet_link();
    capture.add_stream(0.0..4.0, 3000 * 15, |number| {
        craft::tcp(stranger(number), stranger(1 << 20 | (number % 3000)), Tcp::SYN, 0, 0, b"")
    });
    add_steps(&mut capture, &[SYN], 2000, 1 << 21, 0.0);
    let outcome = Watch::with(|settings| settings.limits.syn_pps = 20).run(&capture);
    let is_found = |alert: &tamis_net::watch::Alert| {
        alert.target_text() == VICTIM && alert.time.as_secs() < craft::START.as_secs() + 3
    };
    assert!(outcome.summary.untracked > 0 && outcome.alerts.iter().any(is_found));
}

#[test]
fn a_healthy_server_whose_clients_are_far_away_is_no_flood() {
    for steps in [&[SYN, SYN_ACK, ACK][..], &[SYN, ACK], &[SYN_ACK, RESPONSE]] {
        for rate in [3000, 15_000] {
            let mut capture = quiet_link();
            add_steps(&mut capture, steps, rate, 0, 0.6);
            assert_eq!(Watch::new().run(&capture).alerts, [], "{steps:?}");
        }
    }
}

#[test]
fn a_flood_spread_over_a_prefix_is_one_alert_for_the_prefix_and_a_crowd_is_none() {
    let server = |number: u32| ([198, 51, 100, number as u8], 80).into();
    let step =
        |step: usize| move |number| craft::handshake(stranger(number), server(number), 1, 2)[step].clone();
    for rate in [5000, 120_000, 180_000] {
        let mut capture = quiet_link();
        capture.add_stream(1.0..2.5, rate, |number| {
            craft::tcp(stranger(number), server(number), Tcp::SYN, 1, 0, b"")
        });
        let outcome = Watch::new().run(&capture);
        let alert = outcome.one_attack(Kind::SynFlood, "198.51.100.0/24", 1.0..2.5);
        let Evidence::SynFlood { unfinished_pps, .. } = alert.evidence else { panic!() };
        assert!(unfinished_pps.abs_diff(rate.into()) < u64::from(rate) / 10, "{alert}");
        if rate < 180_000 {
            capture.add_stream(1.001..2.501, rate, step(SYN_ACK)).add_stream(1.1..2.6, rate, step(ACK));
            assert_eq!(Watch::with(|settings| settings.limits.prefix_pps = 300_000).run(&capture).alerts, []);
        }
    }
}
