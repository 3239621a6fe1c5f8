//! A fitted model: plain numbers, and all that is needed to use them on new rows.

use super::{Fit, Uncertainty};
use crate::domain::{Activation, Link, Shape};
use crate::kernel::add_scaled;
use crate::message::limits;
use crate::read::Reader;
use crate::terms::Encoder;
use crate::terms::VariableKind;

/// What one way of fitting finds, before it is joined with its encoder.
#[derive(Clone, Debug, Default)]
pub(crate) struct Estimate {
    /// Each layer's `[inputs, units]` weights and then its biases. The first layer takes centred terms, in the table's units.
    pub parameters: Vec<f64>,
    /// The terms that have no coefficient, in ascending order. Their weights are 0.
    pub aliased: Vec<usize>,
    pub uncertainty: Option<Uncertainty>,
    pub fit: Fit,
}

impl Estimate {
    fn suits(&self, shape: &Shape) -> bool {
        let (fit, terms) = (&self.fit, shape.layers[0].inputs);
        let coefficients = (terms + 1) * (shape.outputs().max(2) - 1);
        self.parameters.len() == shape.parameters()
            && self.parameters.iter().chain([&fit.objective, &fit.log_likelihood]).all(|number| number.is_finite())
            && self.aliased.is_sorted_by(|a, b| a < b)
            && self.aliased.last().is_none_or(|&term| term < terms)
            && fit
                .tuning
                .iter()
                .all(|tuning| tuning.log_loss.len() == tuning.c.len() && tuning.std_error.len() == tuning.c.len())
            && self.uncertainty.iter().all(|uncertainty| shape.layers.len() == 1 && uncertainty.has_size(coefficients))
    }
}

/// A fitted classifier, with its encoding of columns, its classes and its threshold.
///
/// It holds plain numbers and is `Send + Sync`. It comes from a [`Classifier`](crate::Classifier) or from a file.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) encoder: Encoder,
    pub(crate) estimate: Estimate,
    hidden: Vec<(usize, Activation)>,
    link: Link,
    threshold: f64,
    pub(crate) shape: Shape,
    /// Of every term.
    pub(crate) centres: Vec<f64>,
}

impl Model {
    /// `None` unless the parts agree with each other and are finite, so that nothing later needs to check.
    pub(crate) fn new(
        encoder: Encoder,
        hidden: Vec<(usize, Activation)>,
        link: Link,
        threshold: f64,
        estimate: Estimate,
    ) -> Option<Self> {
        let (encoding, classes) = (&encoder.encoding, encoder.classes.len());
        let widths: Vec<usize> = hidden.iter().map(|&(units, _)| units).collect();
        if !encoder.is_consistent() || limits::check_layers(&widths).is_err() {
            return None;
        }
        let shape = Shape::classifier(encoding.width(), &hidden, classes, link);
        let is_one_neuron = hidden.is_empty() && classes == 2;
        let is_valid = estimate.suits(&shape)
            && threshold > 0.0
            && threshold < 1.0
            && (is_one_neuron || (link == Link::Logit && encoding.offset.is_none()));
        let centres = encoding.term_centres();
        is_valid.then_some(Self { centres, encoder, estimate, hidden, link, threshold, shape })
    }

    /// The name of the column that it predicts.
    pub fn target(&self) -> &str {
        &self.encoder.roles.target
    }

    /// The classes in order. Of two, the second is the positive one.
    #[inline]
    pub fn classes(&self) -> &[String] {
        self.encoder.classes.names()
    }

    /// The class that the odds of the others are measured against: the first, unless the fit named another.
    pub fn reference_class(&self) -> &str {
        &self.classes()[self.encoder.reference_class]
    }

    /// The columns that it needs in order to predict.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.encoder
            .encoding
            .variables
            .iter()
            .filter(|variable| !matches!(variable.holds, VariableKind::Sparse { .. }))
            .map(|variable| variable.name.as_str())
    }

    /// The names of the inputs that the columns become, such as `age`, `sex=male` and `age:sex=male`.
    pub fn inputs(&self) -> Vec<String> {
        self.encoder.encoding.term_names().collect()
    }

    /// The width and activation of each hidden layer.
    pub fn hidden(&self) -> &[(usize, Activation)] {
        &self.hidden
    }

    /// For one neuron, the curve from its score to a probability.
    #[inline]
    pub fn link(&self) -> Link {
        self.link
    }

    /// For two classes, the probability above which the positive one is predicted.
    #[inline]
    pub fn threshold(&self) -> f64 {
        self.threshold
    }

    /// The number of weights and biases.
    pub fn parameters(&self) -> usize {
        self.shape.parameters() - self.estimate.aliased.len() * self.shape.outputs()
    }

    /// How it was fitted, and how that went.
    pub fn fit(&self) -> &Fit {
        &self.estimate.fit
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
        let (first, mut parameters) = (&self.shape.layers[0], self.estimate.parameters.clone());
        for (weights, &centre) in self.estimate.parameters[first.weights()]
            .chunks_exact(first.units)
            .zip(&self.centres)
            .filter(|(_, centre)| **centre != 0.0)
        {
            add_scaled(&mut parameters[first.biases()], -centre, weights);
        }
        parameters
    }
}
