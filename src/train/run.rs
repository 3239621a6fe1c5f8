//! One network in training: an epoch of Adam's steps over its own rows.

use burn::optim::Optimizer;
use burn::prelude::*;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use super::TrainingSet;
use super::schedule::{Schedule, Split};
use crate::domain::{Dropout, Shape};
use crate::kernel::dot;
use crate::message::{Error, Result};
use crate::nn::{Adam, AdamState, fused};

/// What all runs share.
pub(super) struct TrainingContext<'a> {
    pub set: &'a TrainingSet,
    /// In tanh form.
    pub shape: Shape,
    pub schedule: Schedule,
    pub adam: Adam,
    pub dropout: f64,
}

pub(super) struct Run {
    pub split: Split,
    /// All of the network's, in one vector, which one sweep of Adam updates.
    pub parameters: Tensor<1>,
    state: Option<AdamState<1>>,
    random: Xoshiro256PlusPlus,
}

impl Run {
    pub fn new(split: Split, parameters: Tensor<1>, random: Xoshiro256PlusPlus) -> Self {
        Self { split, parameters, state: None, random }
    }

    /// Returns the mean cost of the epoch's batches.
    pub fn train(
        &mut self,
        TrainingContext { set, shape, schedule, adam, dropout }: &TrainingContext,
        epoch: usize,
    ) -> Result<f64> {
        self.split.training.shuffle(&mut self.random);
        let rows = &self.split.training;
        let (total, size) = (set.weight(rows), schedule.batch_size.min(rows.len()));
        let mut shape = shape.clone();
        let (mut costs, mut weights) = (Vec::new(), Vec::new());
        for (number, batch) in rows.chunks(size).enumerate() {
            shape.dropout = (*dropout > 0.0).then(|| Dropout { rate: *dropout, seed: self.random.random() });
            let (cost, gradient) =
                fused::differentiate(self.parameters.clone(), |parameters| set.cost(&shape, parameters, batch));

            // A batch counts by its weight, so that a heavy row or a short last batch biases nothing.
            let weight = set.weight(batch);
            let relative = weight * rows.len() as f64 / (total * size as f64);
            let gradient = if relative == 1.0 { gradient } else { gradient * relative };
            let rate = schedule.rate(epoch as f64 + (number as f64 + 0.5) / rows.len().div_ceil(size) as f64);
            // The gradient stands in for a moment, so that the parameters have one owner and are updated in place.
            let parameters = std::mem::replace(&mut self.parameters, gradient.clone());
            (self.parameters, self.state) = adam.step(rate, parameters, gradient, self.state.take());
            costs.push(cost);
            weights.push(weight / total);
        }
        Ok(dot(&Tensor::cat(costs, 0).try_into_vec_as::<f64>().map_err(Error::device)?, &weights))
    }
}
