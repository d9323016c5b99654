//! Filtering false reports on their way to the sink (the en-route authentication bitmap).
//!
//! The sensors that see an event each endorse its report: with a MAC for each forwarder on the path,
//! which go into a filter, and a full one for the sink. Every hop wants a quorum of them. So fewer
//! captured sensors than the quorum cannot get a false report far, and as many as there are above
//! the quorum can spoil their endorsements without stopping a true one.
//!
//! ```
//! use tamis_mesh::broadcast::en_route::Cluster;
//! use tamis_mesh::{Key, Shape};
//!
//! let (master, path) = (Key::from_bytes(rand::random()), [7, 8, 9]);
//! let cluster = Cluster::new(Shape::new(3 * 3, 0.05)?, 3, 2)?;
//! let endorse = |seat| cluster.endorser(&master, seat, &path)?.endorse(b"fire", 60);
//! let report = cluster.combine(&[endorse(0)?, endorse(2)?], b"fire", 60)?;
//! assert!(cluster.forwarder(&master, 8).receive(&report).is_ok());
//! assert_eq!(cluster.deliver(&master, &report)?.payload, b"fire");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use crate::error::{check, require, require_room};
use crate::filter::{Mark, PacketFilter};
use crate::wire::{Kind, bounded};
use crate::{Key, Message, NodeId, Reject, Result, Shape};

type SinkTag = [u8; 8];

/// The sensors that watch one place. The sink has a master key for each cluster.
#[derive(Clone, Copy, Debug)]
pub struct Cluster {
    shape: Shape,
    seats: u8,
    quorum: u8,
}

/// One sensor of a cluster.
#[derive(Clone)]
pub struct Endorser {
    shape: Shape,
    seat: u8,
    sink: Key,
    hops: Vec<Key>,
}

tamis::brief_debug!(Endorser: shape, seat);

/// A node on a cluster's path to the sink. It holds one key for each seat.
#[derive(Clone)]
pub struct Forwarder {
    cluster: Cluster,
    keys: Vec<Key>,
}

tamis::brief_debug!(Forwarder);

impl Cluster {
    /// A cluster of `seats` sensors, of which `quorum` must agree. `shape` has an item for each seat
    /// and each hop.
    pub fn new(shape: Shape, seats: u8, quorum: u8) -> Result<Self> {
        require((1..=seats).contains(&quorum), "a quorum is from 1 to the number of seats")?;
        require_room(seats.into(), shape.items())?;
        Ok(Self { shape, seats, quorum })
    }

    /// The sensor at `seat`, from 0, whose reports go by `path`.
    pub fn endorser(&self, master: &Key, seat: u8, path: &[NodeId]) -> Result<Endorser> {
        require(seat < self.seats, "seats are numbered from 0")?;
        require_room(path.len(), self.hops())?;
        let hops = path.iter().map(|&node| hop_key(master, seat, node)).collect();
        Ok(Endorser { shape: self.shape, seat, sink: sink_key(master, seat), hops })
    }

    /// The forwarder `node`.
    pub fn forwarder(&self, master: &Key, node: NodeId) -> Forwarder {
        Forwarder { cluster: *self, keys: (0..self.seats).map(|seat| hop_key(master, seat, node)).collect() }
    }

