//! Sigmoid layers learn slowly, because their outputs are not centred. So they start and train as tanh layers, and are
//! converted exactly by `tanh(u) = 2 sigmoid(2u) - 1`.

use crate::domain::{Activation, Shape};
use crate::kernel::add_scaled;

/// The same shape with tanh layers in place of sigmoid ones.
pub(crate) fn shape(true_shape: &Shape) -> Shape {
    let mut shape = true_shape.clone();
    for layer in shape.layers.iter_mut().filter(|layer| layer.activation == Activation::Sigmoid) {
        layer.activation = Activation::Tanh;
    }
    shape
}

/// What a layer's weights in tanh form are multiplied by for a sigmoid layer below it, and for being one itself.
pub(crate) fn gains(shape: &Shape, depth: usize) -> [f64; 2] {
    let gain = |depth: usize| if shape.layers[depth].activation == Activation::Sigmoid { 2.0 } else { 1.0 };
    [depth.checked_sub(1).map_or(1.0, gain), gain(depth)]
}

/// Turns parameters in tanh form into those of the same function with the sigmoid layers of `shape`.
pub(crate) fn to_sigmoid_form(shape: &Shape, parameters: &mut [f64]) {
    for (depth, layer) in shape.layers.iter().enumerate() {
        let [below, own] = gains(shape, depth);
        let (weights, biases) =
            parameters[layer.weights().start..layer.biases().end].split_at_mut(layer.weights().len());
        weights.chunks_exact(layer.units).for_each(|row| add_scaled(biases, 1.0 - below, row));
        weights.iter_mut().for_each(|weight| *weight *= below * own);
        biases.iter_mut().for_each(|bias| *bias *= own);
    }
}

/// The inverse of [`to_sigmoid_form`].
pub(crate) fn from_sigmoid_form(shape: &Shape, parameters: &mut [f64]) {
    for (depth, layer) in shape.layers.iter().enumerate() {
        let [below, own] = gains(shape, depth);
        let (weights, biases) =
            parameters[layer.weights().start..layer.biases().end].split_at_mut(layer.weights().len());
        weights.iter_mut().for_each(|weight| *weight /= below * own);
        biases.iter_mut().for_each(|bias| *bias /= own);
        weights.chunks_exact(layer.units).for_each(|row| add_scaled(biases, below - 1.0, row));
    }
}
