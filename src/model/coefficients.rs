//! The weights of a model without hidden layers, in the table's own units.

use serde::Serialize;

use super::Model;
use crate::domain::Link;
use crate::terms::VariableKind;

/// A table with one row for each output unit (one for two classes), in the order of [`Model::terms`].
pub type ByTerm<T = f64> = Vec<Vec<Option<T>>>;

/// What the odds of a class are multiplied by for one more unit of a column, or for a level against the reference level.
///
/// With more than two classes, the odds are those against the [reference class](Model::reference_class).
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct OddsRatio {
    /// The ratio.
    pub ratio: f64,
    /// Its interval, if the model has standard errors.
    pub interval: Option<[f64; 2]>,
}

/// # Coefficients
impl Model {
    /// `(Intercept)`, and then the [`inputs`](Self::inputs).
    pub fn terms(&self) -> Vec<String> {
        ["(Intercept)".to_owned()].into_iter().chain(self.encoder.encoding.term_names()).collect()
    }

    /// The coefficients, with `None` for an aliased term. A model with hidden layers has none.
    pub fn coefficients(&self) -> Option<ByTerm> {
        let (parameters, outputs, terms) =
            (self.hidden().is_empty().then(|| self.uncentred())?, self.shape.outputs(), self.centres.len());
        let of_unit = |unit: usize| {
            let mut row: Vec<Option<f64>> =
                [terms].into_iter().chain(0..terms).map(|term| Some(parameters[term * outputs + unit] + 0.0)).collect();
            self.estimate.aliased.iter().for_each(|term| row[1 + term] = None);
            row
        };
        Some((0..outputs).map(of_unit).collect())
    }

    /// One neuron's coefficient of a term, such as `age` or `sex=male`. `None` if there is no such single number.
    pub fn coefficient(&self, term: &str) -> Option<f64> {
        let coefficients = self.coefficients().filter(|rows| rows.len() == 1)?;
        coefficients[0][self.terms().iter().position(|name| name == term)?]
    }

    /// The odds ratios, under the logit link and without hidden layers.
    ///
    /// There is none for an intercept, for a reference level or class, or for a column in an interaction or a power.
    pub fn odds_ratios(&self) -> Option<ByTerm<OddsRatio>> {
        let (coefficients, encoding) =
            (self.coefficients().filter(|_| self.link() == Link::Logit)?, &self.encoder.encoding);
        let (inference, entangled) = (self.inference(), encoding.entangled());
        let mut ratios = vec![vec![None; coefficients[0].len()]; coefficients.len()];
        let reference_unit = (coefficients.len() > 1).then_some(self.encoder.reference_class);
        let against_reference = |unit: usize, term: usize| {
            Some(
                coefficients[unit][1 + term]?
                    - reference_unit.map_or(Some(0.0), |other| coefficients[other][1 + term])?,
            )
        };
        for (feature, terms) in
            encoding.ranges().filter(|(feature, _)| feature.plain().is_some_and(|variable| !entangled[variable]))
        {
            let factor = feature.0[0];
            let reference = (matches!(encoding.variables[factor.variable].holds, VariableKind::Levels { .. })
                && !factor.skips_first)
                .then_some(terms.start);
            for (unit, term) in (0..coefficients.len())
                .filter(|&unit| Some(unit) != reference_unit)
                .flat_map(|unit| terms.clone().map(move |term| (unit, term)))
            {
                let log_ratio = against_reference(unit, term)
                    .zip(reference.map_or(Some(0.0), |reference| against_reference(unit, reference)));
                let interval = inference.as_ref().and_then(|inference| {
                    Some([inference.conf_low[unit][1 + term]?.exp(), inference.conf_high[unit][1 + term]?.exp()])
                });
                ratios[unit][1 + term] = log_ratio
                    .filter(|_| reference != Some(term))
                    .map(|(own, base)| OddsRatio { ratio: (own - base).exp(), interval });
            }
        }
        Some(ratios)
    }

    /// The inputs with a weight other than zero, which an L1 penalty selected. Hidden layers have no exact zeros.
    pub fn selected(&self) -> Vec<String> {
        let first = &self.shape.layers[0];
        let rows = self.estimate.parameters[first.weights()].chunks_exact(first.units).enumerate();
        self.encoder.encoding.names_of(
            &rows
                .filter(|(_, weights)| weights.iter().any(|&weight| weight != 0.0))
                .map(|(term, _)| term)
                .collect::<Vec<_>>(),
        )
    }
}
