//! Whatever goes wrong with a feed, its last good copy stays.

use std::io::Write;
use std::net::TcpListener;
use std::sync::Mutex;

use super::{UPDATE, domains, feed, with_feeds};
use crate::web::{Web, answer};

fn gzip(text: &str) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(text.as_bytes()).unwrap();
    packer.finish().unwrap()
}

fn unframed(body: &str) -> Vec<u8> {
    format!("HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{body}").into_bytes()
}

#[test]
fn an_answer_of_no_stated_length_is_taken_once_it_repeats() {
    let web = Web::serving("");
    let folder = with_feeds(&[feed("a", "url", &web.url, "max_size = '200'")]);
    for (lengths, status) in [([8, 10, 10], 0), ([9, 8, 7], 2)] {
        let lengths = Mutex::new(lengths.into_iter());
        web.handle(move |_| unframed(&domains(0..lengths.lock().unwrap().next().unwrap())));
        folder.refresh("", status);
        assert_eq!((folder.listed(), web.requests().len()), (domains(0..10), 3));
    }
}

#[test]
fn a_reset_does_not_end_an_answer() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let folder = with_feeds(&[feed("a", "url", &format!("http://{}", listener.local_addr().unwrap()), "")]);
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            // Closing a socket with unread bytes resets it.
            stream.peek(&mut [0]).unwrap();
            stream.write_all(&unframed(&domains(0..10))).unwrap();
        }
    });
    folder.run(UPDATE).assert_fails_with("the answer is cut short");
    assert!(!folder.path("all.tamis").exists());
}

#[test]
fn a_bad_answer_changes_nothing_and_the_others_are_updated() {
    let (good, web) = (domains(0..10), Web::serving(domains(0..10)));
    let folder =
        with_feeds(&[feed("a", "url", &web.url, "max_size = '10k'"), feed("b", "path", "b.txt", "")]);
    folder.write("b.txt", "192.0.2.0\n").refresh("", 0);
    let (ok, packed) = (|body: &str| answer(200, &[], body), gzip(&good));
    let cases = [
        (answer(404, &[], &good), "it answered 404 Not Found"),
        (answer(206, &[], &good), "it answered 206"),
        (answer(304, &[], ""), "it answered 304"),
        (ok(""), "the answer is empty"),
        (ok("# nothing today\n"), "it has no entry"),
        (ok("[]"), "it has no entry"),
        (ok("<html><title>Access denied</title><body>Your IP is 192.0.2.9</body></html>"), "web page"),
        (ok("Too many requests from\n192.0.2.9\n"), "no entry found"),
        (ok(r#"{"error":"bad key","url":"https://feeds.example/help"}"#), "a server's error message"),
        (ok(r#"["d1.example","d2.example","d3"#), "the JSON is cut"),
        (ok(&good).split_last().unwrap().1.into(), "the answer is cut short"),
        (answer(200, &[], &packed[..packed.len() - 9]), ""),
        (ok(&good[..good.len() - 3]), "in the middle of a line"),
        (unframed(&format!("{good}203.0.113.0/2")), "in the middle of a line"),
        (ok(&format!("{}<br />\n<b>Fatal error</b>: out of memory<br />\n", domains(0..8))), "ends in HTML"),
        (ok(&domains(0..4)), "it has shrunk from 10 entries to 4"),
        (ok(&domains(0..2000)), "larger than its `max_size`"),
        (unframed(&domains(0..2000)), "larger than its `max_size`"),
        (answer(200, &["Content-Encoding: gzip"], gzip(&domains(0..2000))), "larger than its `max_size`"),
    ];
    for (number, (answer, cause)) in (1..).zip(cases) {
        web.reply(answer);
        let feeds = folder.write("b.txt", format!("192.0.2.{number}\n")).refresh("", 2);
        assert!(feeds[0]["error"].as_str().unwrap().contains(cause), "{cause}: {}", feeds[0]);
        assert_eq!(folder.listed(), format!("{good}192.0.2.{number}\n"), "{cause}");
    }
    web.reply(answer(200, &["Content-Encoding: gzip"], gzip(&domains(0..5))));
    assert_eq!(folder.refresh("", 0)[0]["removed"], 5);
}

#[test]
fn accept_takes_a_shrunken_feed_but_not_a_failed_one() {
    let webs = [Web::serving(domains(0..10)), Web::serving(domains(10..20))];
    let folder = with_feeds(&[feed("a", "url", &webs[0].url, ""), feed("b", "url", &webs[1].url, "")]);
    folder.refresh("", 0);
    webs[0].serve(domains(0..1));
    webs[1].serve("# all are gone\n");
    folder
        .run(UPDATE)
        .assert_fails_with("a: it has shrunk from 10 entries to 1; its last good copy stays, and --accept");
    let feeds = folder.refresh("--accept=a", 2);
    assert_eq!([&feeds[0]["status"], &feeds[1]["status"]], ["updated", "held"]);
    folder.refresh("--accept", 0);
    folder.refresh("", 0);
    webs[0].serve("");
    folder.refresh("--accept", 2);
    assert_eq!(folder.listed(), "d0.example\n");
}

#[test]
fn no_list_is_made_of_nothing() {
    let folder = with_feeds(&[feed("a", "path", "absent", "")]);
    folder.run(UPDATE).assert_fails_with("all.tamis is not written");
    assert!(!folder.path("all.tamis").exists());
}

#[test]
fn a_lost_copy_is_found_in_the_list_and_a_lost_list_in_the_copies() {
    let web = Web::serving(domains(0..10));
    let folder =
        with_feeds(&[feed("a", "url", &web.url, ""), feed("ours", "path", "ours.txt", "allow = true")]);
    folder.write("ours.txt", domains(5..10)).refresh("", 0);
    web.serve(domains(0..1));
    std::fs::remove_file(folder.path("ours.txt")).unwrap();
    let whole = folder.read("all.tamis");
    folder.write("all.tamis", &whole[..whole.len() / 2]).refresh("", 2);
    assert_eq!(folder.listed(), domains(0..5));
    std::fs::remove_dir_all(folder.path(".all.tamis.feeds")).unwrap();
    folder.refresh("", 2);
    assert_eq!(folder.listed(), domains(0..5));
}

#[test]
fn runs_at_once_take_turns() {
    let web = Web::serving(domains(0..100));
    let folder = with_feeds(&[feed("a", "url", &web.url, "")]);
    let runs: Vec<_> = (0..4).map(|_| folder.command(UPDATE).spawn().unwrap()).collect();
    let runs: Vec<_> = runs.into_iter().map(|run| run.wait_with_output().unwrap()).collect();
    assert!(runs.iter().all(|run| run.status.success()), "{runs:?}");
    assert_eq!(
        runs.iter().filter(|run| String::from_utf8_lossy(&run.stdout).contains("100 added")).count(),
        1
    );
}
