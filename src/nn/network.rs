//! Layers in a row, ending in class probabilities.

use burn::prelude::*;
use burn::tensor::DType;
use serde::{Deserialize, Serialize};

use super::config::module_config;
use super::layer::assert_has_units;
use super::rank::{Input, flatten_rows, map_rows};
use super::{Layer, Steps, Targets, definition, fused, start};
use crate::domain::{Activation, Link, Output, Shape, Span};
use crate::message::{Error, Result, require};

/// Configuration of a [`Network`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NetworkConfig {
    /// The number of inputs.
    pub inputs: usize,
    /// The number of classes: two or more.
    pub classes: usize,
    /// Whether a row can be in any number of the classes. Each then has a sigmoid unit, and its own yes or no.
    #[serde(default)]
    pub multi_label: bool,
    /// The width of each hidden layer. With none, the network is logistic or softmax regression.
    pub hidden: Vec<usize>,
    /// The activation of each hidden layer. The last one given serves the rest, and the default is sigmoid.
    pub activations: Vec<Activation>,
    /// The variances of the inputs, added up, which the first layer's start is scaled for. The default is 1 for each.
    #[serde(default)]
    pub input_variance: Option<f64>,
    /// The seed of the starting weights. Without one they follow the device's random numbers, as Burn's modules do.
    pub seed: Option<u64>,
    /// The weights' float type. The default is the device's.
    pub dtype: Option<DType>,
}

module_config!(NetworkConfig);

impl NetworkConfig {
    /// Logistic regression for two classes, and softmax regression for more.
    pub fn new(inputs: usize, classes: usize) -> Self {
        Self {
            inputs,
            classes,
            multi_label: false,
            hidden: Vec::new(),
            activations: Vec::new(),
            input_variance: None,
            seed: None,
            dtype: None,
        }
    }

    /// Sets whether a row can be in any number of the classes.
    pub fn with_multi_label(self, multi_label: bool) -> Self {
        Self { multi_label, ..self }
    }

    /// Sets the width of each hidden layer.
    pub fn with_hidden(self, hidden: Vec<usize>) -> Self {
        Self { hidden, ..self }
    }

    /// Sets the activation of each hidden layer. The last one given serves the rest.
    pub fn with_activations(self, activations: Vec<Activation>) -> Self {
        Self { activations, ..self }
    }

    /// Sets the variances of the inputs, added up. All the indicators of one category add about 1.
    pub fn with_input_variance(self, input_variance: f64) -> Self {
        Self { input_variance: Some(input_variance), ..self }
    }

    /// A network with random weights. It ends in one sigmoid unit for two classes, in a softmax layer for more, and
    /// in a sigmoid unit for each class if it is multi-label.
    ///
    /// Hidden layers start as [`Classifier`](crate::Classifier)'s do, which suits standardised inputs.
    ///
    /// # Panics
    ///
    /// If there are fewer than two classes, or a hidden layer has no units.
    pub fn init(&self, device: &Device) -> Network {
        let shape = self.shape();
        let parameters = start::network(
            &shape,
            self.input_variance.unwrap_or(self.inputs as f64),
            &mut start::generator(self.seed, device),
        );
        Network::from_parameters(&shape, &parameters, device, self.dtype_on(device))
    }

    pub(crate) fn shape(&self) -> Shape {
        assert!(self.classes >= 2, "a network needs two or more classes, not {}", self.classes);
        let mut hidden = Vec::new();
        for (depth, &units) in self.hidden.iter().enumerate() {
            assert_has_units(units);
            let activation = self.activations.get(depth).or(self.activations.last());
            hidden.push((units, activation.copied().unwrap_or_default()));
        }
        if self.multi_label {
            Shape::new(self.inputs, &hidden, self.classes, Output::Binary(Link::Logit))
        } else {
            Shape::classifier(self.inputs, &hidden, self.classes, Link::Logit)
        }
    }
}

