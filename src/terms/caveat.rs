//! Rows that could not be scored, or not quite as usual.

use std::fmt;

use crate::message::text::{counted, printable, shortened};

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
}

/// Rows that share a [`Cause`] and a column. It displays as a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Caveat {
    /// What happened.
    pub cause: Cause,
    /// In which column, if it was one.
    pub column: Option<String>,
    /// The first unseen value.
    pub example: Option<String>,
    /// In how many rows.
    pub rows: usize,
}

impl Caveat {
    pub(crate) fn new(cause: Cause, column: Option<&str>, example: Option<String>, rows: usize) -> Self {
        Self { cause, column: column.map(str::to_owned), example, rows }
    }

    /// Adds these rows to a tally, as when a file is predicted in batches.
    pub fn add_to(&self, tally: &mut Vec<Self>) {
        match tally.iter_mut().find(|other| (other.cause, &other.column) == (self.cause, &self.column)) {
            Some(other) => other.rows += self.rows,
            None => tally.extend((self.rows > 0).then(|| self.clone())),
        }
    }
}

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = counted(self.rows, "row");
        let place = self.column.as_ref().map_or_else(String::new, |column| format!(" in `{}`", printable(column)));
        let example = self
            .example
            .as_ref()
            .map_or_else(String::new, |text| format!(", such as \"{}\"", printable(&shortened(text, 60))));
        match self.cause {
            Cause::MissingCell => write!(f, "{rows} not scored: a missing cell{place}"),
            Cause::UnseenLevel => write!(f, "{rows} not scored: an unseen level{place}{example}"),
            Cause::UnseenIgnored => {
                write!(f, "{rows} scored with an unseen value{place}{example}, which adds nothing to the score")
            }
            Cause::EmptyRow => write!(f, "{rows} not scored: every cell is empty"),
            Cause::Overflow => write!(f, "{rows} not scored: the numbers are so large that the logits overflow"),
        }
    }
}
