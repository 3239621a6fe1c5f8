//! The cheapest approximation of a Hessian: one number for each input, measured about its mean.
//!
//! A category's indicators add up to the intercept, which no diagonal can show. About their means they have the curvature
//! `diag(d) - d dᵀ / Σd`, and that is inverted exactly, by the Sherman–Morrison formula.

use std::ops::Range;

use super::Objective;
use crate::kernel::sum;

/// A share of the intercept's curvature that rounding hides.
const UNSEEN: f64 = 1e-14;
/// Under L1, levels that move together soon reach zero, which resists them about as much as this share would.
const OF_KINKS: f64 = 0.02;

#[derive(Clone)]
pub(super) struct Diagonal {
    /// Each input's weighted mean, and the inverse of its curvature: about that mean, unless it is in a partition.
    inputs: Vec<[f64; 2]>,
    /// The intercept's curvature.
    total: f64,
    /// Each with its ridge.
    partitions: Vec<(Range<usize>, f64)>,
    least_resistance: f64,
}

impl Diagonal {
    pub fn new(objective: &Objective, weights: &[f64]) -> Self {
        let (design, ridge, total) = (&objective.problem.design, &objective.strengths.ridge, sum(weights).max(1e-280));
        let inverse = |curvature: f64, input: usize| (curvature + ridge[input]).max(1e-280).recip();
        let of_input = |(input, [sum, squares]): (usize, [f64; 2])| {
            [sum / total, inverse((squares - sum * sum / total).max(1e-12 * squares), input)]
        };
        let mut inputs: Vec<[f64; 2]> = design.sums(weights).into_iter().enumerate().map(of_input).collect();
        for input in design.partitions.iter().cloned().flatten() {
            inputs[input][1] = inverse(inputs[input][0] * total, input);
        }
        let partitions = design.partitions.iter().map(|run| (run.clone(), ridge[run.start])).collect();
        let least_resistance = if objective.strengths.has_lasso() { OF_KINKS } else { 0.0 };
        Self { inputs, total, partitions, least_resistance }
    }

    pub fn solve(&self, vector: &mut [f64], is_free: impl Fn(usize) -> bool) {
        let Some((intercept, weights)) = vector.split_last_mut() else { return };
        for (input, (value, [mean, inverse])) in weights.iter_mut().zip(&self.inputs).enumerate() {
            *value = if is_free(input) { (*value - mean * *intercept) * inverse } else { 0.0 };
        }
        for (run, ridge) in &self.partitions {
            // Only the ridge, and the levels that are held, resist moving the levels together against the intercept.
            let (mut imbalance, mut resistance) = (0.0, 0.0);
            for (input, [mean, inverse]) in run.clone().zip(&self.inputs[run.clone()]) {
                imbalance += mean * weights[input];
                resistance += mean * if is_free(input) { ridge * inverse } else { 1.0 };
            }
            let resistance: f64 = resistance.max(self.least_resistance);
            for (input, [mean, inverse]) in run.clone().zip(&self.inputs[run.clone()]) {
                if is_free(input) && resistance > UNSEEN {
                    weights[input] += mean * self.total * inverse * imbalance / resistance;
                }
            }
        }
        let shift: f64 = weights.iter().zip(&self.inputs).map(|(value, [mean, _])| mean * value).sum();
        *intercept = *intercept / self.total - shift;
    }
}
