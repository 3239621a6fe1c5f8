//! The fits without hidden layers, and their standard errors.

use burn::tensor::Device;
use faer::Mat;
use rayon::prelude::*;

use super::prepared::Prepared;
use super::{Classifier, Interval, separated};
use crate::domain::{Link, Penalty, Strengths};
use crate::inference::{
    Profile, Reported, Scores, binomial_constants, coefficient_covariance, maximum, normal_quantile,
};
use crate::kernel::{Cholesky, Design};
use crate::message::text::named;
use crate::message::{Error, Notice, NoticeKind, Result, Setting, limits, sentence};
use crate::model::{Covariance, Estimate, Fit, Likelihood, Method, StandardErrors, Uncertainty};
use crate::solve::lda::Discriminant;
use crate::solve::{Objective, Problem, Shards, Solution, Solver, exact};
use crate::terms::Encoding;

impl Estimate {
    /// A solution in the model's terms. A softmax can move all its classes together, so one choice of them is made.
    pub fn linear(
        objective: &Objective,
        encoding: &Encoding,
        reference_class: usize,
        solution: &Solution,
        penalty: Penalty,
    ) -> Self {
        let Problem { design, shape, targets, .. } = objective.problem;
        let (outputs, terms) = (shape.outputs(), encoding.width());
        let mut parameters = objective.problem.to_terms(shape, &solution.parameters, terms);
        if outputs > 1 && penalty.c().is_none() {
            for row in parameters.chunks_exact_mut(outputs) {
                let reference = row[reference_class];
                row.iter_mut().for_each(|weight| *weight -= reference);
            }
        } else if outputs > 1 {
            let shift: f64 = encoding
                .dense_terms()
                .zip(&encoding.centres)
                .map(|(term, centre)| centre * parameters[term * outputs..][..outputs].iter().sum::<f64>())
                .sum();
            let mean = (parameters[terms * outputs..].iter().sum::<f64>() - shift) / outputs as f64;
            parameters[terms * outputs..].iter_mut().for_each(|intercept| *intercept -= mean);
        }
        let loss = if objective.firth {
            objective.problem.loss(&solution.parameters)
        } else {
            solution.value - objective.strengths.value(&solution.parameters, outputs)
        };
        let value = if objective.firth { loss } else { solution.value };
        let mut fit = Fit {
            penalty,
            objective: value * targets.total,
            log_likelihood: -loss * targets.total,
            converged: Some(true),
            iterations: solution.steps,
            ..Fit::default()
        };

        // Under a penalty, a term that the problem lacks has no entries, and a weight of zero.
        let mut is_aliased = vec![penalty.c().is_none(); terms];
        design.terms.iter().for_each(|&term| is_aliased[term] = false);
        let aliased: Vec<usize> = (0..terms).filter(|&term| is_aliased[term]).collect();
        if !aliased.is_empty() {
            let names = encoding.names_of(&aliased);
            let message = format!(
                "aliased (constant, or a linear combination of earlier terms), so without a coefficient: {}",
                named(&names)
            );
            fit.notices.push(Notice::new(NoticeKind::Aliased, names, message));
        }
        Self { parameters, aliased, uncertainty: None, fit }
    }
}

