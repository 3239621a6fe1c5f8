//! A column read as numbers, and the errors for cells that are not.

use std::sync::Arc;

use super::column::{Column, Word, word_of};
use super::decimal::{Example, MarkRule, as_thousands};
use super::number::{is_open, looks_numeric};
use super::rules::Rules;
use super::{Decimal, Table};
use crate::kernel::Cells;
use crate::message::text::shortened;
use crate::message::{Error, Place, Result, Sentence, Setting, sentence};

/// A longer cell is not offered as a marker: it would bury the message, and shells limit an argument's length.
const LONGEST_MARKER: usize = 2000;

/// Missing cells are NaN.
#[derive(Clone, Debug)]
pub(crate) struct Numbers {
    pub values: Arc<Cells>,
    pub has_missing: bool,
    /// If missing cells have been filled in, which they were.
    pub imputed: Option<Vec<bool>>,
}

impl Numbers {
    pub fn new(values: Arc<Cells>, has_missing: bool) -> Self {
        Self { values, has_missing, imputed: None }
    }

    /// Whether a cell is missing, or was before it was filled in.
    pub fn was_missing(&self, row: usize) -> bool {
        self.imputed.as_ref().map_or_else(|| self.values[row].is_nan(), |imputed| imputed[row])
    }
}

/// Which settings could still change how a column is read, and so may be offered in an error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Remedies {
    /// A model has fixed them all.
    None,
    /// The column must hold numbers, as weights must.
    Markers,
    MarkersOrCategory,
}

impl Column {
    pub fn numbers(&self, table: &Table, rules: &Rules, remedies: Remedies) -> Result<Numbers> {
        let rule = table.mark_rule(rules);
        let reading = Reading { column: self, table, rules, remedies };
        let are_thousands = reading.check_stored_cells(rule)?;
        let markers = rules.numeric_markers(&self.name);
        let is_missing = |word: &Word| word.count == 0 || self.is_missing_number(&word.text, rules);
        if markers.is_empty() && !are_thousands && self.words.iter().all(is_missing) {
            return Ok(Numbers::new(self.cells.clone(), self.words_in_use().next().is_some()));
        }
        let word_value = |word: &Word| if is_missing(word) { Ok(f64::NAN) } else { reading.word(word, rule) };
        let word_values = self.words.iter().map(word_value).collect::<Result<Vec<f64>>>()?;
        let value = |&cell: &f64| {
            let number = match word_of(cell) {
                Some(word) => word_values[word],
                None if are_thousands => as_thousands(cell),
                None => cell,
            };
            if markers.contains(&number) { f64::NAN } else { number }
        };
        let values: Cells = self.cells.iter().map(value).collect();
        let has_missing = values.iter().any(|value| value.is_nan());
        Ok(Numbers::new(Arc::new(values), has_missing))
    }

    /// The error for a word among a target's numbers.
    pub(crate) fn stray_class(&self, table: &Table, rules: &Rules, word: &Word) -> Error {
        Reading { column: self, table, rules, remedies: Remedies::MarkersOrCategory }
            .stray(table.place(word.first_row), &word.text)
    }
}

struct Reading<'a> {
    column: &'a Column,
    table: &'a Table,
    rules: &'a Rules,
    remedies: Remedies,
}

impl Reading<'_> {
    /// Checks the cells that the parser stored under its guess, and says whether their fractions are thousands.
    fn check_stored_cells(&self, rule: MarkRule) -> Result<bool> {
        let marks = &self.column.marks;
        match rule {
            MarkRule::Fixed(mark) => match marks.showing(mark.other()) {
                Some(Example { row, text }) => Err(self.other_mark(self.table.place_in_file(*row), text, mark)),
                None => Ok(marks.are_thousands_under(mark)),
            },
            MarkRule::PerCell { trusted } => {
                let open = if trusted == Some(marks.guess) { None } else { marks.open.as_ref() };
                open.or(marks.thousands.as_ref()).map_or(Ok(false), |Example { row, text }| {
                    Err(self.open_mark(self.table.place_in_file(*row), text))
                })
            }
        }
    }

    fn word(&self, word: &Word, rule: MarkRule) -> Result<f64> {
        let place = || self.table.place(word.first_row);
        let text = word.text.as_str();
        let mark = match rule {
            MarkRule::Fixed(mark) => mark,
            MarkRule::PerCell { trusted } if is_open(text) => {
                let written = if text.contains('.') { Decimal::Point } else { Decimal::Comma };
                let is_unquoted = written == Decimal::Point && self.column.marks.unquoted.is_some();
                if trusted != Some(written) && !is_unquoted {
                    return Err(self.open_mark(place(), text));
                }
                written
            }
            MarkRule::PerCell { .. } => self.column.marks.shown_by(text).unwrap_or(Decimal::Point),
        };
        mark.parse(text).ok_or_else(|| match self.column.marks.shown_by(text) {
            Some(_) => self.other_mark(place(), text, mark),
            None => self.stray(place(), text),
        })
    }

    fn open_mark(&self, place: Place, text: &str) -> Error {
        let name = &self.column.name;
        let message = format!(
            "in column `{name}`, \"{text}\" is one number with a decimal comma and another with a decimal point"
        );
        let help = sentence!["say which it has, with ", Setting::DecimalComma, " or ", Setting::DecimalPoint];
        self.error(place, text, message, help)
    }

    fn other_mark(&self, place: Place, text: &str, expected: Decimal) -> Error {
        let name = &self.column.name;
        let shown = shortened(text, 60);
        let (mark, other) = match expected {
            Decimal::Point => ("point", Setting::DecimalComma),
            Decimal::Comma => ("comma", Setting::DecimalPoint),
        };
        let message = format!("column `{name}` holds numbers with a decimal {mark}, but this cell is \"{shown}\"");
        // Where the file has both marks, naming the other would only move the error.
        let has_both = self.table.columns().iter().any(|column| column.shows(expected, self.rules));
        let help = if has_both {
            self.with_remedies("use one decimal mark throughout", text)
        } else {
            sentence!["name this file's mark with ", other]
        };
        self.error(place, text, message, help)
    }

    fn stray(&self, place: Place, text: &str) -> Error {
        let message =
            format!("column `{}` holds numbers, but this cell is \"{}\"", self.column.name, shortened(text, 60));
        let correction = if looks_numeric(text) {
            "save the column as plain numbers such as -1.5, without currency or percent signs"
        } else {
            "correct the cell"
        };
        self.error(place, text, message, self.with_remedies(correction, text))
    }

    fn with_remedies(&self, correction: &str, text: &str) -> Sentence {
        let mut help = Sentence::from(correction);
        if self.remedies == Remedies::None {
            return sentence![help, ", or leave the cell empty"];
        }
        if text.len() <= LONGEST_MARKER {
            help = sentence![help, ", or use ", Setting::Na(text.to_owned()), " to treat the cell as missing"];
        }
        if self.remedies == Remedies::MarkersOrCategory {
            let categorical = Setting::Categorical(Some(self.column.name.clone()));
            help = sentence![help, ", or use ", categorical, " if the column holds labels"];
        }
        help
    }

    fn error(&self, place: Place, text: &str, message: String, help: Sentence) -> Error {
        Error::data(message, help).at(place).in_column(&self.column.name).with_value(text)
    }
}
