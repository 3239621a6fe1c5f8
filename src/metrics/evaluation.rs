//! How well predictions match labels.

use std::sync::Arc;

use serde::Serialize;

use super::thresholds::mistake_costs;
use super::{CalibrationBin, CurvePoint, Ranking, ThresholdMetrics, WeightKind};
use crate::domain::{Labels, Targets, entropy};
use crate::kernel::map_each;
use crate::message::{Error, Result, limits};
use crate::terms::Caveat;

/// How well a model predicts labelled rows. Counts are sums of row weights. It displays as a short report.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Evaluation {
    /// The rows that were scored.
    pub rows: usize,
    /// The rows that had no label or could not be scored.
    pub rows_dropped: usize,
    /// Why, and which rows were scored with a reservation.
    pub caveats: Vec<Caveat>,
    /// The classes, in the order of everything below.
    pub classes: Vec<String>,
    /// `confusion[true][predicted]`
    pub confusion: Vec<Vec<f64>>,
    /// The share of rows that were predicted rightly.
    pub accuracy: f64,
    /// The mean cross-entropy, from the logits and unclipped.
    pub log_loss: f64,
    /// Precision and recall of each class.
    pub by_class: Vec<ClassMetrics>,
    /// What only two classes have.
    pub binary: Option<BinaryMetrics>,
}

/// One class against the rest. A ratio of nothing to nothing is `None`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ClassMetrics {
    /// The rows that are truly of this class.
    pub rows: f64,
    /// The share of the rows predicted as this class that are of it.
    pub precision: Option<f64>,
    /// The share of this class's rows that were predicted as it.
    pub recall: Option<f64>,
    /// The harmonic mean of precision and recall.
    pub f1: Option<f64>,
}

/// The positive class against the negative one. A ratio of nothing to nothing is `None`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BinaryMetrics {
    /// The probability above which a row is predicted positive.
    pub threshold: f64,
    /// The costs of a false positive and of a false negative, if they set the threshold.
    pub costs: Option<[f64; 2]>,
    /// The share of the rows predicted positive that are.
    pub precision: Option<f64>,
    /// The share of the positive rows that were found.
    pub recall: Option<f64>,
    /// The share of the negative rows that were predicted negative.
    pub specificity: Option<f64>,
    /// The harmonic mean of precision and recall.
    pub f1: Option<f64>,
    /// Matthews' correlation between labels and predictions.
    pub mcc: Option<f64>,
    /// The area under the ROC curve.
    pub roc_auc: Option<f64>,
    /// Its 95% limits, by DeLong's method. `None` where the rows show no variance, or their weights are fractional counts.
    pub roc_auc_interval: Option<[f64; 2]>,
    /// The step sum under the precision–recall curve.
    pub average_precision: Option<f64>,
    /// The mean squared error of the probability.
    pub brier: f64,
    /// The mean probability of the positive class.
    pub mean_predicted: f64,
    /// The share of the rows that are positive.
    pub mean_observed: f64,
    /// Of a logistic fit on the predicted log-odds. Below 1, the probabilities are too extreme. `None` unless the
    /// classes' scores overlap.
    pub calibration_slope: Option<f64>,
    /// Of a logistic fit with the predicted log-odds as an offset. Below 0, the probabilities are too high.
    pub calibration_intercept: Option<f64>,
    /// What round thresholds, and the model's own, would catch and cost. The lowest comes first.
    pub thresholds: Vec<ThresholdMetrics>,
    /// Points on the ROC and precision–recall curves.
    pub curve: Vec<CurvePoint>,
    /// Observed against predicted shares, by decile.
    pub calibration: Vec<CalibrationBin>,
}

impl BinaryMetrics {
    /// What a false positive and a false negative cost: as given, or as the threshold implies.
    pub(crate) fn mistake_costs(&self) -> [f64; 2] {
        mistake_costs(self.costs, self.threshold)
    }
}

/// Rows' `[rows, classes]` logits beside their targets.
pub(crate) struct Scored<'a> {
    pub logits: &'a [f64],
    pub targets: &'a Targets<f64>,
    pub classes: usize,
    pub threshold: f64,
}

/// `ln Σ exp`, with the digits of a sum that one term dominates.
fn log_sum_exp(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let (index, top) =
        values.clone().enumerate().fold((0, f64::NEG_INFINITY), |top, next| if next.1 > top.1 { next } else { top });
    let others = values.enumerate().filter(|&(other, _)| other != index);
    top + others.map(|(_, value)| (value - top).exp()).sum::<f64>().ln_1p()
}

