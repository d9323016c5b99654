use tamis::Seed;
use tamis_net::firewall::{Action, Firewall};
use tamis_net::signature::{Signature, Signatures};
use tamis_net::watch::{Batch, Intake, Kind, Settings, Watcher};
use tamis_net::{Packet, capture, trace};

#[test]
fn a_capture_is_watched_judged_and_recorded() -> anyhow::Result<()> {
    let (settings, seed) = (Settings::default(), Seed::random());
    let (mut intake, mut watcher) = (Intake::new(&settings, seed)?, Watcher::new(&settings, seed)?);
    let (mut firewall, mut log) =
        (Firewall::new("drop tcp port 22")?, trace::Log::new("edge", &Default::default())?);
    let signatures = Signatures::new([Signature::new("host", "host: good").ignoring_case()])?;

    let mut reader = capture::Reader::new(&include_bytes!("../../../examples/traffic.pcap")[..]);
    let (mut dropped, mut matches, mut batch) = (0, 0, Batch::default());
    while let Some(frame) = reader.next_frame()? {
        intake.observe(&frame);
        log.record(&frame)?;
        dropped += u32::from(firewall.judge(&frame).action == Action::Drop);
        signatures.find(Packet::decode(&frame).unwrap().payload, |_| matches += 1);
    }
    intake.hand_over(&mut batch);
    assert_eq!(watcher.absorb(&mut batch)[0].kind(), Kind::Scan);
    assert_eq!((dropped, matches, log.packets()), (120, 1, 125));
    Ok(())
}
