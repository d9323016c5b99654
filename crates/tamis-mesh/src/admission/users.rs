//! A roster of users' ids and public keys, as a filter at every node (Ren and others).
//!
//! Anyone can read the filter and try keys against it at leisure, so its rate must be at most
//! [`HIGHEST_RATE`]. Users join and are revoked by a new signed roster. A roster expires, so that a
//! node which is cut off stops admitting those who have since been revoked.
//!
//! ```
//! use tamis_mesh::admission::users::{Authority, Gate, HIGHEST_RATE, User};
//! use tamis_mesh::{Identity, Key, Shape};
//!
//! let [root, ann] = [(); 2].map(|()| Identity::new(&Key::from_bytes(rand::random())));
//! let shape = Shape::new(100, HIGHEST_RATE)?;
//! let mut gate = Gate::new(shape, root.public_key(), 8, 3, 60)?;
//! let mut authority = Authority::new(shape, root)?;
//! authority.join(1, ann.public_key())?;
//! gate.update(&authority.publish(1, 3600)?)?;
//!
//! let packet = User::new(1, ann).send(b"report", 5)?;
//! assert_eq!(gate.receive(&packet, 0, 5)?.0, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::collections::BTreeMap;

use crate::bulletin::{Publisher, Subscriber};
use crate::error::{check, require, require_room};
use crate::filter::{Mark, PacketFilter};
use crate::identity::SIGNATURE_BYTES;
use crate::wire::{Kind, bounded};
use crate::{Identity, Key, Message, PublicKey, Reject, Result, Shape};

/// 2^-80: finding an id and a key that pass takes about 2^80 hashes, anew for each roster.
pub const HIGHEST_RATE: f64 = 1.0 / (1u128 << 80) as f64;

/// Keeps the exact list of users, and publishes its filter.
#[derive(Clone)]
pub struct Authority {
    shape: Shape,
    publisher: Publisher,
    users: BTreeMap<u32, PublicKey>,
}

tamis::brief_debug!(Authority: shape);

impl Authority {
    /// An authority with no users yet, and room for as many as `shape` has items.
    pub fn new(shape: Shape, identity: Identity) -> Result<Self> {
        require_strict(shape)?;
        Ok(Self { shape, publisher: Publisher::new(Kind::Roster, identity), users: BTreeMap::new() })
    }

    /// Adds `user` to the next roster, or replaces their key.
    pub fn join(&mut self, user: u32, key: PublicKey) -> Result<()> {
        require_room(self.users.len() + usize::from(!self.users.contains_key(&user)), self.shape.items())?;
        self.users.insert(user, key);
        Ok(())
    }

    /// Takes `user` off the next roster, and says whether they were on it.
    pub fn revoke(&mut self, user: u32) -> bool {
        self.users.remove(&user).is_some()
    }

    /// The roster to flood, with a higher `version` than the last. It holds until `expires`.
    pub fn publish(&mut self, version: u64, expires: u64) -> Result<Vec<u8>> {
        let filter =
            PacketFilter::of(self.shape, self.users.iter().map(|(&user, key)| entry(version, user, key)))?;
        self.publisher.publish(version, &filter, &expires.to_le_bytes())
    }
}

/// Someone who sends commands.
#[derive(Clone, Debug)]
pub struct User {
    id: u32,
    identity: Identity,
}

impl User {
    /// The user who joined as `id`.
    pub fn new(id: u32, identity: Identity) -> Self {
        Self { id, identity }
    }

    /// A signed packet, which carries the public key.
    pub fn send(&self, payload: &[u8], now: u64) -> Result<Vec<u8>> {
        let (id, key) = (self.id.to_le_bytes(), self.identity.public_key());
        Ok(self.identity.sign(Kind::UserMessage.packet(&[
            &id,
            &key.0,
            &now.to_le_bytes(),
            bounded(payload)?,
        ])))
    }
}

