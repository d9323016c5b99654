//! Id and location filters at witnesses (Zhang and others).
//!
//! In each round every node signs a [`Claim`] of where it is at the round's start, and its neighbours
//! send that along a few lines across the network. The nodes on a line keep two filters, and only
//! those at its ends keep the claim. Where a clone's line crosses the original's, a [`Witness`] knows
//! the id and not the claim. It passes the claim on to the nodes that know the id, until it reaches a
//! [`Keeper`] of the other. The two claims are a proof that anyone can check.
//!
//! A node that moves signs one place for each round, and so is never accused.
//!
//! ```
//! use tamis_mesh::clones::witness::{Claim, Keeper, Observation, Witness, verify_proof};
//! use tamis_mesh::{Identity, Key};
//!
//! let stolen = Identity::new(&Key::from_bytes(rand::random()));
//! let directory = |id| (id == 7).then(|| stolen.public_key());
//! let [here, there] = [[0, 0], [90, 40]].map(|place| Claim::sign(&stolen, 7, 1, place));
//! let (here, there) = (Claim::verify(&here, directory)?, Claim::verify(&there, directory)?);
//!
//! let mut witness = Witness::new(100, 1e-4, 1, Key::from_bytes(rand::random()))?;
//! assert_eq!(witness.observe(&here)?, Observation::New);
//! assert_eq!(witness.observe(&there)?, Observation::Conflict);
//!
//! let mut keeper = Keeper::new(8, 1);
//! keeper.keep(&here)?;
//! assert_eq!(verify_proof(&keeper.prove(&there).unwrap(), directory)?, 7);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use tamis::Digest;
use tamis::filter::Bloom;
use tamis::prelude::*;

use crate::error::check;
use crate::identity::SIGNATURE_BYTES;
use crate::wire::Kind;
use crate::{Identity, Key, NodeId, PublicKey, Reject, Result};

const CLAIM_BYTES: usize = 1 + 4 + 8 + 8 + SIGNATURE_BYTES;

/// A node's word on where it is, with a signature that has been checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Claim {
    id: NodeId,
    round: u64,
    place: [i32; 2],
    packet: [u8; CLAIM_BYTES],
}

impl Claim {
    /// The packet in which node `id` claims `place`, in any unit. Sign one for each round.
    pub fn sign(identity: &Identity, id: NodeId, round: u64, place: [i32; 2]) -> Vec<u8> {
        let [x, y] = place.map(i32::to_le_bytes);
        identity.sign(Kind::Claim.packet(&[&id.to_le_bytes(), &round.to_le_bytes(), &x, &y]))
    }

    /// Checks `packet` with its node's key in `directory`.
    pub fn verify(packet: &[u8], directory: impl Fn(NodeId) -> Option<PublicKey>) -> Result<Self, Reject> {
        let (mut reader, packet) = (Kind::Claim.read(packet)?, packet.try_into().or(Err(Reject::Malformed))?);
        let (id, round, place) = (reader.u32()?, reader.u64()?, [reader.array()?, reader.array()?]);
        directory(id).ok_or(Reject::Unknown)?.verify(&mut reader)?;
        Ok(Self { id, round, place: place.map(i32::from_le_bytes), packet })
    }

    /// Who claims.
    pub fn id(&self) -> NodeId {
        self.id
    }

    /// Where. A neighbour should send on only a claim to a place within its range.
    pub fn place(&self) -> [i32; 2] {
        self.place
    }

    fn contradicts(&self, other: &Self) -> bool {
        (self.id, self.round) == (other.id, other.round) && self.place != other.place
    }
}

/// What a witness makes of a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Observation {
    /// The id is new here.
    New,
    /// The same claim has passed before.
    Repeated,
    /// The id seems to have passed with another place. Only a [`Keeper`] can confirm it.
    Conflict,
}

/// A node on the lines of claims.
#[derive(Clone, Debug)]
pub struct Witness {
    key: Key,
    round: u64,
    claims: u64,
    ids: Bloom,
    places: Bloom,
}

