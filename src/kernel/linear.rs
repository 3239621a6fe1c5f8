//! Models without hidden layers, several to a pass. Side by side they are one wide layer, which reads each row once.

use std::ops::Range;

use super::loss::softmax_tile;
use super::pass::{Pass, stride, work};
use super::split::{LEAST_WORK, fold, for_each, part_size, tiles};
use super::{Design, Inputs, Real, add_scaled, sum, vectorised};
use crate::domain::{Labels, Link, Output, Shape, Targets};

/// Units that repay reading the rows. More would only crowd the tile out of the cache.
const UNITS_IN_A_PASS: usize = 64;

/// A sum over the rows, and its gradient in one model's parameters.
pub(crate) struct Total {
    pub value: f64,
    pub gradient: Vec<f64>,
    /// For each of the gradients, the sum of the absolute values of the rows' parts. Empty unless asked for.
    pub magnitudes: Vec<f64>,
}

impl Shape {
    /// How many models of this shape to give to one pass.
    pub fn models_in_a_pass(&self) -> usize {
        UNITS_IN_A_PASS.div_ceil(self.outputs())
    }
}

/// Each model's mean cross-entropy.
pub(crate) fn costs(
    design: &Design,
    shape: &Shape,
    models: &[&[f64]],
    targets: &Targets<f64>,
    with_magnitudes: bool,
) -> Vec<Total> {
    totals(design, shape, models, with_magnitudes.then_some(targets), |_, rows, logits, spare| {
        targets.cross_entropy(rows, shape.output, logits, spare)
    })
}

/// For each model, the probability that it gives its own one of `classes`, summed over the rows with these `weights`.
pub(crate) fn probabilities(
    design: &Design,
    shape: &Shape,
    (models, classes): (&[&[f64]], &[usize]),
    weights: &[f64],
    offsets: Option<&[f64]>,
) -> Vec<Total> {
    totals(design, shape, models, None, |model, rows, logits, own| {
        offsets.iter().for_each(|offsets| add_scaled(logits, 1.0, &offsets[rows.clone()]));
        own.clear();
        own.extend(&weights[rows.clone()]);
        own.resize(stride(rows.len()), 0.0);
        vectorised!(weigh_probabilities(shape.output, classes[model], logits, own));
        sum(own)
    })
}

/// For a softmax, each class's probability on every row.
pub(crate) fn class_probabilities(design: &Design, shape: &Shape, parameters: &[f64]) -> Vec<Vec<f64>> {
    let mut probabilities: Vec<Vec<f64>> = (0..shape.outputs()).map(|_| vec![0.0; design.rows()]).collect();
    let size = part_size(design.rows(), LEAST_WORK.div_ceil(work(design, shape)).max(256));
    let mut of_classes: Vec<_> = probabilities.iter_mut().map(|class| class.chunks_mut(size)).collect();
    let parts = tiles(0..design.rows(), size)
        .map(|rows| (rows, Vec::from_iter(of_classes.iter_mut().flat_map(Iterator::next))));
    for_each(parts, |(part, mut classes)| {
        let mut pass = Pass::new(design, shape, parameters);
        for rows in pass.tiles(part.clone()) {
            pass.forward(rows.clone());
            vectorised!(softmax_tile(&mut pass.layers[0], stride(rows.len())));
            for (class, unit) in classes.iter_mut().zip(pass.layers[0].chunks_exact(stride(rows.len()))) {
                class[rows.start - part.start..][..rows.len()].copy_from_slice(&unit[..rows.len()]);
            }
        }
    });
    probabilities
}

/// Multiplies each row's weight by its probability of `class`, and leaves the gradient of that in place of its logits.
#[inline(always)]
fn weigh_probabilities(output: Output, class: usize, logits: &mut [f64], weights: &mut [f64]) {
    let sign = if class == 0 { -1.0 } else { 1.0 };
    match output {
        Output::Binary(Link::Logit) => {
            for (z, weight) in logits.iter_mut().zip(weights) {
                let e = (-z.abs()).exp_negative();
                let likelier = 1.0 / (1.0 + e);
                let slope = sign * *weight * e * likelier * likelier;
                *weight *= if sign * *z < 0.0 { e * likelier } else { likelier };
                *z = slope;
            }
        }
        Output::Binary(link) => {
            for (z, weight) in logits.iter_mut().zip(weights) {
                let curve = link.at(*z);
                *z = sign * *weight * curve.slope();
                *weight *= if class == 0 { curve.ln_q.exp() } else { curve.p() };
            }
        }
        Output::Softmax => {
            softmax_tile(logits, weights.len());
            let own = &logits[class * weights.len()..];
            weights.iter_mut().zip(own).for_each(|(weight, p)| *weight *= p);
            for (other, unit) in logits.chunks_exact_mut(weights.len()).enumerate() {
                let is_own = f64::from(other == class);
                unit.iter_mut().zip(&*weights).for_each(|(p, weight)| *p = weight * (is_own - *p));
            }
        }
    }
}

