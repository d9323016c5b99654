//! Presence notices for a group of peers, through one of them that acts as proxy (CHUM).
//!
//! Each round the server sends one padded filter of who is present, each entry under the key of the
//! peer that it is for. The proxy learns no name and no count. The server signs it, so the proxy
//! cannot change it; and rounds are numbered, so a peer knows if one was withheld.
//!
//! ```
//! use tamis_mesh::privacy::presence::Server;
//! use tamis_mesh::{Key, Shape};
//!
//! let mut server = Server::new(Shape::new(50, 1e-6)?, Key::from_bytes(rand::random()));
//! let mut peer = server.peer(1);
//! peer.receive(&server.notice(0, &[(1, "ann"), (2, "bo")])?)?;
//! assert!(peer.is_present("ann") && !peer.is_present("bo"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use crate::bulletin::{Publisher, Subscriber};
use crate::filter::{Mark, PacketFilter};
use crate::wire::Kind;
use crate::{Identity, Key, NodeId, Reject, Result, Shape};

/// The server's side of one group.
#[derive(Clone, Debug)]
pub struct Server {
    shape: Shape,
    master: Key,
    publisher: Publisher,
}

impl Server {
    /// A server whose notices have as many entries as `shape` has items, at most.
    pub fn new(shape: Shape, master: Key) -> Self {
        Self { shape, publisher: Publisher::new(Kind::Presence, Identity::new(&master)), master }
    }

    /// The member `id` of the group.
    pub fn peer(&self, id: NodeId) -> Peer {
        Peer { key: self.master.for_node(id), notices: self.publisher.subscriber(self.shape) }
    }

    /// The notice for the next `round`, which tells each peer of its contacts that are `present`.
    pub fn notice(&mut self, round: u64, present: &[(NodeId, &str)]) -> Result<Vec<u8>> {
        let marks = present.iter().map(|&(peer, contact)| entry(&self.master.for_node(peer), round, contact));
        let filler = self.master.child("presence filler", &[&round.to_le_bytes()]);
        let filter = PacketFilter::padded(self.shape, marks.collect(), &filler)?;
        self.publisher.publish(round, &filter, &[])
    }
}

/// A member of the group.
#[derive(Clone)]
pub struct Peer {
    key: Key,
    notices: Subscriber,
}

tamis::brief_debug!(Peer);

impl Peer {
    /// Takes in a newer notice, and says how many rounds were missed since the last.
    pub fn receive(&mut self, packet: &[u8]) -> Result<u64, Reject> {
        let before = self.notices.number();
        self.notices.receive(packet, |_| Ok(()))?;
        Ok(self.notices.number().zip(before).map_or(0, |(round, before)| round - before - 1))
    }

    /// Whether the latest notice says that `contact` is present. It may be wrong at the rate.
    pub fn is_present(&self, contact: &str) -> bool {
        self.notices.holds(|round| entry(&self.key, round, contact))
    }
}

fn entry(peer: &Key, round: u64, contact: &str) -> Mark {
    peer.mark("presence", &[&round.to_le_bytes(), contact.as_bytes()])
}