impl Scored<'_> {
    /// The predicted class. With two, the positive one if its probability is above the threshold.
    #[inline]
    pub fn decide(logits: &[f64], threshold: f64) -> usize {
        match *logits {
            [negative, positive] if threshold == 0.5 => usize::from(positive > negative),
            [negative, positive] => usize::from(positive - negative > (threshold / (1.0 - threshold)).ln()),
            _ => (1..logits.len()).fold(0, |best, class| if logits[class] > logits[best] { class } else { best }),
        }
    }

    /// `(logits, class, weight)`, with a row of successes and failures as two.
    fn parts(&self) -> impl Iterator<Item = (&[f64], usize, f64)> {
        self.logits
            .chunks_exact(self.classes)
            .enumerate()
            .flat_map(|(row, logits)| self.targets.parts(row).map(move |(class, weight)| (logits, class, weight)))
    }

    /// Each row's part in the mean cross-entropy.
    pub fn losses(&self) -> Vec<f64> {
        let loss = |(row, logits): (usize, &[f64])| {
            let of_class = |class: usize| log_sum_exp(logits.iter().map(|z| z - logits[class]));
            self.targets.parts(row).map(|(class, weight)| weight / self.targets.total * of_class(class)).sum()
        };
        self.logits.chunks_exact(self.classes).enumerate().map(loss).collect()
    }

    pub fn accuracy(&self) -> f64 {
        let right = self.parts().filter(|&(logits, class, _)| Self::decide(logits, self.threshold) == class);
        right.fold(0.0, |total, (_, _, weight)| total + weight) / self.targets.total
    }

    /// One class against the rest.
    pub fn ranking(&self, class: usize) -> Ranking {
        Ranking::new(self.parts().map(|(logits, own, weight)| (self.log_odds(logits, class), own == class, weight)))
    }

    /// Each row's likeliest class against the rest.
    pub fn confidence(&self) -> Ranking {
        Ranking::new(self.parts().map(|(logits, own, weight)| {
            let class = Self::decide(logits, 0.5);
            (self.log_odds(logits, class), own == class, weight)
        }))
    }

    fn log_odds(&self, logits: &[f64], class: usize) -> f64 {
        match *logits {
            [_, _] => logits[class] - logits[1 - class],
            _ => {
                logits[class]
                    - log_sum_exp((0..self.classes).filter(|&other| other != class).map(|other| logits[other]))
            }
        }
    }

    /// ROC AUC and average precision. With more than two classes, their means over each class against the rest.
    pub fn ranking_means(&self) -> [Option<f64>; 2] {
        let first = usize::from(self.classes == 2);
        let of_class = map_each(self.classes - first, 200 * self.logits.len(), |index| {
            let ranking = self.ranking(first + index);
            [ranking.roc_auc(), ranking.average_precision()]
        });
        [0, 1].map(|metric| {
            let known: Vec<f64> = of_class.iter().filter_map(|metrics| metrics[metric]).collect();
            ratio(known.iter().sum(), known.len() as f64)
        })
    }

    /// Without a `weight_kind`, the weights say nothing of the number of cases, and the AUC gets no interval.
    pub fn evaluation(
        &self,
        classes: Vec<String>,
        costs: Option<[f64; 2]>,
        weight_kind: Option<WeightKind>,
    ) -> Evaluation {
        let counts = || {
            let mut confusion = vec![vec![0.0; self.classes]; self.classes];
            self.parts()
                .for_each(|(logits, class, weight)| confusion[class][Self::decide(logits, self.threshold)] += weight);
            (confusion, self.losses().iter().sum())
        };
        let ((confusion, log_loss), ranking) = rayon::join(counts, || (self.classes == 2).then(|| self.ranking(1)));
        let of_class = |class: usize| {
            let right = confusion[class][class];
            let rows = confusion[class].iter().sum();
            let predicted = confusion.iter().map(|row| row[class]).sum();
            ClassMetrics {
                rows,
                precision: ratio(right, predicted),
                recall: ratio(right, rows),
                f1: ratio(2.0 * right, rows + predicted),
            }
        };
        let by_class: Vec<ClassMetrics> = (0..self.classes).map(of_class).collect();
        let binary = ranking.map(|ranking| self.binary_metrics(&ranking, &confusion, &by_class, costs, weight_kind));
        let accuracy = (0..self.classes).map(|class| confusion[class][class]).sum::<f64>() / self.targets.total;
        Evaluation {
            rows: self.logits.len() / self.classes,
            rows_dropped: 0,
            caveats: Vec::new(),
            classes,
            confusion,
            accuracy,
            log_loss,
            by_class,
            binary,
        }
    }

    fn binary_metrics(
        &self,
        ranking: &Ranking,
        confusion: &[Vec<f64>],
        by_class: &[ClassMetrics],
        costs: Option<[f64; 2]>,
        weight_kind: Option<WeightKind>,
    ) -> BinaryMetrics {
        let total = self.targets.total;
        let [tn, fp, fn_, tp] =
            [confusion[0][0], confusion[0][1], confusion[1][0], confusion[1][1]].map(|count| count / total);
        let miss = |(logits, class, weight): (&[f64], usize, f64)| {
            weight / total / (1.0 + (logits[class] - logits[1 - class]).exp()).powi(2)
        };
        let areas = || {
            let roc_auc = ranking.roc_auc();
            let interval = roc_auc.zip(weight_kind).and_then(|(auc, kind)| ranking.roc_auc_interval(auc, kind));
            (roc_auc, interval, ranking.average_precision())
        };
        let ((brier, curve), (roc_auc, roc_auc_interval, average_precision)) =
            rayon::join(|| (self.parts().map(miss).sum(), ranking.curve()), areas);
        let calibration = ranking.calibration();
        let mean_predicted = calibration.iter().map(|bin| bin.rows / total * bin.predicted).sum();
        let (calibration_slope, calibration_intercept) = ranking.calibration_slope_and_intercept();
        let ClassMetrics { rows: positives, precision, recall, f1 } = by_class[1];
        BinaryMetrics {
            threshold: self.threshold,
            costs,
            precision,
            recall,
            specificity: by_class[0].recall,
            f1,
            mcc: ratio(tp * tn - fp * fn_, ((tp + fp) * (tp + fn_) * (tn + fp) * (tn + fn_)).sqrt()),
            roc_auc,
            roc_auc_interval,
            average_precision,
            brier,
            mean_predicted,
            mean_observed: positives / total,
            calibration_slope,
            calibration_intercept,
            thresholds: ranking.thresholds(self.threshold, mean_predicted, mistake_costs(costs, self.threshold)),
            curve,
            calibration,
        }
    }
}

