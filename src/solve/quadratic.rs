//! Proximal Newton: the minimum of a quadratic model plus the L1 penalty, by coordinate descent and an active set.

use faer::Mat;

use super::lasso::{soft_threshold, subgradient};
use super::lbfgs::Secant;
use super::line_search::Step;
use super::objective::Point;
use crate::kernel::{Cholesky, Total, add_scaled, dot, vectorised};

const MOST_SWEEPS: usize = 2000;
const MOST_ACTIVE_SETS: usize = 50;

/// The step to the model's minimum: well within a `tolerance` for the Newton decrement, or without one exactly.
pub(super) fn proximal_step(matrix: &Mat<f64>, point: &Point, lasso: &[f64], tolerance: Option<f64>) -> Step {
    let total = Total { value: point.value, gradient: point.gradient.clone(), magnitudes: Vec::new() };
    let mut model = Quadratic { matrix, lasso, at: Point::new(point.parameters.clone(), total) };
    match tolerance {
        Some(tolerance) => model.minimise_roughly(tolerance),
        None => model.minimise_exactly(),
    }
    let (old, new) = (&point.parameters, &model.at.parameters);
    let direction: Vec<f64> = new.iter().zip(old).map(|(new, old)| new - old).collect();
    let rise =
        |index: usize| point.gradient[index] * direction[index] + lasso[index] * (new[index].abs() - old[index].abs());
    Step { newton_decrement: -(0..direction.len()).map(rise).sum::<f64>(), direction, stops_at_zero: 0 }
}

/// Makes the matrix agree with what a step has shown, unless the two are so far apart that rounding may be the cause.
pub(super) fn bfgs_update(matrix: &mut Mat<f64>, Secant { step, change, curvature }: &Secant) {
    let expected: Vec<f64> = (0..step.len()).map(|index| dot(matrix.col_as_slice(index), step)).collect();
    let expected_curvature = dot(step, &expected);
    if expected_curvature > 0.0 && (1e-3..1e3).contains(&(curvature / expected_curvature)) {
        for index in 0..step.len() {
            add_scaled(matrix.col_as_slice_mut(index), change[index] / curvature, change);
            add_scaled(matrix.col_as_slice_mut(index), -expected[index] / expected_curvature, &expected);
        }
    }
}

struct Quadratic<'a> {
    matrix: &'a Mat<f64>,
    lasso: &'a [f64],
    /// With the model's gradient there, and the objective's value at the start.
    at: Point,
}

impl Quadratic<'_> {
    fn minimise_roughly(&mut self, tolerance: f64) {
        let negligible = self.at.value * tolerance * tolerance.sqrt().min(1e-3);
        let mut gained = 0.0;
        for sweep in 1..=MOST_SWEEPS {
            let gain = self.sweep();
            gained += gain;
            // The model itself is only roughly right, the more so the farther from the optimum.
            if gain <= gained * (gained / self.at.value).clamp(1e-5, 1e-3) || gain < negligible {
                break;
            }
            // Sweeps crawl when inputs are correlated, and close to the optimum the signs are settled anyway.
            let is_close = sweep == 3 && gained < 1e-3 * self.at.value && tolerance < 1e-8;
            if is_close || sweep % (10 + self.lasso.len() / 12) == 0 {
                self.solve_active_set();
            }
        }
    }

    fn minimise_exactly(&mut self) {
        let signs =
            |model: &Self| model.at.parameters.iter().map(|weight| weight.partial_cmp(&0.0)).collect::<Vec<_>>();
        self.sweep();
        for _ in 0..MOST_ACTIVE_SETS {
            self.solve_active_set();
            let before = signs(self);
            self.sweep();
            if signs(self) == before {
                break;
            }
        }
    }

    #[inline(always)]
    fn set(&mut self, index: usize, value: f64) {
        let change = value - std::mem::replace(&mut self.at.parameters[index], value);
        for (gradient, entry) in self.at.gradient.iter_mut().zip(self.matrix.col_as_slice(index)) {
            *gradient = entry.mul_add(change, *gradient);
        }
    }

    /// Minimises along each parameter in turn, and returns twice the least that this has gained.
    fn sweep(&mut self) -> f64 {
        let mut gain = 0.0;
        vectorised! {
            for index in 0..self.lasso.len() {
                let (old, curvature) = (self.at.parameters[index], self.matrix[(index, index)].max(1e-280));
                let new = soft_threshold(old * curvature - self.at.gradient[index], self.lasso[index]) / curvature;
                if new != old {
                    gain += curvature * (new - old) * (new - old);
                    self.set(index, new);
                }
            }
        }
        gain
    }

    /// Heads for the minimum over the weights that are not zero. Each that reaches zero on the way stays there.
    fn solve_active_set(&mut self) {
        let is_active = |&index: &usize| self.at.parameters[index] != 0.0 || self.lasso[index] == 0.0;
        let mut active: Vec<usize> = (0..self.lasso.len()).filter(is_active).collect();
        let mut lower = Mat::zeros(active.len(), active.len());
        for (j, &index) in active.iter().enumerate() {
            let (from, to) = (self.matrix.col_as_slice(index), &mut lower.col_as_slice_mut(j)[j..]);
            to.iter_mut().zip(&active[j..]).for_each(|(to, &other)| *to = from[other]);
        }
        // A softmax's classes, or more inputs than rows, make it singular.
        let Some(mut factor) = Cholesky::damped(&lower) else { return };
        loop {
            let gradient = subgradient(&self.at, self.lasso);
            let mut direction: Vec<f64> = active.iter().map(|&index| -gradient[index]).collect();
            factor.solve(&mut direction);
            let to_zero = |(&index, &change): (&usize, &f64)| {
                let weight = self.at.parameters[index];
                if self.lasso[index] > 0.0 && weight * change <= 0.0 && change != 0.0 {
                    -weight / change
                } else {
                    f64::INFINITY
                }
            };
            let lengths = active.iter().zip(&direction).map(to_zero).enumerate();
            let blocker = lengths.min_by(|a, b| a.1.total_cmp(&b.1)).filter(|&(_, length)| length < 1.0);
            let length = blocker.map_or(1.0, |(_, length)| length);
            vectorised! {
                for (&index, change) in active.iter().zip(direction) {
                    self.set(index, self.at.parameters[index] + length * change);
                }
            }
            let Some((position, _)) = blocker else { return };
            self.set(active.remove(position), 0.0);
            factor.remove(position);
        }
    }
}
