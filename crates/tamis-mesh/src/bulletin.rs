//! A signed filter with a number that only rises: what a server tells every node at once.

use crate::error::{check, require};
use crate::filter::{Mark, PacketFilter};
use crate::wire::{Kind, Reader};
use crate::{Identity, PublicKey, Reject, Result, Shape};

#[derive(Clone, Debug)]
pub(crate) struct Publisher {
    kind: Kind,
    identity: Identity,
    latest: Option<u64>,
}

impl Publisher {
    pub(crate) fn new(kind: Kind, identity: Identity) -> Self {
        Self { kind, identity, latest: None }
    }

    pub(crate) fn subscriber(&self, shape: Shape) -> Subscriber {
        Subscriber::new(self.kind, self.identity.public_key(), shape)
    }

    /// Two bulletins with one number would share their marks, and nodes would take only the first.
    pub(crate) fn publish(&mut self, number: u64, filter: &PacketFilter, extra: &[u8]) -> Result<Vec<u8>> {
        require(Some(number) > self.latest, "each bulletin needs a higher number than the last")?;
        self.latest = Some(number);
        Ok(self.identity.sign(self.kind.packet(&[&number.to_le_bytes(), &filter.to_bytes(), extra])))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Subscriber {
    kind: Kind,
    publisher: PublicKey,
    shape: Shape,
    /// The latest number and its filter.
    latest: Option<(u64, PacketFilter)>,
}

impl Subscriber {
    pub(crate) fn new(kind: Kind, publisher: PublicKey, shape: Shape) -> Self {
        Self { kind, publisher, shape, latest: None }
    }

    /// Takes in a newer bulletin, whose further fields `extra` reads. The signature is checked last,
    /// so the copies that a flood brings cost nothing.
    pub(crate) fn receive<T>(
        &mut self,
        packet: &[u8],
        extra: impl FnOnce(&mut Reader<'_>) -> Result<T, Reject>,
    ) -> Result<T, Reject> {
        let mut reader = self.kind.read(packet)?;
        let number = reader.u64()?;
        check(Some(number) > self.number(), Reject::Replayed)?;
        let (filter, extra) = (PacketFilter::read(self.shape, &mut reader)?, extra(&mut reader)?);
        self.publisher.verify(&mut reader)?;
        reader.end()?;
        self.latest = Some((number, filter));
        Ok(extra)
    }

    pub(crate) fn number(&self) -> Option<u64> {
        self.latest.as_ref().map(|&(number, _)| number)
    }

    /// Whether the latest filter holds the item that `mark` makes of its number.
    pub(crate) fn holds(&self, mark: impl FnOnce(u64) -> Mark) -> bool {
        self.latest.as_ref().is_some_and(|(number, filter)| filter.contains(&mark(*number)))
    }

    pub(crate) fn size_in_bytes(&self) -> usize {
        self.latest.as_ref().map_or(0, |(_, filter)| filter.size_in_bytes())
    }
}
