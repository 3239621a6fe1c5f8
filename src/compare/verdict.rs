//! The candidates' held-out scores, and which to recommend.

use super::judge::{HeldOut, Judge, Outcome};
use super::{Candidate, Comparison};
use crate::classifier::Plan;
use crate::domain::RowSelection;
use crate::message::text::listed;
use crate::message::{Error, Notice, Result, Setting, sentence};
use crate::model::{Model, Predictions};
use crate::terms::{Caveat, Dataset};

/// How one candidate did on the held-out rows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Score {
    /// Which one.
    pub candidate: Candidate,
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
    /// The standard error of that difference, paired row by row, or group by group.
    pub behind_best_std_error: f64,
    /// The time that its fits took, added over the folds.
    pub seconds: f64,
}

/// The result of a [`Comparison`](crate::Comparison). It displays as a table and a sentence.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verdict {
    /// The candidates that could be fitted, in the order given.
    pub scores: Vec<Score>,
    /// Those that could not, and why.
    pub failures: Vec<(Candidate, Error)>,
    /// The number of folds, or `None` for a test table.
    pub folds: Option<usize>,
    /// The rows that every candidate was scored on.
    pub rows: usize,
    /// The rows that were left out for all, since a cell was missing or some candidate could not score them.
    pub rows_dropped: usize,
    /// Why held-out rows could not be scored, or not as usual.
    pub caveats: Vec<Caveat>,
    /// What was decided or noticed about the table and the folds.
    pub notices: Vec<Notice>,
    pub(crate) comparison: Comparison,
    fold_of_rows: Vec<Option<usize>>,
    /// In the order of `scores`.
    predictions: Vec<Predictions>,
    pub(crate) dataset: Dataset,
}

impl Verdict {
    pub(super) fn new(
        comparison: Comparison,
        shared: &Plan,
        dataset: Dataset,
        held_out: HeldOut,
        outcomes: Vec<(Candidate, Result<Outcome>)>,
        notices: Vec<Notice>,
    ) -> Result<Self> {
        let classes = dataset.classes.len();
        let has_score = |outcome: &Outcome, row: u32| !held_out.logits(outcome, row as usize)[0].is_nan();
        let mut kept: Vec<u32> =
            (0..held_out.rows.len() as u32).filter(|&row| held_out.fold(row as usize).is_some()).collect();
        // Rather one candidate less than most of the rows.
        let if_it_scores_most = |outcome: Outcome| {
            if 2 * kept.iter().filter(|&&row| has_score(&outcome, row)).count() > kept.len() {
                return Ok(outcome);
            }
            let reasons = listed(outcome.caveats.iter().map(Caveat::to_string));
            let message = format!("it can score at most half of the held-out rows ({reasons})");
            Err(Error::data(message, sentence!["leave out that column with ", Setting::Ignore(None)]))
        };
        let (mut fitted, mut failures) = (Vec::new(), Vec::new());
        for (candidate, outcome) in outcomes {
            match outcome.and_then(if_it_scores_most) {
                Ok(outcome) => fitted.push((candidate, outcome)),
                Err(error) => failures.push((candidate, error)),
            }
        }
        // The baseline alone is no comparison.
        if let Some((_, error)) = failures.last()
            && fitted.iter().all(|(candidate, _)| *candidate == Candidate::Baseline)
        {
            return Err(error.clone());
        }

        kept.retain(|&row| fitted.iter().all(|(_, outcome)| has_score(outcome, row)));
        let mut caveats = held_out.caveats.clone();
        for caveat in fitted.iter().flat_map(|(_, outcome)| &outcome.caveats) {
            caveats.extend((!caveats.contains(caveat)).then(|| caveat.clone()));
        }
        if kept.is_empty() {
            let reasons = listed(caveats.iter().map(Caveat::to_string));
            return Err(Error::data("no held-out row can be scored by every model", reasons));
        }
        let mut targets = held_out.targets.pick(&kept);
        if targets.class_totals(classes).iter().filter(|&&total| total > 0.0).count() < 2 {
            let message = "the rows that can be held out are all of one class, so they cannot tell models apart";
            return Err(Error::data(message, "a comparison needs held-out rows of at least two classes"));
        }
        if shared.balanced {
            targets = targets.balanced(classes);
        }
        let judge = Judge { held_out: &held_out, kept: &kept, targets, classes, threshold: shared.threshold() };

        let table_rows = comparison.test.as_ref().unwrap_or(&dataset.table).rows();
        let unscored = vec![f64::NAN; classes];
        let predictions_of = |(_, outcome): &(Candidate, Outcome)| {
            let logits = held_out.by_table_row(table_rows, &unscored[..], |row| held_out.logits(outcome, row)).concat();
            Predictions::new(dataset.classes.names().to_vec(), shared.threshold(), logits, outcome.caveats.clone())
        };
        let distinct = |rows: RowSelection| rows.iter().collect::<foldhash::HashSet<_>>().len();
        let rows = distinct(held_out.origins.pick(&kept));
        let folds: foldhash::HashSet<usize> = (0..held_out.rows.len()).filter_map(|row| held_out.fold(row)).collect();
        Ok(Self {
            scores: judge.scores(&fitted),
            failures,
            folds: comparison.test.is_none().then_some(folds.len()),
            rows,
            rows_dropped: held_out.dropped + distinct(held_out.origins.clone()) - rows,
            caveats,
            notices,
            comparison,
            fold_of_rows: held_out.by_table_row(table_rows, None, |row| held_out.fold(row)),
            predictions: fitted.iter().map(predictions_of).collect(),
            dataset,
        })
    }

