//! What only a large list or a busy log sets off must change no answer.

use rand::prelude::*;
use tamis::file::Stored;
use tamis_lists::{Builder, Matcher};

use crate::support::{SEED, assert_verdicts, compile, entries, matcher};

fn random_text(random: &mut StdRng, pieces: &[&str], most: usize) -> String {
    (0..random.random_range(0..=most)).map(|_| *pieces.choose(random).unwrap()).collect()
}

#[test]
fn the_index_of_urls_changes_no_hit() {
    const PATH: [&str; 14] = ["/", "/", "a", "a", "A", "b", ".", "/./", "/../", "?", "&", ",", "%20", "\\\""];
    const HOSTS: [&str; 3] = ["site.example", "www.site.example", "192.0.2.1"];
    let (mut random, mut found) = (StdRng::seed_from_u64(1), 0);
    for _ in 0..150 {
        let paths = Vec::from_iter((0..12).map(|_| format!("/{}", random_text(&mut random, &PATH, 5))));
        let rule = |(number, path): (usize, &String)| match (HOSTS[number % 3], number % 4) {
            (host, 0) => format!("||{host}{path}^\n"),
            (host, 1) => format!("||{host}{path}\n"),
            (host, _) => format!("http://{host}{path}\n"),
        };
        let list = String::from_iter(paths.iter().enumerate().filter(|(_, path)| path.len() > 1).map(rule));
        let (stored, indexed) = (compile(&list).1.to_bytes(), matcher(&list));
        indexed.scanner().hits("site.example/x 192.0.2.1/x\n".repeat(500).as_bytes()).count();
        for _ in 0..60 {
            let path = paths.choose(&mut random).unwrap().clone() + &random_text(&mut random, &PATH, 2);
            let joint = ["", "", " ", ","].choose(&mut random).unwrap();
            let detour = ["/", "/", "/./", "/x/../"].choose(&mut random).unwrap();
            let before_query = ["", "", "/.", "/x/.."].choose(&mut random).unwrap().to_string() + joint;
            let path = path.replacen('/', detour, 1);
            let path = if joint.is_empty() { path } else { path.replacen('?', &before_query, 1) };
            let line = format!("{}{joint}{path} 200", HOSTS.choose(&mut random).unwrap());
            let mut fresh = Matcher::new();
            fresh.add(Stored::from_bytes(&stored).unwrap());
            let hits = Vec::from_iter(fresh.scanner().hits(line.as_bytes()));
            assert_eq!(Vec::from_iter(indexed.scanner().hits(line.as_bytes())), hits, "{line} in\n{list}");
            found += hits.len();
        }
    }
    assert!(found > 500, "{found}");
}

#[test]
fn the_index_of_urls_loses_no_query_in_a_field_of_its_own() {
    let matcher =
        matcher("http://site.example/q?id=1\nhttp://site.example/q?id=%C3%A9\n||site.example/r?ID=2^\n");
    let mut scanner = matcher.scanner();
    for crowd in [0, 500] {
        scanner.hits("site.example/x\n".repeat(crowd).as_bytes()).count();
        let fields = [
            "/q id=1",
            "/q id=1&x",
            "/q id=\u{e9}",
            "/x/../q id=1",
            "/r Id=2",
            "/q id=",
            "/q id=12",
            "/q ID=1",
        ];
        let found =
            fields.map(|fields| scanner.hits(format!("site.example {fields} 200").as_bytes()).count());
        assert_eq!(found, [1, 1, 1, 1, 1, 0, 0, 0], "{crowd}");
    }
}

#[test]
fn dot_segments_and_backslashes_hide_no_path_from_its_query() {
    let long = format!("site.example /a{}b", "\\".repeat(200));
    for (list, line) in [
        ("||site.example/a.php?q=1", "site.example\t/./a.php\tq=1"),
        ("||site.example/d/a.php?q=1", "site.example\t/./d/%2e/a.php\tq=1"),
        ("||site.example/d/a*.php", "http://site.example/d/./a1.php"),
        ("http://site.example/?q=1", "site.example,/ab/..,q=1,x"),
        ("http://site.example/d/?q=1", "site.example;/d/x/y/../..;q=1;x"),
        ("http://site.example/a%5Cb", &long),
        ("||site.example/a%5Cb*c", &format!("{long}1c")),
    ] {
        let log = format!("{line}\n").repeat(500);
        assert_eq!(matcher(list).scanner().lines(log.as_bytes()).count(), 500, "{line}");
    }
}

#[test]
fn no_filter_s_error_puts_a_name_under_an_address() {
    assert_verdicts("http://198.51.100.7/b\n", &["http://198.51.100.7/b"], &["http://w.198.51.100.7/b"]);
}

