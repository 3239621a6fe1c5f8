//! Which decimal mark a column is read with.
//!
//! That depends on the columns that are used, or on a model, and neither is known while a file is parsed. So the parser
//! guesses a mark, which affects only its speed: it stores a cell as a number only where a wrong guess can be seen, and
//! undone, or once its column has shown that mark. Every other cell stays a word.

use super::column::Column;
use super::number::{Form, is_open};
use super::rules::Rules;
use super::{Decimal, Table};

/// A cell, for a message.
#[derive(Clone, Debug)]
pub(crate) struct Example {
    /// Among the rows of the file, even in a table that was taken from them.
    pub row: usize,
    pub text: String,
}

/// What the parser saw of decimal marks in one column: the first cell of each form.
#[derive(Clone, Debug)]
pub(crate) struct Marks {
    pub guess: Decimal,
    /// A number only under the guess, such as `0.5`.
    pub shown: Option<Example>,
    /// Written with the guess, but a thousand times as large under the other mark, such as `1.250`.
    pub open: Option<Example>,
    /// The same, or `1.234.567`, unquoted in a comma-separated file, where the mark is the point.
    pub unquoted: Option<Example>,
    /// Stored as thousands since the column had shown the guess, though it is open: `1,250`.
    pub thousands: Option<Example>,
}

impl Marks {
    pub fn new(guess: Decimal) -> Self {
        Self { guess, shown: None, open: None, unquoted: None, thousands: None }
    }

    pub fn examples(&mut self) -> [&mut Option<Example>; 4] {
        [&mut self.shown, &mut self.open, &mut self.unquoted, &mut self.thousands]
    }

    /// A cell that can only have been written with `mark`.
    pub fn showing(&self, mark: Decimal) -> Option<&Example> {
        let shown = if mark == self.guess { self.shown.as_ref() } else { None };
        match mark {
            Decimal::Point => shown.or(self.unquoted.as_ref()),
            Decimal::Comma => shown,
        }
    }

    /// Whether the column is either read with the guess or refused.
    pub fn confirm_guess(&self) -> bool {
        self.showing(self.guess).is_some()
    }

    /// The only mark under which a word of this column is a number, if there is just one.
    pub fn shown_by(&self, word: &str) -> Option<Decimal> {
        if self.rule_out(word) { None } else { Decimal::shown_by(word) }
    }

    /// Whether a word such as `1.234.567` is no number, since the column's points are decimal points.
    pub fn rule_out(&self, word: &str) -> bool {
        self.unquoted.is_some() && has_several_points(word.as_bytes())
    }

    /// Whether `mark` makes each stored fraction a number of thousands.
    pub fn are_thousands_under(&self, mark: Decimal) -> bool {
        mark != self.guess && self.open.is_some()
    }
}

/// Whether a cell can be stored as a number while the guess may be wrong. In a column that does not show the guess, the
/// stored fractions are then exactly its open cells.
pub(crate) fn can_be_undone(value: f64, form: Form) -> bool {
    match form {
        Form::Unmarked => value.fract() == 0.0,
        Form::Shown => true,
        Form::Open => value.fract() != 0.0,
        Form::Thousands => false,
    }
}

pub(crate) fn has_several_points(cell: &[u8]) -> bool {
    cell.iter().all(|&byte| byte == b'.' || byte.is_ascii_digit())
        && cell.iter().filter(|&&byte| byte == b'.').count() > 1
}

/// A stored cell, with its mark read as a separator of thousands.
pub(super) fn as_thousands(cell: f64) -> f64 {
    if cell.fract() == 0.0 { cell } else { (1000.0 * cell).round() }
}

/// How the cells of a table are read. Under neither rule does one row change another's number.
#[derive(Clone, Copy, Debug)]
pub(super) enum MarkRule {
    /// Every cell has this mark.
    Fixed(Decimal),
    /// Each cell has the mark that it shows. An open cell is read only if it is written with `trusted`.
    PerCell { trusted: Option<Decimal> },
}

impl Table {
    pub(super) fn mark_rule(&self, rules: &Rules) -> MarkRule {
        let origin = self.origin();
        if let Some(given) = origin.decimal {
            return MarkRule::Fixed(given);
        }
        match (origin.delimiter, rules.delimiter, rules.decimal) {
            _ if origin.file.is_empty() => MarkRule::Fixed(rules.decimal.unwrap_or(Decimal::Point)),
            (Some(own), Some(trained), Some(mark)) if own == trained => MarkRule::Fixed(mark),
            (Some(_), Some(_), _) => MarkRule::PerCell { trusted: None },
            // A file of one column has no delimiter to compare, and nor has a model that does not record one.
            (_, _, trusted) => MarkRule::PerCell { trusted },
        }
    }

    /// The rules with the mark that these columns of numbers settle. It stays `None` where the user must be asked.
    pub(crate) fn with_settled_mark(&self, columns: &[&Column], rules: &Rules) -> Rules {
        let decimal = self.origin().decimal.or_else(|| self.commoner_mark(columns, rules));
        let must_ask = || match self.origin().delimiter {
            Some(';') => true,
            Some('\t') => columns.iter().any(|column| column.may_hold_dotted_thousands()),
            _ => false,
        };
        let decimal = decimal.or_else(|| (!must_ask()).then_some(Decimal::Point));
        Rules { decimal, delimiter: self.origin().delimiter, ..rules.clone() }
    }

    /// The mark that more cells show, so that an error names the odd cell out.
    fn commoner_mark(&self, columns: &[&Column], rules: &Rules) -> Option<Decimal> {
        let is_shown = |mark: Decimal| columns.iter().any(|column| column.shows(mark, rules));
        let votes = |mark: Decimal| columns.iter().map(|column| column.cells_with(mark, rules)).sum::<usize>();
        match (is_shown(Decimal::Point), is_shown(Decimal::Comma)) {
            (false, false) => None,
            (true, false) => Some(Decimal::Point),
            (false, true) => Some(Decimal::Comma),
            // There, a point is not a matter of votes.
            (true, true) if self.origin().delimiter == Some(',') => Some(Decimal::Point),
            (true, true) if votes(Decimal::Comma) > votes(Decimal::Point) => Some(Decimal::Comma),
            (true, true) => Some(Decimal::Point),
        }
    }
}

impl Column {
    /// Whether some cell is a number only under `mark`.
    pub(super) fn shows(&self, mark: Decimal, rules: &Rules) -> bool {
        self.marks.showing(mark).is_some() || self.words_with(mark, rules) > 0
    }

    fn words_with(&self, mark: Decimal, rules: &Rules) -> usize {
        let words = self.filled_words(rules).filter(|word| self.marks.shown_by(&word.text) == Some(mark));
        words.map(|word| word.count).sum()
    }

    fn cells_with(&self, mark: Decimal, rules: &Rules) -> usize {
        let fractions = || self.cells.iter().filter(|cell| cell.fract().abs() > 0.0).count();
        let stored = if self.marks.showing(mark).is_some() { fractions() } else { 0 };
        stored + self.words_with(mark, rules)
    }

    /// Whether the likes of `2.794` stand beside whole numbers of three digits, as German thousands do.
    fn may_hold_dotted_thousands(&self) -> bool {
        let has_stored = self.marks.guess == Decimal::Point && self.marks.open.is_some();
        let has_dotted = has_stored || self.words_in_use().any(|word| word.text.contains('.') && is_open(&word.text));
        has_dotted && self.cells.iter().any(|cell| cell.fract() == 0.0 && (100.0..1000.0).contains(&cell.abs()))
    }
}
