//! Starting weights, and the seed that they come from.
//! Sigmoid layers are drawn in [tanh form](super::tanh_form).

use burn::prelude::*;
use burn::tensor::{DType, Distribution};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::tanh_form::to_sigmoid_form;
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

/// A network's parameters in sigmoid form. `input_variance` is summed over the inputs.
pub(super) fn network(shape: &Shape, input_variance: f64, random: &mut Xoshiro256PlusPlus) -> Vec<f64> {
    let last = shape.last();
    let mut parameters = hidden_layers(shape, input_variance, random);
    let scale = if shape.layers.len() > 1 { OUTPUT_SCALE } else { 1.0 };
    add_scaled(&mut parameters[last.weights()], scale, &glorot(last.inputs, last.units, random));
    to_sigmoid_form(shape, &mut parameters);
    parameters
}

/// A network's parameters in tanh form: random hidden layers, and an output layer of zeros.
fn hidden_layers(shape: &Shape, mut input_variance: f64, random: &mut Xoshiro256PlusPlus) -> Vec<f64> {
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