/// A classifier made of layers. With no hidden layer it is logistic regression, or softmax regression.
///
/// ```
/// use burn::prelude::*;
/// use logitnet::NetworkConfig;
///
/// let device = Device::flex().autodiff();
/// let network = NetworkConfig::new(2, 3).with_hidden(vec![8]).init(&device);
/// let input = Tensor::from_floats([[0.5, -1.0], [2.0, 0.0]], &device);
/// let labels = Tensor::<1, Int>::from_ints([2, 0], &device);
/// assert_eq!(network.forward(input.clone()).dims(), [2, 3]);
/// let gradients = network.cost(input, labels).backward();
/// assert!(network.layers()[0].weight.grad(&gradients).is_some());
/// ```
#[derive(Module, Debug)]
pub struct Network {
    steps: Option<Steps>,
    layers: Vec<Layer>,
}

impl Network {
    /// A network of these layers, from the input to the output. Ending in several sigmoid units makes it multi-label.
    ///
    /// # Errors
    ///
    /// Unless each layer has units and takes the outputs of the one before, and the last is a sigmoid or softmax layer.
    pub fn from_layers(layers: Vec<Layer>) -> Result<Self> {
        if let Some(at) = layers.iter().position(|layer| layer.units() == 0) {
            return Err(Error::settings(format!("layer {at} has no units"), "give each layer at least one"));
        }
        if let Some(at) = layers.array_windows().position(|[layer, next]| layer.units() != next.inputs()) {
            let message = format!(
                "layer {at} has {} units, but the next takes {} inputs",
                layers[at].units(),
                layers[at + 1].inputs()
            );
            return Err(Error::settings(message, "give each layer as many inputs as the one before has units"));
        }
        match layers.last().map(|last| (last.activation, last.units())) {
            Some((Activation::Sigmoid, _) | (Activation::Softmax, 2..)) => Ok(Self { steps: None, layers }),
            _ => Err(Error::settings(
                "a network must end in a sigmoid layer, or in a softmax layer of two or more units",
                "use sigmoid units for yes/no answers, and a softmax for exclusive classes",
            )),
        }
    }

    /// The network that lies in a flat vector of parameters.
    pub(crate) fn from_parameters(shape: &Shape, parameters: &[f64], device: &Device, dtype: DType) -> Self {
        let layer = |span: &Span| {
            let (weights, biases) = (parameters[span.weights()].to_vec(), parameters[span.biases()].to_vec());
            Layer::from_numbers(weights, biases, span.activation, device, dtype)
        };
        let mut layers: Vec<Layer> = shape.layers.iter().map(layer).collect();
        layers[shape.layers.len() - 1].activation = definition::output_activation(shape.output);
        Self { steps: None, layers }
    }

    /// The same layers behind `steps`, whose inputs become the network's.
    ///
    /// # Errors
    ///
    /// Unless the first layer takes the steps' outputs.
    pub fn with_steps(self, steps: Steps) -> Result<Self> {
        require(
            steps.outputs() == self.layers[0].inputs(),
            format!(
                "the steps have {} outputs, but the first layer takes {}",
                steps.outputs(),
                self.layers[0].inputs()
            ),
            "give the network Steps::outputs inputs",
        )?;
        Ok(Self { steps: Some(steps), ..self })
    }

    /// The steps that the inputs go through before the layers, if there are any.
    pub fn steps(&self) -> Option<&Steps> {
        self.steps.as_ref()
    }

    /// The number of inputs.
    pub fn inputs(&self) -> usize {
        self.steps.as_ref().map_or(self.layers[0].inputs(), Steps::inputs)
    }

    /// The layers, from the input to the output.
    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// The logit of each class. `[..., inputs]` -> `[..., classes]`. One sigmoid unit's `z` comes as `[0, z]`.
    pub fn logits<const D: usize>(&self, input: impl Input<D>) -> Tensor<D> {
        let (last, hidden) = self.split();
        map_rows(input, |rows| {
            let logits = last.logits(hidden.iter().fold(self.through_steps(rows), |rows, layer| layer.forward(rows)));
            if last.units() == 1 { Tensor::cat(vec![logits.zeros_like(), logits], 1) } else { logits }
        })
    }