impl Classifier {
    /// `to_split` is the same rows in the form that folds are made of.
    pub(super) fn fit_linear(
        &self,
        prepared: &Prepared,
        to_split: &Prepared,
        device: Option<&Device>,
    ) -> Result<Estimate> {
        let solver = Solver { listener: self.listener.clone(), ..Solver::default() };
        let upload = |problem: &Problem| {
            device.filter(|_| problem.design.width() > 0).map(|device| Shards::upload(problem, device)).transpose()
        };
        let (encoding, reference) = (&prepared.encoding, prepared.dataset.reference_class);
        match self.chosen_penalty() {
            _ if self.method == Method::Lda => self.fit_discriminant(prepared),
            penalty @ Penalty::ElasticNet { l1_ratio, .. } => {
                let (problem, mut notices) = (&prepared.problem, Vec::new());
                let tuning = penalty.is_tuned().then(|| self.tune(to_split, l1_ratio, &mut notices)).transpose()?;
                let c = tuning.as_ref().map(|tuning| tuning.best_c).or(penalty.c()).unwrap_or(1.0);
                let factors = self.penalty_factors(&problem.design, encoding);
                let objective =
                    Objective::new(problem, Strengths::new(&factors, (c * problem.targets.total).recip(), l1_ratio));
                let solution = exact::minimise(&solver, &objective, upload(problem)?.as_ref())?;
                let estimate =
                    Estimate::linear(&objective, encoding, reference, &solution, Penalty::elastic_net(c, l1_ratio));
                Ok(Estimate { fit: Fit { tuning, notices, ..estimate.fit }, ..estimate })
            }
            penalty => {
                if penalty == Penalty::None {
                    separated::check_levels(prepared)?;
                }
                let problem = prepared.problem.independent();
                let objective = Objective { firth: penalty == Penalty::Firth, ..Objective::unpenalised(&problem) };
                let (solution, observed) = if objective.firth {
                    (exact::minimise(&solver, &objective, None)?, None)
                } else {
                    let explain = |terms: &[usize]| separated::by_terms(encoding, terms, problem.classes());
                    let (solution, observed) =
                        exact::maximum_likelihood(&solver, &objective, upload(&problem)?.as_ref(), explain)?;
                    (solution, Some(observed))
                };
                let mut estimate = Estimate::linear(&objective, encoding, reference, &solution, penalty);
                if self.has_inference(prepared, &mut estimate.fit.notices)? {
                    estimate.uncertainty =
                        Some(self.infer(prepared, &objective, &solution, observed, &mut estimate.fit.notices)?);
                }
                Ok(estimate)
            }
        }
    }

    fn fit_discriminant(&self, prepared: &Prepared) -> Result<Estimate> {
        let (problem, encoding) = (prepared.problem.independent(), &prepared.encoding);
        let discriminant = Discriminant::fit(&problem, |terms| separated::for_discriminant(encoding, terms))?;
        let solution =
            Solution { value: problem.loss(&discriminant.parameters), ..discriminant.parameters.clone().into() };
        let mut estimate = Estimate::linear(
            &Objective::unpenalised(&problem),
            encoding,
            prepared.dataset.reference_class,
            &solution,
            Penalty::None,
        );
        if self.has_inference(prepared, &mut estimate.fit.notices)? {
            estimate.uncertainty =
                Some(self.uncertainty(prepared, &problem, &discriminant.covariance(), StandardErrors::Normal)?);
        }
        Ok(estimate)
    }

    /// Whether standard errors have a meaning here. If not, that is an error where an option asked about them.
    fn has_inference(&self, prepared: &Prepared, notices: &mut Vec<Notice>) -> Result<bool> {
        let (is_sampled, counts) = (self.sampling_weights.is_some(), prepared.dataset.response.counts(prepared.rows));
        let (reason, help) = if self.skips_inference {
            return Ok(false);
        } else if self.balanced {
            (
                "class weights do not count rows",
                sentence!["for sandwich errors, put the weights in a column for ", Setting::SamplingWeights],
            )
        } else if !is_sampled && counts.iter().flatten().any(|count| count.fract() != 0.0) {
            (
                "fractional weights do not count rows",
                sentence!["if they come from a survey, give them as ", Setting::SamplingWeights],
            )
        } else if is_sampled && (self.method == Method::Lda || self.chosen_penalty() == Penalty::Firth) {
            (
                "only a maximum-likelihood fit has sandwich errors for sampling weights",
                sentence!["use ", Setting::ModelNetwork, " with ", Setting::PenaltyNone],
            )
        } else if (prepared.encoding.width() + 1) * (prepared.problem.classes() - 1) > limits::COVARIANCE.most {
            ("their covariance matrix would be past its limit", "use fewer columns or classes".into())
        } else {
            return Ok(true);
        };
        if self.robust || self.cluster.is_some() || self.interval.is_some() || self.level.is_some() {
            return Err(Error::settings(format!("there are no standard errors to adjust, since {reason}"), help));
        }
        notices.push(Notice::new(
            NoticeKind::NoInference,
            Vec::new(),
            sentence![format!("standard errors are left out, since {reason}; "), help],
        ));
        Ok(false)
    }