    /// Makes a report of the endorsements, which needs no key. Those that are malformed, repeat a
    /// seat or would overfill the filter are left out, and a quorum must remain. Take each only from
    /// the sensor at its seat, over an authenticated link.
    pub fn combine(&self, endorsements: &[impl AsRef<[u8]>], payload: &[u8], sent: u64) -> Result<Vec<u8>> {
        let mut shares = vec![None; self.seats.into()];
        for (seat, tag, filter) in endorsements.iter().flat_map(|packet| self.read_share(packet.as_ref())) {
            shares[usize::from(seat)].get_or_insert((tag, filter));
        }
        let union_without = |shares: &[Option<(SinkTag, PacketFilter)>], left_out: Option<usize>| {
            let mut union = PacketFilter::new(self.shape);
            let kept = shares.iter().enumerate().filter(|&(seat, _)| Some(seat) != left_out);
            kept.flat_map(|(_, share)| share).for_each(|(_, filter)| union.union(filter));
            union
        };
        while union_without(&shares, None).load() > self.shape.limit() {
            let present = (0..shares.len()).filter(|&seat| shares[seat].is_some());
            let greediest = present.min_by_key(|&seat| union_without(&shares, Some(seat)).load());
            shares[greediest.expect("an overfull union has a share")] = None;
        }
        require(
            shares.iter().flatten().count() >= self.quorum.into(),
            "a report needs a quorum of endorsements",
        )?;
        let tags: Vec<u8> =
            shares.iter().flat_map(|share| share.as_ref().map_or([0; 8], |share| share.0)).collect();
        let filter = union_without(&shares, None).to_bytes();
        Ok(Kind::Report.packet(&[&sent.to_le_bytes(), &filter, &tags, bounded(payload)?]))
    }

    /// The sink's check, which rests on the full MACs and not on the filter.
    pub fn deliver<'a>(&self, master: &Key, packet: &'a [u8]) -> Result<Message<'a>, Reject> {
        let (_, tags, message) = self.read_report(packet)?;
        let fields = [&message.sent.to_le_bytes(), message.payload];
        let votes = (0..self.seats)
            .zip(tags)
            .filter(|&(seat, tag)| sink_key(master, seat).gives(tag, "report", &fields));
        check(votes.count() >= self.quorum.into(), Reject::Forged).map(|()| message)
    }

    fn hops(&self) -> usize {
        self.shape.items() / usize::from(self.seats)
    }

    fn read_share(&self, packet: &[u8]) -> Result<(u8, SinkTag, PacketFilter), Reject> {
        let mut reader = Kind::Endorsement.read(packet)?;
        let (seat, tag, filter) =
            (reader.u8()?, reader.array()?, PacketFilter::read(self.shape, &mut reader)?);
        check(seat < self.seats, Reject::Malformed)?;
        check(filter.load() <= self.shape.limit_for(self.hops()), Reject::Overfull)?;
        reader.end().map(|()| (seat, tag, filter))
    }

    fn read_report<'a>(
        &self,
        packet: &'a [u8],
    ) -> Result<(PacketFilter, &'a [SinkTag], Message<'a>), Reject> {
        let mut reader = Kind::Report.read(packet)?;
        let (sent, filter) = (reader.u64()?, PacketFilter::read(self.shape, &mut reader)?);
        let tags = reader.take(usize::from(self.seats) * size_of::<SinkTag>())?.as_chunks().0;
        Ok((filter, tags, Message { sent, payload: reader.payload()? }))
    }
}

impl Endorser {
    /// This sensor's endorsement, for the one that will [combine](Cluster::combine) them.
    pub fn endorse(&self, payload: &[u8], sent: u64) -> Result<Vec<u8>> {
        let message = Message { sent, payload: bounded(payload)? };
        let tag: SinkTag = self.sink.hash("report", &[&sent.to_le_bytes(), payload]);
        let filter = PacketFilter::of(self.shape, self.hops.iter().map(|key| mac(key, message)))?;
        Ok(Kind::Endorsement.packet(&[&[self.seat], &tag, &filter.to_bytes()]))
    }
}

impl Forwarder {
    /// The report, if it should go on.
    pub fn receive<'a>(&self, packet: &'a [u8]) -> Result<Message<'a>, Reject> {
        let (filter, _, message) = self.cluster.read_report(packet)?;
        let votes = self.keys.iter().filter(|key| filter.contains(&mac(key, message))).count();
        check(votes >= self.cluster.quorum.into(), Reject::Forged).map(|()| message)
    }
}

fn hop_key(master: &Key, seat: u8, node: NodeId) -> Key {
    master.child("endorser and hop", &[&[seat], &node.to_le_bytes()])
}

fn sink_key(master: &Key, seat: u8) -> Key {
    master.child("endorser and sink", &[&[seat]])
}

fn mac(key: &Key, message: Message<'_>) -> Mark {
    key.mark("en route", &[&message.sent.to_le_bytes(), message.payload])
}
