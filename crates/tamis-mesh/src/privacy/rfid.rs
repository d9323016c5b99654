//! Identifying RFID tags that cannot be followed, over precomputed hash chains (Nohara and others).
//!
//! A tag answers with a hash of its state and then hashes the state itself, so no two answers can be
//! linked, even by someone who later opens the tag. The reader has a filter of each tag's next
//! answers, and walks the chain only of those tags whose filter matches.
//!
//! ```
//! use tamis_mesh::privacy::rfid::{Reader, Tag};
//! use tamis_mesh::{Key, Shape};
//!
//! let secret = Key::from_bytes(rand::random());
//! let mut reader = Reader::new(Shape::new(32, 0.01)?, 100);
//! let (index, mut tag) = (reader.enrol(secret.clone())?, Tag::new(secret));
//! let challenge = rand::random();
//! assert_eq!(reader.identify(&tag.respond(&challenge), &challenge)?, index);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use crate::error::require_room;
use crate::filter::{Mark, PacketFilter};
use crate::wire::Kind;
use crate::{Key, Reject, Result, Shape};

type Alias = [u8; 12];

/// A tag, whose whole state is 32 bytes.
#[derive(Clone, Debug)]
pub struct Tag(Key);

impl Tag {
    /// The tag that was enrolled with `secret`.
    pub fn new(secret: Key) -> Self {
        Self(secret)
    }

    /// Answers a reader's random `challenge`. The answer is of no use for any other.
    pub fn respond(&mut self, challenge: &[u8; 16]) -> Vec<u8> {
        let response = self.0.authenticate(Kind::TagResponse.packet(&[&alias(&self.0)]), challenge);
        self.0 = step(&self.0);
        response
    }
}

/// The reader's database.
#[derive(Clone)]
pub struct Reader {
    shape: Shape,
    most_tags: usize,
    /// Each tag's next state, and the filter of the answers from there on.
    tags: Vec<(Key, PacketFilter)>,
}

tamis::brief_debug!(Reader: shape, most_tags);

impl Reader {
    /// A reader for `most_tags`. It finds a tag that others have read fewer times, since it last did,
    /// than `shape` has items.
    pub fn new(shape: Shape, most_tags: usize) -> Self {
        Self { shape, most_tags, tags: Vec::new() }
    }

    /// Adds a tag, and gives its index.
    pub fn enrol(&mut self, secret: Key) -> Result<usize> {
        require_room(self.tags.len() + 1, self.most_tags)?;
        self.tags.push(self.precompute(secret));
        Ok(self.tags.len() - 1)
    }

    /// The index of the tag that gave `response`. The answer is exact.
    pub fn identify(&mut self, response: &[u8], challenge: &[u8; 16]) -> Result<usize, Reject> {
        self.search(response, challenge, None)
    }

    /// As [`Self::identify`], for a tag that others have read past its filter. It walks `depth` steps
    /// of every tag's chain, so ration it.
    pub fn recover(&mut self, response: &[u8], challenge: &[u8; 16], depth: usize) -> Result<usize, Reject> {
        self.search(response, challenge, Some(depth))
    }

    /// The memory that the states and the filters take.
    pub fn size_in_bytes(&self) -> usize {
        self.tags.iter().map(|(state, filter)| size_of_val(state) + filter.size_in_bytes()).sum()
    }

    fn search(
        &mut self,
        response: &[u8],
        challenge: &[u8; 16],
        depth: Option<usize>,
    ) -> Result<usize, Reject> {
        let mut reader = Kind::TagResponse.read(response)?;
        let heard: Alias = reader.array()?;
        let mut whole = reader;
        whole.trailer::<{ crate::key::MAC_BYTES }>()?;
        whole.end()?;
        let (mark, steps) = (entry(heard), depth.unwrap_or(self.shape.items()));
        let (index, state) = (self.tags.iter().enumerate())
            .filter(|(_, (_, filter))| depth.is_some() || filter.contains(&mark))
            .find_map(|(index, (next, _))| {
                Some((index, chain(next).take(steps).find(|state| alias(state) == heard)?))
            })
            .ok_or(Reject::Unknown)?;
        state.verify(&mut reader, challenge)?;
        self.tags[index] = self.precompute(step(&state));
        Ok(index)
    }

    fn precompute(&self, next: Key) -> (Key, PacketFilter) {
        let mut filter = PacketFilter::new(self.shape);
        chain(&next).take(self.shape.items()).for_each(|state| filter.insert(&entry(alias(&state))));
        (next, filter)
    }
}

fn step(state: &Key) -> Key {
    state.child("tag step", &[])
}

fn chain(first: &Key) -> impl Iterator<Item = Key> {
    std::iter::successors(Some(first.clone()), |state| Some(step(state)))
}

fn alias(state: &Key) -> Alias {
    state.hash("tag alias", &[])
}

fn entry(alias: Alias) -> Mark {
    Key::PUBLIC.mark("rfid", &[&alias])
}
