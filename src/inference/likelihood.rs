//! Deviances and likelihood-ratio tests.

use serde::Serialize;

use super::tails::chi_squared_p;
use crate::domain::{Labels, Targets, entropy};
use crate::message::Result;
use crate::solve::{Objective, Problem, Solver, exact};

/// A test whose statistic has a χ² distribution if the simpler model is true.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ChiSquared {
    /// The statistic.
    pub statistic: f64,
    /// Its degrees of freedom.
    pub df: usize,
    /// The chance of one at least as large.
    pub p_value: f64,
}

impl ChiSquared {
    /// `None` without a degree of freedom.
    pub(crate) fn new(statistic: f64, df: usize) -> Option<Self> {
        (df > 0).then(|| Self { statistic: statistic.max(0.0), df, p_value: chi_squared_p(statistic, df) })
    }
}

/// The likelihood-ratio test of leaving out one column, with every term that it occurs in.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ColumnTest {
    /// What is left out.
    pub name: String,
    /// `None` if the other columns can stand in for all its terms.
    pub test: Option<ChiSquared>,
    /// For a column with a spline, the test of that against a straight line.
    pub nonlinear: Option<ChiSquared>,
}

/// For successes out of trials: the sum of the log binomial coefficients, and the saturated log-likelihood with them.
pub(crate) fn binomial_constants(targets: &Targets<f64>, trials: Option<&[f64]>) -> (f64, f64) {
    let (Labels::Soft(soft_labels, _), Some(trials)) = (&targets.labels, trials) else { return (0.0, 0.0) };
    let (mut coefficients, mut entropy) = (0.0, 0.0);
    for (row, (&y, &n)) in soft_labels.iter().zip(trials).enumerate().filter(|(_, (y, _))| y.fract() != 0.0) {
        let successes = (y * n).round();
        coefficients += targets.weight(row) / n
            * (libm::lgamma(n + 1.0) - libm::lgamma(successes + 1.0) - libm::lgamma(n - successes + 1.0));
        entropy -= targets.weight(row) * (y * y.ln() + (1.0 - y) * (-y).ln_1p());
    }
    (coefficients, coefficients - entropy)
}

/// The highest log-likelihood, less any binomial coefficients. The inputs must be independent, and not separate the classes.
pub(crate) fn maximum(problem: &Problem) -> Result<f64> {
    let mean = if problem.design.width() == 0 && problem.targets.offsets.is_none() {
        -entropy(problem.priors().iter().copied())
    } else {
        -exact::minimise(&Solver::default(), &Objective::unpenalised(problem), None)?.value
    };
    Ok(mean * problem.targets.total)
}
