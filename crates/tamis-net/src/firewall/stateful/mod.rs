//! Connections, and the replies to datagrams.

mod ageing;
mod exchange;
mod window;

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use tamis::filter::variants::DLeft;
use tamis::prelude::*;
use tamis::{Digest, Seed};

use self::ageing::Ageing;
use self::window::{Place, Window};
use super::{Action, Headers, transport};
use crate::Result;
use crate::flow::{Item, Key};
use crate::packet::{Ip, Tcp, Transport};

const RATE: f64 = 1e-8;
/// How long, at least, a connection may take to open, and may linger when it has closed.
const BRIEF: Duration = Duration::from_secs(60);
/// How long, at least, replies are awaited after the last datagram either way.
const EXCHANGE: Duration = Duration::from_secs(120);
const MOST_HANDOVERS: usize = 8;

/// What a connection is, or is waiting for. The numbers are the acknowledgments that are expected.
#[derive(Clone, Copy)]
enum State {
    Opening,
    AwaitsSynAck(u32),
    AwaitsAck(u32),
    Established,
    HasSentFin,
    Closing,
    AwaitsReply,
}

impl State {
    fn of(self, key: Key) -> Item {
        match self {
            Self::Opening => key.either_way().item(0),
            Self::Established => key.either_way().item(1),
            Self::Closing => key.either_way().item(2),
            Self::HasSentFin => key.item(3),
            Self::AwaitsReply => key.item(6),
            Self::AwaitsSynAck(number) => key.item(u64::from(number) << 8 | 4),
            Self::AwaitsAck(number) => key.item(u64::from(number) << 8 | 5),
        }
    }
}

/// A stateful firewall that keeps the states that it expects next in d-left counting filters (Maccari
/// and others), and beside them only the sequence numbers of open connections.
///
/// Give it the SYNs that policy allows, and every other segment. A handshake must acknowledge the
/// right numbers, and only a segment in its place closes a connection. A stray segment passes about
/// once in 10^7. Handshakes, datagrams and connections are kept apart, so a flood of one evicts no other.
#[derive(Clone)]
pub struct Stateful {
    brief: Ageing,
    lasting: Ageing,
    exchanges: Ageing,
    /// Of the connections in `lasting`, each with the last of its periods in which it was used.
    windows: HashMap<Digest, (u32, Window)>,
    /// The connections of other nodes, and when they were handed over.
    inherited: VecDeque<(Duration, [DLeft; 2])>,
}

tamis::brief_debug!(Stateful);

impl Stateful {
    /// A firewall for this many `connections`, which may be `idle` so long and at most twice that.
    pub fn new(connections: u64, idle: Duration) -> Result<Self> {
        Self::with_seed(connections, idle, Seed::random())
    }

    /// As [`Self::new`], with a given seed in place of a random one.
    pub fn with_seed(connections: u64, idle: Duration, seed: Seed) -> Result<Self> {
        let states = connections.saturating_mul(2);
        Ok(Self {
            brief: Ageing::new(states, BRIEF, seed)?,
            lasting: Ageing::new(states, idle, seed)?,
            exchanges: Ageing::new(connections, EXCHANGE, seed)?,
            windows: HashMap::new(),
            inherited: VecDeque::new(),
        })
    }

    /// Judges a segment at `now`. A SYN always passes; what is not TCP is dropped.
    pub fn judge(&mut self, ip: &Ip<'_>, now: Duration) -> Action {
        let (Transport::Tcp(tcp), data) = transport(ip) else { return Action::Drop };
        self.advance(now);
        if self.step(Headers::of(ip).key(), tcp, data.len() as u32) { Action::Pass } else { Action::Drop }
    }

    /// Notes that policy has passed `ip`. If it is UDP or a ping, its replies are awaited.
    #[doc(hidden)]
    pub fn await_replies(&mut self, ip: &Ip<'_>, now: Duration) {
        self.advance(now);
        exchange::awaited(ip).into_iter().for_each(|key| self.exchanges.force(&State::AwaitsReply.of(key)));
    }

    /// Whether `ip` is a reply that is awaited, or an ICMP error about a packet that has passed.
    #[doc(hidden)]
    pub fn is_reply(&mut self, ip: &Ip<'_>, now: Duration) -> bool {
        self.advance(now);
        let is_known = |key: Key| {
            [key, key.reversed()].iter().any(|&key| self.exchanges.contains(&State::AwaitsReply.of(key)))
                || self.lasting.contains(&State::Established.of(key))
                || self.brief.contains(&State::Opening.of(key))
        };
        exchange::complained_of(ip).is_some_and(is_known)
            || exchange::of_reply(ip).is_some_and(|key| self.exchanges.renew(&State::AwaitsReply.of(key)))
    }

    /// The filters of open connections, for the node that a client moves to. They hold their seed.
    pub fn hand_over(&self) -> [DLeft; 2] {
        [self.lasting.young.clone(), self.lasting.old.clone()]
    }

    /// Honours the connections of another node for the idle time from `now`. Each becomes this
    /// node's own with its first segment here. The last eight handovers are kept.
    pub fn take_over(&mut self, connections: [DLeft; 2], now: Duration) -> Result<()> {
        if connections.iter().any(|filter| filter.false_positive_rate() > 2.0 * RATE) {
            return Err(crate::Error::InvalidSetting(
                "these filters would pass too many stray segments".into(),
            ));
        }
        self.inherited.truncate(MOST_HANDOVERS - 1);
        self.inherited.push_front((now, connections));
        Ok(())
    }

