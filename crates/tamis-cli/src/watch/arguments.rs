//! The flags of `tamis watch`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use ipnet::IpNet;
use tamis_input::units;
use tamis_net::watch::{Clustering, Limits, Network, Settings};

use super::listen::SCHEME;
use crate::input;
use crate::lists::ListArguments;

/// What a live capture shares with the kernel.
pub(super) const RING_BYTES: u64 = 8 << 20;

/// Report floods, scans, anomalies and listed hosts in network traffic
#[derive(clap::Parser)]
#[command(
    args_override_self = true,
    mut_arg("lists", |list| list.required(false)),
    mut_arg("allow", |allow| allow.help("Never report as listed, and never ban, what this list matches; may be repeated")),
    after_help = "Exit status: 0 with no alert, 1 with any, 2 on an error or a cut capture.

Examples:
  tamis watch traffic.pcap.gz
  tamis watch -f threats.tamis --json --report today.html captures/
  tamis watch --flows udp://0.0.0.0:2055 --network 198.51.100.0/24
  tamis watch -i eth0 --network 198.51.100.0/24 --exec ./page-me --bgp gobgp --dry-run
  tamis watch --signatures local.rules traffic.pcap
  tamis watch --host-pps 20k --prefix-bps 1G -i eth0 --metrics 127.0.0.1:9464
  tamis watch -i eth0 -f drop.txt --ban --allow office.txt --dry-run"
)]
pub(crate) struct Arguments {
    /// pcap or pcapng files, compressed or not, or folders of them [default: standard input]
    #[arg(value_name = "CAPTURE")]
    pub(super) captures: Vec<PathBuf>,

    /// Watch this interface, or `any`, until interrupted (Linux)
    #[arg(short, long)]
    pub(super) interface: Option<String>,

    /// Read NetFlow v5 and v9, IPFIX and sFlow v5: at this address, or else in the captures; may be repeated
    #[arg(long, value_name = "udp://ADDRESS", num_args = 0..=1, default_missing_value = "-")]
    flows: Vec<PathBuf>,

    /// The sampling rate of exporters that announce none: each packet stands for this many [default: 1]
    #[arg(long, value_name = "N", value_parser = units::positive_count::<u32>)]
    sampling_rate: Option<u32>,

    /// Take settings from a TOML file, whose keys are these flags; flags take precedence
    #[arg(long, visible_alias = "settings", value_name = "FILE")]
    pub(super) config: Option<PathBuf>,

    /// The memory to stay within, besides the lists [default: 64M]
    #[arg(long, value_name = "SIZE", value_parser = units::size::<u64>)]
    memory: Option<u64>,

    #[command(flatten)]
    pub(super) lists: ListArguments,

    /// Report payloads that hold a byte string of this file; may be repeated
    ///
    /// A line is text, hex:4d5a90, a ClamAV .ndb signature, or a Snort or Suricata rule. The file is
    /// read again if it changes while packets come.
    #[arg(long, value_name = "FILE")]
    pub(super) signatures: Vec<PathBuf>,

    /// Print JSON Lines
    #[arg(long, help_heading = "Results")]
    pub(super) json: bool,

    /// Write a page with the attacks, traffic over time, and top targets
    #[arg(long, value_name = "FILE.html", help_heading = "Results")]
    pub(super) report: Option<PathBuf>,

    /// Serve Prometheus metrics, and that page, at this address and port
    #[arg(long, value_name = "ADDRESS", help_heading = "Results")]
    pub(super) metrics: Option<String>,

    /// Keep a short capture of each attack in this folder
    #[arg(long, value_name = "DIR", help_heading = "Results")]
    pub(super) samples: Option<PathBuf>,

    /// One of our own prefixes, so that alerts know inbound from outbound; may be repeated
    ///
    /// A settings file can name groups of them, each with its own limits, as [networks.NAME].
    #[arg(long, alias = "networks", value_name = "PREFIX", value_parser = prefix)]
    pub(super) network: Vec<IpNet>,

    /// The groups of the settings file: each a name, and its `--network` and limits.
    #[arg(skip)]
    pub(super) groups: Vec<(String, Arguments)>,

    #[command(flatten)]
    limits: LimitFlags,

    #[command(flatten)]
    pub(super) actions: super::actions::Flags,

    /// Put offenders in an nftables set, if their addresses cannot have been forged
    #[arg(long, help_heading = "Banning")]
    pub(super) ban: bool,

    /// How long a ban lasts
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = duration, help_heading = "Banning")]
    pub(super) ban_time: Duration,

    /// Say who would be banned and what would be announced, and do neither
    #[arg(long, help_heading = "Banning")]
    pub(super) dry_run: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
