//! The fits without hidden layers, and their standard errors.

use burn::tensor::Device;
use faer::Mat;

use super::fitting::Found;
use super::inference::Uncertainty;
use super::prepared::{Prepared, in_terms};
use super::{Classifier, Fit, Interval, Method, Penalty, separated};
use crate::data::Encoding;
use crate::fit::lda::Discriminant;
use crate::fit::{Objective, Problem, Shards, Solution, Solver, Strengths, exact};
use crate::kernel::{Cholesky, Link};
use crate::limits;
use crate::message::text::named;
use crate::message::{Error, ErrorKind, Notice, NoticeKind, Result};
use crate::stats::{
    Covariance, Likelihood, Scores, StandardErrors, binomial_constants, coefficient_covariance, maximum_without,
    normal_quantile, profile_intervals,
};

impl Found {
    /// A solution in the model's terms. A softmax can move all its classes together, so one choice of them is made.
    pub fn linear(objective: &Objective, encoding: &Encoding, solution: &Solution, penalty: Penalty) -> Self {
        let Problem { design, shape, targets, .. } = objective.problem;
        let (outputs, terms) = (shape.outputs(), encoding.width());
        let mut parameters = in_terms(design, shape, &solution.parameters, terms);
        if outputs > 1 && penalty.c().is_none() {
            parameters
                .chunks_exact_mut(outputs)
                .for_each(|row| (0..outputs).rev().for_each(|class| row[class] -= row[0]));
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
    ) -> Result<Found> {
        let watch = |steps: usize, _: &[f64], _: &[f64]| {
            self.listener.tell("solving", steps, None);
            Ok(())
        };
        let solver = Solver { watch: &watch, ..Solver::new(&Objective::unpenalised(&prepared.problem)) };
        let upload = |problem: &Problem| {
            device.filter(|_| problem.design.width() > 0).map(|device| Shards::upload(problem, device)).transpose()
        };
        match self.chosen_penalty() {
            _ if self.method == Method::Lda => self.fit_discriminant(prepared),
            penalty @ Penalty::ElasticNet { l1_ratio, .. } => {
                let (problem, mut notices) = (&prepared.problem, Vec::new());
                let tuning = penalty.is_tuned().then(|| self.tune(to_split, l1_ratio, &mut notices)).transpose()?;
                let c = tuning.as_ref().map(|tuning| tuning.best_c).or(penalty.c()).unwrap_or(1.0);
                let objective = Objective::new(
                    problem,
                    Strengths::new(
                        &self.penalty_factors(&problem.design),
                        (c * problem.targets.total).recip(),
                        l1_ratio,
                    ),
                );
                let solution = exact::penalised(&solver, &objective, upload(problem)?.as_ref())?;
                let found = Found::linear(&objective, &prepared.encoding, &solution, Penalty::elastic_net(c, l1_ratio));
                Ok(Found { fit: Fit { tuning, notices, ..found.fit }, ..found })
            }
            penalty => {
                let problem = prepared.problem.select(&prepared.problem.independent_inputs());
                let objective = Objective { firth: penalty == Penalty::Firth, ..Objective::unpenalised(&problem) };
                let explain =
                    |direction: &[f64]| separated::error(&problem, &prepared.encoding, direction, Some(prepared));
                let solution = if objective.firth {
                    exact::firth(&solver, &problem)
                } else {
                    exact::unpenalised(&solver, &problem, upload(&problem)?.as_ref(), &explain)
                }?;
                let mut found = Found::linear(&objective, &prepared.encoding, &solution, penalty);
                if self.has_inference(prepared, &mut found.fit.notices)? {
                    found.uncertainty = Some(self.infer(prepared, &objective, &solution)?);
                }
                Ok(found)
            }
        }
    }

    fn fit_discriminant(&self, prepared: &Prepared) -> Result<Found> {
        let flat = |term: usize| {
            let message = format!(
                "{} never varies within a class, so it separates them and Fisher's rule would give it infinite weight",
                named(prepared.encoding.names_of(&[term]))
            );
            Error::new(
                ErrorKind::Separation,
                message,
                "if it gives the answer away, leave it out with --ignore; otherwise use --model network",
            )
        };
        let discriminant = Discriminant::fit(&prepared.problem, flat)?;
        let problem = prepared.problem.select(&discriminant.inputs);
        let solution =
            Solution { value: problem.loss(&discriminant.parameters), ..discriminant.parameters.clone().into() };
        let mut found = Found::linear(&Objective::unpenalised(&problem), &prepared.encoding, &solution, Penalty::None);
        if self.has_inference(prepared, &mut found.fit.notices)? {
            found.uncertainty =
                Some(self.uncertainty(prepared, &problem, &discriminant.covariance(), StandardErrors::Normal)?);
        }
        Ok(found)
    }

    /// Whether standard errors have a meaning here. If not, that is an error where an option asked about them.
    fn has_inference(&self, prepared: &Prepared, notices: &mut Vec<Notice>) -> Result<bool> {
        let (is_sampled, counts) = (self.sampling_weights.is_some(), prepared.dataset.response.counts(prepared.rows));
        let (reason, help) = if self.skips_inference {
            return Ok(false);
        } else if self.balanced {
            (
                "class weights do not count rows",
                "for sandwich errors, put the weights in a column and pass --sampling-weights",
            )
        } else if !is_sampled && counts.iter().flatten().any(|count| count.fract() != 0.0) {
            ("fractional --weights do not count rows", "if they come from a survey, pass them as --sampling-weights")
        } else if is_sampled && (self.method == Method::Lda || self.chosen_penalty() == Penalty::Firth) {
            (
                "only a maximum-likelihood fit has sandwich errors for --sampling-weights",
                "use --model network --penalty none",
            )
        } else if (prepared.encoding.width() + 1) * (prepared.problem.classes() - 1) > limits::COVARIANCE.most {
            ("their covariance matrix would be past its limit", "use fewer columns or classes")
        } else {
            return Ok(true);
        };
        if self.robust || self.cluster.is_some() || self.interval.is_some() || self.level.is_some() {
            return Err(Error::settings(format!("there are no standard errors to adjust, since {reason}"), help));
        }
        notices.push(Notice::new(
            NoticeKind::NoInference,
            Vec::new(),
            format!("standard errors are left out, since {reason}; {help}"),
        ));
        Ok(false)
    }

    fn infer(&self, prepared: &Prepared, objective: &Objective, solution: &Solution) -> Result<Uncertainty> {
        let (problem, response, parameters) = (objective.problem, &prepared.dataset.response, &solution.parameters);
        let observed = solution
            .curvature
            .as_ref()
            .and_then(|curvature| curvature.factor())
            .filter(|_| problem.link() == Link::Logit && !objective.firth);
        let expected = observed
            .is_none()
            .then(|| Cholesky::damped(&problem.design.gram(&problem.row_information(parameters))))
            .flatten();
        let information = observed
            .or(expected.as_ref())
            .ok_or_else(|| Error::data("the information matrix overflowed", "rescale extreme columns or weights"))?;
        let (scores, errors) = match response.groups(prepared.rows) {
            Some((_, 1)) => {
                return Err(Error::data("--cluster needs at least two clusters", "check the column, or use --robust"));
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
            let (places, combinations): (Vec<usize>, Vec<Vec<f64>>) =
                coefficients(problem, prepared.encoding.width()).unzip();
            let mut limits = vec![[0.0; 2]; (prepared.encoding.width() + 1) * (problem.classes() - 1)];
            let found =
                profile_intervals(objective, solution, information, &combinations, normal_quantile(uncertainty.level))?;
            places.into_iter().zip(found).for_each(|(place, found)| limits[place] = found);
            uncertainty.profile = Some(limits);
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
        let mut inputs = vec![None; size];
        inputs[0] = Some(design.width());
        design.terms.iter().enumerate().for_each(|(input, term)| inputs[1 + term] = Some(input));
        let source =
            |at: usize| inputs[at % size].map(|input| (at / size * (design.width() + 1) + input, design.scale(input)));
        let entry =
            |i: usize, j: usize| source(i).zip(source(j)).map_or(0.0, |((i, a), (j, b))| covariance[(i, j)] * a * b);
        let (coefficients, saturated) = binomial_constants(&problem.targets, response.trials(prepared.rows).as_deref());
        let count = response.counts(prepared.rows).map_or(problem.rows() as f64, |counts| counts.iter().sum());
        let likelihood = Likelihood { null: maximum_without(problem, |_| true)? + coefficients, saturated, count };
        Ok(Uncertainty {
            covariance: Covariance::from_fn(size * (problem.classes() - 1), entry),
            errors,
            level: self.level.unwrap_or(0.95),
            profile: None,
            likelihood,
        })
    }
}

/// Each reported coefficient as its place in a [`Covariance`] and a combination of the problem's parameters.
fn coefficients(problem: &Problem, terms: usize) -> impl Iterator<Item = (usize, Vec<f64>)> {
    let (design, outputs) = (&problem.design, problem.outputs());
    let combination = move |class: usize, input: usize| {
        let mut combination = vec![0.0; problem.shape.parameters()];
        let mut add = |input: usize, multiple: f64| {
            combination[input * outputs + class.min(outputs - 1)] += multiple;
            combination[input * outputs] -= if outputs > 1 { multiple } else { 0.0 };
        };
        add(input, design.scale(input));
        if input == design.width() {
            design.columns.iter().enumerate().for_each(|(input, column)| add(input, -column.centre * column.scale));
        }
        ((class - 1) * (terms + 1) + design.terms.get(input).map_or(0, |term| term + 1), combination)
    };
    (1..problem.classes()).flat_map(move |class| (0..=design.width()).map(move |input| combination(class, input)))
}
