//! Mini-batch training of hidden layers, by Burn's autodiff and Adam.
//!
//! Held-back rows choose the epoch to keep, and a scale for its logits: a network ranks rows well long after it has
//! become too sure of them. The scale folds into the last layer.

use burn::optim::Optimizer;
use burn::prelude::*;
use burn::tensor::DType;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::recipe::{Recipe, Split};
use super::{Training, centred};
use crate::domain::{Link, Shape, Strengths, Targets};
use crate::kernel::RowCopy;
use crate::message::{Error, ErrorKind, Listener, Result, Setting, sentence};
use crate::nn::{Adam, AdamState, definition, fused};
use crate::solve::Problem;
use crate::solve::shards;
use crate::{kernel, nn};

/// The costs after one epoch of training, as means over rows and without the penalty.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Epoch {
    /// The mean over the epoch's batches, while the weights were changing.
    pub training_cost: f64,
    /// On the rows that were held back, if any were, with the logits scaled to suit them.
    pub validation_cost: Option<f64>,
}

pub(crate) struct Trained {
    pub shape: Shape,
    pub parameters: Vec<f64>,
    /// Its mean cross-entropy on all rows.
    pub loss: f64,
    pub history: Vec<Epoch>,
    /// The epoch whose weights these are, from 1.
    pub best_epoch: usize,
}

pub(crate) struct Trainer<'a> {
    pub problem: &'a Problem,
    /// The group of each row, and how many there are.
    pub groups: Option<&'a (Vec<u32>, usize)>,
    pub training: &'a Training,
    /// The penalty on each layer's true weights, for each of that layer's inputs.
    pub strengths: &'a [Strengths],
    pub seed: u64,
    /// `None` for the fused CPU path.
    pub device: Option<&'a Device>,
    pub listener: &'a Listener,
}

impl Trainer<'_> {
    pub fn run(&self) -> Result<Trained> {
        let problem = self.problem;
        let true_shape =
            Shape::classifier(problem.design.width(), &self.training.layers(), problem.classes(), Link::Logit);
        let (shape, mut random) = (centred::shape(&true_shape), Xoshiro256PlusPlus::seed_from_u64(self.seed));
        let start = Tensor::from_data(
            centred::start(&shape, problem, &mut random).as_slice(),
            (self.device.unwrap_or(&Device::flex()), DType::F32),
        );
        let recipe = self.training.recipe(&shape, problem.rows());
        let adam = Adam::new()
            .with_betas(0.9, 0.95)
            .with_epsilon(1e-8)
            .with_decay(centred::decay(&true_shape, self.strengths));
        let course = Course { store: Store::new(problem, self.device), shape, recipe, adam };

        let begin = |split: Split| Run { split, parameters: start.clone(), state: None, random: random.clone() };
        let mut runs: Vec<Run> = self.training.splits(problem, self.groups, self.seed).into_iter().map(begin).collect();
        let (mut history, mut best, mut scale) = (Vec::new(), None::<(f64, usize, Tensor<1>)>, 1.0);
        for epoch in 0..course.recipe.epochs {
            let train = |run: &mut Run| course.train(run, epoch);
            let costs: Result<Vec<f64>> = if self.device.is_some() {
                runs.iter_mut().map(train).collect()
            } else {
                runs.par_iter_mut().map(train).collect()
            };
            let (training_cost, validation_cost) = (costs?[0], course.validate(&runs, &mut scale)?);
            if !(training_cost + validation_cost.unwrap_or(0.0)).is_finite() {
                return Err(diverged(epoch + 1));
            }
            history.push(Epoch { training_cost, validation_cost });
            self.listener.tell("training", epoch + 1, Some(course.recipe.epochs));
            if let Some(cost) = validation_cost.filter(|&cost| best.as_ref().is_none_or(|best| cost < best.0)) {
                best = Some((cost, epoch + 1, course.scaled(&runs[0].parameters, scale)));
            }
        }
        let (best_epoch, parameters) =
            best.map_or((history.len(), runs.swap_remove(0).parameters), |(_, epoch, parameters)| (epoch, parameters));
        let loss = course.measure(parameters.clone(), &(0..problem.rows() as u32).collect::<Vec<_>>())?;
        let mut parameters: Vec<f64> = parameters.try_into_vec_as().map_err(Error::device)?;
        centred::convert(&true_shape, &mut parameters);
        Ok(Trained { shape: true_shape, parameters, loss, history, best_epoch })
    }
}

pub(crate) fn diverged(epoch: usize) -> Error {
    Error::new(
        ErrorKind::NotConverged,
        format!("training diverged by epoch {epoch}"),
        sentence![
            "use a lower ",
            Setting::LearningRate,
            "; sparse input is not standardised, so scale down very large values in it"
        ],
    )
}

/// The rows, where they are trained on.
struct Store {
    inputs: Place,
    /// With weights of mean 1, which `f32` can hold.
    targets: Targets<f64>,
}

enum Place {
    Cpu(RowCopy),
    Device(Box<(Tensor<2>, nn::Targets)>),
}

