//! From lines to rows: which lines are none, and where a row ends.

use memchr::memchr_iter;

use super::cells::Cells;
use super::layout::Quoting;
use super::{Error, Header, Layout, Separator};
use crate::LONGEST_LINE;

/// An unclosed quote would otherwise take all the rest of the input into memory.
const LONGEST_QUOTED_ROW: usize = 16 << 20;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
pub(super) const ZEEK_HEADER: &[u8] = b"#fields\t";

/// Makes rows of lines that are given one at a time.
///
/// It passes over the title, the header and its repeats, comments, and empty rows. After an error
/// it goes on with the next line.
pub struct Parser {
    layout: Layout,
    longest_row: usize,
    cells: Cells,
    /// The line on which the row starts.
    line: u64,
    /// The cells of the row before.
    width: usize,
    zeek: Option<Zeek>,
}

impl std::fmt::Debug for Parser {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Parser")
            .field("longest_row", &self.longest_row)
            .field("line", &self.line)
            .field("width", &self.width)
            .finish_non_exhaustive()
    }
}

/// What a Zeek log has said of itself so far.
struct Zeek {
    has_header: bool,
    /// Where the columns of the first header are now, if a later one differs.
    order: Option<Vec<Option<usize>>>,
    unset: Vec<u8>,
    empty: Vec<u8>,
}

impl Parser {
    /// Has read nothing yet. A row may have 16 MiB, or 1 GiB where there are no quotes.
    pub fn new(layout: Layout) -> Self {
        let zeek = || Zeek { has_header: false, order: None, unset: b"-".into(), empty: b"(empty)".into() };
        Self {
            longest_row: if layout.quoting == Quoting::Never { LONGEST_LINE } else { LONGEST_QUOTED_ROW },
            cells: Cells::new(layout.separator, layout.quoting),
            line: 0,
            width: layout.header().map_or(0, |header| header.cells().len()),
            zeek: layout.is_zeek.then(zeek),
            layout,
        }
    }

    pub(super) fn longest_row(&self) -> usize {
        self.longest_row
    }

    /// Takes the line of this `number`, without its ending, and gives the row that it completes.
    pub fn push(&mut self, number: u64, line: &[u8]) -> Result<Option<Row<'_>>, Error> {
        Ok(self.completes_row(number, line)?.then(|| self.row()))
    }

    /// Fails if the input may not end here.
    pub fn finish(&self) -> Result<(), Error> {
        if self.cells.is_open() { Err(Error::UnclosedQuote { line: self.line }) } else { Ok(()) }
    }

    pub(super) fn row(&self) -> Row<'_> {
        Row(self)
    }

    pub(super) fn completes_row(&mut self, number: u64, mut line: &[u8]) -> Result<bool, Error> {
        let mut length = line.len();
        if self.cells.is_open() {
            length += self.cells.written().len();
        } else {
            // Files that were joined have marks in the middle.
            (self.line, line) = (number, line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line));
            if self.passes_over(line) {
                return Ok(false);
            }
        }
        if length > self.longest_row {
            self.cells.forget();
            return Err(Error::TooLong { line: self.line, limit: self.longest_row });
        }
        self.cells.push(line);
        if self.cells.is_open() || self.cells.trimmed().all(<[u8]>::is_empty) {
            return Ok(false);
        }
        if self.cells.has_stray_quote() && self.has_swallowed_a_row() {
            return Err(Error::UnclosedQuote { line: self.line });
        }
        if self.zeek.as_ref().is_some_and(|zeek| !zeek.has_header) {
            return Err(Error::NoZeekHeader { line: self.line });
        }
        self.width = self.cells.len();
        Ok(!self.layout.header().is_some_and(|header| self.is_header_or_remark(header)))
    }

    fn passes_over(&mut self, line: &[u8]) -> bool {
        if self.layout.has_comments && line.iter().find(|&&byte| byte != b' ') == Some(&b'#') {
            if let Some(zeek) = &mut self.zeek {
                zeek.read_directive(line, &self.layout);
            }
            return true;
        }
        self.line < self.layout.first_line
            || Separator::declared_by(line).is_some_and(|it| self.line == 1 || it == self.layout.separator)
    }

    /// Whether a later line of the row is as wide as a row itself.
    fn has_swallowed_a_row(&self) -> bool {
        let is_wide = |line: &[u8]| memchr_iter(self.layout.separator.byte(), line).count() + 1 >= self.width;
        self.cells.written().split(|&byte| byte == b'\n').skip(1).any(is_wide)
    }

    fn is_header_or_remark(&self, header: &Header) -> bool {
        let (width, written) = (header.cells().len(), self.cells.written());
        // In a single column, a name may as well be a value.
        let is_repeat = width > 1 && self.cells.len() == width && self.cells.trimmed().eq(header.cells());
        let is_remark = self.cells.len() < width
            && (written.starts_with(b"# ") || self.cells.len() == 1 && written.starts_with(b"#"));
        self.line == header.line() || is_repeat || is_remark
    }
}

