use super::keys::{agree, link_id, link_key};
use super::{RouterKey, Tree};
use crate::error::{check, require_room};
use crate::filter::PacketFilter;
use crate::key::SEAL_BYTES;
use crate::wire::{Kind, bounded};
use crate::{Error, Key, Message, NodeId, Reject, Result, Shape};

/// The manager's leave for `source` to send along `tree` until `expires`, encrypted for it.
///
/// Routers and sources hold [`Key::for_node`] of `master`. Give each grant its own `flow` number.
pub fn grant(master: &Key, source: NodeId, tree: &Tree, flow: u64, expires: u64) -> Vec<u8> {
    let fields = [&flow.to_le_bytes()[..], &expires.to_le_bytes()];
    let label = Kind::Granted.packet(&fields);
    let keys =
        tree.links.iter().flat_map(|&link| link_key(&master.for_node(link.0), &label, link).to_bytes());
    master.for_node(source).seal(Kind::Grant.packet(&fields), &keys.collect::<Vec<u8>>())
}

/// A source's keys for one tree.
#[derive(Clone)]
pub struct Flow {
    shape: Shape,
    label: Vec<u8>,
    links: Vec<Key>,
    filler: Key,
}

tamis::brief_debug!(Flow: shape);

impl Flow {
    /// The flow that a [`grant`] allows the source with this `key`.
    pub fn granted(shape: Shape, grant: &[u8], key: &Key) -> Result<Self, Reject> {
        let mut reader = Kind::Grant.read(grant)?;
        let label = Kind::Granted.packet(&[reader.take(16)?]);
        check(reader.rest().len() <= SEAL_BYTES + 32 * shape.items(), Reject::Overfull)?;
        let links = key.open(reader)?.as_chunks().0.iter().map(|&bytes| Key::from_bytes(bytes)).collect();
        Ok(Self { shape, filler: key.child("route filler", &[&label]), label, links })
    }

    /// A flow along `tree`, whose routers' keys are in `directory`. Packets under one `ephemeral`
    /// key can be linked to each other, so draw a new one for each flow.
    pub fn anonymous(
        shape: Shape,
        tree: &Tree,
        directory: impl Fn(NodeId) -> Option<RouterKey>,
        ephemeral: &Key,
    ) -> Result<Self> {
        require_room(tree.links.len(), shape.items())?;
        let label = Kind::Anonymous.packet(&[&RouterKey::of(ephemeral).0]);
        let links = tree.links.iter().map(|&link| {
            let shared = directory(link.0).and_then(|router| agree(ephemeral, router));
            let missing =
                || Error::InvalidSetting(format!("the directory has no usable key for node {}", link.0));
            Ok(link_key(&shared.ok_or_else(missing)?, &label, link))
        });
        let links = links.collect::<Result<_>>()?;
        Ok(Self { shape, label, links, filler: ephemeral.child("route filler", &[]) })
    }

    /// A packet for the first router. Its filter is padded, which hides the size of the tree. The
    /// payload is not encrypted, and the same one twice at one time is one packet.
    pub fn send(&self, payload: &[u8], now: u64) -> Result<Vec<u8>> {
        let (message, sent) = (Message { sent: now, payload: bounded(payload)? }, now.to_le_bytes());
        let ids = self.links.iter().map(|link| link_id(link, message)).collect();
        let filter = PacketFilter::padded(self.shape, ids, &self.filler.child("packet", &[&sent, payload]))?;
        Ok([&self.label, &sent[..], &filter.to_bytes(), payload].concat())
    }
}
