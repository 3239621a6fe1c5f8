//! Cross-entropy on a tile of logits: the fused twin of `nn::definition`.

use std::ops::Range;

use super::pass::stride;
use super::split::tiles;
use super::vector::sum_pairs;
use super::{Real, add_scaled, vectorised};
use crate::domain::{Labels, Link, Output, Targets};

/// Returns the weighted sum of the rows' losses, and replaces `logits` by its gradient. `labels` is used up.
fn cross_entropy<F: Real>(output: Output, logits: &mut [F], labels: &mut [F], weights: &[F]) -> f64 {
    vectorised! {
        match output {
            Output::Binary(Link::Logit) => sigmoid(logits, labels, weights),
            Output::Binary(link) => linked(link, logits, labels, weights),
            Output::Softmax => softmax(logits, labels, weights),
        }
    }
}

#[inline(always)]
fn sigmoid<F: Real>(logits: &mut [F], labels: &mut [F], weights: &[F]) -> f64 {
    let (stride, mut total) = (weights.len(), 0.0);
    for (logits, labels) in logits.chunks_exact_mut(stride).zip(labels.chunks_exact_mut(stride)) {
        for ((z, y), &weight) in logits.iter_mut().zip(labels.iter_mut()).zip(weights) {
            // Everything is measured from the less likely class, whose probability keeps its digits.
            let (e, positive) = ((-z.abs()).exp_negative(), *z > F::zero());
            let label = if positive { F::one() - *y } else { *y };
            let excess = weight * (e / (F::one() + e) - label);
            *y = label.mul_add(z.abs(), e.log_one_plus());
            *z = if positive { -excess } else { excess };
        }
        total += sum_pairs(labels, weights, |loss, weight| loss * weight).wide();
    }
    total
}

fn linked<F: Real>(link: Link, logits: &mut [F], labels: &[F], weights: &[F]) -> f64 {
    let mut total = 0.0;
    for ((z, y), weight) in logits.iter_mut().zip(labels).zip(weights) {
        let curve = link.at(z.wide());
        total += weight.wide() * curve.loss(y.wide());
        *z = F::of(weight.wide() * curve.gradient(y.wide()));
    }
    total
}

/// Rows that go through a softmax together, with their running sums in registers. Strides are multiples of it.
pub(super) const GROUP: usize = 32;

#[inline(always)]
fn group<F>(unit: &mut [F], at: usize) -> &mut [F; GROUP] {
    &mut unit.as_chunks_mut().0[at]
}

#[inline(always)]
fn largest<F: Real>(logits: &mut [F], stride: usize, at: usize) -> [F; GROUP] {
    let mut top = [F::neg_infinity(); GROUP];
    for unit in logits.chunks_exact_mut(stride) {
        for (top, &mut z) in top.iter_mut().zip(group(unit, at)) {
            *top = if z > *top { z } else { *top };
        }
    }
    top
}

#[inline(always)]
fn softmax<F: Real>(logits: &mut [F], labels: &mut [F], weights: &[F]) -> f64 {
    let (stride, mut losses) = (weights.len(), [F::zero(); GROUP]);
    for (at, weights) in weights.as_chunks::<GROUP>().0.iter().enumerate() {
        // Shifted by the row's largest logit, since exp overflows above 709. That logit's 1 is kept out of `others`,
        // so that a confident row's small loss keeps its digits.
        let top = largest(logits, stride, at);
        let [mut ties, mut others, mut label_sums, mut loss] = [[F::zero(); GROUP]; 4];
        for (unit, labels) in logits.chunks_exact_mut(stride).zip(labels.chunks_exact_mut(stride)) {
            let (z, y) = (group(unit, at), *group(labels, at));
            for row in 0..GROUP {
                let shifted = z[row] - top[row];
                z[row] = shifted.exp_negative();
                ties[row] += if shifted < F::zero() { F::zero() } else { z[row] };
                others[row] += if shifted < F::zero() { z[row] } else { F::zero() };
                label_sums[row] += y[row];
                loss[row] = y[row].mul_add(-shifted, loss[row]);
            }
        }
        let mut scale = label_sums;
        for row in 0..GROUP {
            others[row] += ties[row] - F::one();
            losses[row] += weights[row] * label_sums[row].mul_add(others[row].log_one_plus(), loss[row]);
            scale[row] = label_sums[row] / (F::one() + others[row]);
        }
        for (unit, labels) in logits.chunks_exact_mut(stride).zip(labels.chunks_exact_mut(stride)) {
            let (z, y) = (group(unit, at), *group(labels, at));
            for row in 0..GROUP {
                let (usual, at_top) =
                    (z[row].mul_add(scale[row], -y[row]), others[row].mul_add(-scale[row], label_sums[row] - y[row]));
                z[row] = weights[row] * if z[row] < F::one() { usual } else { at_top };
            }
        }
    }
    sum_pairs(&losses, &losses, |loss, _| loss).wide()
}

/// Turns a tile of logits into probabilities, in place.
#[inline(always)]
pub(super) fn softmax_tile<F: Real>(logits: &mut [F], stride: usize) {
    for at in 0..stride / GROUP {
        let (top, mut total) = (largest(logits, stride, at), [F::zero(); GROUP]);
        for unit in logits.chunks_exact_mut(stride) {
            for ((z, &top), total) in group(unit, at).iter_mut().zip(&top).zip(&mut total) {
                *z = (*z - top).exp_negative();
                *total += *z;
            }
        }
        total = total.map(F::recip);
        for unit in logits.chunks_exact_mut(stride) {
            group(unit, at).iter_mut().zip(total).for_each(|(z, scale)| *z *= scale);
        }
    }
}

