//! Ed25519 signatures over whole packets.

use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};

use crate::wire::Reader;
use crate::{Key, Reject};

pub(crate) const SIGNATURE_BYTES: usize = 64;

/// A key that signs. Give each role its own: a signature names the kind of packet, not the network.
#[derive(Clone, Debug)]
pub struct Identity(SigningKey);

/// What checks an [`Identity`]'s signatures: the 32 bytes of an Ed25519 key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PublicKey(pub [u8; 32]);

impl Identity {
    /// The identity that `secret` determines.
    pub fn new(secret: &Key) -> Self {
        Self(SigningKey::from_bytes(&secret.hash("identity", &[])))
    }

    /// The key to give to those who check.
    pub fn public_key(&self) -> PublicKey {
        PublicKey(self.0.verifying_key().to_bytes())
    }

    pub(crate) fn sign(&self, mut packet: Vec<u8>) -> Vec<u8> {
        packet.extend(self.0.sign(&packet).to_bytes());
        packet
    }
}

impl PublicKey {
    /// Checks and takes off what [`Identity::sign`] appended.
    pub(crate) fn verify(&self, reader: &mut Reader<'_>) -> Result<(), Reject> {
        let (covered, signature) = reader.trailer::<SIGNATURE_BYTES>()?;
        VerifyingKey::from_bytes(&self.0)
            .and_then(|key| key.verify_strict(covered, &Signature::from_bytes(&signature)))
            .or(Err(Reject::Forged))
    }
}
