//! An encoding as a graph: from columns to dense terms, and to the one term that a row has in each other feature.

use std::ops::Range;

use super::curves;
use super::graph::{Graph, Matrix, Operation};
use crate::message::{Error, Result};
use crate::table::Levels;
use crate::terms::{Encoding, Factor, Feature, Reading, Value, Variable, VariableKind};

/// A variable in every row.
struct Column<'g> {
    /// Its numbers, with missing ones filled in.
    numbers: Option<Matrix<'g>>,
    /// An index into `levels`. A number's levels say whether it was missing.
    codes: Matrix<'g>,
    levels: Vec<Option<usize>>,
    /// Finite in the rows that can be scored.
    check: Matrix<'g>,
}

/// A feature without a number, whose terms are 0 but for one at most.
pub(super) struct Indicators<'g> {
    codes: Matrix<'g>,
    /// For each code, its term among the model's.
    terms: Vec<Option<usize>>,
}

pub(super) struct Terms<'g> {
    /// Centred, in the order of [`Encoding::dense_terms`].
    pub dense: Option<Matrix<'g>>,
    pub indicators: Vec<Indicators<'g>>,
    pub offset: Option<Matrix<'g>>,
    /// 0 in a row that can be scored, and no value in another.
    pub screen: Matrix<'g>,
}

impl<'g> Indicators<'g> {
    /// What they add to a layer whose weights are `[terms, units]`.
    pub fn times(&self, weights: &[f64], units: usize) -> Matrix<'g> {
        let zeros = vec![0.0; units];
        let rows = self.terms.iter().flat_map(|term| term.map_or(&zeros[..], |term| &weights[term * units..][..units]));
        self.codes.look_up(rows.copied().collect(), units)
    }
}

impl<'g> Terms<'g> {
    pub fn new(graph: &'g Graph, encoding: &Encoding) -> Result<Self> {
        let columns = (0..encoding.variables.len()).map(|variable| Column::new(graph, encoding, variable));
        let columns: Vec<Column> = columns.collect::<Result<_>>()?;
        let curve = |(variable, basis): &(usize, _)| Some(curves::basis(basis, columns[*variable].numbers?));
        let factors =
            Factors { graph, encoding, columns: &columns, curves: encoding.bases.iter().map(curve).collect() };

        let (mut dense, mut indicators) = (Vec::new(), Vec::new());
        for (feature, terms) in encoding.ranges().filter(|(_, terms)| !terms.is_empty()) {
            if encoding.is_dense(feature) {
                dense.extend(factors.dense(feature, terms.len()));
            } else {
                indicators.push(factors.indicators(feature, terms));
            }
        }
        let checks: Vec<Matrix> = columns.iter().map(|column| column.check).collect();
        let checks = graph.join(&checks).unwrap_or_else(|| graph.constant(vec![0.0]));
        Ok(Self {
            dense: graph.join(&dense).map(|terms| terms - encoding.centres.clone()),
            indicators,
            offset: encoding.offset.and_then(|variable| columns[variable].numbers),
            screen: checks.apply(Operation::Abs).below(f64::MAX).select(0.0, f64::NAN).total(),
        })
    }
}

impl<'g> Column<'g> {
    fn new(graph: &'g Graph, encoding: &Encoding, index: usize) -> Result<Self> {
        match &encoding.variables[index].holds {
            VariableKind::Numbers { .. } => Self::of_numbers(graph, encoding, index),
            VariableKind::Levels { levels, .. } => Self::of_levels(graph, encoding, &encoding.variables[index], levels),
            VariableKind::Sparse { .. } => Err(Error::settings(
                "the model takes sparse input, and an exported model takes named columns",
                "score its rows with logitnet, or fit it on a table with a column for each index",
            )),
        }
    }

