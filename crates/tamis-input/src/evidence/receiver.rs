//! Where records go.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use chrono::{DateTime, Utc};

use crate::Error;

/// A file, or a member of one, that has records of its own.
#[derive(Debug)]
pub struct Source {
    name: String,
    is_member: bool,
    written: Option<DateTime<Utc>>,
    is_settled: AtomicBool,
}

impl Source {
    /// One whose records the caller will hand over itself.
    #[doc(hidden)]
    pub fn new(name: String, is_member: bool) -> Arc<Self> {
        Arc::new(Self { name, is_member, written: None, is_settled: AtomicBool::new(false) })
    }

    #[cfg(feature = "evidence")]
    pub(super) fn member(name: String, written: Option<DateTime<Utc>>) -> Arc<Self> {
        Arc::new(Self { name, is_member: true, written, is_settled: AtomicBool::new(false) })
    }

    /// When it was last changed, if it is a member and its archive says so.
    pub fn written(&self) -> Option<DateTime<Utc>> {
        self.written
    }

    /// The path as it was given, with `!` before the name of each member: `case.zip!logs/dns.log.gz`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it lies in an archive or a mail.
    pub fn is_member(&self) -> bool {
        self.is_member
    }

    /// Says that the rest of its records are not wanted.
    #[doc(hidden)]
    pub fn settle(&self) {
        self.is_settled.store(true, Ordering::Relaxed);
    }

    /// Whether [`Self::settle`] was called.
    #[doc(hidden)]
    pub fn is_settled(&self) -> bool {
        self.is_settled.load(Ordering::Relaxed)
    }
}

/// Whole records, one a line, at the start of a [`Receiver::buffer`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Block {
    /// Where they are from.
    pub source: Arc<Source>,
    /// The bytes that they fill. Only a source's last line, or that of a binary file, lacks its newline.
    pub length: usize,
    /// The source's records before these.
    pub before: u64,
    /// How many they are. Lines that are not [counted](super::Options::counts_lines) are none.
    pub count: u64,
}

impl Block {
    /// The `count` records in the first `length` bytes of the buffer, which follow `before` others.
    pub fn new(source: Arc<Source>, length: usize, before: u64, count: u64) -> Self {
        Self { source, length, before, count }
    }
}

/// A part of the reading that can run on any thread.
pub type Job = Box<dyn FnOnce(&mut dyn Receiver) + Send>;

/// Takes what is read, in order.
pub trait Receiver {
    /// Where the next block is to be written. Only [`Self::block`] may change what it holds.
    fn buffer(&mut self) -> &mut Vec<u8>;

    /// The buffer holds a block.
    fn block(&mut self, block: Block);

    /// Something of `source` could not be read. More of it may follow.
    fn fault(&mut self, source: &Arc<Source>, error: Error);

    /// `source` has no more records. An archive has none, and so no end.
    fn end(&mut self, source: &Arc<Source>);

    /// Runs `job`, here or elsewhere. What it gives belongs before what is given after this call.
    fn fork(&mut self, job: Job);
}
