//! A network's layout, and where each layer lies in the flat vector of all its parameters.

use std::ops::Range;

use super::{Activation, Link};

/// How the last layer's logits become probabilities.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Output {
    /// Each unit answers its own yes/no question.
    Binary(Link),
    Softmax,
}

impl Output {
    /// The logits of `outputs` units that give each class its prior.
    pub fn logits(self, priors: &[f64], outputs: usize) -> Vec<f64> {
        let log = |prior: f64| prior.max(1e-300).ln();
        match self {
            Self::Binary(Link::Logit) if outputs == 1 => vec![log(priors[1]) - log(priors[0])],
            Self::Binary(link) => priors[priors.len() - outputs..]
                .iter()
                .map(|&prior| link.score(prior.min(1.0)).clamp(-700.0, 700.0))
                .collect(),
            Self::Softmax => {
                let mean = priors.iter().map(|&prior| log(prior)).sum::<f64>() / outputs as f64;
                priors.iter().map(|&prior| log(prior) - mean).collect()
            }
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Shape {
    pub layers: Vec<Span>,
    pub output: Output,
    /// For one step of training.
    pub dropout: Option<Dropout>,
}

/// Each hidden unit is left out of each row at this `rate`, and the others are scaled up to make up for it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dropout {
    pub rate: f64,
    pub seed: u32,
}

/// One layer: `[inputs, units]` weights from `start`, then the biases.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub inputs: usize,
    pub units: usize,
    /// The last layer's is `Identity`, since the cost starts from logits.
    pub activation: Activation,
    start: usize,
}

impl Span {
    pub fn weights(&self) -> Range<usize> {
        self.start..self.start + self.inputs * self.units
    }

    pub fn biases(&self) -> Range<usize> {
        self.weights().end..self.weights().end + self.units
    }
}

impl Shape {
    pub fn new(inputs: usize, hidden: &[(usize, Activation)], outputs: usize, output: Output) -> Self {
        let mut layers: Vec<Span> = Vec::with_capacity(hidden.len() + 1);
        for &(units, activation) in hidden.iter().chain(&[(outputs, Activation::Identity)]) {
            let (inputs, start) = layers.last().map_or((inputs, 0), |last| (last.units, last.biases().end));
            layers.push(Span { inputs, units, activation, start });
        }
        Self { layers, output, dropout: None }
    }

    /// One sigmoid unit for two classes, and a softmax unit for each of more.
    pub fn classifier(inputs: usize, hidden: &[(usize, Activation)], classes: usize, link: Link) -> Self {
        match classes {
            2 => Self::new(inputs, hidden, 1, Output::Binary(link)),
            _ => Self::new(inputs, hidden, classes, Output::Softmax),
        }
    }

    #[inline]
    pub fn last(&self) -> &Span {
        &self.layers[self.layers.len() - 1]
    }

    #[inline]
    pub fn outputs(&self) -> usize {
        self.last().units
    }

    pub fn inputs(&self) -> usize {
        self.layers[0].inputs
    }

    pub fn classes(&self) -> usize {
        self.outputs().max(2)
    }

    /// The width and activation of each hidden layer.
    pub fn hidden(&self) -> Vec<(usize, Activation)> {
        self.layers[..self.layers.len() - 1].iter().map(|layer| (layer.units, layer.activation)).collect()
    }

    /// The most numbers that one row has in any layer.
    pub fn widest(&self) -> usize {
        self.layers.iter().fold(self.inputs(), |widest, layer| layer.units.max(widest))
    }

    pub fn parameters(&self) -> usize {
        self.last().biases().end
    }

    /// One network with the mean logits of several `members` of this shape, whose parameters follow each other. Their
    /// hidden units stand side by side, with no weight from one member's to another's.
    pub fn merge(&self, members: &[f64]) -> (Self, Vec<f64>) {
        let count = members.len() / self.parameters();
        let hidden: Vec<_> = self.hidden().into_iter().map(|(units, activation)| (count * units, activation)).collect();
        let merged = Self::new(self.inputs(), &hidden, self.outputs(), self.output);
        let mut parameters = vec![0.0; merged.parameters()];
        for (member, own) in members.chunks_exact(self.parameters()).enumerate() {
            for (depth, (layer, wide)) in self.layers.iter().zip(&merged.layers).enumerate() {
                let first_row = if depth == 0 { 0 } else { member * layer.inputs };
                let (first_unit, share) =
                    if depth == hidden.len() { (0, 1.0 / count as f64) } else { (member * layer.units, 1.0) };
                // The biases are one more row.
                let rows = (first_row..first_row + layer.inputs).chain([wide.inputs]);
                for (row, values) in rows.zip(own[layer.start..].chunks_exact(layer.units)) {
                    let totals = &mut parameters[wide.start + row * wide.units + first_unit..];
                    totals.iter_mut().zip(values).for_each(|(total, value)| *total += share * value);
                }
            }
        }
        (merged, parameters)
    }
}
