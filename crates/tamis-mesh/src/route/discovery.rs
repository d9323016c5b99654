use std::collections::BTreeMap;

use crate::error::check;
use crate::filter::{Mark, PacketFilter};
use crate::key::SEAL_BYTES;
use crate::replay::{Guard, GuardSettings};
use crate::wire::{Kind, bounded};
use crate::{Error, Key, LONGEST_PAYLOAD, NodeId, Reject, Result, Shape};

/// Names one discovery, and the route that it finds.
type Label = [u8; 16];

/// A node that finds routes anonymously, with no map and no public key (Chen and others).
///
/// A request is flooded with a tag that only its destination knows for its own. Each node that sends
/// it on adds a mark to its filter, which only that node can recognise. The destination seals the
/// filter into a reply. From then on, a node sends on just the packets that carry its mark. No packet
/// names a node, and a relay keeps nothing for a route.
///
/// A route has room for at least half as many relays as the shape has items. The source starts the
/// filter with decoys, up to the other half, so that its load does not tell how near the source is.
///
/// ```
/// use tamis_mesh::replay::GuardSettings;
/// use tamis_mesh::route::Scout;
/// use tamis_mesh::{Key, Shape};
///
/// let (shape, memory) = (Shape::new(32, 1e-6)?, GuardSettings::new(1_000, 1e-6, 60));
/// let scout = || Scout::new(shape, Key::from_bytes(rand::random()), memory);
/// let (mut ann, mut relay, mut bo, shared) = (scout()?, scout()?, scout()?, Key::from_bytes(rand::random()));
/// ann.add_contact(2, shared.clone());
/// bo.add_contact(1, shared);
///
/// let request = relay.receive(&ann.seek(2, 0)?, 0)?.broadcast.remove(0);
/// let reply = bo.receive(&request, 0)?.broadcast.pop().unwrap();
/// ann.receive(&relay.receive(&reply, 0)?.broadcast[0], 0)?;
/// let data = relay.receive(&ann.send(2, b"hello", 1)?, 1)?.broadcast.remove(0);
/// assert_eq!(bo.receive(&data, 1)?.delivered, Some((1, b"hello".to_vec())));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Scout {
    shape: Shape,
    secret: Key,
    seen: Guard,
    contacts: BTreeMap<NodeId, Contact>,
    requests: u64,
}

tamis::brief_debug!(Scout: shape, requests);

#[derive(Clone, Debug)]
struct Contact {
    key: Key,
    route: Option<(Label, PacketFilter)>,
}

/// What to do with a packet.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Heard {
    /// What to send to all neighbours.
    pub broadcast: Vec<Vec<u8>>,
    /// The contact that it came from, and its payload. An empty one tells that a route was found.
    pub delivered: Option<(NodeId, Vec<u8>)>,
}

impl Scout {
    /// A node with a `secret` of its own.
    pub fn new(shape: Shape, secret: Key, memory: GuardSettings) -> Result<Self> {
        Ok(Self { shape, seen: Guard::new(memory, &secret)?, secret, contacts: BTreeMap::new(), requests: 0 })
    }

    /// Lets it seek and be sought by `contact`, which alone has the same `key`. The id is never sent.
    pub fn add_contact(&mut self, contact: NodeId, key: Key) {
        self.contacts.insert(contact, Contact { key, route: None });
    }

    /// A request for a route to `contact`, to send to all neighbours.
    pub fn seek(&mut self, contact: NodeId, now: u64) -> Result<Vec<u8>> {
        let (key, sent) = (&self.contact(contact)?.key, now.to_le_bytes());
        let label: Label = self.secret.hash("label", &[&sent, &self.requests.to_le_bytes()]);
        let header = Kind::Seeking.packet(&[&label, &sent, &key.hash::<16>("sought", &[&label, &sent])]);
        let decoys = self.secret.digest("decoys", &[&label]).index(self.shape.items() / 2 + 1);
        let filter = PacketFilter::of(self.shape, (0..decoys).map(|number| self.decoy(&label, number)))?;
        self.requests += 1;
        // So that it is not sent again when a neighbour repeats it.
        _ = self.seen.admit(&header, now, now);
        Ok([header, filter.to_bytes()].concat())
    }

