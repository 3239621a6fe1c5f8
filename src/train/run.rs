//! One network in training: an epoch of Adam's steps over its own rows.

use burn::optim::Optimizer;
use burn::prelude::*;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;

use super::TrainingSet;
use super::epochs::Trainee;
use super::schedule::{MiniBatch, Schedule, Split};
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

pub(super) struct Run<'a> {
    context: &'a TrainingContext<'a>,
    split: Split,
    /// All of the network's, in one vector, which one sweep of Adam updates.
    parameters: Tensor<1>,
    state: Option<AdamState<1>>,
    random: Xoshiro256PlusPlus,
}

impl<'a> Run<'a> {
    pub fn new(context: &'a TrainingContext, split: Split, parameters: Tensor<1>, random: Xoshiro256PlusPlus) -> Self {
        Self { context, split, parameters, state: None, random }
    }
}

impl Trainee for Run<'_> {
    fn held_back(&self) -> &[u32] {
        &self.split.held_back
    }

    fn train(&mut self, epoch: usize) -> Result<f64> {
        let TrainingContext { set, shape, schedule, adam, dropout } = self.context;
        let batches = self.split.batches(set, schedule.batch_size, &mut self.random);
        let (count, mut shape) = (batches.len(), shape.clone());
        let (mut costs, mut shares) = (Vec::new(), Vec::new());
        for (number, MiniBatch { rows, share, factor }) in batches.enumerate() {
            shape.dropout = (*dropout > 0.0).then(|| Dropout { rate: *dropout, seed: self.random.random() });
            let targets = set.targets.pick(rows).narrowed();
            let (cost, gradient) = fused::differentiate(self.parameters.clone(), |parameters| {
                set.cost(&shape, parameters, rows, &targets)
            });
            let gradient = if factor == 1.0 { gradient } else { gradient * factor };
            let rate = schedule.rate(epoch as f64 + (number as f64 + 0.5) / count as f64);
            // The gradient stands in for a moment, so that the parameters have one owner and are updated in place.
            let parameters = std::mem::replace(&mut self.parameters, gradient.clone());
            (self.parameters, self.state) = adam.step(rate, parameters, gradient, self.state.take());
            costs.push(cost);
            shares.push(share);
        }
        Ok(dot(&Tensor::cat(costs, 0).try_into_vec_as::<f64>().map_err(Error::device)?, &shares))
    }

    fn parameters(&self) -> Tensor<1> {
        self.parameters.clone()
    }
}
