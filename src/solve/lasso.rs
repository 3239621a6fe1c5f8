//! The L1 penalty: its optimality conditions, and a working set of inputs that grows until they hold for all.

use super::objective::{Extra, Objective, Point};
use super::solver::optimal;
use super::{Problem, Solution, Solver};
use crate::domain::Strengths;
use crate::kernel::{Precision, Total};
use crate::message::Result;

/// An input whose gradient has reached this share of its L1 strength may soon need a weight.
const NEARLY_IN: f64 = 0.85;
/// Once under one input in this many is wrong to be zero, a rough round moves the gradients little.
const SETTLING: usize = 40;
/// The pass after it then skips the inputs under this share of their strength. The last pass reads them all.
const WITHIN_REACH: f64 = 0.6;
/// Inputs leave the working set only in these first rounds, so the loop ends.
const FREE_ROUNDS: usize = 10;
/// While many inputs are still coming in, a round is solved only this far.
const ROUGH: f64 = 1e-2;
/// A penalty that the gradients at the start outweigh by this much is approached in stages.
const FAINT: f64 = 1000.0;
/// Each stage's penalty is about this many times the next one's.
const STAGE: f64 = 4.0;
const MOST_STAGES: i32 = 30;
/// Categories that are more or less independent take fewer steps than this.
const STEPS_ON_ALL: usize = 100;

#[inline(always)]
pub(super) fn soft_threshold(value: f64, by: f64) -> f64 {
    if value.abs() <= by { 0.0 } else { value - by.copysign(value) }
}

/// The subgradient of least norm: 0 for a zero weight while `|gradient| ≤` its L1 strength.
pub(super) fn subgradient(point: &Point, lasso: &[f64]) -> Vec<f64> {
    let of = |((&weight, &gradient), &lasso): ((&f64, &f64), &f64)| {
        if weight == 0.0 { soft_threshold(gradient, lasso) } else { gradient + lasso.copysign(weight) }
    };
    point.parameters.iter().zip(&point.gradient).zip(lasso).map(of).collect()
}

