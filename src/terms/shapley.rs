//! A weighted sum of terms, split among the table's columns by their Shapley values.
//!
//! In a term `t`, a coalition `S` of its columns is worth `t_S × mean(t_rest)`: the row's own product of their factors,
//! times the training mean of the other factors' product. A column's Shapley value is a fixed combination of those
//! worths. So it is linear both in the terms' multipliers and in the row's inputs, which are its terms and margins.

use std::ops::Range;

use indexmap::{IndexMap, IndexSet};

use super::encoding::{Encoding, Feature, VariableKind};
use super::{Means, Values};
use crate::domain::RowSelection;
use crate::kernel::Design;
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
    /// The names of the columns. Each index of sparse input is one.
    pub columns: Vec<String>,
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
    /// The columns, from the largest constant to the smallest.
    by_size: Vec<usize>,
    /// `(column, slope)`. Those of an input run from its start to the next.
    slopes: Vec<(usize, f64)>,
    starts: Vec<usize>,
}

/// Room for the contributions of one row after another.
pub(crate) struct Contributions {
    /// `(column, contribution)`
    found: Vec<(usize, f64)>,
    /// Each column's index in `found`, while a row is added up.
    indices: Vec<Option<u32>>,
}

impl Shapley {
    pub fn new(encoding: &Encoding, means: &Means) -> Result<Self> {
        check_size(encoding)?;
        let mut inputs = encoding.with_features([encoding.margins(), encoding.features.clone()].concat());
        let first_term = means.margins.len();
        let centres = [&means.margins[..], &encoding.term_centres()].concat();
        let means = [&means.margins[..], &means.terms].concat();
        inputs.centres = inputs.dense_terms().map(|input| centres[input]).collect();
        let centres = inputs.term_centres();
        let starts: IndexMap<&Feature, usize> = inputs.ranges().map(|(part, terms)| (part, terms.start)).collect();

        // The offset is the first margin, and counts as one more term.
        let offset = encoding.offset.map(|_| (&inputs.features[0], encoding.width()..encoding.width() + 1));
        let mut columns = IndexSet::new();
        let mut shares = Vec::new();
        for (feature, terms) in encoding.ranges().chain(offset) {
            let (variables, subsets) = (feature.variables(), feature.subsets());
            let everyone = subsets.len() - 1;
            for (index, term) in terms.enumerate() {
                let input_of = |subset: &Feature| starts[subset] + encoding.index_within(subset, feature, index);
                let input_of: Vec<Option<usize>> =
                    subsets.iter().map(|subset| (!subset.0.is_empty()).then(|| input_of(subset))).collect();
                for (player, &variable) in variables.iter().enumerate() {
                    let variable = &encoding.variables[variable];
                    let is_sparse = matches!(variable.holds, VariableKind::Sparse { .. });
                    let name = if is_sparse { encoding.name_within(feature, index) } else { variable.name.clone() };
                    let column = columns.insert_full(name).0 as u32;
                    let mut constant = Share { input: CONSTANT, column, term: term as u32, coefficient: 0.0 };
                    for coalition in 0..=everyone {
                        let mean_of_rest = input_of[everyone - coalition].map_or(1.0, |rest| means[rest]);
                        let coefficient = shapley_weight(variables.len(), player, coalition) * mean_of_rest;
                        constant.coefficient += coefficient * input_of[coalition].map_or(1.0, |input| centres[input]);
                        let share = |input: usize| Share { input: input as u32, coefficient, ..constant };
                        shares.extend(input_of[coalition].map(share));
                    }
                    shares.push(constant);
                }
            }
        }
        shares.sort_by_key(|share| (share.input, share.column));
        Ok(Self { columns: columns.into_iter().collect(), inputs, first_term, shares })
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
        let mut by_size: Vec<usize> = (0..constants.len()).collect();
        by_size.sort_unstable_by_key(|&column| rank(&(column, constants[column])));
        Slopes { constants, by_size, slopes, starts }
    }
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

impl Slopes {
    fn of(&self, input: usize) -> Range<usize> {
        self.starts[input]..self.starts[input + 1]
    }
}

impl Contributions {
    pub fn new(shapley: &Shapley) -> Self {
        Self { found: Vec::new(), indices: vec![None; shapley.columns.len()] }
    }

    /// The `count` largest of a row of [`Shapley::design`]. The work follows the row's stored inputs, not the columns.
    pub fn largest(&mut self, count: usize, slopes: &Slopes, design: &Design, row: usize) -> &[(usize, f64)] {
        let Self { found, indices } = self;
        found.clear();
        design.for_row(row, |input, value| {
            for &(column, slope) in &slopes.slopes[slopes.of(design.terms[input])] {
                let index = indices[column].get_or_insert_with(|| {
                    found.push((column, slopes.constants[column]));
                    found.len() as u32 - 1
                });
                found[*index as usize].1 += slope * value;
            }
        });
        let absent = slopes.by_size.iter().filter(|&&column| indices[column].is_none());
        let wanted = count.min(indices.len() - found.len());
        found.extend(absent.take(wanted).map(|&column| (column, slopes.constants[column])));
        found.iter().for_each(|&(column, _)| indices[column] = None);
        if count < found.len() {
            found.select_nth_unstable_by_key(count, rank);
            found.truncate(count);
        }
        found.sort_unstable_by_key(rank);
        found
    }
}
