//! The candidates' held-out scores, and which to recommend.

use super::cases::Cases;
use super::entrant::Entrant;
use super::ladder::Ladder;
use super::trial::Trial;
use super::{Candidate, Comparison, Formula, Rung};
use crate::domain::{ALWAYS_TRAINED, RowSelection};
use crate::message::{Error, Notice, NoticeKind, Result, sentence};
use crate::metrics::CalibrationBin;
use crate::model::{Model, Predictions};
use crate::terms::{Caveat, Dataset};

/// How one candidate did on the held-out rows. Where the folds were repeated, its figures are means over the rounds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Score {
    /// Which one.
    pub candidate: Candidate,
    /// Its kind.
    pub rung: Rung,
    /// The widths of its hidden layers.
    pub hidden: Vec<usize>,
    /// Its number of weights and biases. A linear model's leaves out one level of each category, which adds no freedom.
    pub parameters: usize,
    /// The mean cross-entropy.
    pub log_loss: f64,
    /// The share of rows that it predicted rightly.
    pub accuracy: f64,
    /// The mean over the folds and, with more than two classes, over each class against the rest.
    pub roc_auc: Option<f64>,
    /// Averaged in the same way.
    pub average_precision: Option<f64>,
    /// Its log loss less the best model's.
    pub behind_best: f64,
    /// The standard error of that difference, paired row by row or group by group, with the noise of the rounds.
    pub behind_best_std_error: f64,
    /// The time that its fits took, added over the folds and rounds.
    pub seconds: f64,
    /// By decile, in the first round: of the positive class, or with more classes of the one that was predicted.
    pub calibration: Vec<CalibrationBin>,
}

/// The result of a [`Comparison`](crate::Comparison). It displays as a table, the recommendation and its reasons.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verdict {
    /// The candidates that could be fitted, in the order given.
    pub scores: Vec<Score>,
    /// Those that could not, and why.
    pub failures: Vec<(Candidate, Error)>,
    /// The number of folds, or `None` for a test table.
    pub folds: Option<usize>,
    /// How many times every candidate was fitted on new folds, or with fixed folds from new starts.
    pub rounds: usize,
    /// The rows that every candidate was scored on. Of a large table, they may be a sample.
    pub rows: usize,
    /// The rows that were left out for all, since a cell was missing or some candidate could not score them.
    pub rows_dropped: usize,
    /// Why held-out rows could not be scored, or not as usual.
    pub caveats: Vec<Caveat>,
    /// What was decided or noticed about the table and the folds.
    pub notices: Vec<Notice>,
    /// What the search found on all the rows, if [`Candidate::Terms`] was compared.
    pub formula: Option<Formula>,
    /// `(column, value)` for each wild value that the models take for a missing cell, as by
    /// [`Classifier::na_in`](crate::Classifier::na_in).
    pub wild_values: Vec<(String, String)>,
    pub(crate) comparison: Comparison,
    pub(crate) dataset: Dataset,
    /// The cases that were judged.
    #[cfg(feature = "report")]
    pub(super) judged: Dataset,
    /// Indices into `scores`.
    recommended: usize,
    rival: Option<usize>,
    fold_of_rows: Vec<Option<usize>>,
    /// In the order of `scores`: the first round's models, each with its fold.
    fold_models: Vec<Vec<(u32, Model)>>,
}

impl Verdict {
    pub(super) fn new(
        comparison: Comparison,
        cases: &Cases,
        trial: Trial,
        mut ladder: Ladder,
        mut notices: Vec<Notice>,
    ) -> Result<Self> {
        let judge = trial.judge()?;
        let mut scores = judge.scores(&trial.runners);
        let terms = scores.iter().position(|score| score.candidate == Candidate::Terms);
        let formula = terms.map(|index| Formula::search(&trial.runners[index].entrant)).transpose()?;
        if let Some((index, formula)) = terms.zip(formula.as_ref())
            && formula.found.is_empty()
        {
            ladder.remove(index);
            scores[index].rung = Rung::Neuron;
        }
        notices.extend(trial.notices.iter().cloned());
        for runner in &trial.runners {
            for notice in runner.outcomes[0].notices() {
                let message = sentence![format!("for `{}`, ", runner.candidate), notice.sentence()];
                notices.push(Notice::new(notice.kind, Vec::new(), message));
            }
        }

        let (held_out, recommended) = (&trial.held_out, &trial.runners[ladder.recommended()]);
        if let Some(row) = judge.wildest_row(recommended) {
            let place = comparison.test.as_ref().unwrap_or(&cases.dataset.table).place(row);
            let what = format!("{place}: `{}` is wildly wrong about this row", recommended.candidate);
            let message = format!("{what}; its log loss has that in full, but the verdict is that of the other rows");
            notices.push(Notice::new(NoticeKind::WildValue, Vec::new(), message));
        }
        let distinct = |rows: &RowSelection| rows.iter().collect::<foldhash::HashSet<_>>().len();
        let rows = distinct(&held_out.origins.pick(&judge.kept));
        let fold_of_rows = match &comparison.test {
            Some(test) => by_table_row(test.rows(), &held_out.origins, &trial.folds[0]),
            None => by_table_row(cases.dataset.table.rows(), cases.origins(), &trial.folds_of_cases),
        };
        let (rounds, rows_dropped) = (trial.folds.len(), held_out.dropped + distinct(&held_out.origins) - rows);
        let caveats = trial.caveats();
        let fold_models: Vec<_> =
            trial.runners.into_iter().map(|mut runner| runner.outcomes.swap_remove(0).models).collect();
        Ok(Self {
            scores,
            failures: trial.failures,
            folds: comparison.test.is_none().then(|| fold_models[0].len()),
            rounds,
            rows,
            rows_dropped,
            caveats,
            notices,
            formula,
            wild_values: Vec::new(),
            comparison,
            dataset: cases.dataset.clone(),
            #[cfg(feature = "report")]
            judged: trial.sample.dataset,
            recommended: ladder.recommended(),
            rival: ladder.rival(),
            fold_of_rows,
            fold_models,
        })
    }

