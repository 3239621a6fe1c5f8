//! A comparison's verdict in words and a table.

use super::Wording;
use super::figures::{metric, significant};
use super::sheet::{Block, Sheet};
use crate::compare::{Candidate, Formula, FoundTerm, Rung, Score, Verdict};
use crate::message::text::{counted, grouped, shortened};

/// In characters.
const LONGEST_NAME: usize = 40;

impl Verdict {
    /// The recommendation and its reason, in plain words.
    pub fn finding(&self) -> String {
        format!("{} {}", self.answer(), self.advice())
    }

    /// Is one neuron enough, and how much do the found terms explain?
    pub(super) fn answer(&self) -> String {
        [self.call()].into_iter().chain(self.explained()).collect::<Vec<_>>().join(" ")
    }

    fn call(&self) -> String {
        let chosen = self.recommended();
        if let Some(rival) = self.rival() {
            let [lower, higher] = if chosen.rung < rival.rung { [chosen, rival] } else { [rival, chosen] };
            let [lower, higher] = [lower, higher].map(|score| self.kind(score.rung).to_lowercase());
            return format!("It is too close to call between {lower} and {higher}: another seed could choose either.");
        }
        let neuron = self.kind(Rung::Neuron);
        let is_compared = |rungs: &[Rung]| self.scores.iter().any(|score| rungs.contains(&score.rung));
        let terms = || counted(self.found().len(), "more term");
        let choice = self.kind(chosen.rung).to_lowercase();
        match chosen.rung {
            _ if self.failures.iter().any(|(candidate, _)| *candidate == Candidate::Logistic) => {
                format!("Of the models that could be fitted, the choice is {choice}.")
            }
            Rung::Baseline if self.scores.len() > 1 => "No model clearly beats the class shares.".to_owned(),
            Rung::Neuron if is_compared(&[Rung::Hidden]) => format!("{neuron} is enough."),
            Rung::Terms if is_compared(&[Rung::Hidden]) => format!("{neuron} is enough, once it has {}.", terms()),
            Rung::Terms => format!("{neuron} does better with {}.", terms()),
            Rung::Hidden if is_compared(&[Rung::Neuron, Rung::Terms]) => "Hidden layers earn their keep.".to_owned(),
            _ => format!("The choice is {choice}."),
        }
    }

    /// Which model to use, and its loss beside that of the nearest alternative.
    fn advice(&self) -> String {
        let chosen = self.recommended();
        let others = self.scores.iter().filter(|score| score.rung != chosen.rung || *score == self.best());
        let others = others.filter(|score| *score != chosen);
        let nearest = others.min_by_key(|score| (score.rung == Rung::Baseline, score.log_loss.to_bits()));
        let against = self.rival().or(nearest).map_or(String::new(), |other| {
            let why = if other.log_loss < chosen.log_loss {
                ", whose lead is too small or too uncertain to count"
            } else {
                ""
            };
            format!(" against {} for `{}`{why}", significant(other.log_loss, 3), other.candidate)
        });
        format!("Use `{}`: its log loss is {}{against}.", chosen.candidate, significant(chosen.log_loss, 3))
    }

    /// How much of the network's lead over one neuron the found terms win, where that is in question.
    fn explained(&self) -> Option<String> {
        let (neuron, network) = (self.leading(Rung::Neuron)?, self.leading(Rung::Hidden)?);
        if !self.needs_more_than_a_line() {
            return None;
        }
        let (found, lead) = (self.formula.as_ref()?.found.len(), neuron.log_loss - network.log_loss);
        let terms = self.leading(Rung::Terms);
        let share = terms.map_or(0.0, |terms| (neuron.log_loss - terms.log_loss) / lead);
        let subject = match (self.recommended().rung, self.rival(), found) {
            (Rung::Terms, None, 1) => "It".to_owned(),
            (Rung::Terms, None, _) => "They".to_owned(),
            _ => format!("The {} found", if found == 1 { "term".to_owned() } else { counted(found, "term") }),
        };
        let [wins, does] = if found == 1 { ["wins", "does"] } else { ["win", "do"] };
        match terms {
            Some(terms) if terms.log_loss <= network.log_loss => {
                Some(format!("{subject} {does} at least as well as the network."))
            }
            _ if lead <= 0.0 => None,
            Some(_) if share < 0.005 => {
                Some(format!("{subject} {wins} none of the network's lead over a straight line."))
            }
            Some(_) => {
                Some(format!("{subject} {wins} {:.0}% of the network's lead over a straight line.", 100.0 * share))
            }
            None => Some("The search found no curve or product that explains the network's lead.".to_owned()),
        }
    }

