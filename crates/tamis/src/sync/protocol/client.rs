use super::Protocol;
use super::frames::{FROM_CLIENT, FROM_SERVER, Frames, Tag};
use super::graphene::{self, ROUNDS, Screen};
use super::plan::{Sizes, Step};
use super::set::{Keys, Set, hash_of_set};
use crate::Seed;
use crate::sync::error::{ProtocolError, Result, require};
use crate::sync::wire::{Cursor, LONGEST_NUMBER, put_number};
use crate::sync::{Iblt, RatelessDecoder};

const DEFAULT_LIMIT: u64 = 1 << 30;
/// An item counts as at least this much against the limit, since each takes memory however short.
const LEAST_ITEM_BYTES: u64 = 16;
const LONGEST_SYMBOL: u64 = 17;

/// How two sets differ, confirmed by a hash of the server's whole set.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// Where the items that the server lacks first come in the client's list, in rising order.
    pub only_here: Vec<usize>,
    /// The items that the client lacks. Those of one message are in the server's order.
    pub only_there: Vec<Vec<u8>>,
    /// The method that settled it.
    pub method: Method,
}

/// A way of finding the difference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// The hashes of the sets were equal.
    Equal,
    /// The rateless IBLT.
    Rateless,
    /// Graphene's first protocol: the server's filter and table were enough.
    GrapheneFirst,
    /// Graphene's second protocol: the client answered with a filter of its own.
    GrapheneSecond,
    /// The server listed its ids, eight bytes each.
    Ids,
    /// The server sent every item.
    Whole,
}

/// The side that asks, and learns how its set differs from a [`Server`](super::Server)'s.
///
/// The result is exact or an error. It uses the rateless IBLT, and changes to a list of ids or to the
/// whole set when the symbols show that to be cheaper. The [module](crate::sync) has an example.
pub struct Client<'a, I> {
    items: &'a [I],
    keys: Keys,
    limit: u64,
    frames: Frames,
    /// Made when first needed, so that the hello can leave before the items are hashed.
    set: Option<Set>,
    decoder: Option<RatelessDecoder>,
    theirs: Announcement,
    due: Due,
    method: Method,
    /// By rank, whether the server is thought to have our item.
    is_common: Vec<bool>,
    received: Vec<Vec<u8>>,
}

