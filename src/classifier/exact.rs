//! The fits without hidden layers: from a problem to its solution, and from that to the model's terms.

use burn::tensor::Device;

use super::estimator::Penalised;
use super::prepared::Prepared;
use super::settings::InferenceSettings;
use super::{Plan, separated};
use crate::domain::Penalty;
use crate::kernel::{Cholesky, centre};
use crate::message::text::named;
use crate::message::{ErrorKind, Notice, NoticeKind, Result};
use crate::model::{Estimate, Fit, StandardErrors};
use crate::solve::lda::Discriminant;
use crate::solve::{Objective, Problem, Shards, Solution, Solver, exact};
use crate::terms::{Dataset, Encoder};

/// The C of an exact fit whose user gave none, as in scikit-learn.
pub(super) const DEFAULT_C: f64 = 1.0;

/// A trial whose C is only near the best stops at this Newton decrement.
const ROUGH: f64 = 1e-5;

pub(super) struct Solved<'a> {
    pub objective: Objective<'a>,
    pub solution: Solution,
    /// Of a maximum-likelihood fit.
    pub observed_information: Option<Cholesky>,
}

impl Plan {
    /// `copies` are the same rows in the form that folds are made of, if that is another.
    pub(super) fn fit_penalised(
        &self,
        penalised: &Penalised,
        prepared: &Prepared,
        copies: Option<&Dataset>,
        device: Option<&Device>,
    ) -> Result<Estimate> {
        let mut notices = Vec::new();
        let tuning = match copies {
            _ if !penalised.penalty.is_tuned() => None,
            Some(copies) => Some(self.tune(penalised, &self.prepare(copies, &copies.rows)?, &mut notices)),
            None => Some(self.tune(penalised, prepared, &mut notices)),
        };
        let tuning = match tuning {
            // A fold may have too few rows or groups for folds of its own.
            Some(Err(error)) if self.is_trial && error.kind() == ErrorKind::Data => None,
            tuning => tuning.transpose()?,
        };
        let penalty = penalised.penalty.or_c(tuning.as_ref().map_or(DEFAULT_C, |tuning| tuning.best_c));
        let solved = self.solve(&prepared.problem, None, &prepared.encoder, penalty, device)?;
        let estimate = estimate(&solved.objective, &solved.solution, &prepared.encoder, penalty);
        Ok(Estimate { fit: Fit { tuning, notices, ..estimate.fit }, ..estimate })
    }

    /// By maximum likelihood, or with Firth's penalty.
    pub(super) fn fit_unpenalised(
        &self,
        penalty: Penalty,
        inference: Option<InferenceSettings>,
        prepared: &Prepared,
        device: Option<&Device>,
    ) -> Result<Estimate> {
        if penalty == Penalty::None {
            separated::check_levels(prepared)?;
        }
        let problem = prepared.problem.independent();
        let solved = self.solve(&problem, None, &prepared.encoder, penalty, device)?;
        let mut estimate = estimate(&solved.objective, &solved.solution, &prepared.encoder, penalty);
        if let Some(inference) = self.inference_for(inference, prepared, &mut estimate.fit.notices)? {
            estimate.uncertainty = Some(inference.of_likelihood(prepared, solved, &mut estimate.fit.notices)?);
        }
        Ok(estimate)
    }

    pub(super) fn fit_discriminant(
        &self,
        inference: Option<InferenceSettings>,
        prepared: &Prepared,
    ) -> Result<Estimate> {
        let (problem, encoder) = (prepared.problem.independent(), &prepared.encoder);
        let discriminant = Discriminant::fit(&problem, |terms| separated::for_discriminant(&encoder.encoding, terms))?;
        let solution =
            Solution { value: problem.loss(&discriminant.parameters), ..discriminant.parameters.clone().into() };
        let mut estimate = estimate(&Objective::unpenalised(&problem), &solution, encoder, Penalty::None);
        if let Some(inference) = self.inference_for(inference, prepared, &mut estimate.fit.notices)? {
            estimate.uncertainty = Some(inference.of_covariance(
                prepared,
                &problem,
                &discriminant.covariance(),
                StandardErrors::Normal,
            )?);
        }
        Ok(estimate)
    }

