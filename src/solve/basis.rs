//! A change of basis that keeps a problem well conditioned, and the terms that are aliased.
//!
//! The square of the year is all but a straight line in it, and a timestamp is all but constant. Sums of squares would
//! lose what is left, so the solver gets the term less what the others explain, and the result is turned back at the end.

use std::sync::Arc;

use super::Problem;
use crate::domain::{Link, Output, Shape};
use crate::kernel;
use crate::kernel::{Cholesky, Column, Design, EliminatedRow, Elimination, Precision, add_scaled, dot, sum};

/// A sparse input is centred if its mean explains this share of its sum of squares, on this many evenly spaced rows.
const NEARLY_CONSTANT: f64 = 0.9;
const PROBES: usize = 256;
/// A term that earlier ones explain up to this share of its sum of squares is judged on its own residuals.
const SUSPECT: f64 = 1e-7;
/// What a Gram matrix can tell from zero, as a share of a sum of squares.
const GRAM_ROUNDING: f64 = 1e-11;
/// R's `glm` keeps a term whose residuals are this share of its length, and so do we.
const KEPT_BY_R: f64 = 1e-11;
/// Residuals under this share of a term's spread, as twelve digits in a file leave them, are rounding.
const FILE_ROUNDING: f64 = 1e-10;
/// Residuals under this share of the numbers that cancel in them are rounding.
const FLOAT_ROUNDING: f64 = 1e-14;

/// A term that stands for itself less multiples of others, which are as earlier substitutions have left them.
///
/// An index is that of a coefficient: 0 for the intercept, and then the terms.
#[derive(Clone, Debug)]
pub(crate) struct Substitution {
    pub index: usize,
    pub less: Vec<(usize, f64)>,
}

/// Turns a row of the model's terms, or any combination of their coefficients, into the same in the new basis.
pub(crate) fn substitute(substitutions: &[Substitution], row: &mut [f64]) {
    for Substitution { index, less } in substitutions {
        row[*index] -= less.iter().map(|&(other, multiple)| multiple * row[other]).sum::<f64>();
    }
}

/// Adds `sign × multiple` times each substituted term's weights to those of the others. The intercepts come last.
fn spread_weights<'a>(
    substitutions: impl Iterator<Item = &'a Substitution>,
    sign: f64,
    parameters: &mut [f64],
    outputs: usize,
) {
    let size = parameters.len() / outputs;
    let row = |index: usize| (index + size - 1) % size * outputs;
    for Substitution { index, less } in substitutions {
        let weights = parameters[row(*index)..][..outputs].to_vec();
        for &(other, multiple) in less {
            add_scaled(&mut parameters[row(other)..][..outputs], sign * multiple, &weights);
        }
    }
}

impl Problem {
    /// The same problem with the sparse inputs that lie far from zero as dense columns, which can be centred.
    pub fn densified(mut self) -> Self {
        let Some(sparse) = self.design.sparse.clone().filter(|sparse| !sparse.values.is_empty()) else { return self };
        let probes = (0..self.rows()).step_by(self.rows().div_ceil(PROBES));
        let mut sums = foldhash::HashMap::<usize, (f64, f64)>::default();
        for row in probes.clone() {
            sparse.for_row(row, |column, x| {
                let (sum, squares) = sums.entry(column).or_default();
                (*sum, *squares) = (*sum + x, *squares + x * x);
            });
        }
        sums.retain(|_, (sum, squares)| *sum * *sum > NEARLY_CONSTANT * probes.len() as f64 * *squares);
        let mut distant: Vec<usize> = sums.into_keys().collect();
        distant.sort_unstable();
        if distant.is_empty() {
            return self;
        }
        let mut columns = vec![vec![0.0; self.rows()]; distant.len()];
        let mut copy = |row: usize, column: usize, value: f64| {
            if let Ok(index) = distant.binary_search(&column) {
                columns[index][row] = value;
            }
        };
        (0..self.rows()).for_each(|row| sparse.for_row(row, |column, value| copy(row, column, value)));
        let inputs = distant.iter().map(|column| self.design.columns.len() + column);
        self.replace(inputs.zip(columns).map(|(input, values)| (input, values, Vec::new())).collect());
        self
    }

