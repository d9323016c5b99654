use super::Protocol;
use super::frames::{FROM_CLIENT, FROM_SERVER, Frames, Tag};
use super::graphene::{self, ROUNDS, Screen};
use super::plan::most_symbols;
use super::set::{Keys, Set, hash_of_set};
use crate::sync::RatelessEncoder;
use crate::sync::error::{Result, require};
use crate::sync::wire::{Cursor, LONGEST_NUMBER, put_number, put_string, string_size};

/// Each batch of symbols reads the whole set, and an honest client's grow by a tenth or more.
const MOST_BATCHES: usize = 256;

/// The side that answers one [`Client`](super::Client), by whichever method that chooses. The client
/// can learn every item; the server learns none of the client's.
pub struct Server<'a, I> {
    items: &'a [I],
    frames: Frames,
    session: Option<Session>,
}

crate::brief_debug!([I] Server<'_, I>);

#[derive(Debug)]
struct Session {
    keys: Keys,
    set: Set,
    encoder: Option<RatelessEncoder>,
    batches: usize,
    /// The client's number of items, and the rate of the screen that it was sent for them.
    screened: (f64, f64),
    /// The requests that may still come, with their longest bodies. Only symbols may come twice.
    allowed: Vec<(Tag, u64)>,
}

impl<'a, I: AsRef<[u8]>> Server<'a, I> {
    /// A server of the set of `items`, which may repeat and be in any order.
    pub fn new(items: &'a [I]) -> Self {
        Self { items, frames: Frames::new(FROM_CLIENT), session: None }
    }

    fn open(&mut self, mut hello: Cursor<'_>) -> Result<Session> {
        let keys = Keys::new(hello.array()?);
        let set = Set::new(self.items, &keys);
        let (items, number) = (set.len() as u64, LONGEST_NUMBER as u64);
        let mut body = hash_of_set(&set.hashes).to_vec();
        put_number(&mut body, items);
        put_number(
            &mut body,
            set.indices.iter().map(|&index| string_size(self.items[index].as_ref().len())).sum(),
        );
        self.frames.greet(FROM_SERVER);
        self.frames.send(Tag::Hello, &body);
        let allowed = vec![
            (Tag::Symbols, number),
            (Tag::Ids, 0),
            (Tag::Pick, items.div_ceil(8)),
            (Tag::Fetch, 8 * items),
            (Tag::Items, 0),
            (Tag::Graphene, number),
            (Tag::Recover, graphene::longest_message(items)),
        ];
        Ok(Session { keys, set, encoder: None, batches: 0, screened: (0.0, 1.0), allowed })
    }

    fn answer(&mut self, session: &mut Session, tag: Tag, mut request: Cursor<'_>) -> Result<()> {
        let Session { keys, set, encoder, batches, screened, allowed } = session;
        *batches += usize::from(tag == Tag::Symbols);
        allowed.retain(|&(other, _)| other != tag || tag == Tag::Symbols && *batches < MOST_BATCHES);
        match tag {
            Tag::Symbols => {
                let encoder = encoder.get_or_insert_with(|| RatelessEncoder::new(&set.ids(), keys.seed));
                let (count, left) =
                    (request.number()?, most_symbols(set.len() as u64) - encoder.symbols() as u64);
                require(count <= left, "it asked for more symbols than the set could need")?;
                self.frames.send(tag, &encoder.next_symbols(count as usize));
            }
            Tag::Ids => self.frames.send(tag, bytemuck::cast_slice(&set.ids())),
            Tag::Pick => {
                let is_picked =
                    |rank: &usize| request.0.get(rank / 8).is_some_and(|byte| byte >> (rank % 8) & 1 == 1);
                self.send_items(set, (0..set.len()).filter(is_picked));
            }
            Tag::Fetch => self.send_items(set, request.ids()?.filter_map(|id| set.rank_of(id))),
            Tag::Items => self.send_items(set, 0..set.len()),
            Tag::Graphene => {
                let tested = request.number()?;
                let strangers = tested.saturating_sub(set.len() as u64) as f64;
                let (summary, rate) = graphene::summary(&set.hashes, strangers, 0.0, ROUNDS[0], keys.seed);
                *screened = (tested as f64, rate);
                self.frames.send(tag, &summary);
            }
            Tag::Recover => {
                let (candidates, screen) = (request.number()? as f64, Screen::read(&mut request, ROUNDS[1])?);
                let (passed, failed): (Vec<_>, Vec<_>) =
                    (0..set.len()).partition(|&rank| screen.passes(set.hashes[rank]));
                // For each item that the client's screen showed it to lack, this many slipped through.
                let odds = screen.rate() / (1.0 - screen.rate());
                // A client that lacks few sends no screen, and then only its count of candidates tells.
                let held = graphene::members_among(candidates, screened.0, screened.1);
                let surely_held = held.map_or(0.0, |held| held - 3.0 * (candidates - held).max(0.0).sqrt());
                let most = (passed.len() as f64 - surely_held.max(0.0)).max(0.0);
                let lacking = ((failed.len() + 1) as f64 * odds).min(most);
                let strangers = (candidates - passed.len() as f64 + lacking).max(0.0);
                let passed: Vec<_> = passed.into_iter().map(|rank| set.hashes[rank]).collect();
                self.send_items(set, failed.into_iter());
                self.frames
                    .send(tag, &graphene::summary(&passed, strangers, lacking, ROUNDS[2], keys.seed).0);
            }
            Tag::Hello => unreachable!("a session does not allow a second hello"),
        }
        Ok(())
    }

    fn send_items(&mut self, set: &Set, ranks: impl Iterator<Item = usize>) {
        let mut body = Vec::new();
        set.indices_of(ranks).into_iter().for_each(|index| put_string(&mut body, self.items[index].as_ref()));
        self.frames.send(Tag::Items, &body);
    }
}

impl<I: AsRef<[u8]>> Protocol for Server<'_, I> {
    fn receive(&mut self, bytes: &[u8]) -> Result<()> {
        self.frames.push(bytes);
        let mut session = match self.session.take() {
            Some(session) => session,
            None => match self.frames.next(&[(Tag::Hello, 16)])? {
                Some((_, hello)) => self.open(Cursor(&hello))?,
                None => return Ok(()),
            },
        };
        while let Some((tag, request)) = self.frames.next(&session.allowed)? {
            self.answer(&mut session, tag, Cursor(&request))?;
        }
        self.session = Some(session);
        Ok(())
    }

    fn transmit(&mut self) -> Vec<u8> {
        self.frames.take_outgoing()
    }

    /// A server is done whenever it has answered all that was asked; the client ends the exchange.
    fn is_done(&self) -> bool {
        self.session.is_some() && self.frames.is_between_messages()
    }
}
