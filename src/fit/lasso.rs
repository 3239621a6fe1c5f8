//! The L1 penalty: a working set of inputs, and coordinate descent on the quadratic model within it.

use faer::Mat;

use super::memory::Secant;
use super::objective::{Objective, Point};
use super::{Solution, Solver};
use crate::kernel::{Cholesky, add_scaled, dot, vectorised};
use crate::message::Result;

#[inline(always)]
fn shrink(value: f64, by: f64) -> f64 {
    if value.abs() <= by { 0.0 } else { value - by.copysign(value) }
}

/// The objective's slope in each parameter: 0 where a zero weight has no wish to move.
pub(super) fn slopes(point: &Point, lasso: &[f64]) -> Vec<f64> {
    let slope = |((&weight, &slope), &lasso): ((&f64, &f64), &f64)| {
        if weight == 0.0 { shrink(slope, lasso) } else { slope + lasso.copysign(weight) }
    };
    point.parameters.iter().zip(&point.gradient).zip(lasso).map(slope).collect()
}

/// Solves on the inputs in use and the most promising others, until every input left out is right to be zero.
pub(super) fn minimise(solver: &Solver, objective: &Objective, mut solution: Solution) -> Result<Solution> {
    let (problem, lasso) = (objective.problem, &objective.strengths.lasso);
    let (width, outputs) = (problem.design.width(), problem.outputs());
    // A start that is itself a solution, as along a path, needs no rough round.
    let (mut is_rough, mut is_solved, mut round) = (solution.value.is_nan(), false, 0);
    let mut is_in = vec![false; width];
    loop {
        let point = objective.evaluate(solution.parameters.clone())?;
        let pull = |input: usize| {
            point.gradient[input * outputs..][..outputs]
                .iter()
                .fold(0.0, |largest: f64, slope| largest.max(slope.abs()))
                / lasso[input]
        };
        let is_used =
            |input: &usize| point.parameters[input * outputs..][..outputs].iter().any(|&weight| weight != 0.0);
        let unused = (0..width).filter(|input| !is_used(input));
        let mut candidates: Vec<(f64, usize)> =
            unused.map(|input| (pull(input), input)).filter(|&(pull, _)| pull > 0.85).collect();
        let wrongly_out = candidates.iter().filter(|&&(pull, input)| pull > 1.0 + 1e-9 && !is_in[input]).count();
        if wrongly_out == 0 && is_solved {
            return Ok(solution);
        }
        // Inputs leave the set only in the first rounds, so the loop ends.
        let mut working: Vec<usize> =
            (0..width).filter(|input| is_used(input) || (is_in[*input] && round > 10)).collect();
        candidates.retain(|&(_, input)| round <= 10 || !is_in[input]);
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
        let wish_to_enter = candidates.partition_point(|&(pull, _)| pull > 1.0);
        candidates.truncate((2 * wish_to_enter + 20 + working.len() / 8).min(working.len().max(200)));
        working.extend(candidates.iter().map(|&(_, input)| input));
        working.sort_unstable();
        is_in.fill(false);
        working.iter().for_each(|&input| is_in[input] = true);
        is_rough &= 5 * wrongly_out > working.len() && round < 10;
        round += 1;

        let places: Vec<usize> =
            working.iter().chain(&[width]).flat_map(|input| input * outputs..(input + 1) * outputs).collect();
        let part = problem.select(&working);
        let start = Solution {
            parameters: places.iter().map(|&at| point.parameters[at]).collect(),
            curvature: None,
            ..solution
        };
        // The last step, which is not checked, takes off at least 99% of what is left.
        let tolerance = if is_rough {
            solver.tolerance.max(1e-2)
        } else {
            solver.tolerance.max((100.0 * solver.tolerance).min(1e-12))
        };
        let solved = Solver { tolerance, ..*solver }
            .minimise(&Objective::new(&part, objective.strengths.select(&working)), start)?;
        let mut parameters = vec![0.0; point.parameters.len()];
        places.iter().zip(&solved.parameters).for_each(|(&at, &value)| parameters[at] = value);
        (solution, is_solved) = (Solution { parameters, curvature: None, ..solved }, !is_rough);
    }
}

/// BFGS: makes the matrix agree with what a step has shown.
pub(super) fn correct(matrix: &mut Mat<f64>, Secant { step, change }: &Secant) {
    let expected: Vec<f64> = (0..step.len()).map(|at| dot(matrix.col_as_slice(at), step)).collect();
    let (bend, expected_bend) = (dot(step, change), dot(step, &expected));
    for at in (0..step.len()).filter(|_| expected_bend > 0.0 && (1e-3..1e3).contains(&(bend / expected_bend))) {
        add_scaled(matrix.col_as_slice_mut(at), change[at] / bend, change);
        add_scaled(matrix.col_as_slice_mut(at), -expected[at] / expected_bend, &expected);
    }
}

