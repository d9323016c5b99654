//! Sources that can be banned without the risk of banning someone whose address was forged.
//!
//! That an address once completed a handshake is not enough, since anyone can then forge packets
//! from it. The offending packets themselves must belong to a connection whose client echoed the
//! server's sequence number.

use std::net::IpAddr;
use std::time::Duration;

use super::clock::{Clock, TICKS_A_SECOND};
use super::detect::Limit;
use super::parts::{Repeats, Votes, index, table};
use super::record::{Hashed, Role, ordered};
use super::{Kind, Settings};
use crate::Direction;

/// How far an acknowledgment may be from what the server last sent. A forger who knows the
/// connection's ports hits this with one packet in 8,192.
const WINDOW: u32 = 1 << 18;
/// A new handshake cannot push out a connection that has been active within this many ticks.
const PROTECTED_TICKS: u16 = 5 * TICKS_A_SECOND as u16;
/// A packet that is forwarded has gone out again within this many ticks.
const FORWARDING_TICKS: u16 = 3;

/// A source that is listed, or alone exceeds a host's limit, on a TCP connection that it completed.
///
/// Where frames have no [`Direction`], a SYN-ACK is taken to be the server's though a forger could
/// have sent it. Act only on the offenders of frames that have one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Offender {
    /// When it offended, since 1970 by the packets' clock.
    pub time: Duration,
    /// Its address.
    pub address: IpAddr,
    /// [`Kind::Listed`] or [`Kind::Flood`].
    pub kind: Kind,
}

pub(super) struct Offenders {
    connections: Box<[Connection]>,
    volumes: Votes,
    limit: Limit,
    named: Repeats,
    pub(super) found: Vec<Offender>,
}

#[derive(Clone, Copy, Default)]
struct Connection {
    flow: u64,
    server_sequence: u32,
    last_tick: u16,
    stage: Stage,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Unused,
    /// The server's number has gone out, and the client has one try to echo it.
    Challenged,
    Proven,
    /// A SYN-ACK came in from the link. It proves nothing if this machine forwards it back out.
    Tainted,
}

impl Offenders {
    pub(super) fn new(settings: &Settings, pause: Duration) -> Self {
        let budget = settings.budget();
        Self {
            connections: table(budget.recent),
            volumes: Votes::new(budget.votes),
            limit: Limit::new(settings.limits.host_pps, settings.limits.host_bps),
            named: Repeats::new(budget.recent, pause),
            found: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn observe(&mut self, packet: &Hashed<'_>, clock: &Clock) {
        let record = packet.record;
        // An IPv6 packet that claims a mapped address says nothing of the IPv4 host.
        if record.is_tunnelled() || (record.is_v6() && (record.source.is_v4() || record.destination.is_v4()))
        {
            return;
        }
        match record.role {
            Role::SynAck => self.challenge(packet, clock.tick as u16),
            Role::Ack => {
                if record.direction != Direction::In {
                    self.follow_server(packet);
                }
                if record.direction != Direction::Out && self.is_proven(packet, clock.tick as u16) {
                    self.judge(packet, clock);
                }
            }
            _ => {}
        }
    }

    fn slot(&mut self, flow: u64) -> &mut Connection {
        &mut self.connections[index(flow, self.connections.len())]
    }

    fn challenge(&mut self, syn_ack: &Hashed<'_>, tick: u16) {
        let (flow, record) = (syn_ack.reverse_flow(), syn_ack.record);
        let slot = self.slot(flow);
        let held_ticks = match slot.stage {
            Stage::Proven => PROTECTED_TICKS,
            Stage::Tainted if slot.flow == flow => PROTECTED_TICKS,
            Stage::Tainted => FORWARDING_TICKS,
            Stage::Unused | Stage::Challenged => 0,
        };
        let is_held = tick.wrapping_sub(slot.last_tick) < held_ticks;
        let stage = match (record.direction, is_held) {
            // The slot must still be held when the forwarded copy comes, whoever holds it.
            (Direction::In, true) => {
                slot.last_tick = tick;
                return;
            }
            (Direction::In, false) => Stage::Tainted,
            (_, true) => return,
            (_, false) => Stage::Challenged,
        };
        *slot = Connection { flow, server_sequence: record.sequence.wrapping_add(1), last_tick: tick, stage };
    }

    fn follow_server(&mut self, packet: &Hashed<'_>) {
        let (flow, sequence) = (packet.reverse_flow(), packet.record.sequence);
        let slot = self.slot(flow);
        if slot.flow == flow && slot.stage == Stage::Proven && is_near(sequence, slot.server_sequence) {
            slot.server_sequence = sequence;
        }
    }

    fn is_proven(&mut self, packet: &Hashed<'_>, tick: u16) -> bool {
        let (flow, echoed) = (packet.flow(), packet.record.acknowledgment);
        let slot = self.slot(flow);
        if slot.flow != flow {
            return false;
        }
        if slot.stage == Stage::Challenged {
            slot.stage = if echoed == slot.server_sequence { Stage::Proven } else { Stage::Unused };
        }
        let is_proven = slot.stage == Stage::Proven && is_near(echoed, slot.server_sequence);
        if is_proven {
            slot.last_tick = tick;
        }
        is_proven
    }

    fn judge(&mut self, packet: &Hashed<'_>, clock: &Clock) {
        let (record, second) = (packet.record, clock.tick / TICKS_A_SECOND as u64);
        let load = self.limit.load(1, record.length.into()) as f32;
        let kind = if record.is_source_listed {
            Kind::Listed
        } else if self.volumes.add(ordered(packet.source, packet.destination), second, load).is_some() {
            Kind::Flood
        } else {
            return;
        };
        let (time, address) = (Duration::from_nanos(record.nanoseconds), record.source.ip());
        if !address.is_loopback() && self.named.is_due(packet.source, time) {
            self.found.push(Offender { time, address, kind });
        }
    }
}

fn is_near(a: u32, b: u32) -> bool {
    a.wrapping_sub(b).min(b.wrapping_sub(a)) <= WINDOW
}
