//! Ethereum's blocks, receipts and proofs.
#![no_main]

use tamis_chain::eth::{Document, Documents, InclusionProof, LogFilter};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut latest = None;
    for document in Documents::new(data).map_while(Result::ok) {
        match document {
            Document::Block(block) => {
                _ = (block.verify(block.receipts()), block.payments());
                if let Ok(proof) = InclusionProof::of_transaction(&block, 0) {
                    proof.verify(&block.hash()).unwrap();
                }
                latest = Some(block);
            }
            Document::Receipts(receipts) => {
                let filter = LogFilter::new(&receipts);
                assert!(receipts.logs().all(|log| filter.contains(&log.address)));
                _ = latest.as_ref().map(|block| block.verify(Some(&receipts)));
            }
            Document::AccountProof(proof) => {
                _ = proof.verify(&latest.as_ref().map(|block| block.state_root()).unwrap_or_default());
            }
            Document::InclusionProof(proof) => _ = proof.verify(&proof.block_hash()),
            _ => {}
        }
    }
    _ = data.first_chunk().map(|&bytes| LogFilter::from_bytes(bytes).contains(b"item"));
});
