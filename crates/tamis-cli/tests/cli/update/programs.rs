//! Beside other people's programs: OASIS's TAXII server, OpenSSL and systemd.
//!
//! `cargo test --test cli update::programs -- --ignored` runs these, with `medallion` on the path.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::json;

use super::protocols::indicator;
use super::{domains, feed, with_feeds};
use crate::support::Folder;

struct Server(Child);

impl Server {
    /// Runs `script` with a free port in `$PORT`, and gives that once it listens.
    fn start(folder: &Folder, script: &str) -> (Self, u16) {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).env("PORT", port.to_string()).current_dir(folder.path(""));
        let mut server = Self(shell.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        for _ in 0..1200 {
            if TcpStream::connect(("127.0.0.1", port)).is_ok() {
                return (server, port);
            }
            assert_eq!(server.0.try_wait().unwrap(), None, "{script}");
            std::thread::sleep(Duration::from_millis(50));
        }
        panic!("it does not listen: {script}");
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
#[ignore = "needs medallion"]
fn medallion_is_read_through_its_pages_with_its_revocations() {
    let objects: Vec<_> =
        (0..10).map(|number| indicator(number, false)).chain([indicator(9, true)]).collect();
    let manifest: Vec<_> = (objects.iter().enumerate())
        .map(|(at, object)| {
            let added = format!("2024-02-01T00:00:{at:02}.000000Z");
            json!({ "id": object["id"], "version": object["modified"], "date_added": added, "media_type": "application/stix+json;version=2.1" })
        })
        .collect();
    let collection = json!({ "id": "1", "title": "a", "can_read": true, "can_write": false, "objects": objects, "manifest": manifest });
    let backend = json!({ "module": "medallion.backends.memory_backend", "module_class": "MemoryBackend", "filename": "data.json" });
    let folder = Folder::new();
    folder.write(
        "data.json",
        json!({ "api": { "information": { "title": "a" }, "collections": [collection] } }).to_string(),
    );
    folder.write(
        "config.json",
        json!({ "backend": backend, "users": { "ann": "p@ss word" }, "taxii": { "max_page_size": 3 } })
            .to_string(),
    );
    let (_server, port) = Server::start(&folder, "exec medallion --host 127.0.0.1 --port $PORT config.json");

    let url = format!("http://127.0.0.1:{port}/api/collections/1/");
    folder.write("feeds.toml", feed("a", "taxii", &url, "user = 'ann'\npassword = '${WORD}'"));
    folder
        .update_with(&[("WORD", "wrong")])
        .assert_fails_with("401 Unauthorized; check the feed's credentials");
    let run = folder.update_with(&[("WORD", "p@ss word")]);
    assert_eq!((run.status, folder.listed()), (0, domains(0..9)), "{}", run.stderr);
}

/// Makes an authority's `ca.pem`, and a server's `key` and `pem`.
const CERTIFY: &str = "new='openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256'
    $new -subj /CN=authority -keyout ca.key -out ca.pem
    $new -subj /CN=server -keyout key -out pem -CA ca.pem -CAkey ca.key \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:false";

#[test]
#[ignore = "needs openssl"]
fn a_certificate_must_be_one_that_the_system_trusts() {
    let folder = with_feeds(&[]);
    folder.write("list.txt", domains(0..3));
    let script = &format!("{CERTIFY}\nexec openssl s_server -WWW -accept 127.0.0.1:$PORT -key key -cert pem");
    let (_server, port) = Server::start(&folder, script);
    folder.write("feeds.toml", feed("a", "url", &format!("https://127.0.0.1:{port}/list.txt"), ""));
    folder.update_with(&[]).assert_fails_with("TLS failed: invalid peer certificate");
    let run = folder.update_with(&[("SSL_CERT_FILE", "ca.pem")]);
    assert_eq!((run.status, folder.listed()), (0, domains(0..3)), "{}", run.stderr);
}

#[test]
#[ignore = "needs openssl and python3"]
fn tls_that_ends_unannounced_does_not_end_an_answer() {
    const SERVER: &str = r#"
import os, socket, ssl
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("pem", "key")
listener = socket.create_server(("127.0.0.1", int(os.environ["PORT"])))
while True:
    try:
        with context.wrap_socket(listener.accept()[0], server_side=True) as stream:
            request = stream.recv(9000)
            stream.sendall(b"HTTP/1.0 200 OK\r\n\r\nd0.example\n")
            if b"/whole" in request:
                stream.unwrap()
    except OSError:
        pass
"#;
    let folder = with_feeds(&[]);
    let (_server, port) =
        Server::start(folder.write("serve.py", SERVER), &format!("{CERTIFY}\nexec python3 serve.py"));
    let update = |path: &str| {
        folder.write("feeds.toml", feed("a", "url", &format!("https://127.0.0.1:{port}/{path}"), ""));
        folder.update_with(&[("SSL_CERT_FILE", "ca.pem")])
    };
    update("cut").assert_fails_with("the answer is cut short");
    assert_eq!((update("whole").status, folder.listed()), (0, domains(0..1)));
}

#[test]
#[ignore = "needs systemd-analyze"]
fn systemd_accepts_the_units() {
    const PROGRAM: &str = env!("CARGO_BIN_EXE_tamis");
    let (folder, units) = (Folder::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/systemd"));
    let mut verify = Command::new("systemd-analyze");
    verify.args(["verify", "--man=no"]);
    for unit in std::fs::read_dir(units).unwrap().map(Result::unwrap) {
        let (name, text) =
            (unit.file_name().into_string().unwrap(), std::fs::read_to_string(unit.path()).unwrap());
        let text = ["Start=", "Pre=-"]
            .iter()
            .fold(text, |text, key| text.replace(&format!("{key}tamis"), &format!("{key}{PROGRAM}")));
        verify.arg(folder.write(&name, &text).path(&name));
        // Each command has only flags that exist.
        for line in text.replace("\\\n", "").lines().filter_map(|line| line.split_once(PROGRAM)) {
            let words = line.1.split(" -- ").next().unwrap();
            assert_eq!(folder.run(&format!("{words} --help")).status, 0, "{words}");
        }
    }
    let verified = verify.output().unwrap();
    let said = String::from_utf8_lossy(&verified.stderr);
    assert!(verified.status.success() && !said.contains("tamis"), "{said}");
}