    fn of_numbers(graph: &'g Graph, encoding: &Encoding, index: usize) -> Result<Self> {
        let variable @ Variable { name, .. } = &encoding.variables[index];
        let markers = encoding.rules.all_markers(name, true).map(str::to_owned).collect();
        let mut cells = graph.push(Operation::Numbers { column: name.clone(), markers }, &[], 1);
        for marker in encoding.rules.numeric_markers(name) {
            cells = cells.equals(marker).select(f64::NAN, cells);
        }
        let mut numbers = cells;
        if let Reading::Imputed(fill) = encoding.reading(variable, Value::Missing)? {
            numbers = cells.has_value().select(cells, fill);
        }
        if let Some(floor) = encoding.floor(index) {
            numbers = graph.constant(vec![floor]).below(numbers).select(numbers, f64::NAN);
        }
        Ok(Self {
            numbers: Some(numbers),
            codes: cells.has_value().select(0.0, 1.0),
            levels: vec![Some(0), Some(1)],
            check: numbers,
        })
    }

    fn of_levels(graph: &'g Graph, encoding: &Encoding, variable: &Variable, known: &Levels) -> Result<Self> {
        let markers = encoding.rules.all_markers(&variable.name, false);
        let (column, markers) = (variable.name.clone(), markers.map(str::to_owned).collect());
        let codes = graph.push(Operation::Level { column, markers, levels: known.names().to_vec() }, &[], 1);

        let missing = match encoding.reading(variable, Value::Missing)? {
            Reading::Level(level) => Some(level),
            _ => None,
        };
        let levels: Vec<Option<usize>> = (0..known.len()).map(Some).chain([None, missing]).collect();
        let check = levels.iter().enumerate().map(|(code, level)| {
            let is_scored = level.is_some() || encoding.cause(variable, code > known.len()).is_scored();
            if is_scored { 0.0 } else { f64::NAN }
        });
        Ok(Self { numbers: None, codes, check: codes.look_up(check.collect(), 1), levels })
    }
}

/// All that features are products of.
struct Factors<'a, 'g> {
    graph: &'g Graph,
    encoding: &'a Encoding,
    columns: &'a [Column<'g>],
    /// For each of the encoding's bases.
    curves: Vec<Option<Matrix<'g>>>,
}

impl<'g> Factors<'_, 'g> {
    /// A column for each of a numeric factor's own terms. `None` for a category.
    fn numbers(&self, factor: &Factor) -> Option<Matrix<'g>> {
        let numbers = factor.basis.map_or(self.columns[factor.variable].numbers, |basis| self.curves[basis])?;
        Some((1..factor.power).fold(numbers, |power, _| power * numbers))
    }

    /// What a category's code adds to the index of a row's term. Where the row has none, that is past the last term.
    fn shifts(&self, factor: &Factor, stride: usize) -> impl Iterator<Item = u32> {
        self.columns[factor.variable].levels.iter().map(move |&level| factor.term_shift(level, stride))
    }

    fn shift(&self, factor: &Factor, stride: usize) -> Matrix<'g> {
        self.columns[factor.variable].codes.look_up(self.shifts(factor, stride).map(f64::from).collect(), 1)
    }

    fn dense(&self, feature: &Feature, width: usize) -> Option<Matrix<'g>> {
        let (mut numbers, mut shifts) = (Vec::new(), Vec::new());
        // For each term, the sum of the shifts of the rows that have it.
        let mut wanted = vec![0.0; width];
        for (factor, stride) in self.encoding.strides(feature) {
            let own_terms = (0..width).map(|term| term / stride % self.encoding.span(factor));
            if let Some(own) = self.numbers(factor) {
                numbers.push(own.pick(own_terms));
            } else {
                shifts.push(self.shift(factor, stride));
                wanted.iter_mut().zip(own_terms).for_each(|(sum, own)| *sum += (own * stride) as f64);
            }
        }
        let products = numbers.into_iter().reduce(|product, next| product * next)?;
        Some(if shifts.is_empty() { products } else { self.graph.sum(&shifts).equals(wanted).select(products, 0.0) })
    }

    fn indicators(&self, feature: &Feature, terms: Range<usize>) -> Indicators<'g> {
        if let [only] = &feature.0[..] {
            let terms = self.shifts(only, 1).map(|shift| terms.clone().nth(shift as usize)).collect();
            return Indicators { codes: self.columns[only.variable].codes, terms };
        }
        let shifts: Vec<_> =
            self.encoding.strides(feature).map(|(factor, stride)| self.shift(factor, stride)).collect();
        Indicators { codes: self.graph.sum(&shifts), terms: terms.map(Some).collect() }
    }
}
