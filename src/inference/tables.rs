//! Standard errors, tests and intervals, from what a model keeps of its uncertainty.

use super::covariance::inflation_factors;
use super::tails::{normal_quantile, two_sided_p};
use super::{ChiSquared, Inflation};
use crate::domain::Penalty;
use crate::message::{Error, Result, Setting, sentence};
use crate::model::{ByTerm, Likelihood, Method, Model, StandardErrors, Uncertainty};

/// The coefficients as they are reported, for each class but the reference in turn: the intercept, and then the terms.
pub(crate) struct Reported<'a> {
    /// Of every term.
    pub centres: &'a [f64],
    pub classes: usize,
    pub reference: usize,
}

impl Reported<'_> {
    pub fn len(&self) -> usize {
        (self.classes - 1) * (self.centres.len() + 1)
    }

    fn index(&self, unit: usize, coefficient: usize) -> Option<usize> {
        let class = if self.classes == 2 { 1 } else { unit };
        (class != self.reference)
            .then(|| (class - usize::from(class > self.reference)) * (self.centres.len() + 1) + coefficient)
    }

    /// One of them as a combination of those that a [`Covariance`](crate::model::Covariance) is over: centred, and against the first class.
    pub fn combination(&self, index: usize) -> Vec<(usize, f64)> {
        let size = self.centres.len() + 1;
        let class = index / size + usize::from(index / size >= self.reference);
        let mut within = vec![(index % size, 1.0)];
        if index.is_multiple_of(size) {
            within.extend(
                (1..).zip(self.centres).filter(|(_, centre)| **centre != 0.0).map(|(term, centre)| (term, -centre)),
            );
        }
        let classes = [(class, 1.0), (self.reference, -1.0)].into_iter().filter(|&(class, _)| class > 0);
        let of_class = |(class, sign): (usize, f64)| {
            within.iter().map(move |(index, multiple)| ((class - 1) * size + index, sign * multiple))
        };
        classes.flat_map(of_class).collect()
    }
}

/// What R's `summary` of a `glm` tells. An aliased term, and a softmax's reference class, have `None` in every table.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Inference {
    /// What the standard errors assume.
    pub errors: StandardErrors,
    /// The standard errors.
    pub std_errors: ByTerm,
    /// Each coefficient over its standard error.
    pub z: ByTerm,
    /// Two-sided, from the normal distribution.
    pub p_values: ByTerm,
    /// The level of the intervals.
    pub level: f64,
    /// Whether they are profile intervals, rather than Wald's.
    pub profile: bool,
    /// Their lower limits.
    pub conf_low: ByTerm,
    /// Their upper limits.
    pub conf_high: ByTerm,
    /// Twice the log-likelihood's distance from a perfect fit.
    pub deviance: f64,
    /// The same for intercepts alone, with any offset.
    pub null_deviance: f64,
    /// The observations less the coefficients.
    pub residual_df: f64,
    /// Akaike's criterion. `None` for Fisher's discriminant, which does not maximise this likelihood.
    pub aic: Option<f64>,
    /// Schwarz's criterion, where there is an AIC.
    pub bic: Option<f64>,
    /// One less the ratio of the log-likelihood to that of intercepts alone.
    pub mcfadden_r2: f64,
    /// Cox and Snell's R², scaled so that it can reach 1.
    pub nagelkerke_r2: f64,
    /// The likelihood-ratio test against intercepts alone, for a maximum-likelihood fit of independent, counted rows.
    pub model_test: Option<ChiSquared>,
}

