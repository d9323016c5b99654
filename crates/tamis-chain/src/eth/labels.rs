//! What a node's JSON says beside the fields that are hashed. A reader believes these too, so each
//! is checked against what the hashed fields imply.

use alloy_primitives::{B256, U256};
use serde::Deserialize;
use serde_json::Value;

use crate::{Error, Result};

/// Hashes, addresses and quantities, all as words.
#[derive(Clone, Debug, Default)]
pub(super) struct Labels(Vec<(&'static str, U256)>);

impl Labels {
    /// Those of `names` that `object` has.
    pub(super) fn of(object: &Value, names: &[&'static str]) -> Result<Self> {
        let label = |&name| match &object[name] {
            Value::Null => None,
            value => Some(match U256::deserialize(value) {
                Ok(word) => Ok((name, word)),
                Err(_) => Err(Error::malformed(format!("`{name}` is not a number, an address or a hash"))),
            }),
        };
        names.iter().filter_map(label).collect::<Result<_>>().map(Self)
    }

    pub(super) fn get(&self, name: &str) -> Option<U256> {
        self.0.iter().find(|label| label.0 == name).map(|label| label.1)
    }

    pub(super) fn hash(&self, name: &str) -> Option<B256> {
        self.get(name).map(B256::from)
    }

    pub(super) fn number(&self, name: &str) -> Option<u64> {
        self.get(name).map(|word| word.saturating_to())
    }
}

/// What a label can be compared with.
pub(super) trait Word {
    fn word(self) -> U256;
}

macro_rules! words {
    ($($source:ty),+ => |$this:ident| $word:expr) => {$(
        impl Word for $source {
            fn word(self) -> U256 {
                let $this = self;
                $word
            }
        }
    )+};
}

words!(u8, u64, u128, usize => |number| U256::from(number));
words!(B256, alloy_primitives::Address => |bytes| U256::from_be_slice(bytes.as_slice()));
