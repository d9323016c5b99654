//! `tamis index`, `tamis hunt`, and the flags that came with them.

use std::fs;
use std::io::Write;

use serde_json::Value;

use crate::support::Folder;

/// Several blocks of one day, with `hit` in the last line.
fn day(number: u32, hit: &str) -> String {
    let line = |line: u32| {
        format!("2024-03-{number:02}T09:00:{:02}Z 10.0.0.1 GET http://h{line}.good.example/\n", line % 60)
    };
    (0..6000).map(line).collect::<String>()
        + &format!("2024-03-{number:02}T10:00:00Z 10.0.0.2 GET http://{hit}/\n")
}

fn gzip(text: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn indexed() -> Folder {
    let folder = Folder::new();
    folder.write("list", "bad.example\n203.0.113.0/24\n").write("logs/a.log", day(1, "bad.example"));
    folder.write("logs/b.log", day(2, "fine.example")).write("logs/c.log.gz", gzip(day(3, "203.0.113.9")));
    folder.run("index logs -o index").assert_prints(0, "");
    folder
}

impl Folder {
    #[track_caller]
    fn assert_hunt_is_scan(&self, flags: &str) {
        let (scan, hunt) =
            (self.run(&format!("scan {flags} logs")), self.run(&format!("hunt {flags} index")));
        assert_eq!(
            (hunt.status, hunt.text(), &hunt.stderr),
            (scan.status, scan.text(), &scan.stderr),
            "{flags}"
        );
    }

    /// The files that an update read, and the bytes that it added.
    #[track_caller]
    fn update(&self) -> (Value, Value) {
        let run = self.run("index -o index --json");
        assert_eq!(run.status, 0, "{}", run.stderr);
        (run.json()[0]["files_read"].clone(), run.json()[0]["bytes_added"].clone())
    }

    fn segments(&self) -> Vec<std::path::PathBuf> {
        let files = self.path("index").read_dir().unwrap().map(|file| file.unwrap().path());
        files.filter(|path| path.extension().is_some_and(|end| end == "segment")).collect()
    }
}

#[test]
fn prints_what_scan_does_with_each_flag() {
    let folder = indexed();
    for flags in [
        "",
        "-n",
        "-c",
        "-l",
        "-o",
        "-q",
        "-h",
        "-vc",
        "--json",
        "--summary",
        "--color=always",
        "--allow list",
    ] {
        folder.assert_hunt_is_scan(&format!("-f list {flags}"));
    }
    folder.assert_hunt_is_scan("-e absent.example");
    folder.run("scan -q -f list --report scan.json logs");
    folder.run("hunt -q -f list --report hunt.json index");
    assert_eq!(folder.read("hunt.json"), folder.read("scan.json"));
    assert!(folder.run("hunt -e absent.example --stats index").stderr.contains("read: 0 B"));
}

#[test]
fn typed_indicators_are_a_list_and_none_is_dropped() {
    let folder = Folder::new();
    folder.write("log", "x.bad.example\n10.0.0.1\n8.8.8.8\nfine.example\n").write("list", "fine.example");
    folder.run("scan -c -e bad[.]example -e 10.0.0.0/8 -e 8.8.8.8 log").assert_prints(0, "3\n");
    folder.run("scan -c -e bad.example -f list log").assert_prints(0, "2\n");
    assert_eq!(folder.run("scan --json -e bad.example log").json()[0]["hits"][0]["lists"][0], "command line");
    folder.run("scan -e bad.example -e 8.8.8 log").assert_fails_with("8.8.8: it is not a domain");
    folder.write("urls", "a.example/x,y\na.example/x\n");
    folder
        .run("scan -e a.example/x,y -e b.example/p,q -e c.example/r,s urls")
        .assert_prints(0, "a.example/x,y\n");
    folder.run("hunt index").assert_fails_with("--list");
}

#[test]
fn times_bound_the_records_and_date_the_list() {
    let folder = indexed();
    folder.write("logs/d.log", "undated bad.example\n2024-03-02 23:30:00 bad.example\n");
    let counts =
        |flags: &str| folder.run(&format!("hunt -f list -ch {flags} index")).text().replace('\n', " ");
    for _ in 0..2 {
        assert_eq!(counts("--since 2024-03-02"), "0 0 1 2 ");
        assert_eq!(counts("--until 2024-03-02"), "1 0 0 2 ");
        assert_eq!(counts("--until 2024-03-02 --timezone -05:00"), "1 0 0 1 ");
        assert_eq!(counts("--since 2024-03-01T10:00:00Z --until 2024-03-03T09:59:59Z"), "1 0 0 2 ");
        assert_eq!(counts("--since 30d"), "0 0 0 1 ");
        folder.update();
    }
    folder
        .run("hunt -f list --since 2024-03-02 --until 2024-03-01 index")
        .assert_fails_with("--since is after");

    folder.write("dated.csv", "domain,valid_until\nbad.example,2024-04-01T00:00:00Z\n");
    assert_eq!(folder.run("hunt -f dated.csv index").status, 1);
    assert_eq!(folder.run("hunt -f dated.csv --since 2024-03-01 index").status, 0);
    assert_eq!(folder.run("hunt -f dated.csv --since 2024-03-01 --as-of now index").status, 1);
}

#[test]
fn lines_that_end_in_carriage_returns_are_not_all_of_the_first_one_s_time() {
    let folder = Folder::new();
    folder.write("logs/cr", "2024-03-01 09:00:00 start\r2024-03-09 09:00:00 bad.example\r");
    folder.write("logs/crlf", "2024-03-01 09:00:00 bad.example\r\n").run("index logs -o index");
    folder.run("hunt -l -e bad.example --since 2024-03-05 index").assert_prints(0, "logs/cr\n");
    folder.assert_hunt_is_scan("-l -e bad.example --since 2024-03-05");
}

#[test]
fn only_what_is_new_is_indexed_again() {
    let folder = indexed();
    assert_eq!(folder.update(), (0.into(), 0.into()));
    folder.append("logs/b.log", "bad.example\n");
    folder.assert_hunt_is_scan("-f list -n");
    assert_eq!(folder.update(), (1.into(), 12.into()));

    fs::rename(folder.path("logs/b.log"), folder.path("logs/b.log.1")).unwrap();
    folder.write("logs/b.log", "next\n").assert_hunt_is_scan("-f list -n");
    assert_eq!(folder.update(), (1.into(), 5.into()));

    folder.write("logs/b.log.2.gz", gzip(folder.read("logs/b.log.1")));
    fs::remove_file(folder.path("logs/b.log.1")).unwrap();
    folder.assert_hunt_is_scan("-f list -n");
    assert_eq!(folder.update(), (1.into(), 0.into()));
    folder.assert_hunt_is_scan("-f list -n");
    assert!(folder.segments().len() <= 2);
}

#[test]
fn a_log_that_was_named_alone_is_followed_through_its_rotation() {
    let folder = Folder::new();
    folder
        .write("web.log", day(1, "bad.example"))
        .write("web.txt", "bad.example\n")
        .run("index web.log -o index");
    folder.write("web.log.copy", folder.read("web.log")).append("web.log", "more\n");
    folder.run("hunt -c -e bad.example index").assert_prints(0, "1\n");
    fs::remove_file(folder.path("web.log.copy")).unwrap();
    folder.write("web.log.1.gz", gzip(folder.read("web.log"))).write("web.log", day(2, "fine.example"));
    for _ in 0..2 {
        folder.run("hunt -c -e bad.example index").assert_prints(0, "web.log:0\nweb.log.1.gz:1\n");
        folder.update();
    }
}

#[test]
fn an_edit_that_keeps_the_size_and_the_time_is_seen() {
    let folder = indexed();
    let modified = folder.path("logs/b.log").metadata().unwrap().modified().unwrap();
    folder.write("logs/b.log", day(2, "fine.example").replace("h3000.good.example", "h30000.bad.example"));
    fs::File::options().write(true).open(folder.path("logs/b.log")).unwrap().set_modified(modified).unwrap();
    folder.write("logs/a.log", day(1, "fine.example"));
    for _ in 0..2 {
        folder.run("hunt -l -e bad.example index").assert_prints(0, "logs/b.log\n");
        folder.update();
    }
}

#[test]
fn such_an_edit_is_seen_under_a_new_name_too() {
    let stored = |text: String| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    };
    for pack in [String::into_bytes, stored] {
        let folder = Folder::new();
        folder.write("logs/a", pack(day(1, "fine.example"))).run("index logs -o index");
        fs::rename(folder.path("logs/a"), folder.path("logs/b")).unwrap();
        assert_eq!(folder.update(), (0.into(), 0.into()));

        let modified = folder.path("logs/b").metadata().unwrap().modified().unwrap();
        let mut file = fs::File::options().write(true).open(folder.path("logs/b")).unwrap();
        file.write_all(&pack(day(1, "bad.example/"))).unwrap();
        file.set_modified(modified).unwrap();
        fs::rename(folder.path("logs/b"), folder.path("logs/c")).unwrap();
        for _ in 0..2 {
            folder.run("hunt -l -e bad.example index").assert_prints(0, "logs/c\n");
            folder.update();
        }
    }
}

