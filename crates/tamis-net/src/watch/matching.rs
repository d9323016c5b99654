//! The narrowest description that covers most of an attack.

use std::cmp::Reverse;
use std::fmt;
use std::net::IpAddr;
use std::ops::RangeInclusive;

use etherparse::IpNumber;
use ipnet::IpNet;
use serde::ser::{Serialize, SerializeMap, Serializer};

use super::alert::{rounded, target_text};
use super::record::{Address, Traits};
use crate::packet::Tcp;

/// The conditions together cover at least this share of the attack.
const LEAST_COVERED: f64 = 0.75;
/// A port is named, and later fragments are, if they are this share of it.
const LEAST_PART: f64 = 0.05;
const MOST_PORTS: usize = 4;
/// A range of lengths holds this share of the packets. A wider one says nothing.
const WITHIN_LENGTHS: f64 = 0.97;
const WIDEST_LENGTHS: u16 = 600;
const FLAG_NAMES: [(u8, &str); 4] =
    [(Tcp::FIN, "fin"), (Tcp::SYN, "syn"), (Tcp::RST, "rst"), (Tcp::ACK, "ack")];

/// Conditions on a packet, from which a filter can be written. `None` and an empty list allow anything.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Match {
    /// The attack's target.
    pub destination: IpNet,
    /// The sender of a scan or an outward flood. Other attacks' sources may be forged.
    pub source: Option<IpAddr>,
    /// The number of the IP protocol.
    pub protocol: Option<u8>,
    /// Up to four.
    pub source_ports: Vec<u16>,
    /// Up to four.
    pub destination_ports: Vec<u16>,
    /// Exactly those of FIN, SYN, RST and ACK that are set.
    pub tcp_flags: Option<u8>,
    /// Of the IP packet, with its header.
    pub lengths: Option<RangeInclusive<u16>>,
    /// Whether fragments after the first match too, though they have no ports or flags.
    pub fragments: bool,
    /// Whether nothing else does.
    pub only_fragments: bool,
    /// The share of the attack's packets that match, from a sample.
    pub attack_share: f64,
    /// The share of the destination's earlier packets that match. `None` if nothing came earlier at all.
    pub ordinary_share: Option<f64>,
    /// The sampled packets that [`Self::ordinary_share`] rests on.
    pub ordinary_packets: u64,
}

impl Match {
    /// The flags that are compared: FIN, SYN, RST and ACK.
    pub(crate) const TCP_FLAGS: u8 = Tcp::FIN | Tcp::SYN | Tcp::RST | Tcp::ACK;

    /// Takes each condition in turn, if enough of `sample` is still covered.
    pub(super) fn of(destination: IpNet, source: Option<IpAddr>, sample: &[Traits]) -> Self {
        let mut found = Self {
            destination,
            source,
            protocol: None,
            source_ports: Vec::new(),
            destination_ports: Vec::new(),
            tcp_flags: None,
            lengths: None,
            fragments: false,
            only_fragments: false,
            attack_share: 1.0,
            ordinary_share: None,
            ordinary_packets: 0,
        };
        found.narrow(sample, |it, kept| it.protocol = commonest(kept, 1, |packet| packet.protocol).pop());
        found.narrow(sample, |it, kept| {
            let share = share(kept, |packet| packet.is_later_fragment());
            (it.fragments, it.only_fragments) = (share >= LEAST_PART, share > 1.0 - LEAST_PART);
        });
        let whole = |kept: &[Traits]| -> Vec<_> {
            kept.iter().copied().filter(|packet| !packet.is_later_fragment()).collect()
        };
        let protocol = found.protocol.filter(|_| !found.only_fragments).map(IpNumber);
        if protocol == Some(IpNumber::TCP) {
            found.narrow(sample, |it, kept| {
                it.tcp_flags = commonest(&whole(kept), 1, Traits::tcp_flags).pop().flatten()
            });
        }
        if matches!(protocol, Some(IpNumber::TCP | IpNumber::UDP)) {
            found.narrow(sample, |it, kept| {
                it.source_ports = commonest(&whole(kept), MOST_PORTS, |packet| packet.source_port);
            });
            found.narrow(sample, |it, kept| {
                it.destination_ports = commonest(&whole(kept), MOST_PORTS, |packet| packet.destination_port);
            });
        }
        found.narrow(sample, |it, kept| it.lengths = usual_lengths(kept));
        found
    }

    fn narrow(&mut self, sample: &[Traits], change: impl FnOnce(&mut Self, &[Traits])) {
        let kept: Vec<_> = sample.iter().copied().filter(|&packet| self.allows(packet)).collect();
        let mut narrower = self.clone();
        change(&mut narrower, &kept);
        let covered = share(sample, |packet| narrower.allows(packet));
        if covered >= LEAST_COVERED {
            *self = Self { attack_share: rounded(covered), ..narrower };
        }
    }

    /// Whether it has come to miss most of the attack.
    pub(super) fn is_stale(&self, sample: &[Traits]) -> bool {
        share(sample, |packet| !self.allows(packet)) > 0.5
    }

    pub(super) fn covers(&self, source: Address, destination: Address, packet: Traits) -> bool {
        self.allows(packet)
            && self.destination.contains(&destination.ip())
            && self.source.is_none_or(|wanted| wanted == source.ip())
    }