#[test]
fn a_path_that_fails_one_host_is_tried_with_the_next_and_in_the_next_list() {
    let mut matcher = matcher("http://one.example/x\nhttp://two.example/a\n");
    matcher.add(compile("http://one.example/b\n").1);
    let found = |line: &str| Vec::from_iter(matcher.scanner().hits(line.as_bytes()).map(|hit| hit.indicator));
    assert_eq!(found("one.example one.example two.example /a"), ["two.example/a"]);
    assert_eq!(found("two.example one.example /b"), ["one.example/b"]);
    assert_eq!(found("/a two.example two.example").len(), 2);
}

#[test]
fn the_lines_of_a_log_full_of_hits_are_those_of_its_hits() {
    const TOKENS: [&str; 16] = [
        "192.0.2.1",
        "192.0.2.2",
        "192.0.2.3",
        "448.0.2.1",
        "192.0.2.1.5",
        "192.0.2.1%35",
        "Chrome/192.0.2.1",
        "bad.example",
        "WWW.bad.example",
        "ok.bad.example",
        "old.example",
        "bad.example@mail.test",
        "bad.example[.]org",
        "\u{e9}bad.example",
        "site.example",
        "clean.example",
    ];
    let plain = "192.0.2.1\n192.0.2.2\nbad.example\nhttp://site.example/a\n";
    let expiring = "ioc,expires\n192.0.2.1,\n192.0.2.3,2001-01-01\nbad.example,\nold.example,2001-01-01\n";
    let excepting = "||bad.example^\n@@||ok.bad.example^\n192.0.2.1\n";
    let mut random = StdRng::seed_from_u64(2);
    let log =
        String::from_iter((0..3000).map(|_| format!("from {} ok\n", TOKENS.choose(&mut random).unwrap())));
    for (lists, allowed) in [
        (&[plain][..], None),
        (&[expiring], None),
        (&[excepting], None),
        (&[expiring, excepting, "192.0.2.3\n"], None),
        (&[plain], Some("192.0.2.2\nok.bad.example\n")),
    ] {
        let mut matcher = Matcher::new();
        lists.iter().for_each(|list| matcher.add(compile(list).1));
        allowed.into_iter().for_each(|list| matcher.allow(compile(list).1));
        let mut scanner = matcher.scanner();
        let lines = Vec::from_iter(scanner.lines(log.as_bytes()).map(|line| &log[line]));
        let expected = Vec::from_iter(log.lines().filter(|line| scanner.hits(line.as_bytes()).count() > 0));
        assert!(lines == expected && lines.len() > 300, "{lists:?}: {} for {}", lines.len(), expected.len());
    }
}

/// Enough for several threads.
fn large_list() -> Vec<String> {
    let line = |number: u32| match number % 5 {
        0 => format!("host-{number}.padded-to-be-long.example"),
        1 => format!("http://HOST-{}.example/a%20folder/{number}", number % 999),
        2 => format!("2001:db8::{:x}:{:x}", number >> 16, number & 0xffff),
        3 => format!("{:064x}", number % 70_000),
        _ => std::net::Ipv4Addr::from_bits(0x0b00_0000 + number).to_string(),
    };
    (0..100_000).map(line).collect()
}

#[test]
fn a_large_list_has_the_entries_of_its_parts() {
    let mut lines = large_list();
    for (number, line) in
        [(7, "10.0.0.0/8"), (40_000, "no entry here"), (70_000, "# remark"), (99_999, "nor here")]
    {
        lines[number - 1] = line.into();
    }
    let (report, whole) = compile(lines.join("\r\n"));
    assert!(compile(lines.join("\r")).1.to_bytes() == whole.to_bytes());
    assert_eq!(
        Vec::from_iter(report.first_skipped.iter().map(|skipped| skipped.line)),
        [Some(40_000), Some(99_999)]
    );
    assert_eq!(report.source.entries.total(), 100_000 - 4, "the private block is set aside");

    // A remark keeps each line from being bare.
    let mut builder = Builder::with_seed(SEED);
    builder.read("list", lines.join(" # seen\n").as_bytes()).unwrap();
    assert!(builder.build().unwrap().to_bytes() == whole.to_bytes());
}

#[test]
fn references_late_in_a_large_report_are_not_listed() {
    let text =
        format!("bad[.]example\n{}\nReferences:\nhttps://news.example/story\n", large_list().join("\n"));
    let (report, list) = compile(text);
    let mut matcher = Matcher::new();
    matcher.add(list);
    assert_eq!(report.source.entries.total(), 100_001);
    assert!(!entries(&matcher).contains(&"news.example/story".into()));
}
