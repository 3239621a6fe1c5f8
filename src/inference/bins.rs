//! Observed against fitted, in bins.

use serde::Serialize;

use super::ChiSquared;
use crate::domain::Targets;
use crate::metrics::{CalibrationBin, quantile_runs};

/// Hosmer and Lemeshow's check that observed shares match fitted probabilities.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct HosmerLemeshow {
    /// The rows, by decile of fitted probability.
    pub bins: Vec<CalibrationBin>,
    /// `None` with fewer than three bins, or with weights that do not count rows.
    pub test: Option<ChiSquared>,
}

impl HosmerLemeshow {
    pub(super) fn new(bins: Vec<CalibrationBin>, weights_count_rows: bool) -> Self {
        let part = |bin: &CalibrationBin| {
            bin.rows * (bin.observed - bin.predicted).powi(2) / (bin.predicted * (1.0 - bin.predicted)).max(1e-300)
        };
        let statistic = bins.iter().map(part).sum();
        let test = if weights_count_rows { ChiSquared::new(statistic, bins.len().saturating_sub(2)) } else { None };
        Self { bins, test }
    }
}

/// Rows with similar values of one column.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LogOddsBin {
    /// The column's mean.
    pub mean: f64,
    /// Their number, or total weight.
    pub rows: f64,
    /// The share of them that are positive.
    pub share: f64,
    /// The observed log-odds, with a half added to both counts so that it is finite.
    pub observed: f64,
    /// Its standard error.
    pub std_error: f64,
    /// The log-odds of their mean fitted probability.
    pub fitted: f64,
}

/// Up to ten bins by decile of `values`, given each row's fitted probabilities of the two classes.
pub(super) fn log_odds_bins(values: &[f64], probabilities: &[f64], targets: &Targets<f64>) -> Vec<LogOddsBin> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_unstable_by(|&a, &b| values[a].total_cmp(&values[b]));
    let sorted: Vec<(f64, f64)> = order.iter().map(|&row| (values[row], targets.weight(row))).collect();
    let bin = |run: std::ops::Range<usize>| {
        let total = |of: &dyn Fn(usize) -> f64| {
            order[run.clone()].iter().map(|&row| targets.weight(row) * of(row)).sum::<f64>()
        };
        let rows = total(&|_| 1.0);
        let [no, yes] = [0, 1].map(|class| total(&|row| targets.soft_label(row, class)));
        let [q, p] = [0, 1].map(|class| total(&|row| probabilities[2 * row + class]).max(1e-300));
        LogOddsBin {
            mean: total(&|row| values[row] / rows),
            rows,
            share: yes / rows,
            observed: ((yes + 0.5) / (no + 0.5)).ln(),
            std_error: (1.0 / (yes + 0.5) + 1.0 / (no + 0.5)).sqrt(),
            fitted: p.ln() - q.ln(),
        }
    };
    quantile_runs(&sorted, 10).into_iter().map(bin).collect()
}
