use super::RouterKey;
use super::keys::{agree, link_id, link_key};
use crate::error::check;
use crate::filter::PacketFilter;
use crate::replay::{Guard, GuardSettings};
use crate::wire::Kind;
use crate::{Key, Message, NodeId, Reject, Result, Shape};

/// A node that forwards. It keeps no table of flows, only a filter of recent packets.
#[derive(Clone, Debug)]
pub struct Router {
    kind: Kind,
    shape: Shape,
    id: NodeId,
    key: Key,
    forwarded: Guard,
}

/// What to do with a packet.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hop<'a> {
    /// The neighbours to send it to, unchanged.
    pub next: Vec<NodeId>,
    /// The payload, if this node is a receiver. Only the shape's rate vouches for it.
    pub delivered: Option<&'a [u8]>,
}

impl Router {
    /// A router for granted flows only, with the `key` that it shares with the manager.
    pub fn granted(shape: Shape, id: NodeId, key: Key, memory: GuardSettings) -> Result<Self> {
        Ok(Self { kind: Kind::Granted, shape, id, forwarded: Guard::new(memory, &key)?, key })
    }

    /// A router for anonymous flows only. Each packet costs it one X25519.
    pub fn anonymous(shape: Shape, id: NodeId, secret: Key, memory: GuardSettings) -> Result<Self> {
        Ok(Self { kind: Kind::Anonymous, ..Self::granted(shape, id, secret, memory)? })
    }

    /// Finds the packet's links among those to `neighbours`. [`Reject::Unknown`] if it has none.
    pub fn receive<'a>(
        &mut self,
        packet: &'a [u8],
        neighbours: &[NodeId],
        now: u64,
    ) -> Result<Hop<'a>, Reject> {
        let mut reader = self.kind.read(packet)?;
        let source = if self.kind == Kind::Anonymous {
            Some(RouterKey(reader.array()?))
        } else {
            let (_flow, expires) = (reader.u64()?, reader.u64()?);
            check(now < expires, Reject::Untimely)?;
            None
        };
        let (label, sent) = (reader.consumed(), reader.u64()?);
        let filter = PacketFilter::read(self.shape, &mut reader)?;
        let message = Message { sent, payload: reader.payload()? };
        self.forwarded.check_date(sent, now)?;

        let shared = match source {
            Some(source) => agree(&self.key, source).ok_or(Reject::Forged)?,
            None => self.key.clone(),
        };
        let has_link = |to| filter.contains(&link_id(&link_key(&shared, label, (self.id, to)), message));
        let next: Vec<NodeId> =
            neighbours.iter().copied().filter(|&to| to != self.id && has_link(to)).collect();
        let delivered = has_link(self.id).then_some(message.payload);
        check(delivered.is_some() || !next.is_empty(), Reject::Unknown)?;
        match self.forwarded.admit(&[label, message.payload].concat(), sent, now) {
            Err(Reject::Replayed) => Err(Reject::Looped),
            admitted => admitted.map(|()| Hop { next, delivered }),
        }
    }

    /// The memory that the filter of recent packets takes.
    pub fn size_in_bytes(&self) -> usize {
        self.forwarded.size_in_bytes()
    }
}
