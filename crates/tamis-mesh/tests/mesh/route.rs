use tamis_mesh::replay::GuardSettings;
use tamis_mesh::route::{Flow, Router, RouterKey, Tree, grant};
use tamis_mesh::{Reject, Shape};

use crate::support::{key, patched, shape, spoilt, unlimited};

const NODES: [u32; 6] = [0, 1, 2, 3, 4, 5];

fn router(shape: Shape, id: u32) -> Router {
    Router::granted(shape, id, key(0).for_node(id), GuardSettings::new(100, 1e-9, 50)).unwrap()
}

fn packet(shape: Shape, tree: &Tree) -> Vec<u8> {
    let flow = Flow::granted(shape, &grant(&key(0), 0, tree, 1, 40), &key(0).for_node(0));
    flow.unwrap().send(b"data", 0).unwrap()
}

fn tree() -> Tree {
    Tree::new(&[(0, 1), (1, 2), (1, 3), (3, 4)], &[2, 4]).unwrap()
}

/// The transmissions, up to 1,000, and the receivers, where all nodes are neighbours.
fn spread(packet: &[u8], mut routers: [Router; 6], has_memory: bool) -> (usize, Vec<u32>) {
    let (mut queue, mut sent, mut receivers) = (vec![0], 0, Vec::new());
    while let Some(node) = queue.pop().filter(|_| sent < 1_000) {
        let router = &mut routers[node as usize];
        let router = if has_memory { router } else { &mut router.clone() };
        let Ok(hop) = router.receive(packet, &NODES, 0) else { continue };
        receivers.extend(hop.delivered.map(|_| node));
        sent += hop.next.len();
        queue.extend(hop.next);
    }
    receivers.sort_unstable();
    (sent, receivers)
}

#[test]
fn granted_and_anonymous_packets_follow_their_tree() {
    let (shape, memory) = (shape(8, 1e-9), GuardSettings::new(100, 1e-9, 50));
    assert_eq!(spread(&packet(shape, &tree()), NODES.map(|id| router(shape, id)), true), (4, vec![2, 4]));

    let flow = Flow::anonymous(shape, &tree(), |id| Some(RouterKey::of(&key(id.into()))), &key(9)).unwrap();
    let (packet, routers) = (flow.send(b"data", 0).unwrap(), |offset| {
        NODES.map(|id| Router::anonymous(shape, id, key(offset + u64::from(id)), memory).unwrap())
    });
    assert_eq!(spread(&packet, routers(0), true), (4, vec![2, 4]));
    assert_eq!(spread(&packet, routers(50), true), (0, vec![]), "without the secrets no link shows");
    assert_eq!(router(shape, 0).receive(&packet, &NODES, 0), Err(Reject::Malformed));
    assert!(Flow::anonymous(shape, &tree(), |_| Some(RouterKey([0; 32])), &key(9)).is_err());
}

#[test]
fn false_positives_circle_for_ever_only_among_routers_with_no_memory() {
    let lax = shape(6, 0.6);
    let (packet, routers) = (packet(lax, &tree()), NODES.map(|id| router(lax, id)));
    assert!(spread(&packet, routers.clone(), false).0 >= 1_000);
    assert!(spread(&packet, routers, true).0 <= 6 * 5);

    let mut router = router(lax, 0);
    router.receive(&packet, &NODES, 0).unwrap();
    assert_eq!(router.receive(&packet, &NODES, 1), Err(Reject::Looped));
}

#[test]
fn a_filter_of_all_ones_floods_only_where_there_is_no_limit() {
    let shape = shape(8, 1e-9);
    let flood = patched(&packet(shape, &tree()), 25, &vec![0xff; shape.bytes()]);
    assert_eq!(router(unlimited(shape), 0).receive(&flood, &NODES, 0).unwrap().next.len(), 5);
    assert_eq!(router(shape, 0).receive(&flood, &NODES, 0), Err(Reject::Overfull));
}

#[test]
fn a_filter_carries_no_other_payload_and_outlives_no_grant() {
    let shape = shape(8, 1e-9);
    let packet = packet(shape, &tree());
    let verdict = |packet: &[u8], now| router(shape, 1).receive(packet, &NODES, now).map(|hop| hop.next);
    assert_eq!(verdict(&packet, 39), Ok(vec![2, 3]));
    assert_eq!(verdict(&spoilt(&packet, packet.len() - 1), 0), Err(Reject::Unknown));
    assert_eq!(verdict(&packet, 40), Err(Reject::Untimely));
    assert_eq!(verdict(&patched(&packet, 9, &[99]), 40), Err(Reject::Unknown));
}

#[test]
fn links_that_are_no_tree_are_refused() {
    let error = Tree::new(&[(0, 1), (2, 3), (3, 4), (4, 2)], &[]).unwrap_err();
    assert!(error.to_string().contains("loop"), "{error}");
    assert!(Tree::new(&[(1, 1)], &[]).is_err() && Tree::new(&[(0, 2), (1, 2)], &[]).is_err());
}
