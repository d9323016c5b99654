//! Telling from the start of a table what separates its cells and where its header is.

use std::cmp::Reverse;

use super::parser::ZEEK_HEADER;
use super::{Header, Layout, Parser, SEPARATORS, Separator, sample_lines};

const SAMPLE_ROWS: usize = 200;
const MOST_ZEEK_PREAMBLE: usize = 20;
/// Prose and log messages have commas too, but more words between them than cells do.
const MOST_WORDS_A_CELL: f64 = 2.5;

/// What is known of an input before it is seen. Any may turn out to be a Zeek log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expected {
    /// This separates its cells.
    Separator(Separator),
    /// One of the `SEPARATORS` does.
    Table,
    /// One of those does, or failing that blanks do.
    LikelyTable,
    /// It is as likely to be a log, whose fields are cut at blanks though they hold commas.
    TableOrLog,
}

/// A row that may be the header.
#[non_exhaustive]
pub struct Candidate {
    /// The row.
    pub header: Header,
    /// What cut it into cells.
    pub separator: Separator,
    /// Whether it stands among rows like itself, so that a name in it may be only a value.
    pub may_be_data: bool,
    /// Whether it has as many cells as most rows.
    pub fits_rows: bool,
}

impl std::fmt::Debug for Candidate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Candidate")
            .field("may_be_data", &self.may_be_data)
            .field("fits_rows", &self.fits_rows)
            .finish_non_exhaustive()
    }
}

/// The ways to read the start of a table, likeliest first.
pub struct Survey(Vec<Reading>);

impl std::fmt::Debug for Survey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Survey").finish_non_exhaustive()
    }
}

impl Survey {
    /// Looks at the first 200 rows of `sample`.
    pub fn new(sample: &[u8], expected: Expected) -> Self {
        if let Some(layout) = Self::zeek(sample) {
            return Self(vec![Reading { layout, rows: Vec::new(), width: 1, regularity: 1.0 }]);
        }
        let given = match expected {
            Expected::Separator(separator) => Some(separator),
            _ => sample_lines(sample).next().and_then(|(_, line)| Separator::declared_by(line)),
        };
        if let Some(separator) = given {
            return Self(vec![Reading::new(sample, separator)]);
        }
        let mut readings = Vec::from(SEPARATORS.map(|byte| Reading::new(sample, Separator::Byte(byte))));
        readings.sort_by(|a, b| b.regularity.total_cmp(&a.regularity));
        if readings[0].width == 1 {
            readings.rotate_right(1);
        }
        readings.sort_by_key(|reading| !reading.looks_like_a_table());
        if expected != Expected::Table {
            let blanks = Reading::new(sample, Separator::Blanks);
            // A few URLs with a semicolon do not make a table of lines that blanks cut evenly.
            let is_more_regular =
                blanks.regularity == 1.0 && blanks.width > readings[0].width && readings[0].regularity < 0.9;
            let place = match expected {
                Expected::LikelyTable => readings.len(),
                _ if is_more_regular => 0,
                _ => readings.iter().filter(|reading| reading.looks_like_a_table()).count(),
            };
            readings.insert(place, blanks);
        }
        Self(readings)
    }

    /// The layout of `sample` if it is a Zeek log or intelligence file.
    pub fn zeek(sample: &[u8]) -> Option<Layout> {
        let top = || sample_lines(sample).filter(|(_, line)| !line.is_empty()).take(MOST_ZEEK_PREAMBLE);
        let header = top().find_map(|(number, line)| {
            Some(Header::new(number, Layout::zeek(None).split(line.strip_prefix(ZEEK_HEADER)?)))
        });
        let is_zeek = header.is_some() || top().any(|(_, line)| line.starts_with(b"#separator "));
        is_zeek.then(|| Layout::zeek(header))
    }

    /// The likeliest layout, with every row taken for data. That of a Zeek log has its header.
    pub fn without_header(&self) -> Layout {
        self.0[0].layout.clone()
    }

    /// The likeliest layout in which `accept` takes a row for the header.
    pub fn with_header(&self, accept: impl Fn(&Candidate) -> bool) -> Option<Layout> {
        let likeliest = &self.0[0];
        if likeliest.layout.is_zeek {
            let header = likeliest.layout.header()?.clone();
            let separator = likeliest.layout.separator;
            return accept(&Candidate { header, separator, may_be_data: false, fits_rows: true })
                .then(|| self.without_header());
        }
        let found = self.0.iter().filter_map(|reading| Some((reading, reading.best_header(&accept)?)));
        // A line that one separator leaves whole may be the title of a table that another reads.
        let (reading, header) =
            found.min_by_key(|(_, header)| header.cells().len() < likeliest.width.min(2))?;
        // One column has no separator, and its cells may hold any.
        let is_one_column = header.cells().len() == 1 && self.0.len() > 1;
        let layout = if is_one_column { Layout::new(Separator::NONE) } else { reading.layout.clone() };
        Some(layout.with_header(header))
    }

    /// The first row that is no title, as the likeliest layout reads it.
    pub(crate) fn first_row(&self) -> Option<Header> {
        self.0[0].first_full_row().map(|index| self.0[0].header_at(index))
    }

