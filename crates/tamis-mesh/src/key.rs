//! Secrets, and all that is derived from one with BLAKE3.

use std::fmt;

use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{ChaCha20Poly1305, KeyInit};
use constant_time_eq::constant_time_eq;
use tamis::{Digest, Seed};

use crate::error::check;
use crate::filter::Mark;
use crate::wire::Reader;
use crate::{NodeId, Reject};

pub(crate) const MAC_BYTES: usize = 16;
/// What sealing adds: a nonce and a tag.
pub(crate) const SEAL_BYTES: usize = 12 + 16;

/// A secret of 256 bits. The caller draws it at random; the library has no randomness of its own.
#[derive(Clone)]
pub struct Key([u8; 32]);

impl Key {
    /// For hashes that anyone may compute.
    pub(crate) const PUBLIC: Self = Self([0; 32]);

    /// The key with these bytes.
    pub const fn from_bytes(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }

    /// The secret itself, to load into a node.
    pub const fn to_bytes(&self) -> [u8; 32] {
        self.0
    }

    /// An independent key for each `label` and `number`. It reveals nothing of this one.
    pub fn derive(&self, label: &str, number: u64) -> Self {
        self.child("derive", &[label.as_bytes(), &number.to_le_bytes()])
    }

    /// The key that the holder of this master key shares with `node`.
    pub fn for_node(&self, node: NodeId) -> Self {
        self.child("node", &[&node.to_le_bytes()])
    }

    /// Lengths go in too, so that no two lists of parts are the same input.
    fn absorb(&self, purpose: &str, parts: &[&[u8]]) -> blake3::Hasher {
        let mut hasher = blake3::Hasher::new_keyed(&self.0);
        for part in [purpose.as_bytes()].iter().chain(parts) {
            hasher.update(&(part.len() as u32).to_le_bytes()).update(part);
        }
        hasher
    }

    pub(crate) fn hash<const N: usize>(&self, purpose: &str, parts: &[&[u8]]) -> [u8; N] {
        *self.absorb(purpose, parts).finalize().as_bytes().first_chunk().expect("at most 32 bytes are asked")
    }

    pub(crate) fn child(&self, purpose: &str, parts: &[&[u8]]) -> Self {
        Self(self.hash(purpose, parts))
    }

    pub(crate) fn mark(&self, purpose: &str, parts: &[&[u8]]) -> Mark {
        Mark::new(self.absorb(purpose, parts).finalize_xof())
    }

    pub(crate) fn digest(&self, purpose: &str, parts: &[&[u8]]) -> Digest {
        u128::from_le_bytes(self.hash(purpose, parts)).into()
    }

    pub(crate) fn seed(&self, purpose: &str) -> Seed {
        Seed::from_bytes(self.hash(purpose, &[]))
    }

    /// Whether `tag` is the hash of `parts`, in constant time.
    pub(crate) fn gives<const N: usize>(&self, tag: &[u8; N], purpose: &str, parts: &[&[u8]]) -> bool {
        constant_time_eq(tag, &self.hash::<N>(purpose, parts))
    }

    /// Appends a MAC of `packet` and of `context`, which the receiver knows and is not sent.
    pub(crate) fn authenticate(&self, mut packet: Vec<u8>, context: &[u8]) -> Vec<u8> {
        packet.extend(self.hash::<MAC_BYTES>("mac", &[context, &packet]));
        packet
    }

    /// Checks and takes off what [`Self::authenticate`] appended.
    pub(crate) fn verify(&self, reader: &mut Reader<'_>, context: &[u8]) -> Result<(), Reject> {
        let (covered, tag) = reader.trailer::<MAC_BYTES>()?;
        check(self.gives(&tag, "mac", &[context, covered]), Reject::Forged)
    }

    /// Appends `secret`, encrypted. The nonce is a keyed hash of everything, so none can be misused.
    pub(crate) fn seal(&self, mut header: Vec<u8>, secret: &[u8]) -> Vec<u8> {
        let nonce = self.hash::<12>("nonce", &[&header, secret]);
        let sealed = self.cipher().encrypt(&nonce.into(), Payload { msg: secret, aad: &header });
        header.extend(nonce);
        header.extend(sealed.expect("a packet is far below the cipher's limit"));
        header
    }

    /// Decrypts the rest of a packet whose header has been read.
    pub(crate) fn open(&self, mut reader: Reader<'_>) -> Result<Vec<u8>, Reject> {
        let (aad, nonce) = (reader.consumed(), reader.array::<12>()?);
        self.cipher().decrypt(&nonce.into(), Payload { msg: reader.rest(), aad }).or(Err(Reject::Forged))
    }

    fn cipher(&self) -> ChaCha20Poly1305 {
        ChaCha20Poly1305::new(&self.hash::<32>("cipher", &[]).into())
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Key(..)")
    }
}
