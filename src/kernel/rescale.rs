//! DeepLIFT's rescale rule (Shrikumar et al., 2017): backpropagation in which each unit's slope is its secant between a
//! baseline row and another. Each input's change times its multiplier then adds up to the output's change, exactly.

use super::loss::GROUP;
use super::single::{activate_row, affine, through_steps};
use super::vector::sum_pairs;
use super::{add_scaled, dot, vectorised};
use crate::domain::{Activation, Shape, Step, StepUnits};

/// Between logits that are closer than this, rounding would spoil a secant, and the tangent serves as well.
const LEAST_RUN: f64 = 1e-7;

/// The slope of `curve` from one of its `[x, y]` points to another.
pub(crate) fn secant([x0, y0]: [f64; 2], [x, y]: [f64; 2], curve: impl Fn(f64) -> f64) -> f64 {
    let least = LEAST_RUN * x0.abs().max(1.0);
    if (x - x0).abs() > least { (y - y0) / (x - x0) } else { (curve(x0 + least) - curve(x0 - least)) / (2.0 * least) }
}

/// One row in one hidden layer.
#[derive(Clone, Debug)]
struct Units {
    logits: Vec<f64>,
    outputs: Vec<f64>,
}

/// A network with hidden layers, and its baseline row.
#[derive(Clone, Debug)]
pub(crate) struct Rescale<'a> {
    shape: &'a Shape,
    /// Each member's parameters, and its hidden layers at the baseline.
    members: Vec<(&'a [f64], Vec<Units>)>,
    steps: &'a StepUnits,
    baseline: Vec<f64>,
    stepped_baseline: Vec<f64>,
}

impl<'a> Rescale<'a> {
    pub fn new(shape: &'a Shape, parameters: &'a [f64], steps: &'a StepUnits, baseline: Vec<f64>) -> Self {
        let stepped_baseline = through_steps(steps, baseline.clone());
        let members = parameters.chunks_exact(shape.parameters());
        let members = members.map(|own| (own, forward(shape, own, &stepped_baseline))).collect();
        Self { shape, members, steps, baseline, stepped_baseline }
    }

    /// For rows of `(inputs, weights of the output units)`, each input's multiplier in that sum of the mean logits.
    pub fn multipliers(&self, rows: &[(Vec<f64>, Vec<f64>)]) -> Vec<Vec<f64>> {
        let stepped: Vec<_> = rows.iter().map(|(inputs, _)| through_steps(self.steps, inputs.clone())).collect();
        let mut means = vec![vec![0.0; self.shape.inputs()]; rows.len()];
        // A member at a time, so that its weights stay in the cache.
        for (parameters, baseline) in &self.members {
            for (((_, output), stepped), mean) in rows.iter().zip(&stepped).zip(&mut means) {
                let layers = forward(self.shape, parameters, stepped);
                let own = backward(self.shape, parameters, baseline, &layers, output.clone());
                add_scaled(mean, 1.0 / self.members.len() as f64, &own);
            }
        }
        for (((inputs, _), stepped), multipliers) in rows.iter().zip(&stepped).zip(&mut means) {
            self.back_through_steps(inputs, stepped, multipliers);
        }
        means
    }

    fn back_through_steps(&self, inputs: &[f64], stepped: &[f64], multipliers: &mut Vec<f64>) {
        // In the step's own logit, so that the input's units do not decide what is close.
        let slope = |step: &Step, output: usize| {
            let from = [step.slope * self.baseline[step.input], self.stepped_baseline[output]];
            let to = [step.slope * inputs[step.input], stepped[output]];
            step.slope * secant(from, to, |logit| step.output(logit / step.slope))
        };
        for step in &self.steps.wide {
            multipliers[step.input] *= slope(step, step.input);
        }
        for (step, output) in self.steps.narrow.iter().zip(inputs.len()..) {
            multipliers[step.input] += multipliers[output] * slope(step, output);
        }
        multipliers.truncate(inputs.len());
    }
}

fn forward(shape: &Shape, parameters: &[f64], inputs: &[f64]) -> Vec<Units> {
    let mut layers: Vec<Units> = Vec::new();
    for layer in &shape.layers[..shape.layers.len() - 1] {
        let mut logits = vec![0.0; layer.units];
        affine(layer, parameters, layers.last().map_or(inputs, |below| &below.outputs).iter().copied(), &mut logits);
        let mut outputs = logits.clone();
        activate_row(layer.activation, &mut outputs);
        layers.push(Units { logits, outputs });
    }
    layers
}

/// From the multipliers of the output units to those of the first layer's inputs.
fn backward(shape: &Shape, parameters: &[f64], from: &[Units], to: &[Units], mut multipliers: Vec<f64>) -> Vec<f64> {
    for (depth, layer) in shape.layers.iter().enumerate().rev() {
        match (layer.activation, from.get(depth).zip(to.get(depth))) {
            (_, None) => {}
            (Activation::Softmax, Some((from, to))) => rescale_softmax(from, to, &mut multipliers),
            (activation, Some((from, to))) => rescale(activation, from, to, &mut multipliers),
        }
        let mut below = vec![0.0; layer.inputs];
        vectorised! {
            for (below, weights) in below.iter_mut().zip(parameters[layer.weights()].chunks_exact(layer.units)) {
                *below = sum_pairs(weights, &multipliers, |weight, multiplier| weight * multiplier);
            }
        }
        multipliers = below;
    }
    multipliers
}

fn rescale(activation: Activation, from: &Units, to: &Units, multipliers: &mut [f64]) {
    let curve = |logit: f64| {
        let mut unit = [logit];
        activation.activate(&mut unit, GROUP);
        unit[0]
    };
    for (unit, multiplier) in multipliers.iter_mut().enumerate() {
        *multiplier *= secant([from.logits[unit], from.outputs[unit]], [to.logits[unit], to.outputs[unit]], curve);
    }
}

/// With `s` the secants of `exp` between the log-probabilities, `Δp = s (Δz - Σ s Δz / Σ s)`, since `Σ Δp = 0`.
fn rescale_softmax(from: &Units, to: &Units, multipliers: &mut [f64]) {
    let points = |Units { logits, outputs }: &Units| {
        let largest = |values: &[f64]| values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let log_sum = largest(logits) - largest(outputs).ln();
        logits.iter().zip(outputs).map(|(logit, &output)| [logit - log_sum, output]).collect::<Vec<_>>()
    };
    let secants: Vec<f64> =
        points(from).into_iter().zip(points(to)).map(|(from, to)| secant(from, to, f64::exp)).collect();
    let mean = dot(&secants, multipliers) / secants.iter().sum::<f64>();
    multipliers.iter_mut().zip(secants).for_each(|(multiplier, secant)| *multiplier = secant * (*multiplier - mean));
}
