//! Finds many byte strings at once, in files and in traffic.
//!
//! [`Signatures`] is the set, which can change between searches. [`Stream`] searches input that
//! comes in pieces, and [`Inspector`] searches packets, across TCP segments and fragments. Every
//! match is confirmed against the real bytes, so there is no false positive.
//!
//! ```
//! use tamis_net::signature::{Signature, Signatures};
//!
//! let mut signatures = Signatures::new([Signature::new("passwd", "/etc/passwd")])?;
//! let shell = signatures.insert(Signature::new("shell", "cmd.exe").ignoring_case())?;
//!
//! let mut found = Vec::new();
//! signatures.find(b"GET /CMD.EXE", |hit| found.push((hit.id, hit.start)));
//! assert_eq!(found, [(shell, 5)]);
//! assert!(signatures.remove(shell));
//! # Ok::<(), tamis_net::Error>(())
//! ```

mod files;
mod flows;
mod index;
mod inspector;
mod near;
mod pieces;
mod read;
mod rules;
mod screen;
mod set;
mod stream;
mod versions;

#[doc(hidden)]
pub use files::files_in;
pub use files::{open, open_for_traffic};
pub use inspector::Inspector;
pub use read::{Report, Shortfall, read};
pub use set::{Id, Match, Signatures};
pub use stream::Stream;

use crate::{Error, Result};

/// The most bytes in one string of a signature.
pub const LONGEST: usize = 8192;

/// How far before or after a signature's main string its other strings may lie.
pub const REACH: usize = 1024;

/// A named byte string, with any others that must be near it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    name: String,
    main: Content,
    others: Vec<Content>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Content {
    bytes: Vec<u8>,
    ignores_case: bool,
}

impl Signature {
    /// A signature that matches exactly `bytes`.
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        let main = Content { bytes: bytes.into(), ignores_case: false };
        Self { name: name.into(), main, others: Vec::new() }
    }

    /// Also requires `bytes`, within [`REACH`] of the main string.
    pub fn near(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.others.push(Content { bytes: bytes.into(), ignores_case: false });
        self
    }

    /// Lets the string that was given last match in either ASCII case.
    pub fn ignoring_case(mut self) -> Self {
        self.others.last_mut().unwrap_or(&mut self.main).ignores_case = true;
        self
    }

    /// Why this cannot be searched for, if it cannot.
    fn fault(&self) -> Option<&'static str> {
        if self.main.bytes.is_empty() || self.others.iter().any(|other| other.bytes.is_empty()) {
            Some("an empty string")
        } else if self.main.bytes.len() > LONGEST {
            Some("a string of more than 8,192 bytes")
        } else if self.others.iter().any(|other| other.bytes.len() > REACH) {
            Some("a second string of more than 1,024 bytes")
        } else {
            (self.name.len() > u16::MAX.into()).then_some("a name of more than 65,535 bytes")
        }
    }

    fn check(&self) -> Result<()> {
        self.fault().map_or(Ok(()), |fault| Err(Error::InvalidSetting(format!("a signature has {fault}"))))
    }
}
