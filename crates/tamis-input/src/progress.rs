//! Telling a caller how far the reading has come.

use std::io::{self, Read};
use std::sync::Arc;

/// Hears of the bytes that are read, as they are stored. The default tells nobody.
#[derive(Clone, Default)]
pub struct Progress(Option<Arc<dyn Fn(u64) + Send + Sync>>);

impl std::fmt::Debug for Progress {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Progress").finish_non_exhaustive()
    }
}

impl Progress {
    /// Calls `advance` with the length of each read.
    pub fn new(advance: impl Fn(u64) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(advance)))
    }

    pub(crate) fn advance(&self, bytes: u64) {
        self.0.iter().for_each(|advance| advance(bytes));
    }

    /// `reader`, with its reads reported.
    pub fn wrap<R: Read>(&self, reader: R) -> impl Read + use<R> {
        Reported { reader, progress: self.clone() }
    }
}

struct Reported<R> {
    reader: R,
    progress: Progress,
}

impl<R: Read> Read for Reported<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer).inspect(|&count| self.progress.advance(count as u64))
    }
}
