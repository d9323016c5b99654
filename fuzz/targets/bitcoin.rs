//! Bitcoin's blocks, pools, filters, proofs and messages.
#![no_main]

use tamis_chain::btc::bitcoin::hashes::Hash;
use tamis_chain::btc::bitcoin::{BlockHash, Script};
use tamis_chain::btc::filter::BlockFilter;
use tamis_chain::btc::relay::{self, CompactBlock};
use tamis_chain::btc::retrieval::Directory;
use tamis_chain::btc::spv::{MerkleBlock, Update, WalletFilter};
use tamis_chain::btc::{read, verify};
use tamis_chain::ledger::Heights;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    for block in read::Blocks::new(data).map_while(Result::ok) {
        verify::block(&block);
        _ = Heights::default().push(&block);
        _ = Heights::starting_at(1).push(&block);
        let mut wallet = WalletFilter::new(1, 0.5, 0, Update::PubkeyOnly).unwrap();
        wallet.insert(b"item");
        _ = MerkleBlock::new(&block, &wallet.match_block(&block)).map(|proof| proof.verify());
        _ = relay::compact(&block, &block.txdata[..block.txdata.len() / 2], 0);
    }
    _ = (read::pool(data), read::message(data));
    _ = BlockFilter::from_bytes(data, BlockHash::all_zeros()).map(|filter| filter.contains(Script::new()));
    _ = WalletFilter::from_bytes(data).map(|filter| (filter.contains(b"item"), filter.false_positive_rate()));
    _ = MerkleBlock::from_bytes(data).map(|proof| proof.verify());
    _ = CompactBlock::from_bytes(data).map(|block| block.fill(&[]).complete(Vec::new()));
    _ = Directory::from_bytes(data)
        .map(|directory| (directory.find(b"item"), directory.request(0, fuzz::SEED)));
});
