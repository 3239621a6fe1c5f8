//! An evaluation in words and tables: first how good the probabilities are, and then the predicted classes.

use std::fmt;

use super::costs::costs_in_words;
use super::figures::{count, metric, setting};
use super::sheet::Sheet;
use crate::message::text::{counted, grouped};
use crate::metrics::{BinaryMetrics, Evaluation, ThresholdMetrics};

/// A confusion matrix of more classes would not fit any screen.
const MOST_CLASSES: usize = 40;

fn metric_table(sheet: &mut Sheet, metrics: impl IntoIterator<Item = (&'static str, Option<f64>)>) {
    let rows = metrics.into_iter().map(|(name, value)| vec![name.to_owned(), metric(value)]);
    sheet.table(None, ["metric", "value"], rows);
}

impl Evaluation {
    pub(super) fn finding(&self) -> String {
        let dropped = if self.rows_dropped > 0 {
            format!(" ({} more could not be scored)", grouped(self.rows_dropped))
        } else {
            String::new()
        };
        format!(
            "The log loss on {}{dropped} is {}; the class shares alone would get {}.",
            counted(self.rows, "row"),
            metric(self.log_loss),
            metric(self.baseline_log_loss())
        )
    }

    /// What no threshold changes.
    pub(super) fn probability_sheet(&self) -> Sheet {
        let mut sheet = Sheet::default();
        let Some(binary) = &self.binary else {
            sheet.text([self.finding()]);
            return sheet;
        };
        let threshold = setting(binary.threshold);
        let positive =
            format!("Positive class: `{}`, predicted when its probability is above {threshold}.", self.classes[1]);
        let costs = binary.costs.map(|costs| costs_in_words(&self.classes, costs, binary.threshold) + ".");
        sheet.text([self.finding(), positive].into_iter().chain(costs));

        let row = |name: &str, value: Option<f64>| vec![name.to_owned(), metric(value)];
        let interval = binary.roc_auc_interval.map_or("-".to_owned(), |limits| limits.map(metric).join(" to "));
        let rows = [
            row("log loss", Some(self.log_loss)),
            [row("ROC AUC", binary.roc_auc), vec![interval]].concat(),
            row("calibration slope", binary.calibration_slope),
            row("calibration intercept", binary.calibration_intercept),
            row("mean predicted", Some(binary.mean_predicted)),
            row("mean observed", Some(binary.mean_observed)),
            row("Brier score", Some(binary.brier)),
            row("average precision", binary.average_precision),
        ];
        sheet.table(None, ["metric", "value", "95% interval"], rows);
        sheet.text([calibration_reading(binary).to_owned()]);
        sheet
    }

    pub(super) fn decision_sheet(&self) -> Sheet {
        let mut sheet = Sheet::default();
        if let Some(binary) = &self.binary {
            self.threshold_table(&mut sheet, binary);
        }
        if self.classes.len() <= MOST_CLASSES {
            let rows = self.classes.iter().zip(&self.confusion).map(|(class, counts)| {
                [class.clone()].into_iter().chain(counts.iter().map(|&rows| count(rows))).collect()
            });
            sheet.table(None, ["true \\ predicted".to_owned()].iter().chain(&self.classes), rows);
        } else {
            sheet.text(["The confusion matrix is too large to show here, and is in the JSON.".to_owned()]);
        }
        let accuracy = ("accuracy", Some(self.accuracy));
        let baseline = ("accuracy of the commonest class", Some(self.priors().fold(0.0, f64::max)));
        if let Some(BinaryMetrics { precision, recall, specificity, f1, mcc, .. }) = self.binary {
            let rates = [("precision", precision), ("recall", recall), ("specificity", specificity)];
            metric_table(&mut sheet, [accuracy, baseline].into_iter().chain(rates).chain([("F1", f1), ("MCC", mcc)]));
        } else {
            let rows = self.classes.iter().zip(&self.by_class).map(|(name, class)| {
                vec![name.clone(), count(class.rows), metric(class.precision), metric(class.recall), metric(class.f1)]
            });
            sheet.table(None, ["class", "rows", "precision", "recall", "F1"], rows);
            metric_table(&mut sheet, [accuracy, baseline]);
        }
        sheet
    }

    fn threshold_table(&self, sheet: &mut Sheet, binary: &BinaryMetrics) {
        let row = |at: &ThresholdMetrics| {
            let mark = if at.threshold == binary.threshold { "*" } else { " " };
            let counts = [at.true_positives, at.false_negatives, at.false_positives].map(count);
            let rates = [at.recall, at.precision, Some(at.cost)].map(metric);
            [format!("{mark} {}", setting(at.threshold))].into_iter().chain(counts).chain(rates).collect()
        };
        let header = ["  threshold", "caught", "missed", "false alarms", "recall", "precision", "cost per row"];
        sheet.table(None, header, binary.thresholds.iter().map(row));
        let [of_alarm, of_miss] = binary.mistake_costs().map(setting);
        let source = if binary.costs.is_some() { "" } else { ", as that threshold implies" };
        sheet.text([format!(
            "* is in use, here and below. A false alarm costs {of_alarm} and a missed `{}` {of_miss}{source}.",
            self.classes[1]
        )]);
    }
}

fn calibration_reading(binary: &BinaryMetrics) -> &'static str {
    match (binary.roc_auc, binary.calibration_slope) {
        (None, _) => "These rows are all of one class, so they give no AUC and no calibration slope or intercept.",
        (_, None) => "There is no calibration slope, as when the scores separate the classes or are all the same.",
        _ => {
            "Calibrated probabilities have a slope of 1 and an intercept of 0. A lower slope means that they are too \
             extreme, and a lower intercept that they are too high."
        }
    }
}

impl fmt::Display for Evaluation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n\n{}", self.probability_sheet(), self.decision_sheet())
    }
}
