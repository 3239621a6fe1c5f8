//! What a fit has left to explain, in the form that score tests take.

use faer::{Mat, MatRef};

use crate::domain::Groups;
use crate::kernel::{Cholesky, dot, product, vectorised};
use crate::solve::Problem;

/// Keeps the classes' covariance invertible where a class is all but absent, or all but certain.
const LEAST_VARIANCE: f64 = 1e-6;

/// For terms `Z`, each column of `Zᵀ scores` has the covariance `Zᵀ diag(curvatures) Z` if the terms add nothing.
///
/// That is exact for two classes. With more, it takes every row's covariance of the classes for a multiple of their mean,
/// so that one matrix serves all the classes.
pub(super) struct Residuals {
    /// `[rows, outputs]`
    pub scores: Mat<f32>,
    pub curvatures: Vec<f32>,
    /// The degrees of freedom of one term: one less than the classes.
    pub freedom: f64,
    /// What weights multiply the scores' variance by. The scores have been divided by its root.
    pub dispersion: f64,
    /// What groups multiply it by again, for a term that is constant within them.
    pub clustering: f64,
}

impl Residuals {
    pub fn new(problem: &Problem, parameters: &[f64], groups: Option<&Groups>) -> Self {
        let (mut scores, curvatures) = Self::scores_and_curvatures(problem, parameters);
        let freedom = (problem.classes() - 1) as f64;
        let expected = freedom * curvatures.iter().map(|&curvature| f64::from(curvature)).sum::<f64>();
        let of_rows = f64::from(scores.squared_norm_l2()).max(LEAST_VARIANCE);
        let of_groups = groups.map_or(of_rows, |groups| {
            let mut sums = Mat::<f64>::zeros(groups.count, scores.ncols());
            for (row, &group) in groups.of_row.iter().enumerate() {
                (0..scores.ncols())
                    .for_each(|output| sums[(group as usize, output)] += f64::from(scores[(row, output)]));
            }
            sums.squared_norm_l2()
        });
        let dispersion = if problem.targets.weights.is_some() { of_rows / expected.max(LEAST_VARIANCE) } else { 1.0 };
        scores *= faer::Scale(dispersion.sqrt().recip() as f32);
        Self { scores, curvatures, freedom, dispersion, clustering: (of_groups / of_rows).max(1.0) }
    }

    fn scores_and_curvatures(problem: &Problem, parameters: &[f64]) -> (Mat<f32>, Vec<f32>) {
        let (targets, rows, classes) = (&problem.targets, problem.rows(), problem.classes());
        let residual = |row: usize, class: usize, p: f64| targets.weight(row) * (targets.soft_label(row, class) - p);
        if classes == 2 {
            let p: Vec<f64> = problem.scores(parameters).into_iter().map(|z| problem.link().at(z).p()).collect();
            let curvatures = (0..rows).map(|row| (targets.weight(row) * p[row] * (1.0 - p[row])) as f32);
            return (Mat::from_fn(rows, 1, |row, _| residual(row, 1, p[row]) as f32), curvatures.collect());
        }
        let p = problem.probabilities(parameters);
        let weighted = Mat::from_fn(rows, classes, |row, class| targets.weight(row) * p[class][row]);
        let curvature = |row: usize| (0..classes).map(|class| weighted[(row, class)] * (1.0 - p[class][row])).sum();
        let curvatures: Vec<f64> = (0..rows).map(curvature).collect();
        let total = curvatures.iter().sum::<f64>().max(f64::MIN_POSITIVE);

        // A row's residuals add up to zero, so the same number in every cell changes no statistic, and makes up the rank.
        let mut covariance = Mat::from_fn(classes, classes, |k, l| 1.0 - dot(weighted.col_as_slice(k), &p[l]) / total);
        for class in 0..classes {
            covariance[(class, class)] += weighted.col_as_slice(class).iter().sum::<f64>() / total + LEAST_VARIANCE;
        }
        let whitening = Cholesky::damped(&covariance)
            .map_or_else(|| Mat::zeros(classes, classes), |factor| factor.inverse_factor());
        let residuals = Mat::from_fn(rows, classes, |row, class| residual(row, class, p[class][row]));
        let scores = product(residuals.as_ref(), whitening.transpose());
        let curvatures = curvatures.into_iter().map(|curvature| curvature as f32);
        (Mat::from_fn(rows, classes, |row, class| scores[(row, class)] as f32), curvatures.collect())
    }
}

/// `diag(weights) × matrix`
pub(super) fn weighted(matrix: &Mat<f32>, weights: &[f32]) -> Mat<f32> {
    let mut weighted = matrix.clone();
    vectorised! {
        for column in 0..weighted.ncols() {
            weighted.col_as_slice_mut(column).iter_mut().zip(weights).for_each(|(value, weight)| *value *= weight);
        }
    }
    weighted
}

/// `leftᵀ × right`. The sums over the rows are most of a search's work, and `f32` is enough to rank terms by.
pub(super) fn cross_product(left: MatRef<f32>, right: MatRef<f32>) -> Mat<f64> {
    let sums = product(left.transpose(), right);
    Mat::from_fn(sums.nrows(), sums.ncols(), |row, column| sums[(row, column)].into())
}
