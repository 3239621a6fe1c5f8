//! Rows that could not be scored, or not quite as usual.

use std::fmt;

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
}

impl Cause {
    pub(crate) fn is_scored(self) -> bool {
        self == Self::UnseenIgnored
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
    /// The first unseen or unusable value.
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
            None if self.rows > 0 => tally.push(self.clone()),
            None => {}
        }
    }
}

impl From<&Caveat> for Notice {
    fn from(caveat: &Caveat) -> Self {
        let rows = counted(caveat.rows, "row");
        let column = caveat.column.as_ref().map_or_else(String::new, |column| format!(" in `{column}`"));
        let example =
            caveat.example.as_ref().map_or_else(String::new, |text| format!(", such as \"{}\"", shortened(text, 60)));
        let message = match caveat.cause {
            Cause::MissingCell => format!("{rows} not scored: a missing cell{column}"),
            Cause::UnseenLevel => format!("{rows} not scored: an unseen level{column}{example}"),
            Cause::UnseenIgnored => {
                format!("{rows} scored with an unseen value{column}{example}, which adds nothing to the score")
            }
            Cause::OutsideDomain => format!("{rows} not scored: a value with no logarithm{column}{example}"),
            Cause::EmptyRow => format!("{rows} not scored: every cell is empty"),
            Cause::Overflow => format!("{rows} not scored: the numbers are so large that the logits overflow"),
        };
        let kind = if caveat.cause.is_scored() { NoticeKind::UnseenIgnored } else { NoticeKind::RowsDropped };
        Self::new(kind, caveat.column.iter().cloned().collect(), message)
    }
}

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Notice::from(self).fmt(f)
    }
}
