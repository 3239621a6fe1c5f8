//! Mini-batch training of hidden layers, by Burn's autodiff and Adam.
//!
//! Sigmoid layers learn slowly from the usual start, because their outputs are not centred. Since
//! `sigmoid(z) = (1 + tanh(z / 2)) / 2`, they are trained as tanh layers and converted exactly at the end.

use burn::optim::Optimizer;
use burn::prelude::*;
use burn::tensor::DType;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::recipe::knob;
use super::{Problem, Strengths, Training, shards};
use crate::data::stratify;
use crate::error::{Error, ErrorKind, Result};
use crate::kernel::{self, Activation, Link, RowCopy, Shape, Targets};
use crate::nn::{self, Adam, Decay, definition, fused};
use crate::progress::Listener;

/// The costs after one epoch of training, as means over rows and without the penalty.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Epoch {
    /// The mean over the epoch's batches, while the weights were changing.
    pub training_cost: f64,
    /// On the rows that were held back, if any were.
    pub validation_cost: Option<f64>,
}

pub(crate) struct Trained {
    pub shape: Shape,
    pub parameters: Vec<f64>,
    pub history: Vec<Epoch>,
    /// Its mean cross-entropy on all rows.
    pub loss: f64,
    /// The epoch whose weights these are, from 1.
    pub best_epoch: usize,
}

pub(crate) struct Trainer<'a> {
    pub problem: &'a Problem,
    pub training: &'a Training,
    /// The penalty on each layer's true weights, for each of that layer's inputs.
    pub strengths: &'a [Strengths],
    pub seed: u64,
    /// `None` for the fused CPU path.
    pub device: Option<&'a Device>,
    pub listener: &'a Listener,
}

/// Where the rows are kept.
enum Store {
    Cpu(RowCopy, Targets<f64>),
    Device(Box<(Tensor<2>, nn::Targets)>),
}

impl Store {
    /// The mean cost of some rows.
    fn cost(&self, shape: &Shape, parameters: Tensor<1>, rows: &[u32]) -> Tensor<1> {
        match self {
            Self::Cpu(inputs, targets) => {
                fused::cost(shape, parameters, &inputs.pick(rows), None, &targets.pick::<f32>(rows))
            }
            Self::Device(stored) => {
                let (inputs, targets) = &**stored;
                let rows = Tensor::<1, Int>::from_data(rows, &inputs.device());
                definition::cost(
                    shape,
                    definition::unflatten(shape, &parameters),
                    inputs.clone().select(0, rows.clone()),
                    targets.clone().select(rows),
                )
            }
        }
    }
}

