//! One logistic unit.

use burn::module::Param;
use burn::prelude::*;
use burn::tensor::DType;
use serde::{Deserialize, Serialize};

use super::config::module_config;
use super::definition::Weights;
use super::rank::{Input, RowRank, flatten_rows, map_rows, squeeze_last};
use super::{Targets, definition, fused, start};
use crate::domain::{Activation, Link, Shape};

/// Configuration of a [`Neuron`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NeuronConfig {
    /// The number of inputs.
    pub inputs: usize,
    /// The seed of the starting weights. Without one they follow the device's random numbers, as Burn's modules do.
    pub seed: Option<u64>,
    /// The weights' float type. The default is the device's.
    pub dtype: Option<DType>,
}

module_config!(NeuronConfig);

impl NeuronConfig {
    /// A neuron of this many inputs.
    pub fn new(inputs: usize) -> Self {
        Self { inputs, seed: None, dtype: None }
    }

    /// A neuron with Glorot's uniform weights and a zero bias.
    pub fn init(&self, device: &Device) -> Neuron {
        let options = (device, self.dtype_on(device));
        let weights = start::glorot(self.inputs, 1, &mut start::generator(self.seed, device));
        Neuron::from_tensors(Tensor::from_data(weights.as_slice(), options), Tensor::zeros([1], options))
    }
}

/// `sigmoid(w·x + b)`: logistic regression as a module.
///
/// ```
/// use burn::prelude::*;
/// use logitnet::Neuron;
///
/// let device = Device::flex();
/// let or = Neuron::from_weights(&[20.0, 20.0], -10.0, &device);
/// let input = Tensor::from_floats([[0.0, 0.0], [0.0, 1.0]], &device);
/// let output: Vec<f32> = or.probabilities(input).try_into_vec_as().unwrap();
/// assert!(output[0] < 0.001 && output[1] > 0.999);
/// ```
#[derive(Module, Debug)]
pub struct Neuron {
    /// `[inputs]`
    pub weight: Param<Tensor<1>>,
    /// `[1]`
    pub bias: Param<Tensor<1>>,
}

impl Neuron {
    /// A neuron with known weights, in the device's float type.
    pub fn from_weights(weights: &[f64], bias: f64, device: &Device) -> Self {
        Self::from_tensors(Tensor::from_data(weights, device), Tensor::from_data([bias], device))
    }

    /// A neuron with known `[inputs]` weights and `[1]` bias, in their float type.
    pub fn from_tensors(weight: Tensor<1>, bias: Tensor<1>) -> Self {
        assert_eq!(bias.dims(), [1], "a neuron has one bias");
        Self { weight: Param::from_tensor(weight.detach()), bias: Param::from_tensor(bias.detach()) }
    }

    /// The logits `w·x + b`. `[rows, inputs]` -> `[rows]`, and so for any rank. One `[inputs]` row gives `[1]`.
    pub fn logits<const D: usize, const R: usize>(&self, input: impl Input<D>) -> Tensor<R>
    where
        Tensor<D>: RowRank<R>,
    {
        squeeze_last(map_rows(input, |rows| definition::affine(rows, self.weights())))
    }

    /// The same as [`logits`](Self::logits).
    pub fn forward<const D: usize, const R: usize>(&self, input: impl Input<D>) -> Tensor<R>
    where
        Tensor<D>: RowRank<R>,
    {
        self.logits(input)
    }

    /// The probability of class 1, in the shape of the [`logits`](Self::logits).
    pub fn probabilities<const D: usize, const R: usize>(&self, input: impl Input<D>) -> Tensor<R>
    where
        Tensor<D>: RowRank<R>,
    {
        definition::activate(Activation::Sigmoid, self.logits(input))
    }

    /// The mean cross-entropy over the rows: `[1]`.
    pub fn cost<const D: usize>(&self, input: impl Input<D>, targets: impl Into<Targets>) -> Tensor<1> {
        let shape = Shape::classifier(self.weight.dims()[0], &[], 2, Link::Logit);
        fused::cost_of_layers(&shape, vec![self.weights()], flatten_rows(input), targets.into())
    }

    /// The L2 penalty to add to the cost. See [`Network::penalty`](super::Network::penalty).
    pub fn penalty(&self, c: f64, total_weight: f64) -> Tensor<1> {
        definition::penalty(vec![self.weights().0], c, 0.0, total_weight)
    }

    pub(super) fn weights(&self) -> Weights {
        (self.weight.val().unsqueeze_dim(1), self.bias.val())
    }
}
