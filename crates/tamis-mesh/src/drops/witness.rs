use super::{flow, mark, name};
use crate::error::check;
use crate::filter::PacketFilter;
use crate::wire::Kind;
use crate::{Identity, Key, Reject, Shape};

/// One node's record of one source's packets, in the latest two windows.
#[derive(Clone)]
pub struct Witness {
    shape: Shape,
    identity: Identity,
    key: Key,
    /// Window w is at w % 2.
    windows: [Window; 2],
}

tamis::brief_debug!(Witness: shape);

#[derive(Clone, Debug)]
struct Window {
    number: u64,
    packets: usize,
    filter: PacketFilter,
}

impl Window {
    fn new(shape: Shape, number: u64) -> Self {
        Self { number, packets: 0, filter: PacketFilter::new(shape) }
    }
}

impl Witness {
    /// A witness for windows of as many packets as `shape` has items, with the `key` that it shares
    /// with the source.
    pub fn new(shape: Shape, identity: Identity, key: Key) -> Self {
        Self { shape, identity, key, windows: [0, 1].map(|number| Window::new(shape, number)) }
    }

    /// Notes a packet that came from the node before this one. Take `window` from a clock, never from
    /// the packet, or that node could wipe the record. Packets must be distinct and unguessable, as
    /// they are with a MAC.
    pub fn record(&mut self, packet: &[u8], window: u64) -> Result<(), Reject> {
        let slot = &mut self.windows[(window % 2) as usize];
        check(window >= slot.number, Reject::Untimely)?;
        if window > slot.number {
            *slot = Window::new(self.shape, window);
        }
        let mark = mark(&self.key, &name(window, packet));
        if slot.filter.contains(&mark) {
            return Ok(());
        }
        check(slot.packets < self.shape.items(), Reject::Busy)?;
        slot.filter.insert(&mark);
        slot.packets += 1;
        Ok(())
    }

    /// The signed filter that the source's `request` asks for.
    pub fn answer(&self, request: &[u8]) -> Result<Vec<u8>, Reject> {
        let mut reader = Kind::AuditRequest.read(request)?;
        let window = reader.u64()?;
        self.key.verify(&mut reader, &[])?;
        reader.end()?;
        let slot = &self.windows[(window % 2) as usize];
        check(window >= slot.number, Reject::Untimely)?;
        let filter = if window == slot.number { &slot.filter } else { &PacketFilter::new(self.shape) };
        Ok(self.identity.sign(Kind::AuditFilter.packet(&[&flow(&self.key, window), &filter.to_bytes()])))
    }

    /// The memory that the filters take.
    pub fn size_in_bytes(&self) -> usize {
        self.windows.iter().map(|window| window.filter.size_in_bytes()).sum()
    }
}
