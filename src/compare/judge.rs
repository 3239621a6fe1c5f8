//! Held-out predictions to scores and leads, with every candidate on the same rows.

use super::Score;
use super::ladder::{Ladder, Lead, margin};
use super::round::Outcome;
use super::trial::Runner;
use crate::domain::{Groups, RowSelection, Targets};
use crate::kernel::{add_scaled, sum};
use crate::message::Result;
use crate::metrics::{CalibrationBin, Scored};
use crate::model::Model;
use crate::table::Table;
use crate::terms::{Caveat, Dataset};

/// Before a second round can show it, a lead is taken to move from seed to seed by this share of its error over rows.
const FIRST_SEED_NOISE: f64 = 0.85;
/// The rows of a fold share a model, so their losses move together by more than they would as independent rows.
const SHARED_MODEL: f64 = 1.45;

/// The labelled rows that candidates may be scored on.
pub(super) struct HeldOut {
    /// What `rows` are counted among.
    pub table_rows: usize,
    pub rows: RowSelection,
    pub targets: Targets<f64>,
    groups: Option<Groups>,
    /// How many independent cases each row is, if not one.
    counts: Option<Vec<f64>>,
    /// The table's row for each, which is not its own where counts were written out or a sample was drawn.
    pub origins: RowSelection,
    pub dropped: usize,
    pub caveats: Vec<Caveat>,
}

impl HeldOut {
    pub fn of_dataset(dataset: &Dataset) -> Result<Self> {
        let rows = &dataset.rows;
        Ok(Self {
            table_rows: if dataset.origins.is_some() { rows.len() } else { dataset.table.rows() },
            rows: rows.clone(),
            targets: dataset.targets(rows)?,
            groups: dataset.response.groups(rows),
            counts: None,
            origins: dataset.table_rows().clone(),
            dropped: dataset.rows_dropped,
            caveats: Vec::new(),
        })
    }

    /// The rows of `test` that the `baseline` finds a label in.
    pub fn of_test(baseline: &Model, test: &Table) -> Result<Self> {
        let labelled = baseline.labelled(test)?;
        let (response, rows) = (labelled.response, labelled.rows);
        Ok(Self {
            table_rows: test.rows(),
            groups: response.groups(&rows),
            counts: if response.weights_count_rows(&rows) { response.counts(&rows) } else { None },
            origins: rows.clone(),
            rows,
            targets: labelled.targets,
            dropped: labelled.dropped,
            caveats: labelled.caveats,
        })
    }

    /// A candidate's logits for one of these rows.
    fn logits<'a>(&self, outcome: &'a Outcome, row: usize) -> &'a [f64] {
        let classes = outcome.logits.len() / self.table_rows;
        &outcome.logits[self.rows.index(row) * classes..][..classes]
    }

    pub fn is_scored(&self, outcome: &Outcome, row: usize) -> bool {
        !self.logits(outcome, row)[0].is_nan()
    }
}

pub(super) struct Judge<'a> {
    pub held_out: &'a HeldOut,
    /// For each round, the fold of each held-out row.
    pub folds: &'a [Vec<u32>],
    /// The held-out rows that every candidate has scored, and their targets.
    pub kept: Vec<u32>,
    pub targets: Targets<f64>,
    pub classes: usize,
    pub threshold: f64,
}

