//! The cells of a model's variables in a table, read as the model's types say.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use super::encoding::{Encoding, Variable, VariableKind};
use crate::domain::Format;
use crate::domain::RowSelection;
use crate::kernel::{Cells, Sparse, extent, map_each};
use crate::message::text::counted;
use crate::message::{Error, Result, Setting, sentence};
use crate::table::{Labels, Levels, Numbers, Remedies, Spelling, Table};

/// A variable's cells in some table.
#[derive(Clone, Debug)]
pub(crate) enum Values {
    Numbers(Numbers),
    Labels(Arc<Labels>),
    /// With the index that its first column is called by.
    Sparse(Arc<Sparse>, usize),
}

impl Values {
    pub fn has_missing(&self) -> bool {
        matches!(self, Self::Numbers(Numbers { has_missing: true, .. }))
            || matches!(self, Self::Labels(labels) if labels.has_missing)
    }

    pub fn is_missing(&self, row: usize) -> bool {
        match self {
            Self::Numbers(numbers) => numbers.values[row].is_nan(),
            Self::Labels(labels) => labels.get(row).is_none(),
            Self::Sparse(..) => false,
        }
    }

    /// What is equal for two rows that have the same cell.
    #[inline]
    pub fn key(&self, row: usize) -> u64 {
        match self {
            Self::Numbers(numbers) if numbers.values[row].is_nan() => u64::MAX,
            Self::Numbers(numbers) => (numbers.values[row] + 0.0).to_bits(),
            Self::Labels(labels) => labels.get(row).map_or(u64::MAX, |_| labels.codes[row].into()),
            Self::Sparse(sparse, _) => {
                let mut hasher = foldhash::quality::FixedState::default().build_hasher();
                sparse.for_row(row, |column, value| (column, value.to_bits()).hash(&mut hasher));
                hasher.finish()
            }
        }
    }

    /// Numbers that have no missing cell.
    pub fn complete(values: Arc<Cells>) -> Self {
        Self::Numbers(Numbers::new(values, false))
    }

    /// The same number in each of `rows`.
    pub fn constant(number: f64, rows: usize) -> Self {
        Self::complete(Arc::new(vec![number; rows].into()))
    }

    /// The same label in each of `rows`.
    pub fn constant_label(text: &str, rows: usize) -> Self {
        let spellings = vec![Some(Spelling { text: text.to_owned(), number: None, first_row: 0 })];
        Self::Labels(Arc::new(Labels { codes: vec![0; rows], spellings, has_missing: false }))
    }

    /// A copy of some rows, with `shift` added to numbers.
    pub fn pick(&self, rows: &RowSelection, shift: f64) -> Self {
        match self {
            Self::Numbers(numbers) => {
                let mut values = numbers.values.pick(rows);
                values.iter_mut().for_each(|value| *value += shift);
                let imputed = numbers.imputed.as_ref().map(|imputed| rows.of(imputed).into_owned());
                Self::Numbers(Numbers { values: Arc::new(values), imputed, ..*numbers })
            }
            Self::Labels(labels) => Self::Labels(Arc::new(labels.pick(rows))),
            Self::Sparse(sparse, first) => {
                Self::Sparse(Arc::new(sparse.select(rows.iter(), sparse.width, Some)), *first)
            }
        }
    }
}

/// The least and the greatest of the numbers that are not missing, if there are any.
pub(super) fn range_of(numbers: &[f64]) -> Option<[f64; 2]> {
    Some(extent(numbers)).filter(|[least, greatest]| least <= greatest)
}

/// The level of each spelling.
pub(crate) fn find_levels(labels: &Labels, levels: &Levels) -> Vec<Option<usize>> {
    labels
        .spellings
        .iter()
        .map(|spelling| {
            spelling.as_ref().map_or_else(|| levels.find(Levels::MISSING), |spelling| levels.find_spelling(spelling))
        })
        .collect()
}

impl Encoding {
    /// Each variable's cells, read as the model's types say.
    pub fn read(&self, table: &Table) -> Result<Vec<Values>> {
        self.read_offering(table, |_| Remedies::None)
    }

    /// The same, with what an error may offer for each variable.
    pub(super) fn read_offering(
        &self,
        table: &Table,
        remedies: impl Fn(usize) -> Remedies + Sync,
    ) -> Result<Vec<Values>> {
        if let (Some(expected), Some(width)) = (self.matrix_width, table.origin().matrix_width)
            && width != expected
        {
            let message = format!(
                "the model was fitted on a matrix of {}, and this one has {width}",
                counted(expected, "column")
            );
            return Err(Error::data(message, "give the same columns in the same order"));
        }
        // Up front, since the advice on each absent column looks at every column that is there.
        let mut find = table.columns_in_turn();
        let column = |Variable { name, holds, .. }: &Variable| match holds {
            VariableKind::Sparse { .. } => Ok(None),
            _ => find(name).map(Some),
        };
        let columns: Vec<_> = self.variables.iter().map(column).collect::<Result<_>>()?;
        let values = map_each(self.variables.len(), 20 * table.rows(), |index| {
            Ok(match (&self.variables[index].holds, columns[index]) {
                (VariableKind::Numbers { .. }, Some(column)) => {
                    Values::Numbers(column.numbers(table, &self.rules, remedies(index))?)
                }
                (_, Some(column)) => Values::Labels(Arc::new(column.labels(table, &self.rules))),
                (_, None) => {
                    let dense = || {
                        Error::data(
                            format!("the model takes sparse input, but {} has none", table.name()),
                            sentence![
                                "give it an svmlight file, named .svm or read with ",
                                Setting::Format(Format::Svmlight)
                            ],
                        )
                    };
                    table.sparse().map(|(sparse, first)| Values::Sparse(sparse.clone(), *first)).ok_or_else(dense)?
                }
            })
        });
        values.into_iter().collect()
    }

    /// A numeric variable's values, with missing cells filled in where the model does that.
    pub fn numbers(&self, variable: usize, values: &[Values]) -> Option<Arc<Cells>> {
        match (&self.variables[variable].holds, &values[variable]) {
            (
                &VariableKind::Numbers { fill: Some(fill) },
                Values::Numbers(Numbers { values, has_missing: true, .. }),
            ) => Some(Arc::new(values.iter().map(|&value| if value.is_nan() { fill } else { value }).collect())),
            (_, Values::Numbers(numbers)) => Some(numbers.values.clone()),
            _ => None,
        }
    }

    /// A variable with its missing numbers filled in. An indicator still sees which they were.
    pub fn filled(&self, variable: usize, values: &[Values]) -> Values {
        match (&values[variable], self.numbers(variable, values)) {
            (Values::Numbers(numbers), Some(filled)) if numbers.has_missing => {
                let imputed = numbers.values.iter().map(|value| value.is_nan()).collect();
                Values::Numbers(Numbers { values: filled, has_missing: false, imputed: Some(imputed) })
            }
            (unchanged, _) => unchanged.clone(),
        }
    }

    pub fn offsets(&self, values: &[Values], rows: &RowSelection) -> Option<Arc<Vec<f64>>> {
        Some(Arc::new(rows.of(&self.numbers(self.offset?, values)?).into_owned()))
    }
}