    /// The optimum under a penalty whose C is a number. With a `population`, the problem is a sample of it.
    pub(super) fn solve<'a>(
        &self,
        problem: &'a Problem,
        population: Option<&'a Shards>,
        encoder: &Encoder,
        penalty: Penalty,
        device: Option<&Device>,
    ) -> Result<Solved<'a>> {
        let strengths = penalty.strengths(&self.penalty_factors(&problem.design, encoder), problem.targets.total);
        let objective =
            Objective { firth: penalty == Penalty::Firth, population, ..Objective::new(problem, strengths) };
        let rough = (self.is_trial && self.estimator.is_tuned()).then_some(ROUGH);
        let solver = Solver { listener: self.runtime.listener.clone(), rough, ..Solver::default() };
        let uploaded = match device {
            Some(device) if problem.design.width() > 0 => Some(Shards::upload(problem, device)?),
            _ => None,
        };
        if penalty != Penalty::None {
            let solution = exact::minimise(&solver, &objective, uploaded.as_ref())?;
            return Ok(Solved { objective, solution, observed_information: None });
        }
        let explain = |terms: &[usize]| separated::by_terms(&encoder.encoding, terms, problem.classes());
        let (solution, information) = exact::maximum_likelihood(&solver, &objective, uploaded.as_ref(), explain)?;
        Ok(Solved { objective, solution, observed_information: Some(information) })
    }
}

/// A solution in the model's terms.
pub(super) fn estimate(objective: &Objective, solution: &Solution, encoder: &Encoder, penalty: Penalty) -> Estimate {
    let problem = objective.problem;
    let mut parameters = problem.to_terms(&problem.shape, &solution.parameters, encoder.width());
    if problem.outputs() > 1 {
        anchor_softmax(&mut parameters, encoder, penalty);
    }
    let of_penalty = objective.strengths.value(&solution.parameters, problem.outputs());
    // Firth's term is left out of both figures.
    let value = if objective.firth { problem.loss(&solution.parameters) } else { solution.value };
    let mut fit = Fit {
        penalty,
        objective: value * problem.targets.total,
        log_likelihood: (of_penalty - value) * problem.targets.total,
        converged: Some(true),
        iterations: solution.steps,
        ..Fit::default()
    };

    // Under a penalty, a term that the problem lacks has no entries, and a weight of zero.
    let mut is_aliased = vec![penalty.c().is_none(); encoder.width()];
    problem.design.terms.iter().for_each(|&term| is_aliased[term] = false);
    let aliased: Vec<usize> = (0..is_aliased.len()).filter(|&term| is_aliased[term]).collect();
    if !aliased.is_empty() {
        let names = encoder.encoding.names_of(&aliased);
        let message = format!(
            "aliased (constant, or a linear combination of earlier terms), so without a coefficient: {}",
            named(&names)
        );
        fit.notices.push(Notice::new(NoticeKind::Aliased, names, message));
    }
    Estimate { parameters, aliased, fit, ..Estimate::default() }
}

/// A softmax can move all its classes together. Without a penalty the reference class is put at zero, and with one the
/// intercepts that are reported sum to zero.
fn anchor_softmax(parameters: &mut [f64], encoder: &Encoder, penalty: Penalty) {
    let classes = encoder.classes.len();
    if penalty.c().is_none() {
        return encoder.zero_reference_class(parameters);
    }
    let (weights, intercepts) = parameters.split_at_mut(encoder.width() * classes);
    let centred = encoder.encoding.dense_terms().zip(&encoder.encoding.centres);
    let shift: f64 =
        centred.map(|(term, centre)| centre * weights[term * classes..][..classes].iter().sum::<f64>()).sum();
    centre(intercepts);
    intercepts.iter_mut().for_each(|intercept| *intercept += shift / classes as f64);
}
