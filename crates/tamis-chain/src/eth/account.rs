//! Proofs of an account and of its storage (EIP-1186).

use alloy_primitives::{Address, B256, Bytes, KECCAK256_EMPTY, U64, U256, keccak256};
use alloy_trie::{EMPTY_ROOT_HASH, TrieAccount};
use serde::Deserialize;

use super::{Hash, trie};
use crate::error::valid;
use crate::{Error, Result};

/// A node's answer to `eth_getProof`.
#[derive(Clone)]
pub struct AccountProof {
    pub(super) answer: Answer,
    pub(super) state_root: Option<B256>,
}

tamis::brief_debug!(AccountProof);

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Answer {
    address: Address,
    account_proof: Vec<Bytes>,
    nonce: U64,
    balance: U256,
    storage_hash: B256,
    code_hash: B256,
    storage_proof: Option<Vec<SlotProof>>,
}

#[derive(Clone, Debug, Deserialize)]
struct SlotProof {
    /// Nodes repeat the key as it was asked for, with or without its leading zeros.
    key: U256,
    value: U256,
    proof: Vec<Bytes>,
}

/// What a valid proof shows. An account that does not exist has the fields of an empty one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Account {
    /// Whether the state holds the account.
    pub exists: bool,
    /// The transactions that it has sent, or the contracts that it has made.
    pub nonce: u64,
    /// In wei, most significant byte first.
    pub balance: [u8; 32],
    /// The root of its storage.
    pub storage_root: Hash,
    /// The hash of its code.
    pub code_hash: Hash,
    /// The slots that were asked for.
    pub storage: Vec<Slot>,
}

/// One word of an account's storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Slot {
    /// Its position.
    pub key: Hash,
    /// Its contents. A slot of zeros is absent from the trie.
    pub value: Hash,
}

impl AccountProof {
    /// The account that it is about.
    pub fn address(&self) -> [u8; 20] {
        self.answer.address.into()
    }

    /// The root that was saved with it, if one was. A node's answer has none.
    #[doc(hidden)]
    pub fn stated_root(&self) -> Option<Hash> {
        self.state_root.map(|root| root.0)
    }

    /// The account under `state_root`.
    ///
    /// # Errors
    /// [`Error::Invalid`] unless the nodes prove every value that the answer states.
    pub fn verify(&self, state_root: &Hash) -> Result<Account> {
        let answer = &self.answer;
        let found = trie::look_up(state_root.into(), &keccak256(answer.address)[..], &answer.account_proof)?;
        let exists = found.is_some();
        let account: TrieAccount = found
            .map_or(Ok(TrieAccount::default()), alloy_rlp::decode_exact)
            .map_err(|_| Error::Invalid("the proof leads to something that is not an account"))?;
        // Some nodes give zeros for the hashes of an absent account.
        let or_empty = |hash: B256, empty| if !exists && hash.is_zero() { empty } else { hash };
        valid(answer.nonce.to::<u64>() == account.nonce, "the nonce is not the one proved")?;
        valid(answer.balance == account.balance, "the balance is not the one proved")?;
        let storage_root = or_empty(answer.storage_hash, EMPTY_ROOT_HASH);
        valid(storage_root == account.storage_root, "the storage hash is not the one proved")?;
        let code_hash = or_empty(answer.code_hash, KECCAK256_EMPTY);
        valid(code_hash == account.code_hash, "the code hash is not the one proved")?;

        let slot = |slot: &SlotProof| {
            let key = slot.key.to_be_bytes();
            let found = trie::look_up(storage_root, &keccak256(key)[..], &slot.proof)?;
            let stated = (!slot.value.is_zero()).then(|| alloy_rlp::encode(slot.value));
            valid(found == stated, "a slot's value is not the one proved")?;
            Ok(Slot { key, value: slot.value.to_be_bytes() })
        };
        Ok(Account {
            exists,
            nonce: account.nonce,
            balance: account.balance.to_be_bytes(),
            storage_root: storage_root.0,
            code_hash: code_hash.0,
            storage: answer.storage_proof.iter().flatten().map(slot).collect::<Result<_>>()?,
        })
    }
}
