//! A verifier puts out no record that was not sealed, and any record that is sealed comes back.
#![no_main]

use std::sync::LazyLock;
use std::time::SystemTime;

use tamis::prelude::*;
use tamis_audit::{Event, Plan, Sealer, Settings, Verifier};

const NOW: SystemTime = SystemTime::UNIX_EPOCH;
static PLAN: LazyLock<Plan> = LazyLock::new(|| {
    Plan::from_bytes(include_bytes!("../../crates/tamis-audit/tests/audit/samples/plan.tamis")).unwrap()
});
static GENUINE: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    verify(include_bytes!("../../crates/tamis-audit/tests/audit/samples/sealed.jsonl"), None).0
});

/// The output, and whether the stream was intact.
fn verify(stream: &[u8], query: Option<&str>) -> (Vec<Vec<u8>>, bool) {
    let (mut settings, mut output) = (Settings::default(), Vec::new());
    settings.query = query.map(String::from);
    let mut verifier = Verifier::new(&PLAN, &settings).unwrap();
    let mut take = |event: Event<'_>| {
        if let Event::Output(line) = event {
            output.push(line.to_vec());
        }
    };
    let read =
        stream.split(|&byte| byte == b'\n').try_for_each(|line| verifier.receive(line, NOW, &mut take));
    let is_intact = read.is_ok() && verifier.finish(&mut take).is_ok_and(|summary| summary.is_intact());
    (output, is_intact)
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    assert!(verify(data, None).0.iter().all(|line| GENUINE.contains(line)));
    verify(data, PLAN.queries().next());

    let (mut sealer, mut sealed) = (Sealer::new(&PLAN, NOW), Vec::new());
    let mut lines = data.split(|&byte| byte == b'\n').take(4);
    if lines.all(|line| sealer.seal(line, NOW, &mut sealed).is_ok()) && sealer.close(NOW, &mut sealed).is_ok()
    {
        assert!(verify(&sealed, None).1);
    }
});
