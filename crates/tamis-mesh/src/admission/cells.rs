//! Keyed queries to the cells that store a network's data.
//!
//! A query's filter tells each cell, under that cell's own key, whether to relay or to answer. It is
//! padded, and changes with each query, so a listener learns neither which cells are asked nor how
//! many. A cell holds no neighbour's key, so its capture gives away its own part and no other. The
//! filter is all that authenticates a query, so give it a MAC's rate, such as 10^-9.
//!
//! ```
//! use tamis_mesh::admission::cells::{Cell, Querier, Role};
//! use tamis_mesh::{Key, Shape};
//!
//! let (master, shape) = (Key::from_bytes(rand::random()), Shape::new(20, 1e-9)?);
//! let (mut cell, querier) = (Cell::new(shape, 4, master.for_node(4)), Querier::new(shape, master));
//! let packet = querier.query(1, &[(2, Role::Relay), (4, Role::Answer)], b"deer")?;
//! assert_eq!(cell.receive(&packet)?, (Role::Answer, &b"deer"[..]));
//! assert_eq!(querier.open(&cell.reply(b"two")?)?.payload, b"two");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use crate::error::check;
use crate::filter::{Mark, PacketFilter};
use crate::wire::{Kind, bounded};
use crate::{Key, NodeId, Reject, Reply, Result, Shape};

/// How many queries a cell remembers.
const REMEMBERED: usize = 8;

/// What a query wants of a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// Send it on.
    Relay = 0,
    /// Answer it, and send it on.
    Answer = 1,
}

/// Who asks. It holds the master key of the cells' keys.
#[derive(Clone, Debug)]
pub struct Querier {
    shape: Shape,
    master: Key,
}

impl Querier {
    /// A querier whose queries name as many cells as `shape` has items, at most.
    pub fn new(shape: Shape, master: Key) -> Self {
        Self { shape, master }
    }

    /// The query with this `number`; count them from 1. The `question` is authenticated, not hidden.
    pub fn query(&self, number: u64, cells: &[(NodeId, Role)], question: &[u8]) -> Result<Vec<u8>> {
        let question = bounded(question)?;
        let marks =
            cells.iter().map(|&(cell, role)| order(&self.master.for_node(cell), number, role, question));
        let filler = self.master.child("cell filler", &[&number.to_le_bytes(), question]);
        let filter = PacketFilter::padded(self.shape, marks.collect(), &filler)?;
        Ok(Kind::CellQuery.packet(&[&number.to_le_bytes(), &filter.to_bytes(), question]))
    }

    /// Decrypts a cell's reply.
    pub fn open(&self, packet: &[u8]) -> Result<Reply, Reject> {
        Reply::open(&self.master, packet)
    }
}

/// A storage cell.
#[derive(Clone)]
pub struct Cell {
    shape: Shape,
    id: NodeId,
    key: Key,
    /// The highest numbers accepted, in order. With only the last, one lucky forgery with a high
    /// number would shut out the true queries.
    highest: [u64; REMEMBERED],
    current: Option<u64>,
}

tamis::brief_debug!(Cell: shape, id, current);

impl Cell {
    /// The cell `id`, whose `key` is [`Key::for_node`] of the master.
    pub fn new(shape: Shape, id: NodeId, key: Key) -> Self {
        Self { shape, id, key, highest: [0; REMEMBERED], current: None }
    }

    /// This cell's role and the question, once for each query. [`Reject::Unknown`] if it has none.
    pub fn receive<'a>(&mut self, packet: &'a [u8]) -> Result<(Role, &'a [u8]), Reject> {
        let mut reader = Kind::CellQuery.read(packet)?;
        let (number, filter) = (reader.u64()?, PacketFilter::read(self.shape, &mut reader)?);
        let question = reader.payload()?;
        check(number > self.highest[0] && !self.highest.contains(&number), Reject::Replayed)?;
        let is_ordered = |&role: &Role| filter.contains(&order(&self.key, number, role, question));
        let role = [Role::Answer, Role::Relay].into_iter().find(is_ordered).ok_or(Reject::Unknown)?;
        self.highest[0] = number;
        self.highest.sort_unstable();
        self.current = Some(number);
        Ok((role, question))
    }

    /// An encrypted answer to the query last accepted.
    pub fn reply(&self, payload: &[u8]) -> Result<Vec<u8>> {
        Reply::seal(self.id, &self.key, self.current, payload)
    }
}

fn order(cell: &Key, number: u64, role: Role, question: &[u8]) -> Mark {
    cell.mark("cell query", &[&number.to_le_bytes(), &[role as u8], question])
}
