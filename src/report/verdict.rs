//! A comparison's verdict in words and a table.

use super::Wording;
use super::figures::{metric, significant};
use super::sheet::Sheet;
use crate::compare::{Candidate, Score, Verdict};
use crate::message::text::{counted, grouped};

impl Verdict {
    /// The recommendation and its reason, in plain words.
    pub fn finding(&self) -> String {
        let (chosen, best) = (self.recommended(), self.best());
        let neuron = if self.dataset.classes.len() == 2 { "One neuron" } else { "One softmax layer" };
        let linear = self.best_of_kind(false);
        let lacks_neuron = self.failures.iter().any(|(candidate, _)| *candidate == Candidate::Logistic);
        let answer = match &chosen.candidate {
            Candidate::Hidden(_) | Candidate::Auto if lacks_neuron => "Of the models that could be fitted".to_owned(),
            Candidate::Baseline if self.scores.len() > 1 => "No model clearly beats the class shares".to_owned(),
            Candidate::Lda | Candidate::Logistic if self.best_of_kind(true).is_some() => format!("{neuron} is enough"),
            Candidate::Hidden(_) | Candidate::Auto
                if linear.is_some_and(|linear| linear.behind_best < 2.0 * linear.behind_best_std_error) =>
            {
                "Hidden layers are ahead, though narrowly".to_owned()
            }
            Candidate::Hidden(_) | Candidate::Auto if linear.is_some() => "Hidden layers earn their keep".to_owned(),
            _ => "Of these models".to_owned(),
        };
        let reason = if chosen == best {
            "has the lowest log loss".to_owned()
        } else {
            format!("is the smallest model within one standard error of the best, `{}`", best.candidate)
        };
        let rival = if chosen.hidden.is_empty() { (best != chosen).then_some(best) } else { linear };
        let against = rival.map_or(String::new(), |rival| {
            format!(" against {} for `{}`", significant(rival.log_loss, 3), rival.candidate)
        });
        let loss = format!("{}{against}", significant(chosen.log_loss, 3));
        format!(
            "{answer}: use `{}`, which {reason}{}{loss}.",
            chosen.candidate,
            if chosen == best { ", " } else { ". Its log loss is " }
        )
    }

    pub(super) fn sheet(&self, word: Wording) -> Sheet {
        let mut sheet = Sheet::default();
        let classes = self.dataset.classes.names();
        let how =
            self.folds.map_or("on a test table of".to_owned(), |folds| format!("by {folds}-fold cross-validation on"));
        let dropped = if self.rows_dropped > 0 {
            format!(" ({} left out for all)", grouped(self.rows_dropped))
        } else {
            String::new()
        };
        let note = if let [_, positive] = classes {
            format!("Positive class: `{positive}`")
        } else {
            format!("{} classes; AUC and average precision are means over each class against the rest", classes.len())
        };
        let target = &self.dataset.settings.roles.target;
        let mut lines =
            vec![format!("Models for `{target}`, compared {how} {}{dropped}", counted(self.rows, "row")), note];
        if self.comparison.classifier.balanced {
            lines.push("Classes are weighted equally, so the probabilities assume equal class shares".to_owned());
        }
        sheet.text(lines);
        let row = |score: &Score| {
            let behind = if score == self.best() {
                "best".to_owned()
            } else {
                format!("{} ± {}", metric(score.behind_best), metric(score.behind_best_std_error))
            };
            let name = format!("{} {}", if score == self.recommended() { "*" } else { " " }, score.candidate);
            vec![
                name,
                grouped(score.parameters),
                metric(score.log_loss),
                behind,
                metric(score.accuracy),
                metric(score.roc_auc),
                metric(score.average_precision),
                format!("{:.2}", score.seconds),
            ]
        };
        sheet.table(
            None,
            ["  model", "parameters", "log loss", "behind best ± s.e.", "accuracy", "AUC", "avg. precision", "seconds"],
            self.scores.iter().map(row),
        );
        sheet.text(self.failures.iter().map(|(candidate, error)| {
            format!("`{candidate}` could not be fitted: {}.", error.clone().reworded(word).message())
        }));
        sheet.text([self.finding()]);
        sheet
    }
}
