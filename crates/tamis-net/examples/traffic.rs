//! Prints `examples/traffic.pcap`: a visit, a scan, and a query for a listed name.

use std::io::Write;

use tamis_net::craft::{self, Capture, socket};
use tamis_net::packet::Tcp;

fn main() -> std::io::Result<()> {
    let (client, server) = (socket("192.0.2.20:40000"), socket("198.51.100.80:80"));
    let mut capture = Capture::new();
    let request =
        craft::tcp(client, server, Tcp::ACK, 101, 901, b"GET / HTTP/1.1\r\nHost: good.example\r\n\r\n");
    for (packet, number) in craft::handshake(client, server, 100, 900).into_iter().chain([request]).zip(0..) {
        capture.add(0.01 * f64::from(number), packet);
    }
    capture.add_stream(1.0..2.0, 120, |host| {
        craft::tcp(socket("192.0.2.66:5000"), socket(&format!("198.51.100.{host}:22")), Tcp::SYN, 7, 0, b"")
    });
    capture.add(3.0, craft::udp(client, socket("192.0.2.53:53"), &craft::dns(1, b"www.bad.example", false)));
    std::io::stdout().write_all(&capture.to_pcap())
}
