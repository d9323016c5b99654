use std::fmt;
use std::str::FromStr;

use alloy_primitives::hex;
use bitcoin::address::NetworkUnchecked;
use bitcoin::{Network, Script, ScriptBuf};
use serde::{Deserialize, Serialize};
use tamis_input::to_text;

use crate::error::well_formed;
use crate::{Error, Result};

// Stored indexes depend on these.
const ETHEREUM: u8 = 0;
const BITCOIN: u8 = 1;
const TEXT: u8 = 2;

/// With its first byte, the most that a sketch always keeps whole.
const LONGEST_TEXT: usize = 127;

/// An account, however it was spelt.
///
/// An Ethereum address is its 20 bytes, in any letter case. A Bitcoin address is the script that it
/// stands for, on any network. Any other text of up to 127 bytes is a name, and is kept as it is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Address(Box<[u8]>);

impl Address {
    fn tagged(tag: u8, bytes: &[u8]) -> Self {
        Self([&[tag], bytes].concat().into())
    }

    /// The Ethereum account with these bytes.
    pub fn ethereum(bytes: [u8; 20]) -> Self {
        Self::tagged(ETHEREUM, &bytes)
    }

    /// The address that is spelt so. A name that is not UTF-8 keeps its bytes, and so stays apart from others.
    #[doc(hidden)]
    pub fn from_spelling(bytes: &[u8]) -> Result<Self> {
        str::from_utf8(bytes).map_or_else(|_| Self::named(bytes.trim_ascii()), str::parse)
    }

    fn named(name: &[u8]) -> Result<Self> {
        well_formed((1..=LONGEST_TEXT).contains(&name.len()), "an address has 1 to 127 bytes")?;
        Ok(Self::tagged(TEXT, name))
    }

    /// The address that a Bitcoin output pays, if it pays one. A bare key counts as its hash.
    pub(crate) fn of_script(script: &Script) -> Option<Self> {
        match script.p2pk_public_key() {
            Some(key) => Self::of_script(&ScriptBuf::new_p2pkh(&key.pubkey_hash())),
            None => (script.is_p2pkh() || script.is_p2sh() || script.is_witness_program())
                .then(|| Self::tagged(BITCOIN, script.as_bytes())),
        }
    }

    /// The address of an item that a sketch has kept.
    pub(crate) fn from_item(item: &[u8]) -> Self {
        Self(item.into())
    }

    pub(crate) fn as_item(&self) -> &[u8] {
        &self.0
    }

    /// As `to_string`, but a Bitcoin address is spelt for the test networks.
    #[doc(hidden)]
    pub fn to_testnet_string(&self) -> String {
        self.spelt_for(Network::Testnet)
    }

    fn spelt_for(&self, network: Network) -> String {
        match &*self.0 {
            [TEXT, text @ ..] => to_text(text).into_owned(),
            [BITCOIN, script @ ..] => bitcoin::Address::from_script(Script::from_bytes(script), network)
                .map_or_else(|_| hex::encode(script), |address| address.to_string()),
            bytes => hex::encode_prefixed(bytes.get(1..).unwrap_or_default()),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.spelt_for(Network::Bitcoin))
    }
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        // PostgreSQL writes bytes after `\x`.
        if let Ok(bytes) = hex::decode_to_array(text.strip_prefix("\\x").unwrap_or(text)) {
            return Ok(Self::ethereum(bytes));
        }
        let digits =
            text.strip_prefix("0x").filter(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let is_mistyped = digits.is_some_and(|digits| matches!(digits.len(), 37..=43));
        well_formed(!is_mistyped, "an Ethereum address has 40 hex digits")?;
        let parsed = text.parse::<bitcoin::Address<NetworkUnchecked>>();
        let paid = parsed.ok().and_then(|address| Self::of_script(&address.assume_checked().script_pubkey()));
        paid.map_or_else(|| Self::named(text.as_bytes()), Ok)
    }
}
