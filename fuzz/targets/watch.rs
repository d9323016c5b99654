//! A capture through the watcher, whose thresholds a few packets pass.
#![no_main]

use std::sync::LazyLock;

use fuzz::SEED;
use tamis_lists::Matcher;
use tamis_net::capture::Reader;
use tamis_net::signature::{Signature, Signatures, open_for_traffic};
use tamis_net::watch::{Batch, Intake, Settings, Watcher};

static MATCHER: LazyLock<Matcher> =
    LazyLock::new(|| fuzz::matcher(include_str!("../../examples/threats.txt")));

static RULES: LazyLock<Signatures> = LazyLock::new(|| {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/tamis-net/tests/net/samples/broad.rules");
    let mut rules = open_for_traffic(&[path.into()], &[], drop).unwrap();
    rules.insert(Signature::new("passwd", "/etc/passwd")).unwrap();
    rules
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut settings = Settings::default();
    (settings.memory, settings.limits.syn_pps, settings.limits.unasked_pps, settings.scan_targets) =
        (48 << 20, 2, 2, 2);
    let (mut intake, mut watcher) =
        (Intake::new(&settings, SEED).unwrap(), Watcher::new(&settings, SEED).unwrap());
    intake.look_for(&MATCHER);
    intake.inspect_for(RULES.clone()).unwrap();

    let (mut reader, mut batch) = (Reader::new(data), Batch::default());
    while let Ok(Some(frame)) = reader.next_frame() {
        intake.observe(&frame);
    }
    intake.hand_over(&mut batch);
    let alerts = watcher.absorb(&mut batch).into_iter().chain(watcher.finish());
    alerts.for_each(|alert| assert!(!alert.to_string().contains('\n')));
    watcher.summary();
});
