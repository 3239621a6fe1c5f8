//! The loop over epochs. Networks train side by side, and the rows that they hold back choose one epoch for all.

use std::ops::RangeInclusive;

use burn::prelude::*;
use rayon::prelude::*;

use super::{Epoch, TrainingSet, temperature};
use crate::domain::{Shape, Targets};
use crate::message::{Error, ErrorKind, Result, Setting, sentence};
use crate::nn::tanh_form;

/// A network in training.
pub(super) trait Trainee: Send {
    fn held_back(&self) -> &[u32];
    /// Returns the mean cost of the epoch's batches.
    fn train(&mut self, epoch: usize) -> Result<f64>;
    /// What it would predict with now, in tanh form.
    fn parameters(&self) -> Tensor<1>;
}

pub(super) struct Epochs<'a> {
    pub set: &'a TrainingSet,
    pub shape: &'a Shape,
    pub count: usize,
    /// This many trainees, from the first, make the model. Any others are trained only to judge it.
    pub kept: usize,
    /// Whether the start may be the best epoch.
    pub judges_start: bool,
    pub temperatures: RangeInclusive<f64>,
}

pub(crate) struct Outcome {
    /// Those of each kept network in turn, at the temperature.
    pub parameters: Vec<f64>,
    pub history: Vec<Epoch>,
    pub best_epoch: usize,
    pub temperature: f64,
}

struct Checkpoint {
    epoch: usize,
    parameters: Vec<Tensor<1>>,
    temperature: f64,
    /// On the held-back rows, if there are any.
    cost: Option<f64>,
}

impl Epochs<'_> {
    /// After each epoch `stops` gets the history and the best epoch so far.
    pub fn run(
        &self,
        mut trainees: Vec<impl Trainee>,
        mut stops: impl FnMut(&[Epoch], usize) -> bool,
    ) -> Result<Outcome> {
        let held_back: Vec<u32> = trainees.iter().flat_map(|trainee| trainee.held_back().iter().copied()).collect();
        let held_back = self.set.targets.pick(&held_back).narrowed();
        let is_judged = held_back.total > 0.0;
        let mut best = None;
        if self.judges_start && is_judged {
            best = Some(self.checkpoint(&mut trainees, &held_back, 0, 1.0)?);
        }
        let (mut history, mut temperature) = (Vec::new(), 1.0);
        for epoch in 1..=self.count {
            let costs = self.each(&mut trainees, |trainee| trainee.train(epoch - 1))?;
            let training_cost = costs[..self.kept].iter().sum::<f64>() / self.kept as f64;
            let latest =
                is_judged.then(|| self.checkpoint(&mut trainees, &held_back, epoch, temperature)).transpose()?;
            let validation_cost = latest.as_ref().and_then(|latest| latest.cost);
            if !(training_cost + validation_cost.unwrap_or(0.0)).is_finite() {
                return Err(diverged(epoch));
            }
            history.push(Epoch { training_cost, validation_cost });
            if let Some(latest) = latest {
                temperature = latest.temperature;
                best = best.filter(|best| best.cost <= latest.cost).or(Some(latest));
            }
            if stops(&history, best.as_ref().map_or(epoch, |best| best.epoch)) {
                break;
            }
        }
        let best = best.map_or_else(|| self.checkpoint(&mut trainees, &held_back, history.len(), 1.0), Ok)?;
        self.outcome(best, history)
    }

    /// A device takes one network at a time.
    fn each<T: Trainee, R: Send>(
        &self,
        trainees: &mut [T],
        job: impl Fn(&mut T) -> Result<R> + Sync + Send,
    ) -> Result<Vec<R>> {
        match self.set.device {
            Some(_) => trainees.iter_mut().map(job).collect(),
            None => trainees.par_iter_mut().with_max_len(1).map(job).collect(),
        }
    }

    fn checkpoint(
        &self,
        trainees: &mut [impl Trainee],
        held_back: &Targets<f32>,
        epoch: usize,
        temperature: f64,
    ) -> Result<Checkpoint> {
        let shape = tanh_form::shape(self.shape);
        let judged = self.each(trainees, |trainee| {
            let parameters = trainee.parameters();
            Ok((self.set.logits(&shape, &parameters, trainee.held_back())?, parameters))
        })?;
        let (logits, mut parameters): (Vec<Vec<f32>>, Vec<Tensor<1>>) = judged.into_iter().unzip();
        parameters.truncate(self.kept);
        if held_back.total == 0.0 {
            return Ok(Checkpoint { epoch, parameters, temperature, cost: None });
        }
        let (temperature, cost) =
            temperature::fit(&logits.concat(), shape.output, held_back, temperature, &self.temperatures);
        Ok(Checkpoint { epoch, parameters, temperature, cost: Some(cost) })
    }

    fn outcome(
        &self,
        Checkpoint { epoch, parameters, temperature, .. }: Checkpoint,
        history: Vec<Epoch>,
    ) -> Result<Outcome> {
        let mut all = Vec::with_capacity(parameters.len() * self.shape.parameters());
        for parameters in parameters {
            let mut own: Vec<f64> = parameters.try_into_vec_as().map_err(Error::device)?;
            own[self.shape.last().weights().start..].iter_mut().for_each(|parameter| *parameter /= temperature);
            tanh_form::to_sigmoid_form(self.shape, &mut own);
            all.extend(own);
        }
        Ok(Outcome { parameters: all, history, best_epoch: epoch, temperature })
    }
}

pub(super) fn diverged(epoch: usize) -> Error {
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
