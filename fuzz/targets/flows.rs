//! Datagrams of flow exports, each after its length, through the watcher.
#![no_main]

use std::time::Duration;

use fuzz::SEED;
use tamis_net::watch::{Batch, Intake, Settings, Watcher};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut settings = Settings::default();
    (settings.memory, settings.limits.syn_pps, settings.limits.unasked_pps, settings.scan_targets) =
        (48 << 20, 2, 2, 2);
    settings.reads_flows = true;
    let (mut intake, mut watcher) =
        (Intake::new(&settings, SEED).unwrap(), Watcher::new(&settings, SEED).unwrap());

    let (mut rest, mut time, mut batch) = (data, Duration::from_secs(1_700_000_000), Batch::default());
    while let Some((length, after)) = rest.split_first_chunk() {
        let datagram;
        (datagram, rest) = after.split_at(after.len().min(u16::from_be_bytes(*length).into()));
        intake.observe_export(([192, 0, 2, 1], 2055).into(), time, datagram);
        time += Duration::from_millis(300);
    }
    intake.hand_over(&mut batch);
    watcher.absorb(&mut batch).into_iter().chain(watcher.finish()).for_each(|alert| drop(alert.to_string()));
    watcher.summary();
});
