//! What it costs to fetch one transaction privately, beside fetching the block.

use anyhow::{Result, ensure};
use tamis::Seed;
use tamis_chain::btc::bitcoin::Block;
use tamis_chain::btc::retrieval::Server;

use crate::report;

pub(super) fn run(blocks: &[(u32, Block)]) -> Result<()> {
    let mut rows = Vec::new();
    for (height, block) in blocks {
        let server = Server::new(block)?;
        let request = server.directory().request(1, Seed::random())?;
        let queries = request.queries();
        let answers = [server.answer(queries[0])?, server.answer(queries[1])?];
        let fetched = request.finish([&answers[0], &answers[1]])?;
        ensure!(fetched.compute_txid() == block.txdata[1].compute_txid(), "another transaction was fetched");
        let exchanged = queries.concat().len() + answers.concat().len();
        let sizes = [*height as usize, block.total_size(), server.directory().to_bytes().len(), exchanged];
        rows.push(sizes.map(|size| size.to_string()));
    }
    report::table(
        "Private retrieval, in bytes",
        &["block", "full block", "directory", "each transaction"],
        rows,
    );
    Ok(())
}
