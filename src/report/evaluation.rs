//! An evaluation in words and tables.

use std::fmt;

use super::figures::{count, metric, setting};
use super::sheet::Sheet;
use crate::message::text::{counted, grouped};
use crate::metrics::Evaluation;

/// A confusion matrix of more classes would not fit any screen.
const MOST_CLASSES: usize = 40;

impl Evaluation {
    pub(super) fn finding(&self) -> String {
        let dropped = if self.rows_dropped > 0 {
            format!(" ({} more could not be scored)", grouped(self.rows_dropped))
        } else {
            String::new()
        };
        let commonest = self.commonest_class_percentage();
        format!(
            "The model is right on {:.1}% of {}{dropped}; always naming the commonest class would get {commonest:.1}%.",
            100.0 * self.accuracy,
            counted(self.rows, "row")
        )
    }

    pub(super) fn sheet(&self) -> Sheet {
        let mut sheet = Sheet::default();
        let positive = self.binary.as_ref().map(|binary| {
            let threshold = setting(binary.threshold);
            format!("Positive class: `{}`, predicted when its probability is above {threshold}.", self.classes[1])
        });
        sheet.text([self.finding()].into_iter().chain(positive));
        if self.classes.len() <= MOST_CLASSES {
            let rows = self.classes.iter().zip(&self.confusion).map(|(class, counts)| {
                [class.clone()].into_iter().chain(counts.iter().map(|&rows| count(rows))).collect()
            });
            sheet.table(None, ["true \\ predicted".to_owned()].iter().chain(&self.classes), rows);
        } else {
            sheet.text(["The confusion matrix is too large to show here, and is in the JSON.".to_owned()]);
        }
        let mut metrics = vec![("accuracy", Some(self.accuracy)), ("log loss", Some(self.log_loss))];
        if let Some(binary) = &self.binary {
            metrics.extend([
                ("precision", binary.precision),
                ("recall", binary.recall),
                ("specificity", binary.specificity),
                ("F1", binary.f1),
                ("MCC", binary.mcc),
                ("ROC AUC", binary.roc_auc),
                ("average precision", binary.average_precision),
                ("Brier score", Some(binary.brier)),
            ]);
        } else {
            let rows = self.classes.iter().zip(&self.by_class).map(|(name, class)| {
                vec![name.clone(), count(class.rows), metric(class.precision), metric(class.recall), metric(class.f1)]
            });
            sheet.table(None, ["class", "rows", "precision", "recall", "F1"], rows);
        }
        let rows = metrics.into_iter().map(|(name, value)| vec![name.to_owned(), metric(value)]);
        sheet.table(None, ["metric", "value"], rows);
        sheet
    }
}

impl fmt::Display for Evaluation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.sheet().fmt(f)
    }
}
