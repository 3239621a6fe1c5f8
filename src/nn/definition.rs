//! The network and its cost in ordinary Burn operations. This is the definition, and it runs on every device.

use burn::prelude::*;
use burn::tensor::activation::{log_sigmoid, log_softmax, relu, softmax};
use burn::tensor::{DType, Distribution};

use super::targets::{Labels, Targets};
use crate::domain::{Activation, Dropout, Output, Shape};

/// One layer's `[inputs, units]` weights and `[units]` biases.
pub(crate) type Weights = (Tensor<2>, Tensor<1>);

/// `[rows, inputs]` -> `[rows, units]`
pub(super) fn affine(input: Tensor<2>, (weight, bias): Weights) -> Tensor<2> {
    input.matmul(weight) + bias.unsqueeze()
}

pub(super) fn activate<const D: usize>(activation: Activation, logits: Tensor<D>) -> Tensor<D> {
    match activation {
        // Burn's own sigmoid works in f32 on some backends, whatever the tensor's type.
        Activation::Sigmoid => log_sigmoid(logits).exp(),
        Activation::Softmax => softmax(logits, D - 1),
        Activation::Tanh => logits.tanh(),
        Activation::Relu => relu(logits),
        Activation::Identity => logits,
        Activation::Silu => logits.clone() * activate(Activation::Sigmoid, logits),
    }
}

/// What turns the last layer's logits into probabilities, under the logit link.
pub(super) fn output_activation(output: Output) -> Activation {
    match output {
        Output::Binary(_) => Activation::Sigmoid,
        Output::Softmax => Activation::Softmax,
    }
}

/// The layers that lie in a flat vector of parameters.
pub(crate) fn unflatten(shape: &Shape, parameters: &Tensor<1>) -> Vec<Weights> {
    let part = |range: std::ops::Range<usize>| parameters.clone().narrow(0, range.start, range.len());
    shape
        .layers
        .iter()
        .map(|layer| (part(layer.weights()).reshape([layer.inputs, layer.units]), part(layer.biases())))
        .collect()
}

/// The type that sums and their divisors are kept in. f16 ends at 65,504, which a number of rows soon passes.
fn accumulator(dtype: DType) -> DType {
    if matches!(dtype, DType::F16 | DType::BF16) { DType::F32 } else { dtype }
}

/// `[rows, inputs]` -> `[rows, outputs]`
pub(crate) fn logits(shape: &Shape, layers: Vec<Weights>, mut values: Tensor<2>) -> Tensor<2> {
    for (depth, (layer, weights)) in shape.layers.iter().zip(layers).enumerate() {
        if let Some(Dropout { rate, .. }) = shape.dropout
            && depth > 0
        {
            values = values.random_like(Distribution::Bernoulli(1.0 - rate)) * values / (1.0 - rate);
        }
        values = activate(layer.activation, affine(values, weights));
    }
    values
}

/// The mean cross-entropy of a network. The targets are not checked, so nothing is read back from the device.
pub(crate) fn cost(shape: &Shape, layers: Vec<Weights>, input: Tensor<2>, targets: Targets) -> Tensor<1> {
    let logits = logits(shape, layers, input);
    let dtype = logits.dtype();
    let losses = cross_entropy(shape.output, logits, targets.labels).cast(accumulator(dtype));
    let mean = match targets.weights.map(|weights| weights.cast(accumulator(dtype))) {
        Some(weights) => {
            // A batch with no weight at all costs 0.
            let total = weights.clone().sum();
            (losses * weights).sum() / total.clone().mask_fill(total.equal_elem(0.0), 1.0)
        }
        None => losses.mean(),
    };
    mean.cast(dtype)
}

/// Cross-entropy of each row, from logits. `[rows, outputs]` -> `[rows]`.
fn cross_entropy(output: Output, logits: Tensor<2>, labels: Labels) -> Tensor<1> {
    let ([rows, outputs], dtype) = (logits.dims(), logits.dtype());
    let soft_labels = match labels {
        Labels::Soft(soft_labels) => soft_labels.cast(dtype),
        Labels::Classes(classes) => {
            let first = i64::from(outputs == 1);
            let units = Tensor::<1, Int>::arange(first..first + outputs as i64, (&classes.device(), classes.dtype()));
            let classes = classes.reshape([rows, 1]).expand([rows, outputs]);
            classes.equal(units.reshape([1, outputs]).expand([rows, outputs])).float().cast(dtype)
        }
    };
    let log_likelihood = match output {
        Output::Softmax => soft_labels * log_softmax(logits, 1),
        Output::Binary(_) => {
            soft_labels.clone() * log_sigmoid(logits.clone()) + (1.0 - soft_labels) * log_sigmoid(-logits)
        }
    };
    -log_likelihood.sum_dim(1).reshape([rows])
}

/// `((1 - r)/2 Σw² + r Σ|w|) / (C × total weight)`, over the weights of one or more layers.
pub(super) fn penalty(weights: Vec<Tensor<2>>, c: f64, l1_ratio: f64, total_weight: f64) -> Tensor<1> {
    assert!(c > 0.0, "a penalty's C must be above 0, not {c}");
    assert!((0.0..=1.0).contains(&l1_ratio), "a penalty's L1 ratio must be from 0 to 1, not {l1_ratio}");
    assert!(total_weight > 0.0, "a penalty's total weight must be above 0, not {total_weight}");
    let dtype = weights[0].dtype();
    let norm = |weight: Tensor<2>| {
        let weight = weight.cast(accumulator(dtype));
        let squares = weight.clone().square().sum() * ((1.0 - l1_ratio) / 2.0);
        if l1_ratio > 0.0 { squares + weight.abs().sum() * l1_ratio } else { squares }
    };
    let total = weights.into_iter().map(norm).reduce(Tensor::add).expect("a module has weights");
    // Multiplied, since Burn differentiates a division by a scalar in f32.
    (total * (c * total_weight).recip()).cast(dtype)
}