/// The quadratic model of the smooth part plus the L1 penalty, while it is being minimised.
struct Quadratic<'a> {
    matrix: &'a Mat<f64>,
    lasso: &'a [f64],
    at: Point,
}

/// The step to the model's minimum, well within the solver's `tolerance`, and the decrease that it promises.
pub(super) fn descend(matrix: &Mat<f64>, point: &Point, lasso: &[f64], tolerance: f64) -> (Vec<f64>, f64) {
    let mut model = Quadratic {
        matrix,
        lasso,
        at: Point { parameters: point.parameters.clone(), value: 0.0, gradient: point.gradient.clone() },
    };
    let (mut gained, negligible) = (0.0, point.value * tolerance * tolerance.sqrt().min(1e-3));
    for round in 1..=2000 {
        let gain = model.sweep();
        gained += gain;
        // The model itself is only roughly right, the more so the farther from the optimum.
        if gain <= gained * (gained / point.value).clamp(1e-5, 1e-3) || gain < negligible {
            break;
        }
        // Close to the optimum the signs are settled, and one jump gets there.
        if round % (10 + lasso.len() / 12) == 0 || (round == 3 && gained < 1e-3 * point.value && tolerance < 1e-8) {
            model.jump();
        }
    }
    let direction: Vec<f64> = model.at.parameters.iter().zip(&point.parameters).map(|(new, old)| new - old).collect();
    let rise = |at: usize| {
        let (old, new) = (point.parameters[at], model.at.parameters[at]);
        point.gradient[at] * direction[at] + lasso[at] * (new.abs() - old.abs())
    };
    let decrease = -(0..direction.len()).map(rise).sum::<f64>();
    (direction, decrease)
}

impl Quadratic<'_> {
    #[inline(always)]
    fn set(&mut self, at: usize, value: f64) {
        let change = value - std::mem::replace(&mut self.at.parameters[at], value);
        for (slope, entry) in self.at.gradient.iter_mut().zip(self.matrix.col_as_slice(at)) {
            *slope = entry.mul_add(change, *slope);
        }
    }

    /// Minimises along each parameter in turn, and returns twice the least that this has gained.
    fn sweep(&mut self) -> f64 {
        let mut gain = 0.0;
        vectorised! {
            for at in 0..self.lasso.len() {
                let (old, bend) = (self.at.parameters[at], self.matrix[(at, at)].max(1e-280));
                let new = shrink(old * bend - self.at.gradient[at], self.lasso[at]) / bend;
                if new != old {
                    gain += bend * (new - old) * (new - old);
                    self.set(at, new);
                }
            }
        }
        gain
    }

    /// Sweeps crawl when inputs are correlated. This heads straight for the minimum over the weights that are not zero,
    /// and stops where the first of them would change its sign.
    fn jump(&mut self) {
        let (slopes, weights) = (slopes(&self.at, self.lasso), self.at.parameters.clone());
        let used: Vec<usize> = (0..weights.len()).filter(|&at| weights[at] != 0.0).collect();
        let mut lower = Mat::zeros(used.len(), used.len());
        for (j, &at) in used.iter().enumerate() {
            let (from, to) = (self.matrix.col_as_slice(at), &mut lower.col_as_slice_mut(j)[j..]);
            to.iter_mut().zip(&used[j..]).for_each(|(to, &other)| *to = from[other]);
            // A softmax's classes, or more inputs than rows, can make it singular.
            to[0] *= 1.0 + 1e-11;
        }
        let Some(factor) = Cholesky::new(lower) else { return };
        let mut direction: Vec<f64> = used.iter().map(|&at| -slopes[at]).collect();
        factor.solve(&mut direction);
        let reach = |(&at, &change): (&usize, &f64)| {
            if self.lasso[at] > 0.0 && weights[at] * change < 0.0 { -weights[at] / change } else { f64::INFINITY }
        };
        let reaches: Vec<f64> = used.iter().zip(&direction).map(reach).collect();
        let length = reaches.iter().copied().fold(1.0, f64::min);
        vectorised! {
            for ((at, change), reach) in used.into_iter().zip(direction).zip(reaches) {
                self.set(at, if reach <= length { 0.0 } else { weights[at] + length * change });
            }
        }
    }
}
