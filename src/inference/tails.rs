//! Tail probabilities, accurate far out.

use std::f64::consts::SQRT_2;

use statrs::function::erf::erfc_inv;
use statrs::function::gamma::checked_gamma_ur;

/// The half-width, in standard errors, of an interval of this level.
pub(crate) fn normal_quantile(level: f64) -> f64 {
    SQRT_2 * erfc_inv(1.0 - level)
}

pub(super) fn two_sided_p(z: f64) -> f64 {
    libm::erfc(z.abs() / SQRT_2)
}

pub(super) fn chi_squared_p(statistic: f64, freedom: usize) -> f64 {
    checked_gamma_ur(freedom as f64 / 2.0, statistic.min(1e300) / 2.0).unwrap_or(1.0)
}
