//! Documents written for people, as their headings, lines and tables.
//!
//! ```
//! use tamis_input::document::{Block, Kind};
//!
//! let text = b"# Report\n\n| Type | Value |\n| --- | --- |\n| IP | `203.0.113.9` |\n";
//! let document = Kind::of(text).expect("it has a table").read(text)?;
//! assert!(matches!(&document.blocks[1], Block::Table(rows) if rows[1] == ["IP", "203.0.113.9"]));
//! # Ok::<(), std::io::Error>(())
//! ```

#[cfg(feature = "documents")]
mod docx;
#[cfg(feature = "documents")]
mod html;
mod markdown;
mod outline;
#[cfg(feature = "documents")]
mod package;
#[cfg(feature = "documents")]
mod pdf;
#[cfg(feature = "documents")]
mod xlsx;

use std::io;

use crate::format::Format;
use crate::to_text;

/// The sorts of document.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "they are the formats' names")]
pub enum Kind {
    Pdf,
    Html,
    Markdown,
    Docx,
    Xlsx,
}

/// What a document shows. The targets of its links and its pictures are left out.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Document {
    /// A page's title.
    pub title: String,
    /// Whether it is a page with a field for a password.
    pub asks_for_password: bool,
    /// Its text, in order.
    pub blocks: Vec<Block>,
}

/// A part of a [`Document`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Block {
    /// A heading, after its level from 1.
    Heading(u8, String),
    /// A paragraph, an item of a list, or a line of either.
    Line(String),
    /// A block of code, which may be a file of its own.
    Code(String),
    /// A footnote, or what a printed page has at its top or foot.
    Margin(String),
    /// Rows of cells, which may have several lines each.
    Table(Vec<Vec<String>>),
}

impl Kind {
    /// What `bytes` are, going by their content.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let head = &bytes[..bytes.len().min(1024)];
        if head.starts_with(b"%PDF-") {
            return Some(Self::Pdf);
        }
        if is_zip(head) {
            #[cfg(feature = "documents")]
            return package::kind(bytes);
            #[cfg(not(feature = "documents"))]
            return None;
        }
        let head = to_text(head).to_ascii_lowercase();
        let head = head.trim_start_matches('\u{feff}').trim_start();
        let tags =
            ["<!doctype html", "<html", "<head>", "<body", "<meta ", "<table", "<div", "<p>", "<h1", "<h2"];
        if head.starts_with('<') && tags.iter().any(|tag| head.contains(tag)) {
            return Some(Self::Html);
        }
        markdown::is_markdown(bytes).then_some(Self::Markdown)
    }

    /// Its name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pdf => "pdf",
            Self::Html => "html",
            Self::Markdown => "markdown",
            Self::Docx => "docx",
            Self::Xlsx => "xlsx",
        }
    }

    /// Reads a document of this kind.
    ///
    /// # Errors
    /// If it is damaged, locked or past the limit of 256 MiB unpacked, or its reader is not built.
    pub fn read(self, bytes: &[u8]) -> io::Result<Document> {
        let read = || match self {
            Self::Markdown => Ok(markdown::read(&to_text(bytes))),
            #[cfg(feature = "documents")]
            Self::Html => Ok(html::read(bytes)),
            #[cfg(feature = "documents")]
            Self::Pdf => pdf::read(bytes),
            #[cfg(feature = "documents")]
            Self::Docx => docx::read(bytes),
            #[cfg(feature = "documents")]
            Self::Xlsx => xlsx::read(bytes),
            #[cfg(not(feature = "documents"))]
            _ => Err(not_built(self.name())),
        };
        // Some of the formats' crates panic at damage.
        std::panic::catch_unwind(read).unwrap_or_else(|_| {
            Err(io::Error::other(format!("the {} file is damaged or unusual; save it as text", self.name())))
        })
    }
}

impl Document {
    /// All its text, with a line for each block or row and tabs between cells.
    pub fn to_text(&self) -> String {
        let text = |block: &Block| match block {
            Block::Heading(_, text) | Block::Line(text) | Block::Code(text) | Block::Margin(text) => {
                format!("{text}\n")
            }
            Block::Table(rows) => rows.iter().map(|row| row.join(" \t ") + "\n").collect(),
        };
        self.blocks.iter().map(text).collect()
    }
}

/// Whether `bytes` start as a zip does. A docx or xlsx file is one too.
#[doc(hidden)]
pub fn is_zip(bytes: &[u8]) -> bool {
    Format::of(bytes) == Some(Format::Zip)
}

/// The name and bytes of each file in a zip.
///
/// # Errors
/// If it is damaged or locked, or unpacks to over 500 times its size and 256 MiB, or to over 4 GiB.
#[doc(hidden)]
pub fn unzip(bytes: &[u8]) -> io::Result<Vec<(String, Vec<u8>)>> {
    #[cfg(feature = "documents")]
    return package::members(bytes);
    #[cfg(not(feature = "documents"))]
    Err(not_built(if is_zip(bytes) { "zip, docx or xlsx" } else { "zip" }))
}

#[cfg(feature = "documents")]
const MOST_UNPACKED: u64 = 256 << 20;

#[cfg(feature = "documents")]
fn too_large() -> io::Error {
    io::Error::other(
        "it unpacks to more than the limit, as a decompression bomb does; unpack or convert it first",
    )
}

#[cfg(not(feature = "documents"))]
fn not_built(what: &str) -> io::Error {
    io::Error::other(format!(
        "a list in {what} needs the cargo feature `documents`, which this build leaves out"
    ))
}
