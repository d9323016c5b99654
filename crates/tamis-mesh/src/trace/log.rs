use tamis::Digest;
use tamis::filter::variants::Paged;

use super::{FORGOTTEN, MOST_NEIGHBOURS, Name, SEEN, Sighting, UNSEEN, name};
use crate::error::{require, require_room};
use crate::wire::{Kind, node_list};
use crate::{Key, NodeId, Reject, Result};

/// What a log stores with each packet. Every kind knows its time, to within a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tagging {
    /// Nothing more. A node that saw the packet can only point to all its neighbours.
    Time,
    /// The TTL, which orders the path, and tells a packet from its copies on other paths.
    Ttl,
    /// The neighbour that it came from, in the same filter. A query tests each neighbour, and each
    /// test may be wrong.
    SpaceTime,
    /// As `SpaceTime`, with a filter for each neighbour. It takes more memory, but a neighbour that
    /// floods can push out only its own packets.
    PerNeighbour,
}

/// The size of a [`Log`]. A filter holds `page_items` times `pages` packets at most.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct LogSettings {
    /// What is stored.
    pub tagging: Tagging,
    /// The rate of one page; 0.001 by default.
    pub rate: f64,
    /// The longest time that a page covers; 60 by default.
    pub span: u64,
    /// The most packets in a page, up to 100,000; 56 by default.
    pub page_items: u32,
    /// The pages kept; 16 by default.
    pub pages: usize,
}

impl LogSettings {
    /// Settings with the defaults.
    pub fn new(tagging: Tagging) -> Self {
        Self { tagging, rate: 1e-3, span: 60, page_items: 56, pages: 16 }
    }
}

/// A node's memory of the packets that it forwarded. A flood shortens it and leaves its rate alone,
/// and a log that may have forgotten a packet says so.
#[derive(Clone)]
pub struct Log {
    settings: LogSettings,
    key: Key,
    neighbours: Vec<NodeId>,
    books: Vec<Book>,
}

tamis::brief_debug!(Log);

#[derive(Clone, Debug)]
struct Book {
    pages: Paged,
    /// The packets in the open page, and their earliest and latest time.
    open: Option<(u32, u64, u64)>,
    /// The latest time in any page that was dropped.
    forgotten: Option<u64>,
}

impl Book {
    /// Closes each page itself, to know when the oldest goes.
    fn insert(&mut self, digest: Digest, time: u64, settings: &LogSettings) -> Result<()> {
        let grown = self.open.map(|(items, first, last)| (items + 1, first.min(time), last.max(time)));
        let grown = grown
            .filter(|&(items, first, last)| items <= settings.page_items && last - first < settings.span);
        if grown.is_none() {
            if self.pages.pages().count() > settings.pages {
                self.forgotten = self.forgotten.max(self.pages.pages().next().map(|times| *times.end()));
            }
            self.pages.close_page()?;
        }
        self.open = grown.or(Some((1, time, time)));
        Ok(self.pages.insert_digest(digest, time)?)
    }
}

impl Log {
    /// An empty log for a node with up to 255 `neighbours`. Its `key` is [`Key::for_node`] of the
    /// tracer's master key.
    pub fn new(settings: LogSettings, key: Key, neighbours: &[NodeId]) -> Result<Self> {
        require_room(neighbours.len(), MOST_NEIGHBOURS)?;
        require((1..=100_000).contains(&settings.page_items), "a page has 1 to 100,000 packets")?;
        let pages = Paged::with_seed(settings.rate, settings.span, settings.pages, key.seed("log"))?;
        let count = if settings.tagging == Tagging::PerNeighbour { neighbours.len() } else { 1 };
        let books = vec![Book { pages, open: None, forgotten: None }; count];
        Ok(Self { settings, key, neighbours: neighbours.to_vec(), books })
    }

    /// Notes a packet that this node forwards.
    pub fn record(&mut self, sighting: Sighting<'_>) -> Result<()> {
        let place = self.neighbours.iter().position(|&neighbour| neighbour == sighting.from);
        require(place.is_some(), "the packet came from a node that is not a neighbour")?;
        let (book, digest) = self.entry(name(sighting.packet), place.unwrap_or(0), sighting.ttl);
        self.books[book].insert(digest, sighting.time, &self.settings)
    }

    /// Answers a [`Tracer`](super::Tracer)'s query.
    pub fn answer(&self, query: &[u8]) -> Result<Vec<u8>, Reject> {
        let mut reader = Kind::TraceQuery.read(query)?;
        let (name, ttl, during) = (reader.array()?, reader.u8()?, reader.u64()?..=reader.u64()?);
        self.key.verify(&mut reader, &[])?;
        reader.end()?;
        let may_have_sent = |&place: &usize| {
            let (book, digest) = self.entry(name, place, ttl);
            self.books[book].pages.contains_digest(digest, during.clone())
        };
        let leads: Vec<NodeId> =
            (0..self.neighbours.len()).filter(may_have_sent).map(|at| self.neighbours[at]).collect();
        let verdict = match leads[..] {
            [] if self.books.iter().any(|book| book.forgotten >= Some(*during.start())) => FORGOTTEN,
            [] => UNSEEN,
            _ => SEEN,
        };
        Ok(self.key.authenticate(Kind::TraceAnswer.packet(&[&[verdict], &node_list(&leads)]), query))
    }

    /// The memory that the pages take.
    pub fn size_in_bytes(&self) -> usize {
        self.books.iter().map(|book| book.pages.size_in_bytes()).sum()
    }

    /// The book and the digest for a packet from the neighbour at `place`.
    fn entry(&self, name: Name, place: usize, ttl: u8) -> (usize, Digest) {
        let (book, tag) = match self.settings.tagging {
            Tagging::Time => (0, 0),
            Tagging::Ttl => (0, ttl.into()),
            Tagging::SpaceTime => (0, self.neighbours[place]),
            Tagging::PerNeighbour => (place, self.neighbours[place]),
        };
        (book, self.key.digest("log", &[&name, &tag.to_le_bytes()]))
    }
}
