//! Taking syslog from the network. Each message is a record.

mod framing;
mod queue;
mod tcp;
mod udp;

pub use framing::{Framer, LONGEST_MESSAGE};

use std::io;
use std::net::{SocketAddr, TcpListener, ToSocketAddrs, UdpSocket};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use tamis_input::Error;
use tamis_input::evidence::{Block, Source};

use crate::inlet::Inlet;
use queue::Queue;

const MOST_CONNECTIONS: usize = 1024;
/// After a stop, what has arrived is still taken for this long.
const LAST_WAIT: Duration = Duration::from_millis(500);

/// A socket that is bound, and takes syslog while a [search](crate::live::LiveSearch::follow) runs.
/// It serves one search. Its clones share its counts.
#[derive(Clone)]
pub struct Listener(Arc<Shared>);

tamis::brief_debug!(Listener);

/// What a listener has seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// Messages that were taken to be scanned.
    pub messages: u64,
    /// Those that came faster than they could be scanned.
    pub dropped: u64,
    /// Datagrams that the kernel dropped before they were read. Only Linux tells.
    pub dropped_by_kernel: u64,
    /// Messages that were scanned in pieces, or without their end.
    pub broken: u64,
    /// Connections that are open.
    pub connections: u64,
    /// Those that were closed to make room for others.
    pub evicted: u64,
}

enum Socket {
    Udp(UdpSocket),
    Tcp(TcpListener),
}

struct Shared {
    name: String,
    socket: Socket,
    waiting: Mutex<(Queue, Counts)>,
    stopped: OnceLock<Instant>,
}

impl Listener {
    /// Binds `udp://ADDRESS:PORT` or `tcp://ADDRESS:PORT`. With port 0 the system chooses one.
    pub fn bind(url: &str) -> Result<Self, Error> {
        let expected = || {
            let cause = "expected udp:// or tcp://, an address and a port, as udp://127.0.0.1:5514";
            Error::new(url, io::Error::other(cause))
        };
        let (scheme, address) = url.split_once("://").ok_or_else(expected)?;
        let scheme = ["udp", "tcp"]
            .into_iter()
            .find(|known| known.eq_ignore_ascii_case(scheme))
            .ok_or_else(expected)?;
        let addresses = address.trim_end_matches('/').to_socket_addrs().map_err(|_| expected())?;
        // `localhost` has one of each family, and senders use IPv4.
        let address = addresses.min_by_key(SocketAddr::is_ipv6).ok_or_else(expected)?;
        let bound = match scheme {
            "udp" => udp::bind(address).and_then(|socket| Ok((socket.local_addr()?, Socket::Udp(socket)))),
            _ => tcp::bind(address).and_then(|socket| Ok((socket.local_addr()?, Socket::Tcp(socket)))),
        };
        let (address, socket) = bound.map_err(|cause| {
            let advice = match cause.kind() {
                io::ErrorKind::PermissionDenied => "; a port below 1024 needs CAP_NET_BIND_SERVICE",
                _ => "",
            };
            Error::new(url, io::Error::new(cause.kind(), format!("cannot listen: {cause}{advice}")))
        })?;
        let name = format!("{scheme}://{address}");
        Ok(Self(Arc::new(Shared { name, socket, waiting: Mutex::default(), stopped: OnceLock::new() })))
    }

    /// Its URL, with the port that it has. This is the name of its records' source.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// What it has seen so far.
    pub fn counts(&self) -> Counts {
        let dropped_by_kernel = match &self.0.socket {
            Socket::Udp(socket) => udp::dropped_by_kernel(socket).unwrap_or(0),
            Socket::Tcp(_) => 0,
        };
        Counts { dropped_by_kernel, ..self.0.lock().1 }
    }

    /// Starts to receive. It may hold so many `descriptors`.
    pub(crate) fn start(&self, descriptors: usize) -> io::Result<Listening> {
        let shared = self.0.clone();
        let receiver = std::thread::Builder::new().spawn(move || match &shared.socket {
            Socket::Udp(socket) => udp::serve(socket, &shared),
            Socket::Tcp(listener) => tcp::serve(listener, &shared, descriptors.clamp(1, MOST_CONNECTIONS)),
        })?;
        Ok(Listening {
            shared: self.0.clone(),
            receiver,
            source: Source::new(self.name().into(), false),
            before: 0,
        })
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, (Queue, Counts)> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn offer(&self, lines: &[u8], count: u64, sender: SocketAddr) -> bool {
        let (queue, counts) = &mut *self.lock();
        let is_taken = queue.offer(lines, count, SocketAddr::new(sender.ip().to_canonical(), sender.port()));
        counts.messages += if is_taken { count } else { 0 };
        is_taken
    }

    fn count(&self, change: impl FnOnce(&mut Counts)) {
        change(&mut self.lock().1);
    }

    fn is_stopping(&self) -> bool {
        self.stopped.get().is_some()
    }

    fn is_overdue(&self) -> bool {
        self.stopped.get().is_some_and(|stopped| stopped.elapsed() >= LAST_WAIT)
    }
}

/// A listener that is receiving, until it is stopped or dropped.
pub(crate) struct Listening {
    shared: Arc<Shared>,
    receiver: JoinHandle<()>,
    source: Arc<Source>,
    before: u64,
}

impl Listening {
    /// Gives the search what has come, and says whether that was much.
    pub(crate) fn read(&mut self, inlet: &mut dyn Inlet) -> bool {
        let batches = self.shared.lock().0.take();
        let was_much = batches.len() > 1;
        for batch in batches {
            let block = Block::new(self.source.clone(), batch.text.len(), self.before, batch.count);
            *inlet.buffer() = batch.text;
            inlet.messages(block, batch.senders);
            self.before += batch.count;
        }
        was_much
    }

    pub(crate) fn stop(&self) {
        self.shared.stopped.get_or_init(Instant::now);
    }

    /// Gives the rest, once it has been stopped.
    pub(crate) fn end(mut self, inlet: &mut dyn Inlet) {
        while !self.receiver.is_finished() {
            self.read(inlet);
            std::thread::sleep(Duration::from_millis(5));
        }
        self.read(inlet);
        inlet.end(&self.source);
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        self.stop();
    }
}
