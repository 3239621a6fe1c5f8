//! One piece of a delimited file, parsed on one thread.

use std::borrow::Cow;
use std::ops::Range;

use indexmap::IndexMap;

use super::records::{Dialect, count_lines, field, is_line_end, next_line, short_field, swallows_rows};
use crate::table::{Decimal, Example, Form, Marks, can_be_undone, has_several_points, parse_plain, word_cell, word_of};

/// What is known of the file before a piece is parsed.
pub(super) struct Grammar {
    pub dialect: Dialect,
    pub columns: Vec<ColumnGrammar>,
    /// Whether the user named the decimal mark, so that it is no guess.
    pub is_mark_given: bool,
    /// Whether cells that hold a mark are kept as words, for the sake of labels such as `0.50`.
    pub keeps_spellings: bool,
    /// Columns up to the last one that has a name.
    pub named: usize,
    /// The header's cells. Those that have no name may be more than the columns that are kept.
    pub cells: usize,
}

#[derive(Clone, Copy)]
pub(super) struct ColumnGrammar {
    /// The decimal mark that numbers are parsed with.
    pub guess: Decimal,
    /// Whether an earlier cell has shown that mark.
    pub is_confirmed: bool,
    /// Whether numbers too are kept as words.
    pub is_verbatim: bool,
}

pub(super) enum Fault {
    OpenQuote,
    SwallowedRows,
    Length(usize),
}

/// In a column's `seen`, the bit of the first [`Form`]. The whole numbers from -9 to 9 have a bit each, modulo 32.
const SEEN_FORM: u32 = 12;
/// Never set, since each such cell becomes a word.
const OPEN_AND_WHOLE: u32 = 1 << 20;

/// Adding this and taking it away rounds to a whole number, in fewer instructions than a cast.
const ROUNDER: f64 = (3_u64 << 51) as f64;

/// A column's distinct words, each with its first row and the number of cells that point to it.
pub(super) type Words<'a> = IndexMap<Cow<'a, [u8]>, (usize, usize), foldhash::fast::RandomState>;

/// The words of short fields that were seen lately, found by their bytes as one number.
///
/// A direct-mapped cache of `(bytes, column, word)`.
struct Recent(Vec<(u128, u32, u32)>);

impl Recent {
    fn new(text: &[u8]) -> Self {
        Self(vec![(0, u32::MAX, 0); (text.len() / 64).next_power_of_two().min(1 << 13)])
    }

    #[inline(always)]
    fn slot(&self, bytes: u128, column: usize) -> usize {
        let mixed = (bytes as u64 ^ ((bytes >> 64) as u64).rotate_left(29) ^ (column as u64) << 52)
            .wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed >> 51) as usize & (self.0.len() - 1)
    }

    #[inline(always)]
    fn get(&self, bytes: u128, column: usize) -> Option<usize> {
        let (known, of_column, word) = self.0[self.slot(bytes, column)];
        (known == bytes && of_column as usize == column).then_some(word as usize)
    }

    fn set(&mut self, bytes: u128, column: usize, word: usize) {
        let slot = self.slot(bytes, column);
        self.0[slot] = (bytes, column as u32, word as u32);
    }
}

pub(super) struct Chunk<'a> {
    /// Column after column, each `capacity` long.
    cells: Vec<f64>,
    capacity: usize,
    pub rows: usize,
    pub words: Vec<Words<'a>>,
    pub marks: Vec<Marks>,
    /// For each column, a bit for each kind of plain number that needs no more looking at.
    seen: Vec<u32>,
    /// For each column that is not verbatim, the mark of its plain numbers.
    plain_marks: Vec<Option<u8>>,
    recent: Recent,
    /// Rows whose cells are all empty.
    pub blanks: Vec<usize>,
    /// `(row, line)`, both from 0, wherever a row is not on the line after the row before.
    pub jumps: Vec<(usize, usize)>,
    pub lines: usize,
}

