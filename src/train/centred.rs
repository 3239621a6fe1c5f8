//! The form in which a network is trained, and its starting weights.
//!
//! Sigmoid layers learn slowly from the usual start, because their outputs are not centred. Since
//! `sigmoid(z) = (1 + tanh(z / 2)) / 2`, they are trained as tanh layers and converted exactly at the end.

use rand::rngs::Xoshiro256PlusPlus;

use crate::domain::{Activation, Shape, Strengths};
use crate::nn::Decay;
pub(super) use crate::nn::start::to_sigmoid_form as convert;
use crate::nn::start::{hidden_layers, sigmoid_gains};
use crate::solve::Problem;

pub(super) fn shape(true_shape: &Shape) -> Shape {
    let mut shape = true_shape.clone();
    shape
        .layers
        .iter_mut()
        .filter(|layer| layer.activation == Activation::Sigmoid)
        .for_each(|layer| layer.activation = Activation::Tanh);
    shape
}

/// Random hidden layers, and an output layer that gives each class its prior.
pub(super) fn start(shape: &Shape, problem: &Problem, random: &mut Xoshiro256PlusPlus) -> Vec<f64> {
    let design = &problem.design;
    // Each standardised column adds 1. Sparse columns are not centred, and add their mean square.
    let sparse = design.select(&(design.columns.len()..design.width()).collect::<Vec<_>>());
    let sparse_squares: f64 = sparse.sums(&problem.relative_weights()).iter().map(|[_, squares]| squares).sum();
    let mut parameters = hidden_layers(shape, design.columns.len() as f64 + sparse_squares, random);
    parameters[shape.last().biases()].copy_from_slice(&problem.null_intercepts(&problem.priors()));
    parameters
}

/// The weight decay, in tanh form, that equals a penalty on the true weights, in runs of equal strength.
pub(super) fn decay(true_shape: &Shape, strengths: &[Strengths]) -> Vec<Decay> {
    let mut runs: Vec<Decay> = Vec::new();
    let mut push = |length: usize, ridge: f64, lasso: f64| match runs.last_mut() {
        Some(last) if (last.ridge, last.lasso) == (ridge, lasso) => last.range.end += length,
        last => {
            let start = last.map_or(0, |last| last.range.end);
            runs.push(Decay { range: start..start + length, ridge, lasso });
        }
    };
    for ((depth, layer), strengths) in true_shape.layers.iter().enumerate().zip(strengths) {
        let gain = sigmoid_gains(true_shape, depth).iter().product::<f64>();
        for (ridge, lasso) in strengths.ridge.iter().zip(&strengths.lasso) {
            push(layer.units, (ridge * gain * gain).min(1e12), (lasso * gain).min(1e12));
        }
        push(layer.units, 0.0, 0.0);
    }
    runs
}
