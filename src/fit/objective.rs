//! What the exact solver minimises: the mean cost plus a penalty.

use faer::Mat;

use super::{Problem, Shards};
use crate::kernel::{self, Cholesky, Design, Labels, Link, Output, Shape, Targets};
use crate::message::Result;

/// The penalty on each input's weights: `ridge / 2 × Σw² + lasso × Σ|w|`.
#[derive(Clone, Debug)]
pub(crate) struct Strengths {
    pub ridge: Vec<f64>,
    pub lasso: Vec<f64>,
}

impl Strengths {
    /// The elastic net of `strength = 1 / (C × total weight)`, on the weights times their `factors`.
    pub fn new(factors: &[f64], strength: f64, l1_ratio: f64) -> Self {
        let each = |size: &dyn Fn(f64) -> f64| factors.iter().map(|&factor| size(factor).min(1e290)).collect();
        Self {
            ridge: each(&|factor| (1.0 - l1_ratio) * strength * factor * factor),
            lasso: each(&|factor| l1_ratio * strength * factor),
        }
    }

    pub fn none(inputs: usize) -> Self {
        Self { ridge: vec![0.0; inputs], lasso: vec![0.0; inputs] }
    }

    pub fn select(&self, inputs: &[usize]) -> Self {
        let pick = |values: &[f64]| inputs.iter().map(|&input| values[input]).collect();
        Self { ridge: pick(&self.ridge), lasso: pick(&self.lasso) }
    }

    pub fn has_lasso(&self) -> bool {
        self.lasso.iter().any(|&lasso| lasso > 0.0)
    }

    pub fn value(&self, parameters: &[f64], outputs: usize) -> f64 {
        let of_input = |((weights, ridge), lasso): ((&[f64], &f64), &f64)| {
            weights.iter().map(|w| (0.5 * ridge * w.abs() + lasso) * w.abs()).sum::<f64>()
        };
        parameters.chunks_exact(outputs).zip(&self.ridge).zip(&self.lasso).map(of_input).sum()
    }
}

#[derive(Clone)]
pub(crate) struct Objective<'a> {
    pub problem: &'a Problem,
    pub strengths: Strengths,
    /// Whether half the log determinant of the information is taken off, as Firth proposed.
    pub firth: bool,
    /// Where the cost is evaluated, if not on the problem's own rows. Those then only give the curvature.
    pub shards: Option<&'a Shards>,
    /// A combination of the parameters that must keep its starting value.
    pub fixed: Option<&'a [f64]>,
}

pub(crate) struct Point {
    pub parameters: Vec<f64>,
    pub value: f64,
    /// Of everything but the L1 penalty.
    pub gradient: Vec<f64>,
}

impl<'a> Objective<'a> {
    pub fn new(problem: &'a Problem, strengths: Strengths) -> Self {
        Self { problem, strengths, firth: false, shards: None, fixed: None }
    }

    pub fn unpenalised(problem: &'a Problem) -> Self {
        Self::new(problem, Strengths::none(problem.design.width()))
    }

    /// The L1 strength on each parameter.
    pub fn lasso(&self) -> Vec<f64> {
        self.strengths
            .lasso
            .iter()
            .chain(&[0.0])
            .flat_map(|&lasso| std::iter::repeat_n(lasso, self.problem.outputs()))
            .collect()
    }

    pub fn evaluate(&self, parameters: Vec<f64>) -> Result<Point> {
        let (cost, mut gradient) = match self.shards {
            Some(shards) => shards.cost(&self.problem.shape, &parameters)?,
            None if self.firth => self.firth_cost(&parameters)?,
            None => self.problem.cost(&parameters)?,
        };
        let outputs = self.problem.outputs();
        for ((slopes, weights), ridge) in
            gradient.chunks_exact_mut(outputs).zip(parameters.chunks_exact(outputs)).zip(&self.strengths.ridge)
        {
            slopes.iter_mut().zip(weights).for_each(|(slope, weight)| *slope += ridge * weight);
        }
        Ok(Point { value: cost + self.strengths.value(&parameters, outputs), parameters, gradient })
    }

    /// Firth's gradient is the ordinary one with half of each row's leverage added to both of its outcomes.
    fn firth_cost(&self, parameters: &[f64]) -> Result<(f64, Vec<f64>)> {
        let Problem { design, targets, .. } = self.problem;
        let curvatures = self.problem.row_curvatures(parameters);
        let Some(information) = Cholesky::new(design.gram(&curvatures)) else {
            return Ok((f64::INFINITY, vec![0.0; parameters.len()]));
        };
        let leverages = quadratic_forms(design, &information.inverse_factor());
        let augment = |row: usize| {
            let (weight, leverage) = (targets.weight(row), leverages[row] * curvatures[row]);
            ((weight * targets.share(row, 1) + leverage / 2.0) / (weight + leverage), weight + leverage)
        };
        let (shares, weights): (Vec<f64>, Vec<f64>) = (0..self.problem.rows()).map(augment).unzip();
        let mut augmented = self.problem.clone();
        augmented.targets =
            Targets { labels: Labels::Shares(shares.into()), weights: Some(weights.into()), ..targets.clone() };
        Ok((
            self.problem.loss(parameters) - 0.5 * information.log_determinant() / targets.total,
            augmented.cost(parameters)?.1,
        ))
    }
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
