//! The chain's index. Its hashes leave out where each part lies, so those numbers may be anything.
#![no_main]

use tamis_chain::index::Index;

libfuzzer_sys::fuzz_target!(init: fuzz::limit_tables(), |data: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, data).unwrap();
    let Ok(index) = Index::open(&file) else { return };
    _ = (index.head(), index.range(), index.settings(), index.query(3..=u64::MAX, 3));
    _ = index.blocks_that_hold(&"alice".parse().unwrap(), 0..=u64::MAX);
});
