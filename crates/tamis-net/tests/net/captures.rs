//! Reading and writing capture files, whole, cut and damaged.

use std::io::Read;
use std::time::Duration;

use rand::prelude::*;
use tamis_net::capture::{Reader, Writer};
use tamis_net::craft::{self, Capture, socket};
use tamis_net::{Error, Frame, LinkType};

fn three_packets() -> Capture {
    let mut capture = Capture::new();
    capture.add_stream(0.123_456_789..3.1, 1, |_| {
        craft::udp(socket("192.0.2.1:1"), socket("192.0.2.2:2"), b"abcd")
    });
    capture
}

/// The times of the frames, and the error that ended them.
fn read(input: impl Read) -> (Vec<Duration>, Option<Error>) {
    let (mut reader, mut times) = (Reader::new(input), Vec::new());
    loop {
        match reader.next_frame() {
            Ok(Some(frame)) => times.push(frame.time),
            end => return (times, end.err()),
        }
    }
}

/// A big-endian pcapng whose interface counts 1/1024 s from second 1,000, with a packet at 1,536.
fn pcapng() -> Vec<u8> {
    let section = [0x0a0d_0d0a, 28, 0x1a2b_3c4d, 1 << 16, u32::MAX, u32::MAX, 28];
    let interface = [1, 44, 1 << 16, 0, 9 << 16 | 1, 0x8a << 24, 14 << 16 | 8, 0, 1000, 0, 44];
    let packet = [6, 36, 0, 0, 1536, 4, 4, 0, 36];
    [&section[..], &interface, &packet].concat().into_iter().flat_map(u32::to_be_bytes).collect()
}

#[test]
fn what_is_written_is_read_back() {
    let capture = three_packets();
    let pcap = capture.to_pcap();
    let mut reader = Reader::new(&pcap[..]);
    for frame in capture.frames() {
        assert_eq!(reader.next_frame().unwrap(), Some(frame));
    }
    assert_eq!(reader.next_frame().unwrap(), None);
}

#[test]
fn a_cut_anywhere_gives_the_whole_frames_and_then_says_so() {
    let pcap = three_packets().to_pcap();
    let (header, record) = (24, (pcap.len() - 24) / 3);
    for length in 1..pcap.len() {
        let (times, error) = read(&pcap[..length]);
        let whole = length.saturating_sub(header) / record;
        assert_eq!(times.len(), whole);
        if length == header + whole * record {
            assert!(error.is_none());
        } else {
            assert!(
                matches!(error, Some(Error::Cut { frames }) if frames == whole as u64),
                "{length}: {error:?}"
            );
        }
    }
}

#[test]
fn files_joined_end_to_end_are_one_capture() {
    let pcap = three_packets().to_pcap();
    for split in 0..pcap.len() {
        let (times, error) = read(pcap.chain(&pcap[..split]).chain(&pcap[split..]));
        assert!(times.len() == 6 && error.is_none(), "{split}: {error:?}");
    }
}

#[test]
fn other_files_are_refused() {
    for input in [&b""[..], b"GET / HTTP/1.1\r\n"] {
        assert!(matches!(read(input).1, Some(Error::NotCapture)));
    }
}

#[test]
fn a_huge_stated_length_is_refused_without_being_read() {
    let mut pcap = three_packets().to_pcap();
    pcap[32..36].fill(0xff);
    assert!(matches!(read(pcap.chain(std::io::repeat(0))).1, Some(Error::Damaged { frames: 0, .. })));
}

#[test]
fn pcapng_times_follow_the_interface() {
    assert_eq!(read(&pcapng()[..]).0, [Duration::from_millis(1_001_500)]);
}

#[test]
fn altered_captures_give_no_more_frames_than_fit() {
    let mut random = StdRng::seed_from_u64(1);
    for original in [three_packets().to_pcap(), pcapng()] {
        for _ in 0..3000 {
            let mut altered = original.clone();
            altered[random.random_range(0..original.len())] = random.random();
            assert!(read(&altered[..]).0.len() <= original.len() / 16);
        }
    }
}

#[test]
fn a_pcap_holds_one_link_type() {
    let mut writer = Writer::new(Vec::new());
    writer.write(&Frame::new(Duration::ZERO, LinkType::RAW, b"")).unwrap();
    let refused = writer.write(&Frame::new(Duration::ZERO, LinkType::ETHERNET, b""));
    assert!(matches!(refused, Err(Error::MixedLinkTypes(..))));
}

#[test]
fn a_skipped_block_cannot_swallow_packets_and_a_later_version_is_refused() {
    let (whole, names) = (pcapng(), [4u32, 16 + 36, 0, 16].map(u32::to_be_bytes));
    let (head, packet) = whole.split_at(whole.len() - 36);
    let mut later = whole.clone();
    later[13] = 2;
    for file in [[head, names.as_flattened(), packet].concat(), later] {
        assert!(matches!(read(&file[..]).1, Some(Error::Damaged { frames: 0, .. })));
    }
}
