use tamis_mesh::admission::cells::{Cell, Querier, Role};
use tamis_mesh::admission::one_time::Sink;
use tamis_mesh::admission::users::{Authority, Gate, HIGHEST_RATE, User};
use tamis_mesh::{Reject, Shape};

use crate::support::{identity, key, ones, patched, shape, spoilt};

/// User 1 is on a roster that expires at 100.
fn network(most_strikes: u32) -> (Authority, Gate, Vec<u8>) {
    let shape = shape(10, HIGHEST_RATE);
    let mut authority = Authority::new(shape, identity(0)).unwrap();
    let mut gate = Gate::new(shape, identity(0).public_key(), 2, most_strikes, 10).unwrap();
    authority.join(1, identity(1).public_key()).unwrap();
    gate.update(&authority.publish(1, 100).unwrap()).unwrap();
    (authority, gate, User::new(1, identity(1)).send(b"command", 0).unwrap())
}

#[test]
fn a_well_signed_outsider_passes_only_once_joined() {
    let (mut authority, mut gate, _) = network(3);
    let outsider = User::new(1, identity(2)).send(b"command", 0).unwrap();
    assert_eq!(gate.receive(&outsider, 0, 0), Err(Reject::Unknown));

    let mut impostor = Authority::new(shape(10, HIGHEST_RATE), identity(2)).unwrap();
    impostor.join(1, identity(2).public_key()).unwrap();
    assert_eq!(gate.update(&impostor.publish(9, 100).unwrap()), Err(Reject::Forged));

    authority.join(1, identity(2).public_key()).unwrap();
    gate.update(&authority.publish(2, 100).unwrap()).unwrap();
    assert!(gate.receive(&outsider, 0, 0).is_ok());
}

#[test]
fn a_revoked_user_passes_only_a_gate_that_missed_the_news_and_only_until_it_expires() {
    let (mut authority, mut gate, packet) = network(3);
    let (mut cut_off, old_roster) = (gate.clone(), authority.publish(2, 100).unwrap());
    assert!(authority.revoke(1));
    gate.update(&authority.publish(3, 200).unwrap()).unwrap();
    assert_eq!(gate.update(&old_roster), Err(Reject::Replayed));
    assert_eq!(gate.receive(&packet, 0, 50), Err(Reject::Unknown));
    assert!(cut_off.receive(&packet, 0, 50).is_ok());
    assert_eq!(cut_off.receive(&packet, 0, 100), Err(Reject::Untimely));
}

#[test]
fn junk_under_a_listed_key_costs_a_signature_check_only_until_its_link_is_struck_out() {
    for (most_strikes, checks) in [(u32::MAX, 20), (3, 3)] {
        let (_, mut gate, packet) = network(most_strikes);
        let junk = spoilt(&packet, 46);
        assert_eq!((0..20).filter(|_| gate.receive(&junk, 0, 0) == Err(Reject::Forged)).count(), checks);
        assert!(gate.receive(&packet, 1, 0).is_ok() && gate.receive(&packet, 0, 10).is_ok());
    }
}

#[test]
fn a_ticket_found_in_a_captured_relay_passes_there_and_nowhere_else() {
    let mut sink = Sink::new(shape(100, 1e-3), key(0));
    let (captured, genuine) = (sink.relay(1), sink.sensor(5).unwrap().send(b"smoke").unwrap());
    let mut guesses = (0u64..100_000).map(|ticket| patched(&genuine, 3, &ticket.to_le_bytes()));
    let found = guesses.find(|guess| captured.clone().receive(guess).is_ok()).unwrap();
    assert!((2..20).all(|node| sink.relay(node).receive(&found) == Err(Reject::Unknown)));
    assert_eq!(sink.receive(&found), Err(Reject::Forged));
}

#[test]
fn a_payload_swapped_on_the_way_passes_relays_and_not_the_sink() {
    let mut sink = Sink::new(shape(100, 1e-6), key(0));
    let genuine = sink.sensor(99).unwrap().send(b"smoke").unwrap();
    let swapped = patched(&genuine, 11, b"clear");
    assert_eq!(sink.relay(1).receive(&swapped), Ok(99));
    assert_eq!(sink.receive(&swapped), Err(Reject::Forged));
    assert_eq!(sink.receive(&genuine), Ok((99, &b"smoke"[..])));
    assert_eq!(sink.receive(&genuine), Err(Reject::Replayed));
    assert!(sink.sensor(100).is_err());
}

#[test]
fn only_a_cell_s_own_key_shows_that_it_is_asked() {
    let shape = shape(20, 1e-9);
    let packet =
        Querier::new(shape, key(0)).query(1, &[(4, Role::Answer), (5, Role::Relay)], b"deer").unwrap();
    let role =
        |master, id| Cell::new(shape, id, key(master).for_node(id)).receive(&packet).map(|(role, _)| role);
    assert_eq!([4, 5, 6].map(|id| role(0, id)), [Ok(Role::Answer), Ok(Role::Relay), Err(Reject::Unknown)]);
    assert!((0..100).all(|id| role(1, id).is_err()));

    let mut cell = Cell::new(shape, 4, key(0).for_node(4));
    assert_eq!(cell.receive(&spoilt(&packet, packet.len() - 1)), Err(Reject::Unknown));
    assert!(cell.reply(b"").is_err() && cell.receive(&packet).is_ok());
    assert_eq!(cell.receive(&packet), Err(Reject::Replayed));
}

#[test]
fn a_query_s_load_does_not_tell_how_many_cells_it_names() {
    let query = |shape, cells| {
        let cells: Vec<_> = (0..cells).map(|cell| (cell, Role::Answer)).collect();
        Querier::new(shape, key(0)).query(1, &cells, b"").unwrap()
    };
    let (filter, list) = (shape(20, 1e-9), Shape::list(20, 8).unwrap());
    assert!(ones(&query(filter, 1)).abs_diff(ones(&query(filter, 20))) < 40);
    assert_eq!(query(list, 1).len(), query(list, 20).len());
}
