//! The covariance of the coefficients: model-based, or a sandwich.

use faer::Mat;
use serde::Serialize;

use crate::kernel::{Cholesky, map_each, product};
use crate::model::Covariance;
use crate::solve::Problem;

/// How much one column's variance is inflated by its correlation with the others.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Inflation {
    /// The column or interaction.
    pub name: String,
    /// Fox and Monette's generalised factor, which for one term is the usual one.
    pub vif: f64,
    /// The number of its coefficients.
    pub df: usize,
}

/// How the rows' scores are added up for a sandwich. A score here is a row's gradient, not its logit.
pub(crate) struct Scores {
    /// The rows of each independent unit, one unit after another, and where each unit ends.
    rows: Vec<u32>,
    ends: Vec<usize>,
    /// What each row's score is multiplied by, and what the whole is.
    factors: Vec<f64>,
    correction: f64,
}

impl Scores {
    /// Independent rows. One that counts `n` times is `n` units, and so adds `n` squares rather than `n²`.
    pub fn of_rows(problem: &Problem, counts: Option<&[f64]>) -> Self {
        let (count, targets) = (problem.rows(), &problem.targets);
        let factor = |row: usize| targets.weight(row) / counts.map_or(1.0, |counts| counts[row].sqrt()) / targets.total;
        let factors = (0..count).map(factor).collect();
        Self { rows: (0..count as u32).collect(), ends: (1..=count).collect(), factors, correction: 1.0 }
    }

    pub fn of_clusters(problem: &Problem, clusters: &[u32], count: usize) -> Self {
        let mut rows: Vec<u32> = (0..problem.rows() as u32).collect();
        rows.sort_by_key(|&row| clusters[row as usize]);
        let ends =
            (0..count as u32).map(|cluster| rows.partition_point(|&row| clusters[row as usize] <= cluster)).collect();
        Self { rows, ends, factors: problem.targets.relative_weights(), correction: count as f64 / (count - 1) as f64 }
    }

    /// The sum of the outer products of the units' scores.
    fn meat(&self, problem: &Problem, parameters: &[f64]) -> Mat<f64> {
        /// The units whose scores go into one matrix product.
        const BATCH: usize = 256;
        /// Each parallel part sums into a matrix of its own, so a large one is summed in one part.
        const PARTS: usize = 8;
        const LARGEST_IN_PARTS: usize = 1000;
        let (size, outputs) = (parameters.len(), problem.outputs());
        let residuals: Vec<Vec<f64>> = if outputs == 1 {
            let residual = |(row, z): (usize, f64)| problem.link().at(z).gradient(problem.targets.soft_label(row, 1));
            vec![problem.scores(parameters).into_iter().enumerate().map(residual).collect()]
        } else {
            let less_labels = |(class, p): (usize, Vec<f64>)| {
                p.iter().enumerate().map(|(row, p)| p - problem.targets.soft_label(row, class)).collect()
            };
            problem.probabilities(parameters).into_iter().enumerate().map(less_labels).collect()
        };
        let parts = if size > LARGEST_IN_PARTS { 1 } else { PARTS };
        let sums = map_each(parts, self.ends.len() * size * size / 4, |part| {
            let mut meat = Mat::<f64>::zeros(size, size);
            for first in (0..self.ends.len()).step_by(BATCH).skip(part).step_by(parts) {
                let mut scores = Mat::<f64>::zeros(size, BATCH.min(self.ends.len() - first));
                for (index, unit) in (first..first + scores.ncols()).enumerate() {
                    let score = scores.col_as_slice_mut(index);
                    for &row in &self.rows[unit.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[unit]] {
                        let row = row as usize;
                        let mut add = |input: usize, x: f64| {
                            (0..outputs)
                                .for_each(|k| score[input * outputs + k] += self.factors[row] * residuals[k][row] * x)
                        };
                        problem.design.for_row(row, &mut add);
                        add(problem.design.width(), 1.0);
                    }
                }
                meat += product(scores.as_ref(), scores.transpose());
            }
            meat
        });
        sums.into_iter().reduce(|a, b| a + b).unwrap_or_else(|| Mat::zeros(size, size)) * self.correction
    }
}

/// The covariance of each later class's parameters against class 0's: class 1's weights and intercept, then class 2's, ….
///
/// `information` is that of the mean cost.
pub(crate) fn coefficient_covariance(
    problem: &Problem,
    parameters: &[f64],
    information: &Cholesky,
    scores: Option<&Scores>,
) -> Mat<f64> {
    let bread = information.inverse();
    let (size, outputs) = (problem.design.width() + 1, problem.outputs());
    let all = match scores {
        Some(scores) => {
            product(product(bread.as_ref(), scores.meat(problem, parameters).as_ref()).as_ref(), bread.as_ref())
        }
        None => bread / problem.targets.total,
    };
    if outputs == 1 {
        return all;
    }
    Mat::from_fn(size * (outputs - 1), size * (outputs - 1), |a, b| {
        let ((i, k), (j, l)) = ((a % size * outputs, 1 + a / size), (b % size * outputs, 1 + b / size));
        all[(i + k, j + l)] - all[(i + k, j)] - all[(i, j + l)] + all[(i, j)]
    })
}

/// For each group of coefficients, `det V_gg × det (V⁻¹)_gg`, where `V` is over all the groups.
pub(super) fn inflation_factors(covariance: &Covariance, groups: &[Vec<usize>]) -> Option<Vec<f64>> {
    let all: Vec<_> = groups.iter().flatten().map(|&index| covariance.combination([(index, 1.0)])).collect();
    let matrix = Mat::from_fn(all.len(), all.len(), |i, j| covariance.between(&all[i], &all[j]));
    let inverse = Cholesky::new(matrix.clone())?.inverse();
    let mut start = 0;
    let of_group = |group: &Vec<usize>| {
        let block =
            |matrix: &Mat<f64>| Cholesky::new(matrix.submatrix(start, start, group.len(), group.len()).to_owned());
        let log = block(&matrix)?.log_determinant() + block(&inverse)?.log_determinant();
        start += group.len();
        Some(log.exp())
    };
    groups.iter().map(of_group).collect()
}
