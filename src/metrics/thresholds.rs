//! What several thresholds would catch and cost.

use rayon::prelude::*;
use serde::Serialize;

use super::evaluation::ratio;
use super::{Ranking, Scored};

const USUAL: [f64; 6] = [0.1, 0.2, 0.3, 0.5, 0.7, 0.9];
/// For a rare class, whose probabilities may never reach the usual ones.
const LOW: [f64; 6] = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05];
/// A threshold below this share of the mean probability flags nearly every row.
const LOWEST_SHARE: f64 = 0.25;

/// What predicting the positive class above one threshold would give. Counts are sums of row weights.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ThresholdMetrics {
    /// The probability above which a row is predicted positive.
    pub threshold: f64,
    /// The positive rows that are caught.
    pub true_positives: f64,
    /// The positive rows that are missed.
    pub false_negatives: f64,
    /// The negative rows that are predicted positive.
    pub false_positives: f64,
    /// The negative rows that are predicted negative.
    pub true_negatives: f64,
    /// The share of the positive rows that are caught.
    pub recall: Option<f64>,
    /// The share of the rows predicted positive that are.
    pub precision: Option<f64>,
    /// The mean cost of a row, at the model's costs or else at those that its own threshold implies.
    pub cost: f64,
}

/// The costs of a false positive and a false negative: those `given`, or else the ones for which `threshold` is the
/// best, with the lesser as 1.
pub(super) fn mistake_costs(given: Option<[f64; 2]>, threshold: f64) -> [f64; 2] {
    given.unwrap_or([threshold, 1.0 - threshold].map(|cost| cost / threshold.min(1.0 - threshold)))
}

impl Ranking {
    /// Round thresholds and the model's `own`, in ascending order.
    pub fn thresholds(&self, own: f64, mean_predicted: f64, costs: [f64; 2]) -> Vec<ThresholdMetrics> {
        let low = LOW.into_iter().filter(|&threshold| threshold >= LOWEST_SHARE * mean_predicted);
        // Costs can give a round threshold but for its last digit.
        let others = low.chain(USUAL).filter(|threshold| (threshold - own).abs() > f64::EPSILON);
        let mut thresholds: Vec<f64> = others.chain([own]).collect();
        thresholds.sort_by(f64::total_cmp);
        thresholds.into_par_iter().map(|threshold| self.at_threshold(threshold, costs)).collect()
    }

    fn at_threshold(&self, threshold: f64, [of_alarm, of_miss]: [f64; 2]) -> ThresholdMetrics {
        let cut = self.rows.partition_point(|&(z, _)| Scored::decide(&[0.0, z], threshold) == 0);
        let [true_negatives, false_negatives] = Self::class_totals(&self.rows[..cut]);
        let [false_positives, true_positives] = Self::class_totals(&self.rows[cut..]);
        let total = self.positives + self.negatives;
        ThresholdMetrics {
            threshold,
            true_positives,
            false_negatives,
            false_positives,
            true_negatives,
            recall: ratio(true_positives, true_positives + false_negatives),
            precision: ratio(true_positives, true_positives + false_positives),
            cost: false_positives / total * of_alarm + false_negatives / total * of_miss,
        }
    }
}
