//! What a fit without hidden layers keeps of its uncertainty: its covariance, and any profile limits.

use faer::Mat;
use rayon::prelude::*;

use super::exact::Solved;
use super::prepared::Prepared;
use super::settings::InferenceSettings;
use super::{Estimator, Interval, Plan};
use crate::domain::{Groups, Link};
use crate::inference::{
    Profile, Reported, Scores, binomial_constants, coefficient_covariance, maximum, normal_quantile,
};
use crate::kernel::{Cholesky, Design};
use crate::message::text::named;
use crate::message::{Error, Notice, NoticeKind, Result, Setting, limits, sentence};
use crate::model::{Covariance, Likelihood, StandardErrors, Uncertainty};
use crate::solve::Problem;

impl Plan {
    /// The settings, if standard errors have a meaning for these rows. If not, that is an error where they were asked about.
    pub(super) fn inference_for(
        &self,
        settings: Option<InferenceSettings>,
        prepared: &Prepared,
        notices: &mut Vec<Notice>,
    ) -> Result<Option<InferenceSettings>> {
        let Some(settings) = settings else { return Ok(None) };
        let roles = &self.columns.roles;
        let (reason, help) = if self.balanced {
            (
                "class weights do not count rows",
                sentence!["for sandwich errors, put the weights in a column for ", Setting::SamplingWeights],
            )
        } else if !roles.sampling && !prepared.dataset.response.weights_count_rows(prepared.rows) {
            (
                "fractional weights do not count rows",
                sentence!["if they come from a survey, give them as ", Setting::SamplingWeights],
            )
        } else if roles.sampling && !matches!(self.estimator, Estimator::Likelihood { .. }) {
            (
                "only a maximum-likelihood fit has sandwich errors for sampling weights",
                sentence!["use ", Setting::ModelNetwork, " with ", Setting::PenaltyNone],
            )
        } else if (prepared.encoder.width() + 1) * (prepared.problem.classes() - 1) > limits::COVARIANCE.most {
            ("their covariance matrix would be past its limit", "use fewer columns or classes".into())
        } else {
            return Ok(Some(settings));
        };
        if settings != InferenceSettings::default() || roles.cluster.is_some() {
            return Err(Error::settings(format!("there are no standard errors to adjust, since {reason}"), help));
        }
        notices.push(Notice::new(
            NoticeKind::NoInference,
            Vec::new(),
            sentence![format!("standard errors are left out, since {reason}; "), help],
        ));
        Ok(None)
    }
}

impl InferenceSettings {
    pub(super) fn of_likelihood(
        self,
        prepared: &Prepared,
        solved: Solved,
        notices: &mut Vec<Notice>,
    ) -> Result<Uncertainty> {
        let (problem, parameters) = (solved.objective.problem, &solved.solution.parameters);
        let information = &match solved.observed_information {
            Some(observed) if problem.link() == Link::Logit => observed,
            _ => Cholesky::damped(&problem.design.gram(&problem.row_information(parameters))).ok_or_else(|| {
                Error::data("the information matrix overflowed", "rescale extreme columns or weights")
            })?,
        };
        let (scores, errors) = self.sandwich(prepared, problem)?;
        let covariance = coefficient_covariance(problem, parameters, information, scores.as_ref());
        let mut uncertainty = self.of_covariance(prepared, problem, &covariance, errors)?;
        if self.interval == Some(Interval::Profile) {
            let profile = Profile { objective: &solved.objective, optimum: &solved.solution, information };
            uncertainty.profile = Some(profile_limits(prepared, &profile, &uncertainty, notices));
        }
        Ok(uncertainty)
    }

    /// How the rows' scores are added up, if the errors are sandwiches.
    fn sandwich(
        self,
        Prepared { dataset, rows, encoder, .. }: &Prepared,
        problem: &Problem,
    ) -> Result<(Option<Scores>, StandardErrors)> {
        let coefficients = (problem.design.width() + 1) * (problem.classes() - 1);
        let clusters = encoder.roles.cluster.as_ref().and_then(|_| dataset.response.groups(rows));
        Ok(match clusters {
            // The scores of G clusters add up to zero, so they span at most G - 1 directions.
            Some(Groups { count, .. }) if count <= coefficients => {
                return Err(Error::data(
                    sentence![
                        Setting::Cluster,
                        format!(" needs more clusters than coefficients, and there are {count} for {coefficients}")
                    ],
                    sentence![
                        "use smaller clusters or fewer terms, or make the column a feature and use ",
                        Setting::Robust
                    ],
                ));
            }
            Some(Groups { of_row, count }) => {
                (Some(Scores::of_clusters(problem, &of_row, count)), StandardErrors::Clustered(count))
            }
            None if encoder.roles.sampling => (Some(Scores::of_rows(problem, None)), StandardErrors::Robust),
            None if self.robust => {
                (Some(Scores::of_rows(problem, dataset.response.counts(rows).as_deref())), StandardErrors::Robust)
            }
            None => (None, StandardErrors::Model),
        })
    }

