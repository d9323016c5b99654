//! How often a search reads a real block in vain, by its bloom and by our filter of equal size.

use std::collections::HashSet;
use std::fs::File;

use anyhow::Result;
use flate2::read::GzDecoder;
use rand::prelude::*;
use tamis_chain::eth::{Document, Documents, LogFilter, LogQuery, Receipts};

use crate::{measure, report};

const SEARCHES: usize = 100_000;

fn real_receipts() -> Result<Vec<(u64, Receipts)>> {
    let mut found = Vec::new();
    for folder in ["ethereum/rlp", "ethereum/rpc"] {
        for file in measure::real_data(folder)?.read_dir()? {
            for document in Documents::new(GzDecoder::new(File::open(file?.path())?)) {
                found.extend(match document? {
                    Document::Block(block) => {
                        block.receipts().map(|receipts| (block.number(), receipts.clone()))
                    }
                    Document::Receipts(receipts) => receipts.block_number().map(|number| (number, receipts)),
                    _ => None,
                });
            }
        }
    }
    found.sort_by_key(|&(number, _)| number);
    Ok(found)
}

pub(super) fn run() -> Result<()> {
    let mut random = StdRng::seed_from_u64(1);
    let mut rows = Vec::new();
    for (number, receipts) in real_receipts()? {
        let items =
            receipts.logs().flat_map(|log| log.topics.into_iter().map(Vec::from).chain([log.address.into()]));
        let (items, bloom, filter) =
            (items.collect::<HashSet<_>>(), receipts.logs_bloom(), LogFilter::new(&receipts));
        let mut in_vain = [0; 2];
        for _ in 0..SEARCHES {
            let mut query = LogQuery::default();
            query.add_address(random.random());
            in_vain[0] += usize::from(query.passes_bloom(&bloom));
            in_vain[1] += usize::from(query.passes_filter(&filter));
        }
        let [by_bloom, by_ours] =
            in_vain.map(|count| format!("{:.3}%", 100.0 * count as f64 / SEARCHES as f64));
        rows.push([number.to_string(), items.len().to_string(), by_bloom, by_ours]);
    }
    let title = format!("Blocks read in vain, of {SEARCHES} searches for a random address");
    report::table(&title, &["block", "addresses and topics", "its bloom", "ours"], rows);
    Ok(())
}
