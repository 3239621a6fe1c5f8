//! Adam's update in one sweep: the fused twin of Burn's own.

use super::split::{LEAST_SWEPT, for_each, part_size};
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
        let size = part_size(weights.len(), LEAST_SWEPT);
        if size >= weights.len() {
            return self.sweep(weights, gradient, means, squares);
        }
        let moments = means.chunks_mut(size).zip(squares.chunks_mut(size));
        for_each(
            weights.chunks_mut(size).zip(gradient.chunks(size)).zip(moments),
            |((weights, gradient), (means, squares))| self.sweep(weights, gradient, means, squares),
        );
    }

    /// Steps some rows of a matrix whose rows are each a learned scale times the weights that Adam moves, and clears
    /// their gradient. The matrix holds the products.
    pub fn apply_scaled<F: Real>(
        &self,
        rows: &[ScaledRow<F>],
        units: usize,
        [weights, gradient, means, squares]: [&mut [F]; 4],
    ) {
        let rule = self.rule();
        vectorised! {
            for &ScaledRow { row, scale, growth } in rows {
                let cells = row * units..(row + 1) * units;
                let moments = means[cells.clone()].iter_mut().zip(&mut squares[cells.clone()]);
                for ((w, g), (mean, square)) in weights[cells.clone()].iter_mut().zip(&mut gradient[cells]).zip(moments) {
                    *w = growth * (*w - scale * rule.change(scale * *g, mean, square));
                    *g = F::zero();
                }
            }
        }
    }

    fn sweep<F: Real>(&self, weights: &mut [F], gradient: &[F], means: &mut [F], squares: &mut [F]) {
        let rule = self.rule();
        vectorised! {
            let (ridge, lasso) = (F::of(self.ridge), F::of(self.lasso));
            for (((w, &g), mean), square) in weights.iter_mut().zip(gradient).zip(means).zip(squares) {
                let of_lasso = if *w == F::zero() { F::zero() } else { lasso.copysign(*w) };
                *w = flush(*w - rule.change(w.mul_add(ridge, g) + of_lasso, mean, square), 1e-18);
            }
        }
    }

    fn rule<F: Real>(&self) -> Rule<F> {
        let [first, second] = self.betas.map(|beta| 1.0 - beta.powi(self.time.min(1 << 30) as i32));
        let [rate, epsilon] = [self.rate * second.sqrt() / first, self.epsilon * second.sqrt()].map(F::of);
        Rule { rate, epsilon, betas: self.betas.map(F::of) }
    }
}

/// A row of weights, its scale, and what that scale is multiplied by in this step.
#[derive(Clone, Copy)]
pub(crate) struct ScaledRow<F> {
    pub row: usize,
    pub scale: F,
    pub growth: F,
}

/// A step's constants, corrected for the moments' start at zero.
struct Rule<F> {
    rate: F,
    epsilon: F,
    betas: [F; 2],
}

impl<F: Real> Rule<F> {
    /// Updates a weight's moments, and returns what to take off it.
    #[inline(always)]
    fn change(&self, gradient: F, mean: &mut F, square: &mut F) -> F {
        let (g, [beta_1, beta_2]) = (flush(gradient, 1e-17), self.betas);
        *mean = flush((*mean - g).mul_add(beta_1, g), 1e-25);
        *square = flush(square.mul_add(beta_2, (F::one() - beta_2) * g * g), 1e-35);
        self.rate * *mean / (square.sqrt() + self.epsilon)
    }
}

/// What decays for ever would turn subnormal, and subnormal arithmetic is slow.
#[inline(always)]
fn flush<F: Real>(value: F, least: f64) -> F {
    if value.abs() < F::of(least) { F::zero() } else { value }
}
