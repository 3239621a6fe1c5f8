//! How far each row is from the fit, and how much it moves it.

use serde::Serialize;

use crate::kernel::Cholesky;
use crate::solve::Problem;

/// A leverage above this is 1 but for rounding.
const FULL_LEVERAGE: f64 = 1.0 - 1e-10;

/// One row's diagnostics, as in R. A row that counts several times has those of one of its copies.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Residual {
    /// The row's index in the table, from 0.
    pub row: usize,
    /// The fitted probability of the positive class.
    pub fitted: f64,
    /// The observed less the fitted share, in standard deviations.
    pub pearson: f64,
    /// The signed root of the row's part in the deviance.
    pub deviance: f64,
    /// The row's entry on the diagonal of the hat matrix.
    pub leverage: f64,
    /// Cook's distance. `None` for a row that has a parameter to itself.
    pub cooks_distance: Option<f64>,
}

/// For two classes. `counts` says how many copies each row stands for. `None` if the information is singular.
pub(super) fn residuals(problem: &Problem, parameters: &[f64], counts: Option<&[f64]>) -> Option<Vec<Residual>> {
    let information = problem.row_information(parameters);
    let forms = problem.design.quadratic_forms(&Cholesky::new(problem.design.gram(&information))?.inverse_factor());
    let residual = |(row, z): (usize, f64)| {
        let curve = problem.link().at(z);
        let y = problem.targets.soft_label(row, 1);
        let copies = counts.map_or(1.0, |counts| counts[row]);
        let weight = problem.targets.weight(row) / copies;
        let leverage = forms[row] * information[row] / copies;
        // (y - p) / √(pq) = y √(q/p) - (1 - y) √(p/q), which holds its digits in both tails.
        let root_odds = ((curve.ln_p - curve.ln_q) / 2.0).clamp(-300.0, 300.0).exp();
        let pearson = weight.sqrt() * (y / root_odds - (1.0 - y) * root_odds);
        let entropy = if y.fract() == 0.0 { 0.0 } else { -y * y.ln() - (1.0 - y) * (-y).ln_1p() };
        let deviance = (2.0 * weight * (curve.loss(y) - entropy)).max(0.0).sqrt().copysign(pearson);
        let cooks_distance = (leverage < FULL_LEVERAGE)
            .then(|| (pearson / (1.0 - leverage)).powi(2) * leverage / parameters.len() as f64);
        Residual {
            row: problem.design.selection.index(row),
            fitted: curve.p(),
            pearson,
            deviance,
            leverage,
            cooks_distance,
        }
    };
    Some(problem.scores(parameters).into_iter().enumerate().map(residual).collect())
}
