//! A design and its targets: what a network without hidden layers is fitted to.
//!
//! Parameters are `[inputs + 1, outputs]`, row-major, with the intercepts last.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use burn::prelude::*;
use burn::tensor::DType;
use faer::Mat;

use super::basis::Substitution;
use crate::domain::{Link, Output, Shape, Targets};
use crate::kernel;
use crate::kernel::{Also, Design, Importance, Inputs, Precision, SecondOrder, Subsample, Total};
use crate::message::Result;
use crate::nn::fused;

#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub design: Design,
    pub targets: Targets<f64>,
    pub shape: Shape,
    /// How the inputs differ from the terms that they stand for.
    pub substitutions: Arc<[Substitution]>,
    pub(super) leverage_bounds: Arc<OnceLock<Vec<f32>>>,
}

impl Problem {
    pub fn new(design: Design, targets: Targets<f64>, classes: usize, link: Link) -> Self {
        Self {
            shape: Shape::classifier(design.width(), &[], classes, link),
            design,
            targets,
            substitutions: Arc::default(),
            leverage_bounds: Arc::default(),
        }
    }

    pub fn rows(&self) -> usize {
        self.design.rows()
    }

    pub fn outputs(&self) -> usize {
        self.shape.outputs()
    }

    pub fn classes(&self) -> usize {
        self.shape.classes()
    }

    pub fn link(&self) -> Link {
        if let Output::Binary(link) = self.shape.output { link } else { Link::Logit }
    }

    /// Some of the inputs, in ascending order.
    pub fn select(&self, inputs: &[usize]) -> Self {
        if inputs.len() == self.design.width() {
            return self.clone();
        }
        self.with_design(self.design.select(inputs))
    }

    pub(super) fn with_design(&self, design: Design) -> Self {
        let problem = Self::new(design, self.targets.clone(), self.classes(), self.link());
        Self { substitutions: self.substitutions.clone(), ..problem }
    }

    /// The same rows under other labels or weights.
    pub(super) fn with_targets(&self, targets: Targets<f64>) -> Self {
        Self { targets, ..self.clone() }
    }

    pub fn priors(&self) -> Vec<f64> {
        self.targets.priors(self.classes())
    }

    /// Zero weights, and the intercepts that give each class its prior.
    pub fn null_parameters(&self, priors: &[f64]) -> Vec<f64> {
        let mut intercepts = self.shape.output.logits(priors, self.outputs());
        if let Some(offsets) = &self.targets.offsets {
            intercepts[0] -= kernel::dot(offsets, &self.targets.relative_weights());
        }
        [vec![0.0; self.design.width() * self.outputs()], intercepts].concat()
    }

    /// The mean cross-entropy and its gradient, by `backward()` on the fused node.
    pub fn cost(&self, parameters: &[f64]) -> Result<(f64, Vec<f64>)> {
        let parameters = Tensor::from_data(parameters, (&Device::flex(), DType::F64));
        fused::read(fused::differentiate(parameters, |parameters| {
            fused::cost(&self.shape, parameters, &self.design, None, &self.targets)
        }))
    }

    /// The same for several models in one pass, and without the node.
    pub(super) fn costs(&self, models: &[&[f64]], with_magnitudes: bool) -> Vec<Total> {
        kernel::costs(&self.design, &self.shape, models, &self.targets, with_magnitudes)
    }

    /// The mean cross-entropy alone.
    pub fn loss(&self, parameters: &[f64]) -> f64 {
        kernel::cost(&self.design, &self.shape, parameters, &self.targets, [false; 2]).value
    }

    /// Roughly the operations in one call of [`Self::cost`].
    pub fn pass_work(&self) -> f64 {
        (self.rows() * (self.design.work(self.outputs()) + 100 * self.outputs()) + 300 * self.shape.parameters()) as f64
            + 3e5
    }

    /// Whether a pass costs next to nothing: about a millisecond.
    pub fn is_small(&self) -> bool {
        self.pass_work() < 2e7
    }

    /// Whether most inputs are the levels of categories, each with rows enough for a diagonal to tell its curvature.
    pub(super) fn has_many_levels(&self) -> bool {
        let levels: usize = self.design.partitions.iter().map(ExactSizeIterator::len).sum();
        levels > 200 && levels > 4 * (self.design.width() - levels) && self.rows() > 10 * levels
    }

