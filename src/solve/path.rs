//! Fits over a grid of C, each started from the one before, and their cross-validation.

use std::ops::ControlFlow;

use rayon::prelude::*;

use super::{Objective, Problem, Solution, Solver, exact};
use crate::domain::{Folds, Strengths};
use crate::kernel::Inputs;
use crate::message::Result;

/// A fold only ranks the values of C, so its fits stop at this Newton decrement.
const IN_A_FOLD: f64 = 1e-5;
/// Or at this, where only the neighbourhood of the best C is wanted.
const ROUGH: f64 = 1e-4;

/// A held-out loss that is this share above its least does not come down again,
const CLEAR_RISE: f64 = 0.01;
/// nor does one whose last step was this share of its whole fall.
const LEVEL: f64 = 0.001;

/// A problem, and how its elastic net weighs each input.
pub(crate) struct Path<'a> {
    pub problem: &'a Problem,
    pub factors: &'a [f64],
    pub l1_ratio: f64,
}

/// The mean held-out log loss at each C, and its standard error over the folds.
pub(crate) struct HeldOutLosses {
    pub losses: Vec<f64>,
    pub errors: Vec<f64>,
}

impl Path<'_> {
    /// Values of C spaced evenly in their logarithm. With L1, the first is the largest that zeroes every weight.
    pub fn grid(&self) -> Result<Vec<f64>> {
        let problem = self.problem;
        // Raw columns in different units need the penalty in different places, so the grid reaches further by as many
        // whole powers of ten as their factors differ.
        let least = self.factors.iter().copied().fold(f64::INFINITY, f64::min);
        let most = self.factors.iter().copied().fold(0.0, f64::max);
        let (least, spread) = if most > 0.0 { (least, (most / least).log10().floor().min(12.0)) } else { (1.0, 0.0) };
        let (first, span, points): (f64, f64, i32) = if self.l1_ratio > 0.0 {
            let span = if problem.design.width() > problem.rows() { 1e2 } else { 1e4 };
            (self.largest_c_without_weights()? * (1.0 - 1e-9), span * 10_f64.powf(spread), 30 + 5 * spread as i32)
        } else {
            // From a penalty that outweighs a hundred times the rows, to one that hardly matters.
            let first = 10_f64.powf((0.1 * least * least / problem.targets.total).log10().floor());
            (first, 1e8 * 100_f64.powf(spread), 17 + 4 * spread as i32)
        };
        Ok((0..points).map(|at| first * span.powf(f64::from(at) / f64::from(points - 1))).collect())
    }

    /// With intercepts alone, the C at which the first weight's gradient reaches its L1 strength.
    fn largest_c_without_weights(&self) -> Result<f64> {
        let (problem, alone) = (self.problem, self.problem.select(&[]));
        let start = alone.null_parameters(&alone.priors()).into();
        let intercepts = Solver::default().minimise(&Objective::unpenalised(&alone), start)?.parameters;
        let (_, gradient) =
            problem.cost(&[vec![0.0; problem.design.width() * problem.outputs()], intercepts].concat())?;
        let inputs = gradient.chunks_exact(problem.outputs()).zip(self.factors);
        let ratios =
            inputs.flat_map(|(gradients, factor)| gradients.iter().map(move |gradient| gradient.abs() / factor));
        Ok(self.l1_ratio / (ratios.fold(1e-12, f64::max) * problem.targets.total))
    }

    /// Calls `visit` with the solution at each C in turn, until it breaks.
    pub fn walk(
        &self,
        grid: &[f64],
        solver: &Solver,
        mut visit: impl FnMut(&Objective, &Solution) -> ControlFlow<()>,
    ) -> Result<()> {
        let mut solution = Solution::from(self.problem.null_parameters(&self.problem.priors()));
        let mut curvature_at = f64::NAN;
        for &c in grid {
            // A curvature that holds a far stronger penalty would make any point look like the optimum.
            if !(0.09..=11.0).contains(&(c / curvature_at)) {
                (solution.curvature, curvature_at) = (None, c);
            }
            let strengths = Strengths::new(self.factors, (c * self.problem.targets.total).recip(), self.l1_ratio);
            let objective = Objective::new(self.problem, strengths);
            solution = exact::from_start(solver, &objective, Solution { steps: 0, ..solution })?;
            if visit(&objective, &solution).is_break() {
                break;
            }
        }
        Ok(())
    }

    /// A fold is the whole problem with no weight on its held-out rows, so nothing is copied. `factors_of` gives the
    /// penalty's factors from the weights that are left, which is how a fold learns its own scaling.
    ///
    /// A fold that `stops_early` goes no further than its loss falls, and keeps its last loss for the rest of the grid.
    pub fn cross_validate(
        &self,
        grid: &[f64],
        folds: &Folds,
        factors_of: &(dyn Fn(u32) -> Vec<f64> + Sync),
        stops_early: bool,
        tick: &(dyn Fn() + Sync),
    ) -> Result<HeldOutLosses> {
        let problem = self.problem;
        let of_fold = |&fold: &u32| {
            let weight = |row: usize| if folds.of_row[row] == fold { 0.0 } else { problem.targets.weight(row) };
            let targets = problem.targets.weighted((0..problem.rows()).map(weight).collect());
            let training = problem.with_targets(targets);
            let rows = folds.rows(fold, true);
            let held_out = Problem::new(
                problem.design.pick(&rows),
                problem.targets.pick(&rows),
                problem.classes(),
                problem.link(),
            );
            let solver = Solver { rough: Some(if stops_early { ROUGH } else { IN_A_FOLD }), ..Solver::default() };
            let mut losses = Vec::new();
            Path { problem: &training, factors: &factors_of(fold), ..*self }.walk(grid, &solver, |_, solution| {
                losses.push(loss_of_used(&held_out, &solution.parameters));
                tick();
                if stops_early && has_passed_least(&losses) {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            })?;
            losses.resize(grid.len(), losses[losses.len() - 1]);
            Ok((held_out.targets.total, losses))
        };
        let folds: Vec<(f64, Vec<f64>)> = folds.used.par_iter().with_max_len(1).map(of_fold).collect::<Result<_>>()?;
        let total: f64 = folds.iter().map(|(weight, _)| weight).sum();
        let mean = |at: usize, of: &dyn Fn(f64) -> f64| {
            folds.iter().map(|(weight, losses)| weight / total * of(losses[at])).sum::<f64>()
        };
        let losses: Vec<f64> = (0..grid.len()).map(|at| mean(at, &|loss| loss)).collect();
        let errors = (0..grid.len())
            .map(|at| (mean(at, &|loss| (loss - losses[at]).powi(2)) / (folds.len() - 1).max(1) as f64).sqrt())
            .collect();
        Ok(HeldOutLosses { losses, errors })
    }
}

/// Whether the losses have risen clearly above their least, or have fallen and levelled out.
fn has_passed_least(losses: &[f64]) -> bool {
    let [first, .., before, last] = *losses else { return false };
    let least = losses.iter().copied().fold(f64::INFINITY, f64::min);
    last > (1.0 + CLEAR_RISE) * least || (before - last).abs() < LEVEL * (first - last)
}

/// The loss, reading only the dense columns that have a weight.
fn loss_of_used(problem: &Problem, parameters: &[f64]) -> f64 {
    if problem.design.sparse.is_some() || problem.design.rows() == 0 {
        return problem.loss(parameters);
    }
    let (weights, intercepts) = parameters.split_at(parameters.len() - problem.outputs());
    let inputs = weights.chunks_exact(problem.outputs()).enumerate();
    let (used, mut rows): (Vec<usize>, Vec<&[f64]>) =
        inputs.filter(|(_, row)| row.iter().any(|&weight| weight != 0.0)).unzip();
    rows.push(intercepts);
    problem.select(&used).loss(&rows.concat())
}
