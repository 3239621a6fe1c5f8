//! Mean probabilities over changed rows, with the gradients that the delta method needs.

use super::Analysis;
use crate::domain::RowSelection;
use crate::kernel::{self, Design, Total, add_scaled, softmax_rows};
use crate::message::Result;
use crate::model::Model;
use crate::terms::{Reading, Values, VariableKind};

/// One class's weighted mean probability, or a change in that.
#[derive(Clone)]
pub(super) struct MeanProbability {
    pub value: f64,
    /// In the coefficients, as the model's covariance orders them. Empty for a model that is not linear in its terms.
    pub gradient: Vec<f64>,
}

impl MeanProbability {
    pub fn less(mut self, other: &Self) -> Self {
        self.add_scaled(-1.0, other);
        self
    }

    pub fn add_scaled(&mut self, factor: f64, other: &Self) {
        self.value += factor * other.value;
        add_scaled(&mut self.gradient, factor, &other.gradient);
    }
}

/// The same change to some terms on every row. It needs no new rows, since other parameters do as much.
pub(super) struct Scenario {
    /// Centred terms, each with the value that takes the place of every row's own.
    pub values: Vec<(usize, f64)>,
    /// What is added to the logits besides, if anything.
    pub lift: Vec<f64>,
}

impl Scenario {
    pub const UNCHANGED: Self = Self { values: Vec::new(), lift: Vec::new() };

    fn parameters(&self, model: &Model) -> Vec<f64> {
        let (mut parameters, outputs) = (model.estimate.parameters.clone(), model.shape.outputs());
        let (weights, intercepts) = parameters.split_at_mut(model.centres.len() * outputs);
        add_scaled(intercepts, 1.0, &self.lift);
        for &(term, value) in &self.values {
            let weights = &mut weights[term * outputs..][..outputs];
            add_scaled(intercepts, value, weights);
            weights.fill(0.0);
        }
        parameters
    }

    /// From a total under [`Self::parameters`], whose gradient is in the design's inputs.
    fn mean(&self, model: &Model, design: &Design, total: Total) -> MeanProbability {
        let (outputs, size) = (model.shape.outputs(), model.centres.len() + 1);
        let mut gradient = vec![0.0; (model.classes().len() - 1) * size];
        for (gradient, unit) in gradient.chunks_exact_mut(size).zip(usize::from(outputs > 1)..) {
            let indices = design.terms.iter().map(|term| 1 + term).chain([0]);
            indices.zip(total.gradient[unit..].iter().step_by(outputs)).for_each(|(index, &own)| gradient[index] = own);
            self.values.iter().for_each(|&(term, value)| gradient[1 + term] = value * gradient[0]);
        }
        MeanProbability { value: total.value, gradient }
    }
}

impl Model {
    /// Whether its scores are linear in its terms.
    pub(super) fn is_linear(&self) -> bool {
        let estimate = &self.estimate;
        estimate.hidden.is_empty() && estimate.steps.is_empty() && estimate.parameters.len() == self.shape.parameters()
    }

    /// Each class's probability, summed over all the rows of `values` with these weights.
    pub(super) fn mean_probabilities(&self, values: &[Values], weights: &[f64]) -> Result<Vec<MeanProbability>> {
        let (encoding, rows, classes) =
            (&self.encoder.encoding, RowSelection::All(weights.len()), self.classes().len());
        if self.is_linear() {
            let offsets = encoding.offsets(values, &rows);
            return Ok(self.class_means(&encoding.design(values, &rows)?, weights, offsets.as_deref()));
        }
        let (mut probabilities, mut means) = (self.class_logits(values, &rows)?, vec![0.0; classes]);
        softmax_rows(&mut probabilities, classes);
        for (row, weight) in probabilities.chunks_exact(classes).zip(weights) {
            means.iter_mut().zip(row).for_each(|(mean, probability)| *mean += weight * probability);
        }
        Ok(means.into_iter().map(|value| MeanProbability { value, gradient: Vec::new() }).collect())
    }

