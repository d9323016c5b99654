//! MACs folded into a filter (Son and others).
//!
//! The sink puts a MAC under each key of a pool into one filter. Each node holds a few of the keys,
//! drawn at random, and looks for its MACs before it forwards. A forger who holds a share s of the
//! pool passes a node of l keys with chance about (s + (1 - s) rate)^l. The [crate's example](crate)
//! shows it in use.

use crate::error::{check, require, require_room};
use crate::filter::{Mark, PacketFilter};
use crate::wire::{Kind, bounded};
use crate::{Key, Message, Reject, Result, Shape};

/// The sender, who holds the whole pool.
#[derive(Clone)]
pub struct Sink {
    shape: Shape,
    pool: Vec<Key>,
}

tamis::brief_debug!(Sink: shape);

impl Sink {
    /// A sink whose `shape` has room for a MAC under each key of `pool`.
    pub fn new(shape: Shape, pool: Vec<Key>) -> Result<Self> {
        require_room(pool.len(), shape.items())?;
        Ok(Self { shape, pool })
    }

    /// The packet to flood.
    pub fn send(&self, payload: &[u8], now: u64) -> Result<Vec<u8>> {
        let message = Message { sent: now, payload: bounded(payload)? };
        let filter = PacketFilter::of(self.shape, self.pool.iter().map(|key| mac(key, message)))?;
        Ok(Kind::Folded.packet(&[&now.to_le_bytes(), &filter.to_bytes(), payload]))
    }
}

/// A node, which holds a few keys of the pool.
#[derive(Clone)]
pub struct Verifier {
    shape: Shape,
    ring: Vec<Key>,
}

tamis::brief_debug!(Verifier: shape);

impl Verifier {
    /// A node with the keys in `ring`.
    pub fn new(shape: Shape, ring: Vec<Key>) -> Result<Self> {
        require(!ring.is_empty(), "a node needs at least one key of the pool")?;
        Ok(Self { shape, ring })
    }

    /// The message, if the filter holds the MAC under each of this node's keys.
    pub fn receive<'a>(&self, packet: &'a [u8]) -> Result<Message<'a>, Reject> {
        let mut reader = Kind::Folded.read(packet)?;
        let (sent, filter) = (reader.u64()?, PacketFilter::read(self.shape, &mut reader)?);
        let message = Message { sent, payload: reader.payload()? };
        check(self.ring.iter().all(|key| filter.contains(&mac(key, message))), Reject::Forged)?;
        Ok(message)
    }
}

fn mac(key: &Key, message: Message<'_>) -> Mark {
    key.mark("folded", &[&message.sent.to_le_bytes(), message.payload])
}
