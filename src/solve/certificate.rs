//! The check that every exact fit ends with. It looks at the returned point alone, and trusts no Hessian.
//!
//! At the optimum each parameter's gradient is a sum of the rows' parts and the penalty's that cancel. The backward error
//! is the share of them that does not: moving every input and strength by that share could make the point exactly
//! optimal. It does not depend on a column's units, and a wild row cannot hide it as it hides Newton's decrement.

use super::Objective;
use super::lasso::subgradient;
use super::objective::Point;
use crate::kernel::{add_scaled, dot};

/// The largest backward error of a fit that is returned. The objective's own error is about the square of it.
pub(super) const TOLERANCE: f64 = 1e-6;
/// A softmax's gradients for one input add up to zero, so each carries the rounding of the largest.
const SOFTMAX_ROUNDING: f64 = 1e-14;

/// The largest backward error of any parameter. `point` must have its magnitudes.
pub(super) fn backward_error(objective: &Objective, point: &Point) -> f64 {
    let lasso = objective.lasso();
    let (mut violations, scales) = (subgradient(point, &lasso), scales(objective, point, &lasso));
    if let Some(fixed) = objective.fixed {
        // The constraint's Lagrange multiplier, by least squares, takes up what it can.
        let weighted: Vec<f64> =
            fixed.iter().zip(&scales).map(|(along, scale)| along / scale.powi(2).max(1e-200)).collect();
        let multiplier = dot(&weighted, &violations) / dot(&weighted, fixed);
        add_scaled(&mut violations, -multiplier, fixed);
    }
    let errors = violations.iter().zip(&scales).map(|(violation, scale)| violation.abs() / scale);
    if !point.value.is_finite() || errors.clone().any(f64::is_nan) { f64::INFINITY } else { errors.fold(0.0, f64::max) }
}

/// What each parameter's gradient is measured against.
fn scales(objective: &Objective, point: &Point, lasso: &[f64]) -> Vec<f64> {
    let ridges = objective.strengths.ridge.iter().chain(&[0.0]);
    let mut scales = Vec::with_capacity(lasso.len());
    for (magnitudes, &ridge) in point.magnitudes.chunks_exact(objective.problem.outputs()).zip(ridges) {
        let rounding = magnitudes.iter().copied().fold(0.0, f64::max) * (SOFTMAX_ROUNDING / TOLERANCE);
        // This bounds `ridge × |w|`, and under a ridge a gradient `g` can gain at most `g² / (2 × ridge)`.
        let ridge_part = (2.0 * ridge).sqrt() * objective.scale(point).sqrt();
        let floor = rounding + ridge_part + lasso[scales.len()] + f64::MIN_POSITIVE;
        scales.extend(magnitudes.iter().map(|magnitude| magnitude + floor));
    }
    scales
}
