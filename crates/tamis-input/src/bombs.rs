//! Refusing a small file that unpacks to more than memory holds.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::compression::decompress_keeping;
use crate::format::Format;
use crate::{Progress, Stream};

/// Logs pack 5 to 100 times. Zeros pack 1,030 times in a zip, and far more in anything else.
pub(crate) const RATIO: u64 = 500;
const RESERVE: u64 = 8 << 20;

/// As [`decompress`](crate::decompress), for a reader that may keep all that it reads. It fails once `stored` has
/// given more than 500 times its bytes, and 8 MiB more.
pub(crate) fn decompress_bounded(stored: impl Read + Send + 'static) -> io::Result<Stream> {
    bounded(stored, |_| false)
}

/// As `decompress_bounded`, for a reader that also takes a zip, or a document that is one.
pub fn decompress_or_zip(stored: impl Read + Send + 'static) -> io::Result<Stream> {
    bounded(stored, |format| format == Format::Zip)
}

fn bounded(stored: impl Read + Send + 'static, is_wanted: fn(Format) -> bool) -> io::Result<Stream> {
    let taken = Arc::new(AtomicU64::new(0));
    let counted = taken.clone();
    let stream = decompress_keeping(
        Progress::new(move |bytes| _ = counted.fetch_add(bytes, Relaxed)).wrap(stored),
        is_wanted,
    )?;
    Ok(Box::new(Unpacked { stream, taken, given: 0 }))
}

struct Unpacked {
    stream: Stream,
    taken: Arc<AtomicU64>,
    given: u64,
}

impl Read for Unpacked {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(into)?;
        self.given += count as u64;
        if self.given > self.taken.load(Relaxed).saturating_mul(RATIO).saturating_add(RESERVE) {
            return Err(io::Error::other(
                "it unpacks to more than the limit of 500 times its size and 8 MiB; if it is sound, unpack it first",
            ));
        }
        Ok(count)
    }
}
