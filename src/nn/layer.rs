//! Neurons side by side.

use burn::module::Param;
use burn::prelude::*;
use burn::tensor::DType;
use serde::{Deserialize, Serialize};

use super::config::module_config;
use super::definition::Weights;
use super::rank::{Input, flatten_rows, map_rows};
use super::{Neuron, Targets, definition, fused, start};
use crate::domain::{Activation, Link, Output, Shape};
use crate::message::{Error, Result};

/// Configuration of a [`Layer`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LayerConfig {
    /// The number of inputs.
    pub inputs: usize,
    /// The number of units.
    pub units: usize,
    /// What turns the logits into outputs.
    pub activation: Activation,
    /// The seed of the starting weights. Without one they follow the device's random numbers, as Burn's modules do.
    pub seed: Option<u64>,
    /// The weights' float type. The default is the device's.
    pub dtype: Option<DType>,
}

module_config!(LayerConfig);

impl LayerConfig {
    /// A sigmoid layer of this size.
    pub fn new(inputs: usize, units: usize) -> Self {
        Self { inputs, units, activation: Activation::Sigmoid, seed: None, dtype: None }
    }

    /// Sets what turns the logits into outputs.
    pub fn with_activation(self, activation: Activation) -> Self {
        Self { activation, ..self }
    }

    /// A layer with Glorot's uniform weights and zero biases.
    ///
    /// # Panics
    ///
    /// If it has no units.
    pub fn init(&self, device: &Device) -> Layer {
        assert_has_units(self.units);
        let weights = start::glorot(self.inputs, self.units, &mut start::generator(self.seed, device));
        Layer::from_numbers(weights, vec![0.0; self.units], self.activation, device, self.dtype_on(device))
    }
}

pub(super) fn assert_has_units(units: usize) {
    assert!(units > 0, "a layer needs at least one unit");
}

/// Units that share their inputs and one matrix product: `activation(x W + b)`.
#[derive(Module, Debug)]
pub struct Layer {
    /// `[inputs, units]`
    pub weight: Param<Tensor<2>>,
    /// `[units]`
    pub bias: Param<Tensor<1>>,
    /// What turns the logits into outputs.
    #[module(skip)]
    pub activation: Activation,
}

impl Layer {
    /// A sigmoid layer with copies of these neurons as its units.
    ///
    /// # Errors
    ///
    /// If there are none, or they differ in their number of inputs, float type or device.
    pub fn from_neurons(neurons: &[Neuron]) -> Result<Self> {
        let kind = |neuron: &Neuron| (neuron.weight.dims()[0], neuron.weight.dtype(), neuron.weight.device());
        let first = neurons.first().ok_or_else(|| Error::settings("a layer needs a neuron", "pass at least one"))?;
        if let Some(odd) = neurons.iter().find(|neuron| kind(neuron) != kind(first)) {
            let [first, odd] = [first, odd]
                .map(kind)
                .map(|(inputs, dtype, device)| format!("{inputs} {dtype:?} inputs on {device:?}"));
            return Err(Error::settings(
                format!("one neuron has {first}, but another has {odd}"),
                "the neurons of a layer share their inputs",
            ));
        }
        let (weights, biases) = neurons.iter().map(Neuron::weights).unzip();
        Ok(Self::from_tensors(Tensor::cat(weights, 1), Tensor::cat(biases, 0), Activation::Sigmoid))
    }

    /// A layer with known `[inputs, units]` weights and `[units]` biases.
    ///
    /// # Panics
    ///
    /// If it has no units, or not one bias for each.
    pub fn from_tensors(weight: Tensor<2>, bias: Tensor<1>, activation: Activation) -> Self {
        let [_, units] = weight.dims();
        assert_has_units(units);
        assert_eq!(bias.dims(), [units], "a layer has one bias for each unit");
        Self { weight: Param::from_tensor(weight.detach()), bias: Param::from_tensor(bias.detach()), activation }
    }

    pub(super) fn from_numbers(
        weights: Vec<f64>,
        biases: Vec<f64>,
        activation: Activation,
        device: &Device,
        dtype: DType,
    ) -> Self {
        let shape = [weights.len() / biases.len().max(1), biases.len()];
        let weight = Tensor::from_data(TensorData::new(weights, shape), (device, dtype));
        Self::from_tensors(weight, Tensor::from_data(biases.as_slice(), (device, dtype)), activation)
    }

    /// A copy of each unit's weights, as a neuron.
    pub fn neurons(&self) -> Vec<Neuron> {
        let unit = |unit: usize| {
            Neuron::from_tensors(
                self.weight.val().narrow(1, unit, 1).squeeze_dim(1),
                self.bias.val().narrow(0, unit, 1),
            )
        };
        (0..self.units()).map(unit).collect()
    }

    /// The number of inputs.
    pub fn inputs(&self) -> usize {
        self.weight.dims()[0]
    }

    /// The number of units.
    pub fn units(&self) -> usize {
        self.weight.dims()[1]
    }

    /// The logits `x W + b`. `[..., inputs]` -> `[..., units]`.
    pub fn logits<const D: usize>(&self, input: impl Input<D>) -> Tensor<D> {
        map_rows(input, |rows| definition::affine(rows, self.weights()))
    }

    /// The outputs, after the activation. `[..., inputs]` -> `[..., units]`.
    pub fn forward<const D: usize>(&self, input: impl Input<D>) -> Tensor<D> {
        definition::activate(self.activation, self.logits(input))
    }

    /// The probabilities that [`cost`](Self::cost) judges: the softmax of the logits in a softmax layer, and otherwise
    /// the sigmoid of each. `[..., inputs]` -> `[..., units]`.
    ///
    /// # Panics
    ///
    /// On a ReLU, SiLU or tanh layer.
    pub fn probabilities<const D: usize>(&self, input: impl Input<D>) -> Tensor<D> {
        definition::activate(definition::output_activation(self.output()), self.logits(input))
    }

    /// The mean cross-entropy over the rows: `[1]`.
    ///
    /// A softmax layer's units are exclusive classes. A sigmoid or identity layer's logits answer one yes/no question
    /// each, and a row's cost is the sum over them.
    ///
    /// # Panics
    ///
    /// On a ReLU, SiLU or tanh layer, and on [`Targets`] that are out of range.
    pub fn cost<const D: usize>(&self, input: impl Input<D>, targets: impl Into<Targets>) -> Tensor<1> {
        let shape = Shape::new(self.inputs(), &[], self.units(), self.output());
        fused::cost_of_layers(&shape, vec![self.weights()], flatten_rows(input), targets.into())
    }

    /// The L2 penalty to add to the cost. See [`Network::penalty`](super::Network::penalty).
    pub fn penalty(&self, c: f64, total_weight: f64) -> Tensor<1> {
        definition::penalty(vec![self.weight.val()], c, 0.0, total_weight)
    }

    pub(super) fn weights(&self) -> Weights {
        (self.weight.val(), self.bias.val())
    }

    /// How the logits become probabilities.
    pub(super) fn output(&self) -> Output {
        assert_has_units(self.units());
        match self.activation {
            Activation::Sigmoid | Activation::Identity => Output::Binary(Link::Logit),
            Activation::Softmax => {
                assert!(self.units() >= 2, "a softmax layer needs a unit for each of two or more classes");
                Output::Softmax
            }
            hidden @ (Activation::Tanh | Activation::Relu | Activation::Silu) => {
                panic!("a {hidden} layer has no probabilities and no cost: end with a sigmoid or softmax layer")
            }
        }
    }
}