    /// The model with the lowest log loss.
    pub fn best(&self) -> &Score {
        self.scores.iter().min_by(|a, b| a.log_loss.total_cmp(&b.log_loss)).expect("a verdict has a score")
    }

    /// Of the models within one standard error of the best, the one with the fewest parameters, and then the lower loss.
    ///
    /// One wild row can widen a model's error as much as it raises its loss, so none that is worse than the baseline counts.
    pub fn recommended(&self) -> &Score {
        let baseline = self.scores.iter().find(|score| score.candidate == Candidate::Baseline);
        let worst = baseline.map_or(f64::INFINITY, |score| score.log_loss);
        let is_close = |score: &&Score| score.behind_best <= score.behind_best_std_error && score.log_loss <= worst;
        let by_size = |a: &&Score, b: &&Score| a.parameters.cmp(&b.parameters).then(a.log_loss.total_cmp(&b.log_loss));
        self.scores.iter().filter(is_close).min_by(by_size).unwrap_or_else(|| self.best())
    }

    /// The best of the models with hidden layers, or of those without. The baseline is neither.
    pub(crate) fn best_of_kind(&self, has_hidden: bool) -> Option<&Score> {
        let scores = self.scores.iter().filter(|score| score.candidate != Candidate::Baseline);
        let of_kind = scores.filter(|score| score.hidden.is_empty() != has_hidden);
        of_kind.min_by(|a, b| a.log_loss.total_cmp(&b.log_loss))
    }

    /// Fits a candidate on all the rows of the table, with the comparison's settings.
    pub fn refit(&self, candidate: &Candidate) -> Result<Model> {
        let entrant = self.comparison.entrant(candidate, &self.dataset)?;
        entrant.fit(&entrant.plan, &self.dataset.rows)
    }

    /// The fold, from 0, that held out each row of the table, or 0 for each row of a test table. `None` for a row that
    /// never was held out. A row whose weight counts several cases has the fold of the first.
    pub fn fold_of_rows(&self) -> &[Option<usize>] {
        &self.fold_of_rows
    }

    /// A candidate's prediction for each of those rows, by the model that did not train on it. `None` unless it was fitted.
    pub fn predictions(&self, candidate: &Candidate) -> Option<&Predictions> {
        self.scores.iter().position(|score| score.candidate == *candidate).map(|index| &self.predictions[index])
    }
}
