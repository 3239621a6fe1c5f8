//! One piece of a delimited file, parsed on one thread.

use std::borrow::Cow;

use indexmap::IndexMap;

use super::Decimal;
use super::column::word_cell;
use super::number::{is_code, parse_plain};
use super::records::{count_lines, field, is_line_end, next_line};

/// What is known of the file before a piece is parsed.
pub(super) struct Format {
    pub delimiter: u8,
    /// Until it is known, a cell that holds a mark is kept as a word.
    pub decimal: Option<Decimal>,
    /// For each column, whether numbers too are kept as words.
    pub verbatim: Vec<bool>,
    /// Columns up to the last one that has a name.
    pub named: usize,
}

pub(super) enum Fault {
    OpenQuote,
    Length(usize),
}

/// A column's distinct words, each with its first row and the number of cells that point to it.
pub(super) type Words<'a> = IndexMap<Cow<'a, [u8]>, (usize, usize), foldhash::fast::RandomState>;

pub(super) struct Chunk<'a> {
    /// Column after column, each `capacity` long.
    cells: Vec<f64>,
    capacity: usize,
    pub rows: usize,
    pub words: Vec<Words<'a>>,
    /// Rows whose cells are all empty.
    pub blanks: Vec<usize>,
    /// `(row, line)`, both from 0, wherever a row is not on the line after the row before.
    pub jumps: Vec<(usize, usize)>,
    pub lines: usize,
}

impl<'a> Chunk<'a> {
    /// Parses whole records. A fault comes with its line, from 0.
    pub fn parse(text: &'a [u8], format: &Format) -> Result<Self, (usize, Fault)> {
        let width = format.verbatim.len();
        // One more than fits, for a row that turns out not to be one. An odd distance spreads columns over the cache.
        let capacity = (count_lines(text).min(text.len() / format.named.max(1)) + 2) | 1;
        let words = std::iter::repeat_with(Words::default).take(width).collect();
        let mut chunk = Self {
            cells: vec![0.0; capacity * width],
            capacity,
            rows: 0,
            words,
            blanks: Vec::new(),
            jumps: Vec::new(),
            lines: 0,
        };
        let (mut at, mut expected_line) = (0, usize::MAX);
        while at < text.len() {
            let (line, rows) = (chunk.lines, chunk.rows);
            at = chunk.record(text, at, format).map_err(|fault| (line, fault))?;
            if chunk.rows > rows {
                chunk.jumps.extend((line != expected_line).then_some((rows, line)));
                expected_line = line + 1;
            }
        }
        Ok(chunk)
    }

    pub fn column(&self, column: usize) -> &[f64] {
        &self.cells[column * self.capacity..][..self.rows]
    }

    /// Reads the record at `start`, and returns where the next one starts.
    #[inline(always)]
    fn record(&mut self, text: &'a [u8], start: usize, format: &Format) -> Result<usize, Fault> {
        let (width, delimiter) = (format.verbatim.len(), format.delimiter);
        let mark = format.decimal.map(Decimal::byte).filter(|&mark| mark != delimiter);
        let ends_field = |at: usize| text.get(at).is_none_or(|&byte| byte == delimiter || is_line_end(byte));
        let (mut at, mut column, mut reach) = (start, 0, 0);
        let end = loop {
            let is_numeric = format.verbatim.get(column) == Some(&false);
            let end = match parse_plain(text, at, mark).filter(|&(_, end)| is_numeric && ends_field(end)) {
                Some((value, end)) => {
                    self.cells[column * self.capacity + self.rows] = value;
                    // `1.0` may be a label, which keeps its spelling.
                    if text[end - 1] == b'0' && value.abs() < 10.0 && end - at > 2 && value == f64::from(value as i32) {
                        self.words[column].entry(text[at..end].into()).or_insert((self.rows, 0));
                    }
                    reach = column + 1;
                    end
                }
                None => {
                    let (cell, end) = field(text, at, delimiter).map_err(|_| Fault::OpenQuote)?;
                    if cell.len() < end - at {
                        self.lines += count_lines(&text[at..end]);
                    }
                    reach = if cell.is_empty() { reach } else { column + 1 };
                    if column < width {
                        self.unusual(column, cell, format.decimal.filter(|_| is_numeric));
                    }
                    end
                }
            };
            column += 1;
            if text.get(end) != Some(&delimiter) {
                break end;
            }
            at = end + 1;
        };
        self.lines += 1;
        if reach > width || (reach > 0 && column < format.named) {
            return Err(Fault::Length(column));
        }
        if column < format.named {
            // An empty line is not a row, so its cells are taken back.
            self.words[..column].iter_mut().filter_map(|words| words.get_mut(&b""[..])).for_each(|word| word.1 -= 1);
            return Ok(next_line(text, end));
        }
        (column..width).for_each(|column| self.unusual(column, Cow::Borrowed(b""), None));
        self.blanks.extend((reach == 0).then_some(self.rows));
        self.rows += 1;
        Ok(next_line(text, end))
    }

    /// Stores a cell that is not a plain number: a word, or a number with quotes, spaces or separators.
    #[inline(always)]
    fn unusual(&mut self, column: usize, cell: Cow<'a, [u8]>, decimal: Option<Decimal>) {
        let slot = &mut self.cells[column * self.capacity + self.rows];
        if let (Some(decimal), Some(b'0'..=b'9' | b'-' | b'+' | b'.' | b',')) = (decimal, cell.first()) {
            let plain = parse_plain(&cell, 0, Some(decimal.byte())).filter(|&(_, end)| end == cell.len());
            let other =
                || str::from_utf8(&cell).ok().filter(|text| !is_code(text)).and_then(|text| decimal.parse(text));
            // Small whole numbers stay words for now, since they may be labels, which keep their spelling.
            if let Some(value) =
                plain.map(|(value, _)| value).or_else(other).filter(|value| value.abs() >= 10.0 || value.fract() != 0.0)
            {
                *slot = value;
                return;
            }
        }
        let entry = self.words[column].entry(cell);
        *slot = word_cell(entry.index());
        entry.or_insert((self.rows, 0)).1 += 1;
    }
}
