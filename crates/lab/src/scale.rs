//! `lab scale`: each main command on its usual input, and on ten times as much.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use rand::prelude::*;
use tamis_net::capture::Writer;
use tamis_net::packet::Tcp;
use tamis_net::{Frame, LinkType, craft};

use crate::measure::{self, RUNS};
use crate::report;

/// Each command's usual input, what its design says of its memory, and the command.
const COMMANDS: [(&str, &str, &str); 14] = [
    ("200,000 names", "grows with the list", "tamis build names -o list.tamis"),
    ("500,000 lines", "the list", "tamis scan -j1 -c -f rules.list log"),
    ("200,000 names", "the list", "tamis check -f rules.list < names"),
    ("200,000 names", "grows with the items", "tamis filter create f.tamis --kind fuse names"),
    ("500,000 lines", "fixed", "tamis filter dedupe --capacity 5000000 log"),
    ("500,000 lines", "fixed", "tamis count --field 2 log"),
    ("200,000 names", "grows with the sets", "tamis sync names --via 'tamis sync --serve others'"),
    ("300,000 packets", "fixed", "tamis watch packets"),
    ("300,000 packets", "fixed", "tamis firewall --rules rules packets"),
    ("300,000 packets", "grows with its file", "tamis trace record packets -o trace.tamis"),
    ("100,000 records", "fixed", "tamis audit seal --plan plan < records > sealed"),
    ("100,000 records", "fixed", "tamis audit verify --plan plan < sealed"),
    ("5,000 messages", "fixed", "tamis mail mailbox"),
    ("20,000 transactions", "grows to 2^20 transactions", "tamis-chain index table -o index"),
];

fn write_inputs(folder: &Path, times: u32) -> Result<()> {
    let mut random = StdRng::seed_from_u64(1);
    let mut lines = |name: &str, count: u32, line: &dyn Fn(u32, &mut StdRng) -> String| {
        let mut file = BufWriter::new(File::create(folder.join(name))?);
        (0..count).try_for_each(|number| writeln!(file, "{}", line(number, &mut random)))?;
        file.flush()
    };
    let address = |random: &mut StdRng| Ipv4Addr::from_bits(random.random());
    lines("names", 200_000 * times, &|number, _| format!("host{number}.example"))?;
    lines("others", 200_000 * times, &|number, _| format!("host{}.example", number + 100 * times))?;
    lines("rules.list", 1000, &|number, _| format!("host{number}.example"))?;
    lines("rules", 1, &|_, _| "stateful\ndrop tcp port 23".into())?;
    lines("log", 500_000 * times, &|number, random| {
        format!("{number} {} GET https://host{}.example/a/b 200", address(random), random.random::<u32>())
    })?;
    lines("records", 100_000 * times, &|number, random| {
        format!(r#"{{"id":{number},"amount":{}}}"#, random.random::<u16>())
    })?;
    lines("mailbox", 5000 * times, &|_, random| {
        let words: Vec<_> = (0..200).map(|_| format!("w{}", random.random::<u16>())).collect();
        format!("From a@b.example Tue Jul  1 09:00:00 2025\nSubject: s\n\n{}\n", words.join(" "))
    })?;
    lines("table", 20_000 * times, &|number, random| match number {
        0 => "block,from,to,value".into(),
        _ => format!("{},a{},a{},5", number / 20, random.random::<u16>(), random.random::<u16>()),
    })?;

    let mut capture = Writer::new(BufWriter::new(File::create(folder.join("packets"))?));
    for number in 0..300_000 * times {
        let (from, to) = (SocketAddr::from((address(&mut random), 5000)), craft::socket("192.0.2.1:80"));
        let bytes = craft::ethernet(&craft::tcp(from, to, Tcp::SYN, number, 0, b""));
        capture.write(&Frame::new(
            craft::START + Duration::from_micros(10) * number,
            LinkType::ETHERNET,
            &bytes,
        ))?;
    }
    Ok(capture.finish()?.flush()?)
}

pub(crate) fn run() -> Result<()> {
    measure::release_build("tamis-chain", "tamis-chain")?;
    let programs = measure::tamis_binary()?.with_file_name("");
    let paths = format!("{}:{}", programs.display(), std::env::var("PATH")?);
    let shell = |folder: &Path, script: &str| {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("exec 2> errors; {script}")]).env("PATH", &paths).current_dir(folder);
        shell
    };
    let (small, large) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let output = small.path().join("output");
    for (folder, times) in [(small.path(), 1), (large.path(), 10)] {
        write_inputs(folder, times)?;
        let mut init = shell(folder, "tamis audit init -o plan --clear amount --sample records");
        measure::command(&mut init, &output, 1)?;
    }
    let mut rows = Vec::new();
    for (input, design, script) in COMMANDS {
        let both_sizes = [&small, &large].map(|folder| shell(folder.path(), script));
        let [usual, tenfold] = measure::in_turns(both_sizes, &output, RUNS)?;
        let words = script.split(' ').take_while(|word| {
            !word.starts_with('-') && !["names", "packets", "mailbox", "table", "f.tamis"].contains(word)
        });
        rows.push([
            format!("`{}`", words.collect::<Vec<_>>().join(" ")),
            input.to_string(),
            format!("{:.1}", tenfold.cpu_seconds / usual.cpu_seconds),
            format!("{}, {}", usual.peak_bytes / 1_000_000, tenfold.peak_bytes / 1_000_000),
            design.to_string(),
        ]);
    }
    let header = ["command", "usual input", "CPU time at ten times", "peak MB at both", "memory by design"];
    report::table("Ten times the input", &header, rows);
    Ok(())
}
