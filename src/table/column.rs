//! A column as it was read, before anything is decided about it.
//!
//! Every cell is one `f64`: a number, or a NaN whose low bits point to a word. A column of numbers is then ready for
//! the kernel as it is, and a stray word is still there to be named in an error.

use std::fmt::{Display, Write};
use std::sync::Arc;

use indexmap::IndexMap;

use super::decimal::{MarkRule, Marks, as_thousands};
use super::number::is_code;
use super::rules::Rules;
use super::{Decimal, Table};
use crate::domain::RowSelection;
use crate::kernel::Cells;

#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub name: String,
    pub cells: Arc<Cells>,
    pub words: Vec<Word>,
    pub marks: Marks,
    /// Whether its words are labels that a program passed in memory, among which `NA` is a label like any other.
    pub is_literal: bool,
    /// Whether a program declared it a category, whatever its labels look like.
    pub is_category: bool,
    /// If the file's cells were not read, why. Empty ones stand in for them.
    pub unread: Option<Unread>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(not(feature = "parquet"), expect(dead_code, reason = "only Parquet has such columns"))]
pub(crate) enum Unread {
    /// The reader was made for a job that does not use the column.
    Skipped,
    /// It holds lists, maps, structs or other values that make no cell.
    Nested,
}

#[derive(Clone, Debug)]
pub(crate) struct Word {
    pub text: String,
    pub first_row: usize,
    /// How many cells point to it. With none, it only records how a number was spelled.
    pub count: usize,
}

/// A column's distinct words while it is being made, each with its first row and its count.
#[derive(Default)]
pub(crate) struct Vocabulary(pub IndexMap<String, (usize, usize), foldhash::fast::RandomState>);

impl Vocabulary {
    /// Counts `count` more cells of a word, the first of them in `row`, and returns the cell that points to it.
    pub fn add(&mut self, text: &str, row: usize, count: usize) -> f64 {
        let index = self.index_of(text, row);
        self.count(index, count)
    }

    fn index_of(&mut self, text: &str, row: usize) -> usize {
        let text = text.trim();
        self.0.get_index_of(text).unwrap_or_else(|| self.0.insert_full(text.to_owned(), (row, 0)).0)
    }

    #[inline]
    fn count(&mut self, index: usize, count: usize) -> f64 {
        self.0[index].1 += count;
        word_cell(index)
    }

    pub fn into_words(self) -> Vec<Word> {
        self.0.into_iter().map(|(text, (first_row, count))| Word { text, first_row, count }).collect()
    }
}

#[inline(always)]
pub(crate) fn word_cell(word: usize) -> f64 {
    f64::from_bits(f64::NAN.to_bits() | word as u64)
}

#[inline(always)]
pub(crate) fn word_of(cell: f64) -> Option<usize> {
    cell.is_nan().then_some(cell.to_bits() as u32 as usize)
}

/// Up to 15 bytes of text, after a leading 1, as one number. Writing more is an error.
struct Packed(u128);

impl Write for Packed {
    #[inline]
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        if 8 * text.len() > self.0.leading_zeros() as usize {
            return Err(std::fmt::Error);
        }
        self.0 = text.bytes().fold(self.0, |packed, byte| packed << 8 | u128::from(byte));
        Ok(())
    }
}

/// A column read as labels: each row points to a spelling, or to `None` for a missing cell.
#[derive(Clone, Debug)]
pub(crate) struct Labels {
    pub codes: Vec<u32>,
    pub spellings: Vec<Option<Spelling>>,
    pub has_missing: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Spelling {
    pub text: String,
    pub number: Option<f64>,
    pub first_row: usize,
}

impl Spelling {
    /// What is equal for two spellings of one value, such as `1` and `1.0`.
    pub fn key(&self) -> Result<u64, &str> {
        self.number.map(f64::to_bits).ok_or(&self.text)
    }
}

impl Labels {
    pub fn pick(&self, rows: &RowSelection) -> Self {
        Self { codes: rows.of(&self.codes).into_owned(), spellings: self.spellings.clone(), ..*self }
    }

    pub fn get(&self, row: usize) -> Option<&Spelling> {
        self.spellings[self.codes[row] as usize].as_ref()
    }
}

impl Column {
    /// A column of cells that are numbers, or else words.
    pub(crate) fn new(name: String, cells: impl Iterator<Item = Result<f64, impl Display>>) -> Self {
        let mut vocabulary = Vocabulary::default();
        let mut text = String::new();
        // Most labels are short, and are found again without being written to memory.
        let mut short = foldhash::HashMap::default();
        let mut store = |row: usize, word: &dyn Display| {
            let mut packed = Packed(1);
            let mut find = || {
                text.clear();
                write!(text, "{word}").expect("a label can be written to a string");
                vocabulary.index_of(&text, row)
            };
            let index =
                if write!(packed, "{word}").is_ok() { *short.entry(packed.0).or_insert_with(find) } else { find() };
            vocabulary.count(index, 1)
        };
        let cells = cells.enumerate().map(|(row, cell)| cell.unwrap_or_else(|word| store(row, &word))).collect();
        Self::of_cells(name, cells, vocabulary)
    }

