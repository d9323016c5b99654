//! The size and the rate on labelled URLs.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use flate2::read::GzDecoder;
use tamis_learn::{Choice, Goal, ModelKind};

use crate::support::{builder, corpus, flagged};

#[test]
fn real_lists_take_under_six_bits_an_item() {
    let Some(folder) = std::env::var_os("TAMIS_TEST_DATA") else {
        // Written directly, because the harness hides `eprintln!` of a test that passes.
        return writeln!(std::io::stderr(), "skipped: TAMIS_TEST_DATA is unset, so urls/ is not tested")
            .unwrap();
    };
    for set in ["ebbu2017", "phishcrawl"] {
        let file = File::open(Path::new(&folder).join(format!("urls/{set}.csv.gz"))).unwrap();
        let (mut listed, mut benign) = (Vec::new(), Vec::new());
        for row in csv::Reader::from_reader(GzDecoder::new(file)).records().map(Result::unwrap) {
            if &row[1] == "benign" { &mut benign } else { &mut listed }.push(row[0].to_owned());
        }
        let builder = builder(Goal::Rate(0.001)).with_model(Choice::Kind(ModelKind::Logistic));
        let (filter, report) = builder.build(&corpus(&listed, &benign, &[]), |_| {}).unwrap();
        assert_eq!(flagged(&filter, &listed), listed.len());
        assert!(report.bytes as f64 * 8.0 <= 5.8 * listed.len() as f64, "{set}: {report:?}");
        assert!(report.held_out.unwrap().rate <= 0.002, "{set}: {report:?}");
    }
}
