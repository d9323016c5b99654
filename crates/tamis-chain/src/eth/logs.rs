//! Finding logs, and the blocks to read for them.

use alloy_primitives::{Bloom, BloomInput, hex, keccak256};

use super::{Hash, LogFilter, LogsBloom, Receipts};
use crate::error::possible;
use crate::{Error, Result};

const TOPICS: usize = 4;

/// One log of a block.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Log<'a> {
    /// The position of its transaction in the block.
    pub transaction_index: usize,
    /// The hash of its transaction, if the receipt gave it.
    pub transaction_hash: Option<Hash>,
    /// Its position among the block's logs.
    pub index: usize,
    /// The contract that wrote it.
    pub address: [u8; 20],
    /// Its indexed words. The first is usually the hash of the event's signature.
    pub topics: Vec<Hash>,
    /// The rest of it.
    pub data: &'a [u8],
}

impl Receipts {
    /// Every log, in order.
    pub fn logs(&self) -> impl Iterator<Item = Log<'_>> {
        let receipts = self.0.iter().enumerate();
        let logs = receipts.flat_map(|(position, receipt)| {
            receipt.logs.iter().enumerate().map(move |(own, log)| (position, receipt, own, log))
        });
        // A file may hold only some of a block's receipts, so their own labels come first.
        logs.enumerate().map(|(index, (position, receipt, own, log))| Log {
            transaction_index: receipt.labels.number("transactionIndex").map_or(position, |at| at as usize),
            transaction_hash: receipt.labels.hash("transactionHash").map(|hash| hash.0),
            index: (receipt.log_labels.get(own).and_then(|labels| labels.number("logIndex")))
                .map_or(index, |at| at as usize),
            address: log.address.into(),
            topics: log.topics().iter().map(|topic| topic.0).collect(),
            data: &log.data.data,
        })
    }
}

/// A topic from 32 bytes of hex, from an address, or from an event's signature.
///
/// ```
/// let transfer = tamis_chain::eth::topic("Transfer(address, address, uint256)")?;
/// assert_eq!(transfer[..4], [0xdd, 0xf2, 0x52, 0xad]);
/// # Ok::<(), tamis_chain::Error>(())
/// ```
pub fn topic(text: &str) -> Result<Hash> {
    let text = text.trim();
    if text.ends_with(')') {
        let parts: Vec<_> = text.split_inclusive(['(', ',', ')']).map(str::trim).collect();
        let has_names = parts.iter().any(|part| part.trim_end_matches(['(', ',', ')']).trim().contains(' '));
        possible(!has_names, "a signature has only types, as in `Transfer(address,address,uint256)`")?;
        return Ok(keccak256(parts.concat().replace(' ', "")).0);
    }
    match hex::decode(text) {
        Ok(bytes) if [20, 32].contains(&bytes.len()) => {
            Ok(alloy_primitives::B256::left_padding_from(&bytes).0)
        }
        _ => Err(Error::InvalidSetting(
            "a topic is 32 bytes in hex, an address, or an event's signature".into(),
        )),
    }
}

/// Which logs are wanted: those that meet every condition that was set. Each condition is met by
/// any one of its values, as in `eth_getLogs`.
#[derive(Clone, Debug, Default)]
pub struct LogQuery {
    addresses: Vec<[u8; 20]>,
    anywhere: Vec<Hash>,
    at: [Vec<Hash>; TOPICS],
}

impl LogQuery {
    /// Accepts logs of the contract at `address`.
    pub fn add_address(&mut self, address: [u8; 20]) {
        self.addresses.push(address);
    }

    /// Accepts logs that have `topic` at any position.
    pub fn add_topic(&mut self, topic: Hash) {
        self.anywhere.push(topic);
    }

    /// Accepts logs that have `topic` at `position`, from 0 to 3.
    pub fn add_topic_at(&mut self, position: usize, topic: Hash) -> Result<()> {
        possible(position < TOPICS, "a log has topics 0 to 3")?;
        self.at[position].push(topic);
        Ok(())
    }

    /// Whether `log` is wanted.
    pub fn matches(&self, log: &Log<'_>) -> bool {
        let is_at = |(position, wanted): (usize, &Vec<Hash>)| {
            any(wanted, |topic| log.topics.get(position) == Some(topic))
        };
        any(&self.addresses, |address| *address == log.address)
            && any(&self.anywhere, |topic| log.topics.contains(topic))
            && self.at.iter().enumerate().all(is_at)
    }

    /// Whether a block with this bloom may hold a wanted log.
    pub fn passes_bloom(&self, bloom: &LogsBloom) -> bool {
        let bloom = Bloom::from(*bloom);
        !bloom.is_zero() && self.passes(|item| bloom.contains_input(BloomInput::Raw(item)))
    }

    /// Whether a block with this filter may hold a wanted log.
    pub fn passes_filter(&self, filter: &LogFilter) -> bool {
        !filter.is_empty() && self.passes(|item| filter.contains(item))
    }

    fn passes(&self, contains: impl Fn(&[u8]) -> bool) -> bool {
        any(&self.addresses, |address| contains(address))
            && self.at.iter().chain([&self.anywhere]).all(|wanted| any(wanted, |topic| contains(topic)))
    }
}

/// A condition without values is met.
fn any<T>(values: &[T], holds: impl Fn(&T) -> bool) -> bool {
    values.is_empty() || values.iter().any(holds)
}
