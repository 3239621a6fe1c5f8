//! The defaults of mini-batch training. `docs/performance.md` has the measurements behind them.

use crate::kernel::{Activation, Shape};

/// How to train hidden layers. What is left open is chosen from the problem's size.
#[derive(Clone, Debug, Default)]
pub(crate) struct Training {
    pub hidden: Vec<usize>,
    pub activations: Vec<Activation>,
    pub epochs: Option<usize>,
    pub batch_size: Option<usize>,
    pub learning_rate: Option<f64>,
    pub validation: Option<f64>,
}

pub(crate) fn knob(name: &str, default: f64) -> f64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

pub(super) struct Recipe {
    pub epochs: usize,
    pub batch_size: usize,
    learning_rate: f64,
}

impl Training {
    pub fn layers(&self) -> Vec<(usize, Activation)> {
        let activation =
            |depth: usize| self.activations.get(depth).or(self.activations.last()).copied().unwrap_or_default();
        self.hidden.iter().enumerate().map(|(depth, &units)| (units, activation(depth))).collect()
    }

    /// The C of a network whose user gave none.
    pub fn default_c(&self, total_weight: f64, rows: usize) -> f64 {
        knob("KC", 30.0) * (rows as f64 / total_weight).max(1.0)
    }

    pub(super) fn recipe(&self, shape: &Shape, rows: usize) -> Recipe {
        let batch_size = self
            .batch_size
            .unwrap_or(((rows as f64).sqrt() as usize * knob("KB", 1.0) as usize).next_power_of_two().clamp(32, 1024))
            .min(rows);
        let steps = (knob("KS", 50.0) * (rows as f64).sqrt()).max(knob("KMIN", 1000.0)) as usize;
        let epochs = self.epochs.unwrap_or(steps.div_ceil(rows.div_ceil(batch_size)).max(10));
        let widest = shape.layers.iter().fold(16, |widest, layer| widest.max(layer.inputs.min(1024)));
        Recipe {
            epochs,
            batch_size,
            learning_rate: self.learning_rate.unwrap_or(knob("KLR", 0.1) / (widest as f64).sqrt()),
        }
    }
}

impl Recipe {
    /// The learning rate when a share `done` of the training is over: a short rise, then a straight fall to zero.
    pub fn rate(&self, done: f64) -> f64 {
        const WARM_UP: f64 = 0.03;
        self.learning_rate * (done / WARM_UP).min((1.0 - done) / (1.0 - WARM_UP))
    }
}