    /// The same problem without its aliased terms, and with those that nearly are replaced by their residuals.
    pub fn independent(&self) -> Self {
        let (weights, order) = (self.targets.relative_weights(), self.term_order());
        // Terms that a sample tells apart with ease are independent in the whole.
        let size = 50 * (self.design.width() + 20);
        if self.rows() > 4 * size
            && kernel::are_independent(&self.gram(Precision::Double, &weights, Some(size)), 100.0 * SUSPECT)
        {
            return self.clone();
        }
        let gram = self.design.gram(&weights);
        if kernel::are_independent(&gram, SUSPECT) {
            return self.clone();
        }

        let mut gram_schmidt = GramSchmidt {
            design: &self.design,
            weights,
            gram,
            elimination: Elimination::default(),
            kept: Vec::new(),
            residuals: Vec::new(),
        };
        let replacements: Vec<_> = order.into_iter().filter_map(|input| gram_schmidt.take(input)).collect();
        let terms = self.terms_of(gram_schmidt.kept);
        let mut problem = self.clone();
        problem.replace(replacements);
        let kept =
            (0..problem.design.width()).filter(|&input| terms.binary_search(&problem.design.terms[input]).is_ok());
        problem.select(&kept.collect::<Vec<_>>())
    }

    /// For each input, whether it is `aliased` or has a part in one that is.
    pub fn collinear(&self, aliased: &[usize]) -> Vec<bool> {
        let mut is_collinear = vec![false; self.design.width() + 1];
        if aliased.is_empty() {
            return is_collinear;
        }
        aliased.iter().for_each(|&input| is_collinear[input] = true);
        let kept: Vec<usize> = (0..is_collinear.len()).filter(|&input| !is_collinear[input]).collect();
        let gram = self.design.gram(&self.targets.relative_weights());
        let Some(factor) = Cholesky::of_part(&gram, &kept) else { return vec![true; is_collinear.len()] };
        for &input in aliased {
            let mut multiples: Vec<f64> = kept.iter().map(|&other| gram[(other, input)]).collect();
            factor.solve(&mut multiples);
            for (&other, multiple) in kept.iter().zip(multiples) {
                is_collinear[other] |=
                    multiple.abs() * gram[(other, other)].sqrt() > KEPT_BY_R * gram[(input, input)].sqrt();
            }
        }
        is_collinear
    }

    /// Gives inputs new values, as dense columns that are centred and scaled. They follow the other dense ones.
    fn replace(&mut self, replacements: Vec<Replacement>) {
        if replacements.is_empty() {
            return;
        }
        let mut is_replaced = vec![false; self.design.width()];
        let mut new = self.design.select(&[]);
        let mut substitutions = Vec::new();
        for (input, values, less) in replacements {
            is_replaced[input] = true;
            new.columns.push(Column::new(Arc::new(new.selection.scatter(values).into())));
            new.terms.push(self.design.terms[input]);
            substitutions.push(Substitution { index: 1 + self.design.terms[input], less });
        }
        let moments = new.moments(&self.targets);
        let mut centres = foldhash::HashMap::<usize, f64>::default();
        for ((column, moments), Substitution { index, less }) in
            new.columns.iter_mut().zip(moments).zip(&mut substitutions)
        {
            column.standardise(&moments, moments.median);
            // The residuals were found from earlier ones that had not been centred yet.
            let shift: f64 = less.iter().filter_map(|(other, multiple)| Some(multiple * centres.get(other)?)).sum();
            less.push((0, column.centre + shift));
            centres.insert(*index, column.centre);
        }
        let others: Vec<usize> = (0..self.design.width()).filter(|&input| !is_replaced[input]).collect();
        let mut design = self.design.select(&others);
        design.terms.splice(design.columns.len()..design.columns.len(), new.terms);
        design.columns.extend(new.columns);
        *self = Self {
            substitutions: [&self.substitutions[..], &substitutions].concat().into(),
            ..self.with_design(design)
        };
    }

    /// Parameters as a model keeps them: a row for every one of its `terms`, in the table's units.
    pub fn to_terms(&self, shape: &Shape, parameters: &[f64], terms: usize) -> Vec<f64> {
        let (units, weights) = (shape.layers[0].units, shape.layers[0].weights());
        let mut of_terms = vec![0.0; terms * units];
        for (input, (row, term)) in parameters[weights.clone()].chunks_exact(units).zip(&self.design.terms).enumerate()
        {
            add_scaled(&mut of_terms[term * units..][..units], self.design.scale(input), row);
        }
        of_terms.extend(&parameters[weights.end..]);
        spread_weights(self.substitutions.iter().rev(), -1.0, &mut of_terms[..(terms + 1) * units], units);
        of_terms
    }

    /// The inverse of [`Self::to_terms`], without hidden layers.
    pub fn to_inputs(&self, mut parameters: Vec<f64>) -> Vec<f64> {
        let outputs = self.outputs();
        spread_weights(self.substitutions.iter(), 1.0, &mut parameters, outputs);
        self.design.parameters(&parameters, outputs, parameters.len() - outputs)
    }
}

/// An input, its new value on each row, and the multiples of other coefficients' terms that were taken off it.
type Replacement = (usize, Vec<f64>, Vec<(usize, f64)>);

