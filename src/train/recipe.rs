//! The defaults of mini-batch training, which `benches/race/quality.py` measures.

use crate::domain::{Activation, Shape, shuffled, stratify};
use crate::solve::Problem;

const TOO_FEW_TO_SPLIT: usize = 50;
const ENOUGH_FOR_ONE_SPLIT: usize = 2500;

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

pub(super) struct Recipe {
    pub epochs: usize,
    pub batch_size: usize,
    learning_rate: f64,
}

pub(super) struct Split {
    pub training: Vec<u32>,
    pub held_back: Vec<u32>,
}

impl Training {
    pub fn layers(&self) -> Vec<(usize, Activation)> {
        let activation =
            |depth: usize| self.activations.get(depth).or(self.activations.last()).copied().unwrap_or_default();
        self.hidden.iter().enumerate().map(|(depth, &units)| (units, activation(depth))).collect()
    }

    /// The C of a network whose user gave none. Weights that add up to less than the rows do not strengthen it.
    pub fn default_c(total_weight: f64, rows: usize) -> f64 {
        30.0 * (rows as f64 / total_weight).max(1.0)
    }

    /// The model's own stratified split, and then any that are trained only to judge it.
    ///
    /// One split of a small table would be too few rows to judge by and too many to lose. So there the model takes
    /// every row, and a stand-in for each of five folds is trained beside it.
    pub(super) fn splits(&self, problem: &Problem, groups: Option<&(Vec<u32>, usize)>, seed: u64) -> Vec<Split> {
        let rows = problem.rows();
        let unit = |row: u32| groups.map_or(row, |(groups, _)| groups[row as usize]);
        // Related rows are held back together, so their groups are dealt in place of the classes' rows.
        let strata = groups.map_or_else(
            || stratify(&problem.targets, rows, problem.classes(), seed),
            |&(_, count)| vec![shuffled(count, seed)],
        );
        let split = |from: f64, to: f64| {
            let mut is_held = vec![false; rows];
            for stratum in &strata {
                let [from, to] = [from, to].map(|share| (share * stratum.len() as f64).round() as usize);
                // Every class keeps a row to train on.
                stratum[from..to.min(from + stratum.len().saturating_sub(1))]
                    .iter()
                    .for_each(|&unit| is_held[unit as usize] = true);
            }
            let (held_back, training) = (0..rows as u32).partition(|&row| is_held[unit(row) as usize]);
            Split { training, held_back }
        };
        match (self.validation, rows) {
            (Some(share), _) => vec![split(0.0, share)],
            (None, ..TOO_FEW_TO_SPLIT) => vec![split(0.0, 0.0)],
            (None, TOO_FEW_TO_SPLIT..ENOUGH_FOR_ONE_SPLIT) => [split(0.0, 0.0)]
                .into_iter()
                .chain((0..5).map(|fold| split(f64::from(fold) / 5.0, f64::from(fold + 1) / 5.0)))
                .collect(),
            (None, _) => vec![split(0.0, (20_000.0 / rows as f64).min(0.1))],
        }
    }

    pub(super) fn recipe(&self, shape: &Shape, rows: usize) -> Recipe {
        let batch_size = self.batch_size.unwrap_or(rows.isqrt().next_power_of_two().clamp(32, 1024)).min(rows);
        let steps = if rows < TOO_FEW_TO_SPLIT { 2000 } else { (rows * 3 / 4).clamp(600, 20_000) };
        let epochs = self.epochs.unwrap_or(steps.div_ceil(rows.div_ceil(batch_size)).max(5));
        // Adam moves every weight about equally, so a unit's logit moves more the more inputs it has.
        let widest = shape.layers.iter().fold(16, |widest, layer| widest.max(layer.inputs.min(1024)));
        Recipe { epochs, batch_size, learning_rate: self.learning_rate.unwrap_or(0.08 / (widest as f64).sqrt()) }
    }
}

impl Recipe {
    /// The learning rate after this many epochs: a short rise, then a straight fall to zero.
    pub fn rate(&self, epochs: f64) -> f64 {
        const WARM_UP: f64 = 0.03;
        let done = epochs / self.epochs as f64;
        self.learning_rate * (done / WARM_UP).min((1.0 - done) / (1.0 - WARM_UP))
    }
}
