//! One piece of a delimited file, parsed on one thread.

use std::borrow::Cow;

use indexmap::IndexMap;

use super::Decimal;
use super::column::{word_cell, word_of};
use super::number::{is_code, parse_plain};
use super::records::{count_lines, field, is_line_end, next_line, short_field};

/// What is known of the file before a piece is parsed.
pub(super) struct Format {
    pub delimiter: u8,
    /// Until it is known, a cell that holds a mark is kept as a word.
    pub decimal: Option<Decimal>,
    /// For each column, whether numbers too are kept as words.
    pub verbatim: Vec<bool>,
    /// Columns up to the last one that has a name.
    pub named: usize,
    /// The header's cells. Those that have no name may be more than the columns that are kept.
    pub cells: usize,
}

pub(super) enum Fault {
    OpenQuote,
    Length(usize),
}

/// A column's distinct words, each with its first row and the number of cells that point to it.
pub(super) type Words<'a> = IndexMap<Cow<'a, [u8]>, (usize, usize), foldhash::fast::RandomState>;

/// The words of short fields that were seen lately, found by their bytes as one number.
struct Recent(Vec<(u128, u32, u32)>);

impl Recent {
    fn new(text: &[u8]) -> Self {
        Self(vec![(0, u32::MAX, 0); (text.len() / 64).next_power_of_two().min(1 << 13)])
    }

    #[inline(always)]
    fn place(&self, bytes: u128, column: usize) -> usize {
        let mixed = (bytes as u64 ^ ((bytes >> 64) as u64).rotate_left(29) ^ (column as u64) << 52)
            .wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed >> 51) as usize & (self.0.len() - 1)
    }

    #[inline(always)]
    fn get(&self, bytes: u128, column: usize) -> Option<usize> {
        let (known, of_column, word) = self.0[self.place(bytes, column)];
        (known == bytes && of_column as usize == column).then_some(word as usize)
    }

    fn set(&mut self, bytes: u128, column: usize, word: usize) {
        let place = self.place(bytes, column);
        self.0[place] = (bytes, column as u32, word as u32);
    }
}

pub(super) struct Chunk<'a> {
    /// Column after column, each `capacity` long.
    cells: Vec<f64>,
    capacity: usize,
    pub rows: usize,
    pub words: Vec<Words<'a>>,
    /// For each column, a bit for each small whole number whose spelling is among its words.
    spelled: Vec<u32>,
    recent: Recent,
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
            spelled: vec![0; width],
            recent: Recent::new(text),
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
                    let (whole, spelled) = (value as i32, &mut self.spelled[column]);
                    let bit = u32::from((value == f64::from(whole)) & (whole.unsigned_abs() < 10) & (end - at > 2))
                        << (whole & 31);
                    if bit & !*spelled != 0 {
                        *spelled |= bit;
                        self.words[column].entry(text[at..end].into()).or_insert((self.rows, 0));
                    }
                    reach = column + 1;
                    end
                }
                None => {
                    let (end, is_filled) = self.other(text, at, column, format)?;
                    reach = if is_filled { column + 1 } else { reach };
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
        if reach > format.cells || (reach > 0 && column < format.named) {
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

    /// Reads a field that is not a plain number, and returns where it ends and whether it is filled.
    #[inline(always)]
    fn other(&mut self, text: &'a [u8], at: usize, column: usize, format: &Format) -> Result<(usize, bool), Fault> {
        let (short, slot) = (short_field(text, at, format.delimiter), column * self.capacity + self.rows);
        if let Some((bytes, end)) = short
            && let Some(word) = self.recent.get(bytes, column)
        {
            self.cells[slot] = word_cell(word);
            self.words[column][word].1 += 1;
            return Ok((end, true));
        }
        let (cell, end) = field(text, at, format.delimiter).map_err(|_| Fault::OpenQuote)?;
        if cell.len() < end - at {
            self.lines += count_lines(&text[at..end]);
        }
        let is_filled = !cell.is_empty();
        if let Some(&verbatim) = format.verbatim.get(column) {
            self.unusual(column, cell, format.decimal.filter(|_| !verbatim));
            if let Some(((bytes, _), word)) =
                short.filter(|short| is_filled && short.1 == end).zip(word_of(self.cells[slot]))
            {
                self.recent.set(bytes, column, word);
            }
        }
        Ok((end, is_filled))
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