    /// A column of numbers, and of cells that point to these words.
    pub(crate) fn of_cells(name: String, cells: Cells, words: Vocabulary) -> Self {
        Self { words: words.into_words(), ..Self::of_numbers(name, Arc::new(cells)) }
    }

    /// A column of finite numbers.
    pub(crate) fn of_numbers(name: String, cells: Arc<Cells>) -> Self {
        Self {
            name,
            cells,
            words: Vec::new(),
            marks: Marks::new(Decimal::Point),
            is_literal: false,
            is_category: false,
            unread: None,
        }
    }

    pub(super) fn is_missing(&self, text: &str, rules: &Rules) -> bool {
        if self.is_literal { rules.is_declared_missing(&self.name, text) } else { rules.is_missing(&self.name, text) }
    }

    pub(super) fn is_missing_number(&self, text: &str, rules: &Rules) -> bool {
        if self.is_literal { self.is_missing(text, rules) } else { rules.is_missing_number(&self.name, text) }
    }

    /// The words that would not be missing among numbers.
    pub(super) fn filled_words(&self, rules: &Rules) -> impl Iterator<Item = &Word> {
        self.words_in_use().filter(|word| !self.is_missing_number(&word.text, rules))
    }

    pub(super) fn words_in_use(&self) -> impl Iterator<Item = &Word> + Clone {
        self.words.iter().filter(|word| word.count > 0)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.words.iter().filter(|word| word.text.is_empty()).map(|word| word.count).sum::<usize>() == self.cells.len()
    }

    /// Cuts off the empty cells after the first `kept`, and puts `added` empty cells in front.
    pub(crate) fn reframe(&mut self, kept: usize, added: usize) {
        let empty = self.words.iter().position(|word| word.text.is_empty()).unwrap_or_else(|| {
            self.words.push(Word { text: String::new(), first_row: 0, count: 0 });
            self.words.len() - 1
        });
        self.words[empty].count = self.words[empty].count + added + kept - self.cells.len();
        self.words.iter_mut().for_each(|word| word.first_row += added);
        self.marks.examples().into_iter().flatten().for_each(|example| example.row += added);
        let cells = std::iter::repeat_n(word_cell(empty), added).chain(self.cells[..kept].iter().copied());
        self.cells = Arc::new(cells.collect());
    }

    /// Its cells as labels. Every word and every distinct number is a spelling.
    pub fn labels(&self, table: &Table, rules: &Rules) -> Labels {
        let table_mark = match table.mark_rule(rules) {
            MarkRule::Fixed(mark) => mark,
            MarkRule::PerCell { .. } if self.marks.unquoted.is_some() => Decimal::Point,
            MarkRule::PerCell { .. } => rules.decimal.unwrap_or(self.marks.guess),
        };
        // Labels are never refused for their mark.
        let decimal = if self.marks.confirm_guess() { self.marks.guess } else { table_mark };
        let are_thousands = self.marks.are_thousands_under(decimal);
        let markers = rules.numeric_markers(&self.name);
        let spell = |text: String, first_row: usize, number: Option<f64>| {
            let is_missing = self.is_missing(&text, rules) || number.is_some_and(|number| markers.contains(&number));
            (!is_missing).then_some(Spelling { text, number, first_row })
        };
        // Adding zero makes -0 the same label as 0.
        let number =
            |word: &Word| if is_code(&word.text) { None } else { decimal.parse(&word.text).map(|number| number + 0.0) };
        let mut spellings: Vec<_> =
            self.words.iter().map(|word| spell(word.text.clone(), word.first_row, number(word))).collect();
        let mut has_missing =
            self.words.iter().zip(&spellings).any(|(word, spelling)| word.count > 0 && spelling.is_none());
        let as_typed: foldhash::HashMap<usize, &Word> =
            self.words.iter().filter(|word| word.count == 0).map(|word| (word.first_row, word)).collect();

        // Each distinct number gets a code when it is first met. Small whole numbers, the usual labels, need no hashing.
        let mut small = [u32::MAX; 256];
        let mut others = foldhash::HashMap::default();
        let code = |(row, &cell): (usize, &f64)| {
            if let Some(word) = word_of(cell) {
                return word as u32;
            }
            let code = if f64::from(cell as u8) == cell {
                &mut small[usize::from(cell as u8)]
            } else {
                others.entry(cell.to_bits()).or_insert(u32::MAX)
            };
            if *code == u32::MAX {
                let value = if are_thousands { as_thousands(cell) } else { cell + 0.0 };
                // A number with a decimal comma is named with a point, as in a clean file.
                let keeps_spelling = table_mark == Decimal::Point || cell.fract() == 0.0;
                let typed = as_typed.get(&row).filter(|word| keeps_spelling && number(word) == Some(value));
                let spelling =
                    spell(typed.map_or_else(|| value.to_string(), |word| word.text.clone()), row, Some(value));
                *code = spellings.len() as u32;
                has_missing |= spelling.is_none();
                spellings.push(spelling);
            }
            *code
        };
        let codes = self.cells.iter().enumerate().map(code).collect();
        Labels { codes, spellings, has_missing }
    }
}
