//! Cross-entropy on a tile of logits: the fused twin of `nn::definition`.

use super::vector::sum_pairs;
use super::{Real, vectorised};
use crate::domain::{Link, Output};

/// Returns the weighted sum of the rows' losses, and replaces `logits` by its gradient. `labels` is used up.
pub(super) fn cross_entropy<F: Real>(output: Output, logits: &mut [F], labels: &mut [F], weights: &[F]) -> f64 {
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
            let share = if positive { F::one() - *y } else { *y };
            let excess = weight * (e / (F::one() + e) - share);
            *y = share.mul_add(z.abs(), e.log_one_plus());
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
        let [mut ties, mut others, mut shares, mut loss] = [[F::zero(); GROUP]; 4];
        for (unit, labels) in logits.chunks_exact_mut(stride).zip(labels.chunks_exact_mut(stride)) {
            let (z, y) = (group(unit, at), *group(labels, at));
            for row in 0..GROUP {
                let shifted = z[row] - top[row];
                z[row] = shifted.exp_negative();
                ties[row] += if shifted < F::zero() { F::zero() } else { z[row] };
                others[row] += if shifted < F::zero() { z[row] } else { F::zero() };
                shares[row] += y[row];
                loss[row] = y[row].mul_add(-shifted, loss[row]);
            }
        }
        let mut scale = shares;
        for row in 0..GROUP {
            others[row] += ties[row] - F::one();
            losses[row] += weights[row] * shares[row].mul_add(others[row].log_one_plus(), loss[row]);
            scale[row] = shares[row] / (F::one() + others[row]);
        }
        for (unit, labels) in logits.chunks_exact_mut(stride).zip(labels.chunks_exact_mut(stride)) {
            let (z, y) = (group(unit, at), *group(labels, at));
            for row in 0..GROUP {
                let (usual, at_top) =
                    (z[row].mul_add(scale[row], -y[row]), others[row].mul_add(-scale[row], shares[row] - y[row]));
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