impl Judge<'_> {
    /// `share` is the part of the table that the candidates have seen.
    pub fn ladder(&self, runners: &[Runner], share: f64) -> Ladder {
        let losses: Vec<Vec<Vec<f64>>> = runners.iter().map(|runner| self.capped(self.losses(runner))).collect();
        let leads = losses.iter().map(|own| losses.iter().map(|other| self.lead(own, other, share)).collect());
        Ladder::new(runners, leads.collect(), margin(&self.targets, self.classes))
    }

    /// One row that a model is wildly wrong about would swamp both a lead and its error. So no row counts for more than
    /// a probability of one in all the rows would cost, times the rarest class's share.
    fn capped(&self, mut losses: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
        let rarest = self.targets.priors(self.classes).into_iter().filter(|&prior| prior > 0.0).fold(1.0, f64::min);
        let (most, weights) = (libm::log(self.kept.len() as f64 / rarest), self.targets.relative_weights());
        for parts in &mut losses {
            parts.iter_mut().zip(&weights).for_each(|(part, weight)| *part = part.min(most * weight));
        }
        losses
    }

    /// The table's row, if the cap takes enough off one row's loss to matter.
    pub fn wildest_row(&self, runner: &Runner) -> Option<usize> {
        let losses = self.losses(runner);
        let capped = self.capped(losses.clone());
        let excesses = losses.iter().flatten().zip(capped.iter().flatten()).map(|(loss, capped)| loss - capped);
        let (excess, &row) = excesses.zip(self.kept.iter().cycle()).max_by(|a, b| a.0.total_cmp(&b.0))?;
        (excess > margin(&self.targets, self.classes)).then(|| self.held_out.origins.index(row as usize))
    }

    /// Each figure is the mean over the rounds.
    pub fn scores(&self, runners: &[Runner]) -> Vec<Score> {
        let losses: Vec<Vec<Vec<f64>>> = runners.iter().map(|runner| self.losses(runner)).collect();
        let mean = |rounds: &[Vec<f64>]| rounds.iter().map(|parts| sum(parts)).sum::<f64>() / rounds.len() as f64;
        let best = losses.iter().min_by(|a, b| mean(a).total_cmp(&mean(b))).expect("a trial has a candidate");
        let score = |(runner, own): (&Runner, &Vec<Vec<f64>>)| {
            let (mut accuracy, mut by_fold) = (0.0, Vec::new());
            for (outcome, folds) in runner.outcomes.iter().zip(self.folds) {
                accuracy += self.scored(&self.logits(outcome, &self.kept)).accuracy() / own.len() as f64;
                by_fold.extend(self.rankings(outcome, folds));
            }
            let [roc_auc, average_precision] = [0, 1].map(|metric| {
                by_fold
                    .iter()
                    .filter_map(|fold| fold[metric])
                    .reduce(|a, b| a + b)
                    .map(|sum| sum / by_fold.len() as f64)
            });
            Score {
                candidate: runner.candidate.clone(),
                rung: runner.rung(),
                hidden: runner.hidden(),
                parameters: runner.parameters(),
                log_loss: mean(own),
                accuracy,
                roc_auc,
                average_precision,
                behind_best: mean(own) - mean(best),
                behind_best_std_error: self.lead(own, best, 1.0).std_error,
                seconds: runner.outcomes.iter().map(|outcome| outcome.seconds).sum(),
                calibration: self.calibration(&runner.outcomes[0]),
            }
        };
        runners.iter().zip(&losses).map(score).collect()
    }

    /// For each round, each row's part in the log loss.
    fn losses(&self, runner: &Runner) -> Vec<Vec<f64>> {
        runner.outcomes.iter().map(|outcome| self.scored(&self.logits(outcome, &self.kept)).losses()).collect()
    }

    /// Ranks are compared within a fold, since each fold has its own model.
    fn rankings(&self, outcome: &Outcome, folds: &[u32]) -> Vec<[Option<f64>; 2]> {
        let mut indices: Vec<u32> = (0..self.kept.len() as u32).collect();
        let fold_of = |index: &u32| folds[self.kept[*index as usize] as usize];
        indices.sort_by_key(fold_of);
        let rank = |indices: &[u32]| {
            let logits =
                self.logits(outcome, &indices.iter().map(|&index| self.kept[index as usize]).collect::<Vec<_>>());
            Scored { targets: &self.targets.pick(indices), ..self.scored(&logits) }.ranking_means()
        };
        indices.chunk_by(|a, b| fold_of(a) == fold_of(b)).map(rank).filter(|[auc, _]| auc.is_some()).collect()
    }

    fn calibration(&self, outcome: &Outcome) -> Vec<CalibrationBin> {
        let logits = self.logits(outcome, &self.kept);
        let scored = self.scored(&logits);
        if self.classes == 2 { scored.ranking(1) } else { scored.confidence() }.calibration()
    }

    fn logits(&self, outcome: &Outcome, rows: &[u32]) -> Vec<f64> {
        rows.iter().flat_map(|&row| self.held_out.logits(outcome, row as usize)).copied().collect()
    }

    fn scored<'a>(&'a self, logits: &'a [f64]) -> Scored<'a> {
        Scored { logits, targets: &self.targets, classes: self.classes, threshold: self.threshold }
    }

    /// The lead of `other`, from each round's and row's part in the two losses.
    fn lead(&self, own: &[Vec<f64>], other: &[Vec<f64>], share: f64) -> Lead {
        let less = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a - b).collect::<Vec<f64>>();
        let by_round: Vec<Vec<f64>> = own.iter().zip(other).map(|(own, other)| less(own, other)).collect();
        let rounds = by_round.len() as f64;
        let mut mean = vec![0.0; self.kept.len()];
        by_round.iter().for_each(|differences| add_scaled(&mut mean, rounds.recip(), differences));
        let of_rows = self.variance(&mean);

        // A few rounds' totals say little about their spread. How each row moves from round to round says more.
        let (mut of_totals, mut of_moves) = (0.0, 0.0);
        for moves in by_round.iter().map(|differences| less(differences, &mean)) {
            let pairs = (rounds * (rounds - 1.0)).max(1.0);
            of_totals += sum(&moves).powi(2) / pairs;
            of_moves += SHARED_MODEL.powi(2) * self.variance(&moves) / pairs;
        }
        let of_rounds = if rounds > 1.0 { f64::max(of_totals, of_moves) } else { FIRST_SEED_NOISE.powi(2) * of_rows };
        Lead {
            mean: sum(&mean),
            std_error: (of_rows + of_totals).sqrt(),
            // Another seed draws another sample too.
            seed_noise: (of_rounds + (1.0 - share) * of_rows).sqrt(),
        }
    }

    /// Of the sum of the rows' parts in a mean. It is found over groups too, but a few groups can agree by luck.
    fn variance(&self, parts: &[f64]) -> f64 {
        let mean = sum(parts);
        let deviations =
            parts.iter().enumerate().map(|(row, part)| part - mean * self.targets.weight(row) / self.targets.total);
        let deviations = deviations.zip(self.kept.iter().map(|&row| row as usize));
        let unbiased = |squares: f64, count: f64| squares * count / f64::max(count - 1.0, 1.0);

        let (mut squares, mut count) = (0.0, 0.0);
        for (deviation, row) in deviations.clone() {
            let cases = self.held_out.counts.as_ref().map_or(1.0, |counts| counts[row]);
            (squares, count) = (squares + deviation * deviation / cases, count + cases);
        }
        let Some(groups) = &self.held_out.groups else { return unbiased(squares, count) };
        let mut of_groups = vec![0.0; groups.count];
        deviations.for_each(|(deviation, row)| of_groups[groups.of_row[row] as usize] += deviation);
        unbiased(of_groups.iter().map(|part| part * part).sum(), groups.count as f64).max(unbiased(squares, count))
    }
}