#[test]
fn a_log_that_is_gone_is_clean_only_if_the_index_shows_it() {
    let folder = indexed();
    fs::remove_file(folder.path("logs/b.log")).unwrap();
    folder.assert_hunt_is_scan("-f list");
    folder.write("logs/a.log", day(9, "fine.example"));
    for _ in 0..2 {
        let run = folder.run("hunt -l -f list index");
        assert_eq!(run.text(), "logs/c.log.gz\n");
        run.assert_fails_with(
            "logs/a.log: this log, from 2024-03-01T09:00:00Z to 2024-03-01T10:00:00Z, is gone, and it may have held bad.example;",
        );
        folder.assert_hunt_is_scan("-f list --since 2024-03-02");
        folder.update();
    }
    fs::remove_dir_all(folder.path("logs")).unwrap();
    let run = folder.run("hunt -e absent.example index");
    run.assert_prints(1, "");
    assert!(run.stderr.contains("logs: it is not there"), "{}", run.stderr);
    folder.run("hunt -e 203.0.113.9 index").assert_fails_with("c.log.gz: this log");
}

#[test]
fn a_log_that_was_cut_or_written_over_is_gone() {
    let dated = "2024-03-06 09:00:01 start\n2024-03-06 09:00:02 bad.example\n";
    for (before, after) in [
        (dated, "2024-03-06 09:00:01 start\n"),
        (dated, "2024-03-06 09:00:02 the next log starts in the same second, and is the longer\n"),
        (dated, "2024-03-07 09:00:00 the next log has a hit of its own, which is bad.example\n"),
        ("host,n\nbad.example,1\n", "host,n\nanother.example,1\n"),
        ("GET bad.example\n", "GET good.example/index\n"),
        (r#"[{"host":"bad.example"},{"n":1}]"#, r#"[{"host":"another.example"},{"n":1}]"#),
    ] {
        let folder = Folder::new();
        folder.write("logs/a", before).run("index logs -o index");
        folder.write("logs/a", after);
        for _ in 0..2 {
            folder.run("hunt -e bad.example index").assert_fails_with("it may have held bad.example");
            folder.assert_hunt_is_scan("-e another.example");
            folder.update();
        }
    }
}

#[test]
fn a_log_that_was_rewritten_with_its_hits_is_not_gone() {
    for (before, after) in [
        ("one\nbad.example\ntwo\n", "bad.example\n"),
        (r#"[{"host":"bad.example"},{"n":1}]"#, r#"[{"n":2},{"host":"bad.example"},{"n":1}]"#),
    ] {
        let folder = Folder::new();
        folder.write("logs/a", before).run("index logs -o index");
        folder.write("logs/a", after);
        for _ in 0..2 {
            folder.assert_hunt_is_scan("-e bad.example");
            folder.update();
        }
    }
}

#[test]
fn a_log_that_came_and_was_rotated_between_two_updates_is_found() {
    let folder = Folder::new();
    folder.write("web.log", "first\n").run("index web.log -o index");
    fs::rename(folder.path("web.log"), folder.path("web.log.2")).unwrap();
    folder.write("web.log.1", "bad.example\n").write("web.log", "third\n");
    for _ in 0..2 {
        folder.run("hunt -l -e bad.example index").assert_prints(0, "web.log.1\n");
        folder.update();
    }
}

#[test]
fn an_exception_to_what_is_allowed_keeps_its_hits() {
    let folder = Folder::new();
    folder.write("logs/a", "www.bad.example\n").run("index logs -o index");
    for allowed in ["||bad.example^\n@@||www.bad.example^\n", "||bad.example^$denyallow=www.bad.example\n"] {
        folder.write("allowed", allowed);
        folder.run("hunt -c -e bad.example --allow allowed index").assert_prints(0, "logs/a:1\n");
    }
}

#[test]
fn the_logs_of_an_update_that_failed_are_scanned() {
    let folder = indexed();
    // Nothing can be written under the names that its next files would take.
    (0..20).for_each(|number| _ = fs::create_dir(folder.path(&format!("index/{number:06}.segment"))));
    assert_eq!(folder.write("more/a", "late.example\n").run("index more -o index").status, 2);
    folder.run("hunt -l -e late.example index").assert_prints(0, "more/a\n");
}

#[test]
fn forgetting_drops_old_logs_and_their_tokens() {
    let folder = indexed();
    let facts = || folder.run("info --json index").json().remove(0);
    let before = facts();
    assert_eq!((&before["files"], &before["records"]), (&3.into(), &18_003.into()));
    assert_eq!(
        (&before["first"], &before["last"]),
        (&"2024-03-01T09:00:00Z".into(), &"2024-03-03T10:00:00Z".into())
    );
    fs::remove_file(folder.path("logs/a.log")).unwrap();
    assert_eq!(folder.run("index -o index --forget 2024-03-03 --json").json()[0]["files_forgotten"], 2);
    assert_eq!(folder.update(), (0.into(), 0.into()));
    folder.write("logs/b.log", folder.read("logs/b.log"));
    assert_eq!(folder.update(), (0.into(), 0.into()));
    let after = facts();
    assert_eq!(
        (&after["files"], &after["not_indexed"], &after["first"]),
        (&1.into(), &1.into(), &"2024-03-03T09:00:00Z".into())
    );
    assert!(after["size"].as_u64() < before["size"].as_u64());
    folder.assert_hunt_is_scan("-f list -e fine.example");
}

#[test]
fn a_damaged_segment_is_named_and_its_logs_are_scanned() {
    let damages: [fn(&std::path::Path); 3] = [
        |path| fs::remove_file(path).unwrap(),
        |path| fs::write(path, &fs::read(path).unwrap()[..999]).unwrap(),
        |path| {
            let mut bytes = fs::read(path).unwrap();
            bytes[9000] ^= 1;
            fs::write(path, bytes).unwrap();
        },
    ];
    for damage in damages {
        let folder = indexed();
        let segment = folder.segments().remove(0);
        let name = segment.file_name().unwrap().to_str().unwrap();
        damage(&segment);
        let run = folder.run("hunt -l -f list index");
        run.assert_prints(0, "logs/a.log\nlogs/c.log.gz\n");
        assert!(run.stderr.contains(name), "{}", run.stderr);
        folder.run("info index").assert_fails_with(name);
        fs::remove_file(folder.path("logs/b.log")).unwrap();
        assert_eq!(folder.update().0, 2);
        folder.run("hunt -f list index").assert_fails_with("is gone, and the index cannot show it clean");
    }
}

#[test]
fn damaged_entrances_are_named_and_made_again() {
    let folder = Folder::new();
    folder.write("logs/a.gz", gzip(day(1, "bad.example")).repeat(12)).run("index logs -o index");
    let mut files = folder.path("index").read_dir().unwrap().map(|file| file.unwrap().path());
    let entrances = files.find(|path| path.extension().is_some_and(|end| end == "entrances")).unwrap();
    let mut bytes = fs::read(&entrances).unwrap();
    bytes[9] ^= 1;
    fs::write(entrances, bytes).unwrap();
    folder.run("info index").assert_fails_with(".entrances");
    folder.assert_hunt_is_scan("-n -e bad.example");
    folder.update();
    assert_eq!(folder.run("info index").status, 0);
}

#[test]
fn what_could_not_be_read_is_a_fault_of_every_hunt() {
    let folder = indexed();
    folder.write("logs/cut.gz", &gzip(day(4, "bad.example"))[..9000]);
    folder.run("index -o index").assert_fails_with("logs/cut.gz");
    folder.assert_hunt_is_scan("-e absent.example");
    fs::remove_file(folder.path("logs/cut.gz")).unwrap();
    folder.run("hunt -e absent.example index").assert_fails_with("cannot show it clean");
}

#[test]
fn a_filter_is_hunted_by_the_list_that_confirms_it() {
    let folder = indexed();
    folder.run("build --compact list -o small.tamis");
    let run = folder.run("hunt -l -f small.tamis index");
    run.assert_prints(0, "logs/a.log\nlogs/c.log.gz\n");
    assert!(run.stderr.contains("every log is scanned"));
    folder.assert_hunt_is_scan("-f small.tamis --confirm list --json");
}

#[test]
fn hunts_and_writers_run_side_by_side() {
    let folder = indexed();
    std::thread::scope(|scope| {
        let writer = |name: &'static str| {
            let folder = &folder;
            move || {
                (0..6).for_each(|number| {
                    drop(folder.write(&format!("logs/{name}{number}"), day(5, "fine.example")).update())
                })
            }
        };
        let writers = [scope.spawn(writer("x")), scope.spawn(writer("y"))];
        while !writers.iter().all(|writer| writer.is_finished()) {
            let run = folder.run("hunt -l -f list index");
            assert_eq!((run.status, run.text(), &*run.stderr), (0, "logs/a.log\nlogs/c.log.gz\n", ""));
        }
    });
    assert_eq!(folder.run("info --json index").json()[0]["files"], 15);
}

#[test]
fn an_index_has_a_folder_of_its_own_for_its_owner_alone() {
    let folder = indexed();
    folder.run("index list -o logs").assert_fails_with("it has other files");
    folder.run("index - -o other").assert_fails_with("a pipe");
    folder.run("index absent -o other").assert_fails_with("absent");
    folder.run("hunt -f list logs").assert_fails_with("it is no index");
    assert!(!folder.path("other").exists());
    #[cfg(unix)]
    for path in folder
        .path("index")
        .read_dir()
        .unwrap()
        .map(|file| file.unwrap().path())
        .chain([folder.path("index")])
    {
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o077, 0, "{path:?}");
    }
    for files_read in [3, 0] {
        assert_eq!(folder.run("index logs -o logs/.index --json").json()[0]["files_read"], files_read);
    }
    let elsewhere =
        folder.command("hunt -l -e bad.example ../index").current_dir(folder.path("logs")).output().unwrap();
    assert!(
        elsewhere.stdout.starts_with(b"/") && elsewhere.stdout.ends_with(b"logs/a.log\n"),
        "{elsewhere:?}"
    );
}