impl Trainer<'_> {
    pub fn run(&self) -> Result<Trained> {
        let (problem, layers) = (self.problem, self.training.layers());
        let shape_of = |layers: &[(usize, Activation)]| {
            Shape::classifier(problem.design.width(), layers, problem.classes(), Link::Logit)
        };
        let centred: Vec<_> = layers
            .iter()
            .map(|&(units, activation)| {
                (units, if activation == Activation::Sigmoid { Activation::Tanh } else { activation })
            })
            .collect();
        let (shape, true_shape) = (shape_of(&centred), shape_of(&layers));
        let mut random = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        let (mut rows, held_back) = self.split();
        let recipe = self.training.recipe(&shape, rows.len());

        let relative: Vec<f64> = problem.shares().iter().map(|share| share * problem.rows() as f64).collect();
        let targets = if problem.targets.weights.is_some() {
            problem.targets.weighted(relative)
        } else {
            problem.targets.clone()
        };
        let weight_of = |rows: &[u32]| rows.iter().map(|&row| targets.weight(row as usize)).sum::<f64>();
        let (device, store) = match self.device {
            None => (Device::flex(), Store::Cpu(RowCopy::new(&problem.design), targets.clone())),
            Some(device) => {
                let stored =
                    shards::upload(&problem.design, &targets, &(0..problem.rows() as u32).collect::<Vec<_>>(), device);
                (device.clone(), Store::Device(Box::new(stored)))
            }
        };
        let adam = Adam::new()
            .with_betas(0.9, knob("KB2", 0.95) as f32)
            .with_epsilon(1e-8)
            .with_decay(self.decay(&true_shape));
        let (mut parameters, mut state) =
            (Tensor::<1>::from_data(self.start(&shape, &mut random).as_slice(), (&device, DType::F32)), None);
        let (mut history, mut best) = (Vec::new(), None::<(f64, usize, Tensor<1>)>);
        let (batches, mean_weight) = (rows.len().div_ceil(recipe.batch_size), weight_of(&rows) / rows.len() as f64);

        for epoch in 0..recipe.epochs {
            rows.shuffle(&mut random);
            let mut costs = Vec::with_capacity(batches);
            for (number, batch) in rows.chunks(recipe.batch_size).enumerate() {
                // A batch counts by its weight, so that a heavy row or a short last batch biases nothing.
                let share = weight_of(batch) / (mean_weight * recipe.batch_size as f64);
                let (cost, gradient) =
                    fused::differentiate(parameters.clone(), |parameters| store.cost(&shape, parameters, batch));
                let gradient = if share == 1.0 { gradient } else { gradient * share };
                let done = ((epoch * batches + number) as f64 + 0.5) / (recipe.epochs as f64 * batches as f64);
                (parameters, state) = adam.step(recipe.rate(done), parameters, gradient, state);
                costs.push((cost, share * recipe.batch_size as f64 / rows.len() as f64));
            }
            let (costs, shares): (Vec<_>, Vec<f64>) = costs.into_iter().unzip();
            let training_cost =
                kernel::dot(&Tensor::cat(costs, 0).try_into_vec_as::<f64>().map_err(Error::device)?, &shares);
            let validate =
                || store.cost(&shape, parameters.clone(), &held_back).try_into_scalar::<f64>().map_err(Error::device);
            let validation_cost = (!held_back.is_empty()).then(validate).transpose()?;
            if !(training_cost + validation_cost.unwrap_or(0.0)).is_finite() {
                return Err(diverged(epoch + 1));
            }
            history.push(Epoch { training_cost, validation_cost });
            self.listener.tell("training", epoch + 1, Some(recipe.epochs));
            if let Some(cost) = validation_cost.filter(|&cost| best.as_ref().is_none_or(|best| cost < best.0)) {
                best = Some((cost, epoch + 1, parameters.clone()));
            }
        }

        let (best_epoch, parameters) =
            best.map_or((history.len(), parameters), |(_, epoch, parameters)| (epoch, parameters));
        let loss = store
            .cost(&shape, parameters.clone(), &[rows, held_back].concat())
            .try_into_scalar()
            .map_err(Error::device)?;
        let mut parameters: Vec<f64> = parameters.try_into_vec_as().map_err(Error::device)?;
        uncentre(&true_shape, &mut parameters);
        Ok(Trained { shape: true_shape, parameters, history, loss, best_epoch })
    }

    /// The rows to train on, and those held back: the same share of each class. Too few to judge by are none.
    fn split(&self) -> (Vec<u32>, Vec<u32>) {
        let (problem, mut training, mut held_back) = (self.problem, Vec::new(), Vec::new());
        let usual = if problem.rows() < knob("KVMIN", 100.0) as usize {
            0.0
        } else {
            knob("KV", 0.1).min(20_000.0 / problem.rows() as f64)
        };
        for stratum in stratify(&problem.targets, problem.rows(), problem.classes(), self.seed) {
            let count = (stratum.len() as f64 * self.training.validation.unwrap_or(usual)).round() as usize;
            let (held, kept) = stratum.split_at(count.min(stratum.len().saturating_sub(1)));
            held_back.extend(held);
            training.extend(kept);
        }
        (training, held_back)
    }

    /// Hidden weights that keep the logits' variance near 1, and an output layer that gives the class shares.
    fn start(&self, shape: &Shape, random: &mut Xoshiro256PlusPlus) -> Vec<f64> {
        let (design, mut parameters) = (&self.problem.design, vec![0.0; shape.parameters()]);
        let mut inputs = self
            .problem
            .design
            .sums(&self.problem.shares())
            .iter()
            .map(|[_, squares]| squares)
            .sum::<f64>()
            .max(1e-12)
            .min(1e30 * design.width() as f64);
        for layer in &shape.layers[..shape.layers.len() - 1] {
            let limit =
                knob("KG", 1.0) * (3.0 / inputs * if layer.activation == Activation::Relu { 2.0 } else { 1.0 }).sqrt();
            parameters[layer.weights()].fill_with(|| random.random_range(-limit..limit));
            parameters[layer.biases()].fill_with(|| knob("KBI", 1.0) * random.random_range(-1.0..1.0));
            inputs = layer.units as f64;
        }
        parameters[shape.last().biases()].copy_from_slice(&self.problem.null_intercepts(&self.problem.class_shares()));
        parameters
    }

    /// The penalty's pull on the centred weights, in runs of equal strength.
    fn decay(&self, shape: &Shape) -> Vec<Decay> {
        let mut runs: Vec<Decay> = Vec::new();
        let mut push = |length: usize, ridge: f64, lasso: f64| match runs.last_mut() {
            Some(last) if (last.ridge, last.lasso) == (ridge, lasso) => last.range.end += length,
            last => {
                let start = last.map_or(0, |last| last.range.end);
                runs.push(Decay { range: start..start + length, ridge, lasso });
            }
        };
        for ((depth, layer), strengths) in shape.layers.iter().enumerate().zip(self.strengths) {
            let gain = gains(shape, depth).iter().product::<f64>();
            strengths.ridge.iter().zip(&strengths.lasso).for_each(|(ridge, lasso)| {
                push(layer.units, (ridge * gain * gain).min(1e12), (lasso * gain).min(1e12))
            });
            push(layer.units, 0.0, 0.0);
        }
        runs
    }
}

/// What a layer's centred weights are multiplied by for a sigmoid layer below it, and for being one itself.
fn gains(shape: &Shape, depth: usize) -> [f64; 2] {
    [depth.checked_sub(1), Some(depth)].map(|depth| {
        if depth.is_some_and(|depth| shape.layers[depth].activation == Activation::Sigmoid) { 2.0 } else { 1.0 }
    })
}

/// Turns the weights of the tanh stand-ins into those of the sigmoid layers: `tanh(u) = 2 sigmoid(2u) - 1`.
fn uncentre(shape: &Shape, parameters: &mut [f64]) {
    for (depth, layer) in shape.layers.iter().enumerate() {
        let [below, own] = gains(shape, depth);
        let (weights, biases) =
            parameters[layer.weights().start..layer.biases().end].split_at_mut(layer.weights().len());
        weights.chunks_exact(layer.units).for_each(|row| kernel::add_scaled(biases, 1.0 - below, row));
        weights.iter_mut().for_each(|weight| *weight *= below * own);
        biases.iter_mut().for_each(|bias| *bias *= own);
    }
}

pub(crate) fn diverged(epoch: usize) -> Error {
    Error::new(
        ErrorKind::NotConverged,
        format!("training diverged by epoch {epoch}"),
        "lower --learning-rate, or leave it out to use the default",
    )
}
