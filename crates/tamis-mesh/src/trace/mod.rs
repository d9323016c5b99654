//! Tracing one packet back to where it entered, on the core's time-paged digests.
//!
//! Each node keeps a [`Log`] of what it forwarded. After an attack, a [`Tracer`] asks the victim's
//! neighbours, then theirs, and so rebuilds the path. Queries go to one node at a time and carry a
//! MAC, so they neither flood the network nor let others read the logs. The attacker will deny the
//! packet, and a captured node may lie, so the result is a few suspects and not one.
//!
//! ```
//! use tamis_mesh::trace::{Log, LogSettings, Sighting, Tagging, Tracer};
//! use tamis_mesh::Key;
//!
//! // Node 2 sends a packet by node 1 to node 0, and keeps silent.
//! let (master, settings) = (Key::from_bytes(rand::random()), LogSettings::new(Tagging::PerNeighbour));
//! let mut log = Log::new(settings, master.for_node(1), &[0, 2])?;
//! log.record(Sighting { packet: b"attack", from: 2, ttl: 64, time: 5 })?;
//!
//! let at_victim = Sighting { packet: b"attack", from: 1, ttl: 63, time: 6 };
//! let mut tracer = Tracer::new(master, 0, at_victim, 10, 100);
//! while let Some((node, query)) = tracer.query() {
//!     if node == 1 { tracer.receive(&log.answer(&query)?)? } else { tracer.skip() }
//! }
//! assert_eq!(tracer.suspects(), [1, 2]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod log;
mod tracer;

pub use log::{Log, LogSettings, Tagging};
pub use tracer::Tracer;

use crate::{Key, NodeId};

/// The most neighbours that a node has.
const MOST_NEIGHBOURS: usize = 255;

/// A packet as one node received it.
#[derive(Clone, Copy, Debug)]
pub struct Sighting<'a> {
    /// The bytes that no hop changes.
    pub packet: &'a [u8],
    /// The neighbour that it came from.
    pub from: NodeId,
    /// Its TTL on arrival. Each hop takes 1 off.
    pub ttl: u8,
    /// When it came.
    pub time: u64,
}

/// What a query says in place of the packet.
type Name = [u8; 16];

fn name(packet: &[u8]) -> Name {
    Key::PUBLIC.hash("traced packet", &[packet])
}

/// The first byte of an answer.
const UNSEEN: u8 = 0;
const SEEN: u8 = 1;
const FORGOTTEN: u8 = 2;
