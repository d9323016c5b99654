use std::time::Duration;

use super::{Clustering, Limits, Network};
use crate::{Error, Result};

const MEMORY: std::ops::RangeInclusive<u64> = 48 << 20..=16 << 30;

/// Limits and sizes. Start from the default, and change what differs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// Bytes in all, from 48 MiB to 16 GiB, with room for the program and its buffers. Lists are extra.
    pub memory: u64,
    /// Those of them that the caller needs for itself. The tables are smaller by this, down to 1 MiB.
    pub reserved: u64,
    /// For targets outside our own networks.
    pub limits: Limits,
    /// The length of an IPv4 prefix.
    pub ipv4_prefix: u8,
    /// The length of an IPv6 prefix.
    pub ipv6_prefix: u8,
    /// Pairs of host and port that make a scan, if one source tries them in 30 seconds.
    pub scan_targets: u64,
    /// Packets a second below which no change is an anomaly.
    pub anomaly_pps: u64,
    /// The traffic that is learned from before anything is an anomaly.
    pub learning: Duration,
    /// How the shapes of flows are learned.
    pub clustering: Clustering,
    /// If set, [offenders](super::Offender) are looked for, and each is named once in this time.
    pub offender_pause: Option<Duration>,
    /// Our own networks. Their limits take the place of those above.
    pub networks: Vec<Network>,
    /// Whether frames are kept for [`Watcher::take_samples`](super::Watcher::take_samples).
    pub keeps_samples: bool,
    /// Whether what comes is routers' [flow exports](crate::flows), and not the traffic itself.
    pub reads_flows: bool,
    /// The sampling rate of exporters that announce none.
    pub sampling_rate: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            memory: 64 << 20,
            reserved: 0,
            limits: Limits::default(),
            ipv4_prefix: 24,
            ipv6_prefix: 48,
            scan_targets: 60,
            anomaly_pps: 500,
            learning: Duration::from_secs(20),
            clustering: Clustering::default(),
            offender_pause: None,
            networks: Vec::new(),
            keeps_samples: false,
            reads_flows: false,
            sampling_rate: 1,
        }
    }
}

impl Settings {
    pub(super) fn check(&self) -> Result<()> {
        let has_zero =
            |Limits { syn_pps, unasked_pps, host_pps, host_bps, prefix_pps, prefix_bps, outward_pps }| {
                [syn_pps, unasked_pps, host_pps, host_bps, prefix_pps, prefix_bps, outward_pps].contains(&0)
            };
        let mut limits = self.networks.iter().map(|network| network.limits).chain([self.limits]);
        let fault = if !MEMORY.contains(&self.memory) {
            "the memory must be from 48 MiB to 16 GiB"
        } else if self.scan_targets == 0 || self.anomaly_pps == 0 || limits.any(has_zero) {
            "a limit must be at least 1"
        } else if self.ipv4_prefix > 32 || self.ipv6_prefix > 128 {
            "a prefix is at most 32 bits for IPv4, and 128 for IPv6"
        } else {
            return Ok(());
        };
        Err(Error::InvalidSetting(fault.into()))
    }

    pub(super) fn budget(&self) -> Budget {
        // The program, its buffers and the tables of constant size take 20 MiB. Signatures'
        // reassembly has a quarter of the whole. The rest is 28 shares, each 1 MiB by default.
        let share =
            ((self.memory / 4 * 3 - (20 << 20)).saturating_sub(self.reserved).max(1 << 20) / 28) as usize;
        Budget {
            pairings: 2 * share,
            queries: 2 * share,
            cases: 9 * share / 4,
            prefix_cases: share / 2,
            votes: share / 4,
            recent: share / 2,
        }
    }

    /// Cases keep a minute of history. They have the room of the queries, and what the exporters'
    /// templates leave of the signatures' quarter.
    pub(super) fn flows_budget(&self) -> Budget {
        let budget = self.budget();
        Budget { cases: 2 * budget.cases, prefix_cases: 2 * budget.prefix_cases, ..budget }
    }
}

/// The bytes for each table of a sort. With the numbers below, they take up to 24 shares of 28.
/// The rest is for alerts on their way out.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    /// Two: handshakes and probes.
    pub(super) pairings: usize,
    /// Two, which alternate.
    pub(super) queries: usize,
    /// Four: SYNs, answers, volume and scanners.
    pub(super) cases: usize,
    /// Four: SYNs, answers and volume; and hosts that send outward.
    pub(super) prefix_cases: usize,
    /// Twelve: one before each table of cases, one for offenders, two for doubtful answers, and senders' credits.
    pub(super) votes: usize,
    /// Four: conversations of UDP and of TCP, proven connections, and what has been reported.
    pub(super) recent: usize,
}
