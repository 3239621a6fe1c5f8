//! Separation: a direction along which some rows get better and none gets worse, so that no finite estimate exists.
//!
//! Newton's steps settle on such a direction when there is one, so it is only checked here, never searched for.

use super::Problem;
use crate::kernel;

/// An overlap smaller than this, in units of a column's typical value, is none.
const SLACK: f64 = 1e-7;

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

/// The terms that a separating direction cannot do without, in ascending order.
pub(crate) fn terms(problem: &Problem, direction: &[f64]) -> Vec<usize> {
    let (reach, outputs, width) = (reach(problem, direction), problem.outputs(), problem.design.width());
    let largest = reach[..width].iter().copied().fold(0.0, f64::max);
    let mut inputs: Vec<usize> = (0..width).filter(|&input| reach[input] > 1e-4 * largest).collect();
    inputs.sort_by(|&a, &b| reach[a].total_cmp(&reach[b]));
    let (mut direction, is_short) = (direction.to_vec(), inputs.len() <= 50);
    inputs.retain(|&input| {
        let mut without = direction.clone();
        without[input * outputs..][..outputs].fill(0.0);
        let is_needed = !is_short || !separates(problem, &without);
        if !is_needed {
            direction = without;
        }
        is_needed
    });
    let mut terms: Vec<usize> = inputs.into_iter().map(|input| problem.design.terms[input]).collect();
    terms.sort_unstable();
    terms
}
