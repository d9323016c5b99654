//! The names and URLs that packets carry: DNS, the server names of TLS and QUIC, and HTTP requests.

mod quic;
pub(crate) mod tls;

use std::net::IpAddr;

use domain::base::{Message, ParsedName, Rtype};
use domain::rdata::{A, Aaaa, Cname};

use crate::Packet;
use crate::packet::{Tcp, Transport};

pub(crate) const DNS_PORT: u16 = 53;
/// Names that point to one another take time that grows with the square of a message's length.
const LONGEST_DNS: usize = 4096;
const OPENINGS: usize = 256;
const LONGEST_OPENING: usize = 8 << 10;
const MOST_HEADERS: usize = 64;
const LONGEST_METHOD: usize = 16;

/// Where in a packet a name is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Field {
    /// A question of a DNS query.
    DnsQuery,
    /// A question, an alias or an address of a DNS answer.
    DnsAnswer,
    /// The server name of a TLS ClientHello, over TCP or in QUIC's Initial packets.
    TlsServerName,
    /// The URL of an HTTP/1 request.
    HttpUrl,
}

impl Field {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::DnsQuery => "dns_query",
            Self::DnsAnswer => "dns_answer",
            Self::TlsServerName => "tls_server_name",
            Self::HttpUrl => "http_url",
        }
    }
}

/// Finds names in packets. TLS, QUIC and HTTP are found on any port.
///
/// A DNS message, a ClientHello or a request that spans segments is put together if they come in order, up to
/// 8 KiB each and 256 at a time.
pub struct Names {
    openings: Vec<Opening>,
    initials: quic::Initials,
    text: Vec<u8>,
}

tamis::brief_debug!(Names);

/// The start of a message whose name has not yet come.
#[derive(Clone, Default)]
struct Opening {
    /// The source, destination and sequence number of the segment that continues it.
    next: Option<(IpAddr, IpAddr, u32)>,
    bytes: Vec<u8>,
}

#[derive(PartialEq, Eq)]
enum Progress {
    Done,
    NeedsMore,
}

type Visit<'a> = &'a mut dyn FnMut(Field, &[u8]);

impl Default for Names {
    fn default() -> Self {
        Self {
            openings: vec![Opening::default(); OPENINGS],
            initials: quic::Initials::default(),
            text: Vec::new(),
        }
    }
}

impl Names {
    /// A reader that has seen no packet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives `visit` each name in `packet`, as bytes that its sender chose.
    #[inline]
    pub fn read(&mut self, packet: &Packet<'_>, mut visit: impl FnMut(Field, &[u8])) {
        let Some(ports) = packet.ports().filter(|_| !packet.payload.is_empty()) else { return };
        let is_dns = ports.0 == DNS_PORT || ports.1 == DNS_PORT;
        match packet.transport {
            Transport::Tcp(tcp) => self.read_segment(packet, &tcp, is_dns, &mut visit),
            _ if is_dns => read_dns(packet.payload, &mut self.text, &mut visit),
            _ if quic::is_initial(packet.payload) => self.initials.read(packet.payload, &mut visit),
            _ => {}
        }
    }

    fn read_segment(&mut self, packet: &Packet<'_>, tcp: &Tcp, is_dns: bool, visit: Visit<'_>) {
        let (source, destination) = (packet.inner.source(), packet.inner.destination());
        let opening = &mut self.openings[usize::from(tcp.source_port ^ tcp.destination_port) % OPENINGS];
        let is_continued =
            opening.next.take_if(|next| *next == (source, destination, tcp.sequence)).is_some();
        let keep = |bytes: &mut Vec<u8>| {
            bytes.reserve_exact(LONGEST_OPENING - bytes.len());
            bytes.extend(packet.payload.iter().take(LONGEST_OPENING - bytes.len()));
        };
        let length = packet.payload.len() as u32 + u32::from(tcp.has(Tcp::SYN));
        let next = Some((source, destination, tcp.sequence.wrapping_add(length)));
        if is_dns {
            let held = if is_continued { &opening.bytes[..] } else { &[] };
            let stream = [held, packet.payload].concat();
            let rest = read_dns_stream(&stream, packet.inner.is_cut(), &mut self.text, visit);
            if !rest.is_empty() {
                (opening.bytes, opening.next) = (rest.to_vec(), next);
            }
            return;
        }
        if is_continued {
            keep(&mut opening.bytes);
        }
        let message = if is_continued { &opening.bytes } else { packet.payload };
        let progress = match message {
            _ if tls::may_start_hello(message)
                && message.get(5).is_none_or(|&kind| kind == tls::CLIENT_HELLO) =>
            {
                read_hello(&tls::handshake(message).0, visit)
            }
            _ if starts_with_method(message) => {
                let may_go_on = message.len() < LONGEST_OPENING && !packet.inner.is_cut();
                read_request(message, may_go_on, destination, &mut self.text, visit)
            }
            _ => Progress::Done,
        };
        if progress == Progress::NeedsMore && message.len() < LONGEST_OPENING {
            if !is_continued {
                opening.bytes.clear();
                keep(&mut opening.bytes);
            }
            opening.next = next;
        }
    }
}

