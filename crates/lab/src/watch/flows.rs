//! The same flow exports to the command and to FastNetMon: CPU time for a flow, and time to an alert.

use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use rand::prelude::*;
use tamis_net::Packet;
use tamis_net::craft::exports::{Exporter, Format, Record};
use tamis_net::packet::{Tcp, Transport};
use tamis_net::watch::Settings;

use super::collectors::Collector;
use super::detection::frames;
use super::real::{self, ATTACKS};
use super::traffic::stranger;
use crate::report::{self, Target};

const FLOWS_A_SECOND: u32 = 100_000;
/// An attack is sent for this long, or until both have raised an alert.
const LONGEST: Duration = Duration::from_secs(8);
const LOOK_EVERY: Duration = Duration::from_millis(5);
/// A flood of three times a host's limit, sampled.
const FLOOD: (u32, u32) = (300, 1000);

/// Each datagram with the time at which it is due.
type Exports = Vec<(Duration, Vec<u8>)>;

pub(super) fn run(tamis: &Path, folder: &Path, seconds: u32, trials: usize) -> Result<()> {
    let (share, lag) = (cost(tamis, folder, seconds)?, delays(tamis, folder, trials)?);
    report::targets(&[
        ("CPU time for a flow, over FastNetMon's, at worst", share, Target::AtMost(0.333)),
        ("seconds later than FastNetMon, at worst", lag, Target::AtMost(0.0)),
    ]);
    Ok(())
}

fn cost(tamis: &Path, folder: &Path, seconds: u32) -> Result<f64> {
    let (mut rows, mut worst) = (Vec::new(), 0f64);
    for format in Format::ALL {
        let records: Vec<_> = (0..seconds * FLOWS_A_SECOND).map(|number| visit(number, format)).collect();
        let exports = exports(format, 1, &records);
        let measure = |collector: Collector| -> Result<(f64, u64, bool)> {
            std::thread::sleep(Duration::from_secs(1));
            let before = collector.cpu_seconds()?;
            send(&exports, &[&collector], || Ok(true))?;
            std::thread::sleep(Duration::from_millis(200));
            let (spent, dropped) = (collector.cpu_seconds()? - before, collector.dropped()?);
            let read = records.len() as f64 * (1.0 - dropped as f64 / exports.len() as f64);
            Ok((spent / read * 1e9, dropped, collector.has_alerted()?))
        };
        let ours = measure(Collector::tamis(tamis, folder)?)?;
        let theirs = measure(Collector::fastnetmon(folder, format, Settings::default().limits.host_pps)?)?;
        worst = worst.max(ours.0 / theirs.0);
        rows.push([
            format!("{format:?}"),
            format!("{:.0}", ours.0),
            format!("{:.0}", theirs.0),
            format!("{:.2}", ours.0 / theirs.0),
            format!("{} and {}", ours.1, theirs.1),
            format!("{} and {}", ours.2, theirs.2),
        ]);
    }
    let header = ["format", "watch", "FastNetMon", "ratio", "datagrams dropped", "false alert"];
    report::table(&format!("Nanoseconds of CPU for a flow, at {FLOWS_A_SECOND} a second"), &header, rows);
    Ok(worst)
}

fn delays(tamis: &Path, folder: &Path, trials: usize) -> Result<f64> {
    let (limits, mut scenarios) = (Settings::default().limits, Vec::new());
    // FastNetMon has no limit for a kind of attack, so its limit for all packets is set as low.
    for (name, _) in ATTACKS {
        scenarios.push((
            name,
            Format::Netflow9,
            limits.syn_pps,
            exports(Format::Netflow9, 1, &real_attack(name)?),
        ));
    }
    let flood = (0..FLOOD.0 * LONGEST.as_secs() as u32).map(|number| {
        let time = f64::from(number) / f64::from(FLOOD.0);
        Record {
            from: stranger(number),
            to: ours(1, 9),
            flags: None,
            packets: 1,
            length: 100,
            seconds: time..time,
        }
    });
    let flood: Vec<_> = flood.collect();
    scenarios.extend(
        Format::ALL.map(|format| ("UDP flood", format, limits.host_pps, exports(format, FLOOD.1, &flood))),
    );

    let (mut random, mut rows, mut worst) = (StdRng::seed_from_u64(1), Vec::new(), f64::NEG_INFINITY);
    for (name, format, pps, exports) in scenarios {
        let mut delays = [Vec::new(), Vec::new()];
        for _ in 0..trials {
            let both = [Collector::tamis(tamis, folder)?, Collector::fastnetmon(folder, format, pps)?];
            // FastNetMon judges once a second, so the attack starts anywhere within one.
            std::thread::sleep(Duration::from_secs_f64(1.0 + random.random::<f64>()));
            let (start, mut found) = (Instant::now(), [f64::INFINITY; 2]);
            send(&exports, &both.each_ref(), || {
                for (found, collector) in found.iter_mut().zip(&both) {
                    if found.is_infinite() && collector.has_alerted()? {
                        *found = start.elapsed().as_secs_f64();
                    }
                }
                Ok(found.iter().any(|delay| delay.is_infinite()))
            })?;
            delays.iter_mut().zip(found).for_each(|(delays, delay)| delays.push(delay));
        }
        let [ours, theirs] = delays.map(|mut delays| {
            delays.sort_by(f64::total_cmp);
            delays[delays.len() / 2]
        });
        worst = worst.max(if ours.is_infinite() { ours } else { ours - theirs });
        let shown = |delay: f64| if delay.is_finite() { format!("{delay:.2}") } else { "none".into() };
        rows.push([name.into(), format!("{format:?}"), shown(ours), shown(theirs)]);
    }
    report::table("Median seconds to an alert", &["attack", "format", "watch", "FastNetMon"], rows);
    Ok(worst)
}

