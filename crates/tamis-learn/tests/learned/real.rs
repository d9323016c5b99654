//! The size and the rate on labelled URLs.

#[path = "../../../tamis/tests/shared/real_data.rs"]
mod real_data;

use std::fs::File;

use flate2::read::GzDecoder;
use tamis_learn::{Choice, Goal, ModelKind};

use crate::support::{builder, corpus, flagged};

#[test]
fn real_lists_take_under_six_bits_an_item() {
    let Some(folder) = real_data::real_data("urls") else { return };
    for set in ["ebbu2017", "phishcrawl"] {
        let file = File::open(folder.join(format!("{set}.csv.gz"))).unwrap();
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
