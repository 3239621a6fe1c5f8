//! A step, and how far to go along it.

use super::objective::{Extra, Objective, Point};
use crate::kernel::add_scaled;
use crate::message::Result;

/// Armijo's condition: the objective must fall by this share of what the gradient predicts.
const SUFFICIENT_DECREASE: f64 = 1e-4;
/// Wolfe's condition: along a shortened step, the derivative must have lost this share of its steepness.
const SUFFICIENT_CURVATURE: f64 = 0.1;
/// Rounding hides a change in the objective that is under this share of it.
const UNSEEN: f64 = 1e-11;
const MOST_TRIALS: usize = 100;

pub(super) struct Step {
    pub direction: Vec<f64>,
    /// What a full step would take off the objective if its derivative held: twice what it is expected to.
    pub newton_decrement: f64,
    /// How many of the first parameters stop at zero rather than cross it.
    pub stops_at_zero: usize,
}

impl Step {
    /// The parameters after going `length` times the step.
    fn taken(&self, objective: &Objective, point: &Point, length: f64) -> Vec<f64> {
        let mut moved = point.parameters.clone();
        add_scaled(&mut moved, length, &self.direction);
        for (new, old) in moved.iter_mut().zip(&point.parameters[..self.stops_at_zero]) {
            if *new * old < 0.0 {
                *new = 0.0;
            }
        }
        if objective.strengths.has_lasso() {
            objective.recentre(&mut moved);
        }
        moved
    }

    /// How much the derivative along the step has risen from one point to another.
    fn flattening(&self, from: &Point, to: &Point) -> f64 {
        self.direction.iter().zip(&from.gradient).zip(&to.gradient).map(|((along, from), to)| along * (to - from)).sum()
    }
}

/// The whole step if it lowers the objective enough, and otherwise a part that meets Wolfe's conditions.
///
/// A wild row is a wall that the curvature does not show until it is reached. Bisection finds it in one search.
pub(super) fn line_search(objective: &Objective, point: &Point, step: &Step, extra: Extra) -> Result<Option<Point>> {
    if step.newton_decrement.is_nan() || step.newton_decrement <= 0.0 {
        return Ok(None);
    }
    let (mut too_short, mut length, mut too_long) = (0.0, 1.0, 1.0);
    let mut best = None;
    for _ in 0..MOST_TRIALS {
        let next = objective.evaluate(step.taken(objective, point, length), extra)?;
        if next.parameters == point.parameters {
            break;
        }
        let predicted = length * step.newton_decrement;
        let flattening = step.flattening(point, &next);
        let mut change = next.value - point.value;
        if predicted.max(change.abs()) < UNSEEN * objective.scale(point) && next.value.is_finite() {
            // The trapezoid rule on the derivatives, which keep their digits.
            change = length * flattening / 2.0 - predicted;
        }
        if change <= -SUFFICIENT_DECREASE * predicted {
            if length > 0.999_999_999_999 * too_long || flattening >= SUFFICIENT_CURVATURE * step.newton_decrement {
                return Ok(Some(next));
            }
            (too_short, best) = (length, Some(next));
        } else {
            too_long = length;
        }
        length = if best.is_some() {
            (too_short + too_long) / 2.0
        } else if change.is_finite() {
            // The lowest point of the parabola through what is known.
            length * (0.5 * predicted / (change + predicted)).clamp(0.1, 0.5)
        } else {
            length * 0.1
        };
    }
    Ok(best)
}