impl Zeek {
    fn read_directive(&mut self, line: &[u8], layout: &Layout) {
        if let Some(mark) = line.strip_prefix(b"#unset_field\t") {
            self.unset = mark.trim_ascii().into();
        } else if let Some(mark) = line.strip_prefix(b"#empty_field\t") {
            self.empty = mark.trim_ascii().into();
        } else if let (Some(names), Some(first)) = (line.strip_prefix(ZEEK_HEADER), layout.header()) {
            let names = layout.split(names);
            let column = |name: &Vec<u8>| names.iter().position(|other| other == name);
            self.order = (names != first.cells()).then(|| first.cells().iter().map(column).collect());
            self.has_header = true;
        }
    }
}

/// One row of a table. Its cells have lost their quotes and the blanks around them.
#[derive(Clone, Copy)]
pub struct Row<'a>(&'a Parser);

impl std::fmt::Debug for Row<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Row").finish_non_exhaustive()
    }
}

impl<'a> Row<'a> {
    /// The line on which it starts, from 1.
    pub fn line(self) -> u64 {
        self.0.line
    }

    /// Its bytes as they were written, with LF between its lines.
    #[doc(hidden)]
    pub fn written(self) -> &'a [u8] {
        self.0.cells.written()
    }

    fn order(self) -> Option<&'a [Option<usize>]> {
        self.0.zeek.as_ref()?.order.as_deref()
    }

    /// How many cells it has.
    pub fn width(self) -> usize {
        self.order().map_or(self.0.cells.len(), <[_]>::len)
    }

    /// How many cells it has up to the last that is not empty.
    #[doc(hidden)]
    pub fn filled_width(self) -> usize {
        let is_filled = |&column: &usize| self.get(column).is_some_and(|cell| !cell.is_empty());
        (0..self.width()).rfind(is_filled).map_or(0, |last| last + 1)
    }

    /// Where the header's `column` is in this row. Zeek logs that were joined may change the order.
    #[inline]
    pub(crate) fn position_of(self, column: usize) -> Option<usize> {
        self.order().map_or(Some(column), |order| *order.get(column)?)
    }

    /// The cell under the header's `column`, from 0.
    #[inline]
    pub fn get(self, column: usize) -> Option<&'a [u8]> {
        self.0.cells.get(self.position_of(column)?).map(<[u8]>::trim_ascii)
    }

    /// Its cells, in the header's order.
    pub fn cells(self) -> impl Iterator<Item = &'a [u8]> {
        (0..self.width()).map(move |column| self.get(column).unwrap_or_default())
    }

    /// What the cell at `position` means. Zeek pads nothing, and has marks for having no value.
    #[inline]
    pub(crate) fn value_at(self, position: usize) -> Option<&'a [u8]> {
        let cell = self.0.cells.get(position)?;
        Some(match &self.0.zeek {
            Some(zeek) if cell == zeek.unset || cell == zeek.empty => &[],
            Some(_) => cell,
            None => cell.trim_ascii(),
        })
    }
}
