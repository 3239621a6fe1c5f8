//! The one loop that finds an exact minimiser.

use super::curvature::{Curvature, Step};
use super::objective::{Objective, Point};
use crate::message::{Error, ErrorKind, Result};

#[derive(Clone)]
pub(crate) struct Solution {
    pub parameters: Vec<f64>,
    /// The objective there.
    pub value: f64,
    pub steps: usize,
    /// The last curvature, which a nearby problem can start with.
    pub curvature: Option<Curvature>,
}

impl From<Vec<f64>> for Solution {
    fn from(parameters: Vec<f64>) -> Self {
        Self { parameters, value: f64::NAN, steps: 0, curvature: None }
    }
}

/// Called before each step with the number of steps so far, the parameters and the direction. An error stops the solver.
pub(crate) type Watch<'a> = &'a (dyn Fn(usize, &[f64], &[f64]) -> Result<()> + Sync);

#[derive(Clone, Copy)]
pub(crate) struct Solver<'a> {
    /// The optimum is reached when a full step promises to lower the objective by less than this share of it.
    pub tolerance: f64,
    pub most_steps: usize,
    /// Takes Newton's own steps, and stops only when they are short too. That proves that the optimum is finite.
    pub newton: bool,
    pub watch: Watch<'a>,
}

/// The tolerance that rounding allows on any problem.
const SURE: f64 = 1e-14;

impl Solver<'_> {
    pub fn new(objective: &Objective) -> Self {
        // Where steps cost next to nothing, the solver goes on until rounding stops it.
        let tolerance = if objective.problem.pass_work() < 2e7 && objective.shards.is_none() { 1e-18 } else { SURE };
        Self { tolerance, most_steps: 20_000, newton: false, watch: &|_, _, _| Ok(()) }
    }

    pub fn minimise(&self, objective: &Objective, start: Solution) -> Result<Solution> {
        let mut point = objective.evaluate(start.parameters)?;
        let mut curvature = match start.curvature {
            Some(curvature) if !self.newton => curvature.reused(),
            _ => Curvature::new(objective, &point, self.newton)?,
        };
        let (mut steps, mut promised) = (0, f64::INFINITY);
        while steps < self.most_steps && point.value.is_finite() {
            let step = curvature.direction(objective, &point, self.tolerance);
            (self.watch)(steps, &point.parameters, &step.direction)?;
            // Firth's objective can be of either sign.
            let size = if objective.firth { point.value.abs().max(0.01) } else { point.value };
            let tolerance = self.tolerance.max(match step.decrease / promised {
                1.0.. => SURE,
                // The last step squares what is left. A covariance, though, is found before that step.
                ..1e-3 if curvature.is_newton(objective) && !self.newton && steps > 0 => 1e-10,
                _ => 0.0,
            });
            if step.decrease <= tolerance * size && (!self.newton || step.is_short(&point)) {
                let (parameters, value) = (step.from(&point, 1.0), point.value - step.decrease / 2.0);
                return Ok(Solution { parameters, value, steps: start.steps + steps + 1, curvature: Some(curvature) });
            }
            (steps, promised) = (steps + 1, step.decrease);
            match line_search(objective, &point, &step, size)? {
                Some(next) => {
                    curvature.update(objective, &point, &next, step.decrease / size, self.tolerance)?;
                    point = next;
                }
                None if curvature.start_again(objective, &point)? => {}
                None => break,
            }
        }
        let gradient = point.gradient.iter().fold(0.0, |largest: f64, slope| largest.max(slope.abs()));
        Err(Error::new(
            ErrorKind::NotConverged,
            format!("the fit did not reach its optimum in {steps} steps (the largest gradient is {gradient:.1e})"),
            "look for extreme values and nearly collinear columns, or use --penalty l2 with a smaller --c",
        ))
    }
}

/// A point along the step that is lower by a fair part of what was promised.
fn line_search(objective: &Objective, point: &Point, step: &Step, size: f64) -> Result<Option<Point>> {
    let mut length = 1.0;
    for _ in 0..if step.decrease > 0.0 { 100 } else { 0 } {
        let (next, promised) = (objective.evaluate(step.from(point, length))?, length * step.decrease);
        let mut change = next.value - point.value;
        if promised.max(change.abs()) < 1e-11 * size {
            // Rounding hides so small a change in the values, but not in their slopes.
            let bend: f64 =
                (0..step.direction.len()).map(|at| (next.gradient[at] - point.gradient[at]) * step.direction[at]).sum();
            change = length * bend / 2.0 - promised;
        }
        if change <= -1e-4 * promised {
            return Ok(Some(next));
        }
        // The lowest point of the parabola through what is known.
        length *= if change.is_finite() { (0.5 * promised / (change + promised)).clamp(0.1, 0.5) } else { 0.1 };
    }
    Ok(None)
}
