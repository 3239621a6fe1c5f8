//! A weighted sum of terms, split among the table's columns by their Shapley values.
//!
//! In a term `t`, a coalition `S` of its columns is worth `t_S × mean(t_rest)`: the row's own product of their factors,
//! times the training mean of the other factors' product. A column's Shapley value is a fixed combination of those
//! worths. So it is linear both in the terms' multipliers and in the row's inputs, which are its terms and margins.

use indexmap::{IndexMap, IndexSet};

use super::encoding::{Encoding, Feature, Variable, VariableKind};
use super::{Means, Values};
use crate::domain::RowSelection;
use crate::kernel::{Design, add_scaled};
use crate::message::text::shortened;
use crate::message::{Result, limits};

/// A column gains `coefficient × the term's multiplier × the row's input`.
#[derive(Clone, Copy, Debug)]
struct Share {
    input: u32,
    column: u32,
    term: u32,
    coefficient: f64,
}

/// The `input` of a share that is the same in every row.
const CONSTANT: u32 = u32::MAX;

#[derive(Clone, Debug)]
pub(crate) struct Shapley {
    /// The names of the columns. After the `named` ones, each index of sparse input is one.
    pub columns: Vec<String>,
    pub named: usize,
    /// Its terms are the inputs: the margins', and then the model's own from `first_term`.
    inputs: Encoding,
    pub first_term: usize,
    /// In the order of their inputs and columns.
    shares: Vec<Share>,
}

/// The shares under some multipliers, added up over the terms.
#[derive(Clone, Debug)]
pub(crate) struct Slopes {
    /// Each column's contribution to a row that has no stored input.
    constants: Vec<f64>,
    /// The columns of sparse input, from the largest constant to the smallest.
    sparse_by_size: Vec<usize>,
    /// `(column, slope)`. Those of an input run from its start to the next.
    slopes: Vec<(usize, f64)>,
    starts: Vec<usize>,
}

impl Shapley {
    pub fn new(encoding: &Encoding, means: &Means) -> Result<Self> {
        check_size(encoding)?;
        let mut inputs = encoding.with_features([encoding.margins(), encoding.features.clone()].concat());
        let centres = [&means.margins[..], &encoding.term_centres()].concat();
        inputs.centres = inputs.dense_terms().map(|input| centres[input]).collect();

        let is_sparse = |variable: &Variable| matches!(variable.holds, VariableKind::Sparse { .. });
        // A set, since an offset may be a feature too.
        let variables = encoding.variables.iter().filter(|variable| !is_sparse(variable));
        let named: IndexSet<&String> = variables.map(|variable| &variable.name).collect();
        let mut columns: Vec<String> = named.iter().map(|&name| name.clone()).collect();
        if let Some(last) = encoding.features.last().filter(|last| is_sparse(&encoding.variables[last.0[0].variable])) {
            columns.extend((0..encoding.width_of(last)).map(|term| encoding.name_within(last, term)));
        }
        let column_of = |variable: usize, term: usize| {
            let variable = &encoding.variables[variable];
            if is_sparse(variable) { named.len() + term } else { named.get_index_of(&variable.name).unwrap_or(0) }
        };
        let shares = shares(encoding, &inputs, &[&means.margins[..], &means.terms].concat(), column_of);
        Ok(Self { columns, named: named.len(), inputs, first_term: means.margins.len(), shares })
    }

    /// The inputs of rows that can be scored. The model's own terms are centred as it has them.
    pub fn design(&self, values: &[Values], rows: &RowSelection) -> Result<Design> {
        self.inputs.design(values, rows)
    }

    /// For a multiplier of each term, and then of any offset.
    pub fn slopes(&self, multipliers: &[f64]) -> Slopes {
        let mut constants = vec![0.0; self.columns.len()];
        let mut slopes = Vec::new();
        let mut starts = Vec::new();
        for run in self.shares.chunk_by(|a, b| (a.input, a.column) == (b.input, b.column)) {
            let total: f64 = run.iter().map(|share| share.coefficient * multipliers[share.term as usize]).sum();
            if run[0].input == CONSTANT {
                // Adding 0 takes the sign off a zero.
                constants[run[0].column as usize] = total + 0.0;
            } else {
                starts.resize(run[0].input as usize + 1, slopes.len());
                slopes.push((run[0].column as usize, total));
            }
        }
        starts.resize(self.first_term + multipliers.len() + 1, slopes.len());
        let mut sparse_by_size: Vec<usize> = (self.named..constants.len()).collect();
        sparse_by_size.sort_unstable_by_key(|&column| rank(&(column, constants[column])));
        Slopes { constants, sparse_by_size, slopes, starts }
    }
}

impl Slopes {
    /// Calls `write` with each of these rows of [`Shapley::design`], and its `count` largest `(column, contribution)`.
    pub fn largest(
        &self,
        count: usize,
        design: &Design,
        rows: &[usize],
        mut write: impl FnMut(usize, &[(usize, f64)]),
    ) {
        let named = self.constants.len() - self.sparse_by_size.len();
        let of_dense = self.of_dense_inputs(&self.constants[..named], design, rows);
        let mut found = Vec::new();
        for (index, &row) in rows.iter().enumerate() {
            found.clear();
            found.extend((0..named).map(|column| (column, of_dense[column * rows.len() + index])));
            if let Some(sparse) = &design.sparse {
                sparse.for_row(row, |input, value| {
                    for &(column, slope) in self.of(design.terms[design.columns.len() + input]) {
                        if column < named {
                            found[column].1 += slope * value;
                        } else {
                            found.push((column, self.constants[column] + slope * value));
                        }
                    }
                });
            }
            self.add_absent_indices(count, &mut found);
            if count < found.len() {
                found.select_nth_unstable_by_key(count, rank);
                found.truncate(count);
            }
            found.sort_unstable_by_key(rank);
            write(row, &found);
        }
    }

