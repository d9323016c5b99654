//! The `tamis` command, run as users run it.

#[cfg(all(feature = "documents", feature = "evidence", feature = "net"))]
mod advisories;
#[cfg(unix)]
mod alerts;
#[cfg(feature = "audit")]
mod audit;
mod build;
mod check;
mod compact;
#[cfg(feature = "count")]
mod count;
#[cfg(feature = "count")]
mod count_fields;
mod debug;
#[cfg(feature = "filter")]
mod elastic;
mod export;
mod extract;
mod fields;
#[cfg(feature = "filter")]
mod filter;
#[cfg(feature = "net")]
mod firewall;
#[cfg(unix)]
mod follow;
mod hunt;
mod info;
#[cfg(feature = "filter")]
mod learned;
#[cfg(unix)]
mod listen;
mod lists;
#[cfg(feature = "mail")]
mod mail;
#[cfg(feature = "mail")]
mod mail_search;
#[cfg(all(target_os = "linux", feature = "default"))]
mod outputs;
#[cfg(all(feature = "evidence", feature = "net"))]
mod packing;
#[cfg(unix)]
mod reload;
mod report;
mod report_page;
#[cfg(unix)]
mod running;
mod scan;
#[cfg(all(feature = "evidence", feature = "net"))]
mod scan_archives;
mod scan_input;
#[cfg(all(feature = "evidence", feature = "net"))]
mod scan_records;
mod schemas;
#[cfg(feature = "filter")]
mod shelter;
#[cfg(all(feature = "filter", feature = "sign"))]
mod sign;
#[cfg(feature = "net")]
mod signatures;
#[cfg(not(any(feature = "audit", feature = "mail", feature = "net", feature = "remote")))]
mod slim;
#[cfg_attr(
    not(feature = "default"),
    allow(dead_code, unused_imports, reason = "tests that use it are left out")
)]
mod support;
#[cfg(feature = "sync")]
mod sync;
#[cfg(feature = "net")]
mod trace;
mod units;
#[cfg(feature = "remote")]
mod update;
#[cfg(feature = "net")]
mod watch;
#[cfg(all(unix, feature = "net"))]
mod watch_actions;
#[cfg(feature = "net")]
mod watch_flows;
#[cfg(all(target_os = "linux", feature = "net"))]
mod watch_live;
#[path = "../../../tamis-remote/tests/shared/web.rs"]
mod web;
// It runs every command.
#[cfg(all(target_os = "linux", feature = "default"))]
mod whole;
