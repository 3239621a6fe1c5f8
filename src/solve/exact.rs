//! Exact fits from start to finish: where to start, where the passes run, and the proof that the optimum is finite.

use std::ops::Range;

use super::hessian::observed_information;
use super::separation::Separation;
use super::solver::not_converged;
use super::{Objective, Problem, Shards, Solution, Solver, dual, lasso, separation};
use crate::kernel;
use crate::kernel::Cholesky;
use crate::message::{Error, Result};

/// About as far as `f32` can go. Where a device falls short, the CPU has more to do.
const ON_DEVICE: f64 = 1e-6;
/// A sample's optimum is no closer than this to that of all rows.
const ON_SAMPLE: f64 = 1e-4;
/// A row with this share of the mean residual has only a slight part in Firth's fit.
const SLIGHT: f64 = 0.1;
/// How near the optimum of the other rows is to that of all.
const ON_FIRTHS_SAMPLE: f64 = 1e-7;
/// An ordinary unpenalised fit is over in this many steps, so one that is not may be separated.
const USUAL_STEPS: usize = 60;
/// Under separation, Newton's step moves some row's logit by at least 1/745 under every link.
const SHORT_STEP: f64 = 1e-4;

/// The minimiser of an objective that is known to have one. With a `device`, all but the last steps are taken there.
pub(crate) fn minimise(solver: &Solver, objective: &Objective, device: Option<&Shards>) -> Result<Solution> {
    if let Some(start) = device.is_none().then(|| dual::solve(objective)).flatten() {
        return solver.confirm(objective, start);
    }
    from_start(solver, objective, start(solver, objective, device)?)
}

pub(super) fn from_start(solver: &Solver, objective: &Objective, start: Solution) -> Result<Solution> {
    if objective.strengths.has_lasso() {
        lasso::minimise(solver, objective, start)
    } else {
        solver.minimise(objective, start)
    }
}

fn start(solver: &Solver, objective: &Objective, device: Option<&Shards>) -> Result<Solution> {
    let start = sample_start(objective);
    let start = if objective.firth { firth_start(objective, start) } else { start };
    let Some(device) = device else { return Ok(start) };
    let solver = Solver { rough: Some(ON_DEVICE), most_steps: solver.most_steps.or(Some(1000)), ..solver.clone() };
    Ok(solver.descend(&Objective { population: Some(device), ..objective.clone() }, start)?.0)
}

/// On a tall problem, the solution for a small sample and its curvature. Otherwise the priors.
fn sample_start(objective: &Objective) -> Solution {
    let (problem, priors) = (objective.problem, objective.problem.priors());
    let null = Solution::from(problem.null_parameters(&priors));
    let size = (40 * problem.shape.parameters()).max(problem.rows() / 32).max(4000);
    if problem.rows() < 4 * size || problem.design.columns.is_empty() {
        return null;
    }
    let (sample, mut strengths) = (problem.sample(size, &priors), objective.strengths.clone());
    // A sample can be separated where the whole is not. Firth's penalty then holds it back about as much as C = 1.
    let rarest = priors.iter().copied().fold(1.0, f64::min);
    let least_ridge = if objective.firth { 1.0 / problem.rows() as f64 } else { 0.01 * rarest / size as f64 };
    strengths.ridge.iter_mut().for_each(|ridge| *ridge = ridge.max(least_ridge));
    let on_sample = Objective::new(&sample, strengths);
    let solver = Solver { rough: Some(ON_SAMPLE), most_steps: Some(200), ..Solver::default() };
    let Ok(Solution { parameters, curvature, .. }) = from_start(&solver, &on_sample, null.clone()) else { return null };
    let curvature =
        curvature.filter(|_| !objective.firth).and_then(|curvature| curvature.for_more_rows(&on_sample, &parameters));
    Solution { curvature, ..parameters.into() }
}

