//! Structures as fields of a caller's own data, behind the cargo feature `serde`.
//!
//! A structure is serialized as the bytes of its [file](mod@crate::file), and is checked as a file is when it
//! comes back. JSON shows bytes as an array of numbers, so a binary format is several times smaller.
//!
//! **The bytes hold the structure's secret seed.** Whoever reads them can craft false positives, and items that
//! upset counts. Keep them as private as the file would be.
//!
//! This crate's structures have `Serialize` and `Deserialize`. For any other [`Stored`] type, such as a compiled
//! list, put `#[serde(with = "tamis::serde")]` on the field.
//!
//! ```
//! use tamis::filter::Bloom;
//! use tamis::prelude::*;
//!
//! let json = serde_json::to_string(&Bloom::from_iter(["bad.example"]))?;
//! assert!(serde_json::from_str::<Bloom>(&json)?.contains("bad.example"));
//! # Ok::<(), serde_json::Error>(())
//! ```

use std::fmt;

use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::file::Stored;
use crate::filter::{self, foreign, variants};
use crate::sketch::{self, Window};
#[cfg(feature = "sync")]
use crate::sync;

/// Writes `structure` as the bytes of its file, which hold its secret seed.
pub fn serialize<T: Stored, S: Serializer>(structure: &T, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(&structure.to_bytes())
}

/// Reads what [`serialize`] wrote, and refuses what [`Stored::from_bytes`] does.
pub fn deserialize<'de, T: Stored, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    deserializer.deserialize_byte_buf(Loader(T::from_bytes))
}

struct Loader<T>(fn(&[u8]) -> crate::Result<T>);

impl<'de, T> Visitor<'de> for Loader<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the bytes of a filter's or a sketch's file")
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<T, E> {
        self.0(bytes).map_err(E::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<T, A::Error> {
        // The length that the input announces is not believed.
        let mut bytes = Vec::new();
        while let Some(byte) = sequence.next_element()? {
            bytes.push(byte);
        }
        self.visit_bytes(&bytes)
    }
}

macro_rules! as_file {
    ($module:ident: $($name:ident),+) => {$( as_file!([] $module::$name); )+};
    ([$($parameter:tt)*] $structure:ty) => {
        impl<$($parameter)*> Serialize for $structure {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_bytes(&self.to_bytes())
            }
        }

        impl<'de, $($parameter)*> Deserialize<'de> for $structure {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_byte_buf(Loader(Self::from_bytes))
            }
        }
    };
}

as_file!(filter: Bloom, Counting, Cuckoo, Elastic, Fuse, Growing, Ribbon, Scalable, SharedBloom);
as_file!(foreign: Dcso, Parquet);
as_file!(variants: Adaptive, Attenuated, Bloomier, Compressed, DLeft, Decaying, Deletable, DistanceSensitive);
as_file!(variants: Dynamic, Generalized, Hierarchical, Incremental, Paged, Retouched, SpaceCode, Spectral);
as_file!(variants: Split, Stable, Weighted, Zone);
as_file!(sketch: CountMin, CountSketch, Elastic, HyperLogLog, MinHash, MinHashIndex, Partners, SpaceSaving);
as_file!(sketch: TDigest, Tally, TopK, UnivMon);
as_file!([T: Stored] Window<T>);
#[cfg(feature = "sync")]
as_file!(sync: CountingDifference, Iblt, MerkleProof, MerkleTree);
