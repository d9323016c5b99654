use proptest::prelude::*;
use tamis_mesh::Reject;
use tamis_mesh::broadcast::tesla::{Receiver, Schedule, Sender};

use crate::support::{key, patched, seeded, shape, spoilt};

/// Intervals of 10, epochs of 80, and keys that are out 20 after their interval begins.
fn ends(macs: usize, slots: usize) -> (Sender, Receiver) {
    let mut schedule = Schedule::new(0, 10, shape(macs, 1e-9));
    (schedule.intervals_per_epoch, schedule.epochs, schedule.clock_error) = (8, 50, 2);
    let sender = Sender::new(schedule, &key(0)).unwrap();
    let receiver = Receiver::new(schedule, sender.anchor(), slots, key(1)).unwrap();
    (sender, receiver)
}

/// What beacons at these times release.
fn released(sender: &Sender, receiver: &mut Receiver, times: impl IntoIterator<Item = u64>) -> Vec<Vec<u8>> {
    let mut payloads = Vec::new();
    for now in times {
        let _ = receiver.receive(&sender.beacon(now).unwrap(), now);
        payloads.extend(std::iter::from_fn(|| receiver.poll()));
    }
    payloads
}

/// Once a key is out, anyone can make what the sender could have made.
#[test]
fn a_forgery_under_a_disclosed_key_passes_only_a_receiver_whose_clock_lags() {
    let (sender, mut receiver) = ends(1, 8);
    let (forged, mut lagging) = (sender.send(b"forged", 0).unwrap(), receiver.clone());
    assert_eq!(lagging.receive(&forged, 5), Ok(()));
    assert_eq!(released(&sender, &mut lagging, [30]), [b"forged"]);
    assert_eq!(receiver.receive(&forged, 18), Err(Reject::Untimely));
    assert_eq!(
        receiver.receive(&forged, 5),
        Err(Reject::Untimely),
        "a clock that steps back reopens nothing"
    );
    assert!(released(&sender, &mut receiver, [30]).is_empty());
}

#[test]
fn more_macs_reach_a_receiver_that_is_further_off() {
    for (macs, delivered) in [(1, 0), (3, 1)] {
        let (sender, mut receiver) = ends(macs, 8);
        let _ = receiver.receive(&sender.send(b"late", 0).unwrap(), 31);
        assert_eq!(released(&sender, &mut receiver, [40, 50]).len(), delivered);
    }
}

#[test]
fn altered_payloads_and_false_keys_release_nothing() {
    let (sender, mut receiver) = ends(2, 8);
    let packet = sender.send(b"true", 0).unwrap();
    receiver.receive(&spoilt(&packet, packet.len() - 1), 0).unwrap();
    receiver.receive(&packet, 0).unwrap();
    assert_eq!(receiver.receive(&spoilt(&sender.send(b"", 20).unwrap(), 5), 20), Err(Reject::Forged));
    assert_eq!(receiver.receive(&patched(&packet, 1, &[0xff; 4]), 20), Err(Reject::Untimely));
    assert_eq!(receiver.poll(), None);
    assert_eq!(released(&sender, &mut receiver, [20]), [b"true"]);
}

#[test]
fn a_replay_under_a_later_key_is_not_delivered_again() {
    let (sender, mut receiver) = ends(3, 8);
    let packet = sender.send(b"once", 0).unwrap();
    receiver.receive(&packet, 0).unwrap();
    assert_eq!(released(&sender, &mut receiver, [20]).len(), 1);
    assert_eq!(receiver.receive(&packet, 21), Err(Reject::Replayed));
    assert!(released(&sender, &mut receiver, [30, 40, 50]).is_empty());
}

#[test]
fn a_receiver_that_slept_for_many_epochs_catches_up() {
    let (sender, mut receiver) = ends(2, 8);
    receiver.receive(&sender.send(b"first", 2_400).unwrap(), 2_400).unwrap();
    assert_eq!(released(&sender, &mut receiver, [2_430]).len(), 0, "it missed this epoch's commitment");
    assert_eq!(released(&sender, &mut receiver, [2_500]), [b"first"]);
    receiver.receive(&sender.send(b"second", 2_510).unwrap(), 2_510).unwrap();
    assert_eq!(released(&sender, &mut receiver, [2_530]), [b"second"]);
}

/// Slots given to the first comers would all go to this flood.
#[test]
fn a_flood_sent_first_only_thins_the_true_packets() {
    let (sender, mut receiver) = ends(1, 16);
    let (mut delivered, rounds) = (0, 100);
    for now in (0..rounds).map(|round| 30 * round) {
        let packet = sender.send(&[0xff], now).unwrap();
        for junk in 0..62 {
            let _ = receiver.receive(&patched(&packet, packet.len() - 1, &[junk]), now);
        }
        let _ = receiver.receive(&packet, now);
        assert!(receiver.size_in_bytes() <= 16 * 200);
        delivered += released(&sender, &mut receiver, [now + 20]).len();
    }
    assert!((12..=40).contains(&delivered), "{delivered} of {rounds}, where a quarter is expected");
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn whatever_is_lost_each_packet_that_came_in_time_is_delivered_once(
        fates in prop::collection::vec((any::<bool>(), any::<bool>(), 0..8u64), 1..120),
    ) {
        let ((sender, mut receiver), mut expected, mut delivered) = (ends(3, 300), Vec::new(), Vec::new());
        for (number, (has_data, has_beacon, delay)) in (0u8..).zip(fates) {
            let now = 10 * u64::from(number);
            if has_data {
                let packet = sender.send(&[number], now).unwrap();
                prop_assert_eq!(receiver.receive(&packet, now + delay), Ok(()));
                prop_assert!(receiver.receive(&packet, now + 9).is_err());
                expected.push(vec![number]);
            }
            delivered.extend(released(&sender, &mut receiver, has_beacon.then_some(now + 9)));
        }
        delivered.extend(released(&sender, &mut receiver, [1_400]));
        delivered.sort();
        prop_assert_eq!(delivered, expected);
    }
}
