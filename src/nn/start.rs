//! Starting weights, and the seed that they come from.
//!
//! Sigmoid layers learn slowly from the usual start, because their outputs are not centred. So they start in *tanh
//! form*, as tanh layers would, and are converted exactly by `tanh(u) = 2 sigmoid(2u) - 1`.

use burn::prelude::*;
use burn::tensor::{DType, Distribution};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::domain::{Activation, Shape};
use crate::kernel::add_scaled;

/// How a hidden layer's logits are spread at the start, over rows and over units.
struct Spread {
    /// The standard deviation of `w·x`.
    gain: f64,
    /// Biases are uniform within this of 0.
    bias: f64,
}

/// A tanh unit near zero is a straight line, so these start steep and spread along their curve.
const FIRST_TANH: Spread = Spread { gain: 1.75, bias: 3.0 };
/// Gentler, since the layer below is already curved.
const LATER_TANH: Spread = Spread { gain: 1.0, bias: 2.0 };
/// He's gain of about √2, with the kinks moved off the origin.
const OTHER: Spread = Spread { gain: 1.4, bias: 0.5 };

/// Above hidden layers, smaller output weights learn sooner. Zeros would make all networks answer alike, and pass no
/// gradient to whatever feeds them.
const OUTPUT_SCALE: f64 = 0.1;

/// Keeps the weights finite when every input is constant.
const MIN_VARIANCE: f64 = 1e-12;

/// A generator from the seed or, without one, from the device's own random numbers, which `Device::seed` fixes.
pub(super) fn generator(seed: Option<u64>, device: &Device) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed.unwrap_or_else(|| draw_seed(device)))
}

/// 16 bits from each of four `f32`s, a type that every device has.
fn draw_seed(device: &Device) -> u64 {
    let draws = Tensor::<1>::random([4], Distribution::Uniform(0.0, 65_536.0), (device, DType::F32));
    draws.into_data().iter::<f32>().fold(0, |seed, draw| (seed << 16) | draw as u64)
}

/// Glorot's uniform `[inputs, units]` weights.
pub(super) fn glorot(inputs: usize, units: usize, random: &mut Xoshiro256PlusPlus) -> Vec<f64> {
    let limit = (6.0 / (inputs + units) as f64).sqrt();
    (0..inputs * units).map(|_| random.random_range(-limit..limit)).collect()
}

/// A network's parameters for standardised inputs, in sigmoid form.
pub(super) fn network(shape: &Shape, random: &mut Xoshiro256PlusPlus) -> Vec<f64> {
    let (first, last) = (shape.layers[0], shape.last());
    let mut parameters = hidden_layers(shape, first.inputs as f64, random);
    let scale = if shape.layers.len() > 1 { OUTPUT_SCALE } else { 1.0 };
    add_scaled(&mut parameters[last.weights()], scale, &glorot(last.inputs, last.units, random));
    to_sigmoid_form(shape, &mut parameters);
    parameters
}

/// A network's parameters in tanh form: random hidden layers, and an output layer of zeros.
///
/// `input_variance` is summed over the first layer's inputs, so each standardised input adds 1.
pub(crate) fn hidden_layers(shape: &Shape, mut input_variance: f64, random: &mut Xoshiro256PlusPlus) -> Vec<f64> {
    let mut parameters = vec![0.0; shape.parameters()];
    for (depth, layer) in shape.layers[..shape.layers.len() - 1].iter().enumerate() {
        let spread = match (layer.activation, depth) {
            (Activation::Sigmoid | Activation::Tanh, 0) => FIRST_TANH,
            (Activation::Sigmoid | Activation::Tanh, _) => LATER_TANH,
            _ => OTHER,
        };
        // A uniform weight within `limit` has the variance limit² / 3.
        let limit = spread.gain * (3.0 / input_variance.max(MIN_VARIANCE)).sqrt();
        parameters[layer.weights()].fill_with(|| limit * random.random_range(-1.0..1.0));
        parameters[layer.biases()].fill_with(|| spread.bias * random.random_range(-1.0..1.0));
        input_variance = layer.units as f64;
    }
    parameters
}

/// What a layer's weights in tanh form are multiplied by for a sigmoid layer below it, and for being one itself.
pub(crate) fn sigmoid_gains(shape: &Shape, depth: usize) -> [f64; 2] {
    let gain = |depth: usize| if shape.layers[depth].activation == Activation::Sigmoid { 2.0 } else { 1.0 };
    [depth.checked_sub(1).map_or(1.0, gain), gain(depth)]
}

/// Turns parameters in tanh form into those of the same function with the sigmoid layers of `shape`.
pub(crate) fn to_sigmoid_form(shape: &Shape, parameters: &mut [f64]) {
    for (depth, layer) in shape.layers.iter().enumerate() {
        let [below, own] = sigmoid_gains(shape, depth);
        let (weights, biases) =
            parameters[layer.weights().start..layer.biases().end].split_at_mut(layer.weights().len());
        weights.chunks_exact(layer.units).for_each(|row| add_scaled(biases, 1.0 - below, row));
        weights.iter_mut().for_each(|weight| *weight *= below * own);
        biases.iter_mut().for_each(|bias| *bias *= own);
    }
}