/// Separated classes give Firth's fit many steps to take, and leave most rows with next to no part in them. So they are
/// first taken on the rows that have a part, whose history then serves for all.
fn firth_start(objective: &Objective, start: Solution) -> Solution {
    let problem = objective.problem;
    if problem.is_small() {
        return start;
    }
    let residual = |(row, z): (usize, f64)| {
        let ((q, p), y) = (kernel::sigmoid_pair(z), problem.targets.soft_label(row, 1));
        problem.targets.weight(row) * (y * q + (1.0 - y) * p)
    };
    let residuals: Vec<f64> = problem.scores(&start.parameters).into_iter().enumerate().map(residual).collect();
    let copy = |rows: Range<usize>, own: &mut [f64]| own.copy_from_slice(&residuals[rows]);
    let importance = problem.importance(&copy);
    let sample = importance.subsample(SLIGHT * importance.total() / problem.rows() as f64);
    if 3 * sample.rows.len() > 2 * problem.rows() {
        return start;
    }
    let mut sample = problem.of_sample(sample);
    sample.targets.total = problem.targets.total;
    let solver = Solver { rough: Some(ON_FIRTHS_SAMPLE), most_steps: Some(200), ..Solver::default() };
    match solver.descend(&Objective { problem: &sample, ..objective.clone() }, start.clone()) {
        Ok((solution, true)) => Solution { steps: 0, ..solution },
        _ => start,
    }
}

/// The maximum-likelihood estimate, with the observed information there.
///
/// Where none is finite, `separated` makes the error from a few terms that are enough to separate the classes.
pub(crate) fn maximum_likelihood(
    solver: &Solver,
    objective: &Objective,
    device: Option<&Shards>,
    separated: impl Fn(&[usize]) -> Error,
) -> Result<(Solution, Cholesky)> {
    let problem = objective.problem;
    // Shards have only their sample to search for separation, so their solver gets longer to show that there is none.
    let steps = if objective.population.is_some() { 4 * USUAL_STEPS } else { USUAL_STEPS };
    let quick = Solver { most_steps: Some(steps), ..solver.clone() };
    let start = start(&quick, objective, device)?;
    let (mut solution, is_optimal) = Solver { wants_information: true, ..quick }.descend(objective, start)?;
    if is_optimal {
        let information = information(problem, &mut solution)?;
        if is_proven_finite(problem, &solution, &information) {
            return Ok((solution, information));
        }
    }
    match separation::find(problem) {
        Separation::Found(parts) => Err(separated(&separation::culprits(problem, &parts))),
        Separation::Undecided => Err(not_converged(solution.steps)),
        Separation::Overlap => {
            let mut solution = solver.minimise(objective, solution)?;
            let information = information(problem, &mut solution)?;
            Ok((solution, information))
        }
    }
}

fn information(problem: &Problem, solution: &mut Solution) -> Result<Cholesky> {
    let known = solution.information.take().and_then(Cholesky::new);
    known
        .or_else(|| observed_information(problem, &solution.parameters))
        .ok_or_else(|| Error::data("the information matrix overflowed", "rescale extreme columns or weights"))
}

/// The rows' residuals after Newton's step, to first order, balance exactly. If that step is short they all keep their
/// signs, and by Stiemke's lemma no direction separates the classes. A singular information proves nothing.
fn is_proven_finite(problem: &Problem, solution: &Solution, information: &Cholesky) -> bool {
    if !information.is_far_from_singular() {
        return false;
    }
    let mut step = solution.gradient.clone();
    information.solve(&mut step);
    // The columns' reaches usually settle it without a pass.
    let reach = |input: usize| problem.design.columns.get(input).map_or(1.0, |column| column.reach);
    let bound: f64 = step.iter().enumerate().map(|(at, change)| change.abs() * reach(at / problem.outputs())).sum();
    (problem.design.sparse.is_none() && bound < SHORT_STEP)
        || kernel::logits(&problem.design, &problem.shape, &step).iter().all(|change| change.abs() < SHORT_STEP)
}
