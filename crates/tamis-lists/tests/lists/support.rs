#[path = "../../../tamis/tests/shared/real_data.rs"]
mod real_data;

pub(crate) use real_data::real_data;

use std::io::Read;

use tamis::Seed;
use tamis_lists::{Builder, List, Matcher, Report};

pub(crate) const SEED: Seed = Seed::from_bytes(*b"seed for a test.");

/// The bytes that the scanner sifts at a time.
pub(crate) const WINDOW: usize = 16 << 10;

pub(crate) fn compile(text: impl AsRef<[u8]>) -> (Report, List) {
    let mut builder = Builder::with_seed(SEED);
    let report = builder.read("list", text.as_ref()).unwrap();
    (report, builder.build().unwrap())
}

pub(crate) fn matcher(text: impl AsRef<[u8]>) -> Matcher {
    let mut matcher = Matcher::new();
    matcher.add(compile(text).1);
    matcher
}

/// Asserts that `text` reads as `format`, with exactly these entries, in canonical form.
#[track_caller]
pub(crate) fn assert_reads(text: &str, format: &str, entries: &[&str]) -> Report {
    let (report, list) = compile(text);
    assert_eq!(report.source.format, format, "{report:?}");
    assert_eq!(list.indicators().total(), entries.len() as u64, "{report:?}");
    let mut matcher = Matcher::new();
    matcher.add(list);
    for entry in entries {
        let is_top_level = entry.bytes().all(|byte| byte.is_ascii_lowercase()) && entry.len() < 8;
        let probe = if is_top_level { format!("x.{entry}") } else { entry.to_string() };
        assert!(
            matcher.check(probe.as_bytes()).iter().any(|hit| hit.indicator == *entry),
            "{entry} is not listed: {report:?}"
        );
    }
    report
}

pub(crate) fn read_real(path: &str) -> Option<Vec<u8>> {
    let stored = std::fs::read(real_data(path)?).unwrap();
    let mut inflated = Vec::new();
    Some(
        flate2::read::GzDecoder::new(&stored[..])
            .read_to_end(&mut inflated)
            .map_or(stored.clone(), |_| inflated),
    )
}
