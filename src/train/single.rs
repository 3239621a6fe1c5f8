//! Training one given network: where it starts, its penalty, and the replicas that judge it.

use std::ops::ControlFlow;

use burn::prelude::*;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::epochs::{Epochs, diverged};
use super::run::{Run, TrainingContext};
use super::schedule::{Schedule, splits};
use super::{Epoch, Trained, Trainer, TrainingSet, temperature};
use crate::domain::{Shape, Strengths};
use crate::kernel::cost_of_logits;
use crate::message::Result;
use crate::nn::{Adam, Decay, Network, tanh_form};

/// The rows on which a network is looked at before it is trained.
const PROBES: usize = 1000;
/// A network whose cost starts under this share of the priors' has been trained before.
const TRAINED: f64 = 0.9;
/// A class that has no rows starts at this logit below zero, rather than at minus infinity.
const PRIOR_LOGIT: f64 = 20.0;
/// Training has diverged if it ends with this many times the cost that it started from.
pub(super) const DIVERGED: f64 = 2.0;

pub(super) fn train(
    trainer: &Trainer,
    network: &Network,
    set: &TrainingSet,
    mut on_epoch: impl FnMut(&[Epoch], usize) -> ControlFlow<()>,
) -> Result<Trained> {
    let true_shape = network.shape();
    let shape = tanh_form::shape(&true_shape);
    let mut parameters = network.parameters()?;
    tanh_form::from_sigmoid_form(&true_shape, &mut parameters);
    let start = Start::new(set, &shape, parameters)?;

    let context = TrainingContext {
        set,
        schedule: Schedule::new(trainer, &shape, set.rows(), start.is_trained),
        adam: Adam::new().with_betas(0.9, 0.95).with_epsilon(1e-8).with_decay(decay(trainer, set, &true_shape)),
        dropout: trainer.dropout,
        shape,
    };
    // Not the generator of `NetworkConfig::with_seed`, which has usually been given the same number.
    let random = Xoshiro256PlusPlus::seed_from_u64(!trainer.seed);
    let begin = |split| Run::new(&context, split, start.parameters.clone(), random.clone());
    let runs: Vec<Run> = splits(trainer, &true_shape, set).into_iter().map(begin).collect();

    let count = context.schedule.epochs;
    let epochs = Epochs {
        set,
        shape: &true_shape,
        count,
        kept: 1,
        judges_start: start.is_trained,
        temperatures: temperature::USUAL,
    };
    let outcome = epochs.run(runs, |history, best| {
        on_epoch(history, count).is_break() || trainer.patience.is_some_and(|patience| history.len() - best >= patience)
    })?;
    if outcome.history.last().is_some_and(|last| last.training_cost > DIVERGED * start.cost) {
        return Err(diverged(outcome.history.len()));
    }
    let network = network.with_parameters(&outcome.parameters);
    Ok(Trained { network, history: outcome.history, best_epoch: outcome.best_epoch, temperature: outcome.temperature })
}

/// Where training starts.
struct Start {
    parameters: Tensor<1>,
    is_trained: bool,
    /// The cost of the network as it came, or that of the priors if it is higher.
    cost: f64,
}

impl Start {
    /// A new network has its output biases moved so that its mean logits are those of the priors.
    fn new(set: &TrainingSet, shape: &Shape, mut parameters: Vec<f64>) -> Result<Self> {
        let probes: Vec<u32> = (0..set.rows() as u32).step_by(set.rows().div_ceil(PROBES)).collect();
        let targets = set.targets.pick(&probes).narrowed();
        let logits = set.logits(shape, &set.tensor(&parameters), &probes)?;
        let of_priors = prior_logits(shape, &set.targets.priors(shape.classes())).repeat(probes.len());
        let [own, priors] = [&logits, &of_priors].map(|logits| cost_of_logits(logits, 1.0, shape.output, &targets));

        let is_trained = own < TRAINED * priors;
        if !is_trained {
            for (unit, bias) in parameters[shape.last().biases()].iter_mut().enumerate() {
                let mean = logits[unit..].iter().step_by(shape.outputs()).map(|&logit| f64::from(logit)).sum::<f64>()
                    / probes.len() as f64;
                *bias += f64::from(of_priors[unit]) - mean;
            }
        }
        Ok(Self { parameters: set.tensor(&parameters), is_trained, cost: own.max(priors) })
    }
}

/// The output layer's logits for a network that knows only the priors.
pub(super) fn prior_logits(shape: &Shape, priors: &[f64]) -> Vec<f32> {
    let logits = shape.output.logits(priors, shape.outputs());
    logits.into_iter().map(|logit| logit.clamp(-PRIOR_LOGIT, PRIOR_LOGIT) as f32).collect()
}

/// The weight decay, in tanh form, that equals the penalty on the true weights.
fn decay(trainer: &Trainer, set: &TrainingSet, true_shape: &Shape) -> Vec<Decay> {
    let mut runs = Vec::new();
    for (depth, (layer, strengths)) in true_shape.layers.iter().zip(trainer.strengths(set, true_shape)).enumerate() {
        let gain: f64 = tanh_form::gains(true_shape, depth).iter().product();
        for (ridge, lasso) in strengths.ridge.iter().zip(&strengths.lasso) {
            Decay::extend(&mut runs, layer.units, ridge * gain * gain, lasso * gain);
        }
        Decay::extend(&mut runs, layer.units, 0.0, 0.0);
    }
    runs
}

impl Trainer {
    /// The penalty on each layer's weights, as a part of the mean cost.
    pub(crate) fn strengths(&self, set: &TrainingSet, shape: &Shape) -> Vec<Strengths> {
        let later = shape.layers[1..].iter().map(|layer| vec![1.0; layer.inputs]);
        let factors = [set.penalty_factors.clone()].into_iter().chain(later);
        factors.map(|factors| self.penalty_for(set).strengths(&factors, set.targets.total)).collect()
    }
}
