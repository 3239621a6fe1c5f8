//! The best network that we know how to train on a table: steps, and behind them members whose logits are averaged.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::epochs::{Epochs, Outcome, diverged};
use super::member::{Member, MemberContext};
use super::recipe::{Recipe, steps_for};
use super::scales::Scaling;
use super::schedule::Split;
use super::single::{DIVERGED, prior_logits};
use super::{Epoch, Trainer, TrainingSet, temperature};
use crate::domain::{Activation, Folds, Link, Shape, Staircase, StepUnits, entropy};
use crate::kernel::map_each;
use crate::message::{Result, limits};
use crate::nn::tanh_form;

/// The standard deviation of each layer's logits at the start, for inputs of variance 1.
const START_GAINS: [f64; 3] = [1.7, 1.0, 0.3];
/// Adam's rate for the later layers, times the root of their width.
const RATE: f64 = 0.12;
/// The first layer's rate as a share of that. Its scales do much of its learning.
const FIRST_RATE: f64 = 0.2;
/// The biases' rate as a share of it.
const BIAS_RATE: f64 = 0.1;
/// Keeps the weights finite when every input is constant.
const LEAST_VARIANCE: f64 = 0.01;

pub(crate) struct Ensemble {
    pub steps: StepUnits,
    /// Of one member.
    pub shape: Shape,
    pub outcome: Outcome,
    /// The mean cost of all rows.
    pub loss: f64,
}

impl Trainer {
    /// `on_epoch` gets the history and the most epochs that there can be.
    pub(crate) fn fit_ensemble(
        &self,
        set: TrainingSet,
        activations: [Activation; 2],
        classes: usize,
        most_members: usize,
        mut on_epoch: impl FnMut(&[Epoch], usize),
    ) -> Result<Ensemble> {
        let ((steps, of_steps), (counts, of_sparse)) = (place_steps(&set), survey_sparse(&set));
        let set = &set.with_steps(steps);
        let recipe = Recipe::new(self, set, classes, most_members);
        let shape = Shape::classifier(
            set.width() + set.steps.narrow.len(),
            &activations.map(|activation| (recipe.width, activation)),
            classes,
            Link::Logit,
        );
        limits::PARAMETERS.check("the model", recipe.members * shape.parameters(), "use fewer columns or levels")?;

        let variance = (of_steps + of_sparse.iter().sum::<f64>()).max(LEAST_VARIANCE);
        let rate = self.learning_rate.map_or(RATE, |rate| rate * (recipe.width as f64).sqrt());
        let context = MemberContext {
            set,
            shape: tanh_form::shape(&shape),
            priors: set.targets.priors(classes),
            batch_size: recipe.batch_size,
            first_rate: FIRST_RATE * rate / variance.sqrt(),
            later_rate: rate / (recipe.width as f64).sqrt(),
            scaling: Scaling::of_inputs(set, &counts),
            bias_rate: BIAS_RATE * rate,
        };
        let mut seeds = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        let member = |split: Split| {
            let mut random = Xoshiro256PlusPlus::seed_from_u64(seeds.random());
            Member::new(&context, split, start(&context, variance, &mut random), random)
        };
        let members: Vec<Member> = splits(&recipe, set, classes, self.seed).into_iter().map(member).collect();

        let (count, kept) = (recipe.epochs, recipe.members);
        let epochs =
            Epochs { set, shape: &shape, count, kept, judges_start: false, temperatures: temperature::SMOOTHED };
        let stops = |history: &[Epoch], best: usize| {
            on_epoch(history, count);
            recipe.has_stalled(history.len(), best)
        };
        let mut outcome = set.guarded(|| epochs.run(members, stops))?;
        shorten(&shape, &mut outcome.parameters);
        let loss = set.loss(&shape, &outcome.parameters)?;
        if loss > DIVERGED * entropy(context.priors.iter().copied()) {
            return Err(diverged(outcome.history.len()));
        }
        Ok(Ensemble { loss, steps: set.steps.clone(), shape, outcome })
    }
}

/// Steps for the dense inputs, and the variances of their outputs, added up.
fn place_steps(set: &TrainingSet) -> (StepUnits, f64) {
    let (dense, steps) = (set.inputs.width, steps_for(set.inputs.width));
    let staircase = |input: usize| Staircase::new(input, set.rows(), |row| set.inputs.value(row, input).into(), steps);
    let staircases = map_each(dense, Staircase::WORK, staircase);
    let variance = staircases.iter().flat_map(|stairs| &stairs.0).map(|(_, variance)| variance).sum();
    (StepUnits::new(&staircases), variance)
}

/// For each sparse input, how many rows have it, and its variance.
fn survey_sparse(set: &TrainingSet) -> (Vec<usize>, Vec<f64>) {
    let Some(sparse) = &set.inputs.sparse else { return Default::default() };
    let (mut counts, mut moments) = (vec![0; sparse.width], vec![[0.0; 2]; sparse.width]);
    for row in 0..set.rows() {
        sparse.for_row(row, |column, value| {
            counts[column] += 1;
            moments[column][0] += value / set.rows() as f64;
            moments[column][1] += value * value / set.rows() as f64;
        });
    }
    (counts, moments.into_iter().map(|[mean, square]| square - mean * mean).collect())
}

/// Each member's. With few groups, several members hold back the same one.
fn splits(recipe: &Recipe, set: &TrainingSet, classes: usize, seed: u64) -> Vec<Split> {
    let folds = Folds::new(&set.targets, classes, set.groups.as_ref(), &vec![1.0; recipe.folds], seed);
    let split = |member: usize| match folds.used[..] {
        [] | [_] => Split::of_every_row(set.rows()),
        _ => Split::new(&folds, folds.used[member % folds.used.len()]),
    };
    (0..recipe.members).map(split).collect()
}

/// Random weights, and biases that answer with the priors. `variance` is summed over the inputs.
fn start(
    MemberContext { shape, priors, .. }: &MemberContext,
    variance: f64,
    random: &mut Xoshiro256PlusPlus,
) -> Vec<f32> {
    let mut parameters = vec![0.0; shape.parameters()];
    for (depth, (layer, gain)) in shape.layers.iter().zip(START_GAINS).enumerate() {
        // A uniform weight within `limit` has the variance limit² / 3.
        let limit = (gain * (3.0 / if depth == 0 { variance } else { layer.inputs as f64 }).sqrt()) as f32;
        parameters[layer.weights()].fill_with(|| limit * random.random_range(-1.0..1.0));
    }
    parameters[shape.last().biases()].copy_from_slice(&prior_logits(shape, priors));
    parameters
}

/// Rounds each layer to seven digits of its largest parameter. `f32` knew no more, and the file is half as long.
fn shorten(shape: &Shape, members: &mut [f64]) {
    for own in members.chunks_exact_mut(shape.parameters()) {
        for layer in &shape.layers {
            let values = &mut own[layer.weights().start..layer.biases().end];
            let largest = values.iter().fold(1e-10, |largest, value| value.abs().max(largest));
            let unit = 10_f64.powi(6 - libm::log10(largest).floor() as i32);
            values.iter_mut().for_each(|value| *value = (*value * unit).round() / unit + 0.0);
        }
    }
}
