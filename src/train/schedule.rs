//! How long and how fast to train, and which rows to hold back. `docs/training.md` gives these defaults.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use super::{Trainer, TrainingSet};
use crate::domain::{Folds, Shape};

/// Under this many rows none are held back.
const TOO_FEW_TO_SPLIT: usize = 50;
const ENOUGH_FOR_ONE_SPLIT: usize = 2500;
/// A tenth of fewer groups is one group, or none.
const ENOUGH_GROUPS: usize = 20;
const REPLICAS: usize = 5;
/// More held-back rows than this would tell the epochs apart no better.
pub(super) const MOST_HELD_BACK: f64 = 20_000.0;
/// The share of the steps over which the learning rate rises.
const WARM_UP: f64 = 0.03;
/// The learning rate of a network that has been trained before, as a share of a new one's.
const FINE_TUNING: f64 = 0.1;

pub(super) struct Schedule {
    pub epochs: usize,
    pub batch_size: usize,
    peak_rate: f64,
}

impl Schedule {
    pub fn new(trainer: &Trainer, shape: &Shape, rows: usize, is_trained: bool) -> Self {
        let batch_size = trainer.batch_size.unwrap_or(rows.isqrt().next_power_of_two().clamp(32, 1024)).min(rows);
        let steps = if rows < TOO_FEW_TO_SPLIT { 2000 } else { (rows * 3 / 4).clamp(600, 20_000) };
        let epochs = trainer.epochs.unwrap_or(steps.div_ceil(rows.div_ceil(batch_size)).max(5));
        // Adam moves every weight about equally, so a unit's logit moves more the more inputs it has.
        let widest = shape.layers.iter().fold(16, |widest, layer| widest.max(layer.inputs.min(1024)));
        let usual_rate = 0.08 / (widest as f64).sqrt() * if is_trained { FINE_TUNING } else { 1.0 };
        Self { epochs, batch_size, peak_rate: trainer.learning_rate.unwrap_or(usual_rate) }
    }

    /// The learning rate after this many epochs: a short rise, then a straight fall to zero.
    pub fn rate(&self, epochs: f64) -> f64 {
        let done = epochs / self.epochs as f64;
        self.peak_rate * (done / WARM_UP).min((1.0 - done) / (1.0 - WARM_UP))
    }
}

pub(super) struct Split {
    pub training: Vec<u32>,
    pub held_back: Vec<u32>,
}

impl Split {
    pub fn new(folds: &Folds, fold: u32) -> Self {
        Self { training: folds.rows(fold, false), held_back: folds.rows(fold, true) }
    }

    pub fn of_every_row(rows: usize) -> Self {
        Self { training: (0..rows as u32).collect(), held_back: Vec::new() }
    }

    /// Shuffles the training rows, and deals them into batches.
    pub fn batches<'a>(
        &'a mut self,
        set: &'a TrainingSet,
        size: usize,
        random: &mut Xoshiro256PlusPlus,
    ) -> impl ExactSizeIterator<Item = MiniBatch<'a>> + use<'a> {
        self.training.shuffle(random);
        let rows = &self.training;
        let (total, size) = (set.weight(rows), size.min(rows.len()));
        rows.chunks(size).map(move |batch| {
            let weight = set.weight(batch);
            MiniBatch { rows: batch, share: weight / total, factor: weight * rows.len() as f64 / (total * size as f64) }
        })
    }
}

pub(super) struct MiniBatch<'a> {
    pub rows: &'a [u32],
    /// Of the epoch's weight.
    pub share: f64,
    /// What its gradient is multiplied by. It counts by its weight, so that a heavy row or a short last batch biases nothing.
    pub factor: f64,
}

/// The model's own split, and then those of any replicas, which are trained only to judge it.
///
/// One split of a small table, or of a few groups, would be too few rows to judge by and too many to lose. So there the model takes every
/// row, and a replica for each fold is trained beside it.
pub(super) fn splits(trainer: &Trainer, shape: &Shape, set: &TrainingSet) -> Vec<Split> {
    let rows = set.rows();
    let deal = |sizes: &[f64]| Folds::new(&set.targets, shape.classes(), set.groups.as_ref(), sizes, trainer.seed);
    let hold_back = |share: f64| vec![Split::new(&deal(&[1.0 - share, share]), 1)];
    let every_row = Split::of_every_row(rows);
    match (trainer.validation, rows) {
        (Some(0.0), _) | (None, ..TOO_FEW_TO_SPLIT) => vec![every_row],
        (Some(share), _) => hold_back(share),
        (None, ENOUGH_FOR_ONE_SPLIT..) if set.groups.as_ref().is_none_or(|groups| groups.count >= ENOUGH_GROUPS) => {
            hold_back((MOST_HELD_BACK / rows as f64).min(0.1))
        }
        (None, _) => {
            let folds = deal(&[1.0; REPLICAS]);
            [every_row].into_iter().chain(folds.used.iter().map(|&fold| Split::new(&folds, fold))).collect()
        }
    }
}
