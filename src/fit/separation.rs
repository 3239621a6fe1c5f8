//! Separation: a direction along which some rows get better and none gets worse, so that no finite estimate exists.
//!
//! Newton's steps settle on such a direction when there is one, so it is only checked here, never searched for.

use super::{Objective, Problem, Solver, exact};
use crate::kernel;
use crate::message::{Error, ErrorKind};

/// An overlap smaller than this, in units of a column's typical value, is none.
const SLACK: f64 = 1e-7;
/// The operations, for one Newton step of each, that the fits which shorten a message may take.
const MOST_WORK: f64 = 1e9;

/// The least and the most that any row's own class gains on another along `direction`.
fn margins(problem: &Problem, direction: &[f64]) -> (f64, f64) {
    let (classes, outputs) = (problem.classes(), problem.outputs());
    let (mut least, mut most) = (f64::INFINITY, f64::NEG_INFINITY);
    for (row, logits) in kernel::logits(&problem.design, &problem.shape, direction).chunks_exact(outputs).enumerate() {
        let logit = |class: usize| (class + outputs).checked_sub(classes).map_or(0.0, |unit| logits[unit]);
        for (own, _) in problem.targets.parts(row) {
            for margin in (0..classes).filter(|&other| other != own).map(|other| logit(own) - logit(other)) {
                (least, most) = (least.min(margin), most.max(margin));
            }
        }
    }
    (least, most)
}

/// How much `direction` moves the logits through each input, at a typical value of it that no extreme row can inflate.
fn reach(problem: &Problem, direction: &[f64]) -> Vec<f64> {
    let typical = |input: usize| {
        let column = problem.design.columns.get(input)?;
        let mut sizes: Vec<f64> =
            problem.design.picks.iter().map(|row| column.scaled(row).abs()).filter(|&size| size > 0.0).collect();
        let middle = sizes.len().checked_sub(1)? / 2;
        Some(*sizes.select_nth_unstable_by(middle, f64::total_cmp).1)
    };
    let of_input = |(input, weights): (usize, &[f64])| {
        typical(input).unwrap_or(1.0) * weights.iter().fold(0.0, |largest: f64, weight| largest.max(weight.abs()))
    };
    direction.chunks_exact(problem.outputs()).enumerate().map(of_input).collect()
}

pub(super) fn separates(problem: &Problem, direction: &[f64]) -> bool {
    let (least, most) = margins(problem, direction);
    let holds_within = |size: f64| least >= -SLACK * size && most > 1e3 * SLACK * size;
    holds_within(most) && holds_within(reach(problem, direction).into_iter().fold(0.0, f64::max))
}

/// Whether these inputs separate the classes with no help from the others.
fn are_enough(problem: &Problem, inputs: &[usize]) -> bool {
    let mut inputs = inputs.to_vec();
    inputs.sort_unstable();
    let (smaller, found) = (problem.select(&inputs), |_: &[f64]| Error::new(ErrorKind::Separation, "", ""));
    exact::unpenalised(&Solver::new(&Objective::unpenalised(&smaller)), &smaller, None, &found)
        .is_err_and(|error| error.kind() == ErrorKind::Separation)
}

/// A few terms that are enough to separate the classes, in ascending order, given a direction that does.
///
/// Where the classes have room between them, that direction leans on innocent columns too. So smaller models are fitted:
/// of its strongest 1, 2, 4, … inputs until they are enough, and then without each of those in turn.
pub(crate) fn terms(problem: &Problem, direction: &[f64]) -> Vec<usize> {
    let (reach, width) = (reach(problem, direction), problem.design.width());
    let largest = reach[..width].iter().copied().fold(0.0, f64::max);
    let mut inputs: Vec<usize> = (0..width).filter(|&input| reach[input] > 1e-4 * largest).collect();
    inputs.sort_by(|&a, &b| reach[b].total_cmp(&reach[a]));
    let mut counts = (0..).map(|power| 1 << power).take_while(|&count| count < inputs.len());
    let enough = counts.find(|&count| are_enough(problem, &inputs[..count]));
    inputs.truncate(enough.unwrap_or(usize::MAX));

    let size = (inputs.len() * problem.outputs()) as f64;
    if inputs.len() <= 50 && (problem.rows() as f64 + size) * size * size * (inputs.len() as f64) < MOST_WORK {
        for at in (0..inputs.len()).rev() {
            let without = [&inputs[..at], &inputs[at + 1..]].concat();
            if !without.is_empty() && are_enough(problem, &without) {
                inputs = without;
            }
        }
    }
    let mut terms: Vec<usize> = inputs.into_iter().map(|input| problem.design.terms[input]).collect();
    terms.sort_unstable();
    terms
}
