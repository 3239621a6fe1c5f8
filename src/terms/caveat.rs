//! Rows that could not be scored, or not quite as usual.

use std::fmt;

use crate::domain::RowSelection;
use crate::message::text::{counted, shortened};
use crate::message::{Notice, NoticeKind};

/// Why a row was not scored as usual.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// A cell is missing and the model does not impute it. The row has no score.
    MissingCell,
    /// A level was not in the training data, and the model has a reference level. The row has no score.
    UnseenLevel,
    /// A level or a sparse index was not in the training data. The row is scored, and it adds nothing.
    UnseenIgnored,
    /// Every cell is empty. The row has no score.
    EmptyRow,
    /// The row's numbers are so large that its logits overflow. It has no score.
    Overflow,
    /// A value has no logarithm, and the model takes one. The row has no score.
    OutsideDomain,
    /// A number is beyond its column's training range by more than that range's width. The row is scored.
    OutOfRange,
}

impl Cause {
    pub(crate) fn is_scored(self) -> bool {
        matches!(self, Self::UnseenIgnored | Self::OutOfRange)
    }
}

/// Rows that share a [`Cause`] and a column: a [`Notice`] whose rows can still be added up. It displays as that notice.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Caveat {
    /// What happened.
    pub cause: Cause,
    /// In which column, if it was one.
    pub column: Option<String>,
    /// The first unseen, unusable or far value.
    pub example: Option<String>,
    /// In how many rows.
    pub rows: usize,
    /// The training range that a value is far from, in words.
    pub(super) range: Option<String>,
}

impl Caveat {
    /// Of one row.
    pub(crate) fn new(cause: Cause, column: Option<&str>, example: Option<String>) -> Self {
        Self { cause, column: column.map(str::to_owned), example, rows: 1, range: None }
    }

    /// What is said beside the one row that it is about.
    pub(crate) fn note(&self) -> String {
        self.worded("")
    }

    fn worded(&self, before_example: &str) -> String {
        let column = self.column.as_ref().map_or_else(String::new, |column| format!(" in `{column}`"));
        let example = self.example.as_ref().map(|text| format!(", {before_example}\"{}\"", shortened(text, 60)));
        let example = example.unwrap_or_default();
        match self.cause {
            Cause::MissingCell => format!("not scored: a missing cell{column}"),
            Cause::UnseenLevel => format!("not scored: an unseen level{column}{example}"),
            Cause::UnseenIgnored => {
                format!("scored with an unseen value{column}{example}, which adds nothing to the score")
            }
            Cause::OutOfRange => {
                let range = self.range.as_deref().unwrap_or_default();
                format!("scored with a value{column}{example}, far outside its training range of {range}")
            }
            Cause::OutsideDomain => format!("not scored: a value with no logarithm{column}{example}"),
            Cause::EmptyRow => "not scored: every cell is empty".to_owned(),
            Cause::Overflow => "not scored: the numbers are so large that the logits overflow".to_owned(),
        }
    }

    /// Adds these rows to a tally, as when a file is predicted in batches.
    pub fn add_to(&self, tally: &mut Vec<Self>) {
        match tally.iter_mut().find(|other| (other.cause, &other.column) == (self.cause, &self.column)) {
            Some(other) => other.rows += self.rows,
            None if self.rows > 0 => tally.push(self.clone()),
            None => {}
        }
    }
}

impl From<&Caveat> for Notice {
    fn from(caveat: &Caveat) -> Self {
        let kind = match caveat.cause {
            Cause::UnseenIgnored => NoticeKind::UnseenIgnored,
            Cause::OutOfRange => NoticeKind::OutOfRange,
            _ => NoticeKind::RowsDropped,
        };
        let message = format!("{} {}", counted(caveat.rows, "row"), caveat.worded("such as "));
        Self::new(kind, caveat.column.iter().cloned().collect(), message)
    }
}

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Notice::from(self).fmt(f)
    }
}

/// Where the odd rows of a table are recorded.
pub(crate) trait Tally {
    /// Rows that share a cause and a column. `caveat` gives that of one row.
    fn record(&mut self, rows: impl Iterator<Item = usize> + Clone, caveat: impl Fn(usize) -> Caveat);

    /// Records the rows that are odd, and returns the others.
    fn remove(
        &mut self,
        rows: &RowSelection,
        is_odd: impl Fn(usize) -> bool,
        caveat: impl Fn(usize) -> Caveat,
    ) -> RowSelection {
        let others = rows.filter(|row| !is_odd(row));
        if others.len() < rows.len() {
            self.record(rows.iter().filter(|&row| is_odd(row)), caveat);
        }
        others
    }
}

impl Tally for Vec<Caveat> {
    fn record(&mut self, mut rows: impl Iterator<Item = usize> + Clone, caveat: impl Fn(usize) -> Caveat) {
        if let Some(first) = rows.next() {
            Caveat { rows: 1 + rows.count(), ..caveat(first) }.add_to(self);
        }
    }
}

/// The counts by cause and, if there is room for them, each row's own caveats.
pub(crate) struct Notes {
    pub caveats: Vec<Caveat>,
    pub by_row: Option<Vec<Vec<Caveat>>>,
}

impl Tally for Notes {
    fn record(&mut self, rows: impl Iterator<Item = usize> + Clone, caveat: impl Fn(usize) -> Caveat) {
        if let Some(by_row) = &mut self.by_row {
            rows.clone().for_each(|row| by_row[row].push(caveat(row)));
        }
        self.caveats.record(rows, caveat);
    }
}
