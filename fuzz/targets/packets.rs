//! A capture, through the decoder, the names, the firewalls and a router's log.
#![no_main]

use fuzz::SEED;
use tamis_net::capture::{Reader, Writer};
use tamis_net::firewall::{Firewall, Headers, Subscribers, Tunnels};
use tamis_net::names::Names;
use tamis_net::{Packet, trace};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut firewall = Firewall::with_seed("drop udp port 53\n", SEED).unwrap();
    let (subscribers, mut tunnels) =
        (Subscribers::with_seed(SEED).unwrap(), Tunnels::with_seed(16, SEED).unwrap());
    let mut recording = trace::Settings::default();
    recording.payload_block = Some(16);
    let mut log = trace::Log::with_seed("edge", &recording, SEED).unwrap();

    let (mut reader, mut writer, mut names) = (Reader::new(data), Writer::new(Vec::new()), Names::new());
    while let Ok(Some(frame)) = reader.next_frame() {
        firewall.judge(&frame);
        _ = (log.record(&frame), writer.write(&frame));
        let Ok(packet) = Packet::decode(&frame) else { continue };
        names.read(&packet, |_, _| {});
        if let Packet { outer, gtp: Some(gtp), .. } = packet {
            subscribers.judge(&gtp);
            tunnels.observe(&Headers::of(&outer), &gtp);
        }
    }
});