impl Store {
    fn new(problem @ Problem { design, targets, .. }: &Problem, device: Option<&Device>) -> Self {
        let relative =
            || targets.weighted(problem.relative_weights().iter().map(|share| share * problem.rows() as f64).collect());
        let targets = if targets.weights.is_some() { relative() } else { targets.clone() };
        let upload = |device| {
            Place::Device(Box::new(shards::upload(
                design,
                &targets,
                &(0..problem.rows() as u32).collect::<Vec<_>>(),
                device,
            )))
        };
        Self { inputs: device.map_or_else(|| Place::Cpu(RowCopy::new(design)), upload), targets }
    }

    fn weight(&self, rows: &[u32]) -> f64 {
        rows.iter().map(|&row| self.targets.weight(row as usize)).sum()
    }

    /// The mean cost of some rows.
    fn cost(&self, shape: &Shape, parameters: Tensor<1>, rows: &[u32]) -> Tensor<1> {
        match &self.inputs {
            Place::Cpu(inputs) => {
                fused::cost(shape, parameters, &inputs.pick(rows), None, &self.targets.pick::<f32>(rows))
            }
            Place::Device(stored) => {
                let (inputs, targets) = stored.as_ref().clone();
                let rows = Tensor::<1, Int>::from_data(rows, &inputs.device());
                definition::cost(
                    shape,
                    definition::unflatten(shape, &parameters),
                    inputs.select(0, rows.clone()),
                    targets.select(rows),
                )
            }
        }
    }
}

/// One network in training. The first run's becomes the model, and any others only show how it would do on new rows.
struct Run {
    split: Split,
    parameters: Tensor<1>,
    state: Option<AdamState<1>>,
    random: Xoshiro256PlusPlus,
}

/// What all runs share.
struct Course {
    store: Store,
    shape: Shape,
    recipe: Recipe,
    adam: Adam,
}

impl Course {
    /// One epoch. Returns the mean cost of its batches.
    fn train(&self, run: &mut Run, epoch: usize) -> Result<f64> {
        run.split.training.shuffle(&mut run.random);
        let (rows, mut costs, mut shares) = (&run.split.training, Vec::new(), Vec::new());
        let (total, size) = (self.store.weight(rows), self.recipe.batch_size.min(rows.len()));
        for (number, batch) in rows.chunks(size).enumerate() {
            let (cost, gradient) = fused::differentiate(run.parameters.clone(), |parameters| {
                self.store.cost(&self.shape, parameters, batch)
            });
            // A batch counts by its weight, so that a heavy row or a short last batch biases nothing.
            let weight = self.store.weight(batch);
            let relative = weight * rows.len() as f64 / (total * size as f64);
            let gradient = if relative == 1.0 { gradient } else { gradient * relative };
            let rate = self.recipe.rate(epoch as f64 + (number as f64 + 0.5) / rows.len().div_ceil(size) as f64);
            // The gradient stands in for a moment, so that the parameters have one owner and are updated in place.
            let parameters = std::mem::replace(&mut run.parameters, gradient.clone());
            (run.parameters, run.state) = self.adam.step(rate, parameters, gradient, run.state.take());
            costs.push(cost);
            shares.push(weight / total);
        }
        Ok(kernel::dot(&Tensor::cat(costs, 0).try_into_vec_as::<f64>().map_err(Error::device)?, &shares))
    }

    /// The cost on all held-back rows, if there are any. `scale` takes a step if that lowers it.
    fn validate(&self, runs: &[Run], scale: &mut f64) -> Result<Option<f64>> {
        let judged = || runs.iter().filter(|run| !run.split.held_back.is_empty());
        let total: f64 = judged().map(|run| self.store.weight(&run.split.held_back)).sum();
        let mut best: Option<(f64, f64)> = None;
        for tried in
            [1.0, 1.0 / 1.1, 1.1].map(|step| (*scale * step).clamp(0.2, 1.5)).into_iter().filter(|_| total > 0.0)
        {
            let part = |run: &Run| {
                Ok(self.measure(self.scaled(&run.parameters, tried), &run.split.held_back)?
                    * self.store.weight(&run.split.held_back)
                    / total)
            };
            let cost = judged().map(part).sum::<Result<f64>>()?;
            best = best.filter(|best| best.0 <= cost).or(Some((cost, tried)));
        }
        *scale = best.map_or(*scale, |best| best.1);
        Ok(best.map(|best| best.0))
    }

    fn measure(&self, parameters: Tensor<1>, rows: &[u32]) -> Result<f64> {
        self.store.cost(&self.shape, parameters, rows).try_into_scalar().map_err(Error::device)
    }

    /// The parameters whose logits are `scale` times these.
    fn scaled(&self, parameters: &Tensor<1>, scale: f64) -> Tensor<1> {
        let hidden = self.shape.last().weights().start;
        Tensor::cat(
            vec![
                parameters.clone().narrow(0, 0, hidden),
                parameters.clone().narrow(0, hidden, self.shape.parameters() - hidden) * scale,
            ],
            0,
        )
    }
}
