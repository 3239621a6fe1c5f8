//! Numbers that Adam moves, on the CPU.

use std::ops::Range;

use crate::kernel::AdamStep;

/// The gradient is zero between steps.
pub(super) struct Learned {
    pub values: Vec<f32>,
    pub gradient: Vec<f32>,
    pub means: Vec<f32>,
    pub squares: Vec<f32>,
}

impl Learned {
    pub fn new(values: Vec<f32>) -> Self {
        let zeros = || vec![0.0; values.len()];
        Self { gradient: zeros(), means: zeros(), squares: zeros(), values }
    }

    pub fn step(&mut self, range: Range<usize>, step: AdamStep) {
        let moments = [&mut self.means[range.clone()], &mut self.squares[range.clone()]];
        step.apply(&mut self.values[range.clone()], &self.gradient[range.clone()], moments);
        self.gradient[range].fill(0.0);
    }
}

/// The settings of the `time`th step.
pub(super) fn adam(rate: f64, time: usize) -> AdamStep {
    AdamStep { rate, betas: [0.9, 0.99], epsilon: 1e-8, time, ridge: 0.0, lasso: 0.0 }
}
