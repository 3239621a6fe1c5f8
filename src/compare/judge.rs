//! Held-out predictions to scores, with every candidate on the same rows.

use super::{Candidate, Score};
use crate::domain::{ALWAYS_TRAINED, Groups, RowSelection, Targets};
use crate::metrics::Scored;
use crate::terms::Caveat;

/// The labelled rows that candidates may be scored on.
pub(super) struct HeldOut {
    /// What `rows` are counted among: those of the table, or the copies that its counts were written out as.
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
    /// `None` for a row that is always trained on.
    pub fn fold(&self, row: usize) -> Option<usize> {
        (self.folds[row] != ALWAYS_TRAINED).then_some(self.folds[row] as usize)
    }

    /// For each of the table's rows, the value `of` the first held-out row that comes from it.
    pub fn by_table_row<T: Clone>(&self, table_rows: usize, absent: T, of: impl Fn(usize) -> T) -> Vec<T> {
        let mut values = vec![absent; table_rows];
        (0..self.rows.len()).rev().for_each(|row| values[self.origins.index(row)] = of(row));
        values
    }

    /// A candidate's logits for one of these rows.
    pub fn logits<'a>(&self, outcome: &'a Outcome, row: usize) -> &'a [f64] {
        let classes = outcome.logits.len() / self.table_rows;
        &outcome.logits[self.rows.index(row) * classes..][..classes]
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

pub(super) struct Judge<'a> {
    pub held_out: &'a HeldOut,
    /// The held-out rows that every candidate has scored, and their targets.
    pub kept: &'a [u32],
    pub targets: Targets<f64>,
    pub classes: usize,
    pub threshold: f64,
}

impl Judge<'_> {
    pub fn scores(&self, fitted: &[(Candidate, Outcome)]) -> Vec<Score> {
        let (mut scores, losses): (Vec<Score>, Vec<Vec<f64>>) =
            fitted.iter().map(|(candidate, outcome)| self.score(candidate, outcome)).unzip();
        let best =
            (0..scores.len()).fold(0, |best, at| if scores[at].log_loss < scores[best].log_loss { at } else { best });
        for (score, own) in scores.iter_mut().zip(&losses) {
            (score.behind_best, score.behind_best_std_error) = self.difference(own, &losses[best]);
        }
        scores
    }

    /// The score, and each row's part in its log loss.
    fn score(&self, candidate: &Candidate, outcome: &Outcome) -> (Score, Vec<f64>) {
        let logits_of = |rows: &[u32]| -> Vec<f64> {
            let of_row = |&row: &u32| self.held_out.logits(outcome, self.kept[row as usize] as usize);
            rows.iter().flat_map(of_row).copied().collect()
        };
        let mut rows: Vec<u32> = (0..self.kept.len() as u32).collect();
        let logits = logits_of(&rows);
        let all = Scored { logits: &logits, targets: &self.targets, classes: self.classes, threshold: self.threshold };

        // Ranks are compared within a fold, since each fold has its own model.
        let fold_of = |row: &u32| self.held_out.folds[self.kept[*row as usize] as usize];
        rows.sort_by_key(fold_of);
        let rank = |rows: &[u32]| {
            Scored { logits: &logits_of(rows), targets: &self.targets.pick(rows), ..all }.ranking_means()
        };
        let by_fold: Vec<[Option<f64>; 2]> =
            rows.chunk_by(|a, b| fold_of(a) == fold_of(b)).map(rank).filter(|[auc, _]| auc.is_some()).collect();
        let [roc_auc, average_precision] = [0, 1].map(|metric| {
            by_fold.iter().filter_map(|fold| fold[metric]).reduce(|a, b| a + b).map(|sum| sum / by_fold.len() as f64)
        });

        let losses = all.losses();
        let score = Score {
            candidate: candidate.clone(),
            hidden: outcome.hidden.clone(),
            parameters: outcome.parameters,
            log_loss: losses.iter().sum(),
            accuracy: all.accuracy(),
            roc_auc,
            average_precision,
            behind_best: 0.0,
            behind_best_std_error: 0.0,
            seconds: outcome.seconds,
        };
        (score, losses)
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
