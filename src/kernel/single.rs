//! One row through a network, where setting up a tile would cost more than the arithmetic.

use super::loss::GROUP;
use super::{add_scaled, vectorised};
use crate::domain::{Activation, Shape, Span, StepUnits};

/// Writes the output units' logits for `inputs - centres`: the mean over the members whose `parameters` follow each other.
#[inline]
pub(crate) fn row_logits(
    shape: &Shape,
    parameters: &[f64],
    steps: &StepUnits,
    inputs: &[f64],
    centres: &[f64],
    logits: &mut [f64],
) {
    let centred = inputs.iter().zip(centres).map(|(x, centre)| x - centre);
    match &shape.layers[..] {
        [only] if only.units == 1 => {
            logits[0] = centred.zip(parameters).fold(parameters[only.inputs], |z, (x, weight)| z + x * weight)
        }
        _ if steps.is_empty() && parameters.len() == shape.parameters() => {
            through_layers(shape, parameters, centred, logits)
        }
        _ => through_members(shape, parameters, &through_steps(steps, centred.collect()), logits),
    }
}

pub(super) fn through_steps(steps: &StepUnits, mut values: Vec<f64>) -> Vec<f64> {
    values.reserve(steps.narrow.len());
    vectorised! {
        for step in &steps.narrow {
            values.push(step.output(values[step.input]));
        }
        for step in &steps.wide {
            values[step.input] = step.output(values[step.input]);
        }
    }
    values
}

fn through_members(shape: &Shape, members: &[f64], inputs: &[f64], logits: &mut [f64]) {
    let share = shape.parameters() as f64 / members.len() as f64;
    let mut own = vec![0.0; logits.len()];
    logits.fill(0.0);
    for parameters in members.chunks_exact(shape.parameters()) {
        through_layers(shape, parameters, inputs.iter().copied(), &mut own);
        add_scaled(logits, share, &own);
    }
}

fn through_layers(shape: &Shape, parameters: &[f64], inputs: impl Iterator<Item = f64>, logits: &mut [f64]) {
    let Some((first, later)) = shape.layers.split_first() else { return };
    if later.is_empty() {
        return affine(first, parameters, inputs, logits);
    }
    let widest = shape.layers.iter().fold(0, |widest, layer| layer.units.max(widest));
    let mut buffer = vec![0.0; 2 * widest];
    let (mut below, mut above) = buffer.split_at_mut(widest);
    affine(first, parameters, inputs, &mut below[..first.units]);
    for (lower, layer) in shape.layers.iter().zip(later) {
        activate_row(lower.activation, &mut below[..lower.units]);
        affine(layer, parameters, below[..lower.units].iter().copied(), &mut above[..layer.units]);
        std::mem::swap(&mut below, &mut above);
    }
    logits.copy_from_slice(&below[..logits.len()]);
}

/// Turns one row's logits in a layer into its outputs.
pub(super) fn activate_row(activation: Activation, logits: &mut [f64]) {
    match activation {
        Activation::Softmax => super::softmax_rows(logits, logits.len()),
        _ => activation.activate(logits, GROUP),
    }
}

pub(super) fn affine(layer: &Span, parameters: &[f64], inputs: impl Iterator<Item = f64>, logits: &mut [f64]) {
    logits.copy_from_slice(&parameters[layer.biases()]);
    vectorised! {
        for (x, weights) in inputs.zip(parameters[layer.weights()].chunks_exact(layer.units)) {
            logits.iter_mut().zip(weights).for_each(|(z, weight)| *z = weight.mul_add(x, *z));
        }
    }
}
