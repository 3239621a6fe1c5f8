//! Results as JSON. `docs/command-line.md` lists the keys.

use serde_json::{Value, json};

use super::Details;
use crate::compare::{Score, Verdict};
use crate::domain::Penalty;
use crate::message::text::acts_in_terminal;
use crate::metrics::Evaluation;
use crate::model::{ByTerm, Model};

/// JSON as one line of text that is safe to print: characters that a terminal would act on are escaped.
pub fn json_text(value: &Value) -> String {
    let text = value.to_string();
    if !text.contains(acts_in_terminal) {
        return text;
    }
    text.chars().map(|c| if acts_in_terminal(c) { format!("\\u{:04x}", c as u32) } else { c.to_string() }).collect()
}

fn merge(mut object: Value, more: Value) -> Value {
    if let (Value::Object(object), Value::Object(more)) = (&mut object, more) {
        object.extend(more);
    }
    object
}

/// A sum of weights, as a whole number where it is one.
fn count(value: f64) -> Value {
    if value.fract() == 0.0 && value < 9e15 { json!(value as u64) } else { json!(value) }
}

impl Model {
    /// What `logitnet show --json` prints, with any `details` added. To save a model, use [`save`](Self::save).
    pub fn to_json(&self, details: &Details) -> Value {
        let (fit, ratios) = (self.fit(), self.odds_ratios());
        let of_ratios = |part: &dyn Fn(crate::OddsRatio) -> Option<f64>| -> Option<ByTerm> {
            Some(ratios.as_ref()?.iter().map(|row| row.iter().map(|odds| odds.and_then(part)).collect()).collect())
        };
        let penalty = match fit.penalty {
            Penalty::None => "none",
            Penalty::Firth => "firth",
            Penalty::ElasticNet { l1_ratio: 0.0, .. } => "l2",
            Penalty::ElasticNet { l1_ratio: 1.0, .. } => "l1",
            Penalty::ElasticNet { .. } => "elastic-net",
        };
        let (is_binary, (hidden, activations)): (bool, (Vec<_>, Vec<_>)) =
            (self.classes().len() == 2, self.hidden().iter().copied().unzip());
        let model = json!({
            "target": self.target(), "rows": fit.rows, "rows_dropped": fit.rows_dropped,
            "classes": self.classes(), "positive": is_binary.then(|| &self.classes()[1]), "threshold": is_binary.then(|| self.threshold()),
            "model": fit.method, "link": self.link(), "hidden": hidden, "activation": activations, "parameters": self.parameters(),
            "penalty": penalty, "c": fit.penalty.c(), "l1_ratio": fit.penalty.l1_ratio(), "tuning": fit.tuning,
        });
        let result = json!({
            "terms": self.terms(), "coefficients": self.coefficients(), "odds_ratios": of_ratios(&|odds| Some(odds.ratio)),
            "objective": fit.objective, "log_likelihood": fit.log_likelihood,
            "converged": fit.converged,
            "iterations": fit.iterations, "best_epoch": fit.best_epoch, "history": fit.history, "notices": fit.notices,
        });
        let inference = self.inference().map(|inference| {
            json!({
                "std_errors": inference.std_errors, "z": inference.z, "p_values": inference.p_values,
                "level": inference.level, "conf_low": inference.conf_low, "conf_high": inference.conf_high,
                "odds_ratio_low": of_ratios(&|odds| Some(odds.interval?[0])), "odds_ratio_high": of_ratios(&|odds| Some(odds.interval?[1])),
                "deviance": inference.deviance, "null_deviance": inference.null_deviance, "aic": inference.aic, "bic": inference.bic,
                "mcfadden_r2": inference.mcfadden_r2, "nagelkerke_r2": inference.nagelkerke_r2, "model_test": inference.model_test,
            })
        });
        let covariance = details.covariance.as_ref().map(|(_, matrix)| json!({ "covariance": matrix }));
        [Some(result), inference, Some(json!(details)), covariance].into_iter().flatten().fold(model, merge)
    }
}

impl Evaluation {
    /// What `logitnet evaluate --json` prints.
    pub fn to_json(&self) -> Value {
        let confusion: Vec<Vec<Value>> =
            self.confusion.iter().map(|row| row.iter().map(|&rows| count(rows)).collect()).collect();
        let binary = self.binary.as_ref().map(|binary| {
            json!({
                "true_positives": confusion[1][1], "false_positives": confusion[0][1], "true_negatives": confusion[0][0], "false_negatives": confusion[1][0],
                "precision": binary.precision, "recall": binary.recall, "specificity": binary.specificity, "f1": binary.f1, "mcc": binary.mcc,
                "roc_auc": binary.roc_auc, "average_precision": binary.average_precision, "brier": binary.brier,
                "threshold": binary.threshold, "calibration": binary.calibration,
            })
        });
        let all = json!({
            "rows": self.rows, "rows_dropped": self.rows_dropped, "classes": self.classes, "confusion": confusion,
            "accuracy": self.accuracy, "log_loss": self.log_loss, "by_class": self.by_class,
        });
        binary.into_iter().fold(all, merge)
    }
}

impl Verdict {
    /// What `logitnet compare --json` prints.
    pub fn to_json(&self) -> Value {
        let model = |score: &Score| {
            json!({
                "name": score.candidate.to_string(), "hidden": score.candidate.hidden(), "parameters": score.parameters,
                "log_loss": score.log_loss, "accuracy": score.accuracy, "roc_auc": score.roc_auc, "average_precision": score.average_precision,
                "behind_best": score.behind_best, "behind_best_std_error": score.behind_best_std_error, "seconds": score.seconds,
            })
        };
        let failed: Vec<Value> = self
            .failures
            .iter()
            .map(|(candidate, error)| json!({ "name": candidate.to_string(), "error": error.message() }))
            .collect();
        json!({
            "models": self.scores.iter().map(model).collect::<Vec<_>>(), "recommended": self.recommended().candidate.to_string(),
            "finding": self.finding(), "failed": failed, "folds": self.folds, "rows": self.rows, "rows_dropped": self.rows_dropped,
            "classes": self.dataset.classes.names(), "notices": self.notices,
        })
    }
}
