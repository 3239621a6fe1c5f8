//! The form in which a network is trained, and its starting weights.
//!
//! Sigmoid layers learn slowly from the usual start, because their outputs are not centred. Since
//! `sigmoid(z) = (1 + tanh(z / 2)) / 2`, they are trained as tanh layers and converted exactly at the end.

use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;

use super::{Problem, Strengths};
use crate::kernel::{Activation, Shape, add_scaled};
use crate::nn::Decay;

pub(super) fn shape(true_shape: &Shape) -> Shape {
    let mut shape = true_shape.clone();
    shape
        .layers
        .iter_mut()
        .filter(|layer| layer.activation == Activation::Sigmoid)
        .for_each(|layer| layer.activation = Activation::Tanh);
    shape
}

/// Random hidden layers, and an output layer that gives the class shares.
///
/// A tanh unit near zero is a straight line, so those start steeper and spread along their curve.
pub(super) fn start(shape: &Shape, problem: &Problem, random: &mut Xoshiro256PlusPlus) -> Vec<f64> {
    let (design, mut parameters) = (&problem.design, vec![0.0; shape.parameters()]);
    // The mean square length of a layer's input. Each standardised column adds 1.
    let sparse = design.select(&(design.columns.len()..design.width()).collect::<Vec<_>>());
    let mut size = design.columns.len() as f64
        + sparse.sums(&problem.relative_weights()).iter().map(|[_, squares]| squares).sum::<f64>();
    for (depth, layer) in shape.layers[..shape.layers.len() - 1].iter().enumerate() {
        let (gain, spread) = match (layer.activation, depth) {
            (Activation::Tanh, 0) => (1.75, 3.0),
            (Activation::Tanh, _) => (1.0, 2.0),
            _ => (1.4, 0.5),
        };
        let limit = gain * (3.0 / size.max(1e-12)).sqrt();
        parameters[layer.weights()].fill_with(|| limit * random.random_range(-1.0..1.0));
        parameters[layer.biases()].fill_with(|| spread * random.random_range(-1.0..1.0));
        size = layer.units as f64;
    }
    parameters[shape.last().biases()].copy_from_slice(&problem.null_intercepts(&problem.priors()));
    parameters
}

/// The pull on the centred weights of a penalty on the true ones, in runs of equal strength.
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
        let gain = gains(true_shape, depth).iter().product::<f64>();
        for (ridge, lasso) in strengths.ridge.iter().zip(&strengths.lasso) {
            push(layer.units, (ridge * gain * gain).min(1e12), (lasso * gain).min(1e12));
        }
        push(layer.units, 0.0, 0.0);
    }
    runs
}

/// What a layer's centred weights are multiplied by for a sigmoid layer below it, and for being one itself.
fn gains(shape: &Shape, depth: usize) -> [f64; 2] {
    [depth.checked_sub(1), Some(depth)].map(|depth| {
        if depth.is_some_and(|depth| shape.layers[depth].activation == Activation::Sigmoid) { 2.0 } else { 1.0 }
    })
}

/// Turns the weights of the tanh stand-ins into those of the sigmoid layers: `tanh(u) = 2 sigmoid(2u) - 1`.
pub(super) fn convert(true_shape: &Shape, parameters: &mut [f64]) {
    for (depth, layer) in true_shape.layers.iter().enumerate() {
        let [below, own] = gains(true_shape, depth);
        let (weights, biases) =
            parameters[layer.weights().start..layer.biases().end].split_at_mut(layer.weights().len());
        weights.chunks_exact(layer.units).for_each(|row| add_scaled(biases, 1.0 - below, row));
        weights.iter_mut().for_each(|weight| *weight *= below * own);
        biases.iter_mut().for_each(|bias| *bias *= own);
    }
}
