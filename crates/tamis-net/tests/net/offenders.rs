//! Who may be banned: never an address that could have been forged.

use std::net::SocketAddr;
use std::time::Duration;

use tamis_net::Direction::{self, In, Out};
use tamis_net::craft::{self, socket};
use tamis_net::packet::Tcp;
use tamis_net::watch::Kind;
use tamis_net::{Frame, LinkType};

use crate::watching::{Watch, matcher, victim};

type Packets = Vec<(Direction, Vec<u8>)>;

const OF_SERVER: u32 = 1 << 30;

fn offences(packets: Packets) -> Vec<Kind> {
    let list = matcher("203.0.113.9");
    let watch = Watch::with(|settings| {
        (settings.limits.host_pps, settings.offender_pause) = (100, Some(Duration::from_secs(60)))
    });
    let mut watch = watch.looking_for(&list);
    for (number, (direction, packet)) in (0..).zip(packets) {
        let mut frame = Frame::new(craft::START + Duration::from_millis(number), LinkType::RAW, &packet);
        frame.direction = direction;
        watch.observe(&frame);
    }
    watch.finish().offenders.iter().map(|offender| offender.kind).collect()
}

fn handshake(client: SocketAddr, directions: [Direction; 3]) -> Packets {
    directions.into_iter().zip(craft::handshake(client, victim(80), 1, OF_SERVER)).collect()
}

fn flood(client: SocketAddr, flags: u8, acknowledgment: u32) -> Packets {
    vec![(In, craft::tcp(client, victim(80), flags, 2, acknowledgment, b"x")); 500]
}

#[test]
fn a_proven_source_offends_once() {
    let (client, listed) = (socket("192.0.2.7:4000"), socket("203.0.113.9:4000"));
    assert_eq!(offences(handshake(client, [In, Out, In])), []);
    assert_eq!(offences(handshake(listed, [In, Out, In])), [Kind::Listed]);
    assert_eq!(
        offences([handshake(client, [In, Out, In]), flood(client, Tcp::ACK, OF_SERVER + 1)].concat()),
        [Kind::Flood]
    );
}

#[test]
fn a_real_client_cannot_be_framed() {
    let (client, other_port) = (socket("192.0.2.7:4000"), socket("192.0.2.7:4001"));
    for forged in
        [flood(client, Tcp::SYN, 0), flood(client, Tcp::ACK, 5), flood(other_port, Tcp::ACK, OF_SERVER + 1)]
    {
        assert_eq!(offences([handshake(client, [In, Out, In]), forged].concat()), []);
    }
}

#[test]
fn a_handshake_cannot_be_forged() {
    let listed = socket("203.0.113.9:4000");
    let [syn, syn_ack, ack] = craft::handshake(listed, victim(80), 1, OF_SERVER);
    let guess = craft::tcp(listed, victim(80), Tcp::ACK, 2, OF_SERVER, b"");
    let tunnelled = |(direction, packet): (_, Vec<u8>)| {
        (direction, craft::ip(victim(0).ip(), victim(0).ip(), 4, &packet))
    };
    let mapped = craft::handshake(socket("[::ffff:203.0.113.9]:4000"), socket("[2001:db8::1]:80"), 1, 2);
    for packets in [
        handshake(listed, [In, In, In]),
        vec![(In, syn.clone()), (In, syn_ack.clone()), (Out, syn_ack.clone()), (In, ack.clone())],
        vec![(In, syn), (Out, syn_ack), (In, guess), (In, ack)],
        handshake(listed, [In, Out, In]).into_iter().map(tunnelled).collect(),
        [In, Out, In].into_iter().zip(mapped).collect(),
    ] {
        assert_eq!(offences(packets), []);
    }
}

#[test]
fn a_forged_syn_ack_that_is_repeated_and_forwarded_proves_nothing() {
    let [_, syn_ack, ack] = craft::handshake(socket("203.0.113.9:4000"), victim(80), 1, OF_SERVER);
    // In one of the three phases, a tick ends between a packet's coming in and its going out.
    for phase in 0..3 {
        let round = [(In, syn_ack.clone()), (Out, syn_ack.clone()), (In, ack.clone())];
        let delay = vec![(In, ack.clone()); phase];
        assert_eq!(offences(delay.into_iter().chain(round.into_iter().cycle().take(6000)).collect()), []);
    }
}
