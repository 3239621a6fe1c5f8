//! An encoding applied to data: which rows can be scored, and their design.

use std::sync::Arc;

use rayon::prelude::*;

use super::encoding::{Encoding, Feature, Variable, VariableKind};
use super::{Cause, Caveat};
use crate::domain::RowSelection;
use crate::kernel::{Column, Design, Sparse, map_each};
use crate::message::text::counted;
use crate::message::{Error, Result, Setting, limits, sentence};
use crate::read::Format;
use crate::table::{Labels, Levels, Numbers, Remedies, Table};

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

    /// Numbers that have no missing cell.
    pub fn complete(values: Arc<Vec<f64>>) -> Self {
        Self::Numbers(Numbers { values, has_missing: false })
    }

    /// The same label in each of `rows`.
    pub fn constant_label(text: &str, rows: usize) -> Self {
        let spellings = vec![Some(crate::table::Spelling { text: text.to_owned(), number: None, first_row: 0 })];
        Self::Labels(Arc::new(Labels { codes: vec![0; rows], spellings, has_missing: false }))
    }

    /// A copy of some rows, with `shift` added to numbers.
    pub fn pick(&self, rows: &RowSelection, shift: f64) -> Self {
        match self {
            Self::Numbers(numbers) => Self::Numbers(Numbers {
                values: Arc::new(rows.iter().map(|row| numbers.values[row] + shift).collect()),
                ..*numbers
            }),
            Self::Labels(labels) => Self::Labels(Arc::new(labels.pick(rows))),
            Self::Sparse(sparse, first) => {
                Self::Sparse(Arc::new(sparse.select(rows.iter(), sparse.width, Some)), *first)
            }
        }
    }
}

/// A row has no term in a feature: its level is the reference, or was never seen.
const NO_TERM: u32 = u32::MAX;