/// # Inference
impl Model {
    /// Standard errors, tests and intervals. An L1 or L2 fit has none, nor has one with hidden layers.
    pub fn inference(&self) -> Option<Inference> {
        let uncertainty = self.estimate.uncertainty.as_ref()?;
        let coefficients = self.coefficients()?;
        let size = self.centres.len() + 1;
        let quantile = normal_quantile(uncertainty.level);
        let reported = self.reported();
        let estimate = |unit: usize, term: usize| {
            let index = reported.index(unit, term)?;
            Some((coefficients[unit][term]?, uncertainty.covariance.std_error(reported.combination(index)), index))
        };
        let estimates: ByTerm<_> =
            (0..coefficients.len()).map(|unit| (0..size).map(|term| estimate(unit, term)).collect()).collect();
        let table = |of: &dyn Fn(f64, f64, usize) -> f64| -> ByTerm {
            let cell =
                |cell: &Option<_>| cell.map(|(b, error, index)| of(b, error, index)).filter(|value| value.is_finite());
            estimates.iter().map(|row| row.iter().map(cell).collect()).collect()
        };
        let limit = |side: usize| match &uncertainty.profile {
            Some(limits) => table(&|_, _, index| limits[index][side].unwrap_or(f64::NAN)),
            None => table(&|b, error, _| b + [-quantile, quantile][side] * error),
        };

        let fitted = self.fit().log_likelihood;
        let Likelihood { null, saturated, count } = uncertainty.likelihood;
        let later_classes = self.classes().len() - 1;
        let free = (size - self.estimate.aliased.len()) * later_classes;
        let (deviance, null_deviance) = ((2.0 * (saturated - fitted)).max(0.0), 2.0 * (saturated - null));
        let tested = if self.has_likelihood_tests() { free - later_classes } else { 0 };
        let criterion = |price: f64| (self.fit().method != Method::Lda).then_some(price * free as f64 - 2.0 * fitted);
        Some(Inference {
            errors: uncertainty.errors.clone(),
            std_errors: table(&|_, error, _| error),
            z: table(&|b, error, _| b / error),
            p_values: table(&|b, error, _| two_sided_p(b / error)),
            level: uncertainty.level,
            profile: uncertainty.profile.is_some(),
            conf_low: limit(0),
            conf_high: limit(1),
            deviance,
            null_deviance,
            residual_df: count * later_classes as f64 - free as f64,
            aic: criterion(2.0),
            bic: criterion(count.ln()),
            mcfadden_r2: 1.0 - fitted / null,
            nagelkerke_r2: (2.0 * (null - fitted) / count).exp_m1() / (2.0 * null / count).exp_m1(),
            model_test: ChiSquared::new(2.0 * (fitted - null), tested),
        })
    }

    /// The covariance of the coefficients, in the order of [`terms`](Self::terms), for each class but the reference in turn.
    /// An aliased term has zeros.
    pub fn covariance(&self) -> Result<Vec<Vec<f64>>> {
        let covariance = &self.uncertainty("a covariance matrix")?.covariance;
        let reported = self.reported();
        let all: Vec<_> =
            (0..reported.len()).map(|index| covariance.combination(reported.combination(index))).collect();
        Ok(all.iter().map(|left| all.iter().map(|right| covariance.between(left, right)).collect()).collect())
    }

    /// Each feature's variance inflation factor, as R's `car::vif` gives it.
    pub fn variance_inflation(&self) -> Result<Vec<Inflation>> {
        let covariance = &self.uncertainty("variance inflation")?.covariance;
        let encoding = &self.encoder.encoding;
        let size = self.centres.len() + 1;
        let indices = |terms: std::ops::Range<usize>| {
            let estimated = terms.filter(|term| self.estimate.aliased.binary_search(term).is_err());
            estimated
                .flat_map(|term| (0..self.classes().len() - 1).map(move |class| class * size + 1 + term))
                .collect::<Vec<usize>>()
        };
        let (names, groups): (Vec<_>, Vec<_>) = encoding
            .ranges()
            .map(|(feature, terms)| (encoding.feature_name(feature), indices(terms)))
            .filter(|(_, indices)| !indices.is_empty())
            .unzip();
        let message = "the covariance matrix is singular, so it has no inflation factors";
        let factors = inflation_factors(covariance, &groups)
            .ok_or_else(|| Error::data(message, "leave out terms that are nearly combinations of others"))?;
        let inflation = |((name, vif), group): (_, Vec<usize>)| Inflation { name, vif, df: group.len() };
        Ok(names.into_iter().zip(factors).zip(groups).map(inflation).collect())
    }

    fn reported(&self) -> Reported<'_> {
        Reported { centres: &self.centres, classes: self.classes().len(), reference: self.encoder.reference_class }
    }

    pub(super) fn uncertainty(&self, purpose: &str) -> Result<&Uncertainty> {
        self.estimate.uncertainty.as_ref().ok_or_else(|| {
            let others = ", no hidden layers, no class weights and weights that count rows";
            let help = sentence!["fit with ", Setting::PenaltyNone, others];
            Error::settings(format!("this model has no standard errors, and so not {purpose}"), help)
        })
    }

    pub(super) fn has_likelihood_tests(&self) -> bool {
        let is_independent =
            |uncertainty: &Uncertainty| matches!(uncertainty.errors, StandardErrors::Model | StandardErrors::Robust);
        self.estimate.uncertainty.as_ref().is_some_and(is_independent)
            && self.fit().penalty == Penalty::None
            && !self.encoder.roles.sampling
    }
}
