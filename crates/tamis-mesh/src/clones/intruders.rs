//! A shared list of intruders, as a filter at every node (Tong and others).
//!
//! An id that was caught in one place is then known everywhere. A node that finds a newcomer in the
//! filter asks the server before it shuns it. Each version of the filter errs on other ids.
//!
//! ```
//! use tamis_mesh::clones::intruders::Server;
//! use tamis_mesh::{Key, Shape};
//!
//! let mut server = Server::new(Shape::new(100, 0.01)?, Key::from_bytes(rand::random()));
//! let mut node = server.node(1);
//! server.add(77)?;
//! node.update(&server.publish(1)?)?;
//!
//! let query = node.suspect(77).expect("the filter holds it");
//! assert!(node.confirm(&query, &server.answer(&query)?)?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::collections::BTreeSet;

use crate::bulletin::{Publisher, Subscriber};
use crate::error::require_room;
use crate::filter::{Mark, PacketFilter};
use crate::wire::Kind;
use crate::{Identity, Key, NodeId, Reject, Result, Shape};

/// Keeps the exact list.
#[derive(Clone)]
pub struct Server {
    shape: Shape,
    master: Key,
    publisher: Publisher,
    intruders: BTreeSet<NodeId>,
}

tamis::brief_debug!(Server: shape);

impl Server {
    /// A server for as many intruders as `shape` has items.
    pub fn new(shape: Shape, master: Key) -> Self {
        let publisher = Publisher::new(Kind::Intruders, Identity::new(&master));
        Self { shape, master, publisher, intruders: BTreeSet::new() }
    }

    /// The node `id`, which has no filter yet.
    pub fn node(&self, id: NodeId) -> Node {
        Node { id, key: self.master.for_node(id), list: self.publisher.subscriber(self.shape) }
    }

    /// Adds an id that has been proved an intruder.
    pub fn add(&mut self, intruder: NodeId) -> Result<()> {
        if !self.intruders.contains(&intruder) {
            require_room(self.intruders.len() + 1, self.shape.items())?;
            self.intruders.insert(intruder);
        }
        Ok(())
    }

    /// The filter to flood, with a higher `version` than the last.
    pub fn publish(&mut self, version: u64) -> Result<Vec<u8>> {
        let filter = PacketFilter::of(self.shape, self.intruders.iter().map(|&id| entry(version, id)))?;
        self.publisher.publish(version, &filter, &[])
    }

    /// Answers a node's query from the exact list.
    pub fn answer(&self, query: &[u8]) -> Result<Vec<u8>, Reject> {
        let mut reader = Kind::IntruderQuery.read(query)?;
        let (key, suspect, _version) = (self.master.for_node(reader.u32()?), reader.u32()?, reader.u64()?);
        key.verify(&mut reader, &[])?;
        reader.end()?;
        Ok(key
            .authenticate(Kind::IntruderAnswer.packet(&[&[self.intruders.contains(&suspect).into()]]), query))
    }
}

/// A node that vets its neighbours.
#[derive(Clone)]
pub struct Node {
    id: NodeId,
    key: Key,
    list: Subscriber,
}

tamis::brief_debug!(Node: id);

impl Node {
    /// Takes in a newer filter.
    pub fn update(&mut self, packet: &[u8]) -> Result<(), Reject> {
        self.list.receive(packet, |_| Ok(()))
    }

    /// The query for the server, if `other` may be an intruder. Keep it at a distance until the answer.
    pub fn suspect(&self, other: NodeId) -> Option<Vec<u8>> {
        let version = self.list.number().filter(|_| self.list.holds(|version| entry(version, other)))?;
        // With the version in it, an answer from before the id was listed fits no later query.
        let query = Kind::IntruderQuery.packet(&[
            &self.id.to_le_bytes(),
            &other.to_le_bytes(),
            &version.to_le_bytes(),
        ]);
        Some(self.key.authenticate(query, &[]))
    }

    /// Whether the server's `answer` to `query` says that it is one.
    pub fn confirm(&self, query: &[u8], answer: &[u8]) -> Result<bool, Reject> {
        let mut reader = Kind::IntruderAnswer.read(answer)?;
        let is_intruder = reader.bool()?;
        self.key.verify(&mut reader, query)?;
        reader.end().map(|()| is_intruder)
    }

    /// The memory that the filter takes.
    pub fn size_in_bytes(&self) -> usize {
        self.list.size_in_bytes()
    }
}

fn entry(version: u64, id: NodeId) -> Mark {
    Key::PUBLIC.mark("intruder", &[&version.to_le_bytes(), &id.to_le_bytes()])
}