    fn allows(&self, packet: Traits) -> bool {
        let is_among = |ports: &[u16], port| ports.is_empty() || ports.contains(&port);
        let is_header_right = if packet.is_later_fragment() {
            self.fragments
                || (self.source_ports.is_empty()
                    && self.destination_ports.is_empty()
                    && self.tcp_flags.is_none())
        } else {
            !self.only_fragments
                && is_among(&self.source_ports, packet.source_port)
                && is_among(&self.destination_ports, packet.destination_port)
                && self.tcp_flags.is_none_or(|flags| Some(flags) == packet.tcp_flags())
        };
        is_header_right
            && self.protocol.is_none_or(|protocol| protocol == packet.protocol)
            && self.lengths.as_ref().is_none_or(|lengths| lengths.contains(&packet.length))
    }

    /// The names of the flags that must be set, if flags are compared.
    pub(crate) fn tcp_flag_names(&self) -> Option<Vec<&'static str>> {
        let flags = self.tcp_flags?;
        Some(FLAG_NAMES.iter().filter(|(flag, _)| flags & flag != 0).map(|&(_, name)| name).collect())
    }
}

/// The usual name of an IP protocol, or else its number.
pub fn protocol_name(number: u8) -> String {
    IpNumber(number).keyword_str().map_or_else(|| number.to_string(), str::to_ascii_lowercase)
}

fn share(packets: &[Traits], is_counted: impl Fn(Traits) -> bool) -> f64 {
    packets.iter().filter(|&&packet| is_counted(packet)).count() as f64 / packets.len().max(1) as f64
}

/// The `most` commonest values that are no rarities, in their own order, if they cover enough.
fn commonest<T: Copy + Ord>(packets: &[Traits], most: usize, value: impl Fn(Traits) -> T) -> Vec<T> {
    let mut counts = counted(packets.iter().map(|&packet| value(packet)).collect());
    counts.truncate(most);
    counts.retain(|&(_, count)| count as f64 >= LEAST_PART * packets.len() as f64);
    if (counts.iter().map(|(_, count)| count).sum::<usize>() as f64) < LEAST_COVERED * packets.len() as f64 {
        return Vec::new();
    }
    counts.sort_unstable();
    counts.into_iter().map(|(value, _)| value).collect()
}

/// Each value with the times that it occurs, commonest first.
pub(super) fn counted<T: Copy + Ord>(mut values: Vec<T>) -> Vec<(T, usize)> {
    values.sort_unstable();
    let mut counts: Vec<_> = values.chunk_by(T::eq).map(|run| (run[0], run.len())).collect();
    counts.sort_by_key(|&(_, count)| Reverse(count));
    counts
}

/// The range of all lengths, or else of all but a few far ones. A length of 0 is not known.
fn usual_lengths(packets: &[Traits]) -> Option<RangeInclusive<u16>> {
    let mut lengths: Vec<_> = packets.iter().map(|packet| packet.length).collect();
    lengths.sort_unstable();
    let held = ((WITHIN_LENGTHS * lengths.len() as f64).ceil() as usize).max(1);
    let (least, most) =
        lengths.windows(held).map(|run| (run[0], run[held - 1])).min_by_key(|(a, b)| b - a)?;
    let near = least.saturating_sub(most - least)..=most.saturating_add(most - least);
    lengths.retain(|length| near.contains(length));
    (least > 0 && most - least <= WIDEST_LENGTHS).then(|| lengths[0]..=lengths[lengths.len() - 1])
}

impl Serialize for Match {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(serde::Serialize)]
        struct Lengths {
            min: u16,
            max: u16,
        }
        let lengths = self.lengths.as_ref().map(|range| Lengths { min: *range.start(), max: *range.end() });
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("destination", &target_text(self.destination))?;
        map.serialize_entry("source", &self.source)?;
        map.serialize_entry("protocol", &self.protocol.map(protocol_name))?;
        map.serialize_entry("source_ports", &self.source_ports)?;
        map.serialize_entry("destination_ports", &self.destination_ports)?;
        map.serialize_entry("tcp_flags", &self.tcp_flag_names())?;
        map.serialize_entry("lengths", &lengths)?;
        map.serialize_entry("fragments", &self.fragments)?;
        map.serialize_entry("only_fragments", &self.only_fragments)?;
        map.serialize_entry("attack_share", &self.attack_share)?;
        map.serialize_entry("ordinary_share", &self.ordinary_share)?;
        map.serialize_entry("ordinary_packets", &self.ordinary_packets)?;
        map.end()
    }
}

/// The conditions without the destination, and the shares.
impl fmt::Display for Match {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.protocol.map_or("any protocol".into(), protocol_name))?;
        if let Some(names) = self.tcp_flag_names() {
            write!(f, " {}", if names.is_empty() { "without flags".into() } else { names.join("+") })?;
        }
        if let Some(source) = self.source {
            write!(f, " from {source}")?;
        }
        for (side, ports) in [("from", &self.source_ports), ("to", &self.destination_ports)] {
            if !ports.is_empty() {
                write!(
                    f,
                    " {side} port {}",
                    ports.iter().map(u16::to_string).collect::<Vec<_>>().join(" or ")
                )?;
            }
        }
        if self.fragments {
            write!(f, ", {} later fragments", if self.only_fragments { "only" } else { "with" })?;
        }
        match self.lengths.clone().map(RangeInclusive::into_inner) {
            Some((least, most)) if least == most => write!(f, ", {least} bytes")?,
            Some((least, most)) => write!(f, ", {least} to {most} bytes")?,
            None => {}
        }
        write!(f, " ({:.0}% of the attack", 100.0 * self.attack_share)?;
        match self.ordinary_share {
            Some(_) if self.ordinary_packets == 0 => f.write_str(", no ordinary traffic sampled")?,
            Some(share) => write!(f, ", {:.1}% of ordinary traffic", 100.0 * share)?,
            None => {}
        }
        f.write_str(")")
    }
}
