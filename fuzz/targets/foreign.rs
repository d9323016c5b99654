//! Other programs' filters.
#![no_main]

use tamis::filter::foreign::{Dcso, Parquet};

libfuzzer_sys::fuzz_target!(init: fuzz::limit_tables(), |data: &[u8]| {
    if let Ok(mut filter) = Dcso::from_bytes(data) {
        filter.insert(b"item");
        assert!(Dcso::from_bytes(&filter.to_bytes()).unwrap().contains(b"item"));
    }
    if let Ok(mut filter) = Parquet::from_bytes(data) {
        filter.insert(b"item");
        assert!(Parquet::from_bytes(&filter.to_bytes()).unwrap().contains(b"item"));
    }
});