    #[inline]
    fn of(&self, input: usize) -> &[(usize, f64)] {
        &self.slopes[self.starts[input]..self.starts[input + 1]]
    }

    /// `[columns, rows]`: the `constants`, plus what the dense inputs add.
    fn of_dense_inputs(&self, constants: &[f64], design: &Design, rows: &[usize]) -> Vec<f64> {
        let mut totals = Vec::with_capacity(constants.len() * rows.len());
        constants.iter().for_each(|&constant| totals.resize(totals.len() + rows.len(), constant));
        let table_rows: Vec<usize> = rows.iter().map(|&row| design.selection.index(row)).collect();
        let mut centred = vec![0.0; rows.len()];
        for (dense, &input) in design.columns.iter().zip(&design.terms) {
            let (values, centre) = (&dense.values[..], dense.centre);
            centred.iter_mut().zip(&table_rows).for_each(|(centred, &row)| *centred = values[row] - centre);
            for &(column, slope) in self.of(input) {
                add_scaled(&mut totals[column * rows.len()..], slope, &centred);
            }
        }
        totals
    }

    /// Of the sparse indices that a row lacks, adds the `count` that could be among its largest.
    fn add_absent_indices(&self, count: usize, found: &mut Vec<(usize, f64)>) {
        let present = found.len();
        for &column in &self.sparse_by_size {
            if found.len() - present == count {
                break;
            }
            if found[..present].binary_search_by_key(&column, |&(column, _)| column).is_err() {
                found.push((column, self.constants[column]));
            }
        }
    }
}

/// Every column's shares, from the `means` of the `inputs`. `column_of` takes a variable and a term within its feature.
fn shares(
    encoding: &Encoding,
    inputs: &Encoding,
    means: &[f64],
    column_of: impl Fn(usize, usize) -> usize,
) -> Vec<Share> {
    let centres = inputs.term_centres();
    let starts: IndexMap<&Feature, usize> = inputs.ranges().map(|(subset, terms)| (subset, terms.start)).collect();
    // The offset is the first margin, and counts as one more term.
    let offset = encoding.offset.map(|_| (&inputs.features[0], encoding.width()..encoding.width() + 1));
    let mut shares = Vec::new();
    for (feature, terms) in encoding.ranges().chain(offset) {
        let (players, subsets) = (feature.variables(), feature.subsets());
        for (index, term) in terms.enumerate() {
            let input = |subset: &Feature| Some(starts[subset] + encoding.index_within(subset, feature, index));
            // Each coalition's input. In reverse they are those of the players that it leaves out.
            let coalitions: Vec<_> = [None].into_iter().chain(subsets[1..].iter().map(input)).collect();
            for (player, &variable) in players.iter().enumerate() {
                let column = column_of(variable, index) as u32;
                let share = |input, coefficient| Share { input, column, term: term as u32, coefficient };
                let mut constant = 0.0;
                for (coalition, (own, rest)) in coalitions.iter().zip(coalitions.iter().rev()).enumerate() {
                    let mean_of_rest = rest.map_or(1.0, |rest| means[rest]);
                    let coefficient = shapley_weight(players.len(), player, coalition) * mean_of_rest;
                    constant += coefficient * own.map_or(1.0, |own| centres[own]);
                    shares.extend(own.map(|own| share(own as u32, coefficient)));
                }
                shares.push(share(CONSTANT, constant));
            }
        }
    }
    shares.sort_by_key(|share| (share.input, share.column));
    shares
}

/// Refuses products whose coalitions would be too many.
fn check_size(encoding: &Encoding) -> Result<()> {
    let help = "for reasons, fit a model with smaller products";
    let mut shares = 0;
    for (feature, terms) in encoding.ranges().filter(|(feature, _)| feature.0.len() > 1) {
        let players = feature.variables().len();
        limits::FACTORS.check(&format!("`{}`", shortened(&encoding.feature_name(feature), 60)), players, help)?;
        shares += (terms.len() * players) << players;
    }
    limits::SHARES.check("the model", shares, help)
}

/// What a coalition's worth is multiplied by in one player's Shapley value. Bit `i` of `coalition` is player `i`.
fn shapley_weight(players: usize, player: usize, coalition: usize) -> f64 {
    let factorial = |n: usize| (1..=n).product::<usize>() as f64;
    let others = (coalition & !(1 << player)).count_ones() as usize;
    let sign = if coalition >> player & 1 == 1 { 1.0 } else { -1.0 };
    sign * factorial(others) * factorial(players - 1 - others) / factorial(players)
}

/// Puts larger contributions first, and equal ones in the order of their columns.
#[inline]
fn rank(&(column, contribution): &(usize, f64)) -> u128 {
    u128::from(!contribution.abs().to_bits()) << 64 | column as u128
}

impl Encoding {
    /// Which of a `subset`'s terms is a factor of the feature's term number `term`.
    fn index_within(&self, subset: &Feature, feature: &Feature, term: usize) -> usize {
        let shared = self.strides(feature).filter(|(factor, _)| subset.0.contains(factor));
        let shifts = shared.zip(self.strides(subset));
        shifts.map(|((factor, stride), (_, own_stride))| term / stride % self.span(factor) * own_stride).sum()
    }
}
