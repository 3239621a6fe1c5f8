//! How cells are understood. A model keeps the rules that it was fitted with.

use serde::{Deserialize, Serialize};

use super::Decimal;

/// What to do with rows that have a missing cell in a feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missing {
    /// Leave them out, however many there are.
    Drop,
    /// Keep them, with the mean for a number and a level of its own for a category.
    Impute,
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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rules {
    /// More markers of a missing cell, each for one column or for all.
    pub na: Vec<(Option<String>, String)>,
    pub no_default_na: bool,
    pub case: Option<Case>,
    /// The mark for a file whose cells do not settle one.
    pub decimal: Option<Decimal>,
}

impl Rules {
    fn markers(&self, column: &str) -> impl Iterator<Item = &str> {
        let applies = move |only: &String| only == column || only.to_lowercase() == column.to_lowercase();
        self.na.iter().filter(move |(only, _)| only.as_ref().is_none_or(applies)).map(|(_, marker)| marker.trim())
    }

    pub fn is_missing(&self, column: &str, text: &str) -> bool {
        let usual = if self.no_default_na { &[][..] } else { &["NA", "N/A", "NaN", "null", "?"] };
        text.is_empty()
            || usual.iter().copied().chain(self.markers(column)).any(|marker| marker.eq_ignore_ascii_case(text))
    }

    /// The markers that are numbers, such as 999, which match however the number is spelled.
    pub fn numeric_markers(&self, column: &str) -> Vec<f64> {
        self.markers(column)
            .filter_map(|marker| Decimal::Point.parse(marker).or_else(|| Decimal::Comma.parse(marker)))
            .collect()
    }
}
