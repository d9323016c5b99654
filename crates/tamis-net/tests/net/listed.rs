//! Listed addresses, names and URLs in packets.

use tamis_net::craft::{self, Capture, socket};
use tamis_net::packet::Tcp;
use tamis_net::watch::Evidence;

use crate::watching::{Watch, matcher, stranger, victim};

const LIST: &str = "bad.example\n203.0.113.0/24\n2001:db8::bad\nhttp://files.example/drop/loader.exe\n";

/// The field and the entry of each alert.
fn sightings(packets: impl IntoIterator<Item = Vec<u8>>) -> Vec<String> {
    let mut capture = Capture::new();
    for packet in packets {
        capture.add(0.0, packet);
    }
    let alerts = Watch::new().looking_for(&matcher(LIST)).run(&capture).alerts;
    let describe = |evidence| match evidence {
        Evidence::Listed { field, indicator, .. } => format!("{field} {indicator}"),
        other => panic!("{other}"),
    };
    alerts.into_iter().map(|alert| describe(alert.evidence)).collect()
}

fn segments(port: u16, message: &[u8], size: usize) -> Vec<Vec<u8>> {
    let segment =
        |(index, part)| craft::tcp(stranger(1), victim(port), Tcp::ACK, (index * size) as u32, 1, part);
    message.chunks(size).enumerate().map(segment).collect()
}

#[test]
fn an_address_is_reported_once_for_a_conversation() {
    assert_eq!(
        sightings(craft::handshake(stranger(1), socket("203.0.113.9:80"), 1, 2)),
        ["destination 203.0.113.0/24"]
    );
    let from_ipv6 = craft::udp(socket("[2001:db8::bad]:1"), socket("[2001:db8::1]:2"), b"");
    assert_eq!(sightings([from_ipv6]), ["source 2001:db8::bad"]);
}

#[test]
fn dns_names_match_by_the_scanners_rules() {
    let query = |name: &[u8]| sightings([craft::udp(stranger(1), victim(53), &craft::dns(1, name, false))]);
    assert_eq!(query(b"WWW.Bad.Example"), ["dns_query bad.example"]);
    assert_eq!(query(b"<b>\n.bad.example"), ["dns_query bad.example"]);
    assert!(query(b"notbad.example").is_empty() && query(b"bad.example.org").is_empty());
}

#[test]
fn a_dns_answer_is_checked_even_if_it_is_cut() {
    let answer = |name: &[u8], record: &[u8]| {
        let mut message = [&craft::dns(1, name, true), record].concat();
        message[7] = 1;
        sightings([craft::udp(victim(53), stranger(1), &message)])
    };
    let record = [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4, 203, 0, 113, 5];
    assert_eq!(answer(b"good.example", &record), ["dns_answer 203.0.113.0/24"]);
    assert_eq!(answer(b"bad.example", &record[..5]), ["dns_answer bad.example"]);
}

#[test]
fn aliases_and_addresses_before_a_fault_are_checked() {
    let record =
        |kind: u8, data: &[u8]| [&[0xc0, 12, 0, kind, 0, 1, 0, 0, 0, 60, 0, data.len() as u8], data].concat();
    // The alias ends with a pointer to the question's last label.
    let alias = record(5, b"\x03bad\xc0\x11");
    let address = record(28, &"2001:db8::bad".parse::<std::net::Ipv6Addr>().unwrap().octets());
    let sound = [craft::dns(1, b"good.example", true), alias, address].concat();
    let here = sound.len() as u8;
    // Nothing, a cut record, and two names that never end.
    for fault in [&[][..], &[0xc0, 12, 0], &[0xc0, here], &[1, b'a', 0xc0, here]] {
        let mut message = [&sound, fault].concat();
        message[7] = 3;
        assert_eq!(
            sightings([craft::udp(victim(53), stranger(1), &message)]),
            ["dns_answer bad.example", "dns_answer 2001:db8::bad"]
        );
    }
}

#[test]
fn a_server_name_is_found_however_the_hello_is_cut() {
    let hello = craft::tls_hello(b"cdn.bad.example", 1800);
    for size in [1, 7, 1400, 4000] {
        assert_eq!(sightings(segments(8443, &hello, size)), ["tls_server_name bad.example"], "{size}");
    }
}

#[test]
fn a_url_is_found_however_the_request_is_cut() {
    let request = |path: &str| {
        format!("GET {path} HTTP/1.1\r\nAccept: */*\r\nhOST: files.example\r\n\r\n").into_bytes()
    };
    for size in [1, 30, 1400] {
        for path in ["/drop/%6coader.exe", "http://files.example/drop/loader.exe"] {
            assert_eq!(
                sightings(segments(80, &request(path), size)),
                ["http_url files.example/drop/loader.exe"]
            );
        }
        assert!(sightings(segments(80, &request("/drop/readme.txt"), size)).is_empty());
    }
}

#[test]
fn dns_over_tcp_is_read_however_its_segments_fall() {
    let framed = |name: &[u8]| {
        let message = craft::dns(1, name, false);
        [&(message.len() as u16).to_be_bytes()[..], &message].concat()
    };
    let stream = [framed(b"good.example"), framed(b"www.bad.example"), framed(b"fine.example")].concat();
    for size in 1..=stream.len() {
        assert_eq!(sightings(segments(53, &stream, size)), ["dns_query bad.example"], "{size}");
    }
}
