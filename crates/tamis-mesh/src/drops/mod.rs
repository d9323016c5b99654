//! Finding the nodes that drop packets, by audit filters and a search along the path (Kozma and
//! Lazos).
//!
//! Each node of a path is a [`Witness`]: it keeps a filter of the packets that it got in each window.
//! When too few arrive, the source's [`Audit`] asks for signed filters, counts its own packets in
//! them, and halves each stretch of the path where the count falls.
//!
//! - Witnesses record always and are asked afterwards, so a dropper cannot behave only when watched.
//! - Nobody can claim a packet that never came: its mark needs its bytes, and a filter is limited.
//! - Each witness shares a key with the source, so no junk can be made to stand in for a packet.
//! - A dropper can lie about what it got, so the blame falls on a link. One of its ends is at fault.
//!
//! ```
//! use tamis_mesh::drops::{Audit, Witness};
//! use tamis_mesh::{Identity, Key, Shape};
//!
//! let (shape, random) = (Shape::new(100, 0.01)?, || Key::from_bytes(rand::random()));
//! let nodes = [(); 3].map(|()| (Identity::new(&random()), random()));
//! let path = nodes.iter().map(|(identity, key)| (identity.public_key(), key.clone())).collect();
//! let mut witnesses = nodes.map(|(identity, key)| Witness::new(shape, identity, key));
//! let mut audit = Audit::new(shape, 0, path, 0.05)?;
//! for packet in 0..100u8 {
//!     audit.record(&[packet])?;
//!     // The second node forwards nothing.
//!     witnesses[..2].iter_mut().try_for_each(|witness| witness.record(&[packet], 0))?;
//! }
//! while let Some((place, request)) = audit.request() {
//!     audit.receive(&witnesses[place].answer(&request)?)?;
//! }
//! assert_eq!(audit.faulty_links(), [2]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod audit;
mod witness;

pub use audit::Audit;
pub use witness::Witness;

use crate::Key;
use crate::filter::Mark;

/// What the source keeps of a packet.
type Name = [u8; 32];

fn name(window: u64, packet: &[u8]) -> Name {
    Key::PUBLIC.hash("audited packet", &[&window.to_le_bytes(), packet])
}

fn mark(witness: &Key, name: &Name) -> Mark {
    witness.mark("audit", &[name])
}

/// Names the source and the window in a signed filter, so that it cannot be shown for another.
fn flow(witness: &Key, window: u64) -> [u8; 16] {
    witness.hash("audited flow", &[&window.to_le_bytes()])
}