    /// A packet for `contact`, along the latest route to or from it. The payload is encrypted, and the
    /// same one twice at one time is one packet.
    pub fn send(&mut self, contact: NodeId, payload: &[u8], now: u64) -> Result<Vec<u8>> {
        let Contact { key, route } = self.contact(contact)?;
        let no_route = || Error::InvalidSetting(format!("there is no route to node {contact}; seek one"));
        let (label, filter) = route.as_ref().ok_or_else(no_route)?;
        // The last part keeps apart two ends that say the same at once.
        let end = self.secret.hash::<8>("end", &[label]);
        let header = Kind::Found.packet(&[label, &now.to_le_bytes(), &filter.to_bytes()]);
        let packet = key.seal(header, &[&end, bounded(payload)?].concat());
        _ = self.seen.admit(&packet, now, now);
        Ok(packet)
    }

    /// Takes a packet from any neighbour. [`Reject::Unknown`] if it is on a route that does not pass here.
    pub fn receive(&mut self, packet: &[u8], now: u64) -> Result<Heard, Reject> {
        if Kind::Seeking.is_of(packet) { self.on_request(packet, now) } else { self.on_routed(packet, now) }
    }

    /// The memory that the filter of recent packets takes.
    pub fn size_in_bytes(&self) -> usize {
        self.seen.size_in_bytes()
    }

    fn on_request(&mut self, packet: &[u8], now: u64) -> Result<Heard, Reject> {
        let mut reader = Kind::Seeking.read(packet)?;
        let (label, sent, tag) = (reader.array::<16>()?, reader.u64()?, reader.array::<16>()?);
        let (header, came) = (reader.consumed(), PacketFilter::read(self.shape, &mut reader)?);
        reader.end()?;
        let is_sought_by =
            |contact: &Contact| contact.key.gives(&tag, "sought", &[&label, &sent.to_le_bytes()]);
        let seeker = self.contacts.iter().find(|(_, contact)| is_sought_by(contact)).map(|(&id, _)| id);
        let onward = self.with(&came, &self.mark(&label));
        // A copy that came too far must not stand in the way of one by a shorter route.
        check(onward.is_some() || seeker.is_some(), Reject::Overfull)?;
        self.seen.admit(header, sent, now)?;

        // The destination floods it too, since its silence would give it away.
        let mut broadcast = Vec::from_iter(onward.map(|filter| [header, &filter.to_bytes()].concat()));
        if let Some(id) = seeker {
            let decoys = (0..2 * self.shape.items()).map(|number| self.decoy(&label, number));
            let padded = decoys.fold(came, |filter, decoy| self.with(&filter, &decoy).unwrap_or(filter));
            self.contacts.entry(id).and_modify(|contact| contact.route = Some((label, padded)));
            broadcast.extend(self.send(id, &[], now).ok());
        }
        Ok(Heard { broadcast, delivered: seeker.map(|id| (id, Vec::new())) })
    }

    fn on_routed(&mut self, packet: &[u8], now: u64) -> Result<Heard, Reject> {
        let mut reader = Kind::Found.read(packet)?;
        let (label, sent) = (reader.array::<16>()?, reader.u64()?);
        let filter = PacketFilter::read(self.shape, &mut reader)?;
        check(
            (8..=8 + LONGEST_PAYLOAD).contains(&reader.rest().len().saturating_sub(SEAL_BYTES)),
            Reject::Malformed,
        )?;
        let is_relay = filter.contains(&self.mark(&label));
        let opened = self
            .contacts
            .iter_mut()
            .find_map(|(&id, contact)| Some((id, contact.key.open(reader).ok()?, contact)));
        check(is_relay || opened.is_some(), Reject::Unknown)?;
        self.seen.admit(packet, sent, now)?;
        let delivered = opened.map(|(id, mut payload, contact)| {
            contact.route = Some((label, filter));
            (id, payload.split_off(8))
        });
        Ok(Heard { broadcast: Vec::from_iter(is_relay.then(|| packet.to_vec())), delivered })
    }

    fn contact(&self, id: NodeId) -> Result<&Contact> {
        self.contacts.get(&id).ok_or_else(|| Error::InvalidSetting(format!("node {id} is not a contact")))
    }

    fn mark(&self, label: &Label) -> Mark {
        self.secret.mark("relay", &[label])
    }

    fn decoy(&self, label: &Label, number: usize) -> Mark {
        self.secret.mark("decoy", &[label, &(number as u32).to_le_bytes()])
    }

    /// `filter` with `mark`, if a receiver would still accept it.
    fn with(&self, filter: &PacketFilter, mark: &Mark) -> Option<PacketFilter> {
        let mut filter = filter.clone();
        filter.insert(mark);
        (filter.load() <= self.shape.limit()).then_some(filter)
    }
}
