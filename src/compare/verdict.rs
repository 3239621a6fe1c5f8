//! The candidates' held-out scores, and which to recommend.

use super::{Candidate, Comparison};
use crate::classifier::Plan;
use crate::domain::{ALWAYS_TRAINED, Groups, RowSelection, Targets};
use crate::message::text::listed;
use crate::message::{Error, Notice, Result, Setting, sentence};
use crate::metrics::Scored;
use crate::model::{Model, Predictions};
use crate::terms::{Caveat, Dataset};

/// The labelled rows that candidates may be scored on.
pub(super) struct HeldOut {
    pub table_rows: usize,
    pub rows: RowSelection,
    pub targets: Targets<f64>,
    pub folds: Vec<u32>,
    pub groups: Option<Groups>,
    /// How many independent cases each row is, if not one.
    pub counts: Option<Vec<f64>>,
    /// The table's row for each, which is not its own where counts were written out.
    pub origins: RowSelection,
    pub dropped: usize,
    pub caveats: Vec<Caveat>,
}

impl HeldOut {
    /// For each of the table's rows, the value `of` the first held-out row that comes from it.
    fn by_table_row<T: Clone>(&self, table_rows: usize, absent: T, of: impl Fn(usize) -> T) -> Vec<T> {
        let mut values = vec![absent; table_rows];
        (0..self.rows.len()).rev().for_each(|row| values[self.origins.index(row)] = of(row));
        values
    }
}

