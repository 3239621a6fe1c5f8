//! What follows from the order of rows by their log-odds of one class.

use std::ops::Range;

use rayon::prelude::*;
use serde::Serialize;

/// A curve gets a point whenever its two rates together have risen by one part in this many.
const CURVE_STEPS: f64 = 200.0;

/// What would be predicted positive at one threshold.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CurvePoint {
    /// The lowest probability that is predicted positive.
    pub threshold: f64,
    /// The weight of the positive rows at or above it.
    pub true_positives: f64,
    /// The weight of the negative rows at or above it.
    pub false_positives: f64,
}

/// Rows with similar predicted probabilities.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CalibrationBin {
    /// Their number, or total weight.
    pub rows: f64,
    /// Their mean predicted probability.
    pub predicted: f64,
    /// The share of them that are positive.
    pub observed: f64,
}

/// `(log-odds, weight)` from the lowest log-odds up. A negative row's weight is negated.
pub(crate) struct Ranking {
    pub(super) rows: Vec<(f64, f64)>,
    pub(super) positives: f64,
    pub(super) negatives: f64,
}

fn sigmoid(z: f64) -> f64 {
    crate::kernel::sigmoid_pair(z).1
}

impl Ranking {
    /// From each row's log-odds, whether it is positive, and its weight.
    pub fn new(rows: impl Iterator<Item = (f64, bool, f64)>) -> Self {
        let mut rows: Vec<(f64, f64)> =
            rows.map(|(z, is_positive, weight)| (z + 0.0, if is_positive { weight } else { -weight })).collect();
        let [negatives, positives] = Self::class_totals(&rows);
        rows.par_sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        Self { rows, positives, negatives }
    }

    /// The weight of the negative ones among `rows`, and of the positive ones.
    pub(super) fn class_totals(rows: &[(f64, f64)]) -> [f64; 2] {
        rows.iter().fold([0.0; 2], |[n, p], (_, weight)| [n - weight.min(0.0), p + weight.max(0.0)])
    }

    /// How far the two classes' log-odds reach past each other: negative across a gap, and `None` with one class.
    pub(super) fn overlap(&self) -> Option<f64> {
        let range = |is_positive: bool| {
            let of_class = || self.rows.iter().filter(|(_, weight)| (*weight > 0.0) == is_positive);
            Some((of_class().next()?.0, of_class().next_back()?.0))
        };
        let ((lowest_negative, highest_negative), (lowest_positive, highest_positive)) = (range(false)?, range(true)?);
        Some((highest_negative - lowest_positive).min(highest_positive - lowest_negative))
    }

    /// Each distinct log-odds from the highest down, with the true and false positives before and after taking it in.
    fn steps(&self) -> impl Iterator<Item = (f64, [f64; 2], [f64; 2])> {
        self.rows.chunk_by(|a, b| a.0 == b.0).rev().scan([0.0; 2], |counts, tied| {
            let before = *counts;
            tied.iter().for_each(|(_, weight)| *counts = [counts[0] + weight.max(0.0), counts[1] - weight.min(0.0)]);
            Some((tied[0].0, before, *counts))
        })
    }

    /// The chance that a positive row outranks a negative one, with ties as one half.
    pub fn roc_auc(&self) -> Option<f64> {
        let area = |(_, before, after): (f64, [f64; 2], [f64; 2])| {
            (after[1] - before[1]) / self.negatives * ((after[0] + before[0]) / self.positives) / 2.0
        };
        (self.positives > 0.0 && self.negatives > 0.0).then(|| self.steps().map(area).sum::<f64>().min(1.0))
    }

    /// The mean precision over the positive rows, each at its own threshold.
    pub fn average_precision(&self) -> Option<f64> {
        let part = |(_, before, after): (f64, [f64; 2], [f64; 2])| {
            (after[0] - before[0]) / self.positives * (after[0] / (after[0] + after[1]))
        };
        (self.positives > 0.0).then(|| self.steps().map(part).sum::<f64>().min(1.0))
    }

    /// A few hundred thresholds that trace the ROC and precision–recall curves, from the highest down.
    pub fn curve(&self) -> Vec<CurvePoint> {
        let progress = |[tp, fp]: [f64; 2]| {
            (CURVE_STEPS * (tp / self.positives.max(1e-300) + fp / self.negatives.max(1e-300))) as usize
        };
        let shown = self.steps().filter(|&(z, before, after)| {
            before == [0.0; 2] || z == self.rows[0].0 || progress(after) > progress(before)
        });
        let point = |(z, _, [tp, fp]): (f64, _, [f64; 2])| CurvePoint {
            threshold: sigmoid(z),
            true_positives: tp,
            false_positives: fp,
        };
        shown.map(point).collect()
    }

    /// Ten bins cut at the deciles of the predicted probability, or fewer where those tie.
    pub fn calibration(&self) -> Vec<CalibrationBin> {
        let bin = |run: &Range<usize>| {
            let add = |[rows, p, y]: [f64; 3], &(z, weight): &(f64, f64)| {
                [rows + weight.abs(), p + weight.abs() * sigmoid(z), y + weight.max(0.0)]
            };
            let [rows, predicted, observed] = self.rows[run.clone()].iter().fold([0.0; 3], add);
            CalibrationBin { rows, predicted: predicted / rows, observed: observed / rows }
        };
        quantile_runs(&self.rows, 10).par_iter().map(bin).collect()
    }
}

/// Cuts sorted `(value, ±weight)` at their quantiles, as R's `cut(x, quantile(x))` would cut the rows written out.
pub(crate) fn quantile_runs(sorted: &[(f64, f64)], count: usize) -> Vec<Range<usize>> {
    let total: f64 = sorted.iter().map(|(_, weight)| weight.abs()).sum();
    // Successes are kept as a soft label, so their count can come back a rounding away from whole.
    let is_whole = |weight: f64| weight.fract() == 0.0 || (weight - weight.round()).abs() < 1e-9 * weight.abs();
    let one_row = if sorted.iter().all(|&(_, weight)| is_whole(weight)) { 1.0 } else { total / sorted.len() as f64 };
    let mut runs = Vec::new();
    let (mut start, mut end) = (0, 0);
    let mut reached = 0.0;
    for cut in 1..=count {
        // The weight up to the last row at or below this quantile.
        let wanted = (((total / one_row - 1.0) * cut as f64 / count as f64 + 1e-9).floor() + 0.5) * one_row;
        while end < sorted.len() && (reached < wanted || cut == count || sorted[end].0 == sorted[end - 1].0) {
            reached += sorted[end].1.abs();
            end += 1;
        }
        if end > start {
            runs.push(start..end);
        }
        start = end;
    }
    runs
}