/// Reads messages that each follow their length, and returns the start of one that is still coming.
fn read_dns_stream<'a>(mut stream: &'a [u8], is_cut: bool, text: &mut Vec<u8>, visit: Visit<'_>) -> &'a [u8] {
    while let Some((&length, rest)) = stream.split_first_chunk() {
        let length = usize::from(u16::from_be_bytes(length));
        if rest.len() < length.min(LONGEST_DNS) && !is_cut {
            break;
        }
        let message;
        (message, stream) = rest.split_at(length.min(rest.len()));
        read_dns(message, text, visit);
    }
    stream
}

/// A message that is cut or malformed gives the names before its fault.
pub(crate) fn read_dns(message: &[u8], text: &mut Vec<u8>, visit: Visit<'_>) {
    let Ok(message) = Message::from_slice(&message[..message.len().min(LONGEST_DNS)]) else { return };
    let field = if message.header().qr() { Field::DnsAnswer } else { Field::DnsQuery };
    let mut questions = message.question();
    for question in questions.by_ref().flatten() {
        visit(field, dotted(question.qname(), text));
    }
    let (Field::DnsAnswer, Ok(answers)) = (field, questions.answer()) else { return };
    for answer in answers.flatten() {
        match answer.rtype() {
            Rtype::CNAME if let Ok(Some(alias)) = answer.to_record::<Cname<_>>() => {
                visit(field, dotted(alias.data().cname(), text));
            }
            Rtype::A if let Ok(Some(record)) = answer.to_record::<A>() => {
                visit(field, record.data().addr().to_string().as_bytes());
            }
            Rtype::AAAA if let Ok(Some(record)) = answer.to_record::<Aaaa>() => {
                visit(field, record.data().addr().to_string().as_bytes());
            }
            _ => {}
        }
    }
}

fn dotted<'a>(name: &ParsedName<&[u8]>, text: &'a mut Vec<u8>) -> &'a [u8] {
    text.clear();
    for label in name.iter().filter(|label| !label.is_root()) {
        text.extend(label.as_slice());
        text.push(b'.');
    }
    text.strip_suffix(b".").unwrap_or(text)
}

/// `handshake` is the start of what a client says in TLS.
fn read_hello(handshake: &[u8], visit: Visit<'_>) -> Progress {
    let Some((kind, body)) = tls::messages(handshake).next() else { return Progress::NeedsMore };
    if kind == tls::CLIENT_HELLO {
        tls::server_names(body, |name| visit(Field::TlsServerName, name));
    }
    Progress::Done
}

/// Whether `bytes` start with a word in capitals and a space, or with as much of that as they hold.
#[inline]
pub(crate) fn starts_with_method(bytes: &[u8]) -> bool {
    let capitals = bytes.iter().take(LONGEST_METHOD).take_while(|byte| byte.is_ascii_uppercase()).count();
    bytes.get(capitals).is_none_or(|&next| next == b' ' && capitals > 0)
}

fn read_request(
    bytes: &[u8],
    may_go_on: bool,
    server: IpAddr,
    url: &mut Vec<u8>,
    visit: Visit<'_>,
) -> Progress {
    let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    let is_partial = request.parse(bytes).is_ok_and(|status| status.is_partial());
    let path = request.path.filter(|_| request.version.is_some());
    let host = headers.iter().find(|header| header.name.eq_ignore_ascii_case("host"));
    if is_partial && host.is_none() && may_go_on {
        return Progress::NeedsMore;
    }
    let Some(path) = path else { return Progress::Done };

    url.clear();
    // A request to a proxy names its host in the place of the path.
    if path.starts_with('/') {
        url.extend(b"http://");
        match (host, server) {
            (Some(host), _) => url.extend(host.value),
            (None, IpAddr::V4(server)) => url.extend(server.to_string().bytes()),
            (None, IpAddr::V6(server)) => url.extend(format!("[{server}]").bytes()),
        }
    }
    url.extend(path.bytes());
    visit(Field::HttpUrl, url);
    Progress::Done
}