    /// Whether the [first row](Self::first_row) has only words, above a column that has only
    /// numbers. A log can start with anything, so between blanks only the `numeric` columns count.
    pub(crate) fn first_row_looks_like_a_header(&self, numeric: &[usize]) -> bool {
        let reading = &self.0[0];
        let Some(index) = reading.first_full_row() else { return false };
        let (row, below) = (&reading.rows[index].1, &reading.rows[index + 1..]);
        let is_numeric = |column: usize| {
            let others = below.iter().map(|(_, other)| other).filter(|&other| other != row);
            let cells = others.filter_map(|other| other.get(column));
            let mut cells = cells.filter(|cell| !matches!(&cell[..], b"" | b"-")).peekable();
            cells.peek().is_some() && cells.all(|cell| starts_as_number(cell))
        };
        let can_tell = |column: usize| !reading.is_cut_at_blanks() || numeric.contains(&column);
        let is_word = |column: usize| row[column].iter().any(u8::is_ascii_alphabetic);
        !row.iter().any(|cell| starts_as_number(cell))
            && (0..row.len()).any(|column| can_tell(column) && is_word(column) && is_numeric(column))
    }
}

/// The first rows, as one separator would cut them.
struct Reading {
    layout: Layout,
    /// Each with its line.
    rows: Vec<(u64, Vec<Vec<u8>>)>,
    /// The commonest number of cells above one, or one.
    width: usize,
    /// The share of rows that have that many.
    regularity: f64,
}

impl Reading {
    fn new(sample: &[u8], separator: Separator) -> Self {
        let layout = Layout::new(separator).quoted_as_in(sample);
        let mut parser = Parser::new(layout.clone());
        // Faults are for the reader to report, and only under the right separator.
        let rows = sample_lines(sample).filter_map(|(number, line)| {
            let row = parser.push(number, line).ok()??;
            Some((row.line(), row.cells().map(<[u8]>::to_vec).collect::<Vec<_>>()))
        });
        let rows: Vec<_> = rows.take(SAMPLE_ROWS).collect();
        let mut widths: Vec<_> =
            rows.iter().filter(|(_, row)| !is_comment(row)).map(|(_, row)| row.len()).collect();
        widths.sort_unstable();
        let commonest = widths.chunk_by(|a, b| a == b).filter(|run| run[0] > 1).max_by_key(|run| run.len());
        let (width, regularity) =
            commonest.map_or((1, 0.0), |run| (run[0], run.len() as f64 / widths.len() as f64));
        Self { layout, rows, width, regularity }
    }

    fn is_cut_at_blanks(&self) -> bool {
        self.layout.separator == Separator::Blanks
    }

    fn looks_like_a_table(&self) -> bool {
        let cells = || self.rows.iter().filter(|(_, row)| row.len() == self.width).flat_map(|(_, row)| row);
        let words = cells().map(|cell| cell.split(|&byte| byte == b' ').count()).sum::<usize>();
        let is_tabs = self.layout.separator == Separator::Byte(b'\t');
        self.regularity >= 0.5 && (is_tabs || words as f64 <= MOST_WORDS_A_CELL * cells().count() as f64)
    }

    fn header_at(&self, index: usize) -> Header {
        let (line, row) = &self.rows[index];
        // Between blanks, the sign that makes a header a comment is a cell of its own.
        let has_sign = self.is_cut_at_blanks() && row[0] == b"#" && row.len() == self.width + 1;
        Header::new(*line, row[usize::from(has_sign)..].to_vec())
    }

    /// A title may have a name too, so the first row that fills the most columns wins.
    fn best_header(&self, accept: impl Fn(&Candidate) -> bool) -> Option<Header> {
        let mut full_rows_above = 0;
        let candidates = self.rows.iter().enumerate().map(|(index, (_, row))| {
            let has_number = row.iter().any(|cell| starts_as_number(cell));
            // One full row above may be a title, and a table's header may have years in it.
            let may_be_data = match full_rows_above {
                0 => has_number && self.is_cut_at_blanks(),
                1 => has_number,
                _ => true,
            };
            let is_full = !is_comment(row) && row.len() == self.width && filled(row) == self.width;
            full_rows_above += usize::from(is_full);
            let (header, separator) = (self.header_at(index), self.layout.separator);
            Candidate { fits_rows: header.cells().len() == self.width, header, separator, may_be_data }
        });
        let headers = candidates.filter(accept).map(|candidate| candidate.header);
        headers.min_by_key(|header| Reverse(filled(header.cells()).min(self.width)))
    }

    fn first_full_row(&self) -> Option<usize> {
        let is_full = |row: &[Vec<u8>]| {
            self.is_cut_at_blanks() || row.len() >= self.width && 2 * filled(row) > self.width
        };
        (!self.rows.is_empty()).then(|| self.rows.iter().position(|(_, row)| is_full(row)).unwrap_or(0))
    }
}

fn filled(row: &[Vec<u8>]) -> usize {
    row.iter().filter(|cell| !cell.is_empty()).count()
}

/// Dates and addresses count as numbers here.
fn starts_as_number(cell: &[u8]) -> bool {
    let is_finite = |text: &str| text.parse().is_ok_and(f64::is_finite);
    cell.first().is_some_and(u8::is_ascii_digit) || str::from_utf8(cell).is_ok_and(is_finite)
}

fn is_comment(row: &[Vec<u8>]) -> bool {
    row[0].starts_with(b"#")
}