    /// The memory that the filters and the sequence numbers take.
    pub fn size_in_bytes(&self) -> usize {
        let inherited = self.inherited.iter().flat_map(|(_, filters)| filters);
        let own = [&self.brief, &self.lasting, &self.exchanges].map(|states| [&states.young, &states.old]);
        own.into_iter().flatten().chain(inherited).map(DLeft::size_in_bytes).sum::<usize>()
            + self.windows.capacity() * size_of::<(Digest, (u32, Window))>()
    }

    fn advance(&mut self, now: Duration) {
        let before = self.lasting.current;
        [&mut self.brief, &mut self.lasting, &mut self.exchanges]
            .into_iter()
            .for_each(|states| states.advance(now));
        if self.lasting.current > before {
            let current = self.lasting.current as u32;
            self.windows.retain(|_, (period, _)| current.wrapping_sub(*period) <= 1);
        }
        self.inherited.retain(|(since, _)| now.saturating_sub(*since) < self.lasting.period);
    }

    /// Whether the segment is in order.
    fn step(&mut self, key: Key, tcp: Tcp, length: u32) -> bool {
        // Data sent with a SYN may be acknowledged with it or not.
        let answers = [1, 1 + length].map(|count| tcp.sequence.wrapping_add(count));
        let awaited_syn_ack = State::AwaitsSynAck(tcp.acknowledgment).of(key);
        match tcp.flags & (Tcp::SYN | Tcp::ACK | Tcp::FIN | Tcp::RST) {
            Tcp::SYN => {
                self.brief.force(&State::Opening.of(key));
                answers
                    .iter()
                    .for_each(|&answer| self.brief.force(&State::AwaitsSynAck(answer).of(key.reversed())));
                true
            }
            flags if flags == Tcp::SYN | Tcp::ACK => {
                let is_awaited = self.brief.contains(&awaited_syn_ack);
                if is_awaited {
                    answers
                        .iter()
                        .for_each(|&answer| self.brief.force(&State::AwaitsAck(answer).of(key.reversed())));
                }
                is_awaited
            }
            _ if tcp.has(Tcp::SYN) || tcp.flags & (Tcp::ACK | Tcp::RST) == 0 => false,
            _ if self.is_established(key, tcp) => self.follow(key, tcp, length),
            _ => {
                self.brief.renew(&State::Closing.of(key))
                    || (tcp.has(Tcp::RST) && self.brief.contains(&State::Opening.of(key)))
            }
        }
    }

    /// Whether the connection is open, or this segment opens it here.
    fn is_established(&mut self, key: Key, tcp: Tcp) -> bool {
        let established = State::Established.of(key);
        if self.lasting.renew(&established) {
            return true;
        }
        // Every copy is removed, or a closed connection would be inherited again.
        let inherited = self.inherited.iter_mut().flat_map(|(_, filters)| filters);
        let copies = inherited.map(|filter| usize::from(filter.remove(established))).sum::<usize>();
        let is_due = (tcp.has(Tcp::ACK)
            && self.brief.contains(&State::AwaitsAck(tcp.acknowledgment).of(key)))
            || copies > 0;
        is_due && self.lasting.insert(&established)
    }

    /// Whether a segment of an open connection may pass. One that is out of place changes nothing,
    /// and unless it is a reset is left to its receiver, since a capture may have gaps.
    fn follow(&mut self, key: Key, tcp: Tcp, length: u32) -> bool {
        let connection = self.lasting.young.hasher().digest(State::Established.of(key));
        let (period, window) = self.windows.entry(connection).or_default();
        let sender = usize::from(key.source > key.destination);
        *period = self.lasting.current as u32;
        let ends_handshake =
            tcp.has(Tcp::ACK) && self.brief.remove(&State::AwaitsAck(tcp.acknowledgment).of(key));
        // The ends of a connection that was never closed may have opened another.
        if ends_handshake && window.place_of(sender, tcp) == Place::Outside {
            *window = Window::default();
            self.lasting.remove(&State::HasSentFin.of(key));
            self.lasting.remove(&State::HasSentFin.of(key.reversed()));
        }
        let is_closed = match window.follow(sender, tcp, length) {
            Place::Outside if tcp.has(Tcp::RST) => {
                return tcp.has(Tcp::ACK)
                    && self.brief.contains(&State::AwaitsSynAck(tcp.acknowledgment).of(key));
            }
            place if tcp.has(Tcp::RST) => place == Place::Next,
            place if place == Place::Outside || !tcp.has(Tcp::FIN) => false,
            _ => {
                self.lasting.insert(&State::HasSentFin.of(key));
                self.lasting.contains(&State::HasSentFin.of(key.reversed()))
            }
        };
        if is_closed {
            for state in
                [State::Established.of(key), State::HasSentFin.of(key), State::HasSentFin.of(key.reversed())]
            {
                self.lasting.remove(&state);
            }
            self.windows.remove(&connection);
            self.brief.force(&State::Closing.of(key));
        }
        true
    }
}
