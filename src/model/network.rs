//! A model as an encoder and a Burn module, and back.

use burn::tensor::{DType, Device};

use super::{Estimate, Fit, Model};
use crate::domain::{Link, Output, Penalty};
use crate::message::{Error, Result, require};
use crate::nn::Network;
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
            shape.inputs() == encoder.width() && (shape.output, shape.outputs()) == output,
            format!(
                "the encoder has {} inputs and {classes} exclusive classes, and the network {} inputs and {} output units",
                encoder.width(),
                shape.inputs(),
                shape.outputs()
            ),
            "start from Encoder::network",
        )?;
        let mut parameters = network.parameters()?;
        for (weights, scale) in parameters.chunks_exact_mut(shape.layers[0].units).zip(encoder.term_scales()) {
            weights.iter_mut().for_each(|weight| *weight *= scale);
        }
        if let ([_], Output::Softmax) = (&shape.layers[..], shape.output) {
            // Coefficients without a penalty are reported against the reference class.
            for weights in parameters.chunks_exact_mut(classes) {
                let reference = weights[encoder.reference_class];
                weights.iter_mut().for_each(|weight| *weight -= reference);
            }
        }
        let fit = Fit { penalty: Penalty::None, standardized: true, ..Fit::default() };
        Self::new(encoder, shape.hidden(), Link::Logit, 0.5, Estimate { parameters, fit, ..Estimate::default() })
            .ok_or_else(|| {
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
        let mut parameters = self.estimate.parameters.clone();
        for (weights, scale) in parameters.chunks_exact_mut(self.shape.layers[0].units).zip(self.encoder.term_scales())
        {
            weights.iter_mut().for_each(|weight| *weight /= scale);
        }
        let network = self.module(&parameters, device, device.settings().float_dtype.into())?;
        Ok((self.encoder, network))
    }

    /// The same weights as a Burn module, for predicting. It takes the [`inputs`](Self::inputs) in the table's own units,
    /// with 0 or 1 for an indicator. Use `f64` if a column lies far from 0 for its spread, as timestamps do.
    ///
    /// # Errors
    ///
    /// If the model has an offset, or a link other than the logit, which a [`Network`] cannot express.
    pub fn network(&self, device: &Device, dtype: DType) -> Result<Network> {
        self.module(&self.uncentred(), device, dtype)
    }

    fn module(&self, parameters: &[f64], device: &Device, dtype: DType) -> Result<Network> {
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
        Ok(Network::from_parameters(&self.shape, parameters, device, dtype))
    }
}
