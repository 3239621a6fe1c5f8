//! What the exact solver minimises: the mean cost plus a penalty.

use faer::Mat;

use super::{Problem, Shards};
use crate::domain::{Labels, Strengths, Targets};
use crate::kernel::{Also, Cholesky, Precision, SecondOrder, Total};
use crate::message::Result;

#[derive(Clone)]
pub(crate) struct Objective<'a> {
    pub problem: &'a Problem,
    pub strengths: Strengths,
    /// Whether half the log determinant of the information is taken off, as Firth proposed.
    pub firth: bool,
    /// Where the cost is evaluated, if not on the problem's own rows. Those are then a sample, which gives the curvature.
    pub population: Option<&'a Shards>,
    /// A combination of the parameters that must keep its starting value.
    pub fixed: Option<&'a [f64]>,
    /// Of the first Hessians. Newton's own are always in `f64`.
    pub precision: Precision,
}

pub(super) struct Point {
    pub parameters: Vec<f64>,
    pub value: f64,
    /// Of everything but the L1 penalty.
    pub gradient: Vec<f64>,
    /// For each of the cost's gradients, the sum of the absolute values of the rows' parts. Empty unless asked for.
    pub magnitudes: Vec<f64>,
    /// Under Firth's penalty, the rows whose ordinary gradient this is. Their Hessian stands for its own.
    pub augmented: Option<Problem>,
    /// The cost's, if it was asked for and has not been used yet.
    pub hessian: Option<Mat<f64>>,
}

/// What to find at a point besides its value and its gradient.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extra {
    None,
    Magnitudes,
    /// This and the next are for objectives that [have a second order](Objective::has_second_order).
    Hessian(Precision),
    /// The magnitudes and the Hessian: all that the last point of a maximum-likelihood fit needs.
    Information,
}

impl Point {
    pub fn new(parameters: Vec<f64>, Total { value, gradient, magnitudes }: Total) -> Self {
        Self { parameters, value, gradient, magnitudes, augmented: None, hessian: None }
    }
}

impl<'a> Objective<'a> {
    pub fn new(problem: &'a Problem, strengths: Strengths) -> Self {
        Self { problem, strengths, firth: false, population: None, fixed: None, precision: Precision::Double }
    }

    pub fn unpenalised(problem: &'a Problem) -> Self {
        Self::new(problem, Strengths::none(problem.design.width()))
    }

    /// The L1 strength on each parameter.
    pub(super) fn lasso(&self) -> Vec<f64> {
        let of_inputs = self.strengths.lasso.iter().chain(&[0.0]);
        of_inputs.flat_map(|&lasso| std::iter::repeat_n(lasso, self.problem.outputs())).collect()
    }

    /// Of the parameters with the same probabilities, finds those that are penalised least. All of an input's classes can
    /// move together, and so can all of a category's levels, against the intercept.
    pub(super) fn recentre(&self, parameters: &mut [f64]) {
        let (design, outputs) = (&self.problem.design, self.problem.outputs());
        self.strengths.recentre(parameters, outputs);
        for (run, output) in design.partitions.iter().flat_map(|run| (0..outputs).map(move |output| (run, output))) {
            let indices = run.clone().map(|input| input * outputs + output);
            let weights: Vec<f64> = indices.clone().map(|index| parameters[index]).collect();
            let centre = self.strengths.centre(run.start, &weights);
            indices.for_each(|index| parameters[index] -= centre);
            parameters[design.width() * outputs + output] += centre;
        }
    }

    /// What a change in the objective is measured against. Firth's objective can be of either sign.
    pub(super) fn scale(&self, point: &Point) -> f64 {
        if self.firth { point.value.abs().max(0.01) } else { point.value }
    }

    /// Whether a pass can bring the exact Hessian along.
    pub(super) fn has_second_order(&self) -> bool {
        self.problem.outputs() == 1 && !self.firth && self.population.is_none()
    }

    pub fn value_and_gradient(&self, parameters: &[f64]) -> Result<(f64, Vec<f64>)> {
        self.evaluate(parameters.to_vec(), Extra::None).map(|point| (point.value, point.gradient))
    }

    pub(super) fn evaluate(&self, parameters: Vec<f64>, extra: Extra) -> Result<Point> {
        let second_order = |parameters: Vec<f64>, precision: Precision, also: Also| {
            let SecondOrder { total, hessian, .. } = self.problem.second_order(&parameters, precision, also);
            Point { hessian: Some(hessian), ..Point::new(parameters, total) }
        };
        let mut point = match extra {
            _ if self.firth => self.firth_cost(parameters, extra == Extra::Magnitudes)?,
            Extra::Hessian(precision) => second_order(parameters, precision, Also::Nothing),
            Extra::Information => second_order(parameters, Precision::Double, Also::Magnitudes),
            _ => cost(self.problem, self.population, parameters, extra == Extra::Magnitudes)?,
        };
        let outputs = self.problem.outputs();
        let inputs = point.gradient.chunks_exact_mut(outputs).zip(point.parameters.chunks_exact(outputs));
        for ((gradients, weights), ridge) in inputs.zip(&self.strengths.ridge) {
            gradients.iter_mut().zip(weights).for_each(|(gradient, weight)| *gradient += ridge * weight);
        }
        point.value += self.strengths.value(&point.parameters, outputs);
        Ok(point)
    }

    fn firth_cost(&self, parameters: Vec<f64>, with_magnitudes: bool) -> Result<Point> {
        let SecondOrder { total, hessian, curvatures } =
            self.problem.second_order(&parameters, Precision::Double, Also::Curvatures);
        let Some(information) = Cholesky::new(hessian) else {
            let zeros = vec![0.0; parameters.len()];
            return Ok(Point::new(
                parameters,
                Total { value: f64::INFINITY, gradient: zeros.clone(), magnitudes: zeros },
            ));
        };
        let value = total.value - 0.5 * information.log_determinant() / self.problem.targets.total;
        let augmented = augmented(self.problem, &information, curvatures);
        let point = cost(&augmented, None, parameters, with_magnitudes)?;
        Ok(Point { value, augmented: Some(augmented), ..point })
    }
}

fn cost(problem: &Problem, population: Option<&Shards>, parameters: Vec<f64>, with_magnitudes: bool) -> Result<Point> {
    let audit = || problem.costs(&[&parameters], true).remove(0);
    let mut total = match population {
        Some(population) => population.cost(&problem.shape, &parameters)?,
        None if with_magnitudes => audit(),
        None => problem.cost(&parameters).map(|(value, gradient)| Total { value, gradient, magnitudes: Vec::new() })?,
    };
    // Shards give none, so the sample's stand in.
    if with_magnitudes && total.magnitudes.is_empty() {
        total.magnitudes = audit().magnitudes;
    }
    Ok(Point::new(parameters, total))
}

/// The rows whose ordinary gradient is Firth's: half of each one's leverage is added to both of its outcomes.
fn augmented(problem: &Problem, information: &Cholesky, curvatures: Vec<f64>) -> Problem {
    let Problem { design, targets, .. } = problem;
    let (mut soft_labels, mut weights) = (design.quadratic_forms(&information.inverse_factor()), curvatures);
    for (row, (form, curvature)) in soft_labels.iter_mut().zip(&mut weights).enumerate() {
        let (weight, leverage) = (targets.weight(row), *form * *curvature);
        (*form, *curvature) =
            ((weight * targets.soft_label(row, 1) + leverage / 2.0) / (weight + leverage), weight + leverage);
    }
    let labels = Labels::Soft(soft_labels.into(), 1);
    problem.with_targets(Targets { labels, weights: Some(weights.into()), ..targets.clone() })
}
