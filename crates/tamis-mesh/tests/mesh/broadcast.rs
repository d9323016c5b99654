use tamis_mesh::broadcast::en_route::Cluster;
use tamis_mesh::broadcast::folded::{Sink, Verifier};
use tamis_mesh::{Key, Reject};

use crate::support::{key, keys, ones, patched, shape, unlimited};

#[test]
fn a_filter_of_all_ones_passes_only_where_there_is_no_limit() {
    let limited = shape(40, 0.01);
    let blank = Sink::new(limited, vec![]).unwrap().send(b"forged", 0).unwrap();
    let forged = patched(&blank, 9, &vec![0xff; limited.bytes()]);
    assert!(Verifier::new(unlimited(limited), keys(0..5)).unwrap().receive(&forged).is_ok());
    assert_eq!(Verifier::new(limited, keys(0..5)).unwrap().receive(&forged), Err(Reject::Overfull));
}

#[test]
fn one_captured_node_defeats_a_network_key_and_not_a_pool() {
    let shape = shape(40, 0.01);
    let forged = Sink::new(shape, [keys(0..5), keys(100..135)].concat()).unwrap().send(b"forged", 0).unwrap();
    let passes = |ring| Verifier::new(shape, ring).unwrap().receive(&forged).is_ok();
    assert!(passes(keys(0..1)));
    assert!((2..35).all(|first| !passes(keys(first..first + 5))));
}

const PATH: [u32; 6] = [1, 2, 3, 4, 5, 6];

/// A report whose seats endorse under these master keys.
fn report(cluster: Cluster, masters: &[Key]) -> Vec<u8> {
    let endorse =
        |(seat, master)| cluster.endorser(master, seat, &PATH).unwrap().endorse(b"fire", 0).unwrap();
    cluster.combine(&(0..).zip(masters).map(endorse).collect::<Vec<_>>(), b"fire", 0).unwrap()
}

/// The hops that it survives, and whether the sink would take it.
fn fate(cluster: Cluster, report: &[u8]) -> (usize, bool) {
    let hops = PATH.iter().take_while(|&&node| cluster.forwarder(&key(0), node).receive(report).is_ok());
    (hops.count(), cluster.deliver(&key(0), report).is_ok())
}

fn cluster(quorum: u8) -> Cluster {
    Cluster::new(shape(5 * PATH.len(), 0.02), 5, quorum).unwrap()
}

#[test]
fn captured_sensors_forge_a_report_only_if_they_are_a_quorum() {
    let two_captured = [0, 0, 1, 1, 1].map(key);
    assert_eq!(fate(cluster(2), &report(cluster(2), &two_captured)), (6, true));
    assert_eq!(fate(cluster(4), &report(cluster(4), &two_captured)), (0, false));
}

#[test]
fn a_spoilt_endorsement_stops_a_report_only_if_every_seat_must_agree() {
    let one_spoilt = [0, 0, 1, 0, 0].map(key);
    assert_eq!(fate(cluster(5), &report(cluster(5), &one_spoilt)), (0, false));
    assert_eq!(fate(cluster(4), &report(cluster(4), &one_spoilt)), (6, true));
}

#[test]
fn an_overfull_endorsement_is_left_out() {
    let endorse = |seat| cluster(4).endorser(&key(0), seat, &PATH).unwrap().endorse(b"fire", 0).unwrap();
    let mut shares: Vec<_> = (0..5).map(endorse).collect();
    shares[0][10..].fill(0xff);
    assert_eq!(fate(cluster(4), &cluster(4).combine(&shares, b"fire", 0).unwrap()), (6, true));
    assert!(cluster(5).combine(&shares, b"fire", 0).is_err());
}

#[test]
fn an_endorsement_made_to_overfill_the_union_is_left_out() {
    let (shape, path): (_, Vec<u32>) = (shape(5 * 400, 0.02), (1..=400).collect());
    let cluster = Cluster::new(shape, 5, 4).unwrap();
    let endorse = |seat| cluster.endorser(&key(0), seat, &path).unwrap().endorse(b"fire", 0).unwrap();
    let mut shares: Vec<_> = (0..5).map(endorse).collect();
    let honest = cluster.combine(&shares[1..], b"fire", 0).unwrap();
    let (union, budget) = (&honest[9..9 + shape.bytes()], ones(&shares[0][10..]) as usize);

    // As many bits as an honest share has, and none that the others set.
    shares[0][10..].fill(0);
    for bit in (0..8 * union.len()).filter(|bit| union[bit / 8] >> (bit % 8) & 1 == 0).take(budget) {
        shares[0][10 + bit / 8] |= 1 << (bit % 8);
    }
    assert!(ones(union) as usize + budget > shape.limit());
    assert_eq!(cluster.combine(&shares, b"fire", 0).unwrap(), honest);
}
