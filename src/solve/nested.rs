//! The models that leave some inputs out of a maximum-likelihood fit.
//!
//! Each lies near that fit, whose information therefore gives its start and its curvature. They take their L-BFGS steps
//! together, so that one pass over the rows serves them all, and each must pass the certificate.

use faer::Mat;

use super::Problem;
use super::certificate::{TOLERANCE, backward_error};
use super::hessian::observed_information;
use super::lbfgs::{LbfgsHistory, Secant};
use super::objective::{Objective, Point};
use crate::kernel::{Cholesky, Total, add_scaled, dot};

/// A model that needs more steps is too far from the fit to gain by it.
const MOST_STEPS: usize = 30;
/// After a step with this Newton decrement, as a share of the cost, the certificate is worth trying.
const NEARLY_THERE: f64 = 1e-9;

/// The least mean cost without each set of inputs. `None` where it takes a fit of its own to find.
pub(crate) fn minima(problem: &Problem, optimum: &[f64], omissions: &[Vec<usize>]) -> Vec<Option<f64>> {
    let Some(information) = observed_information(problem, optimum).filter(Cholesky::is_far_from_singular) else {
        return vec![None; omissions.len()];
    };
    let covariance = information.inverse();
    let together = omissions.chunks(problem.shape.models_in_a_pass());
    together.flat_map(|omissions| descend(problem, optimum, &covariance, omissions)).collect()
}

fn descend(problem: &Problem, optimum: &[f64], covariance: &Mat<f64>, omissions: &[Vec<usize>]) -> Vec<Option<f64>> {
    let objective = Objective::unpenalised(problem);
    let start = |inputs: &Vec<usize>| Nested::new(covariance, inputs, optimum, problem.outputs());
    let mut models: Vec<(usize, Nested)> =
        (0..).zip(omissions).filter_map(|(at, inputs)| Some((at, start(inputs)?))).collect();
    let mut minima = vec![None; omissions.len()];
    for _ in 0..MOST_STEPS {
        if models.is_empty() {
            break;
        }
        let trials: Vec<&[f64]> = models.iter().map(|(_, model)| &model.trial[..]).collect();
        let with_magnitudes = models.iter().any(|(_, model)| model.is_nearly_there());
        let mut costs = problem.costs(&trials, with_magnitudes).into_iter();
        models.retain_mut(|(at, model)| {
            model.advance(costs.next().expect("a cost for each model"));
            let Some(point) = &model.point else { return false };
            if with_magnitudes && backward_error(&objective, point) <= TOLERANCE {
                // What the next step would gain is the last digits.
                minima[*at] = Some(point.value - model.newton_decrement / 2.0);
            }
            minima[*at].is_none()
        });
    }
    minima
}

struct Nested<'a> {
    /// The inverse of the whole model's information.
    covariance: &'a Mat<f64>,
    /// The parameters that stay at zero, and the factor of their own covariance.
    omitted: Vec<usize>,
    of_omitted: Cholesky,
    history: LbfgsHistory,
    point: Option<Point>,
    /// Where the next step leads.
    trial: Vec<f64>,
    newton_decrement: f64,
}

impl<'a> Nested<'a> {
    fn new(covariance: &'a Mat<f64>, inputs: &[usize], optimum: &[f64], outputs: usize) -> Option<Self> {
        let omitted: Vec<usize> = inputs.iter().flat_map(|input| input * outputs..(input + 1) * outputs).collect();
        let of_omitted = Cholesky::of_part(covariance, &omitted)?;
        let history = LbfgsHistory::default();
        let model = Self {
            covariance,
            omitted,
            of_omitted,
            history,
            point: None,
            trial: Vec::new(),
            newton_decrement: f64::NAN,
        };
        let mut trial = optimum.to_vec();
        model.project(&mut trial);
        Some(Self { trial, ..model })
    }

    /// Moves to the nearest point at which the omitted parameters are zero, as the information measures distance.
    fn project(&self, parameters: &mut [f64]) {
        let mut multipliers: Vec<f64> = self.omitted.iter().map(|&index| parameters[index]).collect();
        self.of_omitted.solve(&mut multipliers);
        for (&index, multiplier) in self.omitted.iter().zip(multipliers) {
            add_scaled(parameters, -multiplier, self.covariance.col_as_slice(index));
        }
        self.omitted.iter().for_each(|&index| parameters[index] = 0.0);
    }

    fn is_nearly_there(&self) -> bool {
        self.point.as_ref().is_some_and(|point| self.newton_decrement < NEARLY_THERE * point.value)
    }

    /// Moves to the trial, which has this cost, and chooses the next. If that is no better, the model has no point any more.
    fn advance(&mut self, mut cost: Total) {
        self.omitted.iter().for_each(|&index| cost.gradient[index] = 0.0);
        let point = Point::new(self.trial.clone(), cost);
        let is_nearly_there = self.is_nearly_there();
        match self.point.take() {
            Some(last) if is_nearly_there || point.value < last.value => {
                self.history.push(Secant::between(&last, &point))
            }
            Some(_) => return,
            None => {}
        }
        let mut step = point.gradient.clone();
        let precondition = |vector: &mut [f64]| {
            let solved: Vec<f64> = (0..vector.len()).map(|at| dot(self.covariance.col_as_slice(at), vector)).collect();
            vector.copy_from_slice(&solved);
            self.project(vector);
        };
        self.history.solve(&mut step, self.history.scale(precondition), precondition);
        add_scaled(&mut self.trial, -1.0, &step);
        self.newton_decrement = dot(&step, &point.gradient);
        self.point = Some(point);
    }
}