/// `measure(model, rows, logits, spare)` returns the rows' part of a model's total, and leaves its gradient in place of
/// the logits. The magnitudes are found if the targets that it is `audited` against are given.
fn totals(
    design: &Design,
    shape: &Shape,
    models: &[&[f64]],
    audited: Option<&Targets<f64>>,
    measure: impl Fn(usize, Range<usize>, &mut [f64], &mut Vec<f64>) -> f64 + Sync,
) -> Vec<Total> {
    let outputs = shape.outputs();
    let wide = Shape::new(design.width(), &[], models.len() * outputs, shape.output);
    let mut parameters = Vec::with_capacity(wide.parameters());
    for input in 0..=design.width() {
        models.iter().for_each(|model| parameters.extend(&model[input * outputs..][..outputs]));
    }
    let part = |rows: Range<usize>| {
        let (mut pass, mut spare) = (Pass::new(design, &wide, &parameters), Vec::new());
        let lengths = [models.len(), parameters.len(), audited.map_or(0, |_| parameters.len())];
        let [mut values, mut gradient, mut magnitudes] = lengths.map(|length| vec![0.0; length]);
        for rows in pass.tiles(rows) {
            pass.forward(rows.clone());
            for (model, logits) in pass.layers[0].chunks_exact_mut(outputs * stride(rows.len())).enumerate() {
                values[model] += measure(model, rows.clone(), logits, &mut spare);
            }
            pass.backward(rows.clone(), &mut gradient);
            if let Some(targets) = audited {
                design.add_magnitudes((rows, &pass.gathered), targets, &mut pass.layers[0], &mut magnitudes);
            }
        }
        [values, gradient, magnitudes]
    };
    let [values, gradient, magnitudes] = fold(
        design.rows(),
        work(design, &wide),
        parameters.len() + design.overhead(wide.outputs()),
        part,
        |left, right| left.iter_mut().zip(right).for_each(|(left, right)| add_scaled(left, 1.0, &right)),
    );
    let of_model = |(model, value): (usize, f64)| {
        let own =
            |all: &[f64]| all.chunks_exact(outputs).skip(model).step_by(models.len()).flatten().copied().collect();
        Total { value, gradient: own(&gradient), magnitudes: own(&magnitudes) }
    };
    values.into_iter().enumerate().map(of_model).collect()
}

impl Design {
    /// Adds the sizes of these rows' parts in each gradient, from their tile of `residuals`, which is used up.
    pub(super) fn add_magnitudes(
        &self,
        (rows, gathered): (Range<usize>, &[f64]),
        targets: &Targets<f64>,
        residuals: &mut [f64],
        magnitudes: &mut [f64],
    ) {
        let stride = stride(rows.len());
        let (weights, intercepts) = magnitudes.split_at_mut(self.width() * (residuals.len() / stride));
        for (total, residuals) in intercepts.iter_mut().zip(residuals.chunks_exact_mut(stride)) {
            to_sizes(residuals, rows.clone(), targets);
            *total += sum(residuals);
        }
        self.transposed_product::<true>(rows, gathered, residuals, weights);
    }
}

fn to_sizes(residuals: &mut [f64], rows: Range<usize>, targets: &Targets<f64>) {
    vectorised!(residuals.iter_mut().for_each(|residual| *residual = residual.abs()));
    // A row of successes and failures has a residual for each, and those cancel too.
    if let Labels::Soft(labels, _) = &targets.labels {
        for (size, row) in residuals.iter_mut().zip(rows) {
            *size += 2.0 * labels[row] * (1.0 - labels[row]) * targets.weight(row) / targets.total;
        }
    }
}
