//! From a router's secret to the id of one link for one packet.

use x25519_dalek::{PublicKey, StaticSecret};

use crate::filter::Mark;
use crate::{Key, Message, NodeId};

/// What sources must know of a router to send anonymously through it: an X25519 key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RouterKey(pub [u8; 32]);

impl RouterKey {
    /// The public key of the router with this `secret`.
    pub fn of(secret: &Key) -> Self {
        Self(PublicKey::from(&exchange_secret(secret)).to_bytes())
    }
}

fn exchange_secret(secret: &Key) -> StaticSecret {
    secret.hash::<32>("exchange", &[]).into()
}

/// `None` for a point of low order, which would give a key that everybody knows.
pub(super) fn agree(ours: &Key, theirs: RouterKey) -> Option<Key> {
    let shared = exchange_secret(ours).diffie_hellman(&theirs.0.into());
    shared.was_contributory().then(|| Key::from_bytes(shared.to_bytes()))
}

/// `label` is the bytes of a packet that name its flow.
pub(super) fn link_key(shared: &Key, label: &[u8], (from, to): (NodeId, NodeId)) -> Key {
    shared.child("link key", &[label, &from.to_le_bytes(), &to.to_le_bytes()])
}

pub(super) fn link_id(link: &Key, message: Message<'_>) -> Mark {
    link.mark("link id", &[&message.sent.to_le_bytes(), message.payload])
}
