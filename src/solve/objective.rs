//! What the exact solver minimises: the mean cost plus a penalty.

use faer::Mat;

use super::{Problem, Shards};
use crate::domain::{Labels, Link, Output, Shape, Strengths, Targets};
use crate::kernel;
use crate::kernel::{Cholesky, Design};
use crate::message::Result;

#[derive(Clone)]
pub(crate) struct Objective<'a> {
    pub problem: &'a Problem,
    pub strengths: Strengths,
    /// Whether half the log determinant of the information is taken off, as Firth proposed.
    pub firth: bool,
    /// Where the cost is evaluated, if not on the problem's own rows. Those are then a sample, which gives the curvature.
    pub shards: Option<&'a Shards>,
    /// A combination of the parameters that must keep its starting value.
    pub fixed: Option<&'a [f64]>,
}

pub(super) struct Point {
    pub parameters: Vec<f64>,
    pub value: f64,
    /// Of everything but the L1 penalty.
    pub gradient: Vec<f64>,
    /// For each of the cost's gradients, the sum of the absolute values of the rows' parts. Empty unless asked for.
    pub magnitudes: Vec<f64>,
}

impl<'a> Objective<'a> {
    pub fn new(problem: &'a Problem, strengths: Strengths) -> Self {
        Self { problem, strengths, firth: false, shards: None, fixed: None }
    }

    pub fn unpenalised(problem: &'a Problem) -> Self {
        Self::new(problem, Strengths::none(problem.design.width()))
    }

    /// The L1 strength on each parameter.
    pub(super) fn lasso(&self) -> Vec<f64> {
        let of_inputs = self.strengths.lasso.iter().chain(&[0.0]);
        of_inputs.flat_map(|&lasso| std::iter::repeat_n(lasso, self.problem.outputs())).collect()
    }

    /// What a change in the objective is measured against. Firth's objective can be of either sign.
    pub(super) fn scale(&self, point: &Point) -> f64 {
        if self.firth { point.value.abs().max(0.01) } else { point.value }
    }

    pub(super) fn evaluate(&self, parameters: Vec<f64>, with_magnitudes: bool) -> Result<Point> {
        let mut point = if self.firth {
            self.firth_cost(parameters, with_magnitudes)?
        } else {
            cost(self.problem, self.shards, parameters, with_magnitudes)?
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
        let Some((augmented, log_determinant)) = augmented(self.problem, &parameters) else {
            let zeros = vec![0.0; parameters.len()];
            return Ok(Point { parameters, value: f64::INFINITY, gradient: zeros.clone(), magnitudes: zeros });
        };
        let value = self.problem.loss(&parameters) - 0.5 * log_determinant / self.problem.targets.total;
        Ok(Point { value, ..cost(&augmented, None, parameters, with_magnitudes)? })
    }
}

fn cost(problem: &Problem, shards: Option<&Shards>, parameters: Vec<f64>, with_magnitudes: bool) -> Result<Point> {
    let audit = with_magnitudes.then(|| kernel::audit(&problem.design, &problem.shape, &parameters, &problem.targets));
    let ((value, gradient), magnitudes) = match (shards, audit) {
        (Some(shards), audit) => (shards.cost(&problem.shape, &parameters)?, audit.map(|audit| audit.magnitudes)),
        (None, Some(audit)) => ((audit.value, audit.gradient), Some(audit.magnitudes)),
        (None, None) => (problem.cost(&parameters)?, None),
    };
    Ok(Point { parameters, value, gradient, magnitudes: magnitudes.unwrap_or_default() })
}

/// The rows whose ordinary gradient is Firth's: half of each one's leverage is added to both of its outcomes.
///
/// They come with the log determinant of the information, or not at all if that is singular.
pub(super) fn augmented(problem: &Problem, parameters: &[f64]) -> Option<(Problem, f64)> {
    let Problem { design, targets, .. } = problem;
    let curvatures = problem.row_curvatures(parameters);
    let information = Cholesky::new(design.gram(&curvatures))?;
    let forms = quadratic_forms(design, &information.inverse_factor());
    let augment = |row: usize| {
        let (weight, leverage) = (targets.weight(row), forms[row] * curvatures[row]);
        ((weight * targets.soft_label(row, 1) + leverage / 2.0) / (weight + leverage), weight + leverage)
    };
    let (soft_labels, weights): (Vec<f64>, Vec<f64>) = (0..problem.rows()).map(augment).unzip();
    let labels = Labels::Soft(soft_labels.into(), 1);
    let targets = Targets { labels, weights: Some(weights.into()), ..targets.clone() };
    Some((problem.with_targets(targets), information.log_determinant()))
}

/// `‖factor × x‖²` for each row `x` of a design, with its intercept last.
pub(crate) fn quadratic_forms(design: &Design, factor: &Mat<f64>) -> Vec<f64> {
    let shape = Shape::new(design.width(), &[], factor.nrows(), Output::Binary(Link::Logit));
    let weights: Vec<f64> = (0..factor.ncols()).flat_map(|input| factor.col_as_slice(input).iter().copied()).collect();
    kernel::map_logits(design, &shape, &weights, |rows, tile, stride, forms| {
        let start = forms.len();
        forms.resize(start + rows.len(), 0.0);
        for unit in tile.chunks_exact(stride) {
            forms[start..].iter_mut().zip(unit).for_each(|(form, z)| *form += z * z);
        }
    })
}
