//! URLs whose host, path and query are in separate fields.

use crate::matching::{assert_clean, assert_found};
use crate::support::matcher;

#[test]
fn the_query_may_be_a_third_field() {
    assert_found(
        "site.example/q?id=1",
        &[
            "GET «/q id=1 443 - 192.0.2.1 curl/8 - site.example» 200",
            "«site.example\t/q\t?id=1»&x=2\t200",
            "«site.example,/q,id=1»,200",
            r#""«site.example" "/q" "id=1»""#,
            "uri_query=«id=1 n=2 site=site.example uri_path=/q»",
            r#"{"url":{"query":"«id=1","path":"/x/../q","port":80},"host":{"name":"site.example»"}}"#,
            r#"{"m":"{\"host\":\"«site.example\",\"path\":\"/q\",\"queryString\":\"?id=1»\"}"}"#,
            r#"{"ClientRequestHost":"«site.example","ClientRequestURI":"/q?id=1»"}"#,
            r#"{"baseUrl":"https://«site.example","path":"/q?id=1»"}"#,
        ],
    );
    assert_clean(&[
        "site.example /q id=12",
        "site.example /q - 80 id=1",
        "site.example /qq id=1",
        "site.example /q?x id=1",
        r#"{"host":"site.example","path":"/q","other":"id=1"}"#,
        r#"[{"host":"site.example","path":"/q"},{"query":"id=1"}]"#,
    ]);
}

#[test]
fn fields_may_be_anywhere_in_a_json_record() {
    let others: String =
        (0..300).map(|number| format!(r#""f{number}":[{{"p":"/{number}"}},{{}}],"#)).collect();
    let (opening, closing) = (r#"{"a":"#.repeat(200), "}".repeat(200));
    assert_found(
        "site.example/a/b.php",
        &[
            &format!(r#"{{"host":"«site.example",{others}"uri":"/a/b.php»"}}"#),
            &format!(
                r#"<13>app[1]: {{"line":"GET «/a/b.php HTTP/1.1",{others}"headers":["Host: site.example»"]}}"#
            ),
            &format!(r#"{{"h":{opening}"«site.example"{closing},{others}"uri":"/a/b.php»"}}"#),
            r#"{"h":[{"name":":authority","value":"«site.example"},{"name":":path","value":"/a/b.php»"}]}"#,
            r#"{"to":[{"host":"«site.example"},{"x":1}],"requests":[{"x":1},{"uri":"/a/b.php»"}]}"#,
            r#"{"host":"«site.example","agent":"\"}]},{ %22},{","uri":"/a/b.php»"}"#,
        ],
    );
    assert_clean(&[
        r#"{"events":[{"host":"site.example","uri":"/"},{"host":"good.example","uri":"/a/b.php"}]}"#,
        r#"{"h":[{"name":"Host","value":"site.example"}]}{"uri":"/a/b.php"}"#,
        &format!(r#"{{"referrer":"site.example",{others}"uri":"/a/b.php"}}"#),
    ]);
}

#[test]
fn a_crowd_of_hosts_and_paths_gives_hits_in_proportion_to_it() {
    let matcher = matcher("http://site.example/a");
    let [few, many] = [500, 2000].map(|count| {
        let line = format!("{{{}}}", r#""h":"site.example","p":"/a","#.repeat(count));
        matcher.scanner().hits(line.as_bytes()).count()
    });
    assert!(few >= 500 && many <= 5 * few, "{few} and {many}");
}

#[test]
fn long_urls_are_still_found_once_the_list_has_indexed_them() {
    let (folder, query) = ("ab/".repeat(100), "x".repeat(300));
    let matcher = matcher(format!(
        "http://site.example/{folder}z\nhttp://site.example/{folder}q?{query}\nhttp://short.example/a\n"
    ));
    let padding = ["/".repeat(700), "/.".repeat(700), "/./".repeat(300), "/a/..".repeat(200)];
    let mut found =
        vec![format!("site.example /{folder}q {query}"), format!("site.example/{folder}q?{query}&more")];
    found.extend(padding.iter().map(|padding| format!("site.example{padding}/{folder}z")));
    found.extend(padding.iter().map(|padding| format!("short.example {padding}/a")));
    let clean = [format!("site.example/{folder}zz"), format!("site.example/x/../{folder}q?{query}{query}")];
    let mut scanner = matcher.scanner();
    // Many long paths make the list sort its own.
    for crowd in [0, 2000] {
        assert_eq!(scanner.hits(format!("short.example/{query}\n").repeat(crowd).as_bytes()).count(), 0);
        for (line, is_listed) in
            found.iter().map(|line| (line, true)).chain(clean.iter().map(|line| (line, false)))
        {
            assert_eq!(scanner.hits(line.as_bytes()).next().is_some(), is_listed, "{crowd}: {line}");
        }
    }
}
