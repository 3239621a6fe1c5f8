//! The sizes of an ensemble, chosen from the size of its table. `docs/training.md` gives these rules.

use super::schedule::MOST_HELD_BACK;
use super::{Trainer, TrainingSet};

/// The rules are powers of the number of rows as a multiple of this.
const USUAL_ROWS: f64 = 4000.0;
const STEPS: usize = 16;
/// Steps for all columns together. With as many columns as pixels or embeddings have, each has little to tell alone.
const MOST_STEPS: usize = 1000;
/// Fewer steps than this add nothing to a column's wide unit.
const FEWEST_STEPS: usize = 4;
/// Each member holds back one of these, or less where the rows are many.
const FOLDS: usize = 8;
/// Under this many rows outside the commonest class, every fold is needed.
const FEW_OTHERS: f64 = 40.0;
/// Operations for all members together. Where there are this many, the rows are many, and members differ little.
const MOST_WORK: f64 = 1.2e12;
/// First-layer weights for all members together, which bounds the memory and the file.
const MOST_WEIGHTS: usize = 2_000_000;
/// Under this many rows none are held back.
const TOO_FEW_TO_SPLIT: usize = 20;

pub(super) struct Recipe {
    /// Of each of the two hidden layers.
    pub width: usize,
    pub members: usize,
    /// Each member holds back one. With 1 none do.
    pub folds: usize,
    pub batch_size: usize,
    pub epochs: usize,
}

/// The narrow steps that each of this many numeric inputs gets.
pub(super) fn steps_for(inputs: usize) -> usize {
    Some((MOST_STEPS / inputs.max(1)).min(STEPS)).filter(|&steps| steps >= FEWEST_STEPS).unwrap_or(0)
}

impl Recipe {
    /// For a set that has its steps.
    pub fn new(trainer: &Trainer, set: &TrainingSet, classes: usize, most_members: usize) -> Self {
        let (rows, size) = (set.rows(), set.rows() as f64 / USUAL_ROWS);
        let inputs = set.width() + set.steps.narrow.len();
        let width = in_32s(64.0 * size.powf(0.2) * (classes as f64 / 2.0).powf(0.25)).clamp(64, 256);
        let width = width.min((MOST_WEIGHTS / 4 / inputs.max(1) / 16 * 16).max(16));

        let batch_size = trainer.batch_size.unwrap_or(in_32s(96.0 * size.powf(0.3)).min(512)).min(rows);
        let updates = (1300.0 * size.powf(0.7)).clamp(150.0, 10_000.0) as usize;
        let epochs = trainer.epochs.unwrap_or((updates * batch_size).div_ceil(rows).max(3));

        let stored = set.inputs.sparse.as_ref().map_or(0, |sparse| sparse.row_length());
        let row_work = 4 * (set.inputs.width + set.steps.narrow.len() + stored) * width + 6 * width * (width + classes);
        let affordable = (MOST_WORK / (row_work as f64 * rows as f64 * epochs as f64)) as usize;
        // Fewer members hold back only a part of the rows, which might have none but those of the commonest class.
        let commonest = set.targets.priors(classes).into_iter().fold(0.0, f64::max);
        let most_members = if (1.0 - commonest) * (rows as f64) < FEW_OTHERS { FOLDS } else { most_members };
        // An even number keeps two cores busy.
        let members = affordable.min(MOST_WEIGHTS / (inputs * width).max(1)).clamp(2, most_members) / 2 * 2;

        let folds = match trainer.validation {
            Some(0.0) => 1,
            Some(share) => (share.recip().round() as usize).clamp(2, rows.max(2)),
            None if rows < TOO_FEW_TO_SPLIT => 1,
            None => FOLDS.max(members * rows / MOST_HELD_BACK as usize),
        };
        Self { width, members, folds, batch_size, epochs }
    }

    /// Whether the epochs since the `best` one are enough to give up on a better. The cost of an average is smooth.
    pub fn has_stalled(&self, epoch: usize, best: usize) -> bool {
        epoch - best >= (best / 3).max(2) && epoch >= self.epochs / 6
    }
}

/// The nearest multiple of the vectors that the kernel works in.
fn in_32s(size: f64) -> usize {
    32 * ((size / 32.0).round() as usize).max(1)
}