/// For each categorical factor of a feature: its rows' codes, and what each code adds to the number of the term.
type Indicators<'a> = Vec<(&'a [u32], Vec<u32>)>;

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
        for variable in self.variables.iter().filter(|variable| !matches!(variable.holds, VariableKind::Sparse { .. }))
        {
            table.position(&variable.name)?;
        }
        let values = map_each(self.variables.len(), 20 * table.rows(), |at| {
            let Variable { name, holds } = &self.variables[at];
            Ok(match holds {
                VariableKind::Numbers { .. } => {
                    Values::Numbers(table.column(name)?.numbers(table, &self.rules, remedies(at))?)
                }
                VariableKind::Levels { .. } => Values::Labels(Arc::new(table.column(name)?.labels(table, &self.rules))),
                VariableKind::Sparse { .. } => {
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

    pub(super) fn unseen(&self) -> Cause {
        if self.reference_levels { Cause::UnseenLevel } else { Cause::UnseenIgnored }
    }

    /// The rows that can be scored. `caveats` counts the others, each under its first cause.
    pub fn screen(&self, values: &[Values], mut rows: RowSelection, caveats: &mut Vec<Caveat>) -> RowSelection {
        for (Variable { name, holds }, values) in self.variables.iter().zip(values) {
            if values.has_missing()
                && matches!(holds, VariableKind::Numbers { fill: None } | VariableKind::Levels { imputed: false, .. })
            {
                let kept = rows.filter(|row| !values.is_missing(row));
                Caveat::new(Cause::MissingCell, Some(name), None, rows.len() - kept.len()).add_to(caveats);
                rows = kept;
            }
            match (holds, values) {
                (VariableKind::Levels { levels, .. }, Values::Labels(labels)) => {
                    let found = find_levels(labels, levels);
                    let is_seen = |row: usize| found[labels.codes[row] as usize].is_some();
                    let Some(first) = rows.iter().find(|&row| !is_seen(row)) else { continue };
                    let (kept, example) =
                        (rows.filter(is_seen), labels.get(first).map_or(Levels::MISSING, |spelling| &spelling.text));
                    Caveat::new(self.unseen(), Some(name), Some(example.to_owned()), rows.len() - kept.len())
                        .add_to(caveats);
                    rows = if self.reference_levels { kept } else { rows };
                }
                (VariableKind::Sparse { .. }, Values::Sparse(sparse, from)) => {
                    let indices = |row: usize| {
                        sparse.columns[sparse.starts[row]..sparse.starts[row + 1]]
                            .iter()
                            .map(|&column| column as usize + from)
                    };
                    let mut unseen =
                        rows.iter().filter_map(|row| indices(row).find(|&index| holds.sparse_term(index).is_none()));
                    if let Some(index) = unseen.next() {
                        Caveat::new(Cause::UnseenIgnored, None, Some(format!("index {index}")), 1 + unseen.count())
                            .add_to(caveats);
                    }
                }
                _ => {}
            }
        }
        rows
    }

    /// A numeric variable's values, with missing cells filled in where the model does that.
    pub fn numbers(&self, variable: usize, values: &[Values]) -> Option<Arc<Vec<f64>>> {
        match (&self.variables[variable].holds, &values[variable]) {
            (&VariableKind::Numbers { fill: Some(fill) }, Values::Numbers(Numbers { values, has_missing: true })) => {
                Some(Arc::new(values.iter().map(|&value| if value.is_nan() { fill } else { value }).collect()))
            }
            (_, Values::Numbers(numbers)) => Some(numbers.values.clone()),
            _ => None,
        }
    }

    fn indicators<'a>(&self, feature: &Feature, values: &'a [Values]) -> Indicators<'a> {
        let (mut parts, mut step) = (Vec::new(), 1);
        for factor in &feature.0 {
            if let (VariableKind::Levels { levels, .. }, Values::Labels(labels)) =
                (&self.variables[factor.variable].holds, &values[factor.variable])
            {
                let add = |level: Option<usize>| {
                    level
                        .and_then(|level| level.checked_sub(factor.skips_first.into()))
                        .map_or(NO_TERM, |at| (at * step) as u32)
                };
                parts.push((&labels.codes[..], find_levels(labels, levels).into_iter().map(add).collect()));
                step *= self.span(factor);
            }
        }
        parts
    }

    fn dense_columns(&self, feature: &Feature, width: usize, values: &[Values]) -> Vec<Arc<Vec<f64>>> {
        let powers = feature.0.iter().filter_map(|factor| {
            let numbers = self.numbers(factor.variable, values)?;
            Some(if factor.power == 1 {
                numbers
            } else {
                Arc::new(numbers.iter().map(|x| x.powi(factor.power.into())).collect())
            })
        });
        let product =
            powers.reduce(|a, b| Arc::new(a.iter().zip(b.iter()).map(|(a, b)| a * b).collect())).unwrap_or_default();
        let parts = self.indicators(feature, values);
        if parts.is_empty() {
            return vec![product];
        }
        let mut columns = vec![vec![0.0; product.len()]; width];
        for (row, &value) in product.iter().enumerate() {
            let term = parts.iter().fold(0_u32, |term, (codes, adds)| term.saturating_add(adds[codes[row] as usize]));
            columns.get_mut(term as usize).into_iter().for_each(|column| column[row] = value);
        }
        columns.into_iter().map(Arc::new).collect()
    }

    /// The design of rows that [`Self::screen`] has passed, centred as the model is and not scaled.
    pub fn design(&self, values: &[Values], rows: &RowSelection) -> Result<Design> {
        let (dense, others): (Vec<_>, Vec<_>) = self.ranges().partition(|(feature, _)| self.is_dense(feature));
        let products: usize =
            dense.iter().filter(|(feature, _)| feature.plain().is_none()).map(|(_, terms)| terms.len()).sum();
        limits::PRODUCTS.check(
            "the model",
            products.saturating_mul(rows.len()),
            "leave out interactions of numbers with many levels",
        )?;
        let columns = dense.iter().flat_map(|(feature, terms)| self.dense_columns(feature, terms.len(), values));
        let centres = self.centres.iter().copied().chain(std::iter::repeat(0.0));
        let columns: Vec<Column> =
            columns.zip(centres).map(|(values, centre)| Column { centre, ..Column::new(values) }).collect();

        let (mut width, mut partitions, mut categories, mut input) = (0, Vec::new(), Vec::new(), None);
        for (feature, terms) in &others {
            if let (holds @ VariableKind::Sparse { first, indices, .. }, Values::Sparse(sparse, from)) =
                (&self.variables[feature.0[0].variable].holds, &values[feature.0[0].variable])
            {
                let place = |column: usize| holds.sparse_term(column + from);
                let is_as_needed = indices.is_none()
                    && matches!(rows, RowSelection::All(_))
                    && (from, sparse.width) == (first, terms.len());
                input = Some(if is_as_needed {
                    sparse.clone()
                } else {
                    Arc::new(sparse.select(rows.iter(), terms.len(), place))
                });
                break;
            }
            if feature.0.iter().all(|factor| !factor.skips_first) {
                partitions.push(columns.len() + width..columns.len() + width + terms.len());
            }
            categories.push((width as u32, self.indicators(feature, values)));
            width += terms.len();
        }
        let sparse = match (categories.is_empty(), input) {
            (true, input) => input,
            (false, None) => Some(Arc::new(compress(&categories, rows, width))),
            (false, Some(input)) => Some(Arc::new(compress(&categories, rows, width).beside(&input))),
        };
        let terms = dense.iter().chain(&others).flat_map(|(_, terms)| terms.clone()).collect();
        Ok(Design { selection: rows.clone(), columns, sparse, terms, partitions })
    }
}

/// The indicators of categorical features, each given by its first column and its factors' codes.
fn compress(features: &[(u32, Indicators)], rows: &RowSelection, width: usize) -> Sparse {
    const BLOCK: usize = 1024;
    let mut columns = vec![0_u32; rows.len() * features.len()];
    let fill = |(block, columns): (usize, &mut [u32])| {
        for (at, (first, parts)) in features.iter().enumerate() {
            for (row, columns) in columns.chunks_exact_mut(features.len()).enumerate() {
                let row = rows.index(block * BLOCK + row);
                columns[at] =
                    parts.iter().fold(*first, |term, (codes, adds)| term.saturating_add(adds[codes[row] as usize]));
            }
        }
    };
    columns.par_chunks_mut(BLOCK * features.len()).with_min_len(16).enumerate().for_each(fill);
    let mut sparse = Sparse::new(width);
    let lengths =
        columns.chunks_exact(features.len()).map(|row| row.iter().filter(|&&column| column != NO_TERM).count());
    sparse.starts.reserve(rows.len());
    sparse.starts.extend(lengths.scan(0, |end, length| {
        *end += length;
        Some(*end)
    }));
    if sparse.starts[rows.len()] < columns.len() {
        columns.retain(|&column| column != NO_TERM);
    }
    Sparse { columns, ..sparse }
}