    fn needs_more_than_a_line(&self) -> bool {
        self.rival().into_iter().chain([self.recommended()]).any(|score| score.rung >= Rung::Terms)
    }

    fn found(&self) -> &[FoundTerm] {
        self.formula.as_ref().map_or(&[], |formula| &formula.found)
    }

    pub(super) fn kind(&self, rung: Rung) -> String {
        let neuron = if self.dataset.classes.len() == 2 { "One neuron" } else { "One softmax layer" };
        match rung {
            Rung::Baseline => "The class shares".to_owned(),
            Rung::Neuron => neuron.to_owned(),
            Rung::Terms => format!("{neuron} with more terms"),
            Rung::Hidden => "Hidden layers".to_owned(),
        }
    }

    /// `command` fits the model of the found terms.
    pub(super) fn sheet(&self, word: Wording, command: Option<&str>) -> Sheet {
        let mut sheet = self.score_sheet(word);
        sheet.text([self.answer(), self.advice()]);
        if let Some(formula) = self.formula.as_ref().filter(|formula| !formula.found.is_empty())
            && self.needs_more_than_a_line()
        {
            let row = |(index, found): (usize, &FoundTerm)| {
                let is_repeat = formula.found[..index].iter().any(|earlier| earlier.columns == found.columns);
                vec![
                    format!("  {}{}", in_words(found), if is_repeat { ", in another form" } else { "" }),
                    metric(found.gain),
                ]
            };
            sheet.table(None, ["  found", "gain"], formula.found.iter().enumerate().map(row));
            sheet.0.push(Block::Code(command.map_or_else(|| in_rust(formula), str::to_owned)));
            sheet.text([
                "These terms were chosen on the same rows, so their p-values in a fit are too small.".to_owned()
            ]);
        }
        sheet
    }

    fn score_sheet(&self, word: Wording) -> Sheet {
        let mut sheet = Sheet::default();
        let classes = self.dataset.classes.names();
        let how = match (self.folds, &self.comparison.time) {
            (None, _) => "on a test table of".to_owned(),
            (Some(folds), None) => format!("by {folds}-fold cross-validation on"),
            (Some(folds), Some(time)) => format!("in the order of `{time}` on {} of", counted(folds, "fold")),
        };
        let rounds = if self.rounds > 1 { format!(", {} times over", self.rounds) } else { String::new() };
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
            vec![format!("Models for `{target}`, compared {how} {}{dropped}{rounds}", counted(self.rows, "row")), note];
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
        sheet
    }
}

fn in_words(FoundTerm { columns, .. }: &FoundTerm) -> String {
    let names: Vec<String> = columns.iter().map(|column| shortened(column, LONGEST_NAME).to_string()).collect();
    if names.len() == 1 { format!("a curve in {}", names[0]) } else { names.join(" × ") }
}

fn in_rust(Formula { features, penalty, .. }: &Formula) -> String {
    let features: Vec<String> = features.iter().map(ToString::to_string).collect();
    let penalty = match (penalty.c(), penalty.l1_ratio()) {
        (Some(c), Some(0.0)) => format!(".penalty(Penalty::l2({c:?}))"),
        (Some(c), Some(l1_ratio)) => format!(".penalty(Penalty::elastic_net({c:?}, {l1_ratio:?}))"),
        _ => String::new(),
    };
    format!(".features({features:?}){penalty}")
}
