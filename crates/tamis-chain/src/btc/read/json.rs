//! The bytes in a node's JSON: a string of hex, a block or transaction spelt out, a list of these, or
//! the JSON-RPC envelope of any of them.

use std::fmt;
use std::io::BufRead;

use bitcoin::block::{Header, Version};
use bitcoin::consensus::serialize;
use bitcoin::hashes::Hash;
use bitcoin::hex::FromHex;
use bitcoin::{BlockHash, CompactTarget, VarInt};
use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};

use super::source::Place;
use crate::error::Result;
use crate::json_values::{JsonValues, Step};

/// Several times the fullest description of the largest block.
const MOST_MEBIBYTES: u64 = 256;
const ONLY_IDS: &str = "it has ids or a header without the transactions; \
    use `getblock HASH 0`, `getrawtransaction` or `getblocktemplate`";

pub(super) struct JsonText {
    count: u64,
    values: JsonValues,
}

impl JsonText {
    pub(super) fn new() -> Self {
        Self { count: 0, values: JsonValues::of_at_most(MOST_MEBIBYTES) }
    }

    /// Adds the bytes of one value, and none only at the end of the text.
    pub(super) fn next(&mut self, reader: &mut impl BufRead, bytes: &mut Vec<u8>) -> Result<Place> {
        let before = bytes.len();
        while bytes.len() == before {
            match self.values.next::<Encoded>(reader)? {
                Step::Value(mut value) => {
                    self.count += 1;
                    bytes.append(&mut value.bytes);
                }
                Step::EndOfList => {}
                Step::EndOfText => break,
            }
        }
        Ok(Place::Value(self.count))
    }
}

/// The encodings that a value holds, end to end.
struct Encoded {
    bytes: Vec<u8>,
    count: u64,
}

#[derive(Deserialize)]
struct Object {
    result: Option<Encoded>,
    error: Option<Refusal>,
    #[serde(alias = "data", alias = "filter", alias = "merkleblock")]
    hex: Option<Encoded>,
    #[serde(alias = "transactions")]
    tx: Option<Encoded>,
    version: Option<i64>,
    previousblockhash: Option<String>,
    merkleroot: Option<String>,
    time: Option<u32>,
    bits: Option<String>,
    nonce: Option<u32>,
}

#[derive(Deserialize)]
struct Refusal {
    message: String,
}

impl Object {
    fn header(&self) -> Option<Header> {
        let previous =
            self.previousblockhash.as_ref().map_or(Ok(BlockHash::all_zeros()), |hash| hash.parse());
        Some(Header {
            version: Version::from_consensus(self.version? as i32),
            prev_blockhash: previous.ok()?,
            merkle_root: self.merkleroot.as_ref()?.parse().ok()?,
            time: self.time?,
            bits: CompactTarget::from_unprefixed_hex(self.bits.as_ref()?).ok()?,
            nonce: self.nonce?,
        })
    }

    fn encoded(self) -> Result<Encoded, String> {
        if let Some(Refusal { message }) = self.error {
            return Err(format!("the node answered with the error {message:?}"));
        }
        let header = self.merkleroot.is_some().then(|| self.header());
        match (self.result.or(self.hex), self.tx, header) {
            (Some(encoded), ..) | (None, Some(encoded), None) => Ok(encoded),
            (None, Some(transactions), Some(header)) => {
                let header = header.ok_or("a field of the block's header is missing or wrong")?;
                let parts = [serialize(&header), serialize(&VarInt(transactions.count)), transactions.bytes];
                Ok(Encoded { bytes: parts.concat(), count: 1 })
            }
            (None, None, _) => Err(ONLY_IDS.into()),
        }
    }
}

impl<'de> Deserialize<'de> for Encoded {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(EncodedVisitor)
    }
}

struct EncodedVisitor;

impl<'de> Visitor<'de> for EncodedVisitor {
    type Value = Encoded;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string of hex, a block or a transaction")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Encoded, E> {
        let bytes = Vec::from_hex(text.trim().trim_start_matches("0x"));
        Ok(Encoded { bytes: bytes.map_err(|_| E::custom("a string is not hex"))?, count: 1 })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Encoded, A::Error> {
        let mut all = Encoded { bytes: Vec::new(), count: 0 };
        while let Some(Encoded { bytes, count }) = list.next_element()? {
            if bytes.len() == BlockHash::LEN {
                return Err(de::Error::custom(ONLY_IDS));
            }
            all.bytes.extend(bytes);
            all.count += count;
        }
        Ok(all)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Encoded, A::Error> {
        Object::deserialize(MapAccessDeserializer::new(map))?.encoded().map_err(de::Error::custom)
    }
}