crate::brief_debug!([I] Client<'_, I>: limit);

#[derive(Debug, Default)]
struct Announcement {
    hash: [u8; 32],
    items: u64,
    bytes: u64,
}

/// What the server is to send next.
#[derive(Debug)]
enum Due {
    Hello,
    Symbols(usize),
    Ids,
    LastItems,
    FirstSummary,
    ScreenedItems,
    SecondSummary,
    Nothing(Difference),
}

impl<'a, I: AsRef<[u8]>> Client<'a, I> {
    /// A client with the set of `items`, which may repeat and be in any order, and a random salt.
    pub fn new(items: &'a [I]) -> Self {
        Self::with_seed(items, Seed::random())
    }

    /// As [`Self::new`], with `seed` as the salt. It is sent to the server, so use it for nothing else.
    pub fn with_seed(items: &'a [I], seed: Seed) -> Self {
        let mut frames = Frames::new(FROM_SERVER);
        frames.greet(FROM_CLIENT);
        frames.send(Tag::Hello, &seed.to_bytes());
        Self {
            items,
            keys: Keys::new(seed.to_bytes()),
            limit: DEFAULT_LIMIT,
            frames,
            set: None,
            decoder: None,
            theirs: Announcement::default(),
            due: Due::Hello,
            method: Method::Rateless,
            is_common: Vec::new(),
            received: Vec::new(),
        }
    }

    /// Uses Graphene (Ozisik and others) instead. Choose it when the client holds all or most of the
    /// server's items among many others, as a pool of transactions does a block's: it then takes one
    /// round trip and under two bytes for each of the server's items. If both of its protocols
    /// fail, the server lists its ids. Call this before anything is sent.
    #[must_use]
    pub fn with_graphene(mut self) -> Self {
        if matches!((&self.due, self.method), (Due::Hello, Method::Rateless)) {
            self.method = Method::GrapheneFirst;
            self.ask_with_number(Tag::Graphene, self.items.len() as u64);
        }
        self
    }

    /// Refuses a server whose set is larger than `bytes`, counting its items as at least 16 bytes on
    /// average. The default is 1 GiB.
    #[must_use]
    pub fn with_limit(self, bytes: u64) -> Self {
        Self { limit: bytes, ..self }
    }

    /// The difference, or [`ProtocolError::EndedEarly`] if the exchange is not done.
    pub fn finish(self) -> Result<Difference> {
        match self.due {
            Due::Nothing(difference) => Ok(difference),
            _ => Err(ProtocolError::EndedEarly),
        }
    }

    fn allowed(&self) -> Option<(Tag, u64)> {
        let Announcement { items, bytes, .. } = self.theirs;
        Some(match self.due {
            Due::Hello => (Tag::Hello, 32 + 2 * LONGEST_NUMBER as u64),
            Due::Symbols(count) => (Tag::Symbols, count as u64 * LONGEST_SYMBOL),
            Due::Ids => (Tag::Ids, items.saturating_mul(8)),
            Due::LastItems | Due::ScreenedItems => (Tag::Items, bytes),
            Due::FirstSummary => (Tag::Graphene, graphene::longest_message(items)),
            Due::SecondSummary => (Tag::Recover, graphene::longest_message(items)),
            Due::Nothing(_) => return None,
        })
    }

    /// Takes the message that was due, sends the next request, and says what is due then.
    fn step(&mut self, set: &Set, message: Cursor<'_>) -> Result<Due> {
        match self.due {
            Due::Hello => self.take_hello(set, message),
            Due::Symbols(count) => self.take_symbols(set, message, count),
            Due::Ids => self.take_ids(set, message),
            Due::LastItems => self.take_items(message).and_then(|()| self.conclude(set)),
            Due::FirstSummary => self.take_summary(set, message, ROUNDS[0]),
            Due::ScreenedItems => self.take_items(message).map(|()| Due::SecondSummary),
            Due::SecondSummary => self.take_summary(set, message, ROUNDS[2]),
            Due::Nothing(_) => unreachable!("no message is allowed after the end"),
        }
    }

    fn take_hello(&mut self, set: &Set, mut hello: Cursor<'_>) -> Result<Due> {
        self.theirs = Announcement { hash: hello.array()?, items: hello.number()?, bytes: hello.number()? };
        hello.end()?;
        let bytes = self.theirs.bytes.max(self.theirs.items.saturating_mul(LEAST_ITEM_BYTES));
        if bytes > self.limit {
            return Err(ProtocolError::TooLarge { bytes, limit: self.limit });
        }
        self.is_common = vec![true; set.len()];
        if self.method == Method::GrapheneFirst {
            Ok(Due::FirstSummary)
        } else if self.theirs.hash == hash_of_set(&set.hashes) {
            Ok(Due::Nothing(Difference {
                only_here: Vec::new(),
                only_there: Vec::new(),
                method: Method::Equal,
            }))
        } else {
            Ok(self.plan(set, 0, 0.0))
        }
    }

    fn plan(&mut self, set: &Set, symbols: usize, estimate: f64) -> Due {
        let Announcement { items: their_items, bytes: their_bytes, .. } = self.theirs;
        match (Sizes { our_items: set.len() as u64, their_items, their_bytes }).next_step(symbols, estimate) {
            Step::Symbols(count) => {
                self.ask_with_number(Tag::Symbols, count as u64);
                Due::Symbols(count)
            }
            Step::Ids => self.start_over(Method::Ids),
            Step::Whole => self.start_over(Method::Whole),
        }
    }

    fn take_symbols(&mut self, set: &Set, symbols: Cursor<'_>, count: usize) -> Result<Due> {
        let mut decoder =
            self.decoder.take().unwrap_or_else(|| RatelessDecoder::new(&set.ids(), self.keys.seed));
        let expected = decoder.symbols() + count;
        decoder.receive(symbols.0)?;
        require(decoder.symbols() == expected, "it sent another number of symbols than was asked for")?;
        if decoder.is_complete() {
            return self.settle(set, decoder.only_here(), decoder.only_there());
        }
        let due = self.plan(set, expected, decoder.estimated_difference());
        self.decoder = matches!(due, Due::Symbols(_)).then_some(decoder);
        Ok(due)
    }

    fn take_summary(&mut self, set: &Set, mut summary: Cursor<'_>, round: u64) -> Result<Due> {
        let screen = Screen::read(&mut summary, round)?;
        let mut table = Iblt::read(summary, self.keys.seed)?;
        let mut candidates = Vec::new();
        for (is_common, &hash) in self.is_common.iter_mut().zip(&set.hashes) {
            *is_common = *is_common && screen.passes(hash);
            if *is_common {
                table.apply(hash[0], &[], -1);
                candidates.push(hash);
            }
        }
        let listing = table.list();
        if listing.is_complete {
            let [only_here, only_there] =
                [listing.removed, listing.inserted].map(|side| side.into_iter().map(|(id, _)| id));
            return self.settle(set, only_here, only_there);
        }
        let (theirs, passed, rate) = (self.theirs.items as f64, candidates.len() as f64, screen.rate());
        let held = graphene::members_among(passed, set.len() as f64, rate).unwrap_or(passed / 2.0);
        let mut request = Vec::new();
        put_number(&mut request, candidates.len() as u64);
        Screen::new(&candidates, (theirs - held).clamp(theirs / 100.0, theirs), 0.0, ROUNDS[1])
            .put(&mut request);
        if self.method == Method::GrapheneSecond || request.len() as u64 > self.theirs.items.saturating_mul(8)
        {
            return Ok(self.start_over(Method::Ids));
        }
        self.method = Method::GrapheneSecond;
        self.frames.send(Tag::Recover, &request);
        Ok(Due::ScreenedItems)
    }

    /// Goes on from a difference that is known by ids.
    fn settle(
        &mut self,
        set: &Set,
        only_here: impl Iterator<Item = u64>,
        only_there: impl Iterator<Item = u64>,
    ) -> Result<Due> {
        only_here.filter_map(|id| set.rank_of(id)).for_each(|rank| self.is_common[rank] = false);
        let request: Vec<u8> = only_there.flat_map(u64::to_le_bytes).collect();
        if request.is_empty() {
            return self.conclude(set);
        }
        self.frames.send(Tag::Fetch, &request);
        Ok(Due::LastItems)
    }

    fn start_over(&mut self, method: Method) -> Due {
        self.method = method;
        self.is_common.fill(false);
        if method == Method::Ids {
            self.frames.send(Tag::Ids, &[]);
            return Due::Ids;
        }
        self.received.clear();
        self.frames.send(Tag::Items, &[]);
        Due::LastItems
    }

    fn take_ids(&mut self, set: &Set, ids: Cursor<'_>) -> Result<Due> {
        let mut received: Vec<u64> = self.received.iter().map(|item| self.keys.hash(item)[0]).collect();
        received.sort_unstable();
        let ids = ids.ids()?;
        let mut picks = vec![0u8; ids.len().div_ceil(8)];
        for (their_rank, id) in ids.enumerate() {
            match set.rank_of(id) {
                Some(rank) => self.is_common[rank] = true,
                None => {
                    picks[their_rank / 8] |=
                        u8::from(received.binary_search(&id).is_err()) << (their_rank % 8)
                }
            }
        }
        if picks.iter().all(|&byte| byte == 0) {
            return self.conclude(set);
        }
        self.frames.send(Tag::Pick, &picks);
        Ok(Due::LastItems)
    }

    fn take_items(&mut self, mut items: Cursor<'_>) -> Result<()> {
        while !items.is_empty() {
            require((self.received.len() as u64) < self.theirs.items, "it sent more items than it has")?;
            self.received.push(items.string()?.to_vec());
        }
        Ok(())
    }

    /// Checks that our common items and those received make up the server's set. If two items
    /// shared an id they will not, and only the whole set can tell them apart.
    fn conclude(&mut self, set: &Set) -> Result<Due> {
        let received = Set::new(&self.received, &self.keys);
        let (mut is_new, mut theirs) = (vec![false; self.received.len()], Vec::new());
        for (hash, index) in received.hashes.into_iter().zip(received.indices) {
            if let Ok(rank) = set.hashes.binary_search(&hash) {
                self.is_common[rank] = true;
            } else {
                is_new[index] = true;
                theirs.push(hash);
            }
        }
        theirs.extend(
            set.hashes.iter().zip(&self.is_common).filter(|(_, is_common)| **is_common).map(|(hash, _)| hash),
        );
        theirs.sort();
        if hash_of_set(&theirs) != self.theirs.hash {
            return if self.method == Method::Whole {
                Err(ProtocolError::Unconfirmed)
            } else {
                Ok(self.start_over(Method::Whole))
            };
        }
        let only_here = set.indices_of((0..set.len()).filter(|&rank| !self.is_common[rank]));
        let only_there =
            self.received.drain(..).zip(is_new).filter_map(|(item, is_new)| is_new.then_some(item));
        Ok(Due::Nothing(Difference { only_here, only_there: only_there.collect(), method: self.method }))
    }

    fn ask_with_number(&mut self, tag: Tag, number: u64) {
        let mut request = Vec::new();
        put_number(&mut request, number);
        self.frames.send(tag, &request);
    }
}

impl<I: AsRef<[u8]>> Protocol for Client<'_, I> {
    fn receive(&mut self, bytes: &[u8]) -> Result<()> {
        self.frames.push(bytes);
        while let Some((_, message)) = self.frames.next(self.allowed().as_slice())? {
            let set = self.set.take().unwrap_or_else(|| Set::new(self.items, &self.keys));
            let due = self.step(&set, Cursor(&message));
            self.set = Some(set);
            self.due = due?;
        }
        Ok(())
    }

    fn transmit(&mut self) -> Vec<u8> {
        self.frames.take_outgoing()
    }

    fn prepare(&mut self) {
        let set = self.set.get_or_insert_with(|| Set::new(self.items, &self.keys));
        // A server that overstates its set could make us ask for far more than it will send.
        if let Due::Symbols(count) = self.due {
            let decoder =
                self.decoder.get_or_insert_with(|| RatelessDecoder::new(&set.ids(), self.keys.seed));
            decoder.prepare(count.min(set.len()));
        }
    }

    fn is_done(&self) -> bool {
        matches!(self.due, Due::Nothing(_))
    }
}
