//! Vehicles' reputations, as filters of trusted and dishonest pseudonyms (Liu and others).
//!
//! A [`Vehicle`] signs its messages with a new pseudonym in each epoch. Others rate it to the
//! [`Authority`], which alone can link pseudonyms, and which publishes each epoch's two filters. So a
//! new pseudonym sheds no reputation, and since ratings do not pass through the vehicle that they are
//! about, it cannot hold back the bad ones. Pseudonyms are certified, so nobody can search for one
//! that passes as trusted.
//!
//! ```
//! use tamis_mesh::reputation::{Authority, Standing};
//! use tamis_mesh::{Key, Shape};
//!
//! let shape = Shape::new(10, 1e-3)?;
//! let mut authority = Authority::new(Key::from_bytes(rand::random()), 10, [shape, shape], 1)?;
//! let (mut honest, mut liar) = (authority.vehicle(0)?, authority.vehicle(1)?);
//! honest.renew(&authority.certificate(0)?)?;
//! liar.renew(&authority.certificate(1)?)?;
//!
//! let heard = honest.receive(&liar.send(b"the road is closed", 0)?)?.pseudonym;
//! authority.receive(&honest.rate(heard, false)?)?;
//!
//! honest.update(&authority.next_epoch()?)?;
//! liar.renew(&authority.certificate(1)?)?;
//! assert_eq!(honest.receive(&liar.send(b"trust me", 60)?)?.standing, Standing::Dishonest);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod authority;
mod vehicle;

pub use authority::Authority;
pub use vehicle::{Heard, Vehicle};

use crate::filter::Mark;
use crate::{Identity, Key, PublicKey};

/// What is known of a vehicle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Standing {
    /// Most who rated it found it honest.
    Trusted = 0,
    /// Most who rated it found it false.
    Dishonest = 1,
    /// Too few have rated it, or both filters claim it.
    Unrated = 2,
}

/// In the order of the filters.
const LISTED: [Standing; 2] = [Standing::Trusted, Standing::Dishonest];

fn pseudonym(vehicle: &Key, epoch: u64) -> Identity {
    Identity::new(&vehicle.child("pseudonym", &[&epoch.to_le_bytes()]))
}

fn entry(pseudonym: &PublicKey, list: Standing, salt: u8) -> Mark {
    Key::PUBLIC.mark("standing", &[&pseudonym.0, &[list as u8, salt]])
}
