//! The covariance of the coefficients: model-based, or a sandwich.

use faer::Mat;
use serde::{Deserialize, Serialize};

use crate::fit::Problem;
use crate::kernel::{Cholesky, add_scaled, map_each, product};

/// What the standard errors assume.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StandardErrors {
    /// The model is right: the inverse of the expected information.
    Model,
    /// Rows are independent: the HC0 sandwich.
    Robust,
    /// This many clusters of rows are independent: HC0 on their sums, times G / (G - 1).
    Clustered(usize),
    /// Each class is normal with the same covariance, as Fisher's discriminant has it.
    Normal,
}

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

/// How the rows' scores are added up for a sandwich.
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
        let factors = (0..problem.rows())
            .map(|row| {
                problem.targets.weight(row) / counts.map_or(1.0, |counts| counts[row].sqrt()) / problem.targets.total
            })
            .collect();
        Self {
            rows: (0..problem.rows() as u32).collect(),
            ends: (1..=problem.rows()).collect(),
            factors,
            correction: 1.0,
        }
    }

    pub fn of_clusters(problem: &Problem, clusters: &[u32], count: usize) -> Self {
        let mut rows: Vec<u32> = (0..problem.rows() as u32).collect();
        rows.sort_by_key(|&row| clusters[row as usize]);
        let ends =
            (0..count as u32).map(|cluster| rows.partition_point(|&row| clusters[row as usize] <= cluster)).collect();
        Self { rows, ends, factors: problem.shares(), correction: count as f64 / (count - 1) as f64 }
    }

    /// The sum of the outer products of the units' scores.
    fn meat(&self, problem: &Problem, parameters: &[f64]) -> Mat<f64> {
        const BATCH: usize = 256;
        let (size, outputs) = (parameters.len(), problem.outputs());
        let residuals: Vec<Vec<f64>> = if outputs == 1 {
            vec![
                problem
                    .scores(parameters)
                    .iter()
                    .enumerate()
                    .map(|(row, &z)| problem.link().at(z).gradient(problem.targets.share(row, 1)))
                    .collect(),
            ]
        } else {
            let less_labels = |(class, p): (usize, Vec<f64>)| {
                p.iter().enumerate().map(|(row, p)| p - problem.targets.share(row, class)).collect()
            };
            problem.probabilities(parameters).into_iter().enumerate().map(less_labels).collect()
        };
        let parts = if size > 1000 { 1 } else { 8 };
        let sums = map_each(parts, self.ends.len() * size * size / 4, |part| {
            let mut meat = Mat::zeros(size, size);
            for first in (0..self.ends.len()).step_by(BATCH).skip(part).step_by(parts) {
                let mut scores = Mat::zeros(size, BATCH.min(self.ends.len() - first));
                for (at, unit) in (first..first + scores.ncols()).enumerate() {
                    let score = scores.col_as_slice_mut(at);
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
    let (bread, size, outputs) = (information.inverse(), problem.design.width() + 1, problem.outputs());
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

/// A symmetric matrix, saved as its lower triangle row by row.
///
/// A model's is over its intercept and terms for each class after the first, with the terms centred. An aliased term has
/// zeros.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Covariance(Vec<f64>);

impl Covariance {
    pub fn from_fn(size: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        Self((0..size).flat_map(|i| (0..=i).map(move |j| (i, j))).map(|(i, j)| entry(i, j)).collect())
    }

    pub fn has_size(&self, size: usize) -> bool {
        size.checked_mul(size + 1) == Some(2 * self.0.len()) && self.0.iter().all(|entry| entry.is_finite())
    }

    pub fn get(&self, i: usize, j: usize) -> f64 {
        self.0[i.max(j) * (i.max(j) + 1) / 2 + i.min(j)]
    }

    /// The covariance of two combinations of the coefficients, each given as `(place, multiple)`.
    pub fn between(&self, left: &[(usize, f64)], right: &[(usize, f64)]) -> f64 {
        left.iter().map(|&(i, a)| a * right.iter().map(|&(j, b)| self.get(i, j) * b).sum::<f64>()).sum()
    }

    pub fn std_error(&self, combination: &[(usize, f64)]) -> f64 {
        self.between(combination, combination).max(0.0).sqrt()
    }

    /// For each group of coefficients, `det V_gg × det (V⁻¹)_gg`, where `V` is over all the groups.
    pub fn inflation(&self, groups: &[Vec<usize>]) -> Option<Vec<f64>> {
        let all = groups.concat();
        let inverse = Cholesky::new(Mat::from_fn(all.len(), all.len(), |i, j| self.get(all[i], all[j])))?.inverse();
        let (mut start, mut logs) = (0, vec![0.0; groups.len()]);
        let mut others = logs.clone();
        for (at, group) in groups.iter().enumerate() {
            logs[at] = Cholesky::new(Mat::from_fn(group.len(), group.len(), |i, j| self.get(group[i], group[j])))?
                .log_determinant();
            others[at] =
                Cholesky::new(inverse.submatrix(start, start, group.len(), group.len()).to_owned())?.log_determinant();
            start += group.len();
        }
        add_scaled(&mut logs, 1.0, &others);
        Some(logs.into_iter().map(f64::exp).collect())
    }
}
