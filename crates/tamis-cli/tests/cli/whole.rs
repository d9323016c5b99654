//! What holds for every command.

#[path = "../../../tamis-terminal/tests/shared/manual.rs"]
mod manual;

use manual::Shell;

const TAMIS: &str = env!("CARGO_BIN_EXE_tamis");

macro_rules! follow {
    ($($test:ident: $page:literal,)+) => {$(
        #[test]
        fn $test() {
            manual::follow(TAMIS, $page);
        }
    )+};
}

follow! {
    the_readme: "README.md",
    the_page_on_auditing: "docs/audit.md",
    the_page_on_compact_lists: "docs/compact-lists.md",
    the_page_on_counting: "docs/counting.md",
    the_page_on_filters: "docs/filters.md",
    the_page_on_firewalls: "docs/firewall.md",
    the_page_on_learned_filters: "docs/learned.md",
    the_page_on_mail: "docs/mail.md",
    the_page_on_searching_mail: "docs/mail-search.md",
    the_page_on_scanning: "docs/scanning.md",
    the_page_on_signatures: "docs/signatures.md",
    the_page_on_signing: "docs/signing.md",
    the_page_on_sync: "docs/sync.md",
    the_page_on_traceback: "docs/traceback.md",
    the_page_on_watching: "docs/watching.md",
}

#[test]
fn every_command_is_documented_and_keeps_its_flags() {
    manual::check_commands(TAMIS, include_str!("samples/flags.txt"));
}

#[test]
fn a_full_disk_or_a_kill_leaves_the_old_file() {
    let (cuckoo, state) =
        ("tamis filter create out --kind cuckoo threats.txt", "tamis mail --state out mail/inbox.mbox");
    let index = "tamis mail index --key key -o out mail/inbox.mbox";
    let again = [
        "tamis build threats.txt -o out",
        "tamis build --compact threats.txt -o out",
        "tamis count threats.txt --save out",
        "tamis trace record traffic.pcap -o out",
        "tamis mail train --spam mail/scam.eml --ham mail/inbox.mbox -o out",
        cuckoo,
        state,
        index,
    ];
    let others = [
        (cuckoo, "tamis filter add out proxy.log"),
        (cuckoo, "tamis filter remove out threats.txt"),
        (
            "tamis filter create out --kind bloom --capacity 99; tamis filter create b --like out proxy.log",
            "tamis filter merge out out b",
        ),
        ("cp threats.txt out", "tamis sync out --pull --via 'tamis sync --serve proxy.log'"),
        ("echo old > out", "tamis firewall --rules edge.rules traffic.pcap -w out"),
        (
            "tamis watch traffic.pcap --report a.html",
            "tamis watch -f threats.txt traffic.pcap --report a.html # a.html",
        ),
        (
            "tamis audit init -o out --clear a --sample <(echo '{\"a\":1}')",
            "tamis audit init -o out --clear b --sample <(echo '{\"b\":1}')",
        ),
        (state, "tamis mail report --state out mail/scam.eml"),
        (state, "tamis mail merge -o out out out"),
        (index, "tamis mail index --key key -o out --append mail/scam.eml"),
        (
            "tamis sign --generate --no-password -k k; tamis sign -k k proxy.log",
            "tamis sign -k k --comment new proxy.log # proxy.log.minisig",
        ),
    ];
    manual::check_writers(TAMIS, &[&again.map(|writer| (writer, writer))[..], &others].concat());
}

#[test]
fn a_closed_pipe_ends_every_command_quietly() {
    let prepare = "tamis filter create f --kind fuse threats.txt && tamis audit init -o plan --clear a --sample <(echo '{\"a\":1}') && tamis mail keygen --key key";
    let commands = [
        "tamis scan -f threats.txt proxy.log",
        "tamis scan --signatures local.sigs traffic.pcap 2>&1",
        "tamis check -f threats.txt bad.example",
        "tamis filter check f threats.txt",
        "tamis filter dedupe threats.txt",
        "tamis count proxy.log",
        "tamis sync proxy.log threats.txt",
        "tamis watch traffic.pcap",
        "tamis firewall --rules edge.rules traffic.pcap",
        "tamis info f",
        "echo '{\"a\":1}' | tamis audit seal --plan plan",
        "tamis mail -f threats.txt mail/inbox.mbox",
        "tamis mail trapdoor --key key word",
        "tamis man",
        "tamis completions zsh",
        "tamis --help",
    ];
    manual::check_closed_pipes(TAMIS, prepare, &commands);
}

#[test]
fn what_is_past_a_limit_is_refused_within_little_memory() {
    let shell = Shell::new(TAMIS);
    for (command, cause) in [
        ("tamis filter create out --kind bloom --capacity 1000000000000 /dev/null", "allocated"),
        ("tamis filter create out --kind cuckoo --capacity 100000000000 /dev/null", "allocated"),
        ("tamis filter create out --kind fuse --fpr 1e-30 threats.txt", "rate"),
        ("tamis filter dedupe --capacity 100000000000 threats.txt", "allocated"),
        ("tamis count --memory 100TB threats.txt", "4G"),
        ("tamis watch --memory 100GiB traffic.pcap", "16 GiB"),
        ("{ head -c 24 traffic.pcap; yes; } | tamis watch", "4 MiB"),
        ("{ echo 'a,b'; echo -n '\"'; yes; } | tamis count --field a", "16 MiB"),
        (
            "tamis audit init -o plan --clear a --sample <(echo '{\"a\":1}') 2>&1; tr '\\0' a < /dev/zero | tamis audit seal --plan plan",
            "allocated",
        ),
        ("tamis mail --capacity 1000000000 --bulk 2 mail/scam.eml", "100,000,000"),
        (
            "truncate -s 1T big; tamis sign --generate --no-password -k k 2>&1; tamis sign -k k threats.txt 2>&1; cp threats.txt.minisig big.minisig; tamis info --trust k.pub big",
            "16 GiB",
        ),
        ("ulimit -v 1500000; tr '\\0' a < /dev/zero | tamis scan -j1 -f threats.txt", "1 GiB"),
        ("tr '\\0' a < /dev/zero | tamis count", "allocated"),
        ("tr '\\0' a < /dev/zero | tamis filter dedupe", "allocated"),
        ("yes bad.example | tamis scan -f - proxy.log", "memory"),
        ("yes | tamis firewall --rules - traffic.pcap", "memory"),
        ("yes | tamis sync - threats.txt", "memory"),
        ("truncate -s 200M big.eml; tamis mail big.eml", "128 MiB"),
        ("tamis sync threats.txt --via yes", "protocol"),
    ] {
        let ended = shell.run(&format!("cd examples; ulimit -S -v 600000; {command}"));
        let message = String::from_utf8_lossy(&ended.stderr);
        assert!(
            ended.status.code() == Some(2) && message.contains(cause),
            "{command}: {} {message}",
            ended.status
        );
    }
}