    /// The model with the lowest log loss.
    pub fn best(&self) -> &Score {
        self.scores.iter().min_by(|a, b| a.log_loss.total_cmp(&b.log_loss)).expect("a verdict has a score")
    }

    /// The simplest model that no other beats by a lead that is both clear of the noise and large enough to matter.
    pub fn recommended(&self) -> &Score {
        &self.scores[self.recommended]
    }

    /// Whether another seed, which draws its own folds and starts, could well recommend another [`Rung`].
    pub fn is_close(&self) -> bool {
        self.rival.is_some()
    }

    /// The model that another seed could well recommend.
    pub(crate) fn rival(&self) -> Option<&Score> {
        self.rival.map(|index| &self.scores[index])
    }

    /// On one rung, the recommended model or else the best.
    pub(crate) fn leading(&self, rung: Rung) -> Option<&Score> {
        let on_rung = self.scores.iter().filter(|score| score.rung == rung);
        let best = on_rung.min_by(|a, b| a.log_loss.total_cmp(&b.log_loss));
        if self.recommended().rung == rung { Some(self.recommended()) } else { best }
    }

    /// Fits a candidate on all the rows of the table, with the comparison's settings.
    pub fn refit(&self, candidate: &Candidate) -> Result<Model> {
        self.fit_on(&self.dataset, candidate)
    }

    pub(super) fn fit_on(&self, dataset: &Dataset, candidate: &Candidate) -> Result<Model> {
        let entrant = match (candidate, &self.formula) {
            (_, Some(formula)) if formula.is_of(candidate) => {
                let settings = self.comparison.classifier.clone().penalty(formula.penalty);
                Entrant::usual(&Candidate::Logistic, &settings, &dataset.with_products(&formula.products))
            }
            _ => self.comparison.entrant(candidate, dataset),
        }?;
        entrant.fit(&entrant.plan, &dataset.rows)
    }

    /// The first round's fold, from 0, for each row of the table, or 0 for each row of a test table. `None` for a row
    /// that never was held out. A row whose weight counts several cases has the fold of the first.
    pub fn fold_of_rows(&self) -> &[Option<usize>] {
        &self.fold_of_rows
    }

    /// A candidate's prediction for each of those rows, by the model of its fold, which did not train on it.
    ///
    /// # Errors
    ///
    /// If the candidate is not among the [`scores`](Self::scores).
    pub fn predictions(&self, candidate: &Candidate) -> Result<Predictions> {
        let absent = || Error::settings(format!("`{candidate}` was not fitted"), "name a candidate that has a score");
        let index = self.scores.iter().position(|score| score.candidate == *candidate).ok_or_else(absent)?;
        let (table, classes) =
            (self.comparison.test.as_ref().unwrap_or(&self.dataset.table), self.dataset.classes.names());
        let (mut logits, mut caveats) = (vec![f64::NAN; table.rows() * classes.len()], Vec::new());
        for (fold, model) in &self.fold_models[index] {
            let rows = RowSelection::All(table.rows()).filter(|row| self.fold_of_rows[row] == Some(*fold as usize));
            let (rows, scored) = model.score(&model.encoder.encoding.read(table)?, rows, &mut caveats)?;
            for (row, own) in rows.iter().zip(scored.chunks_exact(classes.len())) {
                logits[row * classes.len()..][..classes.len()].copy_from_slice(own);
            }
        }
        let threshold = self.fold_models[index][0].1.threshold();
        Ok(Predictions::new(classes.to_vec(), threshold, logits, caveats))
    }
}

/// For each of a table's rows, the fold of the first case that comes from it.
fn by_table_row(rows: usize, origins: &RowSelection, folds: &[u32]) -> Vec<Option<usize>> {
    let mut of_rows = vec![None; rows];
    for (case, &fold) in folds.iter().enumerate().rev() {
        of_rows[origins.index(case)] = (fold != ALWAYS_TRAINED).then_some(fold as usize);
    }
    of_rows
}
