use std::collections::BTreeSet;

use tamis_mesh::Reject;
use tamis_mesh::privacy::keywords::Base;
use tamis_mesh::privacy::presence::Server;
use tamis_mesh::privacy::readings::Carrier;
use tamis_mesh::privacy::rfid::{Reader, Tag};

use crate::support::{key, ones, patched, shape, spoilt};

#[test]
fn a_dictionary_finds_the_keyword_only_with_its_key() {
    let (shape, words) = (shape(4, 1e-6), ["heat", "smoke", "flood"]);
    let mut base = Base::new(shape, key(0));
    let packet = base.query(1, &["smoke"]).unwrap();
    assert_eq!(base.sensor(1, &words).receive(&packet), Ok(vec![1]));
    assert_eq!(base.sensor(1, &["heat"]).receive(&packet), Ok(vec![]));

    // The proxy's best move is to make the query for each word itself, and compare.
    let filter = |packet: &[u8]| packet[9..9 + shape.bytes()].to_vec();
    let guess = |master| words.map(|word| filter(&Base::new(shape, key(master)).query(1, &[word]).unwrap()));
    assert!(guess(0).contains(&filter(&packet)) && !guess(1).contains(&filter(&packet)));
    assert_ne!(filter(&base.query(2, &["smoke"]).unwrap()), filter(&packet));
    assert!(base.query(2, &["heat"]).is_err());
}

#[test]
fn a_proxy_can_neither_erase_nor_replay_nor_withhold_a_notice_unseen() {
    let shape = shape(10, 1e-6);
    let mut server = Server::new(shape, key(0));
    let (mut peer, first) = (server.peer(1), server.notice(0, &[(1, "ann")]).unwrap());
    let erased = patched(&first, 9, &vec![0; shape.bytes()]);
    assert_eq!(peer.receive(&erased), Err(Reject::Forged));
    assert_eq!(peer.receive(&first), Ok(0));
    assert!(peer.is_present("ann"));

    // With the signing key, as with no signature, the erasure works.
    let mut deceived = server.peer(1);
    deceived.receive(&Server::new(shape, key(0)).notice(0, &[]).unwrap()).unwrap();
    assert!(!deceived.is_present("ann"));

    assert_eq!(peer.receive(&server.notice(3, &[(2, "ann")]).unwrap()), Ok(2));
    assert_eq!(peer.receive(&first), Err(Reject::Replayed));
    assert!(!peer.is_present("ann"));
}

fn shelf() -> (Reader, Tag) {
    // So lax that most filters match, and the exact walk must decide.
    let mut reader = Reader::new(shape(8, 0.9), 20);
    (0..20).for_each(|tag| assert_eq!(reader.enrol(key(tag)).unwrap(), tag as usize));
    assert!(reader.enrol(key(20)).is_err());
    (reader, Tag::new(key(13)))
}

#[test]
fn a_tag_can_be_followed_only_if_its_state_stands_still() {
    let (mut reader, mut tag) = shelf();
    assert_eq!((0..30).map(|_| tag.clone().respond(&[0; 16])).collect::<BTreeSet<_>>().len(), 1);
    let responses: Vec<_> = (0..30).map(|_| tag.respond(&[0; 16])).collect();
    assert_eq!(responses.iter().map(|response| &response[1..13]).collect::<BTreeSet<_>>().len(), 30);
    assert!(responses.iter().all(|response| reader.identify(response, &[0; 16]) == Ok(13)));
    assert_eq!(reader.identify(&responses[29], &[0; 16]), Err(Reject::Unknown));
}

#[test]
fn a_skimmed_response_works_only_if_the_challenge_is_the_same() {
    let (mut reader, mut tag) = shelf();
    let skimmed = tag.respond(&[0; 16]);
    assert_eq!(reader.identify(&skimmed, &[1; 16]), Err(Reject::Forged));
    assert_eq!(reader.identify(&skimmed, &[0; 16]), Ok(13));
}

#[test]
fn a_tag_read_past_its_filter_is_lost_until_recovered() {
    for (reads, found) in [(7, Ok(13)), (8, Err(Reject::Unknown))] {
        let (mut reader, mut tag) = shelf();
        let response = std::iter::repeat_with(|| tag.respond(&[0; 16])).nth(reads).unwrap();
        assert_eq!(reader.clone().identify(&response, &[0; 16]), found);
        assert_eq!(reader.recover(&response, &[0; 16], 100), Ok(13));
        assert_eq!(reader.identify(&tag.respond(&[0; 16]), &[0; 16]), Ok(13));
    }
}

#[test]
fn readings_come_out_exactly_and_look_like_padding() {
    let shape = shape(4, 0.01);
    let (mut carrier, mut fill, mut salted) = (Carrier::new(shape, key(0)).unwrap(), [0, 0], [0u32, 0]);
    for now in 0..2_000 {
        let reading = (now % 2 == 1).then_some((now as u16).wrapping_mul(7_919));
        let packet = carrier.send(b"cover", reading, now).unwrap();
        assert_eq!(carrier.receive(&packet).unwrap().1, reading);
        assert_eq!(packet.len(), 31 + shape.bytes());
        fill[now as usize % 2] += ones(&packet[10..10 + shape.bytes()]);
        salted[now as usize % 2] += u32::from(packet[9] > 0);
    }
    assert!(
        fill[0].abs_diff(fill[1]) < fill[0] / 50 && salted[0].abs_diff(salted[1]) < 70,
        "{fill:?} {salted:?}"
    );
    assert!(carrier.send(b"", None, 1_999).is_err());
}

#[test]
fn a_reading_cannot_be_read_erased_or_moved_without_the_key() {
    let shape = shape(4, 0.01);
    let mut carrier = Carrier::new(shape, key(0)).unwrap();
    let packet = carrier.send(b"cover", Some(140), 0).unwrap();
    assert_eq!(carrier.receive(&packet).unwrap().1, Some(140));
    assert_eq!(Carrier::new(shape, key(1)).unwrap().receive(&packet), Err(Reject::Forged));
    assert_eq!(carrier.receive(&patched(&packet, 10, &vec![0; shape.bytes()])), Err(Reject::Forged));
    assert_eq!(carrier.receive(&spoilt(&packet, 10 + shape.bytes())), Err(Reject::Forged));
}
