//! Limited-memory BFGS: corrects a rough curvature with what the last steps have shown.

use std::collections::VecDeque;

use crate::kernel::{add_scaled, dot};

/// One step, and the change in the gradient along it.
#[derive(Clone)]
pub(super) struct Secant {
    pub step: Vec<f64>,
    pub change: Vec<f64>,
}

#[derive(Clone, Default)]
pub(super) struct Memory(VecDeque<(Secant, f64)>);

impl Memory {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn push(&mut self, secant: Secant) {
        let (bend, most) = (dot(&secant.step, &secant.change), (1_000_000 / secant.step.len()).clamp(6, 40));
        if bend > 0.0 {
            self.0.truncate(most - 1);
            self.0.push_front((secant, bend));
        }
    }

    /// What the steps show about the `free` parameters alone.
    pub fn restricted(&self, free: &[bool]) -> Self {
        let masked =
            |values: &[f64]| values.iter().zip(free).map(|(&value, &free)| if free { value } else { 0.0 }).collect();
        let mut memory = Self::default();
        self.0
            .iter()
            .rev()
            .for_each(|(secant, _)| memory.push(Secant { step: masked(&secant.step), change: masked(&secant.change) }));
        memory
    }

    /// Replaces `vector` by the inverse curvature times it, given a rough way to `solve`. With `rescale`, the rough
    /// curvature is trusted for its shape but not for its size.
    pub fn solve(&self, vector: &mut [f64], rescale: bool, solve: impl Fn(&mut [f64])) {
        let mut amounts = Vec::with_capacity(self.0.len());
        for (secant, bend) in &self.0 {
            let amount = dot(&secant.step, vector) / bend;
            add_scaled(vector, -amount, &secant.change);
            amounts.push(amount);
        }
        solve(vector);
        if let Some((secant, bend)) = self.0.front().filter(|_| rescale) {
            let mut solved = secant.change.clone();
            solve(&mut solved);
            let scale = bend / dot(&secant.change, &solved);
            vector.iter_mut().for_each(|value| *value *= scale);
        }
        for ((secant, bend), amount) in self.0.iter().zip(amounts).rev() {
            add_scaled(vector, amount - dot(&secant.change, vector) / bend, &secant.step);
        }
    }
}
