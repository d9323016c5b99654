use super::{Standing, entry, pseudonym};
use crate::bulletin::Subscriber;
use crate::error::check;
use crate::filter::PacketFilter;
use crate::identity::SIGNATURE_BYTES;
use crate::wire::{Kind, bounded};
use crate::{Error, Identity, Key, Message, PublicKey, Reject, Result, Shape};

const CERTIFICATE_BYTES: usize = 1 + 8 + 32 + SIGNATURE_BYTES;

/// A vehicle: it speaks under a pseudonym, judges what it hears, and rates others.
#[derive(Clone)]
pub struct Vehicle {
    key: Key,
    authority: PublicKey,
    /// The epoch, the pseudonym and its certificate.
    current: Option<(u64, Identity, Vec<u8>)>,
    trusted: Subscriber,
    dishonest: PacketFilter,
    dishonest_shape: Shape,
    salt: u8,
}

tamis::brief_debug!(Vehicle: dishonest_shape);

/// A message from another vehicle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Heard<'a> {
    /// Who sent it, in this epoch.
    pub pseudonym: PublicKey,
    /// What the filters say of the sender.
    pub standing: Standing,
    /// What was sent.
    pub message: Message<'a>,
}

impl Vehicle {
    pub(super) fn new(key: Key, authority: PublicKey, [trusted, dishonest_shape]: [Shape; 2]) -> Self {
        let (trusted, dishonest) =
            (Subscriber::new(Kind::Standings, authority, trusted), PacketFilter::new(dishonest_shape));
        Self { key, authority, current: None, trusted, dishonest, dishonest_shape, salt: 0 }
    }

    /// Takes a later epoch's pseudonym, from its certificate.
    pub fn renew(&mut self, packet: &[u8]) -> Result<(), Reject> {
        let reader = Kind::Renewal.read(packet)?;
        check(reader.rest().len() == crate::key::SEAL_BYTES + CERTIFICATE_BYTES, Reject::Malformed)?;
        let certificate = self.key.open(reader)?;
        let epoch = Kind::Certificate.read(&certificate)?.u64()?;
        check(self.current.as_ref().is_none_or(|&(held, ..)| epoch > held), Reject::Replayed)?;
        self.current = Some((epoch, pseudonym(&self.key, epoch), certificate));
        Ok(())
    }

    /// Takes a later epoch's standings.
    pub fn update(&mut self, packet: &[u8]) -> Result<(), Reject> {
        let shape = self.dishonest_shape;
        (self.dishonest, self.salt) =
            self.trusted.receive(packet, |reader| Ok((PacketFilter::read(shape, reader)?, reader.u8()?)))?;
        Ok(())
    }

    /// A message signed with the present pseudonym.
    pub fn send(&self, payload: &[u8], now: u64) -> Result<Vec<u8>> {
        let (_, pseudonym, certificate) = self.current()?;
        Ok(pseudonym.sign(Kind::VehicleMessage.packet(&[certificate, &now.to_le_bytes(), bounded(payload)?])))
    }

    /// Checks a message. One of another epoch than the standings held is [`Reject::Untimely`].
    pub fn receive<'a>(&self, packet: &'a [u8]) -> Result<Heard<'a>, Reject> {
        let mut reader = Kind::VehicleMessage.read(packet)?;
        let mut certificate = Kind::Certificate.read(reader.take(CERTIFICATE_BYTES)?)?;
        let (epoch, pseudonym, sent) = (certificate.u64()?, PublicKey(certificate.array()?), reader.u64()?);
        check(epoch == self.trusted.number().unwrap_or(0), Reject::Untimely)?;
        self.authority.verify(&mut certificate)?;
        pseudonym.verify(&mut reader)?;
        let is_trusted = self.trusted.holds(|_| entry(&pseudonym, Standing::Trusted, self.salt));
        let standing =
            match (is_trusted, self.dishonest.contains(&entry(&pseudonym, Standing::Dishonest, self.salt))) {
                (true, false) => Standing::Trusted,
                (false, true) => Standing::Dishonest,
                _ => Standing::Unrated,
            };
        Ok(Heard { pseudonym, standing, message: Message { sent, payload: reader.payload()? } })
    }

    /// A rating of `subject`, for the authority.
    pub fn rate(&self, subject: PublicKey, is_good: bool) -> Result<Vec<u8>> {
        let rater = self.current()?.1.public_key();
        Ok(self.key.authenticate(Kind::Rating.packet(&[&rater.0, &subject.0, &[is_good.into()]]), &[]))
    }

    /// The memory that the two filters take.
    pub fn size_in_bytes(&self) -> usize {
        self.trusted.size_in_bytes() + self.dishonest.size_in_bytes()
    }

    fn current(&self) -> Result<&(u64, Identity, Vec<u8>)> {
        self.current
            .as_ref()
            .ok_or_else(|| Error::InvalidSetting("the vehicle has no certificate yet; renew it".into()))
    }
}