struct LimitFlags {
    /// Unfinished handshakes a second to one host; twice that to a prefix [default: 1000]
    #[arg(long, value_name = "N", value_parser = units::positive_count::<u64>)]
    syn_pps: Option<u64>,

    /// Unasked answers a second to one host, a fragment counting as ten; twice that to a prefix [default: 1000]
    #[arg(long, value_name = "N", value_parser = units::positive_count::<u64>)]
    unasked_pps: Option<u64>,

    /// Packets a second to one host [default: 100k]
    #[arg(long, value_name = "N", value_parser = units::positive_count::<u64>)]
    host_pps: Option<u64>,

    /// Bits a second to one host [default: 2G]
    #[arg(long, value_name = "N", value_parser = units::positive_count::<u64>)]
    host_bps: Option<u64>,

    /// Packets a second to one prefix [default: 200k]
    #[arg(long, value_name = "N", value_parser = units::positive_count::<u64>)]
    prefix_pps: Option<u64>,

    /// Bits a second to one prefix [default: 4G]
    #[arg(long, value_name = "N", value_parser = units::positive_count::<u64>)]
    prefix_bps: Option<u64>,

    /// Unanswered packets a second that one host of --network sends out [default: 10k]
    #[arg(long, value_name = "N", value_parser = units::positive_count::<u64>)]
    outward_pps: Option<u64>,

    /// The length of an IPv4 prefix [default: 24]
    #[arg(long, value_name = "BITS", value_parser = clap::value_parser!(u8).range(..=32))]
    ipv4_prefix: Option<u8>,

    /// The length of an IPv6 prefix [default: 48]
    #[arg(long, value_name = "BITS", value_parser = clap::value_parser!(u8).range(..=128))]
    ipv6_prefix: Option<u8>,

    /// Hosts and ports that one source may try in 30 seconds with few answers [default: 60]
    #[arg(long, value_name = "N", value_parser = units::positive_count::<u64>)]
    scan_targets: Option<u64>,

    /// Packets a second below which no change is an anomaly [default: 500]
    #[arg(long, value_name = "N", value_parser = units::positive_count::<u64>)]
    anomaly_pps: Option<u64>,

    /// The traffic to learn from before anything is an anomaly [default: 20s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    learn: Option<Duration>,

    /// How the shapes of flows are learned [default: grid]
    #[arg(long, value_name = "WAY", ignore_case = true)]
    clusters: Option<Clusters>,
}

