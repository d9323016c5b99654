//! A sensitive reading carried in a filter, beside ordinary data (Yang and others).
//!
//! Every packet has a filter. If there is a reading, the filter holds its four hexadecimal digits
//! under a key, and if not, four items of padding; a listener cannot tell which. A MAC covers the
//! packet, so the filter cannot be altered or moved to another. Encrypting a flag and the reading
//! hides as much in fewer bytes: choose this only where packets must carry a filter anyway.
//!
//! ```
//! use tamis_mesh::privacy::readings::Carrier;
//! use tamis_mesh::{Key, Shape};
//!
//! let mut carrier = Carrier::new(Shape::new(4, 0.005)?, Key::from_bytes(rand::random()))?;
//! let packet = carrier.send(b"routine", Some(140), 9)?;
//! assert_eq!(carrier.receive(&packet)?.1, Some(140));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use crate::error::require;
use crate::filter::{Mark, PacketFilter};
use crate::wire::{Kind, bounded};
use crate::{Error, Key, Message, Reject, Result, Shape};

const DIGITS: u8 = 4;

/// Either end of one sensor's channel.
#[derive(Clone, Debug)]
pub struct Carrier {
    shape: Shape,
    key: Key,
    latest: Option<u64>,
}

impl Carrier {
    /// A channel whose `shape` has 4 items and a rate of at most 0.01.
    pub fn new(shape: Shape, key: Key) -> Result<Self> {
        require(
            shape.items() == DIGITS.into() && shape.rate() <= 0.01,
            "use 4 items at a rate of at most 0.01",
        )?;
        Ok(Self { shape, key, latest: None })
    }

    /// A packet with `cover` in the clear. Each needs a later time than the last, or equal readings
    /// would show.
    pub fn send(&mut self, cover: &[u8], reading: Option<u16>, now: u64) -> Result<Vec<u8>> {
        require(Some(now) > self.latest, "each packet needs a later time than the last")?;
        let cover = bounded(cover)?;
        for salt in 0..=u8::MAX {
            let header = Kind::Carrier.packet(&[&now.to_le_bytes(), &[salt]]);
            // Padding is a seventeenth digit, and is redrawn on the same terms, so the salt tells nothing.
            let digit = |place: u8| reading.map_or(16, |reading| (reading >> (4 * place)) as u8 & 15);
            let filter = PacketFilter::of(
                self.shape,
                (0..DIGITS).map(|place| self.mark(&header, place, digit(place))),
            )?;
            if (0..DIGITS).all(|place| self.digits(&filter, &header, place).count() == 1) {
                self.latest = Some(now);
                return Ok(self.key.authenticate([&header, &filter.to_bytes(), cover].concat(), &[]));
            }
        }
        Err(Error::InvalidSetting("no salt made the reading plain; use a lower rate".into()))
    }

    /// The cover, and the reading if there is one. Both are exact.
    pub fn receive<'a>(&self, packet: &'a [u8]) -> Result<(Message<'a>, Option<u16>), Reject> {
        let mut reader = Kind::Carrier.read(packet)?;
        let (sent, _salt, header) = (reader.u64()?, reader.u8()?, reader.consumed());
        let filter = PacketFilter::read(self.shape, &mut reader)?;
        self.key.verify(&mut reader, &[])?;
        let digit = |place| self.digits(&filter, header, place).find(|&digit| digit < 16);
        let reading = (0..DIGITS).map(|place| Some(u16::from(digit(place)?) << (4 * place))).sum();
        Ok((Message { sent, payload: reader.payload()? }, reading))
    }

    fn digits(&self, filter: &PacketFilter, header: &[u8], place: u8) -> impl Iterator<Item = u8> {
        (0..=16).filter(move |&digit| filter.contains(&self.mark(header, place, digit)))
    }

    fn mark(&self, header: &[u8], place: u8, digit: u8) -> Mark {
        self.key.mark("reading", &[header, &[place, digit]])
    }
}
