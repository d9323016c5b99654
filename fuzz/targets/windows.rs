//! An engine's rows for a windowed query. If they pass as intact, they count every record once.
#![no_main]

use std::sync::LazyLock;
use std::time::SystemTime;

use tamis_audit::{Event, Plan, PlanBuilder, Sealer, Settings, Verifier};

const NOW: SystemTime = SystemTime::UNIX_EPOCH;
const QUERY: &str = "SELECT FLOOR(ts / 10) AS w, COUNT(*) AS n, SUM(amount) AS total, MAX(sealed) AS sealed FROM s GROUP BY w";
const RECORDS: [&[u8]; 3] =
    [br#"{"ts":1,"amount":5}"#, br#"{"ts":2,"amount":7}"#, br#"{"ts":11,"amount":3}"#];

/// The plan, and the opaque field of each line that it sealed.
static SEALED: LazyLock<(Plan, Vec<String>)> = LazyLock::new(|| {
    let mut builder = PlanBuilder::new(&["ts", "amount"]).unwrap().with_share(0.0).unwrap();
    builder.add_query(QUERY);
    RECORDS.iter().for_each(|record| builder.add_sample(record).unwrap());
    let plan = builder.build().unwrap();
    let (mut sealer, mut lines) = (Sealer::new(&plan, NOW), Vec::new());
    RECORDS.iter().for_each(|record| sealer.seal(record, NOW, &mut lines).unwrap());
    sealer.close(NOW, &mut lines).unwrap();
    let rows = serde_json::Deserializer::from_slice(&lines).into_iter::<serde_json::Value>();
    let fields = rows.map(|row| row.unwrap()["sealed"].as_str().unwrap().into()).collect();
    (plan, fields)
});

// `@0` to `@3` stand for the opaque fields, which no fuzzer could guess.
libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (plan, fields) = &*SEALED;
    let spell = |text: String, (number, field): (usize, &String)| text.replace(&format!("@{number}"), field);
    let rows = fields.iter().enumerate().fold(String::from_utf8_lossy(data).into(), spell);
    let mut settings = Settings::default();
    settings.query = Some(QUERY.into());
    let (mut verifier, mut counts) = (Verifier::new(plan, &settings).unwrap(), Vec::new());
    let mut take = |event: Event<'_>| {
        if let Event::Output(line) = event {
            counts.push(serde_json::from_slice::<serde_json::Value>(line).map(|row| row["n"].as_f64()));
        }
    };
    let read = rows.lines().try_for_each(|line| verifier.receive(line.as_bytes(), NOW, &mut take));
    if read.is_ok() && verifier.finish(&mut take).is_ok_and(|summary| summary.is_intact()) {
        assert_eq!(counts.into_iter().flatten().flatten().sum::<f64>(), RECORDS.len() as f64);
    }
});
