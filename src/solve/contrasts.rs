//! Combinations of a softmax's classes along which its Hessian nearly falls apart into blocks.

use faer::{Mat, Side};

use crate::kernel::{centre, dot, map_each, sum, tiles, vectorised};

/// What rounding leaves of the variance under a row that is sure of its class.
pub(super) const LEAST_VARIANCE: f64 = 1e-16;

/// The combinations of an input's weights that each get a block.
#[derive(Clone)]
pub(super) enum ClassBasis {
    Outputs,
    /// The outputs, less their mean. A gradient has no such mean, and a step should have none.
    CentredOutputs,
    Contrasts(Vec<Vec<f64>>),
}

impl ClassBasis {
    pub fn along(&self, index: usize, row: &[f64]) -> f64 {
        if let Self::Contrasts(contrasts) = self {
            row.iter().zip(&contrasts[index]).map(|(a, b)| a * b).sum()
        } else {
            row[index]
        }
    }

    /// Writes the weights that have these `amounts` along each combination.
    pub fn combine(&self, amounts: impl Iterator<Item = f64>, row: &mut [f64]) {
        if let Self::Contrasts(contrasts) = self {
            row.fill(0.0);
            for (amount, contrast) in amounts.zip(contrasts) {
                row.iter_mut().zip(contrast).for_each(|(value, along)| *value += amount * along);
            }
            return;
        }
        row.iter_mut().zip(amounts).for_each(|(value, amount)| *value = amount);
        if let Self::CentredOutputs = self {
            centre(row);
        }
    }
}

/// The eigenvectors of the mean of `diag(p) - p pᵀ`, but for the one that moves all classes together and changes nothing.
pub(super) fn contrasts(p: &[Vec<f64>], weights: &[f64]) -> Option<Vec<Vec<f64>>> {
    let classes = p.len();
    let together = map_each(classes, 4 * classes * weights.len(), |k| {
        let weighted: Vec<f64> = p[k].iter().zip(weights).map(|(p, weight)| p * weight).collect();
        (0..=k).map(|l| if l == k { sum(&weighted) } else { 0.0 } - dot(&weighted, &p[l])).collect::<Vec<f64>>()
    });
    // Adding the same number everywhere gives that last eigenvector the largest eigenvalue.
    let covariance = Mat::from_fn(classes, classes, |k, l| together[k.max(l)][k.min(l)] + 2.0 / classes as f64);
    let eigen = covariance.self_adjoint_eigen(Side::Lower).ok()?;
    Some((0..classes - 1).map(|at| eigen.U().col(at).iter().copied().collect()).collect())
}

/// Each row's curvature along one contrast: the contrast's variance under the row's probabilities.
pub(super) fn variances(contrast: &[f64], p: &[Vec<f64>], weights: &[f64]) -> Vec<f64> {
    const TILE_ROWS: usize = 256;
    let mut variances = Vec::with_capacity(weights.len());
    vectorised! {
        for rows in tiles(0..weights.len(), TILE_ROWS) {
            let (mut means, mut squares) = ([0.0; TILE_ROWS], [0.0; TILE_ROWS]);
            for (&along, p) in contrast.iter().zip(p) {
                for ((mean, square), p) in means.iter_mut().zip(&mut squares).zip(&p[rows.clone()]) {
                    (*mean, *square) = (p.mul_add(along, *mean), p.mul_add(along * along, *square));
                }
            }
            let moments = means.iter().zip(&squares).zip(&weights[rows]);
            variances.extend(moments.map(|((mean, square), weight)| weight * (square - mean * mean).max(LEAST_VARIANCE)));
        }
    }
    variances
}