impl<'a> Chunk<'a> {
    /// Parses whole records. A fault comes with its line, from 0.
    pub fn parse(text: &'a [u8], grammar: &Grammar) -> Result<Self, (usize, Fault)> {
        let width = grammar.columns.len();
        // One more than fits, for a row that turns out not to be one. An odd distance spreads columns over the cache.
        let capacity = (count_lines(text).min(text.len() / grammar.named.max(1)) + 2) | 1;
        let words = std::iter::repeat_with(Words::default).take(width).collect();
        let mut chunk = Self {
            cells: vec![0.0; capacity * width],
            capacity,
            rows: 0,
            words,
            marks: grammar.columns.iter().map(|column| Marks::new(column.guess)).collect(),
            seen: vec![1 << (SEEN_FORM + Form::Unmarked as u32); width],
            plain_marks: grammar.columns.iter().map(|column| grammar.plain_mark(column)).collect(),
            recent: Recent::new(text),
            blanks: Vec::new(),
            jumps: Vec::new(),
            lines: 0,
        };
        let mut position = 0;
        let mut expected_line = usize::MAX;
        while position < text.len() {
            let line = chunk.lines;
            let rows = chunk.rows;
            let next = if grammar.dialect.is_aligned {
                chunk.record::<true>(text, position, grammar)
            } else {
                chunk.record::<false>(text, position, grammar)
            };
            position = next.map_err(|fault| (line, fault))?;
            if chunk.rows > rows {
                if line != expected_line {
                    chunk.jumps.push((rows, line));
                }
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
    fn record<const IS_ALIGNED: bool>(
        &mut self,
        text: &'a [u8],
        start: usize,
        grammar: &Grammar,
    ) -> Result<usize, Fault> {
        let width = grammar.columns.len();
        let dialect = Dialect { is_aligned: IS_ALIGNED, ..grammar.dialect };
        let delimiter = dialect.delimiter;
        let ends_field =
            |position: usize| text.get(position).is_none_or(|&byte| byte == delimiter || is_line_end(byte));
        let mut position = dialect.skip_padding(text, start);
        let mut column = 0;
        // The number of cells up to the last filled one.
        let mut reach = 0;
        let end = loop {
            let mark = self.plain_marks.get(column).copied().flatten();
            let plain = mark.and_then(|mark| parse_plain(text, position, mark));
            let end = match plain.filter(|&(_, end, _)| ends_field(end)) {
                Some((value, end, form)) => {
                    self.cells[column * self.capacity + self.rows] = value;
                    let is_whole = (value + ROUNDER) - ROUNDER == value;
                    let mut kind = 1 << (SEEN_FORM + form as u32);
                    if is_whole & (form != Form::Unmarked) {
                        kind |= whole_kind(value as i32, form, column, grammar);
                    }
                    if kind & !self.seen[column] != 0 {
                        self.first_of_its_kind(column, &text[position..end], form, kind, grammar);
                    }
                    reach = column + 1;
                    end
                }
                None => {
                    let (end, is_filled) = self.other_field(text, start..position, column, grammar)?;
                    reach = if is_filled { column + 1 } else { reach };
                    end
                }
            };
            column += 1;
            match dialect.next_field(text, end) {
                Ok(next) => position = next,
                Err(line_end) => break line_end,
            }
        };
        self.lines += 1;
        if reach > grammar.cells || (reach > 0 && column < grammar.named) {
            return Err(Fault::Length(column));
        }
        if column < grammar.named {
            // An empty line is not a row, so its cells are taken back.
            self.words[..column].iter_mut().filter_map(|words| words.get_mut(&b""[..])).for_each(|word| word.1 -= 1);
            return Ok(next_line(text, end));
        }
        (column..width).for_each(|column| self.store_word(column, Cow::Borrowed(b"")));
        if reach == 0 {
            self.blanks.push(self.rows);
        }
        self.rows += 1;
        Ok(next_line(text, end))
    }

    /// Records what a plain number, which has just been stored, shows of its column.
    #[cold]
    fn first_of_its_kind(&mut self, column: usize, cell: &'a [u8], form: Form, kind: u32, grammar: &Grammar) {
        self.seen[column] |= kind & !OPEN_AND_WHOLE;
        self.note_form(column, cell, form, grammar.has_unquoted_points(), grammar);
        if kind & OPEN_AND_WHOLE != 0 {
            self.store_word(column, cell.into());
        } else if kind != 1 << (SEEN_FORM + form as u32) {
            self.words[column].entry(cell.into()).or_insert((self.rows, 0));
        }
    }

    /// Keeps the first cell of each form. `has_point` says that this one's mark cannot be the comma.
    #[inline(always)]
    fn note_form(&mut self, column: usize, cell: &[u8], form: Form, has_point: bool, grammar: &Grammar) {
        let marks = &mut self.marks[column];
        let first = match form {
            Form::Shown => &mut marks.shown,
            Form::Open | Form::Thousands if has_point => &mut marks.unquoted,
            Form::Open if !grammar.is_mark_given => &mut marks.open,
            Form::Thousands if !grammar.is_mark_given && grammar.columns[column].is_confirmed => &mut marks.thousands,
            _ => return,
        };
        first.get_or_insert_with(|| Example { row: self.rows, text: String::from_utf8_lossy(cell).into_owned() });
    }

    /// Reads the field after `before`, which is not a plain number, and returns where it ends and whether it is filled.
    #[inline(always)]
    fn other_field(
        &mut self,
        text: &'a [u8],
        before: Range<usize>,
        column: usize,
        grammar: &Grammar,
    ) -> Result<(usize, bool), Fault> {
        let position = before.end;
        let dialect = grammar.dialect;
        let short = short_field(text, position, dialect.delimiter);
        let slot = column * self.capacity + self.rows;
        if let Some((bytes, end)) = short
            && let Some(word) = self.recent.get(bytes, column)
        {
            self.cells[slot] = word_cell(word);
            self.words[column][word].1 += 1;
            return Ok((end, true));
        }
        let (cell, end) = field(text, position, dialect).map_err(|_| Fault::OpenQuote)?;
        let mut is_quoted = false;
        if cell.len() < end - position {
            is_quoted = text[position..end].trim_ascii_start().starts_with(b"\"");
            let line_ends = dialect.count_lines(&text[position..end]);
            if line_ends > 0 && swallows_rows(text, before.start, end, dialect, grammar.named..=grammar.cells) {
                return Err(Fault::SwallowedRows);
            }
            self.lines += line_ends;
        }
        let is_filled = !cell.is_empty();
        if column < grammar.columns.len() {
            self.store_other(column, cell, is_quoted, grammar);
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
    fn store_other(&mut self, column: usize, cell: Cow<'a, [u8]>, is_quoted: bool, grammar: &Grammar) {
        let ColumnGrammar { guess, is_confirmed, is_verbatim } = grammar.columns[column];
        let has_point = grammar.has_unquoted_points() && !is_quoted;
        if has_point && has_several_points(&cell) {
            self.note_form(column, &cell, Form::Thousands, has_point, grammar);
        } else if let Some((value, form)) = guess.read(&cell) {
            self.note_form(column, &cell, form, has_point, grammar);
            // Small whole numbers stay words for now, since they may be labels, which keep their spelling.
            let may_be_label = grammar.keeps_spellings || (value.abs() < 10.0 && value.fract() == 0.0);
            let is_settled = grammar.is_mark_given || (is_confirmed && !has_point);
            if !is_verbatim && !may_be_label && (is_settled || can_be_undone(value, form)) {
                self.cells[column * self.capacity + self.rows] = value;
                return;
            }
        }
        self.store_word(column, cell);
    }

    #[inline(always)]
    fn store_word(&mut self, column: usize, cell: Cow<'a, [u8]>) {
        let entry = self.words[column].entry(cell);
        self.cells[column * self.capacity + self.rows] = word_cell(entry.index());
        entry.or_insert((self.rows, 0)).1 += 1;
    }
}

/// The bits of a whole number that is written with a mark.
#[inline(always)]
fn whole_kind(whole: i32, form: Form, column: usize, grammar: &Grammar) -> u32 {
    let is_settled = grammar.is_mark_given || grammar.has_unquoted_points() || grammar.columns[column].is_confirmed;
    if form == Form::Open && !is_settled {
        OPEN_AND_WHOLE
    } else {
        // `1.0` may be a label, which keeps its spelling.
        u32::from(whole.unsigned_abs() < 10) << (whole & 31)
    }
}

impl Grammar {
    /// A mark that never occurs leaves only whole numbers plain.
    fn plain_mark(&self, column: &ColumnGrammar) -> Option<u8> {
        let mark = column.guess.byte();
        let is_usable = mark != self.dialect.delimiter && !self.keeps_spellings;
        (!column.is_verbatim).then_some(if is_usable { mark } else { Dialect::NO_DELIMITER })
    }

    /// An unquoted cell of a comma-separated file has a decimal point.
    #[inline(always)]
    fn has_unquoted_points(&self) -> bool {
        self.dialect.delimiter == b',' && !self.is_mark_given
    }
}
