//! The terms of many rows, as a design: dense columns where a feature has a number, and sparse indicators elsewhere.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use smallvec::SmallVec;

use super::encoding::{Encoding, Factor, Feature, NO_TERM, VariableKind};
use super::{Values, find_levels};
use crate::domain::RowSelection;
use crate::kernel::{Cells, Column, Design, Sparse, map_each};
use crate::message::{Result, limits};

/// Rows whose indicators are written together, so that they stay in the cache from one feature to the next.
const BLOCK: usize = 1024;
/// Fewer blocks than this are not worth a thread.
const FEWEST_BLOCKS: usize = 16;
/// Roughly the operations in one value of a curve or a product.
const WORK_PER_PRODUCT: usize = 100;

/// A categorical factor of a feature, in some table.
struct Indicator<'a> {
    /// One for each row.
    codes: Cow<'a, [u32]>,
    /// For each code, its [`Factor::term_shift`].
    shifts: Vec<u32>,
}

/// A row's term in the feature whose terms start at `first`, or [`NO_TERM`].
#[inline]
fn term(first: u32, indicators: &[Indicator], row: usize) -> u32 {
    indicators.iter().fold(first, |term, Indicator { codes, shifts }| term.saturating_add(shifts[codes[row] as usize]))
}

impl Encoding {
    /// The design of rows that [`Self::screen`] has passed, centred as the model is and not scaled.
    pub fn design(&self, values: &[Values], rows: &RowSelection) -> Result<Design> {
        let (dense, others): (Vec<_>, Vec<_>) = self.ranges().partition(|(feature, _)| self.is_dense(feature));
        let products: usize =
            dense.iter().filter(|(feature, _)| feature.plain().is_none()).map(|(_, terms)| terms.len()).sum();
        let help = "use smaller splines, or leave out interactions of numbers with many levels";
        limits::PRODUCTS.check("the model", products.saturating_mul(rows.len()), help)?;
        let work = WORK_PER_PRODUCT * products * rows.len() / dense.len().max(1);
        let columns = map_each(dense.len(), work, |at| self.dense_columns(dense[at].0, dense[at].1.len(), values));
        let columns = columns.into_iter().flatten();
        let centres = self.centres.iter().copied().chain(std::iter::repeat(0.0));
        let columns: Vec<Column> =
            columns.zip(centres).map(|(values, centre)| Column { centre, ..Column::new(values) }).collect();
        let (sparse, partitions) = self.compressed(&others, values, rows, columns.len());
        let terms = dense.iter().chain(&others).flat_map(|(_, terms)| terms.clone()).collect();
        Ok(Design { selection: rows.clone(), columns, sparse, terms, partitions })
    }

    /// The same rows' design once some variables have changed. The terms of the others are kept.
    pub fn changed_design(&self, design: &Design, values: &[Values], is_changed: &[bool]) -> Design {
        let (dense, others): (Vec<_>, Vec<_>) = self.ranges().partition(|(feature, _)| self.is_dense(feature));
        let has_changed = |feature: &Feature| feature.0.iter().any(|factor| is_changed[factor.variable]);
        let mut design = design.clone();
        for (feature, terms) in dense.into_iter().filter(|(feature, _)| has_changed(feature)) {
            let first = design.terms[..design.columns.len()].partition_point(|&term| term < terms.start);
            for (column, values) in
                design.columns[first..].iter_mut().zip(self.dense_columns(feature, terms.len(), values))
            {
                column.values = values;
            }
        }
        if others.iter().any(|(feature, _)| has_changed(feature)) {
            design.sparse = self.compressed(&others, values, &design.selection, design.columns.len()).0;
        }
        design
    }

    /// The inputs of features that are not dense, which follow `dense` others, and the runs of them that add up to 1.
    fn compressed(
        &self,
        others: &[(&Feature, Range<usize>)],
        values: &[Values],
        rows: &RowSelection,
        dense: usize,
    ) -> (Option<Arc<Sparse>>, Vec<Range<usize>>) {
        let mut width = 0;
        let mut partitions = Vec::new();
        let mut categories = Vec::new();
        let mut input = None;
        for (feature, terms) in others {
            let variable = feature.0[0].variable;
            if let Values::Sparse(sparse, first) = &values[variable] {
                input = Some(sparse_input(&self.variables[variable].holds, sparse, *first, rows, terms.len()));
                break;
            }
            if feature.0.iter().all(|factor| !factor.skips_first) {
                partitions.push(dense + width..dense + width + terms.len());
            }
            categories.push((width as u32, self.indicators(feature, values)));
            width += terms.len();
        }
        let sparse = match (categories.is_empty(), input) {
            (true, input) => input,
            (false, None) => Some(Arc::new(compress(&categories, rows, width))),
            (false, Some(input)) => Some(Arc::new(compress(&categories, rows, width).beside(&input))),
        };
        (sparse, partitions)
    }

