//! How cells are understood. A model keeps the rules that it was fitted with.

use serde::{Deserialize, Serialize};

use super::Decimal;
use crate::message::text::folded;

/// What R, pandas, Excel, SPSS, Weka and databases write for a missing cell.
const DEFAULT_MARKERS: [&str; 9] = ["NA", "N/A", "NaN", "null", "?", "#N/A", "#NULL!", "<NA>", "\\N"];

/// What to do with rows that have a missing cell in a feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Missing {
    /// Leave them out, however many there are.
    Drop,
    /// Keep them, with the mean for a number and a level of its own for a category.
    Impute,
    /// Impute them, and give a number that had missing cells an indicator too, such as `age=(missing)`. The model then
    /// scores a row with a missing feature even if training had no such cell.
    Keep,
}

/// What to do with levels or classes that differ only by letter case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Case {
    /// They are one, in its first spelling.
    Fold,
    /// They are different.
    Keep,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Rules {
    /// More markers of a missing cell, each for one column or for all.
    pub na: Vec<(Option<String>, String)>,
    pub no_default_na: bool,
    pub case: Option<Case>,
    /// The training file's mark, unless it left that open.
    pub decimal: Option<Decimal>,
    /// The training file's. The mark is taken for granted only in a file that has the same.
    pub delimiter: Option<char>,
    /// The target and the categories whose labels are numbers, so that `.` among them is a missing cell.
    pub numbered: Vec<String>,
}

fn is_same_name(a: &str, b: &str) -> bool {
    a == b || folded(a) == folded(b)
}

impl Rules {
    fn markers(&self, column: &str) -> impl Iterator<Item = &str> {
        let applies = move |only: &String| is_same_name(only, column);
        self.na.iter().filter(move |(only, _)| only.as_ref().is_none_or(applies)).map(|(_, marker)| marker.trim())
    }

    /// Whether a cell is empty, or a marker that the user named. Nothing else makes a label in memory missing.
    pub fn is_declared_missing(&self, column: &str, text: &str) -> bool {
        text.is_empty() || self.markers(column).any(|marker| marker.eq_ignore_ascii_case(text))
    }

    /// Whether a file's cell is missing.
    pub fn is_missing(&self, column: &str, text: &str) -> bool {
        let is_default = DEFAULT_MARKERS.iter().any(|marker| marker.eq_ignore_ascii_case(text))
            || (text == "." && self.numbered.iter().any(|name| is_same_name(name, column)));
        (is_default && !self.no_default_na) || self.is_declared_missing(column, text)
    }

    /// The same among numbers, where SAS and Stata write `.`.
    pub fn is_missing_number(&self, column: &str, text: &str) -> bool {
        (text == "." && !self.no_default_na) || self.is_missing(column, text)
    }

    /// Every text that [`Self::is_missing`] or, `among_numbers`, [`Self::is_missing_number`] takes in any case.
    pub fn all_markers(&self, column: &str, among_numbers: bool) -> impl Iterator<Item = &str> {
        let is_missing = if among_numbers { Self::is_missing_number } else { Self::is_missing };
        let candidates = ["", "."].into_iter().chain(DEFAULT_MARKERS).chain(self.markers(column));
        candidates.filter(move |text| is_missing(self, column, text))
    }

    /// The markers that are numbers, such as 999, which match however the number is spelled.
    pub fn numeric_markers(&self, column: &str) -> Vec<f64> {
        self.markers(column).filter_map(Decimal::parse_either).collect()
    }
}
