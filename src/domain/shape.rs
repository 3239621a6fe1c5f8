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

#[derive(Clone, Debug)]
pub(crate) struct Shape {
    pub layers: Vec<Span>,
    pub output: Output,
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
        Self { layers, output }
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

    pub fn parameters(&self) -> usize {
        self.last().biases().end
    }
}