fn ours(host: u32, port: u16) -> SocketAddr {
    (Ipv4Addr::from_bits(0x0a0a_0000 | host), port).into()
}

/// The flows of visits to 4,000 of our servers, and of those servers' lookups, in both directions.
fn visit(number: u32, format: Format) -> Record {
    let (visit, end) = (number / 2, f64::from(number) / f64::from(FLOWS_A_SECOND));
    let (client, host) = (stranger(visit), 1 + u32::from(stranger(visit).port()) % 4000);
    let (ends, flags, packets, seconds) = match visit % 5 {
        0 => ([ours(host, client.port()), (stranger(visit % 50).ip(), 53).into()], None, 1, 0.0),
        _ => (
            [client, ours(host, 443)],
            Some(Tcp::SYN | Tcp::ACK | Tcp::PSH | Tcp::FIN),
            5 + visit % 20,
            f64::from(visit % 7),
        ),
    };
    let (from, to, length) =
        if number.is_multiple_of(2) { (ends[0], ends[1], 120) } else { (ends[1], ends[0], 900) };
    let flags = if format == Format::Sflow { flags.map(|_| Tcp::ACK) } else { flags };
    Record { from, to, flags, packets, length, seconds: (end - seconds).max(0.0)..end }
}

/// Each TCP or UDP packet of a real attack as a flow, as a router exports them with no cache.
fn real_attack(name: &str) -> Result<Vec<Record>> {
    let capture = real::load("attacks", name, LONGEST)?;
    let records = frames(&capture, Duration::ZERO).filter_map(|frame| {
        let (Packet { outer, transport, .. }, time) =
            (Packet::decode(&frame).ok()?, frame.time - capture[0].0);
        let (ports, flags) = match transport {
            Transport::Tcp(tcp) => ((tcp.source_port, tcp.destination_port), Some(tcp.flags)),
            Transport::Udp { source_port, destination_port } => ((source_port, destination_port), None),
            _ => ((outer.protocol() == 17).then_some((0, 0))?, None),
        };
        let (from, to) = ((outer.source(), ports.0).into(), (outer.destination(), ports.1).into());
        let (length, seconds) = (outer.bytes().len() as u32, time.as_secs_f64()..time.as_secs_f64());
        (!outer.is_v6() && time < LONGEST).then_some(Record { from, to, flags, packets: 1, length, seconds })
    });
    Ok(records.collect())
}

fn exports(format: Format, rate: u32, records: &[Record]) -> Exports {
    let mut exporter = Exporter::new(format, rate);
    let datagram = |records: &[Record]| {
        let time = records[records.len() - 1].seconds.end;
        (Duration::from_secs_f64(time), exporter.datagram(time, records))
    };
    records.chunks(format.records_each()).map(datagram).collect()
}

/// Sends each datagram at its time, for as long as `goes_on`.
fn send(
    exports: &Exports,
    collectors: &[&Collector],
    mut goes_on: impl FnMut() -> Result<bool>,
) -> Result<()> {
    let (socket, start, mut next_look) =
        (UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?, Instant::now(), Duration::ZERO);
    for (due, datagram) in exports {
        loop {
            if start.elapsed() >= next_look {
                next_look = start.elapsed() + LOOK_EVERY;
                if !goes_on()? {
                    return Ok(());
                }
            }
            let Some(wait) = due.checked_sub(start.elapsed()) else { break };
            std::thread::sleep(wait.min(LOOK_EVERY));
        }
        collectors.iter().try_for_each(|collector| socket.send_to(datagram, collector.address).map(drop))?;
    }
    Ok(())
}