/// Gram–Schmidt over the terms in order: on their Gram matrix where that will do, and on the rows where it will not.
struct GramSchmidt<'a> {
    design: &'a Design,
    weights: Vec<f64>,
    gram: faer::Mat<f64>,
    elimination: Elimination,
    kept: Vec<usize>,
    /// The kept inputs that stand for their residuals, which are in the units of the design's inputs.
    residuals: Vec<(usize, Vec<f64>)>,
}

impl GramSchmidt<'_> {
    /// Keeps an input unless it is aliased, and returns its replacement if it needs one.
    fn take(&mut self, input: usize) -> Option<Replacement> {
        let square = self.gram[(input, input)];
        if self.kept.len() == self.weights.len() || square == 0.0 {
            return None;
        }
        let products = self.products_with_kept(self.gram.col_as_slice(input));
        let row = self.elimination.row(&products, square);
        // Indicators hold no rounding of their own, and thousands of them can be aliased.
        let is_indicator = input >= self.design.columns.len()
            && self.design.sparse.as_ref().is_some_and(|sparse| sparse.values.is_empty());
        if row.unexplained > square * if is_indicator { GRAM_ROUNDING } else { SUSPECT } {
            self.keep(input, row);
            return None;
        }
        if is_indicator {
            return None;
        }

        // Iterative refinement: what rounding has left of the earlier terms in the residuals is taken out again.
        let mut multiples = self.elimination.solve(&products);
        let (mut residuals, mut products) = (Vec::new(), Vec::new());
        for round in 0..3 {
            if round > 0 {
                add_scaled(&mut multiples, 1.0, &self.elimination.solve(&self.products_with_kept(&products)));
            }
            residuals = self.residuals_of(input, &multiples);
            let weighted: Vec<f64> =
                residuals.iter().zip(&self.weights).map(|(residual, weight)| residual * weight).collect();
            let length = dot(&weighted, &residuals).sqrt();
            if length <= self.rounding(input, &multiples) {
                return None;
            }
            products = self.design.sums(&weighted).iter().map(|[total, _]| *total).chain([sum(&weighted)]).collect();
            self.residuals.iter().for_each(|(other, values)| products[*other] = dot(&weighted, values));
            products[input] = length * length;
        }
        for (other, &product) in products.iter().enumerate() {
            (self.gram[(other, input)], self.gram[(input, other)]) = (product, product);
        }
        self.keep(input, self.elimination.row(&self.products_with_kept(&products), products[input]));

        let scale = self.design.scale(input);
        let index = |other: usize| self.design.terms.get(other).map_or(0, |term| term + 1);
        let in_units = |(&other, multiple): (&usize, f64)| (index(other), multiple * self.design.scale(other) / scale);
        let less = self.kept.iter().zip(multiples).map(in_units);
        let replacement = (input, residuals.iter().map(|residual| residual / scale).collect(), less.collect());
        self.residuals.push((input, residuals));
        Some(replacement)
    }

    fn keep(&mut self, input: usize, row: EliminatedRow) {
        self.elimination.push(row);
        self.kept.push(input);
    }

    fn products_with_kept(&self, products: &[f64]) -> Vec<f64> {
        self.kept.iter().map(|&other| products[other]).collect()
    }

    /// An input less `multiples` of the kept ones, on every row.
    fn residuals_of(&self, input: usize, multiples: &[f64]) -> Vec<f64> {
        let mut weights = vec![0.0; self.design.width() + 1];
        self.kept.iter().zip(multiples).for_each(|(&other, multiple)| weights[other] = -multiple);
        weights[input] = 1.0;
        let of_replaced: Vec<f64> =
            self.residuals.iter().map(|(other, _)| std::mem::take(&mut weights[*other])).collect();
        let shape = Shape::new(self.design.width(), &[], 1, Output::Binary(Link::Logit));
        let mut residuals = kernel::logits(self.design, &shape, &weights);
        for ((_, values), weight) in self.residuals.iter().zip(of_replaced) {
            add_scaled(&mut residuals, weight, values);
        }
        residuals
    }

    /// The length up to which an input's residuals are rounding.
    fn rounding(&self, input: usize, multiples: &[f64]) -> f64 {
        let spread = |input: usize| self.gram[(input, input)].sqrt();
        let length = |input: usize| {
            spread(input) + self.design.columns.get(input).map_or(0.0, |column| (column.centre * column.scale).abs())
        };
        let cancelled: f64 =
            self.kept.iter().zip(multiples).map(|(&other, multiple)| multiple.abs() * length(other)).sum();
        let rounding = f64::max(FILE_ROUNDING * spread(input), FLOAT_ROUNDING * (length(input) + cancelled));
        rounding.min(KEPT_BY_R * length(input)).max(f64::EPSILON * cancelled)
    }
}
