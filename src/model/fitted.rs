//! A fitted model: plain numbers, and all that is needed to use them on new rows.

use burn::tensor::{DType, Device};
use serde::{Deserialize, Serialize};

use super::Fit;
use super::inference::Uncertainty;
use crate::data::{Dataset, Encoding, Holds, Levels, Reader, Roles};
use crate::kernel::{Activation, Link, Shape, add_scaled};
use crate::message::{Result, require};
use crate::nn::Network;

/// What a model file holds. `docs/model-file.md` describes it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Parts {
    pub roles: Roles,
    pub classes: Levels,
    /// The class that the odds of the others are measured against.
    #[serde(default)]
    pub reference_class: usize,
    pub threshold: f64,
    pub encoding: Encoding,
    pub hidden: Vec<(usize, Activation)>,
    pub link: Link,
    /// Each layer's `[inputs, units]` weights and then its biases. The first layer takes centred terms.
    pub parameters: Vec<f64>,
    /// The terms that have no coefficient, in ascending order. Their weights are 0.
    pub aliased: Vec<usize>,
    pub uncertainty: Option<Uncertainty>,
    pub fit: Fit,
}

impl Parts {
    pub fn of(dataset: &Dataset, encoding: Encoding) -> Self {
        Self {
            roles: dataset.settings.roles.clone(),
            classes: dataset.classes.clone(),
            reference_class: dataset.reference_class,
            encoding,
            ..Self::default()
        }
    }
}

/// A fitted classifier, with its encoding of columns, its classes and its threshold.
///
/// It holds plain numbers and is `Send + Sync`. It comes from a [`Classifier`](crate::Classifier) or from a file.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) parts: Parts,
    pub(crate) shape: Shape,
    /// Of every term.
    pub(crate) centres: Vec<f64>,
}

impl Model {
    /// `None` unless the parts agree with each other and are finite, so that nothing later needs to check.
    pub(super) fn new(parts: Parts) -> Option<Self> {
        let (classes, is_linear) = (parts.classes.len(), parts.hidden.is_empty());
        let layers_fit =
            parts.hidden.len() <= 100 && parts.hidden.iter().all(|&(units, _)| (1..=100_000).contains(&units));
        if !(parts.encoding.is_consistent() && layers_fit && (2..=crate::limits::CLASSES.most).contains(&classes)) {
            return None;
        }
        let terms = parts.encoding.width();
        let shape = Shape::classifier(terms, &parts.hidden, classes, parts.link);
        let is_one_neuron = is_linear && classes == 2;
        let is_valid =
            shape.parameters() == parts.parameters.len()
                && parts.classes.are_distinct()
                && parts
                    .parameters
                    .iter()
                    .chain([&parts.fit.objective, &parts.fit.log_likelihood])
                    .all(|number| number.is_finite())
                && parts.reference_class < if classes == 2 { 1 } else { classes }
                && parts.threshold > 0.0
                && parts.threshold < 1.0
                && (is_one_neuron || (parts.link == Link::Logit && parts.encoding.offset.is_none()))
                && (classes == 2 || parts.roles.trials.is_none())
                && parts.aliased.is_sorted_by(|a, b| a < b)
                && parts.aliased.last().is_none_or(|&term| term < terms)
                && parts.fit.tuning.iter().all(|tuning| {
                    [&tuning.log_loss, &tuning.std_error].iter().all(|curve| curve.len() == tuning.c.len())
                })
                && parts
                    .uncertainty
                    .iter()
                    .all(|uncertainty| is_linear && uncertainty.has_size((terms + 1) * (classes - 1)));
        is_valid.then(|| Self { centres: parts.encoding.term_centres(), shape, parts })
    }

    /// The name of the column that it predicts.
    pub fn target(&self) -> &str {
        &self.parts.roles.target
    }

    /// The classes in order. Of two, the second is the positive one.
    #[inline]
    pub fn classes(&self) -> &[String] {
        self.parts.classes.names()
    }

    /// The class that the odds of the others are measured against: the first, unless the fit named another.
    pub fn reference_class(&self) -> &str {
        &self.classes()[self.parts.reference_class]
    }

    /// The columns that it needs in order to predict.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.parts
            .encoding
            .variables
            .iter()
            .filter(|variable| !matches!(variable.holds, Holds::Sparse { .. }))
            .map(|variable| variable.name.as_str())
    }

    /// The names of the inputs that the columns become, such as `age`, `sex=male` and `age:sex=male`.
    pub fn inputs(&self) -> Vec<String> {
        self.parts.encoding.term_names().collect()
    }

    /// The width and activation of each hidden layer.
    pub fn hidden(&self) -> &[(usize, Activation)] {
        &self.parts.hidden
    }

    /// For one neuron, the curve from its score to a probability.
    #[inline]
    pub fn link(&self) -> Link {
        self.parts.link
    }

    /// For two classes, the probability above which the positive one is predicted.
    #[inline]
    pub fn threshold(&self) -> f64 {
        self.parts.threshold
    }

    /// The number of weights and biases.
    pub fn parameters(&self) -> usize {
        self.shape.parameters() - self.parts.aliased.len() * self.shape.outputs()
    }

    /// How it was fitted, and how that went.
    pub fn fit(&self) -> &Fit {
        &self.parts.fit
    }

    /// A reader for new rows, whose batches are of a size that suits the model.
    pub fn reader(&self) -> Reader {
        let mut reader = Reader::new();
        reader.only_column = self.columns().next().filter(|_| self.columns().count() == 1).map(str::to_owned);
        reader.classes = self.classes().len();
        reader
    }

    /// The parameters for inputs that have not been centred.
    pub(crate) fn uncentred(&self) -> Vec<f64> {
        let (first, mut parameters) = (&self.shape.layers[0], self.parts.parameters.clone());
        for (weights, &centre) in self.parts.parameters[first.weights()]
            .chunks_exact(first.units)
            .zip(&self.centres)
            .filter(|(_, centre)| **centre != 0.0)
        {
            add_scaled(&mut parameters[first.biases()], -centre, weights);
        }
        parameters
    }

    /// The same weights as a Burn module. It takes the [`inputs`](Self::inputs) in the table's own units, with 0 or 1 for
    /// an indicator. Use `f64` if a column lies far from 0 for its spread, as timestamps do.
    ///
    /// # Errors
    ///
    /// If the model has an offset, or a link other than the logit, which a [`Network`] cannot express.
    pub fn network(&self, device: &Device, dtype: DType) -> Result<Network> {
        require(
            self.link() == Link::Logit && self.parts.encoding.offset.is_none(),
            "a Network has no offset, and no link but the logit",
            "predict with the Model itself",
        )?;
        require(
            dtype.is_float() && device.supports_dtype(dtype),
            format!("the device has no {dtype:?} weights"),
            "ask for DType::F32",
        )?;
        Ok(Network::from_parameters(&self.shape, &self.uncentred(), device, dtype))
    }
}
