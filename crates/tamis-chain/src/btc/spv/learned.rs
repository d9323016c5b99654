use std::collections::BTreeSet;

use bitcoin::consensus::serialize;
use bitcoin::{Block, OutPoint, Script, Transaction};
use tamis::Seed;
use tamis::file::{Reader, Stored, Writer};

use crate::interests::{Gain, Interests};
use crate::ledger::{Address, spent_script};
use crate::{Error, Result};

/// A wallet's [`Interests`], in place of BIP37's filter. Only a node that runs this library reads it.
///
/// It matches what pays the wallet's addresses, and what spends from them. An input may not show its
/// address, so the node notes each output that matched. Unlike BIP37's updates, that
/// does not raise the rate.
#[derive(Clone)]
pub struct LearnedWallet {
    interests: Interests,
    outputs: BTreeSet<[u8; 36]>,
}

tamis::brief_debug!(LearnedWallet);

impl LearnedWallet {
    /// The smallest filter of the addresses with these `scripts` that passes a share `rate` of others.
    /// `traffic` is the scripts of some thousands of recent outputs.
    pub fn learn<'a>(
        scripts: impl IntoIterator<Item = &'a Script>,
        traffic: impl IntoIterator<Item = &'a Script>,
        rate: f64,
        seed: Seed,
    ) -> Result<(Self, Gain)> {
        let no_address = || Error::InvalidSetting("a learned filter holds only addresses".into());
        let wanted =
            scripts.into_iter().map(Address::of_script).collect::<Option<Vec<_>>>().ok_or_else(no_address)?;
        let traffic = Vec::from_iter(traffic.into_iter().filter_map(Address::of_script));
        let (interests, gain) = Interests::learn_with_seed(&wanted, &traffic, rate, seed).map_err(|error| match error {
            Error::Learn(tamis_learn::Error::TooFewBenign { items, least_items, .. }) => Error::InvalidSetting(format!(
                "the blocks pay {items} other addresses, and {least_items} are needed to learn from; give more blocks"
            )),
            error => error,
        })?;
        Ok((Self { interests, outputs: BTreeSet::new() }, gain))
    }

    /// Also matches whatever spends `outpoint`.
    pub fn watch(&mut self, outpoint: OutPoint) {
        self.outputs.insert(bytes_of(outpoint));
    }

    /// The positions of the transactions that a node would send. Outputs are noted as it goes.
    pub fn match_block(&mut self, block: &Block) -> Vec<usize> {
        (0..block.txdata.len()).filter(|&index| self.match_transaction(&block.txdata[index])).collect()
    }

    fn match_transaction(&mut self, transaction: &Transaction) -> bool {
        let mut is_found = false;
        for (output, vout) in transaction.output.iter().zip(0..) {
            if self.wants(&output.script_pubkey) {
                self.watch(OutPoint { txid: transaction.compute_txid(), vout });
                is_found = true;
            }
        }
        // A spent output stays noted, since another chain may win and spend it otherwise.
        is_found
            || transaction.input.iter().any(|input| {
                self.outputs.contains(&bytes_of(input.previous_output))
                    || spent_script(input).is_some_and(|script| self.wants(&script))
            })
    }

    fn wants(&self, script: &Script) -> bool {
        Address::of_script(script).is_some_and(|address| self.interests.contains(&address))
    }
}

fn bytes_of(outpoint: OutPoint) -> [u8; 36] {
    serialize(&outpoint).try_into().expect("an outpoint has 36 bytes")
}

impl Stored for LearnedWallet {
    const KIND: &'static str = "learned-wallet";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        self.interests.write_fields(writer);
        writer.array(&Vec::from_iter(self.outputs.iter().copied()));
    }

    fn read_fields(reader: &mut Reader<'_>) -> tamis::Result<Self> {
        Ok(Self {
            interests: Interests::read_fields(reader)?,
            outputs: reader.array()?.iter().copied().collect(),
        })
    }
}
