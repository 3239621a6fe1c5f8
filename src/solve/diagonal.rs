//! The cheapest approximation of a Hessian: one number for each input, measured about its mean.

use std::ops::Range;

use super::Objective;
use crate::kernel::sum;

#[derive(Clone)]
pub(super) struct Diagonal {
    /// Each input's weighted mean, and the inverse of its curvature about that mean.
    inputs: Vec<[f64; 2]>,
    /// The intercept's curvature.
    total: f64,
    /// Runs of indicators that can trade places with the intercept, and the ridge that alone resists it.
    partitions: Vec<(Range<usize>, f64)>,
}

impl Diagonal {
    pub fn new(objective: &Objective, weights: &[f64]) -> Self {
        let (design, ridge, total) = (&objective.problem.design, &objective.strengths.ridge, sum(weights).max(1e-280));
        let of_input = |([sum, squares], ridge): ([f64; 2], &f64)| {
            [sum / total, ((squares - sum * sum / total).max(1e-12 * squares) + ridge).max(1e-280).recip()]
        };
        let partitions =
            design.partitions.iter().filter(|run| ridge[run.start] > 0.0 && !objective.strengths.has_lasso());
        let partitions = partitions.map(|run| (run.clone(), ridge[run.start])).collect();
        Self { inputs: design.sums(weights).into_iter().zip(ridge).map(of_input).collect(), total, partitions }
    }

    pub fn solve(&self, vector: &mut [f64], is_free: impl Fn(usize) -> bool) {
        let Some((intercept, weights)) = vector.split_last_mut() else { return };
        let mut imbalances = Vec::with_capacity(self.partitions.len());
        for (run, ridge) in &self.partitions {
            let imbalance = (sum(&weights[run.clone()]) - *intercept) / run.len() as f64;
            weights[run.clone()].iter_mut().for_each(|value| *value -= imbalance);
            imbalances.push(imbalance / ridge);
        }
        let mut shift = 0.0;
        for (input, (value, [mean, inverse])) in weights.iter_mut().zip(&self.inputs).enumerate() {
            *value = if is_free(input) { (*value - mean * *intercept) * inverse } else { 0.0 };
            shift += mean * *value;
        }
        *intercept = *intercept / self.total - shift;
        for ((run, _), imbalance) in self.partitions.iter().zip(imbalances) {
            let excess = sum(&weights[run.clone()]) / run.len() as f64 - imbalance;
            weights[run.clone()].iter_mut().for_each(|value| *value -= excess);
            *intercept += excess;
        }
    }
}