/// The probabilities of the negative and the positive class at these log-odds, each with its own digits.
#[inline]
pub(crate) fn sigmoid_pair(log_odds: f64) -> (f64, f64) {
    let e = (-log_odds.abs()).exp();
    let likelier = 1.0 / (1.0 + e);
    if log_odds < 0.0 { (likelier, e * likelier) } else { (e * likelier, likelier) }
}

/// Turns `[rows, classes]` logits into probabilities, in place.
#[inline]
pub(crate) fn softmax_rows(logits: &mut [f64], classes: usize) {
    for row in logits.chunks_exact_mut(classes) {
        if let [negative, positive] = row {
            (*negative, *positive) = sigmoid_pair(*positive - *negative);
            continue;
        }
        let top = row.iter().fold(f64::NEG_INFINITY, |top, &z| if z > top { z } else { top });
        let mut total = 0.0;
        for z in row.iter_mut() {
            *z = (*z - top).exp();
            total += *z;
        }
        row.iter_mut().for_each(|p| *p /= total);
    }
}

/// The mean cross-entropy of `[rows, outputs]` logits, times `scale`.
pub(crate) fn cost_of_logits(logits: &[f32], scale: f64, output: Output, targets: &Targets<f32>) -> f64 {
    const TILE_ROWS: usize = 256;
    let outputs = logits.len() / targets.rows().max(1);
    let mut buffer = Vec::new();
    let of_tile = |rows: Range<usize>| {
        let stride = rows.len().next_multiple_of(GROUP);
        buffer.clear();
        buffer.resize((2 * outputs + 1) * stride, 0.0);
        let (tile, rest) = buffer.split_at_mut(outputs * stride);
        let (labels, weights) = rest.split_at_mut(outputs * stride);
        for (row, logits) in logits[rows.start * outputs..rows.end * outputs].chunks_exact(outputs).enumerate() {
            logits.iter().enumerate().for_each(|(unit, logit)| tile[unit * stride + row] = logit * scale as f32);
        }
        targets.load(rows, labels, weights);
        cross_entropy(output, tile, labels, weights)
    };
    tiles(0..targets.rows(), TILE_ROWS).map(of_tile).sum()
}

impl<F: Real> Targets<F> {
    /// Returns these rows' part of the mean cost, and leaves its gradient in place of their tile of `logits`.
    pub(super) fn cross_entropy(
        &self,
        rows: Range<usize>,
        output: Output,
        logits: &mut [F],
        spare: &mut Vec<F>,
    ) -> f64 {
        if let Some(offsets) = &self.offsets {
            add_scaled(logits, F::one(), &offsets[rows.clone()]);
        }
        spare.resize(logits.len() + stride(rows.len()), F::zero());
        let (labels, weights) = spare.split_at_mut(logits.len());
        vectorised!(self.load(rows, labels, weights));
        cross_entropy(output, logits, labels, weights)
    }

    /// Writes a tile of labels and each row's part in the mean. Rows of padding get no weight.
    #[inline(always)]
    fn load(&self, rows: Range<usize>, labels: &mut [F], weights: &mut [F]) {
        let (stride, outputs) = (weights.len(), labels.len() / weights.len());
        for (unit, labels) in labels.chunks_exact_mut(stride).enumerate() {
            match &self.labels {
                Labels::Classes(classes) => {
                    let class = if outputs == 1 { 1 } else { unit as u32 };
                    for (label, &found) in labels.iter_mut().zip(&classes[rows.clone()]) {
                        *label = if found == class { F::one() } else { F::zero() };
                    }
                }
                Labels::Soft(soft_labels, _) => {
                    for (label, row) in labels.iter_mut().zip(rows.clone()) {
                        *label = soft_labels[row * outputs + unit];
                    }
                }
            }
        }
        let (weights, padding) = weights.split_at_mut(rows.len());
        let scale = F::of(if self.total > 0.0 { self.total.recip() } else { 0.0 });
        match &self.weights {
            Some(given) => weights.iter_mut().zip(&given[rows]).for_each(|(weight, &given)| *weight = given * scale),
            None => weights.fill(scale),
        }
        padding.fill(F::zero());
    }
}

impl Targets<f64> {
    /// For one output, replaces each of these rows' scores by the second derivative of its part of the mean cost.
    pub fn curvatures(&self, rows: Range<usize>, link: Link, scores: &mut [f64]) {
        self.offsets.iter().for_each(|offsets| add_scaled(scores, 1.0, &offsets[rows.clone()]));
        let share = self.total.recip();
        if link == Link::Logit {
            vectorised! {
                for z in scores.iter_mut() {
                    let e = (-z.abs()).exp_negative();
                    *z = e / ((1.0 + e) * (1.0 + e));
                }
            }
        } else {
            scores
                .iter_mut()
                .zip(rows.clone())
                .for_each(|(z, row)| *z = link.at(*z).curvature(self.soft_label(row, 1)));
        }
        vectorised! {
            match &self.weights {
                Some(weights) => scores.iter_mut().zip(&weights[rows]).for_each(|(z, weight)| *z *= weight * share),
                None => scores.iter_mut().for_each(|z| *z *= share),
            }
        }
    }
}