/// Solves on the inputs in use and the likeliest others, until every input that is left out is right to be zero.
pub(super) fn minimise(solver: &Solver, objective: &Objective, mut solution: Solution) -> Result<Solution> {
    let (width, outputs) = (objective.problem.design.width(), objective.problem.outputs());
    if objective.problem.has_many_levels() {
        // A working set would save nothing, since the commonest levels are always in it.
        let is_optimal;
        (solution, is_optimal) =
            Solver { most_steps: Some(STEPS_ON_ALL), ..solver.clone() }.descend(objective, solution)?;
        if is_optimal {
            return Ok(solution);
        }
    }
    // A start that is itself a solution, as along a path, needs no rough round.
    let (mut is_rough, mut is_solved) = (solution.value.is_nan(), false);
    // A larger set costs more to solve, but saves rounds, each of which is a pass over all the inputs.
    let first_set = (objective.problem.rows() / 2).min(200 / outputs).max(100);
    let mut was_working = vec![false; width];
    objective.recentre(&mut solution.parameters);
    let mut point = objective.evaluate(solution.parameters.clone(), Extra::None)?;
    for round in 0.. {
        let is_used = |input: usize| point.parameters[input * outputs..][..outputs].iter().any(|&weight| weight != 0.0);
        let stays = |input: usize| is_used(input) || (was_working[input] && round > FREE_ROUNDS);
        let (mut working, others): (Vec<usize>, Vec<usize>) = (0..width).partition(|&input| stays(input));
        let mut candidates = candidates(objective, &point, others);
        let largest = candidates.iter().map(|&(ratio, _)| ratio).fold(0.0, f64::max);
        if round == 0 && is_rough && largest > FAINT && 2 * point.parameters.len() > objective.problem.rows() {
            let start = by_continuation(objective, largest, Solution { value: point.value, ..solution });
            return minimise(solver, objective, start);
        }
        let violators = candidates.iter().filter(|&&(ratio, input)| ratio > 1.0 + 1e-9 && !was_working[input]).count();
        if violators == 0 && is_solved {
            break;
        }

        let above_one = candidates.iter().filter(|&&(ratio, _)| ratio > 1.0).count();
        let entering = (2 * above_one + 20 + working.len() / 8).min(working.len().max(first_set));
        if entering < candidates.len() {
            candidates.select_nth_unstable_by(entering, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        }
        working.extend(candidates.iter().take(entering).map(|&(_, input)| input));
        working.sort_unstable();
        was_working.fill(false);
        working.iter().for_each(|&input| was_working[input] = true);

        is_rough &= 5 * violators > working.len() && round < FREE_ROUNDS;
        let solver = Solver { rough: if is_rough { Some(ROUGH) } else { solver.rough }, ..solver.clone() };
        solution = minimise_within(&solver, objective, &working, &point, solution.steps)?;
        is_solved = !is_rough;
        point = if is_rough && SETTLING * violators < width && objective.problem.design.sparse.is_none() {
            let is_near = |&input: &usize| was_working[input] || kkt_ratio(objective, &point, input) > WITHIN_REACH;
            evaluate_within(objective, &Vec::from_iter((0..width).filter(is_near)), &solution.parameters)?
        } else {
            objective.evaluate(solution.parameters.clone(), Extra::None)?
        };
    }
    Ok(solution)
}

/// A start from ever weaker penalties, of which the first is about `ratio` times as strong.
///
/// With few rows, a faint penalty lets every weight in at once, and they then leave one by one. This keeps them few.
fn by_continuation(objective: &Objective, ratio: f64, mut solution: Solution) -> Solution {
    let stages = (ratio.log(STAGE).ceil() as i32).min(MOST_STAGES);
    let solver = Solver { rough: Some(ROUGH), most_steps: Some(100), ..Solver::default() };
    for stage in (1..stages).rev() {
        let mut stronger = objective.clone();
        let factor = ratio.powf(f64::from(stage) / f64::from(stages));
        stronger.strengths.lasso.iter_mut().for_each(|lasso| *lasso *= factor);
        solution = minimise(&solver, &stronger, solution.clone()).unwrap_or(solution);
    }
    solution
}

/// `|gradient| / strength`, for the output where that is largest.
fn kkt_ratio(objective: &Objective, point: &Point, input: usize) -> f64 {
    let outputs = objective.problem.outputs();
    let gradients = point.gradient[input * outputs..][..outputs].iter();
    gradients.fold(0.0, |largest: f64, gradient| largest.max(gradient.abs())) / objective.strengths.lasso[input]
}

/// Those of `inputs` that may need a weight, each with its KKT ratio.
fn candidates(objective: &Objective, point: &Point, inputs: Vec<usize>) -> Vec<(f64, usize)> {
    let ratios = inputs.into_iter().map(|input| (kkt_ratio(objective, point, input), input));
    ratios.filter(|&(ratio, _)| ratio > NEARLY_IN).collect()
}

/// The problem of some inputs alone, and where its parameters lie among all.
struct Restriction {
    problem: Problem,
    strengths: Strengths,
    indices: Vec<usize>,
    length: usize,
}

impl Restriction {
    fn new(Objective { problem, strengths, .. }: &Objective, inputs: &[usize]) -> Self {
        let (rows, outputs) = (inputs.iter().copied().chain([problem.design.width()]), problem.outputs());
        Self {
            problem: problem.select(inputs),
            strengths: strengths.select(inputs),
            indices: rows.flat_map(|input| input * outputs..(input + 1) * outputs).collect(),
            length: problem.shape.parameters(),
        }
    }

    fn objective(&self) -> Objective<'_> {
        Objective::new(&self.problem, self.strengths.clone())
    }

    fn pick(&self, values: &[f64]) -> Vec<f64> {
        self.indices.iter().map(|&index| values[index]).collect()
    }

    /// With zeros for the other inputs.
    fn spread(&self, own: &[f64]) -> Vec<f64> {
        let mut values = vec![0.0; self.length];
        self.indices.iter().zip(own).for_each(|(&index, &value)| values[index] = value);
        values
    }
}

/// The point where all weights but those of some `inputs` are zero, with zeros for the others' gradients too.
fn evaluate_within(objective: &Objective, inputs: &[usize], parameters: &[f64]) -> Result<Point> {
    let part = Restriction::new(objective, inputs);
    let point = part.objective().evaluate(part.pick(parameters), Extra::None)?;
    Ok(Point { parameters: parameters.to_vec(), gradient: part.spread(&point.gradient), ..point })
}

/// The optimum with all weights but those of the `working` inputs at zero.
fn minimise_within(
    solver: &Solver,
    objective: &Objective,
    working: &[usize],
    start: &Point,
    steps: usize,
) -> Result<Solution> {
    let part = Restriction::new(objective, working);
    let total = Total { value: start.value, gradient: part.pick(&start.gradient), magnitudes: Vec::new() };
    let precision = if solver.rough == Some(ROUGH) { Precision::Single } else { Precision::Double };
    let objective = Objective { precision, ..part.objective() };
    let start = Point::new(part.pick(&start.parameters), total);
    let solved = optimal(solver.descend_from(&objective, start, None, steps)?)?;
    Ok(Solution { value: solved.value, steps: solved.steps, ..part.spread(&solved.parameters).into() })
}
