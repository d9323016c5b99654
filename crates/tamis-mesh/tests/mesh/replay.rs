use std::collections::BTreeSet;

use proptest::prelude::*;
use tamis::Seed;
use tamis::filter::Bloom;
use tamis::filter::variants::Decaying;
use tamis::prelude::*;
use tamis_mesh::Reject;
use tamis_mesh::replay::{Guard, GuardSettings, Receiver, Sender};

use crate::support::{key, patched, seeded};

const SEED: Seed = Seed::from_bytes([1; 16]);

fn guard() -> Guard {
    Guard::new(GuardSettings::new(100, 0.01, 1_000_000), &key(0)).unwrap()
}

#[test]
fn traffic_saturates_one_filter_and_not_the_guard() {
    let (mut single, mut guard, mut refused) = (Bloom::with_seed(200, 0.01, SEED).unwrap(), guard(), [0, 0]);
    for now in 0..20_000u64 {
        refused[0] += u32::from(single.contains(now));
        single.insert(now).unwrap();
        refused[1] += u32::from(guard.admit(b"", now, now).is_err());
    }
    assert!(refused[0] > 18_000 && (1..200).contains(&refused[1]), "{refused:?}");
}

#[test]
fn a_flood_pushes_a_packet_out_of_rotating_filters_and_no_replay_passes_the_guard() {
    let (mut rotating, mut guard) = (Decaying::with_seed(100, 1e-9, 1_000_000, SEED).unwrap(), guard());
    for now in 0..1_000u64 {
        rotating.insert_digest_evicting(rotating.hasher().digest(now), now);
        let _ = guard.admit(b"", now, now);
    }
    assert!(!rotating.contains(0, 1_000));
    assert_eq!(guard.admit(b"", 0, 1_000), Err(Reject::Untimely));
    assert_eq!(guard.admit(b"", 1_001, 1_000), Err(Reject::Untimely));
}

#[test]
fn a_replay_passes_a_restarted_guard_unless_it_knows_when_it_started() {
    let mut settings = GuardSettings::new(100, 0.01, 60);
    assert_eq!(Guard::new(settings, &key(0)).unwrap().admit(b"", 10, 12), Ok(()));
    settings.earliest = 11;
    let mut guard = Guard::new(settings, &key(0)).unwrap();
    assert_eq!([10, 11].map(|sent| guard.admit(b"", sent, 12)), [Err(Reject::Untimely), Ok(())]);
}

#[test]
fn a_replay_passes_a_receiver_that_forgot_its_number_and_none_that_kept_it() {
    let (mut sender, mut receiver) = (Sender::new(key(0), 0), Receiver::new(key(0), 0, 16).unwrap());
    for packet in [sender.send(b"open").unwrap(), sender.send_full(b"open").unwrap()] {
        receiver.receive(&packet).unwrap();
        let restarted = |next| Receiver::new(key(0), next, 16).unwrap().receive(&packet).is_ok();
        assert!(restarted(0) && !restarted(receiver.next_number()) && receiver.receive(&packet).is_err());
    }
}

#[test]
fn junk_costs_a_mac_only_if_it_carries_a_whole_number() {
    let (mut forger, mut receiver) = (Sender::new(key(1), 0), Receiver::new(key(0), 0, 128).unwrap());
    assert!((0..5_000).all(|_| receiver.receive(&forger.send(b"").unwrap()).is_err()));
    assert!(receiver.macs_computed() < 3);
    assert!((0..5_000).all(|_| receiver.receive(&forger.send_full(b"").unwrap()).is_err()));
    assert!(receiver.macs_computed() >= 5_000);
}

#[test]
fn the_last_numbers_neither_overflow_nor_wrap() {
    let (mut sender, mut receiver) =
        (Sender::new(key(0), u64::MAX - 2), Receiver::new(key(0), 0, 300).unwrap());
    let full = sender.send_full(b"").unwrap();
    assert!(receiver.receive(&patched(&full, 1, &[0xff; 8])).is_err());
    assert!(receiver.receive(&full).is_ok() && receiver.receive(&sender.send(b"").unwrap()).is_ok());
    assert!(sender.send(b"").is_err());
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_receiver_accepts_just_what_an_exact_window_would(
        window in 1..600u16,
        steps in prop::collection::vec(
            (prop_oneof![-3..4i64, -80..80i64, 0..700i64], prop::bool::weighted(0.2)),
            1..200,
        ),
    ) {
        let (mut receiver, mut seen) = (Receiver::new(key(0), 0, window).unwrap(), BTreeSet::new());
        for (step, is_full) in steps {
            let next = seen.last().map_or(0, |last: &u64| last + 1);
            let number = next.saturating_add_signed(step);
            let send = if is_full { Sender::send_full } else { Sender::send };
            let packet = send(&mut Sender::new(key(0), number), b"").unwrap();
            let is_in_reach = number + 64 >= next && (is_full || number < next + u64::from(window));
            prop_assert_eq!(receiver.receive(&packet).is_ok(), is_in_reach && seen.insert(number));
        }
    }

    #[test]
    fn a_guard_never_admits_a_packet_twice(packets in prop::collection::vec((0..6u8, 0..30u64), 1..400)) {
        let mut guard = Guard::new(GuardSettings::new(8, 0.01, 99), &key(0)).unwrap();
        let mut admitted = BTreeSet::new();
        for (message, sent) in packets {
            prop_assert!(guard.admit(&[message], sent, 30).is_err() || admitted.insert((message, sent)));
        }
        prop_assert!(!admitted.is_empty());
    }
}
