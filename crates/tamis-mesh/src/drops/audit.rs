use std::collections::BTreeSet;

use super::{Name, flow, mark, name};
use crate::error::{check, require, require_room};
use crate::filter::PacketFilter;
use crate::wire::Kind;
use crate::{Key, PublicKey, Reject, Result, Shape};

/// How many standard deviations above the tolerated loss a link must lose to be blamed.
const MARGIN: f64 = 3.0;

/// The source's audit of one window on one path.
#[derive(Clone)]
pub struct Audit {
    shape: Shape,
    window: u64,
    path: Vec<(PublicKey, Key)>,
    tolerance: f64,
    sent: Vec<Name>,
    /// How many of the packets each node of the path has shown.
    counts: Vec<Option<usize>>,
    silent: Vec<usize>,
}

tamis::brief_debug!(Audit: shape, window, tolerance);

impl Audit {
    /// An audit of `path`, from the source's neighbour to the destination: each node's public key, and
    /// the key shared with it. An honest link loses a share `tolerance` of its packets at most.
    pub fn new(shape: Shape, window: u64, path: Vec<(PublicKey, Key)>, tolerance: f64) -> Result<Self> {
        require((1..=255).contains(&path.len()), "a path has 1 to 255 nodes")?;
        require((0.0..1.0).contains(&tolerance), "the tolerance is at least 0 and below 1")?;
        let counts = vec![None; path.len()];
        Ok(Self { shape, window, path, tolerance, sent: Vec::new(), counts, silent: Vec::new() })
    }

    /// Notes a packet that the source sent in the window. Record them all before the first request.
    pub fn record(&mut self, packet: &[u8]) -> Result<()> {
        require(self.counts.iter().all(Option::is_none), "the search has begun; start another audit")?;
        require_room(self.sent.len() + 1, self.shape.items())?;
        self.sent.push(name(self.window, packet));
        Ok(())
    }

    /// The place on the path to ask next, and the request. `None` when the search is over.
    pub fn request(&self) -> Option<(usize, Vec<u8>)> {
        let place = self.next()?;
        Some((
            place,
            self.path[place].1.authenticate(Kind::AuditRequest.packet(&[&self.window.to_le_bytes()]), &[]),
        ))
    }

    /// Takes the answer to the present request.
    pub fn receive(&mut self, answer: &[u8]) -> Result<(), Reject> {
        let place = self.next().ok_or(Reject::Unknown)?;
        let ((signer, key), mut reader) = (&self.path[place], Kind::AuditFilter.read(answer)?);
        check(reader.array()? == flow(key, self.window), Reject::Unknown)?;
        let filter = PacketFilter::read(self.shape, &mut reader)?;
        signer.verify(&mut reader)?;
        reader.end()?;
        self.counts[place] = Some(self.sent.iter().filter(|name| filter.contains(&mark(key, name))).count());
        Ok(())
    }

    /// Gives up on the present request. The node's link is blamed, and the search goes on around it.
    /// Send requests by another way than the path, or a dropper can silence the honest nodes behind it.
    pub fn skip(&mut self) {
        if let Some(place) = self.next() {
            self.silent.push(place);
            if place == self.path.len() - 1 {
                self.counts[place] = Some(0);
            }
        }
    }

    /// The links found at fault so far, in order, each as the place of the node that it leads to.
    pub fn faulty_links(&self) -> Vec<usize> {
        let narrowed = self.lossy_stretches().filter(|&stretch| self.unasked(stretch).is_empty());
        let links = narrowed.flat_map(|(first, last)| first..=last).chain(self.silent.iter().copied());
        links.collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn next(&self) -> Option<usize> {
        let destination = self.path.len() - 1;
        if self.counts[destination].is_none() {
            return Some(destination);
        }
        let inside =
            self.lossy_stretches().map(|stretch| self.unasked(stretch)).find(|inside| !inside.is_empty())?;
        Some(inside[(inside.len() - 1) / 2])
    }

    /// The nodes inside a stretch that may yet narrow it.
    fn unasked(&self, (first, last): (usize, usize)) -> Vec<usize> {
        (first..last).filter(|place| !self.silent.contains(place)).collect()
    }

    /// The first and last link of each stretch between two known counts that loses too much.
    fn lossy_stretches(&self) -> impl Iterator<Item = (usize, usize)> {
        let (mut first, mut entered) = (0, self.sent.len());
        self.counts.iter().enumerate().filter_map(move |(last, &count)| {
            let (left, stretch) = (count?, (first, last));
            let tolerated = self.tolerance * entered as f64;
            // False positives make packets seem to come, and then to be lost.
            let noise = tolerated + self.shape.rate() * (self.sent.len() - entered) as f64;
            let is_lossy = entered.saturating_sub(left) as f64 > noise + MARGIN * noise.sqrt() + 1.0;
            (first, entered) = (last + 1, left);
            is_lossy.then_some(stretch)
        })
    }
}
