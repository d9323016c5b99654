//! Outward floods from the busiest host of each harmless capture, and that capture alone.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result};
use tamis::Seed;
use tamis_net::watch::{Kind, Network, Settings, State};
use tamis_net::{LinkType, Packet, craft};

use super::detection::{frames, watch_with};
use super::real::{HARMLESS, load};
use super::traffic::victim;
use crate::report;

/// The limit that harmless traffic is also held to, far below the default.
const STRICT_PPS: u64 = 200;
const FLOOD_PPS: u32 = 15_000;

pub(super) fn run() -> Result<()> {
    let mut rows = Vec::new();
    for name in HARMLESS {
        let (mut capture, mut packets) =
            (load("harmless", name, Duration::from_secs(10))?, HashMap::<_, u64>::new());
        for frame in frames(&capture, Duration::ZERO) {
            let ends =
                Packet::decode(&frame).map(|packet| [packet.inner.source(), packet.inner.destination()]);
            ends.into_iter().flatten().for_each(|end| *packets.entry(end).or_default() += 1);
        }
        let host = packets
            .into_iter()
            .filter(|(host, _)| host.is_ipv4())
            .max_by_key(|&(host, packets)| (packets, host));
        let host = host.context("the capture has no IPv4 packet")?.0;
        let starts = |capture: &[_], limit: u64| -> Result<Vec<_>> {
            let mut settings = Settings::default();
            settings.limits.outward_pps = limit;
            settings.networks.push(Network::new("ours", vec![host.into()], settings.limits));
            let alerts =
                watch_with(&settings, &Vec::from_iter(frames(capture, Duration::ZERO)), Seed::random())?;
            Ok(alerts
                .into_iter()
                .filter(|alert| (alert.kind(), alert.state) == (Kind::OutwardFlood, State::Start))
                .collect())
        };
        let usual = Settings::default().limits.outward_pps;
        let false_alerts = [starts(&capture, usual)?.len(), starts(&capture, STRICT_PPS)?.len()];

        let is_inbound =
            |packet: Packet<'_>| packet.inner.destination() == host && packet.inner.source() != host;
        let inbound = frames(&capture, Duration::ZERO)
            .zip(&capture)
            .filter(|(frame, _)| Packet::decode(frame).is_ok_and(is_inbound));
        let times = Vec::from_iter(inbound.map(|(_, stored)| stored.0));
        // A capture of loopback has no outside.
        let Some(&start) = times.get(times.len() / 2) else { continue };
        let packet = craft::udp((host, 4000).into(), victim(9), &[0; 64]);
        capture.extend((0..3 * FLOOD_PPS).map(|number| {
            (start + Duration::from_secs(number.into()) / FLOOD_PPS, LinkType::RAW, packet.clone())
        }));
        capture.sort_by_key(|frame| frame.0);
        let found = starts(&capture, usual)?.into_iter().find(|alert| alert.sources[0].address == host);
        let delay = found.map_or("not found".into(), |alert| {
            format!("{:.2}", alert.time.saturating_sub(start).as_secs_f64())
        });
        rows.push([name.into(), false_alerts[0].to_string(), false_alerts[1].to_string(), delay]);
    }
    let header =
        ["capture", "false alerts", "at a limit of 200", "seconds to name a flood of 15,000 a second"];
    report::table("Outward floods, with the busiest host as our network", &header, rows);
    Ok(())
}