    /// The same as [`logits`](Self::logits), which is what Burn's losses take.
    pub fn forward<const D: usize>(&self, input: impl Input<D>) -> Tensor<D> {
        self.logits(input)
    }

    /// The probability of each class. `[..., inputs]` -> `[..., classes]`.
    ///
    /// A row's probabilities sum to 1, unless the network is multi-label.
    pub fn probabilities<const D: usize>(&self, input: impl Input<D>) -> Tensor<D> {
        let (last, _) = self.split();
        let activation = if last.units() == 1 { Activation::Softmax } else { last.activation };
        definition::activate(activation, self.logits(input))
    }

    /// The mean cross-entropy over the rows: `[1]`. Gradients flow to the weights and to whatever made `input`.
    ///
    /// A multi-label network takes `[rows, classes]` answers, and a row's cost is the sum over them.
    ///
    /// # Panics
    ///
    /// On [`Targets`] that are out of range.
    pub fn cost<const D: usize>(&self, input: impl Input<D>, targets: impl Into<Targets>) -> Tensor<1> {
        fused::cost_of_layers(
            &self.shape(),
            self.layers.iter().map(Layer::weights).collect(),
            self.through_steps(flatten_rows(input)),
            targets.into(),
        )
    }

    /// The L2 penalty `Σw² / (2 C × total_weight)` on every weight, and on no bias: `[1]`.
    ///
    /// `total_weight` is the number of rows in the whole training set, or the sum of their weights. Cost plus penalty is
    /// then the objective of [`Classifier`](crate::Classifier) divided by that total.
    pub fn penalty(&self, c: f64, total_weight: f64) -> Tensor<1> {
        self.elastic_net_penalty(c, 0.0, total_weight)
    }

    /// Like [`penalty`](Self::penalty), with a fraction `l1_ratio` of it on `Σ|w|`.
    pub fn elastic_net_penalty(&self, c: f64, l1_ratio: f64, total_weight: f64) -> Tensor<1> {
        let weights = self.layers.iter().map(|layer| layer.weight.val()).collect();
        definition::penalty(weights, c, l1_ratio, total_weight)
    }

    pub(crate) fn shape(&self) -> Shape {
        let (last, hidden) = self.split();
        let hidden: Vec<_> = hidden.iter().map(|layer| (layer.units(), layer.activation)).collect();
        Shape::new(self.layers[0].inputs(), &hidden, last.units(), last.output())
    }

    pub(crate) fn device(&self) -> Device {
        self.layers[0].weight.device()
    }

    /// All its weights and biases in one vector, as [`Self::shape`] lays them out.
    pub(crate) fn parameters(&self) -> Result<Vec<f64>> {
        let mut parameters = Vec::new();
        for (weight, bias) in self.layers.iter().map(Layer::weights) {
            for tensor in [weight.flatten(0, 1), bias] {
                parameters.extend(tensor.try_into_vec_as::<f64>().map_err(Error::device)?);
            }
        }
        Ok(parameters)
    }

    /// A network of the same steps, shape, device and float type.
    pub(crate) fn with_parameters(&self, parameters: &[f64]) -> Self {
        let layers = Self::from_parameters(&self.shape(), parameters, &self.device(), self.layers[0].weight.dtype());
        Self { steps: self.steps.clone(), ..layers }
    }

    fn through_steps(&self, rows: Tensor<2>) -> Tensor<2> {
        self.steps.iter().fold(rows, |rows, steps| steps.forward(rows))
    }

    fn split(&self) -> (&Layer, &[Layer]) {
        self.layers.split_last().expect("a network has an output layer")
    }
}
