//! Limited-memory BFGS: corrects a preconditioner with what the last steps have shown.

use std::collections::VecDeque;

use super::objective::Point;
use crate::kernel::{add_scaled, dot};

/// A long history pays until going through it costs as much as a pass, which is at about this many numbers.
const MOST_NUMBERS: usize = 1_000_000;

/// One step, and the change in the gradient along it.
#[derive(Clone)]
pub(super) struct Secant {
    pub step: Vec<f64>,
    pub change: Vec<f64>,
    /// `step · change`
    pub curvature: f64,
}

impl Secant {
    fn new(step: Vec<f64>, change: Vec<f64>) -> Self {
        Self { curvature: dot(&step, &change), step, change }
    }

    pub fn between(from: &Point, to: &Point) -> Self {
        let difference = |from: &[f64], to: &[f64]| from.iter().zip(to).map(|(from, to)| to - from).collect();
        Self::new(difference(&from.parameters, &to.parameters), difference(&from.gradient, &to.gradient))
    }
}

/// The latest step comes first.
#[derive(Clone, Default)]
pub(super) struct LbfgsHistory(VecDeque<Secant>);

impl LbfgsHistory {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn push(&mut self, secant: Secant) {
        if secant.curvature > 0.0 {
            self.0.truncate((MOST_NUMBERS / secant.step.len()).clamp(6, 40) - 1);
            self.0.push_front(secant);
        }
    }

    /// What the steps show about the `free` parameters alone.
    pub fn restricted(&self, free: &[bool]) -> Self {
        let masked =
            |values: &[f64]| values.iter().zip(free).map(|(&value, &free)| if free { value } else { 0.0 }).collect();
        let mut history = Self::default();
        for secant in self.0.iter().rev() {
            history.push(Secant::new(masked(&secant.step), masked(&secant.change)));
        }
        history
    }

    pub fn latest(&self) -> Option<&Secant> {
        self.0.front()
    }

    /// For a preconditioner that is trusted for its shape but not for its size: the factor that suits the latest step.
    pub fn scale(&self, precondition: impl Fn(&mut [f64])) -> f64 {
        let Some(latest) = self.latest() else { return 1.0 };
        let mut solved = latest.change.clone();
        precondition(&mut solved);
        latest.curvature / dot(&latest.change, &solved)
    }

    /// The two-loop recursion: replaces `vector` by the inverse curvature times it.
    pub fn solve(&self, vector: &mut [f64], scale: f64, precondition: impl Fn(&mut [f64])) {
        let mut amounts = Vec::with_capacity(self.0.len());
        for secant in &self.0 {
            let amount = dot(&secant.step, vector) / secant.curvature;
            add_scaled(vector, -amount, &secant.change);
            amounts.push(amount);
        }
        precondition(vector);
        vector.iter_mut().for_each(|value| *value *= scale);
        for (secant, amount) in self.0.iter().zip(amounts).rev() {
            add_scaled(vector, amount - dot(&secant.change, vector) / secant.curvature, &secant.step);
        }
    }
}
