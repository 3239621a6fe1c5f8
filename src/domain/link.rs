//! Links: the curves that turn one unit's score into the probability of the positive class.

use std::f64::consts::{PI, SQRT_2};

use serde::{Deserialize, Serialize};

/// The curve from a score `z` to the probability of the positive class.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Link {
    /// `1 / (1 + exp(-z))`, under which coefficients are log odds ratios.
    #[default]
    Logit,
    /// The standard normal distribution function.
    Probit,
    /// `1 - exp(-exp(z))`, under which coefficients are log hazard ratios.
    Cloglog,
}

/// A link at one score. With `p` the probability, `q = 1 - p` and `d = dp/dz`, nothing here overflows or cancels.
pub(crate) struct Curve {
    pub ln_p: f64,
    pub ln_q: f64,
    /// `d / p`
    up: f64,
    /// `d / q`
    down: f64,
    /// `d' / d`
    pub density_slope: f64,
}

impl Link {
    pub(crate) fn at(self, z: f64) -> Curve {
        match self {
            Self::Logit => {
                let shared = (-z.abs()).exp().ln_1p();
                let (ln_p, ln_q) = (z.min(0.0) - shared, (-z).min(0.0) - shared);
                let (p, q) = (ln_p.exp(), ln_q.exp());
                Curve { ln_p, ln_q, up: q, down: p, density_slope: q - p }
            }
            Self::Probit => {
                let z = z.clamp(-1e150, 1e150);
                let ((ln_p, up), (ln_q, down)) = (normal_tail(z), normal_tail(-z));
                Curve { ln_p, ln_q, up, down, density_slope: -z }
            }
            Self::Cloglog => {
                let e = z.min(300.0).exp();
                let ln_p = match e {
                    ..1e-16 => z,
                    ..1.0 => (-(-e).exp_m1()).ln(),
                    _ => (-(-e).exp()).ln_1p(),
                };
                Curve { ln_p, ln_q: -e, up: (z.min(300.0) - e - ln_p).exp(), down: e, density_slope: 1.0 - e }
            }
        }
    }

    /// The score at which the probability is `p`.
    pub(crate) fn score(self, p: f64) -> f64 {
        match self {
            Self::Logit => (p / (1.0 - p)).ln(),
            Self::Probit => -SQRT_2 * statrs::function::erf::erfc_inv(2.0 * p),
            Self::Cloglog => (-(-p).ln_1p()).ln(),
        }
    }

    #[inline]
    pub(crate) fn log_odds(self, z: f64) -> f64 {
        if self == Self::Logit || !z.is_finite() {
            return z;
        }
        let curve = self.at(z);
        curve.ln_p - curve.ln_q
    }
}

impl Curve {
    pub fn p(&self) -> f64 {
        self.ln_p.exp()
    }

    /// `dp/dz`
    pub fn slope(&self) -> f64 {
        self.up * self.p()
    }

    /// The cross-entropy of a share `y` of successes.
    pub fn loss(&self, y: f64) -> f64 {
        -y * self.ln_p - (1.0 - y) * self.ln_q
    }

    /// The loss's first derivative in `z`.
    pub fn gradient(&self, y: f64) -> f64 {
        (1.0 - y) * self.down - y * self.up
    }

    /// The loss's second derivative in `z`.
    pub fn curvature(&self, y: f64) -> f64 {
        (y * self.up * (self.up - self.density_slope) + (1.0 - y) * self.down * (self.down + self.density_slope))
            .max(0.0)
    }

    /// The curvature expected under the model: Fisher's information.
    pub fn information(&self) -> f64 {
        self.up * self.down
    }
}

/// `ln Φ(z)` and `φ(z) / Φ(z)`.
fn normal_tail(z: f64) -> (f64, f64) {
    let ln_density = -0.5 * (z * z + (2.0 * PI).ln());
    if z < -30.0 {
        // Laplace's continued fraction, since erfc underflows below -38.
        let ratio = (1..=10).rev().fold(-z, |rest, k| -z + f64::from(k) / rest);
        return (ln_density - ratio.ln(), ratio);
    }
    let smaller = 0.5 * libm::erfc(z.abs() / SQRT_2);
    let ln_p = if z < 0.0 { smaller.ln() } else { (-smaller).ln_1p() };
    (ln_p, (ln_density - ln_p).exp())
}

impl std::fmt::Display for Link {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn derivatives_match_finite_differences_far_into_the_tails() {
        for link in [Link::Logit, Link::Probit, Link::Cloglog] {
            for z in [-1000.0, -40.0, -30.0, -3.0, 0.0, 0.7, 5.0, 20.0] {
                let (low, curve, high) = (link.at(z - 1e-5), link.at(z), link.at(z + 1e-5));
                for y in [0.0, 0.3, 1.0] {
                    let close = |exact: f64, rise: f64| (exact - rise / 2e-5).abs() <= 1e-6 * (1.0 + exact.abs());
                    assert!(close(curve.gradient(y), high.loss(y) - low.loss(y)), "{link} at {z}");
                    assert!(close(curve.curvature(y), high.gradient(y) - low.gradient(y)), "{link} at {z}");
                }
            }
            assert!((link.at(link.score(0.2)).p() - 0.2).abs() < 1e-12);
        }
    }

    #[test]
    fn probit_tail_matches_r() {
        // pnorm(-40, log.p = TRUE)
        assert!((Link::Probit.at(-40.0).ln_p + 804.608_442_013_753_8).abs() < 1e-10);
    }
}
