//! Short sequence numbers with a window filter (LOFT).

use std::ops::Range;

use tamis::filter::Counting;
use tamis::prelude::*;
use tamis::{Digest, Hasher};

use crate::error::{check, require};
use crate::wire::{Kind, bounded};
use crate::{Key, Reject, Result};

/// How many numbers below the highest may still come, as they do over several hops.
const BEHIND: u64 = 64;
const FILTER_RATE: f64 = 0.01;

/// The low byte of a sequence number, and two bytes that only the two ends can compute from it.
type Stub = [u8; 3];
type Tag = [u8; 8];

fn stub(hasher: &Hasher, number: u64) -> Stub {
    let [first, second, ..] = hasher.digest(number).low().to_le_bytes();
    [number as u8, first, second]
}

/// The sending end of one direction of a link. A key serves one direction only.
///
/// A packet's MAC covers its whole sequence number, of which the packet carries a stub.
///
/// ```
/// use tamis_mesh::replay::{Receiver, Sender};
/// use tamis_mesh::{Key, Reject};
///
/// let key = Key::from_bytes(rand::random());
/// let (mut sender, mut receiver) = (Sender::new(key.clone(), 0), Receiver::new(key, 0, 128)?);
/// let packet = sender.send(b"21.5")?;
/// assert_eq!(receiver.receive(&packet)?, b"21.5");
/// assert_eq!(receiver.receive(&packet), Err(Reject::Unknown));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Sender {
    key: Key,
    hasher: Hasher,
    next: u64,
}

impl Sender {
    /// A sender whose first packet has the number `next`: 0, or what was saved before a restart.
    pub fn new(key: Key, next: u64) -> Self {
        Self { hasher: Hasher::new(key.seed("stubs")), key, next }
    }

    /// A packet with a stub of its number.
    pub fn send(&mut self, payload: &[u8]) -> Result<Vec<u8>> {
        self.packet(Kind::Short, &stub(&self.hasher, self.next), payload)
    }

    /// A packet with its whole number, which passes however many were lost. Send one now and then.
    pub fn send_full(&mut self, payload: &[u8]) -> Result<Vec<u8>> {
        self.packet(Kind::Full, &self.next.to_le_bytes(), payload)
    }

    /// The number of the next packet, to save.
    pub fn next_number(&self) -> u64 {
        self.next
    }

    fn packet(&mut self, kind: Kind, number: &[u8], payload: &[u8]) -> Result<Vec<u8>> {
        require(self.next < u64::MAX, "the sequence numbers are used up; change the key")?;
        let mut packet = kind.packet(&[number, bounded(payload)?]);
        let tag: Tag = self.key.hash("link", &[&self.next.to_le_bytes(), &packet]);
        packet.extend(tag);
        self.next += 1;
        Ok(packet)
    }
}

/// The receiving end, with a counting filter of the stubs that may come next.
///
/// Nearly all replays and junk miss the filter and cost no MAC. What passes is checked exactly.
#[derive(Clone, Debug)]
pub struct Receiver {
    key: Key,
    expected: Counting,
    ahead: u64,
    /// One above the highest number accepted.
    next: u64,
    /// Bit i is set if number `next - 1 - i` has yet to come.
    missing: u64,
    macs: u64,
}

impl Receiver {
    /// A receiver that takes numbers from `next` on, and outlasts the loss of fewer than `window` in
    /// a row.
    pub fn new(key: Key, next: u64, window: u16) -> Result<Self> {
        require(window > 0, "the window is at least 1")?;
        let expected = Counting::with_seed(u64::from(window) + BEHIND, FILTER_RATE, key.seed("stubs"))?;
        let mut receiver = Self { key, expected, ahead: window.into(), next, missing: 0, macs: 0 };
        receiver.window().for_each(|number| receiver.expect(number));
        Ok(receiver)
    }

    /// The payload, once. A replay of a short packet is [`Reject::Unknown`], as junk is.
    pub fn receive<'a>(&mut self, packet: &'a [u8]) -> Result<&'a [u8], Reject> {
        let is_full = Kind::Full.is_of(packet);
        let mut reader = if is_full { Kind::Full } else { Kind::Short }.read(packet)?;
        let (covered, tag): (_, Tag) = reader.trailer()?;
        let candidates: Vec<u64> = if is_full {
            let number = reader.u64()?;
            check(number < u64::MAX && self.is_fresh(number), Reject::Replayed)?;
            vec![number]
        } else {
            let sent: Stub = reader.array()?;
            check(self.expected.contains(sent), Reject::Unknown)?;
            let window = self.window();
            let first = window.start.saturating_add(sent[0].wrapping_sub(window.start as u8).into());
            let fits = |&number: &u64| self.is_fresh(number) && stub(self.expected.hasher(), number) == sent;
            (first..window.end).step_by(256).filter(fits).collect()
        };
        check(!candidates.is_empty(), Reject::Unknown)?;
        let payload = reader.payload()?;
        let number = candidates.into_iter().find(|number| {
            self.macs += 1;
            self.key.gives(&tag, "link", &[&number.to_le_bytes(), covered])
        });
        self.accept(number.ok_or(Reject::Forged)?);
        Ok(payload)
    }

    /// One above the highest number accepted, to save.
    pub fn next_number(&self) -> u64 {
        self.next
    }

    /// How many MACs it has computed.
    #[doc(hidden)]
    pub fn macs_computed(&self) -> u64 {
        self.macs
    }

    /// The memory that the filter takes.
    pub fn size_in_bytes(&self) -> usize {
        self.expected.size_in_bytes()
    }

    fn window(&self) -> Range<u64> {
        self.next.saturating_sub(BEHIND)..self.next.saturating_add(self.ahead)
    }

    fn is_fresh(&self, number: u64) -> bool {
        number >= self.next
            || (self.next - number <= BEHIND && self.missing >> (self.next - 1 - number) & 1 == 1)
    }

    fn digest(&self, number: u64) -> Digest {
        self.expected.hasher().digest(stub(self.expected.hasher(), number))
    }

    fn expect(&mut self, number: u64) {
        if self.is_fresh(number) {
            self.expected.insert_digest(self.digest(number)).expect("a counting filter refuses nothing");
        }
    }

    /// Keeps the filter equal to the fresh numbers of the window, as that slides.
    fn accept(&mut self, number: u64) {
        let (old, next) = (self.window(), self.next.max(number + 1));
        let leaving = old.start..old.end.min(next.saturating_sub(BEHIND));
        for gone in leaving.chain(old.contains(&number).then_some(number)) {
            if self.is_fresh(gone) {
                self.expected.remove_digest(self.digest(gone));
            }
        }
        let shift = u32::try_from(next - self.next).unwrap_or(u32::MAX);
        self.missing = !(!self.missing).unbounded_shl(shift) & !(1 << (next - 1 - number));
        self.next = next;
        let new = self.window();
        (old.end.max(new.start)..new.end).for_each(|number| self.expect(number));
    }
}
