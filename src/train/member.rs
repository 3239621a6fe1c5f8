//! One member of an ensemble in training: Adam at a constant rate, on smoothed labels, with a running average of the weights.

use burn::prelude::*;
use rand::rngs::Xoshiro256PlusPlus;

use super::TrainingSet;
use super::epochs::Trainee;
use super::learned::{Learned, adam};
use super::scales::{Scales, Scaling};
use super::schedule::{MiniBatch, Split};
use crate::domain::Shape;
use crate::kernel::vectorised;
use crate::message::Result;

/// The share of each label that goes to the priors. It keeps a member from growing sure of rows that it has learned by heart.
const SMOOTHING: f64 = 0.01;
/// Whole updates from one look at the weights to the next, for their average.
const LOOK_EVERY: usize = 4;
/// Polynomial-decay averaging (Shamir and Zhang 2013): the `n`th look counts for `DECAY / (n + DECAY - 1)`.
const DECAY: f32 = 4.0;

/// What all members share.
pub(super) struct MemberContext<'a> {
    pub set: &'a TrainingSet,
    /// In tanh form.
    pub shape: Shape,
    pub scaling: Vec<Scaling>,
    pub priors: Vec<f64>,
    pub batch_size: usize,
    pub first_rate: f64,
    pub later_rate: f64,
    pub bias_rate: f64,
}

pub(super) struct Member<'a> {
    split: Split,
    random: Xoshiro256PlusPlus,
    weights: Weights<'a>,
}

struct Weights<'a> {
    context: &'a MemberContext<'a>,
    /// With the scales in them.
    parameters: Learned,
    scales: Scales<'a>,
    updates: usize,
    average: Vec<f32>,
    looks: usize,
}

impl<'a> Member<'a> {
    pub fn new(context: &'a MemberContext, split: Split, mut start: Vec<f32>, random: Xoshiro256PlusPlus) -> Self {
        let scales = Scales::new(&context.scaling, context.set.inputs.width);
        for (weights, scale) in start.chunks_exact_mut(context.shape.layers[0].units).zip(&scales.applied) {
            weights.iter_mut().for_each(|weight| *weight *= scale);
        }
        let (average, parameters) = (start.clone(), Learned::new(start));
        Self { split, random, weights: Weights { context, parameters, scales, updates: 0, average, looks: 0 } }
    }
}

impl Trainee for Member<'_> {
    fn held_back(&self) -> &[u32] {
        &self.split.held_back
    }

    fn train(&mut self, _: usize) -> Result<f64> {
        let weights = &mut self.weights;
        let MemberContext { set, shape, priors, batch_size, .. } = weights.context;
        let (mut cost, mut moved) = (0.0, 0);
        for MiniBatch { rows, share, factor } in self.split.batches(set, *batch_size, &mut self.random) {
            let targets = set.targets.pick(rows).smoothed(SMOOTHING, priors).narrowed();
            let Learned { values, gradient, .. } = &mut weights.parameters;
            cost += share * set.add_gradient(shape, values, (rows, targets), (gradient, factor))?;
            // Sparse inputs move few weights at a time, and so need fewer looks.
            moved += weights.update(rows);
            if moved > (LOOK_EVERY - 1) * shape.parameters() {
                weights.look();
                moved = 0;
            }
        }
        if moved > 0 {
            weights.look();
        }
        Ok(cost)
    }

    fn parameters(&self) -> Tensor<1> {
        self.weights.context.set.tensor(&self.weights.average)
    }
}

impl Weights<'_> {
    /// Takes a step along the gradient of these rows, and returns how many parameters it moved.
    fn update(&mut self, rows: &[u32]) -> usize {
        self.updates += 1;
        let (context, time) = (self.context, self.updates);
        let first = &context.shape.layers[0];
        let inputs = present_inputs(context.set, first.inputs, rows);
        let scaled = self.scales.step(&inputs, &self.parameters, first.units, time);
        let Learned { values, gradient, means, squares } = &mut self.parameters;
        adam(context.first_rate, time).apply_scaled(&scaled, first.units, [values, gradient, means, squares]);
        for layer in &context.shape.layers[1..] {
            self.parameters.step(layer.weights(), adam(context.later_rate, time));
        }
        for layer in &context.shape.layers {
            self.parameters.step(layer.biases(), adam(context.bias_rate, time));
        }
        context.shape.parameters() - (first.inputs - inputs.len()) * first.units
    }

    fn look(&mut self) {
        self.looks += 1;
        let share = DECAY / (self.looks as f32 + DECAY - 1.0);
        vectorised! {
            for (average, &now) in self.average.iter_mut().zip(&self.parameters.values) {
                *average += share * (now - *average);
            }
        }
    }
}

/// The first layer's `inputs`, less the sparse ones that these rows lack. Those stay as they are, as in lazy Adam.
fn present_inputs(set: &TrainingSet, inputs: usize, rows: &[u32]) -> Vec<usize> {
    let mut is_present = vec![true; inputs];
    if let Some(sparse) = &set.inputs.sparse {
        let is_present = &mut is_present[set.inputs.width..set.width()];
        is_present.fill(false);
        rows.iter().for_each(|&row| sparse.for_row(row as usize, |column, _| is_present[column] = true));
    }
    (0..inputs).filter(|&input| is_present[input]).collect()
}
