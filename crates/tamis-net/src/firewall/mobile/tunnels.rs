use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;

use tamis::filter::Counting;
use tamis::prelude::*;
use tamis::{Digest, Seed};

use super::super::Headers;
use super::message::{Endpoint, Message, Purpose, purpose};
use crate::Result;
use crate::flow::{Key, octets};
use crate::packet::Gtp;

const RATE: f64 = 1e-6;
const USUAL_TUNNELS: u64 = 4;
const MOST_TUNNELS: usize = 64;
/// A request waits for its response in one of these places, until another takes the place.
const WAITING_PLACES: usize = 1 << 14;

/// Learns tunnels from GTP-C, so that GTP-U to any other can be dropped.
///
/// A tunnel is an address and an id. It opens when a request is answered with acceptance, moves with
/// updates and closes with its session. Open tunnels are in a counting filter, so a forged packet
/// passes once in a million. Past the capacity, the oldest session is forgotten.
#[derive(Clone)]
pub struct Tunnels {
    open: Counting,
    waiting: Vec<Option<Box<Request>>>,
    /// By a number that grows, so the first is the oldest.
    sessions: BTreeMap<u64, Session>,
    /// For each endpoint of GTP-C, its session and its side of it.
    controls: HashMap<Digest, (u64, usize)>,
    capacity: usize,
    next_number: u64,
}

tamis::brief_debug!(Tunnels: capacity, next_number);

#[derive(Clone, Debug)]
struct Request {
    exchange: Digest,
    /// The endpoint of GTP-C that it was sent to.
    receiver: Digest,
    message: Message,
}

#[derive(Clone, Debug, Default)]
struct Session {
    /// The endpoints of GTP-C of the side that asked for it, and of the other.
    controls: [Vec<Digest>; 2],
    tunnels: Vec<Tunnel>,
}

#[derive(Clone, Copy, Debug)]
struct Tunnel {
    digest: Digest,
    /// The side that named it, its interface and its bearer. An update with the same replaces it.
    role: (u8, u8, u8),
    /// The default bearer whose end is also its own.
    linked_bearer: u8,
}

impl Tunnels {
    /// Room for this many `sessions`, and no tunnel yet.
    pub fn new(sessions: usize) -> Result<Self> {
        Self::with_seed(sessions, Seed::random())
    }

    /// As [`Self::new`], with a given seed in place of a random one.
    pub fn with_seed(sessions: usize, seed: Seed) -> Result<Self> {
        Ok(Self {
            open: Counting::with_seed((sessions as u64).saturating_mul(USUAL_TUNNELS), RATE, seed)?,
            waiting: vec![None; WAITING_PLACES],
            sessions: BTreeMap::new(),
            controls: HashMap::new(),
            capacity: sessions,
            next_number: 0,
        })
    }

    /// Whether data may be sent to `tunnel_id` at `destination`.
    pub(crate) fn is_open(&self, destination: IpAddr, tunnel_id: u32) -> bool {
        self.open.contains_digest(self.digest(destination, tunnel_id))
    }

    /// Learns from a message of GTP-C that was passed, in a packet with `headers`.
    pub fn observe(&mut self, headers: &Headers, gtp: &Gtp<'_>) {
        let Some((purpose, is_response)) = purpose(gtp) else { return };
        let Some(message) = Message::decode(gtp) else { return };
        let key =
            Key { source: (headers.source, 0), destination: (headers.destination, 0), protocol: gtp.version };
        let request_type = u64::from(gtp.message_type - u8::from(is_response));
        let exchange = if is_response { key.reversed() } else { key }
            .digest(self.open.hasher(), request_type << 32 | u64::from(gtp.sequence.unwrap_or(0)));
        let receiver = self.digest(headers.destination, gtp.tunnel_id.unwrap_or(0));

        let place = &mut self.waiting[exchange.index(WAITING_PLACES)];
        if !is_response {
            *place = Some(Box::new(Request { exchange, receiver, message }));
        } else if let Some(request) = place.take_if(|request| request.exchange == exchange)
            && message.is_accepted
        {
            self.apply(purpose, &request, &message);
        }
    }

    fn digest(&self, address: IpAddr, tunnel_id: u32) -> Digest {
        let mut item = [0; 20];
        item[..16].copy_from_slice(&octets(address));
        item[16..].copy_from_slice(&tunnel_id.to_le_bytes());
        self.open.hasher().digest(item)
    }

    fn apply(&mut self, purpose: Purpose, request: &Request, response: &Message) {
        let (number, answering_side) = match self.controls.get(&request.receiver) {
            Some(&known) => known,
            None if purpose == Purpose::Create => {
                self.next_number += 1;
                (self.next_number, 1)
            }
            None => return,
        };
        let (mut session, request) = (self.take(number), &request.message);
        if purpose == Purpose::Delete {
            let ends_all = request.tears_down || request.bearers.is_empty();
            let is_named = |bearer| request.bearers.contains(&bearer);
            session
                .tunnels
                .retain(|tunnel| !(ends_all || is_named(tunnel.role.2) || is_named(tunnel.linked_bearer)));
        } else {
            // Often only one of the two messages says which bearer they are about.
            let mut bearers = request.user.iter().chain(&response.user).map(|endpoint| endpoint.bearer);
            let bearers = [bearers.find(|&bearer| bearer > 0), request.bearers.last().copied()];
            self.update(&mut session, 1 - answering_side, request, bearers);
            self.update(&mut session, answering_side, response, bearers);
        }
        if purpose != Purpose::Delete || !session.tunnels.is_empty() {
            self.put(number, session);
        }
    }

    fn update(
        &self,
        session: &mut Session,
        side: usize,
        message: &Message,
        [bearer, linked]: [Option<u8>; 2],
    ) {
        let digest = |endpoint: &Endpoint| self.digest(endpoint.address, endpoint.tunnel_id);
        if !message.control.is_empty() {
            session.controls[side] = message.control.iter().map(digest).collect();
        }
        let tunnel = |endpoint: &Endpoint| {
            let bearer = if endpoint.bearer > 0 { endpoint.bearer } else { bearer.unwrap_or(0) };
            let role = (side as u8, endpoint.interface, bearer);
            Tunnel { digest: digest(endpoint), role, linked_bearer: linked.unwrap_or(bearer) }
        };
        let named: Vec<_> = message.user.iter().map(tunnel).collect();
        session.tunnels.retain(|old| named.iter().all(|new| new.role != old.role));
        session.tunnels.extend(named);
        session.tunnels.truncate(MOST_TUNNELS);
    }

    /// Closes a session and returns it, or returns an empty one.
    fn take(&mut self, number: u64) -> Session {
        let session = self.sessions.remove(&number).unwrap_or_default();
        for tunnel in &session.tunnels {
            self.open.remove_digest(tunnel.digest);
        }
        for control in session.controls.iter().flatten() {
            if self.controls.get(control).is_some_and(|&(owner, _)| owner == number) {
                self.controls.remove(control);
            }
        }
        session
    }

    fn put(&mut self, number: u64, mut session: Session) {
        session.tunnels.retain(|tunnel| self.open.insert_digest(tunnel.digest).is_ok());
        for (side, controls) in session.controls.iter().enumerate() {
            self.controls.extend(controls.iter().map(|&control| (control, (number, side))));
        }
        self.sessions.insert(number, session);
        if self.sessions.len() > self.capacity
            && let Some(&oldest) = self.sessions.keys().next()
        {
            self.take(oldest);
        }
    }
}