#[cfg(all(feature = "evidence", feature = "net"))]
#[test]
fn a_locked_archive_shows_no_record_and_is_never_wrongly_clean_without_its_password() {
    let folder = Folder::new();
    let locked = zip::write::SimpleFileOptions::default().with_aes_encryption(zip::AesMode::Aes256, "open");
    folder.write("logs/case.zip", crate::packing::zip_with(&[("a", b"see bad.example\n")], locked));
    folder
        .write("password", "open\n")
        .run("index logs -o index --password-file password")
        .assert_prints(0, "");

    let run = folder.run("hunt -e bad.example index");
    assert!(run.status == 2 && run.stdout.is_empty() && run.stderr.contains("encrypted"), "{run:?}");
    assert_eq!(folder.run("hunt -e other.example index").status, 1);
    assert_eq!(folder.run("hunt -e bad.example --password-file password index").status, 0);
}

#[cfg(all(feature = "evidence", feature = "net"))]
#[test]
fn a_log_that_was_packed_into_a_tar_still_gives_its_hits() {
    let folder = indexed();
    folder.write("logs/old.tar", crate::packing::tar(&[("a.log", &folder.read("logs/a.log"))]));
    fs::remove_file(folder.path("logs/a.log")).unwrap();
    for _ in ["before an update", "after one"] {
        let run = folder.run("hunt -e bad.example index");
        assert!(run.text().contains("old.tar!a.log") && run.text().contains("bad.example"), "{run:?}");
        assert!(run.status == 2 && run.stderr.contains("is gone"), "{run:?}");
        folder.update();
    }
}