pub(super) fn ratio(top: f64, bottom: f64) -> Option<f64> {
    (bottom > 0.0).then(|| top / bottom)
}

impl Evaluation {
    /// Each class's share of the rows.
    pub(crate) fn priors(&self) -> impl Iterator<Item = f64> {
        let total: f64 = self.by_class.iter().map(|class| class.rows).sum();
        self.by_class.iter().map(move |class| class.rows / total)
    }

    /// The log loss of predicting those shares for every row: their entropy.
    pub(crate) fn baseline_log_loss(&self) -> f64 {
        entropy(self.priors())
    }

    /// The metrics of any classifier's `[rows, classes]` logits, such as those of [`Network::forward`](crate::Network::forward).
    pub fn from_logits(logits: &[f64], labels: &[u32]) -> Result<Self> {
        let classes = logits.len().checked_div(labels.len()).unwrap_or(0);
        if classes < 2 || classes * labels.len() != logits.len() {
            let message = format!("there are {} logits for {} labels", logits.len(), labels.len());
            return Err(Error::data(message, "give a logit for every class of every row: [0, z] for two classes"));
        }
        limits::CLASSES.check("a row of logits", classes, "give the logits row by row, and one label for each row")?;
        let is_invalid =
            |(&label, logits): (&u32, &[f64])| label as usize >= classes || !logits.iter().sum::<f64>().is_finite();
        if let Some(row) = labels.iter().zip(logits.chunks_exact(classes)).position(is_invalid) {
            let message = format!("row {} has a label of {classes} or more, or a logit that is not finite", row + 1);
            return Err(Error::data(message, "number the classes from 0"));
        }
        let targets = Targets::unweighted(Labels::Classes(Arc::new(labels.to_vec())));
        let names = (0..classes).map(|class| class.to_string()).collect();
        Ok(Scored { logits, targets: &targets, classes, threshold: 0.5 }.evaluation(
            names,
            None,
            Some(WeightKind::Frequency),
        ))
    }
}