    fn infer(
        &self,
        prepared: &Prepared,
        objective: &Objective,
        solution: &Solution,
        observed: Option<Cholesky>,
        notices: &mut Vec<Notice>,
    ) -> Result<Uncertainty> {
        let (problem, response, parameters) = (objective.problem, &prepared.dataset.response, &solution.parameters);
        let information = &match observed {
            Some(observed) if problem.link() == Link::Logit => observed,
            _ => Cholesky::damped(&problem.design.gram(&problem.row_information(parameters))).ok_or_else(|| {
                Error::data("the information matrix overflowed", "rescale extreme columns or weights")
            })?,
        };
        let coefficients = (problem.design.width() + 1) * (problem.classes() - 1);
        let (scores, errors) = match response.groups(prepared.rows) {
            // The scores of G clusters add up to zero, so they span at most G - 1 directions.
            Some((_, count)) if count <= coefficients => {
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
            Some((clusters, count)) => {
                (Some(Scores::of_clusters(problem, &clusters, count)), StandardErrors::Clustered(count))
            }
            None if self.sampling_weights.is_some() => (Some(Scores::of_rows(problem, None)), StandardErrors::Robust),
            None if self.robust => {
                (Some(Scores::of_rows(problem, response.counts(prepared.rows).as_deref())), StandardErrors::Robust)
            }
            None => (None, StandardErrors::Model),
        };
        let mut uncertainty = self.uncertainty(
            prepared,
            problem,
            &coefficient_covariance(problem, parameters, information, scores.as_ref()),
            errors,
        )?;
        if self.interval == Some(Interval::Profile) {
            let profile = Profile { objective, optimum: solution, information };
            uncertainty.profile = Some(profile_limits(prepared, &profile, &uncertainty, notices));
        }
        Ok(uncertainty)
    }

    /// Moves a covariance from the problem's inputs to the model's terms.
    fn uncertainty(
        &self,
        prepared: &Prepared,
        problem: &Problem,
        covariance: &Mat<f64>,
        errors: StandardErrors,
    ) -> Result<Uncertainty> {
        let (design, size, response) = (&problem.design, prepared.encoding.width() + 1, &prepared.dataset.response);
        let inputs = inputs_of_coefficients(design, size);
        let source =
            |at: usize| inputs[at % size].map(|input| (at / size * (design.width() + 1) + input, design.scale(input)));
        let entry =
            |i: usize, j: usize| source(i).zip(source(j)).map_or(0.0, |((i, a), (j, b))| covariance[(i, j)] * a * b);
        let (coefficients, saturated) = binomial_constants(&problem.targets, response.trials(prepared.rows).as_deref());
        let count = response.counts(prepared.rows).map_or(problem.rows() as f64, |counts| counts.iter().sum());
        let likelihood = Likelihood { null: maximum(&problem.select(&[]))? + coefficients, saturated, count };
        Ok(Uncertainty {
            covariance: Covariance::new(problem.classes() - 1, size, &problem.substitutions, entry),
            errors,
            level: self.level.unwrap_or(0.95),
            profile: None,
            likelihood,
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
    let (problem, centres) = (profile.objective.problem, prepared.encoding.term_centres());
    let (design, outputs, size) = (&problem.design, problem.outputs(), centres.len() + 1);
    let reported =
        Reported { centres: &centres, classes: problem.classes(), reference: prepared.dataset.reference_class };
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
    let names = ["(Intercept)".to_owned()].into_iter().chain(prepared.encoding.term_names());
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