#[cfg(all(feature = "evidence", feature = "net"))]
#[test]
fn a_time_with_no_year_goes_by_its_member_and_not_by_the_archive() {
    const LOG: &[u8] = b"Mar 29 11:45:36 host sshd[1]: from bad.example\n";
    const JUNE_2020: u64 = 1_591_000_000;
    let mut tar = tar::Builder::new(Vec::new());
    let mut header = tar::Header::new_gnu();
    header.set_size(LOG.len() as u64);
    header.set_mtime(JUNE_2020);
    tar.append_data(&mut header, "auth.log", LOG).unwrap();

    let date = zip::DateTime::from_date_and_time(2020, 6, 1, 0, 0, 0).unwrap();
    let dated = zip::write::SimpleFileOptions::default().last_modified_time(date);
    let undated = crate::packing::tar(&[("auth.log", LOG)]);

    let mut seven_z = sevenz_rust2::ArchiveWriter::new(std::io::Cursor::new(Vec::new())).unwrap();
    let mut entry = sevenz_rust2::ArchiveEntry::new_file("auth.log");
    let written = std::time::UNIX_EPOCH + std::time::Duration::from_secs(JUNE_2020);
    (entry.has_last_modified_date, entry.last_modified_date) = (true, written.try_into().unwrap());
    seven_z.push_archive_entry(entry, Some(LOG)).unwrap();

    for archive in [
        tar.into_inner().unwrap(),
        crate::packing::zip_with(&[("auth.log", LOG)], dated),
        crate::packing::zip_with(&[("inner.tar", &undated)], dated),
        seven_z.finish().unwrap().into_inner(),
    ] {
        let folder = Folder::new();
        folder.write("logs/case", archive).run("index logs -o index").assert_prints(0, "");
        for search in ["scan logs", "hunt index"] {
            let status = |bounds| folder.run(&format!("{search} -e bad.example {bounds}")).status;
            assert_eq!(status("--since 2020-03-01 --until 2020-04-01"), 0, "{search}");
            assert_eq!(status("--since 2021-01-01"), 1, "{search}");
        }
    }
}

#[test]
fn lines_may_end_in_carriage_returns_until_a_newline_shows_otherwise() {
    let folder = Folder::new();
    let filler = "nothing here\r".repeat(1000);
    folder.write("logs/mac", format!("{filler}a bad.example\rb\rc bad.example\r"));
    folder.write("mixed", format!("{filler}end\r\nsite.example \r /a\n"));
    folder.run("index logs -o index").assert_prints(0, "");
    for search in ["scan logs/mac", "hunt -h index"] {
        folder
            .run(&format!("{search} -n -e bad.example"))
            .assert_prints(0, "1001:a bad.example\n1003:c bad.example\n");
    }
    folder.run("scan -n -e http://site.example/a mixed").assert_prints(0, "1002:site.example \r /a\n");
}
