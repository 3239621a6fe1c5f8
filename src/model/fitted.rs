//! A fitted model: plain numbers, and all that is needed to use them on new rows.

use super::{Fit, Uncertainty};
use crate::domain::{Activation, Link, Shape, Step, StepUnits};
use crate::kernel::add_scaled;
use crate::message::limits;
use crate::read::Reader;
use crate::terms::{Encoder, Encoding, VariableKind};

/// What one way of fitting finds, before it is joined with its encoder.
#[derive(Clone, Debug, Default)]
pub(crate) struct Estimate {
    /// Each layer's `[inputs, units]` weights and then its biases. The first layer takes centred terms, in the table's units.
    ///
    /// Where several members' logits are averaged, their parameters follow each other.
    pub parameters: Vec<f64>,
    pub hidden: Vec<(usize, Activation)>,
    /// For every dense term or for none. They take centred terms too, and the first layer then takes their outputs.
    pub steps: StepUnits,
    /// The terms that have no coefficient, in ascending order. Their weights are 0.
    pub aliased: Vec<usize>,
    pub uncertainty: Option<Uncertainty>,
    pub fit: Fit,
}

impl Estimate {
    fn suits(&self, shape: &Shape, encoding: &Encoding) -> bool {
        let (fit, terms) = (&self.fit, encoding.width());
        let coefficients = (terms + 1) * (shape.outputs().max(2) - 1);
        let members = self.parameters.len() / shape.parameters();
        let is_plain = members == 1 && self.steps.is_empty();
        let is_stepped = members > 0 && self.steps.wide.iter().map(|step| step.input).eq(encoding.dense_terms());
        self.parameters.len() == members * shape.parameters()
            && (is_plain || (is_stepped && shape.layers.len() > 1 && self.aliased.is_empty()))
            && self.steps.suit(terms)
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
    link: Link,
    /// Of one member.
    pub(crate) shape: Shape,
    /// Of every term.
    pub(crate) centres: Vec<f64>,
}

impl Model {
    /// `None` unless the parts agree with each other and are finite, so that nothing later needs to check.
    pub(crate) fn new(encoder: Encoder, link: Link, estimate: Estimate) -> Option<Self> {
        let (encoding, classes) = (&encoder.encoding, encoder.classes.len());
        let hidden = &estimate.hidden;
        let widths: Vec<usize> = hidden.iter().map(|&(units, _)| units).collect();
        if !encoder.is_consistent() || limits::check_layers(&widths).is_err() {
            return None;
        }
        let shape = Shape::classifier(encoding.width() + estimate.steps.narrow.len(), hidden, classes, link);
        let is_one_neuron = hidden.is_empty() && classes == 2;
        let is_valid =
            estimate.suits(&shape, encoding) && (is_one_neuron || (link == Link::Logit && encoding.offset.is_none()));
        let centres = encoding.term_centres();
        is_valid.then_some(Self { centres, encoder, estimate, link, shape })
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

    /// The width and activation of each hidden layer, in one member.
    pub fn hidden(&self) -> &[(usize, Activation)] {
        &self.estimate.hidden
    }

    /// The number of networks whose logits it averages. It is 1 unless it came from
    /// [`Classifier::hidden_auto`](crate::Classifier::hidden_auto).
    pub fn members(&self) -> usize {
        self.estimate.parameters.len() / self.shape.parameters()
    }

    /// The number of logistic units in its [`Steps`](crate::Steps), if it has any.
    pub fn steps(&self) -> usize {
        self.estimate.steps.iter().count()
    }

    /// For one neuron, the curve from its score to a probability.
    #[inline]
    pub fn link(&self) -> Link {
        self.link
    }

    /// The number of weights and biases, less those that add no freedom: an aliased term's, and without hidden layers
    /// one level's of each category, for which the intercept can stand in. So a penalty does not change the count.
    pub fn parameters(&self) -> usize {
        let encoding = &self.encoder.encoding;
        let is_category = |variable: &usize| matches!(encoding.variables[*variable].holds, VariableKind::Levels { .. });
        let categories = encoding.features.iter().filter_map(|feature| feature.plain()).filter(is_category).count();
        let spare_levels = if encoding.reference_levels || !self.hidden().is_empty() { 0 } else { categories };
        let redundant = (self.estimate.aliased.len() + spare_levels) * self.shape.outputs();
        self.estimate.parameters.len().saturating_sub(redundant)
    }

    /// How it was fitted, and how that went.
    pub fn fit(&self) -> &Fit {
        &self.estimate.fit
    }

    /// A reader for new rows, whose batches are of a size that suits the model.
    ///
    /// Of a Parquet file it reads only what predicting and evaluating use, and the [verbatim](Reader::verbatim) columns.
    pub fn reader(&self) -> Reader {
        let mut used: Vec<String> = self.columns().map(str::to_owned).collect();
        used.extend(self.encoder.roles.clone().names().map(std::mem::take));
        let mut reader = Reader::new().only(move |_| Some(used.clone()));
        reader.only_column = self.columns().next().filter(|_| self.columns().count() == 1).map(str::to_owned);
        reader.classes = self.classes().len();
        reader
    }

    /// Every row of weights into a first layer, with the term that it comes from and any step between.
    pub(crate) fn first_weights(&self) -> impl Iterator<Item = (usize, Option<&Step>, &[f64])> {
        let (first, steps) = (&self.shape.layers[0], &self.estimate.steps);
        let source = move |row: usize| match row.checked_sub(self.centres.len()) {
            Some(narrow) => (steps.narrow[narrow].input, Some(&steps.narrow[narrow])),
            None => (row, steps.position(row).map(|wide| &steps.wide[wide])),
        };
        let members = self.estimate.parameters.chunks_exact(self.shape.parameters());
        let rows = members.flat_map(|own| own[first.weights()].chunks_exact(first.units).enumerate());
        rows.map(move |(row, weights)| (source(row).0, source(row).1, weights))
    }

    /// The parameters for inputs that have not been centred, of a model without steps.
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
