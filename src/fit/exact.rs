//! Exact fits from start to finish: where to start, where the passes run, and how the optimum is confirmed.

use super::{Objective, Problem, Shards, Solution, Solver, lasso, separation};
use crate::kernel::Cholesky;
use crate::message::{Error, ErrorKind, Result};

/// The minimiser of a penalised objective, from a given start.
pub(crate) fn from_start(solver: &Solver, objective: &Objective, start: Solution) -> Result<Solution> {
    if objective.strengths.has_lasso() {
        lasso::minimise(solver, objective, start)
    } else {
        solver.minimise(objective, start)
    }
}

/// The minimiser of a penalised objective. With a `device`, all but the last steps are taken there.
pub(crate) fn penalised(solver: &Solver, objective: &Objective, device: Option<&Shards>) -> Result<Solution> {
    let mut start = warm_start(objective);
    if let Some(shards) = device {
        // About as far as f32 can go. Where it falls short, the CPU has more to do.
        let rough = Solver { tolerance: 1e-6, most_steps: solver.most_steps.min(1000), ..*solver };
        match rough.minimise(&Objective { shards: Some(shards), ..objective.clone() }, start.clone()) {
            Err(error) if error.kind() == ErrorKind::NotConverged => {}
            solved => start = solved?,
        }
        // Rounding has moved a softmax's classes together, which later steps are not made to undo.
        for row in start.parameters.chunks_exact_mut(objective.problem.outputs()).filter(|row| row.len() > 1) {
            let mean = row.iter().sum::<f64>() / row.len() as f64;
            row.iter_mut().for_each(|weight| *weight -= mean);
        }
    }
    from_start(solver, objective, start)
}

/// On a tall problem, the solution for a small sample and its curvature. Otherwise the class shares.
fn warm_start(objective: &Objective) -> Solution {
    let (problem, shares) = (objective.problem, objective.problem.class_shares());
    let (null, size) = (
        Solution::from(problem.null_parameters(&shares)),
        (40 * problem.shape.parameters()).max(problem.rows() / 32).max(4000),
    );
    if problem.rows() < 4 * size || problem.design.columns.is_empty() {
        return null;
    }
    let (sample, mut strengths) = (problem.sample(size, &shares), objective.strengths.clone());
    // A sample can be separated where the whole is not.
    let least = 0.01 * shares.iter().copied().fold(1.0, f64::min) / size as f64;
    strengths.ridge.iter_mut().for_each(|ridge| *ridge = ridge.max(least));
    let objective = Objective::new(&sample, strengths);
    match from_start(&Solver { tolerance: 1e-4, most_steps: 200, ..Solver::new(&objective) }, &objective, null.clone())
    {
        Ok(solution) => Solution {
            curvature: solution
                .curvature
                .and_then(|curvature| curvature.for_more_rows(&objective, &solution.parameters)),
            ..solution.parameters.into()
        },
        Err(_) => null,
    }
}

/// The maximum-likelihood estimate, with the exact Hessian there. `separated` explains a direction that separates the
/// classes, if one turns up instead.
pub(crate) fn unpenalised(
    solver: &Solver,
    problem: &Problem,
    device: Option<&Shards>,
    separated: &(dyn Fn(&[f64]) -> Error + Sync),
) -> Result<Solution> {
    // A step moves a separated row's logit by about 1, and past 700 its gradient would vanish as if at an optimum.
    let (objective, newton) = (Objective::unpenalised(problem), Solver { newton: true, most_steps: 600, ..*solver });
    // Standard errors need one exact Hessian anyway. On a large problem, cheaper steps come first and it confirms them.
    let quick = || penalised(&Solver { most_steps: 60, ..*solver }, &objective, device);
    if (device.is_some() || problem.pass_work() > 2e7)
        && let Some(solution) = confirmed(solver, &objective, quick())?
    {
        return Ok(solution);
    }
    let watch = |steps: usize, parameters: &[f64], direction: &[f64]| {
        (solver.watch)(steps, parameters, direction)?;
        // An ordinary fit is over by now.
        let separating =
            [direction, parameters].into_iter().find(|way| steps >= 8 && separation::separates(problem, way));
        separating.map_or(Ok(()), |direction| Err(separated(direction)))
    };
    Solver { watch: &watch, ..newton }.minimise(&objective, problem.null_parameters(&problem.class_shares()).into())
}

/// An unpenalised solution from cheap steps, if Newton's own show that it is a finite optimum.
///
/// Cheap steps can run far along a separating direction. There the Hessian is singular, and its steps prove nothing.
pub(crate) fn confirmed(solver: &Solver, objective: &Objective, near: Result<Solution>) -> Result<Option<Solution>> {
    let is_regular = |solution: &Solution| {
        solution.curvature.as_ref().and_then(|curvature| curvature.factor()).is_some_and(Cholesky::is_far_from_singular)
    };
    match near.and_then(|near| Solver { newton: true, most_steps: 4, ..*solver }.minimise(objective, near)) {
        Err(error) if error.kind() == ErrorKind::NotConverged => Ok(None),
        solved => solved.map(|solution| Some(solution).filter(is_regular)),
    }
}

/// Firth's estimate, which is finite even where the classes are separated.
pub(crate) fn firth(solver: &Solver, problem: &Problem) -> Result<Solution> {
    let objective = Objective { firth: true, ..Objective::unpenalised(problem) };
    Solver { most_steps: 1000, ..*solver }
        .minimise(&objective, warm_start(&Objective::unpenalised(problem)).parameters.into())
}