    /// Moves a covariance from the problem's inputs to the model's terms.
    pub(super) fn of_covariance(
        self,
        prepared: &Prepared,
        problem: &Problem,
        covariance: &Mat<f64>,
        errors: StandardErrors,
    ) -> Result<Uncertainty> {
        let (design, size, response) = (&problem.design, prepared.encoder.width() + 1, &prepared.dataset.response);
        let inputs = inputs_of_coefficients(design, size);
        let source = |index: usize| {
            inputs[index % size].map(|input| (index / size * (design.width() + 1) + input, design.scale(input)))
        };
        let entry =
            |i: usize, j: usize| source(i).zip(source(j)).map_or(0.0, |((i, a), (j, b))| covariance[(i, j)] * a * b);
        let (coefficients, saturated) = binomial_constants(&problem.targets, response.trials(prepared.rows).as_deref());
        let count = response.counts(prepared.rows).map_or(problem.rows() as f64, |counts| counts.iter().sum());
        Ok(Uncertainty {
            covariance: Covariance::new(problem.classes() - 1, size, &problem.substitutions, entry),
            errors,
            level: self.level.unwrap_or(0.95),
            profile: None,
            likelihood: Likelihood { null: maximum(&problem.select(&[]))? + coefficients, saturated, count },
        })
    }
}

/// The limits of each reported coefficient, with a notice of those that could not be found.
fn profile_limits(
    prepared: &Prepared,
    profile: &Profile,
    uncertainty: &Uncertainty,
    notices: &mut Vec<Notice>,
) -> Vec<[Option<f64>; 2]> {
    let (problem, centres) = (profile.objective.problem, prepared.encoder.encoding.term_centres());
    let (design, outputs, size) = (&problem.design, problem.outputs(), centres.len() + 1);
    let reported =
        Reported { centres: &centres, classes: problem.classes(), reference: prepared.encoder.reference_class };
    let (inputs, quantile) = (inputs_of_coefficients(design, size), normal_quantile(uncertainty.level));
    let limits = |index: usize| {
        inputs[index % size]?;
        let mut combination = vec![0.0; problem.shape.parameters()];
        for (index, multiple) in uncertainty.covariance.combination(reported.combination(index)).0 {
            let Some(input) = inputs[index % size] else { continue };
            let weights = &mut combination[input * outputs..][..outputs];
            weights[(1 + index / size).min(outputs - 1)] += multiple * design.scale(input);
            if outputs > 1 {
                weights[0] -= multiple * design.scale(input);
            }
        }
        Some([-quantile, quantile].map(|quantile| profile.limit(&combination, quantile)))
    };
    let limits: Vec<Option<[Option<f64>; 2]>> = (0..reported.len()).into_par_iter().map(limits).collect();

    let is_open = |index: usize| limits[index..].iter().step_by(size).flatten().any(|limits| limits.contains(&None));
    let names = ["(Intercept)".to_owned()].into_iter().chain(prepared.encoder.encoding.term_names());
    let open: Vec<String> = names.enumerate().filter(|&(index, _)| is_open(index)).map(|(_, name)| name).collect();
    if !open.is_empty() {
        let message = format!("a limit of the profile interval could not be found for {}", named(&open));
        notices.push(Notice::new(NoticeKind::NoProfileLimit, open, message));
    }
    limits.into_iter().map(Option::unwrap_or_default).collect()
}

/// The design's input for the intercept and for each term, unless it is aliased.
fn inputs_of_coefficients(design: &Design, size: usize) -> Vec<Option<usize>> {
    let mut inputs = vec![None; size];
    inputs[0] = Some(design.width());
    design.terms.iter().enumerate().for_each(|(input, term)| inputs[1 + term] = Some(input));
    inputs
}
