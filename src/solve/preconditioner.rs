//! The approximations of the Hessian, what each costs, and which to start with.

use super::{Objective, Problem};
use crate::kernel::Precision;

/// The ways to stand for the Hessian, from the cheapest to the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Preconditioner {
    /// One number for each parameter, measured about the inputs' means.
    Diagonal,
    /// For a softmax: one matrix of inputs × inputs for each independent contrast of the classes, from samples.
    Blocks,
    /// The whole matrix, from a sample.
    Sampled,
    /// The whole matrix, kept for several steps.
    Exact,
    /// The whole matrix, damped, and found afresh at every step.
    Newton,
}

/// Operations that fetching one cell of a sampled row costs.
const FETCH: usize = 60;
/// The numbers that a preconditioner's matrices may hold.
const MOST_CELLS: usize = 25_000_000;
/// What the first preconditioner may cost, in passes.
const FIRST_COST: f64 = 6.0;
/// The same where a diagonal would do badly: under L1, on dense columns, which are usually correlated, and on shards,
/// whose passes cost far more than those over their sample.
const FIRST_COST_WITHOUT_DIAGONAL: f64 = 90.0;
/// Arithmetic on rows that a pass has already fetched is this many times quicker than the pass.
const OVERLAP: f64 = 2.5;
/// The most that it may add to a pass, in passes. A sample does better than a dearer one.
const MOST_IN_PASSING: f64 = 3.0;
/// An exact Hessian this cheap is found afresh at every step.
const NEWTON_COST: f64 = 2.0;

impl Preconditioner {
    fn gram_work(self, problem: &Problem) -> usize {
        problem.design.gram_work(if self == Self::Blocks { Precision::Single } else { Precision::Double })
    }

    /// How many rows it samples for its matrices in all, or `None` if that would save little.
    pub fn sample_size(self, problem: &Problem) -> Option<usize> {
        let (size, outputs) = (problem.design.width() + 1, problem.outputs());
        let for_one_pass = problem.pass_work() as usize / (self.gram_work(problem) + FETCH * size);
        let (sampled, all) = match self {
            Self::Blocks => (for_one_pass.max(5 * size * (outputs - 1)), problem.rows() * (outputs - 1)),
            Self::Sampled => (for_one_pass.max(30 * size * outputs), problem.rows() * pairs(outputs).max(1)),
            Self::Diagonal | Self::Exact | Self::Newton => return None,
        };
        (2 * sampled < all).then_some(sampled)
    }

    /// What it costs, in passes over the rows. `None` where it does not apply or is too large.
    pub fn cost(self, objective: &Objective) -> Option<f64> {
        let problem = objective.problem;
        let (rows, size, outputs) = (problem.rows(), problem.design.width() + 1, problem.outputs());
        let (grams, factors, order) = match self {
            Self::Diagonal => return Some(2.0 + outputs.min(20) as f64 / 2.0),
            Self::Blocks if outputs == 1 || objective.strengths.has_lasso() => return None,
            Self::Blocks => (outputs - 1, outputs - 1, size),
            Self::Sampled if self.sample_size(problem).is_none() => return None,
            Self::Sampled | Self::Exact | Self::Newton => (pairs(outputs).max(1), 1, size * outputs),
        };
        let summing = match self.sample_size(problem) {
            Some(sampled) => (sampled * (self.gram_work(problem) + FETCH * size)) as f64 + (grams * rows) as f64 * 40.0,
            None => (grams * rows) as f64 * self.gram_work(problem) as f64,
        };
        // Proximal steps factor the matrix again for each active set.
        let times = if objective.strengths.has_lasso() && problem.has_many_levels() { 10.0 } else { 1.0 };
        let factoring = times * (factors * order) as f64 * order as f64 * (0.6 * order as f64 + 400.0);
        (factors * order <= MOST_CELLS / order).then(|| 0.5 + (summing + factoring) / problem.pass_work())
    }
}

/// What the exact Hessian adds to a pass that is bound by memory, in passes. `None` where that does not apply or is much.
pub(super) fn second_order_cost(problem: &Problem, precision: Precision) -> Option<f64> {
    let cost = (problem.rows() * problem.design.gram_work(precision)) as f64 / problem.pass_work() / OVERLAP;
    (problem.design.sparse.is_none() && cost < MOST_IN_PASSING).then_some(cost)
}

fn pairs(classes: usize) -> usize {
    classes * (classes - 1) / 2
}

/// From the cheapest to the best, each with its cost in passes.
pub(super) fn affordable(objective: &Objective) -> impl DoubleEndedIterator<Item = (Preconditioner, f64)> {
    use Preconditioner::{Blocks, Diagonal, Exact, Sampled};
    [Diagonal, Blocks, Sampled, Exact].into_iter().filter_map(|kind| Some((kind, kind.cost(objective)?)))
}

/// The best that costs only a few passes.
pub(super) fn first_preconditioner(objective: &Objective) -> Preconditioner {
    let cost = |kind: Preconditioner| kind.cost(objective).unwrap_or(f64::INFINITY);
    if objective.firth || cost(Preconditioner::Exact) <= NEWTON_COST {
        return Preconditioner::Newton;
    }
    let design = &objective.problem.design;
    let has_slow_diagonal =
        objective.population.is_some() || (objective.strengths.has_lasso() && !objective.problem.has_many_levels());
    let budget = if has_slow_diagonal { FIRST_COST_WITHOUT_DIAGONAL } else { FIRST_COST };
    let is_worthwhile = |&(kind, passes): &(Preconditioner, f64)| match kind {
        Preconditioner::Diagonal => false,
        Preconditioner::Exact => passes <= budget.min(1.5 * cost(Preconditioner::Sampled)),
        _ => passes <= budget,
    };
    let is_dense = 2 * design.columns.len() > design.width();
    let cheapest_matrix =
        || affordable(objective).skip(1).find(|&(_, passes)| is_dense && passes <= FIRST_COST_WITHOUT_DIAGONAL);
    affordable(objective)
        .rfind(is_worthwhile)
        .or_else(cheapest_matrix)
        .map_or(Preconditioner::Diagonal, |(kind, _)| kind)
}
