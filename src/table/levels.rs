//! The distinct values of a category or of the target: which are the same, their order, and finding one again.

use std::cmp::Ordering;
use std::sync::Arc;

use foldhash::HashMap;

use super::column::{Labels, Spelling};
use super::number::{has_leading_zero, is_code};
use super::{Case, Decimal, Table};
use crate::domain::RowSelection;
use crate::message::text::{as_seen, folded, named, nearest};
use crate::message::{Error, Result, Setting, sentence};

#[derive(Clone, Debug, Default)]
pub(crate) struct Levels {
    names: Vec<String>,
    /// Apart, since every variable of a model has room for levels, and a model may have a million.
    index: Arc<Index>,
}

#[derive(Debug, Default)]
struct Index {
    exact: HashMap<String, usize>,
    by_value: HashMap<u64, usize>,
    /// `None` where several levels differ only by case.
    any_case: HashMap<String, Option<usize>>,
}

/// Adding zero makes -0 the same level as 0.
fn number(text: &str) -> Option<f64> {
    if is_code(text) { None } else { Decimal::parse_either(text).map(|number| number + 0.0) }
}

impl From<Vec<String>> for Levels {
    fn from(names: Vec<String>) -> Self {
        let mut levels = Index::default();
        for (index, name) in names.iter().enumerate() {
            levels.exact.insert(name.clone(), index);
            if let Some(number) = number(name) {
                levels.by_value.insert(number.to_bits(), index);
            }
            levels.any_case.entry(folded(name)).and_modify(|only| *only = None).or_insert(Some(index));
        }
        Self { names, index: Arc::new(levels) }
    }
}

impl Levels {
    /// The level of missing cells, where they are imputed.
    pub const MISSING: &str = "(missing)";

    /// The levels that occur on `rows`, in order, and whether a missing cell does.
    pub fn learn(
        table: &Table,
        column: &str,
        labels: &Labels,
        rows: &RowSelection,
        case: Option<Case>,
    ) -> Result<(Vec<String>, bool)> {
        let mut occurs = vec![false; labels.spellings.len()];
        rows.of(&labels.codes).iter().for_each(|&code| occurs[code as usize] = true);
        let occurring = || {
            labels.spellings.iter().zip(&occurs).filter(|(_, occurs)| **occurs).map(|(spelling, _)| spelling.as_ref())
        };
        let mut spellings: Vec<(&Spelling, String)> =
            occurring().flatten().map(|spelling| (spelling, folded(&spelling.text))).collect();

        let are_codes = spellings.iter().any(|(spelling, _)| has_leading_zero(&spelling.text));
        let value = |spelling: &Spelling| if are_codes { None } else { spelling.number };
        spellings.sort_by(|(a, a_lower), (b, b_lower)| {
            let order = match (value(a), value(b)) {
                (Some(a), Some(b)) => a.total_cmp(&b),
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
                (None, None) => a_lower.cmp(b_lower),
            };
            order.then(a.first_row.cmp(&b.first_row))
        });
        let mut names = Vec::new();
        for alike in spellings
            .chunk_by(|(a, a_lower), (b, b_lower)| a_lower == b_lower || (value(a).is_some() && value(a) == value(b)))
        {
            let (first, lower) = &alike[0];
            let mut texts: Vec<&String> = alike.iter().map(|(spelling, _)| &spelling.text).collect();
            if value(first).is_some()
                || case == Some(Case::Fold)
                || ["yes", "no", "true", "false"].contains(&lower.as_str())
            {
                texts.truncate(1);
            }
            texts.sort_by(|a, b| as_seen(a).cmp(&as_seen(b)));
            texts.dedup_by(|a, b| as_seen(a) == as_seen(b));
            if texts.len() > 1 && case.is_none() {
                let message = format!("in column `{column}`, {} differ only by letter case", named(texts));
                let fold = sentence!["use ", Setting::CaseFold, " if they are the same"];
                let error = Error::data(message, sentence![fold, ", or ", Setting::CaseKeep, " if they are different"]);
                let second = alike[1].0;
                return Err(error.at(table.place(second.first_row)).in_column(column).with_value(&second.text));
            }
            names.extend(texts.into_iter().cloned());
        }
        Ok((names, occurring().any(|spelling| spelling.is_none())))
    }

    #[inline]
    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn are_distinct(&self) -> bool {
        self.index.exact.len() == self.names.len()
    }

    /// An exact match, or the same number, or the only level that differs just by case.
    pub fn find(&self, text: &str) -> Option<usize> {
        let inexact = || {
            number(text)
                .and_then(|number| self.find_number(number))
                .or_else(|| *self.index.any_case.get(&folded(text))?)
        };
        self.index.exact.get(text).copied().or_else(inexact)
    }

    pub fn find_number(&self, number: f64) -> Option<usize> {
        self.index.by_value.get(&(number + 0.0).to_bits()).copied()
    }

    pub fn find_spelling(&self, spelling: &Spelling) -> Option<usize> {
        let by_value = || spelling.number.and_then(|number| self.find_number(number));
        self.index.exact.get(&spelling.text).copied().or_else(by_value).or_else(|| self.find(&spelling.text))
    }

    /// The same levels with one moved to the front or to the back. `setting` is the setting that named it.
    pub fn moved(self, name: &str, to_front: bool, setting: Setting, column: &str) -> Result<Self> {
        let unknown = || {
            let message = sentence![setting, format!(" names `{name}`, which does not occur in column `{column}`")];
            Error::settings(message, self.suggestion(name)).in_column(column).with_value(name)
        };
        let index = self.find(name.trim()).ok_or_else(unknown)?;
        let mut names = self.names;
        if to_front {
            names[..=index].rotate_right(1)
        } else {
            names[index..].rotate_left(1)
        }
        Ok(names.into())
    }

    pub fn suggestion(&self, name: &str) -> String {
        let nearest = nearest(name, self.names.iter().map(String::as_str)).map_or("", |(nearest, _)| nearest);
        format!("the nearest is `{nearest}`, of {}", named(&self.names))
    }
}
