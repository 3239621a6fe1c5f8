//! Odds ratios.

use serde::Serialize;

use super::{ContrastEstimate, Inference};
use crate::domain::Link;
use crate::model::{ByTerm, Model};
use crate::terms::VariableKind;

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

/// The tables by term that a model has, each worked out once.
pub(crate) struct TermTables {
    pub coefficients: Option<ByTerm>,
    pub inference: Option<Inference>,
    pub odds_ratios: Option<ByTerm<OddsRatio>>,
    /// The odds ratios of the columns that have none by term.
    pub contrasts: Vec<ContrastEstimate>,
}

impl Model {
    /// The odds ratios, under the logit link and without hidden layers.
    ///
    /// There is none for an intercept, for a reference level or class, or for a column in a curve, a power or a
    /// product, which has [`default_contrasts`](Self::default_contrasts) instead.
    pub fn odds_ratios(&self) -> Option<ByTerm<OddsRatio>> {
        self.term_tables().odds_ratios
    }

    pub(crate) fn term_tables(&self) -> TermTables {
        let coefficients = self.coefficients();
        let inference = self.inference();
        let odds_ratios = match (&coefficients, self.link()) {
            (Some(coefficients), Link::Logit) => Some(self.exponentiate(coefficients, inference.as_ref())),
            _ => None,
        };
        let contrasts = if odds_ratios.is_some() { self.default_odds_ratios() } else { Vec::new() };
        TermTables { coefficients, inference, odds_ratios, contrasts }
    }

    fn exponentiate(&self, coefficients: &ByTerm, inference: Option<&Inference>) -> ByTerm<OddsRatio> {
        let encoding = &self.encoder.encoding;
        let reference_unit = (coefficients.len() > 1).then_some(self.encoder.reference_class);
        let log_odds = |unit: usize, term: usize| {
            let of_reference = reference_unit.map_or(Some(0.0), |reference| coefficients[reference][1 + term]);
            Some(coefficients[unit][1 + term]? - of_reference?)
        };
        let odds_ratio = |unit: usize, term: usize, reference_term: Option<usize>| {
            let of_reference = reference_term.map_or(Some(0.0), |reference| log_odds(unit, reference));
            let interval = inference.and_then(|inference| {
                Some([inference.conf_low[unit][1 + term]?.exp(), inference.conf_high[unit][1 + term]?.exp()])
            });
            Some(OddsRatio { ratio: (log_odds(unit, term)? - of_reference?).exp(), interval })
        };

        let entangled = encoding.entangled();
        let mut ratios = vec![vec![None; coefficients[0].len()]; coefficients.len()];
        for (feature, terms) in encoding.ranges() {
            let Some(variable) = feature.plain().filter(|&variable| !entangled[variable]) else { continue };
            // Under a penalty, a category's first level has a term too.
            let is_category = matches!(encoding.variables[variable].holds, VariableKind::Levels { .. });
            let reference_term = (is_category && !feature.0[0].skips_first).then_some(terms.start);
            for unit in (0..coefficients.len()).filter(|&unit| Some(unit) != reference_unit) {
                for term in terms.clone().filter(|&term| Some(term) != reference_term) {
                    ratios[unit][1 + term] = odds_ratio(unit, term, reference_term);
                }
            }
        }
        ratios
    }
}
