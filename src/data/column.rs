//! A column as it was read, before anything is decided about it.
//!
//! Every cell is one `f64`: a number, or a NaN whose low bits point to a word. A column of numbers is then ready for
//! the kernel as it is, and a stray word is still there to be named in an error.

use std::fmt::{Display, Write};
use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;

use super::number::{is_ambiguous, is_code, looks_numeric};
use super::rules::Rules;
use super::{Decimal, Table};
use crate::kernel::Picks;
use crate::message::text::shortened;
use crate::message::{Error, Result};

#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub name: String,
    pub cells: Arc<Vec<f64>>,
    pub(super) words: Vec<Word>,
}

#[derive(Clone, Debug)]
pub(super) struct Word {
    pub text: String,
    pub first_row: usize,
    /// How many cells point to it. With none, it only records how a number was spelled.
    pub count: usize,
}

#[inline(always)]
pub(super) fn word_cell(word: usize) -> f64 {
    f64::from_bits(f64::NAN.to_bits() | word as u64)
}

#[inline(always)]
pub(super) fn word_of(cell: f64) -> Option<usize> {
    cell.is_nan().then_some(cell.to_bits() as u32 as usize)
}

/// A column read as numbers. Missing cells are NaN.
#[derive(Clone, Debug)]
pub(crate) struct Numbers {
    pub values: Arc<Vec<f64>>,
    pub has_missing: bool,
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

impl Labels {
    pub fn pick(&self, rows: &Picks) -> Self {
        Self { codes: rows.of(&self.codes).into_owned(), spellings: self.spellings.clone(), ..*self }
    }

    pub fn get(&self, row: usize) -> Option<&Spelling> {
        self.spellings[self.codes[row] as usize].as_ref()
    }
}

impl Column {
    /// A column of cells that are numbers, or else words.
    pub(super) fn new(name: String, cells: impl Iterator<Item = Result<f64, impl Display>>) -> Self {
        let (mut words, mut text) =
            (IndexMap::<String, (usize, usize), foldhash::fast::RandomState>::default(), String::new());
        let mut store = |row: usize, word: &dyn Display| {
            text.clear();
            write!(text, "{word}").expect("a label can be written to a string");
            let place = words
                .get_index_of(text.trim())
                .unwrap_or_else(|| words.insert_full(text.trim().to_owned(), (row, 0)).0);
            words[place].1 += 1;
            word_cell(place)
        };
        let cells =
            Arc::new(cells.enumerate().map(|(row, cell)| cell.unwrap_or_else(|word| store(row, &word))).collect());
        Self {
            name,
            cells,
            words: words.into_iter().map(|(text, (first_row, count))| Word { text, first_row, count }).collect(),
        }
    }

    pub(super) fn words_in_use(&self) -> impl Iterator<Item = &Word> + Clone {
        self.words.iter().filter(|word| word.count > 0)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.words.iter().filter(|word| word.text.is_empty()).map(|word| word.count).sum::<usize>() == self.cells.len()
    }

    /// Cuts off the empty cells outside `kept`, and puts `added` empty cells in front.
    pub(super) fn reframe(&mut self, kept: Range<usize>, added: usize) {
        let empty = self.words.iter().position(|word| word.text.is_empty()).unwrap_or_else(|| {
            self.words.push(Word { text: String::new(), first_row: 0, count: 0 });
            self.words.len() - 1
        });
        self.words[empty].count = self.words[empty].count + added + kept.len() - self.cells.len();
        self.words.iter_mut().for_each(|word| word.first_row = (word.first_row + added).saturating_sub(kept.start));
        let cells = Arc::make_mut(&mut self.cells);
        cells.truncate(kept.end);
        cells.splice(..kept.start, std::iter::repeat_n(word_cell(empty), added));
    }

