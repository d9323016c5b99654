//! Flow exports in each format, for IPv4.

use std::net::{IpAddr, SocketAddr};
use std::ops::Range;

use super::START;

/// An exporter has been up for this many milliseconds at [`START`].
const UPTIME: u32 = 1_000_000;
/// Templates and the sampling rate are in the first datagram, and again in one of this many.
const TEMPLATES_EVERY: u32 = 50;

/// A format of export.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// With the sampling rate in its header.
    Netflow5,
    /// With the rate of a numbered sampler in its options.
    Netflow9,
    /// With times in milliseconds, and the rate of its domain in its options.
    Ipfix,
    /// One sampled header for each record.
    Sflow,
}

/// One flow.
#[derive(Clone, Debug)]
pub struct Record {
    /// The sender.
    pub from: SocketAddr,
    /// The receiver.
    pub to: SocketAddr,
    /// TCP's flags, or `None` for UDP.
    pub flags: Option<u8>,
    /// Its packets.
    pub packets: u32,
    /// The IP length of each.
    pub length: u32,
    /// Its time, in seconds after [`START`].
    pub seconds: Range<f64>,
}

/// Numbers the datagrams of one exporter.
pub struct Exporter {
    format: Format,
    rate: u32,
    datagrams: u32,
    records: u32,
}

tamis::brief_debug!(Exporter: rate, datagrams, records);

/// A set of NetFlow v9 or IPFIX, with its header.
pub fn set(id: u16, body: &[u8]) -> Vec<u8> {
    [&shorts(&[id, body.len() as u16 + 4])[..], body].concat()
}

/// In the order of the network.
pub fn shorts(values: &[u16]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_be_bytes()).collect()
}

/// In the order of the network.
pub fn words(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_be_bytes()).collect()
}

/// An IPFIX message of `sets`, sent `seconds` after [`START`].
pub fn ipfix(seconds: f64, sequence: u32, sets: &[u8]) -> Vec<u8> {
    [&shorts(&[10, sets.len() as u16 + 16])[..], &words(&[calendar(seconds), sequence, 1]), sets].concat()
}

fn calendar(seconds: f64) -> u32 {
    START.as_secs() as u32 + seconds as u32
}

fn uptime(seconds: f64) -> u32 {
    UPTIME + (seconds * 1000.0).round() as u32
}

impl Format {
    /// Every format.
    pub const ALL: [Self; 4] = [Self::Netflow5, Self::Netflow9, Self::Ipfix, Self::Sflow];

    /// The records that a datagram commonly holds.
    pub fn records_each(self) -> usize {
        if self == Self::Sflow { 8 } else { 28 }
    }
}

impl Record {
    fn addresses(&self) -> Vec<u8> {
        let octets = |end: SocketAddr| match end.ip() {
            IpAddr::V4(address) => address.octets(),
            IpAddr::V6(_) => panic!("exports are built for IPv4"),
        };
        [octets(self.from), octets(self.to)].concat()
    }

    /// The ports, a byte of padding, the flags and the protocol.
    fn transport(&self) -> Vec<u8> {
        let protocol = if self.flags.is_some() { 6 } else { 17 };
        [&shorts(&[self.from.port(), self.to.port()])[..], &[0, self.flags.unwrap_or(0), protocol]].concat()
    }

    fn counts(&self) -> Vec<u8> {
        words(&[self.packets, self.packets * self.length])
    }

    fn uptimes(&self) -> Vec<u8> {
        words(&[uptime(self.seconds.start), uptime(self.seconds.end)])
    }

    fn sample(&self, rate: u32) -> Vec<u8> {
        let payload = |headers: u32| vec![1; (self.length - headers) as usize];
        let mut frame = super::ethernet(&match self.flags {
            Some(flags) => super::tcp(self.from, self.to, flags, 1, 1, &payload(40)),
            None => super::udp(self.from, self.to, &payload(28)),
        });
        let (length, kept) = (frame.len() as u32, frame.len().min(128));
        frame.resize(kept.next_multiple_of(4), 0);
        let header = [words(&[1, 16 + frame.len() as u32, 1, length, 0, kept as u32]), frame].concat();
        [words(&[1, 32 + header.len() as u32, 0, 1, rate, 0, 0, 1, 2, 1]), header].concat()
    }
}

impl Exporter {
    /// One that announces that it samples one packet in `rate`.
    pub fn new(format: Format, rate: u32) -> Self {
        Self { format, rate, datagrams: 0, records: 0 }
    }

    /// The next datagram, sent `seconds` after [`START`].
    pub fn datagram(&mut self, seconds: f64, records: &[Record]) -> Vec<u8> {
        let Self { format, rate, datagrams, records: earlier } = *self;
        let (count, has_templates) = (records.len() as u16, datagrams.is_multiple_of(TEMPLATES_EVERY));
        let each = |record: &dyn Fn(&Record) -> Vec<u8>| records.iter().flat_map(record).collect::<Vec<_>>();
        let sets = |templates: [Vec<u8>; 3], mut data: Vec<u8>| {
            data.resize(data.len().next_multiple_of(4), 0);
            [if has_templates { templates.concat() } else { Vec::new() }, set(256, &data)].concat()
        };
        // Each field's number and length, as the records have them.
        let common = [8, 4, 12, 4, 2, 4, 1, 4, 7, 2, 11, 2, 5, 1, 6, 1, 4, 1];
        let template = |id, rest: &[u16]| {
            set(id, &shorts(&[&[256, (common.len() + rest.len()) as u16 / 2][..], &common, rest].concat()))
        };
        self.datagrams += 1;
        self.records += u32::from(count) + u32::from(has_templates && format == Format::Ipfix);
        match format {
            Format::Netflow5 => {
                let header =
                    [shorts(&[5, count]), words(&[uptime(seconds), calendar(seconds), 0, earlier, rate])];
                let record = |it: &Record| {
                    [it.addresses(), vec![0; 8], it.counts(), it.uptimes(), it.transport(), vec![0; 9]]
                        .concat()
                };
                [header.concat(), each(&record)].concat()
            }
            Format::Netflow9 => {
                let options = set(1, &shorts(&[257, 4, 8, 1, 4, 48, 4, 50, 4, 0]));
                let templates =
                    [template(0, &[22, 4, 21, 4, 48, 1]), options, set(257, &words(&[0, 1, rate]))];
                let data =
                    each(&|it| [it.addresses(), it.counts(), it.transport(), it.uptimes(), vec![1]].concat());
                let count = count + 3 * u16::from(has_templates);
                let header =
                    [shorts(&[9, count]), words(&[uptime(seconds), calendar(seconds), datagrams, 1])];
                [header.concat(), sets(templates, data)].concat()
            }
            Format::Ipfix => {
                let options = set(3, &shorts(&[257, 2, 1, 149, 4, 34, 4, 0]));
                let templates = [template(2, &[152, 8, 153, 8]), options, set(257, &words(&[1, rate]))];
                let time = |seconds: f64| {
                    (START.as_millis() as u64 + (seconds * 1000.0).round() as u64).to_be_bytes().to_vec()
                };
                let data = each(&|it| {
                    [
                        it.addresses(),
                        it.counts(),
                        it.transport(),
                        time(it.seconds.start),
                        time(it.seconds.end),
                    ]
                    .concat()
                });
                ipfix(seconds, earlier, &sets(templates, data))
            }
            Format::Sflow => {
                let header = words(&[5, 1, 0xc000_0201, 0, datagrams, uptime(seconds), count.into()]);
                [header, each(&|it| it.sample(rate))].concat()
            }
        }
    }
}
