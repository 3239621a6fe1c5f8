//! The elastic net, with a strength of its own for each input.

/// Keeps a strength finite, whatever a column's units.
const STRONGEST: f64 = 1e290;

/// The penalty on each input's weights: `ridge / 2 × Σw² + lasso × Σ|w|`.
#[derive(Clone, Debug)]
pub(crate) struct Strengths {
    pub ridge: Vec<f64>,
    pub lasso: Vec<f64>,
}

impl Strengths {
    /// The elastic net of `strength = 1 / (C × total weight)`, on the weights times their `factors`.
    pub fn new(factors: &[f64], strength: f64, l1_ratio: f64) -> Self {
        let ridge = factors.iter().map(|factor| ((1.0 - l1_ratio) * strength * factor * factor).min(STRONGEST));
        let lasso = factors.iter().map(|factor| (l1_ratio * strength * factor).min(STRONGEST));
        Self { ridge: ridge.collect(), lasso: lasso.collect() }
    }

    pub fn none(inputs: usize) -> Self {
        Self { ridge: vec![0.0; inputs], lasso: vec![0.0; inputs] }
    }

    pub fn select(&self, inputs: &[usize]) -> Self {
        let pick = |values: &[f64]| inputs.iter().map(|&input| values[input]).collect();
        Self { ridge: pick(&self.ridge), lasso: pick(&self.lasso) }
    }

    pub fn has_lasso(&self) -> bool {
        self.lasso.iter().any(|&lasso| lasso > 0.0)
    }

    /// `parameters` has a row of `outputs` weights for each input. Any later row is not penalised.
    pub fn value(&self, parameters: &[f64], outputs: usize) -> f64 {
        let of_input = |((weights, ridge), lasso): ((&[f64], &f64), &f64)| {
            weights.iter().map(|w| (0.5 * ridge * w.abs() + lasso) * w.abs()).sum::<f64>()
        };
        parameters.chunks_exact(outputs).zip(&self.ridge).zip(&self.lasso).map(of_input).sum()
    }

    /// What to take off all of some weights, which have the strengths of `input`, to penalise them least.
    pub fn centre(&self, input: usize, weights: &[f64]) -> f64 {
        centre(weights, self.ridge[input], self.lasso[input])
    }

    /// Adding one number to all of an input's weights changes no softmax, so this adds the one that is penalised least.
    pub fn recentre(&self, parameters: &mut [f64], classes: usize) {
        if classes == 1 {
            return;
        }
        for ((weights, &ridge), &lasso) in parameters.chunks_exact_mut(classes).zip(&self.ridge).zip(&self.lasso) {
            let centre = centre(weights, ridge, lasso);
            weights.iter_mut().for_each(|weight| *weight -= centre);
        }
    }
}

/// The `c` that minimises `ridge / 2 × Σ(w - c)² + lasso × Σ|w - c|`: the mean under L2, and a median under L1.
///
/// In general it is the median of the weights and the stationary points of the pieces between them (Li and Osher 2009).
fn centre(weights: &[f64], ridge: f64, lasso: f64) -> f64 {
    let count = weights.len();
    let mean = weights.iter().sum::<f64>() / count as f64;
    if lasso == 0.0 {
        return mean;
    }
    let stationary = |below: usize| match count as f64 - 2.0 * below as f64 {
        // Any point between the middle weights will do, so they stay as near as they can to where they are.
        0.0 if ridge == 0.0 => 0.0,
        excess => mean + lasso / ridge * excess / count as f64,
    };
    let mut points: Vec<f64> = weights.iter().copied().chain((0..=count).map(stationary)).collect();
    *points.select_nth_unstable_by(count, f64::total_cmp).1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_centre_is_the_mean_under_l2_and_the_median_under_l1() {
        assert_eq!(centre(&[1.0, 2.0, 9.0], 1.0, 0.0), 4.0);
        assert_eq!(centre(&[1.0, 2.0, 9.0], 0.0, 1.0), 2.0);
        assert_eq!(centre(&[-3.0, -1.0, 2.0, 9.0], 0.0, 1.0), 0.0);
        // Between 2 and 9 the derivative is 3c - 12 + 1.5.
        assert_eq!(centre(&[1.0, 2.0, 9.0], 1.0, 1.5), 3.5);
    }
}