    /// One output's score on every row, offset included.
    pub fn scores(&self, parameters: &[f64]) -> Vec<f64> {
        let mut scores = kernel::logits(&self.design, &self.shape, parameters);
        self.targets.offsets.iter().for_each(|offsets| kernel::add_scaled(&mut scores, 1.0, offsets));
        scores
    }

    /// For one output, the second derivative of each row's part of the cost in its score.
    pub fn row_curvatures(&self, parameters: &[f64]) -> Vec<f64> {
        kernel::map_logits(&self.design, &self.shape, parameters, |rows, tile, _, curvatures| {
            self.targets.curvatures(rows.clone(), self.link(), tile);
            curvatures.extend(&tile[..rows.len()]);
        })
    }

    /// For one output, the cost with its gradient and Hessian, in one pass.
    pub(super) fn second_order(&self, parameters: &[f64], precision: Precision, also: Also) -> SecondOrder {
        self.design.second_order(self.link(), parameters, &self.targets, precision, also)
    }

    /// The curvatures that the model expects, whatever the labels. Under the logit link they are the same.
    pub fn row_information(&self, parameters: &[f64]) -> Vec<f64> {
        let information = |(z, weight): (f64, f64)| weight * self.link().at(z).information();
        self.scores(parameters).into_iter().zip(self.targets.relative_weights()).map(information).collect()
    }

    /// For a softmax, each class's probability on every row.
    pub fn probabilities(&self, parameters: &[f64]) -> Vec<Vec<f64>> {
        kernel::class_probabilities(&self.design, &self.shape, parameters)
    }

    /// See [`Design::leverage_bounds`].
    fn leverage_bounds(&self) -> &[f32] {
        // Not computed inside `get_or_init`: while it waits, this thread may take up a job that asks again.
        self.leverage_bounds.get().unwrap_or_else(|| {
            let bounds = self.design.leverage_bounds();
            self.leverage_bounds.get_or_init(|| bounds)
        })
    }

    /// How much rows with these weights matter to a Gram matrix.
    pub(super) fn importance<'a>(&'a self, weights: &'a (dyn Fn(Range<usize>, &mut [f64]) + Sync)) -> Importance<'a> {
        Importance { rows: self.rows(), weights, sizes: self.leverage_bounds() }
    }

    /// `Xᵀ diag(weights) X`, from a sample of about `size` rows if that is given.
    pub(super) fn gram(&self, precision: Precision, weights: &[f64], size: Option<usize>) -> Mat<f64> {
        let Some(size) = size else { return self.design.gram_in(precision, weights) };
        let copy = |rows: Range<usize>, own: &mut [f64]| own.copy_from_slice(&weights[rows]);
        let importance = self.importance(&copy);
        self.gram_of(precision, importance.subsample(importance.total() / size as f64))
    }

    pub(super) fn gram_of(
        &self,
        precision: Precision,
        Subsample { rows, mut weights, factors }: Subsample,
    ) -> Mat<f64> {
        weights.iter_mut().zip(factors).for_each(|(weight, factor)| *weight *= factor);
        self.design.pick(&rows).gram_in(precision, &weights)
    }

    /// About `size` rows, weighted to stand for them all. Rare classes, rare levels and outlying rows stay in.
    pub fn sample(&self, size: usize, priors: &[f64]) -> Self {
        let balanced = self.targets.balancing(priors);
        let importance = self.importance(&balanced);
        self.of_sample(importance.subsample(importance.total() / size as f64))
    }

    /// A copy of some rows, weighted to stand for them all.
    pub(super) fn of_sample(&self, Subsample { rows, factors, .. }: Subsample) -> Self {
        let weights =
            rows.iter().zip(factors).map(|(&row, factor)| self.targets.weight(row as usize) * factor).collect();
        let targets = self.targets.pick(&rows).weighted(weights);
        Self::new(self.design.pick(&rows).compact(), targets, self.classes(), self.link())
    }

    /// The terms of some inputs, in ascending order. The intercept has none.
    pub(super) fn terms_of(&self, inputs: Vec<usize>) -> Vec<usize> {
        let mut terms: Vec<usize> = inputs.iter().filter_map(|&input| self.design.terms.get(input).copied()).collect();
        terms.sort_unstable();
        terms
    }

    /// The intercept, and then the inputs in the order of their terms.
    pub(super) fn term_order(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..=self.design.width()).collect();
        order.sort_by_key(|&input| self.design.terms.get(input));
        order
    }
}
