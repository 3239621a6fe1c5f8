//! A model as an encoder and a Burn module, and back.

use burn::tensor::{DType, Device};

use super::{Estimate, Fit, Model};
use crate::domain::{Link, Output, Penalty, Shape, Step, StepUnits};
use crate::message::{Error, Result, require};
use crate::nn::{Network, Steps, StepsConfig};
use crate::terms::Encoder;

/// # As a Burn module
impl Model {
    /// The model of a network that takes this encoder's inputs. It predicts, saves and reports like any other, but its
    /// [`fit`](Self::fit) records nothing.
    ///
    /// # Errors
    ///
    /// Unless the network has the encoder's inputs and classes, and finite weights.
    pub fn from_parts(encoder: Encoder, network: Network) -> Result<Self> {
        let (shape, classes) = (network.shape(), encoder.classes.len());
        let output = if classes == 2 { (Output::Binary(Link::Logit), 1) } else { (Output::Softmax, classes) };
        require(
            network.inputs() == encoder.width() && (shape.output, shape.outputs()) == output,
            format!(
                "the encoder has {} inputs and {classes} exclusive classes, and the network {} inputs and {} output units",
                encoder.width(),
                network.inputs(),
                shape.outputs()
            ),
            "start from Encoder::network",
        )?;
        let steps = network.steps().map(Steps::units).transpose()?.unwrap_or_default();
        require(
            steps.is_empty()
                || (shape.layers.len() > 1
                    && steps.wide.iter().map(|step| step.input).eq(encoder.encoding.dense_terms())),
            "a model's steps are on its numeric inputs, all of them and no others, and lead to a hidden layer",
            "take them from Encoder::steps",
        )?;
        let scales = encoder.term_scales();
        let (steps, mut parameters) = rescaled(&shape, &steps, network.parameters()?, |term| scales[term].recip());
        if let ([_], Output::Softmax) = (&shape.layers[..], shape.output) {
            encoder.zero_reference_class(&mut parameters);
        }
        let fit = Fit { penalty: Penalty::None, standardized: true, ..Fit::default() };
        let estimate = Estimate { parameters, hidden: shape.hidden(), steps, fit, ..Estimate::default() };
        Self::new(encoder, Link::Logit, estimate).ok_or_else(|| {
            Error::data(
                "the network's weights are not finite, or do not suit the encoder",
                "train it with a lower learning rate, and without an offset",
            )
        })
    }

    /// The encoder, and a network that takes its standardised inputs: the form to go on training in.
    ///
    /// # Errors
    ///
    /// As [`network`](Self::network).
    pub fn into_parts(self, device: &Device) -> Result<(Encoder, Network)> {
        let (scales, Estimate { steps, parameters, .. }) = (self.encoder.term_scales(), &self.estimate);
        let (steps, parameters) = rescaled(&self.shape, steps, parameters.clone(), |term| scales[term]);
        let network = self.module(steps, &parameters, device, device.settings().float_dtype.into())?;
        Ok((self.encoder, network))
    }

    /// The same weights as a Burn module, for predicting. It takes the [`inputs`](Self::inputs) in the table's own units,
    /// with 0 or 1 for an indicator. Use `f64` if a column lies far from 0 for its spread, as timestamps do.
    ///
    /// Several [`members`](Self::members) become one network, with their hidden units side by side.
    ///
    /// # Errors
    ///
    /// If the model has an offset, or a link other than the logit, which a [`Network`] cannot express.
    pub fn network(&self, device: &Device, dtype: DType) -> Result<Network> {
        let Estimate { steps, parameters, .. } = &self.estimate;
        let uncentred = steps.map(|step| Step { middle: step.middle + self.centres[step.input], ..step });
        self.module(uncentred, &if steps.is_empty() { self.uncentred() } else { parameters.clone() }, device, dtype)
    }

    fn module(&self, steps: StepUnits, members: &[f64], device: &Device, dtype: DType) -> Result<Network> {
        require(
            self.link() == Link::Logit && self.encoder.encoding.offset.is_none(),
            "a Network has no offset, and no link but the logit",
            "predict with the Model itself",
        )?;
        require(
            dtype.is_float() && device.supports_dtype(dtype),
            format!("the device has no {dtype:?} weights"),
            "ask for DType::F32",
        )?;
        let (shape, parameters) = self.shape.merge(members);
        let network = Network::from_parameters(&shape, &parameters, device, dtype);
        if steps.is_empty() {
            return Ok(network);
        }
        network.with_steps(StepsConfig::of_units(self.centres.len(), steps).with_dtype(Some(dtype)).init(device))
    }
}

/// The same logits from terms that are multiplied by `factor(term)`. Whatever meets them first makes up for it.
fn rescaled(
    shape: &Shape,
    steps: &StepUnits,
    mut parameters: Vec<f64>,
    factor: impl Fn(usize) -> f64,
) -> (StepUnits, Vec<f64>) {
    if steps.is_empty() {
        let first = &shape.layers[0];
        for (term, weights) in parameters[first.weights()].chunks_exact_mut(first.units).enumerate() {
            weights.iter_mut().for_each(|weight| *weight /= factor(term));
        }
    }
    (steps.scaled(factor), parameters)
}
