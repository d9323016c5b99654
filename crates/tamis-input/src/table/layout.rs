//! How one table is written.

use std::str::FromStr;

use super::Header;
use super::cells::Cells;

/// The separators that are tried. The comma comes last, as the likeliest to be found inside cells.
pub const SEPARATORS: [u8; 4] = *b"\t;|,";

/// What stands between a row's cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Separator {
    /// Runs of spaces and tabs, as in awk. Quotes are only text.
    Blanks,
    /// One of this byte.
    Byte(u8),
}

impl Separator {
    /// That of a table of one column.
    pub const NONE: Self = Self::Byte(b'\n');

    /// The byte with which to join cells again.
    pub fn byte(self) -> u8 {
        match self {
            Self::Blanks => b' ',
            Self::Byte(byte) => byte,
        }
    }

    /// The separator that `line` declares, if it is one such as `sep=;`, which Excel reads.
    #[doc(hidden)]
    pub fn declared_by(line: &[u8]) -> Option<Self> {
        let (&byte, rest) = line.strip_prefix(b"\"").unwrap_or(line).strip_prefix(b"sep=")?.split_first()?;
        let is_padding = |other: &u8| *other == byte || b" \"".contains(other);
        (!byte.is_ascii_alphanumeric() && rest.iter().all(is_padding)).then_some(Self::Byte(byte))
    }
}

/// From one character, `tab` or `blank`.
impl FromStr for Separator {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.as_bytes() {
            b"blank" => Ok(Self::Blanks),
            b"tab" | b"\\t" => Ok(Self::Byte(b'\t')),
            &[byte] => Ok(Self::Byte(byte)),
            _ => Err("expected one ASCII character, `tab` or `blank`"),
        }
    }
}

/// When a quote at the start of a cell encloses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Quoting {
    Never,
    /// Only if its line closes it properly.
    WithinLine,
    Always,
}

/// A table's separator, quoting and header, and where its rows start.
#[derive(Clone, Debug)]
pub struct Layout {
    pub(super) separator: Separator,
    pub(super) quoting: Quoting,
    pub(super) header: Option<Header>,
    /// What comes before this line is a title.
    pub(super) first_line: u64,
    pub(super) has_comments: bool,
    pub(super) is_zeek: bool,
}

impl Layout {
    /// A table with no title and no header.
    pub fn new(separator: Separator) -> Self {
        let has_quotes = !matches!(separator, Separator::Blanks | Separator::Byte(b'"'));
        let quoting = if has_quotes { Quoting::Always } else { Quoting::Never };
        Self { separator, quoting, header: None, first_line: 1, has_comments: false, is_zeek: false }
    }

    pub(super) fn zeek(header: Option<Header>) -> Self {
        let tabs = Self::new(Separator::Byte(b'\t'));
        Self { quoting: Quoting::Never, header, has_comments: true, is_zeek: true, ..tabs }
    }

    /// Spreadsheets quote cells between tabs. Programs do not, and a quote in theirs is only text.
    /// `sample` tells which wrote this table.
    #[must_use]
    #[doc(hidden)]
    pub fn quoted_as_in(self, sample: &[u8]) -> Self {
        if self.separator != Separator::Byte(b'\t') || self.is_zeek {
            return self;
        }
        let cells = || sample.split(|byte| b"\t\r\n".contains(byte)).map(<[u8]>::trim_ascii);
        let is_odd = |cell: &&[u8]| memchr::memchr_iter(b'"', cell).count() % 2 == 1;
        let opened = cells().filter(is_odd).filter(|cell| cell.starts_with(b"\"")).count();
        let closed = cells().filter(is_odd).filter(|cell| cell.ends_with(b"\"")).count();
        let quoting = match cells().any(|cell| cell.starts_with(b"\"")) {
            true if opened == closed => Quoting::Always,
            true => Quoting::Never,
            false => Quoting::WithinLine,
        };
        Self { quoting, ..self }
    }

    /// Lets a cell be quoted, even over several lines, whatever a sample showed.
    #[must_use]
    pub fn with_quotes(self) -> Self {
        if self.is_zeek { self } else { Self { quoting: Self::new(self.separator).quoting, ..self } }
    }

    /// Makes each line a row, so that a quote that its line does not close is only text.
    #[must_use]
    pub fn with_single_lines(self) -> Self {
        if self.quoting == Quoting::Always { Self { quoting: Quoting::WithinLine, ..self } } else { self }
    }

    /// Takes every line that starts with `#` for a comment, for tables in which no row can.
    #[must_use]
    pub fn with_comments(self) -> Self {
        Self { has_comments: true, ..self }
    }

    /// Takes what comes before `line` for a title.
    #[must_use]
    #[doc(hidden)]
    pub fn starting_at(self, line: u64) -> Self {
        Self { first_line: line, ..self }
    }

    /// Takes `header` for the header, and what comes before it for a title.
    #[must_use]
    pub fn with_header(self, header: Header) -> Self {
        Self { first_line: header.line(), header: Some(header), ..self }
    }

    /// What separates the cells.
    pub fn separator(&self) -> Separator {
        self.separator
    }

    /// The header, if there is one. Of a Zeek log, it is the first.
    pub fn header(&self) -> Option<&Header> {
        self.header.as_ref()
    }

    /// Whether this is a Zeek log or intelligence file.
    #[doc(hidden)]
    pub fn is_zeek(&self) -> bool {
        self.is_zeek
    }

    /// The cells of one line taken alone, without their quotes and the blanks around them.
    #[doc(hidden)]
    pub fn split(&self, line: &[u8]) -> Vec<Vec<u8>> {
        let quoting = if self.quoting == Quoting::Never { Quoting::Never } else { Quoting::WithinLine };
        let mut cells = Cells::new(self.separator, quoting);
        cells.push(line);
        cells.trimmed().map(<[u8]>::to_vec).collect()
    }
}
