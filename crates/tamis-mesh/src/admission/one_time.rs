//! Sensors that speak once in their life, and relay for others.
//!
//! A sensor's message shows its index and a secret ticket. Each relay has a filter of all tickets and
//! a bit for each index, so guesses and replays stop at the first hop. Each relay's filter has its
//! own key: a search through a captured one finds tickets that pass nowhere else.
//!
//! A relay on the path sees the ticket and can put another payload behind it. Later relays cannot
//! tell; the sink can, by a MAC.
//!
//! ```
//! use tamis_mesh::admission::one_time::Sink;
//! use tamis_mesh::{Key, Reject, Shape};
//!
//! let mut sink = Sink::new(Shape::new(500, 1e-6)?, Key::from_bytes(rand::random()));
//! let (packet, mut relay) = (sink.sensor(3)?.send(b"smoke")?, sink.relay(9));
//! assert_eq!(relay.receive(&packet), Ok(3));
//! assert_eq!(relay.receive(&packet), Err(Reject::Replayed));
//! assert_eq!(sink.receive(&packet)?, (3, &b"smoke"[..]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use crate::error::{check, require_room};
use crate::filter::{Mark, PacketFilter};
use crate::key::MAC_BYTES;
use crate::wire::{Kind, bounded};
use crate::{Key, NodeId, Reject, Result, Shape};

type Ticket = [u8; 8];

/// Issues the tickets, and takes the messages.
#[derive(Clone)]
pub struct Sink {
    shape: Shape,
    master: Key,
    spent: Spent,
}

tamis::brief_debug!(Sink: shape);

/// A sensor that has not spoken yet.
#[derive(Debug)]
pub struct Sensor {
    index: u16,
    key: Key,
}

/// A node that forwards each sensor's message once.
#[derive(Clone)]
pub struct Relay {
    key: Key,
    tickets: PacketFilter,
    spent: Spent,
}

tamis::brief_debug!(Relay);

/// A bit for each sensor.
#[derive(Clone, Debug)]
struct Spent(Vec<u8>);

impl Spent {
    fn new(shape: Shape) -> Self {
        Self(vec![0; shape.items().div_ceil(8)])
    }

    fn spend(&mut self, index: u16) -> Result<(), Reject> {
        let (byte, bit) = (self.0.get_mut(usize::from(index / 8)).ok_or(Reject::Unknown)?, 1 << (index % 8));
        check(*byte & bit == 0, Reject::Replayed).map(|()| *byte |= bit)
    }
}

impl Sink {
    /// A sink for as many sensors as `shape` has items.
    pub fn new(shape: Shape, master: Key) -> Self {
        Self { shape, master, spent: Spent::new(shape) }
    }

    /// The sensor at `index`, from 0.
    pub fn sensor(&self, index: u16) -> Result<Sensor> {
        require_room(usize::from(index) + 1, self.shape.items())?;
        Ok(Sensor { index, key: self.sensor_key(index) })
    }

    /// The relay `node`, with its own filter.
    pub fn relay(&self, node: NodeId) -> Relay {
        let (key, mut tickets) = (self.master.for_node(node), PacketFilter::new(self.shape));
        for index in 0..self.shape.items() as u16 {
            tickets.insert(&entry(&key, index, ticket(&self.sensor_key(index))));
        }
        Relay { key, tickets, spent: Spent::new(self.shape) }
    }

    /// The sensor's index and its payload.
    pub fn receive<'a>(&mut self, packet: &'a [u8]) -> Result<(u16, &'a [u8]), Reject> {
        let mut reader = Kind::OneTime.read(packet)?;
        let (index, _): (_, Ticket) = (u16::from_le_bytes(reader.array()?), reader.array()?);
        self.sensor_key(index).verify(&mut reader, &[])?;
        let payload = reader.payload()?;
        self.spent.spend(index).map(|()| (index, payload))
    }

    fn sensor_key(&self, index: u16) -> Key {
        self.master.child("one-time sensor", &[&index.to_le_bytes()])
    }
}

impl Sensor {
    /// The sensor's message. Relays forward only the first that they get from it.
    pub fn send(&self, payload: &[u8]) -> Result<Vec<u8>> {
        let packet =
            Kind::OneTime.packet(&[&self.index.to_le_bytes(), &ticket(&self.key), bounded(payload)?]);
        Ok(self.key.authenticate(packet, &[]))
    }
}

impl Relay {
    /// The sensor's index, if the packet should go on.
    pub fn receive(&mut self, packet: &[u8]) -> Result<u16, Reject> {
        let mut reader = Kind::OneTime.read(packet)?;
        let (index, ticket) = (u16::from_le_bytes(reader.array()?), reader.array()?);
        reader.trailer::<MAC_BYTES>()?;
        reader.payload()?;
        check(self.tickets.contains(&entry(&self.key, index, ticket)), Reject::Unknown)?;
        self.spent.spend(index).map(|()| index)
    }

    /// The memory that the filter and the bits take.
    pub fn size_in_bytes(&self) -> usize {
        self.tickets.size_in_bytes() + self.spent.0.len()
    }
}

fn ticket(sensor: &Key) -> Ticket {
    sensor.hash("ticket", &[])
}

fn entry(relay: &Key, index: u16, ticket: Ticket) -> Mark {
    relay.mark("one time", &[&index.to_le_bytes(), &ticket])
}
