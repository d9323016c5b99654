use tamis_mesh::drops::{Audit, Witness};
use tamis_mesh::{Reject, Shape};

use crate::support::{identity, key, shape, unlimited};

const HOPS: u64 = 16;
const PACKETS: u32 = 200;

#[derive(Clone, Copy, PartialEq)]
enum Story {
    Truth,
    Silence,
    /// Shows a filter with every bit set.
    Everything,
}

/// The links blamed, and the audits made, where each of `droppers` drops every third packet it gets.
fn audit(shape: Shape, droppers: &[usize], story: Story) -> (Vec<usize>, usize) {
    let path = (0..HOPS).map(|node| (identity(node).public_key(), key(node))).collect();
    let mut audit = Audit::new(shape, 7, path, 0.02).unwrap();
    let mut packets: Vec<[u8; 4]> = (0..PACKETS).map(u32::to_le_bytes).collect();
    packets.iter().for_each(|packet| audit.record(packet).unwrap());
    let mut witnesses = Vec::new();
    for node in 0..HOPS {
        let is_dropper = droppers.contains(&(node as usize));
        let stuffs = story == Story::Everything && droppers.iter().any(|&first| node as usize > first);
        let mut witness =
            Witness::new(if stuffs { unlimited(shape) } else { shape }, identity(node), key(node));
        packets.iter().for_each(|packet| witness.record(packet, 7).unwrap());
        if stuffs {
            (0..10_000u64).for_each(|junk| witness.record(&junk.to_le_bytes(), 7).unwrap());
        }
        witnesses.push(witness);
        packets = packets
            .into_iter()
            .zip(0..)
            .filter(|(_, at)| !is_dropper || at % 3 != 0)
            .map(|kept| kept.0)
            .collect();
    }
    let mut audits = 0;
    while let Some((place, request)) = audit.request() {
        audits += 1;
        let is_silent = story == Story::Silence && droppers.contains(&place);
        if is_silent || audit.receive(&witnesses[place].answer(&request).unwrap()).is_err() {
            audit.skip();
        }
    }
    (audit.faulty_links(), audits)
}

#[test]
fn every_dropper_is_found_in_few_audits_and_an_honest_path_takes_one() {
    let shape = shape(PACKETS as usize, 0.01);
    assert_eq!(audit(shape, &[], Story::Truth), (vec![], 1));
    for dropper in 0..15 {
        assert_eq!(audit(shape, &[dropper], Story::Truth), (vec![dropper + 1], 5));
    }
    assert_eq!(audit(shape, &[2, 3, 11], Story::Truth).0, [3, 4, 12]);
}

#[test]
fn a_dropper_who_keeps_silent_is_still_at_the_end_of_a_blamed_link() {
    for dropper in 0..15 {
        assert_eq!(
            audit(shape(PACKETS as usize, 0.01), &[dropper], Story::Silence).0,
            [dropper, dropper + 1]
        );
    }
    let blamed = audit(shape(PACKETS as usize, 0.01), &[7, 11], Story::Silence).0;
    assert_eq!(blamed, [7, 8, 11, 12], "the first one's silence must not hide the second");
}

#[test]
fn accomplices_hide_a_dropper_with_full_filters_only_where_there_is_no_limit() {
    let shape = shape(PACKETS as usize, 0.01);
    assert_eq!(audit(unlimited(shape), &[9], Story::Everything).0, []);
    assert_eq!(audit(shape, &[9], Story::Everything).0, [10, 11, 12, 13, 14, 15]);
}

#[test]
fn a_witness_keeps_two_windows_and_no_more_packets_than_fit() {
    let mut witness = Witness::new(shape(2, 1e-9), identity(0), key(0));
    let outcomes = [(b"a", 4), (b"a", 4), (b"b", 4), (b"c", 4), (b"c", 5), (b"c", 6), (b"d", 4)];
    let outcomes = outcomes.map(|(packet, window)| witness.record(packet, window).err());
    assert_eq!(outcomes, [None, None, None, Some(Reject::Busy), None, None, Some(Reject::Untimely)]);
}
