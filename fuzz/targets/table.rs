//! A table of transactions, through the detector of anomalies.
#![no_main]

use tamis_chain::anomalies::Detector;
use tamis_chain::ledger::{Sorter, Table};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Ok(table) = Table::new(data) else { return };
    let (mut sorter, mut detector) = (Sorter::default(), Detector::new(1, 3.0, 10).unwrap());
    table.with_times().map_while(Result::ok).for_each(|row| sorter.push(row));
    while let Some(block) = sorter.pop() {
        detector.push(&block).unwrap();
    }
    detector.finish();
});
