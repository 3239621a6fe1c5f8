//! Adam's update in one sweep: the fused twin of Burn's own.

use rayon::prelude::*;

use super::{Real, vectorised};

#[derive(Clone, Copy)]
pub(crate) struct AdamStep {
    pub rate: f64,
    pub betas: [f64; 2],
    pub epsilon: f64,
    /// How many steps there have been, counting this one.
    pub time: usize,
    /// The gradient gains `ridge * w + lasso * sign(w)`.
    pub ridge: f64,
    pub lasso: f64,
}

impl AdamStep {
    pub fn apply<F: Real>(&self, weights: &mut [F], gradient: &[F], [means, squares]: [&mut [F]; 2]) {
        const PART: usize = 32_768;
        if weights.len() < 2 * PART {
            return self.sweep(weights, gradient, means, squares);
        }
        (
            weights.par_chunks_mut(PART),
            gradient.par_chunks(PART),
            means.par_chunks_mut(PART),
            squares.par_chunks_mut(PART),
        )
            .into_par_iter()
            .for_each(|(weights, gradient, means, squares)| self.sweep(weights, gradient, means, squares));
    }

    fn sweep<F: Real>(&self, weights: &mut [F], gradient: &[F], means: &mut [F], squares: &mut [F]) {
        let [first, second] = self.betas.map(|beta| 1.0 - beta.powi(self.time.min(1 << 30) as i32));
        let [rate, epsilon] = [self.rate * second.sqrt() / first, self.epsilon * second.sqrt()].map(F::of);
        let ([beta_1, beta_2], [ridge, lasso]) = (self.betas.map(F::of), [self.ridge, self.lasso].map(F::of));
        // What decays for ever would turn subnormal, and subnormal arithmetic is slow.
        let flush = |value: F, least: f64| if value.abs() < F::of(least) { F::zero() } else { value };
        vectorised! {
            for (((w, &g), mean), square) in weights.iter_mut().zip(gradient).zip(means).zip(squares) {
                let of_lasso = if *w > F::zero() { lasso } else if *w < F::zero() { -lasso } else { F::zero() };
                let g = flush(w.mul_add(ridge, g) + of_lasso, 1e-17);
                *mean = flush((*mean - g).mul_add(beta_1, g), 1e-25);
                *square = flush(square.mul_add(beta_2, (F::one() - beta_2) * g * g), 1e-35);
                *w = flush(*w - rate * *mean / (square.sqrt() + epsilon), 1e-18);
            }
        }
    }
}