impl LimitFlags {
    /// `limits`, but for those that are given.
    fn over(&self, mut limits: Limits) -> Limits {
        for (limit, flag) in [
            (&mut limits.syn_pps, self.syn_pps),
            (&mut limits.unasked_pps, self.unasked_pps),
            (&mut limits.host_pps, self.host_pps),
            (&mut limits.host_bps, self.host_bps),
            (&mut limits.prefix_pps, self.prefix_pps),
            (&mut limits.prefix_bps, self.prefix_bps),
            (&mut limits.outward_pps, self.outward_pps),
        ] {
            *limit = flag.unwrap_or(*limit);
        }
        limits
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Clusters {
    /// The cells of a grid that were met often
    Grid,
    /// Gaussians that start at those cells, and are fitted by expectation-maximization
    Em,
}

impl Arguments {
    /// What follows `--flows` is a capture unless it is an address.
    pub(super) fn sort_flows(&mut self) {
        let is_capture =
            |value: &&PathBuf| !input::is_standard_input(value) && !value.to_string_lossy().contains("://");
        let captures: Vec<_> = self.flows.iter().filter(is_capture).cloned().collect();
        self.captures.splice(..0, captures);
    }

    /// Forgets the addresses that `typed` does not have too, for when captures take their place.
    pub(super) fn keep_listeners_of(&mut self, typed: &Self) {
        for value in self.flows.iter_mut().filter(|value| !typed.flows.contains(value)) {
            *value = "-".into();
        }
    }

    /// The addresses at which to listen for flows.
    pub(super) fn listeners(&self) -> Vec<&str> {
        self.flows.iter().filter_map(|value| value.to_str()?.strip_prefix(SCHEME)).collect()
    }

    /// What is watched, for a report.
    pub(super) fn watched(&self) -> String {
        let names: Vec<_> = match &self.listeners()[..] {
            [] => input::or_standard_input(&self.captures).iter().map(|path| input::name(path)).collect(),
            listeners => listeners.iter().map(|address| format!("{SCHEME}{address}")).collect(),
        };
        self.interface.clone().unwrap_or_else(|| names.join(", "))
    }

    fn check_flows(&self) -> Result<()> {
        for value in self.flows.iter().map(|value| value.to_string_lossy()) {
            ensure!(
                value.starts_with(SCHEME) || !value.contains("://"),
                "{value}: flows come only over UDP, as {SCHEME}0.0.0.0:2055"
            );
        }
        ensure!(
            self.listeners().is_empty() || (self.interface.is_none() && self.captures.is_empty()),
            "give either an address for --flows, or captures or -i, not both"
        );
        let has_flows = !self.flows.is_empty();
        ensure!(has_flows || self.sampling_rate.is_none(), "--sampling-rate has no effect without --flows");
        ensure!(
            !has_flows || self.signatures.is_empty(),
            "--signatures needs packets, and flows have no payload"
        );
        ensure!(
            !has_flows || !self.ban,
            "--ban needs packets, since flows cannot show that a source was not forged"
        );
        Ok(())
    }

    pub(super) fn reads_standard_input(&self) -> bool {
        self.interface.is_none()
            && self.listeners().is_empty()
            && input::or_standard_input(&self.captures).iter().any(|path| input::is_standard_input(path))
    }

    /// The watcher's settings, if the flags go together.
    pub(super) fn settings(&self) -> Result<Settings> {
        ensure!(self.interface.is_none() || self.captures.is_empty(), "give either captures or -i, not both");
        self.check_flows()?;
        let acts = self.ban || self.actions.bgp.daemon.is_some();
        ensure!(acts || !self.dry_run, "--dry-run has no effect without --ban or --bgp");
        ensure!(
            !self.ban || self.dry_run || self.interface.is_some(),
            "--ban needs -i, since a capture cannot show that a handshake was not forged; --dry-run works on one"
        );
        let (mut settings, limits) = (Settings::default(), &self.limits);
        for (setting, flag) in [
            (&mut settings.memory, self.memory),
            (&mut settings.scan_targets, limits.scan_targets),
            (&mut settings.anomaly_pps, limits.anomaly_pps),
        ] {
            *setting = flag.unwrap_or(*setting);
        }
        settings.limits = limits.over(settings.limits);
        settings.ipv4_prefix = limits.ipv4_prefix.unwrap_or(settings.ipv4_prefix);
        settings.ipv6_prefix = limits.ipv6_prefix.unwrap_or(settings.ipv6_prefix);
        settings.learning = limits.learn.unwrap_or(settings.learning);
        settings.clustering = match limits.clusters {
            Some(Clusters::Grid) => Clustering::Grid,
            Some(Clusters::Em) => Clustering::Mixture,
            None => settings.clustering,
        };
        settings.offender_pause = self.ban.then_some(self.ban_time);
        (settings.reads_flows, settings.sampling_rate) =
            (!self.flows.is_empty(), self.sampling_rate.unwrap_or(1));
        // A quarter of the memory is for signatures or flows. Without them it holds the ring and the queues.
        if settings.reads_flows || !self.signatures.is_empty() {
            let ring = if self.interface.is_some() { RING_BYTES } else { 0 };
            settings.reserved = ring + self.actions.bytes_of_queues(settings.memory);
        }
        settings.keeps_samples = self.samples.is_some();
        let groups = self.groups.iter().map(|(name, group)| (&name[..], group));
        for (name, group) in groups.chain([("ours", self)]).filter(|(_, group)| !group.network.is_empty()) {
            let own = group.limits.over(settings.limits);
            settings.networks.push(Network::new(name, group.network.clone(), own));
        }
        ensure!(
            limits.outward_pps.is_none() || !settings.networks.is_empty(),
            "--outward-pps has no effect without --network, which says whose hosts to watch"
        );
        Ok(settings)
    }
}

/// Bits past the length are refused, since either they or the length is a slip.
pub(super) fn prefix(text: &str) -> Result<IpNet, String> {
    let text = text.trim();
    let prefix =
        (text.parse::<IpNet>().ok().or_else(|| text.parse::<std::net::IpAddr>().ok().map(IpNet::from)))
            .ok_or("expected a prefix or an address, such as 198.51.100.0/24")?;
    if prefix == prefix.trunc() {
        Ok(prefix)
    } else {
        Err(format!("that prefix starts at {}", prefix.trunc()))
    }
}

pub(super) fn duration(text: &str) -> Result<Duration, units::UnitError> {
    let range = Duration::from_secs(1)..=Duration::from_hours(365 * 24);
    units::within(units::duration, range, "a time from a second to a year, such as 90s, 10m or 2h")(text)
}
