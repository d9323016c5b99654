//! Authenticated broadcasts over UDP on loopback: `cargo run -p tamis-mesh --example udp_broadcast`.
//!
//! A sink sends three commands to four nodes. A forger who has captured a fifth node sends its own,
//! and replays the sink's.

use std::io::{Write, stdout};
use std::net::{Ipv4Addr, UdpSocket};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rand::seq::IndexedRandom;
use tamis_mesh::broadcast::folded::{Sink, Verifier};
use tamis_mesh::replay::{Guard, GuardSettings};
use tamis_mesh::{Key, Shape};

const COMMANDS: [&str; 3] = ["sample every minute", "report the battery", "sleep until dawn"];
const POOL: usize = 100;
const RING: usize = 10;

struct Node {
    socket: UdpSocket,
    verifier: Verifier,
    guard: Guard,
}

impl Node {
    /// Waits for one packet, and gives its command or why it was refused.
    fn receive(&mut self, now: u64) -> Result<Result<String, tamis_mesh::Reject>> {
        let mut buffer = [0; 2048];
        let length = self.socket.recv(&mut buffer)?;
        Ok(self.verifier.receive(&buffer[..length]).and_then(|message| {
            self.guard.admit(message.payload, message.sent, now)?;
            Ok(String::from_utf8_lossy(message.payload).into_owned())
        }))
    }
}

fn main() -> Result<()> {
    let (start, shape) = (Instant::now(), Shape::new(POOL, 0.05)?);
    let now = || start.elapsed().as_millis() as u64;
    let random_key = || Key::from_bytes(rand::random());
    let pool: Vec<Key> = (0..POOL).map(|_| random_key()).collect();
    let ring = || pool.sample(&mut rand::rng(), RING).cloned().collect::<Vec<Key>>();

    let mut nodes = Vec::new();
    for _ in 0..4 {
        let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
        socket.set_read_timeout(Some(Duration::from_secs(5)))?;
        let guard = Guard::new(GuardSettings::new(100, 1e-6, 60_000), &random_key())?;
        nodes.push(Node { socket, verifier: Verifier::new(shape, ring())?, guard });
    }
    let stolen_and_guessed = ring().into_iter().chain((RING..POOL).map(|_| random_key())).collect();
    let (sink, forger) = (Sink::new(shape, pool.clone())?, Sink::new(shape, stolen_and_guessed)?);
    let radio = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;

    for command in COMMANDS {
        let genuine = sink.send(command.as_bytes(), now())?;
        let forged = forger.send(b"erase your keys", now())?;
        for (what, packet) in [("genuine", &genuine), ("forged", &forged), ("replayed", &genuine)] {
            for (id, node) in nodes.iter_mut().enumerate() {
                radio.send_to(packet, node.socket.local_addr()?)?;
                let outcome = node.receive(now())?;
                let verdict = match &outcome {
                    Ok(command) => format!("accepted \"{command}\""),
                    Err(reason) => reason.to_string(),
                };
                writeln!(stdout(), "node {id}, {what}, {} bytes: {verdict}", packet.len())?;
                ensure!(outcome.is_ok() == (what == "genuine"), "node {id} misjudged a {what} packet");
            }
        }
    }
    Ok(())
}
