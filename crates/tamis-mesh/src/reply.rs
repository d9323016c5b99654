//! A node's encrypted answer to a numbered query.

use crate::error::check;
use crate::key::SEAL_BYTES;
use crate::wire::{Kind, bounded};
use crate::{Error, Key, LONGEST_PAYLOAD, NodeId, Reject, Result};

/// What a storage cell or a sensor answered.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reply {
    /// Who answered.
    pub node: NodeId,
    /// The number of the query.
    pub query: u64,
    /// The answer.
    pub payload: Vec<u8>,
}

impl Reply {
    pub(crate) fn seal(node: NodeId, key: &Key, query: Option<u64>, payload: &[u8]) -> Result<Vec<u8>> {
        let query = query.ok_or_else(|| Error::InvalidSetting("there is no query to reply to".into()))?;
        Ok(key.seal(Kind::Reply.packet(&[&node.to_le_bytes(), &query.to_le_bytes()]), bounded(payload)?))
    }

    pub(crate) fn open(master: &Key, packet: &[u8]) -> Result<Self, Reject> {
        let mut reader = Kind::Reply.read(packet)?;
        let (node, query) = (reader.u32()?, reader.u64()?);
        check(reader.rest().len() <= LONGEST_PAYLOAD + SEAL_BYTES, Reject::Malformed)?;
        Ok(Self { node, query, payload: master.for_node(node).open(reader)? })
    }
}