    pub fn numbers(&self, table: &Table, rules: &Rules) -> Result<Numbers> {
        let (decimal, markers) = (table.decimal(rules), rules.numeric_markers(&self.name));
        let is_missing = |word: &Word| word.count == 0 || rules.is_missing(&self.name, &word.text);
        if markers.is_empty() && self.words.iter().all(is_missing) {
            return Ok(Numbers { values: self.cells.clone(), has_missing: self.words_in_use().next().is_some() });
        }
        let value = |word: &Word| match decimal.unwrap_or(Decimal::Point).parse(&word.text) {
            _ if is_missing(word) => Ok(f64::NAN),
            Some(number) if decimal.is_some() || !is_ambiguous(&word.text) => Ok(number),
            _ => Err(self.stray(table, word, decimal)),
        };
        let values = self.words.iter().map(value).collect::<Result<Vec<f64>>>()?;

        let numbers = self.cells.iter().map(|&cell| word_of(cell).map_or(cell, |word| values[word]));
        let values: Vec<f64> =
            numbers.map(|number| if markers.contains(&number) { f64::NAN } else { number }).collect();
        Ok(Numbers { has_missing: values.iter().any(|value| value.is_nan()), values: Arc::new(values) })
    }

    fn stray(&self, table: &Table, word: &Word, decimal: Option<Decimal>) -> Error {
        let (place, name, text) = (table.place(word.first_row), &self.name, shortened(&word.text, 60));
        if decimal.is_none() && is_ambiguous(&word.text) {
            let message = format!(
                "{place}: in column `{name}`, \"{text}\" is one number with a decimal comma and another with a decimal point"
            );
            return Error::data(message, "pass --decimal , or --decimal .");
        }
        let help = match Decimal::shown_by(&word.text) {
            Some(_) => {
                "use one decimal mark throughout, or name it with --decimal; for a list of codes, pass --categorical"
                    .to_owned()
            }
            None if looks_numeric(&word.text) => {
                "save the column as plain numbers such as -1.5, without currency or percent signs, or pass --categorical or --ignore"
                    .to_owned()
            }
            None => format!(
                "correct the cell, or fit with --na '{text}' to treat it as missing, or with --categorical '{name}'"
            ),
        };
        Error::data(format!("{place}: column `{name}` holds numbers, but this cell is \"{text}\""), help)
    }

    pub fn labels(&self, table: &Table, rules: &Rules) -> Labels {
        let (decimal, markers) = (table.decimal(rules).unwrap_or(Decimal::Point), rules.numeric_markers(&self.name));
        let spell = |text: String, first_row: usize, number: Option<f64>| {
            let is_missing =
                rules.is_missing(&self.name, &text) || number.is_some_and(|number| markers.contains(&number));
            (!is_missing).then_some(Spelling { text, number, first_row })
        };
        // Adding zero makes -0 the same label as 0.
        let number =
            |word: &Word| decimal.parse(&word.text).filter(|_| !is_code(&word.text)).map(|number| number + 0.0);
        let mut spellings: Vec<_> =
            self.words.iter().map(|word| spell(word.text.clone(), word.first_row, number(word))).collect();
        let mut has_missing =
            self.words.iter().zip(&spellings).any(|(word, spelling)| word.count > 0 && spelling.is_none());
        let as_typed: foldhash::HashMap<usize, &Word> =
            self.words.iter().filter(|word| word.count == 0).map(|word| (word.first_row, word)).collect();

        let (mut small, mut others) = ([u32::MAX; 256], foldhash::HashMap::default());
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
                let typed = as_typed
                    .get(&row)
                    .filter(|word| number(word) == Some(cell) && (decimal == Decimal::Point || cell.fract() == 0.0));
                let spelling = spell(
                    typed.map_or_else(|| (cell + 0.0).to_string(), |word| word.text.clone()),
                    row,
                    Some(cell + 0.0),
                );
                (*code, has_missing) = (spellings.len() as u32, has_missing || spelling.is_none());
                spellings.push(spelling);
            }
            *code
        };
        let codes = self.cells.iter().enumerate().map(code).collect();
        Labels { codes, spellings, has_missing }
    }
}