/// One candidate over all folds.
pub(super) struct Outcome {
    /// For every row of the table, with NaN where there is no score.
    pub logits: Vec<f64>,
    pub caveats: Vec<Caveat>,
    pub hidden: Vec<usize>,
    pub parameters: usize,
    pub seconds: f64,
}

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
        let has_score =
            |outcome: &Outcome, at: u32| !outcome.logits[held_out.rows.index(at as usize) * classes].is_nan();
        let mut kept: Vec<u32> =
            (0..held_out.rows.len() as u32).filter(|&at| held_out.folds[at as usize] != ALWAYS_TRAINED).collect();
        let (mut fitted, mut failures, mut caveats) = (Vec::new(), Vec::new(), held_out.caveats.clone());
        for (candidate, outcome) in outcomes {
            match outcome {
                // Rather one candidate less than most of the rows.
                Ok(outcome) if 2 * kept.iter().filter(|&&at| has_score(&outcome, at)).count() <= kept.len() => {
                    let message = format!(
                        "it can score at most half of the held-out rows ({})",
                        listed(outcome.caveats.iter().map(Caveat::to_string))
                    );
                    failures.push((
                        candidate,
                        Error::data(message, sentence!["leave out that column with ", Setting::Ignore(None)]),
                    ));
                }
                Ok(outcome) => fitted.push((candidate, outcome)),
                Err(error) => failures.push((candidate, error)),
            }
        }
        // The baseline alone is no comparison.
        if let Some((_, error)) =
            failures.last().filter(|_| fitted.iter().all(|(candidate, _)| *candidate == Candidate::Baseline))
        {
            return Err(error.clone());
        }
        kept.retain(|&at| fitted.iter().all(|(_, outcome)| has_score(outcome, at)));
        for caveat in fitted.iter().flat_map(|(_, outcome)| &outcome.caveats) {
            caveats.extend((!caveats.contains(caveat)).then(|| caveat.clone()));
        }
        if kept.is_empty() {
            return Err(Error::data(
                "no held-out row can be scored by every model",
                listed(caveats.iter().map(Caveat::to_string)),
            ));
        }

        let mut targets = held_out.targets.pick(&kept);
        if targets.class_totals(classes).iter().filter(|&&total| total > 0.0).count() < 2 {
            return Err(Error::data(
                "the rows that can be held out are all of one class, so they cannot tell models apart",
                "a comparison needs held-out rows of at least two classes",
            ));
        }
        if shared.balanced {
            targets = targets.balanced(classes);
        }
        let judge = Judge { held_out: &held_out, kept: &kept, targets, classes, threshold: shared.threshold() };
        let table_rows = comparison.test.as_ref().unwrap_or(&dataset.table).rows();
        let unscored = vec![f64::NAN; classes];
        let predictions_of = |(_, outcome): &(Candidate, Outcome)| {
            let logits = held_out.by_table_row(table_rows, &unscored[..], |row| {
                &outcome.logits[held_out.rows.index(row) * classes..][..classes]
            });
            Predictions::new(
                dataset.classes.names().to_vec(),
                shared.threshold(),
                logits.concat(),
                outcome.caveats.clone(),
            )
        };
        let predictions = fitted.iter().map(predictions_of).collect();
        let fold_of_rows = held_out.by_table_row(table_rows, None, |row| {
            (held_out.folds[row] != ALWAYS_TRAINED).then_some(held_out.folds[row] as usize)
        });
        let (mut scores, losses): (Vec<Score>, Vec<Vec<f64>>) =
            fitted.into_iter().map(|(candidate, outcome)| judge.score(candidate, &outcome)).unzip();
        let best =
            (0..scores.len()).fold(0, |best, at| if scores[at].log_loss < scores[best].log_loss { at } else { best });
        for (score, own) in scores.iter_mut().zip(&losses) {
            (score.behind_best, score.behind_best_std_error) = judge.difference(own, &losses[best]);
        }
        let distinct = |rows: RowSelection| rows.iter().collect::<foldhash::HashSet<_>>().len();
        let rows = distinct(held_out.origins.pick(&kept));
        let rows_dropped = held_out.dropped + distinct(held_out.origins.clone()) - rows;
        let used: foldhash::HashSet<&u32> = held_out.folds.iter().filter(|&&fold| fold != ALWAYS_TRAINED).collect();
        let folds = comparison.test.is_none().then_some(used.len());
        Ok(Self {
            scores,
            failures,
            folds,
            rows,
            rows_dropped,
            caveats,
            notices,
            comparison,
            fold_of_rows,
            predictions,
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
        let baseline = self
            .scores
            .iter()
            .find(|score| score.candidate == Candidate::Baseline)
            .map_or(f64::INFINITY, |score| score.log_loss);
        let close = self
            .scores
            .iter()
            .filter(|score| score.behind_best <= score.behind_best_std_error && score.log_loss <= baseline);
        close
            .min_by(|a, b| a.parameters.cmp(&b.parameters).then(a.log_loss.total_cmp(&b.log_loss)))
            .unwrap_or_else(|| self.best())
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

/// Scores every candidate on the same rows.
struct Judge<'a> {
    held_out: &'a HeldOut,
    kept: &'a [u32],
    targets: Targets<f64>,
    classes: usize,
    threshold: f64,
}

impl Judge<'_> {
    /// The score, and each row's part in its log loss.
    fn score(&self, candidate: Candidate, outcome: &Outcome) -> (Score, Vec<f64>) {
        let (classes, threshold) = (self.classes, self.threshold);
        let logits_of = |row: u32| {
            &outcome.logits[self.held_out.rows.index(self.kept[row as usize] as usize) * classes..][..classes]
        };
        let mut rows: Vec<u32> = (0..self.kept.len() as u32).collect();
        let all = Scored {
            logits: &rows.iter().flat_map(|&row| logits_of(row)).copied().collect::<Vec<_>>(),
            targets: &self.targets,
            classes,
            threshold,
        };

        // Ranks are compared within a fold, since each fold has its own model.
        let fold_of = |row: &u32| self.held_out.folds[self.kept[*row as usize] as usize];
        rows.sort_by_key(fold_of);
        let rank = |rows: &[u32]| {
            Scored {
                logits: &rows.iter().flat_map(|&row| logits_of(row)).copied().collect::<Vec<_>>(),
                targets: &self.targets.pick(rows),
                classes,
                threshold,
            }
            .ranking_means()
        };
        let by_fold: Vec<[Option<f64>; 2]> =
            rows.chunk_by(|a, b| fold_of(a) == fold_of(b)).map(rank).filter(|[auc, _]| auc.is_some()).collect();
        let [roc_auc, average_precision] = [0, 1].map(|metric| {
            by_fold.iter().filter_map(|fold| fold[metric]).reduce(|a, b| a + b).map(|sum| sum / by_fold.len() as f64)
        });

        let (losses, accuracy, &Outcome { parameters, seconds, .. }) = (all.losses(), all.accuracy(), outcome);
        (
            Score {
                candidate,
                hidden: outcome.hidden.clone(),
                parameters,
                log_loss: losses.iter().sum(),
                accuracy,
                roc_auc,
                average_precision,
                behind_best: 0.0,
                behind_best_std_error: 0.0,
                seconds,
            },
            losses,
        )
    }

    /// The mean difference of two models' losses, and its standard error over independent rows or groups.
    fn difference(&self, own: &[f64], best: &[f64]) -> (f64, f64) {
        let mean: f64 = own.iter().zip(best).map(|(own, best)| own - best).sum();
        // Each unit's part in the deviations from that mean, and the independent cases that share it equally.
        let mut units = std::collections::BTreeMap::new();
        for (row, &at) in self.kept.iter().enumerate() {
            let (unit, cases) = match (&self.held_out.groups, &self.held_out.counts) {
                (Some(groups), _) => (groups.of_row[at as usize], 1.0),
                (None, counts) => (at, counts.as_ref().map_or(1.0, |counts| counts[at as usize])),
            };
            units.entry(unit).or_insert((0.0, cases)).0 +=
                own[row] - best[row] - mean * self.targets.weight(row) / self.targets.total;
        }
        let (squares, count) = units
            .values()
            .fold((0.0, 0.0), |(squares, count), (part, cases)| (squares + part * part / cases, count + cases));
        (mean.max(0.0), (squares * count / f64::max(count - 1.0, 1.0)).sqrt())
    }
}
