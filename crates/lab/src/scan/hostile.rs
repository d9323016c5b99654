//! Lines made to be slow, at two lengths: time should grow as the length does.

use anyhow::Result;
use tamis_lists::{Builder, Matcher};

use crate::{measure, report};

const LIST: &[u8] =
    b"bad.example\n203.0.113.9\nhttp://site.example/a/b,c/d?e=1&f=2\nme@mail.example\n2001:db8::/32\n";
const SHORT: usize = 1 << 20;
/// So many more hosts have that URL.
const HOSTS: usize = 100;

/// Each line is its start, and its unit repeated. The unit's `siteN` is each of the hosts in turn.
const LINES: [(&str, &str, &str); 37] = [
    ("all dots", "", "."),
    ("endless name", "", "a."),
    ("endless numbers", "", "1."),
    ("all colons", "", ":"),
    ("all escapes", "", "%41"),
    ("deep nesting", "%", "25"),
    ("all defanged", "", "a[.]"),
    ("all hits", "", "bad.example "),
    ("nested URLs", "", "http://site.example/a/"),
    ("dot segments", "", "site.example/../"),
    ("hosts and paths", "", "site.example /a/b "),
    ("mailboxes", "", "a=a=a=a=a=a=a=a=@mail.example="),
    ("international names", "", "\u{e9}.\u{e9} "),
    ("hosts and paths in JSON", "{", r#""h":"site.example","p":"/a/b,c/d","query":"e=1","#),
    ("other hosts and paths", "", "siteN.example /a/b "),
    ("other hosts and paths in JSON", "{", r#""h":"siteN.example","p":"/a/b,c/d","query":"e=1","#),
    ("deep JSON", "", r#"{"site.example":["/a","#),
    ("paths with dot segments", "site.example ", "=/../a/b,c"),
    ("deep entities", "&", "amp;"),
    ("all entities", "site.example/", "&#46;"),
    ("padded entity", "&#", "0"),
    ("deep quoted-printable", "=", "3D"),
    ("backslashes", "http://site.example", "\\"),
    ("backslashed URLs", "", "http://site.example\\a"),
    ("colours in a name", "a", "\x1b[m"),
    ("endless wire name", "", "\x01a"),
    ("wire names", "", "(1)a(0)"),
    ("wire pointers", "(1)a", "[C00C]"),
    ("wide text", "", "a\0"),
    ("wide words", "", "a\0b\0c\0\x16\x04"),
    ("encoded command", "", "YQAuAGEA"),
    ("audit hex", "", "612E"),
    ("pairs of digits", "", "3f-"),
    ("nested links", "", "/v3/__http://a*"),
    ("cut links", "", "/v3/__http://a "),
    ("rewritten addresses", "", "SRS0=mail.example=#EXT#"),
    ("every layer", "", "&amp;amp;#46; =3D3D3D \\= a\\\\.b a\x1b[mb %25 \\n http://site.example\\ "),
];

/// Each line is the hosts with commas between them, repeated, and then one path: its start, and its unit repeated.
const LONG_PATHS: [(&str, &str, &str); 5] = [
    ("many hosts, one long segment", " /a/", "x"),
    ("many hosts, many segments", "/a/../", "x/"),
    ("many hosts, backslashes", " /", "\\"),
    ("many hosts, empty segments", "/a", "/"),
    ("many hosts, dot segments", "/a", "/."),
];

fn for_each_host(text: &str) -> String {
    (0..HOSTS).map(|number| text.replace("siteN", &format!("site{number}"))).collect()
}

pub(super) fn run() -> Result<()> {
    let mut builder = Builder::new();
    builder.read("list", LIST)?;
    builder.read("hosts", for_each_host("http://siteN.example/a/b,c/d?e=1&f=2\n").as_bytes())?;
    let mut matcher = Matcher::new();
    matcher.add(builder.build()?);
    let mut scanner = matcher.scanner();
    let lines =
        LINES.map(|line| (line, "")).into_iter().chain(LONG_PATHS.map(|line| (line, "siteN.example,")));
    let rows = lines.map(|((name, start, unit), host)| {
        let (unit, host) = (for_each_host(unit), for_each_host(host));
        let [short, long] = [SHORT, 4 * SHORT].map(|length| {
            let hosts = host.repeat((length / 10 * 9).checked_div(host.len()).unwrap_or(0));
            let line = hosts.clone() + start + &unit.repeat((length - hosts.len()) / unit.len());
            measure::seconds(|| scanner.hits(line.as_bytes()).count())
        });
        [name.into(), format!("{:.0}", SHORT as f64 / 1e6 / short), format!("{:.1}", long / short)]
    });
    report::table(
        "One line, with every hit listed",
        &["line", "MB/s at 1 MiB", "time at 4 MiB over 1 MiB"],
        rows,
    );
    Ok(())
}