    fn class_means(&self, design: &Design, weights: &[f64], offsets: Option<&Vec<f64>>) -> Vec<MeanProbability> {
        let unchanged = Scenario::UNCHANGED;
        let cases: Vec<_> = (0..self.classes().len()).map(|class| (&unchanged, class)).collect();
        self.means_under(&cases, design, weights, offsets)
    }

    fn means_under(
        &self,
        cases: &[(&Scenario, usize)],
        design: &Design,
        weights: &[f64],
        offsets: Option<&Vec<f64>>,
    ) -> Vec<MeanProbability> {
        let outputs = self.shape.outputs();
        let together = |cases: &[(&Scenario, usize)]| {
            let of_case = |&(scenario, class): &(&Scenario, usize)| {
                (design.parameters(&scenario.parameters(self), outputs, self.centres.len() * outputs), class)
            };
            let (models, classes): (Vec<Vec<f64>>, Vec<usize>) = cases.iter().map(of_case).unzip();
            let models: Vec<&[f64]> = models.iter().map(Vec::as_slice).collect();
            let offsets = offsets.map(Vec::as_slice);
            let totals = kernel::probabilities(design, &self.shape, (&models, &classes), weights, offsets);
            cases
                .iter()
                .zip(totals)
                .map(|((scenario, _), total)| scenario.mean(self, design, total))
                .collect::<Vec<_>>()
        };
        cases.chunks(self.shape.models_in_a_pass()).flat_map(together).collect()
    }

    /// For each class, the Wald interval of its mean probability, taken in the log-odds so that it stays within 0 and 1.
    #[cfg(feature = "report")]
    pub(crate) fn mean_intervals(&self, values: &[Values], relative_weights: &[f64]) -> Result<Vec<[f64; 2]>> {
        use crate::domain::Link;

        let uncertainty = self.uncertainty("intervals for probabilities")?;
        let interval = |MeanProbability { value: p, gradient }| {
            let error = uncertainty.covariance.std_error(gradient.into_iter().enumerate());
            if !(p > 0.0 && p < 1.0) {
                return [p; 2];
            }
            let margin = super::normal_quantile(uncertainty.level) * error / (p * (1.0 - p));
            [-margin, margin].map(|shift| Link::Logit.at(Link::Logit.score(p) + shift).p())
        };
        Ok(self.mean_probabilities(values, relative_weights)?.into_iter().map(interval).collect())
    }
}

impl Analysis<'_> {
    /// A variable with the same reading on every used row.
    pub(super) fn constant(&self, variable: usize, reading: Reading) -> Values {
        let rows = self.data.rows.len();
        match (reading, &self.model.encoder.encoding.variables[variable].holds) {
            (Reading::Level(level), VariableKind::Levels { levels, .. }) => {
                Values::constant_label(&levels.names()[level], rows)
            }
            _ => Values::constant(reading.number().unwrap_or_default(), rows),
        }
    }

    /// Each class's probability, summed with these weights over the used rows, once some variables have other values.
    pub(super) fn means_with(&self, changes: Vec<(usize, Values)>, weights: &[f64]) -> Result<Vec<MeanProbability>> {
        let (mut values, mut is_changed) = (self.values().to_vec(), vec![false; self.values().len()]);
        for (variable, changed) in changes {
            (values[variable], is_changed[variable]) = (changed, true);
        }
        if !self.model.is_linear() {
            return self.model.mean_probabilities(&values, weights);
        }
        let design = self.model.encoder.encoding.changed_design(self.design()?, &values, &is_changed);
        Ok(self.model.class_means(&design, weights, self.data.targets.offsets.as_deref()))
    }

    /// For a linear model, the mean probability of each case's class under its scenario.
    pub(super) fn means_under(&self, cases: &[(&Scenario, usize)]) -> Result<Vec<MeanProbability>> {
        let targets = &self.data.targets;
        Ok(self.model.means_under(cases, self.design()?, &targets.relative_weights(), targets.offsets.as_deref()))
    }
}