/// A node's check of users' packets.
///
/// Signatures are costly, and anyone can copy a listed key onto junk. Honest neighbours forward only
/// what they have checked, so a link that brings bad signatures is ignored for a while.
#[derive(Clone)]
pub struct Gate {
    roster: Subscriber,
    expires: u64,
    strikes: Vec<u32>,
    most_strikes: u32,
    period: u64,
    period_number: u64,
}

tamis::brief_debug!(Gate: expires, most_strikes, period, period_number);

impl Gate {
    /// A gate with no roster yet. Each of its `links`, up to 65,535, may bring `most_strikes` bad
    /// signatures in each `period`.
    pub fn new(
        shape: Shape,
        authority: PublicKey,
        links: u16,
        most_strikes: u32,
        period: u64,
    ) -> Result<Self> {
        require_strict(shape)?;
        require(links > 0 && most_strikes > 0 && period > 0, "the links, strikes and period are at least 1")?;
        let (roster, strikes) = (Subscriber::new(Kind::Roster, authority, shape), vec![0; links.into()]);
        Ok(Self { roster, expires: 0, strikes, most_strikes, period, period_number: 0 })
    }

    /// Takes in a newer roster.
    pub fn update(&mut self, packet: &[u8]) -> Result<(), Reject> {
        self.expires = self.roster.receive(packet, |reader| reader.u64())?;
        Ok(())
    }

    /// The user and their message, which came by the link numbered `link`, from 0.
    pub fn receive<'a>(
        &mut self,
        packet: &'a [u8],
        link: u16,
        now: u64,
    ) -> Result<(u32, Message<'a>), Reject> {
        let mut signed = Kind::UserMessage.read(packet)?;
        let (user, key, sent) = (signed.u32()?, PublicKey(signed.array()?), signed.u64()?);
        let mut reader = signed;
        reader.trailer::<SIGNATURE_BYTES>()?;
        let message = Message { sent, payload: reader.payload()? };

        check(now < self.expires, Reject::Untimely)?;
        check(self.roster.holds(|version| entry(version, user, &key)), Reject::Unknown)?;
        if now / self.period > self.period_number {
            self.period_number = now / self.period;
            self.strikes.fill(0);
        }
        let strikes = self.strikes.get_mut(usize::from(link)).ok_or(Reject::Unknown)?;
        check(*strikes < self.most_strikes, Reject::Busy)?;
        key.verify(&mut signed).inspect_err(|_| *strikes += 1)?;
        Ok((user, message))
    }

    /// The memory that the roster and the strikes take.
    pub fn size_in_bytes(&self) -> usize {
        self.roster.size_in_bytes() + size_of_val(&self.strikes[..])
    }
}

fn require_strict(shape: Shape) -> Result<()> {
    require(
        shape.rate() <= HIGHEST_RATE,
        "a roster's rate must be at most 2^-80, or a key that passes can be found",
    )
}

fn entry(version: u64, user: u32, key: &PublicKey) -> Mark {
    Key::PUBLIC.mark("roster", &[&version.to_le_bytes(), &user.to_le_bytes(), &key.0])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The public constructors refuse the lax shape that this attack needs.
    #[test]
    fn a_search_finds_an_id_that_passes_a_lax_roster_and_none_for_a_strict_one() {
        let identity = |number| Identity::new(&Key::PUBLIC.derive("test", number));
        let search = |rate| {
            let listed = (0..50).map(|user| entry(1, user, &identity(user.into()).public_key()));
            let roster = PacketFilter::of(Shape::new(50, rate).unwrap(), listed).unwrap();
            let outsider = identity(99).public_key();
            (0..200_000).find(|&user| roster.contains(&entry(1, user, &outsider)))
        };
        assert!(search(1e-3).is_some());
        assert_eq!(search(HIGHEST_RATE), None);
        assert!(Authority::new(Shape::new(50, 1e-3).unwrap(), identity(0)).is_err());
    }
}