impl Witness {
    /// A witness in `round`, for `capacity` ids a round, with a secret of its own.
    pub fn new(capacity: u64, rate: f64, round: u64, secret: Key) -> Result<Self> {
        let ids = Bloom::with_seed(capacity, rate, secret.seed("witness"))?;
        Ok(Self { key: secret, round, claims: 0, places: ids.clone(), ids })
    }

    /// Forgets everything, for another round.
    pub fn start_round(&mut self, round: u64) {
        (self.round, self.claims) = (round, 0);
        [&mut self.ids, &mut self.places].into_iter().for_each(Bloom::clear);
    }

    /// Compares `claim` with those that passed, and notes it if its id is new. So one id takes one
    /// entry, however many places it claims.
    pub fn observe(&mut self, claim: &Claim) -> Result<Observation, Reject> {
        check(claim.round == self.round, Reject::Untimely)?;
        let place = self.digest(claim.id, &claim.place.map(i32::to_le_bytes).concat());
        if self.knows(claim.id) {
            return Ok(if self.places.contains_digest(place) {
                Observation::Repeated
            } else {
                Observation::Conflict
            });
        }
        check(self.claims < self.ids.capacity(), Reject::Busy)?;
        self.claims += 1;
        self.ids
            .insert_digest(self.digest(claim.id, &[]))
            .and(self.places.insert_digest(place))
            .or(Err(Reject::Busy))?;
        Ok(Observation::New)
    }

    /// Whether a claim of `id` may have passed, so that this node should pass a conflict on.
    #[doc(hidden)]
    pub fn knows(&self, id: NodeId) -> bool {
        self.ids.contains_digest(self.digest(id, &[]))
    }

    /// The memory that the filters take.
    pub fn size_in_bytes(&self) -> usize {
        self.ids.size_in_bytes() + self.places.size_in_bytes()
    }

    fn digest(&self, id: NodeId, place: &[u8]) -> Digest {
        self.key.digest("witness", &[&self.round.to_le_bytes(), &id.to_le_bytes(), place])
    }
}

/// The whole claims that one node keeps for one round.
#[derive(Clone)]
pub struct Keeper {
    capacity: usize,
    round: u64,
    claims: Vec<Claim>,
}

tamis::brief_debug!(Keeper: capacity, round);

impl Keeper {
    /// A keeper of up to `capacity` claims of `round`.
    pub fn new(capacity: usize, round: u64) -> Self {
        Self { capacity, round, claims: Vec::new() }
    }

    /// Keeps `claim`, if it is the first of its id.
    pub fn keep(&mut self, claim: &Claim) -> Result<(), Reject> {
        check(claim.round == self.round, Reject::Untimely)?;
        check(self.claims.iter().all(|kept| kept.id != claim.id), Reject::Replayed)?;
        check(self.claims.len() < self.capacity, Reject::Busy).map(|()| self.claims.push(*claim))
    }

    /// A proof for [`verify_proof`], if a claim kept here contradicts `claim`.
    pub fn prove(&self, claim: &Claim) -> Option<Vec<u8>> {
        let kept = self.claims.iter().find(|kept| kept.contradicts(claim))?;
        Some(Kind::Proof.packet(&[&kept.packet, &claim.packet]))
    }

    /// The memory that the claims take, as packets.
    pub fn size_in_bytes(&self) -> usize {
        self.claims.len() * CLAIM_BYTES
    }
}

/// The id that `proof` shows to have signed two places in one round.
pub fn verify_proof(proof: &[u8], directory: impl Fn(NodeId) -> Option<PublicKey>) -> Result<NodeId, Reject> {
    let mut reader = Kind::Proof.read(proof)?;
    let (first, second) =
        (Claim::verify(reader.take(CLAIM_BYTES)?, &directory)?, Claim::verify(reader.rest(), &directory)?);
    check(first.contradicts(&second), Reject::Forged).map(|()| first.id)
}
