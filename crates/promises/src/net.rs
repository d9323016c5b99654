use std::time::Duration;

use tamis::Seed;
use tamis_net::firewall::{Standing, TwoStage};
use tamis_net::signature::{Signature, Signatures};
use tamis_net::watch::{Batch, Intake, Settings, Watcher};
use tamis_net::{Packet, capture};

#[test]
fn a_capture_is_watched_and_judged() -> anyhow::Result<()> {
    let (settings, seed) = (Settings::default(), Seed::random());
    let (mut intake, mut watcher) = (Intake::new(&settings, seed)?, Watcher::new(&settings, seed)?);
    let mut firewall = TwoStage::new(Duration::from_secs(600), 1000)?;
    firewall.trust("0.0.0.0/0".parse()?)?;
    let signatures = Signatures::new([Signature::new("host", "host: good").ignoring_case()])?;

    let mut reader = capture::Reader::new(&include_bytes!("../../../examples/traffic.pcap")[..]);
    let (mut trusted, mut matches, mut batch) = (0, 0, Batch::default());
    while let Some(frame) = reader.next_frame()? {
        intake.observe(&frame);
        let packet = Packet::decode(&frame).unwrap();
        trusted += u32::from(firewall.judge(packet.inner.source(), Duration::ZERO) == Standing::Trusted);
        signatures.find(packet.payload, |_| matches += 1);
    }
    intake.hand_over(&mut batch);
    assert!(watcher.absorb(&mut batch)[0].to_string().contains("scan"));
    assert!(trusted >= 120 && matches == 1);
    Ok(())
}
