//! Capture files: reading pcap and pcapng in either byte order, and writing pcap.

mod format;
mod reader;
mod sink;
mod writer;

pub use reader::Reader;
pub use sink::{Sink, read_into};
pub use writer::Writer;
