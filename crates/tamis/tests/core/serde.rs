use std::fmt::Debug;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tamis::filter::foreign::Parquet;
use tamis::filter::{Bloom, Fuse};
use tamis::prelude::*;
use tamis::sketch::HyperLogLog;

fn round_trips<T: Serialize + DeserializeOwned>(structure: &T) -> [T; 2] {
    [
        serde_json::from_str(&serde_json::to_string(structure).unwrap()).unwrap(),
        postcard::from_bytes(&postcard::to_allocvec(structure).unwrap()).unwrap(),
    ]
}

/// Why JSON refuses `bytes`, which the binary format must refuse too.
fn refusal<T: DeserializeOwned + Debug>(bytes: &[u8]) -> String {
    assert!(postcard::from_bytes::<T>(&postcard::to_allocvec(bytes).unwrap()).is_err());
    serde_json::from_value::<T>(bytes.into()).unwrap_err().to_string()
}

#[test]
fn structures_come_back_as_they_were() {
    let both = (Bloom::from_iter(0..10_000), HyperLogLog::from_iter(0..100));
    for (filter, sketch) in round_trips(&both) {
        assert!(filter.to_bytes() == both.0.to_bytes() && sketch.to_bytes() == both.1.to_bytes());
    }
    let mut foreign = Parquet::new(100, 0.01).unwrap();
    foreign.extend(["a"]);
    assert!(round_trips(&foreign).iter().all(|filter| filter.contains(b"a")));
}

#[test]
fn any_stored_type_is_the_bytes_of_its_file() {
    let filter = Fuse::from_iter(["a"]);
    let json = tamis::serde::serialize(&filter, serde_json::value::Serializer).unwrap();
    assert_eq!(json, serde_json::json!(filter.to_bytes()));
    assert!(tamis::serde::deserialize::<Fuse, _>(json).unwrap().contains("a"));
}

#[test]
fn what_the_loader_refuses_is_refused() {
    let bytes = Bloom::from_iter(["a"]).to_bytes();
    assert_eq!(refusal::<Fuse>(&bytes), Fuse::from_bytes(&bytes).unwrap_err().to_string());
    for at in 0..bytes.len() {
        let mut altered = bytes.clone();
        altered[at] ^= 1;
        for bad in [&altered[..], &bytes[..at]] {
            assert_eq!(refusal::<Bloom>(bad), Bloom::from_bytes(bad).unwrap_err().to_string());
        }
    }
    assert!(postcard::from_bytes::<Bloom>(&postcard::to_allocvec(&(u64::MAX >> 1)).unwrap()).is_err());
}