    fn indicators<'a>(&self, feature: &Feature, values: &'a [Values]) -> Vec<Indicator<'a>> {
        let indicator = |(factor, stride): (&Factor, usize)| match (
            &self.variables[factor.variable].holds,
            &values[factor.variable],
        ) {
            (VariableKind::Levels { levels, .. }, Values::Labels(labels)) => {
                let shifts = find_levels(labels, levels).into_iter().map(|level| factor.term_shift(level, stride));
                Some(Indicator { codes: Cow::Borrowed(&labels.codes), shifts: shifts.collect() })
            }
            (_, Values::Numbers(numbers)) if factor.indicates_missing => {
                let codes = (0..numbers.values.len()).map(|row| u32::from(numbers.was_missing(row))).collect();
                Some(Indicator { codes, shifts: (0..2).map(|level| factor.term_shift(Some(level), stride)).collect() })
            }
            _ => None,
        };
        self.strides(feature).filter_map(indicator).collect()
    }

    /// The products of a feature's numeric factors, each with what it adds to the index of a row's term.
    fn numeric_products(&self, feature: &Feature, values: &[Values]) -> Vec<(u32, Arc<Cells>)> {
        let columns = |(factor, stride): (&Factor, usize)| {
            let numbers = self.numbers(factor.variable, values)?;
            let column = |term: usize| match self.basis(factor) {
                None if factor.power == 1 => numbers.clone(),
                None => Arc::new(numbers.iter().map(|&x| factor.raise(x)).collect()),
                Some(basis) => Arc::new(basis.column(term, &numbers).into_iter().map(|x| factor.raise(x)).collect()),
            };
            Some((0..self.span(factor)).map(|term| ((term * stride) as u32, column(term))).collect::<Vec<_>>())
        };
        let products = self.strides(feature).filter_map(columns).reduce(|earlier, next| {
            let pairs = next.iter().flat_map(|right| earlier.iter().map(move |left| (left, right)));
            pairs
                .map(|((i, a), (j, b))| (i + j, Arc::new(a.iter().zip(b.iter()).map(|(a, b)| a * b).collect())))
                .collect()
        });
        products.unwrap_or_default()
    }

    fn dense_columns(&self, feature: &Feature, width: usize, values: &[Values]) -> SmallVec<Arc<Cells>, 1> {
        if let Some(variable) = feature.plain() {
            return self.numbers(variable, values).into_iter().collect();
        }
        let products = self.numeric_products(feature, values);
        let indicators = self.indicators(feature, values);
        if indicators.is_empty() {
            return products.into_iter().map(|(_, product)| product).collect();
        }
        let rows = products.first().map_or(0, |(_, product)| product.len());
        let zeros = || std::iter::repeat_n(0.0, rows).collect::<Cells>();
        let mut columns: Vec<Option<Cells>> = vec![None; width];
        for (shift, product) in products {
            for (row, &value) in product.iter().enumerate() {
                if let Some(column) = columns.get_mut(term(shift, &indicators, row) as usize) {
                    column.get_or_insert_with(zeros)[row] = value;
                }
            }
        }
        // A contrast gives every row one level, and the columns of all the others are then the same zeros.
        let zeros = LazyCell::new(|| Arc::new(zeros()));
        columns.into_iter().map(|column| column.map_or_else(|| zeros.clone(), Arc::new)).collect()
    }
}

/// Some rows of a table's sparse block, whose first column is called `first`, with a column for each of `width` terms.
fn sparse_input(
    holds: &VariableKind,
    sparse: &Arc<Sparse>,
    first: usize,
    rows: &RowSelection,
    width: usize,
) -> Arc<Sparse> {
    let starts_alike = matches!(holds, VariableKind::Sparse { first: trained, indices: None, .. } if *trained == first);
    if starts_alike && sparse.width == width && matches!(rows, RowSelection::All(_)) {
        return sparse.clone();
    }
    Arc::new(sparse.select(rows.iter(), width, |column| holds.sparse_term(first + column)))
}

/// The indicators of categorical features, each given by its first column and its factors' codes.
fn compress(features: &[(u32, Vec<Indicator>)], rows: &RowSelection, width: usize) -> Sparse {
    let mut columns = vec![0_u32; rows.len() * features.len()];
    let fill = |(block, columns): (usize, &mut [u32])| {
        for (index, (first, indicators)) in features.iter().enumerate() {
            for (row, columns) in columns.chunks_exact_mut(features.len()).enumerate() {
                let row = rows.index(block * BLOCK + row);
                columns[index] = term(*first, indicators, row);
            }
        }
    };
    columns.par_chunks_mut(BLOCK * features.len()).with_min_len(FEWEST_BLOCKS).enumerate().for_each(fill);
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
