use alloy_consensus::Transaction as _;
use alloy_trie::root::ordered_trie_root_encoded;

use super::Block;
use super::block::{Transaction, signer};
use crate::ledger::{self, Address};
use crate::{Error, Result};

impl Block {
    /// Who paid whom, if the block's hash and its transactions agree with its header. A sender is
    /// the `from` of JSON, or else is recovered from the signature.
    #[doc(hidden)]
    pub fn payments(&self) -> Result<ledger::Block> {
        let whole = self.whole_transactions()?;
        let root =
            ordered_trie_root_encoded(&Vec::from_iter(whole.iter().map(|transaction| &transaction.encoded)));
        if root != self.header.transactions_root || self.stated_hash().is_some_and(|hash| hash != self.hash())
        {
            return Err(Error::malformed(format!("block {} does not agree with its header", self.number())));
        }
        let payment = |transaction: &Transaction| {
            let envelope = transaction.decode()?;
            let stated = transaction.labels.hash("from").map(alloy_primitives::Address::from_word);
            let [sender, receiver] = [stated.or_else(|| signer(&envelope)), envelope.to()]
                .map(|address| address.map(|address| Address::ethereum(address.into())));
            let value =
                envelope.value().try_into().map_err(|_| Error::malformed("a value is over 128 bits"))?;
            Ok(ledger::Transaction {
                tag: ledger::tag_of(&transaction.hash()),
                time: ledger::milliseconds(self.header.timestamp),
                ..ledger::Transaction::new(sender, receiver, value)
            })
        };
        let transactions: Result<_> = whole.iter().map(payment).collect();
        Ok(ledger::Block {
            number: self.number(),
            hashes: Some((self.hash(), self.parent_hash())),
            transactions: transactions.map_err(|error| error.at(format_args!("block {}", self.number())))?,
        })
    }
}
